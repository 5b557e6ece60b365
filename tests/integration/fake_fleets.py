"""Results of many hosts or nights, made by scaling one real H100 result."""

import copy
import json
import random
from datetime import datetime, timedelta

from program import REPO

TEMPLATE = json.loads((REPO / "tests/formats/1/h100/result.json").read_text())
RATE = 35_000


def host_result(name, speed=1.0, *, gpus=8, **fields):
    result = copy.deepcopy(TEMPLATE) | {"label": name, "case": None, "repeat": None}
    result |= {"findings": [], "loader": None, "caveats": ["synthetic_data"]}
    result["config"] |= {"world_size": gpus, "data": "synthetic"}
    rate = RATE * speed * gpus / 8
    step = 1000 * 128 * gpus / rate
    times = dict.fromkeys(("mean", "p50", "p95", "p99", "max"), step)
    result["summary"] |= {"world_size": gpus, "global_batch": 128 * gpus, "step_ms": times}
    result["summary"] |= {"images_per_s": rate, "images_per_s_ci95": None, "ci_basis": None}
    result["summary"]["data_wait_ms"] = {"mean": 0, "worst_rank": 0}
    (host,), (rank,) = result["machine"]["hosts"], result["ranks"]
    host |= {"name": name, "gpus": [dict(host["gpus"][0]) for _ in range(gpus)]}
    rank |= {"host": name, "step_ms": times, "loader": None}
    rank["ledger_ms"] = {"data_wait": 0, "forward": 10, "backward": step - 11, "optimizer": 1}
    result["ranks"] = [
        copy.deepcopy(rank) | {"rank": i, "device": f"cuda:{i}"} for i in range(gpus)
    ]
    return result | fields


def host_of(result):
    return result["machine"]["hosts"][0]


def fleet(count, seed=0):
    rng = random.Random(seed)
    names = [f"node{number:02}" for number in range(1, count + 1)]
    return {name: host_result(name, rng.gauss(1, 0.002)) for name in names}


def nights(speeds, seed=0, noise=0.005):
    """From 1 March 2026, under names that do not sort by date."""
    rng = random.Random(seed)
    results = {}
    for night, speed in enumerate(speeds):
        start = datetime(2026, 3, 1, 2) + timedelta(days=night)
        results[f"night{night}"] = host_result(
            "ci", speed * rng.gauss(1, noise), started_at=f"{start.isoformat()}Z"
        )
    return results


def save(folder, results):
    for name, result in results.items():
        (folder / name).mkdir(parents=True)
        (folder / name / "result.json").write_text(json.dumps(result))
    return folder
