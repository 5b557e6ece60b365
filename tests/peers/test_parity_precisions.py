"""The other precisions and channels-last, per block and for one update of ResNet-50.

Rounding makes these differ from float64, so each must be as far from it as PyTorch is in the same
precision: no further, and not so much closer that it must have computed in another precision.
A CPU takes minutes over whole updates in 16 bits, so those tests are long.
"""

import functools
import shutil

import pytest
import torch
import twin

PRECISIONS = ["fp32", "fp32_strict", "amp", "bf16"]
CASES = [(precision, layout) for precision in PRECISIONS for layout in ("nchw", "nhwc")]
EXACT = {"precision": "fp64", "steps": 1}
BATCHES = twin.make_batches(ranks=2, passes=1, batch=2)
JOINED = twin.join_ranks(BATCHES)


def model():
    return twin.fresh_model("resnet50", well_conditioned=True)


def settings_of(precision, layout):
    return {"precision": precision, "channels_last": layout == "nhwc"}


@functools.cache
def block_inputs():
    """Values that every precision holds exactly, in the shapes of each block at 64 pixels."""
    random = torch.Generator().manual_seed(3)
    inputs, shape = {}, (4, 64, 16, 16)
    for stage in range(1, 5):
        for number, block in enumerate(model().get_submodule(f"layer{stage}")):
            side = shape[2] // block.stride
            after = (4, block.conv3.out_channels, side, side)
            for kind, size in (("input", shape), ("gradient", after)):
                values = torch.randn(size, generator=random).mul(32).round().clamp(-127, 127) / 32
                inputs[f"{kind}.layer{stage}.{number}"] = (
                    values.relu() if kind == "input" else values
                )
            shape = after
    return inputs


def blocks_in(precision):
    dtype = twin.HALVES.get(precision, torch.float32)
    return {name: tensor.to(dtype) for name, tensor in block_inputs().items()}


@functools.cache
def first_update(precision, layout):
    """PyTorch's first update that loss scaling does not skip, and the steps that it takes."""
    for steps in range(1, 10):
        theirs = twin.train(model(), JOINED, settings_of(precision, layout) | {"steps": steps})[0]
        if theirs.get("skipped", 0) < steps:
            return with_update(theirs), steps
    raise AssertionError("every step overflowed")


def with_update(tensors):
    start = model().named_parameters()
    update = {f"update.{name}": tensors[f"parameter.{name}"] - old.detach() for name, old in start}
    kept = {name: tensor for name, tensor in tensors.items() if not name.startswith("parameter.")}
    return kept | update


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("precisions")
    yield root
    shutil.rmtree(root)


def step_settings(case):
    return settings_of(*case) | {"steps": first_update(*case)[1]}


@pytest.fixture(scope="module")
def blocks(folder):
    cases = {case: (settings_of(*case), blocks_in(case[0])) for case in CASES}
    (folder / "blocks").mkdir()
    return twin.probe(folder / "blocks", model(), cases)


@pytest.fixture(scope="module")
def alone(folder):
    cases = {case: (step_settings(case), twin.named_batches(JOINED)) for case in CASES}
    fused = step_settings(("amp", "nhwc")) | {"optimizer": "fused"}
    cases["fused"] = (fused, twin.named_batches(JOINED))
    (folder / "alone").mkdir()
    return twin.probe(folder / "alone", model(), cases)


@pytest.fixture(scope="module")
def synced(folder):
    """Half the batch makes each rank's gradients twice as large, so it may skip one step more."""
    inputs = twin.named_batches(BATCHES)
    cases = {}
    for case in CASES:
        settings = step_settings(case) | {"sync_bn": True}
        for more in (0, 1) if case[0] == "amp" else (0,):
            cases[case, more] = (settings | {"steps": settings["steps"] + more}, inputs)
    (folder / "synced").mkdir()
    return twin.probe(folder / "synced", model(), cases, ranks=2)


@pytest.fixture(scope="module")
def exact_blocks():
    return twin.run_blocks(model(), block_inputs(), EXACT)


@pytest.fixture(scope="module")
def exact_step():
    return with_update(twin.train(model(), JOINED, EXACT)[0])


