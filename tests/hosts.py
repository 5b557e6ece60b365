"""Commands on the hosts of slow_link.py, each with a name, an /etc/hosts and a disk of its own."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from slow_link import FAST_NET, HUB_ADDRESS, SlowLink, _ip, slow_link

# Arguments: the host's name, its folder, and the command.
ENTER = """#!/bin/sh -e
hostname "$1"
mount --bind "{folder}/hosts" /etc/hosts
# With one boot id, the ranks would know that they can see each other's processes.
[ -e "{folder}/boot-$1" ] || cat /proc/sys/kernel/random/uuid >"{folder}/boot-$1"
mount --bind "{folder}/boot-$1" /proc/sys/kernel/random/boot_id
mkdir -p "{folder}/disk-$1"
mount --bind "{folder}/disk-$1" "{folder}/disk"
cd "{folder}/disk"
shift
exec "$@"
"""
# mpirun calls this in place of ssh. As under ssh, the environment stays behind.
AGENT = """#!/bin/sh
host=$1
shift
exec env -i PATH="$PATH" HOME="$HOME" ip netns exec "{name}-${{host#host}}" \\
  unshare --uts --mount "{folder}/enter" "$host" sh -c "$*"
"""


@dataclass(frozen=True)
class Hosts:
    """host1, host2 and so on, and `hub`, which joins them. No folder `disk` is shared."""

    link: SlowLink
    folder: Path

    def on(self, host: str) -> list[str]:
        """The words that start a command there, in that host's `disk`."""
        namespace = f"{self.link.name}-{host.removeprefix('host')}"
        enter = ["unshare", "--uts", "--mount", str(self.folder / "enter"), host]
        # `ip netns exec` would hide /sys/fs/cgroup, without which slurmd does not start.
        return ["nsenter", f"--net=/run/netns/{namespace}", *enter]

    def disk(self, host: str) -> Path:
        return self.folder / f"disk-{host}"

    def cut(self, host: str, interface: str) -> None:
        """Packets vanish without a reset, as when a cable is pulled. MPI's travel over `slow`."""
        port = {"slow": "b", "fast": "f"}[interface] + host.removeprefix("host")
        _ip(self.link.hub, f"link set {port} nomaster")

    def add_bridge(self, name: str, address: str) -> None:
        """Gives every host this bridge, which leads nowhere, as Docker does."""
        for n in range(1, self.link.hosts + 1):
            commands = f"link add {name} up type bridge", f"address add {address} dev {name}"
            _ip(f"{self.link.name}-{n}", *commands)

    def open_mpi_settings(self) -> dict[str, str]:
        words = self.link.mpirun()
        settings = {words[i + 1]: words[i + 2] for i, word in enumerate(words) if word == "--mca"}
        settings["plm_rsh_agent"] = str(self.folder / "agent")
        return {f"OMPI_MCA_{name}": value for name, value in settings.items()}


@contextmanager
def hosts(folder: Path, count: int = 2) -> Iterator[Hosts]:
    """Skips the test without root. Whatever still runs on the hosts at the end is killed."""
    with slow_link(hosts=count, delay_ms=0.2, mb_per_s=50) as link:
        (folder / "disk").mkdir(parents=True)
        names = [f"{FAST_NET}.{n} host{n}" for n in range(1, count + 1)]
        names += [f"{FAST_NET}.{HUB_ADDRESS} hub", "127.0.0.1 localhost", ""]
        (folder / "hosts").write_text("\n".join(names))
        for name, text in (("enter", ENTER), ("agent", AGENT)):
            (folder / name).write_text(text.format(folder=folder, name=link.name))
            (folder / name).chmod(0o755)
        yield Hosts(link, folder)


def wait_until(
    condition: Callable[[], object], what: str, seconds: float = 90, every_s: float = 0.05
) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"waited {seconds} s in vain for {what}"
        time.sleep(every_s)


def rank_processes(word: object) -> dict[int, int]:
    """The process id, by rank, of each running ddpbench that has `word` among its arguments."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if Path(os.readlink(process / "exe")).name != "ddpbench":
                continue
            if str(word) not in (process / "cmdline").read_text().split("\0"):
                continue
            entries = (process / "environ").read_text().split("\0")
        except OSError:
            continue
        variables = dict(entry.partition("=")[::2] for entry in entries)
        names = [n for n in ("RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID") if n in variables]
        found[int(variables[names[0]]) if names else 0] = int(process.name)
    return found


def count_rows(folder: Path) -> int:
    """The whole rows of a steps.csv that may be growing."""
    file = folder / "steps.csv"
    return max(0, file.read_bytes().count(b"\n") - 1) if file.exists() else 0
