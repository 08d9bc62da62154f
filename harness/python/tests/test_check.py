"""What `opjury.check` finds, and what it lets pass."""

import ctypes
import functools
import math
import threading

import opjury
import pytest
import torch
from kernels import RMS_INPUTS, double, rms_norm, rms_norm_of_one_block

pytestmark = pytest.mark.usefixtures("folder")
SMALL = {"D": range(1, 40)}


def passes(kernel, reference, inputs, cases=60, **options):
    summary = opjury.check(kernel, reference, inputs, cases=cases, **options)["summary"]
    assert summary["cases"] == cases and summary["passed"] > summary["weak"]
    return summary


def finding_of(kernel, reference, inputs, **options):
    with pytest.raises(opjury.Divergence) as caught:
        opjury.check(kernel, reference, inputs, **options)
    [finding] = caught.value.findings
    return finding | {"text": str(caught.value)}


def test_a_kernel_that_rounds_differently_passes():
    def kernel(x, w, eps):
        h = x.double()
        return (h * w / (h.square().sum(-1, keepdim=True) / len(w) + eps).sqrt()).to(x.dtype)

    passes(kernel, rms_norm, RMS_INPUTS, dtypes=["f32", torch.bfloat16, "f16"], grad=True)


def test_a_finding_reads_as_the_smallest_call_and_its_nearest_pass():
    finding = finding_of(rms_norm_of_one_block, rms_norm, RMS_INPUTS)
    assert "(x=f32[1025], w=f32[1025], eps=1e-05) at D = 1025" in finding["text"]
    assert "fails at D = 1025, passes at D = 1024" in finding["text"]
    assert finding["mismatch"]["error"] > finding["mismatch"]["bound"] > 0


def test_the_nearest_pass_is_an_allowed_size():
    sizes = {"D": range(8, 4097, 8)}
    finding = finding_of(rms_norm_of_one_block, rms_norm, RMS_INPUTS, sizes=sizes)
    assert finding["diagnosis"]["nearest"] == "fails at D = 1032, passes at D = 1024"


def test_a_wrong_gradient_is_named():
    def kernel(x, w, eps):
        return rms_norm(x, w + (w - w.detach()) / 64, eps)

    assert "the gradient of w at" in finding_of(kernel, rms_norm, RMS_INPUTS, grad=True)["text"]
    passes(kernel, rms_norm, RMS_INPUTS, grad=["x"], sizes=SMALL)


@pytest.mark.parametrize(
    ("kernel", "kind"),
    [
        (lambda x: ctypes.string_at(0), "crash"),
        (lambda x: x.as_strided([1], [1]).new_empty(x.shape), "unwritten_output"),
        (lambda x: x.mul_(2) if x.is_contiguous() else x * 2, "input_modified"),
        (lambda x: (x * 2).double(), "wrong_shape"),
        (lambda x: "text", "wrong_shape"),
        (lambda x: x[len(x)], "rejected_valid"),
    ],
)
def test_each_kind_of_fault(kernel, kind):
    assert finding_of(kernel, double, {"x": "D"})["kind"] == kind


def test_a_hang_is_a_finding():
    def kernel(x):
        threading.Event().wait()

    assert finding_of(kernel, double, {"x": "1"}, timeout=0.2)["kind"] == "timeout"


def test_a_read_past_the_end_meets_a_guard_page():
    def kernel(x):
        ctypes.string_at(x.data_ptr(), 4 * len(x) + 4)
        return x * 2

    assert finding_of(kernel, double, {"x": "D"}, layouts="row_major")["kind"] == "crash"


def test_a_stale_result_needs_an_earlier_call():
    answers = {}
    finding = finding_of(lambda x: answers.setdefault(x.shape, x * 2), double, {"x": "D"})
    assert len(finding["earlier_calls"]) == 1


def test_unread_pages_hold_poison():
    inputs = {"cache": "P D", "table": opjury.distinct("N", "P")}

    def reference(cache, table):
        return cache.float()[table].sum(0)

    def by_mask(cache, table):
        return torch.zeros(len(cache)).index_fill(0, table, 1) @ cache

    passes(lambda cache, table: cache.index_select(0, table).sum(0), reference, inputs)
    assert finding_of(by_mask, reference, inputs)["mismatch"]["actual"] == "nan"


