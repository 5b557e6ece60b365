"""Connects the recorder to PyTorch, once that has been imported."""

from __future__ import annotations

import atexit
import os
import weakref
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils.data.dataloader import DataLoader, _BaseDataLoaderIter

import ddpbench
from ddpbench.recorder import collectives, experiments, patching
from ddpbench.recorder.clocks import host_ms
from ddpbench.recorder.folder import WatchFolder
from ddpbench.recorder.loaders import Epoch, users_line
from ddpbench.recorder.patching import safely, when_imported, wrap
from ddpbench.recorder.recording import Recording
from ddpbench.recorder.savers import wrap_savers
from ddpbench.recorder.steps import StepFollower

Args = tuple[Any, ...]
Kwargs = dict[str, Any]


def install(folder: WatchFolder) -> None:
    folder.note("torch")
    compiler: Any = getattr(torch, "compiler", None)
    patching.is_compiling = getattr(compiler, "is_compiling", None) or torch._utils.is_compiling
    recording = Recording(folder)
    follower = collectives.follower = StepFollower(recording)
    experiments.apply(recording, follower)
    _follow_loaders(follower)
    _follow_backward(follower)
    _follow_optimizers(follower)
    _follow_eval_mode(follower)
    _follow_settings(follower)
    _follow_saves(follower)
    collectives.wrap_waits()
    _follow_process(follower)
    when_imported("torch._dynamo.eval_frame", patching.keep_dynamo_out)


def _follow_loaders(follower: StepFollower) -> None:
    epochs: weakref.WeakKeyDictionary[Any, Epoch] = weakref.WeakKeyDictionary()
    made_at: weakref.WeakKeyDictionary[Any, str | None] = weakref.WeakKeyDictionary()

    def before_init(args: Args, _kwargs: Kwargs) -> None:
        made_at[args[0]] = users_line()

    def before_iter(args: Args, _kwargs: Kwargs) -> Any:
        epoch = Epoch(args[0], made_at.get(args[0]))
        return epoch, follower.begin_fetch(epoch)

    def after_iter(token: Any, iterator: Any) -> None:
        epoch, fetch = token
        if isinstance(iterator, _BaseDataLoaderIter):
            epochs[iterator] = epoch
        if fetch is not None:
            follower.end_fetch(fetch, None)

    def before_next(args: Args, _kwargs: Kwargs) -> Any:
        epoch = epochs.get(args[0])
        return None if epoch is None else follower.begin_fetch(epoch)

    wrap(DataLoader, "__init__", before_init)
    wrap(DataLoader, "__iter__", before_iter, after_iter)
    wrap(_BaseDataLoaderIter, "__next__", before_next, follower.end_fetch)


def _follow_backward(follower: StepFollower) -> None:
    def before(args: Args, kwargs: Kwargs) -> Any:
        loss: Any = args[0] if args else kwargs.get("tensors")
        if isinstance(loss, (list, tuple)) and loss:
            loss = loss[0]
        token = follower.begin_backward(loss) if isinstance(loss, torch.Tensor) else None
        if token is None:
            return None
        exchanges = "parallel" in follower.seen.settings and loss.grad_fn is not None
        return token, collectives.BackwardTail(loss) if exchanges else None

    def after(token: Any, _result: Any) -> None:
        backward, tail = token
        end = follower.end_backward(backward)
        if tail is not None:
            tail.end(end)
        follower.after_backward()

    wrap(torch.autograd, "backward", before, after)


def _follow_optimizers(follower: StepFollower) -> None:
    def after_step(optimizer: Any, _args: Args, _kwargs: Kwargs) -> None:
        safely(follower.end_optimizer, optimizer)

    def mark_step(samples: int | None) -> None:
        safely(follower.mark_step, samples)

    # Both may be called from compiled code.
    register_optimizer_step_post_hook(torch._disable_dynamo(after_step))
    ddpbench._on_step = torch._disable_dynamo(mark_step)
    scaler = getattr(torch.amp, "GradScaler", None) or torch.cuda.amp.GradScaler
    wrap(scaler, "update", lambda *_: follower.update_scale())


def _follow_eval_mode(follower: StepFollower) -> None:
    """Validation without a DataLoader shows as a model that leaves training mode and returns."""
    left: tuple[int, float, Any] | None = None

    def before(args: Args, kwargs: Kwargs) -> None:
        nonlocal left
        module, mode = args[0], args[1] if len(args) > 1 else kwargs.get("mode", True)
        if module.training is mode or follower.timeline is None:
            return
        step = follower.timeline.step
        if not mode and (left is None or left[2] is not step):
            left = (id(module), host_ms(), step)
        elif mode and left is not None and left[0] == id(module) and left[2] is step:
            if not follower.trained_since(left[1]):
                follower.outside.add("validation", left[1], host_ms())
            left = None

    wrap(torch.nn.Module, "train", before)


def _follow_settings(follower: StepFollower) -> None:
    seen = follower.seen
    count_nesting = torch.autocast_increment_nesting

    # torch.autocast calls this once it is in effect, also while torch.compile traces it.
    def autocast_increment_nesting() -> Any:
        if follower.timeline is None:
            safely(seen.see_autocast)
        return count_nesting()

    torch.autocast_increment_nesting = autocast_increment_nesting

    def after_ddp(model: Any, result: Any) -> None:
        if result is not patching.RAISED:
            seen.see_ddp(model)

    wrap(torch.nn.parallel.DistributedDataParallel, "__init__", lambda args, _: args[0], after_ddp)


def _follow_saves(follower: StepFollower) -> None:
    def after(began_ms: float, _result: Any) -> None:
        follower.outside.add("checkpoints", began_ms, host_ms())

    wrap_savers(lambda: host_ms() if follower.is_training_thread() else None, after)


def _follow_process(follower: StepFollower) -> None:
    def finish() -> None:
        follower.sort_out_loaders()
        follower.recording.finish("exit")

    def after_fork() -> None:
        # A child that is forked before training may be a rank. Later ones are loader workers.
        if follower.has_trained:
            patching.active = False

    atexit.register(safely, finish)
    os.register_at_fork(after_in_child=after_fork)
    patching.on_failure.insert(0, lambda reason: follower.recording.write_facts("error", reason))
