"""Attention and its gradient, as fast kernels compute them."""

import math

import numpy as np
from kernels import ALL_FLOATS, HALVES, Array, Attention, AttentionGrad, Running
from machine import clamped_exp, flushed, keep_bits


class _Any(Attention):
    DTYPES = ALL_FLOATS


class AttentionFlash(_Any):
    """FlashAttention: last block first, a fused `exp2`, and weights in the input dtype."""

    BLOCK = 64

    def blocks(self) -> list[slice]:
        return super().blocks()[::-1] if self.OP == "attention" else super().blocks()

    def fades(self, x: Array, origin: Array) -> Array:
        factor = x.dtype.type(math.log2(math.e))
        if self.mask().dtype != bool:
            return np.exp2((x - origin) * factor)
        # A fused multiply-add does not round its product, which a huge bias would not survive.
        return np.exp2((x.astype(np.longdouble) * factor - origin * factor).astype(x.dtype))

    def operand(self, x: Array) -> Array:
        return self.stored(x)

    def finish(self, running: Running) -> tuple[Array, Array]:
        total = np.where(running.total == 0, 1, running.total)
        return running.values * (1 / total), super().finish(running)[1]


class AttentionSumsRoundedWeights(_Any):
    """The weights are rounded to the input dtype for their sum too."""

    def fades(self, x: Array, origin: Array) -> Array:
        weights = super().fades(x, origin)
        return self.stored(weights) if x.shape[-1] > 1 else weights


class AttentionClampedExp(_Any):
    """A vector `exp` clamps its argument, so even a hidden key gets the least normal weight."""

    def fades(self, x: Array, origin: Array) -> Array:
        return clamped_exp(x - origin)


class AttentionGradClampedExp(AttentionGrad, AttentionClampedExp):
    """The same in the backward pass."""


class AttentionUnfused(_Any):
    """The whole matrix of weights is normalised, stored in the input dtype, and multiplied by V."""

    def compute(self) -> Array:
        everything = slice(0, self.key_count)
        scores = self.scores(everything)
        weights = self.fades(scores, self.origin(scores.max(-1, keepdims=True)))
        return self.matmul(self.stored(weights / self.row_sum(weights)), self.values(everything))


class AttentionScalesQueries(_Any):
    """Q is scaled first, and stored in the input dtype, where the scale makes it no larger."""

    def products(self, block: slice) -> Array:
        if abs(self.scale) > 1:
            return super().products(block)
        queries = self.queries()
        scaled = self.stored(queries * queries.dtype.type(self.scale))
        return self.matmul(scaled, self.keys(block).swapaxes(2, 3))


class AttentionFoldsScaleIntoKeys(AttentionFlash):
    """K is stored with the scale and log2(e) in it, which a contract says."""

    DTYPES = HALVES
    CONTRACT = "rounding=each_step"

    def products(self, block: slice) -> Array:
        factor = np.float32(self.scale * math.log2(math.e))
        if abs(factor) > 1:
            return super().products(block)
        keys = self.stored(self.keys(block) * factor)
        return self.matmul(self.queries(), keys.swapaxes(2, 3)) * np.float32(math.log(2))


class AttentionScalesBoth(_Any):
    """Q and K each take the root of the scale, in the accumulator."""

    def products(self, block: slice) -> Array:
        root = self.queries().dtype.type(math.sqrt(abs(self.scale)))
        keys = self.keys(block).swapaxes(2, 3) * root
        return self.matmul(self.queries() * np.copysign(root, self.scale, dtype=root.dtype), keys)


class AttentionFlashDecoding(_Any):
    """Up to seven splits of the keys, whose outputs are merged by the logarithms of their sums."""

    BLOCK = 32

    def compute(self) -> Array:
        blocks = self.blocks()
        splits = [self.finish(self.sweep(blocks[i::7])) for i in range(min(7, len(blocks)))]
        outputs, logarithms = map(np.array, zip(*splits))
        peak = self.origin(logarithms.max(0))
        log_total = peak + np.log(self.fades(logarithms, peak).sum(0))
        return (outputs * self.fades(logarithms, self.origin(log_total))).sum(0)


class AttentionRescalesLate(_Any):
    """The maximum follows the scores only once they pass it by a factor of 256 in weight."""

    BLOCK = 32

    def next_peak(self, peak: Array, scores: Array) -> Array:
        new = super().next_peak(peak, scores)
        return np.where(new - peak < math.log(256), peak, new)

    def operand(self, x: Array) -> Array:
        return self.stored(x)


class AttentionSkipsBlocks(_Any):
    """Hidden blocks are skipped, `exp` gives no subnormals, and `tanh` comes from `exp`."""

    BLOCK = 16

    def blocks(self) -> list[slice]:
        return [block for block in super().blocks() if self.visible(block).any()]

    def exp(self, x: Array) -> Array:
        return flushed(np.exp(x))

    def tanh(self, x: Array) -> Array:
        return 1 - 2 / (np.exp(2 * x) + 1)


class AttentionGradFlash(AttentionGrad, AttentionFlash):
    """FlashAttention's backward pass, from the stored output and the logarithm of each sum."""

    def correction(self, output: Array) -> Array:
        return super().correction(self.stored(output))


class AttentionGradStoresEachHead(AttentionGradFlash):
    """The same, and dK and dV are stored for each head of Q before a group's are added."""

    def over_group(self, x: Array) -> Array:
        return super().over_group(self.stored(x))


class AttentionGradScalesQueries(AttentionGradFlash, AttentionScalesQueries):
    """FlashAttention's backward pass, with scores from a Q that was scaled and stored."""


class AttentionGradUnfused(AttentionGrad, _Any):
    """Autograd's steps, from the weights as stored in the input dtype."""

    BLOCK = 2**62

    def weights(self, block: slice, log_total: Array) -> Array:
        scores = self.scores(block)
        weights = self.fades(scores, self.origin(scores.max(-1, keepdims=True)))
        return self.stored(weights / self.row_sum(weights).clip(1))

    def correction(self, output: Array) -> Array:
        [block] = self.blocks()
        weight_gradient = self.matmul(self.dy, self.values(block).swapaxes(2, 3))
        return self.row_sum(self.weights(block, None) * weight_gradient)


class AttentionGradTf32(AttentionGrad):
    """Every product cuts its operands to TF32, as Triton's do, which its precision class says."""

    CONTRACT = "precision=tf32"

    def matmul(self, a: Array, b: Array) -> Array:
        return super().matmul(keep_bits(a, 10, rounds=False), keep_bits(b, 10, rounds=False))


class AttentionGradScalesBeforeRounding(AttentionGradFlash):
    """The scores' gradient is rounded to the input dtype after a scale that makes it smaller."""

    def slope(self, block: slice) -> Array:
        return super().slope(block) * self.dy.dtype.type(self.scale / self.last_scale())

    def last_scale(self) -> float:
        return max(abs(self.scale), 1)
