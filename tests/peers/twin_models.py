"""conv3d, cifar10 and a user's model, written the usual way in PyTorch."""

import copy
from collections import OrderedDict

import torch
import torch.nn.functional as F
from program import DEVICE
from torch import nn
from twin import HALVES, average_gradients, state_of


def shake(model):
    """Moves BatchNorm off its defaults, so that a tensor that is not used shows."""
    for name, tensor in model.state_dict().items():
        if name.endswith(("bias", "running_mean")):
            tensor.normal_(0, 0.05)
        elif name.endswith("running_var"):
            tensor.uniform_(0.9, 1.1)
    return model


class Pan(nn.Module):
    def forward(self, images):
        side = images.shape[2] // 2
        frames = [images[:, :, at : at + side, at : at + side] for at in range(side)]
        return F.pad(torch.stack(frames, 2), (0, 0, 0, 0, 0, 0, 0, 5))


class Mean(nn.Module):
    def forward(self, x):
        return x.mean((2, 3, 4))


def conv3d():
    torch.manual_seed(1)
    layers, channels = OrderedDict(volume=Pan()), 8
    for number, width in enumerate((32, 32, 64, 64, 128, 128), 1):
        if number in (3, 5):
            layers[f"pool{number // 2}"] = nn.MaxPool3d(2)
        layers[f"conv{number}"] = nn.Conv3d(channels, width, 3, padding=1, bias=False)
        layers[f"bn{number}"] = nn.BatchNorm3d(width)
        layers[f"relu{number}"] = nn.ReLU()
        channels = width
    return shake(nn.Sequential(layers | {"avgpool": Mean(), "fc": nn.Linear(channels, 1000)}))


class OwnModel(nn.Module):
    """Has what a trace fixes: BatchNorm's and dropout's mode, a device and a plain tensor."""

    def __init__(self, classes=1000, dropout=0.0):
        super().__init__()
        self.gains = torch.tensor([0.5, 1.0, 2.0]).view(3, 1, 1)
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 3, 2, 1, bias=False), nn.BatchNorm2d(16))
        self.block = nn.Sequential(
            nn.ConvTranspose2d(16, 16, 3, 1, 1, groups=2, bias=False), nn.BatchNorm2d(16)
        )
        self.drop = nn.Dropout(dropout)
        self.head = nn.Linear(16, classes)

    def _apply(self, function, recurse=True):
        self.gains = self.gains.to(function(torch.zeros(1)).device)
        return super()._apply(function, recurse)

    def forward(self, images):
        x = self.stem(images * self.gains + torch.ones(1, device=images.device)).relu()
        return self.head(self.drop((x + self.block(x)).relu().mean((2, 3))))


def own_model(**options):
    torch.manual_seed(1)
    return shake(OwnModel(**options))


def export(model, file, how="train"):
    """Traced in `train` or `eval` mode, or `script`ed."""
    model = copy.deepcopy(model).train(how != "eval")
    state = copy.deepcopy(model.state_dict())
    if how == "script":
        saved = torch.jit.script(model)
    else:
        saved = torch.jit.trace(model, torch.randn(3, 3, 64, 64), check_trace=False)
    saved.load_state_dict(state)  # Tracing in training mode moved the running statistics.
    saved.save(file)
    return file


class GhostNorm(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(channels))
        self.register_buffer("running_mean", torch.zeros(16 * channels))
        self.register_buffer("running_var", torch.ones(16 * channels))

    def forward(self, x):
        means, variances = self.running_mean.view(16, -1), self.running_var.view(16, -1)
        scale = torch.ones_like(self.bias)
        if not self.training:
            return F.batch_norm(x, means.mean(0), variances.mean(0), scale, self.bias)
        out = torch.empty_like(x)
        for group in range(16):
            mean, variance = means[group].clone(), variances[group].clone()
            out[group::16] = F.batch_norm(x[group::16], mean, variance, scale, self.bias, True)
            means[group], variances[group] = mean, variance
        return out


