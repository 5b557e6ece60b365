"""Small data sets, cut from the sample photos or from drawn pictures.

Training and validation images are different crops of the same photos, so accuracy on them shows
that a model learns, and says nothing of how it generalises.
"""

import random

import pytest
from PIL import Image
from program import PHOTOS

needs_photos = pytest.mark.skipif(not PHOTOS.is_dir(), reason=f"{PHOTOS} is absent")


def drawn(count, classes, seed=0):
    """Pairs of a label and a picture of some size, in which the class's colour is the commonest."""
    draw = random.Random(seed)
    colours = [draw.randbytes(3) for _ in range(classes)]
    for number in range(count):
        patches = [draw.choice([colours[number % classes], draw.randbytes(3)]) for _ in range(16)]
        size = draw.randint(70, 160), draw.randint(70, 160)
        yield number % classes, Image.frombytes("RGB", (4, 4), b"".join(patches)).resize(size)


def drawn_classes():
    pictures = [picture for _, picture in drawn(30, classes=10)]
    return [pictures[label::10] for label in range(10)]


def photo_classes():
    folders = sorted((PHOTOS / "train").iterdir())[:10]
    return [[Image.open(file) for file in sorted(folder.iterdir())] for folder in folders]


def crops(classes, count, side, seed):
    """Pairs of a label and an image, from ten lists of pictures."""
    draw = random.Random(seed)
    photos = [[picture.convert("RGB").resize((96, 96)) for picture in each] for each in classes]
    for number in range(count):
        size = draw.randint(64, 90)
        left, top = draw.randint(0, 96 - size), draw.randint(0, 96 - size)
        box = (left, top, left + size, top + size)
        yield number % 10, draw.choice(photos[number % 10]).resize((side, side), box=box)


def write_cifar(folder, train, test):
    """From pairs of a label and an image of 32 x 32."""
    folder.mkdir()
    for name, pairs in (("data_batch_1.bin", train), ("test_batch.bin", test)):
        records = (
            bytes([label]) + b"".join(plane.tobytes() for plane in image.split())
            for label, image in pairs
        )
        (folder / name).write_bytes(b"".join(records))
    return folder


def write_folder(folder, **splits):
    for split, pairs in splits.items():
        for number, (label, image) in enumerate(pairs):
            (folder / split / f"class{label}").mkdir(parents=True, exist_ok=True)
            image.save(folder / split / f"class{label}" / f"{number:04}.png")
    return folder


def noise(count, side, classes, seed=0):
    draw = random.Random(seed)
    return [
        (number % classes, Image.frombytes("RGB", (side, side), draw.randbytes(3 * side * side)))
        for number in range(count)
    ]
