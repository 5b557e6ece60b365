"""Weights files that do not fit are refused with the cause, before anything runs."""

import json
import struct

import pytest
from program import QUICK, ddpbench, flags, run

SETTINGS = QUICK | {"timed_layers": 1, "timed_gradient_mib": 1 / 512}
SHAPES = {"0.weight": [512]} | {
    f"0.bn.{name}": [3] for name in ("weight", "bias", "running_mean", "running_var")
}


def safetensors(shapes, value=0.5, **changes):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, shape in shapes.items():
        values = struct.pack("<e", value) * shape[0]
        entry = {"dtype": "F16", "shape": shape, "data_offsets": [len(data), len(data + values)]}
        header[name], data = entry | changes, data + values
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def test_half_precision_weights_with_ddps_prefix_load(tmp_path):
    losses = []
    for prefix, value in (("", 0.5), ("module.", 0.5), ("", 2.0)):
        file = tmp_path / "w.safetensors"
        file.write_bytes(safetensors({prefix + name: s for name, s in SHAPES.items()}, value))
        result = run(tmp_path / str(len(losses)), SETTINGS | {"weights": file})
        losses.append(result["summary"]["loss"]["first"])
    assert losses[0] == losses[1] != losses[2]


BROKEN = {
    "cut short": safetensors(SHAPES)[:-1],
    "has shape [5], not [512]": safetensors(SHAPES | {"0.weight": [5]}),
    "'0.bn.weight' is missing": safetensors({"0.weight": [512]}),
    "the model has no 'extra'": safetensors(SHAPES | {"extra": [1]}),
    "unsupported type": safetensors(SHAPES, dtype="F8_E4M3"),
    "does not match its size": safetensors(SHAPES, shape=[1 << 40, 1 << 40]),
    "damaged header": struct.pack("<Q", 4) + b"{{{{",
    "nested too deeply": struct.pack("<Q", 5000) + b'{"a":' * 1000,
    "not a safetensors file": b"PK\x03\x04 a zip, as torch.save writes",
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_bad_file_is_refused(tmp_path, cause):
    (file := tmp_path / "w.safetensors").write_bytes(BROKEN[cause])
    done = ddpbench("run", "--out", tmp_path / "out", *flags(SETTINGS | {"weights": file}))
    assert done.returncode == 2 and str(file) in done.stderr and cause in done.stderr
    assert not (tmp_path / "out").exists()
