"""Each operator as a PyTorch call."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from textwrap import indent

from opjury.targets.case_call import Call, supported_if
from opjury.targets.framework_program import Code, Program, invocation
from opjury.targets.sliding_window import Window, check_spatial_form, reflection_pads
from opjury.worker.rewriting import note_rewriting

WITHOUT_ONEDNN = "cpu-no-onednn"
_ONEDNN_OPS = ("conv", "conv_transpose", "gemm", "dot")
# NNPACK would step in for oneDNN, and its Winograd and FFT kernels are of a weaker precision class.
_NO_LIBRARIES = "torch.backends.mkldnn.flags(False, allow_tf32=None), torch.backends.nnpack.flags()"
_X = Code("x")
_OUT = Code("out")
# F.pad allocates the padding, which the operator itself never would.
_MOST_EXPLICIT_PADDING = 1024


@dataclass(frozen=True)
class Expression:
    functional: str
    with_out: str | None = None
    results: Sequence[str] = ("y",)


def _with_out(function: str, *arguments: object, **keywords: object) -> tuple[str, str]:
    """Both forms of a function. F's wrappers take no out=, and the bindings behind them do."""
    binding = f"torch._C._nn.{function[2:]}" if function.startswith("F.") else function
    return (
        invocation(function, *arguments, **keywords),
        invocation(binding, *arguments, **keywords, out=_OUT),
    )


def _inputs(call: Call) -> list[Code]:
    return [Code(name) for name in call.input_names]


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


def _conv(call: Call) -> Expression:
    window = Window(call)
    x, *parameters = _inputs(call)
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


def _conv_transpose(call: Call) -> Expression:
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
        *_inputs(call),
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
    functional, with_out = _with_out(function, _X, **options)
    return functional, with_out if count > 1 else None


def _max_pool(call: Call) -> Expression:
    window = Window(call)
    function, options = f"F.max_pool{window.count}d", _pool_options(call, window)
    if not call.flag("return_indices"):
        return Expression(invocation(function, _X, **options))
    _, with_out = _pool(f"{function}_with_indices", window.count, **options)
    functional = invocation(function, _X, **options, return_indices=True)
    return Expression(functional, with_out, ("y", "indices"))


def _avg_pool(call: Call) -> Expression:
    window = Window(call)
    options = _pool_options(call, window)
    supported_if(options["dilation"] is None, "PyTorch has no dilated avg_pool")
    options["count_include_pad"] = call.flag("count_include_pad")
    if "divisor_override" in call.attrs:
        options["divisor_override"] = divisor = call.integer("divisor_override")
        supported_if(window.count > 1, "avg_pool1d has no divisor_override")
        supported_if(divisor >= 0, "PyTorch takes a negative divisor")
    return Expression(*_pool(f"F.avg_pool{window.count}d", window.count, **options))


def _adaptive_avg_pool(call: Call) -> Expression:
    sizes = call.integers("output_size")
    check_spatial_form(call, len(sizes))
    supported_if(0 not in sizes, "PyTorch takes an output size of 0")
    return Expression(*_pool(f"F.adaptive_avg_pool{len(sizes)}d", len(sizes), output_size=sizes))


def _join(function: str, call: Call) -> Expression:
    supported_if(len({x.dtype for x in call.inputs}) == 1, "PyTorch promotes mixed dtypes")
    return Expression(*_with_out(function, _inputs(call), dim=call.integer("axis")))


def _concat(call: Call) -> Expression:
    shapes = [x.sizes for x in call.inputs]
    is_plain = all(len(shape) == 1 for shape in shapes) and call.integer("axis") in (0, -1)
    supported_if(is_plain or [0] not in shapes, "PyTorch skips an input of shape [0]")
    return _join("torch.cat", call)


def _activation(call: Call) -> Expression:
    mode, alpha = call.activation()
    if mode == "relu":
        return Expression("torch.relu(x)")
    if alpha is None:
        return Expression(*_with_out(f"torch.{mode}", _X))
    return Expression(*_with_out(f"F.{mode}", _X, alpha))


