"""The functions with which jobs write checkpoints."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

import torch

from ddpbench.recorder import patching

#: By module.
SAVERS = {
    "torch": ["save"],
    "torch.jit": ["save"],
    "torch.onnx": ["export"],
    "safetensors.numpy": ["save_file"],
    "safetensors.torch": ["save_file"],
    "torch.distributed.checkpoint.state_dict_saver": ["save", "async_save", "save_state_dict"],
}


def wrap_savers(
    before: Callable[[], Any],
    after: Callable[[Any, Any], None] | None = None,
    call: Callable[..., Any] = patching.safely,
) -> None:
    """As patching.wrap, for each of them, once its module has been imported."""

    def before_save(args: tuple[Any, ...], _kwargs: dict[str, Any]) -> Any:
        # Pickling a tensor, to send it to another process, also calls torch.save.
        pickles = args and isinstance(args[0], (torch.TypedStorage, torch.UntypedStorage))
        return None if pickles else before()

    def wrap_all(module: str) -> None:
        for name in SAVERS[module]:
            if hasattr(sys.modules[module], name):
                patching.wrap(sys.modules[module], name, before_save, after, call)

    for module in SAVERS:
        patching.when_imported(module, functools.partial(wrap_all, module), call)
