"""The target for the kernel that OPJURY_KERNEL names, such as `faults.layout.GemmIgnoresLda`.

With OPJURY_UNFAULTED=1 it declares the same, and runs the operator's plain kernel.
"""

import os
from typing import Any

import numpy as np
from catalogue import load, plain_kernel
from kernels import Array, Kernel
from kernels.base import NUMPY_DTYPES, rounded

SHORT_NAMES = {np.dtype(full): name for name, full in (NUMPY_DTYPES | {"bf16": "uint16"}).items()}

declared = load(os.environ["OPJURY_KERNEL"])
kernel = plain_kernel(declared.OP) if os.environ.get("OPJURY_UNFAULTED") else declared
np.seterr(all="ignore")

OPS = [declared.OP]
DTYPES = declared.DTYPES
VALIDATES = declared.VALIDATES
UNKNOWN_SIZES = declared.UNKNOWN_SIZES
TAKES_OUT = declared.TAKES_OUT
CONTRACT = declared.CONTRACT
# As bits, so that a kernel can tell bf16 from f32.
BF16 = "uint16"


def from_bits(x: Array) -> Array:
    return np.asarray(x.astype(np.uint32) << np.uint32(16)).view(np.float32)


def to_bits(x: Array) -> Array:
    return (rounded(x, "bf16").view(np.uint32) >> 16).astype(np.uint16)


def set_threads(count: int) -> None:
    Kernel.threads = count


def run(
    op: str, attrs: dict[str, Any], inputs: list[Array], out: list[Array] | None = None
) -> list[Array]:
    call = kernel(attrs, [{"dtype": SHORT_NAMES[x.dtype], "shape": [*x.shape]} for x in inputs])
    results = call.run([from_bits(x) if x.dtype == np.uint16 else x for x in inputs])
    results = [to_bits(y) if to == "bf16" else y for y, to in zip(results, call.output_dtypes())]
    for result, buffer in zip(results, out or []):
        call.store(result, buffer)
    return out or results


if declared.INFERS:

    def infer(op: str, attrs: dict[str, Any], inputs: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return kernel(attrs, inputs).infer()
