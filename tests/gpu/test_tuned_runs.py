"""Whole runs of the tuned engine: the ledger in a graph, the toggles, memory and the timeout."""

import time

import pytest
from program import DEVICE, ddpbench, error_lines, flags, read_result, run, sweep
from pytest import approx

pytestmark = pytest.mark.skipif(DEVICE != "cuda", reason="needs DDPBENCH_TEST_DEVICE=cuda")

SMALL = {"engine": "tuned", "workload": "resnet18", "data": "synthetic", "cudnn_benchmark": False}
SMALL |= {"batch_size": 8, "image_size": 64, "warmup": 3, "steps": 4}
DELAY_MS = 400


def check_adds_up(result):
    for rank in result["ranks"]:
        parts = [ms for ms in rank["ledger_ms"].values() if ms is not None]
        assert sum(parts) == approx(rank["host_clock_step_ms"], rel=0.01, abs=0.5)
        assert abs(rank["ledger_ms"]["other"]) < max(0.03 * rank["step_ms"]["mean"], 0.5)
        assert min(parts) > -0.01


def test_a_delay_grows_its_own_part_only(tmp_path):
    phases = {"data": "data_wait", "forward": "forward", "backward": "backward", "allreduce": None}
    injections = [f"rank=1,phase={phase},ms={DELAY_MS}" for phase in phases]
    clean, *delayed = sweep(tmp_path, SMALL, {"inject": [None, *injections]}, ranks=2)
    for part, result in zip(phases.values(), delayed):
        check_adds_up(result)
        assert result["summary"]["replicas_agree"] is True
        for before, after in zip(clean["ranks"], result["ranks"]):
            grown = {p: ms - before["ledger_ms"][p] for p, ms in after["ledger_ms"].items() if ms}
            growth = after["step_ms"]["mean"] - before["step_ms"]["mean"]
            right = (part if after["rank"] == 1 else "peer_wait") if part else "allreduce_exposed"
            print(f"step +{growth:.0f}, {right} +{grown[right]:.0f}")
            assert growth > DELAY_MS / 2
            assert grown.pop(right) == approx(growth, rel=0.1)
            assert max(map(abs, grown.values())) < growth / 10


def test_every_toggle_runs_and_says_what_was_tuned(tmp_path):
    axes = {"precision": ["amp", "bf16", "fp32"], "sync_bn": [False, True], "accumulate": [1, 3]}
    settings = SMALL | {"force_collectives": True, "grad_compression": "bf16", "bucket_mib": 8}
    for result in sweep(tmp_path, settings, axes):
        config, fused = result["config"], result["config"]["precision"] != "fp32"
        check_adds_up(result)
        assert result["tuned_parts"] == ["layers"] * fused + ["graph", "optimizer"]
        assert (config["optimizer"], config["channels_last"]) == ("fused", fused)
        assert result["allreduce"]["bytes_per_step"] == 2 * 11_689_512
        collectives = (34 if fused else 40) * config["accumulate"] if config["sync_bn"] else None
        assert result["allreduce"]["sync_bn_collectives"] == collectives
        assert result["summary"]["loss"]["last"] <= result["summary"]["loss"]["first"]


def test_a_resnet_50_has_the_products_too(tmp_path):
    result = run(tmp_path, SMALL | {"workload": "resnet50"})
    assert result["tuned_parts"] == ["layers", "products", "graph", "optimizer"]


def test_memory_counts_the_graph_and_a_sweep_survives_running_out(tmp_path):
    settings = SMALL | {"image_size": 224, "memory_limit_mib": 3000}
    done = ddpbench(
        "run",
        "--out",
        tmp_path / "max",
        *flags(settings | {"batch_size": "max", "share_gpu": False}),
    )
    assert done.returncode == 0, done.stderr
    rank = read_result(tmp_path / "max")["ranks"][0]
    assert 2000 < rank["peak_allocated_mib"] <= rank["peak_reserved_mib"] <= 3000
    config = tmp_path / "config.yaml"
    config.write_text("sweep:\n  batch_size: [16, 2048, 17]\n")
    del settings["batch_size"]
    ddpbench("sweep", config, "--out", tmp_path / "out", *flags(settings))
    results = [read_result(each.parent) for each in sorted(tmp_path.glob("out/*/result.json"))]
    assert [result["status"] for result in results] == ["complete", "out_of_memory", "complete"]


def test_a_graph_that_hangs_meets_the_timeout(tmp_path):
    """The delay ends by itself, so that the GPU is not left busy."""
    began = time.monotonic()
    stuck = {"timeout": 8, "inject": "phase=backward,ms=14000", "steps": 100}
    done = ddpbench("run", "--out", tmp_path, *flags(SMALL | stuck))
    assert done.returncode == 1 and "timeout" in "".join(error_lines(done.stderr))
    assert read_result(tmp_path)["status"] == "failed"
    assert time.monotonic() - began < 30


def test_real_files_feed_the_graph(tmp_path):
    result = run(tmp_path, SMALL | {"data": "generated", "workers": 2, "warmup": 12, "steps": 20})
    check_adds_up(result)
    assert result["ranks"][0]["data_copy_ms"] is not None