def test_inputs_are_as_declared():
    inputs = {
        "x": opjury.tensor("B H*G (T+1)//2", low=0.5, high=2, also=[-math.inf], layouts="rows"),
        "labels": opjury.tensor("B", "i32", low=1, high="T+1", also=[-100]),
        "table": opjury.distinct("B", "B+T", torch.int32),
        "bounds": opjury.offsets("B", "T"),
        "flags": opjury.tensor("B", "bool"),
        "narrow": opjury.tensor("B", "f8e4m3"),
        "G": opjury.size("G"),
        "T": opjury.size("T"),
        "act": [torch.abs, torch.neg],
    }

    def reference(x, labels, table, bounds, flags, narrow, groups, total, act):
        return act(x), narrow.float() * flags

    def kernel(x, labels, table, bounds, flags, narrow, groups, total, act):
        assert groups in (2, 3) and x.shape[1] % groups == 0 and x.shape[2] == (total + 1) // 2
        assert x.stride(-1) == 1 and ((x >= 0.5) & (x < 2) | (x == -math.inf)).all()
        assert ((labels >= 1) & (labels <= total) | (labels == -100)).all() and len(x) <= total
        assert len(set(table.tolist())) == len(x) and 0 <= table.min() <= table.max()
        assert bounds[0] == 0 and bounds[-1] == total and (bounds.diff() >= 0).all()
        return act(x), torch.where(flags, narrow.float(), 0)

    options = {"sizes": {"G": [2, 3]}, "where": lambda B, T: B <= T, "dtypes": ["bf16"]}
    assert passes(kernel, reference, inputs, cases=200, **options)["unsupported"] == 0


def test_special_values_come_only_when_asked_for():
    passes(lambda x: x.nan_to_num() * 2, double, {"x": "D"})
    assert finding_of(lambda x: x.nan_to_num() * 2, double, {"x": "D"}, special=True)


def test_mutated_inputs():
    def add_to(x, total):
        total += x

    def scribbling(x, total):
        total += x
        x.zero_()

    inputs = {"x": "D", "total": "D"}
    passes(scribbling, add_to, inputs, mutates=["x", "total"])
    assert finding_of(scribbling, add_to, inputs, mutates="total")["kind"] == "input_modified"
    finding = finding_of(lambda x, total: None, add_to, inputs, mutates="total")
    assert finding["mismatch"]["name"] == "the contents of total"
    passes(lambda x: x.mul_(2), double, {"x": "D"}, mutates="x", grad=True)


def test_refusing_strides_is_no_fault_and_ignoring_them_is():
    def refusing(x):
        assert x.is_contiguous() and x.data_ptr() % 64 == 0
        return x * 2

    def ignoring(x):
        return x.as_strided(x.shape, [min(x.stride(0), 1)]) * 2

    with pytest.warns(UserWarning, match="judged on only"):
        assert passes(refusing, double, {"x": "A B"}, cases=100)["unsupported"] > 0
    assert "strided input" in finding_of(ignoring, double, {"x": "D"})["needs"]
    passes(ignoring, double, {"x": "D"}, layouts="row_major")


def test_precision_classes():
    def attend(p, v):
        return (p.float().softmax(-1) @ v.float()).to(p.dtype)

    def with_rounded_weights(p, v):
        return (p.float().softmax(-1).to(p.dtype).float() @ v.float()).to(p.dtype)

    def with_cut_operands(a, b):
        return torch.mm(*((x.contiguous().view(torch.int32) & -8192).view(x.dtype) for x in (a, b)))

    inputs, options = {"a": "M D", "b": "D N"}, {"sizes": SMALL}
    passes(with_rounded_weights, attend, inputs, dtypes="bf16", **options)
    assert finding_of(with_rounded_weights, attend, inputs, dtypes="bf16", precision="strict")
    passes(with_cut_operands, torch.mm, inputs, precision="tf32", **options)
    assert finding_of(with_cut_operands, torch.mm, inputs, **options)


def test_modules_partials_and_other_arrays():
    layer = torch.nn.Sequential(torch.nn.Linear(5, 3), torch.nn.GELU())
    passes(layer, layer, {"x": "... 5"}, grad=True)
    passes(lambda x: x.numpy() * 2, functools.partial(torch.mul, other=2), {"x": "D"})


def test_a_reference_that_loops_over_its_values():
    def reference(x, bounds):
        edges = bounds.tolist()
        return torch.stack([x[a:b].sum() for a, b in zip(edges, edges[1:])])

    def kernel(x, bounds):
        segments = torch.repeat_interleave(bounds.diff().long())
        return torch.zeros(len(bounds) - 1).index_add(0, segments, x)

    passes(kernel, reference, {"x": "T", "bounds": opjury.offsets("B", "T")}, sizes={"B": [1, 4]})


