"""Rules for convolutions and pools, and their gradients, in any number of spatial axes."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from .rules import COMPOSITE, Rule, composite, in_accumulator, is_narrow, sum_in_own_dtype


@dataclass
class _Axis:
    """For each output position, the input positions of its taps. One outside is padding."""

    size: int
    taps: Any  # [outputs, taps]
    counts: Any = None  # what each output of an average divides by

    def places(self) -> Any:
        """Padding is one more element, at the end."""
        return torch.where((self.taps < 0) | (self.taps >= self.size), self.size, self.taps).view(
            -1
        )


def _per_axis(values: list[int], count: int) -> list[int]:
    return list(values) * (count // len(values))


def _sliding(
    like: Any, size: int, outputs: int, kernel: int, stride: int, pad: int, dilation: int
) -> _Axis:
    starts = torch.arange(outputs, device=like.device) * stride - pad
    return _Axis(size, starts[:, None] + torch.arange(kernel, device=like.device) * dilation)


def _windows(tensor: Any, axes: list[_Axis], padding: float) -> Any:
    """[..., spatial...] as [..., outputs, taps], each with its axes as one."""
    first = tensor.dim() - len(axes)
    tensor = torch.constant_pad_nd(tensor, [0, 1] * len(axes), padding)
    for dim, axis in enumerate(axes, first):
        tensor = tensor.index_select(dim, axis.places())
    outputs, taps = (math.prod(axis.taps.shape[side] for axis in axes) for side in (0, 1))
    split = tensor.view(*tensor.shape[:first], *(size for axis in axes for size in axis.taps.shape))
    order = [*range(first), *range(first, split.dim(), 2), *range(first + 1, split.dim(), 2)]
    return split.permute(order).reshape(*tensor.shape[:first], outputs, taps)


def _flat_places(axes: list[_Axis], device: Any) -> Any:
    """[outputs, taps], counted over all the input's spatial axes. Padding comes after the last."""
    count = math.prod(axis.size for axis in axes)
    return _windows(torch.arange(count, device=device).view([a.size for a in axes]), axes, count)


def _overlaid(windows: Any, axes: list[_Axis]) -> Any:
    """The reverse of `_windows`, which adds the taps that meet."""
    lead, sizes = windows.shape[:-2], [axis.size for axis in axes]
    blank = windows.new_zeros(*lead, math.prod(sizes) + 1)
    sums = blank.index_add(-1, _flat_places(axes, windows.device).reshape(-1), windows.flatten(-2))
    return sums[..., :-1].reshape(*lead, *sizes).contiguous()


class _Convolution:
    """From the `wide` side to the `narrow` one. A transposed convolution goes the other way."""

    def __init__(
        self,
        tensor: Any,
        weight: Any,
        strides: Any,
        pads: Any,
        dilations: Any,
        transposed: bool,
        extra: Any,
        groups: int,
    ) -> None:
        rank, self.groups, self.axes = weight.dim() - 2, groups, []
        options = (_per_axis(values, rank) for values in (strides, pads, dilations, extra))
        for size, kernel, stride, pad, dilation, more in zip(
            tensor.shape[2:], weight.shape[2:], *options
        ):
            reach = dilation * (kernel - 1) + 1 - 2 * pad
            wide = (size - 1) * stride + reach + more if transposed else size
            narrow = size if transposed else (size - reach) // stride + 1
            if min(wide, narrow) < 1:
                raise RuntimeError("the convolution's kernel is larger than its padded input")
            self.axes.append(_sliding(tensor, wide, narrow, kernel, stride, pad, dilation))
        self.weight = weight
        self.matrices = weight.reshape(
            groups, weight.shape[0] // groups, math.prod(weight.shape[1:])
        )
        self.narrow_shape = [axis.taps.shape[0] for axis in self.axes]

    def _columns(self, wide: Any) -> Any:
        """[groups, a group's channels and taps, batch and outputs]"""
        windows = _windows(wide, self.axes, 0).unflatten(1, (self.groups, self.weight.shape[1]))
        return windows.permute(1, 2, 4, 0, 3).flatten(3).flatten(1, 2)

    def _rows(self, narrow: Any) -> Any:
        return narrow.flatten(2).transpose(0, 1).flatten(1).unflatten(0, self.matrices.shape[:2])

    def to_narrow(self, wide: Any) -> Any:
        rows = torch.bmm(self.matrices, self._columns(wide))
        return (
            rows.view(self.weight.shape[0], len(wide), *self.narrow_shape)
            .transpose(0, 1)
            .contiguous()
        )

    def to_wide(self, narrow: Any) -> Any:
        columns = torch.bmm(self.matrices.mT, self._rows(narrow))
        channels, taps = self.groups * self.weight.shape[1], math.prod(self.weight.shape[2:])
        windows = columns.view(channels, taps, len(narrow), math.prod(self.narrow_shape))
        return _overlaid(windows.permute(2, 0, 3, 1), self.axes)

    def weight_gradient(self, wide: Any, narrow: Any) -> Any:
        if not is_narrow(wide):
            return torch.bmm(self._rows(narrow), self._columns(wide).mT).view(self.weight.shape)
        rows, columns = (
            side.unflatten(2, (len(wide), math.prod(self.narrow_shape))).movedim(2, 0)
            for side in (self._rows(narrow), self._columns(wide))
        )
        return sum_in_own_dtype(rows @ columns.mT).view(self.weight.shape)


