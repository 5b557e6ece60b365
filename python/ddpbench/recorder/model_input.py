"""One look at what the model is given, to check or replace the DataLoader's count of samples."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from ddpbench.recorder import patching
from ddpbench.recorder.loaders import Epoch, Layout, Use, first_tensor, unit_of

#: A model may get single images or embed its positions first, but its batch comes early.
MOST_CALLS = 64


class Input:
    """A tensor's description, which does not keep its memory."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self.shape = tuple(tensor.shape)
        self.rows = self.shape[0]
        self.elements = tensor.numel()
        self.unit = unit_of(tensor)


class InputLook:
    """Hooks into all modules until `close`. Use it for one step, and not on a compiled model."""

    def __init__(self, is_training: Callable[[], bool]) -> None:
        self._is_training = is_training
        #: The first input of any module.
        self.first: Input | None = None
        #: The inputs of modules that have weights. The others may be transforms.
        self._of_layers: list[Input] = []
        self._hook = torch.nn.modules.module.register_module_forward_pre_hook(self._before_forward)

    def close(self) -> None:
        self._hook.remove()

    def _before_forward(self, module: Any, inputs: Any) -> None:
        if not patching.is_compiling():
            patching.safely(self._see, module, inputs)

    def _see(self, module: Any, inputs: Any) -> None:
        if torch.jit.is_tracing() or not (torch.is_grad_enabled() and self._is_training()):
            return
        tensor = first_tensor(inputs)
        if tensor is None:
            return
        self.first = self.first or Input(tensor)
        if next(module.parameters(), None) is not None:
            self._of_layers.append(Input(tensor))
        if len(self._of_layers) >= MOST_CALLS:
            self.close()

    def other_layout(self, epoch: Epoch, use: Use, passes: int) -> Layout | None:
        """For a job that makes its batches itself, and so gives the DataLoader no batch size."""
        if not self._of_layers:
            return None
        given = self._of_layers[0]
        if epoch.batch_size is None and len(epoch.shape) == len(given.shape) - 1:
            if use.batches in (given.rows, given.rows * passes):
                return Layout(None, given.unit, given.shape)
        if epoch.batch_size == 1 and len(epoch.shape) == len(given.shape) + 1:
            if epoch.shape[:2] == (1, given.rows) and given.unit != "samples":
                return Layout(1, given.unit, given.shape)
        return None

    def contradicts(self, uses: dict[Epoch, Use], passes: int) -> bool:
        """Whether no layer got as many rows as the step's loaders gave samples."""
        loaded = [use for use in uses.values() if use.samples]
        if not loaded or not self._of_layers:
            return False
        counts = {sum(use.samples or 0 for use in loaded)}
        counts |= {(use.samples or 0) // use.batches for use in loaded}
        first = self._of_layers[0]
        sizes = {first.rows} | {given.rows for given in self._of_layers if given.rows > 1}
        if first.unit != "images" and all(epoch.batch_size for epoch in uses):
            sizes.update(first.shape[1:2])  # The time steps may come first.
        return not any(size in counts or size * passes in counts for size in sizes)
