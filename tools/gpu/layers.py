"""The layers that the CUDA kernels are timed on, in the groups that have goals."""

import json
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Case = dict[str, Any]

F32, F16, BF16 = "f32 convolutions", "f16 convolutions", "bf16 convolutions"
STENCILS, JOINS = "depthwise convolutions and pools", "concat and stack"
GOALS = {F32: 0.8, F16: 0.5, BF16: 0.5, STENCILS: 1.0, JOINS: 0.85}


@dataclass
class Layer:
    group: str
    case: Case
    # What has been measured, by the name of its column.
    seconds: dict[str, float] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return str(self.case["name"])

    def as_copy(self) -> Case:
        """A call that moves as many bytes. Into a dense buffer, reshape is one cudaMemcpyAsync."""
        inputs = self.case["inputs"]
        count = sum(math.prod(tensor["shape"]) for tensor in inputs)
        whole = {"dtype": inputs[0]["dtype"], "shape": [count]}
        return {"name": "copy", "op": "reshape", "attrs": {"shape": [count]}, "inputs": [whole]}

    def work(self) -> int:
        """Roughly the oracle's."""
        x, w = (self.case["inputs"][i]["shape"] for i in (0, -1))
        if self.group in (STENCILS, JOINS):
            return int(math.prod(x))
        return int(math.prod(x) * math.prod(w) // x[1])


def layers_of(case: Case) -> list[Layer]:
    if case["op"] in ("concat", "stack"):
        return [Layer(JOINS, case)]
    if not case["op"].startswith("conv"):
        return [Layer(STENCILS, case)]
    # Without the bias, for which cuDNN would be charged a second kernel.
    inputs = case["inputs"][:2]
    if case["op"] == "conv" and inputs[1]["shape"][1] == 1:
        return [Layer(STENCILS, {**case, "inputs": inputs})]
    return [
        Layer(group, {**case, "inputs": [{**tensor, "dtype": dtype} for tensor in inputs]})
        for group, dtype in ((F32, "f32"), (F16, "f16"), (BF16, "bf16"))
    ]


def read_layers(file: Path, pattern: str = "") -> list[Layer]:
    cases = map(json.loads, file.read_text().splitlines())
    return [
        layer for case in cases if re.search(pattern, case["name"]) for layer in layers_of(case)
    ]


def write_cases(cases: Iterable[Case], file: Path) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(case) + "\n" for case in cases))
    return file
