"""Softmax, the norms and their gradients, as fast kernels compute them."""

import math

import numpy as np
from kernels import (
    ALL_FLOATS,
    Array,
    Kernel,
    LayerNorm,
    LayerNormGrad,
    Norm,
    RmsNorm,
    RmsNormGrad,
    Softmax,
    SoftmaxGrad,
)
from machine import clamped_exp, flushed

from .orders import in_blocks, in_sequence


class _Sequential(Kernel):
    DTYPES = ALL_FLOATS

    def total(self, terms: Array) -> Array:
        return in_sequence(terms)


class SoftmaxOnline(_Sequential, Softmax):
    """One pass with a running maximum, in up to 64 steps."""

    def statistics(self, x: Array) -> tuple[Array, Array]:
        peak, total = self.peak(x[..., :0]), self.row_sum(x[..., :0])
        for block in np.array_split(x, min(self.length, 64) or 1, -1):
            previous, peak = peak, np.maximum(peak, self.peak(block))
            origin = np.where(peak == -np.inf, 0, peak)
            total = total * self.exp(previous - origin) + self.row_sum(self.exp(block - origin))
        return peak, total


class SoftmaxExp2(_Sequential, Softmax):
    """The logits are scaled for `exp2`, which gives no subnormals, and the sum is inverted."""

    def forward(self) -> Array:
        x = self.rows(self.inputs[0])
        x = x * x.dtype.type(math.log2(math.e))
        x = x - self.peak(x)
        weights = flushed(np.exp2(x))
        total = self.row_sum(weights)
        return (
            (x - np.log2(total)) * x.dtype.type(math.log(2)) if self.log else weights * (1 / total)
        )


class SoftmaxFromLogSum(_Sequential, Softmax):
    """The logarithm of the whole sum is taken from each logit."""

    def normalise(self, x: Array, peak: Array, total: Array) -> Array:
        logarithms = x - (peak + np.log(total))
        return logarithms if self.log else self.exp(logarithms)


class SoftmaxClampedExp(_Sequential, Softmax):
    """A vector `exp` clamps its argument, so even `-inf` gets the least normal weight."""

    def exp(self, x: Array) -> Array:
        return clamped_exp(x)


class SoftmaxRoundsEachStep(_Sequential, Softmax):
    """The shifted logits and their exponentials are stored, which a contract says."""

    CONTRACT = "rounding=each_step, inf=unspecified"

    def exp(self, x: Array) -> Array:
        return self.stored(np.exp(self.stored(x)))


class SoftmaxGradClampedExp(SoftmaxGrad, SoftmaxClampedExp):
    """From weights that are never 0."""


class SoftmaxGradFromOutput(_Sequential, SoftmaxGrad):
    """From the output as it was stored."""

    def forward(self) -> Array:
        return self.stored(super().forward())


class SoftmaxGradMultipliedOut(SoftmaxGradFromOutput):
    """The same, as the difference of two products."""

    def backward(self, y: Array, dy: Array) -> Array:
        return super().backward(y, dy) if self.log else y * dy - y * self.correction(y * dy)


