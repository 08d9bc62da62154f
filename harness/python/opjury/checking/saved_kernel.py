"""How a finding names its kernel, for `opjury replay` to load: FILE.py:NAME, or a pickle."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..worker.arena import Arena
from ..worker.declaration import DeclarationError, load_module
from ..worker.server import Answerer
from .kernel_worker import kernel_worker
from .triton_interpreter import mend_interpreter


def shortest_path(path: str | Path) -> Path:
    whole = Path(path).absolute()
    return whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole


def target_for(kernel: Callable[..., Any], pickle_file: Path) -> str:
    """Importing a script would run its check again, and a module may need its package."""
    module = sys.modules.get(getattr(kernel, "__module__", ""))
    name, file = getattr(kernel, "__name__", ""), getattr(module, "__file__", None) or ""
    is_plain_file = module and module.__name__ != "__main__" and not module.__package__
    if is_plain_file and file.endswith(".py") and getattr(module, name, None) is kernel:
        return f"{shortest_path(file)}:{name}"
    return str(pickle_file)


def load_saved_kernel(target: str, arena: Arena) -> Answerer:
    if target.lower().endswith(".pkl"):
        from .pickling import unpickled

        kernel, choices = unpickled(Path(target).read_bytes())
        return kernel_worker(kernel, choices, arena)
    file, _, name = target.rpartition(":")
    sys.path.insert(0, os.getcwd())
    mend_interpreter()
    module = load_module(file)
    if not callable(getattr(module, name, None)):
        raise DeclarationError(f"{file} has no function {name!r}")
    return kernel_worker(getattr(module, name), {}, arena)
