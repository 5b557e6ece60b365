"""Hosts on a slow network, made of network namespaces on this machine.

    with slow_link(hosts=2, delay_ms=2, mb_per_s=8) as link:
        execute(*link.mpirun(), PROGRAM, "run", ...)

Each host has a name of its own and two interfaces: `slow`, which passes through vde's wirefilter
and carries MPI's messages, and `fast`, for the launcher and the store. The bridges that join them
lie in one more namespace, so nothing touches this machine's own network.
"""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

TOOLS = ("ip", "unshare", "hostname", "vde_switch", "wirefilter")
SLOW_NET = "10.77.1"
FAST_NET = "10.77.2"
HUB_ADDRESS = 254

# mpirun calls this in place of ssh, with a host's address and a shell command.
AGENT = """#!/bin/sh
number=${{1##*.}}
shift
exec ip netns exec "{name}-$number" unshare --uts sh -c "hostname host$number; $*"
"""


@dataclass(frozen=True)
class SlowLink:
    name: str
    hosts: int
    folder: Path

    @property
    def hub(self) -> str:
        return f"{self.name}-hub"

    def mpirun(self, ranks: int | None = None) -> list[str]:
        """The launcher's words for a rank on each host, or on each of the first `ranks`."""
        count = ranks or self.hosts
        settings = {
            "plm_rsh_agent": str(self.folder / "agent"),
            "plm_rsh_no_tree_spawn": "1",
            "oob_tcp_if_include": f"{FAST_NET}.0/24",
            "orte_execute_quiet": "1",
            "pml": "ob1",
            "btl": "tcp,self",
            "btl_tcp_if_include": f"{SLOW_NET}.0/24",
            # The hosts share this machine's cores, and its /dev/shm and /tmp.
            "mpi_yield_when_idle": "1",
            "rtc": "^hwloc",
        }
        return [
            *("ip", "netns", "exec", self.hub),
            *("mpirun", "--allow-run-as-root", "--bind-to", "none"),
            *("--host", ",".join(f"{FAST_NET}.{n}" for n in range(1, count + 1))),
            *(word for key, value in settings.items() for word in ("--mca", key, value)),
            *("-x", f"MASTER_ADDR={FAST_NET}.1", "-np", str(count)),
        ]


def _ip(namespace: str, *commands: str) -> None:
    batch = "\n".join(commands)
    subprocess.run(["ip", "-n", namespace, "-batch", "-"], input=batch, text=True, check=True)


def _wait_until(condition: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 20
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {what}")
        time.sleep(0.02)


def _remove_namespace(name: str) -> None:
    """Also ends what still runs in it, such as the ranks of a test that timed out."""
    listed = subprocess.run(["ip", "netns", "pids", name], capture_output=True, text=True)
    for pid in listed.stdout.split():
        with suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGKILL)
    subprocess.run(["ip", "netns", "delete", name], check=True)


def _add_namespace(cleanup: ExitStack, name: str) -> None:
    added = subprocess.run(["ip", "netns", "add", name], capture_output=True, text=True)
    if added.returncode != 0:
        pytest.skip(f"cannot make a network namespace: {added.stderr.strip()}")
    cleanup.callback(_remove_namespace, name)
    _ip(name, "link set lo up")


def _start_tool(cleanup: ExitStack, link: SlowLink, tap: str, *command: str) -> None:
    """Returns once the tool has made `tap`. It reads commands from a stdin that must stay open."""
    process = subprocess.Popen(
        ["ip", "netns", "exec", link.hub, *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
    )
    cleanup.enter_context(process)
    cleanup.callback(process.kill)
    show = ["ip", "-n", link.hub, "link", "show", tap]
    _wait_until(lambda: subprocess.run(show, capture_output=True).returncode == 0, tap)


def _add_host(cleanup: ExitStack, link: SlowLink, n: int, filters: list[str]) -> None:
    host, switch = f"{link.name}-{n}", link.folder / f"switch{n}"
    _add_namespace(cleanup, host)
    _start_tool(cleanup, link, f"a{n}", "vde_switch", "--hub", f"--tap=a{n}", f"--sock={switch}")
    _wait_until((switch / "ctl").exists, "the switch's socket")
    _start_tool(cleanup, link, f"b{n}", "wirefilter", "-v", f"{switch}:tap://b{n}", *filters)
    _ip(
        link.hub,
        f"link set a{n} netns {host} name slow",
        f"link set b{n} master slownet up",
        f"link add f{n} type veth peer name fast netns {host}",
        f"link set f{n} master fastnet up",
    )
    _ip(
        host,
        f"link set slow address 02:00:00:00:00:{n:02x} txqueuelen 10000 up",
        f"address add {SLOW_NET}.{n}/24 dev slow",
        f"address add {FAST_NET}.{n}/24 dev fast",
        "link set fast up",
        *(
            f"neighbour add {SLOW_NET}.{peer} lladdr 02:00:00:00:00:{peer:02x} dev slow"
            for peer in range(1, link.hosts + 1)
            if peer != n
        ),
    )


@contextmanager
def slow_link(
    hosts: int = 2, delay_ms: float = 2, mb_per_s: float = 8, bad_host: int | None = None
) -> Iterator[SlowLink]:
    """Skips the test without root or the tools.

    `delay_ms` is one way, from host to host, and `mb_per_s` holds for each direction of each
    host's link. The host of rank `bad_host` gets a quarter of that bandwidth. The filter copies
    every packet, so above some 10 MB/s the cores become the limit.
    """
    missing = [tool for tool in TOOLS if shutil.which(tool) is None]
    if os.geteuid() != 0 or missing or not Path("/dev/net/tun").exists():
        pytest.skip(f"a slow link needs root, /dev/net/tun and {', '.join(missing or TOOLS)}")
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="ddpbench-")))
        link = SlowLink(folder.name, hosts, folder)
        (folder / "agent").write_text(AGENT.format(name=link.name))
        (folder / "agent").chmod(0o755)
        _add_namespace(cleanup, link.hub)
        _ip(
            link.hub,
            "link add slownet up type bridge",
            "link add fastnet up type bridge",
            f"address add {FAST_NET}.{HUB_ADDRESS}/24 dev fastnet",
        )
        for rank in range(hosts):
            bytes_per_s = round(1e6 * mb_per_s / (4 if rank == bad_host else 1))
            # A packet passes the filters of both its hosts.
            _add_host(cleanup, link, rank + 1, ["-d", str(delay_ms / 2), "-b", str(bytes_per_s)])
        yield link
