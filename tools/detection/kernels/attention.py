"""Attention a block of keys at a time, with a running maximum, and its gradient."""

import math
from typing import NamedTuple

import numpy as np

from .base import Array, Gradient, Kernel, Shape


class Running(NamedTuple):
    """For each query: the largest score so far, and the sums of weights and of weighted values."""

    peak: Array
    total: Array
    values: Array


class Attention(Kernel):
    OP = "attention"
    ATTRIBUTES = ["scale", "softcap", "causal", "window"]
    INPUT_COUNTS = range(3, 5)
    BLOCK = 128

    def check_dtypes(self) -> None:
        self.require("one dtype", len(set(self.dtypes[:3])) == 1)
        self.require("dtype of the mask", set(self.dtypes[3:]) <= {"bool", self.dtypes[0]})

    def plan(self) -> list[Shape]:
        q, k, v = self.shapes[:3]
        self.require("ranks of 4", len(q) == len(k) == len(v) == 4)
        self.require("sizes of 1 or more", min(q[1:] + k[1:] + v[1:]) >= 1)
        self.batch, self.heads, self.query_count, self.depth = q
        _, self.kv_heads, self.key_count, self.value_depth = v
        self.require("shapes agree", k == [*v[:3], self.depth] and v[0] == self.batch)
        self.require("Hkv divides H", self.heads % self.kv_heads == 0)
        self.group: int = self.heads // self.kv_heads
        self.score_shape = [*q[:3], self.key_count]
        for mask in self.shapes[3:]:
            pairs = zip(mask[::-1], self.score_shape[::-1])
            self.require(
                "the mask broadcasts", len(mask) <= 4 and all(m in (1, s) for m, s in pairs)
            )
        self.scale = float(self.attrs.get("scale", self.default_scale()))
        self.require("finite scale", math.isfinite(self.scale))
        self.softcap = self.positive("softcap", 1) if "softcap" in self.attrs else None
        self.causal = self.enum("causal", "NONE", "UPPER_LEFT", "LOWER_RIGHT")
        self.window = int(self.positive("window", 1)) if "window" in self.attrs else None
        self.require("a window needs causal", self.window is None or self.causal != "NONE")
        return [[*q[:3], self.value_depth]]

    def default_scale(self) -> float:
        return 1 / math.sqrt(self.depth)

    def queries(self) -> Array:
        return self.load(self.inputs[0])

    def shared(self, x: Array) -> Array:
        """K or V with a head for each head of Q."""
        return self.load(x).repeat(self.group, 1)

    def keys(self, block: slice) -> Array:
        return self.shared(self.inputs[1][:, :, block])

    def values(self, block: slice) -> Array:
        return self.shared(self.inputs[2][:, :, block])

    def blocks(self) -> list[slice]:
        starts = range(0, self.key_count, self.BLOCK)
        return [slice(start, min(start + self.BLOCK, self.key_count)) for start in starts]

    def positions(self) -> Array:
        """Where each query stands among the keys."""
        shift = self.key_count - self.query_count if self.causal == "LOWER_RIGHT" else 0
        return np.arange(self.query_count) + shift

    def in_window(self, distance: Array) -> Array:
        return distance < (self.window or math.inf)

    def visible(self, block: slice) -> Array:
        distance = self.positions()[:, None] - np.arange(block.start, block.stop)
        return (distance >= 0) & self.in_window(distance) | (self.causal == "NONE")

    def mask(self) -> Array:
        return np.broadcast_to(self.inputs[3] if len(self.inputs) > 3 else True, self.score_shape)

    def products(self, block: slice) -> Array:
        products = self.matmul(self.queries(), self.keys(block).swapaxes(2, 3))
        return products * products.dtype.type(self.scale)

    def tanh(self, x: Array) -> Array:
        return np.tanh(x)

    def capped(self, scores: Array) -> Array:
        if self.softcap is None:
            return scores
        cap = scores.dtype.type(self.softcap)
        return cap * self.tanh(scores / cap)

    def hide(self, scores: Array, seen: Array) -> Array:
        return np.where(seen, scores, -np.inf)

    def masked(self, scores: Array, block: slice) -> Array:
        mask = self.mask()[..., block]
        scores = self.hide(scores, mask) if mask.dtype == bool else scores + mask
        return self.hide(scores, self.visible(block))

    def scores(self, block: slice) -> Array:
        return self.masked(self.capped(self.products(block)), block)

    def exp(self, x: Array) -> Array:
        return np.exp(x)

    def origin(self, peak: Array) -> Array:
        """What is taken from the scores. It is finite even if no key has been seen yet."""
        return np.where(peak == -np.inf, 0, peak)

    def fades(self, x: Array, origin: Array) -> Array:
        return self.exp(x - origin)

    def next_peak(self, peak: Array, scores: Array) -> Array:
        return np.maximum(peak, scores.max(-1, keepdims=True))

    def operand(self, x: Array) -> Array:
        """A computed matrix, as it enters a product."""
        return x

    def step(self, so_far: Running, block: slice) -> Running:
        scores = self.scores(block)
        peak = self.next_peak(so_far.peak, scores)
        weights, fade = (self.fades(x, self.origin(peak)) for x in (scores, so_far.peak))
        values = self.matmul(self.operand(weights), self.values(block))
        return Running(
            peak, so_far.total * fade + self.row_sum(weights), so_far.values * fade + values
        )

    def start(self) -> Running:
        zeros = np.zeros((*self.score_shape[:3], 1), self.queries().dtype)
        return Running(zeros - np.inf, zeros, zeros.repeat(self.value_depth, -1))

    def sweep(self, blocks: list[slice]) -> Running:
        running = self.start()
        for block in blocks:
            running = self.step(running, block)
        return running

    def forward(self) -> tuple[Array, Array]:
        """The output, and the logarithm of each query's sum of exponentials."""
        return self.finish(self.sweep(self.blocks()))

    def finish(self, running: Running) -> tuple[Array, Array]:
        total = np.where(running.total == 0, 1, running.total)
        return running.values / total, running.peak + np.log(total)

    def compute(self) -> Array:
        return self.forward()[0]


