"""The program so far, and which of its steps each tensor's memory now holds.

It follows storages, and not tensors, so views and writes through them need no rules.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import _disable_current_modes

from ..errors import Error
from ..worker.torch_tensors import DTYPES, NAMES

Node = int
Geometry = tuple[Any, ...]

# As in the engine's measure of work, of which this keeps a lower bound.
STEP_WORK = 2000
MOST_ELEMENTS = 150_000_000
_FREE = frozenset(("view", "cast", "number", "write", "scatter"))
_EXACT = _FREE | {"gather", "where", "neg", "abs", "maximum", "minimum", "max", "min", "sort"}
# What these give does not depend on the order along their axis.
_BLIND_TO_ORDER = ("sum", "prod", "max", "min", "logsumexp", "sort", "matmul", "scatter")


class TooLarge(BaseException):
    """It passes through whatever the reference catches."""


def dtype_name(dtype: Any) -> str:
    if dtype not in NAMES or dtype.is_complex:
        raise Error(f"opjury has no rules for {dtype}")
    return NAMES[dtype]


def _geometry(tensor: Any) -> Geometry:
    return tensor.shape, tensor.stride(), tensor.storage_offset(), tensor.dtype


def _whole_storage(tensor: Any) -> Any:
    count = tensor.untyped_storage().nbytes() // tensor.element_size()
    with _disable_current_modes():
        return tensor.detach().as_strided((count,), (1,), 0)


@dataclass(slots=True)
class _Memory:
    # It keeps the storage's address from being used again, but not its data alive.
    reference: Any
    # The tensors in it whose steps are known. Unless `flat` is set, the first is all that it holds.
    views: dict[Geometry, Node]
    flat: Node | None = None
    is_written: bool = False
    # For the result of a maximum or minimum: its operand, its axes, and whether it is a maximum.
    extreme_of: tuple[Node, list[int], bool] | None = None


_tables: dict[int, tuple[_Memory, list[list[Any]]]] = {}


def _ancestors(memory: _Memory, steps: list[list[Any]]) -> list[Node]:
    """The steps that its values come from, in order."""
    found = {*memory.views.values(), *([] if memory.flat is None else [memory.flat])}
    waiting = list(found)
    while waiting:
        new = set(steps[waiting.pop()][3]) - found
        found |= new
        waiting += new
    return sorted(found)


@dataclass
class Trace:
    most_work: float
    steps: list[list[Any]] = field(default_factory=list)
    backward: int | None = None
    is_for_any_values: bool = True
    # The steps that hold a top-k in an order which PyTorch leaves open.
    unordered: set[Node] = field(default_factory=set)
    # While this is a 16-bit dtype, f32 arithmetic on such data is rounded to it after each step.
    stepwise: Any = None
    _from_narrow: set[Node] = field(default_factory=set)
    _memories: dict[int, _Memory] = field(default_factory=dict)
    _dtypes: list[Any] = field(default_factory=list)
    _inputs: int = 0
    _work: float = 0

    def afford(self, elements: int, work: float = 0) -> None:
        """Comes before PyTorch makes a tensor."""
        if elements > MOST_ELEMENTS:
            raise TooLarge(
                f"a tensor has {elements:.2g} elements; the limit is {MOST_ELEMENTS:.2g}"
            )
        self._work += work
        if max(self._work, elements) > self.most_work:
            raise TooLarge(f"its bounds would take over {self.most_work:.2g} operations")

    def step(
        self,
        primitive: str,
        dtype: Any,
        shape: Sequence[int],
        operands: Sequence[Node] = (),
        parameters: Sequence[int] = (),
        data: Any = None,
    ) -> Node:
        is_free = primitive in _FREE
        self.afford(0, STEP_WORK + (0 if is_free else math.prod(shape)))
        if self.backward is None and torch._C._current_graph_task_id() != -1:
            self.backward = len(self.steps)
        step = [primitive, dtype_name(dtype), list(shape), list(operands), list(parameters)]
        self.steps.append(step if data is None else [*step, data])
        self._dtypes.append(dtype)
        if not self.unordered.isdisjoint(operands) and not primitive.startswith(_BLIND_TO_ORDER):
            self.unordered.add(len(self.steps) - 1)
        node = len(self.steps) - 1
        if self.stepwise is None:
            return node
        if not any(self._dtypes[i] == self.stepwise or i in self._from_narrow for i in operands):
            return node
        self._from_narrow.add(node)
        if dtype != torch.float32 or primitive in _EXACT:
            return node
        return self.step("cast", dtype, shape, [self.step("cast", self.stepwise, shape, [node])])

    def number(self, value: Any, dtype: Any, shape: Sequence[int] = ()) -> Node:
        if isinstance(value, complex):
            raise Error("opjury has no rules for complex numbers")
        if dtype == torch.bool:
            value = bool(value)
        value = float(value) if dtype.is_floating_point else int(value)
        return self.step(
            "number", dtype, shape, data=[value if math.isfinite(value) else str(value)]
        )

    def constant(self, tensor: Any) -> Node:
        self.afford(tensor.numel())
        with _disable_current_modes():
            flat = tensor.detach().cpu().reshape(-1).clone(memory_format=torch.contiguous_format)
            data = flat.as_strided(flat.shape, (1,)).view(torch.uint8).numpy().tobytes().hex()
        return self.step("constant", tensor.dtype, tensor.shape, data=data)

    def operand(self, value: Any, dtype: Any) -> Node:
        """A tensor or a number, as `dtype`."""
        if not isinstance(value, torch.Tensor):
            return self.number(value, dtype)
        node = self.node(value)
        return node if value.dtype == dtype else self.step("cast", dtype, value.shape, [node])

    def view(
        self, node: Node, shape: Sequence[int], strides: Sequence[int], offset: int = 0
    ) -> Node:
        """The strides count along the step's elements in row-major order."""
        return self.step("view", self._dtypes[node], shape, [node], [offset, *strides])

    def memory(self, tensor: Any) -> _Memory:
        """A storage that no step has made is a constant, such as a module's weights."""
        if tensor.layout != torch.strided or tensor.is_quantized or tensor.is_neg():
            raise Error("opjury has no rules for sparse, quantised or lazily negated tensors")
        storage = tensor.untyped_storage()
        if storage._cdata not in self._memories and storage._cdata in _tables:
            self._memories[storage._cdata] = self._recomputed(*_tables[storage._cdata])
        if storage._cdata not in self._memories:
            flat = self.constant(_whole_storage(tensor))
            self._memories[storage._cdata] = _Memory(StorageWeakRef(storage), {}, flat)
        return self._memories[storage._cdata]

    def _recomputed(self, memory: _Memory, steps: list[list[Any]]) -> _Memory:
        nodes: dict[Node, Node] = {}
        for old in _ancestors(memory, steps):
            primitive, dtype, shape, operands, *rest = steps[old]
            nodes[old] = self.step(
                primitive, DTYPES[dtype], shape, [nodes[i] for i in operands], *rest
            )
        views = {geometry: nodes[node] for geometry, node in memory.views.items()}
        return _Memory(memory.reference, views, None if memory.flat is None else nodes[memory.flat])

    def leave_tables(self) -> None:
        """Notes what the reference has computed from no input and kept, as for rotary embeddings.

        Its next call uses them again, and they must not then pass for exact constants.
        """
        for key in [key for key, (memory, _) in _tables.items() if memory.reference.expired()]:
            del _tables[key]
        for key, memory in self._memories.items():
            if memory.reference.expired() or (key in _tables and not memory.is_written):
                continue
            primitives = {self.steps[node][0] for node in _ancestors(memory, self.steps)}
            if "input" in primitives or primitives <= {"constant", "view", "reinterpret"}:
                _tables.pop(key, None)
            else:
                _tables[key] = memory, self.steps

    def _flat(self, tensor: Any) -> Node:
        """The whole of the tensor's storage, in its dtype."""
        memory, size = self.memory(tensor), tensor.untyped_storage().nbytes()
        if memory.flat is None:
            (shape, strides, offset, dtype), node = next(iter(memory.views.items()))
            count = size // dtype.itemsize
            if (strides, offset, math.prod(shape)) == (dense_strides(shape), 0, count):
                memory.flat = self.view(node, [count], [1])
            else:
                blank = self.step("undefined", dtype, [count])
                memory.flat = self.step("write", dtype, [count], [blank, node], [offset, *strides])
        if self._dtypes[memory.flat] == tensor.dtype:
            return memory.flat
        return self.step(
            "reinterpret", tensor.dtype, [size // tensor.element_size()], [memory.flat]
        )

    def node(self, tensor: Any) -> Node:
        if tensor.numel() == 0:
            return self.step("undefined", tensor.dtype, tensor.shape)
        views, geometry = self.memory(tensor).views, _geometry(tensor)
        if geometry not in views:
            views[geometry] = self.view(self._flat(tensor), *geometry[:3])
        return views[geometry]

    def bind(self, tensor: Any, node: Node) -> Any:
        """Gives the new tensor back, which from now on holds the step's values."""
        storage = tensor.untyped_storage()
        self._memories[storage._cdata] = _Memory(StorageWeakRef(storage), {_geometry(tensor): node})
        return tensor

    def emit(self, primitive: str, result: Any, operands: Sequence[Node], *parameters: int) -> Any:
        """Binds `result` to a new step of its dtype and shape."""
        step = self.step(primitive, result.dtype, result.shape, operands, parameters)
        return self.bind(result, step)

    def write(self, tensor: Any, node: Node) -> None:
        """Comes before PyTorch writes, which would change a constant."""
        if tensor.numel() == 0:
            return
        memory, geometry = self.memory(tensor), _geometry(tensor)
        count = tensor.untyped_storage().nbytes() // tensor.element_size()
        place = [tensor.storage_offset(), *tensor.stride()]
        if tensor.numel() == count and tensor.is_contiguous():
            memory.flat = None
        else:
            flat = self._flat(tensor)
            memory.flat = self.step("write", tensor.dtype, [count], [flat, node], place)
        memory.views = {geometry: node} if memory.flat is None else {}
        memory.is_written, memory.extreme_of = True, None

    def is_written(self, tensor: Any) -> bool:
        return tensor.numel() > 0 and self.memory(tensor).is_written

    def add_input(self, tensor: Any) -> None:
        self.emit("input", tensor, [], self._inputs)
        self._inputs += 1
        # Some of PyTorch's functions read indices and sizes without any call that shows it.
        self.is_for_any_values &= tensor.is_floating_point()

    def observe(self, tensor: Any) -> None:
        """The reference has read these values, so the program holds only for them."""
        self.is_for_any_values = False
        self.step("assume", tensor.dtype, tensor.shape, [self.node(tensor), self.constant(tensor)])

    def program(self, outputs: list[Node]) -> dict[str, Any]:
        if not outputs:
            raise Error("the reference returns no tensor")
        if not self.unordered.isdisjoint(outputs):
            raise Error(
                "the reference returns a top-k with sorted=False, whose order is open; sort it, "
                "and the kernel's too"
            )
        return {
            "steps": self.steps,
            "outputs": outputs,
            "backward": self.backward,
            "seeded": [],
            "for_any_values": self.is_for_any_values,
        }


def dense_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
