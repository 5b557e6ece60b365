"""`diagnose` on a GPU: it names three bottlenecks, and separate runs repeat each remedy's gain."""

import shlex
import time

import program

TUNED = {"data": "synthetic", "precision": "amp", "channels_last": True, "share_gpu": False}
# Autotuning takes up to 20 s per shape, and each separate run would repeat it. It stays on in one
# case, to show that the budget holds with it.
UNTUNED = TUNED | {"cudnn_benchmark": False}
MEASURED_MS = 2000


def shown(*arguments):
    print("$ ddpbench", *arguments, flush=True)
    done = program.ddpbench(*arguments)
    print(done.stderr, done.stdout, sep="", flush=True)
    assert done.returncode == 0


def separate_rate(out, settings, step_ms, more_flags=""):
    """Warms up for half as long as it measures, and until the loader's queue has turned over."""
    steps = max(12, round(MEASURED_MS / step_ms))
    words = program.flags(settings | {"warmup": max(12, steps // 2), "steps": steps})
    done = program.ddpbench("run", "--out", out, *words, *shlex.split(more_flags))
    assert done.returncode == 0, done.stderr
    result = program.read_result(out)
    summary, causes = result["summary"], [finding["cause"] for finding in result["findings"]]
    print(f"run {more_flags}:", summary["images_per_s"], summary["images_per_s_ci95"], causes)
    return summary["images_per_s"]


def check_case(folder, name, settings, causes, budget):
    out = folder / name
    began = time.monotonic()
    shown("diagnose", "--budget", budget, "--out", out, *program.flags(settings))
    seconds = time.monotonic() - began
    result = program.read_result(out)
    diagnosis, first = result["diagnosis"], result["findings"][0]
    cost = "not measured" if first["cost_ms"] is None else f"{first['cost_ms']:.1f} ms"
    yield f"diagnose, {name}", f"{first['cause']}, {cost}", first["cause"] in causes
    yield "  its budget", f"{seconds:.1f} of {budget} s", seconds <= budget
    gains = [remedy for remedy in diagnosis["remedies"] if remedy["verdict"] == "gain"]
    cured = any(remedy["cause"] in causes for remedy in gains)
    yield "  a remedy for it gains", ", ".join(remedy["experiment"] for remedy in gains), cured

    step_ms = {each["name"]: each["step_ms"] for each in diagnosis["experiments"]}
    before = separate_rate(folder / f"{name}-baseline", settings, step_ms["baseline"])
    for remedy in gains:
        experiment = remedy["experiment"]
        after = separate_rate(
            folder / f"{name}-{experiment}", settings, step_ms[experiment], remedy["flags"]
        )
        error = after / before / remedy["speedup"] - 1
        figure = f"{remedy['speedup']:.3f}x, then {after / before:.3f}x ({error:+.1%})"
        yield f"  {experiment} repeats", f"{figure}: {remedy['flags']}", abs(error) < 0.05


def diagnose(folder, photos):
    starved = UNTUNED | {"data": photos, "batch_size": 64, "workers": 2}
    # A machine's first launch reads the libraries from disk and may generate the data set.
    program.run(folder / "first", starved | {"warmup": 2, "steps": 1})
    yield from check_case(folder, "2-workers", starved, {"loader"}, 28)
    fp32 = UNTUNED | {"precision": "fp32", "channels_last": False, "batch_size": 128}
    yield from check_case(folder, "fp32", fp32, {"precision", "layout"}, 38)
    yield from check_case(folder, "batch-8", TUNED | {"batch_size": 8}, {"host_bound"}, 90)
