"""The two entry points. docs/reference/python.md describes them in full."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .errors import Error

Function = Callable[..., Any]


def _need_torch() -> None:
    if importlib.util.find_spec("torch") is None:
        raise Error("references are written in PyTorch; install it with: pip install torch")


def _refuse(kind: str, **options: Any) -> None:
    for name, value in options.items():
        if value:
            raise Error(f"a check against {kind} takes no `{name}`")


def check(
    kernel: Function,
    reference: Function | str,
    inputs: Mapping[str, Any] | None = None,
    *,
    sizes: Mapping[str, Iterable[int] | int] | None = None,
    where: Callable[..., bool] | None = None,
    dtypes: Any = None,
    layouts: str = "strided",
    grad: bool | str | Iterable[str] = False,
    mutates: str | Iterable[str] = (),
    special: bool = False,
    precision: str = "default",
    device: Any = "cpu",
    time: float | str | None = None,
    cases: int | None = None,
    seed: int | None = None,
    timeout: float | str | None = None,
    out: str | os.PathLike[str] | None = None,
    known: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    draws_per_shape: int | None = None,
    contract: str | Iterable[str] = (),
    keep_going: bool = False,
    **unknown: Any,
) -> dict[str, Any]:
    """Fuzzes `kernel` against `reference`, and returns the report.

    Both get `inputs` by position. Each is declared by a shape such as `"... D"`, a list of plain
    values, `tensor`, `distinct`, `offsets` or `size`.

    The name of a built-in operator may stand in place of both. The kernel then gets its tensors
    by position, and those of its attributes that the kernel has parameters for by name.

    Raises `Divergence` with the first finding, shrunk, or with all of them if `keep_going`. Raises
    `Error` if nothing could be judged.
    """
    __tracebackhide__ = True
    _need_torch()
    from .checking.declaration import declare, refuse_options
    from .checking.operator_declaration import declare_operator
    from .checking.run import run_check

    refuse_options(unknown, check.__kwdefaults__ or {})
    options = {"layouts": layouts, "special": special, "precision": precision, "device": device}
    if isinstance(reference, str):
        _refuse(
            "a built-in operator",
            inputs=inputs,
            where=where,
            mutates=mutates,
            draws_per_shape=draws_per_shape,
        )
        declared = declare_operator(kernel, reference, sizes, dtypes, grad, contract, **options)
    else:
        _refuse("a reference", contract=contract)
        declared = declare(
            kernel, reference, inputs, sizes, where, dtypes, grad, mutates, **options
        )
    flags: dict[str, Any]
    flags = {"time": time, "cases": cases, "seed": seed, "timeout": timeout, "known": known}
    flags |= {"jobs": jobs, "draws-per-shape": draws_per_shape, "keep-going": keep_going}
    return run_check(declared, flags, out)


def assert_close(
    got: Any, reference: Function, /, *args: Any, precision: str = "default", **kwargs: Any
) -> None:
    """Judges `got` against `reference(*args, **kwargs)`, on just these inputs.

    Raises `Divergence` if it is wrong, and `Error` if it could not be judged.
    """
    __tracebackhide__ = True
    _need_torch()
    from .one_call import judge_call

    judge_call(got, reference, args, kwargs, precision)
