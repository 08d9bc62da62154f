"""Operators that only move values."""

import math
from collections.abc import Iterable

import numpy as np

from .base import LARGEST, Array, Kernel, Shape
from .windows import Spatial, plane_offsets


class Join(Kernel):
    ATTRIBUTES = ["axis"]
    INPUT_COUNTS = range(1, LARGEST)

    def agreed(self, rule: str, values: Iterable[int | None]) -> int | None:
        known = [value for value in values if value is not None]
        self.require(rule, len(set(known)) <= 1)
        return known[0] if known else None

    def sizes_by_axis(self) -> Shape:
        """Each axis's size in every input, or None if no input has a known rank."""
        rank = self.agreed("equal ranks", (None if s is None else len(s) for s in self.shapes))
        if rank is None:
            return None
        return list(zip(*(shape or [None] * rank for shape in self.shapes)))


class Concat(Join):
    OP = "concat"

    def joined_size(self, sizes: Shape) -> int | None:
        self.require("sizes fit 63 bits", sum(size or 0 for size in sizes) <= LARGEST)
        return None if None in sizes else int(sum(sizes))

    def plan(self) -> list[Shape]:
        axis, by_axis = self.attrs["axis"], self.sizes_by_axis()
        if by_axis is None:
            return [None]
        self.require("no scalars", by_axis)
        self.axis = self.checked_axis(axis, len(by_axis))
        shape = [
            self.joined_size(sizes) if index == self.axis else self.agreed("equal sizes", sizes)
            for index, sizes in enumerate(by_axis)
        ]
        return [shape]

    def compute(self) -> Array:
        return np.concatenate(self.inputs, self.axis)


class Stack(Join):
    OP = "stack"

    def plan(self) -> list[Shape]:
        axis, by_axis = self.attrs["axis"], self.sizes_by_axis()
        if by_axis is None:
            return [None]
        self.axis = self.checked_axis(axis, len(by_axis) + 1)
        shape = [self.agreed("equal sizes", sizes) for sizes in by_axis]
        shape.insert(self.axis, len(self.shapes))
        return [shape]

    def compute(self) -> Array:
        return np.stack(self.inputs, self.axis)


class Reshape(Kernel):
    OP = "reshape"
    ATTRIBUTES = ["shape", "allowzero"]

    def copied_size(self, index: int) -> int:
        self.require("0 within the rank", index < len(self.shapes[0]))
        return int(self.shapes[0][index])

    def plan(self) -> list[Shape]:
        shape, count = list(self.attrs["shape"]), math.prod(self.shapes[0])
        self.require("one -1 at most", min(shape, default=0) >= -1 and shape.count(-1) <= 1)
        if not self.flag("allowzero"):
            shape = [size or self.copied_size(index) for index, size in enumerate(shape)]
        if -1 in shape:
            self.require("no 0 beside -1", 0 not in shape)
            shape[shape.index(-1)] = count // -math.prod(shape)
        self.require("equal counts", math.prod(shape) == count)
        return [shape]

    def compute(self) -> Array:
        return self.inputs[0].flatten()


class IndexSelect(Kernel):
    OP = "index_select"
    ATTRIBUTES = ["axis"]
    INPUT_COUNTS = range(2, 3)

    def check_dtypes(self) -> None:
        self.require("dtype of the index", self.dtypes[1] in ("i64", "i32"))

    def plan(self) -> list[Shape]:
        shape, index = self.shapes
        self.require("rank of the index", len(index) <= 1)
        self.axis = self.checked_axis(self.attrs["axis"], len(shape))
        if not shape:
            self.require("one index for a scalar", math.prod(index) == 1)
            return [[]]
        return [[*shape[: self.axis], math.prod(index), *shape[self.axis + 1 :]]]

    def indices(self, size: int) -> Array:
        index = self.inputs[1].ravel()
        self.require("no negative index", (index >= 0).all())
        self.require("indices below the size", (index < size).all())
        return index

    def compute(self) -> Array:
        x = np.atleast_1d(self.inputs[0])
        return x.take(self.indices(x.shape[self.axis]), self.axis)


class ReflectionPad(Spatial):
    OP = "reflection_pad"
    ATTRIBUTES = ["pads"]

    def plan(self) -> list[Shape]:
        rank = len(self.attrs["pads"]) // 2
        self.read_image(rank)
        pads = self.integers("pads", 2 * rank, 0)
        self.rows = list(zip(pads[:rank], self.sizes, pads[rank:]))
        for begin, size, end in self.rows:
            self.check_pads(begin, size, end)
        return [[*self.leading, self.channels, *map(sum, self.rows)]]

    def check_pads(self, begin: int, size: int, end: int) -> None:
        self.require("pads below the size", max(begin, end) < size)

    def positions(self, begin: int, size: int, end: int) -> Array:
        return size - 1 - abs(size - 1 - abs(np.arange(-begin, size + end)))

    def compute(self) -> Array:
        offsets = plane_offsets([self.positions(*row)[None] for row in self.rows], self.sizes)
        return self.planes().take(offsets[0], -1)
