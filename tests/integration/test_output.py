"""Where the commands write, and what they do when they cannot."""

import resource
import subprocess

import pytest
from fake_results import ddpbench, write_run
from program import PROGRAM, execute
from test_import import example_log

LINK = ("--latency-us", 5, "--bandwidth-gb-per-s", 10)


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path / "run", "box")


@pytest.mark.parametrize("name", ["a.pdf", "a.XLSX", "a.csv.gz", "a.yaml"])
def test_out_refuses_a_format_that_is_not_written(run, tmp_path, name):
    for command in (["report", run], ["compare", run, run], ["predict", run, *LINK]):
        assert "writes no ." in ddpbench(*command, "--out", tmp_path / name, status=2).stderr
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [("job.json", '{"steps": 5}'), ("job", "steps: 5"), ("run/predictions.csv", "image,label")],
)
def test_out_keeps_configs_and_the_files_of_a_result(run, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert "choose another" in ddpbench("report", run, "--out", tmp_path / name, status=2).stderr
    assert (tmp_path / name).read_text() == text


@pytest.mark.parametrize("name", ["a.txt", "a.json", "a.v2"])
def test_out_replaces_an_earlier_report(run, tmp_path, name):
    ddpbench("report", run, "--out", tmp_path / name)
    ddpbench("report", write_run(tmp_path / "new", "second-box"), "--out", tmp_path / name)
    assert "second-box" in (tmp_path / name).read_text()


@pytest.mark.parametrize("runs", [1, 2])
@pytest.mark.parametrize("room", [0, 1000])
def test_import_can_be_retried_after_a_full_disk(tmp_path, runs, room):
    (log := tmp_path / "a.log").write_text("".join(example_log(0.5 + run) for run in range(runs)))
    command = ["import", log, "--out", tmp_path / "out"]

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    # Python ignores SIGXFSZ, so the program sees a failed write, as it does on a full disk.
    done = execute(PROGRAM, *command, preexec_fn=fill_disk, restore_signals=False)
    assert done.returncode in (1, 2) and "File too large" in done.stderr
    ddpbench(*command)
    assert len(list(tmp_path.glob("out/**/result.json"))) == runs


def test_a_full_stdout_fails_every_command(run, tmp_path):
    (log := tmp_path / "a.log").write_text(example_log(0.5))
    commands = [["--help"], ["--version"], ["report", run], ["compare", run, run]]
    commands += [["predict", run, *LINK], ["import", log, "--out", tmp_path / "out"]]
    for command in commands:
        with open("/dev/full", "w") as full:
            words = [PROGRAM, *map(str, command)]
            done = subprocess.run(words, stdout=full, stderr=subprocess.PIPE, text=True)
        assert done.returncode == 1 and "cannot write to stdout" in done.stderr, command
    assert (tmp_path / "out/result.json").exists()
