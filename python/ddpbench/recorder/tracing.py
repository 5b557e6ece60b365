"""`watch --profile`: a short trace by PyTorch's profiler."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import torch


def _another_profiler_runs() -> bool:
    """CUPTI serves one profiler at a time, and the user's comes first."""
    under_nsight = any(name.startswith(("NSYS_", "NV_NSIGHT_")) for name in os.environ)
    return under_nsight or bool(torch.autograd._profiler_enabled())


class Tracer:
    EARLY_STEP = 10
    STEPS = 5

    def __init__(self, folder: Path, rank: int, device: torch.device) -> None:
        self._file = folder / f"rank{rank}.pt.trace.json"
        self._device = device
        self._profiler: Any = None
        #: "written", or why there is no trace. None until the trace has been tried.
        self.outcome: str | None = None

    def step(self, may_start: bool) -> bool:
        """Returns whether the profiler disturbs the step that begins now."""
        if self._profiler is not None:
            self._profiler.step()
            if self.outcome is not None:
                self.close()
            return True
        if not may_start or self.outcome is not None:
            return False
        if _another_profiler_runs():
            self.outcome = "another profiler was running"
            return False
        activities = [torch.profiler.ProfilerActivity.CPU]
        if self._device.type == "cuda":
            activities.append(torch.profiler.ProfilerActivity.CUDA)
        self._profiler = torch.profiler.profile(
            activities=activities,
            schedule=torch.profiler.schedule(wait=0, warmup=1, active=self.STEPS, repeat=1),
            on_trace_ready=self._write,
        )
        self._profiler.start()
        return True

    def _write(self, profiler: Any) -> None:
        self._file.parent.mkdir(exist_ok=True)
        profiler.export_chrome_trace(os.fspath(self._file))
        self.outcome = "written"

    def close(self) -> None:
        profiler, self._profiler = self._profiler, None
        if profiler is not None:
            profiler.stop()
