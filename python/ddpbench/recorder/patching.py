"""Wraps PyTorch's functions in such a way that an error of ours never reaches the job."""

from __future__ import annotations

import functools
import sys
import types
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from typing import Any

#: What `after` gets as the result of a call that raised.
RAISED = object()

active = True
on_failure: list[Callable[[str], None]] = []


def is_compiling() -> bool:
    """Replaced by PyTorch's own, which torch.compile turns into a constant."""
    return False


def step_aside(error: BaseException) -> None:
    """Warns once, and makes every wrapper pass its calls straight on."""
    global active
    if not active:
        return
    active = False
    reason = f"{type(error).__name__}: {error}"
    for tell in [_warn, *on_failure]:
        try:
            tell(reason)
        except Exception:
            continue  # The disk or stderr may be what failed.


def _warn(reason: str) -> None:
    print(f"ddpbench: warning: recording stopped, and the job goes on: {reason}", file=sys.stderr)


def safely(work: Callable[..., Any], *arguments: Any) -> Any:
    if not active:
        return None
    try:
        return work(*arguments)
    except Exception as error:
        # A DataLoader's signal handler raises in whatever code is running, and means the job.
        if _raised_by_signal_handler(error):
            raise
        step_aside(error)
        return None


def always(work: Callable[..., Any], *arguments: Any) -> Any:
    """In place of `safely`, for work that must also be done where the recorder is off."""
    return work(*arguments)


def _raised_by_signal_handler(error: Exception) -> bool:
    import signal
    import traceback

    handlers = {getattr(signal.getsignal(n), "__code__", None) for n in signal.valid_signals()}
    return any(frame.f_code in handlers for frame, _ in traceback.walk_tb(error.__traceback__))


def wrap(
    owner: Any,
    name: str,
    before: Callable[[tuple[Any, ...], dict[str, Any]], Any],
    after: Callable[[Any, Any], None] | None = None,
    call: Callable[..., Any] = safely,
) -> None:
    """Calls `before(args, kwargs)`, the function, and `after(token, result)`.

    The token is what `before` returned. If that is None, `after` is not called.
    """
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        token = None if is_compiling() else call(before, args, kwargs)
        if token is None or after is None:
            return original(*args, **kwargs)
        result = RAISED
        try:
            result = original(*args, **kwargs)
            return result
        finally:
            call(after, token, result)

    if isinstance(owner, types.ModuleType):
        wrapper.__module__ = owner.__name__  # Where pickle will look for it.
    setattr(owner, name, wrapper)


def caller_module() -> str:
    """For a `before`: the name of the module that called the wrapped function."""
    return str(sys._getframe(4).f_globals.get("__name__"))


class _ImportWatcher:
    def __init__(self) -> None:
        self.waiting: dict[str, list[Callable[[], None]]] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self.waiting:
            return None
        others = (f for f in sys.meta_path if f is not self and hasattr(f, "find_spec"))
        spec = next(filter(None, (f.find_spec(name, path, target) for f in others)), None)
        if spec is not None and spec.loader is not None:
            self._notify_after(spec.loader)
        return spec

    def _notify_after(self, loader: Any) -> None:
        execute = loader.exec_module

        def exec_module(module: types.ModuleType) -> None:
            execute(module)
            for callback in self.waiting.pop(module.__name__, []):
                callback()

        loader.exec_module = exec_module


_watcher = _ImportWatcher()


def when_imported(
    name: str, callback: Callable[[], None], call: Callable[..., Any] = safely
) -> None:
    if name in sys.modules:
        call(callback)
        return
    _watcher.waiting.setdefault(name, []).append(functools.partial(call, callback))
    if _watcher not in sys.meta_path:
        sys.meta_path.insert(0, _watcher)


def keep_dynamo_out() -> None:
    """After a graph break, torch.compile would try to compile each of our functions too."""
    skip_code = sys.modules["torch._dynamo.eval_frame"].skip_code

    def skip(code: types.CodeType) -> None:
        skip_code(code)
        for inner in code.co_consts:
            if isinstance(inner, types.CodeType):
                skip(inner)

    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] != "ddpbench" or name.startswith("ddpbench.train"):
            continue
        for value in vars(module).values():
            for function in vars(value).values() if isinstance(value, type) else [value]:
                if isinstance(function, types.FunctionType) and function.__module__ == name:
                    skip(function.__code__)
