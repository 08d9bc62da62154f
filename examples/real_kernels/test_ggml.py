"""ggml's CPU kernels, through the C API that ggml-python binds."""

import ctypes

import ggml
import opjury
import torch
import torch.nn.functional as F

TYPES = {
    torch.float32: ggml.GGML_TYPE_F32,
    torch.float16: ggml.GGML_TYPE_F16,
    torch.int32: ggml.GGML_TYPE_I32,
}


def on_ggml(build):
    """Runs the graph of `build(context, *args)`. ggml lists a tensor's axes innermost first."""

    def view(context, x):
        tensor = ggml.ggml_new_tensor_4d(context, TYPES[x.dtype], *(*x.shape[::-1], 1, 1, 1)[:4])
        tensor.contents.data = x.data_ptr()
        return tensor

    def kernel(*args):
        context = ggml.ggml_init(ggml.ggml_init_params(1 << 20, None, True))
        node = build(context, *(view(context, a) if torch.is_tensor(a) else a for a in args))
        result = torch.empty(node.contents.ne[::-1])
        node.contents.data = result.data_ptr()
        graph = ggml.ggml_new_graph(context)
        ggml.ggml_build_forward_expand(graph, node)
        plan = ggml.ggml_graph_plan(graph, torch.get_num_threads(), None)
        work = torch.empty(plan.work_size, dtype=torch.uint8)
        plan.work_data = ctypes.cast(work.data_ptr(), ctypes.POINTER(ctypes.c_uint8))
        ggml.ggml_graph_compute(graph, ctypes.byref(plan))
        ggml.ggml_free(context)
        return result

    return kernel


def norm(x, eps):
    return F.layer_norm(x, x.shape[-1:], eps=eps)


def test_norm():
    inputs = {"x": "A B C D", "eps": [1e-5, 1e-6]}
    opjury.check(on_ggml(ggml.ggml_norm), norm, inputs, layouts="row_major")


def masked_softmax(x, mask, scale, max_bias):
    return (x * scale + mask.float()).softmax(-1)


def test_masked_softmax():
    inputs = {"x": "B H L S", "mask": opjury.tensor("L S", "f16", also=[-torch.inf])}
    inputs |= {"scale": [1.0, 0.125], "max_bias": [0.0]}
    opjury.check(on_ggml(ggml.ggml_soft_max_ext), masked_softmax, inputs, layouts="row_major")


def rope(x, positions, dims, is_neox):
    # ggml gets each frequency from the one before, so their errors add up.
    steps = torch.full([dims // 2], 1e4 ** (-2 / dims)).index_fill(0, torch.tensor([0]), 1)
    angles = positions[:, None, None] * steps.cumprod(0)
    c, s = angles.cos(), angles.sin()
    a, b = x[..., :dims].chunk(2, -1) if is_neox else (x[..., 0:dims:2], x[..., 1:dims:2])
    pairs = torch.stack([a * c - b * s, b * c + a * s], -2 if is_neox else -1)
    return torch.cat([pairs.flatten(-2), x[..., dims:]], -1)


def test_rope():
    def build(context, x, positions, dims, is_neox):
        return ggml.ggml_rope(context, x, positions, dims, 2 * is_neox)

    inputs = {"x": "B T H 2*D", "positions": opjury.tensor("T", "i32", 0, 4096)}
    inputs |= {"dims": opjury.size("2*R"), "is_neox": [False, True]}
    opjury.check(on_ggml(build), rope, inputs, where=lambda R, D: R <= D, layouts="row_major")


def attention(q, k, v, mask, scale, max_bias, softcap):
    k, v = (x.repeat_interleave(q.shape[1] // k.shape[1], 1) for x in (k, v))
    scores = q @ k.mT * scale
    scores = softcap * (scores / softcap).tanh() if softcap else scores
    return ((scores + mask.float()).softmax(-1) @ v).transpose(1, 2)


def test_flash_attention():
    inputs = {"q": "B H*G L D", "k": "B H S D", "v": "B H S Dv"}
    inputs["mask"] = opjury.tensor("L S", "f16", also=[-torch.inf])
    inputs |= {"scale": [0.25], "max_bias": [0.0], "softcap": [0.0, 30.0]}
    opjury.check(on_ggml(ggml.ggml_flash_attn_ext), attention, inputs, layouts="row_major")


def sliding_products(x, w):
    return F.conv1d(x, w[:, None], groups=len(w)).mT[None]


def test_ssm_conv():
    inputs = {"x": "B D T+W-1", "w": "D W"}
    opjury.check(on_ggml(ggml.ggml_ssm_conv), sliding_products, inputs, layouts="row_major")
