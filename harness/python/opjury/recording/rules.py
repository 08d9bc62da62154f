"""The two kinds of rule for an ATen function. Each holds for all the function's overloads."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

Rule = Callable[..., Any]

# It takes the trace and the overload before the call's arguments, runs PyTorch, and adds steps.
PRIMITIVE: dict[str, Rule] = {}
# It is PyTorch code, which is recorded in turn. It comes first, and may give NotImplemented.
COMPOSITE: dict[str, Rule] = {}


def _registrar(table: dict[str, Rule]) -> Callable[..., Callable[[Rule], Rule]]:
    def for_names(*names: str) -> Callable[[Rule], Rule]:
        def register(rule: Rule) -> Rule:
            table.update(dict.fromkeys(names, rule))
            return rule

        return register

    return for_names


primitive = _registrar(PRIMITIVE)
composite = _registrar(COMPOSITE)


def is_narrow(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.is_floating_point() and value.itemsize < 4


def in_accumulator(rule: Rule) -> Rule:
    """Makes a composite compute in f32, and round its float results once, as PyTorch does."""

    @functools.wraps(rule)
    def widened(*args: Any, **kwargs: Any) -> Any:
        first = next(value for value in args if isinstance(value, torch.Tensor))
        result = rule(*(value.float() if is_narrow(value) else value for value in args), **kwargs)
        if not is_narrow(first) or result is NotImplemented:
            return result

        def narrowed(part: Any) -> Any:
            return part.to(first.dtype) if part is not None and part.is_floating_point() else part

        return tuple(map(narrowed, result)) if isinstance(result, tuple) else narrowed(result)

    return widened


def axes_of(tensor: Any, dim: Any) -> list[int]:
    """Counted from 0, and ascending. None and an empty list mean all."""
    given = [dim] if isinstance(dim, int) else dim or range(tensor.dim())
    return sorted(axis % tensor.dim() for axis in given) if tensor.dim() else []


def positions(count: int, like: Any) -> Any:
    return torch.arange(count, device=like.device)


def sum_in_own_dtype(terms: Any) -> Any:
    """Over the first axis. PyTorch's CPU kernels often add a batch up so, even in 16 bits."""
    places = torch.zeros(len(terms), dtype=torch.int64, device=terms.device)
    return terms.new_zeros(1, *terms.shape[1:]).index_add(0, places, terms)[0]
