"""A case's values as Python numbers, and as the source of a list."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class FloatFormat:
    precision: int
    highest_exponent: int

    @property
    def largest(self) -> float:
        return math.ldexp(2 - 2.0 ** (1 - self.precision), self.highest_exponent)

    def nearest(self, value: float) -> float:
        """Rounds once: a framework's own conversion may round twice, through f32."""
        if not math.isfinite(value) or value == 0:
            return value
        unit = max(math.frexp(value)[1], 2 - self.highest_exponent) - self.precision
        rounded = round(math.ldexp(value, -unit)) * 2.0**unit
        return math.copysign(rounded if abs(rounded) <= self.largest else math.inf, value)


_F32, _F64 = FloatFormat(24, 127), FloatFormat(53, 1023)
FLOAT_FORMATS = {
    "f16": FloatFormat(11, 15),
    "bf16": FloatFormat(8, 127),
    "f32": _F32,
    "f64": _F64,
    "c64": _F32,
    "c128": _F64,
}


def flat_numbers(dtype: str, data: Iterable[Any]) -> list[float]:
    """The entries of a `data` field, two for each complex value."""
    if dtype not in FLOAT_FORMATS:
        return [int(entry) for entry in data]
    if dtype.startswith("c"):
        data = [
            part for entry in data for part in (entry if isinstance(entry, list) else (entry, 0))
        ]
    return [float(entry) for entry in data]


def stored_values(dtype: str, data: Iterable[Any]) -> list[Any]:
    """The elements of an input, as its dtype holds them."""
    numbers = flat_numbers(dtype, data)
    if dtype in FLOAT_FORMATS:
        numbers = [FLOAT_FORMATS[dtype].nearest(number) for number in numbers]
    return list(map(complex, numbers[::2], numbers[1::2])) if dtype.startswith("c") else numbers


def _entry_source(entry: object) -> str:
    if isinstance(entry, complex):
        return f"complex({entry.real!r},\0{entry.imag!r})"
    return repr(entry).replace(" ", "\0")


def list_source(entries: Sequence[object]) -> str:
    """Wrapped between entries. It needs the names `inf` and `nan`."""
    text = ", ".join(map(_entry_source, entries))
    if len(text) > 56:
        lines = textwrap.wrap(text + ",", 92, break_long_words=False, break_on_hyphens=False)
        text = "".join(f"\n    {line}" for line in lines) + "\n"
    return f"[{text}]".replace("\0", " ")