def misfits(ours, theirs, exact, prefixes):
    """The groups of tensors whose error is not within a factor of two of PyTorch's."""
    wrong = []
    for prefix in prefixes:
        own, peer = twin.distance(ours, exact, prefix), twin.distance(theirs, exact, prefix)
        # In fp32 the error comes from a few ReLUs that flip, and is not repeatable below this.
        floor = 5e-3 if prefix.startswith(("gradient", "input_gradient", "update")) else 1e-5
        if own > 2 * peer + floor or own < peer / 2 - floor:
            wrong.append(f"{prefix}: error {own:.2e}, PyTorch's {peer:.2e}")
    return wrong


def block_prefixes():
    blocks = [name.removeprefix("input.") for name in block_inputs() if name.startswith("input.")]
    kinds = ("output.{}", "input_gradient.{}", "gradient.{}.", "buffer.{}.bn3.running")
    return [kind.format(block) for block in blocks for kind in kinds]


STEP_PREFIXES = ["logits", "gradient.", "gradient.conv1.", "gradient.fc.", "update."]


@pytest.mark.parametrize("case", CASES, ids="-".join)
def test_each_block(blocks, exact_blocks, case):
    ours = blocks(case)[0]
    theirs = twin.run_blocks(model(), block_inputs(), settings_of(*case))
    assert misfits(ours, theirs, exact_blocks, block_prefixes()) == []
    for name in ("output.layer1.0", "gradient.layer1.0.conv2.weight"):
        assert (ours[name].dtype, ours[name].stride()) == (
            theirs[name].dtype,
            theirs[name].stride(),
        )


@pytest.mark.parametrize("case", CASES, ids="-".join)
@pytest.mark.long
def test_one_update(alone, exact_step, case):
    ours, theirs = with_update(alone(case)[0]), first_update(*case)[0]
    print({prefix: f"{twin.distance(ours, exact_step, prefix):.1e}" for prefix in STEP_PREFIXES})
    assert misfits(ours, theirs, exact_step, STEP_PREFIXES) == []
    assert ours["logits"].dtype == theirs["logits"].dtype
    assert ours.get("skipped") == theirs.get("skipped")


@pytest.mark.long
def test_the_fused_optimizer_unscales_and_skips_alike(alone, exact_step):
    ours, theirs = with_update(alone("fused")[0]), first_update("amp", "nhwc")[0]
    assert misfits(ours, theirs, exact_step, ["logits", "update."]) == []
    assert ours["skipped"] == theirs["skipped"]


@pytest.mark.parametrize("case", CASES, ids="-".join)
@pytest.mark.long
def test_one_update_with_sync_bn(synced, exact_step, case):
    theirs, steps = first_update(*case)
    ranks = synced((case, 0))
    if ranks[0].get("skipped", 0) == steps:
        ranks = synced((case, 1))
    assert torch.equal(ranks[0]["fingerprint"], ranks[1]["fingerprint"])
    ours = with_update(ranks[0]) | {"logits": torch.cat([rank["logits"] for rank in ranks])}
    assert misfits(ours, theirs, exact_step, STEP_PREFIXES) == []


@pytest.mark.parametrize("case", CASES, ids="-".join)
def test_a_planted_bug_fails(blocks, case):
    """The oracle is given the bug in both of its precisions; ddpbench is then the one that errs."""
    theirs = twin.run_blocks(model(), block_inputs(), settings_of(*case), "v1_stride")
    assert misfits(blocks(case)[0], theirs, buggy_blocks(), ["output.layer2.0"])


@functools.cache
def buggy_blocks():
    return twin.run_blocks(model(), block_inputs(), EXACT, "v1_stride")


@pytest.mark.parametrize(
    ("ran", "claimed"), [("fp32_strict", "amp"), ("bf16", "amp"), ("amp", "bf16")]
)
@pytest.mark.long
def test_another_precision_would_fail(alone, exact_step, ran, claimed):
    ours = with_update(alone((ran, "nchw"))[0])
    assert misfits(ours, first_update(claimed, "nchw")[0], exact_step, STEP_PREFIXES)
