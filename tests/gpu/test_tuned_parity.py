"""The tuned engine's graph does the stock engine's training, alone and on 2 NCCL ranks."""

import functools
import shutil

import pytest
import torch
import torchvision
import twin
from program import DEVICE, SAMPLES
from torchvision.transforms import v2

pytestmark = pytest.mark.skipif(DEVICE != "cuda", reason="needs DDPBENCH_TEST_DEVICE=cuda")

TUNED = {"engine": "tuned"}
# The ranks, and whether they use SyncBatchNorm.
JOBS = [(1, False), (2, False), (2, True)]
HALVES = ["amp", "bf16"]


@pytest.fixture
def folder(tmp_path):
    yield lambda name: (tmp_path / name).mkdir() or tmp_path / name
    shutil.rmtree(tmp_path)


def steady_model():
    return twin.fresh_model("resnet50", well_conditioned=True)


def oracle_batches(batches, sync_bn):
    return twin.join_ranks(batches) if sync_bn else batches


def first_rank(ranks, sync_bn):
    """With SyncBatchNorm, in the form of one rank that saw the joined batch."""
    assert all(torch.equal(rank["fingerprint"], ranks[0]["fingerprint"]) for rank in ranks)
    joined = {"logits": torch.cat([rank["logits"] for rank in ranks])}
    return ranks[0] | (joined if sync_bn else {})


@pytest.mark.parametrize(("ranks", "sync_bn"), JOBS)
def test_the_graph_is_exact_in_float64(folder, ranks, sync_bn):
    """Without fused layers: replay, buckets, accumulation, the broadcast and the optimizer."""
    model, batches = twin.fresh_model("resnet18"), twin.make_batches(ranks, passes=4)
    base = {"workload": "resnet18", "precision": "fp64", "steps": 3, "sync_bn": sync_bn}
    cases = {"plain": base, "accumulate": base | {"accumulate": 3, "bucket_mib": 5}}
    inputs = twin.named_batches(batches)
    probed = twin.probe(
        folder("tuned"), model, {k: (v | TUNED, inputs) for k, v in cases.items()}, ranks
    )
    for name, settings in cases.items():
        ours = first_rank(probed(name), sync_bn)
        theirs = twin.train(model, oracle_batches(batches, sync_bn), settings)[0]
        if sync_bn:
            del theirs["loss"]
        error, tensor = twin.worst_tensor(ours, theirs)
        print(f"{name}: worst relative error {error:.1e} in {tensor}")
        assert error < 1e-6
    wrong = twin.train(model, oracle_batches(batches, sync_bn), base, "no_weight_decay")[0]
    assert twin.distance(probed("plain")[0], wrong, "parameter.") > 1e-6


GROUPS = ["logits", "gradient.", "gradient.conv1", "gradient.layer2", "gradient.fc", "buffer.layer"]


def misfits(ours, stock, exact):
    errors = {g: (twin.distance(ours, exact, g), twin.distance(stock, exact, g)) for g in GROUPS}
    print({group: f"{own:.1e} / {peer:.1e}" for group, (own, peer) in errors.items()})
    return [group for group, (own, peer) in errors.items() if own > 1.25 * peer]


@pytest.mark.parametrize(("ranks", "sync_bn"), JOBS)
def test_a_replay_is_as_close_to_float64_as_stock(folder, ranks, sync_bn):
    """The weights stand still until the loss scale has settled, and the batches alternate."""
    batches = twin.make_batches(ranks, passes=2, batch=8, side=96)
    base = {"channels_last": True, "sync_bn": sync_bn, "lr": 0, "steps": 6}
    inputs = twin.named_batches(batches)
    cases = {
        (engine, precision): (base | {"engine": engine, "precision": precision}, inputs)
        for engine in ("stock", "tuned")
        for precision in HALVES
    }
    probed = twin.probe(folder("both"), steady_model(), cases, ranks)

    def exact(bug=None):
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(twin.SGD, "lr", 0)
            settings = base | {"precision": "fp64"}
            out = twin.train(steady_model(), oracle_batches(batches, sync_bn), settings, bug)[0]
        return {name: tensor for name, tensor in out.items() if "batches_tracked" not in name}

    right = exact()
    for precision in HALVES:
        ours, stock = (first_rank(probed((e, precision)), sync_bn) for e in ("tuned", "stock"))
        assert misfits(ours, stock, right) == []
        assert ours["buffer.bn1.num_batches_tracked"] == base["steps"]
        assert ours.get("skipped") == stock.get("skipped")
    # The tuned engine's place is taken by a network with a planted bug.
    assert misfits(exact("v1_stride"), stock, right)


@functools.cache
def photo_batches(count=100, batch=16):
    """Random crops, so that the loss falls for the whole run instead of reaching 0."""
    if not (SAMPLES / "photos").is_dir():
        pytest.skip(f"needs the photos in {SAMPLES}")
    torch.manual_seed(5)
    shrink = v2.Compose([v2.Resize(96), v2.PILToTensor()])
    photos = list(torchvision.datasets.ImageFolder(SAMPLES / "photos" / "train", shrink))
    crop = v2.RandomResizedCrop(64, scale=(0.3, 1))
    batches = []
    for _ in range(count):
        chosen = [photos[i] for i in torch.randperm(len(photos))[:batch]]
        images = torch.stack([crop(image) for image, _ in chosen])
        batches.append(((images - 115.0) / 58, torch.tensor([label for _, label in chosen])))
    return batches


def smooth_loss(ranks):
    """Means over the ranks and over 25 steps."""
    return torch.stack([rank["losses"] for rank in ranks]).mean(0).view(-1, 25).mean(1)


@pytest.mark.parametrize(("ranks", "sync_bn"), JOBS)
def test_the_loss_curve_tracks_stock(folder, ranks, sync_bn):
    batches = [photo_batches()[rank::2] for rank in range(ranks)]
    base = {"precision": "amp", "channels_last": True, "steps": 200}
    base |= {"lr": 0.002, "weight_decay": 1e-4}

    def curves(name, given, variants):
        inputs = twin.named_batches(given)
        cases = {key: (base | variant, inputs) for key, variant in variants.items()}
        probed = twin.probe(folder(name), steady_model(), cases, len(given))
        return {key: smooth_loss(probed(key)) for key in cases}

    tuned = curves("tuned", batches, {"tuned": TUNED | {"sync_bn": sync_bn}})["tuned"]
    # Stock's SyncBatchNorm equals BatchNorm on the joined batch, which is far quicker on one GPU.
    others = {"stock": {}} | ({"planted": {"momentum": 0.8}} if ranks == 1 else {})
    stock, *planted = curves("stock", oracle_batches(batches, sync_bn), others).values()
    gap = (tuned / stock - 1).abs().max().item()
    print(f"tuned {tuned.numpy().round(3)}\nstock {stock.numpy().round(3)}\ngap {gap:.1%}", planted)
    assert stock[-1] < stock[0] / 2
    assert gap < 0.1
    assert all((curve / stock - 1).abs().max() > 0.1 for curve in planted)
