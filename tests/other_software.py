"""Other versions of PyTorch, CUDA and MPI for the long tests. They are kept in the cache."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

import pytest
from program import QUICK, REPO, execute, flags, read_result

CACHE = Path(os.environ.get("DDPBENCH_CACHE", Path.home() / ".cache" / "ddpbench"))


def succeed(*command: object, env: dict[str, str] | None = None) -> str:
    done = execute(*command, timeout=2 * 3600, env=env)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-6000:]
    return str(done.stdout)


def from_conda_forge(name: str, *packages: str) -> Path:
    prefix = CACHE / name
    if not (prefix / "bin").exists():
        installer = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
        if installer is None:
            pytest.skip(f"needs micromamba, mamba or conda to install {name}")
        channel = ["--override-channels", "-c", "conda-forge"]
        succeed(installer, "create", "-y", "-p", prefix, *channel, *packages)
    return prefix


def with_pytorch(version: str) -> dict[str, str]:
    """The environment of a user whose python3 has this PyTorch, such as "2.8" or "newest"."""
    tools = CACHE / f"pytorch-{version}/bin"
    if not tools.exists():
        succeed(sys.executable, "-m", "venv", tools.parent)
    wanted = "torch" if version == "newest" else f"torch=={version}.*"
    succeed(tools / "python", "-m", "pip", "install", "--no-compile", "--upgrade", wanted)
    return os.environ | {"PATH": f"{tools}:{os.environ['PATH']}"}


def set_up_and_train(build: Path, out: Path, env: dict[str, str]) -> Any:
    """The result of a real model on two CPU ranks, from the program that set-up builds."""
    succeed(REPO / "launch/setup.sh", env=env | {"DDPBENCH_BUILD": str(build)})
    job = QUICK | {"workload": "resnet18", "image_size": 32, "sync_bn": True, "device": "cpu"}
    job = {key: value for key, value in job.items() if not key.startswith("timed_")}
    succeed(build / "ddpbench", "run", "--np", 2, "--out", out, *flags(job))
    result = read_result(out)
    assert result["status"] == "complete" and result["summary"]["replicas_agree"] is True
    return result
