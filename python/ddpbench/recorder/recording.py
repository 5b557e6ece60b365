"""Writes a rank's steps as they finish, and ends the job when `ddpbench watch` asks for that."""

from __future__ import annotations

import contextlib
import gc
import io
import multiprocessing
import os
import signal
import sys
import time
from typing import Any, NoReturn

import torch

from ddpbench.recorder import observed
from ddpbench.recorder.clocks import host_ms
from ddpbench.recorder.folder import WatchFolder
from ddpbench.recorder.outside import OutsideSteps
from ddpbench.recorder.rank_files import RankFiles
from ddpbench.recorder.timeline import Timeline
from ddpbench.recorder.tracing import Tracer

LOOK_FOR_STOP_MS = 250
REWRITE_FACTS_MS = 10_000
#: The settings of a job are known after this many steps.
SETTLING_STEPS = 3


class Recording:
    def __init__(self, folder: WatchFolder) -> None:
        self.folder = folder
        self.options = folder.options()
        self.seen = observed.Observed()
        self.outside = OutsideSteps()
        self.timeline: Timeline | None = None
        self._files: RankFiles | None = None
        self._device = torch.device("cpu")
        self._process: dict[str, Any] = {}
        self._tracer = Tracer(folder.result / "traces") if self.options["profile"] else None
        self._last_step: int | None = None
        self._looked_ms = self._wrote_ms = 0.0
        self._wrote_in_step = False

    def start(self, device: torch.device) -> None:
        self._device = device
        self._process = observed.describe_process(device)
        self._files = RankFiles(self.folder.ranks, self._process["rank"])
        self.write_facts()
        self.folder.record_host(self._process["host"], self.options["program"])

    def after_backward(self) -> None:
        """A GPU has the most work queued now. At the end of a step it often waits."""
        if self._device.type == "cuda":
            self._write_steps()
            self._wrote_in_step = True

    def after_step(self) -> None:
        assert self.timeline is not None
        number = self.timeline.step.number - 1
        if not self._wrote_in_step:
            self._write_steps()
        self._wrote_in_step = False
        now_ms = host_ms()
        if number <= SETTLING_STEPS or now_ms - self._wrote_ms > REWRITE_FACTS_MS:
            self.write_facts()
        if self.options["may_stop"] and self._last_step is None:
            if now_ms - self._looked_ms > LOOK_FOR_STOP_MS:
                self._looked_ms, self._last_step = now_ms, self.folder.last_step()
        stopping = self._last_step is not None and number >= self._last_step
        if self._tracer is not None:
            began_ms = host_ms()
            may_start = stopping or self._traces_early(number)
            if self._tracer.step(may_start, self._process["rank"], self._device):
                self.outside.add("profiler", began_ms, host_ms())
                return
        if stopping:
            self.timeline.clock.synchronize()
            self._stop()

    def _traces_early(self, number: int) -> bool:
        """Without --steps, nobody knows when the job will end."""
        return not self.options["may_stop"] and number >= Tracer.EARLY_STEP

    def _write_steps(self) -> None:
        if self.timeline is not None and self._files is not None and self.timeline.clock.usable():
            for line in self.timeline.finished_steps():
                self._files.append(line)

    def write_facts(self, ended: str | None = None, reason: str | None = None) -> None:
        if self._files is None:
            return
        self._wrote_ms = host_ms()
        self._files.write_facts(
            {
                **self._process,
                **self.seen.describe(self._device),
                **observed.peak_memory(self._device),
                "outside": self.outside.totals,
                "steps": self.timeline.step.number - 1 if self.timeline else 0,
                "restarted": self._files.restarted,
                "traced": self._tracer.outcome if self._tracer else None,
                "ended": ended,
                "reason": reason,
            }
        )

    def finish(self, ended: str, reason: str | None = None) -> None:
        self.outside.end_step()
        if self._tracer is not None:
            self._tracer.close()
        self._write_steps()
        self.write_facts(ended, reason)

    def _stop(self) -> NoReturn:
        """Ends without running the job's handlers or `finally` blocks, which might save."""
        try:
            # First, because the job is killed as soon as its ranks have finished.
            if self.options.get("experiment") is None:
                _flush_open_files()
            self.finish("stop")
        finally:
            wait_to_be_killed(self.options["linger_s"])


def _flush_open_files() -> None:
    kinds = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
    _flush(sys.stdout, sys.stderr, *(each for each in gc.get_objects() if type(each) in kinds))


def _flush(*files: Any) -> None:
    for file in files:
        with contextlib.suppress(Exception):
            file.flush()


def wait_to_be_killed(linger_s: float) -> NoReturn:
    """If this process ended by itself, the script that started it would go on to its next stage.

    ddpbench cannot kill a process on another host. That one fails after `linger_s`.
    """
    try:
        _flush(sys.stdout, sys.stderr)
        with contextlib.suppress(ValueError):  # Only the main thread may do this.
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        time.sleep(linger_s)
        for worker in multiprocessing.active_children():
            worker.kill()
    finally:
        os._exit(128 + signal.SIGTERM)
