"""`allreduce` and `loader` on a GPU."""

import pytest
from program import DEVICE, ddpbench, flags, read_result

pytestmark = pytest.mark.skipif(DEVICE != "cuda", reason="needs DDPBENCH_TEST_DEVICE=cuda")


def probe(command, out, settings, *words, ranks=1):
    done = ddpbench(command, "--out", out, *flags(settings), *words, ranks=ranks, timeout=120)
    print(done.stdout)
    assert done.returncode == 0, done.stderr
    return read_result(out)


def test_one_rank_measures_only_the_copy_from_the_host(tmp_path):
    sweep = probe("allreduce", tmp_path, {})["collectives"]
    assert sweep["rows"] == [] and sweep["sums_correct"] is None
    (copy,) = sweep["host_to_device"]
    # From a narrow PCIe 3.0 link to NVLink-C2C.
    assert 1 < copy["alone_gb_per_s"] < 500 and copy["together_gb_per_s"] is None


def test_nccl_sums_and_pairs(tmp_path):
    result = probe("allreduce", tmp_path, {"workload": "resnet18"}, "--pairs", ranks=2)
    sweep = result["collectives"]
    assert (sweep["transport"], sweep["sums_correct"]) == ("nccl", True)
    assert sum(row["bytes"] for row in sweep["buckets"]) == 4 * 11_689_512
    assert sweep["rows"][-1]["time_us"] > 3 * sweep["rows"][0]["time_us"]
    (pair,) = sweep["pairs"]
    assert pair["ranks"] == [0, 1] and pair["bus_gb_per_s"] > 0
    assert all(copy["together_gb_per_s"] > 0 for copy in sweep["host_to_device"])
    shared = len({rank["device"] for rank in result["ranks"]}) == 1
    assert ("shared_gpu" in result["caveats"]) == shared


def test_loader_measures_the_rate_that_it_must_feed(tmp_path):
    # The timed workload occupies the GPU for 60 ms a step.
    settings = {"workload": "timed", "precision": "fp32", "batch_size": 60, "workers": 2}
    study = probe("loader", tmp_path, settings)["loader_study"]
    assert study["target_basis"] == "measured"
    assert 800 < study["target_images_per_s"] <= 1000
    assert study["cores_needed"] > 0
    assert 1 < 3 * 224 * 224 * 4 / study["copy_ms"] / 1e6 < 500


def test_the_rates_of_a_healthy_gpu_are_normal(tmp_path):
    done = ddpbench("machine", "--measure", "--out", tmp_path, timeout=120)
    print(done.stdout)
    assert done.returncode == 0 and " is slow" not in done.stdout, done.stderr
    (device,) = read_result(tmp_path)["rates"]["devices"]
    assert device["matrix_tflops"]["fp16"] > 2 * device["matrix_tflops"]["fp32"]
    assert 0.5 < device["launch_us"] < 100 and 1 < device["copy_gb_per_s"] < 500
