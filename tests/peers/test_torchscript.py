"""What a user's own model can do, and how a file that cannot be trained is refused."""

import pytest
import small_sets
import torch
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
