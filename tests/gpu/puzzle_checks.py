"""The other workloads, epochs and the profiler on a GPU, and the figures of the puzzles' pages."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed

import program
import torch
import torchvision
import twin_models

TESTS = program.REPO / "tests"
SUITES = [
    ("peers/test_parity_workloads.py", "conv3d"),
    ("peers/test_parity_workloads.py", "torchscript or schedules"),
    ("peers/test_parity_workloads.py", "cifar10 and not 16_bits"),
    ("peers/test_parity_workloads.py", "cifar10_in_16_bits"),
    ("peers/test_validation.py", "eval_mode or cifar10"),
    ("peers/test_validation.py", "test_learns"),
    ("peers/test_torchscript.py", "ledger"),
    ("integration/test_profile.py", "kernels_belong or holds_all_ranks or late_rank"),
    ("integration/test_profile.py", "planted or sweep"),
    ("integration/test_epochs.py", "three_ranks or cifar10"),
]


def workloads(folder, photos):
    """The tests that CI runs on a CPU, side by side."""
    # Timing a DataLoader after a run takes every core from the tests beside it that check times.
    env = os.environ | {"DDPBENCH_DATALOADER_PYTHON": "none"}

    def run_suite(number):
        name, selection = SUITES[number]
        options = ["-q", "-rfEP", "--tb=short", "-m", "", f"--basetemp={folder / str(number)}"]
        return program.execute(
            sys.executable, "-m", "pytest", *options, "-k", selection, TESTS / name, env=env
        )

    with ThreadPoolExecutor(len(SUITES)) as pool:
        running = {pool.submit(run_suite, number): suite for number, suite in enumerate(SUITES)}
        for finished in as_completed(running):
            (name, selection), done = running[finished], finished.result()
            print(done.stdout, done.stderr, flush=True)
            yield f"{name}: {selection}", done.stdout.splitlines()[-1], done.returncode == 0


def tuned_workloads(folder, photos):
    """A TorchScript model and conv3d reach the same loss in both engines.

    In float64, as a fresh model's first updates amplify any rounding.
    """
    file = twin_models.export(torchvision.models.regnet_x_400mf(), folder / "model.pt")
    base = {"data": "synthetic", "batch_size": 8, "image_size": 64, "warmup": 2, "steps": 3}
    base |= {"precision": "fp64", "channels_last": True, "cudnn_benchmark": False, "profile": True}
    axes = {"workload": [file, "conv3d"], "engine": ["stock", "tuned"]}
    results = program.sweep(folder, base, axes)
    for stock, tuned in zip(results[::2], results[1::2]):
        losses = [result["summary"]["loss"]["first"] for result in (stock, tuned)]
        name = stock["config"]["workload"]
        yield (
            name,
            f"loss {losses[0]:.8f}, tuned {losses[1]:.8f}",
            abs(losses[1] / losses[0] - 1) < 1e-6,
        )
        totals = [result["profile"]["ranks"][0]["totals"] for result in (stock, tuned)]
        ratio = totals[1]["kernel_ms"] / totals[0]["kernel_ms"]
        yield "  the graph's kernels are seen", f"{ratio:.2f}x", 0.7 < ratio < 1.3


def shown(command, puzzle, out, *flags):
    arguments = [command, program.REPO / "configs" / f"puzzle-{puzzle}.yaml", "--out", out, *flags]
    print("$ ddpbench", *arguments, flush=True)
    done = program.ddpbench(*arguments)
    print(done.stdout, flush=True)
    assert done.returncode == 0, done.stderr
    return program.read_sweep(out) if command == "sweep" else program.read_result(out)


def timer_rows(name, result):
    rows = {row["phase"]: row for row in result["timers"]["phases"]}
    total, measured = result["timers"]["total"], result["summary"]["step_ms"]["mean"]
    error = total["events_ms"] / measured - 1
    yield f"{name}: events against the step", f"{error:+.1%}", abs(error) < 0.05
    share = total["kernels_ms"] / total["events_ms"]
    yield "  kernels against events", f"{share:.1%}", 0.7 < share < 1.05
    error = rows["backward"]["synchronised_ms"] / rows["backward"]["events_ms"] - 1
    yield "  backward, synchronised", f"{error:+.1%}", abs(error) < 0.1


def puzzle_amp_backward(folder, photos):
    for precision in ("amp", "fp32_strict"):
        result = shown("run", "amp-backward", folder / precision, "--precision", precision)
        yield from timer_rows(precision, result)
        (metrics,) = (row for row in result["timers"]["phases"] if row["phase"] == "metrics")
        host, events = metrics["unsynchronised_ms"], metrics["events_ms"]
        yield "  metrics get the blame", f"{host:.1f} ms for {events:.2f}", host > 5 * events


def puzzle_conv3d(folder, photos):
    for name, flags, uses_tensor_cores in (
        ("fp32_strict", ["--precision", "fp32_strict"], False),
        ("amp", [], True),
        ("channels-last", ["--channels-last"], True),
    ):
        result = shown("run", "conv3d", folder / name, *flags)
        yield from timer_rows(name, result)
        totals = result["profile"]["ranks"][0]["totals"]
        share = totals["tensor_core_ms"] / totals["kernel_ms"]
        yield "  on tensor cores", f"{share:.1%}", (share > 0.02) == uses_tensor_cores
    done = program.ddpbench("compare", folder / "amp", folder / "channels-last", "--format", "json")
    print(json.loads(done.stdout)["comparisons"][0]["pairs"][0]["slower_layers"])


def nested_operators(folder, photos):
    """How far a sum over the profiler's operators overstates the time of their kernels."""
    model, images = twin_models.conv3d().cuda(), torch.randn(1, 3, 224, 224, device="cuda")
    for amp in (False, True):
        with torch.profiler.profile() as profiler:
            with (
                torch.autocast("cuda", enabled=amp),
                torch.backends.cudnn.flags(True, allow_tf32=False),
            ):
                loss = model(images).sum()
                loss.backward()
            torch.cuda.synchronize()
        operators = [event for event in profiler.events() if event.device_type.name == "CPU"]
        kernels = sum(event.self_device_time_total for event in operators)
        ratio = sum(event.device_time_total for event in operators) / kernels
        yield f"operators over kernels, amp {amp}", f"{ratio:.2f}x", ratio > 1


