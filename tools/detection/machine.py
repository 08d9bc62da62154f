"""What a kernel in C can do: follow raw pointers, and narrow numbers."""

from collections.abc import Callable

import numpy as np
from kernels import Array
from numpy.lib.stride_tricks import as_strided

# What an output holds where a kernel did not write it.
LEFTOVER = 7


def address(x: Array) -> int:
    return int(x.ctypes.data)


def steps(x: Array) -> list[int]:
    """Strides in elements."""
    return [stride // x.itemsize for stride in x.strides]


def with_steps(x: Array, new_steps: list[int]) -> Array:
    return as_strided(x, x.shape, [step * x.itemsize for step in new_steps])


def memory(x: Array, count: int, start: int = 0) -> Array:
    """`count` adjacent elements, from `start` past the first of `x`, whoever owns them."""
    if start < 0:
        x, start = as_strided(x, [2], [start * x.itemsize])[1:], 0
    return as_strided(x, [start + count], [x.itemsize])[start:]


def as_dense(x: Array) -> Array:
    """What a kernel sees that takes `x` for row-major."""
    return memory(x, x.size).reshape(x.shape)


def is_channels_last(x: Array) -> bool:
    return x.ndim >= 3 and bool(np.moveaxis(x, 1, -1).flags.c_contiguous)


def keep_bits(x: Array, fraction_bits: int, rounds: bool = True) -> Array:
    """f32 with a shorter fraction: 10 bits for TF32, and 7 for bf16."""
    dropped = 23 - fraction_bits
    bits = np.array(x, np.float32).view(np.uint32)
    if rounds:
        bits += (bits >> dropped & 1) + np.uint32((1 << dropped - 1) - 1)
    narrow = (bits >> dropped << dropped).view(np.float32)
    # Left to overflow, or to lose a NaN, these faults would be too easy.
    return np.where(np.isfinite(narrow) & np.isfinite(x), narrow, x)


def clamped_exp(x: Array) -> Array:
    return np.maximum(np.exp(x), np.finfo(x.dtype).tiny)


def flushed(x: Array) -> Array:
    """Without subnormal numbers."""
    return np.where(abs(x) < np.finfo(x.dtype).tiny, 0, x)


def sum_in_steps(terms: Array, store: Callable[[Array], Array], step: int = 1) -> Array:
    """Sums over the last axis but one, and stores the sum so far between the steps."""
    total = terms[..., :step, :].sum(-2)
    for start in range(step, terms.shape[-2], step):
        narrow = store(total)
        total = np.where(np.isfinite(narrow), narrow, total) + terms[
            ..., start : start + step, :
        ].sum(-2)
    return total


def fixed_point(sums: Array, multiplier: Array, bits: int) -> Array:
    """Integers times a multiplier of so many bits, shifted right with one rounding."""
    fraction, exponent = np.frexp(multiplier.astype(np.float64))
    product = sums.astype(np.int64) * np.rint(np.ldexp(fraction, bits)).astype(np.int64)
    # Whatever needs no shift saturates, and whatever needs more than 63 places is 0.
    shift = (bits - exponent.astype(np.int64)).clip(1, 63)
    return (product >> (shift - 1)) + 1 >> 1