@composite("convolution")
def _convolved(tensor: Any, weight: Any, bias: Any, *options: Any) -> Any:
    convolution, is_transposed = _Convolution(tensor, weight, *options), options[3]
    result = convolution.to_wide(tensor) if is_transposed else convolution.to_narrow(tensor)
    return result if bias is None else result + bias.view(-1, *[1] * len(convolution.axes))


@composite("convolution_backward")
def _convolution_gradients(
    gradient: Any, tensor: Any, weight: Any, bias_sizes: Any, *options: Any
) -> Any:
    convolution, is_transposed, wanted = (
        _Convolution(tensor, weight, *options[:-1]),
        options[3],
        options[-1],
    )
    back = convolution.to_narrow if is_transposed else convolution.to_wide
    sides = (gradient, tensor) if is_transposed else (tensor, gradient)
    return (
        back(gradient) if wanted[0] else None,
        convolution.weight_gradient(*sides) if wanted[1] else None,
        sum_in_own_dtype(gradient.flatten(2).sum(2)) if wanted[2] else None,
    )


def _pool_axes(
    rank: int,
    tensor: Any,
    kernels: Any,
    strides: Any = (),
    pads: Any = (0,),
    dilations: Any = (1,),
    ceil_mode: bool = False,
) -> list[_Axis]:
    axes = []
    options = (_per_axis(values, rank) for values in (kernels, strides or kernels, pads, dilations))
    for size, kernel, stride, pad, dilation in zip(tensor.shape[-rank:], *options):
        room = size + 2 * pad - dilation * (kernel - 1) - 1
        outputs = (room + (stride - 1 if ceil_mode else 0)) // stride + 1
        # The last window must start inside the input or the padding before it.
        outputs -= ceil_mode and (outputs - 1) * stride >= size + pad
        if outputs < 1:
            raise RuntimeError("the pool's window is larger than its padded input")
        axes.append(_sliding(tensor, size, outputs, kernel, stride, pad, dilation))
        axes[-1].counts = (axes[-1].taps < size + pad).sum(1)
    return axes


def _inside(axis: _Axis) -> Any:
    return ((axis.taps >= 0) & (axis.taps < axis.size)).sum(1)


def _average_axes(
    rank: int,
    tensor: Any,
    kernels: Any,
    strides: Any = (),
    pads: Any = (0,),
    ceil_mode: bool = False,
    counts_pads: bool = True,
    divisor: int | None = None,
) -> list[_Axis]:
    axes = _pool_axes(rank, tensor, kernels, strides, pads, (1,), ceil_mode)
    for axis in axes:
        if divisor is not None:
            axis.counts = torch.full_like(axis.counts, divisor if axis is axes[0] else 1)
        elif not counts_pads:
            axis.counts = _inside(axis)
    return axes


