"""Rules for sorting, and for the places of extremes."""

from __future__ import annotations

from typing import Any

import torch

from .reductions import lines_of
from .rules import axes_of, composite, primitive
from .trace import Trace

# What the engine makes of exact ties.
OPEN, STABLE, STABLE_FOR_ARITHMETIC = range(3)


@primitive("sort")
def _sorted(
    trace: Trace, func: Any, tensor: Any, dim: int = -1, descending: bool = False, **options: Any
) -> Any:
    if func._overloadname == "stable":
        dim, descending = options.get("dim", dim), options.get("descending", descending)
    node, axis = lines_of(trace, tensor, axes_of(tensor, dim), tensor.dtype)
    values, indices = torch.sort(tensor, dim=dim, descending=descending, stable=True)
    ties = OPEN if tensor.is_floating_point() else STABLE_FOR_ARITHMETIC
    ties = STABLE if options.get("stable") else ties
    trace.emit("sort", values, [node], axis, int(descending))
    return values, trace.emit("argsort", indices, [node], axis, int(descending), ties)


@primitive("topk")
def _top(
    trace: Trace,
    func: Any,
    tensor: Any,
    k: int,
    dim: int = -1,
    largest: bool = True,
    is_sorted: bool = True,
) -> Any:
    node, axis = lines_of(trace, tensor, axes_of(tensor, dim), tensor.dtype)
    results = func(tensor, k, dim, largest, True)
    strides = torch.empty(tensor.shape, device="meta").stride()
    for name, result in zip(("sort", "argsort"), results):
        whole = trace.step(name, result.dtype, tensor.shape, [node], [axis, int(largest), OPEN])
        trace.bind(result, trace.view(whole, result.shape, strides))
        if not is_sorted and k > 1:
            trace.unordered.add(trace.node(result))
    return results


@primitive("argmax", "argmin")
def _place(trace: Trace, func: Any, tensor: Any, dim: Any = None, keepdim: bool = False) -> Any:
    node, axis = lines_of(trace, tensor, axes_of(tensor, dim), tensor.dtype)
    is_maximum = func.overloadpacket.__name__ == "argmax"
    ties = OPEN if tensor.is_floating_point() else STABLE_FOR_ARITHMETIC
    return trace.emit("argfirst", func(tensor, dim, keepdim), [node], axis, int(is_maximum), ties)


def _with_place(value: Any, place: Any, tensor: Any, dim: Any = None, keepdim: bool = False) -> Any:
    if dim is None:
        return value(tensor)
    keys = tensor.to(torch.uint8) if tensor.dtype == torch.bool else tensor
    return value(tensor, dim, keepdim), place(keys, dim, keepdim)


@composite("max")
def _max(*args: Any) -> Any:
    return _with_place(torch.amax, torch.argmax, *args)


@composite("min")
def _min(*args: Any) -> Any:
    return _with_place(torch.amin, torch.argmin, *args)


@composite("kthvalue")
def _kth(tensor: Any, k: int, dim: int = -1, keepdim: bool = False) -> Any:
    if tensor.dim() == 0:
        return tuple(tensor.sort())
    parts = (part.narrow(dim, k - 1, 1) for part in tensor.topk(k, dim, largest=False))
    return tuple((part if keepdim else part.squeeze(dim)).clone() for part in parts)


def _middle(skips_nan: bool, tensor: Any, dim: Any = None, keepdim: bool = False) -> Any:
    if dim is None or tensor.dim() == 0:
        if tensor.numel() == 0:
            return tensor.new_full((), torch.nan)
        results = _middle(skips_nan, tensor.reshape(-1), 0)
        return results[0] if dim is None else results
    length = tensor.shape[dim]
    numbers = (~tensor.isnan()).sum(dim, keepdim=True)
    # NaNs sort last.
    place = ((numbers - 1) // 2).clamp_min(0)
    place = place if skips_nan else torch.where(numbers < length, length - 1, place)
    parts = (part.gather(dim, place) for part in tensor.topk(length, dim, largest=False))
    return tuple(part if keepdim else part.squeeze(dim) for part in parts)


@composite("median")
def _median(*args: Any) -> Any:
    return _middle(False, *args)


@composite("nanmedian")
def _median_of_numbers(*args: Any) -> Any:
    return _middle(True, *args)


@primitive("cummax", "cummin")
def _running_extreme(trace: Trace, func: Any, tensor: Any, dim: int) -> Any:
    node, axis = lines_of(trace, tensor, axes_of(tensor, dim), tensor.dtype)
    values, indices = func(tensor, dim)
    trace.emit(func.overloadpacket.__name__, values, [node], axis)
    # The index is that of the last element which equals the extreme so far.
    shape = tensor.shape or [1, 1]
    counted = trace.step("iota", torch.int64, [shape[axis]])
    places = trace.view(counted, shape, [int(other == axis) for other in range(len(shape))])
    is_new = trace.step("eq", torch.bool, shape, [trace.node(tensor), trace.node(values)])
    marked = trace.step("where", torch.int64, shape, [is_new, places, trace.number(0, torch.int64)])
    return values, trace.emit("cummax", indices, [marked], axis)
