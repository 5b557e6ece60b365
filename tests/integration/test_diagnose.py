"""`diagnose` as a command: its budget, its folder and the views of it."""

import csv
import io
import json
import os
import re
import signal
import time

import pytest
from program import PROGRAM, TIMED, ddpbench, error_lines, flags, read_result, start
from small_sets import noise, write_folder

pytestmark = pytest.mark.quiet

# SyncBatchNorm is nearly free here, and the all-reduce takes 60 ms longer than it should.
JOB = TIMED | {"timed_layers": 2, "sync_bn": True, "inject": "phase=allreduce,ms=60"}
LABEL = 'a "b": \\ #c <i>'
BUDGET = 24


@pytest.fixture(scope="module")
def diagnosed(tmp_path_factory):
    out = tmp_path_factory.mktemp("diagnosis") / "out"
    words = flags(JOB | {"label": LABEL, "global_batch": 8})
    del words[words.index("--batch-size") : words.index("--batch-size") + 2]
    began = time.monotonic()
    # A lone rank would take a thread per core, and each of its steps would wait for the latest.
    env = os.environ | {"OMP_NUM_THREADS": "1"}
    done = ddpbench("diagnose", "--budget", BUDGET, "--out", out, *words, ranks=2, env=env)
    assert done.returncode == 0, done.stderr
    return out, done.stdout, time.monotonic() - began


def test_the_waterfall_finds_the_planted_cost_and_adds_up(diagnosed):
    result = read_result(diagnosed[0])
    stages = {stage["name"]: stage["added_ms"] for stage in result["diagnosis"]["waterfall"]}
    assert list(stages) == ["compute", "other_ranks", "allreduce", "overlap", "sync_bn"]
    assert sum(stages.values()) == pytest.approx(result["summary"]["step_ms"]["mean"])
    assert stages["compute"] == pytest.approx(60, abs=12)
    assert stages["allreduce"] == pytest.approx(60, abs=20)
    assert result["findings"][0]["cause"] == "allreduce"


def test_it_keeps_to_the_budget_and_lists_what_it_skipped(diagnosed):
    out, text, seconds = diagnosed
    assert seconds < BUDGET + 1  # mpirun's own start is not the program's.
    skipped = read_result(out)["diagnosis"]["skipped"]
    assert any("budget" in each["reason"] for each in skipped)
    assert all(f"Skipped {each['name']}" in text for each in skipped)
    assert "ceiling" in [each["name"] for each in skipped]


def test_each_experiment_keeps_a_result_that_says_what_it_is(diagnosed):
    out = diagnosed[0]
    for experiment in read_result(out)["diagnosis"]["experiments"]:
        own = read_result(out / experiment["folder"])
        assert own["summary"]["images_per_s"] == experiment["images_per_s"]
        assert own["summary"]["batch_size"] == 4
        assert ("no_collectives" in own["caveats"]) == (experiment["name"] == "no_allreduce")


def test_run_takes_the_best_configuration(diagnosed, tmp_path):
    brief = ["--warmup", 2, "--steps", 3, "--out", tmp_path]
    done = ddpbench("run", diagnosed[0] / "best.yaml", *brief, ranks=2)
    assert done.returncode == 0, done.stderr
    result = read_result(tmp_path)
    assert (result["label"], result["summary"]["global_batch"]) == (LABEL, 8)


def test_every_format_shows_the_waterfall(diagnosed):
    def report(form):
        return ddpbench("report", diagnosed[0], "--format", form).stdout

    for form in ("text", "markdown", "html"):
        text = report(form)
        assert text.index("Waterfall") < text.index("Findings") < text.index("Experiments")
        assert text.count("backward leaves") == 1
    (row,) = csv.DictReader(io.StringIO(report("csv")))
    assert row["finding"] == "allreduce" and float(row["waterfall_allreduce_ms"]) > 30
    (case,) = json.loads(report("json"))["machines"][0]["cases"]
    assert case["runs"][0]["result"] == read_result(diagnosed[0])


@pytest.mark.parametrize(
    ("caveats", "marks", "marked"),
    [
        ([], [False, False], []),
        ([], [True, False], ["first"]),
        (["host_bound"], [None, None], ["first", "second"]),
    ],
)
def test_a_speedup_that_the_host_sets_is_labelled(diagnosed, tmp_path, caveats, marks, marked):
    result = read_result(diagnosed[0])
    gain = {"experiment": "baseline", "pytorch": "", "changes_arithmetic": False}
    gain |= {"speedup": 2, "noise": 0.03, "verdict": "gain"}
    result["caveats"] += caveats
    result["diagnosis"]["remedies"] = [
        gain | {"flags": words} | ({} if mark is None else {"host_bound": mark})
        for words, mark in zip(["first", "second"], marks)
    ]
    unmeasured = {"flags": "third", "speedup": None, "noise": None, "verdict": "out_of_memory"}
    result["diagnosis"]["remedies"].append(gain | unmeasured)
    (tmp_path / "result.json").write_text(json.dumps(result))
    done = ddpbench("report", tmp_path, "--format", "markdown")
    assert done.returncode == 0, done.stderr
    assert re.findall(r"(first|second|third).*\|.* or more \|", done.stdout) == marked
    assert ("the GPU waited for the CPU in one of the two runs" in done.stdout) == bool(marked)


