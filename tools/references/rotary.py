"""Rotary position embeddings, from a base or from given tables."""

import math

import opjury
import torch
from entry import F16, F32, HALVES, Operation
from tiling import read_with_strides, rounded
from torch import Tensor

EVEN_HEAD = {"sizes": {"D": range(2, 257, 2)}}


def rope(x: Tensor, base: float) -> Tensor:
    length, size = x.shape[-2:]
    frequencies = 1.0 / base ** (torch.arange(0, size, 2).float() / size)
    angles = torch.outer(torch.arange(length).float(), frequencies).repeat(1, 2)
    first, second = x.float().chunk(2, -1)
    return (x.float() * angles.cos() + torch.cat((-second, first), -1) * angles.sin()).to(x.dtype)


def interleaved_rope(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    even, odd = x[..., 0::2], x[..., 1::2]
    return torch.stack((even * cos - odd * sin, odd * cos + even * sin), -1).flatten(-2)


class Rope:
    def positions(self, length: int) -> Tensor:
        return torch.arange(length).float()

    def angles(self, length: int, size: int, base: float) -> Tensor:
        frequencies = torch.exp2(torch.arange(size // 2).float() * (-2 * math.log2(base) / size))
        return self.positions(length)[:, None] * frequencies

    def __call__(self, x: Tensor, base: float) -> Tensor:
        angles = self.angles(x.shape[-2], x.shape[-1], base)
        cos, sin, (first, second) = angles.cos(), angles.sin(), x.float().chunk(2, -1)
        return torch.cat((first * cos - second * sin, second * cos + first * sin), -1).to(x.dtype)


class CacheIgnoresBase(Rope):
    """Keeps its angles while the head size and the length fit, even if the base has changed."""

    cached = torch.zeros(0, 0)

    def angles(self, length: int, size: int, base: float) -> Tensor:
        if len(self.cached) < length or self.cached.shape[1] != size // 2:
            self.cached = super().angles(length, size, base)
        return self.cached[:length]


class HalfPositions(Rope):
    """Holds positions in f16, which has no odd numbers past 2048."""

    def positions(self, length: int) -> Tensor:
        return rounded(super().positions(length), torch.float16)


class InterleavedRope:
    def load_sin(self, cos: Tensor, sin: Tensor) -> Tensor:
        return sin.float()

    def __call__(self, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        lane, h = torch.arange(x.shape[-1]), x.float()
        signed_sin = self.load_sin(cos, sin)[:, lane // 2] * (lane % 2 * 2 - 1)
        return torch.addcmul(h * cos.float()[:, lane // 2], h[..., lane ^ 1], signed_sin).to(
            x.dtype
        )


class SinReadWithCosStrides(InterleavedRope):
    """Addresses both tables with the strides of the cosines."""

    def load_sin(self, cos: Tensor, sin: Tensor) -> Tensor:
        return read_with_strides(sin, cos.stride()).float()


TABLE = opjury.tensor("T D//2", low=-1, high=1)
FROM_BASE = Operation(rope, {"x": "B H T D", "base": [10000.0, 500000.0]}, EVEN_HEAD)
FROM_TABLES = Operation(interleaved_rope, {"x": "B H T D", "cos": TABLE, "sin": TABLE}, EVEN_HEAD)

ENTRIES = [
    FROM_BASE.correct("rope", Rope(), F32),
    FROM_TABLES.correct("rope_interleaved", InterleavedRope(), HALVES),
    FROM_BASE.faulty("rope_cache_ignores_base", CacheIgnoresBase(), F32),
    FROM_BASE.faulty("rope_half_positions", HalfPositions(), F16),
    FROM_TABLES.faulty("rope_sin_read_with_cos_strides", SinReadWithCosStrides(), F32),
]
