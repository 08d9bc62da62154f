"""Gated activations: SwiGLU and GeGLU."""

import math

import torch
import torch.nn.functional as F
from differentiable import Differentiable, Values
from entry import F32, HALVES, Operation
from tiling import fast_exp, fast_sigmoid, masked_store, rounded
from torch import Tensor

GELU_SCALE = math.sqrt(2 / math.pi)
GELU_CUBIC = 0.044715


def swiglu(gate: Tensor, up: Tensor) -> Tensor:
    return F.silu(gate) * up


def geglu(gate: Tensor, up: Tensor) -> Tensor:
    return (F.gelu(gate.float(), approximate="tanh") * up.float()).to(gate.dtype)


def silu_slope(x: Tensor, sigmoid: Tensor) -> Tensor:
    return sigmoid * (1 + x * (1 - sigmoid))


class SwiGlu(Differentiable):
    def activate(self, x: Tensor) -> Tensor:
        return x * fast_sigmoid(x)

    def slope(self, x: Tensor) -> Tensor:
        return silu_slope(x, fast_sigmoid(x))

    def store(self, y: Tensor) -> Tensor:
        return y

    def forward(self, gate: Tensor, up: Tensor) -> Values:
        y = rounded(self.activate(gate.float()), gate.dtype) * up.float()
        return self.store(y.to(gate.dtype)), gate, up

    def backward(self, grad: Tensor, gate: Tensor, up: Tensor) -> Values:
        dy, x = grad.float(), gate.float()
        return (dy * up.float() * self.slope(x)).to(up.dtype), (dy * self.activate(x)).to(up.dtype)


class SigmoidFromQuotient(SwiGlu):
    """The backward pass recovers the sigmoid as silu(x) / x, which is NaN at 0."""

    def slope(self, x: Tensor) -> Tensor:
        return silu_slope(x, self.activate(x) / x)


class VectorTailUnwritten(SwiGlu):
    """Rows wider than 1024 are stored eight elements at a time, with no loop for the rest."""

    def store(self, y: Tensor) -> Tensor:
        width = y.shape[-1]
        return masked_store(y, torch.arange(width) < width // 8 * 8) if width > 1024 else y


class GeGlu(SwiGlu):
    def tanh_for_slope(self, inner: Tensor) -> Tensor:
        return inner.tanh()

    def activate(self, x: Tensor) -> Tensor:
        return 0.5 * x * (1 + torch.tanh(GELU_SCALE * x * (1 + GELU_CUBIC * x * x)))

    def slope(self, x: Tensor) -> Tensor:
        tanh = self.tanh_for_slope(GELU_SCALE * x * (1 + GELU_CUBIC * x * x))
        return 0.5 * (1 + tanh + x * (1 - tanh * tanh) * GELU_SCALE * (1 + 3 * GELU_CUBIC * x * x))


class TanhOverflows(GeGlu):
    """The backward pass takes tanh as (e - 1) / (e + 1), which is NaN for gates above 10."""

    def tanh_for_slope(self, inner: Tensor) -> Tensor:
        e = fast_exp(2 * inner)
        return (e - 1) / (e + 1)


SWIGLU = Operation(swiglu, {"gate": "... D", "up": "... D"})
GEGLU = Operation(geglu, SWIGLU.inputs)

ENTRIES = [
    SWIGLU.correct("swiglu", SwiGlu(), HALVES, grad=True),
    GEGLU.correct("geglu", GeGlu(), F32, grad=True),
    SWIGLU.faulty("swiglu_sigmoid_from_quotient", SigmoidFromQuotient(), HALVES, grad=True),
    SWIGLU.faulty("swiglu_vector_tail_unwritten", VectorTailUnwritten(), HALVES),
    GEGLU.faulty("geglu_tanh_overflows", TanhOverflows(), F32, grad=True),
]
