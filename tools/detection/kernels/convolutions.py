"""Convolution by im2col, and its transpose by col2im."""

import math

import numpy as np

from .base import LARGEST, Array, Shape
from .windows import Axis, Windowed, plane_offsets


class Convolution(Windowed):
    ATTRIBUTES = ["strides", "dilations", "pads", "auto_pad", "group"]
    INPUT_COUNTS = range(2, 4)

    def plan(self) -> list[Shape]:
        kernel = self.shapes[1][2:]
        self.read_image(len(kernel))
        self.taps: int = math.prod(kernel)
        self.group: int = self.attrs.get("group", 1)
        self.require("group of 1 or more", self.group >= 1)
        self.require("group divides C", self.channels % self.group == 0)
        self.group_inputs: int = self.channels // self.group
        self.maps: int = self.count_maps(*self.shapes[1][:2])
        self.group_outputs: int = self.maps // self.group
        self.require("an output channel", self.maps >= 1)
        self.require("shape of B", self.shapes[2:] in ([], [[self.maps]]))
        sizes = self.read_axes(kernel)
        self.cells: int = math.prod(sizes)
        return [[*self.leading, self.maps, *sizes]]

    def count_maps(self, rows: int, columns: int) -> int:
        """The output channels, from W's first two sizes."""
        raise NotImplementedError

    def convolve(self) -> Array:
        """[batch, output channel, cell], before the bias."""
        raise NotImplementedError

    def bias(self) -> Array:
        if len(self.inputs) < 3:
            return np.zeros(self.maps, np.float32)
        return self.load(self.inputs[2])

    def compute(self) -> Array:
        return self.convolve() + self.bias()[:, None]


class Conv(Convolution):
    OP = "conv"

    def count_maps(self, rows: int, columns: int) -> int:
        self.require("channels of W", columns == self.group_inputs)
        self.require("group divides M", rows % self.group == 0)
        return rows

    def weights(self) -> Array:
        """[group, output, input and tap]."""
        return self.load(self.inputs[1]).reshape(self.group, self.group_outputs, -1)

    def convolve(self) -> Array:
        depth = self.group_inputs * self.taps
        columns = self.windows().reshape(self.batch, self.group, depth, self.cells)
        return self.matmul(self.weights(), columns).reshape(self.batch, self.maps, self.cells)


class ConvTranspose(Convolution):
    OP = "conv_transpose"
    ATTRIBUTES = [*Convolution.ATTRIBUTES, "output_padding", "output_shape"]

    def count_maps(self, rows: int, columns: int) -> int:
        self.require("channels of W", rows == self.channels)
        return columns * self.group

    def output_padding_limit(self, axis: Axis) -> int:
        return max(axis.stride, axis.dilation)

    def resolve(self, index: int, axis: Axis) -> None:
        extra = self.integers("output_padding", len(self.sizes), 0)[index]
        self.require("output_padding in range", extra < self.output_padding_limit(axis))
        uncropped = axis.stride * (axis.size - 1) + extra + axis.extent
        self.require("uncropped size fits 63 bits", uncropped <= LARGEST)
        if "output_shape" in self.attrs:
            axis.out = self.integers("output_shape", len(self.sizes), 1)[index]
        elif self.auto_pad.startswith("SAME"):
            axis.out = axis.size * axis.stride
        else:
            axis.out = uncropped - axis.begin - axis.end
            return
        self.crop(axis, uncropped - axis.out)

    def crop(self, axis: Axis, total: int) -> None:
        self.split_padding(axis, max(total, 0))

    def positions(self, axis: Axis) -> Array:
        """Where each [tap, input element] lands along an axis of the output."""
        starts = np.arange(axis.size) * axis.stride - axis.begin
        return np.arange(axis.kernel)[:, None] * axis.dilation + starts

    def offsets(self) -> Array:
        positions = [self.positions(axis) for axis in self.axes]
        return plane_offsets(positions, [axis.out for axis in self.axes])

    def weights(self) -> Array:
        """[group, output and tap, input]."""
        return self.load(self.inputs[1]).reshape(self.group, self.group_inputs, -1).swapaxes(1, 2)

    def canvas(self, dtype: Array) -> Array:
        """Zeros to add to. The extra cell takes what is cropped."""
        return np.zeros((self.batch, self.maps, self.cells + 1), dtype)

    def convolve(self) -> Array:
        plane = math.prod(self.sizes)
        x = self.planes().reshape(self.batch, self.group, self.group_inputs, plane)
        columns = self.matmul(self.weights(), x).reshape(self.batch, self.maps, self.taps, plane)
        y = self.canvas(columns.dtype)
        np.add.at(y, (..., self.offsets()), columns)
        return y[..., :-1]
