"""Counters, tables and grids that are too small."""

import threading

import numpy as np
from kernels import (
    AdaptiveAvgPool,
    Array,
    AvgPool,
    Axis,
    Bernoulli,
    Concat,
    Conv,
    ConvTranspose,
    Dot,
    Gemm,
    IndexSelect,
    Kernel,
    MaxPool,
    ReduceMin,
    ReflectionPad,
    Stack,
)


class _Rare(Kernel):
    HARD = True


class ConvBatchPast255(_Rare, Conv):
    """The batch index is a byte."""

    def planes(self) -> Array:
        return super().planes()[np.arange(self.batch) % 256]


class ConvBatchPastGrid(_Rare, Conv):
    """A batch past 65,535 cannot be launched."""

    KIND = "rejected_valid"

    def compute(self) -> Array:
        self.require("grid size", self.batch <= 65535)
        return super().compute()


class ConvGroupsPast1024(_Rare, Conv):
    """One thread takes each group, and a block has 1,024."""

    def convolve(self) -> Array:
        y = super().convolve()
        y[:, 1024 * self.group_outputs :] = 0
        return y


class ConvWidthPast4096(_Rare, Conv):
    """Rows are tiled by 4,096, and a tile takes what lies before it for padding."""

    def positions(self, axis: Axis) -> Array:
        positions = super().positions(axis)
        tile_starts = np.arange(axis.out) // 4096 * 4096 * axis.stride
        return np.where(positions < tile_starts, -1, positions)


class ConvPadPast255(_Rare, Conv):
    """A pad is packed into a byte."""

    def positions(self, axis: Axis) -> Array:
        return super().positions(axis) + axis.begin // 256 * 256


class TransposeOffsetsPast32767(_Rare, ConvTranspose):
    """Output offsets are 16-bit, and the negative ones are taken for cropped."""

    def offsets(self) -> Array:
        return super().offsets().astype(np.int16).clip(-1)


class TransposeStridePast31Bits(_Rare, ConvTranspose):
    """A stride is read as a 32-bit integer, and so refused as negative."""

    KIND = "rejected_valid"

    def compute(self) -> Array:
        self.require("positive strides", all(axis.stride < 2**31 for axis in self.axes))
        return super().compute()


class MaxPoolIndicesPast65535(_Rare, MaxPool):
    """Indices are kept in 16 bits."""

    def indices(self, y: Array) -> Array:
        return super().indices(y).astype(np.uint16)


class MaxPoolTapPast255(_Rare, MaxPool):
    """The winning tap is remembered in a byte."""

    def indices(self, y: Array) -> Array:
        return self.offsets()[self.winners(y).argmax(-2) % 256, np.arange(y.shape[-1])]


class AvgPoolCountPast255(_Rare, AvgPool):
    """The count of taps saturates in a byte."""

    def divisors(self) -> Array:
        return super().divisors().clip(0, None if "divisor_override" in self.attrs else 255)


class AdaptiveEdgesPast31Bits(_Rare, AdaptiveAvgPool):
    """`i * in` overflows 32 bits."""

    def cells(self, size: int, out: int) -> tuple[Array, Array]:
        starts, stops = super().cells(size, out)
        wraps = np.arange(out) * size >= 2**31
        return np.where(wraps, 0, starts), np.where(wraps, 1, stops)


class ConcatInputsPast64(_Rare, Concat):
    """Inputs go in batches of 64, and each batch starts at offset 0."""

    def compute(self) -> Array:
        y = super().compute()
        if len(self.inputs) > 64:
            rest = np.concatenate(self.inputs[64:], self.axis)
            y[tuple(map(slice, rest.shape))] = rest
        return y


class ConcatInputsPast1024(_Rare, Concat):
    """The table of inputs has 1,024 entries, and the rest are left out."""

    KIND = "unwritten_output"

    def compute(self) -> Array:
        return np.concatenate(
            self.inputs[:1024] + [np.empty_like(x) for x in self.inputs[1024:]], self.axis
        )


class ConcatOffsetPast32767(_Rare, Concat):
    """An input's offset along the axis is 16-bit, and one that overflows is skipped."""

    def compute(self) -> Array:
        starts = np.cumsum([0] + [x.shape[self.axis] for x in self.inputs])
        parts = [np.zeros_like(x) if at > 32767 else x for x, at in zip(self.inputs, starts)]
        return np.concatenate(parts, self.axis)


class StackInputsPast255(_Rare, Stack):
    """The input's number is a byte."""

    def compute(self) -> Array:
        return np.stack([self.inputs[i % 256] for i in range(len(self.inputs))], self.axis)


class GemmDepthPast4096(_Rare, Gemm):
    """K is split past 4,096, and an odd K loses its last step."""

    def matmul(self, a: Array, b: Array) -> Array:
        depth = self.k // 2 * 2 if self.k > 4096 else self.k
        return super().matmul(a[:, :depth], b[:depth])


class GemmRowsPast65535(_Rare, Gemm):
    """Rows past the grid's limit are never written."""

    KIND = "unwritten_output"

    def compute(self) -> Array:
        y = np.empty((self.m, self.n), np.float32)
        y[:65535] = super().compute()[:65535]
        return y


class DotLengthPast65535(_Rare, Dot):
    """The length is cut to 16 bits."""

    def load(self, x: Array) -> Array:
        return x[: len(x) % 65536]


class IndexSelectPast32767(_Rare, IndexSelect):
    """Indices are narrowed to 16 bits."""

    def indices(self, size: int) -> Array:
        return super().indices(size).astype(np.int16)


class ReflectionPlanesPast65535(_Rare, ReflectionPad):
    """Planes past the grid's limit stay zero."""

    def compute(self) -> Array:
        y = super().compute()
        y.reshape(-1, y.shape[-1])[65535:] = 0
        return y


class ReduceMinDropsLastBlock(_Rare, ReduceMin):
    """Past 4,096 elements, the last partial block of 1,024 is left out."""

    def compute(self) -> Array:
        x = self.inputs[0].ravel()
        return x[: x.size // 1024 * 1024].min() if x.size > 4096 else x.min()


class BernoulliRepeatsPast4096(_Rare, Bernoulli):
    """Each block of 4,096 starts from the same seed."""

    def uniform(self, count: int) -> Array:
        return np.resize(super().uniform(4096), count)


class AvgPoolHangsPast255Channels(_Rare, AvgPool):
    """A byte counts the channels that are done, so the wait for more than 255 never ends."""

    KIND = "timeout"

    def compute(self) -> Array:
        if self.channels > 255:
            threading.Event().wait()
        return super().compute()
