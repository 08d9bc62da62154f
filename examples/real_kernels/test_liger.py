"""Liger Kernel's training kernels, with their gradients, under Triton's interpreter."""

import opjury
import pytest
import torch
import torch.nn.functional as F
from liger_kernel.transformers import functional as liger
from liger_kernel.transformers.functional import liger_group_norm

DTYPES = ["f32", "f16", "bf16"]
EPS = [1e-5, 1e-6]
# These kernels refuse a longer row, with a message that says so.
ROWS = {"dtypes": DTYPES, "sizes": {"D": range(1, 65537)}}


def rms_norm(x, w, eps):
    h = x.float()
    return (h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + eps)).to(x.dtype) * w


def test_rms_norm():
    inputs = {"x": "N D", "w": "D", "eps": EPS}
    opjury.check(liger.liger_rms_norm, rms_norm, inputs, grad=True, **ROWS)


def layer_norm(x, w, b, eps):
    return F.layer_norm(x.float(), w.shape, w.float(), b.float(), eps).to(x.dtype)


def test_layer_norm():
    inputs = {"x": "N D", "w": "D", "b": "D", "eps": EPS}
    opjury.check(liger.liger_layer_norm, layer_norm, inputs, grad=True, **ROWS)


def group_norm(x, w, b, channels, groups, eps):
    return torch.group_norm(x.float(), groups, w.float(), b.float(), eps).to(x.dtype)


@pytest.mark.xfail(raises=opjury.Divergence, reason="L2 to L4 in docs/findings.md")
def test_group_norm():
    inputs = {"x": "N G*C L", "w": "G*C", "b": "G*C"}
    inputs |= {"channels": opjury.size("G*C"), "groups": opjury.size("G"), "eps": EPS}
    sizes = {"G": range(1, 5), "C": range(1, 5)}
    opjury.check(liger_group_norm, group_norm, inputs, sizes=sizes, dtypes=DTYPES, grad=True)


def rope(q, k, cos, sin):
    def rotated(x):
        first, second = x.chunk(2, -1)
        c, s = cos[:, None], sin[:, None]
        return torch.cat([first * c - second * s, second * c + first * s], -1)

    return rotated(q), rotated(k)


def test_rope():
    def kernel(q, k, cos, sin):
        return liger.liger_rope(q, k, cos.repeat(1, 1, 2), sin.repeat(1, 1, 2))

    table = opjury.tensor("B T D", low=-1, high=1)
    inputs = {"q": "B H T 2*D", "k": "B Hk T 2*D", "cos": table, "sin": table}
    opjury.check(kernel, rope, inputs, dtypes=DTYPES, grad=["q", "k"], mutates=["q", "k"])


def swiglu(a, b):
    return F.silu(a.float()).to(a.dtype) * b


def test_swiglu():
    inputs = {"a": "N D", "b": "N D"}
    opjury.check(liger.liger_swiglu, swiglu, inputs, grad=True, mutates=["a", "b"], **ROWS)


# Without .float(), since the kernel's backward pass computes in the data's dtype.
def softmax(x):
    return x.softmax(-1)


def test_softmax():
    opjury.check(liger.liger_softmax, softmax, {"x": "N D"}, grad=True, **ROWS)


def sparsemax(x):
    z = x.float()
    ranks = torch.arange(1, z.shape[-1] + 1)
    threshold = ((z.sort(descending=True, stable=True).values.cumsum(-1) - 1) / ranks).amax(
        -1, keepdim=True
    )
    return (z - threshold).relu().to(x.dtype)


def test_sparsemax():
    opjury.check(liger.liger_sparsemax, sparsemax, {"x": "N D"}, **ROWS)


# Without .float(), since the kernel keeps the unscaled gradient in place of the logits.
def cross_entropy(x, target, reduction, smoothing):
    return F.cross_entropy(x, target, reduction=reduction, label_smoothing=smoothing)


def fused_cross_entropy(x, target, reduction, smoothing):
    return liger.liger_cross_entropy(x, target, reduction=reduction, label_smoothing=smoothing)


L1 = pytest.mark.xfail(raises=opjury.Divergence, reason="L1 in docs/findings.md")


@pytest.mark.parametrize("layouts", ["rows", pytest.param("strided", marks=L1)])
def test_cross_entropy(layouts):
    inputs = {"x": "N V", "target": opjury.tensor("N", "i64", 0, "V", also=[-100])}
    inputs |= {"reduction": ["sum", "none"], "smoothing": [0.0, 0.1]}
    options = {"dtypes": DTYPES, "layouts": layouts, "mutates": "x"}
    opjury.check(fused_cross_entropy, cross_entropy, inputs, grad=True, **options)


def linear_cross_entropy(x, w, target):
    return F.cross_entropy((x @ w.T).float(), target, reduction="sum")


def test_fused_linear_cross_entropy():
    def kernel(x, w, target):
        return liger.liger_fused_linear_cross_entropy(x, w, target, reduction="sum")

    inputs = {"x": "N D", "w": "V D", "target": opjury.tensor("N", "i64", 0, "V", also=[-100])}
    opjury.check(kernel, linear_cross_entropy, inputs, grad=True)


def kl_div(log_q, p):
    return (p.float() * (p.float().clamp(min=1e-10).log() - log_q.float())).sum() / len(p)


def test_kl_div():
    def kernel(log_q, p):
        return liger.liger_kl_div(log_q, p, reduction="batchmean")

    inputs = {"log_q": opjury.tensor("N V", high=0), "p": opjury.tensor("N V", low=0, high=1)}
    opjury.check(kernel, kl_div, inputs, grad=["log_q"])
