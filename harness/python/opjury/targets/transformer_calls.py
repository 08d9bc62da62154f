"""What a translator reads from a call of matmul, softmax, a norm or attention.

Each declines the forms that are errors here and that both PyTorch and ONNX allow or cannot express.
"""

from __future__ import annotations

from opjury.targets.case_call import Call, known, supported_if

DEFAULT_EPSILON = 1e-5


def check_matrices(call: Call) -> None:
    supported_if(all(x.rank != 1 for x in call.inputs), "a framework is free to multiply vectors")


def normalised_shape(call: Call) -> list[int | None]:
    """Empty for an axis that is out of range."""
    supported_if(call.real("epsilon", DEFAULT_EPSILON) > 0, "a framework takes any epsilon")
    axis = call.integer("axis", -1)
    shape = call.x.dimensions[axis:] if axis >= -call.x.rank else []
    supported_if(0 not in shape, "a framework is free to normalise empty axes")
    return shape


class Attention:
    def __init__(self, call: Call) -> None:
        self.q, self.k, self.v = shapes = [x.dimensions for x in call.inputs[:3]]
        supported_if(all(len(x) == 4 for x in shapes), "a framework is free to take other ranks")
        supported_if(all(0 not in x[1:] for x in shapes), "a framework is free to take a size of 0")
        self.mask = call.inputs[3] if len(call.inputs) > 3 else None
        self.causal = call.text("causal", "NONE").upper()
        supported_if(
            self.causal in ("NONE", "UPPER_LEFT", "LOWER_RIGHT"), "causal has no such form"
        )
        self.window = call.integer("window") if "window" in call.attrs else None
        supported_if(
            self.window is None or (self.window > 0 and self.causal != "NONE"),
            "such a window has no translation",
        )

    @property
    def lengths(self) -> list[int]:
        """L and S."""
        return known([self.q[2], self.k[2]])

    @property
    def first_position(self) -> int:
        """Where the first query stands among the keys."""
        return self.lengths[1] - self.lengths[0] if self.causal == "LOWER_RIGHT" else 0

    def band(self, library: str, ones: str) -> str:
        """The keys that each query sees by its position, cut from an [L, S] matrix of true."""
        seen = f"{library}.tril({ones}, {self.first_position})"
        if self.window is None or self.window >= sum(self.lengths):
            return seen
        return f"{library}.triu({seen}, {self.first_position - self.window + 1})"
