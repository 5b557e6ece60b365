"""tests/lint.sh on a small checkout, whose sources are merged into a unit as CMake merges them."""

import json
import os
import shutil
import subprocess

import pytest
from test_setup import copy_scripts

pytestmark = pytest.mark.skipif(not shutil.which("clang-tidy"), reason="needs clang-tidy")

HALF = "inline double {}(int n) {{ return n / 2.0; }}\n"
FAULTY_HALF = "inline double {}(int n) {{ return 1.0 * (n / 2); }}\n"


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "my checkout"
    copy_scripts(folder)
    for name, text in {
        "harness/a.cpp": '#include "harness/a.hpp"\n\nPrecompiled n;\n',
        "harness/a.hpp": '#include "b.hpp"\n',
        "harness/b.hpp": HALF.format("half"),
        "harness/c.cpp": HALF.format("other"),
        "build/units/harness.cpp": '#include "harness/a.cpp"\n#include "harness/c.cpp"\n',
        "build/cmake_pch.hxx": "#include <string>\nusing Precompiled = std::string;\n",
        "build/cmake_pch.hxx.gch": "only g++ can load this",
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def lint(checkout, file="harness/a.cpp", define="-DONE"):
    unit, header = checkout / "build/units/harness.cpp", checkout / "build/cmake_pch.hxx"
    command = f'g++ {define} -std=c++20 -I"{checkout}" -include "{header}" -c "{unit}"'
    database = [{"file": str(unit), "command": command}]
    (checkout / "build/compile_commands.json").write_text(json.dumps(database))
    env = os.environ | {"DDPBENCH_BUILD": "", "DDPBENCH_CACHE": str(checkout.parent / "cache")}
    words = [checkout / "tests/lint.sh", checkout / file]
    done = subprocess.run(words, env=env, capture_output=True, text=True)
    return done.returncode, done.stdout


@pytest.mark.long
def test_only_what_changed_is_checked_again(checkout, tmp_path):
    checked = (0, "clang-tidy: 1 to check, 0 unchanged\n")
    assert lint(checkout) == checked
    moved = checkout.rename(tmp_path / "moved")
    assert lint(moved) == (0, "clang-tidy: 0 to check, 1 unchanged\n")
    assert lint(moved, define="-DTWO") == checked
    (moved / "harness/b.hpp").write_text(HALF.format("renamed"))
    assert lint(moved) == checked


@pytest.mark.parametrize("file", ["harness/b.hpp", "harness/c.cpp"])
def test_a_finding_in_an_included_file_is_reported_every_time(checkout, file):
    (checkout / file).write_text(FAULTY_HALF.format("planted"))
    for _ in range(2):
        status, output = lint(checkout, file)
        assert status == 1 and f"{file}:1:" in output and "integer-division" in output


def test_a_misuse_of_a_precompiled_type_is_reported(checkout):
    source = "bool planted(Precompiled a) {\n  auto b = std::move(a);\n  return a == b;\n}\n"
    (checkout / "harness/c.cpp").write_text(source)
    status, output = lint(checkout, "harness/c.cpp")
    assert status == 1 and "use-after-move" in output
