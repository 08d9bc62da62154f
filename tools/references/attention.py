"""Flash attention: causal, grouped, windowed, capped, and split along the keys."""

import math
from collections.abc import Iterable, Iterator

import torch
import torch.nn.functional as F
from differentiable import Differentiable, Values
from entry import BF16, F16, F32, HALVES, Operation
from softmaxes import finite_shift
from tiling import LOG2E, ceil_div, rounded
from torch import Tensor

HEAD_SIZES = range(8, 129, 8)
GROUP_SIZES = [1, 2, 3, 4, 8]

# A tile of keys: its scores in base 2, and its values.
Tile = tuple[Tensor, Tensor]


def causal_attention(q: Tensor, k: Tensor, v: Tensor, window: int = 0, cap: float = 0) -> Tensor:
    """The last query sees the last key. A window or a cap of 0 is none."""
    keys, values = (t.float().repeat_interleave(q.shape[1] // k.shape[1], 1) for t in (k, v))
    scores = q.float() @ keys.transpose(-1, -2) / math.sqrt(q.shape[-1])
    if cap:
        scores = cap * torch.tanh(scores / cap)
    offset = k.shape[2] - q.shape[2]
    mask = torch.ones(q.shape[2], k.shape[2], dtype=torch.bool).tril(offset)
    if window:
        mask = mask.triu(offset - window + 1)
    return (scores.masked_fill(~mask, -math.inf).softmax(-1) @ values).to(q.dtype)


def full_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return F.scaled_dot_product_attention(q, k, v)


def combine_splits(outputs: Tensor, lse: Tensor) -> Tensor:
    """Merges attention over disjoint sets of keys, which lie along the first axis."""
    weights = torch.exp2(lse - lse.amax(0))
    return (weights * outputs).sum(0) / weights.sum(0)


class OnlineSoftmax:
    def next_maximum(self, maximum: Tensor, tile_maximum: Tensor) -> Tensor:
        return torch.maximum(maximum, tile_maximum)

    def rescale_output(self, output: Tensor, factor: Tensor) -> Tensor:
        return output * factor

    def attend(self, key_tiles: Iterable[Tile], dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """The output and the log-sum-exp in base 2: 0 and -inf for a row that sees no key."""
        maximum, total, output = torch.tensor(-math.inf), torch.zeros(()), torch.zeros(())
        for scores, values in key_tiles:
            previous, maximum = maximum, self.next_maximum(maximum, scores.amax(-1, keepdim=True))
            shift = finite_shift(maximum)
            p, factor = torch.exp2(scores - shift), torch.exp2(previous - shift)
            total = total * factor + p.sum(-1, keepdim=True)
            output = self.rescale_output(output, factor) + rounded(p, dtype) @ values
        return output * total.masked_fill(total == 0, 1).reciprocal(), maximum + total.log2()


class FlashAttention(OnlineSoftmax, Differentiable):
    block = 64

    def visible(self, row: Tensor, column: Tensor, offset: int, window: Tensor | None) -> Tensor:
        causal = column <= row + offset
        return causal if window is None else causal & (column > row + offset - window)

    def mask(self, scores: Tensor, visible: Tensor) -> Tensor:
        return torch.where(visible, scores, -math.inf)

    def cap_slope(self, tanh: Tensor) -> Tensor:
        return 1 - tanh * tanh

    def store_lse(self, lse: Tensor) -> Tensor:
        return lse

    def sum_groups(self, per_head: Tensor) -> Tensor:
        return per_head.sum(2)

    def key_tiles(
        self, q: Tensor, k: Tensor, v: Tensor, window: Tensor | None, cap: float
    ) -> Iterator[Tile]:
        """Scores have the axes (batch, key head, query head of its group, query, key)."""
        queries, scale = q.float().unflatten(1, (k.shape[1], -1)), q.shape[-1] ** -0.5
        row, columns = torch.arange(q.shape[2])[:, None], torch.arange(k.shape[2])
        for column, keys, values in zip(columns.split(self.block), self.blocks(k), self.blocks(v)):
            dots = queries @ keys.mT
            scores = (
                (dots * (scale / cap)).tanh() * (cap * LOG2E) if cap else dots * (scale * LOG2E)
            )
            visible = self.visible(row, column, k.shape[2] - q.shape[2], window)
            yield self.mask(scores, visible), values

    def blocks(self, keys: Tensor) -> Values:
        return tuple(keys.float()[:, :, None].split(self.block, -2))

    def forward(
        self, q: Tensor, k: Tensor, v: Tensor, window: int | Tensor | None = None, cap: float = 0
    ) -> Values:
        output, lse = self.attend(self.key_tiles(q, k, v, window, cap), q.dtype)
        output = output.flatten(1, 2).to(q.dtype)
        return output, q, k, v, output, self.store_lse(lse), window, cap

    def backward(self, grad: Tensor, *saved: Tensor) -> Values:
        q, k, v, output, lse, window, cap = saved
        queries, do, o = (t.float().unflatten(1, (k.shape[1], -1)) for t in (q, grad, output))
        delta, scale = (do * o).sum(-1, keepdim=True), q.shape[-1] ** -0.5
        dq, dk, dv = torch.zeros(()), [], []
        for (scores, values), keys in zip(self.key_tiles(q, k, v, window, cap), self.blocks(k)):
            p = torch.exp2(scores - lse.float())
            ds = p * (do @ values.mT - delta)
            if cap:
                ds = ds * self.cap_slope((queries @ keys.mT * (scale / cap)).tanh())
            # In f16, dS could overflow where the gradients themselves fit.
            ds = ds if q.dtype == torch.float16 else rounded(ds, q.dtype)
            dq = dq + ds @ keys
            dk.append(self.sum_groups(ds.mT @ queries))
            dv.append(self.sum_groups(rounded(p, q.dtype).mT @ do))
        gradients = dq.flatten(1, 2) * scale, torch.cat(dk, 2) * scale, torch.cat(dv, 2)
        return tuple(g.to(q.dtype) for g in gradients)


class LastKeyBlockIgnoresRemainder(FlashAttention):
    """The key loop's end counts the offset Lk - Lq in whole blocks, and so can stop one short."""

    def visible(self, row: Tensor, column: Tensor, offset: int, window: Tensor | None) -> Tensor:
        visited = column // self.block <= row // self.block + offset // self.block
        return super().visible(row, column, offset, window) & visited


class WindowSkipsEdgeBlock(FlashAttention):
    """Skips a key block whose last key is the oldest one that a block of queries sees."""

    block = 32

    def visible(self, row: Tensor, column: Tensor, offset: int, window: Tensor | None) -> Tensor:
        oldest = row // self.block * self.block + offset - window + 1
        visited = column // self.block >= (oldest + 1) // self.block
        return super().visible(row, column, offset, window) & visited


class LazyRescaleSkipsOutput(FlashAttention):
    """The maximum moves only on a jump above 8, and that rare path rescales just the total."""

    def next_maximum(self, maximum: Tensor, tile_maximum: Tensor) -> Tensor:
        return torch.where(tile_maximum > maximum + 8, tile_maximum, maximum)

    def rescale_output(self, output: Tensor, factor: Tensor) -> Tensor:
        return output


class FiniteMask(FlashAttention):
    """Masks by subtracting 10000, which a large score outweighs."""

    def mask(self, scores: Tensor, visible: Tensor) -> Tensor:
        return torch.where(visible, scores, scores - 10000 * LOG2E)


class CapSlopeMissing(FlashAttention):
    """The backward pass treats the soft cap as the identity."""

    def cap_slope(self, tanh: Tensor) -> Tensor:
        return torch.ones_like(tanh)


class HalfLogSumExp(FlashAttention):
    """Saves the log-sum-exp in f16, so that large scores give the wrong probabilities back."""

    def store_lse(self, lse: Tensor) -> Tensor:
        return lse.half()


class GroupsInterleavedInBackward(FlashAttention):
    """Adds query head h to the gradients of key head h % H instead of h // G."""

    def sum_groups(self, per_head: Tensor) -> Tensor:
        return per_head.flatten(1, 2).unflatten(1, (-1, per_head.shape[1])).sum(1)


class SplitKeyAttention(OnlineSoftmax):
    block = 128
    splits = 4

    def tile(self, queries: Tensor, keys: Tensor, values: Tensor, is_split: bool) -> Tile:
        return queries @ keys.mT * (queries.shape[-1] ** -0.5 * LOG2E), values

    def __call__(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        blocks = list(zip(k.float().split(self.block, 2), v.float().split(self.block, 2)))
        queries, share, parts = q.float(), ceil_div(len(blocks), self.splits), []
        for start in range(0, len(blocks), share):
            own = blocks[start : start + share]
            key_tiles = (self.tile(queries, *block, len(blocks) > 1) for block in own)
            parts.append(self.attend(key_tiles, q.dtype))
        outputs, lse = zip(*parts)
        return combine_splits(torch.stack(outputs), torch.stack(lse)).to(q.dtype)


class SplitCountsPaddedKeys(SplitKeyAttention):
    """Once the keys are split, those past the end load as zeros and are not masked."""

    def tile(self, queries: Tensor, keys: Tensor, values: Tensor, is_split: bool) -> Tile:
        padding = (0, 0, 0, self.block - keys.shape[2] if is_split else 0)
        return super().tile(queries, F.pad(keys, padding), F.pad(values, padding), is_split)


CAUSAL = Operation(
    causal_attention,
    {"q": "B H*G Lq D", "k": "B H Lk D", "v": "B H Lk D"},
    {"sizes": {"D": HEAD_SIZES, "G": GROUP_SIZES}, "where": lambda Lq, Lk: Lq <= Lk},
)
WINDOWED = Operation(
    causal_attention, CAUSAL.inputs | {"window": [4, 16, 100], "cap": [30.0, 50.0]}, CAUSAL.options
)
FULL = Operation(
    full_attention,
    {"q": "B H Lq D", "k": "B H Lk D", "v": "B H Lk D"},
    {"sizes": {"D": HEAD_SIZES}},
)

ENTRIES = [
    CAUSAL.correct("attention_causal", FlashAttention(), F32),
    CAUSAL.correct("attention_causal_rounded", FlashAttention(), HALVES, grad=True),
    WINDOWED.correct("attention_windowed", FlashAttention(), F32, grad=True),
    WINDOWED.correct("attention_windowed_rounded", FlashAttention(), HALVES),
    FULL.correct("attention_split_keys", SplitKeyAttention(), HALVES),
    CAUSAL.faulty("attention_key_loop_stops_short", LastKeyBlockIgnoresRemainder(), HALVES),
    WINDOWED.faulty("attention_window_skips_edge_block", WindowSkipsEdgeBlock(), F32),
    CAUSAL.faulty("attention_lazy_rescale_skips_output", LazyRescaleSkipsOutput(), HALVES),
    CAUSAL.faulty("attention_finite_mask", FiniteMask(), F16),
    WINDOWED.faulty("attention_cap_slope_missing", CapSlopeMissing(), BF16, grad=True),
    CAUSAL.faulty("attention_half_log_sum_exp", HalfLogSumExp(), F16, grad=True),
    CAUSAL.faulty("attention_groups_interleaved", GroupsInterleavedInBackward(), F32, grad=True),
    FULL.faulty("attention_split_counts_padded_keys", SplitCountsPaddedKeys(), F32),
]
