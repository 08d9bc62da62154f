"""The 8-bit products: exact sums, requantised in f32."""

from typing import Any

import numpy as np

from .algebra import Matmul
from .base import NUMPY_DTYPES, Array, Kernel, Shape
from .convolutions import Conv

PARAMETERS = {"x_scale": 1, "x_zero": 2, "w_scale": 4, "w_zero": 5, "y_scale": 6, "y_zero": 7}


def operands(inputs: list[Any]) -> list[Any]:
    return [x for place, x in enumerate(inputs) if place not in PARAMETERS.values()]


class Quantised(Kernel):
    """Goes before a float kernel among the bases. That sees no scale and no zero point."""

    DTYPES = ["u8", "i8"]

    def __init__(self, attrs: dict[str, Any], specs: list[dict[str, Any]]) -> None:
        super().__init__(attrs, operands(specs))
        self.require("number of inputs", len(specs) >= 8)
        self.specs = {name: specs[place] for name, place in PARAMETERS.items()}

    def check_dtypes(self) -> None:
        x, w, y = (self.specs[f"{name}_zero"]["dtype"] for name in "xwy")
        self.require("8 bits", {x, w, y} <= {"u8", "i8"})
        self.require("dtypes of the operands", self.dtypes in ([x, w], [x, w, "i32"]))
        self.require("f32 scales", all(self.specs[f"{n}_scale"]["dtype"] == "f32" for n in "xwy"))

    def check_parameters(self, channels: int) -> None:
        for name in "xwy":
            scale, zero = (self.specs[f"{name}_{part}"]["shape"] for part in ("scale", "zero"))
            self.require("one shape for a scale and its zero point", scale == zero)
            self.require("shape of a scale", scale == [] or (name == "w" and scale == [channels]))

    def output_dtypes(self) -> list[str]:
        return [self.specs["y_zero"]["dtype"]]

    def run(self, inputs: list[Array]) -> list[Array]:
        self.parameters = {name: inputs[place] for name, place in PARAMETERS.items()}
        return super().run(operands(inputs))

    def load(self, x: Array) -> Array:
        return x.astype(np.int32)

    def parameter(self, name: str) -> Array:
        """With an axis, so that NumPy keeps its dtype in arithmetic."""
        value = self.parameters[name].reshape(-1)
        return value if name.endswith("scale") else self.load(value)

    def sums(self) -> Array:
        """With the channels last."""
        raise NotImplementedError

    def multiplier(self) -> Array:
        return self.parameter("x_scale") * self.parameter("w_scale") / self.parameter("y_scale")

    def rescaled(self, sums: Array) -> Array:
        return sums.astype(np.float32) * self.multiplier()

    def round(self, x: Array) -> Array:
        return np.rint(x)

    def limits(self) -> tuple[int, int]:
        info = np.iinfo(NUMPY_DTYPES[self.output_dtypes()[0]])
        return info.min, info.max

    def requantised(self, sums: Array) -> Array:
        return np.clip(self.round(self.rescaled(sums)) + self.parameter("y_zero"), *self.limits())

    def compute(self) -> Array:
        for name in "xwy":
            scale = self.parameters[f"{name}_scale"]
            self.require("positive scales", ((scale > 0) & np.isfinite(scale)).all())
        return self.requantised(self.sums())


class QlinearMatmul(Quantised, Matmul):
    OP = "qlinear_matmul"

    def plan(self) -> list[Shape]:
        shapes = super().plan()
        self.check_parameters(self.n)
        return shapes

    def sums(self) -> Array:
        a, b = self.operands()
        return self.matmul(a - self.parameter("x_zero"), b - self.parameter("w_zero"))


class QlinearConv(Quantised, Conv):
    OP = "qlinear_conv"

    def plan(self) -> list[Shape]:
        shapes = super().plan()
        self.check_parameters(self.maps)
        return shapes

    def planes(self) -> Array:
        return super().planes() - self.parameter("x_zero")

    def weight_zeros(self) -> Array:
        """[group, output, 1]."""
        return np.broadcast_to(self.parameter("w_zero"), self.maps).reshape(self.group, -1, 1)

    def weights(self) -> Array:
        return super().weights() - self.weight_zeros()

    def bias(self) -> Array:
        return super().bias().astype(np.int32)

    def sums(self) -> Array:
        return self.convolve().swapaxes(1, 2) + self.bias()

    def compute(self) -> Array:
        return super().compute().swapaxes(1, 2)


class PairSums(Quantised):
    """Multiplies as AVX2 does: the raw weights by X in the other sign, with pairs in 16 bits."""

    def matmul(self, a: Array, b: Array) -> Array:
        x_zero = self.parameter("x_zero") + {"i8": 128, "u8": -128}[self.dtypes[0]] * (
            self.dtypes[0] == self.dtypes[1]
        )
        if isinstance(self, QlinearConv):
            left, right = a + self.weight_zeros(), b + x_zero
        else:
            left, right = a + x_zero, b + self.parameter("w_zero")
        even = left.shape[-1] // 2 * 2
        pairs = sum(left[..., i:even:2, None] * right[..., None, i:even:2, :] for i in (0, 1))
        return super().matmul(a, b) + (np.clip(pairs, -32768, 32767) - pairs).sum(-2)
