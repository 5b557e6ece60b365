"""Most tests read results with the build that has no LibTorch. The full program does the same."""

import pytest
from fake_results import write_machines
from program import PROGRAM, READER, execute, read_result
from test_import import example_log

pytestmark = pytest.mark.skipif(READER == PROGRAM, reason="tests/run.sh sets DDPBENCH_READER")


def test_both_builds_print_the_same(tmp_path):
    first, second = write_machines(tmp_path, 2, repeats=1)
    for command in (
        ["report", first, "--format", "html"],
        ["compare", first, second, "--format", "json"],
        ["predict", first / "000", "--latency-us", 5, "--bandwidth-gb-per-s", 10],
    ):
        full, reader = (execute(program, *command, check=True) for program in (PROGRAM, READER))
        assert full.stdout == reader.stdout != ""


def test_both_builds_import_the_same(tmp_path):
    (log := tmp_path / "job.log").write_text(example_log(0.25))
    for program in (PROGRAM, READER):
        execute(program, "import", log, "--out", tmp_path / program.name, check=True)
    assert read_result(tmp_path / PROGRAM.name) == read_result(tmp_path / READER.name)


def test_the_reader_says_how_to_get_the_measuring_commands():
    done = execute(READER, "run")
    assert done.returncode == 2 and "launch/setup.sh" in done.stderr
