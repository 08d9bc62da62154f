"""ONNX Runtime's CPU provider as a target, with its default graph optimisations."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from opjury.targets.case_call import FLOATS, INTEGERS, supported_if
from opjury.targets.framework_program import adapter_work, execute, framework_work
from opjury.targets.onnx_graph import chosen_opset
from opjury.targets.onnx_nodes import RUNTIME_TRANSLATORS
from opjury.targets.onnx_programs import (
    CONSTANT_WEIGHTS,
    call_on_arrays,
    check_not_empty,
    graph_of,
    runtime_program,
    weights_of,
)
from opjury.targets.onnx_transformer import ATTENTION_CONTRACT


def _saturates_pairs() -> bool:
    """With AVX2 or AVX-512 and no VNNI, it adds pairs of 8-bit products in 16 bits."""
    flags = set(Path("/proc/cpuinfo").read_text().split())
    return "avx2" in flags and flags.isdisjoint({"avx512_vnni", "avx_vnni"})


OPSET = chosen_opset()
OPS = list(RUNTIME_TRANSLATORS)
DTYPES = list(FLOATS + INTEGERS)
VERSION = f"ONNX Runtime {onnxruntime.__version__}, opset {OPSET}"
VARIANTS = ["inputs", CONSTANT_WEIGHTS]
BF16 = "ml_dtypes"
CONTRACT = [ATTENTION_CONTRACT]
if _saturates_pairs():
    CONTRACT += ["qlinear_conv.precision=reduced_range", "qlinear_matmul.precision=reduced_range"]

_DECLARED_LIMITS = re.compile(
    "NOT_IMPLEMENTED|Dilation not supported for AutoPadType|Pad should be smaller than kernel"
    "|zero point of per-channel filter must be same|Batch size must be greater than 0"
)
_ONLY_FATAL_ERRORS = 4


@dataclass
class _State:
    threads: int = 1
    # The last session is kept, so that timing a call does not time loading its model.
    model: object = None
    names: dict[str, Any] = field(default_factory=dict)


_state = _State()


def set_threads(count: int) -> None:
    _state.threads = count


def run(
    op: str, attrs: Mapping[str, Any], inputs: Sequence[np.ndarray], variant: str = "inputs"
) -> list[np.ndarray]:
    with adapter_work():
        call = call_on_arrays(op, attrs, inputs)
        if op == "inverse" and call.x.rank >= 2:
            has_no_zero_line = inputs[0].any(-1).all() and inputs[0].any(-2).all()
            supported_if(has_no_zero_line, "Inverse does not look for singular matrices")
        graph = graph_of(call, RUNTIME_TRANSLATORS)
        program = runtime_program(graph, variant, _state.threads)
        arrays = dict(zip(call.input_names, inputs))
        model = (
            program,
            [
                (arrays[w].tobytes(), arrays[w].shape, arrays[w].dtype)
                for w in weights_of(call, variant)
            ],
        )
    # A session continues its random stream from one run to the next.
    if model != _state.model or op == "bernoulli":
        _state.model, _state.names = None, dict(arrays)
        with adapter_work():
            execute(program.preparation, _state.names)
        with framework_work(_DECLARED_LIMITS.search):
            execute(program.loading, _state.names)
        _state.model = model
    names = _state.names | arrays
    for name in arrays:
        _state.names.pop(name, None)
    with framework_work(_DECLARED_LIMITS.search):
        execute(program.call, names)
    outputs = [names[result] for result in program.results]
    check_not_empty(graph, outputs[0].shape)
    return outputs


onnxruntime.set_default_logger_severity(_ONLY_FATAL_ERRORS)
try:
    run("abs", {}, [np.zeros(1, np.float32)])
except Exception as error:
    raise ValueError(f"ONNX Runtime {onnxruntime.__version__} cannot run opset {OPSET}") from error
