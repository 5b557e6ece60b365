"""What `run`, `sweep` and `loader` say about PyTorch's DataLoader, measured or estimated."""

import os
import signal
import sys
import time
from pathlib import Path

import pytest
from program import PROGRAM, TIMED, ddpbench, flags, read_result, read_sweep, start, write_config

VARIABLE = "DDPBENCH_DATALOADER_PYTHON"
JOB = TIMED | {
    "data": "generated",
    "workers": 1,
    "warmup": 2,
    "steps": 10,
    "timed_forward_ms": 1,
    "timed_backward_ms": 1,
}
# It claims 5 images/s, on the clock that Python's time.monotonic() reads.
SLOW_LOADER = f"""exec {sys.executable} -Sc '
import time
while True:
    print("loaded", now := time.monotonic(), 5 * now, flush=True)
    time.sleep(0.1)'"""


def stand_in(folder, script):
    """A program in place of Python, which notes its process id and environment at each start."""
    file = folder / "python"
    file.write_text(
        f"#!/bin/sh\nenv > {folder}/$$.tmp\nmv {folder}/$$.tmp {folder}/$$.env\n{script}\n"
    )
    file.chmod(0o755)
    return file


def starts(folder):
    return {int(file.stem): file.read_text() for file in folder.glob("*.env")}


def is_running(pid):
    return Path(f"/proc/{pid}/exe").exists()


def launch(python, *words, ranks=1):
    variables = {name: value for name, value in os.environ.items() if name != VARIABLE}
    done = ddpbench(
        *words, ranks=ranks, env=variables | ({VARIABLE: str(python)} if python else {})
    )
    assert done.returncode == 0, done.stderr
    return " ".join(done.stdout.split())


@pytest.mark.quiet
def test_a_real_dataloader_is_found_and_measured(tmp_path):
    text = launch(None, "run", "--out", tmp_path, *flags(JOB))
    result = read_result(tmp_path)
    loader, rate = result["loader"], result["loader"]["dataloader"]
    assert (rate["basis"], rate["workers"], rate["why_not_measured"]) == ("measured", 1, None)
    consumed = result["summary"]["images_per_s"]
    assert loader["dataloader_headroom"] == pytest.approx(rate["images_per_s"] / consumed)
    # One worker decodes a photo of this size in milliseconds.
    assert 5 < rate["images_per_s"] < 5000
    assert "Loader headroom" in text and "measured here on the same files" in text


@pytest.mark.parametrize("decoder", ["reference", "fast"])
def test_with_plenty_of_headroom_it_is_estimated(tmp_path, decoder):
    job = JOB | {"batch_size": 1, "timed_backward_ms": 200, "steps": 5, "decoder": decoder}
    text = launch(stand_in(tmp_path, "exit 1"), "run", "--out", tmp_path / "out", *flags(job))
    loader = read_result(tmp_path / "out")["loader"]
    assert loader["dataloader"]["basis"] == "estimated" and not starts(tmp_path)
    assert loader["headroom"] > 1 and loader["dataloader_headroom"] > 1
    if decoder == "reference":
        assert 1 < loader["headroom"] / loader["dataloader_headroom"] < 2.001
    assert "estimated with 2 times the reference decoder's time per image" in " ".join(text.split())


@pytest.mark.parametrize(
    ("script", "reason"),
    [(None, "is none"), ("exit 3", "no Python with torchvision"), ("exit 1", "failed to run")],
)
def test_without_a_working_python_it_is_estimated(tmp_path, script, reason):
    python = stand_in(tmp_path, script) if script else "None"
    text = launch(python, "run", "--out", tmp_path / "out", *flags(JOB))
    rate = read_result(tmp_path / "out")["loader"]["dataloader"]
    assert rate["basis"] == "estimated" and reason in rate["why_not_measured"] and reason in text


def test_a_sweep_measures_once_on_each_rank_outside_the_launch(tmp_path):
    config = write_config(tmp_path / "c.yaml", JOB | {"repeats": 2, "sweep": {"workers": [1, 2]}})
    python = stand_in(tmp_path, SLOW_LOADER)
    launch(python, "sweep", config, "--out", tmp_path / "out", *flags({}), ranks=2)
    assert len(starts(tmp_path)) == 2
    for pid, variables in starts(tmp_path).items():
        assert "OMPI_" not in variables and not is_running(pid)
    rates = [result["loader"]["dataloader"] for result in read_sweep(tmp_path / "out")]
    assert sorted(rate["basis"] for rate in rates) == ["measured"] * 2 + ["scaled"] * 2
    assert rates[0]["images_per_s"] == pytest.approx(2 * 5)


@pytest.mark.quiet
def test_loader_warns_of_a_dataloader_that_is_too_slow(tmp_path):
    """The target is the estimate for a DataLoader, which is half of our loader's rate."""
    python = stand_in(tmp_path, SLOW_LOADER)
    job = {"data": "generated", "workers": 1, "batch_size": 4, "image_size": 16}
    launch("none", "loader", "--out", tmp_path / "first", *flags(job))
    estimate = read_result(tmp_path / "first")["loader_study"]["dataloader"]["images_per_s"]
    words = ["loader", "--out", tmp_path / "out", "--images-per-s", estimate, *flags(job)]
    text = launch(python, *words)
    result = read_result(tmp_path / "out")
    assert result["loader_study"]["dataloader_headroom"] == pytest.approx(5 / estimate)
    assert [finding["cause"] for finding in result["findings"]] == ["python_loader"]
    assert "a Python job would wait" in text and "ddpbench watch" in text


def test_the_dataloader_ends_with_a_rank_that_is_killed(tmp_path):
    python = stand_in(tmp_path, f'exec {sys.executable} "$@"')
    scratch = tmp_path / "tmp"
    scratch.mkdir()
    variables = os.environ | {VARIABLE: str(python), "TMPDIR": str(scratch)}
    job = start(PROGRAM, "run", "--out", tmp_path / "out", *flags(JOB), env=variables)
    while not starts(tmp_path):
        assert job.poll() is None, job.communicate()
        time.sleep(0.05)
    job.send_signal(signal.SIGKILL)
    job.communicate()
    (pid,) = starts(tmp_path)
    deadline = time.monotonic() + 30
    while is_running(pid):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert not list(scratch.glob("ddpbench-*"))
