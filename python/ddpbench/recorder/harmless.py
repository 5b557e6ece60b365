"""Which changes to files, and which commands, an experiment of `diagnose` may let happen."""

from __future__ import annotations

import os
import re
import shlex
import tempfile
from pathlib import Path

#: Includes the folders and small files that say where to resume: step_500/, 500/, latest.json.
CHECKPOINT_NAME = re.compile(
    r"c(hec)?kp(oin)?t|state|weights|model|snapshot"
    r"|(step|epoch|iter)[a-z]*[-_=]?\d|^\d+$|^(best|last|latest)(?![a-z])",
    re.IGNORECASE,
)
LOG_NAME = re.compile(r"\.(log|txt|out|err|csv|tsv|jsonl?|ya?ml|lock|wandb)$|tfevents")
CACHE_FOLDER = re.compile(
    r"^/(proc|sys)/|^/dev/(null|tty|pts|std|fd/|nvidia|shm/(torch_|sem\.|pym|psm_))"
    r"|/(torchinductor[^/]*|\.?triton|__pycache__|pymp-[^/]*|mlruns)(/|$)"
)
#: Programs, and commands of other programs, as in `aws s3 sync` and `find -delete`.
CHANGES_FILES = re.compile(
    r"(.*/bin/)?(rm|rmdir|unlink|mv|cp|ln|dd|touch|truncate|scp|rsync|rclone|azcopy)"
    r"|sync|upload|-delete"
)


def is_log(path: str) -> bool:
    name = os.path.basename(path)
    return bool(LOG_NAME.search(name)) and not CHECKPOINT_NAME.search(name)


def _shell_words(line: str) -> list[str]:
    words = shlex.shlex(line, posix=True, punctuation_chars=True)
    words.whitespace_split = True
    try:
        return list(words)
    except ValueError:
        return line.split()


class Harmless:
    """All paths are absolute."""

    def __init__(self, result_folder: Path) -> None:
        names = ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")
        own = [os.fspath(result_folder), *filter(None, map(os.environ.get, names))]
        self._own_folders = tuple(os.path.join(os.path.abspath(f), "") for f in own)
        self._temporary = tempfile.gettempdir()
        self._new_logs: set[str] = set()

    def see_write(self, path: str) -> None:
        if is_log(path) and not os.path.lexists(path):
            self._new_logs.add(path)

    def is_earlier_log(self, path: str) -> bool:
        """It may hold what an earlier run found, so it may be added to, but not replaced."""
        if not is_log(path) or path in self._new_logs or path.endswith(".lock"):
            return False
        return not self._is_scratch(path) and os.path.isfile(path)

    def to_append(self, path: str) -> bool:
        return is_log(path) or self._is_scratch(path)

    def to_replace(self, path: str) -> bool:
        return self.to_append(path) and not self.is_earlier_log(path)

    def to_make_folder(self, path: str) -> bool:
        # An empty checkpoint-500/ would be enough to spoil the job's next resume.
        named_so = CHECKPOINT_NAME.search(os.path.basename(path))
        return not named_so or os.path.exists(path) or self._is_cache(path)

    def to_run(self, words: list[str]) -> bool:
        """What a program will do cannot be known, so this only looks for the usual commands."""
        if len(words) > 2 and words[0].endswith("sh") and re.fullmatch(r"-\w*c", words[1]):
            words = _shell_words(words[2])
            outputs = (to for sign, to in zip(words, words[1:]) if sign in (">", ">>", "&>"))
            if not all(self.to_append(os.path.abspath(output)) for output in outputs):
                return False
        # A copy to the standard output, "-", is how jobs stream their data.
        if words[-1:] == ["-"] and "cp" in words:
            words = [word for word in words if word != "cp"]
        return not any(map(CHANGES_FILES.fullmatch, words))

    def _is_cache(self, path: str) -> bool:
        return path.startswith(self._own_folders) or bool(CACHE_FOLDER.search(path))

    def _is_scratch(self, path: str) -> bool:
        # A temporary file is caught when it is moved into place.
        parts = os.path.relpath(path, self._temporary).split(os.sep)
        return self._is_cache(path) or (
            bool(re.fullmatch(r"tmp\w{8}(\.\w+)*", parts[0]))
            and (len(parts) == 1 or path.endswith((".c", ".so")))
        )
