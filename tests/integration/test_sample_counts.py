"""The recorder checks the DataLoader's count of samples against the model's input."""

import sys
from unittest import mock

import program
import pytest
import torch
from torch.utils.data import DataLoader

sys.path.insert(0, str(program.REPO / "python"))

from ddpbench.recorder.loaders import Epoch
from ddpbench.recorder.observed import Observed
from ddpbench.recorder.outside import OutsideSteps
from ddpbench.recorder.steps import StepFollower

IMAGE, IMAGES = torch.ones(3, 2, 2), torch.ones(8, 3, 2, 2)


def follow(items, make_input, batch_size, fetches=1, passes=1, **options):
    """The samples of the last step, in a second epoch, and the facts."""
    follower = StepFollower(mock.Mock(seen=Observed(), outside=OutsideSteps()))
    model = torch.nn.LazyLinear(1)
    optimizer = torch.optim.SGD(model.parameters())
    for _ in range(2):
        loader = DataLoader(items * 100, batch_size, **options)
        epoch, batches = Epoch(loader, None), iter(loader)
        for _ in range(3):
            loaded = []
            for _ in range(fetches):
                token = follower.begin_fetch(epoch)
                loaded.append(next(batches))
                follower.end_fetch(token, loaded[-1])
            for _ in range(passes):
                follower.end_backward(follower.begin_backward(model(make_input(loaded))))
            follower.end_optimizer(optimizer)
    assert not torch.nn.modules.module._global_forward_pre_hooks
    return list(follower.timeline.finished_steps())[-1]["samples"], follower.seen


@pytest.fixture(autouse=True)
def no_known_layouts(monkeypatch):
    monkeypatch.setattr(Epoch, "layouts", {})


@pytest.mark.parametrize(
    "job",
    [([IMAGE], torch.stack, None, 8), ([IMAGES], lambda loaded: loaded[0][0], 1)],
    ids=["stacks single images", "the data set gives batches"],
)
def test_a_job_that_makes_its_own_batches_is_counted_by_the_models_input(job):
    samples, seen = follow(*job)
    assert (samples, seen.settings["batch_size"], seen.facts["unit"]) == (8, 8, "images")
    assert seen.facts["batch_from_input"]


def test_several_crops_of_each_image_are_noticed():
    samples, seen = follow([IMAGE], torch.cat, 2, collate_fn=lambda _: IMAGES)
    assert samples == 2 and seen.facts["batch_differs_from_input"]


@pytest.mark.parametrize(
    "job",
    [
        ([IMAGE], torch.cat, 8),
        ([IMAGES], torch.cat, None),
        ([IMAGE], torch.cat, 8, 1, 2),
        ([IMAGE], lambda loaded: loaded[0], 4, 2, 2),
        ([IMAGE], lambda loaded: loaded[0][:2], 8, 1, 4),
        ([torch.ones(5, 2)], lambda loaded: loaded[0].transpose(0, 1), 8),
    ],
    ids=["plain", "no batch size", "two passes", "accumulation", "micro-batches", "time first"],
)
def test_ordinary_loops_get_no_caveat(job):
    samples, seen = follow(*job)
    assert samples == 8 and not seen.facts.keys() & {"batch_differs_from_input", "batch_from_input"}
