"""Mends Triton's interpreter where it differs from the compiler, so that no kernel gets the blame.

Exported scripts hold a copy of this file, so it needs only NumPy, PyTorch and Triton.
"""

import ast
import functools
import importlib.util
import inspect
import os
import sys
from typing import Any

import numpy as np
import torch

SWITCH = "TRITON_INTERPRET"


def is_interpreting() -> bool:
    return os.environ.get(SWITCH, "").lower() in ("1", "true", "on", "yes", "y")


def around(owner: Any, name: str, wrapper: Any) -> None:
    """The wrapper gets the original method, and then its arguments."""
    original = getattr(owner, name)
    setattr(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))


def _mend_launches(interpreter: Any, tl: Any) -> None:
    """A float argument is a tensor, and an error is shown where the kernel raised it."""

    def as_compiled(parameter: Any, value: Any) -> Any:
        annotation = str(parameter and parameter.annotation)
        if not isinstance(value, float) or "constexpr" in annotation:
            return value
        name = "float64" if "64" in annotation else "float32"
        handle = interpreter.TensorHandle(np.array([value], name), getattr(tl, name))
        return tl.tensor(handle, handle.dtype)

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


def _mend_loops(interpreter: Any) -> None:
    """A loop's variable is a tensor. The interpreter makes one of whatever is assigned."""

    def visit_loop(transformer: Any, loop: ast.For) -> Any:
        iterates = ast.unparse(loop.iter).partition("(")[0].rpartition(".")[2]
        if iterates == "range" and isinstance(loop.target, ast.Name):
            value = ast.Name(loop.target.id, ast.Load())
            loop.body.insert(0, ast.copy_location(ast.Assign([loop.target], value), loop))
        return transformer.generic_visit(loop)

    interpreter.ASTTransformer.visit_For = visit_loop


def _mend_bf16(interpreter: Any, tl: Any) -> None:
    """The interpreter cuts a bf16 where a GPU rounds it, and computes on its bits as an integer."""

    def is_bf16(x: Any) -> bool:
        return isinstance(x, interpreter.TensorHandle) and x.dtype.scalar == tl.bfloat16

    def widened(x: Any) -> Any:
        if not is_bf16(x):
            return x
        return interpreter.TensorHandle((x.data.astype("uint32") << 16).view("float32"), tl.float32)

    def rounded(x: Any) -> Any:
        bits = torch.tensor(x.data).bfloat16().view(torch.int16).numpy()
        return interpreter.TensorHandle(bits.view("uint16"), tl.bfloat16)

    def cast(original: Any, builder: Any, x: Any, dtype: Any) -> Any:
        if dtype.scalar == tl.bfloat16:
            return rounded(original(builder, widened(x), tl.float32))
        return original(builder, widened(x), dtype)

    def compute(original: Any, *args: Any) -> Any:
        result = original(*map(widened, args))
        return rounded(result) if any(map(is_bf16, args)) and result.data.dtype != bool else result

    def combine(original: Any, operation: Any, tensors: Any) -> Any:
        narrow = [is_bf16(x.handle) for x in tensors]
        if not any(narrow):
            return original(operation, tensors)
        results = original(
            operation, tuple(x.to(tl.float32) if n else x for x, n in zip(tensors, narrow))
        )
        results = results if isinstance(results, (list, tuple)) else [results]
        return [x.to(tl.bfloat16) if n else x for x, n in zip(results, narrow)]

    builder = interpreter.InterpreterBuilder
    around(builder, "cast_impl", cast)
    around(builder, "create_dot", lambda original, *args: original(*map(widened, args)))
    for name in ("unary_op", "binary_op", "ternary_op", "create_fma"):
        around(builder, name, compute)
    for operation in (interpreter.ReduceOps, interpreter.ScanOps):
        around(operation, "apply_impl", combine)


def _mend_atomics(interpreter: Any, tl: Any) -> None:
    """Its atomics refuse a mask that has a scalar part, lack bf16, and fail where f16 overflows."""
    memory = interpreter._interpreter

    def update(
        original: Any, builder: Any, kind: Any, places: Any, x: Any, mask: Any, *more: Any
    ) -> Any:
        mask = interpreter.TensorHandle(mask.data.astype(bool), tl.int1)
        if not x.dtype.is_floating() or x.dtype.primitive_bitwidth != 16 or kind.name != "FADD":
            return original(builder, kind, places, x, mask, *more)
        old = interpreter.TensorHandle(np.zeros_like(x.data), x.dtype)
        waiting = np.broadcast_to(mask.data, places.data.shape).copy()
        while waiting.any():
            # Lanes with one address take turns.
            lanes, turn = np.flatnonzero(waiting), np.zeros_like(waiting)
            turn.flat[lanes[np.unique(places.data.flat[lanes], return_index=True)[1]]] = True
            old.data = memory.load(places.data, turn, old.data, old.data.dtype)
            memory.store(places.data, builder.create_fadd(old, x).data, turn)
            waiting &= ~turn
        return old

    around(interpreter.InterpreterBuilder, "create_atomic_rmw", update)


def _mend_libdevice(interpreter: Any, tl: Any) -> None:
    """Its functions do nothing in the interpreter. PyTorch has most of them by the same names."""

    def call(name: str, *args: Any) -> Any:
        plain = name.removeprefix("fast_").removesuffix("f") if name.startswith("fast_") else name
        if plain not in _LIBDEVICE:
            raise NotImplementedError(f"Triton's interpreter has no libdevice.{name}")
        tensors = [x for x in args if isinstance(x, tl.tensor)]
        values = (
            x.handle.data if isinstance(x, tl.tensor) else getattr(x, "value", x) for x in args
        )
        data = getattr(torch, plain)(*map(torch.tensor, values)).numpy()
        like = max(tensors, key=lambda x: x.handle.data.size)
        return tl.tensor(interpreter.TensorHandle(data, like.dtype), like.type)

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
    _mend_loops(interpreter)
    _mend_bf16(interpreter, triton.language)
    _mend_atomics(interpreter, triton.language)
    _mend_libdevice(interpreter, triton.language)
    return interpreter
