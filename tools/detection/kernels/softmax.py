"""Softmax, its logarithm, and their gradients."""

import numpy as np

from .base import Array, Gradient, Kernel, Shape


class Softmax(Kernel):
    OP = "softmax"
    ATTRIBUTES = ["axis", "log"]

    def plan(self) -> list[Shape]:
        shape = self.shapes[0]
        self.require("rank of 1 or more", len(shape) >= 1)
        self.axis = self.checked_axis(self.attrs.get("axis", -1), len(shape))
        self.length: int = shape[self.axis]
        self.log = self.flag("log")
        return [shape]

    def rows(self, x: Array) -> Array:
        """Swaps the axis with the last, and so is its own inverse."""
        return self.load(x).swapaxes(self.axis, -1)

    def peak(self, x: Array) -> Array:
        return x.max(-1, keepdims=True, initial=-np.inf)

    def exp(self, x: Array) -> Array:
        return np.exp(x)

    def statistics(self, x: Array) -> tuple[Array, Array]:
        """Each row's peak, and its sum of exponentials from there."""
        peak = self.peak(x)
        return peak, self.row_sum(self.exp(x - peak))

    def normalise(self, x: Array, peak: Array, total: Array) -> Array:
        return x - peak - np.log(total) if self.log else self.exp(x - peak) / total

    def forward(self) -> Array:
        x = self.rows(self.inputs[0])
        return self.normalise(x, *self.statistics(x))

    def compute(self) -> Array:
        return self.rows(self.forward())


class SoftmaxGrad(Gradient, Softmax):
    OP = "softmax_grad"

    def correction(self, terms: Array) -> Array:
        return self.row_sum(terms)

    def backward(self, y: Array, dy: Array) -> Array:
        if self.log:
            return dy - self.exp(y) * self.correction(dy)
        return y * (dy - self.correction(dy * y))

    def compute(self) -> Array:
        return self.rows(self.backward(self.forward(), self.rows(self.dy)))
