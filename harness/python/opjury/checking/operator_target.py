"""A kernel of one built-in operator, in the form of a Python target.

It is pickled whole, also into exported scripts, so it needs only PyTorch.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection
from typing import Any

import torch

from .calling import as_tensors, run_call

# A parameter with one of these names gets a gradient operator's last input, wherever it stands.
OUTPUT_GRADIENTS = (
    "dy",
    "dY",
    "do",
    "dO",
    "dout",
    "d_out",
    "doutput",
    "grad",
    "grad_y",
    "grad_out",
    "grad_output",
    "out_grad",
    "output_grad",
)
BY_POSITION = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def parameters_of(kernel: Callable[..., Any]) -> list[inspect.Parameter]:
    function = kernel.forward if isinstance(kernel, torch.nn.Module) else kernel
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # It is written in C.
        return [inspect.Parameter("inputs", inspect.Parameter.VAR_POSITIONAL)]


def call_kernel(
    kernel: Callable[..., Any], names: Collection[str], named: dict[str, Any], inputs: list[Any]
) -> Any:
    """A parameter in `names` gets its value from `named`. The others take the inputs in turn."""
    named, inputs, arguments, keywords = dict(named), list(inputs), [], {}
    for parameter in parameters_of(kernel):
        default = None if parameter.default is parameter.empty else parameter.default
        if parameter.kind == parameter.VAR_POSITIONAL:
            arguments += inputs
        elif parameter.kind == parameter.VAR_KEYWORD:
            keywords.update(named)
        elif parameter.kind in BY_POSITION and parameter.name in names:
            arguments.append(named.pop(parameter.name, None))
        elif parameter.kind in BY_POSITION:
            arguments.append(inputs.pop(0) if inputs else default)
        elif parameter.name in names:
            keywords[parameter.name] = named.pop(parameter.name, None)
    return kernel(*arguments, **keywords)


def operator_run(
    kernel: Callable[..., Any],
    own_op: str,
    names: Collection[str],
    enums: Collection[str],
    needs_dense_rows: bool,
) -> Callable[..., Any]:
    """Gives the target's `run`. Any operator but the kernel's own is its gradient, by autograd."""
    spellings = {value.lower(): value for value in enums}
    gradient_name = next((name for name in names if name in OUTPUT_GRADIENTS), None)

    def run(op: str, attrs: dict[str, Any], inputs: list[Any]) -> list[Any]:
        if needs_dense_rows and any(x.dim() and x.stride(-1) != 1 for x in inputs):
            raise NotImplementedError("it takes only a dense last axis")
        attrs = {name: spellings.get(str(value), value) for name, value in attrs.items()}
        if op == own_op:
            if gradient_name:
                attrs, inputs = {**attrs, gradient_name: inputs[-1]}, inputs[:-1]
            return as_tensors(call_kernel(kernel, names, attrs, inputs))
        *tensors, seed = inputs

        def seeds_for(outputs: list[Any]) -> dict[int, Any]:
            if not outputs[0].requires_grad:
                raise RuntimeError(
                    "the output has no gradient, which grad=True needs; give the kernel a backward "
                    f"pass with torch.autograd.Function, or check that pass as {op!r}"
                )
            return {0: seed}

        # A fourth input is attention's mask, which has no gradient.
        marks = [{"grad": position < 3} for position in range(len(tensors))]
        results = run_call(
            lambda *leaves: as_tensors(call_kernel(kernel, names, attrs, list(leaves)))[0],
            marks,
            tensors,
            seeds_for,
        )
        return results[1:]

    return run
