"""`trend`, the strict gate of `compare`, and which runs count as repeats."""

import csv
import json

import pytest
from fake_fleets import RATE, fleet, host_of, host_result, nights, save
from fake_results import ddpbench


def text_of(*words, status=0):
    return " ".join(ddpbench(*words, status=status).stdout.split())


def json_of(*words, status=0):
    return json.loads(ddpbench(*words, "--format", "json", status=status).stdout)


def test_a_step_is_dated_with_what_changed(tmp_path):
    results = nights([1] * 11 + [0.95] * 5, noise=0.001)
    for night in range(11, 16):
        host_of(results[f"night{night}"])["driver"] = "590.1"
    text = text_of("trend", save(tmp_path, results))
    assert "fell by 5.0% on 2026-03-12" in text and "driver (580.178.04 to 590.1)" in text
    ddpbench("trend", tmp_path, "--max-slowdown", 6)
    report = json_of("trend", tmp_path, "--max-slowdown", 4, status=3)
    (change,) = report["cases"][0]["changes"]
    assert (change["kind"], change["started_at"]) == ("step", "2026-03-12T02:00:00Z")
    rows = csv.DictReader(ddpbench("trend", tmp_path, "--format", "csv").stdout.splitlines())
    assert [int(row["started_at"][8:10]) for row in rows] == list(range(1, 17))


def test_a_drift_is_found_and_report_points_to_trend(tmp_path):
    save(tmp_path, nights([1 - night / 290 for night in range(30)]))
    assert "drifted down by 9.8% between 2026-03-01 and 2026-03-30" in text_of("trend", tmp_path)
    assert "pools runs from 30 days" in text_of("report", tmp_path)


def test_one_bad_night_is_no_step(tmp_path):
    (case,) = json_of("trend", save(tmp_path, nights([1] * 4 + [0.8] + [1] * 4)))["cases"]
    assert [change["kind"] for change in case["changes"]] == ["outlier"]


def test_a_latest_run_that_failed_misses_the_gate(tmp_path):
    results = nights([1] * 3)
    results["night2"] |= {"status": "failed", "summary": None, "machine": {}, "config": {}}
    done = ddpbench("trend", save(tmp_path, results), "--max-slowdown", 5, status=3)
    assert "Its status is failed" in done.stderr


def test_a_gain_that_is_lost_again_misses_the_gate(tmp_path):
    lost = save(tmp_path / "lost", nights([1] * 4 + [1.3] * 4 + [1.04], noise=0))
    done = ddpbench("trend", lost, "--max-slowdown", 5, status=3)
    assert "20% below the 45,500 that it had reached by 2026-03-08" in done.stderr
    lucky = save(tmp_path / "lucky", nights([1] * 4 + [1.3] + [1] * 4))
    ddpbench("trend", lucky, "--max-slowdown", 5)


def test_a_night_of_other_work_does_not_pass_on_the_nights_before(tmp_path):
    results = nights([1] * 5 + [0.5])
    results["night5"]["config"]["data"] = "generated"
    done = ddpbench("trend", save(tmp_path, results), "--max-slowdown", 5, status=3)
    assert "no earlier rate of the same case" in done.stderr
    assert "no loader: This case is not among the newest runs" in done.stdout


@pytest.mark.parametrize("nights_since, status", [(1, 3), (3, 0)])
def test_a_slow_host_fails_the_gate_until_it_has_stopped(tmp_path, nights_since, status):
    save(tmp_path / "a", nights([1] * (5 + nights_since)))
    retired = nights([1] * 4 + [0.9], noise=0)
    for result in retired.values():
        host_of(result)["name"] = "retired"
    save(tmp_path / "b", retired)
    text = text_of("trend", tmp_path, "--max-slowdown", 5, status=status)
    failed = "- Failed: the rate is down by 10%, and the limit is 5%."
    assert text.startswith(failed if status else "- Passed")
    page = ddpbench("trend", tmp_path, "--max-slowdown", 5, "--format", "html", status=status)
    assert ('decision failure"' in page.stdout) == bool(status)


def test_a_damaged_night_hides_no_other_and_does_not_pass(tmp_path):
    save(tmp_path, nights([1] * 6))
    (tmp_path / "night5/result.json").write_text("{")
    assert "steady" in text_of("trend", tmp_path, status=2)
    (tmp_path / "night5/result.json").unlink()
    assert "may hold the latest run" in text_of("trend", tmp_path, "--max-slowdown", 5, status=3)


def test_noisy_nights_are_not_called_steady(tmp_path):
    text = text_of("trend", save(tmp_path, nights([1] * 12, noise=0.06)))
    assert "noise can hide a step or drift" in text and "steady" not in text


