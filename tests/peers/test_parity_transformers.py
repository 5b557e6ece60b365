"""vit_b_16 and gpt2 train as their Python twins do, and both as the transformers library does."""

import shutil
import sys

import pytest
import torch
import transformers_oracle as oracle
import twin
from program import DEVICE, REPO, execute

sys.path.insert(0, str(REPO / "python"))
from ddpbench import train as job  # noqa: E402 (it lies in the folder above)

SMALL = {"transformer_layers": oracle.LAYERS, "transformer_width": oracle.WIDTH}
SIZES = {"vit_b_16": SMALL | {"image_size": oracle.SIDE}, "gpt2": SMALL}
# GPT-2's vocabulary makes even a small width costly.
TINY = SIZES | {"gpt2": SMALL | {"transformer_width": 64}}
EXACT = {"precision": "fp64", "steps": 3}
KERNELS = ["foreach", "fused"]
EXACT_CASES = [("gpt2", "fused"), *(("vit_b_16", kernel) for kernel in KERNELS)]
AMP_STEPS = 8


def case(workload, batches, settings):
    return oracle.ADAMW | {"workload": workload} | settings, twin.named_batches(batches)


def check(ours, theirs):
    error, name = twin.worst_tensor(ours, theirs)
    print(f"worst relative error {error:.1e} in {name}")
    assert error < 1e-6, name


def python_twin(workload, size, weights):
    words = [f"--{key.replace('_', '-')}={value}" for key, value in size.items()]
    model = job.make_network(job.parse_arguments(["--workload", workload, *words]))
    model.load_state_dict(weights)
    return model


def overflowing_batch():
    """Under fp16 its gradients overflow until the loss scale has fallen a few times."""
    images, labels = oracle.make_batches("vit_b_16", "small")[0][0]
    return images[:1].clone(), labels[:1].clone()


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    cases = {}
    for workload, kernel in EXACT_CASES:
        batches = oracle.make_batches(workload, "small")
        settings = TINY[workload] | {"optimizer": kernel}
        cases[workload, kernel] = case(workload, batches, settings | EXACT)
        cases[workload, "start"] = case(workload, batches, settings | {"lr": 0, "steps": 1})
    for kernel in KERNELS:
        settings = TINY["vit_b_16"] | {"precision": "amp", "steps": AMP_STEPS, "optimizer": kernel}
        cases["amp", kernel] = case("vit_b_16", [[overflowing_batch()] for _ in range(2)], settings)
    folder = tmp_path_factory.mktemp("transformers")
    yield twin.probe(folder, None, cases, ranks=2)
    shutil.rmtree(folder)


def twin_at_start(ours, workload):
    start = ours((workload, "start"))[0]
    weights = {k.removeprefix("parameter."): v for k, v in start.items() if "parameter." in k}
    return python_twin(workload, TINY[workload], weights).to(DEVICE)


@pytest.mark.parametrize(("workload", "kernel"), EXACT_CASES)
def test_three_steps_on_two_ranks(ours, workload, kernel):
    model = twin_at_start(ours, workload).double()
    optimizer = torch.optim.AdamW(model.parameters(), **oracle.ADAMW, fused=True)
    for of_both_ranks in zip(*oracle.make_batches(workload, "small")):
        optimizer.zero_grad()
        inputs, labels = (torch.cat(parts).to(DEVICE) for parts in zip(*of_both_ranks))
        torch.nn.functional.cross_entropy(model(oracle.widened(inputs)), labels).backward()
        optimizer.step()
    theirs = twin.state_of(model)
    first, second = ours((workload, kernel))
    check(first, theirs)
    assert torch.equal(first["fingerprint"], second["fingerprint"])
    assert twin.distance(ours((workload, "start"))[0], theirs, "parameter.") > 1e-3


def test_the_python_job_refuses_shards_by_name(tmp_path, capsys):
    (tmp_path / "0.tar").touch()
    with pytest.raises(SystemExit):
        job.parse_arguments(["--workload", "vit_b_16", "--data", str(tmp_path)])
    assert "reads no tar shards" in capsys.readouterr().err


@pytest.mark.parametrize("kernel", KERNELS)
def test_adamw_does_not_count_a_skipped_update(ours, kernel):
    model = twin_at_start(ours, "vit_b_16")
    before = model.head.weight.detach().cpu().clone()
    optimizer = torch.optim.AdamW(model.parameters(), **oracle.ADAMW, **{kernel: True})
    scaler = torch.amp.GradScaler(DEVICE)
    images, labels = (tensor.to(DEVICE) for tensor in overflowing_batch())
    for _ in range(AMP_STEPS):
        optimizer.zero_grad()
        with torch.autocast(DEVICE, torch.float16):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
    own = ours(("amp", kernel))[0]
    assert 0 < own["skipped"] < AMP_STEPS and scaler.get_scale() == 2 ** (16 - own["skipped"])
    change = model.head.weight.detach().cpu() - before
    assert (own["parameter.head.weight"] - before - change).norm() < 0.02 * change.norm()


@pytest.mark.long
@pytest.mark.parametrize("size", ["small", "published"])
@pytest.mark.parametrize("workload", oracle.PUBLISHED)
def test_against_the_transformers_library(tmp_path, workload, size):
    """`published` downloads the weights, and needs 12 GB of memory."""
    done = execute(sys.executable, oracle.__file__, tmp_path, size, workload, timeout=3000)
    assert done.returncode == 0, done.stderr
    folder, batches = tmp_path / workload, oracle.make_batches(workload, size)
    shape = SIZES[workload] if size == "small" else {}
    base = shape | {"weights": folder / "model.safetensors", "optimizer": "fused"}
    first = case(workload, batches, base | {"precision": "fp32_strict", "steps": 1})
    cases = {"first": first, "trained": case(workload, batches, base | EXACT)}
    found = twin.probe(tmp_path, None, cases, ranks=2)

    weights = oracle.own_form(base["weights"])
    theirs = torch.load(folder / "logits.pt")
    python = python_twin(workload, shape, weights)(batches[0][0][0]).detach()
    for logits in (found("first")[0]["logits"], python):
        logits = logits[:, : oracle.VOCABULARY]
        print(f"logits differ by at most {(logits - theirs).abs().max():.1e}")
        torch.testing.assert_close(logits, theirs, rtol=1e-5, atol=1e-4)

    trained = found("trained")[0]
    trained["logits"] = trained["logits"][:, : oracle.VOCABULARY]
    check(trained, torch.load(folder / "trained.pt", mmap=True))
    shutil.rmtree(tmp_path)
