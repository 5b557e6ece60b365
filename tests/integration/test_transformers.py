"""vit_b_16 and gpt2 as a user runs them, and the advice that fits them."""

import csv
import io
import json
import math
import os
import sys
from array import array

import pytest
from fake_results import write_run
from program import REPO, ddpbench, execute, flags, read_result, read_sweep, run, write_config

TINY = {"device": "cpu", "transformer_layers": 1, "transformer_width": 64, "batch_size": 2}
TINY |= {"warmup": 2, "steps": 2}
GPT2 = TINY | {"workload": "gpt2", "sequence_length": 8}
VIT = TINY | {"workload": "vit_b_16", "image_size": 32}
LINK = ("--latency-us", 5, "--bandwidth-gb-per-s", 1, "--ranks", 2)
LLMC_HEADER = array("i", [20240520, 1, 300] + [0] * 253).tobytes()


def tokens(values, kind="H"):
    return array(kind, values).tobytes()


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """ViT on images; GPT-2 without data, and on the same tokens in two kinds of file."""
    root = tmp_path_factory.mktemp("families")
    for name, header in (("train.bin", b""), ("llmc.bin", LLMC_HEADER)):
        (root / name).write_bytes(header + tokens([50256, 11] * 150))
    shared = {"device", "warmup", "steps"}
    gpt2, vit = ({k: v for k, v in each.items() if k not in shared} for each in (GPT2, VIT))
    learning = gpt2 | {"lr": 0.01, "optimizer": "fused"}
    cases = [learning | {"data": root}, learning | {"data": root / "llmc.bin"}]
    cases += [gpt2 | {"optimizer": "fused"}, vit | {"sync_bn": True, "force_collectives": True}]
    base = {key: TINY[key] for key in shared} | {"sweep": {k: [v] for k, v in vit.items()}}
    config = write_config(root / "config.yaml", base | {"extra_cases": cases})
    done = ddpbench("sweep", config, "--out", root / "out")
    assert done.returncode == 0, done.stderr
    index = json.loads((root / "out" / "sweep.json").read_text())
    names = ["vit", "file", "llmc", "synthetic"]
    folders = {name: root / "out" / folder for name, folder in zip(names, index["runs"])}
    assert len(read_sweep(root / "out")) == 4
    assert "sync_bn does not apply to vit_b_16" in index["skipped"][0]["reason"]
    return folders


def test_gpt2_counts_sequences_and_tokens(swept):
    result = read_result(swept["synthetic"])
    summary, config = result["summary"], result["config"]
    assert summary["unit"] == "sequences" and summary["images_per_s"] is None
    assert summary["tokens_per_s"] == pytest.approx(8 * summary["samples_per_s"])
    multiply_adds = 8 * (12 * 64**2 + 2 * 8 * 64 + 50257 * 64)
    assert summary["gflop_per_image"] == pytest.approx(6e-9 * multiply_adds)
    assert (config["data"], config["lr"]) == ("synthetic", 1e-4)
    assert {config[key] for key in ("image_size", "channels_last", "sync_bn", "workers")} == {None}
    assert "tokens/s" in ddpbench("report", swept["synthetic"]).stdout


def test_vit_reads_images(swept):
    result = read_result(swept["vit"])
    assert result["loader"]["images"] == 300 and result["summary"]["tokens_per_s"] is None
    multiply_adds = 4 * 768 * 64 + 5 * (12 * 64**2 + 2 * 5 * 64) + 1000 * 64
    assert result["summary"]["gflop_per_image"] == pytest.approx(6e-9 * multiply_adds)


def test_a_token_file_is_learned_with_or_without_a_header(swept):
    plain, llmc = read_result(swept["file"]), read_result(swept["llmc"])
    assert plain["summary"]["loss"] == llmc["summary"]["loss"]
    assert plain["summary"]["loss"]["last"] < math.log(50257) - 2
    assert "synthetic_data" not in plain["caveats"] and "data_in_page_cache" in plain["caveats"]


def test_a_prediction_keeps_the_unit(swept):
    def predicted(*words):
        return ddpbench("predict", swept["synthetic"], *LINK, *words).stdout

    assert "sequences/s" in predicted() and "images" not in predicted()
    (step,) = json.loads(predicted("--format", "json"))["prediction"]["rows"]
    assert step["images_per_s"] is None and step["samples_per_s"] > 0
    (row,) = csv.DictReader(io.StringIO(predicted("--format", "csv")))
    assert (row["images_per_s"], row["unit"]) == ("", "sequences")


