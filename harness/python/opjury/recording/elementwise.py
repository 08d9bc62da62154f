"""Rules for elementwise functions. PyTorch's decompositions bring the others down to these."""

from __future__ import annotations

import itertools
import math
from typing import Any

import torch

from .reductions import extreme_mask
from .rules import composite, in_accumulator, primitive
from .trace import Trace

# By ATen's name, where the engine's differs.
_RENAMED = {
    "bitwise_and": "and",
    "bitwise_or": "or",
    "bitwise_xor": "xor",
    "bitwise_left_shift": "shift_left",
    "bitwise_right_shift": "shift_right",
    "__lshift__": "shift_left",
    "__rshift__": "shift_right",
}
_SWAPPED = {"gt": "lt", "ge": "le"}


def _run(trace: Trace, func: Any, operands: tuple[Any, ...]) -> Any:
    shapes = [value.shape[::-1] for value in operands if isinstance(value, torch.Tensor)]
    trace.afford(math.prod(map(max, itertools.zip_longest(*shapes, fillvalue=1))))
    return func(*operands)


@primitive(*_RENAMED, "add", "sub", "mul", "div", "pow", "atan2", "neg", "abs", "fmod")
@primitive("maximum", "minimum", "floor", "ceil", "trunc", "round", "floor_divide")
@primitive("sqrt", "rsqrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sigmoid")
@primitive("tanh", "erf", "erfc", "erfinv", "sin", "cos", "tan", "asin", "acos", "atan", "sinh")
@primitive("asinh", "acosh", "atanh", "lgamma", "digamma")
def _in_result_dtype(trace: Trace, func: Any, *operands: Any, **defaults: Any) -> Any:
    """The composites below take every call whose options are not the defaults."""
    name = func.overloadpacket.__name__
    operands = operands[:2]
    result = _run(trace, func.overloadpacket if defaults else func, operands)
    nodes = [trace.operand(value, result.dtype) for value in operands]
    return trace.emit(_RENAMED.get(name, name), result, nodes)


@primitive("eq", "ne", "lt", "le", "gt", "ge")
def _compared(trace: Trace, func: Any, a: Any, b: Any) -> Any:
    name, result = func.overloadpacket.__name__, _run(trace, func, (a, b))
    if name == "eq" and isinstance(b, torch.Tensor):
        mask = extreme_mask(trace, a, b) or extreme_mask(trace, b, a)
        if mask is not None:
            return trace.bind(result, mask)
    dtype = torch.result_type(a, b)
    nodes = [trace.operand(value, dtype) for value in (a, b)]
    if name == "ne" and nodes[0] == nodes[1]:
        return trace.emit("isnan", result, nodes[:1])
    if name == "eq" and nodes[0] == nodes[1]:
        is_nan = trace.step("isnan", torch.bool, a.shape, nodes[:1])
        return trace.emit("xor", result, [is_nan, trace.number(True, torch.bool)])
    return trace.emit(_SWAPPED.get(name, name), result, nodes[:: -1 if name in _SWAPPED else 1])


@primitive("isnan", "signbit")
def _tested(trace: Trace, func: Any, tensor: Any) -> Any:
    result = _run(trace, func, (tensor,))
    return trace.emit(func.overloadpacket.__name__, result, [trace.node(tensor)])


@primitive("where")
def _chosen(trace: Trace, func: Any, condition: Any, *options: Any) -> Any:
    result = _run(trace, func, (condition, *options))
    nodes = [trace.operand(option, result.dtype) for option in options]
    return trace.emit("where", result, [trace.operand(condition, torch.bool), *nodes])


