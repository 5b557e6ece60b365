"""Whole epochs on real ranks: what is counted, where the time goes, and what is refused."""

import csv
import signal

import pytest
import small_sets
from hosts import wait_until
from program import (
    PROGRAM,
    TIMED,
    ddpbench,
    error_lines,
    flags,
    read_result,
    read_steps,
    run,
    start,
)
from small_sets import noise

FAST = TIMED | {"timed_forward_ms": 2, "timed_backward_ms": 4, "timed_layers": 2}


@pytest.fixture
def data(tmp_path):
    return small_sets.write_folder(tmp_path / "data", train=noise(50, 20, 3), val=noise(7, 20, 3))


def predictions(out):
    with open(out / "predictions.csv", newline="") as file:
        return list(csv.DictReader(file))


def phases_of(result):
    return {phase["name"]: phase for phase in result["epochs"]["phases"]}


@pytest.mark.quiet
def test_three_ranks_count_each_image_once_and_the_phases_add_up(tmp_path, data):
    (data / "val" / "class1" / "=cut.png").write_bytes(b"\x89PNG")
    out = tmp_path / "out"
    result = run(out, FAST | {"data": data, "epochs": 3, "average_bn": True}, ranks=3)
    rows, phases = result["epochs"]["rows"], phases_of(result)
    assert result["epochs"]["steps_per_epoch"] == 4
    assert [(row["epoch"], row["validated_images"]) for row in rows] == [(1, 7), (2, 7), (3, 7)]
    assert len({row["image"] for row in predictions(out)}) == len(predictions(out)) == 7
    assert "corrupt_images" in result["caveats"] and "=cut.png" in " ".join(result["warnings"])
    assert result["warmup"]["steps"] + result["summary"]["steps"] == 12
    assert len(read_steps(out)) == 3 * phases["update"]["calls"] == 30
    assert phases["data_at_epoch_start"]["calls"] == 2 and phases["share_bn"]["calls"] == 3
    assert sum(phase["total_s"] for phase in phases.values()) == pytest.approx(rows[2]["elapsed_s"])
    assert -0.01 < phases["other"]["share"] < 0.2
    assert rows[0]["lr"] > rows[1]["lr"] > rows[2]["lr"] > 0
    for view in ("text", "markdown", "html"):
        text = ddpbench("report", out, "--format", view).stdout
        assert "data_at_epoch_start" in text and "its data wait does not" in text


def test_a_sweep_prints_the_cases_that_only_validate(tmp_path, data):
    (config := tmp_path / "sweep.yaml").write_text("sweep: {epochs: [0, 1]}")
    done = ddpbench("sweep", config, "--out", tmp_path / "out", *flags(FAST | {"data": data}))
    assert "epochs=0: Validation gave top-1" in done.stdout, done.stderr


@pytest.mark.quiet
def test_the_stall_at_an_epochs_start_shows_and_validation_is_in_no_step(tmp_path):
    large = noise(1, 1500, 1)[0][1].convert("L")
    data = small_sets.write_folder(tmp_path / "data", train=[(0, large)], val=[(0, large)])
    for number in range(15):
        for split in ("train", "val"):
            (data / split / "class0" / f"{number}.png").symlink_to("0000.png")
    slow = {"timed_forward_ms": 100, "timed_backward_ms": 200, "workers": 1}
    result = run(tmp_path / "out", FAST | slow | {"data": data, "epochs": 3})
    phases, rank = phases_of(result), result["ranks"][0]
    assert phases["data_at_epoch_start"]["mean_s"] > 5 * phases["data"]["mean_s"]
    assert phases["update"]["mean_s"] == pytest.approx(0.3, rel=0.25)
    assert rank["step_ms"]["mean"] == pytest.approx(rank["host_clock_step_ms"], rel=0.03)


