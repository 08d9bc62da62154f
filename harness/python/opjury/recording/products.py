"""Rules for products of matrices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from .rules import composite, primitive
from .trace import Trace

# As in the engine's measure of work.
MULTIPLICATIONS_PER_WORK = 16


@primitive("mm", "bmm", "_int_mm")
def _product(trace: Trace, func: Any, a: Any, b: Any, *out_dtype: Any) -> Any:
    shape = [*a.shape[:-1], b.shape[-1]]
    count = torch.Size(shape).numel()
    trace.afford(max(count, a.numel(), b.numel()), count * a.shape[-1] / MULTIPLICATIONS_PER_WORK)
    result = func(a, b, *out_dtype)
    batched = [tensor if a.dim() == 3 else tensor[None] for tensor in (result, a, b)]
    trace.emit("matmul", batched[0], [trace.node(factor) for factor in batched[1:]])
    return result


def einsum_operands(equation: str, operands: Sequence[Any]) -> Sequence[Any]:
    """Over an axis of size 1, einsum takes no product of matrices, and a kernel still does.

    A second term of zeros makes it one, with the roundings that such a product is allowed.
    """
    written, _, kept = equation.replace(" ", "").replace("...", ".").partition("->")
    terms = written.split(",")

    def axis_of(label: str, term: str) -> int:
        place = term.index(label)
        return place - len(term) if "." in term[:place] else place

    operands = list(operands)
    summed = [x for x in sorted(set(written) - set(kept + ".,")) if sum(x in t for t in terms) > 1]
    axes = [[(i, axis_of(x, t)) for i, t in enumerate(terms) if x in t] for x in summed]
    is_single = all(operands[i].shape[axis] == 1 for places in axes for i, axis in places)
    is_one_dtype = len({x.dtype for x in operands}) == 1
    if axes and is_single and is_one_dtype and written.count(summed[0]) == len(axes[0]):
        for i, axis in axes[0]:
            operands[i] = torch.cat([operands[i], torch.zeros_like(operands[i])], axis)
    return operands


@composite("mv")
def _times_vector(matrix: Any, vector: Any) -> Any:
    return torch.mm(matrix, vector[:, None]).view(-1)


@composite("dot", "vdot")
def _dot(a: Any, b: Any) -> Any:
    return torch.mm(a[None], b[:, None]).view(())


def _with_addend(product: Any, addend: Any, beta: Any, alpha: Any) -> Any:
    product = product if alpha == 1 else product * alpha
    # With a beta of 0, even a NaN in the addend is left out.
    return product if beta == 0 else product + (addend if beta == 1 else addend * beta)


@composite("addmm", "addmv", "baddbmm")
def _added(addend: Any, a: Any, b: Any, beta: Any = 1, alpha: Any = 1) -> Any:
    """PyTorch may round the product first, depending on the layouts."""
    multiply = {1: torch.mv, 2: torch.mm, 3: torch.bmm}[b.dim()]
    return _with_addend(multiply(a, b), addend, beta, alpha)


@composite("addbmm")
def _summed(addend: Any, a: Any, b: Any, beta: Any = 1, alpha: Any = 1) -> Any:
    # PyTorch rounds after each item of the batch.
    total = _with_addend(a.new_zeros(a.shape[1], b.shape[2]), addend, beta, 1)
    for left, right in zip(a, b):
        total = torch.addmm(total, left, right, alpha=alpha)
    return total


@composite("_trilinear")
def _three_way(*args: Any) -> Any:
    factors = []
    for factor, new_axes in zip(args[:3], args[3:6]):
        for axis in sorted(new_axes):
            factor = factor.unsqueeze(axis)
        factors.append(factor)
    # PyTorch takes two products of matrices, and rounds between them.
    return (factors[0] * factors[1] * factors[2]).sum(args[6])


@composite("_cdist_forward")
def _distances(a: Any, b: Any, order: float, mode: Any) -> Any:
    differences = (a[..., :, None, :] - b[..., None, :, :]).abs()
    if order in (0, torch.inf):
        return torch.linalg.vector_norm(differences, order, -1)
    return (differences**order).sum(-1) ** (1 / order)


@composite("_pdist_forward")
def _own_distances(points: Any, order: float = 2) -> Any:
    first, second = torch.triu_indices(len(points), len(points), 1, device=points.device)
    return torch.linalg.vector_norm(points[first] - points[second], order, -1)


@composite("_scaled_mm")
def _scaled(
    a: Any,
    b: Any,
    scale_a: Any,
    scale_b: Any,
    bias: Any = None,
    scale_result: Any = None,
    out_dtype: Any = None,
    use_fast_accum: bool = False,
) -> Any:
    if scale_result is not None:
        return NotImplemented
    product = torch.mm(a.float(), b.float()) * scale_a * scale_b
    return (product if bias is None else product + bias).to(out_dtype or a.dtype)
