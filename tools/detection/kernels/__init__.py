"""A plain, correct kernel for each operator. Faults and unusual kernels derive from them."""

from .algebra import Dot, Eigh, Gemm, Inverse, Matmul, MatmulGrad
from .attention import Attention, AttentionGrad, Running
from .base import ALL_FLOATS, COMPLEX, FLOATS, HALVES, INTEGERS, Array, Kernel, Shape, rounded
from .convolutions import Conv, ConvTranspose
from .copies import Concat, IndexSelect, ReflectionPad, Reshape, Stack
from .elementwise import Abs, Activation, Bernoulli
from .norms import LayerNorm, LayerNormGrad, Norm, RmsNorm, RmsNormGrad
from .pools import AdaptiveAvgPool, AvgPool, MaxPool
from .quantised import PairSums, QlinearConv, QlinearMatmul
from .reductions import ReduceMax, ReduceMin, VarMean
from .softmax import Softmax, SoftmaxGrad
from .spatial_gradients import (
    AdaptiveAvgPoolGrad,
    AvgPoolGrad,
    ConvGrad,
    ConvTransposeGrad,
    MaxPoolGrad,
    SpatialGrad,
)
from .windows import Axis

__all__ = [
    "ALL_FLOATS", "COMPLEX", "FLOATS", "HALVES", "INTEGERS", "Abs", "Activation", "AdaptiveAvgPool",
    "AdaptiveAvgPoolGrad", "Array", "Attention", "AttentionGrad", "AvgPool", "AvgPoolGrad", "Axis",
    "Bernoulli", "Concat", "Conv", "ConvGrad", "ConvTranspose", "ConvTransposeGrad", "Dot", "Eigh",
    "Gemm", "IndexSelect", "Inverse", "Kernel", "LayerNorm", "LayerNormGrad", "Matmul",
    "MatmulGrad", "MaxPool", "MaxPoolGrad", "Norm", "PairSums", "QlinearConv", "QlinearMatmul",
    "ReduceMax", "ReduceMin", "ReflectionPad", "Reshape", "RmsNorm", "RmsNormGrad", "Running",
    "Shape", "Softmax", "SoftmaxGrad", "SpatialGrad", "Stack", "VarMean", "rounded",
]  # fmt: skip
