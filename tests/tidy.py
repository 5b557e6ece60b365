#!/usr/bin/env python3
"""Runs clang-tidy in parallel, on the units that changed since they last passed."""

import argparse
import functools
import hashlib
import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from tidy_header import flags_to_include

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(rb'^\s*#.*include\W*?"([^"]+)"', re.MULTILINE)
# Left out: warnings, which are the compiler's job.
FOLDER_FLAGS = ("-isystem", "-idirafter")
MEANINGFUL_FLAGS = ("-D", "-U", "-I", "-std=", "-m", *FOLDER_FLAGS)


@dataclass(frozen=True)
class Unit:
    """What the compiler reads at once: usually a file that includes all the sources of a folder."""

    source: Path
    flags: tuple[str, ...]  # Those that decide what the source means.
    precompiled: str | None  # The header that the build precompiles for it.


def read_units(build: Path) -> list[Unit]:
    units = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        generated = source.is_relative_to(build) and not source.is_relative_to(build / "units")
        if source.suffix == ".cpp" and not generated:
            words = shlex.split(entry["command"])
            flags = tuple(
                word
                for previous, word in zip(words, words[1:])
                if word.startswith(MEANINGFUL_FLAGS) or previous in FOLDER_FLAGS
            )
            header = words[words.index("-include") + 1] if "-include" in words else None
            units[source] = Unit(source, flags, header)
    return [units[source] for source in sorted(units)]


@functools.cache
def included_by(file: Path) -> list[Path]:
    names = [name.decode() for name in INCLUDE.findall(file.read_bytes())]
    places = (folder / name for name in names for folder in (file.parent, ROOT / "harness", ROOT))
    return [place.resolve() for place in places if place.is_file()]


@functools.cache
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


def unit_for(file: Path, units: list[Unit]) -> Unit | None:
    """The unit through which a file is checked. A header goes with its source, if it has one."""
    wanted = (file.with_suffix(".cpp"), file)
    return next((unit for name in wanted for unit in units if name in inputs_of(unit.source)), None)


def fingerprint(unit: Unit, build: Path, tool: str) -> str:
    """Changes with anything that could change the verdict, but not with the checkout's place."""
    files = inputs_of(unit.source) | {ROOT / ".clang-tidy"}
    contents = [f"{file} {hashlib.sha256(file.read_bytes()).hexdigest()}" for file in files]
    lines = [tool, *unit.flags, str(unit.precompiled), *contents]
    lines = [line.replace(str(build), "BUILD").replace(str(ROOT), "ROOT") for line in lines]
    return hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()


def passes(unit: Unit, header_flags: list[str], stamp: Path) -> bool:
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(unit.source)]
    command += ["--", *unit.flags, *header_flags, "-w"]
    run = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if run.returncode != 0:
        print(run.stdout + run.stderr, flush=True)
        return False
    stamp.touch()
    return True


def all_pass(stamps: dict[Unit, Path], jobs: int) -> bool:
    with TemporaryDirectory() as scratch, ThreadPoolExecutor(jobs) as pool:
        headers: dict[str, Future[list[str]]] = {}
        # Others only add to the flags of the unit that has the fewest.
        for unit in sorted(stamps, key=lambda unit: len(unit.flags)):
            if unit.precompiled and unit.precompiled not in headers:
                output = Path(scratch, f"{len(headers)}.pch")
                headers[unit.precompiled] = pool.submit(
                    flags_to_include, unit.precompiled, unit.flags, output
                )

        def check(unit: Unit) -> bool:
            header_flags = headers[unit.precompiled].result() if unit.precompiled else []
            return passes(unit, header_flags, stamps[unit])

        verdicts = list(pool.map(check, sorted(stamps, key=lambda unit: bool(unit.precompiled))))
    return all(verdicts)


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

    built = read_units(build)
    units = {file: unit_for(file.resolve(), built) for file in arguments.files}
    if unbuilt := [str(file) for file, unit in units.items() if unit is None]:
        print("clang-tidy: not in this build, so not checked:", *unbuilt)
    tool = subprocess.check_output(["clang-tidy", "--version"], text=True).split("Host CPU")[0]
    stamps = {
        unit: arguments.stamps / fingerprint(unit, build, tool)
        for unit in dict.fromkeys(units.values())
        if unit is not None
    }
    changed = {unit: stamp for unit, stamp in stamps.items() if not stamp.exists()}
    print(
        f"clang-tidy: {len(changed)} to check, {len(stamps) - len(changed)} unchanged", flush=True
    )
    arguments.stamps.mkdir(parents=True, exist_ok=True)
    return 0 if all_pass(changed, arguments.jobs) else 1


if __name__ == "__main__":
    sys.exit(main())
