"""A compiler warning fails the tests, though it never stops a user's build."""

import json
import shlex
from pathlib import Path

from program import BUILD, REPO, execute


def warnings_in(build):
    """What the compiler said of each object of the build. It prints nothing for a clean source."""
    said = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        built = Path(entry["directory"], words[words.index("-o") + 1])
        if built.exists() and not any("-Werror" in word for word in words):
            said[entry["file"]] = Path(f"{built}.messages").read_text()
    return {source: text for source, text in said.items() if "warning" in text}


def test_the_build_gave_no_warning():
    assert warnings_in(BUILD) == {}


def test_a_warning_is_kept_until_it_is_fixed_and_only_an_error_stops_the_build(tmp_path):
    project, build = tmp_path / "my project", tmp_path / "my build"
    project.mkdir()
    (project / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(planted CXX)\n"
        f'set(CMAKE_EXPORT_COMPILE_COMMANDS ON)\ninclude("{REPO}/cmake/Targets.cmake")\n'
        "add_library(planted a.cpp)\ntarget_link_libraries(planted ddpbench_flags)\n"
    )

    def builds(source):
        (project / "a.cpp").write_text(source)
        assert execute("cmake", "-GNinja", "-S", project, "-B", build).returncode == 0
        return execute("cmake", "--build", build, "--clean-first").returncode == 0

    for _ in range(2):  # The second build comes from the compiler cache, if there is one.
        assert builds("void f() { int planted; }")
        assert "planted" in warnings_in(build)[str(project / "a.cpp")]
    assert builds("void f() {}") and warnings_in(build) == {}
    assert not builds("void f() {")
