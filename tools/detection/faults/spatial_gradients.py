"""The gradients of the convolutions and pools."""

import dataclasses
import math

import numpy as np
from kernels import (
    HALVES,
    AdaptiveAvgPoolGrad,
    Array,
    AvgPoolGrad,
    Axis,
    ConvGrad,
    ConvTransposeGrad,
    MaxPoolGrad,
    SpatialGrad,
)
from kernels.windows import OUTSIDE, plane_offsets
from machine import LEFTOVER, keep_bits, sum_in_steps


class _Overwrites(SpatialGrad):
    def seems_disjoint(self) -> bool:
        raise NotImplementedError

    def add_at(self, dx: Array, offsets: Array, shares: Array) -> None:
        if self.seems_disjoint():
            dx[..., offsets] = shares
        else:
            super().add_at(dx, offsets, shares)


class _HalfAtomics(SpatialGrad):
    DTYPES = ["f16"]

    def add_at(self, dx: Array, offsets: Array, shares: Array) -> None:
        narrow = dx.astype(np.float16)
        super().add_at(narrow, offsets, shares.astype(np.float16))
        super().add_at(dx, offsets, shares)
        # Left to overflow, this fault would be too easy.
        np.copyto(dx, narrow, where=np.isfinite(narrow))


class ConvGradDilatedWindowsOverlap(_Overwrites, ConvGrad):
    """dX is stored, not added, where the stride reaches the kernel's size without its dilation."""

    HARD = True

    def seems_disjoint(self) -> bool:
        return all(axis.stride >= axis.kernel for axis in self.axes)


class ConvGradUnreachedEndUnwritten(ConvGrad):
    """The columns after the last window get no zeros."""

    def input_gradient(self) -> Array:
        dx = super().input_gradient().reshape(self.batch, self.channels, *self.sizes)
        dx[..., max(self.positions(self.axes[-1]).max() + 1, 0) :] = LEFTOVER
        return dx


class ConvGradBatchTailPast16(ConvGrad):
    """Past a batch of 16, dW takes only whole sets of four."""

    HARD = True

    def correlate(self, a: Array, b: Array) -> Array:
        used = self.batch // 4 * 4 if self.batch > 16 else self.batch
        return super().correlate(a[:used], b[:used])


class ConvGradCellsPast4096(ConvGrad):
    """dW takes the first 4,096 cells of each image."""

    HARD = True

    def correlate(self, a: Array, b: Array) -> Array:
        return super().correlate(a[..., :4096], b[..., :4096])


class ConvGradHalfBias(ConvGrad):
    """dB is stored in 16 bits after each 256 terms."""

    DTYPES = HALVES
    HARD = True

    def total(self, terms: Array) -> Array:
        return sum_in_steps(terms, self.stored, 256)


