"""A real Slurm, on the hosts of hosts.py. Nothing of it listens outside them.

Each node claims 8 GPUs, which are device files that nobody opens.
"""

import os
import secrets
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from hosts import Hosts, hosts, wait_until
from program import execute

CONFIG = """
ClusterName=test
SlurmctldHost=hub
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool-%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd-%n.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd-%n.log
TmpFS={folder}/spool-%n
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
ReturnToService=2
GresTypes=gpu
NodeName=host[1-{nodes}] CPUs=16 RealMemory=4000 Gres=gpu:8
PartitionName=main Nodes=ALL Default=YES State=UP
"""


@dataclass(frozen=True)
class Slurm:
    hosts: Hosts
    env: dict[str, str]

    def call(self, *command: object, **variables: str) -> str:
        done = execute(*self.hosts.on("hub"), *command, env=self.env | variables, timeout=60)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def submit(self, *words: object, **variables: str) -> str:
        return self.call("sbatch", "--parsable", *words, **variables)

    def field(self, job: str, name: str) -> str:
        words = self.call("scontrol", "show", "job", job).split()
        return next(word.partition("=")[2] for word in words if word.startswith(name + "="))

    def wait_for_end(self, job: str, seconds: float = 120) -> str:
        busy = ("PENDING", "CONFIGURING", "RUNNING", "COMPLETING")
        wait_until(lambda: self.field(job, "JobState") not in busy, "the job's end", seconds, 1)
        return self.field(job, "JobState")

    def output(self, job: str) -> str:
        return (self.hosts.disk("host1") / f"slurm-{job}.out").read_text()


@contextmanager
def slurm(folder: Path, nodes: int = 2) -> Iterator[Slurm]:
    if not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch"))):
        pytest.skip("needs munge and slurm-wlm, which tests/run.sh --long installs")
    daemons = []
    with hosts(folder, nodes) as network:
        (folder / "slurm.conf").write_text(CONFIG.format(folder=folder, nodes=nodes))
        (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-7]\n")
        for number in range(8):
            os.mknod(folder / f"gpu{number}", 0o20600, os.stat("/dev/null").st_rdev)
        (folder / "munge.key").write_bytes(secrets.token_bytes(64))
        (folder / "munge.key").chmod(0o600)
        cluster = Slurm(network, os.environ | {"SLURM_CONF": str(folder / "slurm.conf")})

        def serve(host: str, *command: str) -> None:
            words, quiet = [*network.on(host), *command], subprocess.DEVNULL
            daemons.append(subprocess.Popen(words, env=cluster.env, stdout=quiet, stderr=quiet))

        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        munge = [f"--{flag}={folder}/munge.{name}" for flag, name in files.items()]
        serve("hub", "munged", "--foreground", "--force", *munge)
        wait_until((folder / "munge.socket").exists, "munge")
        serve("hub", "slurmctld", "-D")
        for node in (f"host{number}" for number in range(1, nodes + 1)):
            (folder / f"spool-{node}").mkdir()
            serve(node, "slurmd", "-D")
        states = [*network.on("hub"), "sinfo", "--noheader", "--format=%T %D"]
        idle = f"idle {nodes}\n"
        wait_until(lambda: execute(*states, env=cluster.env).stdout == idle, "nodes", 60, 1)
        yield cluster
    for daemon in daemons:
        daemon.wait()
