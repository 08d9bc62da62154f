"""Reductions."""

import math

import numpy as np

from .base import REAL_PART, Array, Kernel, Shape


class Extreme(Kernel):
    def plan(self) -> list[Shape]:
        self.require("not empty", 0 not in self.shapes[0])
        return [[]]


class ReduceMax(Extreme):
    OP = "reduce_max"

    def compute(self) -> Array:
        return self.inputs[0].max()


class ReduceMin(Extreme):
    OP = "reduce_min"

    def compute(self) -> Array:
        return self.inputs[0].min()


class VarMean(Kernel):
    """In two passes."""

    OP = "var_mean"
    ATTRIBUTES = ["axes", "correction", "keepdims"]

    def plan(self) -> list[Shape]:
        shape = self.shapes[0]
        every = range(len(shape))
        axes = [self.checked_axis(axis, len(shape)) for axis in self.attrs.get("axes", [])]
        self.require("no repeated axis", len(set(axes)) == len(axes))
        self.reduced = [axis for axis in every if axis in axes or not axes]
        self.kept = [axis for axis in every if axis not in self.reduced]
        self.count: int = math.prod(shape[axis] for axis in self.reduced)
        self.correction = float(self.attrs.get("correction", 1))
        if self.flag("keepdims"):
            return [[shape[axis] if axis in self.kept else 1 for axis in every]] * 2
        return [[shape[axis] for axis in self.kept]] * 2

    def output_dtypes(self) -> list[str]:
        return [REAL_PART.get(self.dtypes[0], self.dtypes[0]), self.dtypes[0]]

    def moments(self, x: Array) -> tuple[Array, Array]:
        """Each real column's sum of squared deviations, and its mean."""
        mean = self.total(x) / x.dtype.type(self.count)
        return self.total((x - mean) ** 2), mean

    def divisor(self) -> float:
        return max(0.0, self.count - self.correction)

    def results(self) -> list[Array]:
        x = self.load(self.inputs[0]).transpose(self.reduced + self.kept)
        x = x.reshape(self.count, math.prod(self.output_shapes[0]))
        squares, mean = self.moments(x.real)
        if x.dtype.kind == "c":
            more, imaginary = self.moments(x.imag)
            squares, mean = squares + more, np.stack([mean, imaginary], -1).view(x.dtype)
        return [squares / self.divisor(), mean]
