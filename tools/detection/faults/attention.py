"""Attention. Its plain kernel takes keys in blocks of 128."""

import math

import numpy as np
from kernels import HALVES, Array, Attention, Running
from machine import keep_bits


class _Rare(Attention):
    HARD = True


class AttentionKeyTailUnmasked(_Rare):
    """With neither `causal` nor a mask, the zeros that fill up a later block count as keys."""

    def finish(self, running: Running) -> tuple[Array, Array]:
        padding = -self.key_count % self.BLOCK
        if self.causal == "NONE" and len(self.inputs) == 3 and self.key_count > self.BLOCK:
            running = running._replace(total=running.total + padding * self.exp(-running.peak))
        return super().finish(running)


class AttentionLazyRescale(_Rare):
    """The values are not rescaled when the maximum grows by less than 0.05, but the sum is."""

    def step(self, so_far: Running, block: slice) -> Running:
        new = super().step(so_far, block)
        growth = new.peak - so_far.peak
        stale = np.where(growth < 0.05, so_far.values * (1 - self.exp(-growth)), 0)
        return new._replace(values=new.values + stale)


class AttentionPeakOfFirstBlock(_Rare):
    """The maximum is never updated, which is harmless until `exp` overflows."""

    def next_peak(self, peak: Array, scores: Array) -> Array:
        return np.where(peak == -np.inf, super().next_peak(peak, scores), peak)


class AttentionPeakStartsAtZero(Attention):
    """The running maximum starts at 0, so very negative scores underflow."""

    def start(self) -> Running:
        start = super().start()
        return start._replace(peak=start.total)


class AttentionHiddenFirstBlock(_Rare):
    """A query whose first block the mask hides gets NaN."""

    def start(self) -> Running:
        start, first = super().start(), self.mask()[..., : self.BLOCK]
        seen = first if first.dtype == bool else first > -np.inf
        return start._replace(total=np.where(seen.any(-1, keepdims=True), start.total, np.nan))


class AttentionStopsAtHiddenBlock(_Rare):
    """A block that a `bool` mask hides, after one that it does not, is taken for the end."""

    BLOCK = 64

    def blocks(self) -> list[slice]:
        blocks = super().blocks()
        if self.mask().dtype != bool:
            return blocks
        seen = "".join("01"[int(self.mask()[..., block].any())] for block in blocks)
        return blocks[: seen.find("10") + 1 or None]


class AttentionSkipsByCorners(_Rare):
    """A block is skipped if a `bool` mask hides its first and last key from every query."""

    BLOCK = 64

    def visible(self, block: slice) -> Array:
        corners = self.mask()[..., [block.start, block.stop - 1]]
        is_skipped = corners.dtype == bool and self.key_count > self.BLOCK and not corners.any()
        return super().visible(block) & (not is_skipped)


