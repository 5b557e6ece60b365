"""PyTorch and torchvision as the oracle: the same training as ddpbench's, written the usual way.

Each function takes `bug`, which plants one mistake, so that tests can show that they would fail.
"""

import contextlib
import copy
import functools

import torch
import torchvision
from program import BUILD, DEVICE, execute, mpirun, write_config
from safetensors.torch import save_file

HALVES = {"amp": torch.float16, "bf16": torch.bfloat16}
SGD = {"lr": 0.05, "momentum": 0.9, "weight_decay": 0.01}


@functools.cache
def fresh_model(workload, well_conditioned=False):
    """A fresh ResNet is chaotic; with small weights on each block's last BatchNorm it is not."""
    torch.manual_seed(1)
    model = getattr(torchvision.models, workload)()
    for name, module in model.named_modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            # Away from the defaults, so that a tensor that is not loaded or not used shows.
            for tensor in (module.bias, module.running_mean):
                tensor.data.normal_(0, 0.05)
            for tensor in (module.weight, module.running_var):
                tensor.data.uniform_(0.9, 1.1)
            if well_conditioned and name.endswith(".bn3"):
                module.weight.data *= 0.1
    return model


def make_batches(ranks, passes, batch=4, side=64):
    """batches[rank][pass]. Ranks differ in mean and spread, as SyncBatchNorm must notice."""
    random = torch.Generator().manual_seed(2)

    def one(rank):
        images = torch.randn(batch, 3, side, side, generator=random) * (1 + rank / 2) + rank / 4
        return images, torch.randint(1000, (batch,), generator=random)

    return [[one(rank) for _ in range(passes)] for rank in range(ranks)]


def join_ranks(batches):
    return [[tuple(map(torch.cat, zip(*same_pass))) for same_pass in zip(*batches)]]


def layout_of(settings):
    return torch.channels_last if settings.get("channels_last") else torch.contiguous_format


def prepare(model, settings, bug):
    torch.backends.cudnn.allow_tf32 = settings["precision"] != "fp32_strict"
    dtype = torch.float64 if settings["precision"] == "fp64" else torch.float32
    model = copy.deepcopy(model).to(DEVICE, dtype, memory_format=layout_of(settings))
    for module in model.modules():
        if isinstance(module, torchvision.models.resnet.Bottleneck) and bug == "v1_stride":
            module.conv1.stride, module.conv2.stride = module.conv2.stride, module.conv1.stride
        if isinstance(module, torch.nn.BatchNorm2d) and bug == "bn_momentum":
            module.momentum = 0.01
    return model, dtype


def autocast(settings):
    half = HALVES.get(settings["precision"])
    return torch.autocast(DEVICE, half) if half else contextlib.nullcontext()


def state_of(model):
    out = {f"buffer.{name}": tensor for name, tensor in model.named_buffers()}
    for name, tensor in model.named_parameters():
        out[f"parameter.{name}"] = tensor
        if tensor.grad is not None:
            out[f"gradient.{name}"] = tensor.grad
    return {name: tensor.detach().cpu() for name, tensor in out.items()}


def average_gradients(replicas, wire_type, bug):
    for same in zip(*(replica.parameters() for replica in replicas)):
        if not same[0].requires_grad:
            continue
        divisor = 1 if bug == "summed_gradients" else len(same)
        mean = sum(tensor.grad.to(wire_type or tensor.dtype) / divisor for tensor in same)
        for tensor in same:
            tensor.grad.copy_(mean)


