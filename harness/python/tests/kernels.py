"""References and kernels that several tests use."""

import torch

RMS_INPUTS = {"x": "... D", "w": "D", "eps": [1e-5, 1e-6]}


def rms_norm(x, w, eps):
    h = x.float()
    return (h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + eps) * w).to(x.dtype)


def rms_norm_of_one_block(x, w, eps):
    h = x.float()
    mean = h[..., :1024].pow(2).sum(-1, keepdim=True) / h.shape[-1]
    return (h * torch.rsqrt(mean + eps) * w).to(x.dtype)


def double(x):
    return x * 2
