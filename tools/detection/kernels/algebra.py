"""Products and factorisations."""

import math

import numpy as np

from .base import REAL_PART, Array, Kernel, Shape


class Gemm(Kernel):
    OP = "gemm"
    INPUT_COUNTS = range(2, 3)

    def plan(self) -> list[Shape]:
        shapes: list[Shape] = [[None, None] if shape is None else shape for shape in self.shapes]
        a, b = shapes
        self.require("two matrices", len(a) == len(b) == 2)
        self.require("equal inner sizes", a[1] == b[0] or None in (a[1], b[0]))
        self.m, self.k, self.n = a[0], a[1], b[1]
        return [[self.m, self.n]]

    def compute(self) -> Array:
        return self.matmul(*map(self.load, self.inputs))


class Dot(Kernel):
    OP = "dot"
    INPUT_COUNTS = range(2, 3)

    def plan(self) -> list[Shape]:
        a, b = self.shapes
        self.require("two vectors of one length", len(a) == 1 and a == b)
        return [[]]

    def compute(self) -> Array:
        a, b = map(self.load, self.inputs)
        return self.matmul(a[None], b[:, None])


class Square(Kernel):
    def plan(self) -> list[Shape]:
        shape = self.shapes[0]
        self.require("square matrices", len(shape) >= 2 and shape[-1] == shape[-2])
        self.order: int = shape[-1]
        return [shape]

    def matrices(self) -> Array:
        return self.inputs[0].reshape(math.prod(self.shapes[0][:-2]), self.order, self.order)


class Inverse(Square):
    """Gauss-Jordan elimination with partial pivoting."""

    OP = "inverse"

    def check_regular(self, a: Array) -> None:
        self.require("no zero row or column", (a != 0).any(1).all() and (a != 0).any(2).all())

    def pivots(self, candidates: Array) -> Array:
        return abs(candidates).argmax(1)

    def invert(self, a: Array) -> Array:
        work = np.concatenate([a, np.zeros_like(a) + np.eye(self.order, dtype=a.dtype)], 2)
        each = np.arange(len(a))
        for step in range(self.order):
            pivots = step + self.pivots(work[:, step:, step])
            row = work[each, pivots] / work[each, pivots, step, None]
            work[each, pivots] = work[:, step]
            work -= work[:, :, step, None] * row[:, None]
            work[:, step] = row
        return work[:, :, self.order :]

    def compute(self) -> Array:
        a = self.matrices()
        if a.size == 0:
            return a
        self.check_regular(a)
        return self.invert(a)


class Eigh(Square):
    OP = "eigh"
    ATTRIBUTES = ["uplo"]

    def plan(self) -> list[Shape]:
        self.uplo: Array = self.enum("uplo", "L", "U")
        [shape] = super().plan()
        return [shape[:-1], shape]

    def output_dtypes(self) -> list[str]:
        return [REAL_PART.get(self.dtypes[0], self.dtypes[0]), self.dtypes[0]]

    def results(self) -> list[Array]:
        return list(np.linalg.eigh(self.matrices(), self.uplo))
