"""The newest PyTorch on the package index, in a folder of its own: gigabytes, and a full build."""

import shutil
import sys

import pytest
from program import BUILD, QUICK, REPO, execute, flags, read_result


@pytest.mark.long
def test_it_builds_and_trains_against_the_newest_libtorch(tmp_path):
    wheels, build = tmp_path / "wheels", BUILD / "newest"
    cuda = "ON" if shutil.which("nvcc") else "OFF"
    options = [f"-DDDPBENCH_TORCH_DIR={wheels}/torch", f"-DDDPBENCH_CUDA={cuda}"]
    job = flags(QUICK | {"sync_bn": True})
    try:
        for command in (
            [sys.executable, "-m", "pip", "install", "--no-compile", "--target", wheels, "torch"],
            ["cmake", "-GNinja", "-S", REPO, "-B", build, "-DDDPBENCH_WERROR=ON", *options],
            ["cmake", "--build", build, "--target", "ddpbench"],
            [build / "ddpbench", "run", "--np", 2, "--out", tmp_path / "out", *job],
        ):
            done = execute(*command, timeout=2 * 3600)
            assert done.returncode == 0, done.stdout[-6000:] + done.stderr
        (installed,) = wheels.glob("torch-*.dist-info")
    finally:
        shutil.rmtree(wheels, ignore_errors=True)
    result = read_result(tmp_path / "out")
    assert installed.name.startswith(f"torch-{result['software']['libtorch']}")
    assert result["summary"]["replicas_agree"] is True
