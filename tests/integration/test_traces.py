"""The ledger from generated profiler traces, in which the true times are known."""

import json

import pytest
from fake_traces import Job
from program import ddpbench, import_traces, read_steps
from trace_reader import needs_trace_reader

pytestmark = needs_trace_reader

PARTS = "data_wait forward backward optimizer allreduce_exposed sync_bn broadcast peer_wait other"


def train(job, steps=4, load=0.1, transfer=1, synchronise=True, marked=True, first=5):
    """Forward takes 10 ms, backward 20 and the optimizer 2. The last bucket is exposed."""
    for _ in job.steps(steps, marked, first):
        job.load(load)
        job.forward(10)
        job.backward(20, transfer if len(job.ranks) > 1 else None)
        job.optimizer(2)
        if synchronise:
            job.synchronise()
    return job


def read(job, folder, *flags, **how):
    return import_traces(folder / "out", job.write(folder / "traces", **how), *flags)


def assert_ledger(rank, **expected):
    """Parts that are not named must be null, or nearly 0."""
    measured = {part: rank["ledger_ms"][part] or 0 for part in PARTS.split()}
    assert measured == pytest.approx(dict.fromkeys(PARTS.split(), 0) | expected, abs=0.15)


WORK = {"forward": 10, "backward": 20, "optimizer": 2}


def causes(result):
    return [(finding["cause"], finding["ranks"]) for finding in result["findings"]]


@pytest.mark.parametrize("old", [False, True], ids=["newest", "1.9"])
def test_a_slow_loader_on_one_rank_is_peer_wait_on_the_others(tmp_path, old):
    job = train(Job(3, old), load=[0.1, 50, 0.1])
    result = read(job, tmp_path, "--global-batch", 83, packed=old)
    assert (result["source"], result["producer"]) == ("imported", "trace")
    assert result["summary"]["samples_per_s"] == pytest.approx(1000, rel=0.005)
    assert_ledger(result["ranks"][1], **WORK, data_wait=50, allreduce_exposed=1)
    for rank in (0, 2):
        assert_ledger(result["ranks"][rank], **WORK, peer_wait=50, allreduce_exposed=1)
    assert causes(result) == [("loader", [1])]
    assert [rank["arrived_last"] for rank in result["traced"]["ranks"]][1] >= 4
    (kind,) = result["traced"]["collectives"]
    assert (kind["name"], kind["calls"], kind["bytes"]) == ("allreduce", 2, None if old else 4000)
    assert kind["transfer_ms"] == pytest.approx(2, abs=0.01)
    rows = read_steps(tmp_path / "out")
    assert [(row["step"], row["rank"]) for row in rows] == [(s, r) for s in "0123" for r in "012"]
    for row in rows:
        parts = sum(float(row[part] or 0) for part in PARTS.split())
        assert parts == pytest.approx(float(row["step_ms"]), abs=0.001)
        assert row["sync_bn"] == "" and 0 <= float(row["host_wait"]) < 0.1


def test_a_loader_that_the_gpu_hides_is_no_wait(tmp_path):
    """The host runs steps ahead of the GPU, and spends nearly all of its own time in the loader."""
    job = Job()
    job.load(0.1)
    job.forward(30)
    result = read(train(job, load=25, synchronise=False), tmp_path)
    assert_ledger(result["ranks"][0], **WORK)
    assert result["ranks"][0]["host_clock_step_ms"] == pytest.approx(25, abs=0.1)
    assert result["traced"]["ranks"][0]["loader_host_ms"] == pytest.approx(25)
    assert causes(result) == [("compute", [0])]
    assert result["ranks"][0]["ledger_ms"]["allreduce_exposed"] is None


def test_work_from_before_the_trace_is_not_counted(tmp_path):
    job = Job()
    job.ranks[0].compute = 60
    assert_ledger(read(train(job, synchronise=False), tmp_path)["ranks"][0], **WORK)


