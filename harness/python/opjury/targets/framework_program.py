"""A framework call as Python source: the target executes it, and a reproducer prints it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType
from typing import Any

# The import that each name in a program or a reproducer stands for.
_IMPORTS = {
    r"\bctypes\.": "import ctypes",
    r"\bfaulthandler\.": "import faulthandler",
    r"\bimportlib\.": "import importlib.util",
    r"\bmmap\.": "import mmap",
    r"\bpathlib\.": "import pathlib",
    r"\bsys\.": "import sys",
    r"\btypes\.": "import types",
    r"\btyping\.": "import typing",
    r"(?<![.\w\"])(inf|nan)\b": "from math import inf, nan",
    r"\bml_dtypes\.": "import ml_dtypes",
    r"\bnp\.": "import numpy as np",
    r"\bonnx\.": "import onnx",
    r"\bort\.": "import onnxruntime as ort",
    r"\btorch\.": "import torch",
    r"\bF\.": "import torch.nn.functional as F",
    r"\bsdpa_kernel\(": "from torch.nn.attention import SDPBackend, sdpa_kernel",
    r"\bcausal_lower_right\(": "from torch.nn.attention.bias import causal_lower_right",
    r"\b(TensorProto|helper)\.": "from onnx import TensorProto, helper",
    r"\bnumpy_helper\.": "from onnx import numpy_helper",
    r"\bReferenceEvaluator\(": "from onnx.reference import ReferenceEvaluator",
}


@dataclass(frozen=True)
class Program:
    """Reads the inputs under `Call.input_names`, and leaves its outputs under `results`."""

    call: str
    results: Sequence[str]
    # Describes the call, as in building a model. A failure here is no answer from the framework.
    preparation: str = ""
    # The framework's own work that several calls can share, as in loading that model.
    loading: str = ""


class Code(str):
    """Source text, which `literal` leaves as it is."""


def literal(value: object) -> str:
    if isinstance(value, Code):
        return value
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, str) and re.fullmatch(r"[\w.]*", value, re.ASCII):
        return f'"{value}"'
    return repr(value)


def invocation(function: str, *arguments: object, **keywords: object) -> Code:
    """The source of a call, without the keywords that are None."""
    parts = [literal(argument) for argument in arguments]
    parts += [f"{name}={literal(value)}" for name, value in keywords.items() if value is not None]
    return Code(f"{function}({', '.join(parts)})")


def imports_for(source: str) -> str:
    return "\n".join(line for pattern, line in _IMPORTS.items() if re.search(pattern, source))


@lru_cache(maxsize=256)
def _compiled(source: str) -> CodeType:
    return compile(f"{imports_for(source)}\n{source}", "<framework call>", "exec")


def execute(source: str, names: dict[str, Any]) -> None:
    exec(_compiled(source), names)


@contextmanager
def adapter_work() -> Iterator[None]:
    """Keeps the adapter's own exceptions from passing as the framework's rejection."""
    try:
        yield
    except NotImplementedError:
        raise
    except Exception as error:
        raise NotImplementedError(f"the adapter failed: {error!r}") from error


@contextmanager
def framework_work(is_declared_limit: Callable[[str], object]) -> Iterator[None]:
    """Turns an error whose message says "not implemented", in the framework's words, into that."""
    try:
        yield
    except Exception as error:
        if is_declared_limit(str(error)):
            raise NotImplementedError(str(error)) from error
        raise
