"""Sees what ATen's calls do not show, such as the functions that take values out of a tensor."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from ..errors import Error
from .products import einsum_operands
from .trace import Trace

_EXPORTS = (torch.Tensor.numpy, torch.Tensor.__array__, torch.Tensor.__dlpack__)
_CONSTRUCTORS = (torch.tensor, torch.as_tensor, torch.asarray, torch.Tensor.new_tensor)
_SPLITS = (torch.tensor_split, torch.Tensor.tensor_split)


def _stacked(data: Any) -> Any:
    if isinstance(data, (list, tuple)):
        return torch.stack([_stacked(item) for item in data])
    return data.detach().reshape(()) if isinstance(data, torch.Tensor) else torch.tensor(data)


def _holds_tensors(data: Any) -> bool:
    return isinstance(data, (list, tuple)) and any(map(torch.is_tensor, tree_leaves(data)))


class DirectReads(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, trace: Trace) -> None:
        super().__init__()
        self._trace = trace

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func in _EXPORTS and args[0].is_floating_point():
            raise Error(
                "the reference hands floats to NumPy or another library, which has no bounds"
            )
        if func in _EXPORTS or func is torch.Tensor.tolist:
            self._trace.observe(args[0])
        elif func in _SPLITS and len(args) > 1 and torch.is_tensor(args[1]):
            self._trace.observe(args[1])
        elif func in _CONSTRUCTORS and _holds_tensors(args[-1] if args else None):
            result = func(*args, **(kwargs or {}))
            return _stacked(args[-1]).to(result.device, result.dtype)
        elif func is torch.einsum and isinstance(args[0], str):
            operands = tree_leaves(args[1:])
            # PyTorch says what is wrong with an equation that does not suit them.
            with contextlib.suppress(IndexError):
                args = (args[0], *einsum_operands(args[0], operands))
        result = func(*args, **(kwargs or {}))
        if func is torch.Tensor.numpy:
            # A write to it would not be seen.
            result.flags.writeable = False
        return result
