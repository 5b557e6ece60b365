"""The first screen of a comparison: which machine is faster, why, and which is cheaper."""

import datetime
import json
import math
import re

import pytest
from fake_fleets import host_result, save
from fake_results import ddpbench, write_run, write_sweep
from program import SAMPLES

H100, H200 = "NVIDIA H100 80GB HBM3", "NVIDIA H200"
REAL = SAMPLES / "results"
ONE_CASE = {"precision": ["fp16"]}
EPOCHS_90 = 90 * 1_281_167


def edit_runs(folder, change):
    for file in folder.rglob("result.json"):
        result = json.loads(file.read_text())
        change(result)
        file.write_text(json.dumps(result))
    return folder


def machine(folder, speed=1.0, *, gpu=H100, tflops=700, memory=3000, mhz=1980, cores=16, **options):
    """A sweep on one GPU, with the rates of its hardware."""

    def equip(result):
        host, rank = result["machine"]["hosts"][0], result["ranks"][0]
        host["gpus"][0]["name"] = rank["gpu"] = gpu
        host["ranks"] = [{"rank": 0, "affinity": "0", "affinity_cores": 1, "usable_cores": cores}]
        rank["telemetry"]["sm_clock_mhz"] = {"mean": mhz, "min": mhz, "max": mhz}
        device = {"rank": 0, "matrix_tflops": {"fp16": tflops}, "memory_gb_per_s": memory}
        decoder = {"host": "node-0", "ranks": 1, "workers": 1, "decode_images_per_s": 400 * cores}
        result["rates"] = {"devices": [device], "hosts": [decoder], "seconds": 3}
        result.update(repeat=1, started_at="2025-03-04T10:00:00Z")

    options = {"sweep": ONE_CASE, "world_size": 1} | options
    return edit_runs(write_sweep(folder, folder.name, speed, **options), equip)


def lengthen(result, part, ms):
    summary = result["summary"]
    for rank in result["ranks"]:
        rank["ledger_ms"][part] += ms
    summary["step_ms"] = {name: value + ms for name, value in summary["step_ms"].items()}
    summary["images_per_s"] = 1000 * summary["global_batch"] / summary["step_ms"]["mean"]


def decision(*arguments):
    return json.loads(ddpbench("compare", *arguments, "--format", "json").stdout)["decision"]


def first_screen(*arguments):
    return " ".join(ddpbench("compare", *arguments).stdout.split())


def shares(*arguments):
    """Each cause's share of the gap. The factors must multiply to the ratio."""
    (speed,) = decision(*arguments)["models"][0]["speeds"]
    effects = {reason["cause"]: math.log(reason["factor"]) for reason in speed["reasons"]}
    gap = math.log(speed["ratio"]["value"])
    assert sum(effects.values()) == pytest.approx(gap)
    return {cause: effect / gap for cause, effect in effects.items() if abs(effect / gap) > 0.05}


def test_faster_memory_is_named_with_its_figures(tmp_path):
    sides = machine(tmp_path / "old"), machine(tmp_path / "new", 1.2, gpu=H200, memory=4300)
    assert list(shares(*sides)) == ["memory_bandwidth"]
    text = first_screen(*sides)
    assert re.search(
        r"- new trains (19|20)% faster than old\. - new is cheaper only if it costs less than "
        r"1\.(19|20) times as much per hour as old\. - The gap in speed is more than noise",
        text,
    )
    assert "new has more memory bandwidth (4,300 against 3,000 GB/s, as measured)" in text
    assert len(ddpbench("compare", *sides).stdout.splitlines()) < 50
    assert "Reasons, case by case" not in text
    assert "Reasons, case by case" in first_screen(*sides, "--verbose")


def test_a_rate_explains_no_more_than_its_lead(tmp_path):
    sides = machine(tmp_path / "old"), machine(tmp_path / "new", 2, gpu=H200, memory=3300)
    # 10% more bandwidth saves 9% of the time, and the time falls by half.
    expected = {"memory_bandwidth": 0.18, "unexplained": 0.82}
    assert shares(*sides) == pytest.approx(expected, abs=0.02)
    assert "leave about 80% of the gap unexplained" in first_screen(*sides)
    slower = machine(tmp_path / "odd", 0.8, gpu=H200, memory=4300)
    assert list(shares(sides[0], slower)) == ["unexplained"]