def _as_tensor(value: Any, like: Any, dtype: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.to(dtype)
    return torch.scalar_tensor(value, dtype=dtype, device=like.device)


@composite("masked_fill")
def _masked(tensor: Any, mask: Any, value: Any) -> Any:
    return torch.where(mask, _as_tensor(value, tensor, tensor.dtype), tensor).contiguous()


@composite("add")
def _added_multiple(a: Any, b: Any, alpha: Any = 1) -> Any:
    return NotImplemented if alpha == 1 else (a + b * alpha).to(torch.result_type(a, b))


@composite("sub")
def _subtracted_multiple(a: Any, b: Any, alpha: Any = 1) -> Any:
    return NotImplemented if alpha == 1 else (a - b * alpha).to(torch.result_type(a, b))


@composite("rsub")
def _subtracted_from(a: Any, b: Any, alpha: Any = 1) -> Any:
    return torch.sub(_as_tensor(b, a, torch.result_type(a, b)), a, alpha=alpha)


@composite("reciprocal")
def _reciprocal(tensor: Any) -> Any:
    return torch.ops.aten.div(_as_tensor(1, tensor, tensor.dtype), tensor)


@composite("div")
def _rounded_quotient(a: Any, b: Any, rounding_mode: str | None = None) -> Any:
    if rounding_mode is None:
        return NotImplemented
    if rounding_mode == "floor":
        return torch.floor_divide(a, b)
    if torch.result_type(a, b).is_floating_point:
        return torch.trunc(a / b)
    return torch.floor_divide(a - torch.fmod(a, b), b)


@composite("floor_divide")
def _floored_quotient(a: Any, b: Any) -> Any:
    return torch.floor(a / b) if torch.result_type(a, b).is_floating_point else NotImplemented


@composite("remainder")
def _remainder(a: Any, b: Any) -> Any:
    like, dtype = a if isinstance(a, torch.Tensor) else b, torch.result_type(a, b)
    a, b = _as_tensor(a, like, dtype), _as_tensor(b, like, dtype)
    rest = torch.fmod(a, b)
    return torch.where((rest != 0) & ((rest < 0) != (b < 0)), rest + b, rest)


@composite("pow")
def _small_power(base: Any, exponent: Any) -> Any:
    if isinstance(exponent, torch.Tensor) or exponent not in (1, 2, 0.5, -0.5):
        return NotImplemented
    base = base.to(torch.result_type(base, exponent))
    forms = {1: base.clone, 2: lambda: base * base, 0.5: base.sqrt, -0.5: base.rsqrt}
    return forms[exponent]()


@composite("round")
def _to_decimals(tensor: Any, decimals: int = 0) -> Any:
    if decimals == 0:
        return NotImplemented
    return in_accumulator(lambda x: torch.round(x * 10.0**decimals) / 10.0**decimals)(tensor)


@composite("clamp", "clamp_min")
def _clamped(tensor: Any, low: Any = None, high: Any = None) -> Any:
    for limit, function in ((low, torch.maximum), (high, torch.minimum)):
        if limit is not None:
            dtype = torch.result_type(tensor, limit)
            if not isinstance(limit, torch.Tensor) and dtype.is_floating_point:
                # PyTorch refuses to make a tensor of a limit past the dtype's range.
                limit = limit if abs(limit) <= torch.finfo(dtype).max else limit * math.inf
            tensor = function(tensor.to(dtype), _as_tensor(limit, tensor, dtype))
    return tensor


@composite("clamp_max")
def _capped(tensor: Any, high: Any) -> Any:
    return _clamped(tensor, None, high)


@composite("relu")
def _rectified(tensor: Any) -> Any:
    return _clamped(tensor, 0)


@composite("fmax")
def _larger_number(a: Any, b: Any) -> Any:
    return torch.where(a.isnan(), b, torch.where(b.isnan(), a, torch.maximum(a, b)))


@composite("fmin")
def _smaller_number(a: Any, b: Any) -> Any:
    return torch.where(a.isnan(), b, torch.where(b.isnan(), a, torch.minimum(a, b)))


@composite("sign", "sgn")
def _sign(tensor: Any) -> Any:
    return torch.where(tensor < 0, -1, (tensor > 0).to(torch.int8)).to(tensor.dtype)


def _as_float(tensor: Any) -> Any:
    return tensor if tensor.is_floating_point() else tensor.to(torch.get_default_dtype())


@composite("cosh")
@in_accumulator
def _cosh(tensor: Any) -> Any:
    return (torch.exp(tensor) + torch.exp(-_as_float(tensor))) / 2


@composite("hypot")
@in_accumulator
def _hypot(a: Any, b: Any) -> Any:
    return torch.sqrt(a * a + b * b)


@composite("special_ndtri")
def _normal_quantile(tensor: Any) -> Any:
    return math.sqrt(2) * torch.erfinv(2 * _as_float(tensor) - 1)


@composite("angle")
def _angle(tensor: Any) -> Any:
    tensor = _as_float(tensor)
    return torch.where(tensor < 0, math.pi, torch.where(tensor.isnan(), tensor, 0))


@composite("bitwise_not")
def _inverted(tensor: Any) -> Any:
    return tensor ^ (True if tensor.dtype == torch.bool else -1)


@composite("logical_not")
def _not(tensor: Any) -> Any:
    return tensor.bool() ^ True


@composite("logical_and")
def _both(a: Any, b: Any) -> Any:
    return a.bool() & b.bool()


@composite("logical_or")
def _either(a: Any, b: Any) -> Any:
    return a.bool() | b.bool()


@composite("logical_xor")
def _just_one(a: Any, b: Any) -> Any:
    return a.bool() ^ b.bool()
