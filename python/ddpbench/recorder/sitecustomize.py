"""Python runs this at start-up, because `ddpbench watch` puts a copy first on PYTHONPATH."""

import importlib.machinery
import importlib.util
import os
import sys


def _start_recorder(folder: str) -> None:
    try:
        from pathlib import Path

        from ddpbench import recorder

        recorder.start(Path(folder))
    except Exception as error:
        print(f"ddpbench: warning: this process is not watched: {error}", file=sys.stderr)


def _run_the_hidden_sitecustomize(folder: str) -> None:
    others = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec is not None and spec.loader is not None:
        module = sys.modules["sitecustomize"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


_folder = os.path.dirname(os.path.abspath(__file__))
_start_recorder(_folder)
_run_the_hidden_sitecustomize(_folder)
