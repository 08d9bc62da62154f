"""The last window under ceil_mode."""

from kernels import Array, AvgPool, Axis, MaxPool


class MaxPoolKeepsWindowInPad(MaxPool):
    """A last window that starts in the end pad is kept."""

    KIND = "wrong_shape"

    def drops_window(self, axis: Axis, start: int) -> bool:
        return start >= axis.padded


class AvgPoolDropsOnlyWhenPadded(AvgPool):
    """Without pads, a last window past the input is kept."""

    KIND = "wrong_shape"

    def drops_window(self, axis: Axis, start: int) -> bool:
        return axis.padded > axis.size and super().drops_window(axis, start)


class MaxPoolDepthKeepsWindow(MaxPool):
    """In three dimensions, inference keeps a depth window that starts just past the input."""

    KIND = "wrong_shape"
    HARD = INFERS = True

    def drops_window(self, axis: Axis, start: int) -> bool:
        is_depth = len(self.axes) == 3 and axis is self.axes[0]
        return super().drops_window(axis, start - (is_depth and not self.inputs))


class MaxPoolValidRoundsUp(MaxPool):
    """ceil_mode takes effect beside VALID."""

    KIND = "wrong_shape"

    def rounds_up(self) -> bool:
        return self.ceil_mode and self.auto_pad in ("NOTSET", "VALID")


class AvgPoolCountsOverhang(AvgPool):
    """count_include_pad also counts the taps past the padding."""

    def counted_range(self, axis: Axis) -> tuple[int, int]:
        first, past = super().counted_range(axis)
        return first, past + axis.stride * self.includes_pad


class AvgPoolDilatedOverhang(AvgPool):
    """With count_include_pad, the taps of a cut, dilated window are counted by rounding down."""

    HARD = True

    def counts(self, axis: Axis) -> Array:
        counts = super().counts(axis)
        room = axis.padded - (axis.out - 1) * axis.stride
        if self.includes_pad and room < axis.extent:
            counts[-1] = max(room // axis.dilation, 1)
        return counts


class MaxPoolOverhangIsZero(MaxPool):
    """The taps past the padding read zeros, which win in a negative window."""

    def compute(self) -> Array:
        y, width = super().compute().reshape(self.output_shapes[0]), self.axes[-1]
        if (width.out - 1) * width.stride + width.extent > width.padded:
            y[..., -1] = y[..., -1].clip(0)
        return y.reshape(self.batch, self.channels, self.offsets().shape[1])
