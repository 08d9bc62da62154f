"""RMSNorm, LayerNorm and group norm."""

import opjury
import torch
import torch.nn.functional as F
from differentiable import Differentiable, Values
from entry import BF16, F16, F32, FLOATS, HALVES, Operation
from tiling import float_rows, read_with_strides, rounded, tiled_sum, tiles
from torch import Tensor

EPSILONS = [1e-5, 1e-6]
PROGRAMS = 128


def rms_norm(x: Tensor, w: Tensor, eps: float) -> Tensor:
    h = x.float()
    return (h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + eps) * w.float()).to(x.dtype)


def llama_rms_norm(x: Tensor, w: Tensor, eps: float) -> Tensor:
    h = x.float()
    return w * (h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + eps)).to(x.dtype)


def add_rms_norm(x: Tensor, residual: Tensor, w: Tensor, eps: float) -> Tensor:
    residual.add_(x)
    return rms_norm(residual, w, eps)


def layer_norm(x: Tensor, w: Tensor, b: Tensor, eps: float) -> Tensor:
    return F.layer_norm(x.float(), x.shape[-1:], w.float(), b.float(), eps).to(x.dtype)


def group_norm(x: Tensor, w: Tensor, b: Tensor, groups: int, eps: float) -> Tensor:
    h = x.float().reshape(x.shape[0], groups, -1)
    variance = h.var(-1, unbiased=False, keepdim=True)
    h = ((h - h.mean(-1, keepdim=True)) / torch.sqrt(variance + eps)).reshape(x.shape)
    return (h * w.float()[:, None] + b.float()[:, None]).to(x.dtype)


def sum_by_programs(rows: Tensor) -> Tensor:
    """Each program sums every 128th row into its own buffer, and a second pass adds those."""
    return tiles(rows.T, PROGRAMS).sum(-2).sum(-1)


class RmsNorm(Differentiable):
    def inverse_rms(self, rows: Tensor, eps: float) -> Tensor:
        return torch.rsqrt(tiled_sum(rows * rows) * (1 / rows.shape[-1]) + eps)

    def scale(self, normalised: Tensor, w: Tensor) -> Tensor:
        return normalised * w.float()

    def sum_rows(self, rows: Tensor) -> Tensor:
        return sum_by_programs(rows)

    def forward(self, x: Tensor, w: Tensor, eps: float) -> Values:
        rows = float_rows(x)
        rstd = self.inverse_rms(rows, eps)
        return self.scale(rows * rstd, w).reshape(x.shape).to(x.dtype), x, w, rstd

    def backward(self, grad: Tensor, x: Tensor, w: Tensor, rstd: Tensor) -> Values:
        dy, normalised = float_rows(grad), float_rows(x) * rstd
        scaled = dy * w.float()
        dx = rstd * (scaled - normalised * tiled_sum(scaled * normalised) / x.shape[-1])
        return dx.reshape(x.shape).to(x.dtype), self.sum_rows(dy * normalised).to(w.dtype)


class LlamaRmsNorm(RmsNorm):
    def scale(self, normalised: Tensor, w: Tensor) -> Tensor:
        return normalised.to(w.dtype) * w


class EpsOutsideRoot(RmsNorm):
    """Adds eps to the root instead of the mean square."""

    def inverse_rms(self, rows: Tensor, eps: float) -> Tensor:
        return 1 / (torch.sqrt(tiled_sum(rows * rows) / rows.shape[-1]) + eps)


class HalfSquares(LlamaRmsNorm):
    """Squares in f16 before widening, which overflows from 256."""

    def inverse_rms(self, rows: Tensor, eps: float) -> Tensor:
        return torch.rsqrt(tiled_sum(rounded(rows * rows, torch.float16)) / rows.shape[-1] + eps)


