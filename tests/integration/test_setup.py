"""The set-up, launch and test scripts, in a copy of the checkout whose path has a space.

Set-up runs on a mocked machine: its PATH holds only basic tools and stand-ins that log their calls.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPO = Path(__file__).resolve().parents[2]
BASIC_TOOLS = (
    "awk bash cat chrt cksum cp cut dirname env flock grep ln mkdir mktemp nice nproc realpath "
    "rm sed sleep touch true wc"
)
TARGETS = {
    "12.6": "sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90",
    "12.8": "sm_70 sm_75 sm_80 sm_86 sm_90 sm_100 sm_120",
    "13.0": "sm_75 sm_80 sm_86 sm_90 sm_100 sm_120 compute_120",
}
NO_LIBRARIES = "[[ $* != */find_libraries* ]] || exit 1"
# A real interpreter that sees only the folder site/ beside its bin/, with a mocked venv and pip.
PYTHON = f"""
site=$(dirname "$0")/../site
case "$1 $2 ${{3:-}}" in
  "-m venv --clear") rm -rf "$4"; mkdir -p "$4/bin" "$4/site"; cp "$0" "$4/bin/python" ;;
  "-m pip install")
    case "$*" in
      *"pip>="*) touch "$site/new-pip"; exit ;;
      # As Debian 12's pip does on PyTorch's own index.
      *cu126*torch==*) [[ -e $site/new-pip ]] || exit 1; cp -r "$MOCKS/wheel-12.6/torch" "$site" ;;
      *torch==2.10.0) cp -r "$MOCKS/wheel-12.8/torch" "$site" ;;
      *torch==*) cp -r "$MOCKS/wheel-13.0/torch" "$site" ;;
      *nvidia-nvjpeg*) mkdir -p "$site"/nvidia/cu/{{include,lib}}
        touch "$site"/nvidia/cu/{{include/nvjpeg.h,lib/libnvjpeg.so.1}} ;;
      *cuda-toolkit*) [[ ! -v NO_COMPILER ]] || exit 1
        mkdir -p "$site"/nvidia/cu/{{bin,lib}}; touch "$site"/nvidia/cu/bin/nvcc ;;
      *py-rattler*) touch "$site/rattler.py" ;;
      *torchvision==*) touch "$site/torchvision.py" ;;
      *transformers*) touch "$site"/{{transformers,accelerate,lightning,timm}}.py ;;
      *) touch "$site"/{{safetensors,huggingface_hub,pytest,xdist,ruff,mypy,numpy,PIL}}.py
        touch "$site"/{{perfetto,viztracer,jsonschema,webdataset}}.py ;;
    esac
    [[ ! -v PIP_IS_CUT_OFF ]] ;;
  "-m "*) ;;
  *fetch_libraries.py*) [[ ! -v NO_COMPILER ]] && mkdir -p "$3" && cp "$2" "$3/wanted" ;;
  *sysconfig*) echo "$site" ;;
  *) PYTHONPATH=$site exec "{sys.executable}" -S "$@" ;;
