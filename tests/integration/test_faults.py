"""Real faults, made from outside the program. The first finding must name the cause and the ranks.

A scenario starts one command on a faulty or healthy job, and returns what must be found. Where one
rank is to blame, the attempt's number chooses it.
"""

import os
import random
import signal
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from PIL import Image
from program import PROGRAM, execute, flags, mpirun, read_result
from slow_link import slow_link

pytestmark = pytest.mark.quiet

JOB = {
    "device": "cpu",
    "share_gpu": False,
    "workload": "timed",
    "timed_forward_ms": 20,
    "timed_backward_ms": 40,
    "timed_gradient_mib": 0.25,
    "batch_size": 16,
    "image_size": 32,
    "workers": 1,
    "warmup": 4,
    "steps": 16,
}


@dataclass
class Files:
    small: Path
    large: Path
    slow_reads: Path


@dataclass
class Attempt:
    files: Files
    folder: Path
    number: int
    command: tuple = ("run",)

    @property
    def culprit(self):
        return (self.number + 1) % 2

    def rank(self, **settings):
        job = JOB | {"data": self.files.small} | settings
        # Idle OpenMP threads spin, on cores that the other ranks and the loader need.
        return [
            "env",
            "OMP_NUM_THREADS=1",
            PROGRAM,
            *self.command,
            "--out",
            self.folder / "out",
            *flags(job),
        ]

    def two_ranks(self, culprit):
        """The launch of one healthy rank, and one with these words."""
        first, second = (culprit, self.rank()) if self.culprit == 0 else (self.rank(), culprit)
        return [*mpirun(1), *first, ":", "-np", 1, *second]

    def launch(self, *words):
        done = execute(*words, timeout=120)
        assert done.returncode == 0, done.stderr
        print(done.stdout)


def write_images(folder, size):
    noise = random.Random(0)
    (folder / "class").mkdir(parents=True)
    for number in range(16):
        image = Image.frombytes("RGB", size, noise.randbytes(3 * size[0] * size[1]))
        image.save(folder / "class" / f"{number}.jpg", quality=90)
    return folder


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    source = Path(__file__).with_name("slow_reads.c")
    built = execute("cc", "-shared", "-fPIC", "-o", folder / "slow_reads.so", source)
    assert built.returncode == 0, built.stderr
    small, large = (
        write_images(folder / "small", (64, 48)),
        write_images(folder / "large", (900, 700)),
    )
    return Files(small, large, folder / "slow_reads.so")


@contextmanager
def paused_in_turns(pid_file):
    """Stops the process for 90 ms at a time, at uneven intervals, so as to hit every phase."""
    done = threading.Event()

    def pause():
        while not (pid_file.exists() and pid_file.read_text().endswith("\n")):
            if done.wait(0.02):
                return
        process, gaps = os.pidfd_open(int(pid_file.read_text())), random.Random(0)
        with suppress(ProcessLookupError):
            while not done.wait(gaps.uniform(0.1, 0.25)):
                signal.pidfd_send_signal(process, signal.SIGSTOP)
                done.wait(0.09)
                signal.pidfd_send_signal(process, signal.SIGCONT)
        os.close(process)

    thread = threading.Thread(target=pause)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def too_few_workers(attempt):
    attempt.launch(*attempt.rank(data=attempt.files.large))
    return "loader", [0]


def larger_files(attempt):
    attempt.launch(*attempt.two_ranks(attempt.rank(data=attempt.files.large)))
    return "loader", [attempt.culprit]


def slow_reads(attempt):
    preload = ["env", f"LD_PRELOAD={attempt.files.slow_reads}"]
    attempt.launch(*attempt.two_ranks([*preload, *attempt.rank()]))
    return "storage", [attempt.culprit]


