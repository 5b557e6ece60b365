"""Launchers, networks and modules that differ from this machine's."""

import json
import os
import re
import shlex
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from hosts import count_rows, hosts, rank_processes, wait_until
from old_store import old_store
from other_software import from_conda_forge
from program import (
    BUILD,
    PROGRAM,
    QUICK,
    REPO,
    ddpbench,
    error_lines,
    execute,
    flags,
    read_result,
    read_steps,
    start,
)
from test_launch import check_two_ranks, ends

ENDLESS = QUICK | {"steps": 10**6}
long = pytest.mark.long


def test_np_passes_no_flag_that_open_mpi_5_refuses(tmp_path):
    (mock := tmp_path / "mpirun").write_text(
        f'#!/bin/sh\ncase " $* " in *" --quiet "*) exit 213 ;; esac\n'
        f'exec "{shutil.which("mpirun")}" "$@"\n'
    )
    mock.chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = ddpbench("run", "--np", 2, "--out", tmp_path / "out", *flags(QUICK), env=env)
    check_two_ranks(done, tmp_path / "out", "mpi")


@pytest.fixture(scope="module")
def open_mpi_5():
    """An environment in which the program uses conda-forge's library, which has version 4's ABI."""
    prefix = from_conda_forge("openmpi-5", "openmpi=5")
    return os.environ | {"LD_PRELOAD": f"{prefix}/lib/libstdc++.so.6:{prefix}/lib/libmpi.so.40"}


@long
def test_two_ranks_train_under_open_mpi_5(open_mpi_5, tmp_path):
    done = ddpbench("run", "--np", 2, "--out", tmp_path, *flags(QUICK), env=open_mpi_5)
    assert check_two_ranks(done, tmp_path, "mpi")["software"]["mpi"].startswith("Open MPI v5")


@long
@pytest.mark.quiet
def test_the_result_is_saved_before_open_mpi_5_kills_the_ranks(open_mpi_5, tmp_path):
    job = start(PROGRAM, "run", "--np", 2, "--out", tmp_path, *flags(ENDLESS), env=open_mpi_5)
    try:
        wait_until(lambda: count_rows(tmp_path) >= 20, "steps")
    finally:
        job.terminate()
    job.communicate(timeout=60)
    assert read_result(tmp_path)["status"] == "interrupted"


def under_torchrun(port, *words):
    job = {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "TORCHELASTIC_RUN_ID": "test"}
    job |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)}
    job |= {"TORCHELASTIC_USE_AGENT_STORE": "True"}
    return [
        start(PROGRAM, *words, env=os.environ | job | {"RANK": rank, "LOCAL_RANK": rank})
        for rank in "01"
    ]


def test_an_old_store_carries_the_steps_and_a_stop(tmp_path):
    with old_store() as port:
        assert ends(under_torchrun(port, "run", "--out", tmp_path, *flags(QUICK))) == ([0, 0], [])
    assert len(read_steps(tmp_path)) == 2 * QUICK["steps"]
    with old_store() as port:
        codes, errors = ends(under_torchrun(port, "run", "--batch-size", "many"))
    assert codes == [2, 2] and len(errors) == 1


def test_a_modules_libraries_do_not_replace_the_wheels(tmp_path):
    def loaded(**variables):
        listed = execute("ldd", PROGRAM, env=os.environ | variables).stdout
        return dict(re.findall(r"(lib(?:torch|c10|cu|nccl)\S*) => (.+) \(", listed))

    before = loaded()
    assert "libtorch_cpu.so" in before
    for name, path in before.items():
        (tmp_path / name).symlink_to(path)
    assert loaded(LD_LIBRARY_PATH=str(tmp_path)) == before


@long
def test_a_modules_nccl_and_cuda_runtime_stay_out_of_the_build(tmp_path):
    cache = (BUILD / "CMakeCache.txt").read_text()
    if "DDPBENCH_CUDA:BOOL=ON" not in cache:
        pytest.skip("needs a build with CUDA")
    module, build = tmp_path / "module", tmp_path / "build"
    libraries = ["lib/libnccl.so.2", "lib/libcudart.so.12", "lib/libcudart.so.13"]
    for name in ("include/nccl.h", "include/cuda_runtime_api.h", *libraries):
        (module / name).parent.mkdir(parents=True, exist_ok=True)
        (module / name).touch()
    chosen = re.findall(r"^(?:DDPBENCH_(?:TORCH_DIR|CUDA)|CMAKE_CUDA_COMPILER):.*", cache, re.M)
    env = os.environ | {"CMAKE_PREFIX_PATH": str(module), "CPATH": str(module / "include")}
    done = execute("cmake", "-GNinja", REPO, "-B", build, *(f"-D{x}" for x in chosen), env=env)
    assert done.returncode == 0, done.stderr
    assert str(module / "lib") not in (build / "build.ninja").read_text()
    entries = json.loads((build / "compile_commands.json").read_text())
    (words,) = (shlex.split(e["command"]) for e in entries if "engine-runtime" in e["file"])
    included = execute(*words[: words.index("-o")], "-M", words[-1], env=env).stdout
    assert "/nccl.h" in included and str(module) not in included


