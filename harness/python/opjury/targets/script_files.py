"""What a reproducer needs to know of a user's own target: a Python file, or a plugin."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from opjury.targets import script_loaders
from opjury.targets.case_call import Spec
from opjury.targets.finding import Finding, spec_of
from opjury.targets.framework_program import Code, Program, invocation, literal
from opjury.targets.script_frameworks import Framework
from opjury.targets.script_tensors import NumPyArrays, TorchTensors, strides_of
from opjury.worker.declaration import load_module


def _mapping(values: Mapping[str, Any]) -> Code:
    return Code("{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in values.items()) + "}")


class _File(Framework):
    def __init__(self, finding: Finding, path: str) -> None:
        super().__init__(finding)
        self.path = path
        self.inputs = [Code(name) for name in finding.call.input_names]

    def version(self) -> str:
        return "your own target"

    def tensors(self) -> list[str]:
        if self.finding.in_inference:
            return []
        place = self.finding.placement
        buffers = [self.arrays.tensor(name, y, None, place) for name, y in self.buffers.items()]
        return [*super().tensors(), *self._reversals(), *buffers]

    def _reversals(self) -> list[str]:
        """The values stay, and come to lie in memory backwards."""
        return [
            f"{x}[...] = np.flip({x}, {axes}).copy()\n{x} = np.flip({x}, {axes})"
            for x, axes in zip(self.finding.call.input_names, self.finding.reversed_axes)
            if axes
        ]

    def _overwrite_input(self, result: str) -> str:
        """If the case runs in place: puts the input into the output's buffer, by the line given."""
        if not self.finding.in_place:
            return ""
        name, strides = f"{result}_out", strides_of(self.finding.call.inputs[0])
        self.buffers[name] = replace(self.finding.outputs[0], strides=strides)
        line = f"{name}[...] = {self.inputs[0]}\n"
        self.inputs[0] = Code(name)
        return line

    def shape_checks(self) -> list[str]:
        if not self.finding.in_inference:
            return self._compare_specs()
        checks = []
        for y, spec in zip(self.program.results, self.finding.outputs):
            checks.append(f'ok &= check_dtype("dtype of {y}", "{spec.dtype}", {y}["dtype"])')
            if spec.shape is not None:
                checks.append(f'ok &= check_sound("shape of {y}", {spec.shape}, {y}["shape"])')
        return checks

    def _results(self, count: int) -> list[str]:
        return ["y"] if count <= 1 else [f"y{index}" for index in range(count)]


class _Bf16Arrays(NumPyArrays):
    """For a target that gets bf16 as float32, or as its bits."""

    def __init__(self, carrier: str) -> None:
        self._carrier = carrier

    def dtype(self, dtype: str) -> str:
        return f"np.{self._carrier}" if dtype == "bf16" else super().dtype(dtype)

    def element_bytes(self, dtype: str) -> int:
        return 4 if (dtype, self._carrier) == ("bf16", "float32") else super().element_bytes(dtype)

    def _carried(self, floats: str) -> str:
        bits = f"({floats}.view(np.uint32) >> 16).astype(np.uint16)"
        return bits if self._carrier == "uint16" else floats

    def array(self, values: Any, dtype: str) -> str:
        if dtype != "bf16":
            return super().array(values, dtype)
        return self._carried(super().array(values, "f32"))

    def full(self, length: int, value: object, dtype: str) -> str:
        if dtype != "bf16":
            return super().full(length, value, dtype)
        return self._carried(super().full(length, value, "f32"))

    def to_numpy(self, tensor: str, dtype: str) -> str:
        if (dtype, self._carrier) != ("bf16", "uint16"):
            return tensor
        return f"np.asarray({tensor}.astype(np.uint32) << 16, np.uint32).view(np.float32)"


def _loaded(path: str) -> tuple[object, str]:
    """The target, and the lines by which a script gets it. A pickle is a check's kernel."""
    if not path.endswith(".pkl"):
        return load_module(path), f"target = load_target({path!r})"
    from opjury.checking.pickling import unpickled
    from opjury.checking.script import kernel_source

    lines = ["import base64, linecache, pickle", kernel_source(path), "target = kernel"]
    return unpickled(Path(path).read_bytes())[0], "\n".join(lines)