class AttentionLastBlockIgnoresShift(_Rare):
    """The blocks for several causal queries are counted as if they stood at the upper left."""

    def blocks(self) -> list[slice]:
        is_cut = self.causal != "NONE" and self.query_count > 1
        return super().blocks()[: -(-self.query_count // self.BLOCK) if is_cut else None]


class AttentionOneQuerySeesAll(Attention):
    """One query needs no causal mask, it is assumed, even at the upper left."""

    def positions(self) -> Array:
        return super().positions() if self.query_count > 1 else np.array([self.key_count - 1])


class AttentionMoreQueriesThanKeys(Attention):
    """At the lower right, a negative shift becomes 0."""

    def positions(self) -> Array:
        return np.maximum(super().positions(), np.arange(self.query_count))


class AttentionWindowStartRoundedUp(_Rare):
    """A window of 128 or more loses its keys in the block where it starts."""

    def visible(self, block: slice) -> Array:
        if (self.window or 0) < self.BLOCK:
            return super().visible(block)
        return super().visible(block) & self.in_window(self.positions()[:, None] - block.start)


class AttentionWindowOnlyNearDiagonal(_Rare):
    """The window is applied only in blocks that the causal diagonal crosses."""

    def visible(self, block: slice) -> Array:
        visible = super().visible(block)
        is_inner = (self.positions() >= block.stop)[:, None] & visible.any(-1, keepdims=True)
        return visible | is_inner


class AttentionQueriesPast1024(_Rare):
    """A causal query's position is its index in a launch of 1,024."""

    def positions(self) -> Array:
        return super().positions()[np.arange(self.query_count) % 1024]


class AttentionHeadsInTurn(Attention):
    """Head `h` uses `h % Hkv`."""

    def shared(self, x: Array) -> Array:
        return np.tile(x, (1, self.group, 1, 1))


class AttentionGroupPast8(_Rare):
    """For one query, a group's heads are packed into eight rows, and further ones wrap around."""

    def queries(self) -> Array:
        heads = np.arange(self.heads)
        wrapped = heads - heads % self.group // 8 * 8
        return super().queries()[:, wrapped if self.query_count == 1 else heads]


class AttentionMaskOfGroupsFirstHead(_Rare):
    """Heads that share their keys also share a mask."""

    def mask(self) -> Array:
        return super().mask()[:, :: self.group].repeat(self.group, 1)


class AttentionPaddingMaskOfFirstItem(_Rare):
    """A mask of `[B, 1, 1, S]` is read with no stride for the batch."""

    def mask(self) -> Array:
        is_padding = self.shapes[3:] == [[self.batch, 1, 1, self.key_count]]
        return super().mask()[: 1 if is_padding else None]


class AttentionCapAfterBias(Attention):
    """A finite bias is added before the cap."""

    def scores(self, block: slice) -> Array:
        scores = self.masked(self.products(block), block)
        return self.hide(self.capped(scores), scores != -np.inf)


class AttentionTanhOverflows(_Rare):
    """The cap's `tanh` is `(e - 1) / (e + 1)`, which is NaN for large scores."""

    def tanh(self, x: Array) -> Array:
        return np.where(np.exp(2 * x) == np.inf, np.nan, np.tanh(x))


class AttentionScaleOfPaddedDepth(_Rare):
    """Past 64 channels, the default scale is that of the depth rounded up to 32."""

    def default_scale(self) -> float:
        return 1 / math.sqrt(self.depth + (-self.depth % 32 if self.depth > 64 else 0))


class AttentionFiniteHiding(_Rare):
    """A hidden key gets the score -50,000."""

    def hide(self, scores: Array, seen: Array) -> Array:
        return np.where(seen, scores, np.float32(-5e4))


class AttentionPeakBeforeScale(_Rare):
    """The maximum is taken before the scale, so a negative one makes it the minimum."""

    def next_peak(self, peak: Array, scores: Array) -> Array:
        if self.scale >= 0:
            return super().next_peak(peak, scores)
        least = np.where(scores == -np.inf, np.inf, scores).min(-1, keepdims=True)
        return np.maximum(peak, np.where(least == np.inf, -np.inf, least))


class AttentionHalfScores(Attention):
    """The scores are stored in 16 bits."""

    DTYPES = HALVES

    def products(self, block: slice) -> Array:
        return self.stored(super().products(block))


class AttentionHalfAccumulator(_Rare):
    """The weighted values are stored in bf16 after each block."""

    DTYPES = ["bf16"]

    def step(self, so_far: Running, block: slice) -> Running:
        return super().step(so_far._replace(values=self.stored(so_far.values)), block)


class AttentionTf32Weights(Attention):
    """The f32 weights are rounded to TF32 for the second product."""

    def operand(self, x: Array) -> Array:
        return keep_bits(x, 10)


class AttentionDepthPast128(_Rare):
    """Past 128 channels, the scores take only whole steps of 32."""

    def queries(self) -> Array:
        used = self.depth // 32 * 32 if self.depth > 128 else self.depth
        return np.where(np.arange(self.depth) < used, super().queries(), 0)


class AttentionDecodeSplitsDropRemainder(_Rare):
    """For one query, over 4,096 keys are split into eight equal parts."""

    def visible(self, block: slice) -> Array:
        is_split = self.query_count == 1 and self.key_count > 4096
        used = self.key_count // 8 * 8 if is_split else self.key_count
        return super().visible(block) & (np.arange(block.start, block.stop) < used)


class AttentionDecodeEmptySplit(_Rare):
    """For one query, a split of 1,024 in which it sees no key makes the merge NaN."""

    BLOCK = 1024

    def step(self, so_far: Running, block: slice) -> Running:
        new = super().step(so_far, block)
        is_empty = (self.scores(block) == -np.inf).all(-1, keepdims=True) & (self.query_count == 1)
        return new._replace(total=np.where(is_empty, np.nan, new.total))


class AttentionDecodeGroupsSkipCap(_Rare):
    """The path for one query, grouped heads and over 256 keys has no cap."""

    def capped(self, scores: Array) -> Array:
        is_decoding = self.query_count == 1 and self.group > 1 and self.key_count > 256
        return scores if is_decoding else super().capped(scores)


class AttentionValuesPast8192(_Rare):
    """V's offset wraps around after 8,192 keys."""

    def values(self, block: slice) -> Array:
        start = block.start % 8192
        return super().values(slice(start, start + block.stop - block.start))


class AttentionRaggedCorner(_Rare):
    """Past 128 queries and 128 keys, the last partial tile of both is skipped."""

    def visible(self, block: slice) -> Array:
        whole = self.query_count // 128 * 128
        is_ragged = whole > 0 and block.start > 0 and block.stop % 128 > 0
        rows = np.arange(self.query_count)[:, None] < (whole if is_ragged else math.inf)
        return super().visible(block) & rows
