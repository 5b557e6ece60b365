"""Moves the end of a torchvision transform, from bytes to normalised floats, out of the workers.

Floats are four times the size of bytes, and each batch is copied into shared and pinned memory.
"""

from __future__ import annotations

import copy
from typing import Any

import torch
from torch.utils.data import DataLoader, Subset, default_collate


def _last_two_steps(dataset: Any) -> list[Any]:
    while isinstance(dataset, Subset):
        dataset = dataset.dataset
    steps = getattr(getattr(dataset, "transform", None), "transforms", None)
    return list(steps[-2:]) if isinstance(steps, (list, tuple)) else []


def normalizes_in_workers(loader: DataLoader[Any]) -> bool:
    """Whether its transform ends with ToTensor and Normalize, and nothing then alters it."""
    kinds = [type(step) for step in _last_two_steps(loader.dataset)]
    return (
        loader.collate_fn is default_collate
        and [kind.__name__ for kind in kinds] == ["ToTensor", "Normalize"]
        and all(kind.__module__.startswith("torchvision.") for kind in kinds)
    )


class _ToBytes:
    """ToTensor without its division. An image that is not in bytes is normalised as before."""

    def __init__(self, to_tensor: Any, normalize: Any) -> None:
        self._to_tensor, self._normalize = to_tensor, normalize

    def __call__(self, image: Any) -> Any:
        from torchvision.transforms.functional import pil_to_tensor

        if getattr(image, "mode", None) in ("RGB", "RGBA", "L"):
            return pil_to_tensor(image)
        if str(getattr(image, "dtype", None)) == "uint8":  # From NumPy, with the colours last.
            return torch.from_numpy(image.reshape(*image.shape[:2], -1).transpose(2, 0, 1).copy())
        return self._normalize(self._to_tensor(image))


def _giving_bytes(dataset: Any) -> Any:
    """A copy, because another loader may share the data set."""
    from torchvision.transforms import Compose

    changed = copy.copy(dataset)
    if isinstance(dataset, Subset):
        changed.dataset = _giving_bytes(dataset.dataset)
    else:
        steps = dataset.transform.transforms
        changed.transform = Compose([*steps[:-2], _ToBytes(*steps[-2:])])
    return changed


class LateNormalizing:
    """Makes a loader give bytes, and turns its batches into what the job expects."""

    def __init__(self, loader: DataLoader[Any]) -> None:
        normalize = _last_two_steps(loader.dataset)[1]
        self._moments = [
            torch.as_tensor(moment, dtype=torch.float32).reshape(-1, 1, 1)
            for moment in (normalize.mean, normalize.std)
        ]
        vars(loader)["dataset"] = _giving_bytes(loader.dataset)

    def finish(self, batch: Any, device: torch.device) -> Any:
        if isinstance(batch, torch.Tensor) and batch.dtype == torch.uint8 and batch.dim() == 4:
            self._moments = [moment.to(device) for moment in self._moments]
            mean, deviation = self._moments
            return batch.to(device, non_blocking=True).div(255).sub_(mean).div_(deviation)
        if isinstance(batch, list):
            return [self.finish(item, device) for item in batch]
        if isinstance(batch, dict):
            return {key: self.finish(item, device) for key, item in batch.items()}
        return batch
