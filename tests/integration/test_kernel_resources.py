"""The compiler's figures for the kernels with tensor-core code, on GPUs that we cannot run."""

import re

import pytest
from other_software import from_conda_forge
from program import BUILD, REPO, execute

KERNELS = REPO / "harness/engine/tuned/kernels"
REGISTERS = 65536  # Of a multiprocessor, on all these GPUs.
# For each file, the threads of a block.
SHARED = {"centre.cu": 256, "stem/forward.cu": 128, "stem/backward.cu": 256}
CASES = [pytest.param(80, "product/ampere.cu", 256)] + [
    pytest.param(capability, file, threads, marks=pytest.mark.long)
    for capability, files in {
        70: SHARED | {"product/volta.cu": 256},
        75: SHARED | {"product/volta.cu": 256},
        80: SHARED,
        86: SHARED | {"product/ampere.cu": 256},
    }.items()
    for file, threads in files.items()
]


def compiler_for(capability):
    if capability == 70:  # CUDA 13 has dropped the V100.
        packages = ["cuda-version=12.8", "cuda-nvcc-impl", "cuda-cudart-dev", "cuda-cccl"]
        return from_conda_forge("nvcc-for-figures", *packages) / "bin/nvcc"
    found = re.search(
        r"^CMAKE_CUDA_COMPILER:\w+=(.+)", (BUILD / "CMakeCache.txt").read_text(), re.M
    )
    return found[1] if found else pytest.skip("needs a build with CUDA")


@pytest.mark.parametrize(("capability", "file", "threads"), CASES)
def test_two_blocks_fit_and_hardly_spill(tmp_path, capability, file, threads):
    flags = [
        "-std=c++17",
        "-cubin",
        f"-arch=sm_{capability}",
        "-Xptxas",
        "-v",
        "-I",
        REPO / "harness",
    ]
    done = execute(compiler_for(capability), *flags, "-o", tmp_path / "out", KERNELS / file)
    assert done.returncode == 0, done.stderr
    figures = re.findall(r"(\d+) bytes stack frame.*?Used (\d+) registers", done.stderr, re.S)
    print(f"bytes of stack, and registers: {figures}")
    assert figures
    for stack, registers in figures:
        assert 2 * threads * int(registers) <= REGISTERS
        assert int(stack) <= 32
