"""`machine --measure`, and the rates that a sweep stores."""

import json

import pytest
from program import DEVICE, QUICK, ddpbench, flags, read_result, run, sweep

on_cpu = pytest.mark.skipif(DEVICE != "cpu", reason="its two ranks would share the GPU")


@on_cpu
def test_each_rank_and_host_is_measured(tmp_path):
    arguments = ["--measure", "--out", tmp_path, "--label", "box", "--format", "json"]
    done = ddpbench("machine", *arguments, ranks=2)
    assert done.returncode == 0, done.stderr
    result = read_result(tmp_path)
    assert json.loads(done.stdout) == result and result["status"] == "complete"
    assert [device["rank"] for device in result["rates"]["devices"]] == [0, 1]
    for device in result["rates"]["devices"]:
        # From a busy core to a large server. A wrong unit is off by 1,000.
        assert 0.0005 < device["matrix_tflops"]["fp32"] < 20
        assert 0.1 < device["memory_gb_per_s"] < 2000 and device["copy_gb_per_s"] is None
    (host,) = result["rates"]["hosts"]
    assert host["ranks"] == 2 and host["allreduce_bus_gb_per_s"] > 0
    assert 1 < host["decode_images_per_s"] / host["workers"] < 5000
    text = ddpbench("report", tmp_path).stdout
    assert "Hardware speed of box" in text and "No GPU was used" in text
    assert "memory bandwidth" in text and "resnet50" not in text


def test_a_sweep_stores_the_rates_of_each_runs_ranks(tmp_path):
    settings = {"workload": "resnet18", "data": "synthetic", "image_size": 16, "batch_size": 2}
    one, two = sweep(tmp_path, settings | {"warmup": 0, "steps": 1}, {"world_size": [1, 2]}, 2)
    assert len(two["rates"]["devices"]) == 2
    assert one["rates"]["devices"] == two["rates"]["devices"][:1]


def test_steps_may_be_a_time(tmp_path):
    result = run(tmp_path, QUICK | {"steps": "0.4S"})
    assert result["config"]["steps"] == "0.4s"
    # Each step sleeps for 6 ms, and `auto` would take 100 steps or more.
    assert 10 <= result["summary"]["steps"] <= 70
    assert result["ranks"][0]["telemetry"]["seconds"] > 0.3


@pytest.mark.long
@pytest.mark.parametrize("steps", ["0s", "s", "-1s", "nans", "3ms"])
def test_a_bad_time_is_refused(steps):
    done = ddpbench("run", *flags(QUICK), f"--steps={steps}")
    assert done.returncode == 2 and "a time such as 3s" in done.stderr
