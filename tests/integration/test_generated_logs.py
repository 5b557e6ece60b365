"""What the tests of the real sample logs check, on logs made from known times."""

import csv
import json
import re
import statistics

import pytest
from fake_results import ddpbench, write_run
from test_import import example_log
from test_predict import NCCL_LOG


def write_timm_log(file, batch, step_s, stall_s=0.0):
    """Every tenth step stalls. timm prints every fiftieth, so only its running mean shows them."""
    times = [step_s + stall_s * (step % 10 == 3) for step in range(801)]
    lines = []
    for step in range(0, len(times), 50):
        now, mean = times[step], statistics.mean(times[: step + 1])
        lines.append(
            f"Train: 0 [{step:4}/834 ( 0%)]  Loss: 6.9 (6.9)  Time: {now:.3f}s, {batch / now:.2f}/s"
            f"  ({mean:.3f}s, {batch / mean:.2f}/s)  LR: 1.0e-01  Data: 0.020 (0.020)\n"
        )
    file.write_text("".join(lines))
    return file


def as_json(*arguments):
    return json.loads(ddpbench(*arguments, "--format", "json").stdout)


def test_a_faster_machine_that_stalls(tmp_path):
    logs = [
        write_timm_log(tmp_path / "fast.log", 1536, step_s=0.25, stall_s=3),
        write_timm_log(tmp_path / "steady.log", 1024, step_s=0.8),
    ]
    fast, steady = [machine["cases"][0] for machine in as_json("compare", *logs)["machines"]]
    assert fast["images_per_s"] == pytest.approx(1536 / 0.55, rel=0.005)
    assert steady["images_per_s"] == pytest.approx(1280) and steady["stalls"] is None
    assert fast["stalls"]["lost_share"] == pytest.approx(0.3 / 0.55, rel=0.01)
    assert fast["stalls"]["reachable_images_per_s"] == pytest.approx(1536 / 0.25, rel=0.01)
    text = " ".join(ddpbench("compare", *logs, "--verbose").stdout.split())
    assert "The global batch differs: 1,536 on fast, 1,024 on steady" in text
    assert re.search(r"fast loses 5\d% of its time to stalls", text)
    assert "No such stalls were found on steady" in text


def test_a_log_has_unknown_ranks_and_a_hedged_cause(tmp_path):
    log = write_timm_log(tmp_path / "fast.log", 1536, step_s=0.25, stall_s=3)
    text = " ".join(as_json("compare", write_run(tmp_path / "a", "a"), log)["conclusion"])
    assert "an unknown number of ranks" in text and "most likely the loader" in text


def test_a_log_without_a_batch_has_no_rate_until_it_is_given(tmp_path):
    (log := tmp_path / "job.log").write_text(example_log(0.25))
    assert "--global-batch" in ddpbench("compare", log, log).stdout
    ddpbench("compare", log, log, "--max-slowdown", 5, status=3)
    table = ddpbench("report", log, "--global-batch", 8, "--format", "csv").stdout
    (row,) = csv.DictReader(table.splitlines())
    assert float(row["images_per_s"]) == pytest.approx(32)


@pytest.mark.parametrize("view", ["text", "markdown", "csv", "json", "html"])
def test_collective_timings_are_shown(tmp_path, view):
    (slow := tmp_path / "slow.log").write_text(NCCL_LOG)
    (fast := tmp_path / "fast.log").write_text(
        NCCL_LOG.replace("9.80", "98.04").replace("1020.0", "102.0")
    )
    for arguments in (["report", fast], ["compare", slow, fast]):
        assert "98.04" in ddpbench(*arguments, "--format", view).stdout


def test_apex_intervals_and_overflows(tmp_path):
    seconds = [0.2] + [0.1, 0.3] * 50
    lines = [
        f"Epoch: [0][{10 * n}/6406]\tTime {now:.3f} ({mean:.3f})\t"
        f"Speed {200 / now:.3f} ({200 / mean:.3f})\tLoss 6.9 (6.9)\n"
        for n, now in enumerate(seconds, 1)
        for mean in [statistics.mean(seconds[:n])]
    ]
    overflow = "Gradient overflow.  Skipping step, loss scaler 0 reducing loss scale to 32768.0\n"
    (log := tmp_path / "apex.log").write_text("".join(lines[:9] + 3 * [overflow] + lines[9:]))
    imported = as_json("report", log)["machines"][0]["cases"][0]["runs"][0]["result"]["imported"]
    assert imported["overflow_lines"] == 3
    assert imported["printed"]["min_ms"] == pytest.approx(100)
    assert imported["printed"]["deviation_ms"] == pytest.approx(100, rel=0.02)
