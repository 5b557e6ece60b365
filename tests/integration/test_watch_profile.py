"""`watch --profile` traces a few steps of a user's job."""

import pytest
from program import import_traces
from trace_reader import needs_trace_reader
from watching import causes, job, two_ranks, watch


@needs_trace_reader
@pytest.mark.quiet
def test_the_trace_at_the_end_gives_kernel_tables_and_the_same_ledger(tmp_path):
    command = two_ranks(tmp_path, "ddp", "slow_data=300", "steps=1000")
    done, watched = watch(tmp_path, command, "--profile", "--steps", 3)
    assert [rank["rank"] for rank in watched["profile"]["ranks"]] == [0, 1]
    assert "convolution_backward" in done.stderr and "Warning:" not in done.stderr
    assert watched["summary"]["steps"] == 3 and "after_profiler" not in watched["caveats"]
    traced = import_traces(tmp_path / "traced", tmp_path / "out" / "traces")
    assert traced["summary"]["steps"] == 5 and causes(traced)[0] == causes(watched)[0] == "loader"
    for rank, part in ((0, "peer_wait"), (1, "data_wait")):
        own, read = (result["ranks"][rank]["ledger_ms"][part] for result in (watched, traced))
        assert read == pytest.approx(own, rel=0.05)


@needs_trace_reader
@pytest.mark.long
def test_steps_after_an_early_trace_get_a_caveat(tmp_path):
    _, result = watch(tmp_path, job("steps=30"), "--profile")
    assert result["profile"] and "after_profiler" in result["caveats"]


@pytest.mark.long
def test_a_job_that_ends_first_says_so(tmp_path):
    _, result = watch(tmp_path, job("steps=8"), "--profile")
    assert result["profile"] is None
    assert any("ended before it was traced" in text for text in result["warnings"])


@pytest.mark.long
@pytest.mark.parametrize("step", [3, 10, 13])
def test_the_jobs_own_profiler_comes_first(tmp_path, step):
    done, result = watch(tmp_path, job("steps=30", f"own_profiler={step}"), "--profile")
    assert "aten::sum" in done.stdout and "convolution" not in done.stdout
    assert result["profile"] is None
    assert any("another profiler" in text for text in result["warnings"])
