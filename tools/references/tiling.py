"""The habits of GPU kernels that the families share: blocks, raw strides and rounding."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

LOG2E = math.log2(math.e)


def ceil_div(count: int, block: int) -> int:
    return -(-count // block)


def tiles(x: Tensor, limit: int, fill: float = 0.0) -> Tensor:
    """Cuts the last axis into (blocks, lanes), with `fill` in the lanes that a mask would hide.

    As in Triton, a short axis gets one block of the next power of two.
    """
    length = x.shape[-1]
    block = min(limit, 1 << (length - 1).bit_length())
    return F.pad(x, (0, -length % block), value=fill).unflatten(-1, (-1, block))


def tiled_sum(x: Tensor) -> Tensor:
    """Sums the last axis, keeping it: each lane accumulates, and then the lanes are reduced."""
    return tiles(x, 256).sum(-2).sum(-1, keepdim=True)


def float_rows(x: Tensor) -> Tensor:
    return x.reshape(-1, x.shape[-1]).float()


def rounded(x: Tensor, dtype: torch.dtype) -> Tensor:
    """What is read back after a store as `dtype`."""
    return x.to(dtype).float()


def fast_exp(x: Tensor) -> Tensor:
    return torch.exp2(x * LOG2E)


def fast_sigmoid(x: Tensor) -> Tensor:
    return (1 + fast_exp(-x)).reciprocal()


def read_with_strides(x: Tensor, strides: Sequence[int]) -> Tensor:
    """Reads the memory of `x` as if it had `strides`, without going past its last element."""
    last = sum((size - 1) * stride for size, stride in zip(x.shape, x.stride()))
    addresses = torch.tensor(0)
    for size, stride in zip(x.shape, strides):
        addresses = addresses[..., None] + torch.arange(size) * stride
    return x.as_strided((last + 1,), (1,))[addresses.clamp_max(last)]


def masked_store(values: Tensor, mask: Tensor) -> Tensor:
    """A fresh allocation that holds `values` under `mask`, and is unwritten elsewhere."""
    return torch.where(mask, values, torch.empty_like(values))
