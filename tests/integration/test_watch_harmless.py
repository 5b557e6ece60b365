"""`watch` leaves a job's output, exit code, signals and arithmetic as they are."""

import json
import os
import signal
import sys

import pytest
from program import PROGRAM, REPO, ddpbench, execute, read_result, start
from watching import job, two_ranks, watch

COUNT_SIGNALS = """
import signal, sys, time
got = []
signal.signal(signal.SIGTERM, lambda *_: got.append(1))
print("ready", flush=True)
while not got:
    time.sleep(0.01)
time.sleep(1)
sys.exit(10 + len(got))
"""


def watched(folder, *command, **options):
    return ddpbench("watch", "--out", folder / "out", "--", *command, **options)


def test_a_compiled_job_prints_the_same_losses_bit_for_bit(tmp_path):
    command = job("print", "compile=aot_eager", "workers=1", "epochs=2", "steps=5", "exit=7")
    alone, done = execute(*command), watched(tmp_path, *command)
    assert len(alone.stdout.split()) == 10 and done.stdout == alone.stdout
    assert done.returncode == alone.returncode == 7
    result = read_result(tmp_path / "out")
    assert (result["status"], result["watched"]["exit_code"]) == ("failed", 7)
    assert result["config"]["engine"] == "compile" and result["watched"]["total_steps"] == 10


def test_arguments_input_and_the_users_own_sitecustomize_arrive(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('mine')")
    code = "import sys; print(sys.argv[1:], sys.stdin.read())"
    words = ["--out", "a b", "--", "$x", "", "--help"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = watched(tmp_path, sys.executable, "-c", code, *words, input="typed", env=environment)
    assert done.stdout == f"mine\n{words} typed\n"
    assert "never imported torch" in done.stderr


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to watch", "to the group"])
def test_a_signal_reaches_the_job_once(tmp_path, send):
    command = [PROGRAM, "watch", "--out", tmp_path, "--", sys.executable, "-c", COUNT_SIGNALS]
    process = start(*command, start_new_session=True)
    assert process.stdout.readline() == "ready\n"
    send(process.pid, signal.SIGTERM)
    assert process.wait(60) == 11
    assert read_result(tmp_path)["status"] == "interrupted"


def test_watch_dies_by_the_signal_that_killed_the_job(tmp_path):
    assert watched(tmp_path, "sh", "-c", "kill -USR1 $$").returncode == -signal.SIGUSR1


def test_the_jobs_end_is_seen_if_the_caller_ignores_its_children(tmp_path):
    command = [PROGRAM, "watch", "--out", tmp_path, "--", "sh", "-c", "exit 3"]
    assert start("env", "--ignore-signal=CHLD", *command).wait(60) == 3


def test_a_running_job_can_be_reported_and_outlives_a_full_disk(tmp_path):
    out = tmp_path / "out"
    go = tmp_path / "go"
    code = f"""
import os, resource, time, torch
weight = torch.nn.Parameter(torch.ones(1))
optimizer = torch.optim.SGD([weight], 0.1)
def train(steps):
    for _ in range(steps):
        weight.sum().backward()
        optimizer.step()
train(40)
print("paused", flush=True)
while not os.path.exists({str(go)!r}):
    time.sleep(0.02)
resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
train(40)
print("done")
"""
    process = start(PROGRAM, "watch", "--out", out, "--", sys.executable, "-c", code)
    assert process.stdout.readline() == "paused\n"
    report = ddpbench("report", out)
    go.touch()
    assert "backward" in report.stdout and "still running" in report.stdout, report.stderr
    stdout, stderr = process.communicate(timeout=120)
    assert (process.returncode, stdout) == (0, "done\n")
    assert stderr.count("recording stopped, and the job goes on") == 1
    result = read_result(out)
    # The ends of 40 updates have 39 whole steps between them.
    assert result["warmup"]["steps"] + result["summary"]["steps"] >= 39


def test_a_long_job_keeps_a_bounded_and_even_sample(tmp_path):
    code = f"""
from pathlib import Path
from ddpbench.recorder.rank_files import RankFiles
files = RankFiles(Path({str(tmp_path)!r}), 0)
for step in range(1, 300_000):
    files.append({{"step": step}})
"""
    assert execute(sys.executable, "-c", code, cwd=REPO / "python").returncode == 0
    steps = [json.loads(line)["step"] for line in (tmp_path / "rank-0.jsonl").open()]
    assert 4000 < len(steps) < 8192
    assert sum(step > 150_000 for step in steps) == pytest.approx(len(steps) / 2, rel=0.05)
    assert len({step % 32 for step in steps}) == 32


def test_a_rank_that_skips_the_recorder_is_named(tmp_path):
    script = tmp_path / "python"
    script.write_text(
        f'#!/bin/sh\n[ $OMPI_COMM_WORLD_RANK = 1 ] && set -- -E "$@"\nexec {sys.executable} "$@"'
    )
    script.chmod(0o755)
    done, result = watch(tmp_path, two_ranks(tmp_path, "ddp", python=script))
    assert result["watched"]["missing_ranks"] == [1] and "missing_ranks" in result["caveats"]
    assert "Rank 1 wrote nothing" in done.stderr
    assert result["ranks"][0]["ledger_ms"]["peer_wait"] is None


@pytest.mark.long
def test_each_rank_may_have_a_watch_of_its_own(tmp_path):
    command = [PROGRAM, "watch", "--out", tmp_path / "out", "--"]
    command += job("ddp", f"store={tmp_path / 'store'}")
    ranks = [
        start(*command, env=os.environ | {"RANK": str(rank), "WORLD_SIZE": "2"}) for rank in (0, 1)
    ]
    for rank in ranks:
        rank.communicate(timeout=300)
    assert [rank.returncode for rank in ranks] == [0, 0]
    assert len(read_result(tmp_path / "out")["ranks"]) == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "after `--`"),
        (["python", "train.py"], "put `--` before"),
        (["--steps", "0", "--", "true"], "--steps"),
        (["--", "no-such-program"], "cannot start 'no-such-program'"),
    ],
)
def test_bad_usage_starts_nothing_and_leaves_nothing(tmp_path, words, message):
    done = ddpbench("watch", "--out", tmp_path / "out", *words)
    assert done.returncode == 2 and message in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_job_that_crashes_at_once_gets_no_advice_on_the_recorder(tmp_path):
    done = watched(tmp_path, sys.executable, "-c", "import no_such_module")
    assert done.returncode == 1 and "The job ended before its first step." in done.stderr
    assert "Only PyTorch jobs" not in done.stderr


def test_a_result_is_never_overwritten(tmp_path):
    assert "No Python process" in watched(tmp_path, "true").stderr
    done = watched(tmp_path, "touch", tmp_path / "ran")
    assert done.returncode == 2 and not (tmp_path / "ran").exists()
