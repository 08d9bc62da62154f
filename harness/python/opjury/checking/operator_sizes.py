"""Turns the `sizes` of `check(kernel, "OPERATOR")` into the limits of a contract."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from ..errors import Error
from .declaration import allowed_sizes

# A list becomes one clause, which the program reads with a recursive matcher.
MOST_SINGLE_VALUES = 1024


def _same(*names: str) -> dict[str, str]:
    return {name: name.lower() for name in names}


_PRODUCT = _same("M", "K", "N")
_NORM = _same("D", "batch")
_PLANE = _same("batch", "channels")
_POOL = _PLANE | _same("kernel")
_CONVOLUTION = _POOL | _same("filters", "group")
# By operator, the limit that stands for each of the manual's names.
_OWN_SIZES = {
    "attention": {
        "B": "batch",
        **_same("H", "Hkv", "L", "S", "D"),
        "Dv": "value_depth",
        **_same("group", "batch"),
    },
    "matmul": _PRODUCT | _same("batch"),
    "gemm": _PRODUCT,
    "softmax": {"D": "axis_size", "batch": "batch"},
    "layer_norm": _NORM,
    "rms_norm": _NORM,
    "conv": _CONVOLUTION,
    "conv_transpose": _CONVOLUTION,
    "max_pool": _POOL,
    "avg_pool": _POOL,
    "adaptive_avg_pool": _PLANE,
    "reflection_pad": _PLANE,
    "index_select": _same("indices"),
}
_GENERAL_SIZES = _same("size", "elements", "rank", "inputs")


def _limit_clauses(limit: str, name: str, values: list[int]) -> Iterator[str]:
    step = math.gcd(*values)
    if len(values) > 2 and len(values) == (values[-1] - values[0]) // step + 1:
        yield from (f"{limit}>={values[0]}", f"{limit}<={values[-1]}", f"{limit}%{step}")
    elif len(values) <= MOST_SINGLE_VALUES:
        yield f"{limit}={'|'.join(map(str, values))}"
    else:
        raise Error(
            f"`sizes` gives {name!r} over {MOST_SINGLE_VALUES} values; list fewer, or give a range "
            "that starts at a multiple of its step"
        )


def size_clauses(op: str, attributes: list[str], sizes: Any) -> list[str]:
    own = _OWN_SIZES.get(op.removeprefix("qlinear_").removesuffix("_grad"), {}) | _GENERAL_SIZES
    limits = {name.lower(): limit for name, limit in (_same(*attributes) | own).items()}
    clauses: list[str] = []
    named: dict[str, str] = {}
    for name, values in allowed_sizes(sizes).items():
        if (limit := limits.get(name.lower())) is None:
            raise Error(f"{op} has no size {name!r}; its sizes are {', '.join(own)}")
        if named.setdefault(limit, name) != name:
            raise Error(f"`sizes` has {named[limit]!r} and {name!r}, which are one size")
        clauses += _limit_clauses(limit, name, values)
    # The limit `dv` counts only where Dv differs from D, and no Dv is 0.
    if "Dv" in own and "d" in named and own["Dv"] not in named:
        clauses.append("dv=0")
    return clauses
