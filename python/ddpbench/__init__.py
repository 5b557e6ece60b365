"""The part of ddpbench that runs inside a Python job. `ddpbench watch` loads it by itself."""

from __future__ import annotations

from collections.abc import Callable

__all__ = ["step"]

_on_step: Callable[[int | None], None] | None = None


def step(samples: int | None = None) -> None:
    """Marks the end of a training step, for a loop that `ddpbench watch` cannot follow.

    `samples` is how many samples this rank trained on in the step. The call does nothing when the
    job is not being watched.
    """
    if _on_step is not None:
        _on_step(samples)
