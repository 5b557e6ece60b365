"""Jobs that meet a fault end in time, name it, leave no process, and keep their finished steps.

DDPBENCH_TEST_JOB is a JSON object of settings that replace those of the job.
"""

import json
import os
import shutil
import signal
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest
from hosts import count_rows, hosts, rank_processes, wait_until
from program import (
    REPO,
    TIMED,
    ddpbench,
    error_lines,
    execute,
    flags,
    read_result,
    read_steps,
    start,
)
from test_faults import write_images
from test_launch import srun

# Beyond the timeout: a frozen rank is killed after 3 s, and a launcher needs some to end itself.
GRACE_S = 8
JOB = TIMED | {"warmup": 2, "steps": 10**6, "timed_gradient_mib": 0.01, "timeout": 6}
JOB |= json.loads(os.environ.get("DDPBENCH_TEST_JOB", "{}"))
WITH_TORCHRUN = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
BLOWS = {"killed": signal.SIGKILL, "frozen": signal.SIGSTOP}
long = pytest.mark.long


class Job:
    """Two ranks that run until something happens to them."""

    def __init__(self, folder):
        self.folder = folder
        self.out = self.result = folder / "out"
        self.launchers = []
        self.cleanup = ExitStack()

    def words(self, **settings):
        return ["run", "--out", self.out, *flags(JOB | settings)]

    def start(self, launcher, **settings):
        """Returns once some steps are measured."""
        words = self.words(**settings)
        if launcher == "srun":
            self.launchers = srun(2, *words)
        else:
            env = os.environ | WITH_TORCHRUN | {"NP": "2"}
            self.launchers = [start(REPO / f"launch/{launcher}.sh", *words, env=env)]
        self.wait_for_steps()

    def start_on_two_hosts(self, launcher, wait=True, **settings):
        self.hosts = self.cleanup.enter_context(hosts(self.folder))
        self.out, self.result = self.folder / "disk/out", self.hosts.disk("host1") / "out"
        command = [REPO / f"launch/{launcher}.sh", *self.words(**settings)]
        env = os.environ | WITH_TORCHRUN | {"NP": "1"}
        if launcher == "mpirun":
            env |= self.hosts.open_mpi_settings() | {"HOSTS": "host1,host2"}
            self.launchers = [start(*self.hosts.on("host1"), *command, env=env)]
        else:
            env |= {"NNODES": "2", "MASTER_ADDR": "host1"}
            self.launchers = [
                start(*self.hosts.on(f"host{n + 1}"), *command, env=env | {"NODE_RANK": str(n)})
                for n in range(2)
            ]
        if wait:
            self.wait_for_steps()

    def wait_for_steps(self, rows=20):
        def measuring():
            for process in self.launchers:
                assert process.poll() is None, process.communicate()[1]
            return count_rows(self.result) >= rows

        wait_until(measuring, "steps")

    def strike(self, fault, within_s=JOB["timeout"] + GRACE_S):
        """Returns the error lines, once all has ended."""
        finished = count_rows(self.result) // 2
        struck = time.monotonic()
        fault()
        outputs = [process.communicate(timeout=within_s + 30) for process in self.launchers]
        wait_until(lambda: not rank_processes(self.out), "the ranks to go", within_s)
        took = time.monotonic() - struck
        self.stdout = "".join(out for out, _ in outputs)
        errors = [line for _, err in outputs for line in error_lines(err)]
        print(f"ended in {took:.1f} s:", *errors, sep="\n  ")
        assert took < within_s
        assert all(process.returncode != 0 for process in self.launchers)
        assert self.reported_steps() >= finished
        return errors

    def reported_steps(self):
        done = ddpbench("report", self.result, "--format", "text")
        assert done.returncode == 0 and "images/s" in done.stdout, done.stderr
        return count_rows(self.result) // 2

    def signal(self, rank, number):
        pid = rank_processes(self.out)[rank]
        return lambda: os.kill(pid, number)

    def close(self):
        for pid in rank_processes(self.out).values():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for process in self.launchers:
            process.kill()
            process.wait()
        self.cleanup.close()


@pytest.fixture
def job(tmp_path):
    job = Job(tmp_path)
    yield job
    job.close()


def names(errors, rank, host=None):
    """Whether a message gives the rank, its host and its last phase."""
    host = host or os.uname().nodename
    return any(f"rank {rank} on {host}, last seen in measured step" in line for line in errors)