class LayerNormWelford(_Sequential, LayerNorm):
    """Welford's updates in lanes, which are then merged one by one."""

    def moments(self, x: Array) -> tuple[Array, Array]:
        lanes = max(self.length // 32, 1)
        mean, squares, counts = np.zeros((3, self.count, lanes), x.dtype)
        for start in range(0, self.length, lanes):
            step = x[:, start : start + lanes]
            live = np.s_[:, : step.shape[1]]
            counts[live] += 1
            distance = step - mean[live]
            mean[live] += distance / counts[live]
            squares[live] += distance * (step - mean[live])
        overall = self.row_sum(mean * (counts / x.dtype.type(self.length)))
        return overall, self.mean(squares + counts * (mean - overall) ** 2)

    def normalised(self, x: Array) -> Array:
        mean, variance = self.moments(x)
        return (x - mean) * (variance + x.dtype.type(self.epsilon)) ** -0.5


class LayerNormFolded(_Sequential, LayerNorm):
    """The statistics are folded into one multiplication and one addition, as PyTorch's are."""

    def normalised(self, x: Array) -> Array:
        inverse = self.inverse_deviation(x)
        return x * inverse - self.mean(x) * inverse


class LayerNormAffine(_Sequential, LayerNorm):
    """The scale and the bias are folded in too."""

    def compute(self) -> Array:
        x = self.rows(self.inputs[0])
        slope = self.inverse_deviation(x) * self.scale()
        return x * slope + (self.bias() - self.mean(x) * slope)


class LayerNormScaleFirst(_Sequential, LayerNorm):
    """The scale is divided by the deviation first, as oneDNN's reference does."""

    def compute(self) -> Array:
        x = self.rows(self.inputs[0])
        deviation = np.sqrt(self.variance(x) + x.dtype.type(self.epsilon))
        return self.scale() / deviation * self.centred(x) + self.bias()


class _Refined(Norm):
    DTYPES = ALL_FLOATS

    def mean(self, x: Array) -> Array:
        lanes = in_sequence(in_blocks(x[..., None], 16)[..., 0])
        return self.row_sum(lanes) * x.dtype.type(1 / self.length)

    def inverse_deviation(self, x: Array) -> Array:
        square = self.variance(x) + x.dtype.type(self.epsilon)
        root = 1 / np.sqrt(square) * (1 + np.sqrt(np.finfo(x.dtype).eps) / 2)
        return np.where(root > 0, root * (1.5 - 0.5 * square * root * root), root)


class RmsNormNewton(_Refined, RmsNorm):
    """Sixteen lanes, a reciprocal of the length, and an estimated root with one Newton step."""


class RmsNormScaleFirst(_Sequential, RmsNorm):
    """X is multiplied by the scale, and then divided by the root."""

    def compute(self) -> Array:
        x = self.rows(self.inputs[0])
        return x * self.scale() / np.sqrt(self.variance(x) + x.dtype.type(self.epsilon))


class RmsNormRoundsBeforeScale(_Sequential, RmsNorm):
    """As in Llama, the normalised values are rounded before the scale, which a contract says."""

    CONTRACT = "rounding=each_step"

    def normalised(self, x: Array) -> Array:
        return self.stored(super().normalised(x))


class LayerNormGradSavedStatistics(_Refined, LayerNormGrad):
    """Triton's form, from the saved mean and inverse deviation, with 32 partial sums over rows."""

    def over_rows(self, terms: Array) -> Array:
        return in_sequence(in_blocks(terms, 32).sum(0))


class LayerNormGradFromRawSums(_Sequential, LayerNormGrad):
    """PyTorch's form on the CPU: a line in dY and X, with factors from uncentred sums."""

    def input_gradient(self, x: Array, dy: Array) -> Array:
        weighted, mean, inverse = dy * self.scale(), self.mean(x), self.inverse_deviation(x)
        slope = (self.mean(weighted) * mean - self.mean(weighted * x)) * inverse * inverse * inverse
        return inverse * weighted + slope * x + (-slope * mean - self.mean(weighted) * inverse)

    def scale_gradient(self, x: Array, dy: Array) -> Array:
        inverse = self.inverse_deviation(x)
        return self.over_rows(dy * (inverse * x - inverse * self.mean(x)))


class LayerNormGradTimesLength(_Sequential, LayerNormGrad):
    """Apex's form, which multiplies dY by the length and divides at the end."""

    def input_gradient(self, x: Array, dy: Array) -> Array:
        weighted, inverse = dy * self.scale(), self.inverse_deviation(x)
        centred, length = self.centred(x), x.dtype.type(self.length)
        along = centred * inverse * self.row_sum(weighted * centred * inverse)
        return (length * weighted - self.row_sum(weighted) - along) * (1 / length * inverse)


class RmsNormGradFromInput(_Sequential, RmsNormGrad):
    """Liger's form, from X and the saved inverse root."""

    def input_gradient(self, x: Array, dy: Array) -> Array:
        weighted, inverse = dy * self.scale(), self.inverse_deviation(x)
        return inverse * weighted - inverse * (inverse * inverse * self.mean(weighted * x) * x)


class RmsNormGradNewton(_Refined, RmsNormGrad):
    """Sixteen lanes, and an estimated root with one Newton step."""


class RmsNormGradFromOutput(_Sequential, RmsNormGrad):
    """The normalised values are recovered from the stored output, wherever that has kept them."""

    def normalised(self, x: Array) -> Array:
        normalised = super().normalised(x)
        y = self.stored(normalised * self.scale())
        return np.where((abs(y) > 2**-14) & np.isfinite(y), y / self.scale(), normalised)
