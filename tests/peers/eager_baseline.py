"""The engines' peer: PyTorch on one GPU, ordered as torchvision's reference script.

Usage: eager_baseline.py [--batch-size N] [--precision fp32|amp] [--channels-last] [--optimizer O]
                         [--mode eager|graph|compile]
Prints images per second on synthetic data, by a synchronised host clock.
"""

import argparse
import time

import torch
import torchvision


def captured(step):
    """The whole step as one CUDA graph, which needs the fused optimizer."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    with torch.cuda.graph(graph, stream=stream):
        step()
    return graph.replay


def warmed_up(batch_size, precision, channels_last, optimizer, mode="eager"):
    """Returns a function that takes some steps, and gives their images per second."""
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(0)
    layout = torch.channels_last if channels_last else torch.contiguous_format
    model = torchvision.models.resnet50().to("cuda", memory_format=layout)
    kernels = {"fused": True} if optimizer == "fused" else {}
    sgd = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9, weight_decay=1e-4, **kernels)
    scaler = torch.amp.GradScaler(enabled=precision == "amp")
    images = torch.randn(batch_size, 3, 224, 224, device="cuda").contiguous(memory_format=layout)
    labels = torch.randint(1000, (batch_size,), device="cuda")

    forward = torch.compile(model, mode="reduce-overhead") if mode == "compile" else model

    def eager_step():
        if mode == "compile":
            sgd.zero_grad()  # Its graphs reuse the gradients' memory in forward.
        with torch.autocast("cuda", torch.float16, enabled=precision == "amp"):
            loss = torch.nn.functional.cross_entropy(forward(images), labels)
        sgd.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(sgd)
        scaler.update()

    step = captured(eager_step) if mode == "graph" else eager_step

    def take(count):
        for _ in range(count):
            step()
        torch.cuda.synchronize()

    def rate(steps):
        began = time.perf_counter()
        take(steps)
        return batch_size * steps / (time.perf_counter() - began)

    take(10)
    return rate


def images_per_s(**settings):
    return warmed_up(**settings)(40)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch-size", type=int, default=256)
    parser.add_argument("--precision", choices=["fp32", "amp"], default="amp")
    parser.add_argument("--channels-last", action="store_true")
    parser.add_argument("--optimizer", choices=["foreach", "fused"], default="foreach")
    parser.add_argument("--mode", choices=["eager", "graph", "compile"], default="eager")
    print(f"{images_per_s(**vars(parser.parse_args())):.0f} images/s")