esac
"""


def copy_scripts(checkout):
    shutil.copytree(REPO / "launch", checkout / "launch")
    (checkout / "tests").mkdir()
    shutil.copy(REPO / "environment.yml", checkout)
    scripts = ["tests/run.sh", "tests/lint.sh", "tests/tidy.py", "tests/tidy_header.py"]
    for name in (*scripts, ".clang-tidy", ".clang-format"):
        shutil.copy(REPO / name, checkout / name)


def write_torch(site, cuda, version="2.11.0"):
    for name in ("lib/libtorch_cpu.so", "include/ATen/ATen.h"):
        (site / "torch" / name).parent.mkdir(parents=True, exist_ok=True)
        (site / "torch" / name).touch()
    (site / "torch/__init__.py").write_text(
        f"__version__ = {version!r}\n"
        "def compiled_with_cxx11_abi(): return True\n"
        f"class version: cuda = {cuda!r}\n"
        f"class _C: _cuda_getArchFlags = lambda: {TARGETS.get(cuda)!r}\n"
    )


class Machine:
    """Starts as root with all packages and a CUDA 13 toolkit, but no GPU and no PyTorch."""

    def __init__(self, folder):
        self.folder = folder
        self.checkout = folder / "my checkout"
        self.cache = folder / "my home/.cache/ddpbench"
        self.user_site = folder / "site"
        self.log = folder / "calls"
        copy_scripts(self.checkout)
        (folder / "bin").mkdir()
        for tool in BASIC_TOOLS.split():
            (folder / "bin" / tool).symlink_to(shutil.which(tool))
        for tool in "apt-get cmake ninja ccache pkg-config mpirun ctest".split():
            self.mock(tool)
        self.mock("id", "echo 0")
        self.mock("dpkg-query", '[[ " ${ABSENT:-} " != *" $3 "* ]] && echo installed')
        self.mock("python3", PYTHON)
        self.mock(self.checkout / "build/ddpbench")
        self.mock(self.checkout / "tests/lint.sh")
        self.toolkit("13.0")
        for cuda in TARGETS:
            write_torch(folder / f"wheel-{cuda}", cuda, "2.10.0" if cuda == "12.8" else "2.11.0")

    def mock(self, name, body=""):
        path = self.folder / "bin" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        record = r"""printf '%s\037' "${0##*/}" "$@" $'\036' >>"$MOCKS/calls" """
        path.write_text(f"#!{shutil.which('bash')}\n{record}\n{body}\n")
        path.chmod(0o755)

    def toolkit(self, release):
        self.mock(self.folder / "my cuda/bin/nvcc", f"echo 'tools, release {release}, V0'")
        self.nvjpeg_header = self.folder / "my cuda/include/nvjpeg.h"
        self.nvjpeg_header.parent.mkdir(exist_ok=True)
        self.nvjpeg_header.touch()

    def gpus(self, capabilities, driver):
        self.mock(
            "nvidia-smi",
            f"for capability in {capabilities}; do case $1 in *compute_cap) echo $capability ;;"
            f" *driver_version) echo {driver}.54.03 ;; *) echo 0 ;; esac; done",
        )

    def run(self, script, *arguments, code=0, **variables):
        self.log.write_text("")
        environment = {
            "PATH": self.folder / "bin",
            "HOME": self.folder / "my home",
            "CUDA_HOME": self.folder / "my cuda",
            "MOCKS": self.folder,
        }
        done = subprocess.run(
            [self.checkout / script, *arguments],
            env=environment | variables,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == code, done.stderr
        assert "command not found" not in done.stderr
        return done.stdout + done.stderr

    def calls(self, tool, word=None):
        calls = [call.split("\x1f")[:-1] for call in self.log.read_text().split("\x1e\x1f")[:-1]]
        return [call[1:] for call in calls if call[0] == tool and (word is None or word in call)]

    def configured(self):
        call = self.calls("cmake", "-S")[-1]
        return dict(word[2:].split("=", 1) for word in call if word.startswith("-D"))

    def torch_in_use(self):
        """The name of a wheel's environment, or "user"."""
        site = Path(self.configured()["DDPBENCH_TORCH_DIR"]).resolve().parent
        return "user" if site == self.user_site else str(site.parent.relative_to(self.cache))


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path.resolve())


@pytest.mark.parametrize(
    "capabilities, driver, forced, wheel",
    [
        ("9.0", 580, "", "cu130"),
        ("7.5", 590, "", "cu130"),
        ("7.0", 580, "", "cu128"),
        ("8.0 7.0", 580, "", "cu128"),
        ("8.6", 575, "", "cu128"),
        ("12.0", 570, "", "cu128"),
        ("7.0 6.0", 580, "", "cu126"),
        ("8.0", 580, "cu126", "cu126"),
    ],
)
def test_the_wheel_suits_gpu_and_driver(machine, capabilities, driver, forced, wheel):
    machine.gpus(capabilities, driver)
    machine.toolkit("13.1" if wheel == "cu130" else "12.4")
    output = machine.run("launch/setup.sh", DDPBENCH_TORCH=forced)
    assert machine.torch_in_use() == f"venv-{wheel}"
    (install,) = machine.calls("python", "torch==2.10.0" if wheel == "cu128" else "torch==2.11.0")
    assert ("--index-url" in install) == (wheel == "cu126")
    assert machine.configured()["DDPBENCH_CUDA"] == "ON"
    assert "on the CPU" not in output


