"""A small ONNX graph under construction, and the source that builds its model."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Sequence

import numpy as np
import onnx

from opjury.targets.case_call import Call, Spec, supported_if
from opjury.targets.framework_program import Code, invocation, literal
from opjury.worker.rewriting import note_rewriting

DEFAULT_OPSET = 22
# The default for the operators that came after it. Attention's first text, in 23, forbade a mask
# beside is_causal.
_LATER_OPSETS = {"rms_norm": 23, "attention": 24}
# The first with negative axes, and with pads as an input.
OLDEST_OPSET = 11
ELEMENT_TYPES = {
    "f64": "DOUBLE",
    "f32": "FLOAT",
    "f16": "FLOAT16",
    "bf16": "BFLOAT16",
    "i64": "INT64",
    "i32": "INT32",
    "i8": "INT8",
    "u8": "UINT8",
    "c64": "COMPLEX64",
    "c128": "COMPLEX128",
    "bool": "BOOL",
}


def chosen_opset(op: str = "") -> int:
    """What follows the @ in the target's name."""
    option = os.environ.get("OPJURY_TARGET_OPTION") or str(_LATER_OPSETS.get(op, DEFAULT_OPSET))
    newest = onnx.defs.onnx_opset_version()
    if not (option.isdecimal() and OLDEST_OPSET <= int(option) <= newest):
        raise ValueError(
            f"the opset must be a number from {OLDEST_OPSET} to {newest}"
            f" with ONNX {onnx.__version__}, not {option!r}"
        )
    return int(option)


def _block(entries: Sequence[str]) -> str:
    if len(entries) == 1:
        return f"[{entries[0]}]"
    return "[\n" + "".join(f"        {entry},\n" for entry in entries) + "    ]"


class Graph:
    def __init__(self, call: Call) -> None:
        self.call = call
        self.opset = chosen_opset(call.op)
        self.inputs = dict(zip(call.input_names, call.inputs))
        # The expression that gives each input its value.
        self.feeds = {name: name for name in call.input_names}
        self.outputs = ["y"]
        # Statements that put the outputs into the case's terms. They cannot fail.
        self.epilogue: list[str] = []
        # ONNX's formulas give an empty output where the case counts that as an error.
        self.may_be_empty = False
        self._domains = {"": self.opset}
        self._nodes: list[str] = []
        self._constants: list[str] = []

    def node(
        self,
        op_type: str,
        inputs: Sequence[str],
        outputs: Sequence[str] = ("y",),
        **attributes: object,
    ) -> str:
        """Adds a node, without the attributes that are None, and gives its first output."""
        if domain := attributes.get("domain"):
            self._domains[str(domain)] = 1
        else:
            self._check_schema(
                op_type, [name for name in attributes if attributes[name] is not None]
            )
        supported_if([] not in attributes.values(), "ONNX reads an empty list as none")
        self._nodes.append(
            invocation("helper.make_node", op_type, list(inputs), list(outputs), **attributes)
        )
        return outputs[0]

    def node_with_axes(self, op_type: str, source: str, result: str, axes: list[int]) -> str:
        if self.opset < 13:
            return self.node(op_type, [source], [result], axes=axes)
        return self.node(op_type, [source, self.constant(f"{result}_axes", axes)], [result])

    def constant(self, name: str, values: list[int]) -> str:
        array = invocation("np.array", values, Code("np.int64"))
        self._constants.append(invocation("numpy_helper.from_array", array, name))
        return name

    def feed(self, name: str, spec: Spec, expression: str) -> str:
        """Adds or replaces an input, whose value NumPy works out from those of the call."""
        self.inputs[name], self.feeds[name] = spec, expression
        return name

    def real(self, name: str, default: float | None = None) -> float | None:
        """An attribute of the call, or None if it leaves that to ONNX's default."""
        is_written = name in self.call.attrs
        value = self.call.real(name) if is_written else default
        if value is not None and self.call.x.dtype == "f64":
            supported_if(float(np.float32(value)) == value, f"ONNX holds {name} in f32")
        return value if is_written else None

    def batched(self, spatial_axes: int, add_node: Callable[[str, Sequence[str]], object]) -> None:
        """Calls `add_node(input, outputs)`, with a batch of one around an unbatched input."""
        if self.call.x.shape is None or self.call.x.rank != spatial_axes + 1:
            add_node("x", self.outputs)
            return
        note_rewriting("a batch axis added")
        batches = [f"{output}_batch" for output in self.outputs]
        add_node(self.node_with_axes("Unsqueeze", "x", "x_batch", [0]), batches)
        for batch, output in zip(batches, self.outputs):
            self.node_with_axes("Squeeze", batch, output, [0])

    def _check_schema(self, op_type: str, attributes: Sequence[str]) -> None:
        where = f"{op_type} in opset {self.opset}"
        supported_if(onnx.defs.has(op_type, self.opset), f"there is no {where}")
        schema = onnx.defs.get_schema(op_type, self.opset)
        dtype = self.call.x.dtype
        element_type = f"tensor({ELEMENT_TYPES[dtype].lower()})"
        supported_if(element_type in schema.inputs[0].types, f"{where} takes no {dtype}")
        for name in attributes:
            supported_if(name in schema.attributes, f"{where} has no {name}")

    def model_source(self, initializers: Collection[str] = ()) -> str:
        """Builds `model`, holding the values of the inputs named in `initializers`."""
        inputs = [
            _value_info(name, spec)
            for name, spec in self.inputs.items()
            if name not in initializers
        ]
        outputs = [invocation("helper.make_empty_tensor_value_info", y) for y in self.outputs]
        constants = self._constants + [
            invocation("numpy_helper.from_array", Code(self.feeds[name]), name)
            for name in initializers
        ]
        arguments = [_block(self._nodes), literal(self.call.op), _block(inputs), _block(outputs)]
        arguments += [_block(constants)] if constants else []
        opsets = [invocation("helper.make_opsetid", *entry) for entry in self._domains.items()]
        # The default IR version is ONNX's newest, which a runtime may not read yet.
        ir_version = onnx.helper.find_min_ir_version_for([onnx.helper.make_opsetid("", self.opset)])
        model = invocation(
            "helper.make_model", Code("graph"), opset_imports=opsets, ir_version=ir_version
        )
        graph = "".join(f"    {argument},\n" for argument in arguments)
        return f"graph = helper.make_graph(\n{graph})\nmodel = {model}"

    def feeds_source(self, initializers: Collection[str] = ()) -> str:
        entries = (f'"{name}": {x}' for name, x in self.feeds.items() if name not in initializers)
        return f"{{{', '.join(entries)}}}"

    def outputs_source(self, values: str) -> str:
        """Unpacks the list `values` into the outputs, in the case's terms."""
        return "\n".join([f"[{', '.join(self.outputs)}] = {values}", *self.epilogue])


def _value_info(name: str, spec: Spec) -> str:
    element_type = Code(f"TensorProto.{ELEMENT_TYPES[spec.dtype]}")
    shape = None if spec.shape is None else list(spec.shape)
    return invocation("helper.make_tensor_value_info", name, element_type, shape)