def train(model, batches, settings, bug=None, rates=None):
    """DDP's arithmetic, with a replica per rank. Returns each rank's tensors."""
    replicas = [prepare(model, settings, bug)[0] for _ in batches]
    dtype = next(replicas[0].parameters()).dtype
    sgd = SGD | ({"weight_decay": 0} if bug == "no_weight_decay" else {})
    sgd |= {"nesterov": bug == "nesterov"}
    optimizers = [torch.optim.SGD(replica.parameters(), **sgd) for replica in replicas]
    scalers = [
        torch.amp.GradScaler(DEVICE, enabled=settings["precision"] == "amp") for _ in batches
    ]
    passes = settings.get("accumulate", 1)
    wire_type = {"fp16": torch.float16, "bf16": torch.bfloat16}.get(
        settings.get("grad_compression")
    )
    outs = [{} for _ in batches]
    for step in range(settings["steps"]):
        for replica in replicas[1:] if bug != "no_broadcast" else []:
            for own, first in zip(replica.buffers(), replicas[0].buffers()):
                own.copy_(first)
        for replica, scaler, own, out in zip(replicas, scalers, batches, outs):
            replica.zero_grad()
            out["loss"] = 0
            for number in range(step * passes, (step + 1) * passes):
                images, labels = own[number % len(own)]
                with autocast(settings):
                    logits = replica(images.to(DEVICE, dtype, memory_format=layout_of(settings)))
                    loss = torch.nn.functional.cross_entropy(logits, labels.to(DEVICE)) / passes
                scaler.scale(loss).backward()
                out |= {"logits": logits.detach().cpu(), "loss": out["loss"] + loss.detach().cpu()}
        average_gradients(replicas, wire_type, bug)
        for optimizer, scaler in zip(optimizers, scalers):
            if rates:
                optimizer.param_groups[0]["lr"] = rates[step]
            scaler.step(optimizer)
            scaler.update()
    outs = [out | state_of(replica) for out, replica in zip(outs, replicas)]
    if scalers[0].is_enabled():
        outs[0]["skipped"] = 16 - torch.tensor(scalers[0].get_scale()).log2()
    return outs


def run_blocks(model, inputs, settings, bug=None):
    model, dtype = prepare(model, settings, bug)
    out = {}
    for name in (key.removeprefix("input.") for key in inputs if key.startswith("input.")):
        given = inputs[f"input.{name}"].to(DEVICE, HALVES.get(settings["precision"], dtype))
        given = given.clone(memory_format=layout_of(settings)).requires_grad_()
        with autocast(settings):
            output = model.get_submodule(name)(given)
        output.backward(inputs[f"gradient.{name}"].to(DEVICE, output.dtype))
        out |= {f"output.{name}": output.detach().cpu(), f"input_gradient.{name}": given.grad.cpu()}
    return out | state_of(model)


def named_batches(batches):
    return {
        f"{kind}.{rank}.{number}": tensor
        for rank, own in enumerate(batches)
        for number, batch in enumerate(own)
        for kind, tensor in zip(("images", "labels"), batch)
    }


def probe(folder, model, cases, ranks=1):
    """Runs ddpbench's own step on {name: (settings, inputs)} in one launch.

    Returns a function from a name to each rank's tensors.
    """
    base = SGD | {
        "device": DEVICE,
        "share_gpu": True,
        "data": "synthetic",
        "cudnn_benchmark": False,
    }
    if model is not None:
        base["weights"] = folder / "weights.safetensors"
        save_file(model.state_dict(), base["weights"])
    places = {name: folder / str(number) for number, name in enumerate(cases)}
    for name, (settings, inputs) in cases.items():
        places[name].mkdir()
        write_config(places[name] / "config.yaml", base | settings)
        save_file(inputs, places[name] / "inputs.safetensors")
    done = execute(*(mpirun(ranks) if ranks > 1 else []), BUILD / "train_tool", *places.values())
    assert done.returncode == 0, done.stderr
    load = functools.partial(torch.load, mmap=True, weights_only=False)
    return lambda name: [load(places[name] / f"rank{rank}.pt") for rank in range(ranks)]


def distance(ours, theirs, prefix):
    """The relative error of all tensors whose names start with `prefix`, taken as one vector."""
    names = [name for name in theirs if name.startswith(prefix)]
    assert names, prefix
    pairs = [(ours[name].to(DEVICE).double(), theirs[name].to(DEVICE).double()) for name in names]
    assert all(a.shape == b.shape for a, b in pairs)
    error = sum((a - b).square().sum() for a, b in pairs) / sum(b.square().sum() for _, b in pairs)
    return error.sqrt().nan_to_num(nan=torch.inf).item()


def worst_tensor(ours, theirs):
    """The largest relative error of any single tensor, and its name."""
    return max((distance(ours, {name: tensor}, name), name) for name, tensor in theirs.items())
