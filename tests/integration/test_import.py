"""`ddpbench import` through the real program: real logs where they are present, and its folders."""

import json
import subprocess

import pytest
from program import READER, SAMPLES
from pytest import approx

LOGS = SAMPLES / "logs"
MIB = 1 << 20

needs_logs = pytest.mark.skipif(not LOGS.is_dir(), reason=f"the sample logs are not in {LOGS}")


def ddpbench(*arguments, **options):
    command = [READER, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=60, check=False, **options
    )


@pytest.fixture
def imported(tmp_path):
    def read(name, *flags):
        out = tmp_path / str(len(list(tmp_path.iterdir())))
        done = ddpbench("import", LOGS / f"{name}.log", "--out", out, *flags)
        assert done.returncode == 0, done.stderr
        result = json.loads((out / "result.json").read_text())
        assert (result["status"], result["source"]) == ("complete", "imported")
        assert result["label"] == name
        return result

    return read


# Step lines, first and last step, steps per epoch, stated ranks, global batch.
SHAPES = {
    "timm_old_8xA100": (18, 0, 833, 834, None, 1536),
    "timm_old_8xA40_amp": (26, 0, 1250, 1251, None, 1024),
    "timm_old_8xA40_apex": (26, 0, 1250, 1251, None, 1024),
    "timm_old_8xA40_fp32": (26, 0, 1250, 1251, None, 1024),
    "timm_current_3ranks": (3, 0, 100, 6672, 3, 192),
    "examples_old_alexnet_stalls": (8, 14, 21, 5005, None, None),
    "examples_current_resnet18": (11, 0, 100, 1307, None, None),
    "apex_a100_o2_nchw": (300, 10, 3000, 6406, None, 200),
    "apex_a100_o2_channels_last": (300, 10, 3000, 6406, None, 200),
    "torchvision_start": (7, 10, 16, 5005, None, None),
    "torchvision_later": (7, 103, 109, 5005, None, None),
    "dle_8xA40_amp_2021": (198, 1, 99, None, 8, 7424),
    "dle_8xA100_amp_2022": (198, 1, 99, None, 8, 5760),
}
# The last running step and data time and the steady ones, in ms; images per second.
TIMES = {
    "timm_old_8xA100": (589, 52, 585, 48, 2624),
    "timm_old_8xA40_amp": (799, 24, 787.5, 21, 1300),
    "timm_old_8xA40_apex": (860, 25, 848, 22, 1208),
    "timm_old_8xA40_fp32": (1080, 22, 1073, 18, 954),
    "timm_current_3ranks": (735, 16, 724, 8, 265),
    "examples_old_alexnet_stalls": (9396, 9161, 12370, 12248, None),
    "examples_current_resnet18": (1261, 48, 780, 43, None),
    "apex_a100_o2_nchw": (172, None, 169, None, 1182),
    "apex_a100_o2_channels_last": (193, None, 189, None, 1056),
    "torchvision_start": (8328.5, 3690.2, 2357, 0, None),
    "torchvision_later": (2621.5, 1.9, 2800, 8, None),
    "dle_8xA40_amp_2021": (None, None, 1431, 0.26, 5188),
    "dle_8xA100_amp_2022": (None, None, 722, 0.29, 7978),
}


@needs_logs
@pytest.mark.parametrize("name", SHAPES)
def test_a_training_log_gives_its_known_values(imported, name):
    result = imported(name)
    log, summary = result["imported"], result["summary"]
    shape = [log[key] for key in ("step_lines", "first_step", "last_step", "steps_per_epoch")]
    assert (*shape, summary["world_size"], summary["global_batch"]) == SHAPES[name]
    running_step, running_data, step, data, rate = TIMES[name]
    assert log["running_step_ms"] == approx(running_step)
    assert log["running_data_ms"] == approx(running_data)
    assert summary["step_ms"]["mean"] == approx(step, rel=0.005)
    assert summary["data_wait_ms"]["mean"] == approx(data, abs=1)
    assert summary["images_per_s"] == approx(rate, abs=0.5)
    assert any("--global-batch" in warning for warning in result["warnings"]) == (rate is None)


@needs_logs
def test_printed_steps_hide_what_the_running_mean_shows(imported):
    assert imported("timm_old_8xA100")["imported"]["printed"]["mean_ms"] == approx(249, abs=1)
    assert imported("timm_old_8xA40_amp")["imported"]["printed"]["mean_ms"] == approx(788, abs=1)
    resnet = imported("examples_current_resnet18")
    assert resnet["imported"]["printed"]["data_ms"] < 1
    assert resnet["startup_s"] == {"first_steps": 49.345}
    alexnet = imported("examples_old_alexnet_stalls", "--global-batch", 256)["summary"]
    assert alexnet["step_ms"]["p50"] == approx(160)
    assert alexnet["data_wait_ms"]["mean"] / alexnet["step_ms"]["mean"] == approx(0.99, abs=0.005)
    assert alexnet["images_per_s"] == approx(20.7, abs=0.05)