class RowsPerProgramRoundedDown(RmsNorm):
    """The weight gradient loses the rows left over after an even split among the programs."""

    def sum_rows(self, rows: Tensor) -> Tensor:
        programs = min(PROGRAMS, len(rows))
        return sum_by_programs(rows[: len(rows) // programs * programs])


class AddRmsNorm:
    def load_update(self, x: Tensor, residual: Tensor) -> Tensor:
        return x.float()

    def __call__(self, x: Tensor, residual: Tensor, w: Tensor, eps: float) -> Tensor:
        total = self.load_update(x, residual) + residual.float()
        residual.copy_(total)
        # The sum is still in registers, so it is normalised without the rounding of the store.
        return (total * RmsNorm().inverse_rms(total, eps) * w.float()).to(x.dtype)


class SharedRowStride(AddRmsNorm):
    """Steps through the rows of x with the residual's row stride."""

    def load_update(self, x: Tensor, residual: Tensor) -> Tensor:
        return read_with_strides(x, (residual.stride(0), x.stride(1))).float()


class LayerNorm(Differentiable):
    def moments(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        mean = tiled_sum(rows) / rows.shape[-1]
        return mean, tiled_sum((rows - mean).square()) / rows.shape[-1]

    def sum_rows(self, rows: Tensor) -> Tensor:
        return sum_by_programs(rows)

    def forward(self, x: Tensor, w: Tensor, b: Tensor, eps: float) -> Values:
        rows = float_rows(x)
        mean, variance = self.moments(rows)
        rstd = 1 / torch.sqrt(variance + eps)
        y = (rows - mean) * rstd * w.float() + b.float()
        return y.reshape(x.shape).to(x.dtype), x, w, mean, rstd

    def backward(self, grad: Tensor, x: Tensor, w: Tensor, mean: Tensor, rstd: Tensor) -> Values:
        dy, normalised = float_rows(grad), (float_rows(x) - mean) * rstd
        scaled = dy * w.float()
        projection = normalised * tiled_sum(scaled * normalised) + tiled_sum(scaled)
        dx = ((scaled - projection / x.shape[-1]) * rstd).reshape(x.shape)
        return tuple(g.to(x.dtype) for g in (dx, self.sum_rows(dy * normalised), self.sum_rows(dy)))


class WelfordLayerNorm(LayerNorm):
    block = 1024

    def count(self, tile: Tensor, seen: int) -> int:
        return int(tile.shape[-1])

    def moments(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        seen, mean, squares = 0, torch.zeros(()), torch.zeros(())
        for tile in rows.split(self.block, -1):
            count = self.count(tile, seen)
            tile_mean = tile.mean(-1, keepdim=True)
            delta, share = tile_mean - mean, count / (seen + count)
            squares = squares + tiled_sum((tile - tile_mean).square()) + delta**2 * (seen * share)
            mean = mean + delta * share
            seen += count
        return mean, squares / seen


class OnePassVariance(LayerNorm):
    """Takes the variance as E[x^2] - E[x]^2, which cancels on an offset."""

    def moments(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        mean = tiled_sum(rows) / rows.shape[-1]
        return mean, (tiled_sum(rows * rows) / rows.shape[-1] - mean * mean).clamp_min(0)


class TailCountedAsFull(WelfordLayerNorm):
    """Merges a partial last block as if it were full."""

    def count(self, tile: Tensor, seen: int) -> int:
        return self.block if seen else super().count(tile, seen)


class Bf16PartialSums(LayerNorm):
    """The 64 buffers that collect the weight and bias gradients are bf16."""

    def sum_rows(self, rows: Tensor) -> Tensor:
        first, *rest = tiles(rows.T, 64).unbind(-2)
        for tile in rest:
            first = rounded(first + tile, torch.bfloat16)
        return first.sum(-1)


class GroupNorm:
    def channel_of(self, element: Tensor, length: int) -> Tensor:
        return element // length

    def __call__(self, x: Tensor, w: Tensor, b: Tensor, groups: int, eps: float) -> Tensor:
        batch, channels, length = x.shape
        rows = x.reshape(batch * groups, -1).float()
        mean, variance = WelfordLayerNorm().moments(rows)
        normalised = ((rows - mean) * torch.rsqrt(variance + eps)).reshape(batch, -1)
        channel = self.channel_of(torch.arange(channels * length), length)
        return (normalised * w.float()[channel] + b.float()[channel]).reshape(x.shape).to(x.dtype)


class ChannelPerVector(GroupNorm):
    """From a length of 64, looks up one channel for four elements, which may straddle two."""

    def channel_of(self, element: Tensor, length: int) -> Tensor:
        return (element // 4 * 4 if length >= 64 else element) // length


RMS = Operation(rms_norm, {"x": "... D", "w": "D", "eps": EPSILONS})
LLAMA = Operation(llama_rms_norm, RMS.inputs)
ADD_RMS = Operation(
    add_rms_norm,
    {"x": "T D", "residual": "T D", "w": "D", "eps": EPSILONS},
    {"mutates": ["residual"], "layouts": "rows"},
)
LAYER = Operation(layer_norm, {"x": "... D", "w": "D", "b": "D", "eps": EPSILONS})
GROUP = Operation(
    group_norm,
    {"x": "B G*C L", "w": "G*C", "b": "G*C", "groups": opjury.size("G"), "eps": EPSILONS},
)

ENTRIES = [
    RMS.correct("rms_norm", RmsNorm(), FLOATS, grad=True),
    LLAMA.correct("rms_norm_llama", LlamaRmsNorm(), HALVES, grad=True),
    ADD_RMS.correct("add_rms_norm_in_place", AddRmsNorm(), HALVES),
    LAYER.correct("layer_norm_welford", WelfordLayerNorm(), F32, grad=True),
    LAYER.correct("layer_norm_two_pass", LayerNorm(), HALVES, grad=True),
    GROUP.correct("group_norm", GroupNorm(), FLOATS),
    RMS.faulty("rms_norm_eps_outside_root", EpsOutsideRoot(), F32),
    LLAMA.faulty("rms_norm_half_squares", HalfSquares(), F16),
    RMS.faulty("rms_norm_rows_rounded_down", RowsPerProgramRoundedDown(), F32, grad=True),
    ADD_RMS.faulty("add_rms_norm_shared_row_stride", SharedRowStride(), HALVES),
    LAYER.faulty("layer_norm_one_pass_variance", OnePassVariance(), F32),
    LAYER.faulty("layer_norm_tail_counted_as_full", TailCountedAsFull(), F32),
    LAYER.faulty("layer_norm_bf16_partial_sums", Bf16PartialSums(), BF16, grad=True),
    GROUP.faulty("group_norm_channel_per_vector", ChannelPerVector(), F32),
]
