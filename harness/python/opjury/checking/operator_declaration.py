"""Turns the arguments of `check(kernel, "OPERATOR")` into the declarations of a Python target."""

from __future__ import annotations

import inspect
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import torch

from ..errors import Error
from ..native import CASE_SCHEMA
from .declaration import (
    Declared,
    Function,
    check_name,
    device_name,
    dtype_name,
    listed,
    suggestion,
)
from .operator_sizes import size_clauses
from .operator_target import BY_POSITION, OUTPUT_GRADIENTS, operator_run, parameters_of

_LAYOUTS = {"strided": "strided", "rows": "strided", "row_major": "row_major"}
# A spatial operator with declared ranks always has its batch axis.
_BATCHED_RANKS = [3, 4, 5]
# To these, -inf is ordinary data.
_MASKING_OPERATORS = ("softmax", "attention")
# What other libraries call an attribute. As a plain parameter it would get a tensor, or nothing.
_OTHER_NAMES = {
    "eps": "epsilon",
    "dim": "axis",
    "is_causal": "causal",
    "sm_scale": "scale",
    "softmax_scale": "scale",
    "window_size": "window",
    "stride": "strides",
    "padding": "pads",
    "dilation": "dilations",
    "groups": "group",
    "kernel_size": "kernel_shape",
}


@dataclass(frozen=True)
class _Form:
    attributes: list[str]
    required: list[str]
    fewest_inputs: int
    most_inputs: float
    dtypes: list[str]
    enums: dict[str, list[str]]
    inputs: list[str]


def _forms() -> dict[str, _Form]:
    forms = {}
    for rule in json.loads(CASE_SCHEMA.read_bytes())["allOf"]:
        attrs, inputs = (rule["then"]["properties"][key] for key in ("attrs", "inputs"))
        forms[rule["if"]["properties"]["op"]["const"]] = _Form(
            list(attrs["properties"]),
            attrs.get("required", []),
            inputs["minItems"],
            inputs.get("maxItems", math.inf),
            inputs["prefixItems"][0]["properties"]["dtype"]["enum"],
            {name: s["examples"] for name, s in attrs["properties"].items() if "examples" in s},
            [place["title"] for place in inputs["prefixItems"]],
        )
    # The schema names a gradient's inputs only up to the first optional one.
    for op in [op for op in forms if op.endswith("_grad")]:
        forms[op].inputs[:] = [*forms[op.removesuffix("_grad")].inputs, "dY"]
    return forms


def _expects_a_bool(parameter: inspect.Parameter) -> bool:
    return isinstance(parameter.default, bool) or bool(
        re.search(r"\bbool\b", str(parameter.annotation))
    )


def _named_parameters(op: str, form: _Form) -> list[str]:
    return [*form.attributes, *(OUTPUT_GRADIENTS if op.endswith("_grad") else ())]


def _refuse_strange_parameters(op: str, form: _Form, parameters: list[inspect.Parameter]) -> None:
    names = [parameter.name for parameter in parameters]
    for name in names:
        if (meant := _OTHER_NAMES.get(name)) in form.attributes and meant not in names:
            raise Error(f"the kernel has a parameter {name!r}, which {op} calls {meant!r}")
    for parameter in parameters:
        if parameter.name in form.enums and _expects_a_bool(parameter):
            choices = form.enums[parameter.name]
            raise Error(
                f"the kernel takes {parameter.name!r} as a bool, and gets one of the strings "
                f"{choices}, each of which is true; compare it, as in "
                f"{parameter.name} == {choices[1]!r}"
            )
        is_needed = (
            parameter.kind == parameter.KEYWORD_ONLY and parameter.default is parameter.empty
        )
        if is_needed and parameter.name not in _named_parameters(op, form):
            hint = suggestion(parameter.name, form.attributes) if form.attributes else "it has none"
            raise Error(
                f"the kernel needs {parameter.name!r}, which is no attribute of {op}; {hint}"
            )


