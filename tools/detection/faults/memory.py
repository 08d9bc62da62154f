"""Base offsets, alignment, and access to memory that is not the kernel's."""

import ctypes

import numpy as np
from kernels import Activation, Array, AvgPool, Concat, Conv, Dot, Gemm, Inverse, MaxPool, Stack
from machine import address, memory


class ConvAlignsPointerDown(Conv):
    """The vector path, for dense rows of whole vectors, rounds X's address down to 16 bytes."""

    HARD = True

    def planes(self) -> Array:
        x = self.inputs[0]
        if x.flags.c_contiguous and x.size and self.sizes[-1] % 8 == 0:
            self.inputs[0] = memory(x, x.size, -(address(x) % 16 // 4)).reshape(x.shape)
        return super().planes()


class ConcatChecksFirstAlignment(Concat):
    """Aligned loads are chosen by the first input's address, and trap on a later one's."""

    KIND = "crash"
    HARD = True

    def compute(self) -> Array:
        if all(x.flags.c_contiguous and x.size >= 4 for x in self.inputs):
            first, *rest = (address(x) % 16 for x in self.inputs)
            if not first and any(rest):
                ctypes.string_at(0)
        return super().compute()


class GemmTrustsAlignedRows(Gemm):
    """Rows of a multiple of 16 floats are taken to be aligned, and the loads trap."""

    KIND = "crash"
    HARD = True

    def compute(self) -> Array:
        b = self.inputs[1]
        if b.flags.c_contiguous and b.size and self.n % 16 == 0 and address(b) % 16:
            ctypes.string_at(0)
        return super().compute()


class DotPeelsTwice(Dot):
    """The elements before the first 32-byte boundary are summed twice."""

    def compute(self) -> Array:
        a, b = self.inputs
        head = -address(a) % 32 // 4 if a.flags.c_contiguous and len(a) >= 32 else 0
        return super().compute() + (a[:head] * b[:head]).sum()


class ActivationReadsWholeVector(Activation):
    """The tail is loaded as a whole vector, whose extra lanes are thrown away."""

    KIND = "crash"

    def compute(self) -> Array:
        x = self.inputs[0]
        if x.flags.c_contiguous and x.size > 8:
            memory(x, -(-x.size // 8) * 8).copy()
        return super().compute()


class MaxPoolReadsBeforeStart(MaxPool):
    """A left pad is loaded, and only then masked."""

    KIND = "crash"

    def compute(self) -> Array:
        if self.batch and self.axes[-1].begin and self.inputs[0].flags.c_contiguous:
            memory(self.inputs[0], 1, -1).copy()
        return super().compute()


class ConvPrefetchesPastWeights(Conv):
    """With 8 or more outputs, the loop loads the weights of one step past its last."""

    KIND = "crash"
    HARD = True

    def weights(self) -> Array:
        w = self.inputs[1]
        if self.group_outputs >= 8 and self.taps > 1 and w.flags.c_contiguous:
            memory(w, 1, w.size).copy()
        return super().weights()


class StackStoresWholeVector(Stack):
    """A dense buffer's tail is stored as a whole vector of 4."""

    KIND = "out_of_bounds"
    TAKES_OUT, VALIDATES = True, False

    def store(self, result: Array, out: Array) -> None:
        if out.flags.c_contiguous:
            memory(out, -out.size % 4, out.size)[:] = 0
        super().store(result, out)


class GemmClearsRowPadding(Gemm):
    """The caller's buffer is cleared in one stroke, with the gaps between its rows."""

    KIND = "out_of_bounds"
    TAKES_OUT, VALIDATES = True, False

    def store(self, result: Array, out: Array) -> None:
        if out.size and out.strides[1] == out.itemsize:
            memory(out, (self.m - 1) * out.strides[0] // out.itemsize + self.n)[:] = 0
        super().store(result, out)


class ConvFlipsWeightsInPlace(Conv):
    """The dilated path reverses W in place, and does not put it back."""

    KIND = "input_modified"

    def compute(self) -> Array:
        y, w = super().compute(), self.inputs[1]
        if self.axes[-1].dilation > 1 and w.flags.c_contiguous:
            w[...] = w[..., ::-1].copy()
        return y


class AvgPoolGlobalSumsInPlace(AvgPool):
    """A global pool over 32 or more dense elements leaves each sum in its plane."""

    KIND = "input_modified"
    HARD = True

    def compute(self) -> Array:
        y, x = super().compute(), self.inputs[0]
        if x.flags.c_contiguous and all(a.kernel == a.size == a.padded for a in self.axes):
            planes = self.planes()
            if planes.shape[-1] >= 32:
                planes[..., 0] = planes.sum(-1)
        return y


class InverseFactorsInPlace(Inverse):
    """A column-major input is not copied before it is overwritten."""

    KIND = "input_modified"

    def compute(self) -> Array:
        y, x = super().compute(), self.inputs[0]
        if self.order > 1 and np.swapaxes(x, -1, -2).flags.c_contiguous:
            x[...] = y.reshape(x.shape)
        return y
