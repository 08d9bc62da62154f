"""State that is kept between calls."""

import itertools
from typing import Any

import numpy as np
from kernels import (
    Array,
    AvgPool,
    Axis,
    Bernoulli,
    Concat,
    Conv,
    ConvTranspose,
    Gemm,
    Kernel,
    MaxPool,
    Stack,
)
from machine import address, steps, with_steps


class _Cached(Kernel):
    HARD = True
    CAPACITY = 64
    cache: dict[str, Any] = {}

    def cached(self, key: object, fresh: Any) -> Any:
        """What was first stored under a key, while it is among the latest."""
        value = self.cache.setdefault(repr(key), fresh)
        if len(self.cache) > self.CAPACITY:
            del self.cache[next(iter(self.cache))]
        return value

    def key_without(self, name: str) -> object:
        attrs = sorted(item for item in self.attrs.items() if item[0] != name)
        return attrs, self.shapes, self.output_shapes


class ConvPlanKeyOmitsPads(_Cached, Conv):
    """A plan's key has both shapes, and every attribute but the pads."""

    def offsets(self) -> Array:
        return self.cached(self.key_without("pads"), super().offsets())


class ConvPlanKeyOmitsDilations(_Cached, Conv):
    """A plan's key has the inputs' shapes, and every attribute but the dilations."""

    KIND = "wrong_shape"

    def resolve(self, index: int, axis: Axis) -> None:
        attrs = sorted(item for item in self.attrs.items() if item[0] != "dilations")
        super().resolve(index, axis)
        if axis.out >= 1:
            vars(axis).update(self.cached((attrs, self.shapes, index), vars(axis)))


class AvgPoolKeyOmitsCountIncludePad(_Cached, AvgPool):
    """Divisors are cached under a key without count_include_pad."""

    def divisors(self) -> Array:
        return self.cached(self.key_without("count_include_pad"), super().divisors())


class MaxPoolPlanKeyOmitsLayout(_Cached, MaxPool):
    """A plan holds X's strides, and its key does not."""

    def planes(self) -> Array:
        x = self.inputs[0]
        self.inputs[0] = with_steps(x, self.cached((self.attrs, self.shapes), steps(x)))
        return super().planes()


class ConvWeightsCachedByShape(_Cached, Conv):
    """Packed weights are reused by the next call, if it has the same shapes and attributes."""

    CAPACITY = 1

    def weights(self) -> Array:
        return self.cached((self.attrs, self.shapes), super().weights().copy())


class GemmPackedByAddress(_Cached, Gemm):
    """A large B is packed once for its address, shape and strides."""

    CAPACITY = 4

    def compute(self) -> Array:
        b = self.inputs[1]
        if b.size >= 256:
            self.inputs[1] = self.cached((address(b), b.shape, b.strides), b.copy())
        return super().compute()


class StackPlanKeyOmitsAxis(_Cached, Stack):
    """The last plan is reused for the same shapes, whatever the axis."""

    CAPACITY = 1

    def compute(self) -> Array:
        return np.stack(self.inputs, self.cached(self.shapes, self.axis))


class TransposeWorkspaceNotCleared(ConvTranspose):
    """The workspace is cleared only when it grows."""

    workspace = np.zeros(0, np.float32)

    def canvas(self, dtype: Array) -> Array:
        fresh = super().canvas(dtype)
        if fresh.size > self.workspace.size:
            type(self).workspace = fresh.ravel()
        return self.workspace[: fresh.size].reshape(fresh.shape)


class ConvPaddingClearedOnResize(_Cached, Conv):
    """The im2col buffer's padding is cleared only when the buffer's shape changes."""

    CAPACITY = 1

    def windows(self, padding: float = 0) -> Array:
        fresh = super().windows(padding)
        buffer = self.cached(fresh.shape, fresh)
        np.copyto(buffer, fresh, where=self.offsets() >= 0)
        return buffer


class GemmOutputBufferReused(_Cached, Gemm):
    """Output buffers are pooled by shape, and K = 0 leaves one as it was."""

    def compute(self) -> Array:
        y = super().compute()
        buffer = self.cached(y.shape, y)
        if self.k:
            buffer[...] = y
        return buffer


class ConcatEmptyCallSticks(Concat):
    """An empty call sets a flag that makes the next call of that rank skip its copies."""

    HARD = True
    empty_rank = 0

    def compute(self) -> Array:
        y, earlier = super().compute(), self.empty_rank
        type(self).empty_rank = 0 if y.size else y.ndim
        return np.zeros_like(y) if y.ndim == earlier else y


class ConvKeepsEarlierBias(_Cached, Conv):
    """A call without B gets the previous call's, if X, W and the attributes look the same."""

    CAPACITY = 1

    def bias(self) -> Array:
        bias = super().bias().copy()
        earlier = self.cached((self.attrs, self.shapes[:2]), bias)
        return bias if len(self.inputs) == 3 else earlier


class MaxPoolLeaksHandles(MaxPool):
    """Each call leaks a handle, and the 257th finds none."""

    KIND = "rejected_valid"
    calls = itertools.count()

    def compute(self) -> Array:
        self.require("a free handle", next(self.calls) < 256)
        return super().compute()


class BernoulliSeedsOnChange(_Cached, Bernoulli):
    """The generator is seeded only when the seed changes."""

    KIND = "nondeterministic"
    HARD = False
    CAPACITY = 1

    def uniform(self, count: int) -> Array:
        return self.cached(self.seed, np.random.default_rng(self.seed)).random(count)
