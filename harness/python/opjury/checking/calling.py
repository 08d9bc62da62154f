"""How a kernel or a reference is called. Exported scripts hold a copy, so it needs only PyTorch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch


def as_tensors(result: Any) -> list[Any]:
    """What a function returned, as a flat list without its Nones."""
    if isinstance(result, (tuple, list)):
        return [tensor for part in result for tensor in as_tensors(part)]
    if result is None or isinstance(result, torch.Tensor):
        return [] if result is None else [result]
    if not hasattr(result, "__dlpack__"):
        raise TypeError(f"a {type(result).__name__} is no tensor, and has no __dlpack__")
    # PyTorch takes no negative strides, which a NumPy array may have.
    return [torch.from_dlpack(result.copy() if hasattr(result, "flags") else result)]


class StandIn(torch.autograd.Function):  # type: ignore[misc]
    """Gives a tensor that may be overwritten, as no leaf may, and passes its gradient to a leaf."""

    @staticmethod
    def forward(ctx: Any, leaf: Any, holder: list[Any]) -> Any:
        return holder[0].detach()

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> tuple[Any, None]:
        return gradient, None


def run_call(
    function: Callable[..., Any],
    inputs: list[dict[str, Any]],
    arguments: list[Any],
    seeds_for: Callable[[list[Any]], dict[int, Any] | None],
) -> list[Any]:
    """The outputs, then the contents of each mutated input, and then each gradient.

    `seeds_for` gives the gradients of the outputs by their positions, or None to stop there.
    """
    arguments, leaves = list(arguments), []
    for i, declared in enumerate(inputs):
        if declared.get("grad"):
            leaves.append(arguments[i].detach().requires_grad_())
            is_mutated = declared.get("mutated")
            arguments[i] = StandIn.apply(leaves[-1], [arguments[i]]) if is_mutated else leaves[-1]
    outputs = as_tensors(function(*arguments))
    mutated = [argument for argument, declared in zip(arguments, inputs) if declared.get("mutated")]
    seeds = seeds_for(outputs) if leaves else None
    if seeds is None:
        return outputs + mutated
    # The backward pass may overwrite any of them.
    results = [tensor.detach().clone() for tensor in outputs + mutated]
    for i in seeds:
        if not outputs[i].requires_grad:
            raise RuntimeError(
                f"output {i} has no gradient, and the reference's has; if it needs none, detach it "
                "in the reference"
            )
    seeded = [outputs[i] for i in seeds]
    gradients = torch.autograd.grad(seeded, leaves, list(seeds.values()), allow_unused=True)
    return results + [
        torch.zeros_like(leaf) if gradient is None else gradient.to_dense()
        for leaf, gradient in zip(leaves, gradients)
    ]