def test_a_model_that_is_bound_by_arithmetic_gains_from_the_matrix_rate(tmp_path):
    sides = machine(tmp_path / "old"), machine(tmp_path / "new", 1.5, tflops=1050, memory=4500)
    for side in sides:
        # 128 such samples take 96 ms at 700 TFLOP/s, of 121 ms of work.
        edit_runs(side, lambda result: result["summary"].update(gflop_per_image=525))
    expected = {"matrix_rate": 0.8, "memory_bandwidth": 0.2}
    assert shares(*sides) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("data", [["generated"], ["synthetic", "generated"]])
def test_a_host_starved_of_cores_is_blamed_on_the_loader(tmp_path, data):
    def starve(result):
        if result["config"]["data"] == "generated":
            lengthen(result, "data_wait", 150)
            lengthen(result, "forward", 20)  # The workers also slow the thread that launches.
            result["ranks"][0]["telemetry"]["sm_clock_mhz"]["mean"] = 1400  # An idle GPU's falls.

    good = machine(tmp_path / "good", sweep={"data": data})
    starved = edit_runs(machine(tmp_path / "starved", cores=2, sweep={"data": data}), starve)
    found = shares(good, starved)
    assert found["loader"] > (0.98 if len(data) == 2 else 0.85)
    assert set(found) <= {"loader", "unexplained"}
    text = first_screen(good, starved)
    assert re.search(r"Why: starved loses 5\d% of its time to the data loader", text)
    assert "cores per rank: 2 against 16" in text and "800 against 6,400 images/s" in text


def test_the_same_gpu_is_slowed_by_its_clock_or_its_software(tmp_path):
    base = machine(tmp_path / "base")
    hot = machine(tmp_path / "hot", 0.8, mhz=1500, tflops=560)
    assert list(shares(base, hot)) == ["clocks"]
    assert "lower clock (1,500 against 1,980 MHz)" in first_screen(base, hot)
    old = machine(tmp_path / "old", 0.8, fields={"software": {"libtorch": "2.4.0", "cuda": "12.6"}})
    assert list(shares(base, old)) == ["software"]
    assert "libtorch version 2.4.0 against 2.11.0" in first_screen(base, old)


def test_other_settings_are_never_credited_to_the_gpu(tmp_path):
    other = machine(tmp_path / "b", gpu=H200, memory=4300, channels_last=True)
    assert list(shares(machine(tmp_path / "a"), other)) == ["unexplained"]


def test_more_ranks_are_a_reason_of_their_own(tmp_path):
    four, eight = (write_run(tmp_path / str(n), f"m{n}", world_size=n) for n in (4, 8))
    assert list(shares(four, eight)) == ["gpu_count"]
    assert "The speed is not certain: a side has only one run" in first_screen(four, eight)


def test_equal_machines_get_no_winner_and_no_reason(tmp_path):
    sides = [machine(tmp_path / name, sweep={"precision": ["fp32", "fp16"]}) for name in "ab"]
    text = first_screen(*sides, "--price", "a=3", "--price", "b=3")
    assert "b and a show no clear difference in speed" in text and "Why" not in text
    assert "cost about the same" in text


@pytest.mark.parametrize("speeds, doubt", [([1, 0.85, 1.15], "vary too much"), ([1], "too few")])
def test_costs_that_the_runs_cannot_tell_apart_are_not_called_the_same(tmp_path, speeds, doubt):
    for label, side in {"a": [1, 1.01, 0.99], "b": speeds}.items():
        save(tmp_path / label, {str(speed): host_result(label, speed) for speed in side})
    text = first_screen(tmp_path / "a", tmp_path / "b", "--price", "a=10", "--price", "b=13.5")
    assert re.search(rf"a looks 2[67]% cheaper: [^-]* {doubt} to be sure", text)


def test_the_faster_machine_can_be_the_dearer_one(tmp_path):
    sides = machine(tmp_path / "old"), machine(tmp_path / "new", 1.2, gpu=H200, memory=4300)
    prices = ["--price", "old=2", "--price", "new=3"]
    report = json.loads(ddpbench("compare", *sides, *prices, "--format", "json").stdout)
    rates = [side["cases"][0]["images_per_s"] for side in report["machines"]]
    for run, rate, price in zip(report["decision"]["models"][0]["training"], rates, (2, 3)):
        hours = EPOCHS_90 / rate / 3600
        assert [run["hours"], run["cost"], run["gpu_kwh"]] == pytest.approx(
            [hours, hours * price, hours * 0.28]
        )
    today = datetime.datetime.now(datetime.timezone.utc).date()
    text = first_screen(*sides, *prices)
    assert re.search(r"old is 2[01]% cheaper: training on 115 million images", text)
    assert f"its price is below {2 * rates[1] / rates[0]:.2f} per hour" in text
    assert f"as given on {today.year}-" in text and "Measured on 2025-03-04" in text
    assert "lower bound" in text
    (smaller, _) = decision(*sides, "--train-samples", "1e6")["models"][0]["training"]
    assert smaller["hours"] == pytest.approx(1e6 / rates[0] / 3600) and smaller["cost"] is None
    assert "give a price for new too" in first_screen(*sides, *prices[:2])


