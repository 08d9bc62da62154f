"""`opjury.check` with the name of a built-in operator."""

import shlex
import sys

import opjury
import pytest
import torch
import torch.nn.functional as F

pytestmark = pytest.mark.usefixtures("folder")


def attention(q, k, v, *, causal):
    scores = q @ k.repeat_interleave(q.shape[1] // k.shape[1], 1).mT / q.shape[-1] ** 0.5
    if causal != "NONE":
        shift = k.shape[2] - q.shape[2] if causal == "LOWER_RIGHT" else 0
        is_seen = torch.ones(scores.shape[-2:], dtype=torch.bool).tril(shift)
        scores = scores.masked_fill(~is_seen, -torch.inf)
    return scores.softmax(-1) @ v.repeat_interleave(q.shape[1] // k.shape[1], 1)


def finding_of(*arguments, **options):
    with pytest.raises(opjury.Divergence) as caught:
        opjury.check(*arguments, **options)
    return caught.value.findings[0]


def test_the_cases_keep_to_the_parameters_and_sizes():
    def kernel(q, k, v, *, causal):
        assert q.shape[-1] in (32, 64)
        return attention(q, k, v, causal=causal)

    summary = opjury.check(kernel, "attention", sizes={"D": [32, 64]}, cases=40)["summary"]
    assert summary["passed"] >= 36


def test_a_function_written_in_c_gets_the_inputs_alone():
    assert opjury.check(torch.matmul, "matmul", grad=True, cases=40)["summary"]["passed"] > 30


def test_keywords_get_resolved_attributes():
    def kernel(x, w, b=None, **attrs):
        pads, rank = attrs["pads"], x.dim() - 2
        x = F.pad(x, [pad for axis in reversed(range(rank)) for pad in pads[axis::rank]])
        convolve = getattr(F, f"conv{rank}d")
        return convolve(x, w, b, attrs["strides"], 0, attrs["dilations"], attrs["group"])

    assert opjury.check(kernel, "conv", dtypes="f64", cases=40)["summary"]["passed"] > 30


def test_a_wrong_gradient_is_found():
    def kernel(x, w, epsilon):
        return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + epsilon).detach() * w

    assert finding_of(kernel, "rms_norm", grad=True)["op"] == "rms_norm_grad"


def test_a_backward_kernel_names_dy():
    def kernel(dy, x):
        y = x.softmax(-1)
        return y * (dy - (dy * y).sum(-1, keepdim=True))

    assert opjury.check(kernel, "softmax_grad", cases=40)["summary"]["passed"] > 30


def test_a_store_past_its_own_output_is_found():
    def kernel(a, b):
        product = a @ b
        y = torch.empty(product.shape).copy_(product)
        if y.numel():
            y.as_strided([y.numel() + 1], [1])[-1] = 0
        return y

    assert finding_of(kernel, "matmul")["kind"] == "out_of_bounds"


def test_a_finding_is_shrunk_replays_and_exports(folder):
    def kernel(x, w, epsilon):
        return x * torch.rsqrt(x[..., :64].pow(2).sum(-1, keepdim=True) / len(w) + epsilon) * w

    finding = finding_of(kernel, "rms_norm", out="out")
    assert [x["shape"] for x in finding["case"]["inputs"]] == [[65], [65]]
    assert finding["id"] in folder.run(*shlex.split(finding["replay"]), status=1).stdout
    file = f"out/findings/{finding['id']}.json"
    script = folder.opjury("export", file, "--python", sys.executable).stdout
    folder.write("script.py", f"import sys\nsys.modules['opjury'] = None\n{script}")
    assert "expected" in folder.python("script.py", status=1).stdout


@pytest.mark.parametrize(
    ("kernel", "op", "options", "message"),
    [
        (attention, "rmsnorm", {}, "did you mean 'rms_norm'"),
        (lambda x, w, eps: x, "rms_norm", {}, "'eps', which rms_norm calls 'epsilon'"),
        (lambda q, k: q, "attention", {}, "attention has 3 to 4 inputs"),
        (lambda x: x, "max_pool", {}, "always has the attribute 'kernel_shape'"),
        (lambda *x: x, "qlinear_matmul", {"grad": True}, "no operator qlinear_matmul_grad"),
        (lambda *x: x, "qlinear_matmul", {"dtypes": "f32"}, "takes no f32"),
        (lambda x: x, "softmax", {"where": lambda: True}, "takes no `where`"),
        (attention, "attention", {"sizes": {"Heads": 2}}, "heads"),
        (attention, "attention", {"contract": "d=1000001", "cases": 3}, "judged"),
    ],
)
def test_mistakes_are_errors(kernel, op, options, message):
    with pytest.raises(opjury.Error, match=message):
        opjury.check(kernel, op, **options)
