"""The pools."""

import functools

import numpy as np

from .base import Array, Shape
from .windows import OUTSIDE, Axis, Spatial, Windowed, gather, plane_offsets


class Pool(Windowed):
    ATTRIBUTES = ["kernel_shape", "strides", "dilations", "pads", "auto_pad", "ceil_mode"]

    def plan(self) -> list[Shape]:
        kernel = self.attrs["kernel_shape"]
        self.read_image(len(kernel))
        self.ceil_mode = self.flag("ceil_mode")
        return [[*self.leading, self.channels, *self.read_axes(kernel)]]

    def rounds_up(self) -> bool:
        return self.ceil_mode and self.auto_pad == "NOTSET"

    def drops_window(self, axis: Axis, start: int) -> bool:
        return start >= axis.size + axis.begin

    def output_size(self, axis: Axis) -> int:
        if not self.rounds_up():
            return super().output_size(axis)
        last = -((axis.extent - axis.padded) // axis.stride)
        return last if self.drops_window(axis, last * axis.stride) else last + 1


class MaxPool(Pool):
    OP = "max_pool"
    ATTRIBUTES = [*Pool.ATTRIBUTES, "return_indices"]

    def plan(self) -> list[Shape]:
        return super().plan() * (2 if self.flag("return_indices") else 1)

    def output_dtypes(self) -> list[str]:
        return [self.dtypes[0], "i64"]

    def lowest(self) -> float:
        dtype = self.inputs[0].dtype
        return float("-inf") if dtype.kind == "f" else int(np.iinfo(dtype).min)

    def compute(self) -> Array:
        return self.windows(self.lowest()).max(-2)

    def winners(self, y: Array) -> Array:
        """Which taps hold their window's result."""
        windows = self.windows()
        return ((windows == y[:, :, None]) | (windows != windows)) & (self.offsets() != OUTSIDE)

    def indices(self, y: Array) -> Array:
        return self.offsets()[self.winners(y).argmax(-2), np.arange(y.shape[-1])]

    def results(self) -> list[Array]:
        y = self.compute()
        return [y, self.indices(y)] if self.flag("return_indices") else [y]


class AvgPool(Pool):
    OP = "avg_pool"
    ATTRIBUTES = [*Pool.ATTRIBUTES, "count_include_pad", "divisor_override"]

    def plan(self) -> list[Shape]:
        self.includes_pad = self.flag("count_include_pad")
        self.require("positive divisor", self.attrs.get("divisor_override", 1) >= 1)
        return super().plan()

    def counted_range(self, axis: Axis) -> tuple[int, int]:
        return (-axis.begin, axis.size + axis.end) if self.includes_pad else (0, axis.size)

    def counts(self, axis: Axis) -> Array:
        first, past = self.counted_range(axis)
        positions = self.positions(axis)
        return ((positions >= first) & (positions < past)).sum(0)

    def divisors(self) -> Array:
        if "divisor_override" in self.attrs:
            return np.array([self.attrs["divisor_override"]])
        return functools.reduce(np.multiply.outer, map(self.counts, self.axes)).ravel()

    def compute(self) -> Array:
        sums = self.total(self.windows())
        return sums / self.divisors().astype(sums.dtype)


class AdaptiveAvgPool(Spatial):
    OP = "adaptive_avg_pool"
    ATTRIBUTES = ["output_size"]

    def plan(self) -> list[Shape]:
        rank = len(self.attrs["output_size"])
        self.read_image(rank)
        self.outs = self.integers("output_size", rank, 1)
        return [[*self.leading, self.channels, *self.outs]]

    def cells(self, size: int, out: int) -> tuple[Array, Array]:
        """Where each cell starts and stops."""
        edges = np.arange(out + 1) * size
        return edges[:-1] // out, -(-edges[1:] // out)

    def positions(self, size: int, out: int) -> Array:
        starts, stops = self.cells(size, out)
        positions = starts + np.arange((stops - starts).max())[:, None]
        return np.where(positions < stops, positions, OUTSIDE)

    def offsets(self) -> Array:
        return plane_offsets(list(map(self.positions, self.sizes, self.outs)), self.sizes)

    def compute(self) -> Array:
        offsets = self.offsets()
        sums = self.total(gather(self.planes(), offsets, 0))
        return sums / (offsets != OUTSIDE).sum(0).astype(sums.dtype)
