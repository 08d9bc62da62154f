"""The two norms and their gradients."""

import numpy as np
from kernels import HALVES, Array, LayerNorm, LayerNormGrad, RmsNorm, RmsNormGrad
from machine import LEFTOVER, keep_bits, sum_in_steps


class LayerNormOnePass(LayerNorm):
    """The variance is the mean of the squares less the square of the mean, and at least 0."""

    def variance(self, x: Array) -> Array:
        variance = (self.mean(x * x) - self.mean(x) ** 2).clip(0)
        return np.where(np.isfinite(variance), variance, super().variance(x))


class LayerNormOnePassWhenLong(LayerNormOnePass):
    """The same, only for rows of over 1,024."""

    HARD = True

    def variance(self, x: Array) -> Array:
        return super().variance(x) if self.length > 1024 else LayerNorm.variance(self, x)


class LayerNormEpsilonOutsideRoot(LayerNorm):
    """`epsilon` is added to the deviation."""

    def inverse_deviation(self, x: Array) -> Array:
        return 1 / (np.sqrt(self.variance(x)) + np.float32(self.epsilon))


class LayerNormPaddingInVariance(LayerNorm):
    """Past 1,024 elements, the zeros that fill the last vector of 8 count in the variance."""

    HARD = True

    def variance(self, x: Array) -> Array:
        padding = -self.length % 8 if self.length > 1024 else 0
        return super().variance(x) + self.mean(x) ** 2 * np.float32(padding / self.length)


class LayerNormMergeForgetsMeans(LayerNorm):
    """Blocks of 4,096 are merged without the distance between their means."""

    HARD = True

    def variance(self, x: Array) -> Array:
        if not x.size:
            return super().variance(x)
        blocks = np.split(x, range(4096, self.length, 4096), -1)
        return self.mean(np.hstack([b - b.mean(-1, keepdims=True) for b in blocks]) ** 2)


class LayerNormHalfMean(LayerNorm):
    """The mean is stored in 16 bits before it is subtracted."""

    DTYPES = HALVES

    def centred(self, x: Array) -> Array:
        return x - self.stored(self.mean(x))


class LayerNormBiasPast8192(LayerNorm):
    """Every block of 8,192 reads the first block's bias."""

    HARD = True

    def bias(self) -> Array:
        return np.resize(np.ravel(super().bias())[:8192], self.length)


class RmsNormHalfSquares(RmsNorm):
    """A square past the range of f16 is infinite."""

    DTYPES = ["f16"]

    def mean(self, x: Array) -> Array:
        return super().mean(np.where(x >= 65520, np.inf, x))


class RmsNormEpsilonAsFloor(RmsNorm):
    """`epsilon` is the least mean square, and is not added."""

    def inverse_deviation(self, x: Array) -> Array:
        return 1 / np.sqrt(self.variance(x).clip(self.epsilon))


class RmsNormHalfEpsilon(RmsNorm):
    """`epsilon` is passed as f16."""

    DTYPES = ["f16"]

    def inverse_deviation(self, x: Array) -> Array:
        return 1 / np.sqrt(self.variance(x) + np.float16(self.epsilon))


class RmsNormDividesByPaddedLength(RmsNorm):
    """Past 1,024 elements, the divisor is rounded up to a multiple of 8."""

    HARD = True

    def mean(self, x: Array) -> Array:
        padding = -self.length % 8 if self.length > 1024 else 0
        return self.row_sum(x) / np.float32(self.length + padding)


class RmsNormOneBlockOf8192(RmsNorm):
    """The sum of squares ends after 8,192 elements."""

    HARD = True

    def total(self, terms: Array) -> Array:
        return super().total(terms[..., :8192, :])


class RmsNormEstimatedRoot(RmsNorm):
    """The inverse root is the processor's 14-bit estimate."""

    def inverse_deviation(self, x: Array) -> Array:
        return keep_bits(super().inverse_deviation(x), 14)


