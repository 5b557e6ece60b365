"""ResNet-50 training that takes some steps for each line of input, and prints their time and loss.

Several copies can then take turns on one GPU and one core. The arguments are the batch size and
the steps in a turn.
"""

import itertools
import os
import sys
import time

import torch
import torchvision

BATCH, STEPS = map(int, sys.argv[1:])


class Repeated(torch.utils.data.IterableDataset):
    def __iter__(self):
        images = torch.randn(BATCH, 3, 224, 224, device="cuda")
        labels = torch.randint(1000, (BATCH,), device="cuda")
        return itertools.repeat((images.contiguous(memory_format=torch.channels_last), labels))


torch.manual_seed(0)
# Autotuning would give each copy other kernels, and so another speed and other losses.
torch.backends.cudnn.deterministic = True
model = torchvision.models.resnet50().to("cuda", memory_format=torch.channels_last)
optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
scaler = torch.amp.GradScaler()
batches = iter(torch.utils.data.DataLoader(Repeated(), batch_size=None))
for line in sys.stdin:
    if cores := set(map(int, line.split())):
        for thread in os.listdir("/proc/self/task"):
            os.sched_setaffinity(int(thread), cores)
    torch.cuda.synchronize()
    began = time.perf_counter()
    for images, labels in itertools.islice(batches, STEPS):
        with torch.autocast("cuda"):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
    torch.cuda.synchronize()
    print(1000 * (time.perf_counter() - began) / STEPS, loss.item().hex(), flush=True)
