"""What a reproducer needs to know of each framework."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import metadata

from opjury.targets.case_call import Spec
from opjury.targets.finding import Finding
from opjury.targets.framework_program import Program, invocation
from opjury.targets.script_tensors import ArrayLibrary, NumPyArrays, TorchTensors, strides_of
from opjury.targets.torch_calls import has_out_form, promises_strides, torch_program


class Framework(ABC):
    package: str
    arrays: ArrayLibrary
    program: Program
    # Functions of its own that the script may call.
    helpers: Sequence[Callable[..., object]] = ()

    def __init__(self, finding: Finding) -> None:
        self.finding = finding
        # The caller's output buffers, by name.
        self.buffers: dict[str, Spec] = {}

    def version(self) -> str:
        return f"{self.package} {metadata.version(self.package)}"

    def tensors(self) -> list[str]:
        """Statements that define all that `program` reads."""
        finding, call = self.finding, self.finding.call
        if finding.in_inference:
            return []
        names, place, views = call.input_names, finding.placement, finding.same_buffer[1:]
        lines = [
            self.arrays.tensor(name, spec, finding.input_values(index), place)
            for index, (name, spec) in enumerate(zip(names, self._inputs_with_storage()))
            if index not in views
        ]
        for index in views:
            first, storage = finding.same_buffer[0], f"{names[index]}_storage"
            lines.append(f"{storage} = {names[first]}_storage")
            view = self.arrays.view(storage, call.inputs[index], place.margin)
            if view == self.arrays.view(storage, call.inputs[first], place.margin):
                view = names[first]
            lines.append(f"{names[index]} = {view}")
        return lines

    def _inputs_with_storage(self) -> list[Spec]:
        """An input whose strides are written out gets a storage, which others can then share."""
        return [
            replace(spec, strides=strides_of(spec)) if index in self.finding.same_buffer else spec
            for index, spec in enumerate(self.finding.call.inputs)
        ]

    @abstractmethod
    def shape_checks(self) -> list[str]:
        """Statements on the results' dtypes, shapes and strides."""

    def inference(self) -> Framework | None:
        """Its shape inference, where it has one that the script should try after the kernel."""
        return None

    def stride_checks(self) -> list[str]:
        """Statements that hold shape inference to the strides of the kernel's results."""
        return []

    def _compare_specs(self) -> list[str]:
        checks = []
        for y, spec in zip(self.program.results, self.finding.outputs):
            checks.append(f'ok &= check("dtype of {y}", {self._dtype(spec.dtype)}, {y}.dtype)')
            checks.append(f'ok &= check("shape of {y}", {spec.sizes}, list({y}.shape))')
        return checks

    def _dtype(self, dtype: str) -> str:
        return self.arrays.dtype(dtype)


