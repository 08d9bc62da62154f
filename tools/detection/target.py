"""The target for the kernel that OPJURY_KERNEL names, such as `faults.layout.GemmIgnoresLda`.

With OPJURY_UNFAULTED=1 it declares the same, and runs the operator's plain kernel.
"""

import os
from typing import Any

import numpy as np
from catalogue import load, plain_kernel
from kernels import Array, Kernel
from kernels.base import NUMPY_DTYPES

SHORT_NAMES = {np.dtype(full): name for name, full in NUMPY_DTYPES.items()}

declared = load(os.environ["OPJURY_KERNEL"])
kernel = plain_kernel(declared.OP) if os.environ.get("OPJURY_UNFAULTED") else declared
np.seterr(all="ignore")

OPS = [declared.OP]
DTYPES = declared.DTYPES
VALIDATES = declared.VALIDATES
UNKNOWN_SIZES = declared.UNKNOWN_SIZES
TAKES_OUT = declared.TAKES_OUT
BF16 = "float32" if "bf16" in DTYPES else None


def set_threads(count: int) -> None:
    Kernel.threads = count


def run(
    op: str, attrs: dict[str, Any], inputs: list[Array], out: list[Array] | None = None
) -> list[Array]:
    call = kernel(attrs, [{"dtype": SHORT_NAMES[x.dtype], "shape": [*x.shape]} for x in inputs])
    results = call.run(inputs)
    for result, buffer in zip(results, out or []):
        call.store(result, buffer)
    return out or results


if declared.INFERS:

    def infer(op: str, attrs: dict[str, Any], inputs: list[dict[str, Any]]) -> list[dict[str, Any]]:
        return kernel(attrs, inputs).infer()
