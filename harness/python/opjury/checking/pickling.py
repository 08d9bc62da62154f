"""Takes functions to another interpreter: by name where it can import them, and else whole."""

from __future__ import annotations

import ctypes
import importlib.machinery
import inspect
import io
import linecache
import operator
import os
import pickle
import sys
from types import FunctionType
from typing import Any

import cloudpickle
import torch

from . import calling, operator_target
from .triton_interpreter import SWITCH, is_interpreting, mend_interpreter

# An exported script holds them, and runs without opjury.
cloudpickle.register_pickle_by_value(calling)
cloudpickle.register_pickle_by_value(operator_target)


def can_be_imported(module: str) -> bool:
    top = module.partition(".")[0]
    return top != "__main__" and importlib.machinery.PathFinder.find_spec(top) is not None


def _foreign(value: Any) -> Any:
    """A library of ctypes is loaded again, and its functions keep their signatures."""
    if isinstance(value, ctypes.CDLL):
        path = os.path.abspath(value._name) if "/" in (value._name or "") else value._name
        functions = {name: f for name, f in vars(value).items() if isinstance(f, value._FuncPtr)}
        return type(value), (path,), functions
    if isinstance(value, type) and issubclass(value, ctypes._Pointer):
        return ctypes.POINTER, (value._type_,)
    if isinstance(value, ctypes._CFuncPtr) and hasattr(value, "__name__"):  # type: ignore[attr-defined]
        # A copy without its functions, since the library's own state holds this one.
        owner: Any = value._objects
        library = type(owner["0"])(owner["0"]._name)
        signature = value.argtypes, value.restype

        # Nested, so that it travels whole, also into a script that runs without opjury.
        def declare(function: Any, signature: Any) -> None:
            function.argtypes, function.restype = signature

        return operator.getitem, (library, value.__name__), signature, None, None, declare
    return None


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, to_cpu: bool) -> None:
        super().__init__(file)
        self._to_cpu = to_cpu

    def reducer_override(self, value: Any) -> Any:
        if self._to_cpu and type(value) is torch.Tensor and value.device.type != "cpu":
            return value.detach().cpu().__reduce_ex__(self.proto)
        if type(value).__module__.startswith("triton.") and hasattr(value, "fn"):
            return self._triton_kernel(value)
        if isinstance(value, FunctionType):
            return self._function(value)
        return _foreign(value) or super().reducer_override(value)

    def _triton_kernel(self, kernel: Any) -> Any:
        """What it has compiled stays behind."""
        source = kernel
        while hasattr(source, "fn"):
            source = source.fn
        module = sys.modules.get(source.__module__)
        if can_be_imported(source.__module__) and getattr(module, source.__name__, None) is kernel:
            return getattr, (module, source.__name__)
        return (type(kernel), (kernel.fn,)) if kernel.fn is source else NotImplemented

    def _function(self, function: FunctionType) -> Any:
        module = sys.modules.get(function.__module__)
        # pytest can import a test file under a name that no path leads to.
        if getattr(module, "__file__", None) and "test" in function.__module__:
            if not can_be_imported(function.__module__):
                cloudpickle.register_pickle_by_value(module)
        reduced = super().reducer_override(function)
        if reduced is NotImplemented or not hasattr(function, "_torchdynamo_orig_callable"):
            return reduced
        # Of torch.compile, whose context holds its options.
        context = inspect.getclosurevars(function).nonlocals.get("self")
        return (context, (function._torchdynamo_orig_callable,)) if callable(context) else reduced


def pickled(value: Any, to_cpu: bool = False) -> bytes:
    """Raises PicklingError."""
    file = io.BytesIO()
    try:
        _Pickler(file, to_cpu).dump(value)
    except Exception as error:
        raise pickle.PicklingError(f"pickling failed with {error!r}") from error
    # Triton reads a kernel's source, which a notebook keeps only here.
    sources = {
        name: entry
        for name, entry in list(linecache.cache.items())
        if len(entry) == 4 and entry[1] is None and name.encode(errors="replace") in file.getvalue()
    }
    return pickle.dumps((sys.path, sources, file.getvalue(), is_interpreting()))


def parts_of(data: bytes) -> tuple[list[str], dict[str, Any], bytes, bool]:
    """The import path, the sources, the pickle itself, and whether Triton was interpreting."""
    path, sources, body, *was_interpreting = pickle.loads(data)
    return path, sources, body, any(was_interpreting)


def unpickled(data: bytes) -> Any:
    path, sources, body, was_interpreting = parts_of(data)
    if was_interpreting:
        os.environ[SWITCH] = "1"
        # A function that travels whole takes what it uses of libdevice as it is now.
        mend_interpreter()
    sys.path[:] = dict.fromkeys([*path, *sys.path])
    linecache.cache.update(sources)
    return pickle.loads(body)
