"""The answer comes first, in plain words. The details wait for --verbose."""

import json

import pytest
from fake_results import REPO, ddpbench, write_run, write_sweep
from test_import import example_log

H100 = REPO / "tests/formats/1/h100"
QUIET = {"channels_last": True, "world_size": 1}


def answer(*words):
    """The sentences between the title and the first blank line."""
    return " ".join(ddpbench("report", *words).stdout.split("=\n")[1].split("\n\n")[0].split())


def test_a_result_fits_one_screen_and_verbose_only_adds():
    brief = ddpbench("report", H100).stdout.splitlines()
    full = ddpbench("report", H100, "--verbose").stdout.splitlines()
    assert len(brief) <= 40 and "--verbose" in brief[-1] and full[: len(brief) - 1] == brief[:-1]
    for detail in ("Share of peak", "SM clock", "Start-up", "GPU driver", "data_in_page_cache"):
        assert detail in "".join(full) and detail not in "".join(brief)
    assert answer(H100).startswith("- H100 trains at 3,396 images/s. A step takes 37.7 ms. - The")
    assert "data loader is too slow. That costs 16%" in answer(H100)


def test_a_healthy_run_has_no_findings_and_no_defaults(tmp_path):
    run = write_run(tmp_path / "run", "box", momentum=0.9, lr=0.5, **QUIET)
    assert "with no loader" in answer(run) and "The GPU is the bottleneck" in answer(run)
    text = ddpbench("report", run, "--verbose").stdout
    assert "lr=0.5" in text and "momentum" not in text and "Findings" not in text


@pytest.mark.parametrize("caveat", ["loader_not_seen", "host_bound"])
def test_time_that_may_hide_waiting_gets_no_all_clear(tmp_path, caveat):
    run = write_run(tmp_path / "run", "box", fields={"caveats": [caveat]}, **QUIET)
    assert "may include waiting" in answer(run) and "bottleneck" not in answer(run)
    assert "Remedy" in ddpbench("report", run).stdout


def test_a_log_gets_no_all_clear(tmp_path):
    (log := tmp_path / "job.log").write_text(example_log(0.5))
    assert "cannot rule out" in answer(log) and "ddpbench watch" in answer(log)


def test_a_failed_run_says_so_before_its_rate(tmp_path):
    failure = {"status": "failed", "error": "rank 3 has died"}
    run = write_run(tmp_path / "run", "box", fields=failure)
    assert answer(run).startswith("- The run failed: rank 3 has died. - Up to then, box trained")


def test_readers_get_plain_words_for_the_data_and_scripts_the_stored_ones(tmp_path):
    sweep = write_sweep(tmp_path / "a", "a", sweep={"data": ["synthetic", "generated"]}, repeats=1)
    for form in ("text", "markdown", "html"):
        for words in (["report", sweep], ["compare", sweep, sweep]):
            text = ddpbench(*words, "--format", form).stdout
            assert "no loader to JPEG files" in text and "generated" not in text
    (machine,) = json.loads(ddpbench("report", sweep, "--format", "json").stdout)["machines"]
    assert {case["case"] for case in machine["cases"]} == {"synthetic", "generated"}
    assert "a,generated," in ddpbench("report", sweep, "--format", "csv").stdout
