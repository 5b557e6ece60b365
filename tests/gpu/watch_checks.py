"""`watch` and `diagnose` on Python jobs, on a GPU."""

import os
import re
import statistics
import subprocess
import sys

import program
from watching import causes, watch

IN_TURNS = [sys.executable, program.REPO / "tests" / "jobs" / "in_turns.py"]
PACKAGE = os.environ | {"PYTHONPATH": str(program.REPO / "python")}


def train(photos, workers=12, normalize_on_gpu=False, steps=288):
    flags = ["--channels-last", "--workers", workers, "--warmup", 96, "--steps", steps]
    flags += ["--normalize-on-gpu"] * normalize_on_gpu
    return [sys.executable, "-m", "ddpbench.train", "--data", photos, *flags]


def own_step_ms(done):
    return float(re.search(r"(\S+) ms per step", done.stdout)[1])


def watch_loader(folder, photos):
    """Needs --photos: an ordinary torchvision job, which 12 workers cannot feed on an H100."""
    done, result = watch(folder, train(photos))
    print(done.stderr)
    own_ms, seen_ms = own_step_ms(done), result["summary"]["step_ms"]["mean"]
    yield "watch, 12 workers", ", ".join(causes(result)), causes(result)[0] == "loader"
    yield (
        "  its step",
        f"{seen_ms:.2f} / own clock {own_ms:.2f} ms",
        abs(seen_ms / own_ms - 1) < 0.02,
    )

    out = folder / "diagnosis"
    done = program.ddpbench("diagnose", "--out", out, "--", *train(photos, steps=5000))
    print(done.stderr, done.stdout)
    diagnosis = program.read_result(out)["diagnosis"]
    best = diagnosis["remedies"][0]
    (changes,) = [e["changes"] for e in diagnosis["experiments"] if e["name"] == best["experiment"]]
    gain = own_ms / own_step_ms(program.execute(*train(photos, **changes), env=PACKAGE))
    figure = f"{best['flags']}: {best['speedup']:.3f} ({best['verdict']}), edited {gain:.3f}"
    yield "  diagnose", figure, best["verdict"] == "gain" and abs(gain / best["speedup"] - 1) < 0.1


def run_warns_of_dataloader(folder, photos):
    settings = {"data": photos, "workers": 12, "precision": "amp", "channels_last": True}
    done = program.ddpbench("run", "--out", folder / "run", *program.flags(settings))
    print(done.stderr, done.stdout)
    result = program.read_result(folder / "run")
    loader = result["loader"]
    figure = f"{causes(result)}, headroom {loader['headroom']}, {loader['dataloader_headroom']}"
    yield "run, 12 workers", figure, causes(result)[0] != "compute"


def take_turn(job, cores=()):
    print(*cores, file=job.stdin, flush=True)


def read_turn(job):
    ms, loss = job.stdout.readline().split()
    return float(ms), loss


def watch_cost(folder, photos):
    """Watched and plain copies of one job take turns, so that they meet the same machine."""
    cores = sorted(os.sched_getaffinity(0))[-3:]
    for batch, pairs, steps, turns, most in ((256, 2, 10, 10, 0.005), (32, 4, 10, 12, 0.02)):
        jobs = []
        for pair in range(pairs):
            watcher = [program.PROGRAM, "watch", "--out", folder / f"{batch}-{pair}", "--"]
            for start in ([], watcher):
                jobs.append(program.start(*start, *IN_TURNS, batch, steps, stdin=subprocess.PIPE))
                take_turn(jobs[-1])
        seen = [[read_turn(job)] for job in jobs]
        for turn in range(turns):
            for job, rows in list(zip(jobs, seen))[:: -1 if turn % 2 else 1]:
                take_turn(job, cores)
                rows.append(read_turn(job))
        assert [job.communicate() and job.returncode for job in jobs] == [0] * len(jobs)
        assert program.read_result(folder / f"{batch}-0")["summary"]["steps"] > steps
        medians = [statistics.median(ms for ms, _ in rows[1:]) for rows in seen]
        print(f"batch {batch}: plain {medians[::2]}, watched {medians[1::2]}")
        plain, watched = statistics.mean(medians[::2]), statistics.mean(medians[1::2])
        cost = watched / plain - 1
        yield (
            f"cost of watch, batch {batch}",
            f"{watched:.2f} / {plain:.2f} ms = {cost:+.2%}",
            cost < most,
        )
        losses = {tuple(loss for _, loss in rows) for rows in seen}
        yield "  losses", f"{len(losses)} distinct series in {len(jobs)} jobs", len(losses) == 1


WATCH_CHECKS = [watch_loader, run_warns_of_dataloader, watch_cost]
