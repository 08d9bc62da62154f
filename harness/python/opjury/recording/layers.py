"""Rules for losses and gradients that PyTorch does not decompose, or not as its kernels round."""

from __future__ import annotations

from typing import Any

import torch

from .rules import composite, is_narrow, positions, sum_in_own_dtype

CASCADE = 16
MEAN, NO_REDUCTION = 1, 0


def _cascade_sum(terms: Any) -> Any:
    """In the terms' own dtype, sixteen at a time."""
    terms = terms.reshape(-1)
    while len(terms) > 1:
        groups = positions(len(terms), terms) // CASCADE
        terms = terms.new_zeros(-(-len(terms) // CASCADE)).scatter_add(0, groups, terms)
    return terms.sum()


@composite("nll_loss_forward", "nll_loss2d_forward")
def _likelihood_loss(tensor: Any, target: Any, weight: Any, reduction: int, ignored: int) -> Any:
    counts = target != ignored
    classes = torch.where(counts, target, 0).long()
    dim = min(1, tensor.dim() - 1)
    losses = -tensor.gather(dim, classes.unsqueeze(dim)).squeeze(dim)
    weights = counts if weight is None else torch.where(counts, weight[classes], 0)
    losses = torch.where(counts, losses if weight is None else losses * weights, 0)
    if reduction == NO_REDUCTION and tensor.dim() > 1:
        return losses, tensor.new_zeros(())
    total, total_weight = (
        _cascade_sum(terms) if is_narrow(terms) else terms.sum().to(tensor.dtype)
        for terms in (losses, weights)
    )
    return total / total_weight if reduction == MEAN else total, total_weight


@composite("native_layer_norm_backward")
def _layer_norm_gradients(
    gradient: Any,
    tensor: Any,
    shape: list[int],
    mean: Any,
    rstd: Any,
    weight: Any,
    bias: Any,
    wanted: list[bool],
) -> Any:
    axes = list(range(-len(shape), 0))
    dtype = torch.promote_types(tensor.dtype, torch.float32)
    normalised, wide = (tensor.to(dtype) - mean) * rstd, gradient.to(dtype)
    scaled = wide if weight is None else wide * weight
    slope = (scaled * normalised).mean(axes, keepdim=True)
    of_input = (scaled - scaled.mean(axes, keepdim=True) - normalised * slope) * rstd

    def over_rows(terms: Any, parameter: Any) -> Any:
        return sum_in_own_dtype(terms.to(tensor.dtype).reshape(-1, *shape)).to(parameter.dtype)

    return (
        of_input.to(tensor.dtype) if wanted[0] else None,
        over_rows(wide * normalised, weight) if wanted[1] and weight is not None else None,
        over_rows(wide, bias) if wanted[2] and bias is not None else None,
    )


@composite("embedding_dense_backward")
def _table_gradient(gradient: Any, indices: Any, rows: int, padding: int, by_count: bool) -> Any:
    indices, gradient = indices.reshape(-1), gradient.reshape(indices.numel(), gradient.shape[-1])
    if by_count:
        counts = indices.new_zeros(rows).index_add(0, indices, torch.ones_like(indices))
        gradient = gradient * (1 / counts[indices, None]).to(gradient.dtype)
    gradient = gradient.masked_fill((indices == padding)[:, None], 0)
    return gradient.new_zeros(rows, gradient.shape[1]).index_add(0, indices, gradient)


@composite("softshrink_backward", "hardshrink_backward")
def _shrink_gradient(gradient: Any, tensor: Any, threshold: float) -> Any:
    return torch.where(tensor.abs() <= threshold, 0, gradient)


@composite(*(f"replication_pad{rank}d_backward" for rank in (1, 2, 3)))
def _edge_gradient(gradient: Any, tensor: Any, pads: list[int]) -> Any:
    for dim, before in enumerate(pads[::2], 1):
        size, shape = tensor.shape[-dim], list(gradient.shape)
        sources = (positions(shape[-dim], tensor) - before).clamp(0, size - 1)
        shape[-dim] = size
        gradient = gradient.new_zeros(shape).index_add(-dim, sources, gradient)
    return gradient
