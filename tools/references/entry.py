"""What the detection set holds: a kernel, its reference, and whether the two agree."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

Function = Callable[..., Any]

F32 = ["f32"]
F16 = ["f16"]
BF16 = ["bf16"]
HALVES = F16 + BF16
FLOATS = F32 + HALVES


@dataclass(frozen=True)
class Entry:
    """The arguments of one `opjury.check`, and the verdict that it should reach."""

    name: str
    kernel: Function
    reference: Function
    inputs: dict[str, Any]
    options: dict[str, Any]
    is_correct: bool


@dataclass(frozen=True)
class Operation:
    """A reference with its declared inputs, shared by the kernels that implement it."""

    reference: Function
    inputs: dict[str, Any]
    options: dict[str, Any] = field(default_factory=dict)

    def correct(self, name: str, kernel: Function, dtypes: list[str], **options: Any) -> Entry:
        return self._entry(name, kernel, {"dtypes": dtypes, **options}, is_correct=True)

    def faulty(self, name: str, kernel: Function, dtypes: list[str], **options: Any) -> Entry:
        return self._entry(name, kernel, {"dtypes": dtypes, **options}, is_correct=False)

    def _entry(
        self, name: str, kernel: Function, options: dict[str, Any], is_correct: bool
    ) -> Entry:
        return Entry(name, kernel, self.reference, self.inputs, self.options | options, is_correct)
