"""launch/fleet.sbatch: with Slurm's commands mocked, and under a real Slurm."""

import json
import os
import time

import pytest
from fake_fleets import fleet, save
from hosts import wait_until
from program import BUILD, QUICK, READER, REPO, execute, flags, read_result
from slurm import slurm

SCRIPT = REPO / "launch/fleet.sbatch"
# Slurm calls the host node01 n01.
SINFO = 'for n in $(seq -f %02g "$NODES"); do echo "n$n node$n"; echo "n$n node$n"; done'
SRUN = """while [ "$1" != sh ]; do case $1 in --nodelist=*) on=${1#*=};; esac; shift; done
printf 'a prolog prints\\nthis'
ON=$(echo "$on" | sed s/n/node/g) SLURM_PROCID=0 exec "$@"
"""
PROGRAM = """[ "$1" != fleet ] || exec "$READER" "$@"
for out; do :; done
mkdir "$out"
rate=12
eval "$FAULT"
[ "$1" != run ] || exec cp "made/$ON/result.json" "$out"
cat >"$out/result.json" <<END
{"format_version": 1, "status": "complete", "source": "measured", "label": "", "startup_s": {},
 "machine": {"hosts": [{"name": "$(echo "$ON" | sed 's/,/"}, {"name": "/')"}]},
 "collectives": {"operation": "all_reduce", "rows": [
  {"bytes": 16777216, "time_us": 900, "algorithm_gb_per_s": 7, "bus_gb_per_s": $rate}]}}
END
"""


def check(folder, nodes, fault="", *words, **variables):
    for name, text in {"sinfo": SINFO, "srun": SRUN, "ddpbench": PROGRAM}.items():
        (folder / name).write_text("#!/bin/sh\n" + text)
        (folder / name).chmod(0o755)
    save(folder / "made", fleet(nodes))
    env = os.environ | {"PATH": f"{folder}:{os.environ['PATH']}", "DDPBENCH_BUILD": str(folder)}
    env |= {"SLURM_JOB_ID": "7", "SLURM_JOB_NODELIST": "all", "SLURM_NTASKS_PER_NODE": "8"}
    env |= {"NODES": str(nodes), "FAULT": fault, "READER": str(READER)}
    return execute(SCRIPT, *words, cwd=folder, env=env | variables)


@pytest.mark.parametrize("nodes", [3, 4, 5])
def test_every_node_is_in_two_pairs(tmp_path, nodes):
    done = check(tmp_path, nodes)
    assert done.returncode == 0 and f"All {nodes} hosts pass" in done.stdout, done.stderr
    pairs = [each.name.split("+") for each in (tmp_path / "results/fleet-job7/pairs").iterdir()]
    assert sorted(sum(pairs, [])) == sorted([f"n{n:02}" for n in range(1, nodes + 1)] * 2)


@pytest.mark.parametrize(
    "fault, sentence",
    [
        ("*node01,*|*,node01) rate=4", "node01 has a slow link"),
        ("*node05,*|*,node05) exit 1", "node05 failed each of its 2 link tests"),
        (
            r"""*' node02') printf 'ddpbench: error: no "GPU" \\ here\n' >&2; exit 2""",
            "node02 did not finish a run (no 'GPU' / here)",
        ),
        ("'run node03') exec sleep 60", "node03 did not finish a run (it took over"),
    ],
)
def test_the_bad_node_alone_is_named(tmp_path, fault, sentence):
    budget = "12" if "sleep" in fault else ""
    done = check(tmp_path, 5, f'case "$1 $ON" in {fault};; esac', DDPBENCH_FLEET_SECONDS=budget)
    assert done.returncode == 3, done.stderr
    assert done.stdout.startswith("4 of 5 hosts pass. 1 is bad.") and sentence in done.stdout


@pytest.mark.parametrize(
    "nodes, words, variables, named",
    [
        (2, [], {}, "3 nodes"),
        (3, ["--out=x"], {}, "--out"),
        (3, [], {"SLURM_JOB_ID": ""}, "sbatch"),
        (3, [], {"DDPBENCH_FLEET_SECONDS": "3m"}, "'3m'"),
    ],
)
def test_bad_usage_starts_nothing(tmp_path, nodes, words, variables, named):
    done = check(tmp_path, nodes, "", *words, **variables)
    assert done.returncode == 2 and named in done.stderr and not (tmp_path / "results").exists()


@pytest.mark.long
@pytest.mark.parametrize("cut", [False, True], ids=["healthy", "host3 has no network for MPI"])
def test_under_slurm_it_ends_within_3_minutes(tmp_path, cut):
    """The hosts share this machine's cores, so any verdict on their rates may come."""
    with slurm(tmp_path, nodes=4) as cluster:
        settings = cluster.hosts.open_mpi_settings() | {"DDPBENCH_BUILD": str(BUILD)}
        if cut:
            cluster.hosts.cut("host3", "slow")
        tasks = 1 if cut else 2
        shape = ["--nodes=4", f"--ntasks-per-node={tasks}", f"--gpus-per-node={tasks}"]
        start = time.monotonic()
        job = cluster.submit(*shape, SCRIPT, *flags(QUICK), SLURM_MPI_TYPE="pmix", **settings)
        wait_until(lambda: cluster.field(job, "JobState") in ("COMPLETED", "FAILED"), "it", 180, 2)
        print(f"{time.monotonic() - start:.0f} s", output := cluster.output(job), sep="\n")
    out = cluster.hosts.disk("host1") / f"results/fleet-job{job}"
    results = {str(each.relative_to(out)): read_result(each) for each in out.glob("*/*")}
    assert len(results) == (8 if cut else 12) and "4 hosts pass" in output
    failed = {name for name, result in results.items() if result["status"] != "complete"}
    assert failed == ({"pairs/host2+host3", "pairs/host3+host4"} if cut else set())
    report = json.loads(execute(READER, "fleet", out, "--format", "json").stdout)
    assert [host["name"] for host in report["hosts"]] == ["host1", "host2", "host3", "host4"]
    assert not cut or report["hosts"][2]["status"] != "pass"
    assert list(cluster.hosts.disk("host2").iterdir()) == []
