"""Sample folders for the decoders, and how far a decoder's batches are from torchvision's."""

import functools
import random
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from program import BUILD, execute, write_config
from torchvision import datasets
from torchvision.transforms import functional

MEAN = np.array([0.485, 0.456, 0.406], np.float32).reshape(3, 1, 1)
STD = np.array([0.229, 0.224, 0.225], np.float32).reshape(3, 1, 1)

ODD_FILES = {
    "444": ("RGB", "JPEG", {"subsampling": "4:4:4"}),
    "422": ("RGB", "JPEG", {"subsampling": "4:2:2"}),
    "420": ("RGB", "JPEG", {"subsampling": "4:2:0"}),
    "restarts": ("RGB", "JPEG", {"restart_marker_blocks": 3}),
    "rgb_coded": ("RGB", "JPEG", {"keep_rgb": True, "subsampling": "4:4:4"}),
    "progressive": ("RGB", "JPEG", {"progressive": True}),
    "progressive_restarts": ("RGB", "JPEG", {"progressive": True, "restart_marker_blocks": 3}),
    "grey": ("L", "JPEG", {}),
    "cmyk": ("CMYK", "JPEG", {}),
    "png": ("RGB", "PNG", {}),
    "png_alpha": ("RGBA", "PNG", {}),
    "png_grey": ("L", "PNG", {}),
    "png_grey_alpha": ("LA", "PNG", {}),
    "png_one_bit": ("1", "PNG", {}),
    "png_colour_key": ("RGB", "PNG", {"transparency": (1, 2, 3)}),
}
ODD_SHAPES = [(1, 1), (2, 150), (900, 3)]


def noise(mode, size=(83, 64)):
    length = len(Image.new(mode, size).tobytes())
    return Image.frombytes(mode, size, random.Random(0).randbytes(length))


def own_class(folder, name):
    (folder / name).mkdir(parents=True)
    return folder / name / f"{name}.JPEG"


def write_odd_files(folder):
    for kind, (mode, file_format, options) in ODD_FILES.items():
        noise(mode).save(own_class(folder, kind), file_format, **options)
    for size in [*ODD_SHAPES, (9000, 20)]:
        noise("RGB", size).save(own_class(folder, "{}x{}".format(*size)), "JPEG")
    return folder


def write_damaged_files(folder):
    """Returns the folder and how many of its files no decoder may use."""
    noise("RGB", (200, 200)).save(own_class(folder, "whole"), "JPEG", subsampling="4:4:4")
    whole = (folder / "whole" / "whole.JPEG").read_bytes()
    unusable = {"empty": b"", "text": b"text", "header": whole[:300], "last_rows": whole[:-500]}
    for name, content in unusable.items():
        own_class(folder, name).write_bytes(content)
    own_class(folder, "marker_in_scan").write_bytes(whole[:-500] + b"\xff\xd8" + whole[-500:])
    own_class(folder, "stray_bytes").write_bytes(whole.replace(b"\xff\xdb", b"abc\xff\xdb", 1))
    return folder, len(unusable)


def gather_photos(photos, folder):
    """Every picture under `photos`, whatever its split, as one image folder."""
    for path in photos.rglob("*"):
        if path.suffix.lower() in (".jpg", ".jpeg", ".png"):
            (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, folder / path.parent.name)
    return folder


@dataclass
class Samples:
    images: np.ndarray
    labels: np.ndarray

    @classmethod
    def from_raw(cls, raw, count, size):
        images = np.frombuffer(raw[: -8 * count], np.float32).reshape(count, 3, size, size)
        return cls(images, np.frombuffer(raw[-8 * count :], np.int64))

    def errors(self, expected):
        """Each sample's largest and mean difference, in 8-bit levels."""
        assert self.labels.tolist() == expected.labels.tolist()
        levels = np.abs(self.images - expected.images) * (255 * STD)
        return levels.max(axis=(1, 2, 3)), levels.mean(axis=(1, 2, 3))


@functools.cache
def planned_samples(folder, count, size):
    """torchvision's output for the loader's first samples, the same for crops that lie one pixel
    further right, and the samples' files."""
    torch.set_num_threads(1)
    load = functools.cache(datasets.folder.pil_loader)
    done = execute(BUILD / "data_tool", "plan", folder, count, check=True)
    images, shifted, labels, paths = [], [], [], []
    for line in done.stdout.splitlines():
        *numbers, path = line.split(" ", 6)
        left, top, width, height, flip, label = map(int, numbers)
        for start, samples in ((left, images), (left + 1, shifted)):
            image = functional.resized_crop(load(path), top, start, height, width, [size, size])
            tensor = functional.to_tensor(functional.hflip(image) if flip else image)
            samples.append((tensor.numpy() - MEAN) / STD)
        labels.append(label)
        paths.append(Path(path))
    assert set(paths) == set(folder.glob("*/*"))
    return *(Samples(np.stack(each), np.array(labels)) for each in (images, shifted)), paths


def feed_config(file, folder, batch_size, steps, size, **settings):
    shape = {"batch_size": batch_size, "steps": steps, "image_size": size}
    return write_config(file, {"data": folder, "workers": 3} | shape | settings)


def read_feed(config, count, size):
    """What feed_tool wrote for a config."""
    dtype, layout, *counts = Path(f"{config}.txt").read_text().split()
    facts = dict(zip(("hardware", "cuda", "cpu", "corrupt"), map(int, counts), strict=True))
    samples = Samples.from_raw(Path(f"{config}.raw").read_bytes(), count, size)
    return samples, facts | {"dtype": dtype, "layout": layout}