class RmsNormLastRowsOfMany(RmsNorm):
    """Over 128 rows of 64 or more go four to a block, and those left over are not normalised."""

    HARD = True

    def inverse_deviation(self, x: Array) -> Array:
        inverse = super().inverse_deviation(x)
        if self.count > 128 and self.length >= 64:
            inverse[self.count // 4 * 4 :] = 1
        return inverse


class LayerNormGradRowsPast1024(LayerNormGrad):
    """There are 1,024 partial sums for the scale and bias, and later rows overwrite them."""

    HARD = True

    def over_rows(self, terms: Array) -> Array:
        return super().over_rows(terms[-1024:])


class LayerNormGradHalfPartials(LayerNormGrad):
    """The gradients of the scale and bias are stored in 16 bits after each 32 rows."""

    DTYPES = HALVES
    HARD = True

    def over_rows(self, terms: Array) -> Array:
        return sum_in_steps(terms, self.stored, 32)


class RmsNormGradHalfPartials(RmsNormGrad):
    """The same for the scale alone, whose terms have roundings of their own to hide under."""

    DTYPES = HALVES
    HARD = True

    def over_rows(self, terms: Array) -> Array:
        return sum_in_steps(terms, self.stored, 32)


class LayerNormGradFromOutput(LayerNormGrad):
    """The normalised values are recovered from the output, which a scale of 0 has lost."""

    def normalised(self, x: Array) -> Array:
        return np.where(self.scale() == 0, 0, super().normalised(x))


class LayerNormGradProjectionPast4096(LayerNormGrad):
    """The projection on the normalised row ends after 4,096 elements."""

    HARD = True

    def projection(self, weighted: Array, normalised: Array) -> Array:
        return super().projection(weighted[:, :4096], normalised[:, :4096])


class LayerNormGradNoRowsUnwritten(LayerNormGrad):
    """Without rows, the gradients of the scale and bias are not cleared."""

    def over_rows(self, terms: Array) -> Array:
        return super().over_rows(terms) + (0 if self.count else LEFTOVER)


class LayerNormGradOnePass(LayerNormGrad, LayerNormOnePass):
    """The variance is worked out again, from the mean of the squares."""


class RmsNormGradProjectionOmitsEpsilon(RmsNormGrad):
    """The projection is divided by the mean square without `epsilon`."""

    def projection(self, weighted: Array, normalised: Array) -> Array:
        square = self.mean(normalised**2)
        return super().projection(weighted, normalised) / np.where(square > 0, square, 1)


class RmsNormGradRowsPerProgram(RmsNormGrad):
    """Over 132 rows are shared among 132 programs, rounding down, for the scale's gradient."""

    HARD = True

    def over_rows(self, terms: Array) -> Array:
        return super().over_rows(terms[: self.count // 132 * 132 or None])


class RmsNormGradUnscaledTail(RmsNormGrad):
    """Past 1,024 elements, the projection leaves the scale out of the last, partial block."""

    HARD = True

    def projection(self, weighted: Array, normalised: Array) -> Array:
        is_whole = np.arange(self.length) < (self.length // 1024 * 1024 or self.length)
        return super().projection(np.where(is_whole, weighted, self.rows(self.dy)), normalised)


class RmsNormGradHalfAtomics(RmsNormGrad):
    """The scale's gradient is added up in 16 bits."""

    DTYPES = HALVES

    def over_rows(self, terms: Array) -> Array:
        return sum_in_steps(terms, self.stored)


class RmsNormGradWideAndTall(RmsNormGrad):
    """The scale's gradient is merged in tiles of 32 rows by 128, and loses a ragged corner."""

    HARD = True

    def over_rows(self, terms: Array) -> Array:
        terms = terms.copy()
        if self.count > 32 and self.length > 128:
            terms[self.count // 32 * 32 :, self.length // 128 * 128 :] = 0
        return super().over_rows(terms)


class RmsNormGradOddRowPast8192(RmsNormGrad):
    """Over 8,192 rows go in pairs for the scale's gradient, which loses an odd one."""

    HARD = True

    def over_rows(self, terms: Array) -> Array:
        return super().over_rows(terms[: self.count // 2 * 2 if self.count > 8192 else None])