@pytest.mark.parametrize(
    "capability, driver, toolkit, forced, cuda, remedy",
    [
        (None, None, "13.0", "", "ON", "no NVIDIA GPU"),
        ("7.0", 580, "13.0", "", "OFF", "cuda-toolkit-12-8"),
        ("9.0", 580, "12.8", "", "OFF", "DDPBENCH_TORCH=cu128"),
        ("7.0", 580, "13.0", "cu130", "ON", "no code for this GPU"),
        ("12.0", 570, "12.8", "cu126", "ON", "driver 580"),
        ("8.0", 470, "12.6", "", "ON", "needs driver 525"),
    ],
)
def test_falling_back_to_the_cpu_is_explained(
    machine, capability, driver, toolkit, forced, cuda, remedy
):
    machine.mock("nvidia-smi", "echo 'No devices were found'; exit 6")
    if capability:
        machine.gpus(capability, driver)
    machine.toolkit(toolkit)
    output = machine.run("launch/quickstart.sh", DDPBENCH_TORCH=forced, NO_COMPILER="1")
    assert "everything runs on the CPU" in output and remedy in output
    assert machine.configured()["DDPBENCH_CUDA"] == cuda
    (run,) = machine.calls("ddpbench")
    expected = "run --np 2 --workload resnet18 --batch-size 8 --image-size 64 --steps 20"
    assert run == expected.split() + (["--device", "cpu"] if capability else [])


@pytest.mark.parametrize(
    "version, cuda, capability, driver, toolkit, forced, used",
    [
        ("2.11.1+cu130", "13.0", "8.9", 580, "13.0", "", "user"),
        ("2.11.0+cu126", "12.6", "9.0", 580, "12.6", "", "user"),
        ("2.8.0+cu128", "12.8", "7.0", 535, "12.2", "", "user"),
        ("2.16.0a0+git1", "13.0", "9.0", 580, "13.0", "own", "user"),
        ("2.7.1", "12.6", "9.0", 580, "13.0", "", "venv-cu130"),
        ("2.10.0", "13.0", "9.0", 580, "13.0", "cu130", "venv-cu130"),
        ("2.10.0", "12.8", "9.0", 580, "13.0", "cu128", "user"),
        ("2.11.0", "13.0", "7.0", 580, "13.0", "", "venv-cu128"),
        ("2.11.0", "13.0", "9.0", 550, "13.0", "", "venv-cu128"),
        ("2.11.0", "13.0", "9.0", 580, "13.0", "cu126", "venv-cu126"),
        ("2.11.0+cu126", "12.6", "9.0", 580, "13.0", "", "user"),
        ("2.11.0+cpu", None, "9.0", 580, "13.0", "", "venv-cu130"),
    ],
)
def test_an_existing_pytorch_is_used_only_if_it_suits(
    machine, version, cuda, capability, driver, toolkit, forced, used
):
    write_torch(machine.user_site, cuda, version)
    machine.gpus(capability, driver)
    machine.toolkit(toolkit)
    output = machine.run("launch/setup.sh", DDPBENCH_TORCH=forced)
    assert machine.torch_in_use() == used and machine.configured()["DDPBENCH_CUDA"] == "ON"
    assert ("not using" in output) == ("installing torch" in output) == (used != "user")


def test_where_the_users_own_pytorch_is_demanded_no_other_stands_in(machine):
    write_torch(machine.user_site, "12.6", "2.7.1")
    output = machine.run("launch/setup.sh", code=1, DDPBENCH_TORCH="own")
    assert "PyTorch 2.7.1: the build needs 2.8" in output and not machine.calls("python", "install")


