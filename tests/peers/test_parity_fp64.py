"""In float64, three updates give PyTorch's logits, gradients, running statistics and weights."""

import shutil

import pytest
import torch
import torchvision
import twin
from program import DEVICE

TOLERANCE = 1e-6
BASE = {"workload": "resnet50", "precision": "fp64", "steps": 3}
SMALL = BASE | {"workload": "resnet18"}
ONE, TWO, THREE = (twin.make_batches(ranks, passes=3) for ranks in (1, 2, 3))


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Makes folders, and removes their gigabytes of tensors afterwards."""
    root = tmp_path_factory.mktemp("fp64")
    yield lambda name: (root / name).mkdir() or root / name
    shutil.rmtree(root)


def probe(folder, workload, batches, cases):
    inputs = twin.named_batches(batches)
    cases = {name: (settings, inputs) for name, settings in cases.items()}
    return twin.probe(folder, twin.fresh_model(workload), cases, ranks=len(batches))


@pytest.fixture(scope="module")
def one_rank(folders):
    return probe(folders("one"), "resnet50", ONE, {"plain": BASE})("plain")


@pytest.fixture(scope="module")
def two_ranks(folders):
    return probe(folders("two"), "resnet50", TWO, {"plain": BASE, "sync": BASE | {"sync_bn": True}})


VARIANTS = {
    "plain": SMALL,
    "accumulate": SMALL | {"accumulate": 2, "steps": 2},
}
LONG_VARIANTS = {
    "fused": SMALL | {"optimizer": "fused"},
    "channels_last": SMALL | {"channels_last": True},
    "small_buckets": SMALL | {"bucket_mib": 0.5},
    "fp16_wire": SMALL | {"grad_compression": "fp16", "steps": 1},
    "bf16_wire": SMALL | {"grad_compression": "bf16", "steps": 1},
}


@pytest.fixture(scope="module")
def variants(folders):
    return probe(folders("variants"), "resnet18", TWO, VARIANTS)


@pytest.fixture(scope="module")
def long_variants(folders):
    return probe(folders("long-variants"), "resnet18", TWO, LONG_VARIANTS)


def disagreement(ours, theirs):
    """Over all ranks. Beyond rank 0 the probe keeps parameters only as a fingerprint."""
    assert all(torch.equal(rank["fingerprint"], ours[0]["fingerprint"]) for rank in ours)
    local = [{name: rank[name] for name in rank if name in own} for own, rank in zip(ours, theirs)]
    assert local[0].keys() == theirs[0].keys()
    return max(twin.worst_tensor(own, rank) for own, rank in zip(ours, local))


def as_one_rank(ours):
    """SyncBatchNorm's ranks in the form of one rank that saw the joined batch."""
    for rank in ours[1:]:
        assert twin.distance(rank, ours[0], "buffer.") < 1e-12
    joined = {
        "logits": torch.cat([rank["logits"] for rank in ours]),
        "loss": sum(rank["loss"] for rank in ours) / len(ours),
    }
    return [ours[0] | joined]


def check(ours, theirs, tolerance=TOLERANCE):
    error, name = disagreement(ours, theirs)
    print(f"worst relative error {error:.1e} in {name}")
    assert error < tolerance, name


def test_one_rank(one_rank):
    check(one_rank, twin.train(twin.fresh_model("resnet50"), ONE, BASE))


@pytest.mark.long
def test_two_ranks(two_ranks):
    check(two_ranks("plain"), twin.train(twin.fresh_model("resnet50"), TWO, BASE))


@pytest.mark.long
def test_sync_bn_is_batch_norm_on_the_joined_batch(two_ranks):
    theirs = twin.train(twin.fresh_model("resnet50"), twin.join_ranks(TWO), BASE)
    check(as_one_rank(two_ranks("sync")), theirs)


def test_sync_bn_on_three_ranks_with_channels_last(folders):
    settings = SMALL | {"sync_bn": True, "channels_last": True}
    ours = as_one_rank(probe(folders("three"), "resnet18", THREE, {"sync": settings})("sync"))
    model = twin.fresh_model("resnet18")
    check(ours, twin.train(model, twin.join_ranks(THREE), SMALL))
    # A SyncBatchNorm that kept each rank's own statistics would not pass.
    assert twin.distance(ours[0], twin.train(model, THREE, SMALL)[0], "gradient.") > 0.01


@pytest.mark.parametrize("name", VARIANTS)
def test_variant(variants, name):
    check(variants(name), twin.train(twin.fresh_model("resnet18"), TWO, VARIANTS[name]))


@pytest.mark.long
@pytest.mark.parametrize("name", LONG_VARIANTS)
def test_long_variant(long_variants, name):
    ours = long_variants(name)
    theirs = twin.train(twin.fresh_model("resnet18"), TWO, LONG_VARIANTS[name])
    if name.endswith("_wire"):
        # A last-bit difference can flip a 16-bit rounding, so these are judged as one vector.
        exact = twin.train(twin.fresh_model("resnet18"), TWO, SMALL | {"steps": 1})
        assert twin.distance(ours[0], theirs[0], "gradient.") < 1e-5
        assert twin.distance(ours[0], exact[0], "gradient.") > 1e-4
    else:
        check(ours, theirs)


@pytest.mark.parametrize(
    "bug", ["no_weight_decay", "nesterov", "bn_momentum", "summed_gradients", "no_broadcast"]
)
def test_a_planted_bug_fails(variants, bug):
    theirs = twin.train(twin.fresh_model("resnet18"), TWO, SMALL, bug)
    assert disagreement(variants("plain"), theirs)[0] > 100 * TOLERANCE


def test_the_first_resnet_would_fail(one_rank):
    theirs = twin.train(twin.fresh_model("resnet50"), ONE, BASE, "v1_stride")
    assert disagreement(one_rank, theirs)[0] > 100 * TOLERANCE


@pytest.mark.skipif(DEVICE != "cpu", reason="models are built and initialised on the CPU")
@pytest.mark.parametrize(
    "depth", [18, 34, 50, *(pytest.param(n, marks=pytest.mark.long) for n in (101, 152))]
)
def test_fresh_models_have_torchvisions_tensors_and_distributions(tmp_path, depth):
    settings = {"workload": f"resnet{depth}", "precision": "fp32"}
    ours = twin.probe(tmp_path, None, {"fresh": (settings, {"none": torch.zeros(1)})})("fresh")[0]
    torch.manual_seed(0)
    theirs = twin.state_of(getattr(torchvision.models, f"resnet{depth}")())
    assert ours.keys() - {"fingerprint"} == theirs.keys()
    for name, tensor in theirs.items():
        own = ours[name]
        assert (own.shape, own.dtype) == (tensor.shape, tensor.dtype), name
        if tensor.min() == tensor.max():
            assert torch.equal(own, tensor), name
        else:
            assert own.std().item() == pytest.approx(tensor.std().item(), rel=0.1), name
            assert abs(own.mean()) < 0.2 * tensor.std(), name
    shutil.rmtree(tmp_path)
