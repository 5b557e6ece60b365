"""What the conclusion of a comparison claims, and what it warns of."""

import csv
import io
import json
import re

import pytest
from fake_results import GPUS, REPO, ddpbench, write_run, write_sweep

LOGS = REPO.parent / "shared" / "data" / "logs"
needs_logs = pytest.mark.skipif(not LOGS.is_dir(), reason=f"the sample logs are not in {LOGS}")


def as_json(*arguments, status=0):
    return json.loads(ddpbench(*arguments, "--format", "json", status=status).stdout)


def conclusion(*arguments, status=0):
    return " ".join(as_json(*arguments, status=status)["conclusion"])


def differences(*runs):
    (pair,) = as_json("compare", *runs)["comparisons"][0]["pairs"]
    return {each["what"]: (each["baseline"], each["other"]) for each in pair["differences"]}


def edited(run, *, host=None, gpu=None, telemetry=None):
    result = json.loads((run / "result.json").read_text())
    for each in result["machine"]["hosts"]:
        each.update(host or {})
        for card in each["gpus"]:
            card.update(gpu or {})
    for rank in result["ranks"]:
        rank["telemetry"].update(telemetry or {})
    (run / "result.json").write_text(json.dumps(result))
    return run


def test_the_reason_points_the_way_of_the_ratio(tmp_path):
    # The slow case loses more milliseconds than the fast case gains, but a smaller share.
    for label, speeds in {"a": (0.1, 1), "b": (0.08, 2)}.items():
        for precision, speed in zip(["fp32", "fp16"], speeds):
            write_run(tmp_path / label / precision, label, speed, precision=precision)
    text = conclusion("compare", tmp_path / "a", tmp_path / "b")
    assert re.match(r"b ran at 1\.2\dx the rate of a", text)
    assert re.search(r"With fp16 \(1\.\d+x\), it takes [\d.]+ ms less per step", text)
    assert "ms more" not in text


def test_each_kind_of_data_has_its_own_verdict(tmp_path):
    for label, speeds in {"a": (1, 1), "b": (2, 0.5)}.items():
        for data, speed in zip(["synthetic", "generated"], speeds):
            sweep = {"precision": ["fp32", "fp16"]}
            write_sweep(tmp_path / label / data, label, speed, sweep=sweep, data=data)
    files, synthetic = as_json("compare", tmp_path / "a", tmp_path / "b")["conclusion"][:2]
    assert re.match(r"With image files, b is slower .* 2 cases, from 0\.5\dx to 0\.5\dx", files)
    assert re.match(r"With no loader, b is faster .* from 1\.9\dx to 1\.9\dx", synthetic)


def test_power_limit_cores_and_nccl_settings_are_differences(tmp_path):
    def cores(count):
        return [{"rank": 0, "affinity": "0-15", "affinity_cores": 16, "usable_cores": count}]

    base = edited(write_run(tmp_path / "a", "a"), host={"ranks": cores(16)})
    capped = edited(
        write_run(tmp_path / "b", "b"),
        host={"ranks": cores(2), "nccl_settings": {"NCCL_P2P_DISABLE": "1", "NCCL_DEBUG": "INFO"}},
        gpu={"power_limit_w": 200, "default_power_limit_w": 300},
    )
    assert differences(base, capped) == {
        "GPU power limit": ("300 W", "200 W (lowered from 300 W)"),
        "number of usable cores per rank": ("16", "2"),
        "NCCL_P2P_DISABLE setting": ("unset", "1"),
    }
    another_model = write_run(tmp_path / "c", "c", gpu=GPUS[1])
    assert differences(base, edited(another_model, gpu={"power_limit_w": 400})) == {}


def test_throttling_is_a_difference_and_a_conclusion(tmp_path):
    base = write_run(tmp_path / "a", "a")
    hot = edited(
        write_run(tmp_path / "b", "b", 0.5),
        gpu={"max_sm_clock_mhz": 1800},
        telemetry={
            "throttled": {"thermal": 0.9},
            "sm_clock_mhz": {"mean": 900, "min": 800, "max": 1000},
        },
    )
    assert differences(base, hot) == {"GPU throttling": ("not throttled", "throttled")}
    text = conclusion("compare", base, hot)
    assert "The costliest finding on b is throttling" in text
    assert "finding on a" not in text  # It has only advice on the layout.


def test_other_cpus_and_power_limits_are_not_repeats(tmp_path):
    runs = [write_run(tmp_path / str(i), "box") for i in range(4)]
    edited(runs[2], host={"cpu_model": "Other CPU"})
    edited(runs[3], gpu={"power_limit_w": 200})
    cases = as_json("report", tmp_path)["machines"][0]["cases"]
    assert {case["case"]: case["repeats"] for case in cases} == {
        "resnet50, Example CPU, 300 W": 2,
        "resnet50, Other CPU, 300 W": 1,
        "resnet50, Example CPU, 200 W": 1,
    }


