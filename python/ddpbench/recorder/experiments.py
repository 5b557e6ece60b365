"""The changes that `ddpbench diagnose` makes to a job."""

from __future__ import annotations

import copy
import sys
import weakref
from collections.abc import Mapping
from typing import Any

import torch
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data.dataloader import DataLoader, _BaseDataLoaderIter

from ddpbench.recorder import patching
from ddpbench.recorder.normalizing import LateNormalizing, normalizes_in_workers
from ddpbench.recorder.recording import Recording
from ddpbench.recorder.save_guard import SaveGuard
from ddpbench.recorder.steps import StepFollower


def _change_loaders(changes: dict[str, Any]) -> None:
    def after(loader: Any, _result: Any) -> None:
        # DataLoader refuses some of these once it is built.
        attributes = vars(loader)
        attributes["num_workers"] = changes.get("workers", loader.num_workers)
        attributes["pin_memory"] = changes.get("pin_memory", loader.pin_memory)
        if loader.num_workers:
            attributes["prefetch_factor"] = loader.prefetch_factor or 2
            attributes["persistent_workers"] = changes.get(
                "persistent_workers", loader.persistent_workers
            )

    patching.wrap(DataLoader, "__init__", lambda args, _: args[0], after)


def _normalize_on_device(follower: StepFollower) -> None:
    fetch, start = _BaseDataLoaderIter.__next__, DataLoader.__iter__
    # For each loader that was changed, and for its iterators.
    late: weakref.WeakKeyDictionary[Any, LateNormalizing] = weakref.WeakKeyDictionary()

    def start_epoch(loader: Any) -> Any:
        if normalizes_in_workers(loader):
            late[loader] = LateNormalizing(loader)
        iterator = start(loader)
        if loader in late:
            late[iterator] = late[loader]
        return iterator

    def next_batch(iterator: Any) -> Any:
        batch = fetch(iterator)
        if iterator not in late:
            return batch
        return late[iterator].finish(batch, follower.device or torch.device("cpu"))

    _BaseDataLoaderIter.__next__ = next_batch
    DataLoader.__iter__ = start_epoch


def _with_new_containers(batch: Any) -> Any:
    """The same tensors, for a job that takes items out of its batch."""
    return copy.copy(batch) if isinstance(batch, (list, Mapping)) else batch


def _replay_one_batch() -> None:
    """Each loader gives its first batch again and again, in epochs of the usual length."""
    fetch, start = _BaseDataLoaderIter.__next__, DataLoader.__iter__
    batches: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()

    class Replay(_BaseDataLoaderIter):  # type: ignore[misc]
        def __init__(self, loader: Any) -> None:
            self._batch = batches[loader]
            self._num_yielded = 0
            try:
                self._length = len(loader)
            except TypeError:
                self._length = sys.maxsize

        def __len__(self) -> int:
            return self._length

    def next_batch(iterator: Any) -> Any:
        if not isinstance(iterator, Replay):
            return fetch(iterator)
        if iterator._num_yielded == len(iterator):
            raise StopIteration
        iterator._num_yielded += 1
        return _with_new_containers(iterator._batch)

    def start_epoch(loader: Any) -> Any:
        if loader not in batches:
            vars(loader)["persistent_workers"] = False
            try:
                batches[loader] = fetch(start(loader))
            except StopIteration:
                return start(loader)
        return Replay(loader)

    _BaseDataLoaderIter.__next__ = next_batch
    DataLoader.__iter__ = start_epoch


def apply(recording: Recording, follower: StepFollower) -> None:
    """Changes nothing under plain `watch`."""
    changes = recording.options.get("experiment")
    if changes is None:
        return
    guard = SaveGuard(recording)
    guard.install()
    follower.on_training.append(guard.switch_on)
    if changes.keys() & {"workers", "pin_memory", "persistent_workers"}:
        _change_loaders(changes)
    if changes.get("normalize_on_gpu"):
        _normalize_on_device(follower)
    if changes.get("data") == "synthetic":
        _replay_one_batch()
    if changes.get("cudnn_benchmark"):
        # At each backward pass, because the job may switch it off as it starts.
        torch.backends.cudnn.benchmark = True
        patching.wrap(
            torch.autograd, "backward", lambda *_: setattr(torch.backends.cudnn, "benchmark", True)
        )
    if changes.get("sync_bn") is False:
        torch.nn.SyncBatchNorm.forward = torch.nn.modules.batchnorm._BatchNorm.forward
        follower.seen.declared["sync_bn"] = False
    if "bucket_mib" in changes:
        patching.wrap(
            DistributedDataParallel,
            "__init__",
            lambda _, kwargs: kwargs.update(bucket_cap_mb=changes["bucket_mib"]),
        )
    if changes.get("collectives") is False:
        patching.wrap(
            DistributedDataParallel,
            "_pre_forward",
            lambda args, _: setattr(args[0], "require_backward_grad_sync", False),
        )
