"""Operators that map each element by itself."""

import numpy as np

from .base import REAL_PART, Array, Kernel, Shape

DEFAULT_ALPHA = {"LEAKY_RELU": 0.01, "ELU": 1.0}


class Activation(Kernel):
    OP = "activation"
    ATTRIBUTES = ["mode", "alpha"]

    def plan(self) -> list[Shape]:
        self.require("a mode", "mode" in self.attrs)
        self.mode = self.enum("mode", "RELU", "LEAKY_RELU", "ELU", "SIGMOID", "TANH")
        self.require("alpha in its modes", "alpha" not in self.attrs or self.mode in DEFAULT_ALPHA)
        self.alpha = float(self.attrs.get("alpha", DEFAULT_ALPHA.get(self.mode, 0)))
        return super().plan()

    def relu(self, x: Array) -> Array:
        return np.maximum(x, 0)

    def leaky_relu(self, x: Array) -> Array:
        return np.where(x < 0, self.alpha * x, x)

    def elu(self, x: Array) -> Array:
        return np.where(x < 0, self.alpha * np.expm1(x), x)

    def sigmoid(self, x: Array) -> Array:
        return 1 / (1 + np.exp(-x))

    def tanh(self, x: Array) -> Array:
        return np.tanh(x)

    def compute(self) -> Array:
        return getattr(self, self.mode.lower())(self.load(self.inputs[0]).ravel())


class Abs(Kernel):
    OP = "abs"

    def output_dtypes(self) -> list[str]:
        return [REAL_PART.get(self.dtypes[0], self.dtypes[0])]

    def compute(self) -> Array:
        return np.abs(self.inputs[0].ravel())


class Bernoulli(Kernel):
    OP = "bernoulli"
    ATTRIBUTES = ["seed"]

    def plan(self) -> list[Shape]:
        self.seed: int = self.attrs.get("seed", 0) % 2**64
        return super().plan()

    def uniform(self, count: int) -> Array:
        return np.random.default_rng(self.seed).random(count)

    def compute(self) -> Array:
        p = self.inputs[0].ravel()
        self.require("probabilities", ((p >= 0) & (p <= 1)).all())
        return self.uniform(p.size) < p
