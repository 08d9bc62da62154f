"""Puts a margin behind the tensors that a kernel allocates, to see a store that runs past one."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

MARGIN_BYTES, MARGIN = 512, 0xA5
# What the harness takes for an element that was never written.
FRESH = 0x7F
# Outputs come first, and the temporaries of a long loop must not pile up.
MOST_WATCHED = 32


class Margins:
    """It wraps PyTorch's functions for the rest of the process."""

    def __init__(self) -> None:
        self._watched: list[tuple[Any, Any, Any]] = []
        self._empty = torch.empty
        for name in ("empty", "zeros"):
            for owner, form in (
                (torch, name),
                (torch, f"{name}_like"),
                (torch.Tensor, f"new_{name}"),
            ):
                setattr(owner, form, self._watching(getattr(owner, form), name == "empty"))

    def _watching(self, allocate: Callable[..., Any], is_fresh: bool) -> Callable[..., Any]:
        @functools.wraps(allocate)
        def watched(*args: Any, **kwargs: Any) -> Any:
            tensor = allocate(*args, **kwargs)
            if not torch.compiler.is_compiling() and "out" not in kwargs:
                self._watch(tensor, is_fresh)
            return tensor

        return watched

    def _watch(self, tensor: Any, is_fresh: bool) -> None:
        if type(tensor) is not torch.Tensor or tensor.layout != torch.strided or tensor.is_meta:
            return
        # One of torch.func's has no storage.
        if len(self._watched) == MOST_WATCHED or not torch._C._has_storage(tensor):
            return
        if torch._C._functorch.is_functorch_wrapped_tensor(tensor) or not tensor.numel():
            return
        storage = tensor.untyped_storage()
        size = storage.nbytes()
        storage.resize_(size + MARGIN_BYTES)
        memory = self._empty(0, dtype=torch.uint8, device=tensor.device).set_(storage)
        if is_fresh:
            memory[:size] = FRESH
        self._watched.append((tensor, tensor.shape, memory[size:].fill_(MARGIN)))

    def forget(self) -> None:
        self._watched.clear()

    def stray_write(self) -> str | None:
        for tensor, shape, margin in self._watched:
            # The kernel may have grown the tensor into its margin, by `resize_` or `out=`.
            if tensor.numel() == shape.numel() and (margin != MARGIN).any():
                return f"it wrote past the end of a tensor of shape {list(shape)} that it allocated"
        return None
