"""The geometry that a translator needs to spell a window in a framework's own terms."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from opjury.targets.case_call import Call, known, supported_if


def check_spatial_form(call: Call, count: int) -> None:
    """Declines what is an error here and a legitimate extension in a framework."""
    supported_if(1 <= count <= 3, "a framework is free to take other than 1 to 3 spatial axes")
    channels = list(call.x.shape or [])[-count - 1 : -count]
    if len(call.inputs) > 1:
        channels += call.inputs[1].dimensions[:2]
    supported_if(0 not in channels, "a framework is free to take 0 channels")


def reflection_pads(call: Call) -> tuple[list[int], list[int]]:
    """The pads at the beginning of each spatial axis, and those at the end."""
    pads = call.integers("pads")
    count, is_odd = divmod(len(pads), 2)
    supported_if(not is_odd, "an odd number of pads has no translation")
    check_spatial_form(call, count)
    supported_if(min(pads) >= 0, "a framework is free to crop by a negative pad")
    return pads[:count], pads[count:]


@dataclass(frozen=True)
class Axis:
    size: int
    kernel: int
    stride: int
    dilation: int
    begin: int
    end: int

    @property
    def extent(self) -> int:
        return self.dilation * (self.kernel - 1) + 1

    @property
    def padded_size(self) -> int:
        return self.begin + self.size + self.end

    @property
    def same_padding(self) -> int:
        """The total that SAME_* asks for, which may be negative."""
        return (self.size - 1) // self.stride * self.stride + self.extent - self.size

    def window_count(self, rounds_up: bool) -> int:
        """Before the last window of ceil_mode is dropped."""
        slack = self.padded_size - self.extent + (self.stride - 1 if rounds_up else 0)
        return slack // self.stride + 1

    @property
    def drops_last_window(self) -> bool:
        return (self.window_count(True) - 1) * self.stride >= self.begin + self.size

    def covered_by(self, window: int) -> list[int]:
        first = window * self.stride - self.begin
        return [i for i in range(first, first + self.extent, self.dilation) if 0 <= i < self.size]


class Window:
    """The attributes of a convolution or a pool as the call gives them, valid or not."""

    def __init__(self, call: Call) -> None:
        is_pool = len(call.inputs) == 1
        self.kernel: Sequence[int | None] = (
            call.integers("kernel_shape") if is_pool else call.inputs[1].dimensions[2:]
        )
        self.count = count = len(self.kernel)
        check_spatial_form(call, count)
        self.sizes = ([None] * count + list(call.x.shape or []))[-count:]
        self.strides = call.integers("strides", [1] * count)
        self.dilations = call.integers("dilations", [1] * count)
        self.pads = call.integers("pads", [0] * 2 * count)
        self.output_padding = call.integers("output_padding", [0] * count)
        self.output_shape = call.integers("output_shape") if "output_shape" in call.attrs else None
        self.auto_pad = call.text("auto_pad", "NOTSET").upper()
        self.is_same = self.auto_pad in ("SAME_UPPER", "SAME_LOWER")
        self.rounds_up = call.flag("ceil_mode") and self.auto_pad == "NOTSET"

    @property
    def is_well_formed(self) -> bool:
        """Whether the attributes can be computed with, and rewritten without hiding an error."""
        lists = (self.strides, self.dilations, self.output_padding, self.output_shape)
        positive = (*self.kernel, *self.sizes, *self.strides, *self.dilations)
        return (
            all(entries is None or len(entries) == self.count for entries in lists)
            and len(self.pads) == 2 * self.count
            and all(entry is None or entry > 0 for entry in (*positive, *(self.output_shape or [])))
            and min(self.pads) >= 0
            and all(
                0 <= extra < max(steps)
                for extra, *steps in zip(self.output_padding, self.strides, self.dilations)
            )
            and (
                self.auto_pad == "NOTSET"
                or ((self.is_same or self.auto_pad == "VALID") and not any(self.pads))
            )
        )

    def known_axes(self) -> list[Axis]:
        """Those whose size and kernel are known, with the pads as written."""
        if not self.is_well_formed:
            return []
        ends = self.pads[self.count :]
        columns = zip(self.sizes, self.kernel, self.strides, self.dilations, self.pads, ends)
        return [Axis(*known(column)) for column in columns if None not in column]

    def _split(self, axis: Axis, total: int) -> Axis:
        end = total - total // 2 if self.auto_pad == "SAME_UPPER" else total // 2
        return replace(axis, begin=total - end, end=end)

    def _every_axis(self) -> list[Axis]:
        axes = self.known_axes()
        supported_if(len(axes) == self.count, "the pads cannot be worked out from this call")
        return axes

    def resolved_axes(self) -> list[Axis]:
        """With SAME_* written out as pads."""
        return [
            self._split(axis, max(axis.same_padding, 0)) if self.is_same else axis
            for axis in self._every_axis()
        ]

    def uncropped_size(self, index: int, axis: Axis) -> int:
        return axis.stride * (axis.size - 1) + axis.extent + self.output_padding[index]

    def resolved_transposed_axes(self) -> list[Axis]:
        """With SAME_* or output_shape written out as pads. A negative end extends the output."""
        axes = self._every_axis()
        if self.output_shape is None and not self.is_same:
            return axes
        for index, axis in enumerate(axes):
            output = self.output_shape[index] if self.output_shape else axis.size * axis.stride
            total = self.uncropped_size(index, axis) - output
            axes[index] = (
                self._split(axis, total) if total >= 0 else replace(axis, begin=0, end=total)
            )
        return axes

    def extended_output_padding(self, axes: Sequence[Axis]) -> list[int]:
        """output_padding, with the negative ends of `resolved_transposed_axes` folded in."""
        padding = [extra - min(axis.end, 0) for extra, axis in zip(self.output_padding, axes)]
        supported_if(
            all(extra < max(axis.stride, axis.dilation) for extra, axis in zip(padding, axes)),
            "output_shape asks for more than output_padding can add",
        )
        return padding

    def plane_offsets(self, output_sizes: Sequence[int]) -> Iterator[list[int]]:
        """For each window of a plane, the row-major offsets of the elements that it covers."""
        axes = self.resolved_axes()
        for position in itertools.product(*map(range, output_sizes)):
            offsets = [0]
            for axis, window in zip(axes, position):
                offsets = [at * axis.size + i for at in offsets for i in axis.covered_by(window)]
            yield offsets
