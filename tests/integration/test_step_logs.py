"""The general reader of step logs, on generated logs of each tool and of a user's own."""

import gzip
import textwrap

import pytest
from pytest import approx
from read_logs import data_ms, read_text, refusal_of, results_of, step_ms
from step_logs import TOOLS, Job, bar, mlperf, mlperf_epochs, written

# The mean step is 600 ms, of which 210 ms are data wait. No printed single step shows a stall.
STALLING = Job(stall_s=2)
WITH_DATA_TIME = {"dino", "mmcv", "mmengine", "detectron2", "json_lines"}

LONG_CLOCK = {"steps": range(100, 3000, 100), "m": lambda i: i // 240, "s": lambda i: i // 4 % 60}


def lines(pattern, steps=range(10, 210, 10), **values):
    """`i` is the step; each of `values` is a function of it."""
    return "".join(
        pattern.format(i=i, **{k: f(i) for k, f in values.items()}) + "\n" for i in steps
    )


@pytest.mark.parametrize("tool", sorted(set(TOOLS) - {"nanogpt"}))
def test_a_tools_log_gives_the_mean_of_all_steady_steps(tmp_path, tool):
    result = read_text(tmp_path, written(TOOLS[tool], STALLING), "--global-batch", 256)
    assert step_ms(result) == approx(600, rel=0.004)
    assert result["summary"]["samples_per_s"] == approx(256 / 0.6, rel=0.004)
    assert result["producer"] == "log"
    assert "sampled_steps" not in result["caveats"]
    if tool in WITH_DATA_TIME:
        assert data_ms(result) == approx(210, abs=1)
        assert [finding["cause"] for finding in result["findings"]] == ["loader"]
    else:
        assert data_ms(result) is None


def test_single_steps_without_time_stamps_are_called_a_sample(tmp_path):
    text = "tokens per iteration will be: 491,520\n" + written(TOOLS["nanogpt"], STALLING)
    evaluated = "step 500: train loss 3.1, val loss 3.2\niter 500: loss 3.2000, time 35000.00ms"
    result = read_text(tmp_path, text.replace("iter 500: loss 3.2000, time 400.00ms", evaluated))
    assert step_ms(result) == approx(400)
    assert result["summary"]["tokens_per_s"] == approx(491520 / 0.4)
    assert "sampled_steps" in result["caveats"]
    assert result["imported"]["paused_intervals"] == 1


@pytest.mark.parametrize("tool", TOOLS)
def test_a_log_reads_the_same_however_it_was_saved(tmp_path, tool):
    text = written(TOOLS[tool], Job(steps=200))
    clean = read_text(tmp_path, text)
    for name, data in {
        "windows/job.log": text.replace("\n", "\r\n\r\n").encode("utf-16"),
        "tagged/job.log": textwrap.indent(text, "[1,0]<stdout>:").encode("utf-8-sig"),
        "packed/job.log.gz": gzip.compress(text.encode()),
    }.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(data)
        (result,) = results_of(tmp_path / name)
        assert (result["label"], result["summary"]) == ("job", clean["summary"]), name


@pytest.mark.parametrize(
    ("text", "flags", "fields"),
    [
        (lines("step={i} time=0.25"), [], {"time": "time in s"}),
        (lines("step {i} | dt: 250.0ms | tok/sec: 9.1"), [], {"time": "dt in ms"}),
        (lines("step={i} time={t}", t=lambda i: 7 + i / 4), [], {"clock": "time"}),
        (lines("step={i} time={t}", t=lambda i: 1.7e12 + 250 * i), [], {"clock": "time"}),
        (lines("step:{i}/900 train_time:{t}ms", t=lambda i: 250 * i), [], {"clock": "train_time"}),
        (
            lines("step={i} time=2.5 ts={t}", t=lambda i: 1.7e9 + i / 4),
            [],
            {"interval": "time in s"},
        ),
        (lines("step={i} time=250 ts={t}", t=lambda i: 1.7e9 + i / 4), [], {"time": "time in ms"}),
        (lines("step={i} time=250"), ["--time-unit", "ms"], {"time": "time in ms"}),
        (
            lines("step={i} elapsed=2.5"),
            ["--interval-field", "elapsed"],
            {"interval": "elapsed in s"},
        ),
        (
            lines("n={i} Wall Clock: 0.25"),
            ["--step-field", "n", "--time-field", "wall clock"],
            {"step": "n"},
        ),
        (lines("step {i} | elapsed {t} min", t=lambda i: i / 240), [], {"clock": "elapsed"}),
        (lines("step={i} time_hours={t:.12f}", t=lambda i: i / 14400), [], {"clock": "time_hours"}),
        (lines("step {i} time 0h {m}m {s}s", **LONG_CLOCK), [], {"clock": "time"}),
        (lines("step {i} elapsed {m:02}:{s:02}", **LONG_CLOCK), [], {"clock": "elapsed"}),
        (lines("step {i} time 0.25 min 0.21 max 0.3"), [], {"time": "time in s"}),
        (lines("step {i}k elapsed={t}s", t=lambda i: 250 * i), [], {"step": "step"}),
        (lines('{{"_timestamp": {t}, "_step": {i}}}', t=lambda i: 1.7e9 + i / 4), [], {}),
        (lines("iter: {i}, avg_reader_cost: 0.1 s, avg_batch_cost: 0.25 s"), [], {}),
        ("timestamp,step\n" + lines("{t:.9f},{i}", t=lambda i: 45413.5 + i / 345600), [], {}),
        ("timestamp,step,dt\n" + lines("{t:.9f},{i},250", t=lambda i: 45413 + i / 345600), [], {}),
        ("My run\n\nStep;Loss;Step time (ms)\n" + lines("{i};2,5;250,0"), [], {"step": "step"}),
        (
            "Wall time,Step,Value\n" + lines("{t},{i},2.5", t=lambda i: 1.7e9 + i / 4),
            [],
            {"clock": "wall_time"},
        ),
        (
            "split\tstep\ttime\n" + lines("train\t{i}\t0.25\nval\t{i}\t9.0"),
            [],
            {"time": "time in s"},
        ),
    ],
    ids=lambda value: value.split("\n")[0] if isinstance(value, str) else "",
)
def test_a_users_own_log_says_which_fields_it_took(tmp_path, text, flags, fields):
    result = read_text(tmp_path, text, *flags)
    assert step_ms(result) == approx(250)
    assert fields.items() <= result["imported"]["fields"].items()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (lines("step={i} time=250"), "--time-unit"),
        (lines("step={i} elapsed=2.5"), "--interval-field elapsed"),
        (lines("step={i} step_time=0.25 batch_time=0.1"), "both 'step_time' and 'batch_time'"),
        (lines("iter {i} step {s}: time 0.25", s=lambda i: i // 5), "advance at different rates"),
        (lines("step={i} time=0.25\niter={i} dt=0.1"), "could be its training steps"),
        (lines("step={i} loss=2.5"), "has no step line"),
        (lines("10:{i:02}:00 Train Epoch: 1 [{i}/60000 (0%)]", range(0, 60, 8)), "counts samples"),
        ("\x80\x02\0\0\x01" * 99, "is not text"),
        (
            lines("Loading shards: 5%|#| {i}/900 [00:{s:02}<00:09, 2.0it/s]", s=lambda i: i // 4),
            "has no step line",
        ),
        (
            "\n".join(
                [
                    line[i : i + 110]
                    for line in written(TOOLS["mmcv"], Job()).expandtabs().splitlines()
                    for i in (0, 110)
                ]
            ),
            "wrapped",
        ),
        ('{"rows": [' + '{"step": 1, "time": 0.25},\n' * 20000, "is one JSON value"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_ambiguous_is_refused(tmp_path, text, words):
    assert words in refusal_of(tmp_path, text)


@pytest.mark.parametrize(
    ("separator", "marks"), [(",", ",."), (";", ".,"), (";", " ,"), ("\t", ",.")]
)
def test_a_spreadsheets_thousands_and_totals_change_nothing(tmp_path, separator, marks):
    table = [("step", "elapsed", "note")]
    table += [(f"{i:,}", f"{1000 + i / 4:,.2f}", "") for i in range(500, 9000, 500)]
    table += [("99,999", "1.00", "Total")]
    spelt = str.maketrans(",.", marks)
    rows = [separator.join(f'"{cell.translate(spelt)}"' for cell in row) for row in table]
    result = read_text(tmp_path, "\r\n".join(rows) + "\r\n")
    assert (step_ms(result), result["summary"]["steps"]) == (approx(250), 8000)


def test_a_data_time_in_brackets_is_not_the_step(tmp_path):
    result = read_text(tmp_path, lines("[epoch: 0, iter: {i}] [time (data): 0.250 (0.002)]"))
    assert (step_ms(result), data_ms(result), result["findings"]) == (approx(250), approx(2), [])


def test_a_data_time_far_above_the_step_is_unknown(tmp_path):
    result = read_text(tmp_path, lines("step={i} step_time=0.25 data_time=4"))
    assert (step_ms(result), data_ms(result), result["findings"]) == (approx(250), None, [])
    assert any("would be 4000 ms of a 250 ms step" in text for text in result["warnings"])


def test_a_late_excerpt_takes_its_printed_means_and_not_the_eta(tmp_path):
    job = Job(steps=89700)
    text = "".join(TOOLS["dino"](job, n) + "\n" for n in range(89601, 89700, 10))
    result = read_text(tmp_path, text)
    assert step_ms(result) == approx(400)
    assert not any("uncertain" in text for text in result["warnings"])


def test_a_logger_that_prints_each_line_twice_is_one_rank(tmp_path):
    def twice(job, n):
        line = TOOLS["swin"](job, n)
        return f"{line}\nINFO:main:{line.partition('INFO ')[2]}"

    job = Job()
    result = read_text(tmp_path, "".join(twice(job, n) + "\n" for n in range(1, 200, 10)))
    assert (step_ms(result), result["imported"]["logging_ranks"]) == (approx(400, abs=0.1), 1)


def test_lines_that_do_not_parse_are_counted(tmp_path):
    text = lines("step={i} loss=2.5 time=0.25")
    text = text.replace("=50 loss=2.5 time=0.25", "=50 loss=2.5 time=nan")
    result = read_text(tmp_path, text.replace("=90 loss=2.5 time=0.25", "=90 loss=2."))
    assert (step_ms(result), result["imported"]["unread_lines"]) == (approx(250), 2)
    assert any("2 of the log's lines could not be read" in each for each in result["warnings"])


def test_a_batch_in_the_step_lines_is_labelled(tmp_path):
    text = lines("step={i} step_time=0.25 batch_size=32")
    alone = read_text(tmp_path, text)
    assert alone["summary"]["samples_per_s"] == approx(128)
    assert any("--world-size" in each for each in alone["warnings"])
    assert read_text(tmp_path, text, "--world-size", 8)["summary"]["samples_per_s"] == approx(1024)


def test_a_mean_since_the_start_is_not_taken_for_single_steps(tmp_path):
    text = lines("Step: {i}/900 | {mean:.4f}s/batch", mean=lambda i: 0.25 + 12 / i)
    assert step_ms(read_text(tmp_path, text)) == approx(250, rel=0.01)


def test_a_resumed_job_is_two_runs(tmp_path):
    text = lines("step={i} time=0.25") + lines("step={i} time=0.5", range(110, 400, 10))
    (tmp_path / "job.log").write_text(text)
    assert list(map(step_ms, results_of(tmp_path / "job.log"))) == approx([250, 500])


def test_a_bars_validation_is_left_out(tmp_path):
    drawn = []
    for step in range(1, 2001):
        drawn.append(bar("", step, 2000, step / 2 + 100 * ((step - 1) // 500)) + "]")
        if step % 500 == 0:
            drawn += [bar("", done, 50, 2 * done) + "]" for done in range(51)]
    assert step_ms(read_text(tmp_path, "\r".join(drawn))) == approx(500, rel=0.005)


def test_a_bars_slow_epoch_starts_are_a_finding(tmp_path):
    drawn = [
        bar(f"Epoch {epoch}: ", step, 200, 25 * (step > 0) + step / 2) + "]"
        for epoch in range(4)
        for step in range(201)
    ]
    result = read_text(tmp_path, "\r".join(drawn))
    assert step_ms(result) == approx(625, rel=0.01)
    assert "persistent_workers" in result["findings"][0]["remedy"]


def test_mlperf_gives_the_rate_and_the_time_to_the_target(tmp_path):
    result = read_text(tmp_path, mlperf_epochs())
    assert (result["summary"]["samples_per_s"], step_ms(result)) == (approx(2000), approx(200))
    assert result["imported"]["time_to_target_s"] == 90
    assert read_text(tmp_path, mlperf_epochs("aborted"))["imported"]["time_to_target_s"] is None
    blocks = mlperf(
        (0, "block_start", None, {"samples_count": 2688}),
        (192, "block_stop", None, {"samples_count": 3072}),
    )
    assert read_text(tmp_path, blocks)["summary"]["samples_per_s"] == approx(2)


@pytest.mark.parametrize(("tool", "ranks"), [("megatron", 1), ("dino", 2)])
def test_a_log_too_long_to_hold_keeps_its_mean(tmp_path, tool, ranks):
    job = Job(stall_s=2, steps=64000 // ranks, every=1)
    text = "".join(line * ranks for line in written(TOOLS[tool], job).splitlines(keepends=True))
    result = read_text(tmp_path, text)
    assert step_ms(result) == approx(600, rel=0.001)
    assert (result["imported"]["step_lines"], result["imported"]["logging_ranks"]) == (64000, ranks)


def test_a_log_with_too_many_epochs_to_hold_is_sampled(tmp_path):
    epoch = "Epoch: [{i}][0/20] Time 2.250 (2.250) Data 2.000 (2.000)\n"
    epoch += "Epoch: [{i}][19/20] Time 0.250 (0.350) Data 0.000 (0.100)"
    result = read_text(tmp_path, lines(epoch, range(31000)))
    assert (step_ms(result), result["imported"]["epochs"]) == (approx(350), 31000)
    assert any("even sample" in each for each in result["warnings"])
