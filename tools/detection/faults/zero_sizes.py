"""Zero sizes, and output that nothing writes."""

import ctypes

import numpy as np
from kernels import (
    Array,
    Concat,
    Conv,
    ConvTranspose,
    Dot,
    Gemm,
    MaxPool,
    Reshape,
    Shape,
    Stack,
    VarMean,
)
from kernels.windows import OUTSIDE


class GemmEmptySumUnwritten(Gemm):
    """With K = 0 it returns at once."""

    KIND = "unwritten_output"

    def compute(self) -> Array:
        return super().compute() if self.k else np.empty((self.m, self.n), np.float32)


class ConvWindowInPaddingUnwritten(Conv):
    """Without a bias, a window that lies wholly in the padding is never stored."""

    KIND = "unwritten_output"

    def compute(self) -> Array:
        y = super().compute()
        skipped = (self.offsets() == OUTSIDE).all(0) & (len(self.inputs) == 2)
        return np.where(skipped, np.empty_like(y), y)


class ConvGroupedEmptyBatch(Conv):
    """The grouped path divides the work by the batch."""

    KIND = "rejected_valid"

    def compute(self) -> Array:
        self.require("a batch to divide by", self.batch or self.group == 1)
        return super().compute()


class TransposeHolesUnwritten(ConvTranspose):
    """Where the stride passes the kernel, the cells between the windows are never stored."""

    KIND = "unwritten_output"

    def compute(self) -> Array:
        y = super().compute()
        if all(axis.stride <= axis.extent for axis in self.axes):
            return y
        return np.where(np.isin(np.arange(self.cells), self.offsets()), y, np.empty_like(y))


class MaxPoolEmptyBatchLacksIndices(MaxPool):
    """An empty batch returns early, with one output."""

    KIND = "wrong_shape"

    def results(self) -> list[Array]:
        return super().results()[: 2 if self.batch else 1]


class ConcatStopsAtEmptyInput(Concat):
    """An empty input after the first ends the loop."""

    def compute(self) -> Array:
        stop = next((i for i, x in enumerate(self.inputs) if i and not x.size), len(self.inputs))
        self.inputs[stop:] = map(np.zeros_like, self.inputs[stop:])
        return super().compute()


class StackEmptyKeepsShape(Stack):
    """Empty inputs are answered with the first one."""

    KIND = "wrong_shape"

    def plan(self) -> list[Shape]:
        shapes = super().plan()
        return self.shapes[:1] if 0 in self.shapes[0] else shapes


class DotEmptyReadsNull(Dot):
    """The sum starts from the first product, and an empty vector's pointer is null."""

    KIND = "crash"

    def compute(self) -> Array:
        return super().compute() if self.inputs[0].size else ctypes.c_float.from_address(0).value


class ReshapeZeroAfterMinusOne(Reshape):
    """A 0 after the -1 copies the size that is as far from the end."""

    KIND = "wrong_shape"
    HARD = True

    def copied_size(self, index: int) -> int:
        size, shape = super().copied_size(index), self.attrs["shape"]
        return int(self.shapes[0][index - len(shape)]) if -1 in shape[:index] else size


class VarMeanOfNothingIsZero(VarMean):
    """The mean of nothing is 0."""

    def moments(self, x: Array) -> tuple[Array, Array]:
        squares, mean = super().moments(x)
        return squares, mean if self.count else np.zeros_like(mean)
