"""Kernels led by indices: expert routing, embeddings and scatter-add."""

import math

import opjury
import torch
import torch.nn.functional as F
from differentiable import Differentiable, Values
from entry import BF16, F32, HALVES, Operation
from tiling import ceil_div, fast_exp
from torch import Tensor


def router_weights(logits: Tensor, k: int) -> Tensor:
    weights = logits.float().softmax(-1).topk(k, dim=-1).values
    return weights / weights.sum(-1, keepdim=True)


def mix_experts(logits: Tensor, outputs: Tensor, k: int) -> Tensor:
    # Unlike topk, a stable sort says which expert wins a tie.
    ranked, experts = logits.float().sort(dim=-1, descending=True, stable=True)
    chosen = outputs.float().gather(1, experts[:, :k, None].expand(-1, -1, outputs.shape[-1]))
    return (ranked[:, :k, None].softmax(1) * chosen).sum(1).to(outputs.dtype)


def embedding(table: Tensor, ids: Tensor) -> Tensor:
    return F.embedding(ids, table.float(), padding_idx=0).to(table.dtype)


def scatter_add(source: Tensor, index: Tensor, count: int) -> Tensor:
    target = source.new_zeros(count, source.shape[1])
    return target.scatter_add(0, index[:, None].expand_as(source), source)


class Router:
    def remove(self, logits: Tensor, best: Tensor, expert: Tensor) -> Tensor:
        return logits.scatter(-1, expert, -math.inf)

    def route(self, logits: Tensor, k: int) -> tuple[Tensor, Tensor]:
        remaining, picks = logits.float(), []
        for _ in range(k):
            picks.append(remaining.max(-1, keepdim=True))
            remaining = self.remove(remaining, *picks[-1])
        best, experts = (torch.cat(column, -1) for column in zip(*picks))
        weights = fast_exp(best - best[:, :1])
        return weights * weights.sum(-1, keepdim=True).reciprocal(), experts

    def __call__(self, logits: Tensor, k: int) -> Tensor:
        return self.route(logits, k)[0]


class TiesRemovedTogether(Router):
    """Removes the winner by its value, and with it every expert that ties."""

    def remove(self, logits: Tensor, best: Tensor, expert: Tensor) -> Tensor:
        return logits.masked_fill(logits == best, -math.inf)


class MixExperts:
    def dispatch(self, weights: Tensor, experts: Tensor, count: int) -> Tensor:
        return weights

    def __call__(self, logits: Tensor, outputs: Tensor, k: int) -> Tensor:
        weights, experts = Router().route(logits, k)
        weights = self.dispatch(weights, experts, logits.shape[1])
        token, total = torch.arange(len(logits)), torch.zeros(())
        for weight, expert in zip(weights.T, experts.T):
            total = total + weight[:, None] * outputs[token, expert].float()
        return total.to(outputs.dtype)


class DropsTokensPastCapacity(MixExperts):
    """An expert's queue holds twice its fair share, or 64, and further tokens are lost."""

    def dispatch(self, weights: Tensor, experts: Tensor, count: int) -> Tensor:
        capacity = max(64, 2 * ceil_div(experts.numel(), count))
        place = torch.zeros(len(experts), count).scatter(1, experts, 1.0).cumsum(0)
        return weights * (place.gather(1, experts) <= capacity)


class ScatterAdd:
    """Sorts the rows by their target, and adds each run."""

    def contributions(self, rows: Tensor, targets: Tensor) -> Tensor:
        return rows.float()

    def __call__(self, source: Tensor, index: Tensor, count: int) -> Tensor:
        targets, order = index.sort(stable=True)
        rows = self.contributions(source[order], targets)
        sums = rows.new_zeros(count, source.shape[1])
        return sums.index_put_((targets,), rows, accumulate=True).to(source.dtype)


class NarrowAtomics(ScatterAdd):
    """Adds atomically in the tensor's own 16 bits, so that a frequent row stops growing."""

    def contributions(self, rows: Tensor, targets: Tensor) -> Tensor:
        return rows


class RunOverwrittenAcrossBlocks(ScatterAdd):
    """Where a run crosses a block of 1024 sorted rows, the later block stores over the earlier."""

    def contributions(self, rows: Tensor, targets: Tensor) -> Tensor:
        last_of_run = torch.searchsorted(targets, targets, right=True) - 1
        return rows.float() * (torch.arange(len(rows)) // 1024 == last_of_run // 1024)[:, None]


class Embedding(Differentiable):
    def __init__(self, scatter: ScatterAdd) -> None:
        self.scatter = scatter

    def forward(self, table: Tensor, ids: Tensor) -> Values:
        return table[ids], ids, len(table)

    def backward(self, grad: Tensor, ids: Tensor, count: int) -> Values:
        gradient = self.scatter(grad.flatten(0, 1), ids.flatten(), count)
        gradient[0] = 0  # The padding row.
        return (gradient,)


TOP_K = {"sizes": {"E": range(1, 257), "K": [1, 2, 4, 6, 8]}, "where": lambda K, E: K <= E}
ROUTER = Operation(router_weights, {"logits": "T E", "k": opjury.size("K")}, TOP_K)
MIX = Operation(mix_experts, {"logits": "T E", "outputs": "T E D", "k": opjury.size("K")}, TOP_K)
EMBEDDING = Operation(
    embedding,
    {"table": "V D", "ids": opjury.tensor("B T", dtype="i64", low=0, high="V")},
    {"grad": ["table"]},
)
SCATTER = Operation(
    scatter_add,
    {
        "source": "N D",
        "index": opjury.tensor("N", dtype="i64", low=0, high="V"),
        "count": opjury.size("V"),
    },
)

ENTRIES = [
    ROUTER.correct("router_weights", Router(), F32),
    MIX.correct("mix_experts", MixExperts(), HALVES),
    EMBEDDING.correct("embedding", Embedding(ScatterAdd()), HALVES),
    SCATTER.correct("scatter_add", ScatterAdd(), F32),
    ROUTER.faulty("router_ties_removed_together", TiesRemovedTogether(), F32),
    MIX.faulty("mix_experts_drops_tokens", DropsTokensPastCapacity(), HALVES),
    EMBEDDING.faulty("embedding_narrow_atomics", Embedding(NarrowAtomics()), BF16),
    EMBEDDING.faulty("embedding_run_overwritten", Embedding(RunOverwrittenAcrossBlocks()), F32),
]
