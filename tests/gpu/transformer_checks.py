"""The transformers on a GPU: their speed beside eager PyTorch, and the sweep of all families."""

import sys
import time

import program

sys.path.insert(0, str(program.REPO / "python"))

STEPS = {"warmup": 8, "steps": 25}
CASES = [
    {"workload": "vit_b_16", "batch_size": 128, "precision": "bf16", "optimizer": "fused"},
    {"workload": "gpt2", "batch_size": 16, "precision": "bf16", "optimizer": "fused"},
    {"workload": "gpt2", "batch_size": 16, "precision": "amp", "optimizer": "foreach"},
]
# What a 16 GB V100 leaves to PyTorch, after CUDA's context and NCCL.
V100_MIB = 14_800


def shown_sweep(config, out, *flags):
    done = program.ddpbench("sweep", config, "--out", out, *flags)
    print(done.stderr, done.stdout, sep="")
    assert done.returncode == 0
    return program.read_sweep(out)


def transformer_speed(folder, photos):
    import torch
    from ddpbench import train

    first = {"sweep": {key: [value] for key, value in CASES[0].items()}, "extra_cases": CASES[1:]}
    config = program.write_config(folder / "config.yaml", STEPS | {"data": "synthetic"} | first)
    for case, result in zip(CASES, shown_sweep(config, folder / "out")):
        words = [f"--{key.replace('_', '-')}={value}" for key, value in (case | STEPS).items()]
        peer = train.train(train.parse_arguments(words))
        torch.cuda.empty_cache()
        summary = result["summary"]
        ours = summary["samples_per_s"]
        # With amp and foreach the GPU waits for Python in every step, so that rate is only shown.
        verdict = abs(ours / peer - 1) < 0.03 if case["optimizer"] == "fused" else None
        figure = f"{ours:.1f} / PyTorch {peer:.1f} {summary['unit']}/s = {ours / peer:.3f}"
        yield " ".join(map(str, case.values())), figure, verdict
        first_loss, last_loss = summary["loss"]["first"], summary["loss"]["last"]
        yield "  its loss", f"{first_loss:.3f} to {last_loss:.3f}", last_loss < first_loss


def families_fit_16_gb(folder, photos):
    """One short repeat of the shipped sweep, with DDP's buckets."""
    config = program.REPO / "configs" / "model-families.yaml"
    flags = ["--repeats", 1, "--steps", 10, "--force-collectives", "--memory-limit-mib", V100_MIB]
    began = time.monotonic()
    for result in shown_sweep(config, folder / "out", *flags):
        complete = result["status"] == "complete"
        figure = result["status"]
        if complete:
            peak_mib, summary = result["ranks"][0]["peak_allocated_mib"], result["summary"]
            figure = f"{peak_mib:.0f} MiB, {summary['step_ms']['mean']:.1f} ms a step"
        yield f"{result['config']['workload']} in {V100_MIB} MiB", figure, complete
    yield "  all three", f"{time.monotonic() - began:.0f} s", None


TRANSFORMER_CHECKS = [transformer_speed, families_fit_16_gb]
