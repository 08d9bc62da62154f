"""`assert_close`: one call, recorded here and judged by the engine in this process."""

from __future__ import annotations

import ctypes
import functools
import json
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from .checking.calling import as_tensors
from .checking.declaration import name_of
from .errors import REFERENCE_FAILS_TOO, Divergence, Error
from .native import JUDGE_LIBRARY
from .recording.mode import recording
from .recording.trace import TooLarge, Trace, dtype_name

# The engine refuses more than this too, but only once the reference has run.
MOST_WORK = 4e9


@functools.cache
def _engine() -> Callable[[bytes], bytes]:
    function = ctypes.CDLL(str(JUDGE_LIBRARY)).opjury_judge_call
    function.argtypes, function.restype = [ctypes.c_char_p], ctypes.c_char_p
    return function


def _dense(tensor: Any) -> Any:
    if tensor._is_zerotensor():
        return torch.zeros(tensor.shape, dtype=tensor.dtype)
    return tensor.detach().to_dense().cpu().resolve_neg().contiguous()


def _copy(tensor: Any) -> Any:
    return tensor.detach().clone().requires_grad_(tensor.requires_grad)


def _described(tensor: Any) -> dict[str, Any]:
    return {"dtype": dtype_name(tensor.dtype), "shape": tensor.shape, "address": tensor.data_ptr()}


def _record(
    reference: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[dict[str, Any], list[Any]]:
    """The program, and its inputs. The reference gets copies, which it may overwrite."""
    trace, inputs = Trace(MOST_WORK), []
    copies: dict[int, Any] = {}

    def copy_of(tensor: Any) -> Any:
        if id(tensor) not in copies:
            trace.afford(tensor.numel())
            copies[id(tensor)] = _copy(tensor)
            trace.add_input(copies[id(tensor)])
            inputs.append(_dense(tensor))
        return copies[id(tensor)]

    args, kwargs = tree_map_only(torch.Tensor, copy_of, (args, kwargs))
    with recording(trace):
        outputs = as_tensors(reference(*args, **kwargs))
    return trace.program([trace.node(output) for output in outputs]), inputs


def verdict_on(
    got: Any,
    reference: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    precision: str,
) -> dict[str, Any]:
    """The engine's answer: a `finding` with its `text`, or the outputs that are `vague`."""
    __tracebackhide__ = True
    if not callable(reference):
        raise Error("the second argument is the reference function, and its inputs come after it")
    try:
        results = [_dense(result) for result in as_tensors(got)]
    except TypeError as error:
        raise Error(f"the first argument is the kernel's result: {error}") from None
    try:
        program, inputs = _record(reference, args, kwargs)
    except TooLarge as error:
        raise Error(
            f"the call is too large to judge: {error}; judge a slice of it, such as one head or a "
            "few rows"
        ) from None
    except Error:
        raise
    except Exception as error:
        hint = "; there is no tolerance to set" if {"atol", "rtol"} & set(kwargs) else ""
        raise Error(f"the reference raised {type(error).__name__}: {error}{hint}") from error
    name = name_of(reference)
    specs = ", ".join(f"{dtype_name(x.dtype)}{list(x.shape)}".replace(" ", "") for x in inputs)
    request = {
        "name": name,
        "call": f"{name}({specs})",
        "program": program,
        "precision": str(precision),
        "inputs": [_described(tensor) for tensor in inputs],
        "got": [_described(tensor) for tensor in results],
    }
    answer: dict[str, Any] = json.loads(_engine()(json.dumps(request).encode()))
    if "error" in answer:
        raise Error(answer["error"])
    return answer


def judge_call(
    got: Any,
    reference: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    precision: str,
) -> None:
    __tracebackhide__ = True
    answer = verdict_on(got, reference, args, kwargs, precision)
    if "finding" in answer:
        own_args, own_kwargs = tree_map_only(torch.Tensor, _copy, (args, kwargs))
        own = verdict_on(reference(*own_args, **own_kwargs), reference, args, kwargs, precision)
        if "finding" in own and answer["finding"]["kind"] == "wrong_value":
            raise Error(f"{REFERENCE_FAILS_TOO}:\n{own['text'].rstrip()}")
        raise Divergence(answer["text"].rstrip(), [answer["finding"]])
    if answer["vague"]:
        raise Error(
            f"on these inputs the bounds on {' and '.join(answer['vague'])} are so wide that zeros "
            "would have passed; the reference may cancel, overflow, or take a path on a value that "
            "rounding leaves open"
        )
