"""The ledger on real ranks: it adds up, and a planted delay lands in the right part alone."""

import pytest
from program import DEVICE, TIMED, run, sweep
from pytest import approx

pytestmark = pytest.mark.quiet

ON_GPU = DEVICE == "cuda"
# Ranks that share a GPU take turns at it, which blurs times by tens of milliseconds.
DELAY_MS = 500 if ON_GPU else 300
SHAPE = TIMED | {"timed_layers": 4, "timed_forward_ms": 40, "timed_backward_ms": 80}
STEPS = {"bucket_mib": 0.2, "warmup": 2, "steps": 4 if ON_GPU else 6}
PARTS = {"data": "data_wait", "forward": "forward", "backward": "backward"}
DELAYS = [(phase, rank) for phase in PARTS for rank in (0, 1)] + [("allreduce", 0)]
# The number of ranks, and whether they use SyncBatchNorm.
JOBS = [(2, False), (2, True)] if ON_GPU else [(2, False), (3, True)]
LONG_JOBS = [] if ON_GPU else [(2, True), (3, False)]


@pytest.fixture(
    scope="module",
    params=[*JOBS, *(pytest.param(job, marks=pytest.mark.long) for job in LONG_JOBS)],
    ids=str,
)
def runs(request, tmp_path_factory):
    """A clean run under None, and a run for each delay."""
    ranks, sync_bn = request.param
    injections = [f"rank={rank},phase={phase},ms={DELAY_MS}" for phase, rank in DELAYS]
    settings = SHAPE | STEPS | {"sync_bn": sync_bn}
    results = sweep(
        tmp_path_factory.mktemp("ledger"), settings, {"inject": [None, *injections]}, ranks
    )
    return dict(zip([None, *DELAYS], results))


def check_adds_up(result):
    for rank in result["ranks"]:
        parts = {part: ms for part, ms in rank["ledger_ms"].items() if ms is not None}
        assert sum(parts.values()) == approx(rank["host_clock_step_ms"], rel=0.01)
        assert abs(parts["other"]) < 0.03 * rank["step_ms"]["mean"]
        assert min(parts.values()) > -0.01


def test_the_parts_add_up_to_the_host_clock(runs):
    for result in runs.values():
        check_adds_up(result)
        assert result["summary"]["replicas_agree"] is True


@pytest.mark.parametrize(("phase", "late"), DELAYS)
def test_a_delay_grows_its_own_part_only(runs, phase, late):
    assert "injected" in runs[phase, late]["caveats"]
    for clean, slow in zip(runs[None]["ranks"], runs[phase, late]["ranks"]):
        growth = slow["step_ms"]["mean"] - clean["step_ms"]["mean"]
        assert growth > DELAY_MS / 2
        if phase == "allreduce":
            right = "allreduce_exposed"
        else:
            right = PARTS[phase] if slow["rank"] == late else "peer_wait"
        grown = {
            p: ms - clean["ledger_ms"][p] for p, ms in slow["ledger_ms"].items() if ms is not None
        }
        own = grown.pop(right)
        stray = max(grown, key=lambda part: abs(grown[part]))
        print(f"step +{growth:.0f}, {right} +{own:.0f}, {stray} {grown[stray]:+.1f}")
        assert own == approx(growth, rel=0.1)
        assert abs(grown[stray]) < growth / 10, stray


def test_slow_buckets_are_all_reduce_even_where_sync_bn_waits_for_them(runs):
    clean, slow = runs[None], runs["allreduce", 0]
    assert slow["allreduce"]["total_ms"] - clean["allreduce"]["total_ms"] == approx(
        DELAY_MS, rel=0.1
    )
    for before, after in zip(clean["ranks"], slow["ranks"]):
        if clean["config"]["sync_bn"]:
            assert after["sync_bn_queued_ms"] > DELAY_MS / 4
            assert after["ledger_ms"]["sync_bn"] == approx(
                before["ledger_ms"]["sync_bn"], abs=DELAY_MS / 20
            )
        else:
            assert after["ledger_ms"]["sync_bn"] is None and after["sync_bn_queued_ms"] is None


def test_backward_hides_the_transfers_that_fit_beside_it(tmp_path):
    settings = (
        SHAPE | STEPS | {"timed_backward_ms": 800, "inject": "phase=allreduce,ms=400", "steps": 3}
    )
    allreduce = run(tmp_path, settings, ranks=2)["allreduce"]
    # Each of four 100 ms transfers hides behind the next layer, apart from the last.
    assert allreduce["total_ms"] >= 400
    assert 100 <= allreduce["exposed_ms"] < 200
    large = [bucket for bucket in allreduce["buckets"] if bucket["bytes"] > 100_000]
    assert [bucket["ready_ms"] for bucket in large] == approx([200, 400, 600, 800], abs=60)


@pytest.mark.skipif(ON_GPU, reason="eight ranks on one GPU take seconds per step")
def test_one_stalled_rank_of_eight(tmp_path):
    result = run(tmp_path, SHAPE | STEPS | {"inject": "rank=5,phase=data,ms=500"}, ranks=8)
    check_adds_up(result)
    for rank in result["ranks"]:
        part = "data_wait" if rank["rank"] == 5 else "peer_wait"
        assert rank["ledger_ms"][part] == approx(500, rel=0.1)
        assert rank["ledger_ms"]["allreduce_exposed"] < 50


def test_a_real_model_with_accumulation_adds_up(tmp_path):
    settings = {"workload": "resnet18", "batch_size": 4, "image_size": 64, "accumulate": 2}
    result = run(tmp_path, settings | {"sync_bn": True, "warmup": 2, "steps": 4}, ranks=2)
    check_adds_up(result)
    assert result["summary"]["global_batch"] == 16
    assert result["allreduce"]["sync_bn_collectives"] == 2 * 2 * 20
    assert result["allreduce"]["bytes_per_step"] == 4 * 11_689_512
