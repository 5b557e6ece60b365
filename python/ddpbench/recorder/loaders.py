"""Follows the job's DataLoaders, and tells those that feed training from those that validate."""

from __future__ import annotations

import itertools
import os
import re
import sys
import threading
import traceback
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import torch

from ddpbench.recorder.normalizing import normalizes_in_workers


def first_tensor(batch: Any, depth: int = 0) -> torch.Tensor | None:
    """The model's input, by the usual conventions."""
    if isinstance(batch, torch.Tensor):
        return batch if batch.dim() > 0 and not batch.is_nested else None
    if not isinstance(batch, list) and isinstance(batch, Mapping):  # The first test is faster.
        named = [batch[key] for key in ("pixel_values", "image", "input_ids") if key in batch]
        batch = named or list(itertools.islice(batch.values(), 8))
    if isinstance(batch, (list, tuple)) and depth < 3:
        for item in batch[:8]:
            tensor = first_tensor(item, depth + 1)
            if tensor is not None:
                return tensor
    return None


def unit_of(tensor: torch.Tensor | None) -> str:
    if tensor is not None and tensor.dim() == 4 and {tensor.shape[1], tensor.shape[3]} & {1, 3}:
        return "images"
    if tensor is not None and tensor.dim() == 2 and tensor.dtype in (torch.int64, torch.int32):
        return "sequences"
    return "samples"


def users_line() -> str | None:
    """The innermost call on the stack that is not in an installed package: "train.py:42"."""
    for frame, line in traceback.walk_stack(sys._getframe()):
        file = frame.f_code.co_filename
        in_ours = str(frame.f_globals.get("__name__")).startswith("ddpbench.")
        if not in_ours and not re.search(r"-packages/|/lib/python3|^<", file):
            return f"{os.path.basename(file)}:{line}"
    return None


@dataclass
class Layout:
    """Where the samples are in what a loader gives, as the model's input has shown."""

    #: None where it gives one sample at a time.
    axis: int | None
    unit: str
    input_shape: tuple[int, ...]


class Epoch:
    """One pass over a DataLoader."""

    #: By `kind`, because a job may make its loader anew for each epoch.
    layouts: ClassVar[dict[tuple[type, int | None], Layout]] = {}

    def __init__(self, loader: Any, made_at: str | None) -> None:
        dataset = loader.dataset
        self.workers = int(loader.num_workers)
        self.batch_size = loader.batch_size or getattr(loader.batch_sampler, "batch_size", None)
        self.kind = (type(dataset), self.batch_size)
        self.layout: Layout | None = None
        self.facts = {
            "workers": self.workers,
            "queued_batches": self.workers * int(loader.prefetch_factor or 0),
            "pin_memory": bool(loader.pin_memory),
            "persistent_workers": bool(loader.persistent_workers),
            "iterable": isinstance(dataset, torch.utils.data.IterableDataset),
            "normalizes": normalizes_in_workers(loader),
            "dataset": type(dataset).__name__,
            "made_at": made_at,
        }
        self.unit = "samples"
        self.image_size: int | None = None
        #: Of its first batch.
        self.shape: tuple[int, ...] = ()
        self.batches = 0
        self._rows_are_samples = False

    def count(self, batch: Any) -> tuple[int | None, int | None]:
        """The batch's samples and tokens."""
        tensor = first_tensor(batch)
        if self.batches == 0:
            self._learn_from_first(tensor)
        self.batches += 1
        if tensor is None or not self._rows_are_samples:
            return self.batch_size, None
        axis = 0 if self.layout is None else self.layout.axis
        samples = 1 if axis is None else tensor.shape[axis]
        return samples, tensor.numel() if self.unit == "sequences" else None

    def adopt(self, layout: Layout) -> None:
        self.layout = self.layouts[self.kind] = layout
        self.unit, self.batch_size = layout.unit, layout.input_shape[0]
        self.image_size = layout.input_shape[2] if layout.unit == "images" else None
        self._rows_are_samples = True

    def _learn_from_first(self, tensor: torch.Tensor | None) -> None:
        if tensor is None:
            return
        # The rows may instead be time steps, or a graph's nodes, or one image's colours.
        self.unit = unit_of(tensor)
        whole_images = self.unit == "images" and tensor.shape[0] < (self.batch_size or 0)
        self._rows_are_samples = whole_images or self.batch_size in (None, tensor.shape[0])
        if self.unit == "images":
            self.image_size = tensor.shape[2]
        self.shape = tuple(tensor.shape)
        layout = self.layouts.get(self.kind)
        if layout and tensor.dim() == len(layout.input_shape) + (1 if layout.axis else -1):
            self.adopt(layout)


@dataclass
class Use:
    """What one step took from one epoch."""

    began_ms: float
    opened: bool
    #: The step before took from this epoch too.
    continued: bool
    #: The size of autograd's graph at its first fetch.
    nodes: int
    #: The thread that took its last batch.
    thread: int | None = None
    ended_ms: float = 0
    exhausted: bool = False
    fed_backward: bool = False
    without_gradients: bool = False
    #: Autograd's graph grew between its fetches.
    built_graph: bool = False
    waited_ms: float = 0
    batches: int = 0
    samples: int | None = 0
    tokens: int = 0
    #: The marks at which its intervals begin.
    marks: set[int] = field(default_factory=set)

    def add_batch(self, samples: int | None, tokens: int | None) -> None:
        self.batches += 1
        self.thread = threading.get_ident()
        self.samples = (
            None if None in (self.samples, samples) else (self.samples or 0) + (samples or 0)
        )
        self.tokens += tokens or 0

    def trains(self, passes: int) -> bool:
        """Validation is done with its loader within one step, or now and then takes from it."""
        if not self.opened:
            return self.continued or not self.without_gradients
        return not (self.exhausted or self.without_gradients or self.batches > passes + 1)

    def may_train(self, passes: int, job_loads: bool) -> bool:
        """Its batch came last before a backward pass, but validation may also come just there."""
        many = self.batches > passes + 1
        if not self.fed_backward or (self.without_gradients and (many or self.exhausted)):
            return False
        return self.built_graph or (job_loads and not (many and self.exhausted))


def training_uses(uses: dict[Epoch, Use], passes: int, job_loads: bool) -> dict[Epoch, Use]:
    """`job_loads` is false for a job that has so far trained without a DataLoader."""
    clear = {epoch: use for epoch, use in uses.items() if use.trains(passes)}
    if any(use.batches for use in clear.values()):
        return clear
    return clear | {epoch: use for epoch, use in uses.items() if use.may_train(passes, job_loads)}
