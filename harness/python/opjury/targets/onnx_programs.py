"""How ONNX's tools and ONNX Runtime are called on a graph."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx

from opjury.targets.case_call import DTYPES_BY_NAME, Call, Spec, supported_if
from opjury.targets.framework_program import Program
from opjury.targets.onnx_graph import Graph
from opjury.targets.onnx_nodes import Translator

CONSTANT_WEIGHTS = "constant-weights"
_OPS_WITH_WEIGHTS = (
    *("conv", "conv_transpose", "gemm", "matmul"),
    *("layer_norm", "rms_norm", "qlinear_conv", "qlinear_matmul"),
)
_INFERENCE = "onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)"


def graph_of(call: Call, translators: Mapping[str, Translator]) -> Graph:
    supported_if(call.op in translators, f"ONNX has no {call.op}")
    graph = Graph(call)
    translators[call.op](graph, call)
    return graph


def call_on_arrays(op: str, attrs: Mapping[str, Any], arrays: Sequence[np.ndarray]) -> Call:
    specs = [
        Spec(DTYPES_BY_NAME[x.dtype.name], x.shape, [step // x.itemsize for step in x.strides])
        for x in arrays
    ]
    call = Call(op, attrs, specs)
    if op == "index_select":
        supported_if(not (arrays[1] < 0).any(), "Gather counts a negative index from the end")
    if op.startswith("qlinear_"):
        scales = [x for name, x in zip(call.input_names, arrays) if name.endswith("_scale")]
        supported_if(all((x > 0).all() for x in scales), "ONNX does not ask for a positive scale")
    return call


def check_not_empty(graph: Graph, shape: Sequence[int | None] | None) -> None:
    supported_if(
        not (graph.may_be_empty and 0 in (shape or [])), "ONNX does not forbid an empty output"
    )


def inference_program(graph: Graph) -> Program:
    """Its results are ValueInfoProtos."""
    statement = f"[{', '.join(graph.outputs)}] = {_INFERENCE}.graph.output"
    return Program(statement, graph.outputs, graph.model_source())


def inferred_shape(value: onnx.ValueInfoProto) -> list[int | None] | None:
    tensor = value.type.tensor_type
    if not tensor.HasField("shape"):
        return None
    return [size.dim_value if size.HasField("dim_value") else None for size in tensor.shape.dim]


def reference_program(graph: Graph) -> Program:
    return Program(
        graph.outputs_source(f"evaluator.run(None, {graph.feeds_source()})"),
        graph.outputs,
        graph.model_source(),
        # The evaluator assumes a model that has been checked.
        f"{_INFERENCE}\nevaluator = ReferenceEvaluator(model)",
    )


def weights_of(call: Call, variant: str) -> list[str]:
    """The inputs to store in the model, which lets ONNX Runtime prepack them and change layouts."""
    if variant != CONSTANT_WEIGHTS:
        return []
    supported_if(call.op in _OPS_WITH_WEIGHTS, "this operator has no weights")
    return call.input_names[1:]


def runtime_program(graph: Graph, variant: str, threads: int) -> Program:
    weights = weights_of(graph.call, variant)
    feeds = graph.feeds_source(weights)
    if graph.call.x.dtype == "bf16":
        statements = _RUN_WITH_BF16.format(feeds=feeds) + graph.outputs_source("arrays")
    else:
        statements = graph.outputs_source(f"session.run(None, {feeds})")
    loading = _LOAD_SESSION.format(threads=threads)
    return Program(statements, graph.outputs, graph.model_source(weights), loading)


_LOAD_SESSION = """\
options = ort.SessionOptions()
options.intra_op_num_threads = {threads}
session = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])"""

_RUN_WITH_BF16 = """\
# session.run converts no bfloat16 to or from NumPy.
dense = {{name: np.array(x, order="C") for name, x in {feeds}.items()}}
wrap = ort.OrtValue.ortvalue_from_numpy_with_onnx_type
feeds = {{name: wrap(x, helper.np_dtype_to_tensor_dtype(x.dtype)) for name, x in dense.items()}}
arrays = []
for value in session.run_with_ort_values(None, feeds):
    data = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    dtype = helper.tensor_dtype_to_np_dtype(value.element_type())
    arrays.append(np.frombuffer(data, dtype).reshape(value.shape()))
"""
