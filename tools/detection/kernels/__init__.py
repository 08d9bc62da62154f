"""A plain, correct kernel for each operator. Faults and unusual kernels derive from them."""

from .algebra import Dot, Eigh, Gemm, Inverse
from .base import COMPLEX, FLOATS, INTEGERS, Array, Kernel, Shape
from .convolutions import Conv, ConvTranspose
from .copies import Concat, IndexSelect, ReflectionPad, Reshape, Stack
from .elementwise import Abs, Activation, Bernoulli
from .pools import AdaptiveAvgPool, AvgPool, MaxPool
from .reductions import ReduceMax, ReduceMin, VarMean
from .windows import Axis

__all__ = [
    "COMPLEX", "FLOATS", "INTEGERS", "Abs", "Activation", "AdaptiveAvgPool", "Array", "AvgPool",
    "Axis", "Bernoulli", "Concat", "Conv", "ConvTranspose", "Dot", "Eigh", "Gemm", "IndexSelect",
    "Inverse", "Kernel", "MaxPool", "ReduceMax", "ReduceMin", "ReflectionPad", "Reshape", "Shape",
    "Stack", "VarMean",
]  # fmt: skip
