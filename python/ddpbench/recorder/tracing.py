"""`watch --profile`: a short trace by PyTorch's profiler."""

from __future__ import annotations

import os
import warnings
from pathlib import Path
from typing import Any

import torch

from ddpbench.recorder.patching import wrap

OTHER_PROFILER = "the job runs under another profiler"


def _another_profiler_runs() -> bool:
    """CUPTI serves one profiler at a time, and the user's comes first."""
    under_nsight = any(name.startswith(("NSYS_", "NV_NSIGHT_")) for name in os.environ)
    return under_nsight or bool(torch.autograd._profiler_enabled())


class Tracer:
    EARLY_STEP = 10
    STEPS = 5

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._profiler: Any = None
        self._starting = False
        self._rank = 0
        #: "written", or why there is no trace. None until the trace has been tried.
        self.outcome: str | None = None
        wrap(torch.autograd.profiler.profile, "_prepare_trace", lambda *_: self._give_way())

    def _give_way(self) -> None:
        """The job's own profiler would fail, or crash it, if ours were running."""
        if not self._starting:
            self.outcome = self.outcome or OTHER_PROFILER
            self.close()

    def step(self, may_start: bool, rank: int, device: torch.device) -> bool:
        """Returns whether the profiler disturbs the step that begins now."""
        if self._profiler is not None:
            self._profiler.step()
            if self.outcome is not None:
                self.close()
            return True
        if not may_start or self.outcome is not None:
            return False
        if _another_profiler_runs():
            self.outcome = OTHER_PROFILER
            return False
        self._rank = rank
        activities = [torch.profiler.ProfilerActivity.CPU]
        if device.type == "cuda":
            activities.append(torch.profiler.ProfilerActivity.CUDA)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The job's stderr is its own.
            self._profiler = torch.profiler.profile(
                activities=activities,
                schedule=torch.profiler.schedule(wait=0, warmup=1, active=self.STEPS, repeat=1),
                on_trace_ready=self._write,
            )
            self._starting = True
            self._profiler.start()
            self._starting = False
        return True

    def _write(self, profiler: Any) -> None:
        if self.outcome is None:
            self._folder.mkdir(exist_ok=True)
            profiler.export_chrome_trace(f"{self._folder}/rank{self._rank}.pt.trace.json")
            self.outcome = "written"

    def close(self) -> None:
        profiler, self._profiler = self._profiler, None
        if profiler is not None:
            profiler.stop()
