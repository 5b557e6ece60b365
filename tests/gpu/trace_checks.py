"""Ledgers from profiler traces against measured ones. Needs a build with RapidJSON."""

import program
from watching import causes, two_ranks, watch

TIMED_RUN = program.QUICK | {"timed_forward_ms": 100, "timed_backward_ms": 200, "steps": 5}
TIMED_RUN |= {"profile": True, "inject": "rank=1,phase=data,ms=150"}


def agreement(name, measured, traced):
    """Each part must agree within 5% of itself, or within 1% of the step."""
    for own, read in zip(measured["ranks"], traced["ranks"], strict=True):
        step_ms = own["step_ms"]["mean"]
        parts = {"step": (step_ms, read["step_ms"]["mean"])}
        parts |= {part: (ms, read["ledger_ms"][part]) for part, ms in own["ledger_ms"].items()}
        parts = {part: (a or 0, b or 0) for part, (a, b) in parts.items() if a or b}
        worst = max(abs(a - b) / max(a, step_ms / 5) for a, b in parts.values())
        figures = ", ".join(f"{part} {a:.1f}/{b:.1f}" for part, (a, b) in parts.items())
        yield f"{name}/trace, rank {own['rank']}", f"off by {worst:.1%}: {figures}", worst < 0.05


def trace_ledger(folder, photos):
    """Both jobs run before any trace is read, so --out keeps all that the GPU is needed for."""
    job = two_ranks(folder, "ddp", "slow_data=600", "steps=1000")
    done, watched = watch(folder, job, "--profile", "--steps", 5)
    print(done.stderr)
    measured = program.run(folder / "run", TIMED_RUN, ranks=2)

    traced = program.import_traces(folder / "watch-traced", folder / "out" / "traces")
    yield from agreement("watch", watched, traced)
    # Only the trace has findings: `watch` knows that the ranks shared a GPU, and so gives none.
    found = causes(traced)[0], traced["findings"][0]["ranks"]
    yield "  first finding", found, found == ("loader", [1])
    kernel_ms = {each["name"]: each["totals"]["kernel_ms"] for each in watched["profile"]["phases"]}
    yield "  kernel ms of watch", kernel_ms, min(kernel_ms["forward"], kernel_ms["backward"]) > 0
    traced = program.import_traces(folder / "run-traced", folder / "run" / "trace.json")
    yield from agreement("run", measured, traced)