@pytest.mark.parametrize(
    "change", [{"workload": "resnet18"}, {"image_size": 64}, {"data": "synthetic"}]
)
def test_the_gate_does_not_pass_another_job(tmp_path, change):
    base = write_run(tmp_path / "a", "a", data="/here")
    other = write_run(tmp_path / "b", "b", 2, **({"data": "/here"} | change))
    study = as_json("compare", base, other, "--max-slowdown", 5, status=3)
    assert "not checked" in study["conclusion"][0] and study["gate"]["checked"] == 0
    assert next(iter(change)) in study["gate"]["misses"][0]
    ddpbench("compare", base, write_run(tmp_path / "c", "c", data="/there"), "--max-slowdown", 5)


def test_the_verdict_gives_rank_counts_that_differ(tmp_path):
    eight, four = (write_run(tmp_path / str(n), f"m{n}", world_size=n) for n in (8, 4))
    assert "with 4 ranks against 8 ranks" in as_json("compare", eight, four)["conclusion"][0]
    assert "ranks against" not in conclusion("compare", eight, eight)


@needs_logs
def test_a_log_has_unknown_ranks_and_a_hedged_cause(tmp_path):
    text = conclusion("compare", write_run(tmp_path / "a", "a"), LOGS / "timm_old_8xA100.log")
    assert "with an unknown number of ranks against 8 ranks" in text
    assert "without them; the cause is most likely the loader." in text


def test_measured_stalls_have_a_proven_cause_and_a_lost_share(tmp_path):
    run = write_run(tmp_path / "a", "a", 4, data="/photos")
    assert "; the cause is the loader." in conclusion("report", run)
    (row,) = csv.DictReader(io.StringIO(ddpbench("report", run, "--format", "csv").stdout))
    stalls = as_json("report", run)["machines"][0]["cases"][0]["stalls"]
    assert float(row["lost_share"]) == pytest.approx(stalls["lost_share"], rel=1e-4)


def test_a_cost_names_its_workload_and_synthetic_data(tmp_path):
    runs = [write_run(tmp_path / "a", "a"), write_run(tmp_path / "b", "b", data="/photos")]
    text = conclusion("compare", *runs, "--price", "a=4", "--price", "b=4")
    assert "on a (resnet50; a lower bound, as it ran with no loader)" in text
    assert "on b (resnet50)" in text


def test_cases_that_do_not_pair_name_the_key(tmp_path):
    a = write_sweep(tmp_path / "a", "a", sweep={"batch_size": [64, 128]}, repeats=1)
    b = write_sweep(tmp_path / "b", "b", sweep={"batch_size": [32, 48]}, repeats=1)
    assert "closest case in batch_size (32 against 64)" in conclusion("compare", a, b)


def test_generated_images_pair_with_a_folder(tmp_path):
    a = write_sweep(tmp_path / "a", "a", sweep={"data": ["synthetic", "generated"]}, repeats=1)
    b = write_sweep(tmp_path / "b", "b", sweep={"data": ["synthetic", "/photos"]}, repeats=1)
    assert [
        pair["differences"] for pair in as_json("compare", a, b)["comparisons"][0]["pairs"]
    ] == [
        [],
        [{"what": "data", "baseline": "generated", "other": "/photos"}],
    ]


def test_missing_runs_are_in_the_conclusion(tmp_path):
    a, b = (write_sweep(tmp_path / name, name, sweep={"sync_bn": [False]}) for name in "ab")
    (b / "002" / "result.json").unlink()
    assert "1 of the sweep's 3 runs have no result" in conclusion("compare", a, b)


def test_charts_warn_of_a_short_steps_file(tmp_path):
    run = write_run(tmp_path / "a", "a")
    assert "holds only" not in ddpbench("report", run, "--format", "html").stdout
    lines = (run / "steps.csv").read_text().splitlines(keepends=True)
    (run / "steps.csv").write_text("".join(lines[: 1 + 8 * 10]))
    assert re.search(
        "holds only 10 of .* 40 steps", ddpbench("report", run, "--format=html").stdout
    )


def test_sync_bn_comes_with_where_its_time_counts(tmp_path):
    note = "host synchronisations count under forward and backward"
    plain = write_run(tmp_path / "plain", "box")
    assert note in conclusion("compare", plain, write_run(tmp_path / "sync", "box", sync_bn=True))
    assert note in " ".join(ddpbench("report", tmp_path).stdout.split())
    assert note not in conclusion("compare", plain, plain)


def test_caveats_differ_in_plain_words_and_one_rank_shares_nothing(tmp_path):
    a = write_run(tmp_path / "a", "a", world_size=1, share_gpu=False)
    b = write_run(
        tmp_path / "b", "b", world_size=1, share_gpu=True, fields={"caveats": ["diverged"]}
    )
    assert differences(a, b) == {"loss": ("finite", "not finite")}
