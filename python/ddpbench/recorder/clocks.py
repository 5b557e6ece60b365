"""The clocks on which a rank's steps are timed. Neither makes the job wait for its device."""

from __future__ import annotations

import time
from typing import Any

import torch


def host_ms() -> float:
    return 1000 * time.perf_counter()


class HostClock:
    """For a job on the CPU, where an operator has ended when its call returns."""

    def stamp(self) -> Any:
        return host_ms()

    def reached(self, stamp: Any) -> bool:
        return True

    def offsets_ms(self, stamps: list[Any]) -> list[float]:
        return [stamp - stamps[0] for stamp in stamps]

    def host_time_ms(self, stamp: Any) -> float | None:
        return None

    def recycle(self, stamps: list[Any]) -> None:
        """The stamps will not be read again."""

    def usable(self) -> bool:
        return True

    def follow_current_stream(self) -> None:
        """From now on, stamps go where the job's next kernel would go."""

    def is_timing(self, stream: Any = None) -> bool:
        """Whether stamps go to this stream, which by default is the current one."""
        return True

    def synchronize(self) -> None:
        """Waits for the device."""


class CudaClock(HostClock):
    """CUDA events on the job's compute stream. They are reused, because making one is slow."""

    ANCHOR_PERIOD_MS = 1000
    ANCHOR_PATIENCE_MS = 0.3

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._stream = torch.cuda.current_stream(device)
        self._idle_stream = torch.cuda.Stream(device)
        self._spare: list[Any] = []
        self._anchor: tuple[Any, float] | None = None
        self._tried_anchor_ms = float("-inf")

    def _record(self, stream: Any) -> Any:
        event = self._spare.pop() if self._spare else torch.cuda.Event(enable_timing=True)
        event.record(stream)
        return event

    def stamp(self) -> Any:
        return self._record(self._stream)

    def reached(self, stamp: Any) -> bool:
        return bool(stamp.query())

    def offsets_ms(self, stamps: list[Any]) -> list[float]:
        return [0.0, *map(stamps[0].elapsed_time, stamps[1:])]

    def host_time_ms(self, stamp: Any) -> float | None:
        """When the GPU reached the stamp, by the host's clock."""
        if host_ms() - self._tried_anchor_ms > self.ANCHOR_PERIOD_MS:
            self._renew_anchor()
        if self._anchor is None:
            return None
        event, at_ms = self._anchor
        return at_ms + float(event.elapsed_time(stamp))

    def _renew_anchor(self) -> None:
        """An event on an idle stream happens between the host's readings before and after it."""
        before = self._tried_anchor_ms = host_ms()
        event = self._record(self._idle_stream)
        while host_ms() - before < self.ANCHOR_PATIENCE_MS:
            if event.query():
                self._anchor = (event, (before + host_ms()) / 2)
                return

    def recycle(self, stamps: list[Any]) -> None:
        self._spare += stamps

    def usable(self) -> bool:
        """While the job captures a CUDA graph, our events would become part of it."""
        return not torch.cuda.is_current_stream_capturing()

    def follow_current_stream(self) -> None:
        self._stream = torch.cuda.current_stream(self._device)

    def is_timing(self, stream: Any = None) -> bool:
        if stream is None:
            stream = torch.cuda.current_stream(self._device)
        return bool(stream.cuda_stream == self._stream.cuda_stream)

    def synchronize(self) -> None:
        self._stream.synchronize()


def clock_for(device: torch.device) -> HostClock:
    if device.type == "cuda":
        return CudaClock(device)
    if device.type != "cpu":
        raise NotImplementedError(f"only CPUs and CUDA GPUs can be timed, not {device.type}")
    return HostClock()
