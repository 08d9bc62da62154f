"""What the two kinds of tensor that a target can ask for have in common."""

from __future__ import annotations

import mmap
from typing import Any, Protocol

from .channel import Message

DTYPE_NAMES = {
    "f64": "float64",
    "f32": "float32",
    "f16": "float16",
    "bf16": "bfloat16",
    "i64": "int64",
    "i32": "int32",
    "i8": "int8",
    "u8": "uint8",
    "c64": "complex64",
    "c128": "complex128",
    "i16": "int16",
    "bool": "bool",
    "f8e4m3": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
}


class MalformedAnswer(Exception):
    """A target returned something that is no tensor of ours. The message completes "it gave"."""


class DeviceFault(Exception):
    """A kernel left an error on the GPU, which every later call of this process would meet."""


class StrayWrite(Exception):
    """A check's kernel wrote past a tensor of its own. The harness knows this by its name."""


class Tensors(Protocol):
    """One run's tensors. A `place` has a dtype, a shape, strides and an offset in the arena."""

    def view(self, place: Message) -> Any:
        """The tensor at a place, as the target takes it."""

    def wait(self) -> None:
        """Waits for the target's work. Raises DeviceFault if that failed."""

    def write_back(self) -> None:
        """Brings what the target did to its views into the arena."""

    def hand_back(self, result: Any, place: Message | None) -> Message:
        """Describes an output and, if it has the dtype and shape of `place`, copies it there."""


class MakeTensors(Protocol):
    def __call__(self, memory: mmap.mmap, variant: str) -> Tensors: ...


def span(place: Message) -> int:
    """How many elements lie from the first to the last."""
    if 0 in place["shape"]:
        return 0
    reach: int = sum((size - 1) * step for size, step in zip(place["shape"], place["strides"]))
    return reach + 1


def matches(description: Message, place: Message) -> bool:
    return all(description[key] == place[key] for key in ("dtype", "shape"))
