"""matmul, softmax, the norms and attention as PyTorch calls."""

from __future__ import annotations

import math

from opjury.targets.case_call import BOOL, Call, known, supported_if
from opjury.targets.framework_program import Code, invocation
from opjury.targets.torch_expression import Expression, X, both_forms, inputs_of
from opjury.targets.transformer_calls import (
    DEFAULT_EPSILON,
    Attention,
    check_matrices,
    normalised_shape,
)
from opjury.worker.rewriting import note_rewriting

# causal_lower_right allocates for each score on the CPU, even beside meta tensors.
_MOST_BIAS_ELEMENTS = 2**26


def matmul(call: Call) -> Expression:
    check_matrices(call)
    return Expression(*both_forms("torch.matmul", *inputs_of(call)))


def softmax(call: Call) -> Expression:
    supported_if(call.x.rank > 0, "PyTorch takes the softmax of a scalar")
    function = "torch.log_softmax" if call.flag("log") else "torch.softmax"
    return Expression(*both_forms(function, X, call.integer("axis", -1)))


def _norm(function: str, call: Call) -> Expression:
    shape = normalised_shape(call)
    supported_if(shape, "PyTorch takes the normalised sizes, and so would not see a wrong axis")
    # rms_norm's own default is the dtype's epsilon.
    epsilon = call.real("epsilon", DEFAULT_EPSILON)
    return Expression(invocation(function, X, shape, *inputs_of(call)[1:], eps=epsilon))


def layer_norm(call: Call) -> Expression:
    supported_if(
        call.x.dtype not in ("f16", "bf16") or {x.dtype for x in call.inputs[1:]} != {"f32"},
        "PyTorch takes an f32 scale and bias beside 16 bits",
    )
    return _norm("F.layer_norm", call)


def rms_norm(call: Call) -> Expression:
    supported_if(call.inputs[-1].dtype == call.x.dtype, "PyTorch takes a scale of another dtype")
    return _norm("F.rms_norm", call)


def _check_broadcasts(call: Call, form: Attention) -> None:
    batches = {form.q[0], form.k[0], form.v[0]}
    supported_if(len(batches) != 2 or 1 not in batches, "PyTorch broadcasts over the batch")
    heads, *shared = known([form.q[1], form.k[1], form.v[1]])
    is_spread = 1 in shared or all(heads % count == 0 for count in shared)
    supported_if(shared[0] == shared[1] or not is_spread, "PyTorch spreads K and V each by itself")
    supported_if(
        form.mask is None or form.mask.dtype != "f32" or call.x.dtype == "f32",
        "PyTorch takes an f32 mask beside any dtype",
    )


def _masking(form: Attention) -> tuple[list[str], dict[str, object]]:
    """Statements that come before the call, and its keywords."""
    if form.causal == "NONE":
        return [], {"attn_mask": form.mask and Code("mask")}
    if form.mask is None and form.window is None:
        if form.causal == "UPPER_LEFT":
            return [], {"is_causal": True}
        if math.prod(form.lengths) <= _MOST_BIAS_ELEMENTS:
            return [], {"attn_mask": invocation("causal_lower_right", *form.lengths)}
    # It has no window, and forbids is_causal beside a mask.
    note_rewriting("causal and window as a mask")
    seen = form.band("torch", f"q.new_ones({form.lengths}, dtype=torch.bool)")
    if form.mask is not None:
        seen = f"mask & {seen}" if form.mask.dtype == BOOL else f"mask.where({seen}, -inf)"
    return [f"seen = {seen}"], {"attn_mask": Code("seen")}


def attention(call: Call) -> Expression:
    form = Attention(call)
    supported_if("softcap" not in call.attrs, "scaled_dot_product_attention has no softcap")
    _check_broadcasts(call, form)
    setup, masking = _masking(form)
    expression = invocation(
        "F.scaled_dot_product_attention",
        *inputs_of(call)[:3],
        **masking,
        scale=call.real("scale") if "scale" in call.attrs else None,
        enable_gqa=form.q[1] != form.k[1] or None,
    )
    return Expression(expression, setup=setup)
