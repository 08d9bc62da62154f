"""PyTorch as a target: eager mode is the kernel, and the meta device is shape inference."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from opjury.targets.case_call import DTYPES_BY_NAME, EVERY_DTYPE, Call, Spec, supported_if
from opjury.targets.framework_program import adapter_work, execute, framework_work
from opjury.targets.torch_calls import (
    BACKENDS,
    TRANSLATORS,
    has_out_form,
    promises_strides,
    torch_program,
)
from opjury.worker.rewriting import note_rewriting
from opjury.worker.tensors import DTYPE_NAMES

OPS = list(TRANSLATORS)
DTYPES = list(EVERY_DTYPE)
VERSION = f"PyTorch {torch.__version__}"
VARIANTS = ["cpu", *BACKENDS, *(["cuda"] if torch.cuda.is_available() else [])]
TENSORS = "torch"
TAKES_OUT = True

_DECLARED_LIMITS = re.compile(
    "not implemented for"  # a dtype
    "|integer out of range|cannot be converted to type int without"  # pools take 32-bit attributes
    "|(Storage size|Stride) calculation overflowed"  # bytes and strides must fit 63 bits too
    "|No available kernel|No viable backend"  # for attention, under a variant that allows only one
)


def set_threads(count: int) -> None:
    torch.set_num_threads(count)


def _spec_of(tensor: torch.Tensor) -> Spec:
    dtype = DTYPES_BY_NAME[str(tensor.dtype).removeprefix("torch.")]
    return Spec(dtype, list(tensor.shape), list(tensor.stride()))


def _meta_tensor(spec: Spec) -> torch.Tensor:
    options = {"dtype": getattr(torch, DTYPE_NAMES[spec.dtype]), "device": "meta"}
    try:
        if spec.strides is None:
            return torch.empty(spec.sizes, **options)
        return torch.empty_strided(spec.sizes, spec.strides, **options)
    except RuntimeError as error:
        raise NotImplementedError(f"PyTorch has no such tensor: {error}") from error


def _evaluate(
    call: Call, inputs: Sequence[torch.Tensor], variant: str, out: Sequence[torch.Tensor] = ()
) -> list[torch.Tensor]:
    with adapter_work():
        program = torch_program(call, variant, bool(out))
        names: dict[str, Any] = dict(zip(call.input_names, inputs))
        names["out"] = out[0] if len(out) == 1 else tuple(out)
    with framework_work(_DECLARED_LIMITS.search):
        execute(program.call, names)
    return [names[result] for result in program.results]


def _check_overlap(buffer: torch.Tensor, reaches_torch: bool) -> None:
    """PyTorch looks for a stride of 0, and leaves other overlaps undefined."""
    span = 1
    for stride, size in sorted(zip(buffer.stride(), buffer.shape)):
        if size > 1 and buffer.numel() > 0:
            if stride == 0 and reaches_torch:
                return
            supported_if(stride >= span, "PyTorch does not look for this overlap in an output")
            span += stride * (size - 1)


def _takes_buffers(call: Call, out: Sequence[torch.Tensor]) -> bool:
    with adapter_work():
        takes_them = has_out_form(call)
        for buffer in out:
            # A meta tensor has no memory in which to overlap.
            _check_overlap(buffer, takes_them and not buffer.is_meta)
    if not takes_them:
        note_rewriting("the result copied into the output buffers")
    return takes_them


def _check_values_for_cuda(call: Call, inputs: Sequence[torch.Tensor]) -> None:
    """CUDA kernels meet a bad value with an assertion, which ends the process's use of the GPU."""
    if call.op == "bernoulli":
        values, most = inputs[0], 1
    elif call.op == "index_select" and -call.x.rank <= call.integer("axis") < call.x.rank:
        values, most = inputs[1], call.x.sizes[call.integer("axis")] - 1
    elif call.op == "index_select":
        values, most = inputs[1], 0
    else:
        return
    supported_if(((values >= 0) & (values <= most)).all(), "CUDA would assert on these values")


def run(
    op: str,
    attrs: Mapping[str, Any],
    inputs: Sequence[torch.Tensor],
    variant: str = "cpu",
    out: Sequence[torch.Tensor] | None = None,
) -> list[torch.Tensor]:
    with adapter_work():
        call = Call(op, attrs, [_spec_of(tensor) for tensor in inputs])
        if variant == "cuda":
            _check_values_for_cuda(call, inputs)
    if out and _takes_buffers(call, out):
        return _evaluate(call, inputs, variant, out)
    results = _evaluate(call, inputs, variant)
    for index, (buffer, result) in enumerate(zip(out or (), results)):
        # A result that does not suit its buffer goes back as it is, to be judged wrong.
        if (buffer.dtype, buffer.shape) == (result.dtype, result.shape):
            results[index] = buffer.copy_(result)
    return results


def infer(
    op: str,
    attrs: Mapping[str, Any],
    inputs: Sequence[Mapping[str, Any]],
    out: Sequence[Sequence[int]] | None = None,
) -> list[dict[str, Any]]:
    with adapter_work():
        call = Call(op, attrs, [Spec.from_json(tensor) for tensor in inputs])
        tensors = [_meta_tensor(spec) for spec in call.inputs]
    results = _evaluate(call, tensors, "meta")
    if out and [len(strides) for strides in out] == [result.dim() for result in results]:
        buffers = [
            _meta_tensor(Spec(spec.dtype, spec.shape, strides))
            for spec, strides in zip(map(_spec_of, results), out)
        ]
        results = (
            _evaluate(call, tensors, "meta", buffers) if _takes_buffers(call, buffers) else buffers
        )
    answers = [dict(vars(_spec_of(result))) for result in results]
    if not promises_strides(call):
        for answer in answers:
            del answer["strides"]
    return answers


warnings.simplefilter("ignore")
# The first meta kernel written in Python imports for seconds, which no case should be charged.
infer("abs", {}, [{"dtype": "f32", "shape": [1]}])
