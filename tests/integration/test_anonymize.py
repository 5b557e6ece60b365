"""--anonymize, on real results into which private words are planted."""

import json
import re
import shutil

import pytest
from program import QUICK, REPO, ddpbench, read_result, run
from test_faults import write_images

HOST = "zebra07.lab.example.org"
PRIVATE = r"(?i:zebra)|fd00|example\.org|quokka|secret|10\.1\.2\.3|5fa1c2d3|pytest"
VIEWS = ["text", "markdown", "csv", "json", "html"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private") / "home/quokka"
    data = write_images(folder / "secret scans", (32, 32))
    (data / "class/secret patient 1.jpg").write_bytes(b"damaged")
    result = run(folder / "secret-a", QUICK | {"data": data, "workers": 1}, ranks=2)
    assert result["loader"]["corrupt_files"]
    host = result["machine"]["hosts"][0]
    host["nccl_settings"] = {"NCCL_COMM_ID": "secret-head:99", "NCCL_ALGO": "Ring"}
    host["nccl_settings"]["NCCL_IB_ADDR_RANGE"] = "fd00:1234::/64"
    host["name"] = result["ranks"][0]["host"] = result["ranks"][1]["host"] = HOST
    result["label"] = f"CPU on {HOST}"
    result["warnings"] += [
        "quokka's job on zebra07 lost 10.1.2.3 and GPU-5fa1c2d3-0000-1111-2222-333344445555",
        "ZEBRA07 is slow",
        "cannot read /mnt/other secret/x.bin: gone; /dev/shm has room",
    ]
    (folder / "secret-a/result.json").write_text(json.dumps(result))
    shutil.copytree(folder / "secret-a", folder / "secret-b/run")
    index = {"format_version": 1, "runs": ["run", "0002-data=_secret_set"]}
    index["skipped"] = [{"case": "data=secret/set,seed=1", "reason": "secret/set is too small"}]
    (folder / "secret-b/sweep.json").write_text(json.dumps(index))
    line = "Epoch: [0][{}/625]\tTime 0.400 (0.400)\tSpeed 2560.000 (2560.000)\tLoss 6.9 (6.9)\n"
    crash = "Traceback (most recent call last):\nRuntimeError: zebra99 reset the connection\n"
    (folder / "secret.log").write_text("".join(map(line.format, range(10, 200, 10))) + crash)
    return folder


def show(*words):
    done = ddpbench(*words)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("command", ["report secret-a", "compare secret-a secret-b secret.log"])
def test_no_view_keeps_a_private_word(results, command, view):
    name, *inputs = command.split()
    words = [name, *(results / each for each in inputs), "--format", view]
    words += ["--verbose"] if name == "report" else []
    assert re.search(PRIVATE, show(*words))
    anonymous = show(*words, "--anonymize")
    assert re.findall(f".*(?:{PRIVATE}).*", anonymous) == [] and "CPU on host1" in anonymous


def test_advice_and_errors_keep_their_sense(results):
    text = " ".join(show("report", results / "secret-a", "--anonymize").split())
    assert "user1's job on host1 lost address and GPU" in text
    assert "cannot read /...: gone; /dev/shm has room" in text
    assert "RuntimeError" in show("report", results / "secret.log", "--anonymize")


def test_a_host_that_is_called_after_its_gpu_leaves_the_model_alone(results, tmp_path):
    result = read_result(results / "secret-a") | {"label": "8x A100-SXM4-80GB on a100"}
    result["machine"]["hosts"][0] |= {"name": "a100", "gpus": [{"name": "NVIDIA A100-SXM4-80GB"}]}
    (tmp_path / "result.json").write_text(json.dumps(result))
    text = show("report", tmp_path, "--anonymize", "--format", "json")
    assert '"8x A100-SXM4-80GB on host1"' in text and '"NVIDIA A100-SXM4-80GB"' in text


def test_a_prediction_is_anonymous_too(results):
    words = ["predict", results / "secret-a", "--latency-us", 5, "--bandwidth-gb-per-s", 10]
    assert re.search(PRIVATE, show(*words, "--format", "json"))
    assert not re.search(PRIVATE, show(*words, "--format", "json", "--anonymize"))


def test_figures_stay_and_the_input_is_still_protected(tmp_path):
    def numbers(*flags):
        found = []
        text = show("report", REPO / "tests/formats/1", "--format", "json", *flags)
        json.loads(text, parse_float=found.append, parse_int=found.append)
        return found

    assert numbers("--anonymize") == numbers() != []
    copy = shutil.copy(REPO / "tests/formats/1/h100/result.json", tmp_path / "copy.json")
    assert ddpbench("report", copy, "--anonymize", "--out", copy).returncode == 2
    assert json.loads(copy.read_text()) == read_result(REPO / "tests/formats/1/h100")