def test_more_ranks_than_images_to_validate(tmp_path):
    data = small_sets.write_folder(tmp_path / "data", val=noise(1, 20, 1))
    out = tmp_path / "out"
    result = run(out, FAST | {"data": data / "val", "epochs": 0}, ranks=2)
    assert result["summary"] is None and result["epochs"]["rows"][0]["validated_images"] == 1
    assert "--class-map" in " ".join(result["warnings"])
    assert "top-1" in ddpbench("report", out).stdout
    assert "<title>Validation of" in ddpbench("report", out, "--format", "html").stdout
    assert "weights that are validated are random" in " ".join(result["warnings"])
    assert "validated_on_training_data" not in result["caveats"]
    (row,) = csv.DictReader(ddpbench("report", out, "--format", "csv").stdout.splitlines())
    assert (row["validated_images"], row["target_training_s"]) == ("1", "")
    assert float(row["top5_percent"]) == result["epochs"]["rows"][0]["top5_percent"]


def test_accuracy_on_the_training_images_is_labelled(tmp_path):
    data = small_sets.write_folder(tmp_path / "data", train=noise(2, 20, 1), test=noise(1, 20, 1))
    result = run(tmp_path / "out", FAST | {"data": data, "epochs": 0})
    assert "validated_on_training_data" in result["caveats"]


@pytest.mark.parametrize(
    ("stop", "status"), [(signal.SIGTERM, "interrupted"), (signal.SIGKILL, "running")]
)
def test_a_stopped_run_keeps_its_phases_and_its_time_to_the_target(tmp_path, data, stop, status):
    out, settings = tmp_path / "out", {"data": data, "epochs": 1000, "target_accuracy": 0}
    process = start(PROGRAM, "run", "--out", out, *flags(FAST | settings))
    wait_until(lambda: (out / "result.json").exists() and read_result(out)["epochs"], "an epoch")
    process.send_signal(stop)
    process.communicate()
    result = read_result(out)
    assert result["status"] == status and result["epochs"]["target"]["epoch"] == 1
    epochs, phases = result["epochs"], phases_of(result)
    updates = len(epochs["rows"]) * epochs["steps_per_epoch"] - result["warmup"]["steps"]
    assert phases["update"]["calls"] == updates and phases["other"]["share"] > -0.01
    assert all(row["data_wait_s"] is not None for row in epochs["rows"])
    assert f"Phases up to the end of epoch {len(epochs['rows'])}" in ddpbench("report", out).stdout


def test_a_class_map_gives_the_labels(tmp_path, data):
    (table := tmp_path / "map.csv").write_text("wnid,index\nclass2,7\nclass1,1200\nclass0,5\n")
    run(tmp_path / "out", FAST | {"data": data, "epochs": 1, "class_map": table})
    labels = {(row["image"][:6], row["label"]) for row in predictions(tmp_path / "out")}
    assert labels == {("class0", "5"), ("class1", "1200"), ("class2", "7")}


def refusal(tmp_path, settings):
    done = ddpbench("run", "--out", tmp_path / "out", *flags(settings))
    assert done.returncode == 2 and not (tmp_path / "out").exists(), done.stderr
    (line,) = error_lines(done.stderr)
    return line


def test_data_that_does_not_fit_is_refused(tmp_path, data):
    settings = FAST | {"data": data, "epochs": 1}
    assert "50 training images" in refusal(tmp_path, settings | {"batch_size": 64})
    (data / "val" / "class2").rename(data / "val" / "other")
    assert "lacks the class 'other'" in refusal(tmp_path, settings)


@pytest.mark.parametrize("ranks", [1, 2])
def test_cifar10_times_each_epoch(tmp_path, ranks):
    data = small_sets.write_cifar(tmp_path / "data", noise(20 * ranks, 32, 10), noise(5, 32, 10))
    settings = {"workload": "cifar10", "data": data, "batch_size": 16, "epochs": 2}
    result = run(tmp_path / "out", settings | {"target_accuracy": 0}, ranks)
    assert [row["validated_images"] for row in result["epochs"]["rows"]] == [5, 5]
    assert result["epochs"]["target"]["epoch"] == 1
    assert "not all of CIFAR-10" in " ".join(result["warnings"])
    assert (result["config"]["image_size"], result["config"]["lr"]) == (32, None)
