"""Joins a hand-written forward and backward pass into one `torch.autograd.Function`."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor

Values = tuple[Any, ...]


class Differentiable(ABC):
    """A kernel with one output and its own backward pass."""

    @abstractmethod
    def forward(self, *args: Any, **kwargs: Any) -> Values:
        """Returns the output, followed by the values to save."""

    @abstractmethod
    def backward(self, *args: Any, **kwargs: Any) -> Values:
        """From the output's gradient and the saved values, the leading inputs' gradients."""

    def __call__(self, *inputs: Any) -> Tensor:
        return _Function.apply(self, *inputs)


class _Function(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, kernel: Differentiable, *inputs: Any) -> Tensor:
        output, *saved = kernel.forward(*inputs)
        ctx.kernel = kernel
        ctx.constants = [None if torch.is_tensor(value) else value for value in saved]
        ctx.save_for_backward(*(value if torch.is_tensor(value) else None for value in saved))
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Values:
        pairs = zip(ctx.saved_tensors, ctx.constants)
        saved = [constant if tensor is None else tensor for tensor, constant in pairs]
        gradients = (None, *ctx.kernel.backward(grad, *saved))
        return gradients + (None,) * (len(ctx.needs_input_grad) - len(gradients))