def test_steps_whose_kernels_the_profiler_dropped_are_left_out(tmp_path):
    job = train(Job(), synchronise=False)
    entries = job.ranks[0].entries
    for kernel in [entry for entry in entries if '"cat": "kernel"' in entry][-6:]:
        entries.remove(kernel)
    result = read(job, tmp_path)
    assert result["summary"]["steps"] == 2
    assert_ledger(result["ranks"][0], **WORK)
    assert any("ends early" in warning for warning in result["warnings"])


def test_a_slow_link_is_exposed_communication(tmp_path):
    """The first bucket has 10 ms of backward to hide in."""
    result = read(train(Job(2), transfer=25), tmp_path)
    for rank in result["ranks"]:
        assert_ledger(rank, **WORK, allreduce_exposed=40, data_wait=0.1)
    assert causes(result) == [("allreduce", [0, 1])]


def test_an_idle_gpu_behind_a_busy_host_is_not_communication(tmp_path):
    job = Job(2)
    for _ in job.steps(3):
        job.load(0.01)
        job.forward(1, host_ms=9)
        with job.backward_node():
            job.collective(8)
            job.operator("aten::mm", 1, host_ms=19)
        job.wait()
        job.optimizer(2)
        job.synchronise()
    result = read(job, tmp_path)
    assert_ledger(result["ranks"][0], forward=10, backward=19, optimizer=2)
    assert result["traced"]["ranks"][0]["host_wait_ms"] == pytest.approx(27, abs=0.15)
    assert causes(result) == [("host_bound", [0, 1])]
    assert result["findings"][0]["cost_ms"] == pytest.approx(27, abs=0.15)


def test_a_slow_gpu_is_a_straggler(tmp_path):
    job = Job(2)
    for _ in job.steps(3):
        job.forward([10, 25])
        job.backward(20, 1)
        job.optimizer(2)
    result = read(job, tmp_path)
    assert_ledger(result["ranks"][0], **WORK, allreduce_exposed=1, peer_wait=15)
    assert causes(result) == [("straggler", [1])]
    assert result["ranks"][0]["ledger_ms"]["data_wait"] is None
    assert result["summary"]["data_wait_ms"]["mean"] is None


@pytest.mark.parametrize("held", [[2], [0, 2]])
def test_missing_ranks_are_named_and_the_link_is_not_blamed(tmp_path, held):
    result = read(train(Job(4), load=[0.1, 50, 0.1, 0.1]), tmp_path, ranks=held)
    assert result["traced"]["missing_ranks"] == sorted({0, 1, 2, 3} - set(held))
    assert "missing_ranks" in result["caveats"]
    assert_ledger(result["ranks"][-1], **WORK, allreduce_exposed=51)
    assert (result["ranks"][-1]["ledger_ms"]["peer_wait"] is None) == (len(held) == 1)
    assert causes(result) == [("unknown", held)]
    assert {int(row["rank"]) for row in read_steps(tmp_path / "out")} == set(held)
    text = ddpbench("report", tmp_path / "out", "--verbose").stdout
    assert ("0-1, 3" if held == [2] else "1, 3") in text.split("Missing ranks")[1][:30]


def test_collectives_are_matched_within_their_group(tmp_path):
    job = Job(4)
    for _ in job.steps(3):
        job.forward(10)
        job.collective([3, 9], "AllGather", groups=[[0, 1], [2, 3]], blocking=True)
        job.backward(20, 1)
        job.optimizer(2)
    ranks = read(job, tmp_path)["ranks"]
    assert_ledger(ranks[0], **WORK, allreduce_exposed=4, peer_wait=6)
    assert_ledger(ranks[3], **WORK, allreduce_exposed=10)


