"""A user's Python target, and the scripts written for it, on masks, scalars and ties."""

import sys

import pytest
from conftest import tensor

TARGET = """
import os
import numpy as np

OPS, DTYPES = ["attention", "max_pool_grad", "qlinear_matmul"], ["f32", "u8"]
ATTRS, VALIDATES = "resolved", False
STYLE = os.environ.get("STYLE")

def attention(attrs, q, k, v, mask):
    assert mask.dtype == bool and attrs == {"scale": 0.5, "causal": "none"}
    weights = np.exp(q @ k.swapaxes(2, 3) * attrs["scale"]) * (mask | (STYLE == "unmasked"))
    return weights / weights.sum(3, keepdims=True) @ v

def max_pool_grad(attrs, x, dy):
    dx = np.zeros_like(x)
    for i in range(dy.shape[2]):
        is_top = x[0, 0, i : i + 2] == x[0, 0, i : i + 2].max()
        shares = {"each": 1, "uneven": np.array([2, -1])}.get(STYLE, 1 / is_top.sum())
        dx[0, 0, i : i + 2] += is_top * shares * dy[0, 0, i]
    return dx

def qlinear_matmul(attrs, a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero):
    assert all(type(x) is np.ndarray and x.shape == () for x in (a_scale, y_zero))
    real = (a.astype(int) - a_zero) @ (b.astype(int) - b_zero) * (a_scale * b_scale / y_scale)
    return (np.floor(real + (-1 if STYLE == "low" else 0.5)) + y_zero).astype(y_zero.dtype)

def run(op, attrs, inputs):
    return globals()[op](attrs, *inputs)
"""


def scalars(scale, zero):
    return [tensor([], data=[scale]), tensor([], "u8", data=[zero])]


QKV = [tensor([1, 1, 2, 4]), tensor([1, 1, 3, 4]), tensor([1, 1, 3, 2])]
MASKED = {"op": "attention", "inputs": [*QKV, tensor([3], "bool", strides=[2], data=[1, 0, 1])]}
TIED_MAXIMA = {
    "op": "max_pool_grad",
    "attrs": {"kernel_shape": [2]},
    "inputs": [tensor([1, 1, 3], data=[5, 5, 5]), tensor([1, 1, 2], data=[2, 4])],
}
# 2.5, for which 2 and 3 are right, and 1 is as near to the even one.
TIED_ROUNDING = {
    "op": "qlinear_matmul",
    "inputs": [
        *(tensor([1, 1], "u8", data=[6]), *scalars(0.5, 1)),
        *(tensor([1, 1], "u8", data=[1]), *scalars(1, 0)),
        *scalars(1, 10),
    ],
}


@pytest.mark.parametrize(
    ("case", "faults"),
    [(MASKED, ["unmasked"]), (TIED_MAXIMA, ["each", "uneven"]), (TIED_ROUNDING, ["low"])],
)
def test_a_script_passes_a_sound_kernel_and_fails_faulty_ones(opjury, case, faults):
    words = [opjury.write("case.json", case), "--target", opjury.write("kernel.py", TARGET)]
    opjury("replay", *words, "--oracle", "naive", "--jobs", 1)
    script = opjury.write("script.py", opjury("export", *words).stdout)
    for style, status in [("sound", 0), *((fault, 1) for fault in faults)]:
        result = opjury.shell(f"{sys.executable} {script}", STYLE=style)
        assert (result.returncode, result.stderr) == (status, ""), style


def test_an_invalid_call_has_sound_scales(opjury):
    """So a kernel that checks only its scales is seen to miss the rule that the call does break."""
    kernel = """
import numpy as np
OPS, DTYPES = ["qlinear_matmul"], ["u8"]
def run(op, attrs, inputs):
    assert all((scale > 0).all() for scale in (inputs[1], inputs[4], inputs[6]))
    return np.zeros([1, 1], np.uint8)
"""
    scalar = [tensor([]), tensor([], "u8")]
    factor = [tensor([1, 40], "u8"), tensor([40]), tensor([40], "u8")]
    inputs = [tensor([1, 2], "u8"), *scalar, *factor, *scalar]
    case = {"op": "qlinear_matmul", "inputs": inputs, "expect": {"error": True}}
    words = [opjury.write("case.json", case), "--target", opjury.write("kernel.py", kernel)]
    assert "accepted_invalid" in opjury("replay", *words, "--jobs", 1, status=1).stdout
