"""Starts the jobs of tests/jobs under `ddpbench watch`."""

import sys

from program import REPO, ddpbench, mpirun, read_result

JOB = REPO / "tests" / "jobs" / "job.py"
TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"]


def job(*options, python=sys.executable):
    return [python, JOB, *options]


def two_ranks(folder, *options, python=sys.executable):
    """Under mpirun, which starts seconds sooner than torchrun."""
    return [*mpirun(2), *job(f"store={folder / 'store'}", *options, python=python)]


def torchrun(*options):
    return [sys.executable, *TORCHRUN, "--nproc-per-node", 2, JOB, *options]


def watch(folder, command, *flags, **options):
    """The finished process, and the result of a job that must succeed."""
    done = ddpbench("watch", "--out", folder / "out", *flags, "--", *command, cwd=folder, **options)
    assert done.returncode == 0, done.stderr
    assert "recording stopped" not in done.stderr, done.stderr
    return done, read_result(folder / "out")


def causes(result):
    return [finding["cause"] for finding in result["findings"]]
