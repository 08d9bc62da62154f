"""What `opjury export` says of a finding. Only checked words and numbers leave here as code."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

from opjury.targets.case_call import BOOL, EVERY_DTYPE, AnyCall, Call, Spec
from opjury.targets.script_numbers import flat_numbers, stored_values
from opjury.targets.script_tensors import Placement

_KINDS = (
    "crash",
    "timeout",
    "out_of_bounds",
    "accepted_invalid",
    "rejected_valid",
    "wrong_shape",
    "input_modified",
    "unwritten_output",
    "wrong_value",
    "nondeterministic",
)
_MARGIN = 64


def _one_of(choices: tuple[str, ...], word: object) -> str:
    if word not in choices:
        raise ValueError(f"{word!r} is none of {', '.join(choices)}")
    return str(word)


def _integers(entries: Any) -> Any:
    return None if entries is None else [None if n is None else int(n) for n in entries]


def spec_of(tensor: Mapping[str, Any]) -> Spec:
    dtype = _one_of((*EVERY_DTYPE, BOOL), tensor["dtype"])
    return Spec(dtype, _integers(tensor["shape"]), _integers(tensor.get("strides")))


class Finding:
    def __init__(self, json: Mapping[str, Any], is_translated: bool = True) -> None:
        self._case = case = json["case"]
        self._bounds = json.get("bounds")
        self._ties = json.get("ties", ())
        self._execution = case.get("execution", {})
        self.id = str(json.get("id", ""))
        # A case that was saved without a finding does not say where its fault lies.
        self.is_bare = not self.id
        self.name = str(case.get("name", ""))
        self.message = str(json.get("message", ""))
        self.kind = _one_of(_KINDS, json["kind"])
        self.variant = str(json.get("variant") or "")
        self.in_inference = bool(json.get("in_inference") or case.get("infer_only"))
        if self.is_bare and self.in_inference:
            self.kind = "wrong_shape"
        self.threads = int(self._execution.get("threads", 1))
        self.same_buffer: list[int] = _integers(self._execution.get("same_buffer", []))
        # Not the case's own, since these are only for a target that declares them.
        self.in_place = bool(json.get("in_place")) and not self.in_inference
        self.reversed_axes = [_integers(axes) for axes in json.get("reversed_axes", ())]
        self._reads_poison = bool(json.get("reads_poison"))
        inputs = [spec_of(x) for x in case["inputs"]]
        self.call = (Call if is_translated else AnyCall)(case["op"], case.get("attrs", {}), inputs)
        self.out_strides = [_integers(buffer["strides"]) for buffer in case.get("out") or ()]
        error = case["expect"].get("error")
        self.must_be_rejected = error is True or (error == "run" and not self.in_inference)
        self.outputs = [spec_of(y) for y in case["expect"].get("outputs", ())]

    def for_inference(self) -> Finding | None:
        """The same call for shape inference, where the fault may lie there as well."""
        if not self.is_bare or self.in_inference or self._case["expect"].get("error") == "run":
            return None
        other = copy.copy(self)
        other.kind, other.in_inference, other.in_place = "wrong_shape", True, False
        return other

    @property
    def placement(self) -> Placement:
        if self.kind == "out_of_bounds" or self._reads_poison:
            return Placement(margin=_MARGIN)
        if self.kind == "crash" and "signal 11" in self.message and self.variant != "cuda":
            guard = _one_of(("end", "start"), self._execution.get("guard", "end"))
            return Placement(guard=guard, guard_gap=int(self._execution.get("offset", 0)))
        return Placement()

    def input_values(self, index: int) -> list[Any]:
        return stored_values(self.call.inputs[index].dtype, self._case["inputs"][index]["data"])

    def expected_values(self, index: int) -> list[float]:
        data = self._case["expect"]["outputs"][index]["data"]
        return flat_numbers(self.outputs[index].dtype, data)

    def tied_neighbours(self, index: int) -> dict[int, int]:
        """The other right value of each element that has two."""
        return {int(at): int(value) for output, at, value in self._ties if output == index}

    def bounds(self, index: int) -> list[float]:
        """NaN where an element has no single right value."""
        if self._bounds is None:
            raise ValueError("the finding has no bounds")
        return [float("nan" if bound is None else bound) for bound in self._bounds[index]]
