"""The geometry of the spatial operators."""

import math
from dataclasses import dataclass

import numpy as np

from .base import LARGEST, Array, Kernel, Shape

OUTSIDE = -1


@dataclass
class Axis:
    size: int
    kernel: int
    stride: int
    dilation: int
    begin: int
    end: int
    out: int = 0

    @property
    def extent(self) -> int:
        return self.dilation * (self.kernel - 1) + 1

    @property
    def padded(self) -> int:
        return self.begin + self.size + self.end


def plane_offsets(positions: list[Array], sizes: list[int]) -> Array:
    """Joins each axis's [tap, window] positions into one such table of offsets in a plane."""
    table = np.zeros((1, 1), np.int64)
    for along, size in zip(positions, sizes):
        outer, inner = table[:, None, :, None], along[None, :, None, :]
        inside = (outer != OUTSIDE) & (inner >= 0) & (inner < size)
        table = np.where(inside, outer * size + inner, OUTSIDE)
        table = table.reshape(len(outer) * len(along), -1)
    return table


def gather(planes: Array, offsets: Array, padding: float) -> Array:
    extra = np.full((*planes.shape[:-1], 1), padding, planes.dtype)
    return np.concatenate([planes, extra], -1).take(offsets, -1)


class Spatial(Kernel):
    def read_image(self, rank: int) -> None:
        shape = self.shapes[0]
        self.require("1 to 3 spatial axes", 1 <= rank <= 3)
        self.require("rank of X", len(shape) in (rank + 1, rank + 2))
        self.leading: list[int] = shape[: -rank - 1]
        self.batch: int = math.prod(self.leading)
        self.channels: int = shape[-rank - 1]
        self.sizes: list[int] = shape[-rank:]
        self.require("channels and sizes of 1 or more", min(self.channels, *self.sizes) >= 1)

    def planes(self) -> Array:
        """X as [batch, channel, offset]."""
        return self.load(self.inputs[0]).reshape(self.batch, self.channels, math.prod(self.sizes))


class Windowed(Spatial):
    def read_axes(self, kernel: list[int]) -> Shape:
        """Gives the output's spatial sizes."""
        rank = len(kernel)
        self.require("kernel sizes of 1 or more", min(kernel) >= 1)
        strides, dilations = self.integers("strides", rank, 1), self.integers("dilations", rank, 1)
        pads = self.integers("pads", 2 * rank, 0)
        self.auto_pad = self.enum("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
        self.require("no pads beside auto_pad", self.auto_pad == "NOTSET" or not any(pads))
        rows = zip(self.sizes, kernel, strides, dilations, pads[:rank], pads[rank:])
        self.axes = [Axis(*row) for row in rows]
        for index, axis in enumerate(self.axes):
            self.require("dilated kernel fits 63 bits", axis.extent <= LARGEST)
            self.resolve(index, axis)
            self.require("a window fits", axis.out >= 1)
        return [axis.out for axis in self.axes]

    def resolve(self, index: int, axis: Axis) -> None:
        """Settles an axis's pads and output size."""
        if self.auto_pad.startswith("SAME"):
            self.split_padding(axis, self.same_padding(axis))
        self.require("padded input fits 63 bits", axis.padded <= LARGEST)
        axis.out = self.output_size(axis)

    def same_padding(self, axis: Axis) -> int:
        return max(0, (axis.size - 1) // axis.stride * axis.stride + axis.extent - axis.size)

    def split_padding(self, axis: Axis, total: int) -> None:
        axis.begin = total // 2 if self.auto_pad == "SAME_UPPER" else total - total // 2
        axis.end = total - axis.begin

    def output_size(self, axis: Axis) -> int:
        return (axis.padded - axis.extent) // axis.stride + 1

    def positions(self, axis: Axis) -> Array:
        """Where each [tap, window] lies along an axis."""
        starts = np.arange(axis.out) * axis.stride - axis.begin
        return np.arange(axis.kernel)[:, None] * axis.dilation + starts

    def offsets(self) -> Array:
        return plane_offsets([self.positions(axis) for axis in self.axes], self.sizes)

    def windows(self, padding: float = 0) -> Array:
        """X as [batch, channel, tap, window]."""
        return gather(self.planes(), self.offsets(), padding)
