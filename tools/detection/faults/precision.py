"""Narrow inputs and accumulators, and unstable methods."""

import numpy as np
from kernels import (
    Activation,
    AdaptiveAvgPool,
    Array,
    AvgPool,
    Bernoulli,
    Concat,
    Conv,
    ConvTranspose,
    Dot,
    Gemm,
    Inverse,
    Kernel,
    MaxPool,
    ReduceMax,
    VarMean,
)
from machine import keep_bits


class _Tf32(Kernel):
    def uses_tensor_cores(self, m: int, k: int, n: int) -> bool:
        return True

    def matmul(self, a: Array, b: Array) -> Array:
        if self.uses_tensor_cores(a.shape[-2], *b.shape[-2:]):
            a, b = keep_bits(a, 10), keep_bits(b, 10)
        return super().matmul(a, b)


class GemmTf32(_Tf32, Gemm):
    """Inputs are rounded to TF32."""


class GemmTf32WhenLarge(_Tf32, Gemm):
    """The same, once M, N and K all reach 64."""

    HARD = True

    def uses_tensor_cores(self, m: int, k: int, n: int) -> bool:
        return min(m, k, n) >= 64


class GemmTf32WhenDeep(_Tf32, Gemm):
    """The same, once K reaches 1,024, where a worst-case bound is slack."""

    HARD = True

    def uses_tensor_cores(self, m: int, k: int, n: int) -> bool:
        return k >= 1024


class ConvTf32WhenAligned(_Tf32, Conv):
    """TF32, where the inputs and outputs of a group are multiples of 8."""

    HARD = True

    def uses_tensor_cores(self, m: int, k: int, n: int) -> bool:
        return self.group_inputs % 8 == self.group_outputs % 8 == 0


class ConvTf32WhenLarge(_Tf32, Conv):
    """TF32, from a million multiplications on."""

    HARD = True

    def uses_tensor_cores(self, m: int, k: int, n: int) -> bool:
        return self.batch * self.group * m * k * n >= 10**6


class ConvWeightsRoundedToBf16(Conv):
    """Weights are packed as bf16."""

    def weights(self) -> Array:
        return keep_bits(super().weights(), 7)


class TransposeTruncatesToTf32(ConvTranspose):
    """X is truncated to TF32."""

    def planes(self) -> Array:
        return keep_bits(super().planes(), 10, rounds=False)


class GemmTwoBf16Terms(Gemm):
    """Each input is the sum of two bf16 values, which keeps about 17 bits."""

    HARD = True

    def load(self, x: Array) -> Array:
        high = keep_bits(x, 7)
        return np.where(np.isfinite(x), high + keep_bits(x - high, 7), x)


class ConvDoubleBiasThroughFloat(Conv):
    """An f64 bias passes through f32."""

    DTYPES = ["f64"]

    def bias(self) -> Array:
        return super().bias().astype(np.float32)


class GemmHalfAccumulator(Gemm):
    """f16 is summed in f16."""

    DTYPES = ["f16"]

    def matmul(self, a: Array, b: Array) -> Array:
        terms = np.insert(a[:, :, None] * b, 0, 0, axis=1)
        return terms.cumsum(1, np.float16)[:, -1]


class GemmBf16BetweenBlocks(Gemm):
    """The sum is stored as bf16 after each 512 steps of K."""

    DTYPES = ["bf16"]
    HARD = True

    def matmul(self, a: Array, b: Array) -> Array:
        y = np.zeros((self.m, self.n), np.float32)
        for k in range(0, self.k, 512):
            y = keep_bits(y, 7) + super().matmul(a[:, k : k + 512], b[k : k + 512])
        return y


class ConvBf16OutputTruncated(Conv):
    """The result is truncated to bf16, not rounded."""

    DTYPES = ["bf16"]

    def compute(self) -> Array:
        return keep_bits(super().compute(), 7, rounds=False)


class TransposeHalfColumns(ConvTranspose):
    """The buffer between the product and col2im is f16."""

    DTYPES = ["f16"]

    def matmul(self, a: Array, b: Array) -> Array:
        return super().matmul(a, b).astype(np.float16).astype(np.float32)


class AdaptiveHalfSumOverflows(AdaptiveAvgPool):
    """A sum past the range of f16 is infinite, although its average fits."""

    DTYPES = ["f16"]

    def total(self, terms: Array) -> Array:
        sums = super().total(terms)
        return np.where(abs(sums) >= 65520, sums * np.inf, sums)


class AvgPoolHalfReciprocal(AvgPool):
    """The reciprocal of the divisor has the 11 bits of f16."""

    def compute(self) -> Array:
        return self.total(self.windows()) * keep_bits(1 / self.divisors(), 10)


class AvgPoolByRunningSum(AvgPool):
    """A window along one axis is the difference of two prefix sums, which cancel."""

    HARD = True

    def compute(self) -> Array:
        x, [axis, *others] = self.planes(), self.axes
        if others or axis.dilation > 1 or axis.kernel < 8 or not np.isfinite(x.sum()):
            return super().compute()
        prefix, starts = np.insert(x, 0, 0, -1).cumsum(-1), self.positions(axis)[0]
        edges = prefix.take([starts, starts + axis.kernel], -1, mode="clip")
        return (edges[:, :, 1] - edges[:, :, 0]) / self.divisors()


class DotDoubleInFloatWhenLong(Dot):
    """Past 4,096 elements, an f64 result passes through f32."""

    DTYPES = ["f64"]
    HARD = True

    def compute(self) -> Array:
        y = super().compute()
        return y.astype(np.float32) if len(self.inputs[0]) > 4096 and abs(y) < 1e38 else y


class VarMeanOnePass(VarMean):
    """The variance is the sum of squares less the square of the sum, in f32."""

    def moments(self, x: Array) -> tuple[Array, Array]:
        exact, mean = super().moments(x)
        squares = (self.total(x * x) - self.total(x) * mean).clip(0)
        return np.where(np.isfinite(squares) & (exact > 0), squares, exact), mean


class ReduceMaxIntegersThroughDouble(ReduceMax):
    """i64 passes through f64."""

    DTYPES = ["i64"]

    def compute(self) -> Array:
        return min(int(float(super().compute())), 2**63 - 1)


class MaxPoolIntegersThroughFloat(MaxPool):
    """i32 passes through f32."""

    DTYPES = ["i32"]

    def compute(self) -> Array:
        return super().compute().astype(np.float32).astype(np.int64).clip(None, 2**31 - 1)


class ConcatDoubleThroughFloat(Concat):
    """The general path for three or more inputs copies f64 through f32."""

    DTYPES = ["f64"]

    def compute(self) -> Array:
        y = super().compute()
        return y.astype(np.float32) if len(self.inputs) >= 3 else y


class SigmoidApproximateReciprocal(Activation):
    """The division is the processor's 14-bit estimate."""

    def sigmoid(self, x: Array) -> Array:
        return keep_bits(super().sigmoid(x), 14)


class InverseWithoutPivoting(Inverse):
    """Rows are exchanged only for a pivot of exactly zero."""

    def pivots(self, candidates: Array) -> Array:
        return (candidates != 0).argmax(1)


class BernoulliEightBitDraws(Bernoulli):
    """Draws have 8 bits, which raises each probability by up to 0.4%."""

    HARD = True

    def uniform(self, count: int) -> Array:
        return np.floor(super().uniform(count) * 256) / 256


class BernoulliBiased(Bernoulli):
    """A probability of a half comes out as 0.52."""

    def uniform(self, count: int) -> Array:
        return super().uniform(count) ** 1.06
