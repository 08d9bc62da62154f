"""Turns the arguments of `check` into the JSON that the program reads, which checks the rest."""

from __future__ import annotations

import difflib
import functools
import hashlib
import inspect
import json
import math
import numbers
import operator
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import torch

from ..errors import Error
from ..inputs import SizeInput, TensorInput
from ..worker.tensors import DTYPE_NAMES
from .surroundings import surroundings
from .triton_interpreter import is_interpreting

Json = dict[str, Any]
Function = Callable[..., Any]

# No larger size is ever drawn from a range.
MOST_LISTED_SIZES = 1 << 18
_SHORT_NAMES = {spelling: name for name, full in DTYPE_NAMES.items() for spelling in (name, full)}
_DIFFERENTIABLE = ("f64", "f32", "f16", "bf16")


@dataclass(frozen=True)
class Declared:
    # For a built-in operator, the kernel is a Python target's names, and there is no reference.
    kernel: Any
    reference: Any
    where: Function | None
    # By input, then by the text that stands for a value in a case.
    choices: dict[str, dict[str, Any]]
    name: str
    check: Json
    search: Json


def name_of(function: Any) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


def suggestion(name: object, known: Collection[str]) -> str:
    close = difflib.get_close_matches(str(name), known, 1)
    return f"did you mean {close[0]!r}?" if close else f"it may be {', '.join(known)}"


def refuse_options(unknown: Iterable[str], known: Collection[str]) -> None:
    for name in unknown:
        hint = "the bounds follow from the reference" if name in ("atol", "rtol") else ""
        raise Error(f"check has no option {name!r}; {hint or suggestion(name, known)}")


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def dtype_name(value: Any) -> str:
    text = str(value).lower().removeprefix("torch.")
    if text not in _SHORT_NAMES:
        raise Error(f"unknown dtype {value!r}; {suggestion(text, DTYPE_NAMES)}")
    return _SHORT_NAMES[text]


def _number(value: Any) -> float | str:
    if not isinstance(value, numbers.Real):
        raise Error(f"{value!r} is no number")
    return float(value) if math.isfinite(value) else str(float(value))


def _limit(value: Any) -> float | str | None:
    if value is None or isinstance(value, str):
        return value
    return _number(value) if value not in (math.inf, -math.inf) else None


def _choices(values: Iterable[Any]) -> dict[str, Any]:
    texts: dict[str, Any] = {}
    for value in values:
        if isinstance(value, torch.Tensor):
            raise Error("a list holds plain values; declare a tensor by its shape, such as 'B D'")
        # An address would differ in the next run.
        text = name_of(value) if callable(value) or " at 0x" in repr(value) else repr(value)
        while text.lower() in map(str.lower, texts):
            text += " "
        texts[text] = value
    return texts


def _input(value: Any) -> Json:
    if isinstance(value, SizeInput):
        return {"size": str(value.expression)}
    if isinstance(value, (list, range)):
        return {"choices": list(_choices(value))}
    if isinstance(value, str):
        value = TensorInput("tensor", value)
    if not isinstance(value, TensorInput):
        raise Error(
            f"it is a {type(value).__name__}; write a shape such as 'B D', a list of plain values "
            "such as [1e-5], or opjury.tensor(...)"
        )
    fields = {
        "kind": value.kind,
        "shape": " ".join(map(str, listed(value.shape))),
        "dtype": None if value.dtype is None else dtype_name(value.dtype),
        "low": _limit(value.low),
        "high": _limit(value.high),
        "also": [_number(extra) for extra in listed(value.also)] or None,
        "layouts": None if value.layouts is None else str(value.layouts),
    }
    return {key: field for key, field in fields.items() if field is not None}


def _inputs(inputs: Any) -> dict[str, Json]:
    if not isinstance(inputs, Mapping):
        raise Error("`inputs` is a dict from each argument's name to its shape, as in {'x': 'B D'}")
    declared = {}
    for name, value in inputs.items():
        try:
            declared[str(name)] = {"name": str(name), **_input(value)}
        except Error as error:
            raise Error(f"the input {name!r}: {error}") from None
    return declared


def _mark(option: str, names: Any, key: str, candidates: dict[str, Json]) -> None:
    for name in listed(names):
        if not isinstance(name, str) or name not in candidates:
            hint = suggestion(name, candidates)
            raise Error(f"`{option}` has {name!r}, which is no input that suits it; {hint}")
        candidates[name][key] = True


