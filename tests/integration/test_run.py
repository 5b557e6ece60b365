"""`ddpbench run`: the main job, its result folder, automatic lengths, and bad input."""

import os
import resource
import statistics

import pytest
from PIL import Image
from program import (
    PROGRAM,
    QUICK,
    SAMPLES,
    TIMED,
    ddpbench,
    error_lines,
    execute,
    flags,
    read_result,
    read_steps,
    run,
)
from pytest import approx

PHOTOS = SAMPLES / "photos"
MIB = 1 << 20


@pytest.fixture(scope="module")
def main_job(tmp_path_factory):
    """The README's command at a small size; on generated files where the photos are absent."""
    out = tmp_path_factory.mktemp("main")
    small = {"batch_size": 2, "image_size": 32, "warmup": 2, "steps": 2}
    job = {"data": PHOTOS if PHOTOS.is_dir() else "generated", "precision": "amp"}
    job |= {"channels_last": True, "sync_bn": True}
    done = ddpbench("run", "--out", out, *flags(job | small), ranks=8)
    assert done.returncode == 0, done.stderr
    return out, read_result(out), done.stdout


def test_the_main_job_runs_on_eight_ranks(main_job):
    out, result, printed = main_job
    summary, allreduce = result["summary"], result["allreduce"]
    assert (result["status"], result["source"], result["format_version"]) == (
        "complete",
        "measured",
        1,
    )
    assert (result["config"]["precision"], result["precision_effective"]) == ("fp16", "fp16")
    assert (summary["world_size"], summary["global_batch"], summary["steps"]) == (8, 16, 2)
    assert summary["replicas_agree"] is True
    assert {"data_in_page_cache", "short_run"} <= set(result["caveats"])
    assert allreduce["sync_bn_collectives"] == 106
    assert allreduce["bytes_per_step"] == 4 * 25_557_032
    # PyTorch's own buckets for ResNet-50.
    assert [b["bytes"] / MIB for b in allreduce["buckets"]] == approx(
        [7.8, 30, 25, 25.3, 9.3], abs=0.1
    )
    rate = allreduce["bytes_per_step"] / allreduce["total_ms"] / 1e6
    assert allreduce["bus_gb_per_s"] == approx(1.75 * rate)
    for heading in ("Throughput", "All-reduce", "Data wait", "Ledger"):
        assert heading in printed
    details = ddpbench("report", out, "--verbose").stdout
    assert "Start-up" in details and "Gradient buckets" in details


def test_the_summary_follows_from_the_steps(main_job):
    out, result, _ = main_job
    rows = read_steps(out)
    assert [(int(r["step"]), int(r["rank"])) for r in rows] == [
        (s, r) for s in (0, 1) for r in range(8)
    ]
    means = []
    for rank in result["ranks"]:
        own = [row for row in rows if int(row["rank"]) == rank["rank"]]
        means.append(statistics.mean(float(row["step_ms"]) for row in own))
        for part, ms in rank["ledger_ms"].items():
            if ms is not None:
                assert statistics.mean(float(row[part]) for row in own) == approx(ms, abs=1e-3)
    assert result["summary"]["images_per_s"] == approx(16_000 / max(means), rel=1e-4)


def test_training_learns_and_counts_its_work(tmp_path):
    settings = {"workload": "resnet18", "data": "synthetic", "batch_size": 4, "image_size": 33}
    summary = run(tmp_path / "a", settings | {"warmup": 0, "steps": 6})["summary"]
    assert summary["loss"]["last"] < summary["loss"]["first"] / 2
    one = {"data": "synthetic", "batch_size": 1, "warmup": 0, "steps": 1}
    # torchvision lists 4.089 G multiply-adds for ResNet-50.
    assert run(tmp_path / "b", one)["summary"]["gflop_per_image"] == approx(6 * 4.089, rel=1e-3)


@pytest.mark.quiet
def test_automatic_lengths(tmp_path):
    result = run(tmp_path, TIMED | {"timed_forward_ms": 10, "timed_backward_ms": 20}, ranks=2)
    summary = result["summary"]
    assert result["warmup"]["settled"] is True and result["warmup"]["steps"] >= 12
    assert summary["steps"] >= 100 and summary["steps"] * summary["step_ms"]["mean"] >= 10_000
    low, high = summary["images_per_s_ci95"]
    assert low < summary["images_per_s"] < high


def loader_bound(batch_size):
    sleep = {"timed_forward_ms": 2, "timed_backward_ms": 4}
    return {"workload": "timed", "workers": 1, "batch_size": batch_size} | sleep


