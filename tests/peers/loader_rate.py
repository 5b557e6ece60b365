"""Prints the CPU decoders' images/s beside a torch DataLoader's with as many workers.

All read the same files and deliver the same kind of float batch in ordinary host memory. They take
turns, because the speed of a machine's cores drifts, and each figure is the median of the rounds.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
import warnings
from pathlib import Path

import torch
from torch.utils.data import DataLoader, RandomSampler
from torchvision import datasets, transforms

BUILD = Path(os.environ.get("DDPBENCH_BUILD", Path(__file__).resolve().parents[2] / "build"))
DECODERS = ["reference", "fast"]
PREFETCH = 2  # DataLoader's default, in batches per worker


def probe(program: Path, *arguments: object) -> str:
    command = [str(word) for word in (program, *arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.returncode)
    return done.stdout.strip()


def median_and_range(ratios: list[float]) -> str:
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def torch_rate(folder: Path, workers: int, batch_size: int, seconds: float) -> float:
    steps = [
        transforms.RandomResizedCrop(224),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
    images = datasets.ImageFolder(folder, transforms.Compose(steps))
    # One long epoch, like ours, so that no worker restarts while it is timed.
    sampler = RandomSampler(images, num_samples=10**9)
    batches = iter(
        DataLoader(
            images, batch_size, sampler=sampler, num_workers=workers, prefetch_factor=PREFETCH
        )
    )

    def take_round() -> int:
        """Workers deliver in bursts, so only whole rounds of one batch each are timed."""
        return sum(len(next(batches)[1]) for _ in range(workers))

    for _ in range(PREFETCH + 1):
        take_round()
    start = time.perf_counter()
    count = take_round()
    while time.perf_counter() - start < seconds:
        count += take_round()
    return count / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="an image folder (default: the generated one)")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 15])
    parser.add_argument("--decoders", nargs="+", choices=DECODERS, default=DECODERS)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2, help="for each measurement")
    parser.add_argument("--probe", type=Path, default=BUILD / "data_tool")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not options.probe.is_file():
        parser.error(f"{options.probe} is missing: build the target data_tool")
    warnings.filterwarnings("ignore", "This DataLoader will create")

    folder = options.data or Path(probe(options.probe, "generated"))
    folder = folder / "train" if (folder / "train").is_dir() else folder
    cores = len(os.sched_getaffinity(0))
    print(f"{folder}: batch {options.batch_size}, {cores} cores, torch {torch.__version__}")
    print("workers  decoder    ddpbench images/s  DataLoader images/s  ratio (range)")
    for workers in options.workers:
        arguments = (workers, options.batch_size, options.seconds)
        theirs = []
        ours: dict[str, list[float]] = {decoder: [] for decoder in options.decoders}
        for _ in range(options.rounds):
            theirs.append(torch_rate(folder, *arguments))
            for decoder, rates in ours.items():
                rates.append(float(probe(options.probe, "rate", folder, decoder, *arguments)))
        for decoder, rates in ours.items():
            ratio = median_and_range([rate / peer for rate, peer in zip(rates, theirs)])
            medians = f"{statistics.median(rates):17.0f}  {statistics.median(theirs):19.0f}"
            print(f"{workers:7}  {decoder:9}  {medians}  {ratio:>20}", flush=True)


if __name__ == "__main__":
    main()
