"""MLX's fast operators and products, on the CPU. Tensors go to MLX and back by DLPack."""

import mlx.core as mx
import opjury
import torch
import torch.nn.functional as F

DTYPES = ["f32", "f16", "bf16"]
EPS = [1e-5, 1e-6]


def on_mlx(function):
    return lambda *args: function(*(mx.from_dlpack(a) if torch.is_tensor(a) else a for a in args))


def rms_norm(x, w, eps):
    h = x.float()
    return (h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + eps)).to(x.dtype) * w


def test_rms_norm():
    inputs = {"x": "... D", "w": "D", "eps": EPS}
    opjury.check(on_mlx(mx.fast.rms_norm), rms_norm, inputs, dtypes=DTYPES)


def layer_norm(x, w, b, eps):
    return F.layer_norm(x.float(), w.shape, eps=eps).to(x.dtype) * w + b


def test_layer_norm():
    inputs = {"x": "... D", "w": "D", "b": "D", "eps": EPS}
    opjury.check(on_mlx(mx.fast.layer_norm), layer_norm, inputs, dtypes=DTYPES)


def rope(x, dims, traditional, offsets):
    positions = offsets[:, None, None, None] + torch.arange(x.shape[-2])[:, None]
    angles = positions * torch.exp(-torch.arange(0, dims, 2) / dims * torch.tensor(1e4).log())
    c, s = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
    a, b = (x[..., 0:dims:2], x[..., 1:dims:2]) if traditional else x[..., :dims].chunk(2, -1)
    pairs = torch.stack([a * c - b * s, b * c + a * s], -1 if traditional else -2)
    return torch.cat([pairs.flatten(-2), x[..., dims:]], -1)


def test_rope():
    def kernel(x, dims, traditional, offsets):
        return mx.fast.rope(x, dims, traditional=traditional, base=1e4, scale=1, offset=offsets)

    inputs = {"x": "B H T D", "dims": opjury.size("2*R"), "traditional": [False, True]}
    inputs["offsets"] = opjury.tensor("B", "i32", 0, 4096)
    opjury.check(on_mlx(kernel), rope, inputs, dtypes=DTYPES, where=lambda R, D: 2 * R <= D)


def attention(q, k, v, mask):
    k, v = (x.repeat_interleave(q.shape[1] // k.shape[1], 1) for x in (k, v))
    scores = (q * 0.25) @ k.mT
    if mask == "causal":
        is_later = torch.ones_like(scores, dtype=torch.bool).triu(1 + k.shape[2] - q.shape[2])
        scores = scores.masked_fill(is_later, -torch.inf)
    return scores.float().softmax(-1).to(q.dtype) @ v


def test_attention():
    def kernel(q, k, v, mask):
        return mx.fast.scaled_dot_product_attention(q, k, v, scale=0.25, mask=mask)

    inputs = {"q": "B H*G L D", "k": "B H S D", "v": "B H S Dv", "mask": [None, "causal"]}
    opjury.check(on_mlx(kernel), attention, inputs, dtypes=DTYPES, where=lambda L, S: L <= S)


def int4_product(x, w, scales, biases, group):
    nibbles = torch.stack([w & 15, w >> 4], -1).flatten(-2)
    scale, bias = (t.repeat_interleave(group, -1) for t in (scales, biases))
    return x @ (nibbles * scale + bias).T


def test_int4_product():
    def kernel(x, w, scales, biases, group):
        return mx.quantized_matmul(x, w.view(mx.uint32), scales, biases, group_size=group, bits=4)

    inputs = {"x": "M K*G", "w": opjury.tensor("N K*G//2", "u8"), "scales": "N K", "biases": "N K"}
    inputs["group"] = opjury.size("G")
    opjury.check(on_mlx(kernel), int4_product, inputs, dtypes=DTYPES, sizes={"G": [32, 64, 128]})


def cross_entropy(x, target):
    return x.float().logsumexp(-1) - x.float().gather(-1, target[:, None])[:, 0]


def test_cross_entropy():
    inputs = {"x": "N V", "target": opjury.tensor("N", "i64", 0, "V")}
    opjury.check(on_mlx(mx.fast.cross_entropy), cross_entropy, inputs)


def logcumsumexp(x, axis):
    return x.logcumsumexp(axis)


def test_logcumsumexp():
    opjury.check(on_mlx(mx.logcumsumexp), logcumsumexp, {"x": "A B C", "axis": [0, 1, 2]})


def gathered_products(x, w, rows, experts):
    return x[rows] @ w[experts]


def test_gather_mm():
    inputs = {"x": "A M K", "w": "E K N"}
    inputs |= {
        "rows": opjury.tensor("T", "i32", 0, "A"),
        "experts": opjury.tensor("T", "i32", 0, "E"),
    }
    opjury.check(on_mlx(mx.gather_mm), gathered_products, inputs)
