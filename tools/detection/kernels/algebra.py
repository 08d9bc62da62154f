"""Products and factorisations."""

import itertools
import math

import numpy as np

from .base import REAL_PART, Array, Gradient, Kernel, Shape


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


class Matmul(Kernel):
    OP = "matmul"
    INPUT_COUNTS = range(2, 3)

    def plan(self) -> list[Shape]:
        a, b = self.shapes
        self.require("ranks of 2 or more", min(len(a), len(b)) >= 2)
        self.require("equal inner sizes", a[-1] == b[-2])
        self.m, self.k, self.n = a[-2], a[-1], b[-1]
        self.leading: list[int] = []
        for sizes in itertools.zip_longest(a[-3::-1], b[-3::-1], fillvalue=1):
            others = set(sizes) - {1}
            self.require("leading axes broadcast", len(others) <= 1)
            self.leading.insert(0, max(others, default=1))
        return [[*self.leading, self.m, self.n]]

    def spread(self, x: Array) -> Array:
        """An operand with the output's leading axes."""
        return np.broadcast_to(x, (*self.leading, *x.shape[-2:]))

    def operands(self) -> list[Array]:
        return [self.spread(self.load(x)) for x in self.inputs]

    def compute(self) -> Array:
        return self.matmul(*self.operands())


class MatmulGrad(Gradient, Matmul):
    OP = "matmul_grad"

    def fold(self, x: Array, axis: int) -> Array:
        """Sums over an axis that was broadcast, which stays."""
        return np.moveaxis(self.row_sum(np.moveaxis(x, axis, -1)), -1, axis)

    def unspread(self, gradient: Array, shape: Shape) -> Array:
        for axis, size in enumerate([1] * (gradient.ndim - len(shape)) + shape):
            if size != gradient.shape[axis]:
                gradient = self.fold(gradient, axis)
        return gradient

    def results(self) -> list[Array]:
        a, b = (x.swapaxes(-1, -2) for x in self.operands())
        gradients = self.matmul(self.dy, b), self.matmul(a, self.dy)
        return list(map(self.unspread, gradients, self.shapes))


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