def puzzle_jax(folder, photos):
    results = shown("sweep", "jax", folder / "out", "--force-collectives")
    for plain, synced in zip(results[::2], results[1::2]):
        steps = [result["summary"]["step_ms"]["mean"] for result in (plain, synced)]
        count, ledger = synced["allreduce"]["sync_bn_collectives"], synced["ranks"][0]["ledger_ms"]
        figure = f"{steps[0]:.1f} to {steps[1]:.1f} ms; {count} take {ledger['sync_bn']:.2f} ms"
        yield f"SyncBatchNorm, {synced['precision_effective']}", figure, count == 106
    flags = ["--force-collectives", "--sync-bn", "--precision", "amp", "--repeats", 1, "--profile"]
    totals = shown("run", "jax", folder / "profile", *flags)["profile"]["ranks"][0]["totals"]
    # Three in each layer, and loss scaling's.
    yield "  its host synchronisations", totals["host_syncs"], round(totals["host_syncs"]) == 160


def puzzle_cifar10(folder, photos):
    for flag in ("--cudnn-benchmark", "--no-cudnn-benchmark"):
        epochs = shown("run", "cifar10", folder / flag, flag)["epochs"]
        first, *_, last = (row["train_s"] for row in epochs["rows"])
        figure = f"first epoch {first:.2f} s, last {last:.2f} s"
        yield f"cifar10 {flag}", figure, epochs["steps_per_epoch"] == 97


PUZZLE_CHECKS = [workloads, tuned_workloads]
PUZZLE_CHECKS += [puzzle_amp_backward, puzzle_conv3d, nested_operators, puzzle_jax, puzzle_cifar10]
