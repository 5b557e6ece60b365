"""Our declarations of NVML against NVIDIA's own header."""

import os
import sys
from pathlib import Path

import pytest
from program import REPO, execute


def nvml_headers():
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    found = [file for folder in sys.path for file in Path(folder).glob("nvidia/*/include/nvml.h")]
    found += toolkit.glob("include/nvml.h")
    return [file for file in found if b"nvmlClocksEventReason" in file.read_bytes()]


def test_our_declarations_agree_with_nvml_h():
    if not (headers := nvml_headers()):
        pytest.skip("no nvml.h of CUDA 12.2 or later: `pip install nvidia-nvml-dev` brings one")
    for header in headers:
        options = ["-std=c++20", "-fsyntax-only", "-I", REPO / "harness", "-isystem", header.parent]
        source = REPO / "tests/tools/nvml_header_check.cpp"
        done = execute(os.environ.get("CXX", "c++"), *options, source)
        assert done.returncode == 0, done.stderr