def test_the_cases_depend_on_the_seed_and_not_on_the_jobs():
    def first_case(**options):
        out = str(sorted(options.items()))
        finding = finding_of(rms_norm_of_one_block, rms_norm, RMS_INPUTS, out=out, **options)
        return finding["original_case"]

    assert first_case(jobs=1) == first_case(jobs=2) != first_case(seed=5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"reference": lambda x: x * torch.special.zeta(x, x)}, "no rule for aten.special_zeta"),
        ({"reference": lambda x: x + torch.rand_like(x)}, "random"),
        ({"reference": lambda x: x.topk(3)[0]}, "(?s)D = 1.*out of range"),
        ({"reference": lambda x: torch.from_numpy(x.numpy() * 2)}, "NumPy"),
        ({"reference": lambda x: x.mul_(2)}, "writes to 'x'"),
        ({"reference": lambda x: (x + 1e30 - 1e30) * 2}, "zeros would have passed"),
        ({"reference": lambda x, y: x}, "cannot take the 1 inputs"),
        ({"kernel": lambda x: x.special_layout_only(), "inputs": {"x": "D/2"}}, "'x'.*'D/2' needs"),
        ({"inputs": {"x": 1e-5}}, "'x'.*list of plain values"),
        ({"sizes": {"d": [1]}}, "'d'.*size of no input"),
        ({"sizes": {"D": [10**10]}}, "too large"),
        ({"where": lambda D: D < 0}, "no sizes were found"),
        ({"where": lambda D: D // 0}, "ZeroDivisionError"),
        ({"dtypes": ["fp32"]}, "did you mean 'f32'"),
        ({"precision": "loose"}, "unknown precision"),
        ({"grad": ["y"]}, "`grad` has 'y'"),
        ({"cases": 0}, "cases"),
        ({"atol": 1e-3}, "follow from the reference"),
    ],
)
def test_what_cannot_be_judged_is_an_error(changes, message):
    arguments = {"kernel": double, "reference": double, "inputs": {"x": "D"}, "cases": 20}
    with pytest.raises(opjury.Error, match=message) as caught:
        opjury.check(**arguments | changes)
    assert not isinstance(caught.value, AssertionError)


def test_declining_every_case_is_an_error():
    def kernel(x):
        raise NotImplementedError("only on Tuesdays")

    with pytest.raises(opjury.Error, match="Tuesdays"):
        opjury.check(kernel, double, {"x": "D"}, cases=20)


def test_a_store_past_an_output_is_seen():
    def kernel(x):
        y = torch.empty_like(x, memory_format=torch.contiguous_format)
        ctypes.memset(y.data_ptr(), 0, 4 * (len(x) + len(x) % 2))
        return y.copy_(x * 2)

    assert finding_of(kernel, double, {"x": "D"})["kind"] == "out_of_bounds"


def test_the_gradient_of_an_output_whose_shape_depends_on_the_values():
    def reference(x, labels):
        return x[labels >= 0] * 2

    def blind_to_the_mask(x, labels):
        x = x.nan_to_num()
        y = reference(x, labels)
        return y.detach() + 2 * (x - x.detach())[: len(y)]

    inputs = {"x": "D", "labels": opjury.tensor("D", "i64", 0, 5, also=[-100])}
    assert passes(reference, reference, inputs, grad=True, sizes=SMALL)["unsupported"] == 0
    finding = finding_of(blind_to_the_mask, reference, inputs, grad=True)
    assert finding["mismatch"]["name"] == "the gradient of x"


def test_a_table_that_the_reference_keeps_has_its_bounds_in_every_call():
    table = functools.cache(lambda size: torch.arange(size).div(7).cos())

    def kernel(x):
        return x * torch.arange(len(x)).double().div(7).cos().float()

    passes(lambda x, n: kernel(x), lambda x, n: x * table(len(x)), {"x": "30", "n": [1, 2, 3]})


def test_a_vague_mutated_input_is_an_error():
    def reference(x, total):
        total += x + 1e7 - 1e7
        return x * 2

    with pytest.raises(opjury.Error, match="the contents of total"):
        opjury.check(
            reference,
            reference,
            dict.fromkeys(["x", "total"], opjury.tensor("3", low=0, high=1)),
            mutates="total",
            cases=20,
        )


def test_no_kernel_is_blamed_where_the_reference_fails_too():
    def reference(x):
        return (x.topk(3, sorted=False).values * torch.tensor([1, 2, 3])).sum()

    with pytest.raises(opjury.Error, match="the reference itself fails"):
        opjury.check(reference, reference, {"x": "D+2"})


def test_keeping_going_gives_every_finding():
    def kernel(x):
        return x[:-1] if len(x) == 2 else x + (len(x) == 3)

    with pytest.raises(opjury.Divergence) as caught:
        opjury.check(
            kernel, torch.clone, {"x": "D"}, sizes={"D": [1, 2, 3]}, cases=30, keep_going=True
        )
    assert {finding["kind"] for finding in caught.value.findings} == {"wrong_shape", "wrong_value"}


@pytest.mark.parametrize("dtypes, is_named", [(["f16", "bf16"], False), (["f32", "f16"], True)])
def test_a_dtype_is_named_only_where_another_was_seen_to_pass(dtypes, is_named):
    def kernel(x):
        return x + (x.element_size() == 2 and len(x) > 1)

    finding = finding_of(kernel, torch.clone, {"x": "D"}, dtypes=dtypes, sizes=SMALL)
    assert ("f16" in finding["diagnosis"]["only_with"]) == is_named
