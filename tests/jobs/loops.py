"""Training loops that use their DataLoaders in other ways than `for batch in loader`.

Each trains on batches of 4, whatever else it loads. The first argument names the loop.
"""

import itertools
import os
import pickle
import queue
import sys
import threading
import time

import torch
from torch import distributed as dist
from torch.utils.data import DataLoader

BATCH = 4
STEPS = 40


class Wrapping(torch.optim.Optimizer):
    """Leaves the work to another optimizer, as ZeroRedundancyOptimizer does."""

    def __init__(self, weights, rate):
        super().__init__(weights, {})
        self.inner = torch.optim.SGD(self.param_groups[0]["params"], rate)

    def step(self):
        self.inner.step()


def loader(batches, batch_size=BATCH):
    return DataLoader(torch.ones(batches * batch_size, 3), batch_size)


def validates_in_the_step(model):
    """Once between the fetch and forward, and once from an iterator that stays open."""
    held_out = iter(loader(1000, 16))
    for step, batch in enumerate(loader(STEPS)):
        with torch.no_grad():
            for other in loader(5, 16) if step % 10 == 3 else []:
                model(other)
        yield batch
        with torch.no_grad():
            for _ in range(3 if step % 10 == 7 else 0):
                model(next(held_out))


def validates_without_a_training_loader(model):
    """It trains on tensors that it holds, and validates before it starts too."""
    for step in range(STEPS):
        if step % 10 == 0:
            for other in loader(2 if step == 10 else 5, 16):
                with torch.no_grad():
                    model(other)
        elif step == 15:
            with torch.no_grad():
                for other in loader(1, 16):
                    model(other)
        yield torch.ones(BATCH, 3)


def cycles(_model):
    """itertools.cycle keeps the first epoch's batches, and never asks the loader again."""
    return itertools.islice(itertools.cycle(loader(STEPS * 2 // 3)), STEPS)


def loads_on_a_thread(_model):
    ready, batches = queue.Queue(2), iter(loader(STEPS))

    def load():
        for batch in batches:
            time.sleep(0.02)
            ready.put(batch)

    threading.Thread(target=load).start()
    return (ready.get() for _ in range(STEPS))


def loads_for_all_ranks(_model):
    """As Accelerate does with a data set that streams."""
    rank, size = (int(os.environ[f"OMPI_COMM_WORLD_{name}"]) for name in ("RANK", "SIZE"))
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=rank, world_size=size)
    batches = iter(loader(STEPS * size))
    for _ in range(STEPS):
        whole = torch.stack(
            [next(batches) if rank == 0 else torch.zeros(BATCH, 3) for _ in range(size)]
        )
        dist.broadcast(whole, 0)
        yield whole[rank]
    dist.destroy_process_group()


def makes_a_folder_to_save_in(_model):
    for step, batch in enumerate(loader(STEPS)):
        yield batch
        if step == STEPS // 2:
            os.mkdir(f"step_{step}")


if __name__ == "__main__":
    # A job that saves in another process sends it the function.
    assert all(pickle.loads(pickle.dumps(save)) is save for save in (torch.save, torch.jit.save))
    model = torch.nn.Linear(3, 1)
    optimizer = Wrapping(model.parameters(), 0.01)
    for batch in globals()[sys.argv[1]](model):
        model(batch).sum().backward()
        optimizer.step()
