"""The guard of an experiment stops whatever saves, and lets a job log and run other programs."""

import json
import os
import sys

import pytest
from program import REPO, execute

STOPPED = {"early", "save", "script", "package", "remove_log", "shell", "redirect", "command"}
PRECIOUS = ["model.pt", "progress.json", "results.csv", "train.log"]


@pytest.mark.parametrize("start", ["fork", pytest.param("spawn", marks=pytest.mark.long)])
def test_no_process_of_the_job_replaces_a_file(tmp_path, start):
    recorder = tmp_path / "out" / "recorder"
    recorder.mkdir(parents=True)
    (recorder / "ddpbench").symlink_to(REPO / "python" / "ddpbench")
    (recorder / "sitecustomize.py").symlink_to("ddpbench/recorder/sitecustomize.py")
    options = {"profile": False, "may_stop": True, "linger_s": 0, "experiment": {}}
    (recorder / "options.json").write_text(json.dumps(options))
    for name in [*PRECIOUS, "appended.log"]:
        (tmp_path / name).write_text("a week")
    environment = os.environ | {"PYTHONPATH": str(recorder)}
    done = execute(
        sys.executable, REPO / "tests/jobs/saving.py", start, cwd=tmp_path, env=environment
    )
    assert done.returncode == 0, done.stderr
    codes = json.loads(done.stdout)
    assert codes == {name: 143 if name in STOPPED else 0 for name in codes}, done.stderr
    assert {(tmp_path / name).read_text() for name in PRECIOUS} == {"a week"}
    assert (tmp_path / "appended.log").read_text() == "a week and more"
    assert (tmp_path / "cached.pt").exists() and (recorder / "save").exists()
