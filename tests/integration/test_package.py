"""What `cmake --install` delivers, --version, shell completion and the Dockerfile's lint."""

import os
import re
import shutil

import pytest
from program import BUILD, PROGRAM, QUICK, REPO, ddpbench, execute, flags, read_result


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """Installed, and then moved."""
    folder = tmp_path_factory.mktemp("package")
    done = execute("cmake", "--install", BUILD, "--prefix", folder / "first")
    assert done.returncode == 0, done.stderr
    return (folder / "first").rename(folder / "moved here")


def test_a_moved_tree_runs_with_its_own_libraries_and_scripts(tree, tmp_path):
    env = os.environ | {"NP": "2", "DDPBENCH_BUILD": ""}
    script = tree / "share/ddpbench/launch/mpirun.sh"
    done = execute(script, "run", "--out", "out", *flags(QUICK), cwd=tmp_path, env=env)
    assert done.returncode == 0 and len(read_result(tmp_path / "out")["ranks"]) == 2, done.stderr
    loaded = execute("ldd", tree / "lib/ddpbench/ddpbench").stdout
    for library in ("fmt", "spdlog", "yaml-cpp", "jpeg", "png16", "hwloc"):
        assert re.search(rf"lib{library}\.so\S* => {re.escape(str(tree))}", loaded)
    assert (tree / "share/ddpbench/configs/scaling.yaml").exists()
    if b"libnvjpeg.so." in PROGRAM.read_bytes():
        assert list(tree.glob("lib/ddpbench/libnvjpeg.so.*"))


def test_another_libtorch_is_refused_by_name(tree, tmp_path):
    header = tmp_path / "include/torch/headeronly/version.h"
    header.parent.mkdir(parents=True)
    header.write_text('"2.1.0"')
    env = os.environ | {"DDPBENCH_TORCH_DIR": str(tmp_path)}
    done = execute(tree / "bin/ddpbench", "--version", env=env)
    assert done.returncode == 2 and f"{tmp_path} is not PyTorch or LibTorch 2." in done.stderr


def test_version_lists_every_library():
    first, *others = ddpbench("--version").stdout.splitlines()
    assert re.fullmatch(r"ddpbench \d+\.\d+\.\d+", first)
    versions = dict(line.split(" ", 1) for line in others)
    assert re.fullmatch(r"[0-9a-f]{12}", versions.pop("ddpbench_source"))
    expected = "libtorch mpi cli11 fmt hwloc libjpeg libpng nlohmann_json spdlog yaml-cpp compiler"
    expected += " boost zlib"
    with_cuda = "libnccl" in execute("ldd", PROGRAM).stdout
    assert set(versions) >= set(expected.split() + with_cuda * ["cuda", "cudnn", "nccl"])
    assert all(re.search(r"\d+\.\d+", version) for version in versions.values()), versions


def test_the_source_digest_follows_the_sources_and_nothing_else(tmp_path):
    def digest(root, **files):
        for name, text in {"kernel_cu": "a", "model_hpp": "b", **files}.items():
            folder = "python/part" if name.endswith("_py") else "harness/part"
            file = tmp_path / root / folder / name.replace("_", ".")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        output = tmp_path / root / "digest.cpp"
        variables = [f"-DROOT={tmp_path / root}", f"-DOUTPUT={output}"]
        assert execute("cmake", *variables, "-P", REPO / "cmake/SourceDigest.cmake").returncode == 0
        return output.read_text()

    assert digest("first") == digest("another place", notes_txt="c", _swap_cpp="d")
    assert digest("first") != digest("edited", kernel_cu="c")
    assert digest("first") != digest("with a recorder", hooks_py="c")


def test_bash_completes_commands_flags_and_values():
    script = """source "$1"; program=$2; shift 2
    for line; do
      read -ra COMP_WORDS <<<"program $line"; COMP_WORDS[0]=$program
      COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _ddpbench; echo "${COMPREPLY[*]}"
    done"""
    typed = ["sw", "--v", "run --no-sync", "run --out x --batch", "run conf", "report --anon"]
    typed += ["run --precision fp3", "run --steps a", "run --inject f", "run --data s"]
    typed += ["wat", "watch --prof", "watch -- sha256su", "watch -- python --prof"]
    done = execute("bash", "-c", script, "bash", REPO / "launch/completion.bash", PROGRAM, *typed)
    expected = ["sweep", "--version", "--no-sync-bn", "--batch-size", "", "--anonymize"]
    expected += ["fp32 fp32_strict", "auto", "", ""]
    expected += ["watch", "--profile", "sha256sum", ""]
    assert done.stdout.splitlines() == expected


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("hadolint"), reason="tests/run.sh --long installs hadolint")
def test_the_dockerfile_passes_hadolint():
    done = execute("hadolint", REPO / "docker/Dockerfile")
    assert done.returncode == 0, done.stdout
