"""Has Triton's interpreter compute in 16 and 8 bits as a GPU does. Exported scripts hold a copy."""

from typing import Any

import numpy as np
import torch


def around(owner: Any, name: str, wrapper: Any) -> None:
    """The wrapper gets the original method, and then its arguments."""
    original = getattr(owner, name)
    setattr(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))


def mend_bf16(interpreter: Any, tl: Any) -> None:
    """The interpreter cuts a bf16 where a GPU rounds it, and computes on its bits as an integer."""

    def is_bf16(x: Any) -> bool:
        return isinstance(x, interpreter.TensorHandle) and x.dtype.scalar == tl.bfloat16

    def widened(x: Any) -> Any:
        if not is_bf16(x):
            return x
        return interpreter.TensorHandle((x.data.astype("uint32") << 16).view("float32"), tl.float32)

    def rounded(x: Any) -> Any:
        bits = torch.tensor(x.data).bfloat16().view(torch.int16).numpy()
        return interpreter.TensorHandle(bits.view("uint16"), tl.bfloat16)

    def cast(original: Any, builder: Any, x: Any, dtype: Any) -> Any:
        if dtype.scalar == tl.bfloat16:
            return rounded(original(builder, widened(x), tl.float32))
        return original(builder, widened(x), dtype)

    def compute(original: Any, *args: Any) -> Any:
        result = original(*map(widened, args))
        return rounded(result) if any(map(is_bf16, args)) and result.data.dtype != bool else result

    def extreme(original: Any, operation: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
        if not is_bf16(x.handle):
            return original(operation, x, *args, **kwargs)
        result = original(operation, x.to(tl.float32), *args, **kwargs)
        if isinstance(result, tuple):
            return result[0].to(tl.bfloat16), result[1]
        return result.to(tl.bfloat16) if result.dtype.is_floating() else result

    def scan(original: Any, operation: Any, x: Any) -> Any:
        return operation.generic_scan([x]) if is_bf16(x.handle) else original(operation, x)

    builder = interpreter.InterpreterBuilder
    around(builder, "cast_impl", cast)
    around(builder, "create_dot", lambda original, *args: original(*map(widened, args)))
    for name in ("unary_op", "binary_op", "ternary_op", "create_fma"):
        around(builder, name, compute)
    around(interpreter.ReduceOps, "min_max", extreme)
    for name in ("cumsum", "cumprod"):
        around(interpreter.ScanOps, name, scan)


def mend_sums(interpreter: Any) -> None:
    """A GPU adds 16-bit lanes in a tree, and rounds at each level. NumPy may use f32."""

    def total(original: Any, operation: Any, x: Any) -> Any:
        if not x.dtype.is_floating() or x.dtype.primitive_bitwidth != 16:
            return original(operation, x)
        data = x.handle.data.ravel() if operation.axis is None else x.handle.data
        axis = operation.axis or 0
        while data.shape[axis] > 1:
            halves = (interpreter.TensorHandle(half, x.dtype) for half in np.split(data, 2, axis))
            data = interpreter.interpreter_builder.create_fadd(*halves).data
        shape = x.handle.data.sum(operation.axis, keepdims=operation.keep_dims).shape
        return operation.to_tensor(data.reshape(shape), x.dtype)

    around(interpreter.ReduceOps, "sum", total)


def mend_fp8(interpreter: Any, tl: Any) -> None:
    """A cast rounds to even and saturates. The interpreter's loses a carry into the exponent."""
    formats = {tl.float8e4nv: torch.float8_e4m3fn, tl.float8e5: torch.float8_e5m2}

    def cast(original: Any, builder: Any, x: Any, dtype: Any, rounding: Any) -> Any:
        if dtype.scalar not in formats or getattr(rounding, "name", "") == "RTZ":
            return original(builder, x, dtype, rounding)
        largest = torch.finfo(formats[dtype.scalar]).max
        values = torch.tensor(builder.cast_impl(x, tl.float32).data).clamp(-largest, largest)
        bits = values.to(formats[dtype.scalar]).view(torch.uint8).numpy()
        return interpreter.TensorHandle(bits, dtype.scalar)

    around(interpreter.InterpreterBuilder, "create_fp_to_fp", cast)


def mend_atomics(interpreter: Any, tl: Any) -> None:
    """Its atomics refuse a mask that has a scalar part, lack bf16, and fail where f16 overflows."""
    memory = interpreter._interpreter

    def update(
        original: Any, builder: Any, kind: Any, places: Any, x: Any, mask: Any, *more: Any
    ) -> Any:
        mask = interpreter.TensorHandle(mask.data.astype(bool), tl.int1)
        if not x.dtype.is_floating() or x.dtype.primitive_bitwidth != 16 or kind.name != "FADD":
            return original(builder, kind, places, x, mask, *more)
        old = interpreter.TensorHandle(np.zeros_like(x.data), x.dtype)
        waiting = np.broadcast_to(mask.data, places.data.shape).copy()
        while waiting.any():
            # Lanes with one address take turns.
            lanes, turn = np.flatnonzero(waiting), np.zeros_like(waiting)
            turn.flat[lanes[np.unique(places.data.flat[lanes], return_index=True)[1]]] = True
            old.data = memory.load(places.data, turn, old.data, old.data.dtype)
            memory.store(places.data, builder.create_fadd(old, x).data, turn)
            waiting &= ~turn
        return old

    around(interpreter.InterpreterBuilder, "create_atomic_rmw", update)
