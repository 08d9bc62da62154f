"""Tensors as NumPy arrays."""

from __future__ import annotations

import functools
import importlib
import mmap
from collections.abc import Callable
from typing import Any

import numpy as np

from .channel import Message
from .tensors import DTYPE_NAMES, MakeTensors, MalformedAnswer, matches, span

Array = Any

# The harness's pattern for output that is not yet written: a signalling NaN.
POISON = {2: 0x7DA5, 4: 0x7FA5A5A5, 8: 0x7FF5A5A5A5A5A5A5}
INTEGER_POISON = 0x95
NOT_IN_NUMPY = ("bf16", "f8e4m3", "f8e5m2")


def poison_empty_arrays() -> None:
    """Makes `np.empty` give poison, so that an unwritten output is seen as one, every time."""

    def poisoning(create: Callable[..., Array]) -> Callable[..., Array]:
        @functools.wraps(create)
        def create_poisoned(*args: Any, **kwargs: Any) -> Array:
            array = create(*args, **kwargs)
            dtype = array.dtype
            if type(array) is np.ndarray and dtype.kind in "iufc":
                flat = array.ravel(order="K")
                part = dtype.itemsize // (2 if dtype.kind == "c" else 1)
                if dtype.kind in "iu":
                    flat.view("u1")[:] = INTEGER_POISON
                elif part in POISON:
                    flat.view(f"u{part}")[:] = POISON[part]
            return array

        return create_poisoned

    for name in ("empty", "empty_like"):
        setattr(np, name, poisoning(getattr(np, name)))


def _round_to_bf16(values: Array) -> Array:
    bits = np.asarray(values, np.float32).view(np.uint32).astype(np.uint64)
    rounded = (bits + 0x7FFF + (bits >> np.uint64(16) & np.uint64(1))).astype(np.uint64)
    return np.where(np.isnan(values), 0x7FC0, rounded >> np.uint64(16)).astype(np.uint16)


class NumpyTensors:
    def __init__(self, memory: mmap.mmap, dtypes: dict[str, Any], widens_bf16: bool) -> None:
        self._memory = memory
        self._dtypes = dtypes
        self._widens_bf16 = widens_bf16
        self._widened: dict[int, tuple[Array, Array]] = {}  # by offset

    def _array(self, place: Message, dtype: Any, memory: Any, offset: int) -> Array:
        size = dtype.itemsize
        strides = [step * size for step in place["strides"]]
        return np.ndarray(place["shape"], dtype, memory, offset, strides)

    def view(self, place: Message) -> Array:
        dtype = self._dtypes.get(place["dtype"])
        if dtype is None:
            raise NotImplementedError('NumPy has no bf16: declare BF16 = "float32" to get it')
        widens = self._widens_bf16 and place["dtype"] == "bf16"
        if 0 in place["shape"]:
            # NumPy's einsum reads the first element of some empty arrays, and multiplies by it.
            zero = np.zeros(1, np.float32 if widens else dtype)
            return self._array(place, zero.dtype, zero, 0)
        if not widens:
            return self._array(place, dtype, self._memory, place["offset"])
        if place["offset"] not in self._widened:
            stored = np.ndarray(span(place), np.uint16, self._memory, place["offset"])
            wide = (stored.astype(np.uint32) << 16).view(np.float32)
            self._widened[place["offset"]] = stored, wide
        wide = self._widened[place["offset"]][1]
        return self._array(place, wide.dtype, wide, 0)

    def wait(self) -> None:
        """NumPy's work is done when it returns."""

    def write_back(self) -> None:
        for stored, wide in self._widened.values():
            changed = wide.view(np.uint32) != stored.astype(np.uint32) << 16
            stored[changed] = _round_to_bf16(wide[changed])

    def hand_back(self, result: Any, place: Message | None) -> Message:
        array = np.asarray(result)
        native = array.dtype.newbyteorder("=") if not array.dtype.isnative else array.dtype
        name = next((name for name, dtype in self._dtypes.items() if dtype == native), None)
        if name is None:
            raise MalformedAnswer(f"an output of dtype {array.dtype} ({type(result).__name__})")
        size = array.itemsize
        description = {
            "dtype": name,
            "shape": list(array.shape),
            "strides": [step // size for step in array.strides],
        }
        if self._widens_bf16 and name == "f32" and place and place["dtype"] == "bf16":
            description["dtype"] = name = "bf16"
            array = _round_to_bf16(array)
        if place and matches(description, place):
            self._array(place, self._dtypes[name], self._memory, place["offset"])[...] = array
        return description


def numpy_tensors(bf16: str | None) -> MakeTensors:
    """`bf16` is how the target has declared that arrays carry that dtype."""
    dtypes: dict[str, Any] = {
        name: np.dtype(full) for name, full in DTYPE_NAMES.items() if name not in NOT_IN_NUMPY
    }
    if bf16 == "ml_dtypes":
        dtypes["bf16"] = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
    elif bf16:
        dtypes["bf16"] = np.dtype(np.uint16)
    return lambda memory, variant: NumpyTensors(memory, dtypes, bf16 == "float32")
