"""Time that belongs to no step: epoch starts, validation and checkpoints."""

from __future__ import annotations

from typing import Any

Span = tuple[float, float]


def _merged(known: Span | None, began_ms: float, ended_ms: float) -> Span:
    first, last = known or (began_ms, ended_ms)
    return min(first, began_ms), max(last, ended_ms)


class OutsideSteps:
    """Times are the host's. Within a step, each kind lasts from its first sign to its last."""

    def __init__(self) -> None:
        self.totals: dict[str, dict[str, Any]] = {}
        self._spans: dict[str, Span] = {}
        self._epoch_change_ms = 0.0
        self._epoch_ended = self._epoch_began = False

    def add(self, kind: str, began_ms: float, ended_ms: float) -> None:
        self._spans[kind] = _merged(self._spans.get(kind), began_ms, ended_ms)

    def add_epoch_change(self, waited_ms: float, began: bool) -> None:
        """Stopping one epoch's workers counts toward the start of the next, if there is one."""
        self._epoch_change_ms += waited_ms
        self._epoch_began |= began
        self._epoch_ended |= not began

    def forget(self) -> None:
        """What came before the first step is start-up."""
        self.end_step()
        self.totals.clear()

    def end_step(self) -> list[str]:
        """The kinds that interrupted the step."""
        if not (self._spans or self._epoch_began or self._epoch_ended):
            return []
        spans, self._spans = self._spans, {}
        ms = {kind: ended - began for kind, (began, ended) in spans.items()}
        if "validation" in spans and "checkpoints" in spans:
            # A job often saves before it leaves eval mode.
            begins, ends = zip(spans["validation"], spans["checkpoints"])
            ms["validation"] -= max(0.0, min(ends) - max(begins))
        if self._epoch_began:
            ms["epoch_starts"], self._epoch_change_ms = self._epoch_change_ms, 0.0
        for kind, length_ms in ms.items():
            total = self.totals.setdefault(kind, {"count": 0, "seconds": 0.0})
            total["count"] += 1
            total["seconds"] += length_ms / 1000
        kinds = {*ms, "epoch_starts"} if self._epoch_ended else set(ms)
        self._epoch_ended = self._epoch_began = False
        return sorted(kinds)
