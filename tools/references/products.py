"""Matrix products with a bias and a ReLU, tiled and split along K."""

import torch
import torch.nn.functional as F
from entry import F16, F32, HALVES, Operation
from tiling import ceil_div, masked_store, rounded
from torch import Tensor


def linear_relu(x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
    return F.relu(F.linear(x, w, bias))


def widened_linear_relu(x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
    return (x.float() @ w.float().T + bias.float()).clamp(min=0).to(x.dtype)


class Matmul:
    block = 64

    def splits(self, depth: int) -> list[slice]:
        return [slice(0, depth)]

    def accumulate(self, total: Tensor, part: Tensor) -> Tensor:
        return total + part

    def store(self, y: Tensor) -> Tensor:
        return y

    def product(self, x: Tensor, w: Tensor) -> Tensor:
        total = torch.zeros(())
        for a, b in zip(x.float().split(self.block, 1), w.float().split(self.block, 1)):
            total = self.accumulate(total, a @ b.T)
        return total

    def __call__(self, x: Tensor, w: Tensor, bias: Tensor) -> Tensor:
        parts = [self.product(x[:, split], w[:, split]) for split in self.splits(x.shape[1])]
        return self.store((torch.stack(parts).sum(0) + bias.float()).relu().to(x.dtype))


class SplitKMatmul(Matmul):
    def share(self, depth: int, count: int) -> int:
        return ceil_div(depth, count)

    def splits(self, depth: int) -> list[slice]:
        count = 4 if depth >= 512 else 1
        share = self.share(depth, count)
        return [slice(i * share, (i + 1) * share) for i in range(count)]


class SplitRemainderDropped(SplitKMatmul):
    """Rounds each split's share of K down, and so loses up to three products."""

    def share(self, depth: int, count: int) -> int:
        return depth // count


class HalfAccumulator(Matmul):
    """The accumulator is f16 between blocks of K."""

    block = 32

    def accumulate(self, total: Tensor, part: Tensor) -> Tensor:
        return rounded(total + part, torch.float16)


class LastTileGroupTakenAsFull(Matmul):
    """Orders tiles in groups of four rows, and misses some where the last group is shorter."""

    def store(self, y: Tensor) -> Tensor:
        tile_row, tile_column = (torch.arange(size) // 32 for size in y.shape)
        rows, columns = (ceil_div(size, 32) for size in y.shape)
        group, tile_row = min(4, rows), tile_row[:, None]
        program = (tile_row // group * columns + tile_column) * group + tile_row % group
        return masked_store(y, program < rows * columns)


PLAIN = Operation(linear_relu, {"x": "M K", "w": "N K", "bias": "N"})
WIDENED = Operation(widened_linear_relu, PLAIN.inputs)

ENTRIES = [
    WIDENED.correct("matmul_split_k", SplitKMatmul(), F32),
    PLAIN.correct("matmul_tiled", Matmul(), HALVES),
    PLAIN.faulty("matmul_split_remainder_dropped", SplitRemainderDropped(), F32),
    WIDENED.faulty("matmul_half_accumulator", HalfAccumulator(), F16),
    PLAIN.faulty("matmul_last_tile_group", LastTileGroupTakenAsFull(), F32),
]
