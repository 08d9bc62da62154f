"""Softmax and log-softmax over the last axis."""

import math

import opjury
import torch
import torch.nn.functional as F
from differentiable import Differentiable, Values
from entry import F32, FLOATS, HALVES, Operation
from tiling import fast_exp, tiled_sum
from torch import Tensor


def softmax(x: Tensor) -> Tensor:
    return torch.softmax(x.float(), dim=-1).to(x.dtype)


def log_softmax(x: Tensor) -> Tensor:
    return F.log_softmax(x, dim=-1)


def finite_shift(maximum: Tensor) -> Tensor:
    """Avoids -inf minus -inf while everything seen so far is masked."""
    return maximum.masked_fill(maximum == -math.inf, 0.0)


class Softmax(Differentiable):
    initial_maximum = -math.inf
    block = 1024

    def shift(self, maximum: Tensor) -> Tensor:
        return finite_shift(maximum)

    def statistics(self, h: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's maximum, and its sum of exponentials below that, in one pass."""
        maximum, total = torch.tensor(self.initial_maximum), torch.zeros(())
        for tile in h.split(self.block, -1):
            previous, maximum = maximum, torch.maximum(maximum, tile.amax(-1, keepdim=True))
            shift = self.shift(maximum)
            total = total * fast_exp(previous - shift) + tiled_sum(fast_exp(tile - shift))
        return maximum, total

    def forward(self, x: Tensor) -> Values:
        h = x.float()
        maximum, total = self.statistics(h)
        y = (fast_exp(h - maximum) * total.reciprocal()).to(x.dtype)
        return y, y

    def backward(self, grad: Tensor, y: Tensor) -> Values:
        dy, p = grad.float(), y.float()
        return ((p * (dy - tiled_sum(dy * p))).to(y.dtype),)


class MaximumStartsAtZero(Softmax):
    """The running maximum starts at 0, so a very negative row underflows."""

    initial_maximum = 0.0


class MaskedFirstBlock(Softmax):
    """A row whose first block is wholly masked becomes NaN."""

    block = 64

    def shift(self, maximum: Tensor) -> Tensor:
        return maximum


class LogSoftmax(Softmax):
    def log_probabilities(self, h: Tensor) -> Tensor:
        maximum, total = self.statistics(h)
        return h - maximum - total.log()

    def sum_gradient(self, dy: Tensor) -> Tensor:
        return tiled_sum(dy)

    def forward(self, x: Tensor) -> Values:
        y = self.log_probabilities(x.float()).to(x.dtype)
        return y, y

    def backward(self, grad: Tensor, y: Tensor) -> Values:
        dy = grad.float()
        return ((dy - fast_exp(y.float()) * self.sum_gradient(dy)).to(y.dtype),)


class LogOfQuotient(LogSoftmax):
    """Takes the logarithm of the probability, which is -inf once that underflows."""

    def log_probabilities(self, h: Tensor) -> Tensor:
        maximum, total = self.statistics(h)
        return torch.log(fast_exp(h - maximum) / total)


class SingleBlockBackward(LogSoftmax):
    """The backward pass sums only the first 4096 columns of the gradient."""

    def sum_gradient(self, dy: Tensor) -> Tensor:
        return tiled_sum(dy[..., :4096])


SOFTMAX = Operation(softmax, {"x": "... N"})
MASKED = Operation(softmax, {"x": opjury.tensor("M N", also=[-math.inf])})
LOG_SOFTMAX = Operation(log_softmax, {"x": "... N"})

ENTRIES = [
    MASKED.correct("softmax_masked", Softmax(), FLOATS),
    SOFTMAX.correct("softmax_saved_output", Softmax(), HALVES, grad=True),
    LOG_SOFTMAX.correct("log_softmax", LogSoftmax(), F32, grad=True),
    SOFTMAX.faulty("softmax_maximum_starts_at_zero", MaximumStartsAtZero(), F32),
    MASKED.faulty("softmax_masked_first_block", MaskedFirstBlock(), HALVES),
    LOG_SOFTMAX.faulty("log_softmax_log_of_quotient", LogOfQuotient(), HALVES),
    LOG_SOFTMAX.faulty("log_softmax_single_block_backward", SingleBlockBackward(), F32, grad=True),
]
