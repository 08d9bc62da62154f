"""Products with packed 4-bit weights, and quantisation to int8 and fp8."""

import opjury
import torch
from entry import F32, FLOATS, HALVES, Operation
from products import Matmul
from tiling import rounded, tiles
from torch import Tensor

FP8_MAX = 448.0
SMALLEST_RANGE = 1e-10


def int4_linear(x: Tensor, packed: Tensor, scales: Tensor) -> Tensor:
    """A byte holds two weights in two's complement, the low nibble first."""
    nibbles = torch.stack((packed & 15, packed >> 4), -1).flatten(1).int()
    levels = torch.where(nibbles >= 8, nibbles - 16, nibbles)
    w = levels.to(x.dtype) * scales.repeat_interleave(x.shape[1] // scales.shape[1], 1)
    return (x.float() @ w.float().T).to(x.dtype)


def quantise_rows(x: Tensor) -> tuple[Tensor, Tensor]:
    scale = x.float().abs().amax(-1, keepdim=True).clamp(min=SMALLEST_RANGE) / 127
    return (x.float() / scale).round().clamp(-127, 127).to(torch.int8), scale


def quantise_groups(x: Tensor, group: int) -> tuple[Tensor, Tensor]:
    h = x.float().reshape(len(x), -1, group)
    scale = h.abs().amax(-1).clamp(min=SMALLEST_RANGE) / FP8_MAX
    levels = (h / scale[..., None]).clamp(-FP8_MAX, FP8_MAX)
    return levels.reshape(x.shape).to(torch.float8_e4m3fn), scale


class Int4Linear:
    """Dequantises to the activations' type, as a tensor core needs."""

    def sign_extend(self, nibble: Tensor) -> Tensor:
        return (nibble ^ 8) - 8

    def group_of(self, k: Tensor, group: int) -> Tensor:
        return k // group

    def unpack(self, packed: Tensor) -> Tensor:
        k = torch.arange(2 * packed.shape[1])
        return self.sign_extend((packed[:, k // 2].long() >> (k % 2 * 4)) & 15).float()

    def __call__(self, x: Tensor, packed: Tensor, scales: Tensor) -> Tensor:
        group = self.group_of(torch.arange(x.shape[1]), x.shape[1] // scales.shape[1])
        w = rounded(self.unpack(packed) * scales.float()[:, group], x.dtype)
        return Matmul().product(x, w).to(x.dtype)


class Int4LinearScaledLate(Int4Linear):
    """Multiplies by the integer levels, and scales each group's sum."""

    def __call__(self, x: Tensor, packed: Tensor, scales: Tensor) -> Tensor:
        total, groups = torch.zeros(()), scales.shape[1]
        operands = x.float().chunk(groups, 1), self.unpack(packed).chunk(groups, 1)
        for a, levels, scale in zip(*operands, scales.float().T):
            total = total + a @ levels.T * scale
        return total.to(x.dtype)


class MinusEightReadAsEight(Int4Linear):
    """Reads the nibble 8 as +8, a level that a symmetric quantiser never writes."""

    def sign_extend(self, nibble: Tensor) -> Tensor:
        return torch.where(nibble > 8, nibble - 16, nibble)


class OneScalePerBlock(Int4Linear):
    """Loads one scale for a block of 64, which holds two groups of 32."""

    def group_of(self, k: Tensor, group: int) -> Tensor:
        return k // 64 * 64 // group


class QuantiseRows:
    def magnitudes(self, h: Tensor) -> Tensor:
        return tiles(h.abs(), 2048).amax(-2)

    def __call__(self, x: Tensor) -> tuple[Tensor, Tensor]:
        h = x.float()
        largest = self.magnitudes(h).amax(-1, keepdim=True).clamp_min(SMALLEST_RANGE)
        levels = (h * (127 / largest)).round().clamp(-127, 127)
        return levels.to(torch.int8), largest * (1 / 127)


class TailMaximumWithoutAbs(QuantiseRows):
    """The loop for what follows the whole blocks of 2048 forgets the absolute value."""

    def magnitudes(self, h: Tensor) -> Tensor:
        body = max(h.shape[-1] // 2048, 1) * 2048
        return torch.cat((h[..., :body].abs(), h[..., body:]), -1)


class QuantiseGroups:
    smallest_range = SMALLEST_RANGE

    def __call__(self, x: Tensor, group: int) -> tuple[Tensor, Tensor]:
        h = tiles(x.float(), group)
        scale = h.abs().amax(-1).clamp_min(self.smallest_range) * (1 / FP8_MAX)
        levels = (h * scale.reciprocal()[..., None]).clamp(-FP8_MAX, FP8_MAX)
        return levels.flatten(1).to(torch.float8_e4m3fn), scale


class ZeroGroupUnguarded(QuantiseGroups):
    """The scale has no floor, so a group of zeros becomes NaN."""

    smallest_range = 0.0


GROUPED = {"sizes": {"S": [32, 64, 128]}}
INT4 = Operation(
    int4_linear,
    {
        "x": "M G*S",
        "packed": opjury.tensor("N G*S//2", dtype="u8", low=0, high=256),
        "scales": opjury.tensor("N G", low=0.001, high=1),
    },
    GROUPED,
)
INT8 = Operation(quantise_rows, {"x": "... D"})
FP8 = Operation(quantise_groups, {"x": "M G*S", "group": opjury.size("S")}, GROUPED)

ENTRIES = [
    INT4.correct("int4_linear", Int4Linear(), HALVES),
    INT4.correct("int4_linear_scaled_late", Int4LinearScaledLate(), FLOATS),
    INT8.correct("int8_quantise_rows", QuantiseRows(), FLOATS),
    FP8.correct("fp8_quantise_groups", QuantiseGroups(), HALVES),
    INT4.faulty("int4_linear_minus_eight", MinusEightReadAsEight(), HALVES),
    INT4.faulty("int4_linear_one_scale_per_block", OneScalePerBlock(), HALVES),
    INT8.faulty("int8_quantise_tail_without_abs", TailMaximumWithoutAbs(), F32),
    FP8.faulty("fp8_quantise_zero_group", ZeroGroupUnguarded(), HALVES),
]
