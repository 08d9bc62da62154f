"""Sums in unusual orders, all in the accumulator's own precision."""

import math
import random

import numpy as np
from kernels import (
    FLOATS,
    AdaptiveAvgPool,
    Array,
    AvgPool,
    Conv,
    ConvTranspose,
    Dot,
    Gemm,
    Kernel,
    VarMean,
)
from machine import address


def in_sequence(terms: Array) -> Array:
    return terms.cumsum(-2)[..., -1, :] if terms.shape[-2] else terms.sum(-2)


def in_blocks(terms: Array, length: int) -> Array:
    """[..., block, step, column], filled up with zeros."""
    *outer, count, columns = terms.shape
    length = min(length, max(count, 1))
    zeros = np.zeros((*outer, -count % length, columns), terms.dtype)
    return np.concatenate([terms, zeros], -2).reshape(*outer, -(-count // length), length, columns)


class _Summed(Kernel):
    DTYPES = FLOATS

    def matmul(self, a: Array, b: Array) -> Array:
        return self.total(a[..., None] * b[..., None, :, :])

    def total(self, terms: Array) -> Array:
        return in_sequence(terms)


class GemmSequential(_Summed, Gemm):
    """One accumulator, from first to last."""


class AdaptiveSequential(_Summed, AdaptiveAvgPool):
    """One accumulator, from first to last."""


class VarMeanSequential(_Summed, VarMean):
    """Two passes, each with one accumulator."""


class ConvReversed(_Summed, Conv):
    """From last to first."""

    def total(self, terms: Array) -> Array:
        return in_sequence(terms[..., ::-1, :])


class ConvBiasFirst(_Summed, Conv):
    """The accumulator starts at the bias."""

    def total(self, terms: Array) -> Array:
        terms[..., 0, :] += self.bias().reshape(self.group, -1, 1)
        return in_sequence(terms)

    def compute(self) -> Array:
        return self.convolve()


class DotSorted(_Summed, Dot):
    """Negative terms first, which makes the partial sums as large as they can be."""

    def total(self, terms: Array) -> Array:
        return in_sequence(np.sort(terms, -2))


class GemmPairwise(_Summed, Gemm):
    """A balanced tree."""

    def total(self, terms: Array) -> Array:
        while terms.shape[-2] > 1:
            terms = in_blocks(terms, 2).sum(-2)
        return terms.sum(-2)


class TransposeBlocked(_Summed, ConvTranspose):
    """Blocks of 16 channels, and then col2im."""

    def total(self, terms: Array) -> Array:
        return in_sequence(in_sequence(in_blocks(terms, 16)))


class GemmSplitK(_Summed, Gemm):
    """A part of K for each thread, merged in the order in which they happen to finish."""

    def total(self, terms: Array) -> Array:
        parts = [in_sequence(part) for part in np.array_split(terms, self.threads + 2, -2)]
        return sum(random.sample(parts, len(parts)))


class DotKahan(_Summed, Dot):
    """Compensated sums in lanes, and a plain one where that is not finite."""

    def total(self, terms: Array) -> Array:
        [steps] = in_blocks(terms, math.isqrt(terms.size) + 1)
        lanes = lost = np.zeros(steps.shape[1:], terms.dtype)
        for step in steps:
            added = lanes + (step - lost)
            lanes, lost = added, (added - lanes) - (step - lost)
        y = in_sequence(lanes)
        return np.where(np.isfinite(y), y, in_sequence(terms))


class GemmFused(Gemm):
    """As with FMA: products are exact, and each addition rounds once."""

    def matmul(self, a: Array, b: Array) -> Array:
        steps = in_blocks(a.astype(np.float64)[:, :, None] * b, self.k // 256 + 1)
        lanes = np.zeros((self.m, *steps.shape[2:]), np.float32)
        for step in steps.swapaxes(0, 1):
            lanes = (lanes + step).astype(np.float32)
        return in_sequence(lanes)


class DotByAlignment(_Summed, Dot):
    """A scalar head up to a 64-byte boundary, and then 16 lanes."""

    def total(self, terms: Array) -> Array:
        head = -address(self.inputs[0]) % 64 // self.inputs[0].itemsize
        lanes = in_blocks(terms[:, head:], 16).sum(1)
        return in_sequence(terms[:, :head]) + in_sequence(lanes)


class AvgPoolShuffled(_Summed, AvgPool):
    """Another order in every call, as with atomic additions."""

    def total(self, terms: Array) -> Array:
        return in_sequence(terms.take(np.random.permutation(terms.shape[-2]), -2))
