"""The bound on softmax admits the forms that kernels take, and not their slips."""

import pytest

KERNEL = """
import os
import numpy as np

OPS, DTYPES, VALIDATES, FORM = ["softmax"], ["f32", "f16"], False, os.environ["FORM"]
LOG2E = np.float32(np.log2(np.e))

def run(op, attrs, inputs):
    x = np.moveaxis(inputs[0], attrs.get("axis", -1), -1).astype(np.float32)
    most = {"from 0": 0, "from -1e20": -1e20}.get(FORM,  -np.inf)
    most = np.full((*x.shape[:-1], 1), most, np.float32)
    total = np.zeros_like(most)
    exp = lambda a, b: np.exp2(a * LOG2E - b * LOG2E) if FORM == "exp2" else np.exp(a - b)
    for start in range(0, min(x.shape[-1], 1024 if FORM == "one block" else 2**30), 64):
        block = x[..., start : start + 64]
        new = np.maximum(most, block.max(-1, keepdims=True))
        safe = new if FORM == "no guard" else np.where(np.isinf(new), np.float32(0), new)
        most, total = new, total * exp(most, safe) + exp(block, safe).sum(-1, keepdims=True)
    y = x - (most + np.log(total)) if attrs.get("log") else exp(x, most) * (1 / total)
    return [np.moveaxis(y, -1, attrs.get("axis", -1)).astype(inputs[0].dtype)]
"""


@pytest.mark.parametrize("form", ["online", "exp2"])
def test_sound_forms_pass(opjury, form):
    report = opjury.fuzz(opjury.write("kernel.py", KERNEL), cases=3000, status=0, FORM=form)
    assert report["summary"]["passed"] == 3000 > 8 * report["summary"]["weak"]


@pytest.mark.parametrize(
    "form, length", [("from 0", 1), ("from -1e20", 1), ("no guard", 65), ("one block", 1025)]
)
def test_slips_are_found_and_shrunk(opjury, form, length):
    finding = opjury.finding(
        opjury.write("kernel.py", KERNEL), "--fail-fast", cases=5000, FORM=form
    )
    assert finding["call"] == f"softmax f32[{length}]"


def test_it_is_in_a_run_only_where_it_is_named(opjury):
    assert "softmax" not in opjury.fuzz("naive", cases=9, status=0)["generator"]["ops"]
    opjury("conform", "--target", "naive", "--op", "softmax", "--out", "out")
    assert opjury.report("out")["summary"]["passed"] == opjury.report("out")["summary"]["cases"]
