"""Whole batches of every decoder against torchvision, as far as a CPU can check them.

For `gpu`, the kernel's arithmetic and the placing of crops run on the host, and libjpeg stands in
for nvJPEG. tests/gpu/decoder_checks.py does the rest.
"""

import subprocess

import numpy as np
import pytest
from decoder_samples import (
    Samples,
    feed_config,
    gather_photos,
    planned_samples,
    read_feed,
    write_damaged_files,
    write_odd_files,
)
from program import BUILD, SAMPLES, ddpbench, error_lines, execute, flags, read_result, run

DECODERS = ["reference", "fast", "gpu"]
ONE_LEVEL = 1.001
ON_CPU = {"device": "cpu", "share_gpu": False}
TRAINING = ON_CPU | {"workload": "timed", "batch_size": 4, "image_size": 16, "workers": 1}
TRAINING |= {"timed_forward_ms": 2, "timed_backward_ms": 4, "warmup": 2, "steps": 6}


def batch(folder, decoder, count, size):
    command = [BUILD / "data_tool", "batch", folder, decoder, str(count), str(size)]
    return Samples.from_raw(subprocess.check_output(command, timeout=120), count, size)


def assert_match_torchvision(folder, rounds, size):
    count = rounds * len(list(folder.glob("*/*")))
    expected, shifted, paths = planned_samples(folder, count, size)
    for decoder in DECODERS:
        ours = batch(folder, decoder, count, size)
        largest, _ = ours.errors(expected)
        assert largest.max() <= ONE_LEVEL, (decoder, paths[largest.argmax()])
        assert np.mean(ours.errors(shifted)[0] > ONE_LEVEL) > 0.95, "a shift would go unnoticed"


@pytest.mark.skipif(not SAMPLES.is_dir(), reason=f"no samples in {SAMPLES}")
def test_every_photo(tmp_path):
    assert_match_torchvision(gather_photos(SAMPLES, tmp_path), 2, 224)


@pytest.mark.parametrize("size", [16, 75])
def test_odd_files(tmp_path, size):
    assert_match_torchvision(write_odd_files(tmp_path), 6, size)


@pytest.mark.parametrize("decoder", DECODERS[1:])
def test_damaged_files_get_the_references_replacements(tmp_path, decoder):
    folder, _ = write_damaged_files(tmp_path)
    largest, _ = batch(folder, decoder, 70, 32).errors(batch(folder, "reference", 70, 32))
    assert largest.max() <= ONE_LEVEL


@pytest.mark.parametrize("layout", ["Contiguous", "ChannelsLast"])
def test_a_cpu_run_gets_the_configs_layout(tmp_path, layout):
    folder, unusable = write_damaged_files(tmp_path / "data")
    settings = {"device": "cpu", "decoder": "fast", "channels_last": layout == "ChannelsLast"}
    config = feed_config(tmp_path / "config.yaml", folder, 5, 7, 32, **settings)
    execute(BUILD / "feed_tool", config, check=True)
    ours, facts = read_feed(config, 35, 32)
    assert (facts["dtype"], facts["layout"], facts["corrupt"]) == ("Float", layout, unusable)
    assert ours.errors(batch(folder, "reference", 35, 32))[0].max() <= ONE_LEVEL


def test_fast_trains_on_a_cpu(tmp_path):
    settings = TRAINING | {"data": write_odd_files(tmp_path / "data"), "decoder": "fast"}
    result = run(tmp_path / "out", settings)
    assert result["config"]["decoder"] == "fast"
    assert result["ranks"][0]["loader"]["decoded_by"] is None


@pytest.mark.parametrize("command", ["run", "loader"])
def test_gpu_is_unsupported_on_a_cpu(tmp_path, command):
    settings = TRAINING | {"data": write_odd_files(tmp_path / "data"), "decoder": "gpu"}
    done = ddpbench(command, "--out", tmp_path / "out", *flags(settings))
    assert done.returncode == 1 and "--decoder fast" in error_lines(done.stderr)[0]
    assert read_result(tmp_path / "out")["status"] == "unsupported"