def allowed_sizes(sizes: Any) -> dict[str, list[int]]:
    try:
        allowed = {}
        for name, values in (sizes or {}).items():
            if isinstance(values, range):
                values = (values if values.step > 0 else values[::-1])[:MOST_LISTED_SIZES]
            allowed[str(name)] = sorted({operator.index(value) for value in listed(values)})
            if not allowed[name] or not 0 <= allowed[name][0] <= allowed[name][-1] < 2**63:
                raise Error(f"`sizes` must give {name!r} at least one value, and none below 0")
        return allowed
    except (AttributeError, TypeError) as error:
        example = "{'D': range(8, 1025, 8), 'G': [1, 2]}"
        raise Error(f"`sizes` is a dict of whole numbers, such as {example}: {error}") from None


def condition_names(where: Function) -> list[str]:
    parameters = inspect.signature(where).parameters.values()
    return [p.name for p in parameters if p.default is p.empty and p.kind != p.VAR_KEYWORD]


def _refuse_uncallable(role: str, function: Any, count: int) -> None:
    if not callable(function):
        raise Error(f"the {role} is a {type(function).__name__}, and must be a function")
    if inspect.isfunction(function):
        try:
            inspect.signature(function, follow_wrapped=False).bind(*range(count))
        except TypeError as error:
            raise Error(f"the {role} cannot take the {count} inputs by position: {error}") from None


def device_name(device: Any) -> str:
    try:
        parsed = torch.device(device)
    except (RuntimeError, TypeError):
        parsed = None
    if parsed is None or parsed.type not in ("cpu", "cuda"):
        raise Error(f"`device` is {device!r}, and must be 'cpu' or 'cuda'")
    if parsed.type == "cuda" and torch.cuda.device_count() == 0:
        raise Error("`device` is 'cuda', and this PyTorch finds no GPU")
    return str(parsed)


def check_name(kernel: Function, reference: Function | str, check: Json) -> str:
    """It is the same in the next run, and differs for another check."""
    surroundings.checks_in_test += 1
    if surroundings.test:
        title = surroundings.test.partition("[")[0].rpartition("::")[2]
        identity = f"{surroundings.test} {surroundings.checks_in_test}"
    else:
        title = name_of(kernel)
        places = [getattr(f, "__code__", None) for f in (kernel, reference)]
        lines = [code.co_firstlineno for code in places if code and code.co_name == "<lambda>"]
        identity = f"{title} {name_of(reference)} {lines}"
    digest = hashlib.sha256(ascii([identity, json.dumps(check)]).encode()).hexdigest()
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z0-9_]", "_", title)
    return f"{words[:60].lower()}.{digest[:8]}"


def declare(
    kernel: Function,
    reference: Function,
    inputs: Any,
    sizes: Any,
    where: Function | None,
    dtypes: Any,
    grad: Any,
    mutates: Any,
    **options: Any,
) -> Declared:
    declared = _inputs(inputs)
    _refuse_uncallable("kernel", kernel, len(declared))
    _refuse_uncallable("reference", reference, len(declared))
    if where is not None and not callable(where):
        raise Error("`where` is a function of sizes, such as: lambda Lq, Lk: Lq <= Lk")
    names = [dtype_name(dtype) for dtype in listed("f32" if dtypes is None else dtypes)]
    tensors = {name: entry for name, entry in declared.items() if "shape" in entry}
    floats = {
        name: entry
        for name, entry in tensors.items()
        if set(listed(entry.get("dtype", names))) <= set(_DIFFERENTIABLE)
    }
    if grad is True and not floats:
        raise Error("`grad` is True, and no input is a float tensor")
    _mark("grad", list(floats) if grad is True else grad or (), "grad", floats)
    _mark("mutates", mutates or (), "mutated", tensors)
    allowed = allowed_sizes(sizes)
    check = {
        "inputs": list(declared.values()),
        "layouts": str(options["layouts"]).lower(),
        "special": bool(options["special"]),
        "precision": str(options["precision"]).lower(),
        "device": device_name(options["device"]),
        "least": {name: values[0] for name, values in allowed.items() if values[0] != 1},
    }
    search = {"sizes": allowed, "dtypes": names, "where": where and condition_names(where)}
    choices = {
        str(name): _choices(value)
        for name, value in inputs.items()
        if isinstance(value, (list, range))
    }
    name = check_name(kernel, reference, check)
    if is_interpreting():
        check["interpreted"] = True
    return Declared(kernel, reference, where, choices, name, check, search)