def test_each_model_has_its_own_verdict_and_a_language_model_is_priced_in_tokens(tmp_path):
    def count_tokens(result):
        summary = result["summary"]
        summary.update(unit="sequences", samples_per_s=summary.pop("images_per_s"))
        summary["tokens_per_s"] = 1024 * summary["samples_per_s"]

    for label, speeds in {"a": (1, 1), "b": (1.5, 0.8)}.items():
        for workload, speed in zip(["resnet50", "gpt2"], speeds):
            write_sweep(
                tmp_path / label / workload, label, speed, sweep=ONE_CASE, workload=workload
            )
        edit_runs(tmp_path / label / "gpt2", count_tokens)
    text = first_screen(tmp_path / "a", tmp_path / "b", "--price", "a=1", "--price", "b=1")
    assert "No machine is clearly the fastest on every model" in text
    assert re.search(r"resnet50: b trains 4\d% faster than a \(95% interval", text)
    assert re.search(r"gpt2: b trains (19|20)% slower than a \(95% interval", text)
    assert re.search(r"gpt2: a is \d+% cheaper: training on 10 billion tokens", text)


def test_a_case_that_one_machine_cannot_run_is_on_the_first_screen(tmp_path):
    big, small = (machine(tmp_path / n, sweep={"batch_size": [64, 512]}) for n in ("big", "small"))

    def run_out(result):
        if result["config"]["batch_size"] == 512:
            result.update(status="out_of_memory", summary=None)

    assert "batch 512 (out_of_memory on small)" in first_screen(big, edit_runs(small, run_out))


def test_a_lead_in_a_slow_setting_does_not_make_the_winner(tmp_path):
    def slow_down(ms):
        return lambda result: lengthen(result, "backward", ms[result["config"]["precision"]])

    sweep = {"precision": ["fp32", "fp16"]}
    a = edit_runs(machine(tmp_path / "a", sweep=sweep), slow_down({"fp32": 400, "fp16": 0}))
    b = edit_runs(machine(tmp_path / "b", sweep=sweep), slow_down({"fp32": 100, "fp16": 20}))
    text = first_screen(a, b)
    assert re.search(r"- b trains \d+% slower than a\..* for the fastest case \(fp16", text)
    assert re.search(r"in another case \(fp32\), b ran [^-]*fast", text)
    c = edit_runs(machine(tmp_path / "c", sweep=sweep), slow_down({"fp32": 800, "fp16": 100}))
    assert re.search(
        r"each machine's fastest case, a ran \d+% faster than b", first_screen(c, a, b)
    )


@pytest.mark.parametrize("status, cheaper", [("unsupported", "new"), ("failed", "old")])
def test_a_case_beyond_one_machine_counts_for_the_other(tmp_path, status, cheaper):
    def only_in_fp32(result):
        if result["config"]["precision"] == "fp16":
            result.update(status=status, summary=None)

    def slow_in_fp32(result):
        lengthen(result, "backward", 200 * (result["config"]["precision"] == "fp32"))

    sweep = {"precision": ["fp32", "fp16"]}
    old, new = (edit_runs(machine(tmp_path / n, sweep=sweep), slow_in_fp32) for n in ("old", "new"))
    text = first_screen(edit_runs(old, only_in_fp32), new, "--price", "old=1", "--price", "new=1.5")
    assert re.search(rf"{cheaper} is \d+% cheaper", text)


def test_a_price_for_idle_gpus_is_questioned(tmp_path):
    def add_gpus(result):
        host = result["machine"]["hosts"][0]
        host["gpus"] = host["gpus"][:1] * 8

    sides = machine(tmp_path / "one"), edit_runs(machine(tmp_path / "box"), add_gpus)
    text = first_screen(*sides, "--price", "one=2", "--price", "box=16")
    assert "! box used only 1 of its 8 GPUs" in text and "one used only" not in text