class Torch(Framework):
    package = "torch"
    arrays: TorchTensors

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.arrays = TorchTensors("cuda" if finding.variant == "cuda" else "cpu")
        self._uses_out = bool(finding.out_strides) and has_out_form(finding.call)
        variant = "meta" if finding.in_inference else finding.variant
        self.program = torch_program(finding.call, variant, self._uses_out)
        self._meta_call = torch_program(finding.call, "meta", uses_out=False).call
        if self._uses_out and not finding.outputs:
            self.program = replace(self.program, loading=self._buffers_like_results())
        elif self._uses_out:
            for y, spec, strides in zip(self.program.results, finding.outputs, finding.out_strides):
                name = "out" if len(finding.outputs) == 1 else f"{y}_out"
                self.buffers[name] = replace(spec, strides=strides)

    def _buffers_like_results(self) -> str:
        """An invalid call has no expected shapes, so its form without out= supplies them."""
        buffers = [
            f"{y}.new_empty_strided({y}.shape, {strides})"
            for y, strides in zip(self.program.results, self.finding.out_strides)
        ]
        return f"{self._meta_call}\nout = {', '.join(buffers)}"

    def _meta_tensors(self, specs: dict[str, Spec]) -> list[str]:
        return [f"{name} = {self.arrays.meta(spec)}" for name, spec in specs.items()]

    def _meta_inputs(self) -> list[str]:
        call = self.finding.call
        return self._meta_tensors(dict(zip(call.input_names, call.inputs)))

    def tensors(self) -> list[str]:
        finding = self.finding
        if finding.in_inference:
            lines = self._meta_inputs() + self._meta_tensors(self.buffers)
        else:
            lines = [invocation("torch.set_num_threads", finding.threads), *super().tensors()]
            for name, spec in self.buffers.items():
                lines.append(self.arrays.tensor(name, spec, None, finding.placement))
        return lines + ([f"out = {', '.join(self.buffers)}"] if len(self.buffers) > 1 else [])

    def inference(self) -> Framework | None:
        finding = self.finding.for_inference()
        return Torch(finding) if finding else None

    def shape_checks(self) -> list[str]:
        is_of_strides = self.finding.kind == "wrong_shape" and "strides" in self.finding.message
        return self._compare_specs() + (self.stride_checks() if is_of_strides else [])

    def stride_checks(self) -> list[str]:
        finding, results = self.finding, self.program.results
        if finding.in_inference or self._uses_out or not promises_strides(finding.call):
            return []
        if all(0 in spec.sizes for spec in finding.outputs):
            return []
        strides = (
            f"[[s for s, n in zip(t.stride(), t.shape) if n != 1] for t in [{', '.join(results)}]]"
        )
        return [
            "\n# The meta device should give the same strides, sizes of 1 aside.",
            f"eager_strides = {strides}",
            *self._meta_inputs(),
            self._meta_call,
            f"meta_strides = {strides}",
            'ok &= check("strides on the meta device", eager_strides, meta_strides)',
        ]


class Onnx(Framework):
    """The ONNX modules are imported here, since an interpreter may have PyTorch alone."""

    arrays = NumPyArrays()

    def __init__(self, finding: Finding, package: str) -> None:
        from opjury.targets import onnx_graph, onnx_nodes
        from opjury.targets import onnx_programs as programs

        super().__init__(finding)
        self.package = package
        self.helpers = [programs.inferred_shape]
        self._element_types = onnx_graph.ELEMENT_TYPES
        if package == "onnxruntime":
            graph = programs.graph_of(finding.call, onnx_nodes.RUNTIME_TRANSLATORS)
            self.program = programs.runtime_program(graph, finding.variant, finding.threads)
        else:
            graph = programs.graph_of(finding.call, onnx_nodes.STANDARD_TRANSLATORS)
            make = (
                programs.inference_program if finding.in_inference else programs.reference_program
            )
            self.program = make(graph)

    def inference(self) -> Framework | None:
        finding = self.finding.for_inference()
        return Onnx(finding, self.package) if finding and self.package == "onnx" else None

    def _dtype(self, dtype: str) -> str:
        return f"np.dtype({self.arrays.dtype(dtype)})"

    def shape_checks(self) -> list[str]:
        if not self.finding.in_inference:
            return self._compare_specs()
        checks = []
        for y, spec in zip(self.program.results, self.finding.outputs):
            expected = f"TensorProto.{self._element_types[spec.dtype]}"
            checks.append(f'ok &= check("type of {y}", {expected}, {y}.type.tensor_type.elem_type)')
            if spec.shape is not None:
                is_exact = all(
                    x.shape is not None and None not in x.shape for x in self.finding.call.inputs
                )
                check = "check" if is_exact else "check_sound"
                checks.append(f'ok &= {check}("shape of {y}", {spec.shape}, inferred_shape({y}))')
        return checks


FRAMEWORKS: dict[str, Callable[[Finding], Framework]] = {
    "torch": Torch,
    "onnxruntime": lambda finding: Onnx(finding, "onnxruntime"),
    "onnx-reference": lambda finding: Onnx(finding, "onnx"),
}
