"""Softmax and its gradient."""

import numpy as np
from kernels import HALVES, Array, Softmax, SoftmaxGrad
from machine import keep_bits, sum_in_steps


class SoftmaxPadsPeakWithZero(Softmax):
    """Past 32 elements, the lanes after a row's end hold 0 while its maximum is taken."""

    HARD = True

    def peak(self, x: Array) -> Array:
        is_padded = self.length > 32 and self.length % 32
        return np.maximum(super().peak(x), 0 if is_padded else -np.inf)


class SoftmaxStaleSumPast4096(Softmax):
    """The sum of the first 4,096 elements is not rescaled when a later one is larger."""

    HARD = True

    def statistics(self, x: Array) -> tuple[Array, Array]:
        peak, first = self.peak(x), x[..., :4096]
        early = np.nan_to_num(self.exp(first - self.peak(first)))
        return peak, self.row_sum(early) + self.row_sum(self.exp(x[..., 4096:] - peak))


class SoftmaxHiddenFirstBlock(Softmax):
    """A first block of 1,024 that is all -inf makes the running sum NaN."""

    HARD = True

    def statistics(self, x: Array) -> tuple[Array, Array]:
        peak, total = super().statistics(x)
        return peak, np.where(self.peak(x[..., :1024]) == -np.inf, np.nan, total)


class SoftmaxPeakOfFirst8192(Softmax):
    """The maximum is taken over one block of 8,192, which is harmless until `exp` overflows."""

    HARD = True

    def peak(self, x: Array) -> Array:
        first = super().peak(x[..., :8192])
        return np.where(first == -np.inf, super().peak(x), first)


class SoftmaxLogOfWeights(Softmax):
    """The logarithm is taken of the weights, which may have underflowed."""

    def normalise(self, x: Array, peak: Array, total: Array) -> Array:
        weights = self.exp(x - peak) / total
        return np.log(weights) if self.log else weights


class SoftmaxHalfSumBetweenBlocks(Softmax):
    """The sum is stored in 16 bits after each 256 elements."""

    DTYPES = HALVES
    HARD = True

    def total(self, terms: Array) -> Array:
        return sum_in_steps(terms, self.stored, 256)


class SoftmaxFiniteMask(Softmax):
    """-inf is read as -10,000."""

    HARD = True

    def load(self, x: Array) -> Array:
        return x if self.log else np.where(x == -np.inf, -1e4, x)


class SoftmaxInnerColumnsPast64(Softmax):
    """Along an outer axis, the columns after the last whole 64 use an earlier column's sum."""

    HARD = True

    def statistics(self, x: Array) -> tuple[Array, Array]:
        peak, total = super().statistics(x)
        columns = self.shapes[0][-1]
        if self.axis < x.ndim - 1 and columns > 64:
            index = np.arange(columns)
            total = total.take(np.where(index < columns // 64 * 64, index, index - 64), self.axis)
        return peak, total


class SoftmaxGradZeroAtHidden(SoftmaxGrad):
    """With `log`, an element of -inf gets 0, and not its dY."""

    def backward(self, y: Array, dy: Array) -> Array:
        return np.where(y == -np.inf, 0, super().backward(y, dy))


class SoftmaxGradTailPast1024(SoftmaxGrad):
    """Past 1,024 elements, the row's dot product takes only whole vectors of 8."""

    HARD = True

    def correction(self, terms: Array) -> Array:
        return super().correction(
            terms[..., : self.length // 8 * 8 if self.length > 1024 else None]
        )


class SoftmaxGradOneBlockOf8192(SoftmaxGrad):
    """The row's dot product ends after 8,192 elements."""

    HARD = True

    def correction(self, terms: Array) -> Array:
        return super().correction(terms[..., :8192])


class SoftmaxGradHalfSum(SoftmaxGrad):
    """The row's dot product is added up in 16 bits, 16 elements at a time."""

    DTYPES = HALVES
    HARD = True

    def correction(self, terms: Array) -> Array:
        return sum_in_steps(terms[..., None], self.stored, 16)


class SoftmaxGradSkipsSmallWeights(SoftmaxGrad):
    """Weights below 1e-12 count as 0."""

    def backward(self, y: Array, dy: Array) -> Array:
        return super().backward(y if self.log else np.where(y < 1e-12, 0, y), dy)


class SoftmaxGradSavesHalfOutput(SoftmaxGrad):
    """An f32 output is saved with the 11 bits of f16."""

    def forward(self) -> Array:
        return keep_bits(super().forward(), 10)
