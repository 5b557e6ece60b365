"""A result's files, after a spreadsheet or an archiver has saved them again."""

import gzip
import json

import pytest
from fake_results import ddpbench, write_run

LINK = ("--latency-us", 5, "--bandwidth-gb-per-s", 10)
SAVES = {
    "german": lambda text: text.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode(),
    "old_mac": lambda text: text.strip().replace("\n", "\r").encode(),
    "unicode_text": lambda text: text.replace(",", "\t").encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def views(run):
    html = ddpbench("report", run, "--format", "html").stdout
    return html, ddpbench("predict", run, *LINK).stdout


@pytest.mark.parametrize("save", SAVES)
def test_steps_read_the_same(tmp_path, save):
    run = write_run(tmp_path / "run", "box")
    before = views(run)
    assert "histogram of step times" in before[0]
    (run / "steps.csv").write_bytes(SAVES[save]((run / "steps.csv").read_text()))
    assert views(run) == before


@pytest.mark.parametrize("status", ["complete", "running"])
def test_unreadable_steps_are_named_and_block_nothing(tmp_path, status):
    run = write_run(tmp_path / "run", "box")
    if status == "running":
        result = json.loads((run / "result.json").read_text())
        (run / "result.json").write_text(json.dumps(result | {"status": status, "summary": None}))
    (run / "steps.csv").write_text("step;rank;step_ms\n0;0;1.234.567\n")
    for view in ("html", "text") if status == "running" else ("html",):
        assert "steps.csv: line 2: step_ms" in ddpbench("report", run, "--format", view).stdout
    if status == "complete":
        assert "steps.csv: line 2: step_ms" in ddpbench("predict", run, *LINK).stderr
