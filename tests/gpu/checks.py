"""Every check that needs a GPU, then a short table. Needs one GPU with 40 GB, for about an hour.

Usage: python tests/gpu/checks.py [--photos FOLDER] [--out FOLDER] [CHECK...]
Run tests/run.sh first: it builds the programs, and its Python has what this script needs.
"""

import argparse
import os
import re
import statistics
import sys
import tempfile
import time
import traceback
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
os.environ["DDPBENCH_TEST_DEVICE"] = "cuda"
sys.path[:0] = [str(TESTS), str(TESTS / "peers")]

import program  # noqa: E402 (it reads the variable above)
from decoder_checks import DECODER_CHECKS  # noqa: E402
from diagnose_checks import DIAGNOSE_CHECKS  # noqa: E402
from puzzle_checks import PUZZLE_CHECKS  # noqa: E402
from pytests import pytest_row, start_pytest  # noqa: E402
from trace_checks import trace_ledger  # noqa: E402
from transformer_checks import TRANSFORMER_CHECKS  # noqa: E402
from tuned_checks import TUNED_CHECKS  # noqa: E402
from watch_checks import WATCH_CHECKS  # noqa: E402

MAIN_JOB = ["--precision", "amp", "--channels-last", "--sync-bn"]
FULL_SIZE = {"data": "synthetic", "batch_size": 256, "precision": "amp", "channels_last": True}


def shown_run(out, *arguments, ranks=1):
    done = program.ddpbench("run", "--out", out, *arguments, ranks=ranks)
    print(done.stderr, done.stdout, sep="")
    assert done.returncode == 0
    return program.read_result(out)


def ledger_error(result):
    """As shares: the worst gap between the parts and the host clock, and the largest `other`."""
    gaps, others = [], []
    for rank in result["ranks"]:
        total = sum(ms for ms in rank["ledger_ms"].values() if ms is not None)
        gaps.append(abs(total / rank["host_clock_step_ms"] - 1))
        others.append(abs(rank["ledger_ms"]["other"]) / total)
    return max(gaps), max(others)


def ledger_row(name, result):
    gap, other = ledger_error(result)
    return name, f"off by {gap:.2%}, other {other:.2%}", gap < 0.01 and other < 0.03


def parity(folder, photos):
    files = ["peers/test_parity_fp64.py", "peers/test_parity_precisions.py"]
    for name, process in [(name, start_pytest(name, "-m", "long or not long")) for name in files]:
        yield name, *pytest_row(process)


def ledger(folder, photos):
    yield "ledger, 2 NCCL ranks", *pytest_row(start_pytest("integration/test_ledger.py"))


def watch_ledger(folder, photos):
    selection = ["-m", "long or not long", "-k", "planted or sync_batch_norm"]
    process = start_pytest("integration/test_watch_ledger.py", *selection)
    yield "watch, 2 NCCL ranks", *pytest_row(process)


def behaviour(folder, photos):
    yield "memory, host-bound, inventory", *pytest_row(start_pytest("gpu/test_on_gpu.py"))
    yield "allreduce and loader", *pytest_row(start_pytest("gpu/test_probes_on_gpu.py"))


def main_job(folder, photos):
    small = ["--share-gpu", "--batch-size", 8, "--warmup", 2, "--steps", 3]
    eight = shown_run(folder / "eight", "--data", photos, *MAIN_JOB, *small, ranks=8)
    facts = (
        eight["allreduce"]["transport"],
        len(eight["ranks"]),
        eight["summary"]["replicas_agree"],
    )
    collectives = eight["allreduce"]["sync_bn_collectives"]
    good = facts == ("nccl", 8, True) and collectives == 106 and "shared_gpu" in eight["caveats"]
    yield "main job, 8 ranks", f"replicas agree: {facts[2]}, {collectives} collectives", good
    yield ledger_row("  its ledger", eight)
    one = shown_run(folder / "one", "--data", photos, *MAIN_JOB)
    summary = one["summary"]
    figure = f"{summary['images_per_s']:.0f} images/s, {one['loader']['stall_share']:.0%} data wait"
    yield "main job, 1 rank, full size", figure, summary["loss"]["last"] < summary["loss"]["first"]
    yield ledger_row("  its ledger", one)


