"""The plain kernels themselves, with inference and every dtype that NumPy has."""

import kernels
from kernels import COMPLEX, FLOATS, INTEGERS


class Conv(kernels.Conv):
    DTYPES = FLOATS
    INFERS = True


class ConvTranspose(kernels.ConvTranspose):
    DTYPES = FLOATS
    INFERS = True


class MaxPool(kernels.MaxPool):
    DTYPES = FLOATS + INTEGERS
    INFERS = True


class AvgPool(kernels.AvgPool):
    DTYPES = FLOATS
    INFERS = True


class AdaptiveAvgPool(kernels.AdaptiveAvgPool):
    DTYPES = FLOATS
    INFERS = True


class Concat(kernels.Concat):
    DTYPES = FLOATS + INTEGERS + COMPLEX
    INFERS = UNKNOWN_SIZES = True


class Stack(kernels.Stack):
    DTYPES = FLOATS + INTEGERS + COMPLEX
    INFERS = UNKNOWN_SIZES = True


class Reshape(kernels.Reshape):
    DTYPES = FLOATS + INTEGERS + COMPLEX
    INFERS = True


class IndexSelect(kernels.IndexSelect):
    DTYPES = FLOATS + INTEGERS + COMPLEX
    INFERS = True


class ReflectionPad(kernels.ReflectionPad):
    DTYPES = FLOATS + INTEGERS + COMPLEX
    INFERS = True


class Gemm(kernels.Gemm):
    DTYPES = FLOATS
    INFERS = UNKNOWN_SIZES = True


class Dot(kernels.Dot):
    DTYPES = FLOATS + COMPLEX
    INFERS = True


class Inverse(kernels.Inverse):
    DTYPES = ["f32", "f64", *COMPLEX]
    INFERS = True


class Eigh(kernels.Eigh):
    DTYPES = ["f32", "f64", *COMPLEX]
    INFERS = True


class Activation(kernels.Activation):
    DTYPES = FLOATS
    INFERS = True


class Abs(kernels.Abs):
    DTYPES = FLOATS + INTEGERS + COMPLEX
    INFERS = True


class Bernoulli(kernels.Bernoulli):
    DTYPES = FLOATS
    INFERS = True


class ReduceMax(kernels.ReduceMax):
    DTYPES = FLOATS + INTEGERS
    INFERS = True


class ReduceMin(kernels.ReduceMin):
    DTYPES = FLOATS + INTEGERS
    INFERS = True


class VarMean(kernels.VarMean):
    DTYPES = FLOATS + COMPLEX
    INFERS = True
