"""Rules for sums, extremes, scans and softmax."""

from __future__ import annotations

import math
from typing import Any

import torch

from .rules import axes_of, composite, in_accumulator, positions, primitive
from .trace import Node, Trace, dense_strides

_TOTALS = {"sum": "sum", "prod": "prod", "amax": "max", "amin": "min", "logsumexp": "logsumexp"}
_ALONG = {"cumsum": "cumsum", "cumprod": "cumprod", "_softmax": "softmax"}
_ALONG |= {"_log_softmax": "log_softmax"}


def _axes_last(tensor: Any, axes: list[int]) -> list[int]:
    return [axis for axis in range(tensor.dim()) if axis not in axes] + axes


def lines_of(trace: Trace, tensor: Any, axes: list[int], dtype: Any) -> tuple[Node, int]:
    """A step that has these axes as one, and which that is. The others keep their order."""
    trace.afford(tensor.numel())
    if len(axes) == 1:
        return trace.operand(tensor, dtype), axes[0]
    length = math.prod(tensor.shape[axis] for axis in axes)
    count = math.prod(size for axis, size in enumerate(tensor.shape) if axis not in axes)
    node = trace.operand(tensor.permute(_axes_last(tensor, axes)), dtype)
    return trace.view(node, [count, length], [length, 1]), 1


@primitive(*_TOTALS)
def _total(trace: Trace, func: Any, tensor: Any, *args: Any, **kwargs: Any) -> Any:
    name, axes = _TOTALS[func.overloadpacket.__name__], axes_of(tensor, args[0] if args else None)
    trace.afford(tensor.numel())
    result = func(tensor, *args, **kwargs)
    node, axis = lines_of(trace, tensor, axes, result.dtype)
    trace.emit(name, result, [node], axis)
    if name in ("max", "min") and result.numel():
        trace.memory(result).extreme_of = trace.node(tensor), axes, name == "max"
    return result


def extreme_mask(trace: Trace, tensor: Any, extreme: Any) -> Node | None:
    """Where `tensor` equals `extreme`, if that is its own maximum or minimum."""
    origin = trace.memory(extreme).extreme_of if tensor.numel() and extreme.numel() else None
    if origin is None or origin[0] != trace.node(tensor) or extreme.dim() > tensor.dim():
        return None
    if not extreme.is_contiguous():
        return None
    _, axes, is_maximum = origin
    kept = [1 if axis in axes else size for axis, size in enumerate(tensor.shape)]
    if [1] * (tensor.dim() - extreme.dim()) + [*extreme.shape] != kept:
        return None
    node, axis = lines_of(trace, tensor, axes, tensor.dtype)
    order = list(range(tensor.dim())) if len(axes) == 1 else _axes_last(tensor, axes)
    shape = [tensor.shape[axis] for axis in order]
    mask = trace.step("is_first", torch.bool, shape, [node], [axis, int(is_maximum)])
    strides = dict(zip(order, dense_strides(shape)))
    return trace.view(mask, tensor.shape, [strides[axis] for axis in range(tensor.dim())])


@primitive(*_ALONG)
def _along(trace: Trace, func: Any, tensor: Any, dim: int, *args: Any, **kwargs: Any) -> Any:
    trace.afford(tensor.numel())
    result = func(tensor, dim, *args, **kwargs)
    node, axis = lines_of(trace, tensor, axes_of(tensor, dim), result.dtype)
    return trace.emit(_ALONG[func.overloadpacket.__name__], result, [node], axis)


@composite("mean")
def _mean(tensor: Any, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Any:
    count = math.prod(tensor.shape[axis] for axis in axes_of(tensor, dim))
    # On the CPU the sum is rounded to f32, and not to 16 bits.
    wide = torch.promote_types(dtype or tensor.dtype, torch.float32)
    return (tensor.sum(dim, keepdim, dtype=wide) / count).to(dtype or tensor.dtype)


@composite("var_mean")
@in_accumulator
def _var_mean(tensor: Any, dim: Any = None, correction: Any = None, keepdim: bool = False) -> Any:
    count = math.prod(tensor.shape[axis] for axis in axes_of(tensor, dim))
    mean = tensor.mean(dim, keepdim=True)
    squares = (tensor - mean).square().sum(dim, keepdim)
    divisor = max(count - (1 if correction is None else correction), 0)
    return squares / divisor, mean.view(squares.shape)


@composite("var")
def _var(*args: Any, **kwargs: Any) -> Any:
    return _var_mean(*args, **kwargs)[0]


@composite("all")
def _all(tensor: Any, dim: Any = None, keepdim: bool = False) -> Any:
    result = ~_any(~tensor.bool(), dim, keepdim)
    return result.to(torch.uint8) if tensor.dtype == torch.uint8 else result


@composite("any")
def _any(tensor: Any, dim: Any = None, keepdim: bool = False) -> Any:
    truths = tensor.bool()
    if dim is not None and not isinstance(dim, int) and len(dim) == 0:
        result = truths.clone()
    elif tensor.numel() == 0:
        result = truths.sum(dim, keepdim) > 0
    else:
        result = truths.amax(axes_of(tensor, dim), keepdim)
    return result.to(torch.uint8) if tensor.dtype == torch.uint8 else result


@composite("count_nonzero")
def _count(tensor: Any, dim: Any = None) -> Any:
    return (tensor != 0).sum(dim)


@composite("logcumsumexp", "_logcumsumexp")
@in_accumulator
def _running_log_sum(tensor: Any, dim: int) -> Any:
    if tensor.dim() == 0 or tensor.numel() == 0:
        return tensor.clone()
    steps = positions(tensor.shape[dim], tensor)
    terms = torch.where(steps <= steps[:, None], tensor.movedim(dim, -1)[..., None, :], -math.inf)
    return terms.logsumexp(-1).movedim(-1, dim).contiguous()


@composite("logaddexp")
@in_accumulator
def _log_sum(a: Any, b: Any) -> Any:
    return torch.stack(torch.broadcast_tensors(a, b), -1).logsumexp(-1)
