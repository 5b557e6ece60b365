"""profile, timers and metrics_every on real ranks."""

import json
import os
import sysconfig
from collections import defaultdict
from pathlib import Path

import pytest
from program import (
    DEVICE,
    QUICK,
    ddpbench,
    execute,
    flags,
    import_traces,
    read_result,
    read_steps,
    read_sweep,
    run,
)
from trace_processor import trace_processor
from trace_reader import needs_trace_reader

pytestmark = pytest.mark.quiet

SMALL = {"workload": "resnet18", "data": "synthetic", "batch_size": 2, "image_size": 32}
SMALL |= {"warmup": 2, "steps": 3, "profile": True, "cudnn_benchmark": False}
SLOW_LAYER = "layer2.1.conv1"
# A trace that Perfetto reads only in part still loads, so its complaints are checked too.
COMPLAINTS = "select name from stats where severity in ('error', 'data_loss') and value > 0"
STEPS_PER_PROCESS = """
select process.name, count(*) from slice
join thread_track on track_id = thread_track.id join thread using (utid) join process using (upid)
where category = 'step' group by upid order by 1
"""


@pytest.fixture(scope="module")
def two_ranks(tmp_path_factory):
    out = tmp_path_factory.mktemp("profile") / "out"
    run(out, SMALL | {"inject": f"rank=1,layer={SLOW_LAYER},ms=300"}, ranks=2)
    return out


def test_kernels_belong_to_phases_and_layers(two_ranks):
    result = read_result(two_ranks)
    profile = result["profile"]
    assert len(read_steps(two_ranks)) == 2 * result["summary"]["steps"] == 6
    assert [rank["rank"] for rank in profile["ranks"]] == [0, 1]
    phases = {phase["name"]: phase["totals"]["kernel_ms"] for phase in profile["phases"]}
    assert min(phases[name] for name in ("forward", "backward", "optimizer")) > 0
    shown = profile["ranks"][profile["rank"]]["totals"]
    assert sum(phases.values()) == pytest.approx(shown["kernel_ms"])
    assert (shown["gap_ms"] is None) == (DEVICE == "cpu")
    layers = {layer["name"]: layer for layer in profile["layers"]}
    convolutions = [name for name in layers if "conv" in name or name.endswith("downsample.0")]
    assert len(convolutions) == 20 and all(layers[name]["backward_ms"] for name in convolutions)
    for name, layer in layers.items():
        kernels = " ".join(kernel["name"] for kernel in layer["top_kernels"])
        assert name in convolutions or "convolution" not in kernels
    assert (profile["rank"], profile["layers"][0]["name"]) == (1, SLOW_LAYER)


def test_compare_lists_a_planted_slow_layer_first(tmp_path):
    run(tmp_path / "a", SMALL)
    run(tmp_path / "b", SMALL | {"inject": f"layer={SLOW_LAYER},ms=100"})
    both = (tmp_path / "a", tmp_path / "b")
    report = json.loads(ddpbench("compare", *both, "--format", "json").stdout)
    first = report["comparisons"][0]["pairs"][0]["slower_layers"][0]
    assert first["layer"] == SLOW_LAYER
    assert first["ms"] - first["baseline_ms"] == pytest.approx(100, rel=0.2)
    section = ddpbench("compare", *both, "--verbose").stdout.split("Layers that got slower")[1]
    print(section[:2500])
    assert section.split("layer2.")[1].startswith("1.conv1")
    assert ("occupy" if DEVICE == "cpu" else "spin") in section


def test_the_trace_holds_all_ranks_and_its_slices_nest(two_ranks):
    events = json.loads((two_ranks / "trace.json").read_text())["traceEvents"]
    names = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    steps = [names[event["pid"]] for event in events if event.get("cat") == "step"]
    assert steps == ["rank 0 host"] * 3 + ["rank 1 host"] * 3
    open_until = defaultdict(list)
    for event in (event for event in events if event["ph"] == "X"):
        begin, ends = round(1000 * event["ts"]), open_until[event["tid"]]
        while ends and ends[-1] <= begin:
            ends.pop()
        ends.append(begin + round(1000 * event["dur"]))
        assert begin >= 0 and ends[-1] == min(ends), event


@needs_trace_reader
def test_the_trace_gives_the_ledger_and_the_kernel_tables_of_its_run(two_ranks, tmp_path):
    measured = read_result(two_ranks)
    traced = import_traces(tmp_path, two_ranks / "trace.json")
    assert traced["summary"]["steps"] == 3 and traced["traced"]["missing_ranks"] == []
    for own, read in zip(measured["ranks"], traced["ranks"], strict=True):
        assert [ms is None for ms in read["ledger_ms"].values()] == [
            ms is None for ms in own["ledger_ms"].values()
        ]
    # The trace is of later steps, so only the planted delay is the same.
    slow, waiting = (traced["ranks"][rank]["ledger_ms"] for rank in (1, 0))
    assert slow["forward"] > 300 > waiting["forward"] and waiting["peer_wait"] > 150
    assert [bucket["bytes"] for bucket in traced["allreduce"]["buckets"]] == [
        bucket["bytes"] for bucket in measured["allreduce"]["buckets"]
    ]
    layers = [
        {layer["name"]: layer["backward_ms"] or 0 for layer in result["profile"]["layers"]}
        for result in (measured, traced)
    ]
    assert layers[1] == pytest.approx(layers[0], abs=0.001)


