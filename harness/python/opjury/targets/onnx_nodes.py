"""Each operator as ONNX nodes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from opjury.targets import onnx_transformer
from opjury.targets.case_call import Call, Spec, known, supported_if
from opjury.targets.onnx_graph import Graph
from opjury.targets.sliding_window import Axis, Window, check_spatial_form, reflection_pads
from opjury.targets.transformer_calls import check_matrices
from opjury.worker.rewriting import note_rewriting

_ACTIVATIONS = {
    "relu": "Relu",
    "leaky_relu": "LeakyRelu",
    "elu": "Elu",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
}
_EMPTY_AXIS = "ONNX does not forbid a spatial size of 0"


def _window_attributes(call: Call, window: Window) -> dict[str, Any]:
    """Those that the call writes, so that ONNX supplies its own defaults."""
    supported_if(0 not in window.sizes, _EMPTY_AXIS)
    lists = ("kernel_shape", "strides", "dilations", "pads", "output_padding", "output_shape")
    attributes: dict[str, Any] = {name: call.integers(name) for name in lists if name in call.attrs}
    if "group" in call.attrs:
        attributes["group"] = call.integer("group")
    if window.auto_pad != "NOTSET":
        attributes["auto_pad"] = window.auto_pad
        if window.pads == [0] * 2 * window.count:
            attributes.pop("pads", None)  # ONNX forbids even zeros beside auto_pad.
    return attributes


def _explicit_pads(axes: Sequence[Axis]) -> dict[str, Any]:
    pads = [axis.begin for axis in axes] + [max(axis.end, 0) for axis in axes]
    return {"pads": pads, "auto_pad": None, "output_shape": None, "ceil_mode": None}


def _add_windowed(graph: Graph, op_type: str, window: Window, attributes: dict[str, Any]) -> None:
    parameters = graph.call.input_names[1:]
    graph.batched(window.count, lambda x, y: graph.node(op_type, [x, *parameters], y, **attributes))


def _add_sliding(graph: Graph, op_type: str, window: Window, **own_attributes: object) -> None:
    attributes = _window_attributes(graph.call, window) | own_attributes
    axes = window.known_axes()
    if not window.is_same:
        graph.may_be_empty = any(axis.window_count(window.rounds_up) == 0 for axis in axes)
    elif any(axis.same_padding < 0 for axis in axes) and len(axes) == window.count:
        # ONNX's formula gives a negative total, which implementations read as a shift.
        note_rewriting("auto_pad as pads")
        attributes |= _explicit_pads(window.resolved_axes())
    _add_windowed(graph, op_type, window, attributes)


def _conv(graph: Graph, call: Call) -> None:
    _add_sliding(graph, "Conv", Window(call))


def _conv_transpose(graph: Graph, call: Call) -> None:
    window = Window(call)
    attributes = _window_attributes(call, window)
    supported_if(0 not in (window.output_shape or []), _EMPTY_AXIS)
    if len(window.known_axes()) == window.count:
        axes = window.resolved_transposed_axes()
        graph.may_be_empty = any(
            window.uncropped_size(index, axis) == axis.begin + axis.end
            for index, axis in enumerate(axes)
        )
        if any(axis.end < 0 for axis in axes):
            # ONNX's formula gives a negative pad, and does not say what that means.
            note_rewriting(
                "auto_pad as pads" if window.output_shape is None else "output_shape as pads"
            )
            attributes |= _explicit_pads(axes)
            attributes["output_padding"] = window.extended_output_padding(axes)
    elif window.is_same and window.is_well_formed:
        supported_if(
            all(stride <= (size or 1) for stride, size in zip(window.strides, window.kernel)),
            "ONNX's inference reads SAME_* differently where the stride is past the kernel",
        )
    _add_windowed(graph, "ConvTranspose", window, attributes)


def _add_pool(graph: Graph, op_type: str, window: Window, **own_attributes: object) -> None:
    if window.rounds_up and graph.opset < 22:
        supported_if(
            not any(axis.drops_last_window for axis in window.known_axes()),
            "before opset 22, ceil_mode keeps a last window that starts in the padding",
        )
    # ONNX's text gives ceil_mode no effect with VALID, and its implementations round up.
    ceil_mode = graph.call.flag("ceil_mode") and window.auto_pad != "VALID"
    if graph.call.flag("ceil_mode") and not ceil_mode:
        note_rewriting("ceil_mode dropped beside VALID")
    _add_sliding(graph, op_type, window, ceil_mode=int(ceil_mode) or None, **own_attributes)


def _max_pool(graph: Graph, call: Call) -> None:
    window = Window(call)
    if call.flag("return_indices"):
        note_rewriting("indices counted from each plane")
        graph.outputs.append("indices")
        plane = math.prod(size or 1 for size in window.sizes)
        graph.epilogue += [
            "# ONNX counts from the start of the tensor. Count from the start of each plane.",
            f"planes = indices.shape[:-{window.count}] + {(1,) * window.count}",
            f"indices = indices - {plane} * np.arange(np.prod(planes)).reshape(planes)",
        ]
    _add_pool(graph, "MaxPool", window)


def _avg_pool(graph: Graph, call: Call) -> None:
    supported_if("divisor_override" not in call.attrs, "ONNX has no divisor_override")
    counts_pad = int(call.flag("count_include_pad")) or None
    _add_pool(graph, "AveragePool", Window(call), count_include_pad=counts_pad)


def _check_spatial_input(call: Call, count: int) -> list[int | None]:
    """For an ONNX operator that takes any rank. Gives the spatial sizes."""
    supported_if(call.x.rank - count in (1, 2), "ONNX would not see that the rank is wrong")
    sizes = call.x.dimensions[-count:]
    supported_if(0 not in sizes, _EMPTY_AXIS)
    return sizes


def _adaptive_avg_pool(graph: Graph, call: Call) -> None:
    outputs = call.integers("output_size")
    check_spatial_form(call, len(outputs))
    sizes = _check_spatial_input(call, len(outputs))
    if set(outputs) == {1}:
        graph.batched(len(outputs), lambda x, y: graph.node("GlobalAveragePool", [x], y))
        return
    pairs = list(zip(known(sizes), outputs))
    supported_if(
        all(output > 0 and size % output == 0 for size, output in pairs),
        "ONNX has no adaptive pool whose cells differ",
    )
    note_rewriting("an adaptive pool as a plain one")
    cell = [size // output for size, output in pairs]
    graph.batched(
        len(outputs),
        lambda x, y: graph.node("AveragePool", [x], y, kernel_shape=cell, strides=cell),
    )


def _concat(graph: Graph, call: Call) -> None:
    graph.node("Concat", call.input_names, axis=call.integer("axis"))


def _stack(graph: Graph, call: Call) -> None:
    axis = call.integer("axis")
    note_rewriting("stack as concat")
    slices = [graph.node_with_axes("Unsqueeze", x, f"{x}_slice", [axis]) for x in call.input_names]
    graph.node("Concat", slices, axis=axis)


def _gemm(graph: Graph, call: Call) -> None:
    transposes = {}
    for name, matrix in zip(call.input_names, call.inputs):
        shape, strides = matrix.shape or [], matrix.strides or []
        # Column-major storage is the one layout besides dense that ONNX can describe.
        if len(shape) == 2 and 1 not in shape and 0 not in shape and list(strides) == [1, shape[0]]:
            graph.feed(name, Spec(matrix.dtype, shape[::-1]), f"{name}.T")
            transposes[f"trans{name.upper()}"] = 1
    graph.node("Gemm", call.input_names, ["y"], **transposes)


def _dot(graph: Graph, call: Call) -> None:
    supported_if(all(x.rank <= 1 for x in call.inputs), "MatMul also takes matrices")
    graph.node("MatMul", call.input_names)


def _activation(graph: Graph, call: Call) -> None:
    mode, alpha = call.activation()
    graph.node(_ACTIVATIONS[mode], ["x"], alpha=graph.real("alpha", alpha))


def _reshape(graph: Graph, call: Call) -> None:
    shape = graph.constant("shape", call.integers("shape"))
    graph.node("Reshape", ["x", shape], allowzero=int(call.flag("allowzero")) or None)


def _index_select(graph: Graph, call: Call) -> None:
    supported_if(call.x.shape is None or call.x.rank > 0, "Gather takes no scalar")
    index, rank = "index", call.inputs[1].rank
    supported_if(rank <= 1, "Gather takes an index of any rank")
    if rank == 0:  # Gather would drop the axis.
        note_rewriting("a scalar index as a list")
        index = graph.node_with_axes("Unsqueeze", index, "index_list", [0])
    graph.node("Gather", ["x", index], axis=call.integer("axis"))


def _reflection_pad(graph: Graph, call: Call) -> None:
    begins, ends = reflection_pads(call)
    sizes = _check_spatial_input(call, len(begins))
    supported_if(
        all(size is None or max(pads) < size for size, *pads in zip(sizes, begins, ends)),
        "ONNX reflects repeatedly where a pad reaches the size",
    )
    unpadded = [0] * (call.x.rank - len(begins))
    pads = graph.constant("pads", unpadded + begins + unpadded + ends)
    graph.node("Pad", ["x", pads], mode="reflect")


def _extreme(op_type: str) -> Callable[[Graph, Call], None]:
    def add(graph: Graph, call: Call) -> None:
        supported_if(0 not in (call.x.shape or []), "ONNX gives the extreme of nothing a value")
        graph.node(op_type, ["x"], keepdims=0)

    return add


def _bernoulli(graph: Graph, call: Call) -> None:
    graph.node("Bernoulli", ["x"], seed=float(call.integer("seed", 0)))


def _check_quantisation(call: Call, channel_axis: int) -> None:
    """Declines the scales and zero points that are errors here, and that ONNX allows."""
    weights = call.inputs[3].dimensions
    channels = weights[channel_axis] if weights else None
    for index in (1, 2, 4, 5, 6, 7):
        is_list = index in (4, 5) and channels == 1 and call.inputs[4].shape == call.inputs[5].shape
        supported_if(is_list or call.inputs[index].dimensions != [1], "ONNX takes [1] as a scalar")


def _qlinear_conv(graph: Graph, call: Call) -> None:
    _check_quantisation(call, 0)
    _add_sliding(graph, "QLinearConv", Window(call.product))


def _qlinear_matmul(graph: Graph, call: Call) -> None:
    check_matrices(call.product)
    _check_quantisation(call, -1)
    named = dict(zip(call.input_names, call.inputs))
    supported_if(
        all(named[name].rank == 0 for name in named if name.startswith(("a_", "y_"))),
        "ONNX takes a scale for each row",
    )
    supported_if(
        {named[name].dtype for name in named if name.endswith("_scale")} != {"f16"},
        "ONNX takes f16 scales",
    )
    batch = named["b"].dimensions[:-2]
    for name in ("b_scale", "b_zero_point"):
        if batch and named[name].rank == 1:  # ONNX takes a plain list only beside one matrix.
            note_rewriting("the columns' scales repeated for each matrix")
            shape = [*batch, 1, *named[name].dimensions]
            graph.feed(name, Spec(named[name].dtype, shape), f"np.broadcast_to({name}, {shape})")
    graph.node("QLinearMatMul", call.input_names)


Translator = Callable[[Graph, Call], object]
STANDARD_TRANSLATORS: dict[str, Translator] = {
    "conv": _conv,
    "conv_transpose": _conv_transpose,
    "max_pool": _max_pool,
    "avg_pool": _avg_pool,
    "adaptive_avg_pool": _adaptive_avg_pool,
    "concat": _concat,
    "stack": _stack,
    "gemm": _gemm,
    "dot": _dot,
    "activation": _activation,
    "abs": lambda graph, _: graph.node("Abs", ["x"]),
    "reshape": _reshape,
    "index_select": _index_select,
    "reflection_pad": _reflection_pad,
    "reduce_max": _extreme("ReduceMax"),
    "reduce_min": _extreme("ReduceMin"),
    "bernoulli": _bernoulli,
    "matmul": onnx_transformer.matmul,
    "softmax": onnx_transformer.softmax,
    "layer_norm": onnx_transformer.layer_norm,
    "rms_norm": onnx_transformer.rms_norm,
    "attention": onnx_transformer.attention,
    "qlinear_conv": _qlinear_conv,
    "qlinear_matmul": _qlinear_matmul,
}
RUNTIME_TRANSLATORS: dict[str, Translator] = {
    **STANDARD_TRANSLATORS,
    "inverse": lambda graph, _: graph.node("Inverse", ["x"], domain="com.microsoft"),
}
