"""A plain PyTorch training job, as a user would write it, with the main flags of `ddpbench run`.

Under `ddpbench watch` it shows what PyTorch gets out of this machine.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib.util
import itertools
import os
import sys
import time
from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

from ddpbench import train_transformers as transformers

RESNETS = ["resnet50", "resnet18", "resnet34", "resnet101", "resnet152"]
LANGUAGE_BATCHES = {"gpt2": 8, "gpt2_medium": 4}
AUTOCAST = {"fp16": torch.float16, "bf16": torch.bfloat16}
CLASSES = 1000
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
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


def parse_arguments(words: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m ddpbench.train", description=__doc__)
    add, switch = parser.add_argument, argparse.BooleanOptionalAction
    add("--workload", type=str.lower, choices=[*RESNETS, *transformers.SHAPES], default="resnet50")
    add("--data", default="synthetic", help="synthetic (the default), an ImageFolder or tokens")
    add("--batch-size", type=positive, help="images or sequences per rank and forward pass")
    add("--image-size", type=positive, default=224)
    add("--sequence-length", type=positive, default=1024, help="tokens, for gpt2")
    add("--transformer-layers", type=positive, help="instead of the published model's")
    add("--transformer-width", type=positive, help="likewise; a multiple of 64")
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
    add("--normalize-on-gpu", action=switch, default=False, help="the workers then send bytes")
    add("--accumulate", type=positive, default=1, help="forward and backward passes per update")
    add("--bucket-mib", type=float, default=25)
    add("--steps", type=positive, default=200, help="timed updates")
    add("--warmup", type=int, default=20, help="updates before those")
    add("--lr", type=float, help="by default 0.01 for SGD and 0.0001 for AdamW")
    add("--seed", type=int, default=0)
    add("--device", choices=["auto", "cuda", "cpu"], default="auto")
    flags = parser.parse_args(words)
    if flags.device == "auto":
        flags.device = "cuda" if torch.cuda.is_available() else "cpu"
    if flags.device == "cuda" and not torch.cuda.is_available():
        parser.error("--device is cuda, but PyTorch finds no GPU")
    flags.language = flags.workload in LANGUAGE_BATCHES
    flags.transformer = flags.workload in transformers.SHAPES
    if problem := find_problem(flags):
        parser.error(problem)
    flags.batch_size = flags.batch_size or LANGUAGE_BATCHES.get(flags.workload, 128)
    if flags.lr is None:
        flags.lr = 1e-4 if flags.transformer else 0.01
    usual = "fp16" if flags.device == "cuda" else "fp32"
    flags.precision = {"auto": usual, "amp": "fp16"}.get(flags.precision, flags.precision)
    return flags


def training_folder(data: str) -> str:
    training = os.path.join(data, "train")
    return training if os.path.isdir(training) else data


def find_problem(flags: argparse.Namespace) -> str | None:
    if flags.transformer and (flags.channels_last or flags.sync_bn):
        return f"--channels-last and --sync-bn do not apply to {flags.workload}"
    if (flags.transformer_width or 0) % transformers.HEAD_WIDTH:
        return f"--transformer-width must be a multiple of {transformers.HEAD_WIDTH}"
    if flags.transformer and flags.image_size % transformers.PATCH_SIDE:
        return f"--image-size must be a multiple of {transformers.PATCH_SIDE}"
    if flags.data == "synthetic":
        return None
    if not flags.language:
        if not os.path.isdir(flags.data):
            return f"--data {flags.data}: there is no such folder"
        if not any(entry.is_dir() for entry in os.scandir(training_folder(flags.data))):
            return f"--data {flags.data}: it has no class folders, and this job reads no tar shards"
        return None
    try:
        transformers.TokenFile(flags.data, flags.sequence_length)
    except (OSError, ValueError) as error:
        return f"--data {flags.data}: {error}"
    return None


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


def training_transform(image_size: int, as_bytes: bool = False) -> Any:
    from torchvision import transforms

    steps = [transforms.RandomResizedCrop(image_size), transforms.RandomHorizontalFlip()]
    if as_bytes:
        return transforms.Compose([*steps, transforms.PILToTensor()])
    return transforms.Compose(
        [*steps, transforms.ToTensor(), transforms.Normalize(MEAN, DEVIATION)]
    )


def make_data_set(flags: argparse.Namespace) -> Any:
    if flags.language:
        return transformers.TokenFile(flags.data, flags.sequence_length)
    from torchvision import datasets

    transform = training_transform(flags.image_size, flags.normalize_on_gpu)
    return datasets.ImageFolder(training_folder(flags.data), transform)


def make_loader(flags: argparse.Namespace, rank: int, size: int) -> Any:
    samples = make_data_set(flags)
    # One epoch that lasts for the whole job, so that a small folder stands in for a large one.
    count = (flags.warmup + flags.steps) * flags.accumulate * flags.batch_size
    order = torch.Generator().manual_seed(flags.seed + rank)
    local_ranks = int(os.environ.get("LOCAL_WORLD_SIZE", size))
    spare_cores = max(1, len(os.sched_getaffinity(0)) // local_ranks - 1)
    return torch.utils.data.DataLoader(
        samples,
        batch_size=flags.batch_size,
        # A file has too many places to shuffle them all.
        sampler=torch.utils.data.RandomSampler(samples, flags.language, count, order),
        num_workers=spare_cores if flags.workers is None else flags.workers,
        pin_memory=flags.device == "cuda",
    )


def random_batch(flags: argparse.Namespace, device: torch.device, layout: Any) -> tuple[Any, Any]:
    if flags.language:
        rows = (flags.batch_size, flags.sequence_length + 1)
        tokens = torch.randint(transformers.VOCABULARY, rows, device=device)
        return tokens[:, :-1].contiguous(), tokens[:, 1:].contiguous()
    shape = (flags.batch_size, 3, flags.image_size, flags.image_size)
    images = torch.randn(shape, device=device).contiguous(memory_format=layout)
    return images, torch.randint(CLASSES, (flags.batch_size,), device=device)


def batches(flags: argparse.Namespace, device: torch.device, rank: int, size: int) -> Iterator[Any]:
    layout = torch.channels_last if flags.channels_last else torch.contiguous_format
    if flags.data == "synthetic":
        batch = random_batch(flags, device, layout)
        loader: Any = torch.utils.data.DataLoader(Repeated(batch), batch_size=None)
    else:
        loader = make_loader(flags, rank, size)
    mean, deviation = torch.tensor([MEAN, DEVIATION], device=device).view(2, 3, 1, 1)
    for images, labels in loader:
        images = images.to(device, non_blocking=True)
        if images.dtype == torch.uint8:
            images = images.div(255).sub_(mean).div_(deviation)
        yield (
            images.contiguous(memory_format=layout),
            labels.to(device, non_blocking=True).flatten(),
        )


class Repeated(torch.utils.data.IterableDataset):  # type: ignore[misc]
    """One batch that is already on the device."""

    def __init__(self, batch: Any) -> None:
        self.batch = batch

    def __iter__(self) -> Iterator[Any]:
        return itertools.repeat(self.batch)


def make_network(flags: argparse.Namespace) -> Any:
    if not flags.transformer:
        from torchvision import models

        return models.get_model(flags.workload, num_classes=CLASSES)
    layers, width = transformers.SHAPES[flags.workload]
    shape = (flags.transformer_layers or layers, flags.transformer_width or width)
    if flags.language:
        return transformers.Gpt2(*shape, flags.sequence_length)
    return transformers.VisionTransformer(*shape, flags.image_size, CLASSES)


def make_optimizer(flags: argparse.Namespace, model: Any) -> Any:
    settings = {"lr": flags.lr, "weight_decay": 1e-4, flags.optimizer: True}
    if flags.transformer:
        return torch.optim.AdamW(model.parameters(), **settings)
    return torch.optim.SGD(model.parameters(), momentum=0.9, **settings)


def make_model(flags: argparse.Namespace, device: torch.device, size: int) -> Any:
    model = make_network(flags).to(device)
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
        if flags.normalize_on_gpu:
            recorder.follower.seen.declared["normalize_on_gpu"] = True
        if flags.language:
            recorder.follower.seen.declared["sequence_length"] = flags.sequence_length
        for size in ("transformer_layers", "transformer_width"):
            if flags.transformer and getattr(flags, size):
                recorder.follower.seen.declared[size] = getattr(flags, size)


def now(device: torch.device) -> float:
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return time.perf_counter()


def train(flags: argparse.Namespace) -> float:
    """Returns the samples per second of all ranks."""
    device, rank, size = join_ranks(flags.device)
    torch.manual_seed(flags.seed)
    torch.backends.cudnn.benchmark = flags.cudnn_benchmark
    model = make_model(flags, device, size)
    forward = torch.compile(model) if flags.compile else model
    optimizer = make_optimizer(flags, model)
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
    rate: float = flags.batch_size * flags.accumulate * size / step_s
    if rank == 0:
        speed = f"{rate:.1f} images/s"
        if flags.language:
            speed = f"{rate:.1f} sequences/s, {rate * flags.sequence_length:.0f} tokens/s"
        print(f"{speed}, {1000 * step_s:.3f} ms per step, last loss {loss.item()!r}")
    if size > 1:
        torch.distributed.destroy_process_group()
    return rate


def main() -> None:
    flags = parse_arguments()
    if not flags.language and importlib.util.find_spec("torchvision") is None:
        sys.exit("ddpbench.train needs torchvision: pip install torchvision")
    tell_recorder(flags)
    train(flags)


if __name__ == "__main__":
    main()
