"""Missing validation, by the smallest step."""

from kernels import (
    Array,
    AvgPool,
    Axis,
    Bernoulli,
    Concat,
    Conv,
    ConvTranspose,
    Gemm,
    IndexSelect,
    Inverse,
    Kernel,
    MaxPool,
    ReflectionPad,
    Reshape,
    Shape,
    Stack,
    VarMean,
)


class _Lenient(Kernel):
    KIND = "accepted_invalid"
    UNCHECKED = ""

    def require(self, rule: str, holds: object) -> None:
        super().require(rule, holds or rule == self.UNCHECKED)


class _LenientInference(_Lenient):
    INFERS = True

    def require(self, rule: str, holds: object) -> None:
        Kernel.require(self, rule, holds or (rule == self.UNCHECKED and not self.inputs))


class MaxPoolWindowTooLong(_Lenient, MaxPool):
    """C's division rounds towards zero, so a window just too long fits if it has a stride."""

    def output_size(self, axis: Axis) -> int:
        return 1 if 0 < axis.extent - axis.padded < axis.stride else super().output_size(axis)


class ConvDilatedWindowTooLong(_Lenient, Conv):
    """The same in the run alone, where a separate check covers the undilated kernel."""

    HARD = INFERS = True

    def output_size(self, axis: Axis) -> int:
        if self.inputs and axis.kernel <= axis.padded < axis.extent < axis.padded + axis.stride:
            return 1
        return super().output_size(axis)


class ConvInferenceSkipsGroupOfM(_LenientInference, Conv):
    """Inference does not check that the group divides M."""

    UNCHECKED = "group divides M"


class ConvZeroDilation(_Lenient, Conv):
    """A dilation of 0 passes."""

    def integers(self, name: str, length: int, least: int) -> list[int]:
        is_given = name == "dilations" and name in self.attrs
        return super().integers(name, length, 0 if is_given else least)


class ConvLongBias(_Lenient, Conv):
    """B need only be long enough."""

    def require(self, rule: str, holds: object) -> None:
        if rule == "shape of B" and not holds:
            holds = len(self.shapes[2]) == 1 and self.shapes[2][0] > self.maps
        super().require(rule, holds)

    def bias(self) -> Array:
        return super().bias()[: self.maps]


class TransposeOutputPaddingAtLimit(_Lenient, ConvTranspose):
    """output_padding may equal the stride."""

    def output_padding_limit(self, axis: Axis) -> int:
        return max(axis.stride + 1, axis.dilation)


class AvgPoolPadsBesideAutoPad(_Lenient, AvgPool):
    """Pads are taken together with auto_pad."""

    UNCHECKED = "no pads beside auto_pad"


class ConcatSkipsEmptyInputs(_Lenient, Concat):
    """The other sizes of an input that is empty on the axis go unchecked."""

    HARD = True

    def plan(self) -> list[Shape]:
        axis = self.checked_axis(self.attrs["axis"], len(self.shapes[0]))
        self.shapes = [shape for shape in self.shapes if shape[axis]] or self.shapes
        self.inputs = [x for x in self.inputs if x.shape[axis]] or self.inputs
        return super().plan()


class ConcatEmptyAnyAxis(_Lenient, Concat):
    """When every input is empty, it returns before it checks the axis."""

    HARD = True

    def checked_axis(self, axis: int, rank: int) -> int:
        if all(0 in shape for shape in self.shapes):
            axis %= rank
        return super().checked_axis(axis, rank)


class ConcatInferenceChecksFirstFour(_Lenient, Concat):
    """Inference compares the sizes of the first four inputs only."""

    HARD = INFERS = True

    def sizes_by_axis(self) -> Shape:
        by_axis = super().sizes_by_axis()
        axis = self.checked_axis(self.attrs["axis"], len(by_axis))
        return [s if self.inputs or i == axis else s[:4] for i, s in enumerate(by_axis)]


class StackAxisOneBelow(_Lenient, Stack):
    """An axis one below the range is wrapped twice."""

    def checked_axis(self, axis: int, rank: int) -> int:
        return super().checked_axis(axis + rank if axis == -rank - 1 else axis, rank)


class GemmEmptySkipsInnerCheck(_Lenient, Gemm):
    """With an empty output, the inner sizes may differ."""

    HARD = True

    def plan(self) -> list[Shape]:
        (m, k), (_, n) = self.shapes
        if m * n == 0:
            self.shapes[1] = [k, n]
        return super().plan()

    def compute(self) -> Array:
        return super().compute() if self.m * self.n else []


class IndexSelectWrapsNegative(_Lenient, IndexSelect):
    """A negative index counts from the end."""

    UNCHECKED = "no negative index"


class ReflectionEndPadAtSize(_Lenient, ReflectionPad):
    """An end pad may equal the size."""

    def check_pads(self, begin: int, size: int, end: int) -> None:
        super().check_pads(begin, size, end - 1)


class ReshapeInferenceRoundsDown(_LenientInference, Reshape):
    """Inference does not check that -1 divides evenly."""

    def plan(self) -> list[Shape]:
        self.UNCHECKED = "equal counts" if -1 in self.attrs["shape"] else ""
        return super().plan()


class VarMeanRepeatedAxisBySign(_Lenient, VarMean):
    """Repeats are sought before negative axes are resolved."""

    UNCHECKED = "no repeated axis"

    def plan(self) -> list[Shape]:
        axes = self.attrs.get("axes", [])
        self.require("no axis written twice", len(set(axes)) == len(axes))
        return super().plan()


class InverseChecksFirstMatrix(_Lenient, Inverse):
    """Only the first matrix of a batch is checked for singularity."""

    def check_regular(self, a: Array) -> None:
        super().check_regular(a[:1])


class BernoulliTakesNan(_Lenient, Bernoulli):
    """The range check is `p < 0 || p > 1`, which a NaN passes."""

    def require(self, rule: str, holds: object) -> None:
        if rule == "probabilities":
            holds = not ((self.inputs[0] < 0) | (self.inputs[0] > 1)).any()
        super().require(rule, holds)
