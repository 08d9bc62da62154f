"""Looks for the mistakes in a target's file that a run would hide, or blame on its kernels."""

from __future__ import annotations

import ast
import difflib
import inspect
from pathlib import Path
from types import ModuleType

from .channel import Message
from .declaration import DeclarationError

_SETTINGS = """OPS DTYPES RANKS LAYOUTS VALIDATES VARIANTS PRECISION VERSION TAKES_OUT UNKNOWN_SIZES
BF16 TENSORS DEVICE CONTRACT ATTRS""".split()
_FUNCTIONS = ["run", "infer", "set_threads"]
_KEYWORDS = {"run": {"variant": "VARIANTS", "out": "TAKES_OUT"}, "infer": {"out": "TAKES_OUT"}}
# Many files have one of these for a purpose of their own.
_EVERYDAY_NAMES = {"attr", "attrs", "device", "dtype", "layout", "op", "rank", "variant", "version"}
# Two swapped letters in LAYOUTS are just above it, and VARIANCE for VARIANTS just below.
_LEAST_LIKENESS = 0.82


def _unread_names(module: ModuleType) -> set[str]:
    """Those that the file defines and never uses, which can only be meant for someone else."""
    defined: set[str] = set()
    read: set[str] = set()
    for node in ast.walk(ast.parse(Path(inspect.getfile(module)).read_bytes())):
        if isinstance(node, ast.FunctionDef):
            defined.add(node.name)
        elif isinstance(node, ast.Name):
            (defined if isinstance(node.ctx, ast.Store) else read).add(node.id)
    return (defined - read) & vars(module).keys()


def _is_misspelling(name: str, real: str) -> bool:
    if name in _EVERYDAY_NAMES or name[:1].lower() != real[0].lower():
        return False
    stems = [word.lower().replace("_", "").removesuffix("s") for word in (name, real)]
    return difflib.SequenceMatcher(None, stems[0], stems[1]).ratio() >= _LEAST_LIKENESS


def check_spelling(module: ModuleType) -> None:
    suspects = [
        (name, real)
        for real in _SETTINGS + _FUNCTIONS
        if not hasattr(module, real)
        for name, value in vars(module).items()
        if _is_misspelling(name, real)
        if (
            callable(value)
            if real in _FUNCTIONS
            else isinstance(value, (int, str, list, tuple, set, range))
        )
    ]
    unread = _unread_names(module) if suspects else set()
    for name, real in suspects:
        if name in unread:
            raise DeclarationError(
                f"it defines {name}, which nothing reads; did you mean {real}? "
                "If not, start the name with an underscore"
            )


def _check_call(
    module: ModuleType, name: str, positional: list[str], keywords: dict[str, str]
) -> None:
    """Each of `keywords` comes with the declaration that asks for it."""
    try:
        # A decorator may pass other arguments than it gets.
        signature = inspect.signature(getattr(module, name), follow_wrapped=False)
    except (AttributeError, TypeError, ValueError):
        return
    try:
        signature.bind(*positional, **keywords)
    except TypeError as error:
        hint = f"write it as def {name}({', '.join([*positional, *keywords])})"
        if keywords:
            hint += f", since the file sets {' and '.join(keywords.values())}"
        for keyword, setting in _KEYWORDS.get(name, {}).items():
            if keyword in signature.parameters and keyword not in keywords:
                hint += f", or set {setting} to get {keyword}"
        raise DeclarationError(f"{name} has the wrong parameters ({error}); {hint}") from error


def check_parameters(module: ModuleType, declared: Message) -> None:
    for name, optional in _KEYWORDS.items():
        keywords = {key: setting for key, setting in optional.items() if declared[setting.lower()]}
        _check_call(module, name, ["op", "attrs", "inputs"], keywords)
    _check_call(module, "set_threads", ["count"], {})
