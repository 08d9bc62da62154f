"""The gradients of the convolutions and pools, which scatter where the forward pass gathers."""

import math

import numpy as np

from .base import Array, Gradient
from .convolutions import Conv, Convolution, ConvTranspose
from .pools import AdaptiveAvgPool, AvgPool, MaxPool, Pool
from .windows import OUTSIDE, Spatial, gather


class SpatialGrad(Gradient, Spatial):
    def dy_planes(self) -> Array:
        """dY as [batch, channel, cell]."""
        channels, *sizes = self.dy.shape[len(self.leading) :]
        return self.dy.reshape(self.batch, channels, math.prod(sizes))

    def add_at(self, dx: Array, offsets: Array, shares: Array) -> None:
        np.add.at(dx, (..., offsets), shares)

    def scatter(self, shares: Array, offsets: Array) -> Array:
        """Adds up [batch, channel, tap, window] in X's planes. An extra cell is the padding."""
        dx = np.zeros((self.batch, self.channels, math.prod(self.sizes) + 1), shares.dtype)
        self.add_at(dx, offsets, shares)
        return dx[..., :-1]


class ConvolutionGrad(SpatialGrad, Convolution):
    def by_group(self, x: Array) -> Array:
        """[batch, group, the rest, the last axis]."""
        return x.reshape(len(x), self.group, math.prod(x.shape[1:-1]) // self.group, x.shape[-1])

    def correlate(self, a: Array, b: Array) -> Array:
        """The product of two arrays from `by_group`, over the batch and their last axis."""
        a, b = (np.moveaxis(x, 0, 2).reshape(*x.shape[1:3], len(x) * x.shape[3]) for x in (a, b))
        return self.matmul(a, b.swapaxes(1, 2))

    def input_gradient(self) -> Array:
        raise NotImplementedError

    def weight_gradient(self) -> Array:
        raise NotImplementedError

    def bias_gradient(self) -> Array:
        return self.row_sum(self.dy_planes().swapaxes(0, 1).reshape(self.maps, -1))

    def results(self) -> list[Array]:
        return [self.input_gradient(), self.weight_gradient(), self.bias_gradient()]


class ConvGrad(ConvolutionGrad, Conv):
    OP = "conv_grad"

    def input_gradient(self) -> Array:
        columns = self.matmul(self.weights().swapaxes(1, 2), self.by_group(self.dy_planes()))
        shares = columns.reshape(self.batch, self.channels, self.taps, self.cells)
        return self.scatter(shares, self.offsets())

    def weight_gradient(self) -> Array:
        return self.correlate(self.by_group(self.dy_planes()), self.by_group(self.windows()))


class ConvTransposeGrad(ConvolutionGrad, ConvTranspose):
    OP = "conv_transpose_grad"

    def dy_columns(self) -> Array:
        return self.by_group(gather(self.dy_planes(), self.offsets(), 0))

    def input_gradient(self) -> Array:
        return self.matmul(self.weights().swapaxes(1, 2), self.dy_columns())

    def weight_gradient(self) -> Array:
        return self.correlate(self.by_group(self.planes()), self.dy_columns())


class MaxPoolGrad(SpatialGrad, MaxPool):
    OP = "max_pool_grad"
    ATTRIBUTES = Pool.ATTRIBUTES

    def portions(self, winners: Array) -> Array:
        """How much of its window's dY each tap gets."""
        return winners & (winners.cumsum(-2) == 1)

    def results(self) -> list[Array]:
        portions = self.portions(self.winners(self.compute())).astype(self.dy.dtype)
        shares = np.where(portions != 0, portions * self.dy_planes()[:, :, None], 0)
        return [self.scatter(shares, self.offsets())]


class AvgPoolGrad(SpatialGrad, AvgPool):
    OP = "avg_pool_grad"

    def shares(self) -> Array:
        return self.dy_planes() / self.divisors().astype(self.dy.dtype)

    def compute(self) -> Array:
        return self.scatter(self.shares()[:, :, None], self.offsets())


class AdaptiveAvgPoolGrad(SpatialGrad, AdaptiveAvgPool):
    OP = "adaptive_avg_pool_grad"

    def divisors(self) -> Array:
        return (self.offsets() != OUTSIDE).sum(0)

    def shares(self) -> Array:
        return self.dy_planes() / self.divisors().astype(self.dy.dtype)

    def compute(self) -> Array:
        return self.scatter(self.shares()[:, :, None], self.offsets())
