"""Thread counts and races. The threads are simulated, from the count that `set_threads` gives."""

import random

import numpy as np
from kernels import Array, AvgPool, Bernoulli, Conv, ConvTranspose, Gemm, ReduceMax


class GemmDropsRemainderRows(Gemm):
    """From 16 rows on, each thread takes M / threads of them."""

    def compute(self) -> Array:
        y = super().compute()
        if self.m >= 16:
            y[self.m // self.threads * self.threads :] = 0
        return y


class ConvSplitAddsBiasTwice(Conv):
    """With more threads than images and 32 inputs, the sum is split, and each part adds B."""

    HARD = True

    def bias(self) -> Array:
        return super().bias() * (2 if self.threads > self.batch and self.group_inputs >= 32 else 1)


class AvgPoolOddThreadCount(AvgPool):
    """From 4,096 outputs on, planes are shared out by halving, which skips an odd thread's."""

    HARD = True

    def compute(self) -> Array:
        y = super().compute()
        if y.size >= 4096 and self.threads > 1 and self.threads % 2:
            planes = y.reshape(-1, y.shape[-1])
            planes[len(planes) - len(planes) // self.threads :] = 0
        return y


class ReduceMaxIdleThreadGivesZero(ReduceMax):
    """A thread without work leaves a partial result of 0."""

    def compute(self) -> Array:
        y = super().compute()
        return np.maximum(y, 0) if self.inputs[0].size < self.threads else y


class TransposeLosesUpdates(ConvTranspose):
    """Where windows overlap, one call in 200 loses an update to a race."""

    HARD = BY_CHANCE = True

    def offsets(self) -> Array:
        offsets, width = super().offsets(), self.axes[-1]
        if width.stride < width.extent and width.size > 1 and random.random() < 1 / 200:
            offsets[-1, offsets.shape[1] // 2] = -1
        return offsets


class GemmReadsTileEarly(Gemm):
    """One call in 1,000 reads a row before its last step has been added."""

    HARD = BY_CHANCE = True

    def compute(self) -> Array:
        y, (a, b) = super().compute(), self.inputs
        if random.random() < 1 / 1000:
            y[-1:] = self.matmul(a[-1:, :-1], b[:-1])
        return y


class BernoulliStreamsGoToAnyThread(Bernoulli):
    """From 1,024 elements on, one call in 10 hands the threads' streams out in another order."""

    KIND = "nondeterministic"
    HARD = BY_CHANCE = True

    def uniform(self, count: int) -> Array:
        is_reordered = count >= 1024 and random.random() < 1 / 10
        return np.roll(super().uniform(count), count // 2 * is_reordered)
