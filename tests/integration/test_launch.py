"""One program under every launcher, and how a job ends when something goes wrong."""

import os
import signal
import socket
import sys
import time

import pytest
from hosts import count_rows, wait_until
from program import (
    PROGRAM,
    QUICK,
    ddpbench,
    error_lines,
    execute,
    flags,
    mpirun,
    other_build,
    read_result,
    read_steps,
    start,
)
from test_faults import write_images

ENDLESS = QUICK | {"steps": 1_000_000}


def check_two_ranks(done, folder, transport):
    assert done.returncode == 0, done.stderr
    result = read_result(folder)
    assert (result["status"], result["allreduce"]["transport"]) == ("complete", transport)
    assert result["summary"]["replicas_agree"] is True and len(result["ranks"]) == 2
    assert ("test_transport" in result["caveats"]) == (transport == "store")
    assert done.stdout.count("Throughput") == 1
    return result


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def srun(ranks, *arguments, per_rank=None, started=None, commands=None):
    """Starts ranks with the variables of a plain srun step; no launcher kills them afterwards."""
    step = {"SLURM_JOB_ID": os.getpid(), "SLURM_STEP_ID": time.monotonic_ns() % 1000}
    step |= {"SLURM_STEP_NUM_TASKS": ranks, "SLURM_STEP_NUM_NODES": 1}
    processes = []
    for rank in range(started or ranks):
        variables = step | {"SLURM_PROCID": rank, "SLURM_LOCALID": rank}
        env = os.environ | {name: str(value) for name, value in variables.items()}
        command = (commands or {}).get(rank, [PROGRAM, *arguments])
        processes.append(start(*command, *(per_rank or {}).get(rank, []), env=env))
    return processes


def ends(processes):
    """Their exit codes and error lines."""
    try:
        errors = [line for p in processes for line in error_lines(p.communicate(timeout=60)[1])]
    finally:
        for process in processes:
            process.kill()
    return [process.returncode for process in processes], errors


