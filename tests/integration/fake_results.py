"""Writes result folders with invented figures, and runs the commands that read them."""

import itertools
import json
import random
import subprocess
from pathlib import Path

from program import READER

REPO = Path(__file__).resolve().parents[2]
PARTS = ["data_wait", "forward", "backward", "optimizer", "allreduce_exposed"]
PARTS += ["sync_bn", "broadcast", "metrics", "peer_wait", "other"]
GPUS = ["NVIDIA A40", "NVIDIA A100-SXM4-80GB", "Tesla V100-SXM2-16GB", "NVIDIA H100 PCIe"]
DEFAULTS = {
    "workload": "resnet50",
    "image_size": 224,
    "batch_size": 128,
    "precision": "fp16",
    "channels_last": False,
    "sync_bn": False,
    "engine": "stock",
    "data": "synthetic",
    "world_size": 8,
}
TOGGLES = {
    "precision": ["fp32", "fp16"],
    "channels_last": [False, True],
    "sync_bn": [False, True],
    "data": ["synthetic", "/data/imagenet"],
}


def ddpbench(*arguments, status=0):
    done = subprocess.run(
        [READER, *map(str, arguments)], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == status, done.stderr
    return done


def shown(*words):
    return " ".join(ddpbench(*words).stdout.split())


def invent_ledger(config, speed):
    work = 120 / speed * (1.7 if config["precision"] == "fp32" else 1)
    if config["channels_last"]:
        work *= 1.06 if config["precision"] == "fp32" else 0.68
    ledger = dict.fromkeys(PARTS)
    ledger.update(forward=work / 3, backward=work * 2 / 3, optimizer=1.2, metrics=0.1, other=0.3)
    if config["data"] != "synthetic":
        ledger["data_wait"] = max(0.2, 65 - work)
    if config["world_size"] > 1:
        exposed = config["world_size"].bit_length() * 1.5 / speed
        ledger.update(allreduce_exposed=exposed, broadcast=0.2, peer_wait=0.8)
        ledger["sync_bn"] = 14 if config["sync_bn"] else None
    return ledger


def write_steps(path, ledger, ranks, steps, stall, rng):
    """Returns each step's time. `stall` is (rank, step, ms)."""

    def cells(**longer):
        values = [
            (ledger[part] or 0) + longer[part] if part in longer else ledger[part] for part in PARTS
        ]
        return ",".join("" if value is None else f"{value:.4f}" for value in values)

    times = []
    with path.open("w") as file:
        file.write(f"step,rank,step_ms,{','.join(PARTS)}\n")
        for step in range(steps):
            jitter = rng.gauss(0, 0.8)
            late, delay = (stall[0], stall[2]) if stall and stall[1] == step else (None, 0)
            times.append(sum(filter(None, ledger.values())) + jitter + delay)
            rows = [cells(backward=jitter, **({"peer_wait": delay} if delay else {}))] * ranks
            if delay:
                rows[late] = cells(backward=jitter, data_wait=delay)
            file.writelines(
                f"{step},{rank},{times[-1]:.4f},{row}\n" for rank, row in enumerate(rows)
            )
    return times


def invent_host(index, gpu, gpus):
    card = {"name": gpu, "memory_mib": 16384 * (1 + GPUS.index(gpu)), "power_limit_w": 300}
    return {
        "name": f"node-{index}",
        "os": "Debian 12",
        "cpu_model": "Example CPU",
        "cpu_cores": 32 + 16 * GPUS.index(gpu),
        "ram_mib": 524288,
        "driver": "560.35",
        "gpus": [card] * gpus,
    }


def write_run(
    folder, label, speed=1.0, *, gpu=GPUS[0], steps=40, stall=None, fields=None, **changes
):
    """`changes` go into the config, and `fields` into the result."""
    config = DEFAULTS | changes
    ranks = config["world_size"]
    rng = random.Random(f"{label} {folder.name}")
    ledger = invent_ledger(config, speed * rng.gauss(1, 0.003))
    folder.mkdir(parents=True)
    times = sorted(write_steps(folder / "steps.csv", ledger, ranks, steps, stall, rng))
    mean = sum(times) / steps
    step_ms = {f"p{p}": times[steps * p // 100] for p in (50, 95, 99)} | {
        "mean": mean,
        "max": times[-1],
    }
    rate = 1000 * config["batch_size"] * ranks / mean
    telemetry = {"samples": 20, "seconds": 10, "energy_j": 2800, "throttled": {}}
    telemetry["power_w"] = {"mean": 280, "min": 250, "max": 301}
    buckets = [
        {"bytes": mib << 20, "ready_ms": 2 + 9 * i, "transfer_ms": mib / 9 / speed}
        for i, mib in enumerate([8, 30, 25, 25, 9])
    ]
    allreduce = {
        "transport": "nccl",
        "bytes_per_step": 97 << 20,
        "total_ms": 97 / 9 / speed,
        "exposed_ms": ledger["allreduce_exposed"],
        "bus_gb_per_s": 16.5 * speed,
        "buckets": buckets,
    }
    result = {
        "format_version": 1,
        "status": "complete",
        "source": "measured",
        "caveats": ["synthetic_data"] if config["data"] == "synthetic" else [],
        "label": label,
        "config": config,
        "precision_effective": "tf32"
        if config["precision"] == "fp32" and "V100" not in gpu
        else config["precision"],
        "machine": {"hosts": [invent_host(i, gpu, min(8, ranks)) for i in range((ranks + 7) // 8)]},
        "software": {"libtorch": "2.11.0", "cuda": "12.6"},
        "startup_s": {"launch": 1.2, "model": 0.8},
        "summary": {
            "world_size": ranks,
            "batch_size": config["batch_size"],
            "global_batch": config["batch_size"] * ranks,
            "steps": steps,
            "images_per_s": rate,
            "images_per_s_ci95": [rate * 0.99, rate * 1.01],
            "ci_basis": "blocks",
            "step_ms": step_ms,
            "data_wait_ms": {"mean": ledger["data_wait"], "worst_rank": ledger["data_wait"]},
            "loss": {"first": 7.1, "last": 6.9},
            "replicas_agree": True,
            "gflop_per_image": 24.5,
        },
        "ranks": [
            {
                "rank": rank,
                "host": f"node-{rank // 8}",
                "device": f"cuda:{rank % 8}",
                "gpu": gpu,
                "step_ms": step_ms,
                "ledger_ms": ledger,
                "host_lead_ms": {},
                "peak_allocated_mib": 5600,
                "telemetry": telemetry,
            }
            for rank in range(ranks)
        ],
        "allreduce": allreduce if ranks > 1 else None,
    }
    (folder / "result.json").write_text(json.dumps(result | (fields or {})))
    return folder


def write_sweep(folder, label, speed=1.0, *, sweep=TOGGLES, repeats=3, skipped=(), **options):
    cases = [dict(zip(sweep, values)) for values in itertools.product(*sweep.values())]
    runs = [
        write_run(folder / f"{index:03}", label, speed, **options, **case).name
        for index, case in enumerate(cases * repeats)
    ]
    index = {"format_version": 1, "runs": runs, "skipped": list(skipped)}
    (folder / "sweep.json").write_text(json.dumps(index))
    return folder


def write_machines(root, count, **options):
    speeds = [1.0, 2.2, 0.85, 2.9]
    return [
        write_sweep(
            root / f"m{i}",
            f"{GPUS[i % 4]} node-{i}",
            speeds[i % 4] + i // 4 / 10,
            gpu=GPUS[i % 4],
            **options,
        )
        for i in range(count)
    ]
