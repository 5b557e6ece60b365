"""Traces that PyTorch's profiler wrote: public ones from GPUs, and new ones from CPU ranks."""

import sys
from pathlib import Path

import pytest
from program import SAMPLES, ddpbench, execute, import_traces
from pytest import approx
from trace_reader import needs_trace_reader

pytestmark = needs_trace_reader


def sample(name, tmp_path):
    if not (SAMPLES / "traces" / name).is_dir():
        pytest.skip("needs the sample traces")
    return import_traces(tmp_path / "out", SAMPLES / "traces" / name)


def column(result, key):
    return [rank[key] for rank in result["traced"]["ranks"]]


def causes(result):
    return [finding["cause"] for finding in result["findings"]]


@pytest.mark.parametrize(
    "workers, step, idle, compute, loader",
    [(0, 174.8, 392.9, 591.5, 69.3), (4, 139.7, 187.1, 594.9, 1.4)],
)
def test_resnet50_in_the_format_of_pytorch_1_9(tmp_path, workers, step, idle, compute, loader):
    result = sample(f"resnet50_workers{workers}", tmp_path)
    assert result["summary"]["steps"] == 6 and "V100" in result["ranks"][0]["gpu"]
    assert result["ranks"][0]["host_clock_step_ms"] == approx(step, abs=0.06)
    assert result["summary"]["step_ms"]["mean"] == approx(step, rel=0.02)
    figures = [column(result, key)[0] for key in ("idle_ms", "compute_ms", "loader_host_ms")]
    assert figures == approx([idle, compute, loader], abs=0.06)
    assert causes(result)[0] == "loader" if workers == 0 else "loader" not in causes(result)


def test_one_of_two_ranks(tmp_path):
    result = sample("resnet50_ddp_rank0", tmp_path)
    assert result["ranks"][0]["host_clock_step_ms"] == approx((222.4 + 219.7 + 224.9) / 3, abs=0.06)
    assert column(result, "idle_ms") + column(result, "compute_ms") == approx(
        [503.1, 115.7], abs=0.06
    )
    kinds = {kind["name"]: kind for kind in result["traced"]["collectives"]}
    assert (kinds["allreduce"]["calls"], kinds["broadcast"]["calls"]) == approx((5, 2))
    assert kinds["allreduce"]["elements"] == approx(25_557_032, abs=0.01)
    assert kinds["allreduce"]["transfer_ms"] is None
    assert result["ranks"][0]["ledger_ms"]["peer_wait"] is None
    assert result["traced"]["missing_ranks"] == [1] and causes(result) == ["host_bound"]
    assert any("cannot tell transfer from waiting" in text for text in result["warnings"])


def test_a_slow_loader_on_one_of_two_nccl_ranks(tmp_path):
    result = sample("ddp_slow_loader", tmp_path)
    waiting, slow = (rank["ledger_ms"] for rank in result["ranks"])
    assert result["summary"]["steps"] == 6
    assert result["summary"]["step_ms"]["mean"] == approx(262.3, rel=0.005)
    assert (slow["data_wait"], waiting["peer_wait"]) == approx((252, 255), rel=0.005)
    assert 0 < waiting["allreduce_exposed"] < 3
    assert (causes(result), result["findings"][0]["ranks"]) == (["loader"], [1])


def test_eight_ranks_with_one_step_each(tmp_path):
    result = sample("dlrm_8_ranks", tmp_path)
    steps = [14.46, 19.90, 13.02, 19.31, 17.98, 17.80, 13.09, 12.51]
    assert [rank["host_clock_step_ms"] for rank in result["ranks"]] == approx(steps, abs=0.006)
    # The GPUs of ranks 1 and 3 were still running the optimizer of the step before.
    steps[1], steps[3] = 18.58, 18.71
    assert [rank["step_ms"]["mean"] for rank in result["ranks"]] == approx(steps, abs=0.006)
    for key, values in {
        "idle_ms": [6.42, 6.43, 7.05, 8.14, 8.89, 9.12, 7.05, 8.31],
        "compute_ms": [1.03, 1.25, 1.07, 1.24, 1.13, 1.04, 1.05, 1.06],
        "communication_ms": [5.80, 11.34, 3.49, 9.77, 6.59, 6.25, 3.56, 1.75],
    }.items():
        assert column(result, key) == approx(values, abs=0.006)
    text = " ".join(ddpbench("report", tmp_path / "out", "--verbose").stdout.split())
    assert "rank 7 arrived last at 5 of 8 collectives" in text and "One step proves little" in text


@pytest.mark.quiet
def test_delays_planted_in_two_cpu_ranks_land_in_their_parts(tmp_path):
    script = Path(__file__).with_name("profiled_job.py")
    done = execute(sys.executable, script, tmp_path)
    assert done.returncode == 0, done.stderr
    result = import_traces(tmp_path / "out", tmp_path / "traces")
    waiting, slow = (rank["ledger_ms"] for rank in result["ranks"])
    planted = {"data_wait": 400, "forward": 200, "backward": 300, "optimizer": 250}
    assert {part: slow[part] for part in planted} == approx(planted, rel=0.05)
    assert waiting["peer_wait"] == approx(400, rel=0.05) and waiting["data_wait"] < 20
    assert result["summary"]["steps"] == 3 and "cpu" in result["caveats"]
    assert (causes(result), result["findings"][0]["ranks"]) == (["loader"], [1])
    assert column(result, "idle_ms") == column(result, "host_wait_ms") == [None, None]
    layers = {layer["name"]: layer for layer in result["profile"]["layers"]}
    assert layers["Linear_0"]["backward_ms"] > 0
