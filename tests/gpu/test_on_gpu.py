"""What only a GPU shows. checks.py runs this file."""

import json

import pytest
from program import DEVICE, QUICK, REPO, ddpbench, error_lines, flags, read_result, run, sweep

pytestmark = pytest.mark.skipif(DEVICE != "cuda", reason="needs DDPBENCH_TEST_DEVICE=cuda")
BRIEF = {"data": "synthetic", "warmup": 3, "steps": 5, "cudnn_benchmark": False}


def test_more_ranks_than_gpus_is_refused(tmp_path):
    gpus = json.loads(ddpbench("machine", "--format", "json").stdout)["machine"]["hosts"][0]["gpus"]
    assert gpus[0]["memory_mib"] > 0 and gpus[0]["power_limit_w"] > 0
    done = ddpbench(
        "run", "--out", tmp_path, *flags(QUICK | {"share_gpu": False}), ranks=len(gpus) + 1
    )
    assert done.returncode == 2
    (message,) = error_lines(done.stderr)
    assert "--share-gpu" in message


def test_out_of_memory_names_the_batch_size_and_ends_all_ranks(tmp_path):
    settings = BRIEF | {"batch_size": 200, "memory_limit_mib": 2000}
    done = ddpbench("run", "--out", tmp_path, *flags(settings), ranks=2)
    assert done.returncode == 1
    (message,) = error_lines(done.stderr)
    assert "batch size 200" in message
    assert read_result(tmp_path)["status"] == "out_of_memory"


def test_a_sweep_outlives_out_of_memory_and_finds_the_largest_batch(tmp_path):
    settings = BRIEF | {"memory_limit_mib": 6000, "channels_last": True}
    first, large, largest, again = sweep(tmp_path, settings, {"batch_size": [32, 512, "max", 33]})
    assert large["status"] == "out_of_memory" and "batch size 512" in large["error"]
    assert largest["status"] == "complete" and largest["summary"]["batch_size"] % 8 == 0
    assert 0.75 * 6000 < largest["ranks"][0]["peak_reserved_mib"] <= 6000
    for peak in ("peak_allocated_mib", "peak_reserved_mib"):
        assert again["ranks"][0][peak] == pytest.approx(first["ranks"][0][peak], rel=0.1)


def test_each_case_autotunes_afresh(tmp_path):
    settings = BRIEF | {"workload": "resnet18", "batch_size": 64}
    results = sweep(tmp_path, settings | {"repeats": 2}, {"cudnn_benchmark": [False, True]})
    seconds = [result["startup_s"]["trial_steps"] for result in results]
    print(seconds)
    # With inherited algorithms the fourth run would not autotune, and would start like the third.
    assert seconds[3] > 1.5 * seconds[2]


def test_groups_of_several_sizes_in_one_launch(tmp_path):
    results = sweep(tmp_path, QUICK, {"world_size": [2, 1, 3]}, ranks=3)
    assert [len(result["ranks"]) for result in results] == [2, 1, 3]
    assert [result["summary"]["replicas_agree"] for result in results] == [True, None, True]


def test_a_small_batch_is_host_bound_and_a_busy_gpu_is_not(tmp_path):
    settings = BRIEF | {"steps": 20, "channels_last": True}
    small, large = sweep(tmp_path, settings, {"batch_size": [2, 256]})
    print(small["ranks"], large["ranks"])
    assert {"forward", "backward"} <= set(small["ranks"][0]["host_bound"])
    assert "host_bound" in small["caveats"] and "host_bound" not in large["caveats"]


def test_a_host_that_waits_behind_a_busy_gpu_has_not_stalled(tmp_path):
    settings = QUICK | {"precision": "fp32", "timed_backward_ms": 200, "inject": "phase=data,ms=50"}
    ledger = run(tmp_path, settings | {"steps": 20})["ranks"][0]["ledger_ms"]
    assert ledger["data_wait"] < 5  # Only the first step starts on an idle GPU.


def test_batches_arrive_on_the_gpu_as_they_do_on_the_cpu(tmp_path):
    settings = QUICK | {"data": "generated", "precision": "fp64", "steps": 30, "workers": 4}
    on_gpu = run(tmp_path / "gpu", settings | {"timed_backward_ms": 30})
    on_cpu = run(tmp_path / "cpu", settings | {"device": "cpu"})
    assert on_gpu["summary"]["loss"] == pytest.approx(on_cpu["summary"]["loss"], rel=1e-9)
    assert on_gpu["ranks"][0]["data_copy_ms"] is not None


def test_the_thread_that_drives_nvjpeg_counts_as_no_worker(tmp_path):
    settings = QUICK | {"data": "generated", "decoder": "gpu", "workers": 1, "batch_size": 64}
    own = run(tmp_path, settings | {"steps": 20})["ranks"][0]["loader"]
    assert own["read_ms"] + own["decode_ms"] + own["augment_ms"] < 0.9 * own["cpu_ms"]


def test_the_largest_case_of_compare_machines_fits_16_gb(tmp_path):
    """A V100 has 16,160 MiB, of which the CUDA context and NCCL take up to 1,500."""
    largest = {"precision": "fp32", "channels_last": True, "sync_bn": True, "data": "generated"}
    limits = {"force_collectives": True, "memory_limit_mib": 14_600, "warmup": 3, "steps": 3}
    config = REPO / "configs" / "compare-machines.yaml"
    done = ddpbench("run", config, "--repeats", 1, "--out", tmp_path, *flags(largest | limits))
    assert done.returncode == 0, done.stderr
    print(read_result(tmp_path)["ranks"][0]["peak_reserved_mib"])
