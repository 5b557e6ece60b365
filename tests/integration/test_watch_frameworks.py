"""`watch` follows real jobs in the training frameworks, and in other versions of PyTorch."""

import os
import sys
from pathlib import Path

import pytest
from program import REPO, execute
from watching import causes, job, two_ranks, watch

FRAMEWORKS = REPO / "tests" / "jobs" / "frameworks.py"


def check_followed(result, ranks=1):
    summary = result["summary"]
    assert result["watched"]["total_steps"] == 16
    assert (summary["batch_size"], summary["global_batch"]) == (4, 8 * ranks)
    assert result["config"]["accumulate"] == 2
    # Eight samples of 10 ms. A loader that fetches ahead has one batch less in its last step.
    assert result["ranks"][0]["ledger_ms"]["data_wait"] > 75
    assert "loader" in causes(result)


def test_the_hugging_face_trainer(tmp_path):
    _, result = watch(tmp_path, [sys.executable, FRAMEWORKS, "huggingface"])
    check_followed(result)
    summary = result["summary"]
    assert (summary["unit"], summary["images_per_s"]) == ("sequences", None)
    assert summary["tokens_per_s"] == pytest.approx(12 * summary["samples_per_s"])
    assert result["outside_steps_s"]["validation"] > 0.3
    assert result["watched"]["outside_counts"]["checkpoints"] == 2


def test_lightning(tmp_path):
    _, result = watch(tmp_path, [sys.executable, FRAMEWORKS, "lightning"])
    check_followed(result)
    assert result["watched"]["outside_counts"] == {"validation": 2, "checkpoints": 2}


def test_accelerate_on_two_ranks(tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2, "--standalone"]
    environment = os.environ | {"ACCELERATE_USE_CPU": "1", "GLOO_SOCKET_IFNAME": "lo"}
    command = [*launch, "--local-addr", "127.0.0.1", FRAMEWORKS, "accelerate"]
    _, result = watch(tmp_path, command, env=environment)
    check_followed(result, ranks=2)
    assert result["config"]["parallel"] == "ddp"


@pytest.mark.long
def test_accelerates_own_launcher(tmp_path):
    launch = [sys.executable, "-m", "accelerate.commands.launch", "--cpu"]
    check_followed(watch(tmp_path, [*launch, FRAMEWORKS, "accelerate"])[1])


def test_timm(tmp_path):
    _, result = watch(tmp_path, [sys.executable, FRAMEWORKS, "timm"])
    check_followed(result)
    assert result["summary"]["unit"] == "images"


@pytest.fixture(
    params=[["torch==2.1.2", "numpy<2", "setuptools<70"], ["torch", "numpy"]], ids=["2.1", "newest"]
)
def other_python(request):
    cache = Path(os.environ.get("DDPBENCH_CACHE", Path.home() / ".cache" / "ddpbench"))
    folder = cache / f"venv-watch-{request.param[0].replace('==', '-')}"
    if "==" in request.param[0] and sys.version_info >= (3, 12):
        pytest.skip("PyTorch 2.1 has no wheel for this Python")
    python = folder / "bin" / "python"
    if not python.exists():
        assert execute(sys.executable, "-m", "venv", folder).returncode == 0
    done = execute(python, "-m", "pip", "install", "--upgrade", *request.param, timeout=1800)
    assert done.returncode == 0, done.stderr
    return python


@pytest.mark.long
def test_other_versions_of_pytorch(tmp_path, other_python):
    options = ["ddp", "workers=1", "epochs=2", "steps=8", "slow_forward=200", "bf16", "save=m.pt"]
    _, result = watch(tmp_path, two_ranks(tmp_path, *options, python=other_python))
    assert result["ranks"][0]["ledger_ms"]["peer_wait"] == pytest.approx(200, rel=0.1)
    assert result["config"]["precision"] == "bf16"
    assert result["watched"]["outside_counts"] == {"epoch_starts": 1, "checkpoints": 2}
    (tmp_path / "compiled").mkdir()
    command = job("print", "compile=aot_eager", python=other_python)
    done, result = watch(tmp_path / "compiled", command)
    assert done.stdout == execute(*command).stdout and result["watched"]["total_steps"] == 20