class PythonFile(_File):
    def __init__(self, finding: Finding, path: str, attrs: Mapping[str, Any]) -> None:
        super().__init__(finding, path)
        loaded, loading = _loaded(path)
        module = vars(loaded)
        self.helpers = [script_loaders.load_target, script_loaders.as_list]
        if module.get("TENSORS") == "torch":
            is_cuda = "cuda" in (module.get("DEVICE"), finding.variant)
            self.arrays = TorchTensors("cuda" if is_cuda else "cpu")
        else:
            carrier = module.get("BF16", "ml_dtypes")
            self.arrays = NumPyArrays() if carrier == "ml_dtypes" else _Bf16Arrays(carrier)
        results = self._results(len(finding.outputs))
        setup = [loading]
        keywords: dict[str, object] = {}
        overwriting = self._overwrite_input(results[0])
        if finding.in_inference:
            function, inputs = "infer", [_mapping(self._inferred(x)) for x in finding.call.inputs]
            out: object = finding.out_strides
        else:
            function, inputs = "run", self.inputs
            if "set_threads" in module:
                setup.append(f"target.set_threads({finding.threads})")
            if module.get("VARIANTS"):
                keywords["variant"] = finding.variant
            if module.get("TAKES_OUT"):
                for y, spec, strides in zip(results, finding.outputs, finding.out_strides):
                    self.buffers[f"{y}_out"] = replace(spec, strides=strides)
            out = [Code(name) for name in self.buffers]
        if module.get("TAKES_OUT"):
            keywords["out"] = out or Code("None")
        call = invocation(
            f"target.{function}", finding.call.op, _mapping(attrs), inputs, **keywords
        )
        if self.buffers:
            statement = f"{call}\n{', '.join(results)} = {', '.join(self.buffers)}"
        else:
            statement = f"{', '.join(results)}, {'' if finding.outputs else '*_ '}= as_list({call})"
        self.program = Program(overwriting + statement, results, preparation="\n".join(setup))

    @staticmethod
    def _inferred(spec: Spec) -> dict[str, Any]:
        is_known = spec.shape is not None and None not in spec.shape
        strides = strides_of(spec) if is_known else None
        return {"dtype": spec.dtype, "shape": spec.shape, "strides": strides}


class Plugin(_File):
    arrays = _Bf16Arrays("uint16")
    helpers = (script_loaders.call_plugin,)

    def __init__(self, finding: Finding, path: str, resolved: Mapping[str, Any]) -> None:
        super().__init__(finding, path)
        outputs = [spec_of(output) for output in resolved["outputs"]]
        results = self._results(len(outputs))
        if not finding.in_inference:
            self.buffers = {f"{y}_out": spec for y, spec in zip(results, outputs)}
        overwriting = self._overwrite_input(results[0])
        outputs = list(self.buffers.values()) or outputs
        fields = {name: value for name, value in resolved["fields"].items() if value}
        fields = {"op": finding.call.op, "variant": finding.variant, **fields}
        fields["threads"] = finding.threads
        reversed_axes = dict(zip(finding.call.input_names, finding.reversed_axes))

        def described(name: str, spec: Spec, has_batch_added: bool) -> Code:
            shape, strides = spec.sizes, strides_of(spec)
            for axis in () if finding.in_inference else reversed_axes.get(name, ()):
                strides[axis] = -strides[axis]
            if has_batch_added and resolved["adds_batch"]:
                span = 1 + sum(max(size - 1, 0) * abs(step) for size, step in zip(shape, strides))
                shape, strides = [1, *shape], [span, *strides]
            array = "None" if finding.in_inference else name
            return Code(f"({array}, {literal(spec.dtype)}, {shape}, {strides})")

        named = zip(self.inputs, finding.call.inputs)
        inputs = [described(name, spec, name == self.inputs[0]) for name, spec in named]
        buffers = [described(f"{y}_out", spec, True) for y, spec in zip(results, outputs)]
        call = invocation("call_plugin", Code(repr(path)), _mapping(fields), inputs, buffers)
        if finding.in_inference:
            statement = f"{', '.join(results)}, = {call}"
            if resolved["adds_batch"]:
                statement += "".join(f'\ndel {y}["shape"][0]' for y in results)
        else:
            statement = f"{call}\n{', '.join(results)} = {', '.join(self.buffers)}"
        self.program = Program(overwriting + statement, results)