def test_eager_advice_replaces_that_for_convolutions(swept, tmp_path):
    stored = read_result(swept["vit"])
    unused = {key: stored["config"][key] for key in ("workload", "channels_last", "sync_bn")}
    for name, fields, settings in (("vit", {"workload": stored["workload"]}, unused), ("", {}, {})):
        folder = write_run(tmp_path / f"{name}run", "box", fields=fields, **settings)
        text = ddpbench("report", folder).stdout
        assert ("torch.compile(model)" in text) == (name == "vit")
        assert ("--channels-last" in text) == (name != "vit")


def npy_header(kind):
    description = f"{{'descr': '{kind}', 'fortran_order': False, 'shape': (300,), }}"
    return b"\x93NUMPY\1\0\x76\0" + f"{description:117}\n".encode()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (tokens(range(100)), "fewer than 256 tokens"),
        (tokens(range(300)) + b"\1", "may be cut short"),
        (tokens([*range(300), 50257]), "token 301 is 50257"),
        (tokens(range(300), "I"), "32 or 64 bits"),
        (npy_header("<i8") + tokens(range(300), "q"), "not uint16"),
        (npy_header("<u2") + tokens([*range(300), 50257]), "token 301 is 50257"),
        ("To be, or not to be, café.\r\n".encode() * 99, "must be tokenized"),
    ],
    ids=["absent", "short", "odd", "range", "wide", "wide npy", "npy", "text"],
)
@pytest.mark.long
def test_a_bad_token_file_is_refused(tmp_path, content, cause):
    if content:
        (tmp_path / "train.bin").write_bytes(content)
    done = ddpbench("run", "--out", tmp_path / "out", *flags(GPT2 | {"data": tmp_path}))
    assert done.returncode == 2 and cause in done.stderr and "train.bin" in done.stderr
    assert not (tmp_path / "out" / "result.json").exists()


@pytest.mark.long
@pytest.mark.parametrize(
    ("workload", "parameters", "gflop"),
    # GPT-2's counts include 47 rows of padding.
    [
        ("vit_b_16", 86_567_656, 105.4),
        ("gpt2", 124_475_904, 5.94),
        ("gpt2_medium", 354_871_296, 17),
    ],
)
def test_the_published_sizes(tmp_path, workload, parameters, gflop):
    settings = {"workload": workload, "data": "synthetic", "batch_size": 1, "optimizer": "fused"}
    settings |= {"warmup": 0, "steps": 1} | ({} if "vit" in workload else {"sequence_length": 8})
    summary = run(tmp_path, settings)["summary"]
    assert summary["parameters"] == parameters
    assert summary["gflop_per_image"] == pytest.approx(gflop, rel=0.005)


@pytest.mark.long
@pytest.mark.parametrize("settings", [VIT | {"data": "synthetic"}, GPT2], ids=["vit", "gpt2"])
def test_diagnose_tries_nothing_for_convolutions(tmp_path, settings):
    done = ddpbench("diagnose", "--budget", 20, "--out", tmp_path, *flags(settings), ranks=2)
    assert done.returncode == 0, done.stderr
    diagnosis = read_result(tmp_path)["diagnosis"]
    names = {each["name"] for each in diagnosis["experiments"] + diagnosis["skipped"]}
    assert "baseline" in names and not names & {"channels_last", "local_batch_norm"}


@pytest.mark.long
@pytest.mark.parametrize("settings", [VIT, GPT2], ids=["vit", "gpt2"])
def test_the_python_job_takes_the_same_flags(tmp_path, settings):
    words = [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]
    if settings is GPT2:
        (tmp_path / "train.bin").write_bytes(LLMC_HEADER + tokens([50256, 11] * 150))
        words += ["--data", tmp_path, "--workers", 1]
    env = os.environ | {"PYTHONPATH": str(REPO / "python")}
    done = execute(sys.executable, "-m", "ddpbench.train", *words, env=env)
    assert done.returncode == 0, done.stderr
    assert ("tokens/s" if settings is GPT2 else "images/s") in done.stdout
