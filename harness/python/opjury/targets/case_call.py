"""One operator call in opjury's vocabulary, as the translators read it.

Nothing here rejects a call: that is the framework's job. What no framework call could express, such
as an unknown attribute, is unsupported.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from opjury.worker.tensors import DTYPE_NAMES

FLOATS = ("f64", "f32", "f16", "bf16")
INTEGERS = ("i64", "i32", "i8", "u8")
COMPLEX = ("c64", "c128")
EVERY_DTYPE = FLOATS + INTEGERS + COMPLEX
BOOL = "bool"  # for masks alone

DTYPES_BY_NAME = {name: dtype for dtype, name in DTYPE_NAMES.items()}


def supported_if(condition: object, reason: str) -> None:
    if not condition:
        raise NotImplementedError(reason)


@dataclass(frozen=True)
class Signature:
    dtypes: tuple[str, ...]
    attributes: tuple[str, ...] = ()
    inputs: tuple[str, ...] | None = ("x",)  # None: one or more
    optional_inputs: int = 0


def _quantised(product: Signature) -> Signature:
    first, second, *bias = product.inputs or ()
    names = [f"{x}{part}" for x in (first, second, "y") for part in ("", "_scale", "_zero_point")]
    names.remove("y")
    return replace(product, dtypes=("i8", "u8"), inputs=(*names, *bias))


def _gradient(forward: Signature) -> Signature:
    """Without dY, which follows the optional inputs."""
    attributes = tuple(name for name in forward.attributes if name != "return_indices")
    return replace(forward, dtypes=FLOATS, attributes=attributes)


_WINDOW = ("strides", "dilations", "pads", "auto_pad")
_POOL = (*_WINDOW, "kernel_shape", "ceil_mode")
SIGNATURES = {
    "conv": Signature(FLOATS, (*_WINDOW, "group"), ("x", "w", "b"), 1),
    "conv_transpose": Signature(
        FLOATS, (*_WINDOW, "group", "output_padding", "output_shape"), ("x", "w", "b"), 1
    ),
    "max_pool": Signature(FLOATS + INTEGERS, (*_POOL, "return_indices")),
    "avg_pool": Signature(FLOATS, (*_POOL, "count_include_pad", "divisor_override")),
    "adaptive_avg_pool": Signature(FLOATS, ("output_size",)),
    "concat": Signature(EVERY_DTYPE, ("axis",), None),
    "stack": Signature(EVERY_DTYPE, ("axis",), None),
    "gemm": Signature(FLOATS, (), ("a", "b")),
    "dot": Signature(FLOATS + COMPLEX, (), ("a", "b")),
    "activation": Signature(FLOATS, ("mode", "alpha")),
    "abs": Signature(EVERY_DTYPE),
    "reshape": Signature(EVERY_DTYPE, ("shape", "allowzero")),
    "index_select": Signature(EVERY_DTYPE, ("axis",), ("x", "index")),
    "reflection_pad": Signature(EVERY_DTYPE, ("pads",)),
    "reduce_max": Signature(FLOATS + INTEGERS),
    "reduce_min": Signature(FLOATS + INTEGERS),
    "var_mean": Signature(FLOATS + COMPLEX, ("axes", "correction", "keepdims")),
    "inverse": Signature(("f64", "f32", *COMPLEX)),
    "eigh": Signature(("f64", "f32", *COMPLEX), ("uplo",)),
    "bernoulli": Signature(FLOATS, ("seed",)),
    "matmul": Signature(FLOATS, (), ("a", "b")),
    "softmax": Signature(FLOATS, ("axis", "log")),
    "layer_norm": Signature(FLOATS, ("axis", "epsilon"), ("x", "scale", "bias"), 2),
    "rms_norm": Signature(FLOATS, ("axis", "epsilon"), ("x", "scale"), 1),
    "attention": Signature(
        FLOATS, ("scale", "softcap", "causal", "window"), ("q", "k", "v", "mask"), 1
    ),
}
SIGNATURES |= {f"qlinear_{op}": _quantised(SIGNATURES[op]) for op in ("conv", "matmul")}
# Each gradient's forward operator.
GRADIENTS = {
    f"{op}_grad": op
    for op in (
        *("conv", "conv_transpose", "max_pool", "avg_pool", "adaptive_avg_pool"),
        *("matmul", "softmax", "layer_norm", "rms_norm", "attention"),
    )
}
SIGNATURES |= {name: _gradient(SIGNATURES[op]) for name, op in GRADIENTS.items()}

_DEFAULT_ALPHAS = {"relu": None, "leaky_relu": 0.01, "elu": 1.0, "sigmoid": None, "tanh": None}


@dataclass(frozen=True)
class Spec:
    """A tensor without its values. None stands for an unknown size or rank, or dense strides."""

    dtype: str
    shape: Sequence[int | None] | None
    strides: Sequence[int] | None = None

    @staticmethod
    def from_json(tensor: Mapping[str, Any]) -> Spec:
        return Spec(tensor["dtype"], tensor["shape"], tensor.get("strides"))

    @property
    def dimensions(self) -> list[int | None]:
        if self.shape is None:
            raise NotImplementedError("the translation needs the rank")
        return list(self.shape)

    @property
    def rank(self) -> int:
        return len(self.dimensions)

    @property
    def sizes(self) -> list[int]:
        return known(self.dimensions)


def known(sizes: Sequence[int | None]) -> list[int]:
    supported_if(None not in sizes, "the translation needs the sizes")
    return cast("list[int]", list(sizes))


class Call:
    def __init__(self, op: str, attrs: Mapping[str, Any], inputs: Sequence[Spec]) -> None:
        supported_if(op in SIGNATURES, f"there is no operator {op!r}")
        signature = SIGNATURES[op]
        for name in attrs:
            supported_if(name in signature.attributes, f"the attribute {name!r} has no translation")
        names = signature.inputs or [f"x{i}" for i in range(max(len(inputs), 1))]
        last = ["dy"] if op in GRADIENTS else []
        count = len(inputs) - len(last)
        supported_if(
            0 <= len(names) - count <= signature.optional_inputs,
            "a wrong number of inputs has no translation",
        )
        supported_if(
            inputs[0].dtype in signature.dtypes,
            f"a framework is free to take {inputs[0].dtype} in {op}",
        )
        self.op = op
        self.attrs = attrs
        self.inputs = list(inputs)
        self.input_names = [*names[:count], *last]
        self.x = inputs[0]

    @property
    def forward(self) -> Call:
        """The call whose gradient this one is, or else itself."""
        if self.op not in GRADIENTS:
            return self
        return type(self)(GRADIENTS[self.op], self.attrs, self.inputs[:-1])

    @property
    def product(self) -> Call:
        """The convolution or product that this call quantises, or else itself."""
        if not self.op.startswith("qlinear_"):
            return self
        factors = [replace(x, dtype="f32") for x in (self.x, self.inputs[3], *self.inputs[8:])]
        return type(self)(self.op.removeprefix("qlinear_"), self.attrs, factors)

    def _attribute(self, name: str, default: object, *types: type) -> Any:
        value = self.attrs.get(name, default)
        supported_if(type(value) in types, f"{name} is missing, or of a type with no translation")
        return value

    def integer(self, name: str, default: int | None = None) -> int:
        return int(self._attribute(name, default, int))

    def real(self, name: str, default: float | None = None) -> float:
        return float(self._attribute(name, default, int, float))

    def text(self, name: str, default: str | None = None) -> str:
        return str(self._attribute(name, default, str))

    def integers(self, name: str, default: list[int] | None = None) -> list[int]:
        return [int(value) for value in self._attribute(name, default, list, tuple)]

    def flag(self, name: str) -> bool:
        value = self._attribute(name, False, bool, int)
        supported_if(value in (0, 1), f"{name} is no flag")
        return bool(value)

    def activation(self) -> tuple[str, float | None]:
        """The mode, and its alpha if it takes one."""
        mode = self.text("mode").lower()
        supported_if(mode in _DEFAULT_ALPHAS, "each mode is a function of its own")
        default = _DEFAULT_ALPHAS[mode]
        if default is None:
            supported_if("alpha" not in self.attrs, f"{mode} has no place for alpha")
            return mode, None
        return mode, self.real("alpha", default)


class AnyCall(Call):
    """For a target that speaks this vocabulary, and so needs no translation."""

    def __init__(self, op: str, attrs: Mapping[str, Any], inputs: Sequence[Spec]) -> None:
        self.op = op
        self.attrs = attrs
        self.inputs = list(inputs)
        self.input_names = [f"x{index or ''}" for index in range(len(inputs))]
        self.x = inputs[0] if inputs else Spec("f32", [])
