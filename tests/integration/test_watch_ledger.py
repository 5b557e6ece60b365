"""`watch` books a user's job to the right ranks and parts, and sees its settings."""

import pytest
from program import DEVICE, read_steps
from watching import causes, job, torchrun, two_ranks, watch

PLANTED = {"data_wait": 200, "forward": 180, "backward": 220, "optimizer": 160}
if DEVICE == "cuda":  # Two ranks take turns on the GPU, which adds milliseconds to every part.
    PLANTED = {part: 2 * ms for part, ms in PLANTED.items()}
DELAYS = [f"slow_{part.removesuffix('_wait')}={ms}" for part, ms in PLANTED.items()]
COMPILE = "compile=inductor" if DEVICE == "cuda" else "compile=aot_eager"
PARALLEL = {
    "ddp": ["ddp"],
    "compiled_ddp": ["ddp", COMPILE],
    "fsdp2": ["fsdp2"],
    "fsdp1": ["fsdp1"],
}


@pytest.mark.quiet
@pytest.mark.parametrize(
    "kind",
    ["ddp", "fsdp2", *(pytest.param(k, marks=pytest.mark.long) for k in ("compiled_ddp", "fsdp1"))],
)
def test_planted_delays_land_in_their_rank_and_part(tmp_path, kind):
    _, result = watch(tmp_path, two_ranks(tmp_path, *PARALLEL[kind], *DELAYS, "steps=8"))
    fast, slow = (rank["ledger_ms"] for rank in result["ranks"])
    print(kind, "slow rank", slow, "other rank", fast)
    for part, ms in PLANTED.items():
        assert slow[part] - fast[part] == pytest.approx(ms, rel=0.05), part
    total = sum(PLANTED.values())
    assert fast["peer_wait"] == pytest.approx(total, rel=0.05)
    assert slow["peer_wait"] + slow["allreduce_exposed"] < 0.05 * total
    assert result["config"]["parallel"] == ("ddp" if "ddp" in kind else "fsdp")
    assert result["config"]["engine"] == ("compile" if "compiled" in kind else "pytorch")
    if DEVICE == "cpu":
        assert {(f["cause"], *f["ranks"]) for f in result["findings"]} == {
            ("straggler", 1),
            ("loader", 1),
        }


def test_torchrun_with_accumulation_gives_an_ordinary_result(tmp_path):
    options = ["ddp", "accumulate=3", "bf16", "two_optimizers", "steps=100000"]
    script = ["sh", "-c", '"$@"; touch next_stage', "sh", *torchrun(*options)]
    done, result = watch(tmp_path, script, "--steps", 12, "--label", "mine")
    assert not (tmp_path / "next_stage").exists() and "the command was killed" in done.stderr
    assert (result["status"], result["producer"], result["label"]) == ("complete", "watch", "mine")
    summary = result["summary"]
    assert (summary["steps"], summary["batch_size"], summary["global_batch"]) == (12, 4, 24)
    assert summary["images_per_s"] == pytest.approx(24_000 / summary["step_ms"]["mean"])
    seen = {"accumulate": 3, "precision": "bf16", "workers": 0, "channels_last": False}
    assert seen.items() <= result["config"].items()
    assert [len(host["ranks"]) for host in result["machine"]["hosts"]] == [2]
    rows = read_steps(tmp_path / "out")
    assert len(rows) == 24
    for row in rows:
        parts = [float(row[part] or 0) for part in result["ranks"][0]["ledger_ms"]]
        assert sum(parts) == pytest.approx(float(row["step_ms"]), abs=0.01) and min(parts) > -0.01
    assert "Traceback" not in done.stderr


@pytest.mark.quiet
def test_epoch_starts_validation_and_checkpoints_stand_apart(tmp_path):
    options = ["workers=1", "epochs=3", "steps=8", "slow_forward=40", "slow_data=20"]
    _, result = watch(tmp_path, job(*options, "slow_validation=100", "save=model.pt"))
    outside = result["outside_steps_s"]
    assert outside["validation"] == pytest.approx(3 * 0.3, rel=0.1)
    assert outside["epoch_starts"] > 2 * 0.02 and outside["start_up"] > 0.5
    counts = {"epoch_starts": 2, "validation": 3, "checkpoints": 3}
    assert result["watched"]["outside_counts"] == counts
    assert result["summary"]["step_ms"]["max"] < 100
    assert result["watched"]["total_steps"] == 24


def test_a_wait_at_every_epoch_start_is_a_finding(tmp_path):
    _, result = watch(tmp_path, job("workers=3", "epochs=6", "steps=3", "slow_data=200"))
    assert causes(result)[0] == "loader"
    assert "persistent_workers=True" in result["findings"][0]["pytorch"]


def test_steps_that_the_scaler_skips_are_still_steps(tmp_path):
    _, result = watch(tmp_path, job("overflow", "steps=30"))
    assert result["watched"]["total_steps"] == 30
    assert result["summary"]["global_batch"] == 4


def test_without_a_loader_data_wait_is_unknown(tmp_path):
    _, result = watch(tmp_path, job("no_loader"))
    assert result["ranks"][0]["ledger_ms"]["data_wait"] is None
    assert {"loader_not_seen", "batch_from_input"} <= set(result["caveats"])
    assert result["summary"]["global_batch"] == 4


def test_a_loop_without_an_optimizer_needs_the_mark(tmp_path):
    done, result = watch(tmp_path, job("by_hand"))
    assert result["summary"] is None and "ddpbench.step()" in done.stderr
    (tmp_path / "marked").mkdir()
    _, result = watch(tmp_path / "marked", job("by_hand=marked", "no_loader"))
    assert (result["watched"]["total_steps"], result["summary"]["global_batch"]) == (20, 4)


@pytest.mark.skipif(DEVICE != "cuda", reason="SyncBatchNorm needs a GPU")
def test_sync_batch_norm_has_its_own_part(tmp_path):
    _, result = watch(tmp_path, two_ranks(tmp_path, "ddp", "sync_bn", "slow_forward=200"))
    assert result["config"]["sync_bn"] and result["watched"]["sync_bn_collectives"] == 2
    fast = result["ranks"][0]["ledger_ms"]
    assert fast["peer_wait"] == pytest.approx(200, rel=0.1) and 0 < fast["sync_bn"] < 40
