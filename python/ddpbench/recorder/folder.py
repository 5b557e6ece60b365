"""The folder through which the job's processes and `ddpbench watch` talk to each other."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import Any


class WatchFolder:
    def __init__(self, recorder_folder: Path) -> None:
        self.recorder = recorder_folder
        self.result = recorder_folder.parent
        self.ranks = self.result / "ranks"
        self._host_recorder: Any = None

    def note(self, event: str) -> None:
        """Leaves a trace of how far the job came, for the message about a job without steps."""
        with contextlib.suppress(OSError):
            (self.recorder / f"saw-{event}").touch()

    def saw(self, event: str) -> bool:
        return (self.recorder / f"saw-{event}").exists()

    def tell_of_save(self, what: str) -> None:
        """Has `ddpbench diagnose` end the experiment, which was about to write `what`."""
        draft = self.recorder / f"save-{os.urandom(8).hex()}"
        draft.write_text(what, encoding="utf-8", errors="replace")
        draft.replace(self.recorder / "save")

    def options(self) -> dict[str, Any]:
        import json

        return dict(json.loads((self.recorder / "options.json").read_text(encoding="utf-8")))

    def last_step(self) -> int | None:
        """The step after which the job is to end, once `ddpbench watch` has decided that."""
        try:
            return int((self.recorder / "stop").read_text())
        except FileNotFoundError:
            return None

    def record_host(self, host: str, program: str) -> None:
        """Has this host's inventory and GPUs recorded, unless something already does that."""
        import subprocess

        if (self.recorder / f"host-{host}").exists():
            return
        # The program lets one rank of the host win, and ends when this process closes the pipe.
        with contextlib.suppress(OSError):
            self._host_recorder = subprocess.Popen(
                [program, "watch-host", os.fspath(self.result)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
