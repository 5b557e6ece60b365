"""Every kernel compiles for the V100. CUDA 13 cannot, so this takes CUDA 12.6 from conda-forge."""

import os
import shutil
from pathlib import Path

import pytest
from program import REPO, execute

pytestmark = pytest.mark.long

CACHE = Path(os.environ.get("DDPBENCH_CACHE", Path.home() / ".cache" / "ddpbench"))
PACKAGES = ["cuda-version=12.6", "cuda-nvcc-impl", "cuda-cudart-dev", "cuda-cccl"]
KERNELS = sorted(REPO.glob("harness/engine/**/*.cu"))


@pytest.fixture(scope="module")
def nvcc():
    prefix = CACHE / "cuda-12.6"
    compiler = prefix / "bin" / "nvcc"
    if not compiler.exists():
        installer = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
        if installer is None:
            pytest.skip("needs micromamba, mamba or conda to install CUDA 12.6's nvcc")
        channel = ["--override-channels", "-c", "conda-forge"]
        done = execute(installer, "create", "-y", "-p", prefix, *channel, *PACKAGES, timeout=1200)
        assert done.returncode == 0, done.stderr
    assert "release 12.6" in execute(compiler, "--version").stdout
    return compiler


@pytest.mark.parametrize("source", KERNELS, ids=lambda source: source.name)
def test_compiles_for_sm_70(nvcc, source, tmp_path):
    options = ["-std=c++17", "-arch=sm_70", "--Werror=all-warnings", "-I", REPO / "harness"]
    done = execute(nvcc, *options, "-cubin", source, "-o", tmp_path / "kernels.cubin")
    assert done.returncode == 0, done.stdout + done.stderr
    assert b".text." in (tmp_path / "kernels.cubin").read_bytes()