def test_findings_are_computed_for_a_result_without_any(diagnosed, tmp_path):
    result = read_result(diagnosed[0] / "experiments" / "baseline")
    (tmp_path / "result.json").write_text(json.dumps(result | {"findings": []}))
    for words in (["report", tmp_path], ["compare", diagnosed[0], tmp_path]):
        machine = json.loads(ddpbench(*words, "--format", "json").stdout)["machines"][-1]
        assert machine["cases"][0]["runs"][0]["result"]["findings"] == result["findings"]


def test_a_finished_diagnosis_and_a_bad_budget_are_refused(diagnosed):
    before = read_result(diagnosed[0])
    for words, said in ((["--out", diagnosed[0]], "already holds"), (["--budget", 0], "--budget")):
        done = ddpbench("diagnose", *words, *flags(TIMED))
        assert done.returncode == 2 and said in done.stderr
    assert read_result(diagnosed[0]) == before


def test_a_configuration_that_cannot_run_ends_the_diagnosis(tmp_path):
    words = flags(TIMED | {"device": "cpu", "batch_size": "max"})
    done = ddpbench("diagnose", "--out", tmp_path, *words)
    assert done.returncode == 1 and len(error_lines(done.stderr)) == 1
    assert read_result(tmp_path)["status"] == "unsupported"
    assert not (tmp_path / "best.yaml").exists()


def test_a_signal_keeps_the_finished_experiments(tmp_path):
    process = start(PROGRAM, "diagnose", "--budget", 60, "--out", tmp_path, *flags(TIMED))
    second = tmp_path / "experiments" / "baseline_again" / "result.json"
    while not second.exists() and process.poll() is None:
        time.sleep(0.05)
    time.sleep(0.3)
    process.send_signal(signal.SIGTERM)
    process.communicate(timeout=60)
    result = read_result(tmp_path)
    assert (process.returncode, result["status"]) == (128 + signal.SIGTERM, "interrupted")
    statuses = [each["status"] for each in result["diagnosis"]["experiments"]]
    assert statuses == ["complete", "interrupted"]


def test_the_config_is_not_overwritten_by_the_best_one(tmp_path):
    (config := tmp_path / "best.yaml").write_text("workload: timed\n")
    done = ddpbench("diagnose", config, "--out", tmp_path)
    assert done.returncode == 2 and "would overwrite its config" in done.stderr
    assert config.read_text() == "workload: timed\n"


def test_training_on_a_cpu_does_not_gain_the_cores_of_the_removed_loader(tmp_path):
    settings = {"device": "cpu", "workload": "resnet18", "batch_size": 4, "image_size": 32}
    data = write_folder(tmp_path / "data", train=noise(16, 32, 2))
    settings |= {"data": data, "workers": os.cpu_count()}
    env = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    out = tmp_path / "out"
    done = ddpbench("diagnose", "--budget", 20, "--out", out, *flags(settings), env=env)
    assert done.returncode == 0, done.stderr
    (rank,) = read_result(out / "experiments/synthetic")["ranks"]
    assert rank["telemetry"]["cpu_cores_used"] < 1.3


@pytest.mark.long
def test_a_delay_in_one_rank_stays_there_without_collectives(tmp_path):
    words = flags(TIMED | {"timed_layers": 2, "inject": "rank=1,phase=data,ms=150"})
    env = os.environ | {"OMP_NUM_THREADS": "1"}
    done = ddpbench("diagnose", "--budget", 30, "--out", tmp_path, *words, ranks=2, env=env)
    assert done.returncode == 0, done.stderr
    ranks = read_result(tmp_path / "experiments/no_allreduce")["ranks"]
    assert [rank["ledger_ms"]["data_wait"] for rank in ranks] == pytest.approx([0, 150], abs=20)
    findings = read_result(tmp_path)["findings"]
    assert "allreduce" not in [finding["cause"] for finding in findings]
    assert (findings[0]["cause"], findings[0]["ranks"]) == ("loader", [1])
    assert findings[0]["cost_ms"] == pytest.approx(150, abs=20)