def test_hosts_side_by_side_are_series_of_their_own(tmp_path):
    for name, speeds in {"fast": [1] * 4, "slow": [0.5, 0.5, 0.5, 0.4]}.items():
        results = nights(speeds, noise=0)
        for result in results.values():
            result["label"] = host_of(result)["name"] = name
        save(tmp_path / name, results)
    ratios = {case["case"]: case["latest_ratio"] for case in json_of("trend", tmp_path)["cases"]}
    assert ratios == pytest.approx({"slow": 0.8, "fast": 1})


def test_of_many_cases_only_the_one_that_changed_is_described(tmp_path):
    for batch in range(1, 7):
        results = nights([1, 1, 1, 1, 0.9 if batch == 4 else 1], noise=0)
        for result in results.values():
            result["config"]["batch_size"] = batch
        save(tmp_path / str(batch), results)
    text = text_of("trend", tmp_path)
    assert "batch 4: The rate fell by 10%" in text and "5 of 6 cases are steady" in text
    assert text.count("batch") == 1 and "batch 6" in text_of("trend", tmp_path, "--verbose")


def test_two_runs_say_what_changed_and_one_is_refused(tmp_path):
    results = nights([1, 0.8])
    results["night1"]["software"]["libtorch"] = "2.12.0"
    assert "(2.11.0 to 2.12.0)" in text_of("trend", save(tmp_path, results))
    assert "two times or more" in ddpbench("trend", tmp_path / "night0", status=2).stderr


def repeats(folder, speeds, **config):
    results = {f"r{i}": host_result("ci", speed, repeat=i + 1) for i, speed in enumerate(speeds)}
    for result in results.values():
        result["config"] |= config
    return save(folder, results)


STEADY = [0.998, 1, 1.002]


@pytest.mark.parametrize(
    "speeds, config, status, words",
    [
        ([0.988, 0.99, 0.993], {}, 0, ""),
        ([0.898, 0.9, 0.903], {}, 3, "10.0% below"),
        ([0.9, 0.96, 1.02], {}, 4, "Measure more repeats"),
        ([0.94], {}, 4, "a single run"),
        (STEADY, {"precision": "bf16"}, 3, "precision (bf16 against fp16)"),
    ],
)
def test_the_strict_gate(tmp_path, speeds, config, status, words):
    sides = repeats(tmp_path / "before", STEADY), repeats(tmp_path / "after", speeds, **config)
    gate = json_of("compare", *sides, "--strict", status=status)["gate"]
    assert gate["passed"] == (status == 0) and words in " ".join(gate["misses"] + gate["undecided"])


def test_a_doubled_batch_passes_only_the_plain_gate(tmp_path):
    doubled = {f"r{i}": host_result("ci", 1.1 * speed) for i, speed in enumerate(STEADY)}
    for result in doubled.values():
        result["config"]["batch_size"] = result["summary"]["batch_size"] = 256
        result["summary"]["global_batch"] = 2048
    sides = repeats(tmp_path / "before", STEADY), save(tmp_path / "after", doubled)
    ddpbench("compare", *sides, "--max-slowdown", 5)
    assert (
        "batch_size (256 against 128)" in ddpbench("compare", *sides, "--strict", status=3).stderr
    )


def test_copies_of_a_result_give_no_interval(tmp_path):
    a = save(tmp_path / "a", dict.fromkeys("123", host_result("a")))
    b = save(tmp_path / "b", dict.fromkeys("123", host_result("b", 1.02)))
    (pair,) = json_of("compare", a, b)["comparisons"][0]["pairs"]
    assert (pair["ratio"]["ci95"], pair["ratio"]["verdict"]) == (None, "single run")
    assert "a copy of another result is no repeat" in text_of("compare", a, b)


def test_one_label_on_many_hosts_hides_no_bad_one(tmp_path):
    hosts = fleet(6) | {"node04": host_result("node04", 0.88)}
    save(tmp_path, {name: result | {"label": "cluster"} for name, result in hosts.items()})
    assert "pools runs from 6 hosts. node04 is slow" in text_of("report", tmp_path)


@pytest.mark.parametrize(
    "fix, cases",
    [
        (lambda result: host_of(result)["nccl_settings"].update(NCCL_P2P_DISABLE="0"), 2),
        (lambda result: host_of(result)["ranks"][0].update(usable_cores=32), 2),
        (lambda result: result["config"].update(bind_cores=True), 2),
        (lambda result: host_of(result)["nccl_settings"].update(NCCL_DEBUG="INFO"), 1),
    ],
)
def test_a_run_after_a_fix_is_no_repeat_of_the_run_before(tmp_path, fix, cases):
    results = {"before": host_result("box", 0.8), "after": host_result("box")}
    fix(results["after"])
    found = json_of("report", save(tmp_path, results))["machines"][0]["cases"]
    assert len({case["case"] for case in found}) == cases
    assert (max(case["images_per_s"] for case in found) == pytest.approx(RATE)) == (cases == 2)