def test_an_upgrade_of_the_users_pytorch_starts_the_build_afresh(machine):
    cmake_cache = machine.checkout / "build/CMakeCache.txt"
    for version in ("2.9.1", "2.12.0"):
        write_torch(machine.user_site, "13.0", version)
        cmake_cache.touch()
        machine.run("launch/setup.sh")
        assert not cmake_cache.exists()


def test_a_second_run_installs_nothing_and_other_choices_reconfigure(machine):
    cmake_cache = machine.checkout / "build/CMakeCache.txt"
    machine.run("launch/setup.sh")
    assert machine.configured()["CMAKE_CUDA_COMPILER"] == str(machine.folder / "my cuda/bin/nvcc")
    cmake_cache.touch()
    machine.run("launch/setup.sh")
    assert cmake_cache.exists()
    assert not machine.calls("python", "install") and not machine.calls("apt-get")
    machine.toolkit("11.8")
    machine.run("launch/setup.sh")
    assert not cmake_cache.exists()


@pytest.mark.parametrize(
    "wheel, toolkit, package",
    [("cu130", "13.0", "nvidia-nvjpeg==13.0.*"), ("cu126", "12.6", "nvidia-nvjpeg-cu12")],
)
def test_nvjpeg_is_installed_once_if_the_toolkit_lacks_it(machine, wheel, toolkit, package):
    machine.toolkit(toolkit)
    machine.run("launch/setup.sh", DDPBENCH_TORCH=wheel)
    assert "DDPBENCH_NVJPEG_DIR" not in machine.configured()
    machine.nvjpeg_header.unlink()
    output = machine.run("launch/setup.sh", DDPBENCH_TORCH=wheel, PIP_IS_CUT_OFF="1")
    assert "without nvJPEG" in output and "DDPBENCH_NVJPEG_DIR" not in machine.configured()
    for installations in (1, 0):
        machine.run("launch/setup.sh", DDPBENCH_TORCH=wheel)
        assert len(machine.calls("python", package)) == installations
        assert Path(machine.configured()["DDPBENCH_NVJPEG_DIR"], "include/nvjpeg.h").exists()


def test_a_driver_without_a_toolkit_gets_nvidias_compiler_once(machine):
    machine.gpus("8.6", 580)
    (machine.folder / "my cuda/bin/nvcc").unlink()
    for installations in (1, 0):
        assert "on the CPU" not in machine.run("launch/setup.sh")
        wanted = "cuda-toolkit[nvcc,crt,nvvm,cccl,cudart]==13.0.*"
        assert len(machine.calls("python", wanted)) == installations
        nvcc = Path(machine.configured()["CMAKE_CUDA_COMPILER"])
        assert nvcc.is_relative_to(machine.cache) and (nvcc.parents[1] / "lib64").is_dir()


def test_a_v100_without_a_toolkit_gets_conda_forges_compiler_once(machine):
    machine.gpus("7.0", 580)
    assert "on the CPU" in machine.run("launch/setup.sh", NO_COMPILER="1")
    prefix = machine.cache / "nvcc-12.8"
    for installations in (1, 0):
        assert "on the CPU" not in machine.run("launch/setup.sh")
        assert len(machine.calls("python", str(prefix))) == installations
        assert machine.configured()["CMAKE_CUDA_COMPILER"] == f"{prefix}/bin/nvcc"
    assert "- cuda-version=12.8\n" in (prefix / "wanted").read_text()


def test_a_toolkit_that_refuses_the_cpp_compiler_is_replaced(machine):
    machine.gpus("8.0", 550)
    refusal = "[[ $1 == --version ]] || { echo unsupported GNU version >&2; exit 1; }"
    machine.mock(machine.folder / "my cuda/bin/nvcc", f"{refusal}; echo 'release 12.0, V0'")
    assert "unsupported GNU version" in machine.run("launch/setup.sh")
    assert machine.configured()["CMAKE_CUDA_COMPILER"] == f"{machine.cache}/nvcc-12.8/bin/nvcc"


