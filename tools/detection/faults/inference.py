"""Shape inference that is wrong where the run is right."""

from collections.abc import Iterable

import numpy as np
from kernels import (
    Abs,
    Axis,
    Concat,
    Conv,
    ConvTranspose,
    Gemm,
    Kernel,
    MaxPool,
    Reshape,
    Shape,
    Stack,
)


class _Inferred(Kernel):
    KIND = "wrong_shape"
    INFERS = True


class ConcatUnknownCountsAsZero(_Inferred, Concat):
    """An unknown size on the axis adds nothing."""

    UNKNOWN_SIZES = True

    def joined_size(self, sizes: Shape) -> int | None:
        return super().joined_size([size or 0 for size in sizes])


class ConcatSkipsUnknownRank(_Inferred, Concat):
    """An input of unknown rank is left out, if two others remain."""

    HARD = UNKNOWN_SIZES = True

    def plan(self) -> list[Shape]:
        known = [shape for shape in self.shapes if shape is not None]
        self.shapes = known if len(known) >= 2 else self.shapes
        return super().plan()


class StackComparesWithFirstOnly(_Inferred, Stack):
    """Sizes are compared with the first input's, so two may differ where that one is unknown."""

    KIND = "accepted_invalid"
    HARD = True
    UNKNOWN_SIZES = "complete"

    def agreed(self, rule: str, values: Iterable[int | None]) -> int | None:
        first, *rest = values
        if first is None:
            return next((value for value in rest if value is not None), None)
        return super().agreed(rule, [first, *rest])


class GemmRefusesUnknownDepth(_Inferred, Gemm):
    """An unknown inner size differs from a known one."""

    KIND = "rejected_valid"
    UNKNOWN_SIZES = True

    def plan(self) -> list[Shape]:
        shapes = super().plan()
        self.require("equal inner sizes", None in self.shapes or self.k == self.shapes[1][0])
        return shapes


class ConvSizeThroughDouble(_Inferred, Conv):
    """The output size is divided in f64, which is wrong past 2^53."""

    HARD = True

    def output_size(self, axis: Axis) -> int:
        return int(float(axis.padded - axis.extent) // axis.stride) + 1


class MaxPoolCeilThroughFloat(_Inferred, MaxPool):
    """ceil_mode rounds a quotient of 24 bits."""

    HARD = True

    def output_size(self, axis: Axis) -> int:
        out = super().output_size(axis)
        return int(np.float32(out - 1)) + 1 if self.rounds_up() else out


class ConcatSizeIn32Bits(_Inferred, Concat):
    """Sizes on the axis are summed in 32 bits."""

    HARD = True

    def joined_size(self, sizes: Shape) -> int | None:
        return (super().joined_size(sizes) or 0) % 2**32


class TransposeUncroppedSizeOverflows(_Inferred, ConvTranspose):
    """The uncropped size wraps at 64 bits, unnoticed."""

    KIND = "accepted_invalid"
    HARD = True

    def require(self, rule: str, holds: object) -> None:
        super().require(rule, holds or rule == "uncropped size fits 63 bits")

    def resolve(self, index: int, axis: Axis) -> None:
        super().resolve(index, axis)
        axis.out = (axis.out + 2**63) % 2**64 - 2**63


class ReshapeInferredSizeIn32Bits(_Inferred, Reshape):
    """The size for -1 is kept in 32 bits."""

    HARD = True

    def plan(self) -> list[Shape]:
        pairs = zip(super().plan()[0], self.attrs["shape"])
        return [[size % 2**32 if asked == -1 else size for size, asked in pairs]]


class AbsInferenceStaysComplex(_Inferred, Abs):
    """Inference gives a complex input's own dtype."""

    DTYPES = ["f32", "c64"]

    def output_dtypes(self) -> list[str]:
        return super().output_dtypes() if self.inputs else self.dtypes
