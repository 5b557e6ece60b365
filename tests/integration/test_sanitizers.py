"""The readers under libFuzzer with ASan and UBSan, and the loader's threads under TSan.

DDPBENCH_FUZZ_SECONDS is each reader's time, by default 300. The inputs found so far, and any that
failed, stay in sanitize/ of the build folder.
"""

import io
import json
import os
import re
import shutil
import struct
from importlib.util import find_spec
from pathlib import Path

import link_logs
import pytest
import step_logs
from fake_traces import Job
from PIL import Image
from program import BUILD, REPO, SAMPLES, execute

pytestmark = pytest.mark.long

FOLDER = BUILD / "sanitize"
SECONDS = int(os.environ.get("DDPBENCH_FUZZ_SECONDS", 300))
SOURCES = {
    "config": "harness/config/*.cpp",
    "result": "harness/results/**/*pp",
    "safetensors": "harness/engine/layers/safetensors.cpp",
    "log": "harness/importers/logs/*.cpp",
    "step_log": "harness/importers/logs/**/*.cpp",
    "links": "harness/importers/links/*.cpp",
    "trace": "harness/importers/traces/*.cpp",
    "image": "harness/engine/data/codecs/*.cpp",
}


def build(target):
    if not shutil.which("clang++"):
        pytest.skip("needs clang, which tests/run.sh --long installs")
    torch = Path(find_spec("torch").origin).parent
    configure = ["cmake", "-GNinja", "-S", REPO / "tests/sanitize", "-B", FOLDER]
    configure += [f"-DDDPBENCH_TORCH_DIR={torch}"]
    for command in (configure, ["cmake", "--build", FOLDER, "--target", target]):
        done = execute(*command, env=os.environ | {"CC": "clang", "CXX": "clang++"}, timeout=3600)
        assert done.returncode == 0, done.stdout + done.stderr
    return FOLDER / target


def config_seeds():
    yield from (file.read_bytes() for file in REPO.glob("configs/*.yaml"))
    yield "inject: rank=1,phase=data,ms=200\r\nglobal_batch: 64\r\n".encode("utf-16")
    yield b"lr: &a 0.1\nmomentum: *a\nsweep: {bucket_mib: [1, auto], accumulate: [1, 2]}\n"


def result_seeds():
    yield from (file.read_bytes() for file in REPO.glob("tests/formats/**/sweep.json"))
    for file in REPO.glob("tests/formats/**/result.json"):
        result, steps = json.loads(file.read_text()), file.with_name("steps.csv").read_bytes()[:900]
        for changes in ({}, {"status": "running", "summary": None, "ranks": []}):
            yield json.dumps(result | changes, separators=(",", ":")).encode() + b"\0" + steps


def safetensors_seeds():
    for dtype, size in (("F32", 24), ("BF16", 12), ("I64", 48)):
        tensor = {"dtype": dtype, "shape": [2, 3], "data_offsets": [0, size]}
        header = json.dumps({"__metadata__": {"a": "b"}, "fc.weight": tensor}).encode()
        yield struct.pack("<Q", len(header)) + header + bytes(size)


def log_seeds():
    lines = [
        "Train: 0 [{i}/5004 (  0%)]  Loss: 6.9 (6.9)  Time: 0.4s, 2560.00/s  (0.4s, 2560.00/s)  "
        "LR: 1.0e-01  Data: 0.010 (0.010)",
        "Epoch: [0][{i}/5005]\tTime  0.400 ( 0.400)\tData  0.010 ( 0.010)\tLoss 6.9e+00 (6.9e+00)",
        "Epoch: [0][{i}/625]\tTime 0.400 (0.400)\tSpeed 2560.000 (2560.000)\tLoss 6.9 (6.9)",
        "Epoch: [0]  [{i}/5005]  eta: 0:33:00  lr: 0.1  img/s: 320.0  time: 0.4000  data: 0.0100",
    ]
    for line in lines:
        yield "".join(line.format(i=i) + "\n" for i in range(0, 100, 10)).encode()
    yield from (file.read_bytes()[:6000] for file in SAMPLES.glob("logs/*.log"))


