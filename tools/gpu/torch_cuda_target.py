"""A Python target that insists on PyTorch's CUDA tensors."""

from typing import Any

OPS, DTYPES, VALIDATES = ["abs"], ["f32", "f16", "bf16", "i32"], False
TENSORS, DEVICE = "torch", "cuda"


def run(op: str, attrs: dict[str, Any], inputs: list[Any]) -> list[Any]:
    if not inputs[0].is_cuda:
        raise ValueError(f"the input is on {inputs[0].device}")
    return [inputs[0].abs()]
