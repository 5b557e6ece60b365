"""The report and compare commands."""

import csv
import html
import io
import json
import re

import pytest
from fake_results import REPO, ddpbench, write_machines, write_run, write_sweep

LOGS = REPO.parent / "shared" / "data" / "logs"
FORMATS = ["text", "markdown", "csv", "json", "html"]
needs_logs = pytest.mark.skipif(not LOGS.is_dir(), reason=f"the sample logs are not in {LOGS}")


def as_json(*arguments, status=0):
    return json.loads(ddpbench(*arguments, "--format", "json", status=status).stdout)


def as_rows(*arguments):
    return list(csv.DictReader(io.StringIO(ddpbench(*arguments, "--format", "csv").stdout)))


def as_words(*arguments):
    return " ".join(ddpbench(*arguments).stdout.split())


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    return write_machines(tmp_path_factory.mktemp("machines"), 3)


def test_three_sweeps_give_ratios_reasons_and_toggles(machines):
    study = as_json("compare", *machines)
    faster, slower = study["comparisons"]
    assert [pair["ratio"]["verdict"] for pair in faster["pairs"]] == ["faster"] * 16
    assert "faster than NVIDIA A40 node-0 in every case" in study["conclusion"][0]
    assert "less in backward" in study["conclusion"][0]
    for pair in faster["pairs"]:
        parts = filter(None, pair["gap"]["parts_ms"].values())
        assert sum(parts) == pytest.approx(pair["gap"]["total_ms"], abs=0.5)
    assert slower["pairs"][0]["differences"] == [
        {"what": "effective precision", "baseline": "tf32", "other": "fp32"}
    ]
    toggles = {each["key"]: each["typical_ratio"] for each in study["machines"][0]["toggles"]}
    assert toggles["sync_bn"] < 0.95 and toggles["precision"] > 1.5


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("command", ["report", "compare"])
def test_every_view_shows_source_caveats_and_precision(machines, command, format):
    one_run = [machines[0] / "000"] * 2
    for inputs in (machines, one_run):
        text = ddpbench(command, *inputs, "--format", format).stdout
        brief = command == "report" and inputs is one_run and format in ("text", "markdown")
        caveat = "the loader and disk were not used" if brief else "synthetic_data"
        assert "measured" in text and caveat in text and "tf32" in text


def test_the_views_agree(machines):
    study = as_json("compare", *machines)
    cases = [case for machine in study["machines"] for case in machine["cases"]]
    rows = as_rows("compare", *machines)
    assert [float(row["images_per_s"]) for row in rows] == pytest.approx(
        [case["images_per_s"] for case in cases]
    )
    for format in ("text", "markdown", "html"):
        text = html.unescape(as_words("compare", *machines, "--format", format))
        assert all(sentence in text for sentence in study["conclusion"])
        assert all(f"{case['images_per_s']:,.0f}" in text for case in cases)


def test_many_machines_are_ranked_rather_than_spelt_out(tmp_path):
    speeds = {"base": 1, "m1": 2, "slowest": 0.5, "fastest": 4, "m4": 3}
    runs = [write_run(tmp_path / name, name, speed) for name, speed in speeds.items()]
    verdicts = [text for text in as_json("compare", *runs)["conclusion"] if " than base" in text]
    assert [text.split()[0] for text in verdicts] == ["fastest", "slowest"]
    ranking = ddpbench("compare", *runs, "--verbose").stdout.split("Caveats")[0]
    assert re.findall(r"^(\w+) +[\d.]+x", ranking, re.M) == ["fastest", "m4", "m1", "slowest"]


def test_run_folders_are_repeats_in_a_report_and_sides_in_a_comparison(tmp_path):
    before, after = write_run(tmp_path / "before", "box"), write_run(tmp_path / "after", "box", 2)
    assert [row["repeats"] for row in as_rows("report", before, after, tmp_path)] == ["2"]
    rows = as_rows("compare", before, after)
    assert [row["machine"] for row in rows] == [f"box ({before})", f"box ({after})"]
    assert rows[1]["verdict"] == "single run" and float(rows[1]["ratio"]) > 1.8


@pytest.mark.parametrize("format", FORMATS)
def test_cases_without_a_rate_are_shown(tmp_path, format):
    skipped = [{"case": "sync_bn=true", "reason": "needs-two-ranks"}]
    sweep = write_sweep(tmp_path / "a", "a", sweep={"batch_size": [64]}, skipped=skipped)
    statuses = ["failed", "out_of_memory", "unsupported", "interrupted"]
    for batch, status in enumerate(statuses, 1):
        write_run(
            sweep / status,
            "a",
            batch_size=batch,
            fields={"status": status, "error": f"why-{batch}"},
        )
    text = ddpbench(
        "compare", sweep, write_run(tmp_path / "b", "b", batch_size=64), "--format", format
    ).stdout
    assert all(word in text for word in [*statuses, "why-1", "why-4", "needs-two-ranks"])


def test_max_slowdown_gates(tmp_path):
    sweep = {"sync_bn": [False, True]}
    base = write_sweep(tmp_path / "base", "box", sweep=sweep)
    slow = write_sweep(tmp_path / "slow", "box", 0.9, sweep=sweep)
    assert as_json("compare", base, slow, "--max-slowdown", 15)["gate"]["checked"] == 2
    missed = ddpbench("compare", base, slow, "--max-slowdown", "5%", status=3)
    assert "- Failed: " in missed.stdout and "below the baseline's rate" in missed.stderr
    (slow / "005" / "result.json").unlink()
    assert "no result" in ddpbench("compare", base, slow, "--max-slowdown", 15, status=3).stderr


