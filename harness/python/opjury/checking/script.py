"""Writes a check's finding as a script that needs only PyTorch and the kernel.

`launch.py checking.script TARGET` reads the finding from standard input.
"""

from __future__ import annotations

import base64
import inspect
import json
import pickle
import re
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from ..worker.torch_tensors import DTYPES
from . import calling, triton_interpreter, triton_numbers
from .arguments import SEEDED_OUTPUTS, arguments_of
from .pickling import parts_of

Json = dict[str, Any]


def strided(
    values: list[Any], shape: list[int], strides: list[int], dtype: Any, device: str
) -> Any:
    """What lies between the elements is NaN, or 125."""
    dense = torch.tensor(values, dtype=torch.float64 if dtype.is_floating_point else dtype)
    span = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides)) if values else 0
    memory = torch.full([span], torch.nan if dtype.is_floating_point else 125).to(dense.dtype)
    memory[torch.arange(span).as_strided(shape, strides).reshape(-1)] = dense
    return memory.to(dtype).to(device).as_strided(shape, strides)


def is_right(name: str, got: Any, dtype: Any, shape: list[int], values: Any, bounds: Any) -> bool:
    """An element whose bound is inf is not judged."""
    if (got.dtype, list(got.shape)) != (dtype, shape):
        print(f"{name}: expected {dtype} {shape}, got {got.dtype} {list(got.shape)}")
        return False
    got = got.detach().cpu().double().reshape(-1)
    values, bounds = (torch.tensor(numbers, dtype=torch.float64) for numbers in (values, bounds))
    is_same = (got == values) | (got.isnan() & values.isnan())
    wrong = (~(is_same | bounds.isinf() | ((got - values).abs() <= bounds))).nonzero().view(-1)
    for i in wrong[:5]:
        place = [int(index) for index in torch.unravel_index(i, shape)] if shape else []
        print(f"{name} at {place}: expected {values[i]}, got {got[i]} (bound {bounds[i]:.3g})")
    return len(wrong) == 0


def bytes_of(tensor: Any) -> Any:
    return torch.empty(tensor.shape, dtype=tensor.dtype).copy_(tensor).view(-1).view(torch.uint8)


class _Source(str):
    def __repr__(self) -> str:
        return str(self)


def _numbers(values: list[Any]) -> str:
    text = ", ".join("inf" if value is None else str(value) for value in values)
    return (
        f"[{text}]" if len(text) < 50 else "[\n    " + "\n    ".join(textwrap.wrap(text, 90)) + "]"
    )


def _tensor_source(tensor: Json, device: str) -> str:
    shape, dtype = tensor["shape"], DTYPES[tensor["dtype"]]
    strides = tensor.get("strides") or list(torch.empty(shape, device="meta").stride())
    return f"strided({_numbers(tensor['data'])}, {shape}, {strides}, {dtype}, {device!r})"


def _interpreter_source() -> str:
    source = "\n\n".join(map(inspect.getsource, (triton_numbers, triton_interpreter)))
    return (
        re.sub(r"(?m)^from \..*\n", "", source)
        + '\n\nos.environ[SWITCH] = "1"\nmend_interpreter()\n'
    )


def kernel_source(target: str, is_interpreted: bool = False) -> str:
    if target.endswith(".pkl"):
        folders, sources, body, is_interpreted = parts_of(Path(target).read_bytes())
        loading = (
            "# The kernel has no name to import it by, so here it is as cloudpickle saved it.\n"
            f"sys.path += {folders!r}\nlinecache.cache.update({sources!r})\n"
            f"kernel, choices = pickle.loads(base64.b64decode({base64.b64encode(body)!r}))"
        )
    else:
        file, _, name = target.rpartition(":")
        path = Path(file).absolute()
        loading = (
            f"sys.path[:0] = {[str(path.parent), str(Path.cwd())]!r}\n"
            f"kernel = getattr(importlib.import_module({path.stem!r}), {name!r})"
        )
    return (_interpreter_source() if is_interpreted else "") + loading


def _output_names(inputs: list[Json], count: int) -> list[str]:
    last = [f"the contents of {d['name']}" for d in inputs if d.get("mutated")]
    last += [f"the gradient of {d['name']}" for d in inputs if d.get("grad")]
    return [f"output {i}" for i in range(count - len(last))] + last


def script_for(target: str, finding: Json) -> str:
    case = finding["case"]
    check, attrs = case["check"], case["attrs"]
    inputs = check["inputs"]
    tensors = [_Source(f"tensors[{i}]") for i in range(len(case["inputs"]))]
    lists = inputs if target.endswith(".pkl") else []
    choices = {
        d["name"]: {text: _Source(f"choices[{d['name']!r}][{text!r}]") for text in d["choices"]}
        for d in lists
        if "choices" in d
    }
    seeded = attrs.get(SEEDED_OUTPUTS, [])
    declared = [d for d in inputs if "shape" in d]
    kept = {i: d["name"] for i, d in enumerate(declared) if not d.get("mutated")}
    outputs = case["expect"]["outputs"]
    expected = "".join(
        f"    ({name!r}, {DTYPES[y['dtype']]}, {y['shape']}, {_numbers(y['data'])},\n"
        f"     {_numbers(bounds)}),\n"
        for name, y, bounds in zip(_output_names(inputs, len(outputs)), outputs, finding["bounds"])
    )
    helpers: list[Callable[..., Any]] = [strided, is_right, bytes_of, calling.as_tensors]
    helpers += [calling.StandIn, calling.run_call]
    sources = ",\n".join(f"    {_tensor_source(x, check['device'])}" for x in case["inputs"])
    roles = [{key: d[key] for key in ("name", "grad", "mutated") if key in d} for d in inputs]
    return f"""\
# {ascii(f"{finding['kind']}: {finding['message'].partition(chr(10))[0]}")[1:-1]}
# It exits with 1 while the kernel gets this call wrong.
from __future__ import annotations

import base64, importlib, linecache, pickle, sys
from math import inf, nan

import torch


{(chr(10) * 2).join(map(inspect.getsource, helpers))}

{kernel_source(target, "interpreted" in check)}
tensors = [
{sources},
]
arguments = {arguments_of(inputs, attrs, tensors, choices)!r}
output_gradients = {dict(zip(seeded, tensors[len(declared) :]))!r}
# The name, dtype and shape of each result, its true values, and how far from them it may be.
expected = [
{expected}]

before = [bytes_of(tensor) for tensor in tensors]
results = run_call(kernel, {roles!r}, arguments, lambda outputs: output_gradients)
assert len(results) == len(expected), f"expected {{len(expected)}} results, got {{len(results)}}"
for i, name in {kept!r}.items():
    assert bytes_of(tensors[i].detach()).equal(before[i]), f"the kernel wrote to {{name}}"
if not all([is_right(name, got, *rest) for got, (name, *rest) in zip(results, expected)]):
    sys.exit(1)
print("the kernel gets this call right")
"""


def main() -> int:
    try:
        sys.stdout.write(script_for(sys.argv[1], json.load(sys.stdin)))
    except (NotImplementedError, OSError, pickle.UnpicklingError) as error:
        print(f"opjury: no script can be written: {error}", file=sys.stderr)
        return 2
    return 0
