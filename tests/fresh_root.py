"""A minimal Debian 12 in a folder, and commands inside it."""

import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from program import execute

# How this machine reaches the package indexes.
NETWORK_FILES = ("/etc/resolv.conf", "/etc/hosts", "/etc/ssl/certs/ca-certificates.crt")
NETWORK_VARIABLES = ("PIP_CERT", "PIP_INDEX_URL", "SSL_CERT_FILE", "http_proxy", "https_proxy")
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
USER = "tester"


@dataclass
class Root:
    folder: Path
    mounts: dict[str, Path] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)

    def __truediv__(self, path: str) -> Path:
        return self.folder / path.lstrip("/")

    def words(self, script: str, user: str = "root", network: bool = False) -> list[str]:
        """The mounts exist only for this command, so removing the folder never reaches them."""
        mounts = {name: Path(name) for name in ("/proc", "/sys", "/dev")} | self.mounts
        steps = [] if network else [["ip", "link", "set", "lo", "up"]]
        # As on a real system, / must be a mount point: `ip netns` and the inventory rely on it.
        steps.append(["mount", "--bind", str(self.folder), str(self.folder)])
        for inside, outside in mounts.items():
            (self / inside).mkdir(parents=True, exist_ok=True)
            steps.append(["mount", "--rbind", str(outside), str(self / inside)])
        for name in NETWORK_FILES if network else ():
            (self / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(name, self / name)
        env = {name: os.environ[name] for name in NETWORK_VARIABLES if name in os.environ}
        env |= {"PATH": PATH, "HOME": "/root" if user == "root" else f"/home/{user}"} | self.env
        settings = [f"{name}={value}" for name, value in env.items()]
        enter = ["exec", "chroot", f"--userspec={user}", str(self.folder), "env", "-i", *settings]
        steps.append([*enter, "bash", "-ec", "cd; " + script])
        isolate = ["unshare", "--mount", *([] if network else ["--net"])]
        return [*isolate, "sh", "-ec", "\n".join(map(shlex.join, steps))]

    def run(self, script: str, user: str = "root", network: bool = False) -> str:
        words = self.words(script, user, network)
        done = execute(*words, timeout=4 * 3600, stdin=subprocess.DEVNULL)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-6000:]
        return done.stdout + done.stderr


def fresh_root(folder: Path, name: str) -> Root:
    """A copy of a root with only the base system, git and a user; kept if `folder` has it."""
    if os.geteuid() != 0 or not shutil.which("debootstrap"):
        pytest.skip("needs root, and debootstrap, which tests/run.sh --long installs")
    base = Root(folder / "base")
    if not (base / f"home/{USER}").exists():
        options = ["--variant=minbase", "--include=git,ca-certificates"]
        done = execute("debootstrap", *options, "bookworm", base.folder, timeout=3600)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr
        base.run(f"useradd --create-home {USER}")
    if not (folder / name).exists():
        subprocess.run(["cp", "-a", base.folder, folder / name], check=True)
    return Root(folder / name)
