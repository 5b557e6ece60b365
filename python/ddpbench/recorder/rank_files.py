"""One rank's two files: its intervals, a line per step, and what is known about the rank."""

from __future__ import annotations

import fcntl
import json
import os
from pathlib import Path
from typing import Any

# A file that reaches either limit loses half of its windows of steps, and so does all that follows.
# What remains is spread evenly over the whole job.
MOST_STEPS = 8192
MOST_BYTES = 32 << 20
WINDOW = 31
# Multiples of this spread evenly with no period, so a stall that recurs is kept in its true share.
GOLDEN_RATIO = 0.6180339887498949

_encode = json.JSONEncoder(separators=(",", ":")).encode


class RankFiles:
    def __init__(self, folder: Path, rank: int) -> None:
        self._rank = rank
        self._intervals = folder / f"rank-{rank}.jsonl"
        self._facts = folder / f"rank-{rank}.json"
        self._lock = self._claim(folder / f".rank-{rank}.lock")
        #: The job started training again, as torchrun does after a failure.
        self.restarted = self._intervals.exists()
        if self.restarted:
            self._intervals.replace(folder / f"earlier-rank-{rank}.jsonl")
        self._file = self._open()
        self.stride = 1
        self._steps = 0
        self._bytes = 0

    def _claim(self, lock: Path) -> int:
        descriptor = os.open(lock, os.O_WRONLY | os.O_CREAT, 0o666)
        try:
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise RuntimeError(f"another process is training as rank {self._rank}") from None
        except OSError:
            pass  # The file system has no locks.
        return descriptor

    def _open(self) -> int:
        return os.open(self._intervals, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)

    def _keeps(self, step: int) -> bool:
        return step // WINDOW * GOLDEN_RATIO % 1 * self.stride < 1

    def append(self, line: dict[str, Any]) -> None:
        """Unbuffered, so that a killed job keeps its steps and a forked one repeats none."""
        if not self._keeps(line["step"]):
            return
        text = (_encode({"step": line["step"], "rank": self._rank, **line}) + "\n").encode()
        if os.write(self._file, text) < len(text):
            raise OSError(f"no room for more steps in {self._intervals}")
        self._steps += 1
        self._bytes += len(text)
        if self._steps >= MOST_STEPS or (self._bytes >= MOST_BYTES and self._steps > WINDOW):
            self._thin_out()

    def _thin_out(self) -> None:
        self.stride *= 2
        self._steps = self._bytes = 0
        draft = self._intervals.with_suffix(".thinned")
        with self._intervals.open("rb") as old, draft.open("wb") as new:
            for line in old:
                if self._keeps(int(line[len('{"step":') : line.index(b",")])):
                    self._steps += 1
                    self._bytes += new.write(line)
        draft.replace(self._intervals)
        os.close(self._file)
        self._file = self._open()

    def write_facts(self, facts: dict[str, Any]) -> None:
        draft = self._facts.with_suffix(".draft")
        text = json.dumps(facts, ensure_ascii=False, allow_nan=False)
        draft.write_text(text, encoding="utf-8", errors="replace")
        draft.replace(self._facts)
