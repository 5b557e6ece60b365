"""The tuned engine beside PyTorch's fastest ways and the stock engine, back to back on one GPU.

Usage: tuned_rate.py
ResNet-50 on synthetic data, with amp, channels-last and fused SGD on every side.
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import program

PEERS = {256: "compile", 32: "graph"}
JOB = {"device": "cuda", "share_gpu": False, "data": "synthetic", "precision": "amp"}
JOB |= {"channels_last": True, "optimizer": "fused"}


def peer_rate(batch):
    script = Path(__file__).with_name("eager_baseline.py")
    options = ["--channels-last", "--optimizer", "fused", "--mode", PEERS[batch]]
    done = program.execute(sys.executable, script, "--batch-size", batch, *options)
    assert done.returncode == 0, done.stderr
    return float(done.stdout.split()[-2])


def figures(result):
    rank = result["ranks"][0]
    return {
        "images_per_s": result["summary"]["images_per_s"],
        "ready_s": sum(result["startup_s"].values()),
        "allocated_mib": rank["peak_allocated_mib"],
        "reserved_mib": rank["peak_reserved_mib"],
    }


def measure(folder, batch):
    """The peer's images/s, and the figures of both engines. The peer measures 40 steps too."""
    job = JOB | {"batch_size": batch, "steps": 40}
    tuned = program.run(folder / f"tuned-{batch}", job | {"engine": "tuned"})
    stock = program.run(folder / f"stock-{batch}", job | {"warmup": 10})
    return peer_rate(batch), figures(tuned), figures(stock)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for size, mode in PEERS.items():
            peer, *engines = measure(Path(scratch), size)
            print(f"batch {size}: PyTorch ({mode}) {peer:.0f} images/s")
            for name, own in zip(("tuned", "stock"), engines):
                shown = ", ".join(f"{key} {value:.1f}" for key, value in own.items())
                print(f"  {name}: {own['images_per_s'] / peer:.3f} times that; {shown}")