@needs_logs
@pytest.mark.parametrize(
    ("layout", "best_ms", "spread", "overflows"),
    [("nchw", 162, 0.12, 3), ("channels_last", 92, 0.54, 2)],
)
def test_apex_intervals(imported, layout, best_ms, spread, overflows):
    log = imported(f"apex_a100_o2_{layout}")["imported"]
    assert log["printed"]["min_ms"] == approx(best_ms, abs=0.5)
    assert log["printed"]["deviation_ms"] / log["printed"]["mean_ms"] == approx(spread, abs=0.01)
    assert log["overflow_lines"] == overflows


@needs_logs
@pytest.mark.parametrize(("part", "per_rank"), [("start", 13.6), ("later", 11.4)])
def test_torchvision_rates_are_per_rank(imported, part, per_rank):
    result = imported(f"torchvision_{part}")
    assert result["imported"]["images_per_s_per_rank"] == approx(per_rank, abs=0.05)
    summary = imported(f"torchvision_{part}", "--world-size", 8)["summary"]
    assert (summary["batch_size"], summary["global_batch"]) == (32, 256)
    assert summary["images_per_s"] == approx(8 * per_rank, rel=0.005)


@needs_logs
@pytest.mark.parametrize(("name", "batch"), [("8xA40_amp_2021", 928), ("8xA100_amp_2022", 720)])
def test_dle_ran_two_epochs_on_synthetic_data(imported, name, batch):
    result = imported(f"dle_{name}")
    assert (result["summary"]["batch_size"], result["imported"]["epochs"]) == (batch, 2)
    assert "synthetic_data" in result["caveats"]


@needs_logs
@pytest.mark.parametrize(
    ("name", "shape", "figures", "peak"),
    [
        ("old_4xV100_pcie", (4, 1, 25), (13.37, 9.41, 9.40), (10.52, 2 * MIB)),
        ("new_16xH100_2nodes", (16, 2, 31), (135.8, 59.36, 152.32), (338.82, 8192 * MIB)),
    ],
)
def test_an_nccl_table_gives_its_known_values(imported, name, shape, figures, peak):
    table = imported(f"nccl_{name}")["collectives"]
    bus = {row["bytes"]: row["bus_gb_per_s"] for row in table["rows"]}
    assert table["operation"] == "all_reduce"
    assert (table["ranks"], table["hosts"], len(table["rows"])) == shape
    assert (table["rows"][0]["time_us"], bus[32 * MIB], bus[128 * MIB]) == figures
    assert max((rate, size) for size, rate in bus.items()) == peak


def example_log(seconds):
    return "".join(
        f"Epoch: [0][{step}/900]\tTime {seconds:.3f} ({seconds:.3f})\tData 0.001 (0.001)\n"
        for step in range(0, 101, 10)
    )


def test_an_unstated_batch_is_asked_for(tmp_path):
    done = ddpbench("import", "/dev/stdin", input=example_log(0.25), cwd=tmp_path)
    assert done.returncode == 0
    assert "--global-batch" in done.stdout
    [saved] = tmp_path.glob("results/import-*/result.json")
    summary = json.loads(saved.read_text())["summary"]
    assert (summary["step_ms"]["mean"], summary["images_per_s"]) == (approx(250), None)


def test_each_run_gets_a_folder_and_nothing_is_overwritten(tmp_path):
    log, out = tmp_path / "two runs.log", tmp_path / "out"
    log.write_text(example_log(0.25) + example_log(0.5) + "RuntimeError: CUDA out of memory.\n")
    assert ddpbench("import", log, "--out", out, "--global-batch", 100).returncode == 0
    saved = {path: path.read_text() for path in sorted(out.glob("*/result.json"))}
    first, second = map(json.loads, saved.values())
    assert (first["status"], first["summary"]["images_per_s"]) == ("complete", approx(400))
    assert (second["status"], second["summary"]["images_per_s"]) == ("failed", approx(200))

    log.write_text(example_log(1))
    for folder in (out, out / "run-1"):
        again = ddpbench("import", log, "--out", folder)
        assert again.returncode == 2
        assert "--out" in again.stderr
    assert {path: path.read_text() for path in out.rglob("result.json")} == saved


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["absent.log"], "absent.log"),
        (["."], "is a folder"),
        (["notes.txt"], "notes.txt: has no step line"),
        (["notes.txt", "--global-batch", "0"], "--global-batch"),
        (["notes.txt", "--world-size", "many"], "--world-size"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(tmp_path, arguments, words):
    (tmp_path / "notes.txt").write_text("nothing of use\n")
    done = ddpbench("import", *arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert words in done.stderr
    assert not (tmp_path / "results").exists()
