"""Marks the time in which compute stands still for communication."""

from __future__ import annotations

import inspect
import sys
from typing import TYPE_CHECKING, Any

from ddpbench.recorder import patching

if TYPE_CHECKING:
    from ddpbench.recorder.steps import StepFollower

# Sends and receives are left out: the ledger pairs each rank's n-th collective with the others'.
FUNCTIONS = """
    all_gather all_gather_into_tensor all_gather_single all_reduce all_to_all all_to_all_single
    barrier broadcast gather reduce reduce_scatter reduce_scatter_single reduce_scatter_tensor
    scatter
""".split()
SYNC_BN_MODULE = "torch.nn.modules._functions"

#: Set once PyTorch has been imported.
follower: StepFollower | None = None
#: Within a marked collective, others are part of it.
_inside = False


def _begin(activity: str, stream: Any = None) -> Any:
    global _inside
    timeline = follower.timeline_here() if follower is not None and not _inside else None
    # On another stream the collective runs beside compute, until compute waits for that stream.
    if timeline is None or not timeline.clock.is_timing(stream):
        return None
    _inside = True
    return timeline, activity, timeline.mark()


def _end(token: Any, _result: Any) -> None:
    global _inside
    _inside = False
    timeline, activity, begin = token
    timeline.add(activity, begin)


def _see_caller(module: str) -> None:
    if follower is None:
        return
    if module == SYNC_BN_MODULE:
        follower.seen.settings["sync_bn"] = True
    elif module.startswith("torch.distributed.") and "fsdp" in module:
        follower.seen.settings["parallel"] = "fsdp"


def wrap_functions() -> None:
    c10d = sys.modules["torch.distributed.distributed_c10d"]
    for name in FUNCTIONS:
        if hasattr(c10d, name):
            _wrap_function(c10d, name)


def _wrap_function(c10d: Any, name: str) -> None:
    place = list(inspect.signature(getattr(c10d, name)).parameters).index("async_op")

    def before(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        caller = patching.caller_module()
        _see_caller(caller)
        if args[place] if len(args) > place else kwargs.get("async_op"):
            return None
        return _begin("sync_bn" if caller == SYNC_BN_MODULE else "blocked")

    patching.wrap(c10d, name, before, _end)


def wrap_waits() -> None:
    """DDP's broadcast of its buffers, and FSDP's waits for its own streams."""
    import torch

    if torch.distributed.is_available():
        patching.wrap(
            torch.distributed, "_broadcast_coalesced", lambda *_: _begin("broadcast"), _end
        )

    def before_wait(args: tuple[Any, ...], _kwargs: dict[str, Any]) -> Any:
        caller = patching.caller_module()
        is_fsdp = caller.startswith("torch.distributed.") and "fsdp" in caller
        return _begin("blocked", args[0]) if is_fsdp else None

    for name in ("wait_event", "wait_stream"):
        patching.wrap(torch.cuda.Stream, name, before_wait, _end)


class BackwardTail:
    """The wait for the gradients' exchange at the end of a backward pass.

    Autograd runs its final callbacks in the order in which they were queued. Ours is queued at the
    loss, so it runs after the last gradient but before DDP's and FSDP's, which do the waiting.
    """

    def __init__(self, loss: Any) -> None:
        self._begin: int | None = None
        self._hook = loss.grad_fn.register_prehook(self._queue)

    def _queue(self, _gradients: Any) -> None:
        engine = sys.modules["torch"].autograd.Variable._execution_engine
        patching.safely(engine.queue_callback, lambda: patching.safely(self._mark))

    def _mark(self) -> None:
        global _inside
        timeline = follower.timeline_here() if follower is not None else None
        if timeline is not None:
            self._begin, _inside = timeline.mark(), True

    def end(self, end_of_backward: int | None) -> None:
        global _inside
        _inside = False
        self._hook.remove()
        timeline = follower.timeline if follower is not None else None
        if timeline is not None and self._begin is not None and end_of_backward is not None:
            timeline.step.intervals.append(("blocked", self._begin, end_of_backward))
            timeline.step.last_transfer = end_of_backward
