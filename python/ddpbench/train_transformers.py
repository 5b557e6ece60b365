"""The transformers of `python -m ddpbench.train`: the same models as those of `ddpbench run`."""

from __future__ import annotations

import os
from typing import Any

import torch
from torch import nn

#: The published models' layers and width.
SHAPES = {"vit_b_16": (12, 768), "gpt2": (12, 768), "gpt2_medium": (24, 1024)}
HEAD_WIDTH = 64
PATCH_SIDE = 16
VOCABULARY = 50_257
#: Tensor cores are much slower on a matrix with an odd side.
PADDED_VOCABULARY = 50_304


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, causal: bool, gelu: str, epsilon: float) -> None:
        super().__init__()
        self.causal = causal
        self.norm1 = nn.LayerNorm(width, epsilon)
        self.qkv = nn.Linear(width, 3 * width)
        self.proj = nn.Linear(width, width)
        self.norm2 = nn.LayerNorm(width, epsilon)
        self.fc1 = nn.Linear(width, 4 * width)
        self.gelu = nn.GELU(gelu)
        self.fc2 = nn.Linear(4 * width, width)

    def forward(self, x: Any) -> Any:
        parts = self.qkv(self.norm1(x)).chunk(3, 2)
        heads = [part.unflatten(2, (-1, HEAD_WIDTH)).transpose(1, 2) for part in parts]
        mixed = nn.functional.scaled_dot_product_attention(*heads, is_causal=self.causal)
        x = x + self.proj(mixed.transpose(1, 2).flatten(2))
        return x + self.fc2(self.gelu(self.fc1(self.norm2(x))))


def initialize(model: Any) -> None:
    for name, tensor in model.named_parameters():
        if name.endswith("bias"):
            nn.init.zeros_(tensor)
        elif tensor.dim() > 1:
            nn.init.normal_(tensor, std=0.02)


class VisionTransformer(nn.Module):  # type: ignore[misc]
    def __init__(self, layers: int, width: int, image_size: int, classes: int) -> None:
        super().__init__()
        tokens = (image_size // PATCH_SIDE) ** 2 + 1
        self.patches = nn.Conv2d(3, width, PATCH_SIDE, PATCH_SIDE)
        self.embedding = nn.ParameterDict(
            {"class_token": torch.empty(1, 1, width), "positions": torch.empty(1, tokens, width)}
        )
        self.blocks = nn.Sequential(*(Block(width, False, "none", 1e-12) for _ in range(layers)))
        self.norm = nn.LayerNorm(width, 1e-12)
        self.head = nn.Linear(width, classes)
        initialize(self)

    def forward(self, images: Any) -> Any:
        patches = self.patches(images).flatten(2).transpose(1, 2)
        first = self.embedding["class_token"].expand(images.shape[0], -1, -1)
        x = torch.cat([first, patches], 1) + self.embedding["positions"]
        return self.head(self.norm(self.blocks(x))[:, 0])


class Gpt2(nn.Module):  # type: ignore[misc]
    def __init__(self, layers: int, width: int, sequence_length: int) -> None:
        super().__init__()
        self.embedding = nn.ParameterDict(
            {
                "words": torch.empty(PADDED_VOCABULARY, width),
                "positions": torch.empty(max(sequence_length, 1024), width),
            }
        )
        self.blocks = nn.Sequential(*(Block(width, True, "tanh", 1e-5) for _ in range(layers)))
        self.norm = nn.LayerNorm(width)
        initialize(self.embedding)
        initialize(self.blocks)

    def forward(self, tokens: Any) -> Any:
        """A row of logits for each token of the batch."""
        words, positions = self.embedding["words"], self.embedding["positions"]
        x = nn.functional.embedding(tokens, words) + positions[: tokens.shape[1]]
        x = self.norm(self.blocks(x)).flatten(0, 1)
        # It gives the padding a probability of zero. DDP would broadcast a buffer, and a parameter
        # would change the model's size.
        bias = words.new_zeros(PADDED_VOCABULARY)
        bias[VOCABULARY:].fill_(-10_000)
        return nn.functional.linear(x, words, bias)


def header_bytes(start: bytes) -> int:
    """What comes before the tokens in a file from llm.c or NumPy."""
    if start.startswith((20_240_520).to_bytes(4, "little")):
        return 1024
    if not start.startswith(b"\x93NUMPY"):
        return 0
    text_at = 10 if start[6:7] == b"\1" else 12
    end = text_at + int.from_bytes(start[8:text_at], "little")
    if b"'<u2'" not in start[:end] and b"'<i2'" not in start[:end]:
        raise ValueError("it is a NumPy file whose type is not uint16")
    return end


class TokenFile(torch.utils.data.Dataset):  # type: ignore[misc]
    """The sequences that begin at each token of a 16-bit file, with the tokens that follow."""

    def __init__(self, path: str, sequence_length: int) -> None:
        self.path = os.path.join(path, "train.bin") if os.path.isdir(path) else path
        self.window_bytes = 2 * (sequence_length + 1)
        with open(self.path, "rb") as file:
            start = file.read(1 << 17)
        self.header_bytes = header_bytes(start)
        self.count = (os.path.getsize(self.path) - self.header_bytes) // 2 - sequence_length
        if self.count < 1:
            raise ValueError(f"it has too few tokens for --sequence-length {sequence_length}")
        values = start[self.header_bytes :]
        if not any(values[2::4] + values[3::4]):
            raise ValueError("every second value is 0, so its tokens seem to have 32 or 64 bits")
        self[0]

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, place: int) -> tuple[Any, Any]:
        with open(self.path, "rb") as file:
            file.seek(self.header_bytes + 2 * place)
            window = bytearray(file.read(self.window_bytes))
        tokens = torch.frombuffer(window, dtype=torch.int16).long() % 2**16
        if tokens.max() >= VOCABULARY:
            raise ValueError(f"it has the token {int(tokens.max())}, which GPT-2 lacks")
        return tokens[:-1], tokens[1:]
