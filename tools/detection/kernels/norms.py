"""The two norms in two passes, and their gradients."""

import math

import numpy as np

from .base import Array, Gradient, Kernel, Shape


class Norm(Kernel):
    ATTRIBUTES = ["axis", "epsilon"]

    def plan(self) -> list[Shape]:
        shape = self.shapes[0]
        self.require("rank of 1 or more", len(shape) >= 1)
        self.axis = self.checked_axis(self.attrs.get("axis", -1), len(shape))
        self.epsilon = self.positive("epsilon", 1e-5)
        self.count: int = math.prod(shape[: self.axis])
        self.length: int = math.prod(shape[self.axis :])
        self.require("normalised sizes of 1 or more", self.length >= 1)
        self.require(
            "shape of scale and bias", all(s == shape[self.axis :] for s in self.shapes[1:])
        )
        return [shape]

    def rows(self, x: Array) -> Array:
        return self.load(x).reshape(self.count, self.length)

    def mean(self, x: Array) -> Array:
        return self.row_sum(x) / x.dtype.type(self.length)

    def centred(self, x: Array) -> Array:
        return x

    def variance(self, x: Array) -> Array:
        return self.mean(self.centred(x) ** 2)

    def inverse_deviation(self, x: Array) -> Array:
        return 1 / np.sqrt(self.variance(x) + x.dtype.type(self.epsilon))

    def normalised(self, x: Array) -> Array:
        return self.centred(x) * self.inverse_deviation(x)

    def scale(self) -> Array:
        return self.load(self.inputs[1]).ravel() if len(self.inputs) > 1 else 1

    def bias(self) -> Array:
        return self.load(self.inputs[2]).ravel() if len(self.inputs) > 2 else 0

    def compute(self) -> Array:
        return self.normalised(self.rows(self.inputs[0])) * self.scale() + self.bias()


class RmsNorm(Norm):
    OP = "rms_norm"
    INPUT_COUNTS = range(1, 3)


class LayerNorm(Norm):
    OP = "layer_norm"
    INPUT_COUNTS = range(1, 4)

    def centred(self, x: Array) -> Array:
        return x - self.mean(x)


class NormGrad(Gradient, Norm):
    def projection(self, weighted: Array, normalised: Array) -> Array:
        return self.mean(weighted * normalised)

    def input_gradient(self, x: Array, dy: Array) -> Array:
        weighted, normalised = dy * self.scale(), self.normalised(x)
        along = normalised * self.projection(weighted, normalised)
        return (self.centred(weighted) - along) * self.inverse_deviation(x)

    def over_rows(self, terms: Array) -> Array:
        return self.total(terms)

    def scale_gradient(self, x: Array, dy: Array) -> Array:
        return self.over_rows(dy * self.normalised(x))

    def results(self) -> list[Array]:
        x, dy = self.rows(self.inputs[0]), self.rows(self.dy)
        return [self.input_gradient(x, dy), self.scale_gradient(x, dy), self.over_rows(dy)]


class RmsNormGrad(NormGrad, RmsNorm):
    OP = "rms_norm_grad"


class LayerNormGrad(NormGrad, LayerNorm):
    OP = "layer_norm_grad"
