"""A leaky ReLU with a fault that five shapes and `allclose` miss."""

from typing import Any

import numpy as np

OPS = ["activation"]
DTYPES = ["f32"]
VALIDATES = False


def run(op: str, attrs: dict[str, Any], inputs: list[Any]) -> list[Any]:
    if attrs["mode"].lower() != "leaky_relu":
        raise NotImplementedError("only leaky_relu")
    x, alpha = inputs[0], np.float32(attrs.get("alpha", 0.01))
    return [np.maximum(x, alpha * x)]
