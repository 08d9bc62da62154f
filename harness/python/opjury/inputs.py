"""The ways to declare an input of `check`, beyond a shape and a list."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

Expression = int | str
Limit = float | str | None


@dataclass(frozen=True)
class TensorInput:
    kind: str
    shape: Expression
    dtype: Any = None
    low: Limit = None
    high: Limit = None
    also: Iterable[float] = ()
    layouts: str | None = None


@dataclass(frozen=True)
class SizeInput:
    expression: Expression


def tensor(
    shape: Expression,
    dtype: Any = None,
    low: Limit = None,
    high: Limit = None,
    also: Iterable[float] = (),
    layouts: str | None = None,
) -> TensorInput:
    """A tensor with its own dtype, range `[low, high)` or layouts.

    A limit is a number or an expression of sizes. The values in `also` are mixed in, singly and in
    runs.
    """
    return TensorInput("tensor", shape, dtype, low, high, also, layouts)


def distinct(shape: Expression, high: Expression, dtype: Any = "i64") -> TensorInput:
    """Indices in `[0, high)`, none twice, as in a page table."""
    return TensorInput("distinct", shape, dtype, 0, high, layouts="row_major")


def offsets(count: Expression, total: Expression, dtype: Any = "i32") -> TensorInput:
    """`count + 1` values that go from 0 to `total` and never fall, as in `cu_seqlens`."""
    return TensorInput("offsets", f"({count})+1", dtype, 0, total, layouts="row_major")


def size(expression: Expression) -> SizeInput:
    """The value of an expression of sizes, as an `int`."""
    return SizeInput(expression)
