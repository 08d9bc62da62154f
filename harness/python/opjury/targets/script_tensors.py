"""The source that makes a case's tensors, with their strides, in NumPy or in PyTorch."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from opjury.targets.case_call import BOOL, Spec
from opjury.targets.script_numbers import FLOAT_FORMATS, list_source
from opjury.worker.tensors import DTYPE_NAMES

_ELEMENT_BYTES = {"f16": 2, "bf16": 2, "f32": 4, "i32": 4, "i8": 1, "u8": 1, BOOL: 1, "c128": 16}


def dense_strides(shape: Sequence[int]) -> list[int]:
    return [math.prod(max(size, 1) for size in shape[axis + 1 :]) for axis in range(len(shape))]


def strides_of(spec: Spec) -> list[int]:
    return dense_strides(spec.sizes) if spec.strides is None else list(spec.strides)


def element_offsets(spec: Spec) -> list[int]:
    """Where each element lies, in logical order."""
    offsets = [] if 0 in spec.sizes else [0]
    for size, stride in zip(spec.sizes, strides_of(spec)):
        offsets = [offset + i * stride for offset in offsets for i in range(size)]
    return offsets


@dataclass(frozen=True)
class Placement:
    """What lies around a tensor's elements, where the fault depends on it."""

    margin: int = 0  # elements of filler on both sides
    guard: str | None = None  # "end" or "start"
    guard_gap: int = 0


class ArrayLibrary(ABC):
    @abstractmethod
    def dtype(self, dtype: str) -> str: ...

    @abstractmethod
    def array(self, values: Sequence[Any], dtype: str) -> str: ...

    @abstractmethod
    def full(self, length: int, value: object, dtype: str) -> str: ...

    @abstractmethod
    def over_buffer(self, buffer: str, dtype: str) -> str: ...

    @abstractmethod
    def view(self, storage: str, spec: Spec, start: int) -> str: ...

    @abstractmethod
    def to_numpy(self, tensor: str, dtype: str) -> str:
        """An array on which NumPy can compute."""

    def element_bytes(self, dtype: str) -> int:
        return _ELEMENT_BYTES.get(dtype, 8)

    def tensor(self, name: str, spec: Spec, values: Sequence[Any] | None, place: Placement) -> str:
        """Defines `name`, and `name_storage` unless it is plain. No `values`: an output buffer."""
        dtype, storage = spec.dtype, f"{name}_storage"
        if values is not None and place == Placement() and spec.strides is None:
            shape = "" if spec.rank == 1 else f".reshape({spec.sizes})"
            return f"{name} = {self.array(values, dtype)}{shape}"
        offsets = [place.margin + offset for offset in element_offsets(spec)]
        length = max(offsets, default=place.margin) + 1 + place.margin
        filler = math.nan if dtype in FLOAT_FORMATS else 1 if dtype == BOOL else 99
        held = dict(zip(offsets, values or ()))
        if held and length <= 2 * len(held) + 8:
            contents = self.array([held.get(i, filler) for i in range(length)], dtype)
            held = {}
        else:
            contents = self.full(length, filler, dtype)
        lines = [f"{storage} = {contents}"]
        if place.guard:
            size, gap = (self.element_bytes(dtype) * count for count in (length, place.guard_gap))
            buffer = f"beside_guard_page({size}, {gap}, at_end={place.guard == 'end'})"
            lines = [f"{storage} = {self.over_buffer(buffer, dtype)}", f"{storage}[:] = {contents}"]
        if held:
            elements = self.array(list(held.values()), dtype)
            lines.append(f"{storage}[{list_source(list(held))}] = {elements}")
        # An empty tensor has its place too, right at the guard page.
        start = length if not offsets and place.guard == "end" else place.margin
        return "\n".join([*lines, f"{name} = {self.view(storage, spec, start)}"])


class NumPyArrays(ArrayLibrary):
    def dtype(self, dtype: str) -> str:
        if dtype == BOOL:
            return "np.bool_"  # NumPy 1 has no np.bool
        return f"{'ml_dtypes' if dtype == 'bf16' else 'np'}.{DTYPE_NAMES[dtype]}"

    def array(self, values: Sequence[Any], dtype: str) -> str:
        return f"np.array({list_source(values)}, {self.dtype(dtype)})"

    def full(self, length: int, value: object, dtype: str) -> str:
        return f"np.full({length}, {value}, {self.dtype(dtype)})"

    def over_buffer(self, buffer: str, dtype: str) -> str:
        return f"np.frombuffer({buffer}, {self.dtype(dtype)})"

    def view(self, storage: str, spec: Spec, start: int) -> str:
        size = self.element_bytes(spec.dtype)
        strides = [stride * size for stride in strides_of(spec)]
        return f"np.ndarray({spec.sizes}, {storage}.dtype, {storage}, {start * size}, {strides})"

    def to_numpy(self, tensor: str, dtype: str) -> str:
        return f"{tensor}.astype(np.float32)" if dtype == "bf16" else tensor


class TorchTensors(ArrayLibrary):
    def __init__(self, device: str) -> None:
        self._is_on_cpu = device == "cpu"
        self._device = "" if self._is_on_cpu else f', device="{device}"'

    def dtype(self, dtype: str) -> str:
        return f"torch.{DTYPE_NAMES[dtype]}"

    def array(self, values: Sequence[Any], dtype: str) -> str:
        return f"torch.tensor({list_source(values)}, dtype={self.dtype(dtype)}{self._device})"

    def full(self, length: int, value: object, dtype: str) -> str:
        return f"torch.full([{length}], {value}, dtype={self.dtype(dtype)}{self._device})"

    def over_buffer(self, buffer: str, dtype: str) -> str:
        return f"torch.frombuffer({buffer}, dtype={self.dtype(dtype)})"

    def view(self, storage: str, spec: Spec, start: int) -> str:
        offset = f", {start}" if start else ""
        return f"{storage}.as_strided({spec.sizes}, {strides_of(spec)}{offset})"

    def to_numpy(self, tensor: str, dtype: str) -> str:
        widened = f"{tensor}.float()" if dtype == "bf16" else tensor
        return f"{widened}.numpy()" if self._is_on_cpu else f"{widened}.cpu().numpy()"

    def meta(self, spec: Spec) -> str:
        options = f'dtype={self.dtype(spec.dtype)}, device="meta"'
        if spec.strides is None:
            return f"torch.empty({spec.sizes}, {options})"
        return f"torch.empty_strided({spec.sizes}, {list(spec.strides)}, {options})"
