"""The stock engine's peer: eager PyTorch on one GPU, ordered as torchvision's reference script.

Usage: eager_baseline.py [--batch-size N] [--precision fp32|amp] [--channels-last] [--optimizer O]
Prints images per second on synthetic data, by a synchronised host clock.
"""

import argparse
import time

import torch
import torchvision


def images_per_s(batch_size, precision, channels_last, optimizer, warmup=10, steps=40):
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(0)
    layout = torch.channels_last if channels_last else torch.contiguous_format
    model = torchvision.models.resnet50().to("cuda", memory_format=layout)
    kernels = {"fused": True} if optimizer == "fused" else {}
    sgd = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9, weight_decay=1e-4, **kernels)
    scaler = torch.amp.GradScaler(enabled=precision == "amp")
    images = torch.randn(batch_size, 3, 224, 224, device="cuda").contiguous(memory_format=layout)
    labels = torch.randint(1000, (batch_size,), device="cuda")

    def take(count):
        for _ in range(count):
            with torch.autocast("cuda", torch.float16, enabled=precision == "amp"):
                loss = torch.nn.functional.cross_entropy(model(images), labels)
            sgd.zero_grad()
            scaler.scale(loss).backward()
            scaler.step(sgd)
            scaler.update()
        torch.cuda.synchronize()

    take(warmup)
    began = time.perf_counter()
    take(steps)
    return batch_size * steps / (time.perf_counter() - began)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch-size", type=int, default=256)
    parser.add_argument("--precision", choices=["fp32", "amp"], default="amp")
    parser.add_argument("--channels-last", action="store_true")
    parser.add_argument("--optimizer", choices=["foreach", "fused"], default="foreach")
    print(f"{images_per_s(**vars(parser.parse_args())):.0f} images/s")
