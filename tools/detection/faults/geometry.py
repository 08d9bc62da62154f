"""Padding, stride and dilation arithmetic."""

from dataclasses import replace

import numpy as np
from kernels import (
    AdaptiveAvgPool,
    Array,
    AvgPool,
    Axis,
    Conv,
    ConvTranspose,
    MaxPool,
    ReflectionPad,
)
from kernels.windows import OUTSIDE, plane_offsets


class ConvSameIgnoresDilation(Conv):
    """SAME_* places its windows as if the kernel were not dilated."""

    def positions(self, axis: Axis) -> Array:
        if self.auto_pad.startswith("SAME"):
            axis = replace(axis)
            self.split_padding(axis, self.same_padding(replace(axis, dilation=1)))
        return super().positions(axis)


class ConvSameLowerAsUpper(Conv):
    """SAME_LOWER puts the odd pad at the end."""

    def split_padding(self, axis: Axis, total: int) -> None:
        axis.begin, axis.end = total // 2, total - total // 2


class ConvDepthUsesHeightDilation(Conv):
    """In three dimensions, the depth taps step by the height's dilation."""

    def positions(self, axis: Axis) -> Array:
        if len(self.axes) == 3 and axis is self.axes[0]:
            axis = replace(axis, dilation=self.axes[1].dilation)
        return super().positions(axis)


class ConvPointwiseIgnoresPads(Conv):
    """The 1x1 path is taken wherever the sizes stay, even where a pad and a stride cancel out."""

    HARD = True

    def positions(self, axis: Axis) -> Array:
        if self.taps == 1 and len(self.axes) == 2 and all(a.out == a.size for a in self.axes):
            return np.arange(axis.size)[None]
        return super().positions(axis)


class ConvGroupedPadPastOutput(Conv):
    """With groups, a left pad wider than the output is cut to that width."""

    HARD = True

    def positions(self, axis: Axis) -> Array:
        if self.group > 1 and axis is self.axes[-1]:
            axis = replace(axis, begin=min(axis.begin, axis.out))
        return super().positions(axis)


class ConvFirstTapRoundsDown(Conv):
    """The strided, dilated path rounds its first tap down, and reads the previous row's end."""

    HARD = True

    def offsets(self) -> Array:
        *outer, last = positions = [self.positions(axis) for axis in self.axes]
        width, table = self.axes[-1], super().offsets()
        if not outer or min(width.stride, width.dilation) == 1:
            return table
        is_early = (last < 0) & (last > -width.dilation)
        positions[-1] = np.where(is_early, 0, OUTSIDE)
        row_starts = plane_offsets(positions, self.sizes)
        return np.where(row_starts > 0, row_starts - 1, table)


class TransposeStrideWithDilation(ConvTranspose):
    """Where the stride and dilation share a factor, the taps step by their quotient."""

    def positions(self, axis: Axis) -> Array:
        dilation = axis.dilation // int(np.gcd(axis.stride, axis.dilation))
        return super().positions(replace(axis, dilation=dilation))


class TransposeOutputPaddingLacksBias(ConvTranspose):
    """The columns that output_padding adds past the last tap get no bias."""

    HARD = True

    def compute(self) -> Array:
        y, width = super().compute().reshape(self.output_shapes[0]), self.axes[-1]
        if self.attrs.get("output_padding", [0])[-1]:
            reach = width.stride * (width.size - 1) + width.extent - width.begin
            y[..., max(reach, 0) :] = 0
        return y


class TransposeOutputShapeOddPad(ConvTranspose):
    """With output_shape and no auto_pad, the odd pad goes to the end."""

    def crop(self, axis: Axis, total: int) -> None:
        super().crop(axis, total)
        if self.auto_pad == "NOTSET":
            axis.begin, axis.end = axis.end, axis.begin


class TransposeNegativeTotalIsSplit(ConvTranspose):
    """A negative total padding is shared between both ends."""

    def crop(self, axis: Axis, total: int) -> None:
        self.split_padding(axis, total)


class TransposeRefusesDilatedOutputPadding(ConvTranspose):
    """output_padding must be below the stride, even where the dilation is larger."""

    KIND = "rejected_valid"

    def output_padding_limit(self, axis: Axis) -> int:
        return axis.stride


class MaxPoolSameNegativePadding(MaxPool):
    """SAME_* with a stride past the kernel pads by a negative amount."""

    def same_padding(self, axis: Axis) -> int:
        return (axis.size - 1) // axis.stride * axis.stride + axis.extent - axis.size


class MaxPoolIndexUsesOutputHeight(MaxPool):
    """In three dimensions, an index counts depth in planes of the output's height."""

    HARD = True

    def indices(self, y: Array) -> Array:
        indices = super().indices(y)
        if len(self.axes) < 3:
            return indices
        _, height, width = self.axes
        depth, rest = divmod(indices, height.size * width.size)
        return depth * height.out * width.size + rest


class AvgPoolCountsSymmetricPads(AvgPool):
    """count_include_pad takes the end pad to equal the first."""

    def counted_range(self, axis: Axis) -> tuple[int, int]:
        return super().counted_range(replace(axis, end=axis.begin))


class AdaptiveRegularWhenDivisible(AdaptiveAvgPool):
    """If the width divides evenly, every axis is pooled with a fixed kernel."""

    def cells(self, size: int, out: int) -> tuple[Array, Array]:
        if self.sizes[-1] % self.outs[-1] or size < out:
            return super().cells(size, out)
        starts = np.arange(out) * (size // out)
        return starts, starts + size // out


class AdaptiveEdgesInFloat(AdaptiveAvgPool):
    """Cell edges come from an f32 ratio, which now and then rounds across a whole number."""

    HARD = True

    def cells(self, size: int, out: int) -> tuple[Array, Array]:
        edges = np.arange(out + 1, dtype=np.float32) * np.float32(size / out)
        return np.floor(edges[:-1]).astype(int), np.minimum(np.ceil(edges[1:]).astype(int), size)


class ReflectionWidestEndPad(ReflectionPad):
    """An end pad of size - 1 stops one short of the first element."""

    def positions(self, begin: int, size: int, end: int) -> Array:
        positions = super().positions(begin, size, end)
        if end == size - 1 and size > 2:
            positions[-1] = 1
        return positions