def _adaptive_axes(rank: int, tensor: Any, output_sizes: Any) -> list[_Axis]:
    axes = []
    for size, outputs in zip(tensor.shape[-rank:], _per_axis(output_sizes, rank)):
        steps = torch.arange(outputs, device=tensor.device)[:, None]
        taps = steps * size // outputs + torch.arange(
            size // max(outputs, 1) + 2, device=tensor.device
        )
        axes.append(_Axis(size, torch.where(taps * outputs < (steps + 1) * size, taps, -1)))
        axes[-1].counts = _inside(axes[-1])
    return axes


def _divisors(axes: list[_Axis]) -> Any:
    return functools.reduce(lambda a, b: a[..., None] * b, (axis.counts for axis in axes))


def _pooled_shape(tensor: Any, axes: list[_Axis]) -> list[int]:
    return [*tensor.shape[: -len(axes)], *(axis.taps.shape[0] for axis in axes)]


def _average(tensor: Any, axes: list[_Axis]) -> Any:
    return _windows(tensor, axes, 0).sum(-1).view(_pooled_shape(tensor, axes)) / _divisors(axes)


def _average_gradient(gradient: Any, axes: list[_Axis]) -> Any:
    """PyTorch adds the shares up in the gradient's own dtype."""
    for i, axis in enumerate(axes, 1):
        gradient = gradient / axis.counts.view(-1, *[1] * (len(axes) - i))
    shares = gradient.flatten(-len(axes))[..., None]
    taps = math.prod(axis.taps.shape[1] for axis in axes)
    return _overlaid(shares.expand(*shares.shape[:-1], taps), axes)


def _maximum(tensor: Any, axes: list[_Axis]) -> Any:
    lowest = -math.inf if tensor.is_floating_point() else torch.iinfo(tensor.dtype).min
    windows, places = _windows(tensor, axes, lowest), _flat_places(axes, tensor.device)
    # In a window of only the lowest value, padding may win.
    places = places.clamp_max(math.prod(axis.size for axis in axes) - 1)
    indices = places.expand(windows.shape).gather(-1, windows.argmax(-1, keepdim=True))
    shape = _pooled_shape(tensor, axes)
    return windows.amax(-1).view(shape), indices.view(shape)


def _maximum_gradient(rank: int, gradient: Any, tensor: Any, *options: Any) -> Any:
    blank = tensor.new_zeros(tensor.shape).flatten(-rank)
    return blank.scatter_add(-1, options[-1].flatten(-rank), gradient.flatten(-rank)).view(
        tensor.shape
    )


def _pool(pool: Rule, axes_for: Callable[..., list[_Axis]], rank: int) -> Rule:
    return lambda tensor, *options: pool(tensor, axes_for(rank, tensor, *options))


def _register_pools(rank: int) -> None:
    def average_gradient(gradient: Any, tensor: Any, *options: Any) -> Any:
        return _average_gradient(gradient, _average_axes(rank, tensor, *options))

    def adaptive_gradient(gradient: Any, tensor: Any) -> Any:
        return _average_gradient(gradient, _adaptive_axes(rank, tensor, gradient.shape[-rank:]))

    rules: dict[str, Rule] = {
        "avg_pool{}d": in_accumulator(_pool(_average, _average_axes, rank)),
        "_adaptive_avg_pool{}d": in_accumulator(_pool(_average, _adaptive_axes, rank)),
        "max_pool{}d_with_indices": _pool(_maximum, _pool_axes, rank),
        "adaptive_max_pool{}d": _pool(_maximum, _adaptive_axes, rank),
        "avg_pool{}d_backward": average_gradient,
        "_adaptive_avg_pool{}d_backward": adaptive_gradient,
        "max_pool{}d_with_indices_backward": functools.partial(_maximum_gradient, rank),
        "adaptive_max_pool{}d_backward": functools.partial(_maximum_gradient, rank),
    }
    COMPOSITE.update({name.format(rank): rule for name, rule in rules.items()})


_register_pools(2)
_register_pools(3)