def test_without_a_driver_a_compiler_is_fetched_only_if_a_wheel_is_named(machine):
    (machine.folder / "my cuda/bin/nvcc").unlink()
    for wheel, cuda in (("", "OFF"), ("cu130", "ON")):
        machine.run("launch/setup.sh", DDPBENCH_TORCH=wheel)
        assert machine.configured()["DDPBENCH_CUDA"] == cuda


def test_the_reader_compiles_while_libtorch_is_installed_and_cannot_fail_the_set_up(machine):
    machine.mock("ninja", "exit 1")
    machine.run("launch/setup.sh")
    assert machine.calls("ninja", "ddpbench_report")
    assert machine.configured()["DDPBENCH_READER_ONLY"] == "OFF"
    machine.run("launch/setup.sh")
    assert not machine.calls("ninja")


def test_an_installation_that_was_cut_off_is_repaired_though_it_imports(machine):
    output = machine.run("launch/setup.sh", code=1, PIP_IS_CUT_OFF="1")
    assert "retry" in output and "Python 3.10" not in output
    assert not machine.calls("cmake", "--build")
    machine.run("launch/setup.sh")
    assert machine.calls("python", "--force-reinstall")
    machine.run("launch/setup.sh")
    assert not machine.calls("python", "install")


@pytest.mark.parametrize("lost", ["bin/python", "site/torch/include/ATen/ATen.h"])
def test_a_damaged_environment_is_repaired(machine, lost):
    machine.run("launch/setup.sh")
    (machine.cache / "venv-cu130" / lost).unlink()
    machine.run("launch/setup.sh")
    assert (machine.cache / "venv-cu130" / lost).exists()


def test_missing_packages_are_installed_as_root_or_by_sudo_or_else_listed(machine):
    absent = {"ABSENT": "libfmt-dev libhwloc-dev libgtest-dev"}
    machine.run("launch/setup.sh", **absent)
    (install,) = machine.calls("apt-get", "install")
    assert install[-3:] == ["--no-install-recommends", "libfmt-dev", "libhwloc-dev"]

    machine.mock("id", "echo 1000")
    machine.mock("sudo", '[[ $1 == -n ]] || exec "$@"')
    machine.run("launch/setup.sh", **absent)
    assert machine.calls("sudo", "install") and machine.calls("apt-get", "install") == [install]
    machine.run("launch/setup.sh", DDPBENCH_NO_SUDO="1", **absent)
    assert not machine.calls("sudo") and machine.calls("cmake", "--build")

    machine.mock("sudo", "exit 1")
    machine.mock("cmake", NO_LIBRARIES)
    output = machine.run("launch/setup.sh", code=1, **absent)
    assert "apt-get install libfmt-dev libhwloc-dev\n" in output and "micromamba" in output
    assert not machine.calls("apt-get") and not machine.calls("cmake", "--build")


def test_where_apt_fails_what_is_there_is_used_if_it_suffices(machine):
    machine.mock("apt-get", "exit 100")
    assert "that CMake finds" in machine.run("launch/setup.sh", ABSENT="python3-venv")
    assert machine.calls("cmake", "--build")
    machine.mock("cmake", NO_LIBRARIES)
    assert "apt failed" in machine.run("launch/setup.sh", code=1, ABSENT="libfmt-dev")


def test_without_root_loaded_modules_come_before_conda(machine):
    machine.mock("id", "echo 1000")
    machine.mock("micromamba")
    assert "that CMake finds" in machine.run("launch/setup.sh", ABSENT="libfmt-dev")
    assert machine.calls("cmake", "--build") and not machine.calls("micromamba")


@pytest.mark.parametrize("tool", ["conda", "mamba", "micromamba"])
def test_without_root_conda_installs_the_environment_once(machine, tool):
    machine.mock("id", "echo 1000")
    machine.mock("cmake", NO_LIBRARIES + '; echo "compiler $CXX"')
    machine.mock(tool, 'mkdir -p "${@: -3:1}"; [[ ! -v CUT_OFF ]]')
    assert "retry" in machine.run("launch/setup.sh", code=1, ABSENT="libfmt-dev", CUT_OFF="1")
    output = machine.run("launch/setup.sh", ABSENT="libfmt-dev")
    assert machine.calls(tool, str(machine.checkout / "environment.yml"))
    assert f"compiler {machine.cache}/conda/bin/g++" in output
    machine.run("launch/setup.sh", ABSENT="libfmt-dev")
    assert not machine.calls(tool) and not machine.calls("apt-get")


