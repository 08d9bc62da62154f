"""What a target declares ends the findings that it explains, and no others."""

import json
import os
import subprocess

import pytest
from conftest import ROOT, tensor

HEAD = """
import ctypes
import numpy as np
OPS, DTYPES, VALIDATES, LAYOUTS = ["{op}"], ["{dtype}"], False, ["row_major"]
def past(x, count):
    return np.frombuffer(ctypes.string_at(x.ctypes.data + x.nbytes, count), x.dtype)
def run(op, attrs, inputs):
    x = inputs[0]
    with np.errstate(all="ignore"):
"""
RELU = 'if attrs["mode"].lower() != "relu": raise NotImplementedError'
GEMM = "y = x.astype('f4') @ inputs[1].astype('f4')"
# The operator and dtype, a kernel, the clause that explains it, and a kernel that it does not.
EXPLAINED = {
    "overread": (
        "abs f32",
        "x.size and past(x, 12); return [abs(x)]",
        "overread=16",
        "x.size and past(x, 20); return [abs(x)]",
    ),
    "nan": (
        "activation f32",
        f"{RELU}\nreturn [np.fmax(x, x.dtype.type(0))]",
        "nan=unspecified",
        f"{RELU}\nreturn [np.fmin(np.fmax(x, x.dtype.type(0)), x.dtype.type(3e38))]",
    ),
    "inf": (
        "abs f32",
        "return [np.minimum(abs(x), np.finfo('f4').max)]",
        "inf=unspecified",
        "return [np.fmin(abs(x), np.finfo('f4').max)]",
    ),
    "wider output": (
        "gemm f16",
        f"{GEMM}; return [y]",
        "output=f32",
        f"{GEMM}; return [y.astype('f2').astype('f4')]",
    ),
    "limit": (
        "abs f32",
        "assert max(x.shape, default=0) <= 64; return [abs(x)]",
        "abs.size<=64",
        "assert max(x.shape, default=0) <= 63; return [abs(x)]",
    ),
}


def write_target(opjury, what, body, *declarations):
    op, dtype = what.split()
    lines = "".join(f"        {line}\n" for line in body.splitlines())
    return opjury.write(
        "mine.py", HEAD.format(op=op, dtype=dtype) + lines + "\n".join(declarations)
    )


@pytest.mark.parametrize("name", EXPLAINED)
def test_a_finding_suggests_the_clause_that_ends_it(opjury, name):
    what, body, clause, worse = EXPLAINED[name]
    finding = opjury.finding(write_target(opjury, what, body), "--fail-fast")
    declaration = finding["diagnosis"]["declaration"]
    assert declaration == f'CONTRACT = "{clause}"'
    report = opjury.fuzz(write_target(opjury, what, body, declaration), status=0)
    assert report["targets"][0]["contract"] == [clause]
    for form in ("summary.md", "report.html"):
        text = (opjury.folder / "opjury-out" / form).read_text()
        assert clause in text.replace("&lt;", "<")
    opjury.fuzz(write_target(opjury, what, worse, declaration), "--fail-fast", cases=1500)


def test_a_rounding_after_each_step_admits_no_narrow_accumulator(opjury):
    only_1x1 = (
        "if len(inputs) < 3 or x.ndim != 3 or inputs[1].shape[2:] != (1,) or attrs:\n"
        "    raise NotImplementedError\n"
        "w, b = inputs[1][:, :, 0], inputs[2][:, None]\n"
    )
    stepwise = only_1x1 + "return [(w.astype('f4') @ x.astype('f4')).astype('f2') + b]"
    narrow = only_1x1 + "return [np.add.accumulate(w[:, :, None] * x[:, None], 2)[:, :, -1] + b]"
    inputs = [tensor([2, 5, 40], "f16"), tensor([6, 5, 1], "f16"), tensor([6], "f16")]
    opjury.write("short.json", {"op": "conv", "inputs": inputs, "fill": {"kind": "real"}})
    ones = [tensor([1, 4000, 1], "f16", data=[1] * 4000)] * 2 + [tensor([1], "f16", data=[0])]
    opjury.write("long.json", {"op": "conv", "inputs": ones})

    def replay(case, body, *declarations, status):
        target = write_target(opjury, "conv f16", body, *declarations)
        return opjury("replay", case, "--target", target, status=status).stdout

    declaration = 'CONTRACT = "rounding=each_step"'
    assert declaration in replay("short.json", stepwise, status=1)
    replay("short.json", stepwise, declaration, status=0)
    replay("long.json", narrow, declaration, status=1)


