"""`ddpbench setup` and the hand-over to the engine, in a wheel's layout on a mocked machine.

The program and the scripts are real. The compiler and the engine are stand-ins. test_wheel.py
builds the real wheel.
"""

import os
import shutil
import signal

import pytest
from program import READER, ddpbench, execute, mpirun, start
from test_setup import Machine, write_torch

DIGEST = "0123456789ab"
PROGRAM = "../../bin/ddpbench"
ENGINE_COMMANDS = ("run", "sweep", "diagnose", "allreduce", "loader", "machine")
ENGINE = f"""
[[ $1 != --version ]] || {{ echo "ddpbench_source ${{BUILT_FROM:-{DIGEST}}}"; exit; }}
echo "engine $$ rank ${{OMPI_COMM_WORLD_RANK:-none}}"
[[ ! -v WAIT ]] || exec sleep 60
exit "${{STATUS:-0}}"
"""
BUILDS = '[[ $1 != --build ]] || cp "$MOCKS/engine" "$2/ddpbench"'


class Installed(Machine):
    def __init__(self, folder):
        super().__init__(folder)
        self.prefix = folder / "my venv"
        (self.prefix / "share").mkdir(parents=True)
        (self.prefix / "bin").mkdir()
        self.checkout = self.checkout.rename(self.prefix / "share/ddpbench")
        self.program = shutil.copy(READER, self.prefix / "bin/ddpbench")
        self.name_engine(f"0.1.0-{DIGEST}")
        self.engine = self.cache / f"engines/0.1.0-{DIGEST}"
        self.env = os.environ | {"DDPBENCH_CACHE": str(self.cache), "MOCKS": str(folder)}
        self.mock(folder / "engine", ENGINE)
        self.mock("cmake", BUILDS)
        self.torch_header = self.give_torch(self.user_site)

    def name_engine(self, name):
        (self.checkout / "engine-name.txt").write_text(name + "\n")

    def give_torch(self, site):
        write_torch(site, "13.0")
        header = site / "torch/include/torch/headeronly/version.h"
        header.parent.mkdir(parents=True)
        header.write_text('"2.11.0"')
        return header

    def ddpbench(self, *arguments, **options):
        return self.run(PROGRAM, *arguments, **options)


@pytest.fixture
def fresh(tmp_path):
    return Installed(tmp_path.resolve())


@pytest.fixture
def ready(fresh):
    assert "the engine is ready" in fresh.ddpbench("setup")
    return fresh


def test_before_setup_every_measuring_command_asks_for_it(fresh):
    listed = fresh.ddpbench("--help")
    for command in ENGINE_COMMANDS:
        assert f"\n  {command} " in listed
        assert "Run `ddpbench setup`" in fresh.ddpbench(command, "--steps", "5", code=2)
        assert "Run `ddpbench setup`" in fresh.ddpbench(command, "--help")
    assert "\n  setup " in listed
    assert "--budget" in fresh.ddpbench("diagnose", "--help")
    assert "diagnose -- python train.py" in fresh.ddpbench("diagnose", code=2)
    assert f"ddpbench_source {DIGEST}" in fresh.ddpbench("--version")


def test_setup_builds_the_installed_sources_in_the_cache(fresh):
    before = sorted(fresh.prefix.rglob("*"))
    fresh.ddpbench("setup", DDPBENCH_BUILD=fresh.folder / "a checkout's build")
    (configure,) = fresh.calls("cmake", "-S")
    assert configure[:4] == ["-S", str(fresh.checkout), "-B", str(fresh.engine)]
    assert fresh.configured()["DDPBENCH_READER_ONLY"] == "OFF" and fresh.torch_in_use() == "user"
    assert sorted(fresh.prefix.rglob("*")) == before


def test_setup_prefers_the_pytorch_beside_it_without_activation(fresh):
    shutil.copy(fresh.folder / "bin/python3", fresh.prefix / "bin")
    fresh.ddpbench("setup")
    assert fresh.torch_in_use() == "user"
    fresh.give_torch(fresh.prefix / "site")
    fresh.ddpbench("setup")
    assert fresh.configured()["DDPBENCH_TORCH_DIR"].startswith(str(fresh.prefix))


def test_the_engine_gets_every_word_and_gives_the_exit_code(ready):
    for command in ENGINE_COMMANDS:
        for words in (["--help"], ["--label", "report", "a b", "", "--budget", "x", "--version"]):
            ready.ddpbench(command, *words, code=3, STATUS="3")
            assert ready.calls("ddpbench") == [[command, *words]]


def test_the_engine_takes_over_the_process(ready):
    with start(ready.program, "run", env=ready.env | {"WAIT": "1"}) as process:
        assert process.stdout.readline().split()[1] == str(process.pid)
        process.terminate()
        assert process.wait() == -signal.SIGTERM


def test_ranks_reach_the_engine_under_a_launcher(ready):
    done = execute(*mpirun(2), ready.program, "run", env=ready.env)
    assert sorted(line.split()[-1] for line in done.stdout.splitlines()) == ["0", "1"], done.stderr
    ready.run("launch/mpirun.sh", "run")
    assert ready.calls("mpirun", "-np")[0][-3:] == [str(ready.program), "run", "--bind-cores"]


def test_a_link_to_the_program_works_as_pipx_makes_it(ready):
    (link := ready.folder / "bin/ddpbench").symlink_to(ready.program)
    assert execute(link, "run", env=ready.env).stdout.startswith("engine ")


def test_a_job_is_never_handed_to_the_engine(ready):
    for command in ("watch", "diagnose"):
        output = ready.ddpbench(command, "--", "no-such-job", "run", code=2)
        assert "cannot start" in output and "no-such-job" in output


def test_shipped_configs_are_found_unless_the_user_has_that_file(ready):
    for folder in (ready.checkout, ready.folder):
        (folder / "configs").mkdir()
        (folder / "configs/both.yaml").touch()
    (shipped := ready.checkout / "configs/quick.yaml").touch()
    ready.ddpbench("sweep", "configs/quick.yaml", "configs/both.yaml", "configs/none.yaml")
    assert ready.calls("ddpbench")[0][1:] == [
        str(shipped),
        "configs/both.yaml",
        "configs/none.yaml",
    ]


@pytest.mark.parametrize("upgraded", [f"0.2.0-{DIGEST}", "0.1.0-ffffffffffff"])
def test_an_engine_from_other_sources_is_not_used(ready, upgraded):
    ready.name_engine(upgraded)
    assert "Run `ddpbench setup`" in ready.ddpbench("run", code=2)


def test_sources_that_were_edited_are_refused(ready):
    assert "changed after they were installed" in ready.ddpbench("setup", code=1, BUILT_FROM="f00")
    assert "Run `ddpbench setup`" in ready.ddpbench("run", code=2)


def test_a_build_that_failed_is_not_used(fresh):
    fresh.mock("cmake", BUILDS + "\n[[ $1 != --build ]]")
    assert "the build failed" in fresh.ddpbench("setup", code=1)
    assert "Run `ddpbench setup`" in fresh.ddpbench("run", code=2)


def test_an_upgrade_of_pytorch_asks_for_setup_again(ready):
    ready.torch_header.write_text('"2.11.1"')
    assert "has been changed or removed" in ready.ddpbench("run", code=2)
    ready.ddpbench("setup")
    assert ready.ddpbench("run").startswith("engine ")
    ready.torch_header.unlink()
    assert "has been changed or removed" in ready.ddpbench("run", code=2)


def test_setup_in_a_checkout_names_the_script():
    done = ddpbench("setup")
    assert done.returncode == 2 and "run launch/setup.sh" in done.stderr