class ConvGradGroupTailPast16(ConvGrad):
    """With groups, dX misses the output channels after the last whole 16."""

    HARD = True

    def weights(self) -> Array:
        used = (self.group > 1) * (self.group_outputs // 16 * 16) or self.group_outputs
        return np.where(np.arange(self.group_outputs)[:, None] < used, super().weights(), 0)


class TransposeGradBiasSkipsUnreached(ConvTransposeGrad):
    """dB is summed over the cells that a tap reaches, and so misses the `output_padding`."""

    def bias_gradient(self) -> Array:
        if not any(self.attrs.get("output_padding", [])):
            return super().bias_gradient()
        return self.dy_planes()[..., np.isin(np.arange(self.cells), self.offsets())].sum((0, 2))


class TransposeGradSwapsPads(ConvTransposeGrad):
    """With a stride and a dilation, the backward pass takes the end's pad for the beginning's."""

    HARD = True

    def positions(self, axis: Axis) -> Array:
        is_swapped = axis.stride > 1 and axis.dilation > 1
        return super().positions(dataclasses.replace(axis, begin=axis.end) if is_swapped else axis)


class TransposeGradEmptyBatchUnwritten(ConvTransposeGrad):
    """An empty batch leaves dW as it was."""

    def weight_gradient(self) -> Array:
        return super().weight_gradient() + (0 if self.batch else LEFTOVER)


class TransposeGradTf32Weights(ConvTransposeGrad):
    """dW is computed in TF32 once its sums have 1,024 terms."""

    HARD = True

    def correlate(self, a: Array, b: Array) -> Array:
        if self.batch * math.prod(self.sizes) >= 1024:
            a, b = keep_bits(a, 10), keep_bits(b, 10)
        return super().correlate(a, b)


class TransposeGradChannelTailPast32(ConvTransposeGrad):
    """Past 32 input channels, dW has only whole blocks of 16."""

    HARD = True

    def weight_gradient(self) -> Array:
        dw = super().weight_gradient()
        if self.group_inputs > 32:
            dw[:, self.group_inputs // 16 * 16 :] = 0
        return dw


class MaxPoolGradTiesCountTwice(MaxPoolGrad):
    """Each tied maximum gets the whole dY."""

    def portions(self, winners: Array) -> Array:
        return winners


class MaxPoolGradSharesWithPadding(MaxPoolGrad):
    """A maximum of 0 shares its dY with the padding."""

    HARD = True

    def winners(self, y: Array) -> Array:
        return super().winners(y) | ((self.offsets() == OUTSIDE) & (y[:, :, None] == 0))

    def portions(self, winners: Array) -> Array:
        return winners / winners.sum(-2, keepdims=True).clip(1)


class MaxPoolGradLosesLowestWindows(MaxPoolGrad):
    """A window of nothing but -inf has no index, and its dY is lost."""

    def winners(self, y: Array) -> Array:
        return super().winners(y) & (y[:, :, None] != -np.inf)


class MaxPoolGradTapInByte(MaxPoolGrad):
    """The workspace holds each winning tap in a byte."""

    HARD = True

    def portions(self, winners: Array) -> Array:
        taps = np.arange(winners.shape[-2])[:, None]
        return taps == winners.argmax(-2)[:, :, None] % 256


class MaxPoolGradOffsetIn16Bits(MaxPoolGrad):
    """The workspace holds each winner's offset in 16 bits."""

    HARD = True

    def scatter(self, shares: Array, offsets: Array) -> Array:
        return super().scatter(shares, np.where(offsets == OUTSIDE, OUTSIDE, offsets % 65536))


class MaxPoolGradHalfAtomics(_HalfAtomics, MaxPoolGrad):
    """Overlapping windows add up in f16."""


class AvgPoolGradCountsOverhang(AvgPoolGrad):
    """With `count_include_pad`, the divisor counts what `ceil_mode` adds."""

    def counted_range(self, axis: Axis) -> tuple[int, int]:
        first, past = super().counted_range(axis)
        return first, past + axis.stride * self.includes_pad


class AvgPoolGradOverrideOnlyUpTo2D(AvgPoolGrad):
    """In 3-D, the backward pass ignores `divisor_override`."""

    def divisors(self) -> Array:
        if len(self.axes) == 3:
            self.attrs = {k: v for k, v in self.attrs.items() if k != "divisor_override"}
        return super().divisors()


class AvgPoolGradDisjointByLastAxis(_Overwrites, AvgPoolGrad):
    """Only the last axis decides whether windows overlap."""

    def seems_disjoint(self) -> bool:
        return self.axes[-1].stride >= self.axes[-1].extent


class AvgPoolGradWindowsPast32(AvgPoolGrad):
    """An element gathers from at most 32 windows along an axis."""

    HARD = True

    def offsets(self) -> Array:
        positions = [self.positions(axis) for axis in self.axes]
        for along, axis in zip(positions, self.axes):
            if axis.out > 32:
                along[32 * axis.stride :] = OUTSIDE
        return plane_offsets(positions, self.sizes)


class AvgPoolGradHalfAtomics(_HalfAtomics, AvgPoolGrad):
    """Overlapping windows add up in f16."""


class AdaptiveGradOneDivisor(AdaptiveAvgPoolGrad):
    """Every cell has the first cell's divisor."""

    def divisors(self) -> Array:
        return super().divisors()[:1]


class AdaptiveGradDisjointWhenShrinking(_Overwrites, AdaptiveAvgPoolGrad):
    """Cells of eight or more elements are taken not to overlap."""

    HARD = True

    def seems_disjoint(self) -> bool:
        return all(size >= 8 * out for size, out in zip(self.sizes, self.outs))


class AdaptiveGradEdgesInFloat(AdaptiveAvgPoolGrad):
    """The cells' edges come from a ratio in f32."""

    HARD = True

    def cells(self, size: int, out: int) -> tuple[Array, Array]:
        edges = np.arange(out + 1, dtype=np.float32) * np.float32(size / out)
        return np.floor(edges[:-1]).astype(int), np.ceil(edges[1:]).astype(int).clip(None, size)


class AdaptiveGradHalfDivisor(AdaptiveAvgPoolGrad):
    """The divisor is converted to f16, which is inexact past 2,048 and infinite past 65,504."""

    DTYPES = ["f16"]
    HARD = True

    def divisors(self) -> Array:
        return super().divisors().astype(np.float16)


class AdaptiveGradHalfAtomics(_HalfAtomics, AdaptiveAvgPoolGrad):
    """Overlapping cells add up in f16."""