def test_the_relative_class_wants_accuracy_near_zero(opjury):
    elu = {"op": "activation", "attrs": {"mode": "elu"}, "inputs": [tensor([1], data=[-(2**-27)])]}
    opjury.write("elu.json", elu)
    for formula, declaration, status in [
        ("np.exp(x) - np.float32(1)", "", 0),
        ("np.exp(x) - np.float32(1)", 'PRECISION = "relative"', 1),
        ("np.exp(x) - np.float32(1)", 'CONTRACT = "activation.precision=relative"', 1),
        ("np.expm1(x)", 'PRECISION = "relative"', 0),
    ]:
        target = write_target(opjury, "activation f32", f"return [{formula}]", declaration)
        opjury("replay", "elu.json", "--target", target, status=status)
    body = """
mode, wide = attrs["mode"].lower(), x.astype(float)
if mode == "sigmoid": return [np.float32(1) / (np.float32(1) + np.exp(-wide).astype("f4"))]
if mode == "tanh": return [np.tanh(wide).astype("f4")]
if mode != "elu": raise NotImplementedError
return [np.where(x > 0, x, np.float32(attrs.get("alpha", 1)) * np.expm1(wide).astype("f4"))]"""
    opjury.fuzz(write_target(opjury, "activation f32", body, 'PRECISION = "relative"'), status=0)


def test_limits_and_resolved_attributes_keep_their_promise(opjury):
    body = """
assert attrs["auto_pad"] == "notset" and len(attrs["pads"]) == 2 * len(attrs["kernel_shape"])
assert max(attrs["pads"]) <= 1 and set(attrs["strides"]) <= {1, 3} and not attrs["ceil_mode"]
assert x.shape[-len(attrs["strides"]) - 1] % 2 == 0
raise NotImplementedError("it was as promised")"""
    clauses = 'CONTRACT = ["Pads <= 1; strides=1|3", "max_pool.ceil_mode=false channels%2"]'
    target = write_target(opjury, "max_pool f32", body, clauses, 'ATTRS = "resolved"')
    report = opjury.fuzz(target, status=2)
    reasons = report["targets"][0]["unsupported_reasons"]
    assert not report["findings"] and reasons["it was as promised"] > 10
    assert reasons["its contract has pads<=1"] > 10


@pytest.mark.parametrize(
    ("clause", "hint"),
    [
        ("overead=16", "overread"),
        ("overread=lots", "number of bytes"),
        ("nan=ignored", "nan=unspecified"),
        ("gemm.strides<=2", "unknown name 'strides'"),
        ("mode<=2", "mode=A|B"),
        ("mode=rellu", "relu"),
        ("strides<4", "strides<=4"),
        ("channels%0", "no number"),
        ("mode=relu mode=elu", "mode=A|B"),
    ],
)
def test_a_clause_that_makes_no_sense_is_refused(opjury, clause, hint):
    target = write_target(opjury, "abs f32", "return [abs(x)]", f"CONTRACT = {clause!r}")
    error = opjury("targets", "--target", target, status=2).stderr
    assert "mine.py" in error and clause.split()[-1] in error and hint in error


