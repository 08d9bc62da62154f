"""The arguments of a call, from a case's attributes and tensors."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

import torch

Choices = dict[str, dict[str, Any]]

SEEDED_OUTPUTS = "grad of"


def saved_value(text: str) -> Any:
    """A plain value from the text in a finding, which is never run as code."""
    text = text.strip()
    if isinstance(dtype := vars(torch).get(text.removeprefix("torch.")), torch.dtype):
        return dtype
    try:
        return float(text) if text in ("inf", "-inf", "nan") else ast.literal_eval(text)
    except (SyntaxError, ValueError):
        raise NotImplementedError(f"only the check itself has the value {text}") from None


def arguments_of(
    inputs: list[dict[str, Any]], attrs: dict[str, Any], tensors: Sequence[Any], choices: Choices
) -> list[Any]:
    """`tensors` may go on with the drawn gradients. A value that `choices` lacks is read."""
    remaining = iter(tensors)

    def argument(declared: dict[str, Any]) -> Any:
        name = declared["name"]
        if "shape" in declared:
            return next(remaining)
        if "size" in declared:
            return attrs[name]
        text = attrs.get(name, declared["choices"][0])
        return choices[name][text] if name in choices else saved_value(text)

    return [argument(declared) for declared in inputs]


def seeds_in(attrs: dict[str, Any], tensors: Sequence[Any]) -> dict[int, Any]:
    outputs = attrs.get(SEEDED_OUTPUTS, [])
    return dict(zip(outputs, tensors[len(tensors) - len(outputs) :]))