def test_two_machines_in_one_argument_are_not_blamed_on_the_loader(tmp_path):
    sweep = {"data": ["synthetic", "generated"]}
    old = machine(tmp_path / "all/a", sweep=sweep)
    machine(tmp_path / "all/b", 1.3, gpu=H200, memory=4300, sweep=sweep)
    assert list(shares(old, tmp_path / "all")) == ["memory_bandwidth"]
    assert "and the verdict mixes them" in first_screen(old, tmp_path / "all")


def hardware_test(folder, *devices, gpu="NVIDIA A40"):
    """As `machine --measure` writes it. Each device is its fp16 TFLOP/s and its GB/s."""
    rates = [
        {"rank": rank, "matrix_tflops": {"fp16": tflops}, "memory_gb_per_s": memory}
        for rank, (tflops, memory) in enumerate(devices)
    ]
    fields = {"summary": None, "caveats": [], "rates": {"devices": rates, "seconds": 3}}
    write_run(folder, folder.name, world_size=len(devices), fields=fields)
    return edit_runs(folder, lambda result: [rank.update(gpu=gpu) for rank in result["ranks"]])


@pytest.mark.parametrize(
    "devices, gpu, words",
    [
        ([(115, 580)], "NVIDIA A40", "looks normal. Its fp16 matrix rate is 115 TFLOP/s, which is"),
        ([(60, 580)], "NVIDIA A40", "slow: its fp16 matrix rate is 60.0 TFLOP/s, only 40% of"),
        ([(115, 348)], "NVIDIA A40", "348 GB/s, only 50% of the datasheet's 696"),
        ([(115, 580), (98, 580), (117, 580)], "NVIDIA A40", "rank 1 on node-0 is slow"),
        ([(115, 580)], "NVIDIA Z1", "cannot say whether the NVIDIA Z1 is normal"),
        ([(115, 580), (115, None)], "NVIDIA A40", "a rate is missing"),
    ],
)
def test_a_gpu_is_set_against_its_datasheet_and_its_peers(tmp_path, devices, gpu, words):
    folder = hardware_test(tmp_path / "box", *devices, gpu=gpu)
    text = " ".join(ddpbench("report", folder).stdout.split())
    assert words in text and ("looks normal" in text) == ("looks normal" in words)


def test_two_hardware_tests_compare(tmp_path):
    a, b = hardware_test(tmp_path / "a", (100, 500)), hardware_test(tmp_path / "b", (120, 550))
    assert "b has 1.20x the fp16 matrix rate and 1.10x the memory bandwidth" in first_screen(a, b)


def test_a_faulty_gpu_in_a_sweep_is_on_the_first_screen(tmp_path):
    text = first_screen(machine(tmp_path / "a"), machine(tmp_path / "b", 0.7, memory=1700))
    assert "! b: The GPU of rank 0 on node-0 is slow: its memory bandwidth is 1,700 GB/s" in text


def test_a_watched_job_and_a_run_stand_side_by_side(tmp_path):
    def as_watched(result):
        result["config"] = {"workload": "train.py", "engine": "pytorch", "parallel": "ddp"}
        result.update(producer="watch", caveats=[], watched={"command": [], "total_steps": 40})
        lengthen(result, "data_wait", 60)

    job, run = (write_run(tmp_path / n, n, world_size=1, data="/photos") for n in ("job", "run"))
    edit_runs(job, as_watched)
    edit_runs(tmp_path, lambda result: result["summary"].update(parameters=25_557_032))
    text = first_screen(job, run)
    assert "ms per step job run difference" in text and "data wait 60.2 0.2 -60.0" in text
    assert "Why: job loses 33% of its time to the data loader" in text
    assert "The runs also differ in engine, which" in text and "models differ" not in text
    edit_runs(job, lambda result: result["summary"].update(parameters=11_689_512))
    assert "The models differ (resnet50 against train.py)" in first_screen(job, run)


@pytest.mark.skipif(not REAL.is_dir(), reason=f"the sample results are not in {REAL}")
def test_released_sweeps_are_explained_by_the_datasheets():
    text = first_screen(REAL / "h100", REAL / "h200")
    assert "h200 trains 15% faster than h100. - With the fastest settings, h200 is cheaper" in text
    assert "only if it costs less than 1.08 times as much per hour as h100" in text
    assert "from +7.5% (fp16, JPEG files) to +22% (fp32, JPEG files)" in text
    assert re.search(r"fastest case\] h100 #+ 1\.00x h200 #+ 1\.08x", text)
    assert "more memory bandwidth (4,800 against 3,350 GB/s, by the datasheets)" in text
    assert "(fp16, JPEG files), h200 ran 7.5% faster than h100: 4,859 against 4,518" in text
    assert text.count("ceiling") == 1 and "tuned" not in text
