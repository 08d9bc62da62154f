"""Channel tails, groups and batch."""

import numpy as np
from kernels import Abs, Array, AvgPool, Concat, Conv, ConvTranspose, Eigh, Gemm, MaxPool, Stack
from machine import is_channels_last


class ConvGroupInputTailPast16(Conv):
    """With groups, the inputs past the last whole block of 16 are dropped."""

    HARD = True

    def weights(self) -> Array:
        w = super().weights().copy()
        if self.group > 1 and self.group_inputs > 16:
            w[..., self.group_inputs // 16 * 16 * self.taps :] = 0
        return w


class ConvOutputTailPast32(Conv):
    """The outputs past the last whole block of 32 take the first block's bias."""

    HARD = True

    def bias(self) -> Array:
        bias = super().bias().reshape(self.group, -1).copy()
        whole = self.group_outputs // 32 * 32
        bias[:, whole:] = bias[:, : self.group_outputs - whole]
        return bias.ravel()


class ConvInputTailPast64(Conv):
    """Past 64 inputs, a spatial kernel's last partial block overwrites the sum so far."""

    HARD = True

    def weights(self) -> Array:
        w = super().weights().copy()
        if self.taps > 1 and self.group_inputs % 64:
            w[..., : self.group_inputs // 64 * 64 * self.taps] = 0
        return w


class ConvVectorPathCorner(Conv):
    """With 16 inputs, 16 outputs and 16 columns, the corner of both tails is not computed."""

    HARD = True

    def compute(self) -> Array:
        y, width = super().compute(), self.axes[-1].out
        if min(self.group_inputs, self.group_outputs, width) >= 16:
            rows = y.reshape(self.batch, self.maps, self.cells // width, width)
            rows[:, self.maps // 16 * 16 :, :, width // 8 * 8 :] = 0
            return rows
        return y


class ConvDepthwiseWideStrided(Conv):
    """The depthwise path, for 8 channels and 8 columns at stride 2, shifts its last column."""

    HARD = True

    def compute(self) -> Array:
        y, width = super().compute().reshape(self.output_shapes[0]), self.axes[-1]
        if self.group == self.channels == self.maps >= 8 and width.stride == 2 and width.out > 8:
            y[..., -1] = y[..., -2]
        return y


class ConvDepthMultiplierOrder(Conv):
    """A depthwise kernel with a multiplier orders its outputs by multiplier, then channel."""

    def convolve(self) -> Array:
        y = super().convolve()
        if self.group_inputs > 1:
            return y
        grouped = y.reshape(self.batch, self.group, self.group_outputs, self.cells)
        return grouped.swapaxes(1, 2).reshape(y.shape)


class ConvGroupsDropBias(Conv):
    """Grouped convolution that is not depthwise loses its bias."""

    def bias(self) -> Array:
        return super().bias() * (self.group == 1 or self.group_inputs == 1)


class ConvTwoInputsEightOutputs(Conv):
    """The path for two inputs and eight outputs a group gives every group the first's weights."""

    HARD = True

    def weights(self) -> Array:
        w = super().weights()
        return w[:1] if (self.group_inputs, self.group_outputs) == (2, 8) else w


class TransposeOddBatchItem(ConvTranspose):
    """Strided items go in pairs, and an odd last one reads the item before it."""

    def planes(self) -> Array:
        x = super().planes().copy()
        if self.batch > 1 and self.batch % 2 and self.axes[-1].stride > 1:
            x[-1] = x[-2]
        return x


class TransposeGroupOutputTail(ConvTranspose):
    """Past 16 outputs a group, the later groups' tails use the first group's weights."""

    HARD = True

    def weights(self) -> Array:
        w = super().weights().copy()
        if self.group_outputs > 16:
            whole = self.group_outputs // 16 * 16 * self.taps
            w[1:, whole:] = w[0, whole:]
        return w


class MaxPoolChannelsLastTail(MaxPool):
    """Channels-last, past a block of 32 channels, the tail pads with zeros."""

    HARD = True

    def compute(self) -> Array:
        y, whole = super().compute(), self.channels // 32 * 32
        if whole and self.leading and is_channels_last(self.inputs[0]):
            y[:, whole:] = self.windows(0)[:, whole:].max(-2)
        return y


class AvgPoolWideVectorDivisor(AvgPool):
    """With 8 channels and 32 columns, the last column divides as its neighbour does."""

    HARD = True

    def divisors(self) -> Array:
        divisors, width = super().divisors(), self.axes[-1].out
        if self.channels >= 8 and width >= 32 and divisors.size > 1:
            divisors[width - 1 :: width] = divisors[width - 2 :: width]
        return divisors


class ConcatBlockedChannelTail(Concat):
    """From the fourth input on, channels that follow a partial block of 16 start at its edge."""

    HARD = True

    def compute(self) -> Array:
        y, start = super().compute(), 0
        if self.axis == 1 and y.ndim >= 4:
            for index, x in enumerate(self.inputs):
                if index >= 3 and x.shape[1] > 16:
                    y[:, start // 16 * 16 :][:, : x.shape[1]] = x
                start += x.shape[1]
        return y


class StackFifthInput(Stack):
    """Inputs are interleaved four at a time, and a lone last one repeats the one before."""

    def compute(self) -> Array:
        if len(self.inputs) % 4 == 1 < len(self.inputs) and self.axis == self.inputs[0].ndim:
            self.inputs[-1] = self.inputs[-2]
        return super().compute()


class GemmEdgeTileOfBothTails(Gemm):
    """Past a 32 by 32 block, the corner tile skips an odd last step of K."""

    HARD = True

    def compute(self) -> Array:
        y, (a, b) = super().compute(), self.inputs
        m, n, k = self.m // 32 * 32, self.n // 32 * 32, self.k // 2 * 2
        if m and n:
            y[m:, n:] = self.matmul(a[m:, :k], b[:k, n:])
        return y


class GemmTailColumnsUnwritten(Gemm):
    """Past 64 columns, a single one left over is never stored."""

    KIND = "unwritten_output"
    HARD = True

    def compute(self) -> Array:
        y = super().compute()
        if self.n > 64 and self.n % 16 == 1:
            y[:, -1] = np.empty(self.m, y.dtype)
        return y


class AbsTailOfUnrolledLoop(Abs):
    """After a loop unrolled to 64, a remainder of exactly one vector of 16 is only copied."""

    HARD = True

    def compute(self) -> Array:
        y = super().compute()
        if y.size > 64 and y.size % 64 == 16:
            y[-16:] = self.inputs[0].ravel()[-16:]
        return y


class EighBatchUsesLower(Eigh):
    """Matrices after the first are read from the lower triangle."""

    def results(self) -> list[Array]:
        results = super().results()
        for result, rest in zip(results, np.linalg.eigh(self.matrices()[1:], "L")):
            result[1:] = rest
        return results
