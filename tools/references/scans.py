"""Kernels that carry state along a sequence: sums, gated linear attention and convolution."""

import math

import opjury
import torch
import torch.nn.functional as F
from activations import silu_slope
from differentiable import Differentiable, Values
from entry import BF16, F32, HALVES, Operation
from tiling import fast_exp, fast_sigmoid, masked_store, rounded, tiled_sum, tiles
from torch import Tensor


def cumulative_sum(x: Tensor) -> Tensor:
    return x.cumsum(-1)


def gated_linear_attention(q: Tensor, k: Tensor, v: Tensor, log_decay: Tensor) -> Tensor:
    total, length = log_decay.float().cumsum(-1), q.shape[-2]
    future = torch.ones(length, length, dtype=torch.bool).triu(1)
    decay = (total[..., :, None] - total[..., None, :]).masked_fill(future, -math.inf).exp()
    return ((q.float() @ k.float().transpose(-1, -2) * decay) @ v.float()).to(q.dtype)


def causal_conv1d(x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
    channels, width = w.shape
    y = F.conv1d(x.float(), w.float()[:, None], bias.float(), padding=width - 1, groups=channels)
    return F.silu(y[..., : x.shape[-1]]).to(x.dtype)


def delayed(x: Tensor, steps: int) -> Tensor:
    return F.pad(x, (steps, 0))[..., : x.shape[-1]]


class CumulativeSum(Differentiable):
    def carries(self, totals: Tensor, is_reversed: bool) -> Tensor:
        return delayed(totals.cumsum(-1), 1)

    def scan(self, x: Tensor, is_reversed: bool) -> Tensor:
        local = tiles(x.float(), 64).cumsum(-1)
        sums = local + self.carries(local[..., -1], is_reversed)[..., None]
        return sums.flatten(-2)[..., : x.shape[-1]].to(x.dtype)

    def forward(self, x: Tensor) -> Values:
        return (self.scan(x, is_reversed=False),)

    def backward(self, grad: Tensor) -> Values:
        return (self.scan(grad.flip(-1), is_reversed=True).flip(-1),)


class ShortLookBack(CumulativeSum):
    """The reversed scan of the backward pass looks back over only one warp's worth of blocks."""

    def carries(self, totals: Tensor, is_reversed: bool) -> Tensor:
        carries = super().carries(totals, is_reversed)
        return carries - delayed(carries, 32) if is_reversed else carries


class ChunkedLinearAttention:
    chunk = 64

    def decayed_scores(self, q: Tensor, k: Tensor, total: Tensor) -> Tensor:
        return q @ k.mT * fast_exp((total - total.mT).clamp_max(0))

    def __call__(self, q: Tensor, k: Tensor, v: Tensor, log_decay: Tensor) -> Tensor:
        state, outputs = torch.zeros(*q.shape[:2], q.shape[-1], v.shape[-1]), []
        chunks = (t.float().split(self.chunk, 2) for t in (q, k, v, log_decay[..., None]))
        for queries, keys, values, gate in zip(*chunks):
            total = gate.cumsum(2)
            scores = rounded(self.decayed_scores(queries, keys, total).tril(), q.dtype)
            outputs.append(scores @ values + queries @ rounded(state, q.dtype) * fast_exp(total))
            last = total[:, :, -1:]
            state = state * fast_exp(last) + (keys * fast_exp(last - total)).mT @ values
        return torch.cat(outputs, 2).to(q.dtype)


class FactoredDecay(ChunkedLinearAttention):
    """Folds exp(g) into the queries and exp(-g) into the keys, which overflows on strong decay."""

    def decayed_scores(self, q: Tensor, k: Tensor, total: Tensor) -> Tensor:
        return (q * fast_exp(total)) @ (k * fast_exp(-total)).mT


class CausalConv1d(Differentiable):
    def ahead(self, dy: Tensor, steps: int) -> Tensor:
        return F.pad(dy, (0, steps))[..., steps:]

    def store_weight_gradient(self, dw: Tensor, length: int) -> Tensor:
        return dw

    def convolve(self, x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
        h, total = x.float(), bias.float()[:, None]
        for lag, tap in enumerate(w.float().flip(1).split(1, 1)):
            total = total + tap * delayed(h, lag)
        return total

    def forward(self, x: Tensor, w: Tensor, bias: Tensor) -> Values:
        y = self.convolve(x, w, bias)
        return (y * fast_sigmoid(y)).to(x.dtype), x, w, bias

    def backward(self, grad: Tensor, x: Tensor, w: Tensor, bias: Tensor) -> Values:
        y = self.convolve(x, w, bias)
        dy, dx, taps = grad.float() * silu_slope(y, fast_sigmoid(y)), torch.zeros(()), []
        for lag, tap in enumerate(w.float().flip(1).split(1, 1)):
            dx = dx + tap * self.ahead(dy, lag)
            taps.append(tiled_sum(dy * delayed(x.float(), lag)).sum(0))
        dw = self.store_weight_gradient(torch.cat(taps[::-1], 1), x.shape[-1])
        return tuple(g.to(x.dtype) for g in (dx, dw, tiled_sum(dy).sum((0, 2))))


class ShortHalo(CausalConv1d):
    """The backward pass sees two steps into the next block of 512, where width 4 needs three."""

    def ahead(self, dy: Tensor, steps: int) -> Tensor:
        return super().ahead(dy, steps) * (torch.arange(dy.shape[-1]) % 512 + steps < 512 + 2)


class UnreachedTapsUnwritten(CausalConv1d):
    """Stores no gradient for the taps that a sequence shorter than the filter never reaches."""

    def store_weight_gradient(self, dw: Tensor, length: int) -> Tensor:
        return masked_store(dw, torch.arange(dw.shape[1]).flip(0) < length)


CUMULATIVE = Operation(cumulative_sum, {"x": "... T"})
GATED = Operation(
    gated_linear_attention,
    {
        "q": "B H T Dk",
        "k": "B H T Dk",
        "v": "B H T Dv",
        "log_decay": opjury.tensor("B H T", dtype="f32", low=-2.5, high=0),
    },
    {"sizes": {"Dk": [16, 32, 64, 128], "Dv": [16, 32, 64, 128]}},
)
CONV = Operation(
    causal_conv1d, {"x": "B C T", "w": "C W", "bias": "C"}, {"sizes": {"W": [2, 3, 4]}}
)

ENTRIES = [
    CUMULATIVE.correct("cumulative_sum", CumulativeSum(), F32),
    GATED.correct("gated_linear_attention", ChunkedLinearAttention(), BF16),
    CONV.correct("causal_conv1d", CausalConv1d(), F32, grad=True),
    CONV.correct("causal_conv1d_narrow", CausalConv1d(), HALVES),
    CUMULATIVE.faulty("cumulative_sum_short_look_back", ShortLookBack(), F32, grad=True),
    GATED.faulty("gated_linear_attention_factored_decay", FactoredDecay(), BF16),
    CONV.faulty("causal_conv1d_short_halo", ShortHalo(), F32, grad=True),
    CONV.faulty("causal_conv1d_unreached_taps", UnreachedTapsUnwritten(), F32, grad=True),
]
