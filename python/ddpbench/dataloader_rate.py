"""Runs PyTorch's DataLoader on a list of files, so that `ddpbench run` can read off its rate.

It prints the monotonic clock and the number of images so far, again and again, until it is killed
or its standard input closes. ddpbench starts it in a process group of its own.
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import os
import shutil
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

NO_TORCHVISION = 3  # harness/watch/dataloader_process.cpp knows this exit code.
REPORT_EVERY_S = 0.1


class Files:
    """What an ImageFolder does for each sample, except that it skips corrupt files."""

    def __init__(self, paths: list[str], read: Any, transform: Any) -> None:
        self.paths, self.read, self.transform = paths, read, transform

    def __getitem__(self, index: int) -> tuple[Any, int]:
        for offset in range(len(self.paths)):
            with contextlib.suppress(OSError, SyntaxError, ValueError):  # Pillow raises all three.
                return self.transform(self.read(self.paths[(index + offset) % len(self.paths)])), 0
        raise OSError("Pillow can read none of the files")


def end_with_parent(scratch: Path) -> None:
    os.read(0, 1)  # sys.stdin has a lock, which the forked workers would inherit while it is held.
    shutil.rmtree(scratch, ignore_errors=True)
    os.killpg(os.getpid(), signal.SIGKILL)


def load_forever(flags: argparse.Namespace) -> None:
    try:
        from torchvision.datasets.folder import pil_loader
    except ImportError:
        sys.exit(NO_TORCHVISION)
    from torch.utils.data import DataLoader

    from ddpbench.train import training_transform

    paths = os.fsdecode((flags.scratch / "files").read_bytes()).split("\0")
    loader = DataLoader(
        Files(paths, pil_loader, training_transform(flags.image_size)),
        batch_size=flags.batch_size,
        sampler=itertools.count(),
        num_workers=flags.workers,
        multiprocessing_context="fork",
    )
    reported = 0.0
    for batches, _ in enumerate(loader, start=1):
        # Workers deliver in bursts, so only whole rounds of one batch each give a true rate.
        if batches % flags.workers == 0 and time.monotonic() - reported > REPORT_EVERY_S:
            reported = time.monotonic()
            print("loaded", reported, batches * flags.batch_size, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path, help="a folder whose `files` holds the paths")
    for name in ("workers", "batch_size", "image_size"):
        parser.add_argument(name, type=int)
    flags = parser.parse_args()
    threading.Thread(target=end_with_parent, args=[flags.scratch], daemon=True).start()
    # If memory runs out, the kernel should kill these processes and not the training.
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    load_forever(flags)


if __name__ == "__main__":
    main()
