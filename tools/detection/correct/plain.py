"""The plain kernels themselves, with inference and most dtypes."""

import kernels
from kernels import ALL_FLOATS, COMPLEX, FLOATS, INTEGERS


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


class Matmul(kernels.Matmul):
    DTYPES = ALL_FLOATS
    INFERS = True


class Softmax(kernels.Softmax):
    DTYPES = ALL_FLOATS
    INFERS = True


class LayerNorm(kernels.LayerNorm):
    DTYPES = ALL_FLOATS
    INFERS = True


class RmsNorm(kernels.RmsNorm):
    DTYPES = ALL_FLOATS
    INFERS = True


class Attention(kernels.Attention):
    DTYPES = ALL_FLOATS
    INFERS = True


class QlinearConv(kernels.QlinearConv):
    INFERS = True


class QlinearMatmul(kernels.QlinearMatmul):
    INFERS = True


class ConvGrad(kernels.ConvGrad):
    DTYPES = ALL_FLOATS
    INFERS = True


class ConvTransposeGrad(kernels.ConvTransposeGrad):
    DTYPES = ALL_FLOATS
    INFERS = True


class MaxPoolGrad(kernels.MaxPoolGrad):
    DTYPES = ALL_FLOATS
    INFERS = True


class AvgPoolGrad(kernels.AvgPoolGrad):
    DTYPES = ALL_FLOATS
    INFERS = True


class AdaptiveAvgPoolGrad(kernels.AdaptiveAvgPoolGrad):
    DTYPES = ALL_FLOATS
    INFERS = True


class MatmulGrad(kernels.MatmulGrad):
    DTYPES = ALL_FLOATS
    INFERS = True


class SoftmaxGrad(kernels.SoftmaxGrad):
    DTYPES = ALL_FLOATS
    INFERS = True


class LayerNormGrad(kernels.LayerNormGrad):
    DTYPES = ALL_FLOATS
    INFERS = True


class RmsNormGrad(kernels.RmsNormGrad):
    DTYPES = ALL_FLOATS
    INFERS = True


class AttentionGrad(kernels.AttentionGrad):
    DTYPES = ALL_FLOATS
    INFERS = True
