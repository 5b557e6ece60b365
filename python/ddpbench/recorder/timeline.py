"""Turns the moments that the hooks see into each step's intervals."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterator
from typing import Any

import torch

from ddpbench.recorder.clocks import HostClock, host_ms

#: A step with more marks is left out, which keeps the memory constant.
MOST_MARKS = 50_000
#: The phases in which it matters how far the host was ahead of the GPU.
PHASES = ("forward", "backward", "optimizer")

autograd_nodes = getattr(torch.autograd, "_get_sequence_nr", lambda: 0)


class Step:
    """Marks are places in `stamps`, of which the first is the end of the step before."""

    def __init__(self, number: int, stamp: Any) -> None:
        self.number = number
        self.stamps = [stamp]
        self.queued_ms = [host_ms()]
        self.intervals: list[tuple[str, int, int]] = []
        self.last_transfer: int | None = None
        self.fields: dict[str, Any] = {}


class Timeline:
    def __init__(self, clock: HostClock) -> None:
        self.clock = clock
        self.step = Step(1, clock.stamp())
        self._unread: deque[Step] = deque()
        self._last_transfer_end_ms = 0.0
        self._gaps: list[tuple[int, int, int]] = []
        self._phase_end = 0
        self._nodes = autograd_nodes()

    def is_full(self) -> bool:
        return len(self.step.stamps) >= MOST_MARKS

    def mark(self) -> int:
        step = self.step
        step.stamps.append(self.clock.stamp())
        step.queued_ms.append(host_ms())
        return len(step.stamps) - 1

    def add(self, activity: str, begin: int) -> int:
        """An interval that ends now, and that may lie within a phase."""
        end = self.mark()
        self.step.intervals.append((activity, begin, end))
        return end

    def begin_phase(self) -> int:
        begin = self.mark()
        self._gaps.append((autograd_nodes() - self._nodes, self._phase_end, begin))
        return begin

    def end_phase(self, activity: str, begin: int | None = None) -> int:
        """Without `begin`, the phase began where the last one ended."""
        self._phase_end = self.add(activity, self._phase_end if begin is None else begin)
        self._nodes = autograd_nodes()
        return self._phase_end

    def begin_backward(self) -> int:
        """Also finds the forward pass, which has no hook.

        It starts with the gap between phases in which autograd's graph grew most. That is usually
        the last gap, but a job may fetch its next batch between forward and backward.
        """
        begin = self.begin_phase()
        first = self._gaps.index(max(self._gaps))
        self.step.intervals += [("forward", start, end) for _, start, end in self._gaps[first:]]
        self._gaps.clear()
        return begin

    def end_step(self, fields: dict[str, Any], at_phase_end: bool) -> None:
        """`at_phase_end` says that the last mark was made just now, and can serve as the end."""
        if not at_phase_end:
            self.mark()
        step = self.step
        step.fields = fields
        fields["ended_at_s"] = round(time.time(), 3)
        self._unread.append(step)
        self.step = Step(step.number + 1, step.stamps[-1])
        self._gaps.clear()
        self._phase_end = 0
        self._nodes = autograd_nodes()
        self.clock.follow_current_stream()

    def finished_steps(self) -> Iterator[dict[str, Any]]:
        """The lines of the interval file for the steps that the device has completed."""
        while self._unread and self.clock.reached(self._unread[0].stamps[-1]):
            step = self._unread.popleft()
            # If the job changed its stream within the step, an earlier stamp may still be waiting.
            if not all(map(self.clock.reached, step.stamps[:2])):
                continue
            if len(step.stamps) < MOST_MARKS:
                yield self._describe(step)
            self.clock.recycle(step.stamps[:-1])

    def _describe(self, step: Step) -> dict[str, Any]:
        ms = self.clock.offsets_ms(step.stamps)
        began_ms = self.clock.host_time_ms(step.stamps[0])
        intervals = []
        for activity, begin, end in step.intervals:
            interval = [activity, round(ms[begin], 3), round(ms[end], 3)]
            if began_ms is not None and activity in PHASES:
                interval.append(round(max(0.0, began_ms + ms[end] - step.queued_ms[end]), 3))
            intervals.append(interval)
        line = {
            "step": step.number,
            "step_ms": max(0.0, round(ms[-1], 3)),
            "last_transfer_end_ms": self._last_transfer_end_ms,
            "intervals": intervals,
            **step.fields,
        }
        last = step.last_transfer
        self._last_transfer_end_ms = 0.0 if last is None else round(ms[last] - ms[-1], 3)
        return line
