"""The user's own PyTorch. Each version takes gigabytes, and most take a full build."""

import pytest
from other_software import set_up_and_train, succeed, with_pytorch
from program import BUILD, QUICK, REPO, execute, flags
from test_launch import check_two_ranks
from test_warnings import warnings_in

pytestmark = pytest.mark.long


@pytest.mark.parametrize("version", ["2.8", "newest"])
def test_set_up_builds_against_it_and_two_ranks_train(version, tmp_path):
    env = with_pytorch(version) | {"DDPBENCH_TORCH": "own"}
    build = BUILD / f"pytorch-{version}"
    result = set_up_and_train(build, tmp_path, env)
    installed = succeed("python3", "-c", "import torch; print(torch.__version__)", env=env)
    assert result["software"]["libtorch"] == installed.strip().partition("+")[0]
    assert "libtorch_cuda.so" in succeed("ldd", build / "ddpbench")
    assert warnings_in(build) == {}


def test_two_ranks_train_under_torchrun_2_7(tmp_path):
    env = with_pytorch("2.7") | {"NP": "2"}
    done = execute(REPO / "launch/torchrun.sh", "run", "--out", tmp_path, *flags(QUICK), env=env)
    check_two_ranks(done, tmp_path, "store")
