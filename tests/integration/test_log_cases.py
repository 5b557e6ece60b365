"""Logs that were once misread: each kind on a generated log, and on the sample logs if present."""

import pytest
from program import SAMPLES, ddpbench, read_result
from pytest import approx
from read_logs import conclusion_of, data_ms, read_text, refusal_of, report_of, results_of, step_ms
from step_logs import TOOLS, Job, written

CASES = SAMPLES / "cases" / "logs"
needs_cases = pytest.mark.skipif(not CASES.is_dir(), reason=f"the sample logs are not in {CASES}")
TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1, in {}\n{}\n'


def timm(step_s, epoch=0, model="resnet50"):
    meter = f"{step_s:.3f}s, {512 / step_s:7.2f}/s"
    return f"Model {model} created.\nScheduled epochs: 9\n" + "".join(
        f"Train: {epoch} [{i:4}/901 (  0%)]  Loss: 6.9 (6.9)  Time: {meter}  ({meter})  "
        "LR: 1.0e-01  Data: 0.012 (0.012)\n"
        for i in range(0, 901, 50)
    )


def example(steps, time="0.250 (0.250)", data="0.001 (0.001)", epoch=0):
    return "".join(f"Epoch: [{epoch}][{i}/9000]\tTime {time}\tData {data}\n" for i in steps)


def compared(folder, baseline, other, *flags, status=0):
    (folder / "a.log").write_text(baseline)
    (folder / "b.log").write_text(other)
    return report_of(folder / "a.log", folder / "b.log", *flags, command="compare", status=status)


def ratios_in(report):
    return [pair["ratio"]["value"] for pair in report["comparisons"][0]["pairs"]]


@pytest.mark.parametrize(
    "ending",
    [TRACEBACK.format("main", "KeyboardInterrupt"), "*** JOB 1 ON a CANCELLED AT 9:00 ***\n"],
)
def test_a_stopped_log_gets_its_ratio_and_a_caveat(tmp_path, ending):
    report = compared(tmp_path, timm(0.5), timm(0.25) + ending, "--max-slowdown", 5)
    assert ratios_in(report) == approx([2])
    assert "stopped_early" in report["machines"][1]["cases"][0]["caveats"]


@pytest.mark.parametrize(
    "ending",
    [
        TRACEBACK.format("_run_finalizers", "OSError: busy"),
        "*** Best metric: 76.1 (epoch 1)\n" + TRACEBACK.format("upload", "OSError: no route"),
    ],
)
def test_an_error_after_training_is_no_failure(tmp_path, ending):
    assert read_text(tmp_path, timm(0.25) + ending)["status"] == "complete"


def test_a_log_of_two_runs_serves_on_either_side(tmp_path):
    both = timm(0.25) + timm(0.5)
    assert ratios_in(compared(tmp_path, both, timm(0.25))) == approx([1, 2])
    assert ratios_in(compared(tmp_path, timm(0.25), both)) == approx([1, 0.5])


def test_different_models_are_named_and_not_gated(tmp_path):
    report = compared(tmp_path, timm(0.25), timm(0.5, model="vit"), "--max-slowdown", 5, status=3)
    assert report["gate"]["checked"] == 0
    assert "The models differ (vit against resnet50)" in conclusion_of(report)


def test_a_late_excerpt_uses_its_time_stamps_and_leaves_the_data_wait_unknown(tmp_path):
    text = "".join(
        f"10:00:{0.3 * (i - 8000):06.3f} " + example([i], "0.300 (0.400)", "0.000 (0.080)", 5)
        for i in range(8000, 8050, 10)
    )
    result = read_text(tmp_path, text)
    assert (step_ms(result), data_ms(result), result["warmup"]) == (approx(300), None, None)
    assert "some_ranks_log" in result["caveats"]


def test_ranks_that_wrote_one_after_another_are_one_run(tmp_path):
    blocks = [example(range(0, 91, 10), data=f"0.00{rank} (0.00{rank})") for rank in range(4)]
    result = read_text(tmp_path, "=> creating model 'a'\n".join(["", *blocks]))
    assert (step_ms(result), result["summary"]["world_size"]) == (approx(250), 4)


