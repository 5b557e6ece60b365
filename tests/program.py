"""Starts the built programs for the tests.

DDPBENCH_TEST_DEVICE=cuda moves the tests that train onto the GPU, which their ranks then share.
"""

import csv
import json
import os
import re
import subprocess
from pathlib import Path

REPO = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("DDPBENCH_BUILD", REPO / "build")).resolve()
PROGRAM = BUILD / "ddpbench"
# tests/run.sh names the build without LibTorch here, as it starts much faster.
READER = Path(os.environ.get("DDPBENCH_READER", PROGRAM))
READING_COMMANDS = ("report", "compare", "fleet", "trend", "predict", "import")
SAMPLES = Path(os.environ.get("DDPBENCH_SAMPLES", REPO.parent / "shared" / "data"))
PHOTOS = Path(os.environ.get("DDPBENCH_PHOTOS", SAMPLES / "photos"))
DEVICE = os.environ.get("DDPBENCH_TEST_DEVICE", "cpu")
if DEVICE == "cpu":
    # Many tests starve the loader on purpose, and each would import torch to time a DataLoader.
    os.environ.setdefault("DDPBENCH_DATALOADER_PYTHON", "none")

TIMED = {"workload": "timed", "data": "synthetic", "batch_size": 4, "image_size": 16}
QUICK = TIMED | {"timed_forward_ms": 2, "timed_backward_ms": 4, "warmup": 2, "steps": 6}


def mpirun(ranks, bind="none"):
    command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", bind]
    # Open MPI 5 refuses --quiet.
    return [*command, "--mca", "orte_execute_quiet", "1", "-np", ranks]


def flags(settings):
    words = []
    for key, value in ({"device": DEVICE, "share_gpu": DEVICE == "cuda"} | settings).items():
        name = key.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{name}" if value else f"--no-{name}")
        else:
            words += [f"--{name}", value]
    return words


def execute(*command, timeout=600, **options):
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=timeout, **options
    )


def start(*command, **options):
    pipe = subprocess.PIPE
    return subprocess.Popen(list(map(str, command)), stdout=pipe, stderr=pipe, text=True, **options)


def ddpbench(*arguments, ranks=1, **options):
    program = READER if arguments and arguments[0] in READING_COMMANDS else PROGRAM
    return execute(*(mpirun(ranks) if ranks > 1 else []), program, *arguments, **options)


def read_result(folder):
    return json.loads((folder / "result.json").read_text())


def read_steps(folder):
    with open(folder / "steps.csv", newline="") as file:
        return list(csv.DictReader(file))


def import_traces(out, *arguments):
    """The result of an import that must succeed."""
    done = ddpbench("import", *arguments, "--out", out)
    assert done.returncode == 0, done.stderr
    return read_result(out)


def read_sweep(folder):
    return [
        read_result(folder / run) for run in json.loads((folder / "sweep.json").read_text())["runs"]
    ]


def run(out, settings, ranks=1):
    """The result of a run that must succeed."""
    done = ddpbench("run", "--out", out, *flags(settings), ranks=ranks)
    assert done.returncode == 0, done.stderr
    return read_result(out)


def write_config(file, settings):
    file.write_text(json.dumps(settings, default=str))  # JSON is YAML.
    return file


def sweep(folder, settings, axes, ranks=1):
    """The results, in running order, of a sweep that must succeed."""
    config = write_config(folder / "config.yaml", settings | {"sweep": axes})
    done = ddpbench("sweep", config, "--out", folder / "out", *flags({}), ranks=ranks)
    assert done.returncode == 0, done.stderr
    return read_sweep(folder / "out")


def error_lines(stderr):
    return [line for line in stderr.splitlines() if line.startswith("ddpbench: error:")]


def other_build(folder):
    """A copy of the program that claims other sources."""
    digest = re.search(r"^ddpbench_source (\w+)$", ddpbench("--version").stdout, re.M)[1].encode()
    copy = folder / "other-ddpbench"
    copy.write_bytes(PROGRAM.read_bytes().replace(digest, b"0" * len(digest)))
    copy.chmod(0o755)
    return copy
