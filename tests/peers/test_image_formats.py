"""Every format of ImageFolder, and those that hide behind its extensions, against Pillow."""

import functools
import io
import struct

import numpy as np
import pytest
from decoder_samples import MEAN, STD, noise
from PIL import Image
from program import BUILD, execute
from test_loader_parity import assert_same_index, probe
from torchvision import datasets

SIDE = 21  # Odd, so that rows need padding.


def saved(mode, file_format, size=(SIDE, SIDE), **options):
    if mode == "P":
        image = noise("RGB", size).quantize(16)
    elif mode in ("I", "F"):
        image = Image.fromarray(np.asarray(noise("L", size), np.float32) * 1.3 - 20).convert(mode)
    else:
        image = noise(mode, size)
    if options.get("save_all"):
        options["append_images"] = [image.rotate(90)]
    file = io.BytesIO()
    image.save(file, file_format, **options)
    return file.getvalue()


def bmp(bits, pixels, compression=0, table=b"", rows=SIDE, os2=False):
    """Kinds that Pillow reads but does not write."""
    header = struct.pack("<IiiHHI20x", 40, SIDE, rows, 1, bits, compression)
    if os2:
        header = struct.pack("<IHHHH", 12, SIDE, rows, 1, bits)
    start = 14 + len(header) + len(table)
    return b"BM" + struct.pack("<I4xI", start + len(pixels), start) + header + table + pixels


def starting_at(start, content):
    return content[:10] + struct.pack("<I", start) + content[14:]


def random_bytes(count):
    return np.random.default_rng(0).bytes(count)


def run_lengths(literal):
    rows = (bytes([9, 17 * y % 256, 0, 12]) + random_bytes(literal) + b"\0\0" for y in range(SIDE))
    return b"".join(rows) + b"\0\1"


def netpbm(kind, highest, channels):
    values = np.random.default_rng(0).integers(0, highest + 1, SIDE * SIDE * channels)
    header = f"P{kind}\r\n# a comment\n{SIDE} {SIDE}\n" + (f"{highest}\n" if kind > 1 else "")
    if kind <= 3:
        return (header + " ".join(map(str, values))).encode()
    return header.encode() + values.astype(">u2" if highest > 255 else "u1").tobytes()


def kinds():
    for mode in ("1", "L", "P", "RGB", "RGBA"):
        yield "BMP", mode, functools.partial(saved, mode, "BMP")
    yield "BMP", "4_bits", lambda: bmp(4, random_bytes(12 * SIDE), table=random_bytes(64))
    yield "BMP", "555", lambda: bmp(16, random_bytes(44 * SIDE))
    masks = struct.pack("<III", 0xF800, 0x7E0, 0x1F)
    yield "BMP", "565", lambda: bmp(16, random_bytes(44 * SIDE), 3, masks)
    yield "BMP", "top_down", lambda: bmp(24, random_bytes(64 * SIDE), rows=-SIDE)
    yield "BMP", "os2", lambda: bmp(8, random_bytes(24 * SIDE), table=random_bytes(768), os2=True)
    yield "BMP", "no_start", lambda: starting_at(0, saved("RGB", "BMP"))
    yield "BMP", "start_at_palette", lambda: starting_at(54, saved("P", "BMP"))
    yield "BMP", "rle8", lambda: bmp(8, run_lengths(12), 1, random_bytes(1024))
    yield "BMP", "rle4", lambda: bmp(4, run_lengths(6), 2, random_bytes(64))
    for mode in ("1", "L", "RGB"):
        yield "PPM", mode, functools.partial(saved, mode, "PPM")
    for shape in ((1, 1, 1), (2, 15, 1), (3, 1000, 3), (5, 100, 1), (6, 65535, 3)):
        yield "PPM", f"P{shape[0]}", functools.partial(netpbm, *shape)
    for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "I", "F"):
        yield "TIFF", mode, functools.partial(saved, mode, "TIFF")
    for compression in ("tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg"):
        yield "TIFF", compression, functools.partial(saved, "RGB", "TIFF", compression=compression)
    yield "TIFF", "fax", lambda: saved("1", "TIFF", compression="group4")
    yield "TIFF", "big", lambda: saved("RGB", "TIFF", big_tiff=True)
    for turn in range(2, 9):
        yield "TIFF", f"turn{turn}", functools.partial(saved, "RGB", "TIFF", tiffinfo={274: turn})
    for name in ("TIFF", "WebP", "GIF", "AVIF"):
        yield name, "frames", functools.partial(saved, "RGB", name, save_all=True)
    for name in ("WebP", "AVIF"):
        for mode in ("RGB", "RGBA"):
            yield name, mode, functools.partial(saved, mode, name)
    yield "WebP", "lossless", lambda: saved("RGBA", "WebP", lossless=True)
    yield "GIF", "transparent", lambda: saved("P", "GIF", transparency=3, interlace=False)
    yield "GIF", "grey", lambda: saved("L", "GIF")


KINDS = [pytest.param(name, make, id=f"{name}-{kind}") for name, kind, make in kinds()]


@functools.cache
def formats():
    return probe("formats").decode().split()


def decode(path):
    return execute(BUILD / "data_tool", "sample", path, 0, 0, SIDE, SIDE, 0, SIDE)


@pytest.mark.parametrize(("name", "make"), KINDS)
def test_a_file_named_jpg_gives_pillows_pixels_unless_it_is_cut(tmp_path, name, make):
    path = tmp_path / "a.jpg"
    path.write_bytes(content := make())
    if name not in formats():
        assert "this build lacks" in decode(path).stderr
        pytest.skip(f"this build does not read {name}")
    raw = probe("sample", path, 0, 0, SIDE, SIDE, 0, SIDE)
    ours = 255 * (np.frombuffer(raw, np.float32).reshape(3, SIDE, SIDE) * STD + MEAN)
    theirs = np.asarray(datasets.folder.pil_loader(path)).transpose(2, 0, 1)
    # Builds of libavif round the conversion from YUV in different ways.
    assert np.abs(ours - theirs).max() <= (3.001 if name == "AVIF" else 1.001)
    path.write_bytes(content[: len(content) // 4])
    done = decode(path)
    assert done.returncode == 1 and f"{name} " in done.stderr and done.stderr.count("\n") == 1


def test_lists_what_imagefolder_lists(tmp_path):
    if not {"TIFF", "WebP"} <= set(formats()):
        pytest.skip("this build lacks libtiff or libwebp")
    for extension in (*datasets.folder.IMG_EXTENSIONS, ".TIFF", ".gif", ".pbm", ".", ""):
        (tmp_path / "a").mkdir(exist_ok=True)
        (tmp_path / "a" / f"1{extension}").touch()
    assert_same_index(tmp_path, tmp_path)
