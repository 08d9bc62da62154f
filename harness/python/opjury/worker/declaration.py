"""Loads a target's file, and reads what it declares."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

from .channel import Message


class DeclarationError(Exception):
    """A module-level name has a value that makes no sense."""


def load_module(path: str) -> ModuleType:
    file = Path(path).absolute()
    # So that it can import its siblings.
    sys.path.insert(0, str(file.parent))
    sys.argv[:] = [path]
    name = file.stem if file.stem not in sys.modules else f"opjury_target_{file.stem}"
    spec = importlib.util.spec_from_file_location(name, file)
    if spec is None:
        raise DeclarationError("its name must end in .py")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # Cached bytecode would hide an edit that keeps the file's size, within the same second.
    exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
    return module


def _items(module: ModuleType, name: str, kind: type, example: str) -> list[Any]:
    value = getattr(module, name, [])
    if isinstance(value, kind):
        return [value]
    items = list(value) if isinstance(value, Iterable) else [None]
    if not all(isinstance(item, kind) for item in items):
        raise DeclarationError(f"{name} is {value!r}; write it like {name} = {example}")
    return items


def choice(module: ModuleType, name: str, choices: tuple[str | None, ...]) -> str | None:
    """A declaration with a few possible values, of which the first is the default."""
    value: str | None = getattr(module, name, choices[0])
    if value not in choices:
        names = ", ".join(repr(option) for option in choices if option)
        raise DeclarationError(f"{name} is {value!r}; it must be one of {names}")
    return value


def _flag(module: ModuleType, name: str, default: bool) -> bool:
    value = getattr(module, name, default)
    if isinstance(value, str):
        raise DeclarationError(f"{name} is the text {value!r}; write True or False, without quotes")
    return bool(value)


def greeting(module: ModuleType) -> Message:
    for name, example in (("OPS", '["conv"]'), ("DTYPES", '["f32"]')):
        if not hasattr(module, name):
            raise DeclarationError(f"it has no {name}; add a line such as {name} = {example}")
    return {
        "ops": _items(module, "OPS", str, '["conv"]'),
        "dtypes": _items(module, "DTYPES", str, '["f32"]'),
        "ranks": _items(module, "RANKS", int, "[4]"),
        "layouts": _items(module, "LAYOUTS", str, '["channels_last"]'),
        "variants": _items(module, "VARIANTS", str, '["direct", "im2col"]'),
        "version": str(getattr(module, "VERSION", "")),
        "precision": str(getattr(module, "PRECISION", "")),
        "contract": ", ".join(_items(module, "CONTRACT", str, '"overread=16, strides<=4"')),
        # Many files have an ATTRS of their own, which is no text.
        "resolves": isinstance(getattr(module, "ATTRS", None), str)
        and choice(module, "ATTRS", ("written", "resolved")) == "resolved",
        "runs": callable(getattr(module, "run", None)),
        "infers": callable(getattr(module, "infer", None)),
        "validates": _flag(module, "VALIDATES", True),
        "unknown_sizes": bool(getattr(module, "UNKNOWN_SIZES", False)),
        "infers_completely": getattr(module, "UNKNOWN_SIZES", False) == "complete",
        "takes_out": _flag(module, "TAKES_OUT", False),
    }
