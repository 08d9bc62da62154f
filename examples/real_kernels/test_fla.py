"""flash-linear-attention's scans and layers, under Triton's interpreter."""

import opjury
import pytest
import torch
import torch.nn.functional as F
from fla.modules.causal_conv1d import causal_conv1d
from fla.modules.fused_cross_entropy import cross_entropy_loss
from fla.modules.rotary import rotary_embedding
from fla.ops.attn.decoding import attn_decoding_one_step
from fla.ops.hgrn import fused_recurrent_hgrn
from fla.ops.simple_gla import chunk_simple_gla
from fla.ops.utils import chunk_global_cumsum

DTYPES = ["f32", "f16", "bf16"]
F1 = pytest.mark.xfail(raises=opjury.Divergence, reason="F1 in docs/findings.md")
F2 = pytest.mark.xfail(raises=opjury.Divergence, reason="F2 in docs/findings.md")


def segments(x, offsets):
    return x.split(offsets.diff().tolist(), 1)


def cumsum(x, offsets, reverse):
    parts = segments(x.float(), offsets)
    return torch.cat([p.flip(1).cumsum(1).flip(1) if reverse else p.cumsum(1) for p in parts], 1)


def test_variable_length_cumsum():
    def kernel(x, offsets, reverse):
        return chunk_global_cumsum(x, reverse=reverse, cu_seqlens=offsets)

    inputs = {"x": "1 T H D", "offsets": opjury.offsets("N", "T"), "reverse": [False, True]}
    opjury.check(kernel, cumsum, inputs, dtypes=DTYPES)


def hgrn(x, g, state):
    states = [state.float()]
    for t in range(x.shape[1]):
        states.append(g[:, t].float().exp() * states[-1] + x[:, t].float())
    return torch.stack(states[1:], 1).to(x.dtype)


def test_recurrent_hgrn():
    inputs = {"x": "B T D", "g": opjury.tensor("B T D", high=0), "state": "B D"}
    sizes = {"B": [1, 2], "T": range(1, 21)}  # The reference loops in Python.
    opjury.check(fused_recurrent_hgrn, hgrn, inputs, sizes=sizes, dtypes=DTYPES)


def gated_linear_attention(q, k, v, g):
    total = g.float().cumsum(1).transpose(1, 2)
    is_past = torch.ones(q.shape[1], q.shape[1], dtype=torch.bool).tril()
    decay = (total[..., :, None] - total[..., None, :]).masked_fill(~is_past, -torch.inf).exp()
    scores = torch.einsum("bthd,bshd->bhts", q.float(), k.float()) * q.shape[-1] ** -0.5
    return torch.einsum("bhts,bshd->bthd", scores * decay, v.float()).to(q.dtype)


@pytest.mark.parametrize("dtypes", [["f32", "bf16"], pytest.param("f16", marks=F2)])
def test_chunked_gated_linear_attention(dtypes):
    inputs = {"q": "B T H K", "k": "B T H K", "v": "B T H V"}
    inputs["g"] = opjury.tensor("B T H", "f32", low=-8, high=0)
    # Three chunks and two blocks of channels, since the interpreter is slow on each.
    sizes = {"B": 1, "H": [1, 2], "T": range(1, 140), "K": range(1, 70), "V": range(1, 70)}
    opjury.check(chunk_simple_gla, gated_linear_attention, inputs, sizes=sizes, dtypes=dtypes)


def decode(q, k, v, offsets):
    group = q.shape[2] // k.shape[2]
    keys, values = (segments(x.float().repeat_interleave(group, 2), offsets) for x in (k, v))
    rows = []
    for query, key, value in zip(q[0].float(), keys, values):
        weights = (torch.einsum("hd,shd->hs", query, key[0]) * q.shape[-1] ** -0.5).softmax(-1)
        rows.append(torch.einsum("hs,shd->hd", weights, value[0]))
    return torch.stack(rows)[None].to(q.dtype)


def decode_one_step(q, k, v, offsets):
    return attn_decoding_one_step(q, k, v, cu_seqlens=offsets)


@pytest.mark.parametrize("dtypes", [["f32", "f16"], pytest.param("bf16", marks=F1)])
def test_variable_length_decoding(dtypes):
    inputs = {"q": "1 N H*G K", "k": "1 T H K", "v": "1 T H V", "offsets": opjury.offsets("N", "T")}
    opjury.check(decode_one_step, decode, inputs, dtypes=dtypes, sizes={"K": range(1, 257)})


def rotary(x, cos, sin, interleaved):
    h, c, s = x.float(), cos.float()[:, None], sin.float()[:, None]
    turned, kept = h[..., : 2 * c.shape[-1]], h[..., 2 * c.shape[-1] :]
    a, b = (turned[..., 0::2], turned[..., 1::2]) if interleaved else turned.chunk(2, -1)
    pairs = torch.stack([a * c - b * s, b * c + a * s], -1 if interleaved else -2)
    return torch.cat([pairs.flatten(-2), kept], -1).to(x.dtype)


def test_rotary():
    table = opjury.tensor("T R", low=-1, high=1)
    inputs = {"x": "B T H D", "cos": table, "sin": table, "interleaved": [False, True]}
    limits = {"sizes": {"D": range(2, 257)}, "where": lambda R, D: 2 * R <= D}
    opjury.check(rotary_embedding, rotary, inputs, dtypes=DTYPES, grad=["x"], **limits)


def causal_conv(x, w, b):
    padded = F.pad(x.float().transpose(1, 2), (w.shape[1] - 1, 0))
    return (
        F.conv1d(padded, w.float()[:, None], b.float(), groups=len(w)).transpose(1, 2).to(x.dtype)
    )


def test_causal_conv1d():
    inputs = {"x": "B T D", "w": "D W", "b": "D"}
    opjury.check(causal_conv1d, causal_conv, inputs, dtypes=DTYPES, sizes={"W": range(1, 9)})


def cross_entropy(x, target, smoothing):
    return F.cross_entropy(x.float(), target, reduction="none", label_smoothing=smoothing)


def test_cross_entropy():
    inputs = {"x": "N V", "target": opjury.tensor("N", "i64", 0, "V", also=[-100])}
    inputs["smoothing"] = [0.0, 0.1]
    opjury.check(
        lambda *args: cross_entropy_loss(*args)[0], cross_entropy, inputs, dtypes=DTYPES, grad=True
    )