@pytest.mark.parametrize("victim", [0, 1])
@pytest.mark.parametrize("blow", BLOWS)
@pytest.mark.parametrize(
    "launcher", ["srun", pytest.param("mpirun", marks=long), pytest.param("torchrun", marks=long)]
)
def test_a_lost_rank(job, launcher, blow, victim):
    job.start(launcher)
    errors = job.strike(job.signal(victim, BLOWS[blow]))
    assert names(errors, victim) and ("has died" in errors[0]) == (blow == "killed")
    status = read_result(job.result)["status"]
    if victim == 1:
        assert status == "failed" and names([read_result(job.result)["error"]], 1)
        assert "Throughput" in job.stdout
    else:
        # mpirun wakes a frozen rank before it ends it, and that rank says so too.
        assert status == "running" or (launcher, blow) == ("mpirun", "frozen")
        assert status == "running" or read_result(job.result)["error"].startswith("rank 0 on")
    assert len(errors) == 1 or (launcher, blow) == ("mpirun", "frozen")


@pytest.mark.quiet
def test_killing_rank_0_loses_less_than_a_second_of_steps(job):
    """Without warm-up, measuring begins just after result.json is written."""
    job.start("srun", warmup=0)
    kill = job.signal(0, signal.SIGKILL)
    time.sleep(3)
    kill()
    ran_s = time.time() - (job.result / "result.json").stat().st_mtime
    job.launchers[0].wait()
    rows = read_steps(job.result)
    saved_s = sum(float(row["step_ms"]) for row in rows if row["rank"] == "0") / 1000
    assert 0 < ran_s - saved_s < 1


def test_a_frozen_rank_that_sits_the_run_out(job):
    job.launchers = srun(3, *job.words(world_size=2))
    job.wait_for_steps()
    (error,) = job.strike(job.signal(2, signal.SIGSTOP))
    assert "rank 2 on" in error and "last seen waiting for other ranks" in error


@pytest.mark.parametrize("number", [signal.SIGTERM, pytest.param(signal.SIGINT, marks=long)])
def test_a_signal_to_mpirun_leaves_an_interrupted_result(job, number):
    job.start("mpirun")
    job.strike(lambda: job.launchers[0].send_signal(number))
    result = read_result(job.result)
    assert result["status"] == "interrupted"
    assert 2 * result["summary"]["steps"] == count_rows(job.result)


@contextmanager
def hang_ups(handling):
    """Sets what a job inherits, whether or not the tests themselves run under nohup."""
    before = signal.signal(signal.SIGHUP, handling)
    try:
        yield
    finally:
        signal.signal(signal.SIGHUP, before)


@pytest.mark.parametrize(
    "launcher, number",
    [("srun", signal.SIGHUP), pytest.param("torchrun", signal.SIGUSR1, marks=long)],
)
def test_a_hang_up_or_a_warning_leaves_an_interrupted_result(job, launcher, number):
    with hang_ups(signal.SIG_DFL):
        job.start(launcher)
    job.strike(lambda: job.launchers[0].send_signal(number))
    assert read_result(job.result)["status"] == "interrupted"


def test_a_job_under_nohup_outlives_a_hang_up(job):
    with hang_ups(signal.SIG_IGN):
        job.start("srun")
    rows = count_rows(job.result)
    job.signal(0, signal.SIGHUP)()
    job.wait_for_steps(rows=rows + 80)
    job.strike(job.signal(0, signal.SIGTERM))
    assert job.launchers[0].returncode == 128 + signal.SIGTERM


def test_a_new_run_keeps_the_killed_one_in_its_folder(job):
    job.start("srun")
    job.strike(job.signal(0, signal.SIGKILL))
    rows = read_steps(job.out)
    done = ddpbench(*job.words(steps=3))
    assert done.returncode == 0 and "killed-1" in done.stderr
    assert read_steps(job.out / "killed-1") == rows and len(read_steps(job.out)) == 3
    assert "images/s" in ddpbench("report", job.out / "killed-1").stdout


def test_data_removed_during_the_run(job):
    data = write_images(job.folder / "data", (64, 48))
    job.start("srun", data=data, workers=1)
    (error,) = job.strike(lambda: shutil.rmtree(data), within_s=GRACE_S)
    assert str(data) in error and "vanished" in error
    assert read_result(job.result)["status"] == "failed"


