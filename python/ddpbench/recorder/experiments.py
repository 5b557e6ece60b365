"""The changes that `ddpbench diagnose` makes to a job, and the guard on its checkpoints."""

from __future__ import annotations

import copy
import os
import re
import sys
import tempfile
import weakref
from collections.abc import Mapping
from typing import Any

import torch
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data.dataloader import DataLoader, _BaseDataLoaderIter

from ddpbench.recorder import patching
from ddpbench.recorder.normalizing import LateNormalizing, normalizes_in_workers
from ddpbench.recorder.recording import Recording, exit_at_once
from ddpbench.recorder.steps import StepFollower

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
#: Python's audit events that change files, with how many of their arguments are paths.
FILE_EVENTS = {
    "open": 1,
    "os.link": 2,
    "os.mkdir": 1,
    "os.remove": 1,
    "os.rename": 2,
    "os.symlink": 2,
    "os.truncate": 1,
    "shutil.rmtree": 1,
}
#: Includes the folders and small files that say where to resume: step_500/, 500/, latest.json.
CHECKPOINT_NAME = re.compile(
    r"c(hec)?kp(oin)?t|state|weights|model|snapshot"
    r"|(step|epoch|iter)[a-z]*[-_=]?\d|^\d+$|^(best|last|latest)(?![a-z])",
    re.IGNORECASE,
)
LOG_NAME = re.compile(r"\.(log|txt|out|err|csv|tsv|jsonl?|ya?ml|lock|wandb)$|tfevents")
CACHE_FOLDER = re.compile(
    r"^/(proc|sys)/|^/dev/(null|tty|pts|std|nvidia|shm/(torch_|sem\.|pym|psm_))"
    r"|/(torchinductor[^/]*|\.?triton|__pycache__|pymp-[^/]*|mlruns)(/|$)"
)


class SaveGuard:
    """Ends the process before it changes any file that is not a log or a cache.

    An experiment trains differently, so nothing of it may reach the user's checkpoints.
    """

    def __init__(self, recording: Recording, follower: StepFollower) -> None:
        self._recording = recording
        self._follower = follower
        self._ending = False
        names = ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")
        own = [os.fspath(recording.folder.result), *filter(None, map(os.environ.get, names))]
        self._harmless_folders = tuple(os.path.join(os.path.abspath(f), "") for f in own)
        self._temporary = tempfile.gettempdir()
        sys.addaudithook(self._audit)
        # Without the recorder, nothing would end the experiment.
        patching.on_failure.append(lambda _: exit_at_once(0))

    def stop_before(self, what: str) -> None:
        if self._follower.has_trained and patching.active and not self._ending:
            self._ending = True
            self._recording.end_process("save", what)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in FILE_EVENTS or (event == "open" and not arguments[2] & WRITING):
            return
        for path in arguments[: FILE_EVENTS[event]]:
            if not isinstance(path, int) and not self._is_harmless(event, os.fsdecode(path)):
                self.stop_before(os.fsdecode(path))

    def _is_harmless(self, event: str, path: str) -> bool:
        path = os.path.abspath(path)
        name = os.path.basename(path)
        if path.startswith(self._harmless_folders) or CACHE_FOLDER.search(path):
            return True
        if event == "os.mkdir":
            # An empty checkpoint-500/ would be enough to spoil the job's next resume.
            return os.path.exists(path) or not CHECKPOINT_NAME.search(name)
        # A temporary file is caught when it is moved into place.
        parts = os.path.relpath(path, self._temporary).split(os.sep)
        if re.fullmatch(r"tmp\w{8}(\.\w+)?", parts[0]) and (
            len(parts) == 1 or name.endswith((".c", ".so"))
        ):
            return True
        return bool(LOG_NAME.search(name)) and not CHECKPOINT_NAME.search(name)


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


def apply(recording: Recording, follower: StepFollower) -> SaveGuard | None:
    """Returns None, and changes nothing, under plain `watch`."""
    changes = recording.options.get("experiment")
    if changes is None:
        return None
    guard = SaveGuard(recording, follower)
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
    return guard
