"""What every kernel shares. Its steps are small methods, so that a fault overrides just one."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

Array = Any
# Sizes, or None for what is unknown.
Shape = Any

LARGEST = 2**63 - 1
NUMPY_DTYPES = {
    "f64": "float64",
    "f32": "float32",
    "f16": "float16",
    "bf16": "float32",  # target.py widens it
    "i64": "int64",
    "i32": "int32",
    "i8": "int8",
    "u8": "uint8",
    "bool": "bool",
    "c64": "complex64",
    "c128": "complex128",
}
REAL_PART = {"c64": "f32", "c128": "f64"}
FLOATS = ["f16", "f32", "f64"]
HALVES = ["f16", "bf16"]
ALL_FLOATS = [*FLOATS, "bf16"]
INTEGERS = ["i64", "i32", "i8", "u8"]
COMPLEX = ["c64", "c128"]


def rounded(x: Array, dtype: str) -> Array:
    """The values that `x` has once it is stored as `dtype` and loaded again."""
    x = np.asarray(x)
    if dtype != "bf16":
        return x.astype(NUMPY_DTYPES[dtype]).astype(x.dtype)
    bits = x.astype(np.float32).view(np.uint32)
    upper = (bits + (bits >> 16 & 1) + 0x7FFF) & 0xFFFF0000
    return np.where(np.isnan(x), np.nan, upper.astype(np.uint32).view(np.float32)).astype(x.dtype)


class Kernel:
    """One call of an operator. Whatever outlives a call is a class attribute."""

    OP: str
    ATTRIBUTES: Sequence[str] = ()
    INPUT_COUNTS = range(1, 2)

    # What the target declares.
    DTYPES = ["f32"]
    VALIDATES = True
    INFERS = False
    UNKNOWN_SIZES: bool | str = False
    TAKES_OUT = False
    CONTRACT = ""

    # Of a fault: the kind of finding that it is meant to give; whether it needs several features
    # at once or a rare size; and whether it strikes at random, so that no finding can replay it.
    KIND = "wrong_value"
    HARD = False
    BY_CHANCE = False

    threads = 1

    def __init__(self, attrs: dict[str, Any], specs: list[dict[str, Any]]) -> None:
        self.attrs = attrs
        self.dtypes: list[str] = [spec["dtype"] for spec in specs]
        self.shapes: list[Shape] = [spec["shape"] for spec in specs]
        self.inputs: list[Array] = []

    def plan(self) -> list[Shape]:
        """Reads and checks the attributes, and gives the outputs' shapes."""
        return [self.shapes[0]]

    def compute(self) -> Array:
        """The first output's elements in row-major order, in any shape."""
        raise NotImplementedError

    def results(self) -> list[Array]:
        return [self.compute()]

    def output_dtypes(self) -> list[str]:
        return self.dtypes[:1]

    def infer(self) -> list[dict[str, Any]]:
        self.require("known attributes", set(self.attrs) <= set(self.ATTRIBUTES))
        self.require("number of inputs", len(self.shapes) in self.INPUT_COUNTS)
        self.check_dtypes()
        self.output_shapes = self.plan()
        for shape in self.shapes + self.output_shapes:
            sizes = [size for size in shape or [] if size is not None]
            count = math.prod(sizes) if sizes == shape else 0
            self.require("sizes fit 63 bits", max([count, *sizes]) <= LARGEST)
        pairs = zip(self.output_dtypes(), self.output_shapes)
        return [{"dtype": dtype, "shape": shape} for dtype, shape in pairs]

    def run(self, inputs: list[Array]) -> list[Array]:
        self.inputs = inputs
        outputs = self.infer()
        return [
            np.asarray(result, NUMPY_DTYPES[output["dtype"]]).reshape(output["shape"])
            for result, output in zip(self.results(), outputs)
        ]

    def store(self, result: Array, out: Array) -> None:
        """Writes a result into the caller's buffer."""
        out[...] = result

    def require(self, rule: str, holds: object) -> None:
        if not holds:
            raise ValueError(f"{self.OP} breaks the rule: {rule}")

    def check_dtypes(self) -> None:
        self.require("one dtype", len(set(self.dtypes)) == 1)

    def flag(self, name: str) -> bool:
        value = self.attrs.get(name, False)
        self.require(f"{name} is a flag", value in (0, 1))
        return bool(value)

    def enum(self, name: str, *values: str) -> str:
        """One of `values`, of which the first is the default."""
        value: str = self.attrs.get(name, values[0]).upper()
        self.require(f"known {name}", value in values)
        return value

    def positive(self, name: str, default: float) -> float:
        value: float = self.attrs.get(name, default)
        self.require(f"positive {name}", 0 < float(value) < math.inf)
        return value

    def integers(self, name: str, length: int, least: int) -> list[int]:
        """A list whose default is its least value."""
        values: list[int] = self.attrs.get(name, [least] * length)
        self.require(f"length of {name}", len(values) == length)
        self.require(f"range of {name}", all(least <= value <= LARGEST for value in values))
        return values

    def checked_axis(self, axis: int, rank: int) -> int:
        rank = max(rank, 1)
        self.require("axis in range", -rank <= axis < rank)
        return axis % rank

    def load(self, x: Array) -> Array:
        """Values in the accumulator's dtype."""
        return x.astype(np.float32) if x.dtype == np.float16 else x

    def stored(self, x: Array) -> Array:
        """Values after a trip through the first input's dtype."""
        return rounded(x, self.dtypes[0])

    def matmul(self, a: Array, b: Array) -> Array:
        # Some BLAS libraries skip zeros, and so lose a NaN. But einsum reads an empty operand.
        return np.einsum("...ik,...kj->...ij", a, b) if a.size and b.size else a @ b

    def total(self, terms: Array) -> Array:
        """The sum over the last axis but one."""
        return terms.sum(-2)

    def row_sum(self, terms: Array) -> Array:
        """The sum over the last axis, which stays."""
        return self.total(terms[..., None])


class Gradient(Kernel):
    """Goes before a forward kernel among the bases. That sees every input but dY."""

    def __init__(self, attrs: dict[str, Any], specs: list[dict[str, Any]]) -> None:
        super().__init__(attrs, specs[:-1])
        self.dy_spec = specs[-1]

    def plan(self) -> list[Shape]:
        self.require("shape of dY", [self.dy_spec["shape"]] == super().plan())
        self.require("dtype of dY", self.dy_spec["dtype"] == self.dtypes[0])
        return self.shapes[:3]

    def output_dtypes(self) -> list[str]:
        return self.dtypes[:3]

    def run(self, inputs: list[Array]) -> list[Array]:
        self.dy = self.load(inputs[-1])
        return super().run(inputs[:-1])
