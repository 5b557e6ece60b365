"""`loader` on CPU ranks."""

import json
import os
import random
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from PIL import Image
from program import REPO, ddpbench, error_lines, flags, read_result

SMALL = {"device": "cpu", "share_gpu": False, "batch_size": 8, "image_size": 32, "workers": 1}


def write_images(folder, count, side=64):
    (folder / "class").mkdir(parents=True)
    pixels = random.Random(0).randbytes(3 * side * side)
    Image.frombytes("RGB", (side, side), pixels).save(folder / "class" / "0.jpg")
    for number in range(1, count):
        shutil.copy(folder / "class" / "0.jpg", folder / "class" / f"{number}.jpg")
    return folder


def loader(out, settings, *words, ranks=1):
    done = ddpbench("loader", "--out", out, *flags(SMALL | settings), *words, ranks=ranks)
    assert done.returncode == 0, done.stderr
    return read_result(out), " ".join(done.stdout.split())


def need_disk(folder):
    kind = subprocess.check_output(["stat", "-f", "-c", "%T", folder], text=True).strip()
    if kind in ("tmpfs", "ramfs", "zfs"):
        pytest.skip(f"files on {kind} do not leave the page cache")


@pytest.mark.quiet
def test_workers_stages_and_cores_on_two_ranks(tmp_path):
    settings = {"data": write_images(tmp_path / "data", 8, side=256), "workers": 3}
    settings["batch_size"] = 64  # A queue that outlasts scheduling delays, so no worker idles.
    result, text = loader(tmp_path / "out", settings, "--images-per-s", 1e6, ranks=2)
    study = result["loader_study"]
    assert [point["workers"] for point in study["warm"]] == [1, 2, 3]
    for point in study["warm"]:
        assert len(point["rank_images_per_s"]) == 2
        assert point["images_per_s"] == pytest.approx(sum(point["rank_images_per_s"]))
        stages = point["read_ms"] + point["decode_ms"] + point["augment_ms"]
        assert 0 < point["read_ms"] < point["decode_ms"] and 0 < point["cpu_ms"] < 1.1 * stages
    # A lone worker is always in one of the stages, so they add up to the time between images.
    alone = study["warm"][0]
    between = sum(1000 / rate for rate in alone["rank_images_per_s"]) / 2
    assert alone["read_ms"] + alone["decode_ms"] + alone["augment_ms"] == pytest.approx(
        between, rel=0.25
    )
    fastest = max(study["warm"], key=lambda point: point["images_per_s"])
    assert study["cores_needed"] == pytest.approx(1000 * fastest["cpu_ms"])
    assert (study["target_basis"], study["copy_ms"], study["cold"]) == ("given", None, None)
    assert "No worker count that was tried keeps up" in text


def test_cold_figures_count_each_file_once_however_often_it_is_linked(tmp_path):
    need_disk(tmp_path)
    data = write_images(tmp_path / "data", 50)
    (data / "tiled").mkdir()
    for file in (data / "class").iterdir():
        os.link(file, data / "tiled" / f"hard-{file.name}")
        os.symlink(file, data / "tiled" / f"soft-{file.name}")
    result, text = loader(tmp_path / "out", {"data": data}, ranks=2)
    study = result["loader_study"]
    assert study["cold"]["images"] == 50
    assert study["cores_needed"] is None and "--images-per-s" in text
    assert "data_in_page_cache" not in result["caveats"]


def test_files_that_cannot_leave_memory_give_no_cold_figure(tmp_path):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        result, text = loader(tmp_path, {"data": write_images(Path(memory), 40)})
    assert result["loader_study"]["cold"] is None
    assert "data_in_page_cache" in result["caveats"] and "tmpfs" in text


def test_corrupt_images_are_a_caveat_unless_all_are(tmp_path):
    data = write_images(tmp_path / "data", 2)
    (data / "class" / "0.jpg").write_text("not an image")
    assert "corrupt_images" in loader(tmp_path / "some", {"data": data})[0]["caveats"]
    (data / "class" / "1.jpg").write_text("nor this")
    done = ddpbench("loader", "--out", tmp_path / "all", *flags(SMALL | {"data": data}))
    assert done.returncode == 2 and "no image can be decoded" in error_lines(done.stderr)[0]
    assert read_result(tmp_path / "all")["status"] == "failed"


@pytest.mark.parametrize(
    ("files", "shards", "verdict"),
    [
        ((200, 8), (950, 0.1), "this storage is faster with shards"),
        ((950, 0.1), (200, 8), "this storage is faster with loose files"),
        ((900, 0.2), (950, 0.1), "no clear difference"),
        ((500, 0.1), (950, 0.1), "no clear difference"),  # Busy cores, and not the storage.
        (None, None, "says nothing about the disk"),
    ],
)
def test_the_verdict_on_shards_needs_a_lower_rate_and_slow_reads(tmp_path, files, shards, verdict):
    def point(rate, read_ms):
        times = dict.fromkeys(("decode_ms", "augment_ms", "cpu_ms", "read_mb_per_s"), 1)
        return {"workers": 2, "images": 99, "images_per_s": rate, "read_ms": read_ms} | times

    warm = point(1000, 0.1)
    layouts = [
        {"layout": name, "warm": warm, "cold": cold and point(*cold)}
        for name, cold in (("files", files), ("shards", shards))
    ]
    result = read_result(REPO / "tests/formats/1/h100") | {"summary": None, "findings": []}
    result["loader_study"] = {"warm": [warm], "usable_cores": 2, "layouts": layouts}
    (tmp_path / "result.json").write_text(json.dumps(result))
    assert verdict in " ".join(ddpbench("report", tmp_path, check=True).stdout.split())


@pytest.mark.parametrize(
    ("words", "reason"),
    [(("--data", "synthetic"), "no loader"), (("--images-per-s", "nan"), "--images-per-s")],
)
def test_bad_requests_are_refused(tmp_path, words, reason):
    done = ddpbench("loader", "--out", tmp_path / "out", *flags(SMALL), *words)
    assert done.returncode == 2 and reason in error_lines(done.stderr)[0]
    assert not (tmp_path / "out").exists()
