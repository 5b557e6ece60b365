"""Shards that the webdataset package wrote."""

import csv
import io
import os
import tarfile

import numpy as np
import pytest
import webdataset
from decoder_samples import noise
from program import BUILD, ddpbench, execute, flags, read_result, run
from test_decoders import DECODERS, ONE_LEVEL, TRAINING, batch


def jpeg(size=(16, 12)):
    file = io.BytesIO()
    noise("RGB", size).save(file, "JPEG")
    return file.getvalue()


def write_shards(pattern, count, per_shard, padding=0, **options):
    """Sample i has the label i."""
    with webdataset.ShardWriter(str(pattern), maxcount=per_shard, verbose=0, **options) as writer:
        for i in range(count):
            key = f"{'long/é' * 25}/{i:04}" if i % 5 == 0 else f"{i:04}"
            image = jpeg((16 + i % 7, 12)) + bytes(padding)
            writer.write({"__key__": key, "jpg": image, "cls": i, "json": {"width": 16}})


def labels(data, rank, ranks, count, workers=3):
    done = execute(BUILD / "data_tool", "labels", data, rank, ranks, workers, count, check=True)
    return [int(word) for word in done.stdout.split()]


@pytest.mark.parametrize("ranks", [1, 2, 3])
@pytest.mark.parametrize("per_shard", [25, 200])
def test_each_sample_comes_once_per_epoch(tmp_path, ranks, per_shard):
    write_shards(tmp_path / "%03d.tar", 114, per_shard, padding=60_000)
    pattern = str(tmp_path / f"{{000..{113 // per_shard:03}}}.tar")
    theirs = sorted(int(s["cls"]) for s in webdataset.WebDataset(pattern, shardshuffle=False))
    ours = np.array([labels(pattern, rank, ranks, 2 * 114 // ranks) for rank in range(ranks)])
    first, second = np.split(ours, 2, axis=1)
    assert sorted(first.flat) == sorted(second.flat) == theirs == list(range(114))
    assert np.mean(first == second) < 0.2
    assert labels(tmp_path, 0, ranks, ours.shape[1], workers=1) == ours[0].tolist()


@pytest.mark.parametrize("dialect", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_long_names_and_folders_in_each_dialect_of_tar(tmp_path, dialect):
    with tarfile.open(tmp_path / "a.tar", "w", format=dialect) as shard:
        shard.add(tmp_path, "folder.jpg", recursive=False)
        for label in (1, 2):
            for extension, content in (("jpg", jpeg()), ("cls", b"%d" % label)):
                member = tarfile.TarInfo(f"{'x' * 120}{label}/a.{extension}")
                member.size = len(content)
                shard.addfile(member, io.BytesIO(content))
    assert sorted(labels(tmp_path, 0, 1, 2)) == [1, 2]


def test_every_decoder_gives_the_same_batch(tmp_path):
    write_shards(tmp_path / "%d.tar", 20, 7)
    expected = batch(tmp_path, "reference", 30, 8)
    for decoder in DECODERS[1:]:
        assert batch(tmp_path, decoder, 30, 8).errors(expected)[0].max() <= ONE_LEVEL


def test_a_remembered_scan_ends_when_the_shard_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("DDPBENCH_CACHE", str(tmp_path / "cache"))
    for count in (3, 4):
        write_shards(tmp_path / "%d.tar", count, 10, padding=3_000_000)
        assert sorted(labels(tmp_path, 0, 1, count)) == list(range(count))
    (scan,) = (tmp_path / "cache").glob("*/*")
    written = scan.stat().st_mtime_ns
    assert sorted(labels(tmp_path, 0, 1, 4)) == [0, 1, 2, 3] and scan.stat().st_mtime_ns == written
    scan.write_text("{")
    assert sorted(labels(tmp_path, 0, 1, 4)) == [0, 1, 2, 3]


def test_an_epoch_on_two_ranks_skips_a_cut_shard_and_validates(tmp_path):
    write_shards(tmp_path / "set-train-%d.tar", 48, 16)
    write_shards(tmp_path / "set-val-%d.tar", 5, 3)
    os.truncate(tmp_path / "set-train-1.tar", 20_000)
    settings = {key: value for key, value in TRAINING.items() if key != "steps"}
    settings |= {"data": tmp_path / "set-train-{0..2}.tar", "epochs": 2}
    result = run(tmp_path / "out", settings, ranks=2)
    assert result["loader"]["images"] == 32
    cut = f"left out: 1 of 3, such as {tmp_path}/set-train-1.tar (it is cut off at byte 20000)"
    assert any(cut in warning for warning in result["warnings"])
    with (tmp_path / "out" / "predictions.csv").open() as file:
        rows = [(row["image"], row["label"]) for row in csv.DictReader(file)]
    assert rows[1:] == [(f"set-val-{i // 3}.tar/{i:04}.jpg", str(i)) for i in range(1, 5)]
    assert "set-train" not in ddpbench("report", "--anonymize", tmp_path / "out").stdout


@pytest.mark.long
def test_loader_sets_shards_against_loose_files(tmp_path):
    for name in ("data", "scratch"):
        (tmp_path / name).mkdir()
    write_shards(tmp_path / "data" / "%d.tar", 100, 30)
    settings = {"device": "cpu", "share_gpu": False, "batch_size": 8, "image_size": 16}
    settings |= {"workers": 1, "data": tmp_path / "data"}
    words = ("loader", *flags(settings), "--out", tmp_path / "out", "--compare-shards")
    refused = ddpbench(*words, tmp_path / "absent")
    assert refused.returncode == 2 and "absent: cannot write there" in refused.stderr
    done = ddpbench(*words, tmp_path / "scratch", ranks=2)
    assert done.returncode == 0, done.stderr
    assert list((tmp_path / "scratch").iterdir()) == []
    study = read_result(tmp_path / "out")["loader_study"]
    assert [copy["layout"] for copy in study["layouts"]] == ["files", "shards"]
    assert "as loose files" in " ".join(done.stdout.split())
    if "tmpfs" in done.stdout:
        pytest.skip("the files do not leave the page cache")
    assert (study["cold"]["images"], study["layouts"][1]["cold"]["images"]) == (100, 2 * 1536)
