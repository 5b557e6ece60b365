"""The loader's stages against torchvision and Pillow."""

import collections
import os
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch
from decoder_samples import ODD_FILES, ODD_SHAPES, noise
from PIL import Image, JpegImagePlugin
from torchvision import datasets, transforms
from torchvision.transforms import functional

REPO = Path(__file__).resolve().parents[2]
PROBE = Path(os.environ.get("DDPBENCH_BUILD", REPO / "build")) / "data_tool"
PHOTOS = REPO.parent / "shared" / "data" / "photos"
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
FLOAT_ROUNDING = 1e-6
ONE_LEVEL = 1 / 255 / min(STD) + FLOAT_ROUNDING

needs_photos = pytest.mark.skipif(not PHOTOS.is_dir(), reason=f"no photos in {PHOTOS}")


def probe(*arguments):
    command = [PROBE, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, timeout=120, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout


def assert_same_sample(path, image, crop, flip, size):
    top, left, height, width = crop
    raw = probe("sample", path, left, top, width, height, int(flip), size)
    ours = np.frombuffer(raw, np.float32).reshape(3, size, size)

    def distance(resized):
        tensor = functional.to_tensor(functional.hflip(resized) if flip else resized)
        return np.abs(ours - functional.normalize(tensor, MEAN, STD).numpy()).max()

    # Each pass rounds to 8 bits, and Pillow 13 starts with the vertical one on some tall crops.
    # With the order fixed the pixels are equal; in Pillow's own order, within one level.
    across = functional.resized_crop(image, *crop, [height, size])
    assert distance(functional.resize(across, [size, size])) <= FLOAT_ROUNDING, (path, crop)
    assert distance(functional.resized_crop(image, *crop, [size, size])) <= ONE_LEVEL, (path, crop)


def random_crop(image):
    return transforms.RandomResizedCrop.get_params(image, [0.08, 1], [3 / 4, 4 / 3])


def assert_same_samples(path, image=None):
    image = image or datasets.folder.pil_loader(path)
    torch.manual_seed(0)
    for size in (7, 64, 224):
        assert_same_sample(path, image, (0, 0, image.height, image.width), False, size)
        assert_same_sample(path, image, random_crop(image), True, size)


def assert_same_index(folder, root):
    ours = [line.split(" ", 1) for line in probe("index", folder).decode().splitlines()]
    assert [(path, int(label)) for label, path in ours] == datasets.ImageFolder(root).samples


def test_order_and_labels(tmp_path):
    names = "b/z.JPEG b/Z.jpg b/a/x/1.png b/a-2/1.Jpg b/a/9.jpg B/10.jpg B/2.jpg b/a.txt é/ü.jpg"
    for name in [*names.split(), "a b/ 1.jpg", "é/z.jpg", "../store/1.jpg"]:
        path = tmp_path / "train" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    (tmp_path / "train" / "linked").symlink_to("../store")
    (tmp_path / "train" / "b" / "twin").symlink_to("a")
    (tmp_path / "train" / "B" / "3.jpg").symlink_to("2.jpg")
    assert_same_index(tmp_path, tmp_path / "train")


@pytest.mark.parametrize("kind", ODD_FILES)
def test_odd_file_named_jpeg(tmp_path, kind):
    mode, file_format, options = ODD_FILES[kind]
    noise(mode).save(tmp_path / "a.JPEG", file_format, **options)
    assert_same_samples(tmp_path / "a.JPEG")


@pytest.mark.parametrize("size", ODD_SHAPES)
def test_odd_shape(tmp_path, size):
    noise("RGB", size).save(tmp_path / "a.jpg")
    assert_same_samples(tmp_path / "a.jpg")


def test_ycck(tmp_path):
    path = tmp_path / "a.jpg"
    noise("CMYK").save(path)
    content = bytearray(path.read_bytes())
    content[content.index(b"Adobe") + 11] = 2  # the colour transform
    path.write_bytes(content)
    assert Image.open(path).info["adobe_transform"] == 2
    assert_same_samples(path)


@pytest.mark.parametrize("options", [{}, {"transparency": 3}, {"bits": 4}])
def test_palette_png(tmp_path, options):
    noise("RGB").quantize(16).save(tmp_path / "a.png", **options)
    assert_same_samples(tmp_path / "a.png")


def write_deep_interlaced_png(path, pixels):
    """Pillow writes neither 16-bit colour nor interlacing."""

    def chunk(kind, body):
        checksum = zlib.crc32(kind + body)
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", checksum)

    adam7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    passes = [pixels[y::dy, x::dx] for y, x, dy, dx in [*adam7, (1, 0, 2, 1)]]
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for rows in passes for row in rows)
    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 16, 2, 0, 0, 1)
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)


def test_16_bit_interlaced_png(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 65536, (30, 41, 3))
    write_deep_interlaced_png(tmp_path / "a.png", pixels)
    assert_same_samples(tmp_path / "a.png")


def test_16_bit_grey_png_is_scaled_where_pillow_clips(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 65536, (30, 41), np.uint16)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    scaled = Image.fromarray((pixels >> 8).astype(np.uint8)).convert("RGB")
    assert_same_samples(tmp_path / "a.png", scaled)


@needs_photos
def test_photos():
    assert_same_index(PHOTOS, PHOTOS / "train")
    paths = sorted(PHOTOS.glob("*/*/*"))
    assert paths
    torch.manual_seed(0)
    for number, path in enumerate(paths):
        image = datasets.folder.pil_loader(path)
        assert_same_sample(path, image, random_crop(image), number % 2, 224)


def largest_cdf_gap(first, second):
    values = np.union1d(first, second)
    cdfs = [np.searchsorted(np.sort(x), values, side="right") / len(x) for x in (first, second)]
    return np.abs(cdfs[0] - cdfs[1]).max()


# In the last two shapes most draws end in the centre crop.
@pytest.mark.parametrize("size", [(500, 375), (6, 9), (1000, 100), (40, 900)])
def test_crop_distribution(size):
    count = 5000
    ours = np.array(probe("crops", *size, 10 * count).split(), int).reshape(-1, 5)
    torch.manual_seed(0)
    image = Image.new("RGB", size)
    theirs = np.array([random_crop(image) for _ in range(count)])

    def measures(left, top, width, height):
        return left, top, width, height, width * height, width / height

    pairs = zip(measures(*ours.T[:4]), measures(*theirs.T[[1, 0, 3, 2]]), strict=True)
    for first, second in pairs:
        assert largest_cdf_gap(first, second) < 0.033  # Kolmogorov-Smirnov at p = 0.0001
    assert ours[:, 4].mean() == pytest.approx(0.5, abs=0.01)


def test_generated_images_resemble_imagenet(tmp_path, monkeypatch):
    monkeypatch.setenv("DDPBENCH_CACHE", str(tmp_path))
    folder = probe("generated").decode().strip()
    paths = [Path(path) for path, _ in datasets.ImageFolder(folder).samples]
    samplings = collections.Counter()
    pixels = 0
    for path in paths:
        with Image.open(path) as image:
            image.load()
            samplings[JpegImagePlugin.get_sampling(image)] += 1
            pixels += image.width * image.height
    assert samplings == {0: 225, 2: 60, 1: 9, -1: 6}  # 4:4:4, 4:2:0, 4:2:2, grey
    assert len({path.read_bytes() for path in paths}) == len(paths)
    assert 8 * sum(path.stat().st_size for path in paths) / pixels == pytest.approx(4.6, abs=0.4)
