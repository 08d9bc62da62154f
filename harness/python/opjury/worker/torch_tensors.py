"""Tensors as PyTorch's, on the CPU or copied to a GPU. Imported only for a target that asks."""

from __future__ import annotations

import mmap
from typing import Any

import torch

from .channel import Message
from .declaration import DeclarationError
from .tensors import DTYPE_NAMES, DeviceFault, MakeTensors, MalformedAnswer, matches, span

DTYPES = {name: getattr(torch, full) for name, full in DTYPE_NAMES.items()}
NAMES = {dtype: name for name, dtype in DTYPES.items()}


class TorchTensors:
    def __init__(self, memory: mmap.mmap, device: str) -> None:
        self._memory = memory
        self._device = device
        self._mirrors: dict[int, tuple[Any, Any]] = {}  # by offset

    def _flat(self, place: Message) -> Any:
        dtype, count = DTYPES[place["dtype"]], span(place)
        if count == 0:
            return torch.empty(0, dtype=dtype)
        return torch.frombuffer(self._memory, dtype=dtype, count=count, offset=place["offset"])

    def view(self, place: Message) -> Any:
        flat = self._flat(place)
        if self._device != "cpu":
            # The gaps go too, so that a read or write of one shows as it does on the CPU.
            if place["offset"] not in self._mirrors:
                self._mirrors[place["offset"]] = flat, flat.to(self._device)
            flat = self._mirrors[place["offset"]][1]
        return flat.as_strided(place["shape"], place["strides"])

    def wait(self) -> None:
        if self._device != "cpu":
            try:
                torch.cuda.synchronize()
            except RuntimeError as error:
                raise DeviceFault(str(error)) from error

    def write_back(self) -> None:
        for host, device in self._mirrors.values():
            host.copy_(device)

    def hand_back(self, result: Any, place: Message | None) -> Message:
        if not isinstance(result, torch.Tensor) or result.dtype not in NAMES:
            what = getattr(result, "dtype", "no dtype")
            raise MalformedAnswer(f"an output of type {type(result).__name__}, with {what}")
        description = {
            "dtype": NAMES[result.dtype],
            "shape": list(result.shape),
            "strides": list(result.stride()),
        }
        if place and matches(description, place):
            self._flat(place).view(place["shape"]).copy_(result.detach())
        return description


def torch_tensors(device: str) -> MakeTensors:
    """A variant named "cuda" gets CUDA tensors, whatever `device` the others get."""
    if device == "cuda" and not torch.cuda.is_available():
        raise DeclarationError('DEVICE is "cuda", and this PyTorch finds no GPU')
    return lambda memory, variant: TorchTensors(memory, "cuda" if variant == "cuda" else device)