def faithful(folder, photos):
    import eager_baseline
    import torch

    cases = [(256, "fp32", False, "foreach"), (256, "amp", False, "foreach")]
    cases += [
        (256, "amp", True, "fused"),
        *((batch, "amp", True, "foreach") for batch in (256, 128, 32)),
    ]
    for batch, precision, channels_last, optimizer in cases:
        name = f"{batch} {precision}{' channels-last' * channels_last} {optimizer}"
        settings = {"batch_size": batch, "precision": precision, "channels_last": channels_last}
        settings["optimizer"] = optimizer
        peer = eager_baseline.images_per_s(**settings)
        torch.cuda.empty_cache()
        result = shown_run(
            folder / name, *program.flags(FULL_SIZE | settings | {"warmup": 10, "steps": 40})
        )
        ours = result["summary"]["images_per_s"]
        # Python's own time slows eager PyTorch at small batches, and in the short step of
        # channels-last, where the GPU waits for foreach. Those rates are reported, not checked.
        python_is_hidden = batch == 256 and (optimizer == "fused" or not channels_last)
        verdict = abs(ours / peer - 1) < 0.03 if python_is_hidden else None
        yield name, f"{ours:.0f} / PyTorch {peer:.0f} images/s = {ours / peer:.3f}", verdict
        if batch == 256:
            yield ledger_row("  its ledger", result)


def overhead(folder, photos):
    rounds = 7
    for name, extra in (
        ("plain", {}),
        ("SyncBatchNorm", {"sync_bn": True, "force_collectives": True}),
    ):
        config = program.write_config(
            folder / "config.yaml", FULL_SIZE | extra | {"warmup": 8, "steps": 30}
        )
        done = program.execute(program.BUILD / "overhead_tool", config, folder / name, rounds)
        print(done.stdout, done.stderr[-2000:] * (done.returncode != 0))
        measured, bare = (
            statistics.median(map(float, re.findall(rf"^{kind} (\S+)", done.stdout, re.M)))
            for kind in ("measured", "bare")
        )
        cost = measured / bare - 1
        yield (
            f"cost of measuring, {name}",
            f"{measured:.2f} / {bare:.2f} ms = {cost:+.2%}",
            cost < 0.01,
        )
        print(program.ddpbench("report", folder / name / "0").stdout)


CHECKS = [main_job, parity, ledger, behaviour, faithful, overhead, *DIAGNOSE_CHECKS]
CHECKS += [*TUNED_CHECKS, *TRANSFORMER_CHECKS]
CHECKS += [*DECODER_CHECKS, *PUZZLE_CHECKS, watch_ledger, *WATCH_CHECKS]
CHECKS += [trace_ledger]


def main():
    known = {check.__name__: check for check in CHECKS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=", ".join(known))
    parser.add_argument("--photos", default="generated", help="an ImageFolder")
    parser.add_argument("--out", type=Path, help="keep the results in this folder")
    arguments = parser.parse_args()
    if unknown := set(arguments.checks) - set(known):
        parser.error(f"unknown check {unknown.pop()}")
    if os.path.exists(arguments.photos):  # Some checks start their jobs in another folder.
        arguments.photos = os.path.abspath(arguments.photos)
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.checks or known:
            folder = (arguments.out or Path(scratch)).resolve() / name
            folder.mkdir(parents=True)
            began = time.monotonic()
            try:
                for row in known[name](folder, arguments.photos):
                    rows.append(row)
                    print("->", *row, flush=True)
            except Exception:
                traceback.print_exc()
                rows.append((name, "stopped by the error above", False))
            print(f"{name} took {time.monotonic() - began:.0f} s", flush=True)
    for name, figure, good in rows:
        print(f"{ {True: 'ok', False: 'FAILED', None: ''}[good]:7}{name:36}{figure}")
    return int(any(good is False for _, _, good in rows))


if __name__ == "__main__":
    sys.exit(main())