class AttentionGrad(Gradient, Attention):
    OP = "attention_grad"

    def weights(self, block: slice, log_total: Array) -> Array:
        return self.fades(self.scores(block), self.origin(log_total))

    def correction(self, output: Array) -> Array:
        return self.row_sum(self.dy * output)

    def slope(self, block: slice) -> Array:
        """Of the cap."""
        if self.softcap is None:
            return 1
        products = self.products(block)
        return 1 - self.tanh(products / products.dtype.type(self.softcap)) ** 2

    def over_queries(self, factors: Array, x: Array) -> Array:
        return self.matmul(self.operand(factors).swapaxes(2, 3), x)

    def over_blocks(self, parts: list[Array]) -> Array:
        return sum(parts)

    def over_group(self, x: Array) -> Array:
        """Sums over the heads that share one of K and V."""
        return self.total(x.reshape(self.batch, self.kv_heads, self.group, x.shape[2] * x.shape[3]))

    def last_scale(self) -> float:
        """What dQ and dK are multiplied by after their products."""
        return self.scale

    def backward(self, output: Array, log_total: Array) -> list[Array]:
        correction, scale = self.correction(output), output.dtype.type(self.last_scale())
        dq, dk, dv = [], [], []
        for block in self.blocks():
            weights = self.weights(block, log_total)
            weight_gradient = self.matmul(self.dy, self.values(block).swapaxes(2, 3))
            score_gradient = weights * (weight_gradient - correction) * self.slope(block)
            dq.append(self.matmul(self.operand(score_gradient), self.keys(block)) * scale)
            dk.append(self.over_queries(score_gradient, self.queries()) * scale)
            dv.append(self.over_queries(weights, self.dy))
        return [self.over_blocks(dq), *(self.over_group(np.concatenate(x, 2)) for x in (dk, dv))]

    def results(self) -> list[Array]:
        return self.backward(*self.forward())
