"""matmul, softmax, the norms and attention as ONNX nodes."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from opjury.targets.case_call import BOOL, Call, Spec, known, supported_if
from opjury.targets.framework_program import Code
from opjury.targets.onnx_graph import Graph
from opjury.targets.transformer_calls import (
    DEFAULT_EPSILON,
    Attention,
    check_matrices,
    normalised_shape,
)
from opjury.worker.rewriting import note_rewriting

# ONNX defines Attention as steps in Q's dtype, so its scores may be rounded to 16 bits.
ATTENTION_CONTRACT = "attention.rounding=each_step"


def matmul(graph: Graph, call: Call) -> None:
    check_matrices(call)
    graph.node("MatMul", call.input_names)


def softmax(graph: Graph, call: Call) -> None:
    axis = call.integer("axis", -1)
    supported_if(
        graph.opset >= 13 or axis in (-1, call.x.rank - 1),
        "before opset 13, Softmax works over all the axes from axis on",
    )
    graph.node("LogSoftmax" if call.flag("log") else "Softmax", ["x"], axis=axis)


def _broadcasts(shape: list[int | None], onto: list[int | None]) -> bool:
    pairs = zip(reversed(shape), reversed(onto))
    return len(shape) <= len(onto) and all(
        None in pair or pair[0] in (1, pair[1]) for pair in pairs
    )


def _add_norm(graph: Graph, op_type: str, call: Call) -> None:
    shape, inputs = normalised_shape(call), list(call.input_names)
    for parameter in (x.dimensions for x in call.inputs[1:]):
        supported_if(
            parameter == shape or not _broadcasts(parameter, call.x.dimensions),
            "ONNX broadcasts the scale and the bias",
        )
    if len(inputs) == 1:
        note_rewriting("a scale of ones added")
        inputs.append(graph.feed("scale", Spec(call.x.dtype, shape), f"np.ones({shape}, x.dtype)"))
    graph.node(
        op_type,
        inputs,
        axis=call.integer("axis", -1),
        epsilon=graph.real("epsilon", DEFAULT_EPSILON),
        # By default it normalises in f32.
        stash_type=Code("TensorProto.DOUBLE") if call.x.dtype == "f64" else None,
    )


def layer_norm(graph: Graph, call: Call) -> None:
    _add_norm(graph, "LayerNormalization", call)


def rms_norm(graph: Graph, call: Call) -> None:
    supported_if(call.inputs[-1].dtype == call.x.dtype, "ONNX takes a scale of another dtype")
    _add_norm(graph, "RMSNormalization", call)


def _span_keys(graph: Graph, form: Attention, mask: Spec) -> None:
    """ONNX does not broadcast a mask along the keys: it hides those past the mask's end."""
    keys, length = known([form.k[2], (mask.dimensions or [1])[-1]])
    if length == 1 and keys > 1:
        note_rewriting("a mask repeated for each key")
        shape = [*mask.dimensions[:-1], keys]
        graph.feed("mask", Spec(mask.dtype, shape), f"np.repeat(mask, {keys}, -1)")
    else:
        supported_if(length >= keys, "ONNX takes a mask that is shorter than the keys")


def _mask_by_position(graph: Graph, form: Attention) -> None:
    note_rewriting("causal and window as a mask")
    seen = form.band("np", f"np.ones({form.lengths}, bool)")
    if form.mask is None:
        graph.feed("mask", Spec(BOOL, form.lengths), seen)
        return
    shape = form.mask.dimensions
    supported_if(_broadcasts(shape[-2:], [*form.lengths]), "ONNX would not see the mask's shape")
    hidden = "False" if form.mask.dtype == BOOL else "np.array(-inf, mask.dtype)"
    spec = Spec(form.mask.dtype, [*shape[:-2], *form.lengths])
    graph.feed("mask", spec, f"np.where({seen}, mask, {hidden})")


def _cache_earlier_keys(graph: Graph, count: int) -> None:
    """ONNX's first query stands just past the cache."""
    note_rewriting("the keys before the first query as a cache")
    for name in "kv":
        spec = graph.inputs[name]
        batch, heads, length, depth = spec.dimensions
        supported_if(length is not None and length > count, "V is too short to split")
        parts = {f"past_{name}": (count, f":{count}"), name: ((length or 0) - count, f"{count}:")}
        for part, (size, rows) in parts.items():
            shape = [batch, heads, size, depth]
            graph.feed(part, replace(spec, shape=shape), f"{name}[:, :, {rows}]")


def attention(graph: Graph, call: Call) -> None:
    form = Attention(call)
    supported_if(call.inputs[2].dtype == call.x.dtype, "ONNX takes a V of another dtype")
    supported_if(call.real("scale", 1) > 0, "ONNX takes the root of the scale")
    supported_if(call.real("softcap", 1) > 0, "ONNX does not ask for a positive softcap")
    if call.x.dtype == "f64":
        root = math.sqrt(call.real("scale", known(form.q[3:])[0] ** -0.5))
        supported_if(float(np.float32(root)) == root, "ONNX takes the scale's root in f32")
    if form.mask is not None:
        supported_if(form.mask.dtype in (BOOL, call.x.dtype), "ONNX takes a mask of any dtype")
        _span_keys(graph, form, form.mask)
    is_causal, outputs = form.causal != "NONE", ["y"]
    if form.window is not None or form.first_position < 0:
        _mask_by_position(graph, form)
        is_causal = False
    elif form.first_position > 0:
        _cache_earlier_keys(graph, form.first_position)
        outputs += ["present_k", "present_v"]
    inputs = [x if x in graph.inputs else "" for x in ("q", "k", "v", "mask", "past_k", "past_v")]
    while not inputs[-1]:
        inputs.pop()
    options = {name: graph.real(name) for name in ("scale", "softcap")}
    graph.node("Attention", inputs, outputs, is_causal=int(is_causal) or None, **options)
