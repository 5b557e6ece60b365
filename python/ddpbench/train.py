"""A plain PyTorch training job, as a user would write it, with the main flags of `ddpbench run`.

Under `ddpbench watch` it shows what PyTorch gets out of this machine.
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import os
import sys
import time
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

RESNETS = ["resnet50", "resnet18", "resnet34", "resnet101", "resnet152"]
AUTOCAST = {"fp16": torch.float16, "bf16": torch.bfloat16}
CLASSES = 1000
#: Rank, world size and local rank, the innermost launcher first.
LAUNCHERS = [
    ("RANK", "WORLD_SIZE", "LOCAL_RANK"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"),
]


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m ddpbench.train", description=__doc__)
    add, switch = parser.add_argument, argparse.BooleanOptionalAction
    add("--workload", type=str.lower, choices=RESNETS, default="resnet50")
    add("--data", default="synthetic", help="an ImageFolder, or synthetic (the default)")
    add("--batch-size", type=positive, default=128, help="images per rank and forward pass")
    add("--image-size", type=positive, default=224)
    add(
        "--precision",
        type=str.lower,
        choices=["auto", "amp", "fp16", "bf16", "fp32"],
        default="auto",
    )
    add("--channels-last", action=switch, default=False)
    add("--sync-bn", action=switch, default=False)
    add("--cudnn-benchmark", action=switch, default=True)
    add("--compile", action=switch, default=False, help="use torch.compile")
    add("--optimizer", choices=["foreach", "fused"], default="foreach")
    add("--workers", type=int, help="DataLoader processes per rank; by default one per spare core")
    add("--accumulate", type=positive, default=1, help="forward and backward passes per update")
    add("--bucket-mib", type=float, default=25)
    add("--steps", type=positive, default=200, help="timed updates")
    add("--warmup", type=int, default=20, help="updates before those")
    add("--lr", type=float, default=0.01)
    add("--seed", type=int, default=0)
    add("--device", choices=["auto", "cuda", "cpu"], default="auto")
    flags = parser.parse_args()
    if flags.device == "auto":
        flags.device = "cuda" if torch.cuda.is_available() else "cpu"
    if flags.device == "cuda" and not torch.cuda.is_available():
        parser.error("--device is cuda, but PyTorch finds no GPU")
    if flags.data != "synthetic" and not os.path.isdir(flags.data):
        parser.error(f"--data {flags.data}: there is no such folder")
    usual = "fp16" if flags.device == "cuda" else "fp32"
    flags.precision = {"auto": usual, "amp": "fp16"}.get(flags.precision, flags.precision)
    return flags


def join_ranks(kind: str) -> tuple[torch.device, int, int]:
    """The device, this process's rank and the number of ranks."""
    names = next((each for each in LAUNCHERS if all(name in os.environ for name in each)), None)
    rank, size, local = [int(os.environ[name]) for name in names] if names else (0, 1, 0)
    device = torch.device("cpu")
    if kind == "cuda":
        device = torch.device("cuda", local % torch.cuda.device_count())
        torch.cuda.set_device(device)
    if size > 1:
        # mpirun and srun name no rendezvous. This one serves ranks on one host.
        os.environ.setdefault("MASTER_ADDR", "127.0.0.1")
        os.environ.setdefault("MASTER_PORT", "29500")
        backend = "nccl" if kind == "cuda" else "gloo"
        torch.distributed.init_process_group(backend, rank=rank, world_size=size)
    return device, rank, size


