"""The 8-bit products."""

import numpy as np
from kernels import Array, PairSums, QlinearConv, QlinearMatmul
from kernels.windows import OUTSIDE
from machine import fixed_point


class QlinearConvPadsEndWithZero(QlinearConv):
    """The padding after a row is 0, and not the zero point."""

    def windows(self, padding: float = 0) -> Array:
        *outer, last = (self.positions(axis) for axis in self.axes)
        ones = np.ones([int(np.prod([p.shape[i] for p in outer])) for i in (0, 1)], np.int32)
        return super().windows() - np.kron(ones, last >= self.sizes[-1]) * self.parameter("x_zero")


class QlinearConvDepthwisePadsWithZero(QlinearConv):
    """The path for 3x3 depthwise layers of 16 channels or more pads with 0."""

    HARD = True

    def windows(self, padding: float = 0) -> Array:
        is_depthwise = self.shapes[1][1:] == [1, 3, 3] and self.maps == self.group >= 16
        return super().windows(-int(self.parameters["x_zero"]) * is_depthwise)


class QlinearConvPaddingInWeightCompensation(QlinearConv):
    """The sum of X that the weights' zero point multiplies skips the padding."""

    HARD = True

    def convolve(self) -> Array:
        skipped = (self.offsets() == OUTSIDE).sum(0) * self.group_inputs * self.parameter("x_zero")
        return super().convolve() + self.weight_zeros().reshape(-1, 1) * skipped


class QlinearConvScalesOfFirstGroup(QlinearConv):
    """Every group uses the first group's scales."""

    def multiplier(self) -> Array:
        return np.resize(super().multiplier()[: self.group_outputs], self.maps)


class QlinearConvFirstZeroPoint(QlinearConv):
    """Every channel uses the first channel's zero point."""

    def weight_zeros(self) -> Array:
        return self.parameter("w_zero")[:1]


class QlinearConvBiasRoundedApart(QlinearConv):
    """The bias is requantised by itself, and then added."""

    def rescaled(self, sums: Array) -> Array:
        return super().rescaled(sums - self.bias()) + np.rint(super().rescaled(self.bias()))


class QlinearConvBiasOf24Bits(QlinearConv):
    """The bias is packed into 24 bits."""

    HARD = True

    def bias(self) -> Array:
        return super().bias() << 8 >> 8


class QlinearConvSymmetricRange(QlinearConv):
    """An i8 result saturates at -127."""

    def limits(self) -> tuple[int, int]:
        low, high = super().limits()
        return max(low, -127), high


class QlinearConvPackWraps(QlinearConv):
    """The rounded value is cut to 16 bits before it saturates."""

    HARD = True

    def round(self, x: Array) -> Array:
        return super().round(x).astype(np.int64).astype(np.int16)


class QlinearConvWeightsCentredInBytes(QlinearConv):
    """The weights less their zero point are packed as i8."""

    def weights(self) -> Array:
        return super().weights().astype(np.int8).astype(np.int32)


class QlinearConvRoundsTwice(QlinearConv):
    """A fixed-point product is rounded, and so is the shift that follows it."""

    def rescaled(self, sums: Array) -> Array:
        fraction, exponent = np.frexp(self.multiplier().astype(np.float64))
        product = np.floor(sums * np.ldexp(fraction, exponent.clip(0)) + 0.5)
        return np.floor(np.ldexp(product, exponent.clip(None, 0)) + 0.5)


class QlinearMatmulSaturatesPairs(PairSums, QlinearMatmul):
    """Pairs of products saturate in 16 bits, and no precision class says so."""


class QlinearMatmulAddsHalfAndTruncates(QlinearMatmul):
    """Rounding adds a half and truncates, which is wrong below 0."""

    def round(self, x: Array) -> Array:
        return np.trunc(x + 0.5)


class QlinearMatmulShortMultiplier(QlinearMatmul):
    """The fixed-point multiplier has 15 bits."""

    HARD = True

    def rescaled(self, sums: Array) -> Array:
        return fixed_point(sums, self.multiplier(), 15)


class QlinearMatmulMultiplierBelowOne(QlinearMatmul):
    """The fixed-point multiplier has no left shift, and so stays below 1."""

    def multiplier(self) -> Array:
        return super().multiplier().clip(None, 1)


class QlinearMatmulSaturatesBeforeZeroPoint(QlinearMatmul):
    """The value saturates as i8 before Y's zero point is added."""

    def round(self, x: Array) -> Array:
        return super().round(x).clip(-128, 127)


class QlinearMatmulShortColumnSums(QlinearMatmul):
    """The column sums of B, which A's zero point multiplies, wrap in 16 bits."""

    HARD = True

    def sums(self) -> Array:
        columns = self.operands()[1].sum(-2, keepdims=True)
        return super().sums() + (columns - columns.astype(np.int16)) * self.parameter("x_zero")


class QlinearMatmulColumnSumsOfFirstMatrix(QlinearMatmul):
    """The column sums of B's first matrix serve the whole batch."""

    def sums(self) -> Array:
        columns = self.operands()[1].sum(-2, keepdims=True)
        first = columns[(slice(1),) * len(self.leading)]
        return super().sums() + (columns - first) * self.parameter("x_zero")


class QlinearMatmulPaddedDepthPast1024(QlinearMatmul):
    """Past 1,024, the product of the zero points is counted for K rounded up to 4."""

    HARD = True

    def sums(self) -> Array:
        padding = -self.k % 4 if self.k > 1024 else 0
        return super().sums() + padding * self.parameter("x_zero") * self.parameter("w_zero")


class QlinearMatmulLastStepPast4096(QlinearMatmul):
    """Past 4,096, an odd K loses its last step."""

    HARD = True

    def matmul(self, a: Array, b: Array) -> Array:
        depth = self.k // 2 * 2 if self.k > 4096 else self.k
        return super().matmul(a[..., :depth], b[..., :depth, :])


class QlinearMatmulScalesPast256(QlinearMatmul):
    """Every panel of 256 columns reads the first panel's scales."""

    HARD = True

    def multiplier(self) -> Array:
        return np.resize(super().multiplier()[:256], self.n)


class QlinearMatmulEmptySumIsZero(QlinearMatmul):
    """With K = 0 the output is cleared to 0, and not to its zero point."""

    def requantised(self, sums: Array) -> Array:
        return super().requantised(sums) * (self.k > 0)
