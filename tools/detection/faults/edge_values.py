"""NaN, infinity and edge values."""

import numpy as np
from kernels import (
    Abs,
    Activation,
    Array,
    AvgPool,
    Bernoulli,
    Concat,
    Conv,
    Gemm,
    MaxPool,
    ReduceMax,
    ReduceMin,
)


class MaxPoolStartsAtZero(MaxPool):
    """The running maximum starts at 0."""

    def compute(self) -> Array:
        return np.maximum(super().compute(), 0)


class MaxPoolStartsAtLowestFinite(MaxPool):
    """A window of -inf gives the lowest finite value."""

    def compute(self) -> Array:
        return np.maximum(super().compute(), np.finfo(np.float32).min)


class MaxPoolIndexUnsetAtMinusInfinity(MaxPool):
    """Where nothing beats -inf, the index stays -1."""

    def indices(self, y: Array) -> Array:
        return np.where(y == -np.inf, -1, super().indices(y))


class MaxPoolChannelTailLosesNan(MaxPool):
    """The scalar loop after blocks of 16 channels skips NaN."""

    HARD = True

    def compute(self) -> Array:
        y, whole = super().compute(), self.channels // 16 * 16
        if whole:
            y[:, whole:] = np.fmax.reduce(self.windows(np.nan)[:, whole:], -2)
        return y


class MaxPoolSignedBytePadding(MaxPool):
    """i8 is padded with -127."""

    DTYPES = ["i8"]
    HARD = True

    def lowest(self) -> float:
        return -127


class AvgPoolMasksByMultiplying(AvgPool):
    """A padded tap is a clamped read times 0, which turns an infinity into NaN."""

    def windows(self, padding: float = 0) -> Array:
        offsets = self.offsets()
        return self.planes().take(offsets.clip(0), -1) * (offsets >= 0)


class ConvSkipsZeroWeights(Conv):
    """Zero weights are skipped, so a NaN or an infinity under one is lost."""

    HARD = True

    def matmul(self, a: Array, b: Array) -> Array:
        w = a[..., None]
        return self.total(np.where(w == 0, np.float32(0), w * b[..., None, :, :]))


class GemmFlushesSubnormals(Gemm):
    """Subnormal inputs are read as zero."""

    def load(self, x: Array) -> Array:
        return np.where(abs(x) < np.finfo(x.dtype).tiny, np.float32(0), x)


class GemmSaturatesHalf(Gemm):
    """An infinite f16 result is stored as the largest finite value."""

    DTYPES = ["f16"]

    def compute(self) -> Array:
        return super().compute().clip(-65504, 65504)


class ConcatScalesByOne(Concat):
    """Complex inputs are copied by a multiplication with 1, which spreads an infinity as NaN."""

    DTYPES = ["c64"]

    def compute(self) -> Array:
        return super().compute() * np.complex64(1)


class ReduceMaxTailLosesNan(ReduceMax):
    """The scalar loop after vectors of 16 skips NaN."""

    HARD = True

    def compute(self) -> Array:
        x = self.inputs[0].ravel()
        whole = x.size // 16 * 16 or x.size
        body = x[:whole].max()
        return body if np.isnan(body) else np.fmax.reduce(x[whole:], initial=body)


class ReduceMinLaneLosesNan(ReduceMin):
    """Merging four accumulators of 8 lanes loses a NaN in the third."""

    HARD = True

    def compute(self) -> Array:
        x = self.inputs[0].flatten()
        third = x[: x.size // 32 * 32].reshape(-1, 4, 8)[:, 2]
        third[np.isnan(third)] = np.inf
        return x.min()


class ReluTailLosesNan(Activation):
    """After vectors of 8, relu turns a NaN into 0."""

    HARD = True

    def relu(self, x: Array) -> Array:
        y, whole = super().relu(x), x.size // 8 * 8 or x.size
        y[whole:] = np.fmax(x[whole:], 0)
        return y


class TanhOverflows(Activation):
    """tanh is a ratio of exponentials, which is NaN for a large argument."""

    def tanh(self, x: Array) -> Array:
        return np.where(np.isinf(np.exp(2 * x)), np.float32("nan"), np.tanh(x))


class LeakyReluByMaximum(Activation):
    """`max(x, alpha * x)` is wrong for an alpha above 1."""

    def leaky_relu(self, x: Array) -> Array:
        return np.maximum(x, self.alpha * x) if self.alpha > 0 else super().leaky_relu(x)


class AbsComplexOverflows(Abs):
    """The modulus is the root of a sum of squares."""

    DTYPES = ["c64"]

    def compute(self) -> Array:
        return np.sqrt(self.inputs[0].real ** 2 + self.inputs[0].imag ** 2)


class AbsSaturatesLowestInteger(Abs):
    """The lowest integer becomes the largest."""

    DTYPES = ["i32"]

    def compute(self) -> Array:
        y = super().compute()
        return np.where(y < 0, np.iinfo(y.dtype).max, y)


class BernoulliDrawsAtZero(Bernoulli):
    """`u <= p` on a 16-bit draw gives a 1 at probability 0, once in 65,536."""

    HARD = True

    def uniform(self, count: int) -> Array:
        draws = super().uniform(count)
        return np.where(draws < 2**-16, -1, draws)