def step_log_seeds():
    for write in step_logs.TOOLS.values():
        yield step_logs.written(write, step_logs.Job(steps=60)).encode()
    yield step_logs.mlperf_epochs().encode()
    yield b"epoch;step;time;data_time\n0;1;0,25;0,01\n0;2;0,26;0,01\n1;1;0,9;0,6\n1;2;0,25;0,01\n"
    yield b"".join(b'{"step": %d, "time": %d.5}\n' % (i, 1700000000 + i) for i in range(9))


def links_seeds():
    sizes = (8, 1 << 20, 1 << 25)
    yield link_logs.nccl_log(10, sizes=sizes, notes=link_logs.NCCL_NOTES).encode()
    yield link_logs.nccl_log(10, sizes=sizes, hosts=("a", "b"), groups=2).encode()
    yield link_logs.TOPOLOGY.encode()
    yield from (file.read_bytes() for file in SAMPLES.glob("cases/links/*.txt"))


def trace_seeds():
    for old in (False, True):
        job = Job(2, old)
        for _ in job.steps(1, marked=old):
            job.load(1)
            with job.backward_node():
                job.collective(1)
            job.optimizer(1)
        yield b"\0".join(" ".join(job.text(rank).split()).encode() for rank in (0, 1))
    line = {"rank": 0, "step": 0, "step_ms": 2, "intervals": [["forward", 0, 1]]}
    entries = [
        {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "rank 0 host"}},
        {"ph": "X", "cat": "step", "name": "step", "pid": 1, "ts": 0, "dur": 2},
        {"ph": "M", "name": "ddpbench_step", "pid": 1, "args": {"name": json.dumps(line)}},
    ]
    yield json.dumps(entries).encode()


def image_seeds():
    colours = Image.merge("RGB", [Image.effect_noise((40, 24), spread) for spread in (5, 20, 60)])
    styles = [{}, {"progressive": True}, {"optimize": True}, {"restart_marker_blocks": 2}]
    for mode, subsampling in (("RGB", 0), ("RGB", 1), ("RGB", 2), ("L", 0), ("CMYK", 0)):
        for style in styles:
            colours.convert(mode).save(
                file := io.BytesIO(), "JPEG", subsampling=subsampling, **style
            )
            yield file.getvalue()
    for mode in ("1", "L", "RGB"):
        for file_format in ("BMP", "PPM"):
            colours.convert(mode).save(file := io.BytesIO(), file_format)
            yield file.getvalue()


def dictionary(reader):
    """The words that the reader's own source looks for."""
    text = "".join(file.read_text() for file in REPO.glob(SOURCES[reader]))
    assert text, f"no source matches {SOURCES[reader]}"
    words = re.findall(r'"([ !#-\[\]-~]{2,40})"', text) + re.findall(r"FIELD\((\w+)\)", text)
    words += ["9223372036854775807", "2147483647", "1e308", "-1", "null", "nan"]
    return "".join(f'"{word}"\n' for word in sorted(set(words)))


@pytest.mark.parametrize("reader", SOURCES)
def test_a_reader_survives_fuzzing(reader, tmp_path):
    program, corpus = build(f"fuzz_{reader}"), FOLDER / f"corpus-{reader}"
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(globals()[f"{reader}_seeds"]()):
        (corpus / f"seed{number}").write_bytes(seed)
    (tmp_path / "words").write_text(dictionary(reader))
    limits = [f"-max_total_time={SECONDS}", "-max_len=8192", "-timeout=60", "-rss_limit_mb=2048"]
    words = [*limits, f"-dict={tmp_path / 'words'}", f"-artifact_prefix={FOLDER}/{reader}-"]
    env = os.environ | {"TMPDIR": str(tmp_path), "UBSAN_OPTIONS": "print_stacktrace=1"}
    done = execute(program, corpus, *words, env=env, timeout=SECONDS + 600, errors="replace")
    assert done.returncode == 0, done.stderr[-6000:]
    print(*done.stderr.splitlines()[-1:], *re.findall(r".*DONE.*", done.stderr))


def test_the_loaders_threads_do_not_race():
    done = execute(build("loader_threads"), "--gtest_filter=Loader*", timeout=1800)
    assert done.returncode == 0 and "ThreadSanitizer" not in done.stderr, done.stderr[-6000:]
    assert int(re.search(r"PASSED  \] (\d+)", done.stdout)[1]) >= 9
