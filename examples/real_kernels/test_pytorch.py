"""PyTorch's own fused CPU kernels, and those that `torch.compile` writes."""

import opjury
import pytest
import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

DTYPES = ["f32", "f16", "bf16"]


def or_faulty(sound, faulty, labels):
    """Two values of a parameter. The check must pass with the first, and may fail otherwise."""
    mark = pytest.mark.xfail(raises=opjury.Divergence, reason=f"{labels} in docs/findings.md")
    return [sound, pytest.param(faulty, marks=mark)]


def attention(q, k, v, causal):
    keys, values = (x.float().repeat_interleave(q.shape[1] // k.shape[1], 1) for x in (k, v))
    scores = q.float() @ keys.mT * q.shape[-1] ** -0.5
    if causal:
        scores = scores.masked_fill(torch.ones_like(scores, dtype=torch.bool).triu(1), -torch.inf)
    return (scores.softmax(-1) @ values).to(q.dtype)


def flash_attention(q, k, v, causal):
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        return F.scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=True)


@pytest.mark.parametrize("groups", or_faulty(1, range(2, 257), "T45"))
def test_flash_attention(groups):
    inputs = {"q": "B H*G L D", "k": "B H S D", "v": "B H S D", "causal": [False, True]}
    options = {"sizes": {"G": groups}, "dtypes": DTYPES, "layouts": "rows"}
    opjury.check(flash_attention, attention, inputs, grad=True, **options)


def rms_norm(x, w):
    h = x.float()
    return (h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + 1e-6) * w).to(x.dtype)


def test_compiled_rms_norm():
    kernel = torch.compile(rms_norm, dynamic=True)
    opjury.check(kernel, rms_norm, {"x": "N D", "w": "D"}, dtypes=["bf16"], layouts="row_major")


def cross_entropy(x, target):
    return F.cross_entropy(x.float(), target, reduction="none")


def test_compiled_cross_entropy():
    inputs = {"x": "N V", "target": opjury.tensor("N", "i64", 0, "V", also=[-100])}
    opjury.check(
        torch.compile(cross_entropy, dynamic=True),
        cross_entropy,
        inputs,
        grad=True,
        layouts="row_major",
    )


def paged_attention(q, keys, values, table):
    k, v = (pages[table].flatten(1, 2).transpose(1, 2) for pages in (keys, values))
    return attention(q, k, v, False)


def test_compiled_paged_attention():
    pages = "P 16 H 32"
    inputs = {"q": "B H 1 32", "keys": pages, "values": pages, "table": opjury.distinct("B M", "P")}
    opjury.check(
        torch.compile(paged_attention, dynamic=True), paged_attention, inputs, layouts="row_major"
    )


def int4_product(x, w, scales_and_zeros, group):
    scale, zero = scales_and_zeros.float().repeat_interleave(group, 0).unbind(-1)
    return (x.float() @ ((w.T - 8) * scale + zero)).to(x.dtype)


def int4pack_mm(x, w, scales_and_zeros, group):
    packed = torch._convert_weight_to_int4pack_for_cpu(w, 1)
    return torch._weight_int4pack_mm_for_cpu(x, packed, group, scales_and_zeros)


@pytest.mark.parametrize("layouts", or_faulty("row_major", "strided", "T41"))
def test_int4_product(layouts):
    inputs = {"x": "M K*G", "w": opjury.tensor("16*N K*G", "i32", 0, 16)}
    inputs |= {"scales_and_zeros": "K 16*N 2", "group": opjury.size("G")}
    sizes = {"G": [32, 64, 128, 256]}
    opjury.check(int4pack_mm, int4_product, inputs, sizes=sizes, dtypes=DTYPES, layouts=layouts)


def int8_product(x, w, scales):
    return (x.float() @ w.float().T * scales.float()).to(x.dtype)


int8pack_mm = torch._weight_int8pack_mm


@pytest.mark.parametrize("layouts", or_faulty("row_major", "strided", "T43"))
@pytest.mark.parametrize("dtypes", or_faulty(["f32", "f16"], "bf16", "T42"))
def test_int8_product(dtypes, layouts):
    inputs = {"x": "M K", "w": opjury.tensor("N K", "i8"), "scales": "N"}
    opjury.check(int8pack_mm, int8_product, inputs, dtypes=dtypes, layouts=layouts)


def group_norm(x, groups, w, b):
    h = x.float().reshape(len(x), groups, -1)
    variance, mean = torch.var_mean(h, -1, correction=0, keepdim=True)
    normal = ((h - mean) * torch.rsqrt(variance + 1e-5)).view(x.shape)
    return (normal * w.float()[:, None, None] + b.float()[:, None, None]).to(x.dtype)


native_group_norm = torch.group_norm


@pytest.mark.parametrize("layouts", or_faulty("row_major", "strided", "T44"))
def test_group_norm(layouts):
    inputs = {"x": "N G*C H W", "groups": opjury.size("G"), "w": "G*C", "b": "G*C"}
    opjury.check(native_group_norm, group_norm, inputs, grad=True, layouts=layouts)


def bag_sums(indices, table, offsets, weights):
    rows = table.float()[indices] * weights.float()[:, None]
    return torch.stack([bag.sum(0) for bag in rows.split(offsets.diff().tolist())]).to(table.dtype)


def test_embedding_bag():
    def kernel(indices, table, offsets, weights):
        options = {"mode": "sum", "include_last_offset": True, "per_sample_weights": weights}
        return F.embedding_bag(indices, table, offsets, **options)

    inputs = {"indices": opjury.tensor("T", "i64", 0, "V"), "table": "V D"}
    inputs |= {"offsets": opjury.offsets("B", "T", "i64"), "weights": "T"}
    opjury.check(kernel, bag_sums, inputs, grad=True)


def expert_products(x, w, offsets):
    parts = x.float().split(offsets.diff().tolist())
    return torch.cat([part @ expert for part, expert in zip(parts, w.float())]).to(x.dtype)


def test_grouped_product():
    def kernel(x, w, offsets):
        return F.grouped_mm(x, w, offs=offsets[1:])

    inputs = {"x": "T 8*K", "w": "E 8*K 8*N", "offsets": opjury.offsets("E", "T")}
    opjury.check(kernel, expert_products, inputs, dtypes=DTYPES, grad=True, layouts="row_major")