@pytest.mark.quiet
def test_a_slow_loader_is_data_wait(tmp_path):
    result = run(tmp_path, loader_bound(64) | {"warmup": 12, "steps": 10})
    assert result["loader"]["stall_share"] > 0.5 and result["loader"]["stalled_steps"] >= 9
    assert result["loader"]["longest_stall_ms"] >= result["summary"]["data_wait_ms"]["mean"]


def test_a_corrupt_image_is_named_once_for_all_ranks(tmp_path):
    (folder := tmp_path / "set" / "cat").mkdir(parents=True)
    Image.new("RGB", (40, 30), "red").save(folder / "good.JPG")
    (folder / "torn.jpg").write_bytes(b"\xff\xd8 not a picture")
    settings = QUICK | {"data": tmp_path / "set"}
    done = ddpbench("run", "--out", tmp_path / "out", *flags(settings), ranks=2)
    assert done.returncode == 0 and (done.stdout + done.stderr).count("torn.jpg") == 1
    assert read_result(tmp_path / "out")["loader"]["corrupt_images"] == 1


def test_flags_win_over_a_config_saved_by_notepad(tmp_path):
    lines = [
        "# mine",
        "",
        "Workload: Timed",
        "data: SYNTHETIC",
        "batch-size: 3",
        "channels_last: Yes",
    ]
    (config := tmp_path / "my config.yaml").write_bytes("\r\n".join(lines).encode("utf-16"))
    words = ["--no-channels-last", "--steps", 1, "--warmup", 0, "--label", "=1+1 <b>"]
    assert ddpbench("run", config, *words, "--out", tmp_path / "out").returncode == 0
    result = read_result(tmp_path / "out")
    assert (result["config"]["batch_size"], result["config"]["channels_last"]) == (3, False)
    assert result["label"] == "=1+1 <b>"


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["--batch-size", "0"], "batch_size"),
        (["--precision", "int8"], "precision"),
        (["--chanels-last"], "--channels-last"),
        (["--data", "no/such/folder"], "no/such/folder"),
        (["--weights", "absent.safetensors"], "absent.safetensors"),
        (["--weights", "typo.yaml"], "not a safetensors file"),
        (["--world-size", "2"], "world_size"),
        (["--inject", "rank=1,phase=data,ms=5"], "rank 1"),
        (["--inject", "phase=lunch,ms=5"], "inject"),
        (["--batch-size", "4", "--global-batch", "8"], "global_batch"),
        (["--device", "cuda"], "cuda"),
        (["--out", "typo.yaml/below"], "typo.yaml"),
        (["absent.yaml"], "absent.yaml"),
        (["typo.yaml"], "typo.yaml:2: unknown key 'batchsize'; did you mean 'batch_size'?"),
        (["--repeats", "3"], "sweep"),
        (["/dev/null"], "has no keys"),
        (["--sync-bn", "false"], "--no-sync-bn"),
        (["--out", ""], "--out"),
    ],
)
def test_bad_input_exits_2_with_one_message_and_writes_nothing(tmp_path, words, named):
    (tmp_path / "typo.yaml").write_text("steps: 3\nbatchsize: 4\n")
    env = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = ddpbench("run", "--data", "synthetic", *words, cwd=tmp_path, env=env)
    assert done.returncode == 2 and named in done.stderr and len(done.stderr.splitlines()) == 1
    assert os.listdir(tmp_path) == ["typo.yaml"]


def test_a_finished_result_is_never_overwritten(tmp_path):
    before = run(tmp_path, QUICK)
    done = ddpbench("run", "--out", tmp_path, *flags(QUICK))
    assert done.returncode == 2 and "already holds a result" in done.stderr
    assert read_result(tmp_path) == before and len(read_steps(tmp_path)) == 6


def test_out_of_memory_names_the_batch_size(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (32 << 30, 32 << 30))

    words = flags(QUICK | {"batch_size": 500_000, "image_size": 224})
    done = ddpbench("run", "--out", tmp_path, *words, preexec_fn=limit)
    (message,) = error_lines(done.stderr)
    assert done.returncode == 1 and "batch size 500000" in message
    result = read_result(tmp_path)
    assert (result["status"], result["summary"]) == ("out_of_memory", None)


def test_a_full_stdout_fails_the_run_but_keeps_its_result(tmp_path):
    def into_full(*words):
        done = execute("sh", "-c", '"$@" >/dev/full', "sh", PROGRAM, *words)
        assert done.returncode == 1 and "cannot write to stdout" in done.stderr

    into_full("run", "--out", tmp_path, *flags(QUICK))
    assert read_result(tmp_path)["status"] == "complete"
    into_full("machine", "--np", 2)