def test_sync_batch_norm_and_the_buffer_broadcast_have_parts_of_their_own(tmp_path):
    job = Job(2)
    for _ in job.steps(3):
        with job.range("DistributedDataParallel.forward"):
            job.collective(0.5, "Broadcast")
            job.wait()
            job.forward(5)
            with job.range("SyncBatchNorm", "cpu_op"):
                job.collective(8, "AllGather", blocking=True)
            job.forward(5)
        job.backward(20, 1)
        job.optimizer(2)
    result = read(job, tmp_path)
    assert_ledger(result["ranks"][1], **WORK, allreduce_exposed=1, sync_bn=8, broadcast=0.5)
    assert causes(result) == [("sync_bn", [0, 1])]


def test_ranks_with_different_collectives_are_taken_alone(tmp_path):
    folder = train(Job(2)).write(tmp_path / "traces")
    file = folder / "worker1.pt.trace.json"
    file.write_text(file.read_text().replace('name": "allreduce"', 'name": "send"'))
    result = import_traces(tmp_path / "out", folder)
    assert [rank["ledger_ms"]["peer_wait"] for rank in result["ranks"]] == [None, None]
    assert any("different collectives" in warning for warning in result["warnings"])


def test_without_a_schedule_the_optimizer_marks_the_steps(tmp_path):
    result = read(train(Job(2), marked=False, load=5), tmp_path)
    assert (result["summary"]["steps"], result["traced"]["steps_from"]) == (3, "optimizer")
    assert_ledger(result["ranks"][0], **WORK, data_wait=5, allreduce_exposed=1)


def test_accumulated_passes_make_one_step(tmp_path):
    job = Job()
    for number in job.steps(9):
        job.forward(10)
        job.backward(20)
        if number % 3 == 1:
            job.optimizer(2)
    result = read(job, tmp_path)
    assert result["summary"]["steps"] == 2
    assert_ledger(result["ranks"][0], forward=30, backward=60, optimizer=2)


def test_a_closure_and_a_prefetch_do_not_move_the_phases(tmp_path):
    job = Job()
    for _ in job.steps(3):
        with job.range("Optimizer.step#Adam.step"):
            job.forward(10)
            job.load(15)
            job.backward(20)
            job.operator("aten::add_", 2)
    for _ in job.steps(1, first=8):
        job.forward(500)
    result = read(job, tmp_path)
    assert result["summary"]["steps"] == 3
    assert_ledger(result["ranks"][0], **WORK, data_wait=5 / 3)


def test_the_kernel_tables_follow_the_launches(tmp_path):
    profile = read(train(Job(2), synchronise=False), tmp_path)["profile"]
    totals = {phase["name"]: phase["totals"] for phase in profile["phases"]}
    for name, ms in {"forward": 10, "backward": 22, "optimizer": 2}.items():
        assert totals[name]["kernel_ms"] == pytest.approx(ms, abs=0.01)
    assert totals["backward"]["tensor_core_ms"] == pytest.approx(20, abs=0.01)
    assert totals["backward"]["communication_ms"] == pytest.approx(2, abs=0.01)


def test_later_traces_of_the_same_ranks_add_their_steps(tmp_path):
    train(Job(2), steps=2, first=20).write(tmp_path / "traces", name="later")
    result = read(train(Job(2)), tmp_path)
    assert (result["summary"]["steps"], result["traced"]["files"]) == (6, 4)


def test_report_and_compare_take_traces(tmp_path):
    fast = train(Job(2)).write(tmp_path / "fast")
    slow = train(Job(2), load=[0.1, 33.2]).write(tmp_path / "slow", packed=True)
    text = ddpbench("report", *slow.iterdir()).stdout
    assert text == ddpbench("report", slow).stdout and "loader" in text
    assert "rank 1, step 3" in ddpbench("report", slow, "--format", "html").stdout
    done = ddpbench("compare", fast, slow, "--global-batch", 64, "--format", "json")
    (pair,) = json.loads(done.stdout)["comparisons"][0]["pairs"]
    assert pair["ratio"]["value"] == pytest.approx(0.5, abs=0.01)