def test_a_disk_that_fills_up(job):
    disk = job.folder / "small"
    disk.mkdir()
    if execute("mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", disk).returncode != 0:
        pytest.skip("cannot mount a small file system")
    job.cleanup.callback(execute, "umount", "--lazy", disk)
    job.out = job.result = disk / "out"
    job.start("srun")

    def fill():
        with suppress(OSError):
            (disk / "filler").write_bytes(bytes(2**20))

    errors = job.strike(fill)
    assert "steps.csv: No space left" in errors[0] and "Throughput" in job.stdout
    done = ddpbench("run", "--out", disk / "next", *flags(JOB))
    assert done.returncode == 2 and "No space left" in done.stderr and "step" not in done.stdout


@long
def test_storage_that_hangs_on_one_rank(job):
    data = [write_images(job.folder / name, (64, 48)) for name in "ab"]
    job.launchers = srun(2, *job.words(data=data[0], workers=1), per_rank={1: ["--data", data[1]]})
    job.wait_for_steps()

    def hang():
        os.mkfifo(job.folder / "pipe")  # Opening it waits for a writer.
        os.rename(job.folder / "pipe", data[1] / "class/0.jpg")

    (error,) = job.strike(hang)
    assert "every rank answers" in error and "storage is stuck" in error


@long
@pytest.mark.parametrize("launcher", ["mpirun", "torchrun"])
def test_two_hosts_without_a_shared_folder(job, launcher):
    job.start_on_two_hosts(launcher, wait=False, steps=10, timeout=60, sync_bn=True)
    for process in job.launchers:
        assert process.communicate(timeout=120) and process.returncode == 0
    result = read_result(job.result)
    assert [rank["host"] for rank in result["ranks"]] == ["host1", "host2"]
    assert result["summary"]["replicas_agree"] is True and result["config"]["bind_cores"] is True
    assert list(job.hosts.disk("host2").iterdir()) == []


@long
def test_the_label_leaves_out_a_host_that_takes_no_part(job):
    job.start_on_two_hosts("mpirun", wait=False, steps=3, timeout=60, world_size=1)
    assert "only 1 of the 2 launched ranks" in job.launchers[0].communicate(timeout=120)[1]
    assert read_result(job.result)["label"] == "CPU on host1"


@long
@pytest.mark.parametrize("launcher", ["mpirun", "torchrun"])
@pytest.mark.parametrize("victim", [0, 1])
@pytest.mark.parametrize("blow", BLOWS)
def test_a_lost_rank_on_another_host(job, launcher, blow, victim):
    job.start_on_two_hosts(launcher)
    assert names(job.strike(job.signal(victim, BLOWS[blow])), victim, f"host{victim + 1}")


@long
@pytest.mark.parametrize("launcher", ["mpirun", "torchrun"])
def test_a_host_that_is_cut_off(job, launcher):
    job.start_on_two_hosts(launcher)
    within_s = JOB["timeout"] + GRACE_S + (10 if launcher == "mpirun" else 0)
    errors = job.strike(lambda: [job.hosts.cut("host2", way) for way in ("slow", "fast")], within_s)
    assert names(errors, 1, "host2") and read_result(job.result)["status"] == "failed"


@long
def test_a_cut_in_the_link_that_carries_the_gradients(job):
    job.start_on_two_hosts("mpirun")
    (error,) = job.strike(lambda: job.hosts.cut("host2", "slow"))
    assert "every rank answers" in error and "rank 1 on host2 in measured step" in error


def listening_addresses(pid):
    """As /proc/net writes them."""
    own = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            own.add(os.readlink(descriptor))
    tables = Path(f"/proc/{pid}/net").glob("tcp*")
    rows = [line.split() for table in tables for line in table.read_text().splitlines()]
    return {r[1].split(":")[0] for r in rows if r[3] == "0A" and f"socket:[{r[9]}]" in own}


@pytest.mark.parametrize("launcher", ["srun", "mpirun"])
def test_the_ranks_of_one_host_listen_on_loopback_only(job, launcher):
    job.start(launcher)
    addresses = set().union(*map(listening_addresses, rank_processes(job.out).values()))
    assert "0100007F" in addresses and addresses <= {"0100007F", 24 * "0" + "01000000"}
