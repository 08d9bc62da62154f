"""Mends Triton's interpreter where it differs from the compiler, so that no kernel gets the blame.

Exported scripts hold a copy of this file, so it needs only NumPy, PyTorch and Triton.
"""

import ast
import functools
import importlib.util
import inspect
import os
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from .triton_numbers import around, mend_atomics, mend_bf16, mend_fp8, mend_sums

SWITCH = "TRITON_INTERPRET"


def is_interpreting() -> bool:
    return os.environ.get(SWITCH, "").lower() in ("1", "true", "on", "yes", "y")


def _scalar(interpreter: Any, tl: Any, value: float, dtype: str) -> Any:
    handle = interpreter.TensorHandle(np.array([value], dtype), getattr(tl, dtype))
    return tl.tensor(handle, handle.dtype)


def _mend_launches(interpreter: Any, tl: Any) -> None:
    """A float argument is a tensor, and an error is shown where the kernel raised it."""

    def as_compiled(parameter: Any, value: Any) -> Any:
        annotation = str(parameter and parameter.annotation)
        if not isinstance(value, float) or "constexpr" in annotation:
            return value
        return _scalar(interpreter, tl, value, "float64" if "64" in annotation else "float32")

    def run(original: Any, kernel: Any, *args: Any, **kwargs: Any) -> Any:
        parameters = inspect.signature(kernel.fn).parameters
        args = (*map(as_compiled, parameters.values(), args), *args[len(parameters) :])
        defaults = {p.name: p.default for p in [*parameters.values()][len(args) :]}
        kwargs = {name: x for name, x in defaults.items() if isinstance(x, float)} | kwargs
        kwargs = {name: as_compiled(parameters.get(name), x) for name, x in kwargs.items()}
        try:
            return original(kernel, *args, **kwargs)
        except interpreter.InterpreterError as error:
            cause: BaseException = error
            while isinstance(cause, interpreter.InterpreterError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None

    around(interpreter.InterpretedFunction, "run", run)


def _spare_patches(interpreter: Any) -> None:
    """It patches the language again for each `tl.sum`, which takes most of a kernel's time."""
    scopes: dict[int, Any] = {}

    def run(original: Any, *args: Any, **kwargs: Any) -> Any:
        scopes.clear()
        return original(*args, **kwargs)

    def patch(original: Any, function: Any) -> Any:
        if id(function.__globals__) not in scopes:
            scopes[id(function.__globals__)] = original(function)
        return scopes[id(function.__globals__)]

    around(interpreter.InterpretedFunction, "run", run)
    around(interpreter, "_patch_lang", patch)


def _mend_loops(interpreter: Any, tl: Any) -> None:
    """A loop's variable is a tensor, as wide as the widest of its bounds."""

    def is_wide(bound: Any) -> bool:
        if isinstance(bound, tl.tensor):
            return bool(bound.dtype.primitive_bitwidth == 64)
        return abs(int(getattr(bound, "value", bound))) >= 2**31

    def counted(loop_range: Any, *bounds: Any, **options: Any) -> Iterator[Any]:
        name = "int64" if any(map(is_wide, bounds)) else "int32"
        for number in loop_range(*bounds, **options):
            yield _scalar(interpreter, tl, number, name)

    def visit_loop(transformer: Any, loop: ast.For) -> Any:
        call = loop.iter
        if isinstance(call, ast.Call) and ast.unparse(call.func).split(".")[-1] == "range":
            call.func, call.args = ast.Name("opjury_counted", ast.Load()), [call.func, *call.args]
        return transformer.generic_visit(loop)

    # The interpreter lends its own globals to each kernel that it rewrites.
    interpreter.opjury_counted = counted
    interpreter.ASTTransformer.visit_For = visit_loop
    interpreter.InterpretedFunction.rewritten_fn.clear()


def _mend_libdevice(interpreter: Any, tl: Any) -> None:
    """Its functions do nothing in the interpreter. PyTorch has most of them by the same names."""

    def call(name: str, *args: Any) -> Any:
        plain = name.removeprefix("fast_").removesuffix("f") if name.startswith("fast_") else name
        if plain not in _LIBDEVICE:
            raise NotImplementedError(f"Triton's interpreter has no libdevice.{name}")
        tensors = [
            x
            if isinstance(x, tl.tensor)
            else _scalar(interpreter, tl, getattr(x, "value", x), "float32")
            for x in args
        ]
        # PyTorch promotes their dtypes, and broadcasts them.
        data = getattr(torch, plain)(*(torch.tensor(x.handle.data) for x in tensors)).numpy()
        dtype = getattr(tl, data.dtype.name)
        form = (
            tl.block_type(dtype, list(data.shape)) if any(len(x.shape) for x in tensors) else dtype
        )
        return tl.tensor(interpreter.TensorHandle(data, dtype), form)

    working = {}
    for module in ("triton.language.extra.libdevice", "triton.language.extra.cuda.libdevice"):
        for name, function in vars(importlib.import_module(module)).items():
            if getattr(function, "__module__", None) == module:
                working[id(function)] = function, functools.partial(call, name)
    # Kernels may have imported them by name.
    for names in [
        vars(module) for module in list(sys.modules.values()) if type(module) is type(sys)
    ]:
        names.update({name: working[id(x)][1] for name, x in names.items() if id(x) in working})


_LIBDEVICE = """abs acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh divide erf erfc
erfinv exp exp2 expm1 floor fmod hypot lgamma log log10 log1p log2 pow rsqrt sin sinh sqrt tan tanh
trunc""".split()


@functools.cache
def mend_interpreter() -> Any:
    """Gives the interpreter's module, or None if kernels are not interpreted."""
    if not is_interpreting() or importlib.util.find_spec("triton") is None:
        return None
    import triton
    from triton.runtime import interpreter

    # The autotuner needs a GPU to time on. Given a tie, it takes the first configuration.
    triton.runtime.Autotuner._bench = lambda *args, **kwargs: [0.0] * 3
    _mend_launches(interpreter, triton.language)
    _spare_patches(interpreter)
    _mend_loops(interpreter, triton.language)
    mend_bf16(interpreter, triton.language)
    mend_sums(interpreter)
    mend_fp8(interpreter, triton.language)
    mend_atomics(interpreter, triton.language)
    _mend_libdevice(interpreter, triton.language)
    return interpreter
