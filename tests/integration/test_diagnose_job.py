"""`diagnose -- COMMAND` experiments on the user's job, and keeps away from its checkpoints."""

import json

import pytest
from program import ddpbench, read_result
from watching import causes, job, two_ranks, watch

STARVED = ["slow_data=120", "slow_forward=40"]


def diagnose(folder, command, budget):
    arguments = ["diagnose", "--out", folder / "out", "--budget", budget, "--", *command]
    return ddpbench(*arguments, cwd=folder), read_result(folder / "out")


def experiment(result, name):
    return next(each for each in result["diagnosis"]["experiments"] if each["name"] == name)


@pytest.mark.quiet
@pytest.mark.long
def test_the_gain_of_more_workers_repeats_when_the_script_is_edited(tmp_path):
    done, result = diagnose(tmp_path, job(*STARVED, "workers=1", "steps=10000"), 60)
    assert done.returncode == 0, done.stderr
    assert done.stderr.index("killed before it can write") < done.stderr.index("running baseline")
    assert causes(result)[0] == "loader"
    assert experiment(result, "synthetic")["step_ms"] == pytest.approx(42, rel=0.1)
    best = result["diagnosis"]["remedies"][0]
    workers = experiment(result, best["experiment"])["changes"]["workers"]
    assert best["verdict"] == "gain" and best["speedup"] > 1.8
    assert f"num_workers={workers}" in done.stdout and "job.py:" in best["pytorch"]
    (tmp_path / "edited").mkdir()
    _, edited = watch(tmp_path / "edited", job(*STARVED, f"workers={workers}", "steps=60"))
    gain = edited["summary"]["images_per_s"] / result["summary"]["images_per_s"]
    assert gain == pytest.approx(best["speedup"], rel=0.1)


@pytest.mark.parametrize("how", ["save", "write"])
def test_no_experiment_reaches_a_checkpoint(tmp_path, how):
    checkpoint = tmp_path / "latest"
    checkpoint.write_text("a week of training")
    saving = job(f"{how}={checkpoint}", "steps=30")  # On busy cores, half may count as warm-up.
    command = ["sh", "-c", '"$@"; echo later > latest', "sh", *saving]
    done, result = diagnose(tmp_path, command, 600)
    assert checkpoint.read_text() == "a week of training"
    assert done.stderr.count("about to write") == len(result["diagnosis"]["experiments"]) > 1
    assert done.returncode == 0 and result["summary"]["steps"] > 10


@pytest.mark.long
def test_without_the_gradient_exchange_no_rank_waits(tmp_path):
    command = two_ranks(tmp_path, "ddp", "no_loader", "slow_forward=50", "steps=10000")
    command = ["sh", "-c", 'rm -f store; exec "$@"', "sh", *command]
    done, result = diagnose(tmp_path, command, 90)
    assert causes(result)[0] == "straggler", done.stdout
    alone = read_result(tmp_path / "out" / experiment(result, "no_allreduce")["folder"])
    assert alone["ranks"][0]["step_ms"]["mean"] < 25 < alone["ranks"][1]["step_ms"]["mean"]


def test_a_job_that_fails_is_reported_with_its_output(tmp_path):
    done, result = diagnose(tmp_path, ["sh", "-c", "echo broken; exit 4"], 30)
    assert done.returncode == 1 and "exited with code 4" in done.stderr
    assert (tmp_path / "out/experiments/baseline/output.log").read_text() == "broken\n"
    assert result["status"] == "failed"
    hidden = ddpbench("report", tmp_path / "out", "--anonymize", "--format", "json").stdout
    assert "broken" not in hidden and json.loads(hidden)