def test_a_plugin_states_its_contract_and_gets_wider_outputs(opjury):
    source = """
    #include <opjury/plugin.h>
    #include <math.h>
    static OpjuryStatus run(const OpjuryCall* call, const OpjuryTensor* y) {
      int64_t count = 1;
      for (int axis = 0; axis < y->ndim; ++axis) count *= y->shape[axis];
      const volatile float* x = call->inputs[0].data;
      for (int64_t i = 0; i < count; ++i) ((double*)y->data)[i] = fabs(x[i]);
      if (count > 0) (void)x[count + 1];
      return OPJURY_OK;
    }
    const char* opjury_contract(void) { return "output=f64, overread=" OVERREAD; }
    const OpjuryPlugin* opjury_plugin(void) {
      static const OpjuryPlugin plugin = {.abi_version = OPJURY_ABI_VERSION, .ops = "abs",
                                          .dtypes = "f32", .layouts = "row_major", .run = run};
      return &plugin;
    }"""
    for room in (4, 8):
        words = [os.environ.get("CC", "cc"), "-shared", "-fPIC", f"-I{ROOT}/harness/include"]
        words += [f'-DOVERREAD="{room}"', opjury.write("abs.c", source), "-o", f"lib{room}.so"]
        subprocess.run(words, cwd=opjury.folder, check=True)
    opjury.fuzz("./lib8.so", status=0)
    finding = opjury.finding("./lib4.so", "--fail-fast")
    assert "5 bytes past the end of input 0" in finding["message"]
    assert finding["diagnosis"]["declaration"] == '"overread=8" in opjury_contract()'


def test_saved_cases_are_put_into_the_declared_layout(opjury):
    body = "assert x.ndim < 3 or not x.size or x.strides[1] == 4\nreturn [abs(x) + ERROR]"
    layout = 'LAYOUTS = ["channels_last"]'
    cases = [tensor([2, 3, 4]), tensor([2, 3, 4], strides=[0, 9, 2])]
    opjury.write("cases.jsonl", "\n".join(json.dumps({"op": "abs", "inputs": [x]}) for x in cases))
    target = write_target(opjury, "abs f32", body, layout, "ERROR = np.float32(0)")
    assert "2 passed" in opjury("replay", "cases.jsonl", "--target", target).stdout
    opjury("conform", "--op", "abs", "--target", target, "--out", "opjury-out")
    # A layout that the target never saw has not passed.
    assert opjury.report()["targets"][0]["matrix"]["abs"]["gapped input"]["passed"] == 0
    body = body.replace("ERROR", "np.float32(x.ndim > 2)")
    finding = opjury.finding(write_target(opjury, "abs f32", body, layout))
    assert "strided input" not in finding["needs"] and "odd" not in json.dumps(finding["diagnosis"])


@pytest.mark.parametrize(
    ("op", "attrs", "shape", "error"),
    [
        ("abs", {}, [0, 65537, 65537], "MemoryError"),
        ("abs", {}, [0, 65537, 65537], "RuntimeError('cannot allocate it')"),
        ("abs", {}, [0, 2**31, 2**31], "ValueError"),
        ("max_pool", {"kernel_shape": [1], "pads": [1, 0]}, [1, 1, 2], "ValueError"),
    ],
)
def test_giving_up_where_sound_methods_do_is_no_fault(opjury, op, attrs, shape, error):
    target = write_target(opjury, f"{op} f32", f"raise {error}")
    plain = {key: value for key, value in attrs.items() if key != "pads"}
    for case, status in ((attrs, shape), 2), ((plain, [min(size, 2) for size in shape]), 1):
        opjury.write("case.json", {"op": op, "attrs": case[0], "inputs": [tensor(case[1])]})
        printed = opjury("replay", "case.json", "--target", target, status=status).stdout
        assert ("0 failed, 1 unsupported" in printed) == (status == 2)


def test_a_known_finding_that_the_contract_skips_is_not_called_fixed(opjury):
    body = "return [np.array(abs(x) + np.float32(x.size > 0))]"
    finding = opjury.finding(write_target(opjury, "abs f32", body), cases=100)
    opjury("accept", f"opjury-out/findings/{finding['id']}.json", "--known", "k", "--reason", "ok")
    target = write_target(opjury, "abs f32", body, 'CONTRACT = "elements>=2"')
    assert "no_longer_failing" not in opjury.fuzz(target, "--known", "k", cases=100, status=None)
