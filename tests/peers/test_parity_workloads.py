"""conv3d, cifar10, TorchScript models and the rate's schedule give PyTorch's tensors.

In float64 they must be equal. In 16 bits they must be about as far from float64 as PyTorch is.
"""

import shutil

import pytest
import small_sets
import torch
import twin
import twin_models

TOLERANCE = 1e-6
EXACT = {"precision": "fp64", "steps": 3}
ONE, TWO = (twin.make_batches(ranks, passes=3, batch=1, side=24) for ranks in (1, 2))
PAIRS = twin.make_batches(2, passes=3, side=24)
HALVES = ["amp", "bf16"]
EXPORTS = ["train", "eval", "script"]


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    root = tmp_path_factory.mktemp("workloads")

    def run(model, batches, cases, **more_inputs):
        (folder := root / str(len(list(root.iterdir())))).mkdir()
        inputs = twin.named_batches(batches) | more_inputs
        cases = {name: (settings, inputs) for name, settings in cases.items()}
        return twin.probe(folder, model, cases, ranks=len(batches))

    yield run
    shutil.rmtree(root)


def check(ours, theirs):
    error, name = twin.worst_tensor(ours, theirs)
    print(f"worst relative error {error:.1e} in {name}")
    assert error < TOLERANCE, name


def check_rounding(ours, theirs, exact, prefixes=("logits", "gradient.")):
    assert ours["logits"].dtype == theirs["logits"].dtype
    for prefix in prefixes:
        own, peer = twin.distance(ours, exact, prefix), twin.distance(theirs, exact, prefix)
        print(f"{prefix}: error {own:.1e}, PyTorch's {peer:.1e}")
        assert peer / 3 < own < 3 * peer < 1.5, prefix


def first_update(model, batches, precision):
    """The settings of the first update that loss scaling does not skip, and PyTorch's tensors."""
    for steps in range(1, 10):
        settings = {"precision": precision, "steps": steps}
        theirs = twin.train(model, batches, settings)[0]
        if theirs.get("skipped", 0) < steps:
            return settings, theirs
    raise AssertionError("every step overflowed")


def check_halves(probe, model, given_weights, base, batches):
    batches = [own[:1] for own in batches[:1]]
    peers = {precision: first_update(model, batches, precision) for precision in HALVES}
    cases = {
        (precision, layout): base | peers[precision][0] | {"channels_last": layout}
        for precision in HALVES
        for layout in (False, True)
    }
    ours = probe(model if given_weights else None, batches, cases)
    exact = twin.train(model, batches, EXACT | {"steps": 1})[0]
    for case in cases:
        check_rounding(ours(case)[0], peers[case[0]][1], exact)


def test_conv3d(probe):
    model, base = twin_models.conv3d(), EXACT | {"workload": "conv3d"}
    cases = {"plain": base, "last": base | {"channels_last": True}}
    ours = probe(model, TWO, cases | {"sync": base | {"sync_bn": True, "channels_last": True}})
    theirs = twin.train(model, TWO, EXACT)[0]
    for name in cases:
        check(ours(name)[0], theirs)
    weight = ours("last")[0]["gradient.conv2.weight"]
    assert weight.is_contiguous(memory_format=torch.channels_last_3d)
    joined = twin.train(model, twin.join_ranks(TWO), EXACT)[0]
    check(ours("sync")[0], {name: joined[name] for name in joined.keys() - {"logits", "loss"}})
    assert twin.distance(ours("sync")[0], theirs, "gradient.") > 0.01


def test_conv3d_in_16_bits(probe):
    check_halves(probe, twin_models.conv3d(), True, {"workload": "conv3d"}, ONE)


def test_torchscript(probe, tmp_path):
    model = twin_models.own_model()
    model.stem[1].weight.requires_grad_(False)
    files = {how: twin_models.export(model, tmp_path / f"{how}.pt", how) for how in EXPORTS}
    cases = {how: EXACT | {"workload": files[how]} for how in EXPORTS}
    cases["last"] = cases["train"] | {"channels_last": True}
    ours, theirs = probe(None, PAIRS, cases), twin.train(model, PAIRS, EXACT)[0]
    for name in cases:
        # A trace in eval mode does not count batches.
        check(ours(name)[0], {k: v for k, v in theirs.items() if name != "eval" or "num_" not in k})
    weight = ours("last")[0]["gradient.block.0.weight"]
    assert weight.is_contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize("how", ["train", "script"])
def test_torchscript_in_16_bits(probe, tmp_path, how):
    model = twin_models.own_model()
    base = {"workload": twin_models.export(model, tmp_path / "model.pt", how)}
    check_halves(probe, model, False, base, PAIRS)


def pytorch_rates(schedule, epochs, per_epoch):
    """With one epoch of warm-up."""
    schedulers = torch.optim.lr_scheduler
    optimizer = torch.optim.SGD([torch.zeros(1)], twin.SGD["lr"])
    later = {
        "cosine": lambda: schedulers.CosineAnnealingLR(optimizer, (epochs - 1) * per_epoch),
        "step": lambda: schedulers.MultiStepLR(optimizer, [per_epoch, 3 * per_epoch]),
        "constant": lambda: schedulers.ConstantLR(optimizer, 1),
    }[schedule]()
    rates = [twin.SGD["lr"] * step / per_epoch for step in range(1, per_epoch + 1)]
    while len(rates) < epochs * per_epoch:
        rates += later.get_last_lr()
        optimizer.step()
        later.step()
    return rates


