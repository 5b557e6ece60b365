"""`diagnose` on a GPU: it names three bottlenecks, and a new launch repeats each remedy's gain."""

import time

import program

AMP = {"data": "synthetic", "precision": "amp", "channels_last": True, "share_gpu": False}
# Autotuning takes up to 20 s per shape. It stays on in one check, to show that the budget holds.
QUICK = AMP | {"cudnn_benchmark": False}
MEASURED_MS = 2000


def diagnosed(folder, settings, budget):
    """Yields the row on its budget, and returns the result."""
    words = [
        "diagnose",
        "--budget",
        budget,
        "--out",
        folder / "diagnosis",
        *program.flags(settings),
    ]
    print("$ ddpbench", *words, flush=True)
    began = time.monotonic()
    done = program.ddpbench(*words)
    seconds = time.monotonic() - began
    print(done.stderr, done.stdout, sep="", flush=True)
    assert done.returncode == 0
    yield f"{folder.name}: budget", f"{seconds:.1f} of {budget} s", seconds <= budget
    return program.read_result(folder / "diagnosis")


def separate_rates(folder, settings, experiments):
    """The rate of each experiment's configuration, as the cases of one new launch."""

    def with_length(experiment):
        # Half as long as it measures, and until the loader's queue has turned over.
        steps = max(12, round(MEASURED_MS / experiment["step_ms"]))
        return experiment["changes"] | {"warmup": max(14, steps // 2), "steps": steps}

    first, *others = map(with_length, experiments)
    config = program.write_config(folder / "again.yaml", settings | first | {"extra_cases": others})
    done = program.ddpbench("sweep", config, "--out", folder / "again")
    print(done.stdout, flush=True)
    assert done.returncode == 0, done.stderr
    return [result["summary"]["images_per_s"] for result in program.read_sweep(folder / "again")]


def check_case(folder, settings, causes, budget):
    result = yield from diagnosed(folder, settings, budget)
    diagnosis, first = result["diagnosis"], result["findings"][0]
    cost = "not measured" if first["cost_ms"] is None else f"{first['cost_ms']:.1f} ms"
    yield "  the first finding", f"{first['cause']}, {cost}", first["cause"] in causes
    gains = [remedy for remedy in diagnosis["remedies"] if remedy["verdict"] == "gain"]
    cured = any(remedy["cause"] in causes for remedy in gains)
    yield "  a remedy for it gains", ", ".join(remedy["experiment"] for remedy in gains), cured
    if not gains:
        return

    by_name = {each["name"]: each for each in diagnosis["experiments"]}
    names = ["baseline", *(remedy["experiment"] for remedy in gains)]
    before, *rates = separate_rates(folder, settings, [by_name[name] for name in names])
    for remedy, after in zip(gains, rates, strict=True):
        error = after / before / remedy["speedup"] - 1
        figure = f"{remedy['speedup']:.3f}x, then {after / before:.3f}x ({error:+.1%})"
        yield f"  {remedy['experiment']} repeats", f"{figure}: {remedy['flags']}", abs(error) < 0.05


def diagnose_loader(folder, photos):
    starved = QUICK | {"data": photos, "batch_size": 64, "workers": 2}
    # A machine's first launch reads the photos from disk, or generates the data set.
    program.run(folder / "first", starved | {"warmup": 2, "steps": 1})
    yield from check_case(folder, starved, {"loader"}, 30)


def diagnose_fp32(folder, photos):
    fp32 = QUICK | {"precision": "fp32", "channels_last": False, "batch_size": 128}
    yield from check_case(folder, fp32, {"precision", "layout"}, 26)


def diagnose_batch_8(folder, photos):
    yield from check_case(folder, QUICK | {"batch_size": 8}, {"host_bound"}, 22)


def diagnose_ceiling(folder, photos):
    result = yield from diagnosed(folder, AMP | {"batch_size": 128}, 50)
    rates = {each["name"]: each["images_per_s"] for each in result["diagnosis"]["experiments"]}
    ratio = (rates.get("ceiling") or 0) / rates["baseline"]
    yield "  the ceiling", f"{ratio:.2f}x" if ratio else "not measured", ratio > 1


DIAGNOSE_CHECKS = [diagnose_loader, diagnose_fp32, diagnose_batch_8, diagnose_ceiling]
