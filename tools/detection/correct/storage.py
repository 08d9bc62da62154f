"""Unusual outputs, and state that is kept soundly."""

import numpy as np
from kernels import FLOATS, Array, Concat, Conv, ConvTranspose, Gemm, MaxPool, Reshape, Stack


class MaxPoolNegativeStrides(MaxPool):
    """Its outputs run backwards through memory."""

    def run(self, inputs: list[Array]) -> list[Array]:
        return [np.flip(np.flip(y).copy()) for y in super().run(inputs)]


class StackOddStrides(Stack):
    """Its output is column-major, with gaps."""

    def run(self, inputs: list[Array]) -> list[Array]:
        [y] = super().run(inputs)
        return [np.stack([y.T] * 3, -1)[..., 1].T]


class ReshapeReturnsView(Reshape):
    """Its output is a view of its input, wherever it can be."""

    def compute(self) -> Array:
        return self.inputs[0]


class ConcatIntoOut(Concat):
    """It clears the caller's buffer, and then fills it."""

    TAKES_OUT, VALIDATES = True, False

    def store(self, result: Array, out: Array) -> None:
        out[...] = 0
        super().store(result, out)


class ConvCachedOnEverything(Conv):
    """Plans are cached by attributes and shapes, and packed weights also by their bytes."""

    cache: dict[object, Array] = {}

    def cached(self, key: object, fresh: Array) -> Array:
        if len(self.cache) > 64:
            self.cache.clear()
        return self.cache.setdefault((repr((self.attrs, self.shapes)), key), fresh)

    def offsets(self) -> Array:
        return self.cached("plan", super().offsets())

    def weights(self) -> Array:
        return self.cached(self.inputs[1].tobytes(), super().weights().copy())


class TransposeClearedWorkspace(ConvTranspose):
    """One workspace serves every call, and each clears what it uses."""

    DTYPES = FLOATS
    workspace = np.zeros(0, np.uint8)

    def canvas(self, dtype: Array) -> Array:
        fresh = super().canvas(dtype)
        if fresh.nbytes > self.workspace.size:
            type(self).workspace = np.empty(2 * fresh.nbytes, np.uint8)
        self.workspace[: fresh.nbytes] = 0
        return self.workspace[: fresh.nbytes].view(dtype).reshape(fresh.shape)


class GemmPooledOutput(Gemm):
    """Calls of one shape return the same array, written anew."""

    output = np.zeros(0, np.float32)

    def compute(self) -> Array:
        y = super().compute()
        if y.shape != self.output.shape:
            type(self).output = np.empty_like(y)
        self.output[...] = y
        return self.output
