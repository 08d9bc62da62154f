"""Sees each ATen call of a reference, and finds the way to record it."""

from __future__ import annotations

import contextlib
import functools
from collections import Counter
from collections.abc import Iterator
from typing import Any

import torch

# Autograd imports this at its first use, which takes long. Now every worker starts with it.
import torch.fx.experimental.symbolic_shapes
from torch._C import DispatchKey
from torch._decomp import decomposition_table
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._python_dispatch import TorchDispatchMode

from ..errors import Error
from . import (  # noqa: F401
    elementwise,
    indexing,
    layers,
    memory,
    ordering,
    products,
    reductions,
    windows,
)
from .reads import DirectReads
from .rules import COMPOSITE, PRIMITIVE, Rule, is_narrow
from .trace import Trace

# A function that comes back to itself this often has no way down to the primitives.
MOST_RECURSION = 12
_UNMARKED_VIEWS = ("_unsafe_view", "lift", "_reshape_alias", "unsafe_split", "_assert_async")


# A decomposition computes 16-bit data in f32, but many of PyTorch's kernels round after each step.
# These do not.
_ROUNDED_ONCE = frozenset(
    """silu gelu softplus elu mish hardswish leaky_relu glu native_layer_norm native_group_norm
    _fused_rms_norm linalg_vector_norm std std_mean silu_backward gelu_backward""".split()
)


def _name(func: Any) -> str:
    return str(func.overloadpacket.__name__) if func.namespace == "aten" else ""


def _no_rule(func: Any) -> Error:
    is_random = torch.Tag.nondeterministic_seeded in func.tags
    cause = ", which is random; pass its draws as an input" if is_random else ""
    return Error(f"opjury has no rule for {func.overloadpacket}{cause}")


def _kernel_of(func: Any, key: Any) -> Rule | None:
    """PyTorch's own code for the function, if it is written in other ones."""
    has_it = torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), key)
    return functools.partial(func._op_dk, key) if has_it else None


def _by_functional_form(func: Any) -> Rule | None:
    """For a function that writes to its first argument, or to `out`."""
    written = [a for a in func._schema.arguments if a.alias_info and a.alias_info.is_write]
    names = [argument.name for argument in written if argument.kwarg_only]
    if not written or not _name(func) or not (names or _name(func).endswith("_")):
        return None
    functional = getattr(torch.ops.aten, _name(func) if names else _name(func)[:-1], None)

    def in_place(*args: Any, **kwargs: Any) -> Any:
        return args[0].copy_(functional(*args, **kwargs))  # type: ignore[misc]

    def into_out(*args: Any, **kwargs: Any) -> Any:
        buffers = [kwargs.pop(name) for name in names]
        results = functional(*args, **kwargs)  # type: ignore[misc]
        for buffer, result in zip(buffers, results if len(names) > 1 else [results]):
            buffer.resize_(result.shape).copy_(result)
        return tuple(buffers) if len(names) > 1 else buffers[0]

    return functional and (into_out if names else in_place)


@functools.cache
def _way_for(func: Any) -> tuple[Rule | None, Rule | None]:
    """Code to record in its place, and the rule to take if there is none or that declines."""
    name = _name(func)
    if func.namespace == "prims":
        return func.impl_aten, None
    if implicit := _kernel_of(func, DispatchKey.CompositeImplicitAutograd):
        return implicit, None
    takes_out = any(argument.is_out for argument in func._schema.arguments)
    if not takes_out and (name in COMPOSITE or name in PRIMITIVE):
        return COMPOSITE.get(name), PRIMITIVE.get(name)
    is_view = func.is_view or torch.Tag.inplace_view in func.tags or name in _UNMARKED_VIEWS
    if is_view or func.namespace == "profiler":
        return None, lambda trace, func, *args, **kwargs: func(*args, **kwargs)
    if torch.Tag.nondeterministic_seeded in func.tags and "attention" not in name:
        return None, None
    explicit = _kernel_of(func, DispatchKey.CompositeExplicitAutograd) if name else None
    return _by_functional_form(func) or decomposition_table.get(func) or explicit, None


class _AtenCalls(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, trace: Trace) -> None:
        super().__init__()
        self._trace = trace
        self._depths: Counter[Any] = Counter()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """That would import all of it, for seconds."""
        return False

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        code, rule = _way_for(func)
        if code is not None and self._depths[func] < MOST_RECURSION:
            self._depths[func] += 1
            outer = self._trace.stepwise
            if code is decomposition_table.get(func) and _name(func) not in _ROUNDED_ONCE:
                self._trace.stepwise = next((x.dtype for x in args if is_narrow(x)), outer)
            try:
                with self:
                    result = code(*args, **kwargs)
            finally:
                self._depths[func] -= 1
                self._trace.stepwise = outer
            if result is not NotImplemented:
                return result
        result = rule(self._trace, func, *args, **kwargs) if rule else NotImplemented
        if result is NotImplemented:
            raise _no_rule(func)
        return result


@contextlib.contextmanager
def recording(trace: Trace) -> Iterator[None]:
    try:
        with sdpa_kernel(SDPBackend.MATH), DirectReads(trace), _AtenCalls(trace):
            yield
    finally:
        trace.leave_tables()
