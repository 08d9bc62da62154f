"""What a translation into PyTorch gives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from opjury.targets.case_call import Call
from opjury.targets.framework_program import Code, invocation

X = Code("x")
_OUT = Code("out")


@dataclass(frozen=True)
class Expression:
    functional: str
    with_out: str | None = None
    results: Sequence[str] = ("y",)
    # Statements that come first.
    setup: Sequence[str] = ()


def both_forms(function: str, *arguments: object, **keywords: object) -> tuple[str, str]:
    """Both forms of a function. F's wrappers take no out=, and the bindings behind them do."""
    binding = f"torch._C._nn.{function[2:]}" if function.startswith("F.") else function
    return (
        invocation(function, *arguments, **keywords),
        invocation(binding, *arguments, **keywords, out=_OUT),
    )


def inputs_of(call: Call) -> list[Code]:
    return [Code(name) for name in call.input_names]
