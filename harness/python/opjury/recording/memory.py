"""Rules for making, copying, joining and reading tensors."""

from __future__ import annotations

import math
from typing import Any

import torch

from .rules import composite, positions, primitive
from .trace import Trace


def _made(trace: Trace, func: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The size is the first list, or else that of the first tensor."""
    lists = [value for value in args if isinstance(value, (list, tuple))]
    is_like = args and isinstance(args[0], torch.Tensor)
    trace.afford(math.prod(lists[0] if lists else args[0].shape if is_like else ()))
    return func(*args, **kwargs)


@primitive("empty", "empty_like", "new_empty", "empty_strided", "new_empty_strided")
@primitive("empty_permuted")
def _empty(trace: Trace, func: Any, *args: Any, **kwargs: Any) -> Any:
    # Zeros, so that nothing that runs on them can depend on chance.
    return trace.emit("undefined", _made(trace, func, args, kwargs).zero_(), [])


@primitive("zeros", "zeros_like", "new_zeros", "ones", "ones_like", "new_ones")
@primitive("full", "full_like", "new_full", "scalar_tensor")
def _filled(trace: Trace, func: Any, *args: Any, **kwargs: Any) -> Any:
    name, result = func.overloadpacket.__name__, _made(trace, func, args, kwargs)
    value = 0 if "zeros" in name else 1 if "ones" in name else args[-1]
    return trace.bind(result, trace.number(value, result.dtype, result.shape))


@composite("_efficientzerotensor")
def _lazy_zeros(size: Any, **options: Any) -> Any:
    return torch.zeros(size, **options)


@composite("arange")
def _stepped(*limits: Any, dtype: Any = None, device: Any = None, **options: Any) -> Any:
    start, end, step = (0, *limits, 1) if len(limits) == 1 else (*limits, 1)[:3]
    are_whole = all(isinstance(value, int) for value in limits)
    dtype = dtype or (torch.int64 if are_whole else torch.get_default_dtype())
    if (start, step, dtype, are_whole) == (0, 1, torch.int64, True):
        return NotImplemented
    values = torch.arange(max(math.ceil((end - start) / step), 0), device=device)
    if not dtype.is_floating_point or (start == int(start) and step == int(step)):
        start, step = int(start), int(step)
    else:
        values = values.to(torch.promote_types(dtype, torch.float32))
    return (values * step + start).to(dtype)


@primitive("arange")
def _counted(trace: Trace, func: Any, *limits: Any, **options: Any) -> Any:
    trace.afford(max(limits))
    return trace.emit("iota", func(*limits, **options), [])


@primitive("clone", "_to_copy", "lift_fresh_copy")
def _copied(trace: Trace, func: Any, tensor: Any, **options: Any) -> Any:
    trace.afford(tensor.numel())
    result = func(tensor, **options)
    return trace.bind(result, trace.operand(tensor, result.dtype))


@primitive("copy_", "fill_", "zero_")
def _overwritten(trace: Trace, func: Any, tensor: Any, *args: Any, **kwargs: Any) -> Any:
    source = args[0] if args else 0
    if isinstance(source, torch.Tensor):
        trace.write(tensor, trace.operand(source.expand(tensor.shape), tensor.dtype))
    else:
        trace.write(tensor, trace.number(source, tensor.dtype, tensor.shape))
    return func(tensor, *args, **kwargs)


@composite("copy", "fill")
def _like(tensor: Any, source: Any, non_blocking: bool = False) -> Any:
    blank = torch.empty_like(tensor)
    return blank.copy_(source) if isinstance(source, torch.Tensor) else blank.fill_(source)


@composite("as_strided_scatter")
def _with_view_replaced(tensor: Any, source: Any, *geometry: Any) -> Any:
    result = tensor.clone()
    result.as_strided(*geometry).copy_(source)
    return result


@primitive("resize_", "resize_as_")
def _resized(trace: Trace, func: Any, tensor: Any, *args: Any, **kwargs: Any) -> Any:
    size = tensor.untyped_storage().nbytes()
    kept = tensor.as_strided([size // tensor.element_size()], [1], 0)
    node = trace.node(kept)
    func(tensor, *args, **kwargs)
    if tensor.untyped_storage().nbytes() != size:
        trace.bind(kept, node)
    return tensor


@primitive("cat")
def _joined(trace: Trace, func: Any, tensors: list[Any], dim: int = 0) -> Any:
    trace.afford(sum(tensor.numel() for tensor in tensors))
    result, start = trace.emit("undefined", func(tensors, dim), []), 0
    for tensor in filter(torch.Tensor.numel, tensors):
        part = result.narrow(dim, start, tensor.shape[dim])
        trace.write(part, trace.operand(tensor, result.dtype))
        start += tensor.shape[dim]
    return result


@composite("flip")
def _flipped(tensor: Any, dims: list[int]) -> Any:
    for dim in dims if tensor.dim() else ():
        length = tensor.shape[dim]
        tensor = tensor.index_select(dim, length - 1 - positions(length, tensor))
    return tensor.clone()


@composite("tril")
def _lower(tensor: Any, diagonal: int = 0) -> Any:
    rows, columns = (positions(length, tensor) for length in tensor.shape[-2:])
    return tensor.masked_fill(columns > (rows + diagonal)[:, None], 0).contiguous()


@composite("triu")
def _upper(tensor: Any, diagonal: int = 0) -> Any:
    rows, columns = (positions(length, tensor) for length in tensor.shape[-2:])
    return tensor.masked_fill(columns < (rows + diagonal)[:, None], 0).contiguous()


@primitive("_local_scalar_dense", "nonzero", "nonzero_static", "equal", "allclose", "isin")
@primitive("unique_dim", "_unique2", "_unique", "unique_consecutive", "unique_dim_consecutive")
@primitive("repeat_interleave", "bincount", "histc", "searchsorted", "bucketize", "mode")
@primitive("tril_indices", "triu_indices", "gcd", "lcm", "nextafter", "frexp")
def _read(trace: Trace, func: Any, *args: Any, **kwargs: Any) -> Any:
    """These round nothing, so where their operands are exact, their results are constants."""
    for value in (*args, *kwargs.values()):
        if isinstance(value, torch.Tensor):
            trace.observe(value)
    return func(*args, **kwargs)


@composite("bincount")
def _weighted_counts(index: Any, weights: Any = None, minlength: int = 0) -> Any:
    if weights is None:
        return NotImplemented
    dtype = torch.float32 if weights.dtype == torch.float32 else torch.float64
    sums = torch.bincount(index, minlength=minlength).to(dtype).zero_()
    return sums.scatter_add(0, index.long(), weights.to(dtype))