def test_price_gives_the_cost_of_an_epoch(tmp_path):
    runs = [write_run(tmp_path / "a", "x=y"), write_run(tmp_path / "b", "b")]
    priced, unpriced = as_rows("compare", "--price", "x=y=12.5", *runs)
    hours = 1_281_167 / float(priced["images_per_s"]) / 3600
    assert float(priced["cost_per_epoch"]) == pytest.approx(12.5 * hours, rel=1e-5)
    assert unpriced["cost_per_epoch"] == ""


@pytest.mark.parametrize(
    "flag, value",
    [
        ("--price", "nobody=3"),
        ("--price", "box=free"),
        ("--price", "box"),
        ("--max-slowdown", "-1"),
        ("--max-slowdown", "nan"),
        ("--max-slowdown", ""),
        ("--format", "pdf"),
        ("--global-batch", "0"),
    ],
)
def test_a_bad_flag_is_named(tmp_path, flag, value):
    run = write_run(tmp_path / "run", "box")
    done = ddpbench("compare", run, run, flag, value, status=2)
    assert flag in done.stderr and done.stdout == ""


def test_out_takes_its_format_from_the_extension(machines, tmp_path):
    starts = {
        "a.HTML": "<!DOCTYPE",
        "a.md": "# ",
        "a.csv": "machine,",
        "a.json": "{",
        "a.txt": "Training",
    }
    for name, start in starts.items():
        assert ddpbench("report", machines[0], "--out", tmp_path / name).stdout == ""
        assert (tmp_path / name).read_text().startswith(start)
    ddpbench("report", machines[0], "--out", tmp_path / "a.md", "--format", "json")
    assert (tmp_path / "a.md").read_text().startswith("{")


def test_out_never_replaces_an_input(tmp_path):
    run = write_run(tmp_path / "run", "box")
    copy = tmp_path / "copy.json"
    copy.write_bytes((run / "result.json").read_bytes())
    (tmp_path / "link.csv").symlink_to(run / "steps.csv")
    targets = [run / "result.json", tmp_path / "link.csv", copy]
    before = [target.read_bytes() for target in targets]
    for target in [*targets, run, tmp_path / "absent" / "a.html"]:
        assert "--out" in ddpbench("report", run, copy, "--out", target, status=2).stderr
    assert [target.read_bytes() for target in targets] == before


def test_labels_stay_text(tmp_path):
    labels = ["=1+1", " @SUM(1)", '<script>a|b</script>,"[x](y)"', "red\x1b[31m\x9b\x07\nline"]
    runs = [
        write_run(tmp_path / str(i), label, fields={"warnings": [label]})
        for i, label in enumerate(labels)
    ]
    assert [row["machine"] for row in as_rows("compare", *runs)][:3] == [
        "'=1+1",
        "'@SUM(1)",
        labels[2],
    ]
    markdown = ddpbench("compare", *runs, "--format", "markdown").stdout
    assert "<script" not in markdown and r"a\|b" in markdown and r"\[x\](y)" in markdown
    for format in FORMATS:
        for arguments in (["compare", *runs], ["report", runs[-1], "--verbose"]):
            assert not re.search(
                "[\x00-\x09\x0b-\x1f\x7f-\x9f]", ddpbench(*arguments, "--format", format).stdout
            )


def test_the_documentation_names_every_column_and_field(machines):
    def keys(value):
        if isinstance(value, list):
            return set().union(*map(keys, value))
        if not isinstance(value, dict):
            return set()
        opaque = {"result", "config", "ledger_ms", "parts_ms"}
        return set(value).union(*(keys(item) for key, item in value.items() if key not in opaque))

    names = keys(as_json("compare", *machines, "--max-slowdown", 90)) | set(
        as_rows("compare", *machines)[0]
    )
    assert names - set(re.findall(r"\w+", (REPO / "docs" / "reference.md").read_text())) == set()


@needs_logs
def test_the_timm_logs_show_a_faster_machine_that_stalls():
    logs = [LOGS / f"timm_old_8x{name}.log" for name in ("A100", "A40_apex", "A40_amp", "A40_fp32")]
    a100, *a40 = [machine["cases"][0] for machine in as_json("compare", *logs)["machines"]]
    assert [round(case["images_per_s"]) for case in [a100, *a40]] == [2624, 1208, 1300, 954]
    assert a100["stalls"]["lost_share"] > 0.5 and a100["stalls"]["cause"] == "loader"
    assert a100["stalls"]["reachable_images_per_s"] == pytest.approx(6000, rel=0.1)
    assert [case["stalls"] for case in a40] == [None] * 3
    text = as_words("compare", *logs, "--verbose")
    assert "The global batch differs: 1,536 on timm_old_8xA100, 1,024 on" in text
    assert "precision differs" not in text  # Only one of the logs states its precision.
    assert re.search(r"timm_old_8xA100 loses 5\d% of its time to stalls", text)
    assert "No such stalls were found on timm_old_8xA40_apex" in text


@needs_logs
def test_a_log_without_a_batch_has_no_rate_until_it_is_given():
    log = LOGS / "examples_current_resnet18.log"
    assert "--global-batch" in as_words("compare", log, log)
    ddpbench("compare", log, log, "--max-slowdown", 5, status=3)
    assert float(as_rows("report", log, "--global-batch", 8)[0]["images_per_s"]) == pytest.approx(
        8 / 0.78, rel=0.01
    )


@needs_logs
@pytest.mark.parametrize("format", FORMATS)
def test_collective_timings_are_shown(format):
    logs = [LOGS / "nccl_old_4xV100_pcie.log", LOGS / "nccl_new_16xH100_2nodes.log"]
    for arguments in (["report", logs[1]], ["compare", *logs]):
        assert "152.32" in ddpbench(*arguments, "--format", format).stdout
