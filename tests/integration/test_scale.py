"""Large data sets, long runs, and inputs made to be slow."""

import os
import struct
import zlib
from pathlib import Path

import pytest
from program import PROGRAM, QUICK, ddpbench, execute, flags, mpirun, read_result, run
from test_faults import write_images


@pytest.fixture
def counting(tmp_path):
    """The start of a rank's command, and the file in which it notes each folder that it lists."""
    library, log = tmp_path / "count_listings.so", tmp_path / "listings"
    source = Path(__file__).with_name("count_listings.c")
    assert execute("cc", "-shared", "-fPIC", "-o", library, source).returncode == 0
    return ["env", f"LD_PRELOAD={library}", f"LISTINGS={log}", PROGRAM, "run"], log


def test_a_host_lists_its_validation_data_once(tmp_path, counting):
    rank, log = counting
    for part in ("train", "val"):
        write_images(tmp_path / "data" / part, (32, 32))
    (tmp_path / "data/val/class/deeper").mkdir()
    settings = {"workload": "resnet18", "image_size": 32, "epochs": 0, "data": tmp_path / "data"}
    done = execute(*mpirun(2), *rank, "--out", tmp_path / "out", *flags(settings))
    assert done.returncode == 0, done.stderr
    assert log.read_text().count("/val/class/deeper\n") == 1


def test_a_host_lists_its_data_once_and_all_ranks_train_as_if_each_had(tmp_path, counting):
    program, log = counting
    data = write_images(tmp_path / "data", (32, 32))
    for number in range(8):
        (data / "other/deeper").mkdir(parents=True, exist_ok=True)
        (data / f"class/{number}.jpg").rename(data / f"other/deeper/{number}.jpg")
    (tmp_path / "link").symlink_to(data)

    def launch(name, second):
        log.write_text("")
        rank = [*program, "--out", tmp_path / name, *flags(QUICK | {"workers": 1}), "--data"]
        done = execute(*mpirun(1), *rank, data, ":", "-np", 1, *rank, second)
        assert done.returncode == 0, done.stderr
        listings = sum(line.endswith("/other/deeper") for line in log.read_text().splitlines())
        return listings, read_result(tmp_path / name)["summary"]["loss"]

    shared, apart = launch("shared", data), launch("apart", tmp_path / "link")
    assert (shared[0], apart[0]) == (1, 2) and shared[1] == apart[1]


@pytest.mark.long
def test_as_many_files_as_imagenet_has(tmp_path):
    image = (write_images(tmp_path / "sample", (32, 32)) / "class/0.jpg").read_bytes()
    data = tmp_path / "data"
    for label in range(1000):
        folder = data / f"n{label:08}"
        folder.mkdir(parents=True)
        first = f"{folder}/n{label:08}_0.JPEG"
        Path(first).write_bytes(image)
        for number in range(1, 1281):
            os.link(first, f"{folder}/n{label:08}_{number}.JPEG")
    try:
        result = run(tmp_path / "out", QUICK | {"data": data, "workers": 1}, ranks=4)
    finally:
        execute("rm", "-rf", data)
    print(result["startup_s"], [rank["peak_host_mib"] for rank in result["ranks"]])
    assert (result["loader"]["images"], result["loader"]["classes"]) == (1_281_000, 1000)


@pytest.mark.long
def test_memory_stays_flat_over_a_run_ten_times_as_long(tmp_path):
    job = QUICK | {"data": "generated", "sync_bn": True, "workers": 1, "warmup": 20}
    job |= {"batch_size": 1, "timed_forward_ms": 20, "timed_backward_ms": 40}
    peaks = [
        [
            rank["peak_host_mib"]
            for rank in run(tmp_path / str(steps), job | {"steps": steps}, ranks=2)["ranks"]
        ]
        for steps in (150, 1500)
    ]
    print(peaks)
    assert all(long - usual < 8 for usual, long in zip(*peaks))


def alias_bomb():
    lines = ["a0: &a0 [x, x, x, x, x, x, x, x, x]"]
    lines += [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 40)]
    return "sweep:\n  seed: {" + ", ".join(lines) + "}\n"


def huge_png():
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 900_000, 900_000, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(99)))


DEEP_HEADER = b'{"a":' + b"[" * 10**6
HUGE_HEADER = b'{"a": {"dtype": "F32", "shape": [0], "data_offsets": [1e308, 1e308]}}'
HOSTILE = {
    "huge offset": (
        "a.safetensors",
        struct.pack("<Q", len(HUGE_HEADER)) + HUGE_HEADER,
        "run --workload timed --data synthetic --weights {}",
        "must be whole numbers",
    ),
    "aliases": ("a.yaml", alias_bomb(), "sweep {}", "seed takes one value"),
    "own alias": ("a.yaml", "sweep: &a {seed: *a}", "sweep {}", "seed takes one value"),
    "deep list": ("a.yaml", "seed: " + "[" * 60000, "run {}", "nested"),
    "deep map": ("a.yaml", "seed: " + "{a: " * 15000, "run {}", "nested"),
    "comma": ("a.yaml", "{seed: 1},", "run {}", "stray comma"),
    "deep result": ("result.json", "[" * 10**6, "report {}", "nested deeper"),
    "deep weights": (
        "a.safetensors",
        struct.pack("<Q", len(DEEP_HEADER)) + DEEP_HEADER,
        "run --workload timed --data synthetic --weights {}",
        "nested too deeply",
    ),
    "image": ("data/class/a.png", huge_png(), "run --workload timed --data data", "100 million"),
    "image_size": ("a.yaml", "image_size: 2000000000", "run {}", "image_size"),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_input_made_to_be_slow_is_refused_at_once(name, tmp_path):
    file, content, command, cause = HOSTILE[name]
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_bytes(content if isinstance(content, bytes) else content.encode())
    done = ddpbench(*command.format(file).split(), cwd=tmp_path, timeout=20)
    assert done.returncode == 2 and cause in done.stderr, done.stderr
