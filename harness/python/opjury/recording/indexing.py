"""Rules for gathers and scatters. All of them come down to those along one axis."""

from __future__ import annotations

import math
from typing import Any

import torch

from .rules import composite, primitive
from .trace import Trace

_SCATTERS = {None: "scatter", "sum": "scatter_add", "add": "scatter_add", "prod": "scatter_prod"}
_SCATTERS |= {"multiply": "scatter_prod", "amax": "scatter_max", "amin": "scatter_min"}


def _cut_to(tensor: Any, index: Any, but: int | None = None) -> Any:
    """An index may be smaller than its tensor."""
    for axis, size in enumerate(index.shape):
        tensor = tensor if axis == but else tensor.narrow(axis, 0, size)
    return tensor


def _with_axis(tensor: Any) -> Any:
    return tensor if tensor.dim() else tensor.view(1)


@primitive("gather")
def _gathered(trace: Trace, func: Any, tensor: Any, dim: int, index: Any, **options: Any) -> Any:
    trace.afford(index.numel())
    result = func(tensor, dim, index, **options)
    if result.numel() == 0:
        return result
    source, index = _with_axis(tensor), _with_axis(index)
    axis = dim % source.dim()
    trace.emit(
        "gather",
        _with_axis(result),
        [trace.node(_cut_to(source, index, axis)), trace.node(index)],
        axis,
    )
    return result


def _spread(index: Any, dim: int, tensor: Any) -> Any:
    """A list of places along `dim`, repeated over the tensor's other axes."""
    shape = list(_with_axis(tensor).shape)
    shape[dim] = index.numel()
    lined = [index.numel() if axis == dim % len(shape) else 1 for axis in range(len(shape))]
    return index.long().reshape(lined).expand(shape)


@composite("index_select")
def _selected(tensor: Any, dim: int, index: Any) -> Any:
    result = tensor.gather(dim, _spread(index, dim, tensor))
    return result if tensor.dim() else result.view(())


@primitive("scatter", "scatter_add", "scatter_reduce")
def _scattered(
    trace: Trace,
    func: Any,
    tensor: Any,
    dim: int,
    index: Any,
    source: Any,
    *args: Any,
    **kwargs: Any,
) -> Any:
    reduce = "sum" if func.overloadpacket.__name__ == "scatter_add" else kwargs.get("reduce")
    trace.afford(max(index.numel(), tensor.numel()))
    result = func(tensor, dim, index, source, *args, **kwargs)
    trace.bind(result, trace.node(tensor))
    if index.numel() == 0:
        return result
    index = _with_axis(index)
    axis = dim % index.dim()
    if isinstance(source, torch.Tensor):
        values = trace.operand(_cut_to(_with_axis(source), index), result.dtype)
    else:
        values = trace.number(source, result.dtype, index.shape)
    part = _cut_to(_with_axis(result), index, axis)
    operands = [trace.node(part), trace.node(index), values]
    name = _SCATTERS[args[0] if args else reduce]
    trace.write(part, trace.step(name, result.dtype, part.shape, operands, [axis]))
    return result


@composite("scatter_reduce")
def _reduced(
    tensor: Any, dim: int, index: Any, source: Any, reduce: str, include_self: bool = True
) -> Any:
    if include_self and reduce != "mean":
        return NotImplemented
    limits = torch.finfo if tensor.is_floating_point() else torch.iinfo
    if not include_self:
        extreme = math.inf if tensor.is_floating_point() else limits(tensor.dtype).max
        least = -math.inf if tensor.is_floating_point() else limits(tensor.dtype).min
        start = {"prod": 1, "amin": extreme, "amax": least}.get(reduce, 0)
        tensor = tensor.scatter(dim, index, start)
    if reduce != "mean":
        return tensor.scatter_reduce(dim, index, source, reduce)
    counts = torch.full_like(tensor, int(include_self)).scatter_add(
        dim, index, torch.ones_like(source)
    )
    mode = None if tensor.is_floating_point() else "floor"
    return tensor.scatter_add(dim, index, source).div(counts.clamp_min(1), rounding_mode=mode)


@composite("index_add")
def _added_at(tensor: Any, dim: int, index: Any, source: Any, alpha: Any = 1) -> Any:
    source = source if alpha == 1 else source * alpha
    return tensor.scatter_add(dim, _spread(index, dim, tensor), source)