@pytest.mark.parametrize("width", [60, 80, 100, 106])
def test_wrapped_lines_are_joined(tmp_path, width):
    whole = timm(0.25)
    pieces = [
        line[i : i + width] for line in whole.splitlines() for i in range(0, len(line), width)
    ]
    wrapped = read_text(tmp_path, "\n".join(pieces) + "\n")
    assert wrapped == read_text(tmp_path, whole)


def test_one_line_per_epoch_is_refused_for_that(tmp_path):
    text = "".join(example([0], epoch=epoch) for epoch in range(9))
    assert "one line per epoch" in refusal_of(tmp_path, text)


def test_a_batch_per_update_is_not_a_batch_per_step(tmp_path):
    header = "[09:00:00.0] Namespace(accum_iter=4,\nbatch_size=64,\nworld_size=8)\n"
    header += "[09:00:01.0] effective batch size: 2048\n"
    result = read_text(tmp_path, header + written(TOOLS["dino"], Job()), "--global-batch", 48)
    assert result["summary"]["global_batch"] == 512


def test_a_folder_of_logs_is_imported_with_its_findings(tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "slow.out").write_text(written(TOOLS["mmcv"], Job(stall_s=2)))
    (tmp_path / "logs" / "fast.log").write_text(timm(0.25))
    (tmp_path / "logs" / "empty.log").write_text("")
    done = ddpbench("import", tmp_path / "logs", "--out", tmp_path / "out")
    assert done.returncode == 0 and "empty.log: is empty" in done.stderr
    assert read_result(tmp_path / "out" / "slow.out")["findings"][0]["cause"] == "loader"
    assert read_result(tmp_path / "out" / "fast.log")["findings"] == []


# For each run: the step in ms, the data wait in ms, and the rate.
SAMPLE_FIGURES = {
    "epoch_start_stall.log": [(199.5, 101, 1283)],
    "epoch_start_ok.log": [(110.8, 2, 2310)],
    "timm_epoch_start_stall.log": [(400, 202, 1280)],
    "mae_two_batches.log --global-batch 48": [(100, 1, 160), (240, 1, 200)],
    "examples_late_excerpt.log --global-batch 256": [(450, None, 569)],
    "ok_then_nfs_cleanup.log": [(250, 10, 4096)],
    "resumed_same_epoch.log": [(250, 10, 4096), (500, 10, 2048)],
    "buffered_8_ranks_short.log --global-batch 256": [(1099, 3.5, 233)],
    "wrapped120.log": [(585, 48, 2624)],
    "a100_ctrl_c.log": [(585, 48, 2624)],
    "dino_epoch_of_total.log": [(400, 1, None)],
    "swin.log": [(500, None, None)],
    "mmcv.log": [(600, 300, None)],
    "detectron2.log": [(250, 50, None)],
    "tqdm.log": [(250, None, None)],
    "mlperf.log": [(100, None, 10000)],
}


@needs_cases
@pytest.mark.parametrize("command", SAMPLE_FIGURES)
def test_a_sample_gives_its_known_values(command):
    name, *flags = command.split()
    found = [
        (step_ms(each), data_ms(each), each["summary"]["samples_per_s"])
        for each in results_of(CASES / name, *flags)
    ]
    assert found == [
        tuple(each and approx(each, rel=0.005) for each in run) for run in SAMPLE_FIGURES[command]
    ]


@needs_cases
@pytest.mark.parametrize("name", ["a100_ctrl_c.log", "a100_time_limit.log"])
def test_a_stopped_sample_keeps_its_ratio_and_its_stalls(name):
    report = report_of(SAMPLES / "logs/timm_old_8xA40_amp.log", CASES / name, command="compare")
    assert ratios_in(report) == approx([2.02], abs=0.005)
    assert report["machines"][1]["cases"][0]["stalls"]["lost_share"] == approx(0.57, abs=0.01)
