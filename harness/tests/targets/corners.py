"""Right kernels that go wrong in the one corner that the variable FAULT names."""

import os

import numpy as np

threads = [1]


def tiles(size, tile):
    return -(-size // tile)


def is_square(a):
    return a.ndim >= 2 and a.shape[-1] == a.shape[-2] > 1


def is_symmetric(a):
    return is_square(a) and (a == a.swapaxes(-1, -2)).all() and np.triu(a, 1).any()


def is_diagonal(a):
    return is_square(a) and not (np.triu(a, 1).any() or np.tril(a, -1).any())


def determinants(a):
    """Of the matrices that have no extreme entries."""
    return np.linalg.det(a.astype(float)) if is_square(a) and 1e-16 < abs(a).max() < 1e16 else 1


def same_start(a, b):
    return a.ctypes.data == b.ctypes.data and a.size > 1


# Each has its operator, its dtype, and when it strikes.
FAULTS = {
    "smallest": ("gemm", "f32", lambda a, b: a.shape == b.shape == (1, 1)),
    "long_rows": ("gemm", "f32", lambda a, b: len(a) > 1 << 19 and a.shape[1] > 1),
    "tile_count": ("gemm", "f32", lambda a, b: tiles(len(a), 32) % 8 == 7 and b.shape[1] > 32),
    "threads": ("gemm", "f32", lambda a, b: threads[0] > 5 and len(a) < threads[0]),
    "zero_times_nan": ("gemm", "f32", lambda a, b: len(b) == 1 and (a == 0).any()),
    "repeated_rows": (
        "gemm",
        "f32",
        lambda a, b: len(a) > 1 and a.shape[1] > 7 and a.strides[0] and (a[0] == a[1]).all(),
    ),
    "scaled_identity": ("gemm", "f32", lambda a, b: is_diagonal(b) and b[0, 0] == b[1, 1] != 0),
    "complex_symmetric": ("inverse", "c128", lambda a: is_symmetric(a) and a.imag.any()),
    "triangular": (
        "inverse",
        "f32",
        lambda a: is_square(a) and a.shape[-1] > 2 and not np.tril(a, -1).any(),
    ),
    "tiny_determinant": ("inverse", "f32", lambda a: np.any(abs(determinants(a)) < 1e-45)),
    "tiny_argument": ("activation", "f32", lambda x: ((x < -(2**-30)) & (x > -(2**-25))).any()),
    "small_spread": (
        "var_mean",
        "f32",
        lambda x: 0 < x.astype(float).var() < 1e-11 * x.astype(float).mean() ** 2,
    ),
    "same_matrix": ("gemm", "f32", lambda a, b: a is b and a.size > 1),
    "own_transpose": ("gemm", "f32", lambda a, b: same_start(a, b) and a.shape != b.shape),
    "joined_twice": ("concat", "bf16", lambda *xs: len(xs) > 1 and same_start(xs[0], xs[-1])),
    "negative_stride": ("gemm", "f32", lambda a, b: b.strides[1] < 0),
    "in_place": ("activation", "bf16", None),
}
FAULT = os.environ["FAULT"]
IS_MENDED = "MENDED" in os.environ
OP, DTYPE, strikes = FAULTS[FAULT]
OPS, DTYPES, VALIDATES, BF16 = [OP], [DTYPE], False, "float32"
TAKES_OUT = FAULT == "in_place"
if "UNDECLARED" not in os.environ and (TAKES_OUT or FAULT == "negative_stride"):
    CONTRACT = "buffers=in_place" if TAKES_OUT else "buffers=negative_strides"


def set_threads(count):
    threads[0] = count


def answer(attrs, x, *others):
    if OP == "gemm":
        return [(x.astype(float) @ others[0].astype(float)).astype(x.dtype)]
    if OP == "inverse":
        return [np.linalg.inv(x)]
    if OP == "concat":
        return [np.concatenate([x, *others], attrs["axis"])]
    if OP == "activation" and attrs["mode"].lower() == "relu":
        return [np.array(np.maximum(x, np.zeros_like(x)))]
    if OP == "var_mean" and not attrs.get("axes") and not attrs.get("keepdims"):
        if attrs.get("correction", 1) == 1 and x.size > 1:
            wide = x.astype(float)
            return [np.array(wide.var(ddof=1), x.dtype), np.array(wide.mean(), x.dtype)]
    raise NotImplementedError


def run(op, attrs, inputs, out=None):
    with np.errstate(all="ignore"):
        if out:
            if not IS_MENDED:
                out[0][...] = 1
            out[0][...] = answer(attrs, *inputs)[0]
            return None
        outputs = answer(attrs, *inputs)
        if IS_MENDED or not (strikes and all(x.size for x in inputs) and strikes(*inputs)):
            return outputs
        if FAULT == "zero_times_nan":
            outputs[0][inputs[0][:, 0] == 0] = 0
        else:
            outputs[0][...] = 0 if FAULT == "small_spread" else 1 - 3 * outputs[0]
        return outputs
