"""Times cuDNN's own BatchNorm fusions on ResNet-50's shapes, beside the same convolution alone.

Usage: cudnn_fusions.py [BATCH]    (needs `pip install nvidia-cudnn-frontend`)
Prints microseconds for the best of cuDNN's first plans, and for one pass over the output.
"""

import sys

import cudnn
import torch

PLANS = 3
FLOAT = cudnn.data_type.FLOAT


def nhwc(*shape, dtype=torch.half):
    values = torch.randn(shape, device="cuda", dtype=dtype)
    return values.contiguous(memory_format=torch.channels_last)


def microseconds(work, repeats=10):
    work()
    begin, end = torch.cuda.Event(True), torch.cuda.Event(True)
    torch.cuda._sleep(2_000_000)  # The host gets ahead.
    begin.record()
    for _ in range(repeats):
        work()
    end.record()
    end.synchronize()
    return 1000 * begin.elapsed_time(end) / repeats


class Pattern:
    def __init__(self):
        self.graph = cudnn.pygraph(
            io_data_type=cudnn.data_type.HALF, intermediate_data_type=FLOAT, compute_data_type=FLOAT
        )
        self.tensors = {}

    def input(self, tensor):
        node = self.graph.tensor_like(tensor)
        self.tensors[node] = tensor
        return node

    def output(self, node, tensor):
        node.set_output(True).set_dim(tensor.shape).set_stride(tensor.stride())
        self.tensors[node.set_data_type(tensor.dtype)] = tensor

    def best(self):
        graph, times = self.graph, []
        try:
            graph.validate()
            graph.build_operation_graph()
            graph.create_execution_plans([cudnn.heur_mode.A, cudnn.heur_mode.FALLBACK])
        except cudnn.cudnnGraphNotSupportedError:
            return "unsupported"
        for plan in range(graph.get_execution_plan_count()):
            try:
                graph.build_plan_at_index(plan)
            except (cudnn.cudnnGraphNotSupportedError, RuntimeError):
                continue
            size = graph.get_workspace_size_plan_at_index(plan)
            space = torch.empty(size, device="cuda", dtype=torch.uint8)
            arguments = (self.tensors, space, plan)
            times.append(microseconds(lambda given=arguments: graph.execute_plan_at_index(*given)))
            if len(times) == PLANS:
                break
        return f"{min(times):.0f}" if times else "unsupported"


def convolution(x, weight, out, norm_before, statistics):
    pattern = Pattern()
    graph, image = pattern.graph, pattern.input(x)
    if norm_before:
        image = graph.scale(image, pattern.input(nhwc(1, x.shape[1], 1, 1)))
        image = graph.relu(graph.bias(image, pattern.input(nhwc(1, x.shape[1], 1, 1))))
    padding = [weight.shape[2] // 2] * 2
    y = graph.conv_fprop(
        image, pattern.input(weight), padding=padding, stride=[1, 1], dilation=[1, 1]
    )
    pattern.output(y, out)
    sums = [nhwc(1, out.shape[1], 1, 1, dtype=torch.float) for _ in range(2)]
    for node, tensor in zip(graph.genstats(y) if statistics else [], sums):
        pattern.output(node, tensor)
    return pattern.best(), sums


def variance_error(batch, mean=100):
    """Of the variance from cuDNN's sums, for an output whose mean is that many deviations."""
    x = nhwc(batch, 64, 56, 56) + mean
    weight = torch.eye(64).to(x).view(64, 64, 1, 1).contiguous(memory_format=torch.channels_last)
    sums = convolution(x, weight, torch.empty_like(x), False, True)[1]
    first, second = (total.flatten().double() / (x.numel() / 64) for total in sums)
    right = x.double().var((0, 2, 3), correction=0)
    return ((second - first.square()) / right - 1).abs().max().item()


def norm_add_relu(x):
    pattern = Pattern()
    channel = [nhwc(1, x.shape[1], 1, 1, dtype=torch.float) for _ in range(8)]
    constants = [torch.full((1, 1, 1, 1), value) for value in (1e-5, 0.1)]
    y, *statistics = pattern.graph.batchnorm(*map(pattern.input, [x, *channel[:4], *constants]))
    for node, tensor in zip(statistics, channel[4:]):
        pattern.output(node, tensor)
    total = pattern.graph.add(y, pattern.input(torch.randn_like(x)))
    pattern.output(pattern.graph.relu(total), torch.empty_like(x))
    return pattern.best()


def main(batch):
    for side, inputs, outputs, kernel in ((56, 64, 256, 1), (56, 64, 64, 3), (14, 256, 1024, 1)):
        x, out = nhwc(batch, inputs, side, side), nhwc(batch, outputs, side, side)
        given = (x, nhwc(outputs, inputs, kernel, kernel), out)
        print(
            f"{kernel}x{kernel}, {inputs} to {outputs} channels at {side} px:",
            f"one pass {microseconds(out.clone) / 2:.0f};",
            f"convolution {convolution(*given, False, False)[0]},",
            f"with statistics {convolution(*given, False, True)[0]},",
            f"and with the norm before {convolution(*given, True, True)[0]};",
            f"BatchNorm + add + ReLU {norm_add_relu(out)}",
            flush=True,
        )
    print(f"variance at a mean of 100 deviations: off by {variance_error(batch):.1e}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 256)
