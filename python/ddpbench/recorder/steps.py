"""Finds the job's steps, and the phases within them, from what the hooks see."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable
from typing import Any

import torch

from ddpbench.recorder import observed, patching
from ddpbench.recorder.clocks import clock_for, host_ms
from ddpbench.recorder.loaders import Epoch, Use, training_uses
from ddpbench.recorder.model_input import Input, InputLook
from ddpbench.recorder.outside import OutsideSteps
from ddpbench.recorder.recording import Recording
from ddpbench.recorder.timeline import Timeline, autograd_nodes

#: More loaders than this within one step are no longer told apart.
MOST_EPOCHS = 1000


class StepFollower:
    """A step ends when the job's leading optimizer has stepped after a backward pass.

    With several optimizers, the others' work then counts toward the next step. The mean step is
    the same either way.
    """

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.seen = recording.seen
        self.outside: OutsideSteps = recording.outside
        #: None until the first step has ended. All before that is start-up.
        self.timeline: Timeline | None = None
        self.in_backward = False
        #: Each is called when `has_trained` becomes true.
        self.on_training: list[Callable[[], None]] = []
        #: None until the first backward pass.
        self.device: torch.device | None = None
        self._thread: int | None = None
        self._marked_by_hand = False
        self._optimizers: weakref.WeakSet[Any] = weakref.WeakSet()
        self._leader: int | None = None
        self._stepped_without_leader: set[int] = set()
        self._leader_stepped = False
        self._stepped_in_backward = False
        self._passes = 0
        self._backward_began_ms = 0.0
        self._uses: dict[Epoch, Use] = {}
        self._last_use: Use | None = None
        self._epochs_before: set[Epoch] = set()
        self._fetching = False
        #: The epoch whose settings `seen` has.
        self._described: Epoch | None = None
        self._look: InputLook | None = None
        #: The model's input, where no loader tells the batch size.
        self._input: Input | None = None

    @property
    def has_trained(self) -> bool:
        return self.device is not None

    def is_training_thread(self) -> bool:
        return threading.get_ident() == self._thread

    def trained_since(self, moment_ms: float) -> bool:
        return self._backward_began_ms > moment_ms

    def timeline_here(self) -> Timeline | None:
        """The timeline, if this thread may put a mark on it now."""
        timeline = self.timeline
        if timeline is None or not (self.in_backward or self.is_training_thread()):
            return None
        return timeline if not timeline.is_full() and timeline.clock.usable() else None

    def begin_fetch(self, epoch: Epoch) -> Any:
        if self._fetching or self.in_backward or self._thread not in (None, threading.get_ident()):
            return None
        use = self._uses.get(epoch)
        if use is None:
            if len(self._uses) >= MOST_EPOCHS:
                return None
            use = self._uses[epoch] = Use(
                host_ms(),
                opened=epoch.batches == 0,
                continued=epoch in self._epochs_before,
                nodes=autograd_nodes(),
            )
        use.built_graph = autograd_nodes() > use.nodes
        use.without_gradients = not torch.is_grad_enabled()
        timeline = self.timeline_here()
        self._fetching = True
        return epoch, use, host_ms(), timeline.begin_phase() if timeline else None

    def end_fetch(self, token: Any, batch: Any) -> None:
        """`batch` is None for the start of an epoch, which gives no batch yet."""
        epoch, use, began_ms, begin = token
        self._fetching = False
        use.ended_ms = host_ms()
        use.waited_ms += use.ended_ms - began_ms
        if begin is not None and self.timeline is not None:
            self.timeline.end_phase("data", begin)
            use.marks.add(begin)
        if batch is patching.RAISED:
            use.exhausted = True
        elif batch is not None:
            use.add_batch(*epoch.count(batch))
            self._last_use = use

    def begin_backward(self, loss: torch.Tensor) -> Any:
        """Activation checkpointing runs backward passes within this one, which are not counted."""
        if self.in_backward:
            return None
        if self.timeline is None:
            self.recording.folder.note("backward")
            self._begin_training(loss.device)
        elif not self.is_training_thread() or not self.timeline.clock.usable():
            return None
        timeline = self.timeline_here()
        self.in_backward = True
        self._passes += 1
        self._backward_began_ms = host_ms()
        if self._last_use is not None:
            self._last_use.fed_backward = True
        return (timeline.begin_backward() if timeline else None,)

    def _begin_training(self, device: torch.device) -> None:
        self.device, self._thread = device, threading.get_ident()
        for tell in self.on_training:
            tell()

    def end_backward(self, token: Any) -> int | None:
        (begin,) = token
        self.in_backward = False
        if begin is None or self.timeline is None:
            return None
        return self.timeline.end_phase("backward", begin)

    def after_backward(self) -> None:
        self.recording.after_backward()
        # Optimizers that step from gradient hooks leave nothing to wait for.
        if self._stepped_in_backward and not self._marked_by_hand:
            self._stepped_in_backward = False
            self._end_step()

    def end_optimizer(self, optimizer: torch.optim.Optimizer) -> None:
        """The phase starts where backward ended, so it holds unscaling and gradient clipping."""
        if self.in_backward:
            self._stepped_in_backward = True
            return
        if not self.has_trained:
            self.recording.folder.note("optimizer")
            return
        if optimizer not in self._optimizers:
            self._optimizers.add(optimizer)
            self.seen.see_optimizer(optimizer)
        timeline = self.timeline_here()
        if timeline:
            timeline.end_phase("optimizer")
        if self._passes and self._leads(id(optimizer)) and not self._marked_by_hand:
            self._leader_stepped = True
            self._end_step(at_phase_end=timeline is not None)

    def _leads(self, optimizer: int) -> bool:
        """The first optimizer leads, until another steps twice without it."""
        if self._leader is None or optimizer in self._stepped_without_leader:
            self._leader = optimizer
        if optimizer == self._leader:
            self._stepped_without_leader.clear()
            return True
        self._stepped_without_leader.add(optimizer)
        return False

    def update_scale(self) -> None:
        """After an overflow GradScaler skips the optimizer, but the step has still been taken."""
        if self._passes and not self._leader_stepped and not self._marked_by_hand:
            self._end_step()
        self._leader_stepped = False

    def mark_step(self, samples: int | None) -> None:
        self._marked_by_hand = True
        if not self.has_trained:
            on_gpu = torch.cuda.is_initialized()
            name = f"cuda:{torch.cuda.current_device()}" if on_gpu else "cpu"
            self._begin_training(torch.device(name))
        if samples is not None and self._passes == 1:
            self.seen.declared["batch_size"] = None  # The loader's may not be the job's.
        self._end_step(samples=None if samples is None else int(samples))

    def _end_step(self, at_phase_end: bool = False, samples: int | None = None) -> None:
        timeline, device = self.timeline, self.device
        if device is None or not (at_phase_end or timeline is None or timeline.clock.usable()):
            return
        if self._look is not None:
            self._end_look(self._look, samples)
        fields = self.sort_out_loaders()
        if samples is not None:
            fields["samples"] = samples
        elif self._described is None:
            self._count_without_loader(fields)
        self._passes = 0
        if timeline is None:
            self.outside.forget()
            self.recording.start(device)
            self.timeline = self.recording.timeline = Timeline(clock_for(device))
            if not observed.has_compiled():
                self._look = InputLook(lambda: self.is_training_thread() and not self._fetching)
            return
        if interruptions := self.outside.end_step():
            fields["interruptions"] = interruptions
        timeline.end_step(fields, at_phase_end)
        self.recording.after_step()

    def sort_out_loaders(self) -> dict[str, Any]:
        """Books what the step's loaders did, and returns the samples and tokens for its line."""
        uses, self._uses, self._last_use = self._uses, {}, None
        if len(uses) == 1 and self._described is not None:
            # Most steps just go on with the epoch, and the GPU may be waiting for this code.
            use = uses.get(self._described)
            if use is not None and use.continued and not use.exhausted:
                self._epochs_before = set(uses)
                return self._counts_of([use])
        # Until the first backward pass, nothing tells the training thread from one that loads.
        uses = {epoch: use for epoch, use in uses.items() if use.thread in (None, self._thread)}
        self._epochs_before = set(uses)
        job_loads = self.timeline is None or self._described is not None
        training = training_uses(uses, self._passes, job_loads)
        for epoch, use in uses.items():
            if epoch not in training:
                self._book_validation(use)
            elif epoch.workers and (use.opened or use.exhausted):
                self.outside.add_epoch_change(use.waited_ms, began=use.opened)
        fed = [epoch for epoch, use in training.items() if use.batches]
        if fed:
            self._describe_loader(fed[-1])
        return {} if self._described is None else self._counts_of(list(training.values()))

    def _describe_loader(self, epoch: Epoch) -> None:
        self._described = epoch
        self.seen.see_loader(epoch)

    def _counts_of(self, uses: list[Use]) -> dict[str, Any]:
        samples = tokens = 0
        for use in uses:
            if use.samples is None:
                return {}
            samples += use.samples
            tokens += use.tokens
        if self.seen.facts["unit"] == "sequences":
            return {"samples": samples, "tokens": tokens}
        return {"samples": samples}

    def _book_validation(self, use: Use) -> None:
        self.outside.add("validation", use.began_ms, use.ended_ms)
        if self.timeline is not None:
            step = self.timeline.step
            step.intervals = [i for i in step.intervals if i[0] != "data" or i[1] not in use.marks]

    def _end_look(self, look: InputLook, samples: int | None) -> None:
        """Sets the model's input in the second step against what the job's loaders gave."""
        look.close()
        self._look = None
        if samples is not None:
            return
        if self._described is None:
            if (given := look.first) is not None:
                self._input = given
                self.seen.facts.update(unit=given.unit, batch_from_input=True)
                self.seen.settings["batch_size"] = given.rows
            return
        uses = training_uses(self._uses, self._passes, job_loads=True)
        use = uses.get(self._described)
        if use is not None and (layout := look.other_layout(self._described, use, self._passes)):
            self._described.adopt(layout)
            self._describe_loader(self._described)
            use.samples = None  # This step was counted in the wrong way.
        elif look.contradicts(uses, self._passes):
            self.seen.facts["batch_differs_from_input"] = True

    def _count_without_loader(self, fields: dict[str, Any]) -> None:
        # With several optimizers, the passes may be over the same batch.
        counted = self._passes == 1 or (self._passes > 1 and len(self._optimizers) == 1)
        if self._input is not None and counted:
            fields["samples"] = self._input.rows * self._passes
            if self._input.unit == "sequences":
                fields["tokens"] = self._input.elements * self._passes