def test_a_server_whose_gpus_cuda_cannot_use_gets_a_warning():
    mocked = {"LD_LIBRARY_PATH": str(BUILD / "fake-nvml"), "FAKE_NVML_SERVER": "A40"}
    shown = ddpbench("machine", env=os.environ | mocked | {"CUDA_VISIBLE_DEVICES": ""}).stdout
    assert shown.count("NVIDIA A40") == 8
    assert "This host has GPUs, but ddpbench would run on the CPU" in shown


@pytest.mark.quiet
def test_the_measured_steps_start_together(tmp_path):
    source, library = Path(__file__).with_name("slow_start.c"), tmp_path / "slow_start.so"
    assert execute("cc", "-shared", "-fPIC", source, "-o", library, "-ldl").returncode == 0
    env = os.environ | {"LD_PRELOAD": str(library)}
    done = ddpbench("run", "--out", tmp_path / "out", *flags(QUICK), ranks=2, env=env)
    assert done.returncode == 0 and "held up" in done.stderr
    assert max(float(row["step_ms"]) for row in read_steps(tmp_path / "out")) < 500


def mpirun_on(two, settings):
    words = ["run", "--out", two.folder / "disk/out", *flags(QUICK | {"timeout": 100})]
    env = os.environ | settings | {"NP": "1", "HOSTS": "host1,host2"}
    return execute(*two.on("host1"), REPO / "launch/mpirun.sh", *words, env=env, timeout=150)


@long
@pytest.mark.parametrize("site_file", ["", "btl_tcp_if_include = slow\n"])
def test_two_hosts_with_the_same_bridges(tmp_path, site_file):
    (tmp_path / ".openmpi").mkdir()
    (tmp_path / ".openmpi/mca-params.conf").write_text(site_file)
    with hosts(tmp_path) as two:
        two.add_bridge("docker0", "172.17.0.1/16")
        two.add_bridge("virbr0", "192.168.122.1/24")
        settings = two.open_mpi_settings() | {"HOME": str(tmp_path)}
        del settings["OMPI_MCA_btl_tcp_if_include"]
        check_two_ranks(mpirun_on(two, settings), two.disk("host1") / "out", "mpi")


@long
@pytest.mark.quiet
def test_an_interface_that_carries_nothing_is_reported_soon(tmp_path):
    with hosts(tmp_path) as two:
        two.cut("host2", "slow")
        began = time.monotonic()
        done = mpirun_on(two, two.open_mpi_settings())
        assert time.monotonic() - began < 30 and done.returncode != 0
        assert not rank_processes(tmp_path / "disk/out")
    message = error_lines(done.stderr)[0]
    assert re.search(r"rank \d on host\d: .* first MPI message with rank \d", message)
    assert "OMPI_MCA_btl_tcp_if_include" in message and "fast (10.77.2." in message


@long
@pytest.mark.quiet
def test_a_host_that_mpirun_cannot_reach_is_reported_soon(tmp_path):
    with hosts(tmp_path) as two:
        two.cut("host2", "fast")
        env = os.environ | two.open_mpi_settings() | {"NP": "1", "HOSTS": "host1,host2"}
        script = ["timeout", "--signal=KILL", 30, REPO / "launch/mpirun.sh", "run", *flags(QUICK)]
        with open(tmp_path / "stderr", "w") as stderr:  # The stuck daemon would keep a pipe open.
            subprocess.run(list(map(str, [*two.on("host1"), *script])), env=env, stderr=stderr)
    text = (tmp_path / "stderr").read_text()
    assert text.count("mpirun still waits for one of host1 host2") == 1
    assert "OMPI_MCA_oob_tcp_if_include" in text


@long
@pytest.mark.quiet
def test_a_rank_0_that_cannot_be_reached_is_reported_soon(tmp_path):
    step = {"SLURM_JOB_ID": "1", "SLURM_STEP_ID": "0", "SLURM_STEP_NODELIST": "host[1-2]"}
    step |= {"SLURM_STEP_NUM_TASKS": "2", "SLURM_STEP_NUM_NODES": "2", "SLURM_LOCALID": "0"}
    # The slow network knows its neighbours' addresses, so its packets vanish without an answer.
    env = os.environ | step | {"SLURM_PROCID": "1", "MASTER_ADDR": "10.77.1.1"}
    with hosts(tmp_path) as two:
        two.cut("host2", "slow")
        done = execute(*two.on("host2"), PROGRAM, "run", *flags(QUICK), env=env, timeout=30)
    (message,) = error_lines(done.stderr)
    assert done.returncode == 1 and "rank 1 on host2: cannot reach rank 0 at 10.77.1.1" in message
    assert "MASTER_ADDR" in message and "fast (10.77.2.2)" in message
