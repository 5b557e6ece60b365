"""Two CPU ranks of DDP under PyTorch's profiler, with a delay in every phase.

Only rank 1's data is slow. The traces go to traces/ in the folder that the argument names.
"""

import os
import sys
import time

import torch
from torch import distributed, nn, profiler


class Pause(torch.autograd.Function):
    @staticmethod
    def forward(_context, values):
        time.sleep(0.2)
        return values.clone()

    @staticmethod
    def backward(_context, gradient):
        time.sleep(0.3)
        return gradient


class Batches(torch.utils.data.IterableDataset):
    def __iter__(self):
        for _ in range(5):
            time.sleep(0.4 * distributed.get_rank())
            yield torch.ones(4, 8)


def train(rank, folder):
    torch.set_num_threads(1)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=2)
    model = nn.parallel.DistributedDataParallel(nn.Linear(8, 2))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    optimizer.register_step_pre_hook(lambda *_: time.sleep(0.25))
    with profiler.profile(
        activities=[profiler.ProfilerActivity.CPU],
        schedule=profiler.schedule(wait=1, warmup=1, active=3, repeat=1),
        on_trace_ready=profiler.tensorboard_trace_handler(f"{folder}/traces", use_gzip=rank == 1),
        with_stack=True,
    ) as recording:
        for batch in torch.utils.data.DataLoader(Batches(), batch_size=None):
            optimizer.zero_grad()
            Pause.apply(model(batch)).sum().backward()
            optimizer.step()
            recording.step()
    distributed.destroy_process_group()


if __name__ == "__main__":
    torch.multiprocessing.start_processes(train, (sys.argv[1],), nprocs=2, start_method="fork")
