"""Every name that a release accepted or printed is still there. New names may be added.

The lists in tests/formats/1/released never change. Tests with `reader` in their name need only the
build that reads results.
"""

import configparser
import json
import re
import shutil

import pytest
import small_sets
from fake_results import GPUS, write_run, write_sweep
from program import REPO, TIMED, ddpbench, flags, read_result, write_config

RELEASED = REPO / "tests/formats/1/released"
NAMES = configparser.ConfigParser()
NAMES.read_string((RELEASED / "names.ini").read_text())
EVERY_FIELD = json.loads((RELEASED / "every-field.json").read_text())
DEFAULTS = dict(re.findall(r"^(\w+): *(.*)$", (RELEASED / "every-key.yaml").read_text(), re.M))


def released(section, *entries):
    return {name for entry in entries for name in NAMES[section][entry].split()}


def output(*arguments):
    done = ddpbench(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def flags_of(*command):
    """Those that --help-all lists. One that a description only mentions does not count."""
    listed = re.findall(r"^ {1,8}(-\S+(?: +-\S+)*)", output(*command, "--help-all"), re.M)
    return set(re.findall(r"--[\w-]+", " ".join(listed)))


def columns_of(text):
    return set(text.splitlines()[0].split(","))


def paths_in(node, path=""):
    """Each field of a JSON value, as in .ranks.step_ms.mean."""
    if isinstance(node, list):
        return set().union(*(paths_in(item, path) for item in node))
    fields = node.items() if isinstance(node, dict) else []
    return set().union(*({f"{path}.{k}"} | paths_in(v, f"{path}.{k}") for k, v in fields))


@pytest.mark.parametrize("command", NAMES["reading commands"])
def test_reader_flags(command):
    assert released("reading commands", command) - flags_of(command) == set()


def test_reader_version_flag():
    assert "--version" in flags_of()


@pytest.fixture
def every_field(tmp_path):
    shutil.copy(RELEASED / "every-field.json", tmp_path / "result.json")
    return tmp_path


def test_reader_keeps_every_field_of_a_result(every_field):
    report = json.loads(output("report", every_field, "--format", "json"))
    read = report["machines"][0]["cases"][0]["runs"][0]["result"]
    assert paths_in(EVERY_FIELD) - paths_in(read) == set()


def test_reader_csv_columns(every_field):
    plain = write_run(every_field / "plain", "a")
    other = write_run(every_field / "other", "b")
    link = ["--latency-us", 5, "--bandwidth-gb-per-s", 10]
    for command, lists in [
        (["report", plain], ["report"]),
        (["report", every_field / "result.json"], ["report", "with a diagnosis", "with epochs"]),
        (["compare", plain, other], ["report", "compare"]),
        (["predict", plain, *link], ["predict"]),
    ]:
        assert released("csv", *lists) - columns_of(output(*command, "--format", "csv")) == set()


def test_reader_json_report_fields(tmp_path):
    def machine(name, speed, gpu, layer_ms):
        layer = EVERY_FIELD["profile"]["layers"][0] | {"forward_ms": layer_ms}
        return write_sweep(
            tmp_path / name,
            name,
            speed,
            gpu=gpu,
            sweep={"world_size": [1, 8], "data": ["synthetic", "/photos"]},
            skipped=[{"case": "world_size=16", "reason": "too few ranks"}],
            fields={
                "profile": EVERY_FIELD["profile"] | {"layers": [layer]},
                "software": {"libtorch": f"2.{speed}.0"},
            },
        )

    machines = machine("a", 4, GPUS[0], 1), machine("b", 5, GPUS[1], 9)
    report = json.loads(output("compare", *machines, "--max-slowdown", 50, "--format", "json"))
    expected = {
        f"{path.rstrip('.')}.{field}"
        for path in NAMES["json report"]
        for field in released("json report", path)
    }
    assert expected - paths_in(report) == set()


@pytest.mark.parametrize("command", NAMES["measuring commands"])
def test_measuring_flags(command):
    expected = released("measuring commands", command)
    for key, default in DEFAULTS.items() if command != "machine" else []:
        prefixes = ["--", "--no-"] if default in ("true", "false") else ["--"]
        expected |= {prefix + key.replace("_", "-") for prefix in prefixes}
    assert expected - flags_of(command) == set()


def test_config_keys():
    assert output("sweep", RELEASED / "every-key.yaml", "--dry-run").startswith("1 case")


def test_config_values(tmp_path):
    cases = [
        {key: value} | ({"epochs": 1} if key == "lr_schedule" else {})
        for key in NAMES["config values"]
        for value in released("config values", key)
        if key != "device"  # A sweep cannot vary it.
    ]
    for device in released("config values", "device"):
        config = write_config(tmp_path / "c.yaml", {"device": device, "extra_cases": cases})
        assert "case(s)" in output("sweep", config, "--dry-run")


def test_the_files_of_a_sweep(tmp_path):
    images = small_sets.noise(16, 16, classes=2)
    data = small_sets.write_folder(tmp_path / "data", train=images, val=images)
    config = write_config(tmp_path / "c.yaml", TIMED | {"data": data, "sweep": {"epochs": [1]}})
    output("sweep", config, "--out", tmp_path / "out", *flags({}))
    index = json.loads((tmp_path / "out/sweep.json").read_text())
    assert released("files", "sweep.json") - set(index) == set()
    run = tmp_path / "out" / index["runs"][0]
    assert set(EVERY_FIELD) - set(read_result(run)) == set()
    for name in ("steps.csv", "predictions.csv"):
        assert released("files", name) - columns_of((run / name).read_text()) == set()


def test_the_fields_of_the_inventory():
    inventory = json.loads(output("machine", "--format", "json"))
    assert released("files", "machine") - set(inventory) == set()
