#!/usr/bin/env python3
"""Runs clang-tidy in parallel, on the files that changed since they last passed."""

import argparse
import functools
import hashlib
import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(rb'^\s*#.*include\W*?"([^"]+)"', re.MULTILINE)
# Left out: warnings, which are the compiler's job.
FOLDER_FLAGS = ("-isystem", "-idirafter")
MEANINGFUL_FLAGS = ("-D", "-U", "-I", "-std=", "-m", "-pthread", *FOLDER_FLAGS)


def read_flags(build: Path) -> dict[Path, list[str]]:
    """The flags that decide what each C++ source of the build means."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if source.suffix == ".cpp" and not source.is_relative_to(build):
            words = shlex.split(entry["command"])
            flags[source] = [
                word
                for previous, word in zip(words, words[1:])
                if word.startswith(MEANINGFUL_FLAGS) or previous in FOLDER_FLAGS
            ]
            if "-include" in words:
                # As text: given to clang's driver, it would load g++'s precompiled form beside it.
                header = words[words.index("-include") + 1]
                flags[source] += ["-Xclang", "-include", "-Xclang", header]
    return flags


@functools.cache
def included_by(file: Path) -> list[Path]:
    names = [name.decode() for name in INCLUDE.findall(file.read_bytes())]
    places = (folder / name for name in names for folder in (file.parent, ROOT / "harness", ROOT))
    return [place.resolve() for place in places if place.is_file()]


def inputs_of(source: Path) -> set[Path]:
    """The source and every file of the project that it includes, directly or not."""
    found: set[Path] = set()
    waiting = [source]
    while waiting:
        file = waiting.pop()
        if file not in found:
            found.add(file)
            waiting += included_by(file)
    return found


def source_for(file: Path, sources: list[Path]) -> Path | None:
    """The source through which a file is checked: itself, or one that includes it."""
    own = file.with_suffix(".cpp")
    if own in sources:
        return own
    return next((source for source in sources if file in inputs_of(source)), None)


def fingerprint(source: Path, flags: list[str], build: Path, tool: str) -> str:
    """Changes with anything that could change the verdict, but not with the checkout's place."""
    files = sorted(inputs_of(source) | {ROOT / ".clang-tidy"})
    contents = [f"{file} {hashlib.sha256(file.read_bytes()).hexdigest()}" for file in files]
    text = "\n".join([tool, str(source), *flags, *contents])
    text = text.replace(str(build), "BUILD").replace(str(ROOT), "ROOT")
    return hashlib.sha256(text.encode()).hexdigest()


def passes(source: Path, flags: list[str], stamp: Path) -> bool:
    command = ["clang-tidy", "--quiet", str(source), "--", *flags, "-w"]
    run = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if run.returncode != 0:
        print(run.stdout + run.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--stamps", type=Path, required=True, help="where passes are remembered")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    if not (build / "compile_commands.json").exists():
        sys.exit(f"clang-tidy needs a configured build in {build}; tests/run.sh makes one")

    flags = read_flags(build)
    sources = {file: source_for(file.resolve(), sorted(flags)) for file in arguments.files}
    if unbuilt := [str(file) for file, source in sources.items() if source is None]:
        print("clang-tidy: not in this build, so not checked:", *unbuilt)
    tool = subprocess.check_output(["clang-tidy", "--version"], text=True).split("Host CPU")[0]
    stamps = {
        source: arguments.stamps / fingerprint(source, flags[source], build, tool)
        for source in sources.values()
        if source is not None
    }
    changed = [source for source, stamp in stamps.items() if not stamp.exists()]
    print(
        f"clang-tidy: {len(changed)} to check, {len(stamps) - len(changed)} unchanged", flush=True
    )
    arguments.stamps.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        verdicts = list(pool.map(lambda file: passes(file, flags[file], stamps[file]), changed))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