def test_the_reader_needs_no_libtorch_cuda_or_mpi(machine):
    machine.run("launch/setup.sh", "--reader", ABSENT="openmpi-bin libopenmpi-dev python3-venv")
    assert machine.configured() == {"DDPBENCH_READER_ONLY": "ON"}
    assert not any(machine.calls(tool) for tool in ("apt-get", "python3", "nvcc"))


def test_quickstart_uses_every_gpu_and_lets_flags_replace_its_own(machine):
    machine.gpus("8.0 8.0 8.0", 580)
    machine.run("launch/quickstart.sh", "--steps=5", "--no-channels-last", "--data", "my photos")
    assert machine.calls("mpirun", "-np") == [
        [
            *"-np 3 --bind-to none --oversubscribe --allow-run-as-root".split(),
            str(machine.checkout / "build/ddpbench"),
            *"run --bind-cores --precision amp --steps=5 --no-channels-last --data".split(),
            "my photos",
        ]
    ]


@pytest.mark.parametrize(
    "variables, ranks",
    [
        ({"NP": "8"}, "8"),
        ({"CUDA_VISIBLE_DEVICES": "3,GPU-1f"}, "2"),
        ({"CUDA_VISIBLE_DEVICES": "0,1,-1,2"}, "2"),
        ({"CUDA_VISIBLE_DEVICES": "0,1,2,3,4,5,6,7"}, "4"),
        ({"CUDA_VISIBLE_DEVICES": ""}, "1"),
    ],
)
def test_mpirun_starts_a_rank_for_each_visible_gpu(machine, variables, ranks):
    machine.gpus("8.0 8.0 8.0 8.0", 580)
    machine.mock("id", "echo 1000")
    machine.run("launch/mpirun.sh", "run", **variables)
    (call,) = machine.calls("mpirun", "-np")
    assert call[:2] == ["-np", ranks] and "--allow-run-as-root" not in call


def test_mpirun_gives_each_host_its_ranks_and_nccls_settings(machine):
    machine.gpus("8.0 8.0", 580)
    machine.run("launch/mpirun.sh", "run", HOSTS="gpu1, gpu2\r\ngpu3", NCCL_DEBUG="INFO")
    (call,) = machine.calls("mpirun", "-np")
    assert " ".join(call[:8]) == "-np 6 --host gpu1:2,gpu2:2,gpu3:2 --map-by slot -x NCCL_DEBUG"


@pytest.mark.parametrize("version, raw", [("4.1.4", False), ("5.0.11", True)])
def test_only_open_mpi_5_is_told_to_pass_output_on_as_it_is(machine, version, raw):
    machine.mock("mpirun", f"echo 'mpirun (Open MPI) {version}'")
    machine.run("launch/mpirun.sh", "run")
    assert bool(machine.calls("mpirun", ":raw")) == raw


def test_torchrun_gets_a_rank_for_each_gpu_and_its_place_among_the_hosts(machine):
    machine.gpus("8.0 8.0", 580)
    machine.mock(machine.cache / "venv-cu130/bin/torchrun")
    machine.run("launch/torchrun.sh", "run", "-x", NNODES="2", NODE_RANK="1", MASTER_ADDR="head")
    options = "--no-python --nproc-per-node 2 --nnodes 2 --node-rank 1 --master-addr head"
    program = str(machine.checkout / "build/ddpbench")
    assert machine.calls("torchrun") == [
        [*options.split(), "--master-port", "29500", program, "run", "--bind-cores", "-x"]
    ]