@composite("index_reduce")
def _reduced_at(tensor: Any, dim: int, index: Any, source: Any, reduce: str, **options: Any) -> Any:
    return tensor.scatter_reduce(dim, _spread(index, dim, tensor), source, reduce, **options)


class _Subscript:
    """Advanced indices, as one list of places along the middle axis of [before, places, after]."""

    def __init__(self, tensor: Any, indices: list[Any]) -> None:
        given: list[Any] = []
        for index in indices:
            if index is not None and index.is_floating_point():
                raise IndexError(
                    "an index is a float; declare it as opjury.tensor(shape, 'i64', ...)"
                )
            is_mask = index is not None and index.dtype in (torch.bool, torch.uint8)
            given += index.nonzero().unbind(1) if is_mask else [index]
        axes = [axis for axis, index in enumerate(given) if index is not None]
        others = [axis for axis in range(tensor.dim()) if axis not in axes]
        # Indexed axes that are not adjacent come first in the result.
        split = axes[0] if axes[-1] - axes[0] == len(axes) - 1 else 0
        self.order = others[:split] + axes + others[split:]
        places = None
        for axis in axes:
            index, size = given[axis].to(tensor.device, torch.int64), tensor.shape[axis]
            index = torch.where(index < 0, index + size, index)
            # Past its own axis, an index would land in the next row and raise nothing.
            if len(axes) > 1:
                index = torch.where((index < 0) | (index >= size), tensor.numel(), index)
            places = index if places is None else places * size + index
        assert places is not None
        before, after = (
            [tensor.shape[a] for a in part] for part in (others[:split], others[split:])
        )
        self.result_shape = [*before, *places.shape, *after]
        self.places = places.reshape(-1)
        middle = math.prod(tensor.shape[axis] for axis in axes)
        self.rows = tensor.permute(self.order).reshape(math.prod(before), middle, math.prod(after))


@composite("index", "_unsafe_index")
def _indexed(tensor: Any, indices: list[Any]) -> Any:
    subscript = _Subscript(tensor, indices)
    return subscript.rows.index_select(1, subscript.places).view(subscript.result_shape)


@composite("index_put", "_unsafe_index_put")
def _put(tensor: Any, indices: list[Any], values: Any, accumulate: bool = False) -> Any:
    values = values.to(tensor.device, tensor.dtype)
    if len(indices) == 1 and indices[0].dtype == torch.bool and values.numel() == 1:
        # A mask that is in doubt then costs only its own elements.
        mask = indices[0].view([*indices[0].shape] + [1] * (tensor.dim() - indices[0].dim()))
        return torch.where(
            mask, values.view(()) + tensor if accumulate else values.view(()), tensor
        )
    subscript = _Subscript(tensor, indices)
    index = _spread(subscript.places, 1, subscript.rows)
    values = values.view(
        values.shape[-len(subscript.result_shape) :] if subscript.result_shape else ()
    )
    values = values.expand(subscript.result_shape).reshape(index.shape)
    rows = (torch.scatter_add if accumulate else torch.scatter)(subscript.rows, 1, index, values)
    restored = sorted(range(tensor.dim()), key=subscript.order.__getitem__)
    return (
        rows.view([tensor.shape[axis] for axis in subscript.order]).permute(restored).contiguous()
    )


@composite("_index_put_impl_")
def _put_in_place(
    tensor: Any, indices: list[Any], values: Any, accumulate: bool = False, unsafe: bool = False
) -> Any:
    return tensor.copy_(_put(tensor, indices, values, accumulate))


@composite("masked_select")
def _where_true(tensor: Any, mask: Any) -> Any:
    tensor, mask = torch.broadcast_tensors(tensor, mask)
    return tensor.reshape(-1)[mask.reshape(-1)]


@composite("masked_scatter")
def _in_order(tensor: Any, mask: Any, source: Any) -> Any:
    tensor, mask = torch.broadcast_tensors(tensor, mask)
    places = mask.reshape(-1).nonzero().view(-1)
    flat = tensor.reshape(-1).scatter(0, places, source.reshape(-1)[: len(places)])
    return flat.view(tensor.shape)


@composite("put")
def _put_flat(tensor: Any, index: Any, source: Any, accumulate: bool = False) -> Any:
    flat = _put(tensor.reshape(-1), [index.reshape(-1)], source.reshape(-1), accumulate)
    return flat.view(tensor.shape)
