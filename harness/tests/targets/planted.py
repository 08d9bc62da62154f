"""NumPy kernels with the faults that the variable FAULTS names planted in them."""

import ctypes
import math
import os

import numpy as np

FAULTS = os.environ.get("FAULTS", "").split(",")
OPS = ["conv", "max_pool", "avg_pool", "concat"]
DTYPES = ["f32", "f64", "f16"]
VALIDATES = False


def windows(attrs, sizes, kernel):
    """For each axis: (output size, stride, dilation, begin pad, end pad)."""
    n = len(sizes)
    mode = attrs.get("auto_pad", "NOTSET").upper()
    pads = attrs.get("pads", [0] * 2 * n)
    for i, (size, taps) in enumerate(zip(sizes, kernel)):
        stride, dilation = attrs.get("strides", [1] * n)[i], attrs.get("dilations", [1] * n)[i]
        extent, begin, end = dilation * (taps - 1) + 1, pads[i], pads[n + i]
        if mode.startswith("SAME"):
            total = max(0, (size - 1) // stride * stride + extent - size)
            odd_at_end = mode == "SAME_UPPER" or "same_lower" in FAULTS
            begin = total // 2 if odd_at_end else total - total // 2
            end = total - begin
        count = (size + begin + end - extent) // stride + 1
        if attrs.get("ceil_mode") and mode == "NOTSET":
            count = -((extent - size - begin - end) // stride) + 1
            if (count - 1) * stride >= size + begin and "last_window" not in FAULTS:
                count -= 1
        yield count, stride, 1 if "dilation" in FAULTS else dilation, begin, end


def gather(x, axes, kernel, outside):
    """[N, C, output..., kernel...] of X's values, with `outside` for the padding."""
    n = len(axes)
    index, inside = [], True
    for i, ((count, stride, dilation, begin, _), taps) in enumerate(zip(axes, kernel)):
        places = np.arange(count)[:, None] * stride + np.arange(taps) * dilation - begin
        places = places.reshape(
            [count if a == i else taps if a == n + i else 1 for a in range(2 * n)]
        )
        inside = inside & (places >= 0) & (places < x.shape[2 + i])
        index.append(places.clip(0, x.shape[2 + i] - 1))
    return np.where(inside, x[(slice(None), slice(None), *index)], outside), inside


def conv(attrs, x, w, bias=None):
    kernel, group = w.shape[2:], attrs.get("group", 1)
    if max(kernel) * max(x.shape[2:]) > 1 << 22:
        raise NotImplementedError("too large to gather")
    if "tf32" in FAULTS and x.dtype == np.float32:
        x, w = ((np.array(a).view(np.uint32) & 0xFFFFE000).view(np.float32) for a in (x, w))
    if "weight_strides" in FAULTS:
        w = np.array(w, order="K").ravel(order="K").reshape(w.shape)
    axes = list(windows(attrs, x.shape[2:], kernel))
    patches, _ = gather(x.astype(np.float64), axes, kernel, 0)
    sizes, channels, taps = [axis[0] for axis in axes], w.shape[1], math.prod(kernel)
    patches = patches.reshape(len(x), group, channels, math.prod(sizes), taps)
    weights = w.astype(np.float64).reshape(group, -1, channels, taps)
    if "channel_tail" in FAULTS and channels > 8:
        weights[:, :, channels // 8 * 8 :] = 0
    y = np.einsum("ngcpk,gmck->ngmp", patches, weights).reshape(len(x), len(w), *sizes)
    if bias is not None:
        bias = np.tile(bias[: len(w) // group], group) if "group_bias" in FAULTS else bias
        y += bias.reshape(-1, *[1] * len(kernel))
    if "batch" in FAULTS and len(x) > 2:
        y[-1] = y[0]
    return [y.astype(np.float64 if "dtype" in FAULTS else x.dtype)]


def pool(op, attrs, x):
    kernel = attrs["kernel_shape"]
    if attrs.get("return_indices") or max(kernel) * max(x.shape[2:]) > 1 << 22:
        raise NotImplementedError("no indices, and nothing too large to gather")
    axes = list(windows(attrs, x.shape[2:], kernel))
    taps = tuple(range(-len(kernel), 0))
    if op == "max_pool":
        patches, _ = gather(
            x, axes, kernel, x.dtype.type(0 if "zero_padding" in FAULTS else -np.inf)
        )
        return [(np.fmax if "nan" in FAULTS else np.maximum).reduce(patches, taps)]
    patches, inside = gather(x.astype(np.float64), axes, kernel, 0)
    if attrs.get("count_include_pad"):
        padded = [size + axis[3] + axis[4] for size, axis in zip(x.shape[2:], axes)]
        shifted = [(*axis[:3], 0, 0) for axis in axes]
        _, inside = gather(np.broadcast_to(0.0, (1, 1, *padded)), shifted, kernel, 0)
        inside = inside | ("overhang" in FAULTS)
    total = patches.astype(x.dtype).cumsum(-1)[..., -1:] if "narrow_sum" in FAULTS else patches
    divisor = attrs.get("divisor_override") or inside.sum(taps)
    return [(total.sum(taps, np.float64) / divisor).astype(x.dtype)]


def concat(attrs, *inputs):
    axis = attrs["axis"]
    if "crash" in FAULTS and len(inputs) > 2:
        ctypes.string_at(0)
    if "negative_axis" in FAULTS and axis < 0:
        raise ValueError("the axis is negative")
    result = np.concatenate(inputs, axis)
    if "unwritten" in FAULTS and result.size > 20:
        partial = np.empty(result.size, result.dtype)
        partial[:-1] = result.ravel()[:-1]
        result = partial.reshape(result.shape)
    if "scribble" in FAULTS and len(inputs) > 1:
        inputs[1][...] = 0
    if "print" in FAULTS:
        print("\0" * 5000, flush=True)
        os.write(1, b"noise\n")
    return [result]


def run(op, attrs, inputs):
    if op == "concat":
        return concat(attrs, *inputs)
    x = inputs[0]
    rank = inputs[1].ndim if op == "conv" else len(attrs["kernel_shape"]) + 2
    batched = x if x.ndim == rank else x[None]
    with np.errstate(all="ignore"):
        outputs = conv(attrs, batched, *inputs[1:]) if op == "conv" else pool(op, attrs, batched)
    return outputs if x.ndim == rank else [outputs[0][0]]