@pytest.mark.parametrize(
    "command, restarts, status, added, requeued",
    [
        ("sweep", "0", 138, "--out results/sweep-job7", True),
        ("sweep", "2", 138, "--out results/sweep-job7 --resume", True),
        ("sweep", "10", 138, "--out results/sweep-job7 --resume", False),
        ("sweep", "0", 143, "--out results/sweep-job7", False),
        ("sweep --out=mine", "1", 0, "--resume --out=mine", False),
        ("run", "1", 138, "--out results/run-job7-restart1", False),
    ],
)
def test_the_batch_script_requeues_only_a_sweep_that_ran_out_of_time(
    machine, command, restarts, status, added, requeued
):
    machine.mock("srun", f"exit {status}")
    machine.mock("scontrol")
    job = {"SLURM_JOB_ID": "7", "SLURM_RESTART_COUNT": restarts}
    job["DDPBENCH_BUILD"] = machine.checkout / "build"
    machine.run("launch/slurm.sbatch", *command.split(), code=status, **job)
    (call,) = machine.calls("srun")
    assert call[call.index("--bind-cores") + 1 :] == added.split()
    assert machine.calls("scontrol") == [["requeue", "7"]] * requeued


@pytest.mark.parametrize(
    "command, variables, named",
    [
        (["launch/setup.sh", "--raeder"], {}, "--raeder"),
        (["launch/setup.sh"], {"DDPBENCH_TORCH": "cu118"}, "cu118"),
        (["launch/mpirun.sh", "run"], {"NP": "0"}, "NP"),
        (["launch/mpirun.sh"], {}, "command"),
        (["launch/mpirun.sh", "run"], {"HOSTS": "gpu1:8,gpu2:8"}, "gpu1:8"),
        (["launch/mpirun.sh", "run"], {"HOSTS": "gpu1,gpu1"}, "each host once"),
        (["launch/torchrun.sh", "run"], {"NNODES": "2", "NODE_RANK": "2"}, "NODE_RANK"),
        (["launch/torchrun.sh", "run"], {"NNODES": "2", "NODE_RANK": "0"}, "MASTER_ADDR"),
        (["launch/slurm.sbatch", "run"], {}, "sbatch"),
        (["tests/run.sh", "--fast"], {}, "--fast"),
    ],
)
def test_bad_usage_exits_2_before_anything_starts(machine, command, variables, named):
    assert named in machine.run(*command, code=2, **variables)
    assert not any(machine.calls(tool) for tool in ("dpkg-query", "cmake", "mpirun"))


def test_the_test_runner_runs_every_stage_and_fails_if_one_did(machine):
    machine.run("tests/run.sh", "--no-lint", "--long")
    assert machine.calls("python", "torchvision==0.26.0")
    selections = [call[3] for call in machine.calls("python", "pytest") if call[1] == "pytest"]
    assert selections == ["not quiet and not long", "quiet or long"]
    assert not machine.calls("lint.sh")
    machine.mock("ctest", "exit 8")
    assert "failed: ctest\n" in machine.run("tests/run.sh", code=1)
    assert machine.calls("python", "quiet and not long") and machine.calls("lint.sh")
    machine.mock(machine.checkout / "tests/lint.sh", "echo a finding; exit 1")
    output = machine.run("tests/run.sh", code=1)
    assert "a finding" in output and "failed: ctest lint\n" in output


def test_the_tests_only_add_to_the_build_of_quickstart(machine):
    machine.run("launch/quickstart.sh")
    first = machine.configured()
    (cmake_cache := machine.checkout / "build/CMakeCache.txt").touch()
    machine.run("tests/run.sh")
    assert machine.configured() == first | {"DDPBENCH_TESTS": "ON"} and cmake_cache.exists()


@pytest.mark.parametrize("has_torchvision", [True, False])
def test_test_packages_stay_out_of_the_users_python(machine, has_torchvision):
    write_torch(machine.user_site, "13.0")
    if has_torchvision:
        (machine.user_site / "torchvision.py").touch()
    machine.run("tests/run.sh")
    assert machine.torch_in_use() == ("user" if has_torchvision else "venv-cu130")
    assert machine.calls("python", "safetensors") and not machine.calls("python3", "pip")
    borrowed = [path.read_text() for path in machine.cache.glob("*/site/user.pth")]
    assert any(str(machine.user_site) in text for text in borrowed) == has_torchvision
