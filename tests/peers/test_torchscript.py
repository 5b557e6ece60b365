"""What a user's own model can do, and how a file that cannot be trained is refused."""

import json
from collections import Counter

import pytest
import small_sets
import torch
import torchvision
import twin_models
from program import ddpbench, error_lines, flags, run

SMALL = {"data": "synthetic", "batch_size": 4, "image_size": 32, "warmup": 2, "steps": 3}


@pytest.mark.parametrize("how", ["eval", "script"])
def test_the_ledger_and_the_profile(tmp_path, how):
    file = twin_models.export(twin_models.own_model(), tmp_path / "my model.pt", how)
    result = run(tmp_path / "out", SMALL | {"workload": file, "profile": True}, ranks=2)
    assert result["summary"]["replicas_agree"] and result["summary"]["gflop_per_image"] is None
    assert result["ranks"][1]["ledger_ms"]["broadcast"] > 0
    assert ("traced in eval mode" in " ".join(result["warnings"])) == (how == "eval")
    layers = {layer["name"]: layer for layer in result["profile"]["layers"]}
    assert all(layers[name]["backward_ms"] > 0 for name in ("stem.0", "block.1", "head"))


def test_each_operator_goes_to_its_own_layer_in_every_pass(tmp_path):
    model = torchvision.models.resnet18(num_classes=4)
    settings = {"workload": twin_models.export(model, tmp_path / "model.pt"), "accumulate": 2}
    result = run(tmp_path / "out", SMALL | settings | {"profile": True})
    kinds = {name: type(layer).__name__ for name, layer in model.named_modules()}
    events = json.loads((tmp_path / "out/trace.json").read_text())["traceEvents"]
    for operator, kind in (("aten::convolution", "Conv2d"), ("aten::batch_norm", "BatchNorm2d")):
        seen = Counter(event["args"]["layer"] for event in events if event["name"] == operator)
        assert seen == {name: 3 * 2 for name in kinds if kinds[name] == kind}
    for layer in result["profile"]["layers"]:
        kernels = " ".join(kernel["name"] for kernel in layer["top_kernels"])
        assert "convolution" not in kernels or kinds[layer["name"]] == "Conv2d"


class Odd(torch.nn.Module):
    def __init__(self, finish, spare=False):
        super().__init__()
        self.finish, self.conv = finish, torch.nn.Conv2d(3, 4, 64)
        self.spare = torch.nn.Linear(2, 2) if spare else None

    def forward(self, images):
        return self.finish(self.conv(images).flatten(1))


def odd(*arguments, **options):
    return lambda file: twin_models.export(Odd(*arguments, **options), file)


def frozen(file):
    torch.jit.freeze(torch.jit.script(twin_models.own_model().eval())).save(file)


FILES = {
    "neither a built-in name nor a file": lambda file: None,
    "is no TorchScript model": lambda file: torch.save({"weight": torch.zeros(1)}, file),
    "has no parameters to train": frozen,
    "not one tensor of logits": odd(lambda x: (x, x)),
    "not a row of logits each": odd(lambda x: x[:, :, None]),
    "'spare.weight' gets no gradient": odd(torch.relu, spare=True),
    "validation would be random": odd(lambda x: x * torch.empty_like(x).bernoulli_(0.5)),
    "any batch size": odd(lambda x: x.view(3, 4)),
    "other logits each time": odd(lambda x: x + torch.empty_like(x).normal_()),
    "has 4 outputs, and the labels": odd(torch.relu),
}


@pytest.mark.parametrize("cause", FILES)
def test_a_model_that_cannot_be_trained_is_refused(tmp_path, cause):
    FILES[cause](file := tmp_path / "model.pt")
    data = small_sets.write_folder(tmp_path / "data", train=small_sets.noise(5, 8, classes=5))
    settings = {"workload": file, "data": data, "image_size": 64, "batch_size": 2, "epochs": 1}
    done = ddpbench("run", "--out", tmp_path / "out", *flags(settings))
    (line,) = error_lines(done.stderr)
    assert done.returncode == 2 and cause in line and str(file) in line
    assert not (tmp_path / "out").exists()


def validate(tmp_path, model, name="out", **settings):
    data = small_sets.write_folder(tmp_path / name / "data", val=small_sets.noise(9, 64, classes=3))
    file = twin_models.export(model, tmp_path / name / "model.pt")
    settings |= {"workload": file, "data": data / "val", "image_size": 64, "epochs": 0}
    result = run(tmp_path / name / "out", settings | {"batch_size": 4})
    return result, (tmp_path / name / "out/predictions.csv").read_text().splitlines()[1:]


def test_attention_drops_nothing_in_validation(tmp_path):
    def attention(dropout):
        def finish(x):
            tokens = 30 * x[:, None, :, None]
            attend = torch.nn.functional.scaled_dot_product_attention
            return attend(tokens, tokens, tokens, dropout_p=dropout).flatten(1)

        torch.manual_seed(0)
        return Odd(finish)

    assert validate(tmp_path, attention(0.9), "a")[1] == validate(tmp_path, attention(0.0), "b")[1]


def test_an_output_that_is_no_number_counts_as_wrong(tmp_path):
    result, lines = validate(tmp_path, Odd(lambda x: x * torch.nan))
    assert result["epochs"]["rows"][0]["top5_percent"] == 0
    assert "not a number for 9 image(s)" in " ".join(result["warnings"])
    assert [line[-1] for line in lines] == [","] * 9


def test_a_last_batch_of_one_image_survives_squeezing(tmp_path):
    assert len(validate(tmp_path, Odd(torch.squeeze))[1]) == 9


def test_a_model_without_buffers_trains_and_validates_on_two_ranks(tmp_path):
    images = small_sets.noise(12, 64, classes=3)
    data = small_sets.write_folder(tmp_path / "data", train=images, val=images)
    settings = {"workload": twin_models.export(Odd(torch.tanh), tmp_path / "model.pt")}
    settings |= {"data": data, "image_size": 64, "batch_size": 2, "epochs": 2}
    result = run(tmp_path / "out", settings, ranks=2)
    assert (
        result["summary"]["replicas_agree"] and result["ranks"][1]["ledger_ms"]["broadcast"] is None
    )
    assert result["epochs"]["rows"][1]["validated_images"] == 12


def test_two_models_of_one_name_are_told_apart(tmp_path):
    for name, classes in (("a", 4), ("b", 5)):
        model = torch.nn.Sequential(torch.nn.Conv2d(3, classes, 64), torch.nn.Flatten())
        file = twin_models.export(model, tmp_path / "model.pt")
        run(tmp_path / name, SMALL | {"workload": file, "image_size": 64})
    done = ddpbench("compare", tmp_path / "a", tmp_path / "b", "--max-slowdown", 99)
    assert done.returncode == 3 and "number of parameters (61445 against 49156)" in done.stderr
