"""Batched products and their gradients."""

import math

import numpy as np
from kernels import HALVES, Array, Matmul, MatmulGrad, Shape
from machine import LEFTOVER, keep_bits, steps, sum_in_steps, with_steps


class MatmulBatchIndexWraps(Matmul):
    """An operand with fewer matrices repeats them in turn, whichever axis is broadcast."""

    def spread(self, x: Array) -> Array:
        count = math.prod(x.shape[:-2])
        turns = np.arange(math.prod(self.leading)) % max(count, 1)
        return x.reshape(count, *x.shape[-2:])[turns].reshape(*self.leading, *x.shape[-2:])


class MatmulFoldsGappedBatch(Matmul):
    """Beside a 2-D B, A's matrices are taken for one tall matrix, even with gaps between them."""

    HARD = True

    def operands(self) -> list[Array]:
        a, b = self.inputs
        if a.ndim == 3 and b.ndim == 2 and steps(a)[0] > self.m * steps(a)[1]:
            a = with_steps(a, [self.m * steps(a)[1], *steps(a)[1:]])
        return [a, self.spread(b)]


class MatmulSplitDropsRemainder(Matmul):
    """Past 4,096, K is split into eight equal parts."""

    HARD = True

    def matmul(self, a: Array, b: Array) -> Array:
        depth = self.k // 8 * 8 if self.k > 4096 else self.k
        return super().matmul(a[..., :depth], b[..., :depth, :])


class MatmulSplitStoresHalves(Matmul):
    """Past 1,024, the two halves of K are stored in 16 bits before they are added."""

    DTYPES = HALVES
    HARD = True

    def matmul(self, a: Array, b: Array) -> Array:
        if self.k <= 1024:
            return super().matmul(a, b)
        parts = zip(np.array_split(a, 2, -1), np.array_split(b, 2, -2))
        return sum(self.stored(Matmul.matmul(self, *part)) for part in parts)


class MatmulShortTileGroup(Matmul):
    """Tiles of 32 run in groups of eight rows, and a short last group gets only one column."""

    HARD = True

    def compute(self) -> Array:
        y = super().compute()
        if self.m > 256:
            y[..., -(-self.m // 32) // 8 * 256 :, 32:] = LEFTOVER
        return y


class MatmulOneRowTail(Matmul):
    """The path for one row and 256 or more columns skips the last K % 4 steps."""

    HARD = True

    def matmul(self, a: Array, b: Array) -> Array:
        depth = self.k // 4 * 4 if self.m == 1 and self.n >= 256 and self.k > 4 else self.k
        return super().matmul(a[..., :depth], b[..., :depth, :])


class MatmulTf32WhenBatched(Matmul):
    """A batch of matrices whose sizes are multiples of 16 is rounded to TF32."""

    HARD = True

    def load(self, x: Array) -> Array:
        is_tiled = self.m % 16 == self.k % 16 == self.n % 16 == 0
        return keep_bits(x, 10) if is_tiled and math.prod(self.leading) > 1 else x


class MatmulTf32PastOneBlock(Matmul):
    """The same once K passes 4,096, where a worst-case bound is slack."""

    HARD = True

    def load(self, x: Array) -> Array:
        return keep_bits(x, 10) if self.k > 4096 else x


class MatmulGradSumsOnlyMissingAxes(MatmulGrad):
    """An axis of size 1 behind a longer one takes the first matrix's share, and not the sum."""

    def unspread(self, gradient: Array, shape: Shape) -> Array:
        for axis in range(-len(shape) + 1, -2):
            if shape[axis] == 1 and max(shape[:axis]) > 1:
                gradient = np.split(gradient, [1], axis)[0]
        return super().unspread(gradient, shape)


class MatmulGradHalfAtomics(MatmulGrad):
    """The shares of a broadcast operand are added up in 16 bits."""

    DTYPES = HALVES

    def total(self, terms: Array) -> Array:
        return sum_in_steps(terms, self.stored)


class MatmulGradRowsPast1024(MatmulGrad):
    """Past 1,024 rows, dB takes only whole blocks of 64."""

    HARD = True

    def results(self) -> list[Array]:
        da, _ = super().results()
        if self.m > 1024:
            self.dy = np.where(np.arange(self.m)[:, None] < self.m // 64 * 64, self.dy, 0)
        return [da, super().results()[1]]


class MatmulGradEmptyBatchUnwritten(MatmulGrad):
    """An operand that is broadcast over an empty batch gets no zeros."""

    def fold(self, x: Array, axis: int) -> Array:
        return super().fold(x, axis) + (0 if x.shape[axis] else LEFTOVER)


class MatmulGradSharersPast32(MatmulGrad):
    """A broadcast operand has 32 buffers for its shares, and later ones overwrite them."""

    HARD = True

    def total(self, terms: Array) -> Array:
        return super().total(terms[..., -32:, :])