class Unit(nn.Module):
    def __init__(self, inputs, outputs, kernel=3, pool=1):
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
        self.pool = nn.MaxPool2d(pool) if pool > 1 else nn.Identity()
        self.norm = GhostNorm(outputs)

    def forward(self, x):
        return F.celu(self.norm(self.pool(self.conv(x))), 0.3)


class CifarNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.whiten = nn.Conv2d(3, 27, 3, padding=1, bias=False).requires_grad_(False)
        self.unit1, self.unit2 = Unit(27, 64, kernel=1), Unit(64, 128, pool=2)
        self.unit3, self.unit4 = Unit(128, 128), Unit(128, 128)
        self.unit5, self.unit6 = Unit(128, 256, pool=2), Unit(256, 512, pool=2)
        self.unit7, self.unit8 = Unit(512, 512), Unit(512, 512)
        self.fc = nn.Linear(512, 10, bias=False)

    def forward(self, images):
        x = self.unit2(self.unit1(self.whiten(images)))
        x = self.unit6(self.unit5(x + self.unit4(self.unit3(x))))
        x = x + self.unit8(self.unit7(x))
        return self.fc(F.max_pool2d(x, 4).flatten(1)) / 8


def cifar_net():
    torch.manual_seed(1)
    return shake(CifarNet())


def whitening_filters(images):
    patches = F.unfold(images.double(), 3).transpose(1, 2).reshape(-1, 27)
    values, vectors = torch.linalg.eigh(patches.T @ patches / (len(patches) - 1))
    return (vectors.T / (values[:, None] + 0.01).sqrt()).flip(0).reshape(27, 3, 3, 3)


def train_cifar(model, batches, settings, predict):
    """The recipe on batches[rank][step], which are one epoch. Returns rank 0's tensors."""
    wide = torch.float64 if settings["precision"] == "fp64" else torch.float32
    narrow = HALVES.get(settings["precision"], wide)
    replicas = [copy.deepcopy(model).to(DEVICE, wide) for _ in batches]
    for module in (each for replica in replicas for each in replica.modules()):
        if isinstance(module, (nn.Conv2d, nn.Linear)):
            module.to(narrow)
    first, average = replicas[0], copy.deepcopy(replicas[0])
    steps = settings["epochs"] * len(batches[0])
    rates = [
        *torch.linspace(0, 2e-3, steps // 5, dtype=torch.float64).tolist(),
        *torch.linspace(2e-3, 2e-4, 3 * (steps // 5), dtype=torch.float64).tolist(),
    ]
    trained = [tensor for tensor in first.parameters() if tensor.requires_grad]
    velocities = [torch.zeros_like(tensor) for tensor in trained]
    global_batch = len(batches) * len(batches[0][0][1])
    for step in range(steps):
        place = step % len(batches[0])
        for replica in replicas[1:]:
            replica.load_state_dict(first.state_dict())
        for replica, own in reversed(list(zip(replicas, batches))):
            replica.zero_grad()
            images, labels = own[place]
            logits = replica(images.to(DEVICE, narrow))
            loss = F.cross_entropy(logits.to(wide), labels.to(DEVICE), label_smoothing=0.2)
            (loss * global_batch).backward()
        average_gradients(replicas, None, None)
        with torch.no_grad():
            for tensor, velocity in zip(trained, velocities):
                factor = 64 if tensor.dim() == 1 else 1
                rate = rates[min(step + 1, len(rates) - 1)] * factor
                change = -rate * (tensor.grad + 0.256 * global_batch / 512 / factor * tensor)
                velocity.mul_(0.9).add_(change)
                tensor += change + 0.9 * velocity
            if place % 5 == 0:
                for mean, now in zip(average.state_dict().values(), first.state_dict().values()):
                    mean.lerp_(now, 1 - 0.99**5)
    images = predict.to(DEVICE, narrow)
    out = {"logits": logits, "loss": loss}
    out["predicted"] = (average.eval()(images) + average(images.flip(3))) / 2
    out |= {f"average.{name}": tensor for name, tensor in average.state_dict().items()}
    return {name: tensor.detach().cpu() for name, tensor in out.items()} | state_of(first)
