"""The real wheel: built from git and from an sdist, installed outside the checkout, and used.

DDPBENCH_WHEEL names a wheel to test instead of building one. With it, the tests that use
`installed` need no network.
"""

import os
import re
import shutil
import sys
import time
from pathlib import Path

import pytest
from program import QUICK, REPO, ddpbench, execute, flags, mpirun, read_result
from watching import JOB, TORCHRUN, causes

GLIBC = r"lib(c|m|dl|rt|pthread|resolv|util)\.so|linux-vdso|/ld-linux"
# An unchanged path lets ccache serve a later build.
BUILDING = os.environ | {"SKBUILD_BUILD_DIR": "build-wheel"}


def succeed(*command, **options):
    done = execute(*command, timeout=3600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def build_wheel(source, folder, *options):
    succeed(sys.executable, "-m", "pip", "wheel", "-w", folder, *options, source, env=BUILDING)
    (wheel,) = folder.glob("*.whl")
    return wheel


def install(wheel, venv):
    """Without an index, so a dependency would fail it."""
    succeed(sys.executable, "-m", "venv", "--without-pip", venv)
    succeed(sys.executable, "-m", "pip", "--python", venv, "install", "--no-index", wheel)
    return venv


def borrow_torch(venv):
    (site,) = venv.glob("lib/python*/site-packages")
    outside = [entry for entry in sys.path if entry.endswith("-packages")]
    (site / "borrowed.pth").write_text("\n".join(outside))


def from_the_system(venv):
    loaded = succeed("ldd", venv / "bin/ddpbench").stdout.splitlines()
    assert any("libstdc++" in line for line in loaded)
    return [line for line in loaded if f"=> {venv}/" not in line and not re.search(GLIBC, line)]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    if "DDPBENCH_WHEEL" in os.environ:
        return Path(os.environ["DDPBENCH_WHEEL"]).resolve()
    # A repository of the files as they are now, committed or not.
    folder = tmp_path_factory.mktemp("wheel")
    git = ["git", "--git-dir", folder / "repo.git", "-c", "user.name=t", "-c", "user.email=t@t"]
    succeed(*git, "init", "--bare")
    succeed(*git, "--work-tree", REPO, "add", "--all")
    succeed(*git, "--work-tree", REPO, "commit", "--message", "now")
    return build_wheel(f"git+{(folder / 'repo.git').as_uri()}", folder)


@pytest.fixture
def installed(wheel, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    return install(wheel, tmp_path / "my venv")


@pytest.mark.long
def test_the_wheel_needs_only_glibc(wheel, installed):
    assert re.fullmatch(r"ddpbench-[\d.]+-py3-none-linux_\w+\.whl", wheel.name)
    assert from_the_system(installed) == []
    succeed(installed / "bin/python", "-c", "import ddpbench; ddpbench.step()")
    done = execute(installed / "bin/ddpbench", "run", env={"DDPBENCH_CACHE": "empty"})
    assert done.returncode == 2 and "Run `ddpbench setup`" in done.stderr
    assert execute(installed / "bin/ddpbench", "watch", "--", "sh", "-c", "exit 7").returncode == 7


@pytest.mark.long
def test_from_pip_install_to_a_first_verdict(wheel, tmp_path):
    began, venv = time.monotonic(), tmp_path / "venv"
    borrow_torch(install(wheel, venv))
    job = [venv / "bin/python", shutil.copy(JOB, tmp_path), "slow_data=50"]
    # No compiler, launcher or other tool is on the PATH.
    env = os.environ | {"PATH": str(venv / "bin"), "PYTHONPATH": ""}
    done = succeed("ddpbench", "watch", "--out", "out", "--", *job, cwd=tmp_path, env=env)
    print(f"{done.stderr}\n{time.monotonic() - began:.1f} s from pip install to this verdict")
    result = read_result(tmp_path / "out")
    assert causes(result)[0] == "loader"
    succeed(venv / "bin/python", "-m", "ddpbench.train", "--help", cwd=tmp_path, env=env)


@pytest.mark.long
def test_setup_builds_an_engine_that_measures(installed, tmp_path, monkeypatch):
    borrow_torch(installed)
    # A cache of its own, with what the real one has downloaded.
    (cache := tmp_path / "cache").mkdir()
    real = Path(os.environ.get("DDPBENCH_CACHE", Path.home() / ".cache/ddpbench"))
    for download in real.glob("venv-*"):
        (cache / download.name).symlink_to(download)
    monkeypatch.setenv("DDPBENCH_CACHE", str(cache))
    program = installed / "bin/ddpbench"
    succeed(program, "setup")
    assert "--batch-size" in succeed(program, "run", "--help").stdout
    assert "generated" in succeed(program, "sweep", "configs/quick.yaml", "--dry-run").stdout
    torchrun = [sys.executable, *TORCHRUN, "--nproc-per-node", 2, "--no-python"]
    launches = {
        "np": [program, "run", "--np", 2],
        "mpirun": [*mpirun(2), program, "run"],
        "torchrun": [*torchrun, program, "run"],
    }
    for name, command in launches.items():
        succeed(*command, "--out", name, *flags(QUICK))
        assert len(read_result(tmp_path / name)["ranks"]) == 2


@pytest.mark.long
def test_the_sdist_builds_on_a_machine_without_a_compiler(tmp_path, monkeypatch):
    succeed(sys.executable, "-m", "pip", "install", "--target", tmp_path / "tools", "build")
    succeed(sys.executable, "-m", "build", "--sdist", "-o", tmp_path, REPO, cwd=tmp_path / "tools")
    (sdist,) = tmp_path.glob("*.tar.gz")
    monkeypatch.setitem(BUILDING, "CXX", "/no/compiler")
    venv = install(build_wheel(sdist, tmp_path, "--no-cache-dir"), tmp_path / "venv")
    assert from_the_system(venv) == []
    assert "compiler GNU 12" in succeed(venv / "bin/ddpbench", "--version").stdout
    files = [venv / "bin/ddpbench", *(venv / "libexec/ddpbench").iterdir()]
    needed = re.findall(r"GLIBC_2\.(\d+)", succeed("objdump", "-p", *files).stdout)
    assert max(map(int, needed)) <= 28


def test_the_wheel_has_the_version_of_the_program():
    version = ddpbench("--version").stdout.split()[1]
    assert f'\nversion = "{version}"\n' in (REPO / "pyproject.toml").read_text()


@pytest.mark.parametrize(
    "fetch, missing, said",
    [
        ("OFF", "CXX", "/no/such"),
        ("OFF", "PKG_CONFIG_LIBDIR", "needs hwloc 2.5"),
        ("AUTO", "CXX", "The download from conda-forge failed"),
    ],
)
def test_a_build_without_its_tools_names_the_packages(fetch, missing, said, tmp_path):
    options = ["-DSKBUILD=2", f"-DDDPBENCH_FETCH={fetch}", "-DPython_EXECUTABLE=false"]
    env = os.environ | {missing: "/no/such", "PKG_CONFIG_PATH": "", "CMAKE_PREFIX_PATH": ""}
    done = execute("cmake", "-S", REPO, "-B", tmp_path, "-G", "Ninja", *options, env=env)
    message = " ".join(done.stderr.split())
    assert done.returncode != 0 and said in message
    assert re.search("sudo apt-get install build-essential .* libhwloc-dev", message)
