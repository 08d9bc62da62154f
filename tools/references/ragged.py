"""Sequences of unequal length: paged decoding, packed attention and segment sums."""

import math
from functools import lru_cache

import opjury
import torch
import torch.nn.functional as F
from attention import GROUP_SIZES, HEAD_SIZES, FlashAttention, OnlineSoftmax, combine_splits
from entry import F32, HALVES, Operation
from tiling import LOG2E, masked_store, tiles
from torch import Tensor

# A server fixes the most sequences that it runs at once.
BATCH_SIZES = range(1, 129)


def paged_decode(q: Tensor, k: Tensor, v: Tensor, table: Tensor, lengths: Tensor) -> Tensor:
    page_size, group, outputs = k.shape[1], q.shape[1] // k.shape[2], []
    for i, length in enumerate(lengths.tolist()):
        pages = table[i, : (length + page_size - 1) // page_size]
        keys = k[pages].flatten(0, 1)[:length].float().repeat_interleave(group, 1)
        values = v[pages].flatten(0, 1)[:length].float().repeat_interleave(group, 1)
        scores = torch.einsum("hd,lhd->hl", q[i].float(), keys) * q.shape[-1] ** -0.5
        outputs.append(torch.einsum("hl,lhd->hd", scores.softmax(-1), values))
    return torch.stack(outputs).to(q.dtype)


def packed_attention(q: Tensor, k: Tensor, v: Tensor, offsets: Tensor) -> Tensor:
    output, bounds = torch.zeros_like(q), offsets.tolist()
    for start, end in zip(bounds, bounds[1:]):
        if end > start:
            heads = (t[start:end].float().transpose(0, 1) for t in (q, k, v))
            attended = F.scaled_dot_product_attention(*heads, is_causal=True)
            output[start:end] = attended.transpose(0, 1).to(q.dtype)
    return output


def segment_sum(x: Tensor, offsets: Tensor) -> Tensor:
    segment = torch.repeat_interleave(offsets.diff().long())
    return torch.zeros(len(offsets) - 1, x.shape[1]).index_add(0, segment, x.float()).to(x.dtype)


def segment_of_rows(offsets: Tensor, rows: int) -> Tensor:
    return torch.searchsorted(offsets.long().contiguous(), torch.arange(rows), right=True) - 1


class PagedDecode(OnlineSoftmax):
    """Attends to each partition of a sequence apart, and then combines them."""

    partition = 64

    def load(self, cache: Tensor, page: Tensor, slot: Tensor, live: Tensor) -> Tensor:
        return torch.where(live[..., None, None], cache[page, slot].float(), 0.0)

    def through_workspace(self, outputs: Tensor, lse: Tensor) -> tuple[Tensor, Tensor]:
        return outputs, lse

    def __call__(self, q: Tensor, k: Tensor, v: Tensor, table: Tensor, lengths: Tensor) -> Tensor:
        page_size, capacity = k.shape[1], k.shape[1] * table.shape[1]
        # The leading axes are (partition, sequence, token).
        token = tiles(torch.arange(capacity), self.partition, capacity)[:, None]
        live, token = token < lengths[:, None], token.clamp_max(capacity - 1)
        page = table[torch.arange(len(q))[:, None], token // page_size]
        keys, values = (self.load(t, page, token % page_size, live).transpose(2, 3) for t in (k, v))
        queries = q.float().unflatten(1, (k.shape[2], -1))
        scores = queries @ keys.mT * (q.shape[-1] ** -0.5 * LOG2E)
        scores = torch.where(live[:, :, None, None], scores, -math.inf)
        parts = self.through_workspace(*self.attend([(scores, values)], q.dtype))
        return combine_splits(*parts).flatten(1, 2).to(q.dtype)


class LoadsUnusedPages(PagedDecode):
    """Loads pages past a sequence's end, and trusts a weight of 0 to hide what they hold."""

    def load(self, cache: Tensor, page: Tensor, slot: Tensor, live: Tensor) -> Tensor:
        return cache[page, slot].float()


@lru_cache(maxsize=8)
def workspace(shape: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    return torch.zeros(shape), torch.full((*shape[:-1], 1), -math.inf)


class StaleWorkspace(PagedDecode):
    """An empty partition writes nothing, and so keeps the result of an earlier, longer call."""

    def through_workspace(self, outputs: Tensor, lse: Tensor) -> tuple[Tensor, Tensor]:
        buffers = workspace(tuple(outputs.shape))
        for buffer, fresh in zip(buffers, (outputs, lse)):
            buffer.copy_(torch.where(lse == -math.inf, buffer, fresh))
        return buffers


class PackedAttention:
    def segments(self, offsets: Tensor, rows: int) -> Tensor:
        return segment_of_rows(offsets, rows)

    def __call__(self, q: Tensor, k: Tensor, v: Tensor, offsets: Tensor) -> Tensor:
        # Each token looks back as far as the start of its own sequence.
        window = torch.arange(len(q)) - offsets[self.segments(offsets, len(q))] + 1
        q, k, v = (t.transpose(0, 1)[None] for t in (q, k, v))
        return FlashAttention().forward(q, k, v, window[:, None])[0][0].transpose(0, 1)


class EmptySequencesUncounted(PackedAttention):
    """Numbers sequences by counting start flags, which an empty one shares with the next."""

    def segments(self, offsets: Tensor, rows: int) -> Tensor:
        flags = torch.zeros(rows + 1, dtype=torch.int64).index_fill(0, offsets.long(), 1)
        return flags[:rows].cumsum(0) - 1


class SegmentSum:
    def store(self, sums: Tensor, offsets: Tensor) -> Tensor:
        return sums

    def __call__(self, x: Tensor, offsets: Tensor) -> Tensor:
        segment, sums = segment_of_rows(offsets, len(x)), torch.zeros(len(offsets) - 1, x.shape[1])
        # Four warps take the rows in turn, and add them atomically.
        for warp in range(4):
            sums.index_put_((segment[warp::4],), x[warp::4].float(), accumulate=True)
        return self.store(sums.to(x.dtype), offsets)


class EmptySegmentUnwritten(SegmentSum):
    """The program of an empty segment returns before it stores its zeros."""

    def store(self, sums: Tensor, offsets: Tensor) -> Tensor:
        return masked_store(sums, offsets.diff()[:, None] > 0)


PAGED = Operation(
    paged_decode,
    {
        "q": "B H*G D",
        "k": "B*P+Spare S H D",
        "v": "B*P+Spare S H D",
        "table": opjury.distinct("B P", high="B*P+Spare"),
        "lengths": opjury.tensor("B", dtype="i32", low=1, high="P*S+1"),
    },
    {"sizes": {"B": BATCH_SIZES, "D": HEAD_SIZES, "G": GROUP_SIZES, "S": [8, 16, 32]}},
)
PACKED = Operation(
    packed_attention,
    {"q": "T H D", "k": "T H D", "v": "T H D", "offsets": opjury.offsets("B", "T")},
    {"sizes": {"B": BATCH_SIZES, "D": HEAD_SIZES}},
)
SEGMENTS = Operation(segment_sum, {"x": "T D", "offsets": opjury.offsets("B", "T")})

ENTRIES = [
    PAGED.correct("paged_decode", PagedDecode(), F32),
    PAGED.correct("paged_decode_rounded", PagedDecode(), HALVES),
    PACKED.correct("packed_attention", PackedAttention(), HALVES),
    SEGMENTS.correct("segment_sum", SegmentSum(), F32),
    PAGED.faulty("paged_decode_loads_unused_pages", LoadsUnusedPages(), HALVES),
    PAGED.faulty("paged_decode_stale_workspace", StaleWorkspace(), F32),
    PACKED.faulty("packed_attention_empty_sequences", EmptySequencesUncounted(), HALVES),
    SEGMENTS.faulty("segment_sum_empty_segment_unwritten", EmptySegmentUnwritten(), F32),
]
