"""The quantised formats of bitsandbytes, on the CPU."""

import opjury
import pytest
import torch
from bitsandbytes import functional as bnb
from bitsandbytes.functional import int8_linear_matmul

DTYPES = [torch.float32, torch.bfloat16]
CODES = {kind: bnb.get_4bit_type(kind, device="cpu") for kind in ("nf4", "fp4")}


def dequantised(packed, absmax, block, kind, dtype):
    values = CODES[kind][torch.stack([packed >> 4, packed & 15], -1).flatten(-2).long()]
    return (values * absmax.repeat_interleave(block)[: values.numel()].view_as(values)).to(dtype)


def test_dequantize_4bit():
    def kernel(packed, absmax, block, kind, dtype):
        shape = len(packed), 2 * packed.shape[1]
        return torch.ops.bitsandbytes.dequantize_4bit(packed, absmax, block, kind, shape, dtype)

    inputs = {"packed": opjury.tensor("N K", "u8")}
    inputs["absmax"] = opjury.tensor("(2*N*K+G-1)//G", low=0)
    inputs |= {"block": opjury.size("G"), "kind": list(CODES), "dtype": DTYPES}
    opjury.check(kernel, dequantised, inputs, sizes={"G": [64, 128, 1024]}, layouts="row_major")


def row_quantised(x):
    absmax = x.abs().amax(-1, keepdim=True).float()
    return (x * (127 / absmax)).round().to(torch.int8), absmax[:, 0]


def test_int8_quantisation():
    opjury.check(bnb.int8_vectorwise_quant, row_quantised, {"x": "N D"}, dtypes=["f16"])


def int8_product(x, w):
    return (x.long() @ w.long().T).int()


@pytest.mark.xfail(raises=opjury.Divergence, reason="T46 in docs/findings.md")
def test_int8_product():
    inputs = {"x": opjury.tensor("M K", "i8"), "w": opjury.tensor("N K", "i8")}
    opjury.check(int8_linear_matmul, int8_product, inputs)
