"""What `python -m ddpbench.train` tells the recorder, and which token files it reads."""

import sys
import types

import numpy as np
import program
import pytest

sys.path.insert(0, str(program.REPO / "python"))

from ddpbench import train
from ddpbench.recorder import collectives
from ddpbench.recorder.observed import Observed
from ddpbench.train_transformers import TokenFile


def test_a_resized_model_is_declared(monkeypatch):
    seen = Observed()
    monkeypatch.setattr(collectives, "follower", types.SimpleNamespace(seen=seen))
    monkeypatch.setattr(sys, "argv", ["train", "--workload", "gpt2", "--transformer-layers", "1"])
    train.tell_recorder(train.parse_arguments())
    assert seen.declared["transformer_layers"] == 1 and "transformer_width" not in seen.declared


def test_only_16_bit_numbers_pass_for_tokens(tmp_path):
    np.save(tmp_path / "narrow.npy", np.arange(300, dtype="uint16"))
    assert TokenFile(str(tmp_path / "narrow.npy"), 3)[0][0].tolist() == [0, 1, 2]
    np.save(tmp_path / "wide.npy", np.arange(300))
    np.arange(300, dtype="int32").tofile(tmp_path / "wide.bin")
    for name, cause in {"wide.npy": "not uint16", "wide.bin": "32 or 64 bits"}.items():
        with pytest.raises(ValueError, match=cause):
            TokenFile(str(tmp_path / name), 3)