def paused_rank(attempt):
    pid_file = attempt.folder / "pid"
    tell_pid = ["sh", "-c", 'echo $$ > "$0"; exec "$@"', pid_file]
    with paused_in_turns(pid_file):
        attempt.launch(*attempt.two_ranks([*tell_pid, *attempt.rank()]))
    return "straggler", [attempt.culprit]


def bound_to_one_core(attempt):
    cores = os.sched_getaffinity(0)
    if len(cores) < 2:
        pytest.skip("binding takes nothing away on one core")
    launcher = ["taskset", "-c", min(cores)] if attempt.number % 2 else mpirun(1, bind="hwthread")
    attempt.launch(*launcher, *attempt.rank(data=attempt.files.large, workers=2))
    return "cpu_binding", [0]


def slow_network(attempt):
    with slow_link(delay_ms=3, mb_per_s=4) as link:
        attempt.launch(*link.mpirun(), *attempt.rank(timed_gradient_mib=0.25))
    return "allreduce", [0, 1]


def sync_bn_on_slow_network(attempt):
    with slow_link(delay_ms=3, mb_per_s=4) as link:
        attempt.launch(*link.mpirun(), *attempt.rank(timed_gradient_mib=0.01, sync_bn=True))
    return "sync_bn", [0, 1]


def healthy_rank(attempt):
    attempt.launch(*attempt.rank())
    return "compute", [0]


def healthy_ranks(attempt):
    attempt.launch(*attempt.two_ranks(attempt.rank()))
    return "compute", [0, 1]


ROBUST = [too_few_workers, larger_files, slow_reads, paused_rank, bound_to_one_core, healthy_rank]
SCENARIOS = [*ROBUST, slow_network, sync_bn_on_slow_network, healthy_ranks]


def miss(scenario, attempt):
    """What was found, if it is not what the scenario planted. A healthy run may raise no alarm."""
    attempt.folder.mkdir(exist_ok=True)
    planted = scenario(attempt)
    findings = read_result(attempt.folder / "out")["findings"]
    found = [(finding["cause"], finding["ranks"]) for finding in findings]
    return None if (found if planted[0] == "compute" else found[:1]) == [planted] else findings


@pytest.mark.parametrize("scenario", ROBUST)
def test_run_names_the_cause(scenario, files, tmp_path):
    assert miss(scenario, Attempt(files, tmp_path, 0)) is None


@pytest.mark.long
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_run_is_right_in_9_of_10(scenario, files, tmp_path):
    misses = [miss(scenario, Attempt(files, tmp_path / str(n), n)) for n in range(10)]
    print(f"{scenario.__name__}: right in {misses.count(None)} of 10")
    assert misses.count(None) >= 9, misses


@pytest.mark.long
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_diagnose_names_the_cause(scenario, files, tmp_path):
    assert miss(scenario, Attempt(files, tmp_path, 0, ("diagnose", "--budget", 28))) is None
    diagnosis = read_result(tmp_path / "out")["diagnosis"]
    assert len(diagnosis["experiments"]) >= 3 and diagnosis["seconds"] <= 28


@pytest.mark.long
def test_a_loader_bound_default_run_is_as_good_as_a_long_one(tmp_path, files):
    """Slow reads set the pace: the speed of decoding drifts by more than 5% on a shared host."""
    job = {key: value for key, value in JOB.items() if key not in ("warmup", "steps")}
    job |= {"data": files.small, "batch_size": 8, "timed_backward_ms": 20}
    rates = []
    for out in (tmp_path / "default", tmp_path / "long"):
        preload = ["env", f"LD_PRELOAD={files.slow_reads}", "OMP_NUM_THREADS=1"]
        done = execute(*preload, PROGRAM, "run", "--out", out, *flags(job))
        assert done.returncode == 0, done.stderr
        result = read_result(out)
        assert result["loader"]["stall_share"] > 0.1
        rates.append(result["summary"]["images_per_s"])
        job["steps"] = 10 * result["summary"]["steps"]
    print(rates)
    assert rates[0] == pytest.approx(rates[1], rel=0.05)