def training_transform(image_size: int) -> Any:
    from torchvision import transforms

    steps = [
        transforms.RandomResizedCrop(image_size),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
    return transforms.Compose(steps)


def make_loader(flags: argparse.Namespace, rank: int, size: int) -> Any:
    from torchvision import datasets

    training = os.path.join(flags.data, "train")
    root = training if os.path.isdir(training) else flags.data
    images = datasets.ImageFolder(root, training_transform(flags.image_size))
    # One epoch that lasts for the whole job, so that a small folder stands in for a large one.
    count = (flags.warmup + flags.steps) * flags.accumulate * flags.batch_size
    order = torch.Generator().manual_seed(flags.seed + rank)
    local_ranks = int(os.environ.get("LOCAL_WORLD_SIZE", size))
    spare_cores = max(1, len(os.sched_getaffinity(0)) // local_ranks - 1)
    return torch.utils.data.DataLoader(
        images,
        batch_size=flags.batch_size,
        sampler=torch.utils.data.RandomSampler(images, num_samples=count, generator=order),
        num_workers=spare_cores if flags.workers is None else flags.workers,
        pin_memory=flags.device == "cuda",
    )


def batches(flags: argparse.Namespace, device: torch.device, rank: int, size: int) -> Iterator[Any]:
    layout = torch.channels_last if flags.channels_last else torch.contiguous_format
    if flags.data == "synthetic":
        shape = (flags.batch_size, 3, flags.image_size, flags.image_size)
        images = torch.randn(shape, device=device).contiguous(memory_format=layout)
        batch = (images, torch.randint(CLASSES, (flags.batch_size,), device=device))
        loader: Any = torch.utils.data.DataLoader(Repeated(batch), batch_size=None)
    else:
        loader = make_loader(flags, rank, size)
    for images, labels in loader:
        images = images.to(device, non_blocking=True).contiguous(memory_format=layout)
        yield images, labels.to(device, non_blocking=True)


class Repeated(torch.utils.data.IterableDataset):  # type: ignore[misc]
    """One batch that is already on the device."""

    def __init__(self, batch: Any) -> None:
        self.batch = batch

    def __iter__(self) -> Iterator[Any]:
        return itertools.repeat(self.batch)


def make_model(flags: argparse.Namespace, device: torch.device, size: int) -> Any:
    from torchvision import models

    model = models.get_model(flags.workload, num_classes=CLASSES).to(device)
    if flags.channels_last:
        model = model.to(memory_format=torch.channels_last)
    if size > 1:
        if flags.sync_bn:
            model = nn.SyncBatchNorm.convert_sync_batchnorm(model)
        model = nn.parallel.DistributedDataParallel(model, bucket_cap_mb=flags.bucket_mib)
    return model


def tell_recorder(flags: argparse.Namespace) -> None:
    """Under `watch`, lets `compare` pair this job with a `run` of the same workload and data."""
    recorder = sys.modules.get("ddpbench.recorder.collectives")
    if recorder is not None and recorder.follower is not None:
        recorder.follower.seen.declared.update(
            workload=flags.workload, data=flags.data, optimizer=flags.optimizer
        )


def now(device: torch.device) -> float:
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return time.perf_counter()


def train(flags: argparse.Namespace) -> None:
    device, rank, size = join_ranks(flags.device)
    torch.manual_seed(flags.seed)
    torch.backends.cudnn.benchmark = flags.cudnn_benchmark
    model = make_model(flags, device, size)
    forward = torch.compile(model) if flags.compile else model
    optimizer = torch.optim.SGD(
        model.parameters(), flags.lr, momentum=0.9, weight_decay=1e-4, **{flags.optimizer: True}
    )
    scaler_type = getattr(torch.amp, "GradScaler", None) or torch.cuda.amp.GradScaler
    scaler = scaler_type(enabled=flags.precision == "fp16" and device.type == "cuda")
    source = batches(flags, device, rank, size)
    for step in range(flags.warmup + flags.steps):
        if step == flags.warmup:
            began = now(device)
        for remaining in reversed(range(flags.accumulate)):
            images, labels = next(source)
            with model.no_sync() if size > 1 and remaining else contextlib.nullcontext():
                dtype = AUTOCAST.get(flags.precision)
                with torch.autocast(device.type, dtype, enabled=dtype is not None):
                    loss = nn.functional.cross_entropy(forward(images), labels)
                scaler.scale(loss / flags.accumulate).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
    step_s = (now(device) - began) / flags.steps
    if rank == 0:
        rate = flags.batch_size * flags.accumulate * size / step_s
        print(f"{rate:.1f} images/s, {1000 * step_s:.3f} ms per step, last loss {loss.item()!r}")
    if size > 1:
        torch.distributed.destroy_process_group()


def main() -> None:
    flags = parse_arguments()
    try:
        import torchvision  # noqa: F401
    except ImportError:
        sys.exit("ddpbench.train needs torchvision: pip install torchvision")
    tell_recorder(flags)
    train(flags)


if __name__ == "__main__":
    main()
