"""`opjury.check` with the name of a built-in operator."""

import inspect
import json
import shlex
import sys
from pathlib import Path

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


def shapes_seen(op, kernel, **options):
    """The shapes of the inputs in each call of a check, nearly all of whose cases must pass."""
    log = Path("shapes.jsonl").absolute()

    def logging(*inputs):
        with log.open("a") as file:
            print(json.dumps([x.shape for x in inputs]), file=file)
        return kernel(*inputs)

    logging.__signature__ = inspect.signature(kernel)
    summary = opjury.check(logging, op, cases=30, **options)["summary"]
    assert summary["passed"] >= 26
    return [json.loads(line) for line in log.read_text().splitlines()]


def plain_attention(q, k, v):
    return attention(q, k, v, causal="NONE")


def test_the_cases_keep_to_the_parameters_and_sizes():
    def kernel(q, k, v, *, causal):
        assert q.shape[-1] in (32, 64)
        return attention(q, k, v, causal=causal)

    summary = opjury.check(kernel, "attention", sizes={"D": [32, 64]}, cases=40)["summary"]
    assert summary["passed"] >= 36


def test_a_size_that_is_seldom_drawn_is_aimed_at():
    def kernel(q, k, v, *, causal):
        assert q.shape[-1] == v.shape[-1] == 80
        return attention(q, k, v, causal=causal)

    assert opjury.check(kernel, "attention", sizes={"D": [80]}, cases=30)["summary"]["passed"] >= 26


def test_every_listed_size_of_attention_is_used():
    sizes = {
        "B": 2,
        "H": 6,
        "group": [2, 3],
        "L": range(5, 16, 5),
        "S": 7,
        "D": [9, 11],
        "Dv": [9, 11],
    }
    calls = shapes_seen("attention", plain_attention, sizes=sizes)
    assert {(q[0], q[1], k[1], k[2]) for q, k, _ in calls} == {(2, 6, 2, 7), (2, 6, 3, 7)}
    assert {q[2] for q, _, _ in calls} == {5, 10, 15}
    assert {(q[3], v[3]) for q, _, v in calls} == {(9, 9), (9, 11), (11, 9), (11, 11)}


@pytest.mark.parametrize(
    ("op", "kernel", "name"),
    [("softmax", lambda x: x.softmax(-1), "D"), ("matmul", lambda a, b: a @ b, "N")],
)
def test_a_size_has_the_name_that_the_manual_gives_it(op, kernel, name):
    calls = shapes_seen(op, kernel, sizes={name: [1100]})
    assert {inputs[-1][-1] for inputs in calls} == {1100}


def test_a_finding_shrinks_to_the_least_allowed_size_and_names_its_gradient():
    def kernel(grad_out, x):
        return grad_out * x.softmax(-1)

    finding = finding_of(kernel, "softmax_grad", sizes={"D": [83, 211, 350, 1001]})
    assert finding["case"]["inputs"][0]["shape"] == [83]
    assert finding["mismatch"]["name"] == "output 0 (dX)"


def test_a_finding_comes_first_and_suggests_a_contract():
    def llama(x, w, *, epsilon):
        if x.dim() > 2:
            raise NotImplementedError
        h = x.float()
        return w * (h * torch.rsqrt(h.pow(2).mean(-1, keepdim=True) + epsilon)).to(x.dtype)

    with pytest.raises(opjury.Divergence) as caught:
        opjury.check(llama, "rms_norm", dtypes="bf16")
    message = str(caught.value)
    assert message.startswith(caught.value.findings[0]["id"])
    assert 'declare  contract="rounding=each_step"' in message
    assert "accumulator" not in message


def test_a_small_finding_shows_its_scales_and_zero_points():
    def kernel(a, a_scale, a_zero, b, b_scale, b_zero, y_scale, y_zero):
        sums = (a.long() - a_zero.long()) @ b.long()
        limits = torch.iinfo(y_zero.dtype)
        y = (sums * (a_scale * b_scale / y_scale)).round() + y_zero
        return y.clamp(limits.min, limits.max).to(y_zero.dtype)

    with pytest.raises(opjury.Divergence, match=r"\n  inputs   ([^;\n]+; ){5}-?[1-9]\d*; .+; .+\n"):
        opjury.check(kernel, "qlinear_matmul")


def test_a_detached_output_is_told_what_it_lacks():
    finding = finding_of(lambda x: x.softmax(-1).detach(), "softmax", grad=True)
    assert "check that pass as 'softmax_grad'" in finding["message"]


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


def test_a_backward_kernel_names_the_gradient_of_its_output():
    def kernel(grad_output, x):
        y = x.softmax(-1)
        return y * (grad_output - (grad_output * y).sum(-1, keepdim=True))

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
        (attention, "attention", {"sizes": {"Heads": 2}}, "no size 'Heads'; its sizes are B, H,"),
        (lambda x: x, "abs", {"sizes": {"D": 2}}, "abs has no size 'D'"),
        (lambda q, k, v, causal=False: q, "attention", {}, "takes 'causal' as a bool"),
        (lambda a, b: a, "qlinear_matmul", {}, r"8 inputs \(A, a_scale, a_zero_point, B,"),
        (attention, "attention", {"contract": "d=0", "cases": 3}, "judged"),
    ],
)
def test_mistakes_are_errors(kernel, op, options, message):
    with pytest.raises(opjury.Error, match=message):
        opjury.check(kernel, op, **options)
