"""Batched and 8-bit products, and the gradients of products and pools."""

import math

import numpy as np
from kernels import (
    ALL_FLOATS,
    AdaptiveAvgPoolGrad,
    Array,
    AvgPoolGrad,
    ConvGrad,
    ConvTransposeGrad,
    Kernel,
    Matmul,
    MatmulGrad,
    MaxPoolGrad,
    PairSums,
    QlinearConv,
    QlinearMatmul,
    Shape,
    SpatialGrad,
)
from machine import fixed_point


class _SplitDepth(Kernel):
    DTYPES = ALL_FLOATS

    def matmul(self, a: Array, b: Array) -> Array:
        return sum(Kernel.matmul(self, a[..., i::5], b[..., i::5, :]) for i in range(5))


class MatmulSplitK(_SplitDepth, Matmul):
    """Five interleaved parts of K."""


class MatmulGradOneLongSum(MatmulGrad):
    """The matrices that share an operand are laid side by side, for one product."""

    DTYPES = ALL_FLOATS

    def contract(self, left: Array, right: Array, shape: Shape) -> Array:
        if not left.size * right.size:
            return np.zeros(shape)
        own = [1] * (left.ndim - len(shape)) + shape
        axes = [*range(left.ndim - 2)]
        kept = [axis for axis in axes if own[axis] == self.leading[axis]]
        return np.einsum(left, [*axes, 20, 21], right, [*axes, 21, 22], [*kept, 20, 22])

    def results(self) -> list[Array]:
        a, b = (x.swapaxes(-1, -2) for x in self.operands())
        return list(map(self.contract, (self.dy, a), (b, self.dy), self.shapes))


class MatmulGradStoresShares(_SplitDepth, MatmulGrad):
    """As in autograd, each matrix's share is stored before those of a broadcast are added."""

    def unspread(self, gradient: Array, shape: Shape) -> Array:
        return super().unspread(self.stored(gradient), shape)


class QlinearMatmulCompensated(QlinearMatmul):
    """The raw bytes are multiplied, and the zero points come out through row and column sums."""

    def sums(self) -> Array:
        (a, b), a_zero, b_zero = self.operands(), self.parameter("x_zero"), self.parameter("w_zero")
        rows, columns = a.sum(-1, np.int32, keepdims=True), b.sum(-2, np.int32, keepdims=True)
        return self.matmul(a, b) - rows * b_zero - columns * a_zero + a_zero * b_zero * self.k


class QlinearMatmulFixedPoint(QlinearMatmul):
    """A multiplier of 31 bits, and one rounding shift, which takes ties upwards."""

    def rescaled(self, sums: Array) -> Array:
        x, w, y = (self.parameter(f"{name}_scale").astype(np.float64) for name in "xwy")
        return fixed_point(sums, x * w / y, 31)


class QlinearMatmulReducedRange(PairSums, QlinearMatmul):
    """Pairs of products saturate in 16 bits, which its precision class says."""

    CONTRACT = "precision=reduced_range"


class QlinearConvReducedRange(PairSums, QlinearConv):
    """Pairs of products saturate in 16 bits, which its precision class says."""

    CONTRACT = "precision=reduced_range"


class QlinearConvThroughReals(QlinearConv):
    """As in oneDNN, the sum and bias become reals, and rounding follows the zero point."""

    def requantised(self, sums: Array) -> Array:
        scale, bias = self.parameter("x_scale") * self.parameter("w_scale"), self.bias()
        real = (sums - bias).astype(np.float32) * scale + bias.astype(np.float32) * scale
        y = real * (1 / self.parameter("y_scale")) + self.parameter("y_zero").astype(np.float32)
        return np.rint(y.clip(*self.limits()))


class QlinearConvMagicNumber(QlinearConv):
    """As in XNNPACK, the value is clamped, and rounded by adding 1.5 times 2^23."""

    def requantised(self, sums: Array) -> Array:
        zero, (low, high) = int(self.parameters["y_zero"]), self.limits()
        biased = self.rescaled(sums).clip(low - zero, high - zero) + np.float32(12582912)
        return biased.view(np.int32) - (0x4B400000 - zero)


class QlinearConvTiesAwayFromZero(QlinearConv):
    """Ties are rounded away from 0."""

    def round(self, x: Array) -> Array:
        return np.trunc(x.astype(np.float64) + np.copysign(0.5, x))


class _Atomics(SpatialGrad):
    DTYPES = ALL_FLOATS

    def add_at(self, dx: Array, offsets: Array, shares: Array) -> None:
        order = np.random.permutation(offsets.size)
        shares = np.broadcast_to(shares, (*dx.shape[:2], *offsets.shape))
        flat = shares.reshape(*dx.shape[:2], offsets.size)
        super().add_at(dx, offsets.ravel()[order], flat[..., order])


class ConvGradByImage(_Atomics, ConvGrad):
    """col2im in a random order, and dW an image at a time."""

    def correlate(self, a: Array, b: Array) -> Array:
        return self.matmul(a, b.swapaxes(2, 3)).sum(0)


class TransposeGradSplitK(_SplitDepth, ConvTransposeGrad):
    """Five interleaved parts of each sum."""


class MaxPoolGradLastTie(_Atomics, MaxPoolGrad):
    """The last of the tied places takes all."""

    def portions(self, winners: Array) -> Array:
        return super().portions(winners[:, :, ::-1])[:, :, ::-1]


class MaxPoolGradSharedTies(_Atomics, MaxPoolGrad):
    """The tied places share equally."""

    def portions(self, winners: Array) -> Array:
        return winners / winners.sum(-2, keepdims=True).clip(1)


class MaxPoolGradAnyTie(_Atomics, MaxPoolGrad):
    """One of the tied places, by chance, takes all."""

    def portions(self, winners: Array) -> Array:
        lots = winners * (1 + np.random.random(winners.shape))
        return super().portions(winners & (lots == lots.max(-2, keepdims=True)))


class AvgPoolGradByReciprocal(_Atomics, AvgPoolGrad):
    """dY is multiplied by the reciprocal of the divisor, and added in a random order."""

    def shares(self) -> Array:
        return self.dy_planes() * (1 / self.divisors().astype(self.dy.dtype))


class AdaptiveGradDividesByAxis(_Atomics, AdaptiveAvgPoolGrad):
    """dY is divided by the cell's size along each axis in turn."""

    def shares(self) -> Array:
        shares = self.dy.reshape(self.batch, self.channels, *self.outs)
        for axis, (starts, stops) in enumerate(map(self.cells, self.sizes, self.outs), 2):
            shares = (shares.swapaxes(axis, -1) / (stops - starts).astype(shares.dtype)).swapaxes(
                axis, -1
            )
        return shares.reshape(self.batch, self.channels, math.prod(self.outs))
