"""Records the raw intervals of a PyTorch job's steps. All arithmetic on them is done in C++.

It opens no socket and adds no collective. It also puts no hook into a compiled model, because that
would break `torch.compile(fullgraph=True)`.
"""

from __future__ import annotations

from pathlib import Path

from ddpbench.recorder import patching
from ddpbench.recorder.folder import WatchFolder


def start(recorder_folder: Path) -> None:
    """Runs as every Python process of the job starts, so it imports nothing large."""
    folder = WatchFolder(recorder_folder)
    folder.note("python")

    def install() -> None:
        from ddpbench.recorder import hooks

        hooks.install(folder)

    def install_collectives() -> None:
        from ddpbench.recorder import collectives

        collectives.wrap_functions()

    # Before `import torch` has ended, so that no module binds the unwrapped functions.
    patching.when_imported("torch.distributed.distributed_c10d", install_collectives)
    patching.when_imported("torch", install)
