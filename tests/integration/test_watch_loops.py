"""`watch` counts the right samples, however a loop uses its DataLoaders."""

import sys

import pytest
from program import REPO, ddpbench, mpirun
from watching import watch


def loop(name):
    return [sys.executable, REPO / "tests" / "jobs" / "loops.py", name]


def samples_per_step(result):
    summary = result["summary"]
    return summary["samples_per_s"] * summary["step_ms"]["mean"] / 1000


def test_validation_within_a_step_does_not_count_as_training(tmp_path):
    _, result = watch(tmp_path, loop("validates_in_the_step"))
    assert samples_per_step(result) == pytest.approx(4)
    assert result["watched"]["outside_counts"] == {"validation": 8}
    assert result["summary"]["parameters"] == 4


@pytest.mark.long
def test_a_validation_loader_is_not_taken_for_the_training_loader(tmp_path):
    _, result = watch(tmp_path, loop("validates_without_a_training_loader"))
    assert "loader_not_seen" in result["caveats"]
    assert result["summary"]["batch_size"] == 4
    assert samples_per_step(result) == pytest.approx(4)
    assert result["watched"]["outside_counts"] == {"validation": 4}


def test_a_loader_on_another_thread_is_said_to_be_unseen(tmp_path):
    _, result = watch(tmp_path, loop("loads_on_a_thread"))
    assert "loader_not_seen" in result["caveats"]
    assert samples_per_step(result) == pytest.approx(4)


@pytest.mark.long
def test_batches_that_the_job_keeps_do_not_lower_the_rate(tmp_path):
    _, result = watch(tmp_path, loop("cycles"))
    assert samples_per_step(result) == pytest.approx(4)


@pytest.mark.long
def test_batches_that_one_rank_loads_for_all_count_once(tmp_path):
    _, result = watch(tmp_path, [*mpirun(2), *loop("loads_for_all_ranks")])
    assert samples_per_step(result) == pytest.approx(8)
    assert result["summary"]["global_batch"] == 8


@pytest.mark.long
def test_an_experiment_leaves_no_empty_folder_to_resume_from(tmp_path):
    done = ddpbench("diagnose", "--", *loop("makes_a_folder_to_save_in"), cwd=tmp_path)
    assert "about to write step_20" in done.stderr
    assert not (tmp_path / "step_20").exists()
