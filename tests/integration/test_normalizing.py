"""The experiment that normalizes on the GPU gives the job the batches that it had before."""

import sys
import types

import program
import pytest
import torch
from torch.utils.data import DataLoader, Subset
from torch.utils.data.dataloader import _BaseDataLoaderIter
from torchvision import datasets, transforms

sys.path.insert(0, str(program.REPO / "python"))

from ddpbench.recorder import experiments
from ddpbench.recorder.normalizing import LateNormalizing, normalizes_in_workers

TO_FLOATS = [transforms.ToTensor(), transforms.Normalize((0.5, 0.4, 0.3), (0.2, 0.3, 0.4))]


def images(*steps):
    transform = transforms.Compose([transforms.CenterCrop(6), *steps])
    return datasets.FakeData(8, (3, 8, 8), transform=transform)


@pytest.mark.parametrize("dataset", [images(*TO_FLOATS), Subset(images(*TO_FLOATS), range(1, 8))])
def test_the_workers_give_bytes_and_the_job_gets_the_same_floats(monkeypatch, dataset):
    loader = DataLoader(dataset, 4)
    expected = list(loader)
    for owner, name in ((DataLoader, "__iter__"), (_BaseDataLoaderIter, "__next__")):
        monkeypatch.setattr(owner, name, getattr(owner, name))
    experiments._normalize_on_device(types.SimpleNamespace(device=None))
    for _ in range(2):
        torch.testing.assert_close(list(loader), expected, rtol=0, atol=0)
    assert loader.dataset[0][0].dtype == torch.uint8
    assert dataset[0][0].dtype == torch.float32


class Arrays(torch.utils.data.Dataset):
    transform = transforms.Compose(
        [transforms.ToTensor(), transforms.Normalize(torch.tensor([0.5]), torch.tensor([0.2]))]
    )

    def __init__(self, image):
        self.image = image

    def __len__(self):
        return 2

    def __getitem__(self, index):
        return self.transform(self.image)


@pytest.mark.parametrize("shape", [(4, 5, 3), (4, 5)])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
def test_numpy_images_and_moments_in_tensors_give_the_same_floats(shape, dtype):
    loader = DataLoader(Arrays(torch.randint(256, shape).to(dtype).numpy()), 2)
    (expected,) = loader
    late = LateNormalizing(loader)
    (batch,) = loader
    assert batch.dtype == dtype
    torch.testing.assert_close(late.finish(batch, "cpu"), expected, rtol=0, atol=0)


def test_it_is_not_offered_where_something_else_needs_the_floats():
    assert normalizes_in_workers(DataLoader(images(*TO_FLOATS)))
    assert not normalizes_in_workers(DataLoader(images(*TO_FLOATS, transforms.RandomErasing())))
    assert not normalizes_in_workers(DataLoader(images(*TO_FLOATS), collate_fn=list))
    assert not normalizes_in_workers(DataLoader([1, 2]))