@needs_trace_reader
@pytest.mark.quiet
def test_the_ledger_from_the_trace_agrees_with_the_measured_one(tmp_path):
    settings = QUICK | {"timed_forward_ms": 100, "timed_backward_ms": 200, "steps": 3}
    settings |= {"profile": True, "inject": "rank=1,phase=data,ms=150"}
    measured = run(tmp_path / "run", settings, ranks=2)
    traced = import_traces(tmp_path / "out", tmp_path / "run/trace.json")
    for own, read in zip(measured["ranks"], traced["ranks"], strict=True):
        for part, ms in own["ledger_ms"].items():
            expected = None if ms is None else pytest.approx(ms, rel=0.05, abs=5)
            assert read["ledger_ms"][part] == expected, part


def test_the_trace_loads_whole_in_perfetto(two_ranks, tmp_path):
    trace = (two_ranks / "trace.json").read_bytes()
    slices = [event for event in json.loads(trace)["traceEvents"] if event["ph"] == "X"]
    with trace_processor(trace, tmp_path) as query:
        assert query(COMPLAINTS) == []
        assert query(STEPS_PER_PROCESS) == [("rank 0 host", 3), ("rank 1 host", 3)]
        assert query("select count(*) from slice") == [(len(slices),)]
        slow = f"select count(*) from slice where name = '{SLOW_LAYER}' and dur > 300e6"
        assert query(slow) == [(3,)]


def test_perfetto_complains_of_slices_that_overlap(two_ranks, tmp_path):
    trace = json.loads((two_ranks / "trace.json").read_text())
    step = next(event for event in trace["traceEvents"] if event.get("cat") == "step")
    trace["traceEvents"].append(step | {"ts": step["ts"] + step["dur"] / 2})
    with trace_processor(json.dumps(trace).encode(), tmp_path) as query:
        assert query(COMPLAINTS) == [("slice_drop_overlapping_complete_event",)]


def test_timers_find_a_planted_delay_in_its_phase(tmp_path):
    settings = QUICK | {"timers": True, "metrics_every": 2, "inject": "layer=3,ms=200", "steps": 4}
    result = run(tmp_path, settings)
    rows = {row.pop("phase"): row for row in result["timers"]["phases"]}
    assert list(rows)[:5] == ["data", "forward", "metrics", "optimizer", "backward"]
    for column in ("synchronised_ms", "kernels_ms", "unsynchronised_ms"):
        total = sum(row[column] or 0 for row in rows.values())
        assert total == pytest.approx(result["timers"]["total"][column])
        assert total == pytest.approx(result["summary"]["step_ms"]["mean"], rel=0.3)
    assert rows["forward"]["synchronised_ms"] > 200 and rows["forward"]["kernels_ms"] > 200
    # On a GPU the host runs ahead, and the first read of a metric gets the blame.
    assert rows["forward" if DEVICE == "cpu" else "metrics"]["unsynchronised_ms"] > 150
    assert result["profile"] is None and not (tmp_path / "trace.json").exists()
    assert "unsynchronised" in ddpbench("report", tmp_path).stdout


def test_waiting_for_a_late_rank_is_not_the_cost_of_metrics(tmp_path):
    settings = QUICK | {"metrics_every": 2, "inject": "rank=1,phase=forward,ms=150"}
    run(tmp_path, settings, ranks=2)
    rows = [row for row in read_steps(tmp_path) if row["rank"] == "0"]
    assert [row["metrics"] != "" for row in rows] == [False, True] * 3
    for row in rows[1::2]:
        assert 0 < float(row["metrics"]) < 50 and float(row["peer_wait"]) > 100
        assert abs(float(row["other"])) < 20


def test_each_case_of_a_sweep_is_profiled_without_complaint(tmp_path):
    done = ddpbench("sweep", "--repeats", 2, "--out", tmp_path, *flags(QUICK | {"profile": True}))
    assert done.returncode == 0 and "ERROR" not in done.stderr, done.stderr
    results = read_sweep(tmp_path)
    assert [len(result["profile"]["layers"]) for result in results] == [16, 16]
    assert ("after_profiler" in results[1]["caveats"]) == (DEVICE == "cuda")


def test_a_layer_that_the_model_lacks_is_refused(tmp_path):
    settings = SMALL | {"inject": "layer=layer2.1.cnov1,ms=1"}
    done = ddpbench("run", "--out", tmp_path / "out", *flags(settings))
    assert done.returncode == 2 and "'layer2.1.cnov1', which the model lacks" in done.stderr


def test_steps_and_phases_are_nvtx_ranges(tmp_path):
    headers = list(Path(sysconfig.get_path("purelib")).glob("nvidia/*/include/nvtx3"))
    if not headers:
        pytest.skip("needs NVTX's headers, which come with PyTorch's CUDA wheel")
    tool, log = tmp_path / "log_nvtx.so", tmp_path / "ranges"
    source = Path(__file__).with_name("log_nvtx.c")
    built = execute("cc", "-shared", "-fPIC", "-I", headers[0].parent, "-o", tool, source)
    assert built.returncode == 0, built.stderr
    env = os.environ | {"NVTX_INJECTION64_PATH": str(tool), "NVTX_LOG": str(log)}
    settings = QUICK | {"warmup": 1, "steps": 2}
    assert ddpbench("run", "--out", tmp_path / "out", *flags(settings), env=env).returncode == 0
    # The first range of the optimizer clears the gradients.
    phases = "(data()forward()optimizer()backward()optimizer())"
    assert log.read_text() == "warm-up" + phases + 2 * ("measured" + phases)
