"""launch/slurm.sbatch under a real Slurm, on two nodes that share no folder."""

import os
import signal
import time

import pytest
from hosts import count_rows, rank_processes, wait_until
from program import BUILD, QUICK, REPO, TIMED, flags, read_result, read_sweep, write_config
from slurm import slurm

pytestmark = pytest.mark.long

SCRIPT = REPO / "launch/slurm.sbatch"
TWO_NODES = ["--nodes=2", "--ntasks-per-node=1", "--gpus-per-node=1"]
SLEEPY = TIMED | {"timed_gradient_mib": 0.01, "warmup": 2, "timed_backward_ms": 180}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with slurm(tmp_path_factory.mktemp("slurm")) as cluster:
        cluster.env["DDPBENCH_BUILD"] = str(BUILD)
        yield cluster


def results(cluster, name):
    return cluster.hosts.disk("host1") / "results" / name


def test_the_script_as_it_is_starts_8_ranks_that_see_all_gpus_and_cpus(cluster, tmp_path):
    (tmp_path / "ddpbench").write_text(
        '#!/bin/sh\necho "$SLURM_LOCALID $CUDA_VISIBLE_DEVICES $SLURM_CPUS_ON_NODE $*"\n'
    )
    (tmp_path / "ddpbench").chmod(0o755)
    job = cluster.submit(SCRIPT, "run", "--label", "a b", DDPBENCH_BUILD=str(tmp_path))
    assert cluster.wait_for_end(job) == "COMPLETED"
    assert sorted(cluster.output(job).splitlines()) == [
        f"{rank} 0,1,2,3,4,5,6,7 16 run --bind-cores --out results/run-job{job} --label a b"
        for rank in range(8)
    ]


@pytest.mark.parametrize("mpi, transport", [("none", "store"), ("pmix", "mpi")])
def test_a_run_on_two_nodes(cluster, mpi, transport):
    settings = cluster.hosts.open_mpi_settings() | {"SLURM_MPI_TYPE": mpi}
    job = cluster.submit(*TWO_NODES, SCRIPT, "run", *flags(QUICK), **settings)
    assert cluster.wait_for_end(job) == "COMPLETED", cluster.output(job)
    result = read_result(results(cluster, f"run-job{job}"))
    assert [rank["host"] for rank in result["ranks"]] == ["host1", "host2"]
    assert result["allreduce"]["transport"] == transport and result["summary"]["replicas_agree"]
    assert list(cluster.hosts.disk("host2").iterdir()) == []


def test_the_ranks_of_a_node_get_cores_of_their_own(cluster):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two cores")
    job = cluster.submit("--ntasks-per-node=2", "--gpus-per-node=2", SCRIPT, "run", *flags(QUICK))
    assert cluster.wait_for_end(job) == "COMPLETED", cluster.output(job)
    (host,) = read_result(results(cluster, f"run-job{job}"))["machine"]["hosts"]
    assert host["ranks"][0]["affinity"] != host["ranks"][1]["affinity"]


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP, None], ids=str)
def test_a_lost_rank_or_scancel_ends_the_job_with_a_result(cluster, blow):
    label = f"lost-{os.getpid()}-{blow}"
    settings = SLEEPY | {"steps": 10**6, "timeout": 8, "label": label}
    job = cluster.submit(*TWO_NODES, SCRIPT, "run", *flags(settings))
    out = results(cluster, f"run-job{job}")
    wait_until(lambda: count_rows(out) >= 10, "steps")
    if blow:
        os.kill(rank_processes(label)[1], blow)
    else:
        cluster.call("scancel", job)
    assert cluster.wait_for_end(job, 20) == ("FAILED" if blow else "CANCELLED")
    result = read_result(out)
    assert result["status"] == ("failed" if blow else "interrupted") and not rank_processes(label)
    assert ("rank 1 on host2, last seen in measured step" in result["error"]) == bool(blow)


def test_a_sweep_that_meets_its_time_limit_is_requeued_and_resumes(cluster, tmp_path):
    """Slurm looks at time limits every 30 s, so the signal comes 30 to 90 s after the start."""
    settings = SLEEPY | {"steps": 40, "sweep": {"seed": list(range(12))}}
    config = write_config(tmp_path / "sweep.yaml", settings)
    job = cluster.submit(*TWO_NODES, "--time=2", SCRIPT, "sweep", config, *flags({}))
    out = results(cluster, f"sweep-job{job}")
    kept, deadline = {}, time.monotonic() + 1500
    while cluster.field(job, "JobState") in ("PENDING", "RUNNING", "COMPLETING"):
        assert time.monotonic() < deadline
        if cluster.field(job, "Reason") == "BeginTime":
            stored = {file: file.read_text() for file in out.glob("*/result.json")}
            kept |= {file: text for file, text in stored.items() if '"status": "complete"' in text}
            time.sleep(2)  # A node refuses a job that restarts in the second of its requeue.
            cluster.call("scontrol", "update", f"job={job}", "StartTime=now")
        time.sleep(1)
    output = cluster.output(job)
    assert cluster.field(job, "JobState") == "COMPLETED", output
    assert "stopped by signal 10" in output and "resuming: " in output
    assert int(cluster.field(job, "Restarts")) >= 1
    assert kept and all(file.read_text() == text for file, text in kept.items())
    assert [result["status"] for result in read_sweep(out)] == ["complete"] * 12
