"""The tuned engine on a GPU: its kernels, also under compute-sanitizer, and its speed."""

import re
import statistics

import program
from pytests import pytest_row, start_pytest

TESTS = [program.BUILD / "fused_gpu_tests", "--gtest_brief=1"]
SMALL = "--gtest_filter=*Kernel*-*FullSize*"
OTHER_GPUS = ["a100", "a40", "v100"]  # Running their kernels takes an A100 or a larger GPU.

# ResNet-50 with amp, channels-last and fused SGD on every side.
PEER = {"precision": "amp", "channels_last": True, "optimizer": "fused"}
STOCK = PEER | {"device": "cuda", "share_gpu": False, "data": "synthetic", "warmup": 10}
TUNED = STOCK | {"engine": "tuned", "steps": 200}
ROUNDS = 3
# For each batch: PyTorch's fastest way, and the least ratio to it on an H100.
PEERS = {256: ("compile", 1.75), 32: ("graph", 1.58)}


def kernels(folder, photos):
    yield "fused kernels and layers", *pytest_row(program.start(*TESTS))


def sanitizer(folder, photos):
    # The sanitizer sees a tensor's bounds only when each has an allocation of its own.
    start = ["env", "PYTORCH_NO_CUDA_MEMORY_CACHING=1", "compute-sanitizer", "--error-exitcode", 9]
    ours = ["--kernel-name", "kns=ddpbench"]
    # Limited to our kernels, racecheck 13.0 crashes in cuBLAS's. It is slow, so it leaves out
    # those that make the right answers, and runs the tests in parts side by side.
    most = ["--kernel-name-exclude", "kns=at6native", "--kernel-name-exclude", "kns=gemm"]
    started = {}
    for tool, which, parts in (
        ("memcheck", ours, 1),
        ("synccheck", ours, 1),
        ("racecheck", most, 4),
    ):
        for part in range(parts):
            share = ["env", f"GTEST_TOTAL_SHARDS={parts}", f"GTEST_SHARD_INDEX={part}"]
            words = [*share, *start, "--tool", tool, *which, *TESTS, SMALL]
            started[f"{tool}, {part + 1} of {parts}"] = program.start(*words)
    for name, process in started.items():
        yield name, *pytest_row(process)


def tuned_training(folder, photos):
    yield "tuned: the same training", *pytest_row(start_pytest("gpu/test_tuned_parity.py"))


def tuned_runs(folder, photos):
    yield "tuned: ledger and toggles", *pytest_row(start_pytest("gpu/test_tuned_runs.py"))


def variants_training(folder, photos):
    """Float64 has no fused layers, so its test is the same for every GPU.

    The variants take turns, because a waiting NCCL rank keeps the GPU from all other jobs.
    """
    test = ["gpu/test_tuned_parity.py", "-k", "not exact_in_float64"]
    for gpu in OTHER_GPUS:
        process = start_pytest(*test, DDPBENCH_TEST_ACT_AS=gpu)
        yield f"the same training as on {gpu}", *pytest_row(process)


def variants_speed(folder, photos):
    config = program.write_config(folder / "config.yaml", TUNED | {"batch_size": 256, "steps": 50})
    done = program.execute(program.BUILD / "variant_tool", config, 1, *OTHER_GPUS)
    print(done.stdout, done.stderr)
    ms = {gpu: float(figure) for gpu, figure in re.findall(r"^(\w+) (\S+)$", done.stdout, re.M)}
    for gpu in OTHER_GPUS:
        ratio = ms[gpu] / ms["a100"]
        verdict = None if gpu == "a100" else ratio < 1.1
        yield f"tuned as on {gpu}", f"{ms[gpu]:.2f} ms, {ratio:.3f} of the A100's", verdict


def rate_of(result):
    return result["summary"]["images_per_s"]


def ratio_row(name, ours, theirs, least):
    ratio = statistics.mean(ours) / statistics.mean(theirs)
    shown = [", ".join(f"{rate:.0f}" for rate in rates) for rates in (ours, theirs)]
    return name, f"{shown[0]} / {shown[1]} images/s = {ratio:.3f}", ratio >= least


def beside_peer(folder, batch, jobs, rounds):
    """PyTorch and each job take turns. Returns PyTorch's rates, and each job's results."""
    import eager_baseline

    peer = eager_baseline.warmed_up(batch, **PEER, mode=PEERS[batch][0])
    rates, results = [], {name: [] for name in jobs}
    for turn in range(rounds):
        rates.append(peer(TUNED["steps"]))
        for name, settings in jobs.items():
            out = folder / f"{name}-{batch}-{turn}"
            results[name].append(program.run(out, settings | {"batch_size": batch}))
    return rates, results


def tuned_speed(folder, photos):
    files = TUNED | {"data": photos, "decoder": "gpu", "workers": 4, "warmup": 20}
    for batch, (mode, least) in PEERS.items():
        jobs = {"tuned": TUNED} | ({"files": files} if batch == 256 else {})
        peer, results = beside_peer(folder, batch, jobs, ROUNDS if batch == 256 else 1)
        rates = {name: list(map(rate_of, results[name])) for name in jobs}
        yield ratio_row(f"tuned / PyTorch {mode}, {batch}", rates["tuned"], peer, least)
        if "files" in rates:
            yield ratio_row("  JPEG files / no loader", rates["files"], rates["tuned"], 0.97)
        yield from resource_rows(folder / f"stock-{batch}", results["tuned"][0], batch)


def resource_rows(out, tuned, batch):
    stock = program.run(out, STOCK | {"batch_size": batch, "steps": 20})
    yield "  stock", f"{rate_of(stock):.0f} images/s", None
    ready_s = sum(tuned["startup_s"].values())
    yield "  ready to measure", f"{ready_s:.1f} s", ready_s < 20
    for memory in ("peak_allocated_mib", "peak_reserved_mib"):
        own, other = (result["ranks"][0][memory] for result in (tuned, stock))
        yield f"  {memory}", f"{own:.0f}, stock {other:.0f}", own <= other


TUNED_CHECKS = [kernels, sanitizer, tuned_training, variants_training]
TUNED_CHECKS += [tuned_runs, tuned_speed, variants_speed]
