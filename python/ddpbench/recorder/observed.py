"""What can be seen of a job's settings, its place in the launch and its software."""

from __future__ import annotations

import ctypes
import os
import platform
import resource
import socket
import sys
from pathlib import Path
from typing import Any

import torch

from ddpbench.recorder.loaders import Epoch

PRECISIONS = {
    torch.float16: "fp16",
    torch.bfloat16: "bf16",
    torch.float32: "fp32",
    torch.float64: "fp64",
}
#: Rank and world size, the innermost launcher first.
LAUNCHERS = [
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
]
FRAMEWORKS = ("torchvision", "timm", "transformers", "accelerate", "lightning", "pytorch_lightning")
MIB = 1 << 20


def in_process_group() -> bool:
    return bool(torch.distributed.is_available() and torch.distributed.is_initialized())


def rank_and_world_size() -> tuple[int, int]:
    if in_process_group():
        return torch.distributed.get_rank(), torch.distributed.get_world_size()
    for rank, size in LAUNCHERS:
        if os.environ.get(rank, "").isdigit() and os.environ.get(size, "").isdigit():
            return int(os.environ[rank]), int(os.environ[size])
    return 0, 1


def _process_age_s() -> float:
    fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    uptime_s = float(Path("/proc/uptime").read_text().split()[0])
    return max(0.0, uptime_s - int(fields[19]) / os.sysconf("SC_CLK_TCK"))


def _pci_bus_id(index: int) -> str | None:
    """From the driver, as older versions of PyTorch do not tell it."""
    driver, device, text = (
        ctypes.CDLL("libcuda.so.1"),
        ctypes.c_int(),
        ctypes.create_string_buffer(32),
    )
    if driver.cuDeviceGet(ctypes.byref(device), index) or driver.cuDeviceGetPCIBusId(
        text, 32, device
    ):
        return None
    return text.value.decode()


def _software(on_gpu: bool) -> dict[str, str]:
    versions = {
        "libtorch": torch.__version__.partition("+")[0],
        "python": platform.python_version(),
    }
    for name in FRAMEWORKS:
        if version := getattr(sys.modules.get(name), "__version__", None):
            versions[name] = str(version)
    if on_gpu:
        versions["cuda"] = str(torch.version.cuda)
        if cudnn := torch.backends.cudnn.version():
            major, rest = divmod(cudnn, 10_000 if cudnn >= 90_000 else 1000)
            versions["cudnn"] = f"{major}.{rest // 100}.{rest % 100}"
        if in_process_group() and "nccl" in str(torch.distributed.get_backend()):
            versions["nccl"] = ".".join(map(str, torch.cuda.nccl.version()[:3]))
    return versions


def describe_process(device: torch.device) -> dict[str, Any]:
    """What does not change once the first step has ended."""
    rank, world_size = rank_and_world_size()
    on_gpu = device.type == "cuda"
    return {
        "rank": rank,
        "world_size": world_size,
        "host": socket.gethostname(),
        "device": str(device),
        "gpu": torch.cuda.get_device_name(device) if on_gpu else None,
        "pci_bus_id": _pci_bus_id(device.index) if on_gpu else None,
        "cpus": sorted(os.sched_getaffinity(0)),
        "start_up_s": _process_age_s(),
        "software": _software(on_gpu),
        "nccl_settings": {
            name: value
            for name, value in os.environ.items()
            if name.startswith(("NCCL_", "TORCH_NCCL_"))
        },
    }


