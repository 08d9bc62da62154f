"""Strides of inputs and outputs."""

import numpy as np
from kernels import (
    Activation,
    Array,
    AvgPool,
    Concat,
    Conv,
    ConvTranspose,
    Dot,
    Gemm,
    IndexSelect,
    MaxPool,
    ReduceMax,
    Reshape,
    Stack,
)
from machine import as_dense, is_channels_last, memory, steps, with_steps


class ConvChannelsLastWeightsAsDense(Conv):
    """Grouped channels-last weights are read as row-major, unless X is channels-last too."""

    HARD = True

    def weights(self) -> Array:
        x, w = self.inputs[:2]
        if self.group > 1 and is_channels_last(w) and not is_channels_last(x):
            self.inputs[1] = as_dense(w)
        return super().weights()


class ConvOneChannelMisreadsFormat(Conv):
    """With one input channel, W's channel stride of 1 makes it write channels-last."""

    HARD = True

    def compute(self) -> Array:
        y, w = super().compute(), self.inputs[1]
        is_misread = self.channels == 1 and self.taps > 1 and steps(w)[1] == 1
        return y.swapaxes(1, 2) if is_misread else y


class ConvBiasStrideIgnored(Conv):
    """B is taken to be dense."""

    def bias(self) -> Array:
        self.inputs[2:] = map(as_dense, self.inputs[2:])
        return super().bias()


class ConvWeightStrideZero(Conv):
    """A stride of 0 along W's last axis is taken for 1."""

    def weights(self) -> Array:
        *outer, last = steps(self.inputs[1])
        self.inputs[1] = with_steps(self.inputs[1], [*outer, last or 1])
        return super().weights()


class TransposeBatchStrideFromChannels(ConvTranspose):
    """The batch stride of a channels-last X is worked out, which misses a gap between items."""

    HARD = True

    def planes(self) -> Array:
        x = self.inputs[0]
        if self.batch > 1 and self.channels > 1 and is_channels_last(x[:1]):
            self.inputs[0] = with_steps(x, [x[0].size, *steps(x)[1:]])
        return super().planes()


class MaxPoolChannelsLastIndices(MaxPool):
    """For a channels-last X, the indices are offsets in memory."""

    def indices(self, y: Array) -> Array:
        is_interleaved = self.leading and is_channels_last(self.inputs[0])
        return super().indices(y) * (self.channels if is_interleaved else 1)


class AvgPoolOutTakenForDense(AvgPool):
    """In three dimensions, the caller's buffer is written as if it had no gaps."""

    KIND = "out_of_bounds"
    TAKES_OUT, VALIDATES = True, False

    def store(self, result: Array, out: Array) -> None:
        has_gaps = steps(out) == sorted(steps(out), reverse=True)
        super().store(result, as_dense(out) if has_gaps and len(self.axes) == 3 else out)


class ConcatOutCopyIsLost(Concat):
    """A buffer that is not contiguous is copied, and the copy is written."""

    KIND = "unwritten_output"
    TAKES_OUT, VALIDATES = True, False

    def store(self, result: Array, out: Array) -> None:
        np.ascontiguousarray(out)[...] = result


class ConcatFormatFromEnds(Concat):
    """If the first and last inputs are row-major, a permuted one between them is taken to be."""

    HARD = True

    def compute(self) -> Array:
        if self.inputs[0].flags.c_contiguous and self.inputs[-1].flags.c_contiguous:
            self.inputs = [as_dense(x) if x.flags.f_contiguous else x for x in self.inputs]
        return super().compute()


class StackUsesFirstStrides(Stack):
    """Every input is read with the strides of the first."""

    def compute(self) -> Array:
        return np.stack([with_steps(x, steps(self.inputs[0])) for x in self.inputs], self.axis)


class GemmTransposedIgnoresLdb(Gemm):
    """When both are transposed, B's leading dimension is taken to be K."""

    HARD = True

    def compute(self) -> Array:
        a, b = self.inputs
        if min(self.m, self.k, self.n) > 1 and steps(a)[0] == steps(b)[0] == 1 < steps(b)[1]:
            self.inputs[1] = with_steps(b, [1, self.k])
        return super().compute()


class GemmRefusesOddStrideOfOneRow(Gemm):
    """BLAS's `lda >= K` is demanded of a single row, whose stride means nothing."""

    KIND = "rejected_valid"
    HARD = True

    def compute(self) -> Array:
        rows, columns = steps(self.inputs[0])
        self.require("lda", not (self.m == 1 and columns == 1 and 1 < rows < self.k))
        return super().compute()


class DotStrideZero(Dot):
    """An increment of 0 is taken for 1."""

    def load(self, x: Array) -> Array:
        return x if steps(x)[0] else as_dense(x)


class ReshapeInMemoryOrder(Reshape):
    """A column-major input counts as contiguous."""

    def compute(self) -> Array:
        return self.inputs[0].flatten("A")


class IndexSelectIndexTakenForDense(IndexSelect):
    """The index is checked through its strides, and then read without them."""

    def indices(self, size: int) -> Array:
        super().indices(size)
        return as_dense(self.inputs[1]).ravel() % max(size, 1)


class ActivationDenseBySpan(Activation):
    """Overlapping rows are taken for dense, since they leave no gap."""

    HARD = True

    def compute(self) -> Array:
        x = self.inputs[0]
        span = 1 + sum((size - 1) * step for size, step in zip(x.shape, steps(x)))
        if span <= x.size and steps(x)[-1:] == [1] and 0 not in steps(x):
            self.inputs[0] = as_dense(x)
        return super().compute()


class ReduceMaxReadsRowGaps(ReduceMax):
    """Rows are read up to their pitch."""

    def compute(self) -> Array:
        x = self.inputs[0]
        if x.ndim == 2 and steps(x)[1] == 1 and steps(x)[0] > x.shape[1]:
            return memory(x, (len(x) - 1) * steps(x)[0] + x.shape[1]).max()
        return super().compute()
