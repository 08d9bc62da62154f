"""torchao's quantised products and microscaling formats, on the CPU."""

import opjury
import torch
from torchao.kernel.intmm import int_scaled_matmul
from torchao.prototype.mx_formats.mx_tensor import to_dtype

DTYPES = [torch.float32, torch.bfloat16]
E2M1 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])


def scaled_product(a, b, scales):
    return (a.long() @ b.long()).to(scales.dtype) * scales


def test_scaled_int8_product():
    inputs = {"a": opjury.tensor("M K", "i8"), "b": opjury.tensor("K N", "i8"), "scales": "M 1"}
    opjury.check(int_scaled_matmul, scaled_product, inputs, dtypes=DTYPES)


def mxfp4_values(packed, exponents, dtype):
    nibbles = torch.stack([packed & 15, packed >> 4], -1).flatten(-2).long()
    scales = torch.exp2(exponents.float() - 127).repeat_interleave(32, -1)
    return (torch.cat([E2M1, -E2M1])[nibbles] * scales).to(dtype)


def test_mxfp4_dequantisation():
    def kernel(packed, exponents, dtype):
        scales = exponents.view(torch.float8_e8m0fnu)
        return to_dtype(packed, scales, torch.float4_e2m1fn_x2, 32, dtype)

    inputs = {"packed": opjury.tensor("N 16*K", "u8")}
    inputs |= {"exponents": opjury.tensor("N K", "u8", 0, 255), "dtype": DTYPES}
    # It takes any other layout to mean that the matrix was quantised along its other axis.
    opjury.check(kernel, mxfp4_values, inputs, layouts="row_major")