def _reshape(call: Call) -> Expression:
    shape, sizes = call.integers("shape"), call.x.sizes
    if not call.flag("allowzero"):
        supported_if(0 not in shape[len(sizes) :], "PyTorch has no 0 that copies a size")
        if 0 in shape:
            note_rewriting("a 0 in shape as the size that it copies")
        shape = [size or sizes[axis] for axis, size in enumerate(shape)]
    return Expression(invocation("torch.reshape", _X, shape))


def _index_select(call: Call) -> Expression:
    return Expression(*_with_out("torch.index_select", _X, call.integer("axis"), Code("index")))


def _reflection_pad(call: Call) -> Expression:
    begins, ends = reflection_pads(call)
    pads = _last_axis_first(begins, ends)
    _, with_out = _with_out(f"F.reflection_pad{len(begins)}d", _X, pads)
    return Expression(invocation("F.pad", _X, pads, mode="reflect"), with_out)


def _var_mean(call: Call) -> Expression:
    expression = invocation(
        "torch.var_mean",
        _X,
        dim=call.integers("axes", []) or None,
        correction=call.real("correction", 1),
        keepdim=call.flag("keepdims") or None,
    )
    return Expression(expression, results=("variance", "mean"))


def _eigh(call: Call) -> Expression:
    forms = _with_out("torch.linalg.eigh", _X, UPLO=call.text("uplo", "L"))
    return Expression(*forms, results=("eigenvalues", "eigenvectors"))


def _bernoulli(call: Call) -> Expression:
    generator = (
        f'torch.Generator("cuda" if x.is_cuda else "cpu").manual_seed({call.integer("seed", 0)})'
    )
    return Expression(*_with_out("torch.bernoulli", _X, generator=Code(generator)))


def _plain(function: str) -> Callable[[Call], Expression]:
    return lambda call: Expression(*_with_out(function, *_inputs(call)))


TRANSLATORS: dict[str, Callable[[Call], Expression]] = {
    "conv": _conv,
    "conv_transpose": _conv_transpose,
    "max_pool": _max_pool,
    "avg_pool": _avg_pool,
    "adaptive_avg_pool": _adaptive_avg_pool,
    "concat": _concat,
    "stack": lambda call: _join("torch.stack", call),
    "gemm": _plain("torch.mm"),
    "dot": _plain("torch.dot"),
    "activation": _activation,
    "abs": _plain("torch.abs"),
    "reshape": _reshape,
    "index_select": _index_select,
    "reflection_pad": _reflection_pad,
    "reduce_max": _plain("torch.max"),
    "reduce_min": _plain("torch.min"),
    "var_mean": _var_mean,
    "inverse": _plain("torch.linalg.inv"),
    "eigh": _eigh,
    "bernoulli": _bernoulli,
}


def has_out_form(call: Call) -> bool:
    return TRANSLATORS[call.op](call).with_out is not None


def promises_strides(call: Call) -> bool:
    """A convolution's layout depends on its backend, and a meta tensor has none (see meta_conv)."""
    return call.op not in ("conv", "conv_transpose")


def torch_program(call: Call, variant: str, uses_out: bool) -> Program:
    """With `uses_out`, it also reads `out`: a tensor, or a tuple for several outputs."""
    expression = TRANSLATORS[call.op](call)
    source = expression.with_out if uses_out else expression.functional
    statement = f"{', '.join(expression.results)} = {source}"
    if variant == WITHOUT_ONEDNN:
        supported_if(call.op in _ONEDNN_OPS, "oneDNN plays no part in this operator")
        statement = f"with {_NO_LIBRARIES}:\n{indent(statement, '    ')}"
    elif variant == "cuda":
        statement = (
            f"torch.backends.cudnn.allow_tf32 = False\n{statement}\ntorch.cuda.synchronize()"
        )
    return Program(statement, expression.results)
