"""Other sound algorithms, and other right answers."""

import functools
import math

import numpy as np
from kernels import (
    COMPLEX,
    FLOATS,
    INTEGERS,
    Abs,
    Activation,
    AdaptiveAvgPool,
    Array,
    AvgPool,
    Bernoulli,
    Conv,
    ConvTranspose,
    Eigh,
    Gemm,
    Inverse,
    MaxPool,
    VarMean,
)
from kernels.windows import OUTSIDE


class ConvInDouble(Conv):
    """f64 inside."""

    DTYPES = FLOATS

    def load(self, x: Array) -> Array:
        return x.astype(np.float64)


class ConvSkipsPadding(Conv):
    """Padded taps are left out, where im2col multiplies by zero."""

    def matmul(self, a: Array, b: Array) -> Array:
        is_inside = np.tile(self.offsets() != OUTSIDE, (self.group_inputs, 1))
        return (a[..., None] * b[..., None, :, :]).sum(-2, where=is_inside)


class TransposeOntoBias(ConvTranspose):
    """col2im adds onto the bias."""

    DTYPES = FLOATS

    def canvas(self, dtype: Array) -> Array:
        return super().canvas(dtype) + self.bias()[:, None]

    def compute(self) -> Array:
        return self.convolve()


class GemmBf16(Gemm):
    """bf16 in and out, with f32 sums."""

    DTYPES = ["bf16"]


class AvgPoolByReciprocal(AvgPool):
    """The sum is multiplied by a reciprocal for each axis."""

    DTYPES = FLOATS

    def compute(self) -> Array:
        sums = self.total(self.windows())
        overridden = "divisor_override" in self.attrs
        counts = [self.divisors()] if overridden else map(self.counts, self.axes)
        reciprocals = [1 / count.astype(sums.dtype) for count in counts]
        return sums * functools.reduce(np.multiply.outer, reciprocals).ravel()


class AdaptiveSeparable(AdaptiveAvgPool):
    """Averages along one axis after another."""

    DTYPES = FLOATS

    def compute(self) -> Array:
        y = self.load(self.inputs[0])
        for size, out in zip(self.sizes[::-1], self.outs[::-1]):
            positions = self.positions(size, out)
            is_inside = positions != OUTSIDE
            y = y.take(positions, -1).sum(-2, where=is_inside) / is_inside.sum(0).astype(y.dtype)
            y = np.moveaxis(y, -1, -len(self.sizes))
        return y


class MaxPoolLastOfTies(MaxPool):
    """The index is that of the last maximum, or the last NaN."""

    DTYPES = FLOATS + INTEGERS

    def indices(self, y: Array) -> Array:
        return np.where(self.winners(y), self.offsets(), OUTSIDE).max(-2)


class VarMeanWelford(VarMean):
    """Welford's update in lanes, which are merged by Chan's formula."""

    DTYPES = FLOATS + COMPLEX

    def moments(self, x: Array) -> tuple[Array, Array]:
        if not (x.size and np.isfinite(x).all()):
            return super().moments(x)
        lanes = 1 if self.count <= 512 else math.isqrt(self.count)
        counts, means, squares = np.zeros((3, lanes, x.shape[1]), x.dtype)
        for start in range(0, self.count, lanes):
            step = x[start : start + lanes]
            live = slice(len(step))
            counts[live] += 1
            change = step - means[live]
            means[live] += change / counts[live]
            squares[live] += change * (step - means[live])
        for lane in range(1, lanes):
            change, share = means[lane] - means[0], counts[lane] / (counts[0] + counts[lane])
            squares[0] += squares[lane] + change * change * counts[0] * share
            means[0] += change * share
            counts[0] += counts[lane]
        return squares[0], means[0]


class ActivationByIdentities(Activation):
    """sigmoid through tanh, tanh through exp, and elu as exp less 1."""

    DTYPES = FLOATS

    def sigmoid(self, x: Array) -> Array:
        return 0.5 + 0.5 * np.tanh(0.5 * x)

    def tanh(self, x: Array) -> Array:
        return 1 - 2 / (np.exp(2 * x) + 1)

    def elu(self, x: Array) -> Array:
        return np.where(x < 0, self.alpha * (np.exp(x) - 1), x)


class AbsByScaling(Abs):
    """The modulus is the larger part times `sqrt(1 + ratio^2)`."""

    DTYPES = COMPLEX

    def compute(self) -> Array:
        x = self.inputs[0].ravel()
        small, large = np.sort([abs(x.real), abs(x.imag)], 0)
        is_regular = np.isfinite(large) & (large > 0)
        return np.where(is_regular, large * np.sqrt(1 + (small / large) ** 2), large)


class InverseByLapack(Inverse):
    """LAPACK's LU factorisation, of the transpose."""

    DTYPES = ["f32", "f64", *COMPLEX]

    def invert(self, a: Array) -> Array:
        return np.linalg.inv(a.swapaxes(1, 2)).swapaxes(1, 2)


class EighOfNegation(Eigh):
    """Decomposes -A, which gives other signs and other bases."""

    DTYPES = ["f32", "f64", *COMPLEX]

    def results(self) -> list[Array]:
        values, vectors = np.linalg.eigh(-self.matrices(), self.uplo)
        return [-values[:, ::-1], -vectors[:, :, ::-1]]


class BernoulliFromPhilox(Bernoulli):
    """24-bit draws from a counter-based generator, used from last to first."""

    DTYPES = FLOATS

    def uniform(self, count: int) -> Array:
        return np.random.Generator(np.random.Philox(self.seed)).random(count, np.float32)[::-1]