def test_alone_has_no_collectives_and_says_that_it_runs_on_the_cpu(tmp_path):
    words = flags(QUICK | {"device": "auto", "sync_bn": True})
    done = ddpbench("run", "--out", tmp_path, *words, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert done.returncode == 0 and "running on the CPU" in done.stderr
    assert "sync_bn does not apply to one rank" in done.stderr and "\033" not in done.stderr
    result = read_result(tmp_path)
    assert result["allreduce"] is None and result["config"]["sync_bn"] is False
    assert "cpu" in result["caveats"] and result["precision_effective"] == "fp32"
    for part in ("allreduce_exposed", "sync_bn", "broadcast", "peer_wait"):
        assert result["ranks"][0]["ledger_ms"][part] is None
        assert read_steps(tmp_path)[0][part] == ""


def test_force_collectives_runs_them_on_one_rank(tmp_path):
    words = flags(QUICK | {"sync_bn": True, "force_collectives": True})
    assert ddpbench("run", "--out", tmp_path, *words).returncode == 0
    result = read_result(tmp_path)
    assert result["allreduce"]["sync_bn_collectives"] == 16
    assert result["allreduce"]["bus_gb_per_s"] is None and "forced_collectives" in result["caveats"]


def test_launchers_train_alike(tmp_path):
    words = flags(QUICK | {"sync_bn": True, "timed_gradient_mib": 10, "bucket_mib": 100})
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--no-python", "--nproc-per-node", 2]
    torchrun += ["--master-addr", "127.0.0.1", "--master-port", free_port()]
    losses = []
    for name, before, after, transport in [
        ("mpirun", mpirun(2), [], "mpi"),
        ("np", [], ["--np", 2], "mpi"),
        ("torchrun", torchrun, [], "store"),
    ]:
        done = execute(*before, PROGRAM, "run", "--out", tmp_path / name, *words, *after)
        losses.append(check_two_ranks(done, tmp_path / name, transport)["summary"]["loss"]["last"])
    assert ends(srun(2, "run", "--out", tmp_path / "srun", *words)) == ([0, 0], [])
    losses.append(read_result(tmp_path / "srun")["summary"]["loss"]["last"])
    assert losses == pytest.approx([losses[0]] * 4, rel=1e-6)


def test_two_jobs_on_one_host_do_not_collide(tmp_path):
    command = [*mpirun(2), PROGRAM, "run", *flags(QUICK | {"steps": 100})]
    assert ends([start(*command, cwd=tmp_path) for _ in range(2)]) == ([0, 0], [])
    assert [read_result(f)["status"] for f in (tmp_path / "results").iterdir()] == ["complete"] * 2


def test_world_size_leaves_the_other_ranks_idle(tmp_path):
    done = ddpbench("run", "--out", tmp_path, *flags(QUICK | {"world_size": 2}), ranks=3)
    check_two_ranks(done, tmp_path, "mpi")


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_a_rank_bound_to_one_core_is_told_the_remedy(tmp_path):
    for bind in ("core", "none"):
        done = execute(*mpirun(1, bind), PROGRAM, "run", "--out", tmp_path / bind, *flags(QUICK))
        assert ("--bind-to none" in done.stderr) == (bind == "core")
        assert ("cpu_binding" in read_result(tmp_path / bind)["caveats"]) == (bind == "core")


@pytest.mark.skipif(os.cpu_count() not in (2, 4, 8), reason="half of the cores must be too few")
def test_a_case_that_leaves_ranks_idle_names_ddpbenchs_own_binding(tmp_path):
    done = ddpbench("run", "--np", 2, "--out", tmp_path, *flags(QUICK | {"world_size": 1}))
    assert "pass --no-bind-cores" in done.stderr and "--bind-to none" not in done.stderr


def test_bad_usage_under_a_launcher_is_one_message():
    done = ddpbench("run", "--batch-size", "many", ranks=3)
    assert done.returncode == 2 and len(error_lines(done.stderr)) == 1
    codes, (message,) = ends(srun(3, "run", "--batchsize", 4))
    assert codes == [2, 2, 2] and "--batch-size" in message


@pytest.mark.parametrize("flag", ["--help", "--help-all"])
def test_help_under_a_launcher_is_printed_once(flag):
    done = ddpbench("run", flag, ranks=2)
    assert done.returncode == 0 and done.stdout.count("Usage:") == 1


def test_a_slurm_job_whose_gpus_do_not_work_fails(tmp_path):
    env = os.environ | {"CUDA_VISIBLE_DEVICES": "", "SLURM_JOB_GPUS": "0"}
    done = ddpbench("run", "--out", tmp_path, *flags(QUICK | {"device": "auto"}), env=env)
    (message,) = error_lines(done.stderr)
    assert done.returncode == 1 and "Slurm gave this job GPUs, but" in message
    done = ddpbench("run", "--out", tmp_path, *flags(QUICK | {"device": "cpu"}), env=env)
    assert done.returncode == 0, done.stderr


def test_the_inventory_of_such_a_job_is_printed_and_fails_too():
    env = os.environ | {"CUDA_VISIBLE_DEVICES": "", "SLURM_JOB_GPUS": "0"}
    done = ddpbench("machine", ranks=2, env=env)
    (message,) = error_lines(done.stderr)
    assert done.returncode == 1 and "Slurm gave this job GPUs, but" in message
    assert "CPU cores" in done.stdout


def test_a_refused_run_does_not_claim_a_measurement(tmp_path):
    done = ddpbench("run", "--out", tmp_path, *flags(QUICK | {"engine": "tuned", "device": "cpu"}))
    assert done.returncode == 1 and "the tuned engine needs a GPU" in done.stdout
    assert "Started" in done.stdout and "Source" not in done.stdout


def test_an_error_on_one_rank_ends_all(tmp_path):
    missing = {1: ["--data", tmp_path / "absent"]}
    codes, (message,) = ends(srun(3, "run", "--out", tmp_path, *flags(QUICK), per_rank=missing))
    assert codes == [2, 2, 2] and "absent" in message


def test_ranks_that_disagree_are_refused(tmp_path):
    other = {1: ["--timed-layers", 3]}
    codes, (message,) = ends(srun(2, "run", "--out", tmp_path, *flags(QUICK), per_rank=other))
    assert codes == [2, 2] and "timed_layers" in message


@pytest.mark.parametrize("other", [["loader"], ["allreduce", "--pairs"], ["machine"]])
def test_ranks_with_another_command_are_refused(tmp_path, other):
    words = ["--out", tmp_path, *flags(QUICK)]
    command = [PROGRAM, *other, *([] if other == ["machine"] else words)]
    ranks = srun(2, "allreduce", *words, commands={1: command})
    codes, (message,) = ends(ranks)
    assert codes == [2, 2] and "disagree on the command or its flags" in message


def test_a_rank_built_from_other_sources_is_refused(tmp_path):
    stale = other_build(tmp_path)
    words = ["run", "--out", tmp_path / "out", *flags(QUICK)]
    codes, (message,) = ends(srun(2, *words, commands={1: [stale, *words]}))
    assert codes == [2, 2] and "disagree on the ddpbench version" in message
    assert not (tmp_path / "out").exists()


def test_ranks_with_other_files_are_refused(tmp_path):
    first, second = (write_images(tmp_path / name, (8, 8)) for name in "ab")
    (second / "class/0.jpg").rename(second / "class/other.jpg")
    words = ["run", "--out", tmp_path / "out", *flags(QUICK | {"data": first})]
    codes, (message,) = ends(srun(2, *words, per_rank={1: ["--data", second]}))
    assert codes == [2, 2] and "disagree on which files data holds" in message


def test_ranks_with_other_validation_files_are_refused(tmp_path):
    for folder in ("a/train", "a/val", "b/train", "b/val"):
        write_images(tmp_path / folder, (8, 8))
    (tmp_path / "b/val/class/0.jpg").unlink()
    settings = {"workload": "resnet18", "epochs": 0, "data": tmp_path / "a"}
    words = ["run", "--out", tmp_path / "out", *flags(settings)]
    codes, (message,) = ends(srun(2, *words, per_rank={1: ["--data", tmp_path / "b"]}))
    assert codes == [2, 2] and "disagree on which files there are to validate on" in message


def test_a_rank_that_never_joins_ends_the_job(tmp_path):
    words = flags(QUICK | {"timeout": 3})
    codes, (message,) = ends(srun(2, "run", "--out", tmp_path, *words, started=1))
    assert codes == [1] and "waiting for all ranks to join: rank 1 never joined" in message


def test_a_signal_keeps_the_finished_steps(tmp_path):
    processes = srun(2, "run", "--out", tmp_path, *flags(ENDLESS))
    wait_until(lambda: count_rows(tmp_path) >= 20, "steps", seconds=60, every_s=0.1)
    assert read_result(tmp_path)["status"] == "running"
    processes[1].send_signal(signal.SIGTERM)
    codes, errors = ends(processes)
    assert codes == [128 + signal.SIGTERM] * 2 and len(errors) == 1
    result = read_result(tmp_path)
    assert result["status"] == "interrupted"
    assert 2 * result["summary"]["steps"] == len(read_steps(tmp_path)) >= 20