def peak_memory(device: torch.device) -> dict[str, float]:
    peaks = {"peak_host_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}
    if device.type == "cuda":
        stats = torch.cuda.memory_stats_as_nested_dict(device)
        for kind in ("allocated", "reserved"):
            if f"{kind}_bytes" in stats:
                peaks[f"peak_{kind}_mib"] = stats[f"{kind}_bytes"]["all"]["peak"] / MIB
    return peaks


def has_compiled() -> bool:
    utils = sys.modules.get("torch._dynamo.utils")
    return utils is not None and utils.counters.get("stats", {}).get("unique_graphs", 0) > 0


class Observed:
    """Collects settings as the hooks meet them."""

    def __init__(self) -> None:
        #: Under the names of ddpbench's config keys, where there is one.
        self.settings: dict[str, Any] = {"sync_bn": False}
        #: What the job has said about itself, which overrules what was seen.
        self.declared: dict[str, Any] = {}
        self.facts: dict[str, Any] = {"unit": "samples"}
        self._autocast: torch.dtype | None = None
        self._weights: torch.dtype | None = None
        self._sizes: dict[int, int] = {}

    def see_autocast(self) -> None:
        if not torch.is_grad_enabled():
            return
        if hasattr(torch, "get_autocast_dtype"):
            for device in ("cuda", "cpu"):
                if torch.is_autocast_enabled(device):
                    self._autocast = torch.get_autocast_dtype(device)
        elif torch.is_autocast_enabled():
            self._autocast = torch.get_autocast_gpu_dtype()
        elif torch.is_autocast_cpu_enabled():
            self._autocast = torch.get_autocast_cpu_dtype()

    def see_ddp(self, model: Any) -> None:
        self.settings["parallel"] = "ddp"
        self.settings["bucket_mib"] = model.bucket_bytes_cap / MIB
        if any(isinstance(layer, torch.nn.SyncBatchNorm) for layer in model.modules()):
            self.settings["sync_bn"] = torch.distributed.get_world_size() > 1

    def see_optimizer(self, optimizer: torch.optim.Optimizer) -> None:
        weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        # An optimizer that wraps another, as ZeRO's does, lists the same weights.
        self._sizes.update({id(weight): weight.numel() for weight in weights})
        self.facts["parameters"] = sum(self._sizes.values())
        if weights and self._weights is None:
            self._weights = max(weights, key=torch.numel).dtype
        # Both layouts are the same for a 1 x 1 kernel, or for one input channel.
        kernels = [w for w in weights if w.dim() == 4 and w.shape[1] > 1 and w.shape[2] > 1]
        if kernels:
            self.settings["channels_last"] = kernels[0].stride(1) == 1

    def see_loader(self, epoch: Epoch) -> None:
        self.facts.update(loader=epoch.facts, unit=epoch.unit)
        if epoch.layout is not None:
            self.facts["batch_from_input"] = True
        self.settings.update(image_size=epoch.image_size, batch_size=epoch.batch_size)

    def _precision(self, device: torch.device) -> tuple[str | None, str | None]:
        """As configured, and as it takes effect."""
        if self._autocast is None and self.settings.get("parallel") == "fsdp":
            return None, None  # FSDP may cast the weights by a policy of its own.
        name = PRECISIONS.get(self._autocast or self._weights)
        if (
            name != "fp32"
            or device.type != "cuda"
            or torch.cuda.get_device_capability(device)[0] < 8
        ):
            return name, name
        # The switch that matters is cuDNN's for a model with convolutions, and cuBLAS's otherwise.
        switches: Any = torch.backends.cuda.matmul
        if "channels_last" in self.settings:
            switches = getattr(torch.backends.cudnn, "conv", torch.backends.cudnn)
        tf32 = (
            switches.fp32_precision == "tf32"
            if hasattr(torch.backends.cudnn, "conv")
            else switches.allow_tf32
        )
        return name, "tf32" if tf32 else name

    def describe(self, device: torch.device) -> dict[str, Any]:
        precision, effective = self._precision(device)
        main = sys.modules["__main__"]
        script = getattr(main.__spec__, "name", None) or os.path.basename(sys.argv[0])
        settings = {
            "workload": script,
            "engine": "compile" if has_compiled() else "pytorch",
            "device": device.type,
            "precision": precision,
            **self.settings,
            **self.declared,
        }
        if device.type == "cuda":
            settings["cudnn_benchmark"] = bool(torch.backends.cudnn.benchmark)
        return {**self.facts, "settings": settings, "precision_effective": effective}
