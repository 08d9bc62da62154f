"""Each operator as a PyTorch call."""

from __future__ import annotations

from collections.abc import Callable
from textwrap import indent

from opjury.targets import torch_spatial, torch_transformer
from opjury.targets.case_call import GRADIENTS, Call, supported_if
from opjury.targets.framework_program import Code, Program, invocation
from opjury.targets.torch_expression import Expression, X, both_forms, inputs_of
from opjury.worker.rewriting import note_rewriting

# The variants that take PyTorch off its own choice: the operators that each bears on, with their
# gradients, and the context that it runs in.
BACKENDS = {
    # NNPACK would step in, and its Winograd and FFT kernels are of a weaker precision class.
    "cpu-no-onednn": (
        ("conv", "conv_transpose", "gemm", "dot", "matmul"),
        "torch.backends.mkldnn.flags(False, allow_tf32=None), torch.backends.nnpack.flags()",
    ),
    "cpu-flash": (("attention",), "sdpa_kernel(SDPBackend.FLASH_ATTENTION)"),
    "cpu-math": (("attention",), "sdpa_kernel(SDPBackend.MATH)"),
}


def _join(function: str, call: Call) -> Expression:
    supported_if(len({x.dtype for x in call.inputs}) == 1, "PyTorch promotes mixed dtypes")
    return Expression(*both_forms(function, inputs_of(call), dim=call.integer("axis")))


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
        return Expression(*both_forms(f"torch.{mode}", X))
    return Expression(*both_forms(f"F.{mode}", X, alpha))


def _reshape(call: Call) -> Expression:
    shape, sizes = call.integers("shape"), call.x.sizes
    if not call.flag("allowzero"):
        supported_if(0 not in shape[len(sizes) :], "PyTorch has no 0 that copies a size")
        if 0 in shape:
            note_rewriting("a 0 in shape as the size that it copies")
        shape = [size or sizes[axis] for axis, size in enumerate(shape)]
    return Expression(invocation("torch.reshape", X, shape))


def _index_select(call: Call) -> Expression:
    return Expression(*both_forms("torch.index_select", X, call.integer("axis"), Code("index")))


def _var_mean(call: Call) -> Expression:
    expression = invocation(
        "torch.var_mean",
        X,
        dim=call.integers("axes", []) or None,
        correction=call.real("correction", 1),
        keepdim=call.flag("keepdims") or None,
    )
    return Expression(expression, results=("variance", "mean"))


def _eigh(call: Call) -> Expression:
    forms = both_forms("torch.linalg.eigh", X, UPLO=call.text("uplo", "L"))
    return Expression(*forms, results=("eigenvalues", "eigenvectors"))


def _bernoulli(call: Call) -> Expression:
    generator = (
        f'torch.Generator("cuda" if x.is_cuda else "cpu").manual_seed({call.integer("seed", 0)})'
    )
    return Expression(*both_forms("torch.bernoulli", X, generator=Code(generator)))


def _plain(function: str) -> Callable[[Call], Expression]:
    return lambda call: Expression(*both_forms(function, *inputs_of(call)))


def _gradient(call: Call) -> Expression:
    supported_if(call.inputs[-1].dtype == call.x.dtype, "autograd converts dY")
    forward = TRANSLATORS[call.forward.op](call.forward)
    names = [name for name in call.forward.input_names if name != "mask"]
    # vjp detaches each input, so two that share a buffer still get a gradient each.
    function = Code(f"lambda {', '.join(names)}: {forward.functional}")
    operands = Code(f"({', '.join(names)},)" if len(names) == 1 else f"({', '.join(names)})")
    product = invocation("torch.autograd.functional.vjp", function, operands, Code("dy"))
    gradients = f"{product}[1]" + ("[0]" if len(names) == 1 else "")
    return Expression(gradients, results=[f"d{name}" for name in names], setup=forward.setup)


TRANSLATORS: dict[str, Callable[[Call], Expression]] = {
    "conv": torch_spatial.conv,
    "conv_transpose": torch_spatial.conv_transpose,
    "max_pool": torch_spatial.max_pool,
    "avg_pool": torch_spatial.avg_pool,
    "adaptive_avg_pool": torch_spatial.adaptive_avg_pool,
    "concat": _concat,
    "stack": lambda call: _join("torch.stack", call),
    "gemm": _plain("torch.mm"),
    "dot": _plain("torch.dot"),
    "activation": _activation,
    "abs": _plain("torch.abs"),
    "reshape": _reshape,
    "index_select": _index_select,
    "reflection_pad": torch_spatial.reflection_pad,
    "reduce_max": _plain("torch.max"),
    "reduce_min": _plain("torch.min"),
    "var_mean": _var_mean,
    "inverse": _plain("torch.linalg.inv"),
    "eigh": _eigh,
    "bernoulli": _bernoulli,
    "matmul": torch_transformer.matmul,
    "softmax": torch_transformer.softmax,
    "layer_norm": torch_transformer.layer_norm,
    "rms_norm": torch_transformer.rms_norm,
    "attention": torch_transformer.attention,
    **dict.fromkeys(GRADIENTS, _gradient),
}


def has_out_form(call: Call) -> bool:
    return TRANSLATORS[call.op](call).with_out is not None


def promises_strides(call: Call) -> bool:
    """These layouts depend on the backend, and a meta tensor has none (see meta_conv)."""
    return call.op not in ("conv", "conv_transpose", "attention", *GRADIENTS)


def torch_program(call: Call, variant: str, uses_out: bool) -> Program:
    """With `uses_out`, it also reads `out`: a tensor, or a tuple for several outputs."""
    expression = TRANSLATORS[call.op](call)
    source = expression.with_out if uses_out else expression.functional
    statement = f"{', '.join(expression.results)} = {source}"
    if variant in BACKENDS:
        ops, context = BACKENDS[variant]
        supported_if(call.forward.op in ops, "this variant plays no part in this operator")
        statement = f"with {context}:\n{indent(statement, '    ')}"
    elif variant == "cuda":
        statement = (
            f"torch.backends.cudnn.allow_tf32 = False\n{statement}\ntorch.cuda.synchronize()"
        )
    return Program("\n".join([*expression.setup, statement]), expression.results)
