"""A user's training script, in the variations that `ddpbench watch` must follow.

Each word on the command line switches one on: `ddp`, `workers=2`, `slow_data=100` and so on.
"""

import contextlib
import os
import sys
import time

import torch
from torch import distributed as dist
from torch import nn

OPTIONS = dict(word.partition("=")[::2] for word in sys.argv[1:])
RANK = int(os.environ.get("RANK", os.environ.get("OMPI_COMM_WORLD_RANK", 0)))
SIZE = int(os.environ.get("WORLD_SIZE", os.environ.get("OMPI_COMM_WORLD_SIZE", 1)))
DEVICE = os.environ.get("DDPBENCH_TEST_DEVICE", "cpu")
BATCH = 4


def number(name, default=0):
    return int(OPTIONS.get(name, default))


def delay(part, share=1):
    """Delays are planted on the last rank."""
    if RANK == SIZE - 1 and number(f"slow_{part}"):
        time.sleep(share * number(f"slow_{part}") / 1000)


class Images(torch.utils.data.Dataset):
    def __init__(self, batches, slow):
        self.batches, self.slow = batches, slow

    def __len__(self):
        return self.batches * BATCH

    def __getitem__(self, index):
        if index % BATCH == 0:
            delay(self.slow)
        return torch.randn(3, 8, 8, generator=torch.Generator().manual_seed(index)), index % 10


class Slow(torch.autograd.Function):
    @staticmethod
    def forward(_, x):
        delay("forward", 1 / number("accumulate", 1))
        return x.clone()

    @staticmethod
    def backward(_, gradient):
        delay("backward", 1 / number("accumulate", 1))
        return gradient


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Dropout())
        self.head = nn.Linear(8, 10)

    def forward(self, x):
        return self.head(self.body(x).mean((2, 3)))


class SlowSgd(torch.optim.SGD):
    def step(self, closure=None):
        delay("optimizer")
        return super().step(closure)


def wrap(model):
    if "sync_bn" in OPTIONS:
        model = nn.SyncBatchNorm.convert_sync_batchnorm(model)
    if "ddp" in OPTIONS:
        return nn.parallel.DistributedDataParallel(model)
    if "fsdp1" in OPTIONS:
        from torch.distributed.fsdp import FullyShardedDataParallel

        return FullyShardedDataParallel(model, device_id=torch.device(DEVICE))
    if "fsdp2" in OPTIONS:
        from torch.distributed.fsdp import fully_shard

        mesh = dist.device_mesh.init_device_mesh(DEVICE, (SIZE,))
        for part in (model.body, model.head, model):
            fully_shard(part, mesh=mesh)
    return model


def make_optimizers(model):
    weights = list(model.parameters())
    if "two_optimizers" in OPTIONS:
        return [torch.optim.Adam(weights[:2]), SlowSgd(weights[2:], 0.1)]
    return [SlowSgd(weights, 0.1)]


def make_batches():
    count = number("steps", 20) * number("accumulate", 1)
    if "no_loader" in OPTIONS:
        return [(torch.randn(BATCH, 3, 8, 8), torch.arange(BATCH))] * count
    return torch.utils.data.DataLoader(Images(count, "data"), BATCH, num_workers=number("workers"))


def update(model, optimizers, scaler):
    if "by_hand" in OPTIONS:
        with torch.no_grad():
            for weight in model.parameters():
                weight -= 0.1 * weight.grad
        if OPTIONS["by_hand"] == "marked":
            import ddpbench

            ddpbench.step(samples=BATCH)
    else:
        for optimizer in optimizers:
            scaler.step(optimizer) if scaler else optimizer.step()
    if scaler:
        scaler.update()
    model.zero_grad()


def end_epoch(model):
    if "slow_validation" in OPTIONS:
        for images, _ in torch.utils.data.DataLoader(Images(3, "validation"), BATCH):
            with torch.no_grad():
                model(images.to(DEVICE))
    if "save" in OPTIONS and RANK == 0:
        torch.save(model.state_dict(), OPTIONS["save"])
    if "write" in OPTIONS:
        with open(OPTIONS["write"], "w") as file:
            file.write("overwritten")


def train():
    torch.manual_seed(0)
    model = wrap(Model().to(DEVICE))
    forward = model
    if "compile" in OPTIONS:
        forward = torch.compile(model, backend=OPTIONS["compile"], fullgraph=SIZE == 1)
    optimizers = make_optimizers(model)
    scaler = torch.amp.GradScaler(DEVICE) if "overflow" in OPTIONS else None
    passes, batches = number("accumulate", 1), make_batches()
    for _ in range(number("epochs", 1)):
        for i, (images, labels) in enumerate(batches):
            last = (i + 1) % passes == 0
            with model.no_sync() if "ddp" in OPTIONS and not last else contextlib.nullcontext():
                with torch.autocast(DEVICE, torch.bfloat16, enabled="bf16" in OPTIONS):
                    logits = Slow.apply(forward(images.to(DEVICE)))
                loss = nn.functional.cross_entropy(logits.float(), labels.to(DEVICE))
                (scaler.scale(loss * (1e38 if i % 3 == 0 else 1)) if scaler else loss).backward()
            if last:
                update(model, optimizers, scaler)
            if OPTIONS.get("own_profiler") == str(i):
                with torch.profiler.profile() as profile:
                    logits.sum()
                print("own profiler saw", *{event.name for event in profile.events()})
            if "print" in OPTIONS and RANK == 0:
                print(loss.item().hex(), flush=True)
        end_epoch(model)


if __name__ == "__main__":
    torch.set_num_threads(1)
    if SIZE > 1:
        if DEVICE == "cuda":  # NCCL lets ranks share a GPU if they seem to be on different hosts.
            os.environ.update(NCCL_HOSTID=str(RANK), NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
        backend = "nccl" if DEVICE == "cuda" else "gloo"
        store = f"file://{OPTIONS['store']}" if "store" in OPTIONS else None
        dist.init_process_group(backend, store, rank=RANK, world_size=SIZE)
    train()
    if SIZE > 1:
        dist.destroy_process_group()
    sys.exit(number("exit"))