def _input_counts(op: str, form: _Form, kernel: Function, names: list[str]) -> tuple[int, float]:
    """The fewest and the most inputs of the calls that the kernel can take."""
    parameters = parameters_of(kernel)
    tensors = [p for p in parameters if p.kind in BY_POSITION and p.name not in names]
    gradient = any(name in OUTPUT_GRADIENTS for name in names)
    fewest = sum(p.default is p.empty for p in tensors) + gradient
    is_open = any(p.kind == p.VAR_POSITIONAL for p in parameters)
    most = math.inf if is_open else len(tensors) + gradient
    if fewest > form.most_inputs or most < form.fewest_inputs:
        counts = " to ".join(dict.fromkeys(map(str, (form.fewest_inputs, form.most_inputs))))
        given = [p.name for p in parameters if p in tensors or p.name in OUTPUT_GRADIENTS]
        attributes = f"; its attributes go by name, and are {form.attributes}"
        raise Error(
            f"{op} has {counts} inputs ({', '.join(form.inputs)}), and the kernel's parameters "
            f"for them are {given}{attributes if form.attributes else ''}"
        )
    return fewest, min(most, form.most_inputs)


def _signature_clauses(
    kernel: Function, ops: list[str], forms: dict[str, _Form], names: list[str]
) -> Iterator[str]:
    """What the kernel's parameters cannot take."""
    form, parameters = forms[ops[0]], parameters_of(kernel)
    _refuse_strange_parameters(ops[0], form, parameters)
    fewest, most = _input_counts(ops[0], form, kernel, names)
    for extra, op in enumerate(ops):
        if fewest > form.fewest_inputs:
            yield f"{op}.inputs>={fewest + extra}"
        if most < form.most_inputs:
            yield f"{op}.inputs<={int(most) + extra}"
    if any(p.kind == p.VAR_KEYWORD for p in parameters):
        return
    for name in form.attributes:
        if name in form.required and name not in names:
            raise Error(f"{ops[0]} always has the attribute {name!r}, and the kernel must take it")
        if name not in names:
            yield f"{name}=default"


def _operators(op: str, forms: dict[str, _Form], grad: Any) -> list[str]:
    if op not in forms:
        raise Error(f"there is no built-in operator {op!r}; {suggestion(op, forms)}")
    if grad not in (True, False):
        raise Error("with a built-in operator, `grad` is True or False")
    if grad and f"{op}_grad" not in forms:
        raise Error(f"`grad` is True, and there is no operator {op}_grad; give a reference")
    return [op, f"{op}_grad"] if grad else [op]


def declare_operator(
    kernel: Function, op: str, sizes: Any, dtypes: Any, grad: Any, contract: Any, **options: Any
) -> Declared:
    if not callable(kernel):
        raise Error(f"the kernel is a {type(kernel).__name__}, and must be a function")
    forms, op, layouts = _forms(), op.lower(), str(options["layouts"]).lower()
    ops = _operators(op, forms, grad)
    if layouts not in _LAYOUTS:
        raise Error(f"`layouts` is {layouts!r}; {suggestion(layouts, _LAYOUTS)}")
    known = _named_parameters(op, forms[op])
    names = [parameter.name for parameter in parameters_of(kernel) if parameter.name in known]
    clauses = [*listed(contract), *size_clauses(op, forms[op].attributes, sizes)]
    clauses += _signature_clauses(kernel, ops, forms, names)
    if not options["special"]:
        clauses += ["nan=unspecified"] + ["inf=unspecified"] * (
            not op.startswith(_MASKING_OPERATORS)
        )
    usual = ["f32"] if "f32" in forms[op].dtypes else forms[op].dtypes
    device = device_name(options["device"])
    if device not in ("cpu", "cuda", "cuda:0"):
        raise Error(
            "a built-in operator runs on the first GPU; choose it with CUDA_VISIBLE_DEVICES"
        )
    settings = {
        "OPS": ops,
        "DTYPES": usual if dtypes is None else [dtype_name(dtype) for dtype in listed(dtypes)],
        "LAYOUTS": [_LAYOUTS[layouts]],
        "PRECISION": str(options["precision"]).lower().replace("default", ""),
        "CONTRACT": clauses,
        "DEVICE": device.partition(":")[0],
    }
    for dtype in set(settings["DTYPES"]) - set(forms[op].dtypes):
        raise Error(f"{op} takes no {dtype}; it takes {', '.join(forms[op].dtypes)}")
    enums = [choice for choices in forms[op].enums.values() for choice in choices]
    target = SimpleNamespace(
        **settings,
        RANKS=_BATCHED_RANKS if {"pads", "output_size"} & set(known) else [],
        TENSORS="torch",
        ATTRS="resolved",
        VALIDATES=False,
        VERSION=f"with PyTorch {torch.__version__}",
        run=operator_run(kernel, op, names, enums, layouts == "rows"),
        set_threads=torch.set_num_threads,
    )
    name = check_name(kernel, op, settings)
    return Declared(target, None, None, {}, name, {"device": device}, {})
