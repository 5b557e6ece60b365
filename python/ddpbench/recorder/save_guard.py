"""Keeps the experiments of `ddpbench diagnose` away from the user's checkpoints."""

from __future__ import annotations

import builtins
import functools
import io
import os
import shutil
import sys
from collections.abc import Callable
from typing import Any

import torch

from ddpbench.recorder import patching
from ddpbench.recorder.harmless import Harmless
from ddpbench.recorder.recording import Recording, wait_to_be_killed
from ddpbench.recorder.savers import wrap_savers

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
#: Python's audit events that replace or remove files, with how many of their arguments are paths.
FILE_EVENTS = {
    "os.link": 2,
    "os.remove": 1,
    "os.rename": 2,
    "os.symlink": 2,
    "os.truncate": 1,
    "shutil.rmtree": 1,
}
COMMAND_EVENTS = ("os.exec", "os.posix_spawn", "subprocess.Popen")
#: PyTorch's classes that open a file from C++, where Python's audit events do not see it.
NATIVE_WRITERS = {
    "PyTorchFileWriter": ["__init__"],
    "ScriptFunction": ["save"],
    "ScriptModule": ["save", "_save_for_mobile"],
}
#: Names this process and those that started it.
FAMILY = "DDPBENCH_GUARDED_PROCESSES"


def _absolute(path: Any) -> str:
    return os.path.abspath(os.fsdecode(path))


def _is_path(value: Any) -> bool:
    return isinstance(value, (str, bytes, os.PathLike))


class SaveGuard:
    """Ends the experiment before it changes any file that is not a log or a cache.

    It is on from the first backward pass, also in the processes that the rank has started. There
    the recorder is off, so the guard's wrappers do not depend on it.
    """

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._folder = recording.folder
        self._harmless = Harmless(recording.folder.result)
        self._redirected: dict[str, str] = {}
        self._family = os.environ.get(FAMILY, "").split()
        self._trainer: int | None = None
        self._join_family()

    def install(self) -> None:
        os.register_at_fork(after_in_child=self._join_family)
        sys.addaudithook(self._audit)
        wrap_savers(lambda: self._stop_before("a checkpoint"), call=patching.always)
        for kind, names in NATIVE_WRITERS.items():
            owner = getattr(torch._C, kind, None)
            for name in filter(functools.partial(hasattr, owner), names):
                patching.wrap(owner, name, self._before_native_write, call=patching.always)
        # Like the builtin, and unlike a function, a partial does not become a method in a class.
        builtins.open = io.open = functools.partial(self._open, io.open)
        for name in ("rename", "replace"):
            setattr(os, name, functools.partial(self._move, getattr(os, name)))
        # Without the recorder, nothing would end the experiment.
        patching.on_failure.append(lambda _: wait_to_be_killed(self._recording.options["linger_s"]))

    def switch_on(self) -> None:
        self._trainer = os.getpid()
        self._folder.note(self._family[-1])

    def _join_family(self) -> None:
        self._family.append(f"training-{os.urandom(8).hex()}")
        os.environ[FAMILY] = " ".join(self._family)

    def _is_on(self) -> bool:
        # The workers of a DataLoader and of torch.compile have no weights, and may fill caches.
        if torch.utils.data.get_worker_info() is not None or "compile_worker" in "".join(
            sys.argv[:1]
        ):
            return False
        return self._trainer is not None or any(map(self._folder.saw, self._family))

    def _stop_before(self, what: str) -> None:
        if not self._is_on():
            return
        try:
            if self._trainer == os.getpid():
                self._recording.finish("save", what)
            self._folder.tell_of_save(what[:500])
        finally:
            wait_to_be_killed(self._recording.options["linger_s"])

    def _check(self, path: Any, is_harmless: Callable[[str], bool]) -> None:
        if _is_path(path) and not is_harmless(_absolute(path)):
            self._stop_before(os.fsdecode(path))

    def _before_native_write(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._check(args[1] if len(args) > 1 else kwargs.get("filename"), self._harmless.to_replace)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        harmless = self._harmless
        if event == "open":
            path, _, flags = arguments
            if flags & WRITING and _is_path(path):
                harmless.see_write(_absolute(path))
                appends = flags & (os.O_APPEND | os.O_EXCL) and not flags & os.O_TRUNC
                self._check(path, harmless.to_append if appends else harmless.to_replace)
        elif event == "os.remove" and arguments[1] >= 0:
            folder = os.readlink(f"/proc/self/fd/{arguments[1]}")
            self._check(os.path.join(folder, os.fsdecode(arguments[0])), harmless.to_replace)
        elif event in FILE_EVENTS:
            for path in arguments[: FILE_EVENTS[event]]:
                self._check(path, harmless.to_replace)
        elif event == "os.mkdir":
            self._check(arguments[0], harmless.to_make_folder)
        elif event == "os.system":
            self._check_command(["sh", "-c", arguments[0]])
        elif event in COMMAND_EVENTS:
            self._check_command(arguments[1])

    def _check_command(self, command: Any) -> None:
        words = [os.fsdecode(word) for word in command]
        if not self._harmless.to_run(words):
            line = words[2] if words[1:2] == ["-c"] else " ".join(words)
            self._stop_before(f"files with `{line}`")

    def _in_place_of(self, path: Any, overwrites: bool) -> Any:
        """An earlier log stays as it is. The job rewrites a copy in the experiment's folder."""
        if not _is_path(path) or not (overwrites or self._redirected):
            return path
        real = _absolute(path)
        is_new = overwrites and real not in self._redirected
        if is_new and self._harmless.is_earlier_log(real) and self._is_on():
            copy = os.path.join(self._folder.result, "logs", real.lstrip(os.sep))
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            self._redirected[real] = shutil.copyfile(real, copy)
        return self._redirected.get(real, path)

    def _open(
        self, original: Callable[..., Any], /, file: Any, mode: str = "r", *args: Any, **kwargs: Any
    ) -> Any:
        overwrites = "w" in mode or ("r" in mode and "+" in mode)
        return original(self._in_place_of(file, overwrites), mode, *args, **kwargs)

    def _move(self, original: Callable[..., Any], /, src: Any, dst: Any, **kwargs: Any) -> None:
        copy = dst if kwargs else self._in_place_of(dst, overwrites=True)
        if copy is dst:
            original(src, dst, **kwargs)
            return
        # The copy may be on another file system.
        shutil.copyfile(src, copy)
        os.remove(src)
