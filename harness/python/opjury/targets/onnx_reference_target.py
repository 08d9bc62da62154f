"""ONNX itself as a target: its reference evaluator, and its shape inference."""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx

from opjury.targets.case_call import EVERY_DTYPE, Call, Spec, supported_if
from opjury.targets.framework_program import Program, adapter_work, execute, framework_work
from opjury.targets.onnx_graph import ELEMENT_TYPES, chosen_opset
from opjury.targets.onnx_nodes import STANDARD_TRANSLATORS
from opjury.targets.onnx_programs import (
    call_on_arrays,
    check_not_empty,
    graph_of,
    inference_program,
    inferred_shape,
    reference_program,
)
from opjury.targets.onnx_transformer import ATTENTION_CONTRACT
from opjury.targets.sliding_window import Window

OPSET = chosen_opset()
OPS = list(STANDARD_TRANSLATORS)
DTYPES = list(EVERY_DTYPE)
VERSION = f"ONNX {onnx.__version__}, opset {OPSET}"
BF16 = "ml_dtypes"
UNKNOWN_SIZES = True
CONTRACT = ATTENTION_CONTRACT

_DECLARED_LIMITS = re.compile("ceil_mode is not supported with auto_pad")
_DTYPES_BY_ELEMENT_TYPE = {
    getattr(onnx.TensorProto, name): dtype for dtype, name in ELEMENT_TYPES.items()
}
# The evaluator pads and dilates in memory, and loops in Python for all but Conv. These limits keep
# a call to about a second, so that being slow is not reported as a hang.
_MOST_TAPS = {"conv": 3e7, "conv_transpose": 1e5, "max_pool": 3e5, "avg_pool": 3e5}
_MOST_PLANES = 5000


def _check_affordable(call: Call) -> None:
    if call.op not in _MOST_TAPS:
        return
    window = Window(call)
    axes = window.known_axes()
    planes = math.prod(call.x.sizes[: -window.count])
    if call.op == "conv_transpose":
        planes = planes // (call.inputs[1].sizes[0] or 1) * call.inputs[1].sizes[1]
        taps = math.prod(axis.size * axis.kernel for axis in axes) * call.integer("group", 1)
    else:
        taps = math.prod(
            max(axis.padded_size // axis.stride, 1)
            * (axis.extent if call.op == "conv" else axis.kernel)
            for axis in axes
        )
    stored = math.prod(axis.padded_size + axis.extent for axis in axes)
    supported_if(
        max(planes, call.integer("group", 1)) <= _MOST_PLANES
        and planes * taps <= _MOST_TAPS[call.op]
        and planes * stored <= _MOST_TAPS["conv"],
        "the evaluator is too slow for a call of this size",
    )


def _evaluate(program: Program, names: dict[str, Any]) -> list[Any]:
    with adapter_work():
        execute(program.preparation, names)
    with framework_work(_DECLARED_LIMITS.search):
        execute(f"{program.loading}\n{program.call}", names)
    return [names[result] for result in program.results]


def run(op: str, attrs: Mapping[str, Any], inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    with adapter_work():
        call = call_on_arrays(op, attrs, inputs)
        graph = graph_of(call, STANDARD_TRANSLATORS)
        _check_affordable(call.product)
        program = reference_program(graph)
    outputs = [np.asarray(y) for y in _evaluate(program, dict(zip(call.input_names, inputs)))]
    check_not_empty(graph, outputs[0].shape)
    return outputs


def infer(
    op: str, attrs: Mapping[str, Any], inputs: Sequence[Mapping[str, Any]]
) -> list[dict[str, Any]]:
    with adapter_work():
        call = Call(op, attrs, [Spec.from_json(tensor) for tensor in inputs])
        graph = graph_of(call, STANDARD_TRANSLATORS)
        program = inference_program(graph)
    outputs = _evaluate(program, {})
    check_not_empty(graph, inferred_shape(outputs[0]))
    for shape in (*(x.shape for x in call.inputs), *map(inferred_shape, outputs)):
        count = math.prod(1 if size is None else size for size in shape or [])
        supported_if(count < 2**63, "ONNX sets no limit on the number of elements")
    with adapter_work():
        return [
            {
                "dtype": _DTYPES_BY_ELEMENT_TYPE[output.type.tensor_type.elem_type],
                "shape": inferred_shape(output),
            }
            for output in outputs
        ]


warnings.simplefilter("ignore")
# The evaluator imports its operators on first use, which no case should be charged.
run("abs", {}, [np.zeros(1, np.float32)])