def test_the_schedules(probe, tmp_path):
    model = twin_models.own_model()
    base = {
        "workload": twin_models.export(model, tmp_path / "model.pt"),
        "data": small_sets.write_folder(tmp_path / "data", train=small_sets.noise(4, 8, 2)),
        "precision": "fp64",
        "batch_size": 4,
        "epochs": 6,
        "lr_warmup_epochs": 1,
    }
    cases = {name: base | {"lr_schedule": name} for name in ("cosine", "step", "constant")}
    cases["step"] |= {"optimizer": "fused"}
    ours = probe(None, PAIRS[:1], cases)
    for name in cases:
        rates = pytorch_rates(name, 6, 3)
        check(ours(name)[0], twin.train(model, PAIRS[:1], EXACT | {"steps": 18}, rates=rates)[0])


CIFAR = {"workload": "cifar10", "data": "generated", "epochs": 1, "batch_size": 16}
# The recipe refuses any other values than the defaults.
CIFAR |= {"lr": 0.01, "weight_decay": 0.0001}
UNSEEN = torch.randn(4, 3, 32, 32, generator=torch.Generator().manual_seed(4))


def cifar_batches(ranks, steps):
    batches = twin.make_batches(ranks, steps, batch=16, side=32)
    return [[(images, labels % 10) for images, labels in own] for own in batches]


@pytest.mark.long
@pytest.mark.parametrize(("ranks", "steps"), [(1, 5), (2, 12)], ids=["1", "2"])
def test_cifar10(probe, ranks, steps):
    model, batches = twin_models.cifar_net(), cifar_batches(ranks, steps)
    assert sum(tensor.numel() for tensor in model.parameters() if tensor.requires_grad) == 6_570_880
    settings = CIFAR | {"precision": "fp64"}
    ours = probe(model, batches, {"": settings}, predict=UNSEEN)("")[0]
    check(ours, twin_models.train_cifar(model, batches, settings, UNSEEN))


@pytest.mark.long
@pytest.mark.parametrize("precision", HALVES)
def test_cifar10_in_16_bits(probe, precision):
    model, batches = twin_models.cifar_net(), cifar_batches(1, 5)
    settings = CIFAR | {"precision": precision}
    ours = probe(model, batches, {"": settings}, predict=UNSEEN)("")[0]
    theirs = twin_models.train_cifar(model, batches, settings, UNSEEN)
    exact = twin_models.train_cifar(model, batches, CIFAR | {"precision": "fp64"}, UNSEEN)
    check_rounding(ours, theirs, exact, ["logits", "parameter.", "predicted"])
    for name in ("parameter.unit2.conv.weight", "parameter.unit2.norm.bias"):
        assert ours[name].dtype == theirs[name].dtype


def test_cifar10s_whitening_and_batches(probe, tmp_path):
    pairs = small_sets.noise(70, 32, classes=10)
    data = small_sets.write_cifar(tmp_path / "data", pairs, pairs[:1])
    pixels = torch.tensor([list(image.tobytes()) for _, image in pairs]).view(-1, 32, 32, 3)
    images = (pixels - torch.tensor([125.31, 122.95, 113.87])) / torch.tensor([62.99, 62.09, 66.7])
    images = images.permute(0, 3, 1, 2)
    # Neighbouring values must be correlated, or all eigenvalues would be equal.
    sample = (images.cumsum(1).cumsum(2)[:, :, :8, :8].cumsum(3) / 8).contiguous()
    settings = CIFAR | {"data": data, "precision": "fp32_strict"}
    ranks = probe(None, cifar_batches(2, 1), {"": settings}, whitening=sample)("")

    ours, theirs = ranks[0]["parameter.whiten.weight"], twin_models.whitening_filters(sample)
    assert torch.equal(ours, ranks[0]["average.whiten.weight"])
    ours, theirs = ours.flatten(1).double(), theirs.flatten(1)
    # An eigenvector's sign is free, and this product does not depend on it.
    assert (ours.T @ ours - theirs.T @ theirs).norm() < 2e-3 * (theirs.T @ theirs).norm()
    assert ours.norm(dim=1).tolist() == pytest.approx(theirs.norm(dim=1).tolist(), rel=2e-3)

    windows = torch.nn.functional.pad(images, (4, 4, 4, 4), "reflect").unfold(2, 32, 1)
    windows = windows.unfold(3, 32, 1)[:, :, :8, :8].permute(0, 2, 3, 1, 4, 5).flatten(0, 2)
    seen = []
    for step in range(2):
        fed = torch.cat([rank[f"fed_images.{step}"] for rank in ranks])
        mirrored = max(0, 35 - 32 * step)
        fed[:mirrored] = fed[:mirrored].flip(3)
        found = torch.cdist(fed.flatten(1), windows.flatten(1)).argmin(1)
        assert torch.allclose(fed, windows[found], atol=1e-5)
        assert len(set((found % 64).tolist())) == 1
        labels = torch.cat([rank[f"fed_labels.{step}"] for rank in ranks])
        assert torch.equal(labels, found // 64 % 10)
        seen += (found // 64).tolist()
    assert len(set(seen)) == 64 and seen != sorted(seen) and "fed_images.2" not in ranks[0]
