"""Set-up on a machine with a mocked V100 and no toolkit: it fetches PyTorch 2.10 and a compiler."""

import os
import re

import pytest
from other_software import from_conda_forge, set_up_and_train, succeed
from program import BUILD, REPO
from test_warnings import warnings_in

NVIDIA_SMI = """#!/bin/sh
case $1 in *compute_cap) echo 7.0 ;; *driver_version) echo 535.54.03 ;; *) echo 0 ;; esac
"""


@pytest.mark.long
def test_the_build_has_code_for_the_v100_and_trains_on_cpu_ranks(tmp_path):
    cuobjdump = (
        from_conda_forge("cuobjdump", "cuda-version=12.8", "cuda-cuobjdump") / "bin/cuobjdump"
    )
    (tmp_path / "nvidia-smi").write_text(NVIDIA_SMI)
    (tmp_path / "nvidia-smi").chmod(0o755)
    machine = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "CUDA_HOME": str(tmp_path)}
    env = os.environ | machine | {"DDPBENCH_TORCH": ""}
    program = BUILD / "v100/ddpbench"
    result = set_up_and_train(program.parent, tmp_path / "out", env)
    assert result["software"]["libtorch"] == "2.10.0"
    assert warnings_in(program.parent) == {}

    def v100_binaries(file):
        return succeed(cuobjdump, "--list-elf", file).count(".sm_70.")

    sources = [file for file in REPO.glob("harness/engine/**/*.cu") if file.parent.name != "hopper"]
    assert v100_binaries(program) >= len(sources)
    loaded = dict(re.findall(r"(\S+) => (.+) \(", succeed("ldd", program)))
    for library in ("libtorch_cuda.so", "libnccl.so.2"):
        assert "site-packages" in loaded[library] and v100_binaries(loaded[library]) > 0
