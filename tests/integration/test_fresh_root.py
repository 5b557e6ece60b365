"""Installing the committed sources on a system that has nothing: minutes and gigabytes each.

DDPBENCH_TEST_ROOTS names a folder in which the roots are kept, so that a later run continues.
"""

import os
import re
import shutil
from pathlib import Path

import pytest
from fresh_root import PATH, USER, fresh_root
from program import REPO, execute, read_result

pytestmark = pytest.mark.long

MAIN_JOB = "run --channels-last --sync-bn --batch-size 2 --image-size 64 --warmup 1 --steps 2"
TOOLKIT = Path("/usr/local/cuda")
CCACHE = Path.home() / ".cache/ccache"


@pytest.fixture(scope="module")
def roots(tmp_path_factory):
    if kept := os.environ.get("DDPBENCH_TEST_ROOTS"):
        yield Path(kept)
    else:
        folder = tmp_path_factory.mktemp("roots")
        yield folder
        shutil.rmtree(folder)


def clone(root, to, user="root"):
    """From a git URL inside the root."""
    shutil.rmtree(root / "srv/ddpbench.git", ignore_errors=True)
    assert (
        execute("git", "clone", "--bare", "--no-local", REPO, root / "srv/ddpbench.git").returncode
        == 0
    )
    root.run(f"chown -R {user} /srv/ddpbench.git")
    url = "file:///srv/ddpbench.git"
    root.run(f"[ -e {to} ] || git clone {url} {to}", user)
    root.run(f"cd {to}; git fetch {url} HEAD; git reset --hard FETCH_HEAD", user)


def check_main_job(root, launch, ranks=2):
    """As a user, without a network, and away from the sources."""
    root.run(f"rm -rf /tmp/job; mkdir /tmp/job; cd /tmp/job; {launch} {MAIN_JOB} --out out", USER)
    result = read_result(root / "tmp/job/out")
    assert result["status"] == "complete" and len(result["ranks"]) == ranks
    assert result["config"]["workload"] == "resnet50" and result["config"]["sync_bn"] == (ranks > 1)


def dockerfile_stages():
    """Each stage's instructions, by its name or, for the last, its base."""
    text = re.sub(r"\\\n|^#.*", "", (REPO / "docker/Dockerfile").read_text(), flags=re.M)
    stages = {}
    for verb, _, rest in (line.partition(" ") for line in text.splitlines() if line):
        if verb == "FROM":
            stages[rest.split()[-1]] = []
        elif stages:
            stages[list(stages)[-1]].append((verb, rest))
    return stages


def follow(root, instructions, builder=None):
    folder = "/"
    for verb, rest in instructions:
        if verb == "ENV":
            name, _, value = rest.partition("=")
            root.env[name] = value.replace("$PATH", PATH)
        elif verb == "WORKDIR":
            folder = rest
        elif (verb, rest) == ("COPY", ". ."):
            clone(root, folder)
        elif verb == "COPY":
            _, source, target = rest.split()
            shutil.rmtree(root / target, ignore_errors=True)
            assert execute("cp", "-al", builder / source, root / target).returncode == 0
        elif verb == "RUN":
            root.run(f"cd {folder}; {rest}", network=True)
        else:
            assert verb == "CMD"


def builder_root(roots):
    """Stands in for the CUDA 13 variant's base image where this machine has that toolkit."""
    root = fresh_root(roots, "builder")
    if (TOOLKIT / "lib64/libcudart.so.13").exists():
        root.mounts[str(TOOLKIT)] = TOOLKIT.resolve()
    if CCACHE.exists():
        root.mounts["/root/.cache/ccache"] = CCACHE
    return root


@pytest.fixture(scope="module")
def builder(roots):
    root, stages = builder_root(roots), dockerfile_stages()
    variant = "cuda13" if str(TOOLKIT) in root.mounts else "cpu"
    follow(root, stages[f"build-{variant}"] + stages["build"])
    return root


def test_the_dockerfiles_steps_give_a_root_that_runs_the_main_job(roots, builder):
    image = fresh_root(roots, "image")
    follow(image, dockerfile_stages()["run-${VARIANT}"], builder)
    assert "Usage" in image.run("ddpbench --help", USER)
    check_main_job(image, "NP=2 mpirun.sh")


def test_the_tarball_runs_on_a_node_that_has_only_libtorch(roots, builder):
    builder.run("cd /src/build; rm -f *.tar.gz; cpack")
    (tarball,) = (builder / "src/build").glob("ddpbench-*.tar.gz")
    node = fresh_root(roots, "node")
    shutil.copy(tarball, node / "tmp/package.tar.gz")
    node.run("rm -rf 'my tools'; tar xf /tmp/package.tar.gz; mv ddpbench-* 'my tools'", USER)
    program = "~/'my tools'/bin/ddpbench"
    assert "set DDPBENCH_TORCH_DIR" in node.run(f"! {program} --version", USER)
    node.mounts["/opt/wheels"] = builder / "opt/ddpbench/wheels"
    node.env["DDPBENCH_TORCH_DIR"] = "/opt/wheels/torch"
    check_main_job(node, program, ranks=1)
    # The variables of srun, which needs no MPI on the node.
    step = "SLURM_JOB_ID=1 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2 SLURM_STEP_NUM_NODES=1"
    rank = f'{step} SLURM_PROCID=$n SLURM_LOCALID=$n {program} "$@"'
    check_main_job(node, f"ranks() {{ (n=1; {rank}) & n=0; {rank}; wait $!; }}; ranks")


def test_the_readmes_first_command(builder):
    assert "Throughput" in builder.run("/src/launch/quickstart.sh")


def test_the_readmes_second_command(builder):
    assert "all tests passed" in builder.run("/src/tests/run.sh", network=True)


def user_root(roots):
    micromamba = shutil.which("micromamba") or pytest.skip("needs micromamba")
    root = fresh_root(roots, "user")
    shutil.copy(micromamba, root / "usr/local/bin")
    clone(root, "ddpbench", USER)
    return root


def test_a_user_without_root_builds_from_a_git_url_with_conda(roots):
    root = user_root(roots)
    root.run("! command -v c++ cmake python3 sudo", USER)
    root.run("ddpbench/launch/setup.sh", USER, network=True)
    assert "Throughput" in root.run("ddpbench/launch/quickstart.sh", USER)
    check_main_job(root, "NP=2 ~/ddpbench/launch/mpirun.sh")
