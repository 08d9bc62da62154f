"""Convolutions, pools and padding as PyTorch calls."""

from __future__ import annotations

from collections.abc import Sequence

from opjury.targets.case_call import Call, supported_if
from opjury.targets.framework_program import invocation
from opjury.targets.sliding_window import Window, check_spatial_form, reflection_pads
from opjury.targets.torch_expression import Expression, X, both_forms, inputs_of
from opjury.worker.rewriting import note_rewriting

# F.pad allocates the padding, which the operator itself never would.
_MOST_EXPLICIT_PADDING = 1024


def _unless_all(default: int, entries: list[int], window: Window) -> list[int] | None:
    supported_if(
        len(entries) == window.count or len(entries) > 1,
        "PyTorch repeats a list of one entry, and reads an empty one as the default",
    )
    return None if entries == [default] * window.count else entries


def _steps(window: Window) -> dict[str, object]:
    return {
        "stride": _unless_all(1, window.strides, window),
        "dilation": _unless_all(1, window.dilations, window),
    }


def _written_padding(window: Window) -> list[int] | None:
    """The pads if PyTorch can take them as they are, so that it also sees what is wrong."""
    begins = window.pads[: window.count]
    is_explicit = window.auto_pad == "NOTSET" and window.output_shape is None
    return (
        begins
        if is_explicit and len(begins) == window.count and window.pads == 2 * begins
        else None
    )


def _note_explicit_padding(window: Window) -> None:
    if window.auto_pad != "NOTSET":
        note_rewriting("auto_pad as pads")
    if window.output_shape is not None:
        note_rewriting("output_shape as pads")


def _last_axis_first(begins: Sequence[int], ends: Sequence[int]) -> list[int]:
    return [pad for pair in reversed(list(zip(begins, ends))) for pad in pair]


def _groups(call: Call) -> int | None:
    group = call.integer("group", 1)
    return None if group == 1 else group


def conv(call: Call) -> Expression:
    window = Window(call)
    x, *parameters = inputs_of(call)
    padding: list[int] | str | None = _written_padding(window)
    if padding is None:
        axes = window.resolved_axes()
        if window.auto_pad == "VALID":
            padding = "valid"
        elif window.auto_pad == "SAME_UPPER" and max(window.strides) == 1:
            padding = "same"
        else:
            # PyTorch pads both ends alike, so what one end has more goes on the input.
            padding = [min(axis.begin, axis.end) for axis in axes]
            excess = _last_axis_first(
                [max(axis.begin - axis.end, 0) for axis in axes],
                [max(axis.end - axis.begin, 0) for axis in axes],
            )
            supported_if(max(excess) <= _MOST_EXPLICIT_PADDING, "the pads are too uneven")
            _note_explicit_padding(window)
            if any(excess):
                note_rewriting("uneven pads as zeros in the input")
                x = invocation("F.pad", x, excess)
    options = {"padding": padding if any(padding) else None, "groups": _groups(call)}
    return Expression(
        invocation(f"F.conv{window.count}d", x, *parameters, **_steps(window), **options)
    )


def conv_transpose(call: Call) -> Expression:
    window = Window(call)
    padding, output_padding, crop = _written_padding(window), window.output_padding, ""
    if padding is None:
        # PyTorch crops both ends alike, so what one end loses more is sliced off the result.
        axes = window.resolved_transposed_axes()
        output_padding = window.extended_output_padding(axes)
        padding = [max(min(axis.begin, axis.end), 0) for axis in axes]
        slices = []
        for index, (axis, pad) in enumerate(zip(axes, padding)):
            is_left = window.uncropped_size(index, axis) > axis.begin + axis.end
            supported_if(is_left, "PyTorch would not see that the crop leaves nothing")
            slices.append(f"{axis.begin - pad or ''}:{min(pad - axis.end, 0) or ''}")
        _note_explicit_padding(window)
        if set(slices) != {":"}:
            note_rewriting("uneven pads sliced off the result")
            crop = f"[..., {', '.join(slices)}]"
    convolution = invocation(
        f"F.conv_transpose{window.count}d",
        *inputs_of(call),
        **_steps(window),
        padding=_unless_all(0, padding, window),
        output_padding=_unless_all(0, output_padding, window),
        groups=_groups(call),
    )
    return Expression(convolution + crop)


def _pool_options(call: Call, window: Window) -> dict[str, object]:
    padding = _written_padding(window)
    if padding is None:
        axes = window.resolved_axes()
        supported_if(all(axis.begin == axis.end for axis in axes), "PyTorch pads both ends alike")
        _note_explicit_padding(window)
        padding = [axis.begin for axis in axes]
    kernel = call.integers("kernel_shape")
    supported_if(
        all(pad <= max(size, 0) // 2 for pad, size in zip(padding, kernel)),
        "PyTorch takes no pads above half the kernel",
    )
    return {
        "kernel_size": kernel,
        **_steps(window),
        "stride": window.strides,  # Its default is the kernel.
        "padding": _unless_all(0, padding, window),
        "ceil_mode": window.rounds_up or None,
    }


def _pool(function: str, count: int, **options: object) -> tuple[str, str | None]:
    functional, with_out = both_forms(function, X, **options)
    return functional, with_out if count > 1 else None


def max_pool(call: Call) -> Expression:
    window = Window(call)
    function, options = f"F.max_pool{window.count}d", _pool_options(call, window)
    if not call.flag("return_indices"):
        return Expression(invocation(function, X, **options))
    _, with_out = _pool(f"{function}_with_indices", window.count, **options)
    functional = invocation(function, X, **options, return_indices=True)
    return Expression(functional, with_out, ("y", "indices"))


def avg_pool(call: Call) -> Expression:
    window = Window(call)
    options = _pool_options(call, window)
    supported_if(options["dilation"] is None, "PyTorch has no dilated avg_pool")
    options["count_include_pad"] = call.flag("count_include_pad")
    if "divisor_override" in call.attrs:
        options["divisor_override"] = divisor = call.integer("divisor_override")
        supported_if(window.count > 1, "avg_pool1d has no divisor_override")
        supported_if(divisor >= 0, "PyTorch takes a negative divisor")
    return Expression(*_pool(f"F.avg_pool{window.count}d", window.count, **options))


def adaptive_avg_pool(call: Call) -> Expression:
    sizes = call.integers("output_size")
    check_spatial_form(call, len(sizes))
    supported_if(0 not in sizes, "PyTorch takes an output size of 0")
    return Expression(*_pool(f"F.adaptive_avg_pool{len(sizes)}d", len(sizes), output_size=sizes))


def reflection_pad(call: Call) -> Expression:
    begins, ends = reflection_pads(call)
    pads = _last_axis_first(begins, ends)
    _, with_out = both_forms(f"F.reflection_pad{len(begins)}d", X, pads)
    return Expression(invocation("F.pad", X, pads, mode="reflect"), with_out)
