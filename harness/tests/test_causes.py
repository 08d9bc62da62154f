"""One cause gives one finding, which says what happened and hides no second fault."""

import json
import sys

import pytest
from conftest import tensor

# Its three mistakes: dilations are ignored, the pads at the end are those at the start, and every
# group gets the first one's bias.
IM2COL = """
import numpy as np
OPS, DTYPES, VALIDATES, RANKS, ATTRS = ["conv"], ["f32"], False, [3], "resolved"
CONTRACT = "nan=unspecified, inf=unspecified, size<=64, channels<=64, group<=8, batch<=8, pads<=8"
def run(op, attrs, inputs):
    x, w = inputs[:2]
    (m, c, k), groups = w.shape, attrs["group"]
    x = np.pad(x, [(0, 0), (0, 0), attrs["pads"][:1] * 2])
    windows = np.lib.stride_tricks.sliding_window_view(x, k, 2)[:, :, :: attrs["strides"][0]]
    n, _, length, _ = windows.shape
    columns = windows.swapaxes(2, 3).reshape(n, groups, c * k, length)
    y = w.reshape(groups, m // groups, -1).astype(float) @ columns
    if len(inputs) > 2:
        y += inputs[2][: m // groups, None]
    return [y.reshape(n, m, length).astype("f4")]
"""
UNARY = """
import ctypes
import numpy as np
OPS, DTYPES = ["abs", "reduce_max", "reduce_min"], ["f32"]
LAYOUTS = ["row_major"]
def at(x, offset): return ctypes.c_float.from_address(x.ctypes.data + offset)
def run(op, attrs, inputs):
    (x,) = inputs
    if attrs: raise ValueError
    y = np.array({"abs": np.abs, "reduce_max": np.max, "reduce_min": np.min}[op](x))
"""


def unary(opjury, *lines, name="mine.py"):
    return opjury.write(name, UNARY + "".join(f"    {line}\n" for line in [*lines, "return [y]"]))


def forms_of(finding):
    return [finding, *finding.get("other_forms", [])]


def test_each_mistake_is_one_finding_and_stays_accepted(opjury):
    findings = opjury.fuzz(opjury.write("mine.py", IM2COL), cases=1500)["findings"]
    triggers = [{"dilations", "pads", "bias"} & set(finding["needs"]) for finding in findings]
    assert sorted(map(sorted, triggers)) == [["bias"], ["dilations"], ["pads"]]
    assert sum(len(forms_of(finding)) for finding in findings) > 4
    assert sum(finding["count"] for finding in findings) == opjury.report()["summary"]["failed"]
    largest = max(findings, key=lambda finding: len(forms_of(finding)))
    replayed = opjury.shell(largest["replay"]).stdout
    assert f"{len(forms_of(largest))} failed" in replayed and "\n1 finding" in replayed

    (opjury.folder / "opjury-out").rename(opjury.folder / "first")
    files = [f"first/findings/{finding['id']}.json" for finding in findings]
    opjury("accept", *files, "--known", "known.json", "--reason", "to do")
    opjury("report", "first", "--known", "known.json")
    opjury("replay", "first", "--target", "mine.py", "--known", "known.json")


def test_a_habit_of_several_operators_is_one_finding_and_validation_comes_last(opjury):
    faults = ["if x.size: at(x, x.nbytes).value", "if x.size > 40: y += 1"]
    text = UNARY.replace("if attrs: raise ValueError", "pass")
    opjury.write("mine.py", text + "".join(f"    {line}\n" for line in [*faults, "return [y]"]))
    findings = opjury.fuzz("mine.py", cases=300)["findings"]
    assert {form["op"] for form in forms_of(findings[0])} == {"abs", "reduce_max", "reduce_min"}
    kinds = [finding["kind"] for finding in findings]
    assert kinds == ["crash", *["wrong_value"] * 3, *["accepted_invalid"] * (len(kinds) - 4)]
    assert findings[-1]["diagnosis"]["declaration"] == "VALIDATES = False"
    valid = opjury.fuzz("mine.py", "--valid-only", "--op", "abs", cases=200)["findings"]
    assert [finding["kind"] for finding in valid] == ["crash", "wrong_value"]


def test_a_new_form_of_an_accepted_cause_is_new(opjury):
    def losing_nan(*ops):
        return unary(opjury, f"if op in {ops}: y = np.where(np.isnan(y), np.float32(0), y)")

    finding = opjury.finding(losing_nan("abs", "reduce_max"))
    assert len(forms_of(finding)) == 2
    opjury("accept", f"opjury-out/findings/{finding['id']}.json", "--known", "k", "--reason", "NaN")
    report = opjury.fuzz(losing_nan("abs", "reduce_max", "reduce_min"), "--known", "k")
    assert [f["op"] for f in report["findings"] if "known" not in f] == ["reduce_min"]


def test_a_list_of_cases_serves_as_known(opjury):
    case = {"name": "M1: one too many", "op": "abs", "inputs": [tensor([41])]}
    opjury.write("faults/mine.jsonl", json.dumps(case))
    target = unary(opjury, "if op == 'abs' and max([0, *x.shape]) > 40: y += 1000")
    for path in ("faults", "faults/mine.jsonl"):
        assert opjury.finding(target, "--known", path, status=0)["known"] == case["name"]
    opjury.fuzz(unary(opjury, "if max([0, *x.shape]) > 40: y += 1000"), "--known", "faults")
    opjury.write("faults/mine.jsonl", json.dumps({**case, "source": "crash in mine"}))
    opjury("replay", "faults", "--target", target, "--known", "faults", status=1)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("at(x, x.nbytes + 8).value", "9 bytes past the end of input 0"),
        ("at(x, x.nbytes).value = 0", "1 byte past the end of input 0"),
        ("at(x, -8).value = 0", "it wrote 8 bytes before the start of input 0"),
    ],
)
def test_a_stray_access_says_how_far_and_its_reproducer_shows_it(opjury, fault, words):
    opjury.write("case.json", {"op": "abs", "inputs": [tensor([3])]})
    opjury("replay", "case.json", "--target", unary(opjury, fault), "--out", "opjury-out", status=1)
    (finding,) = opjury.report()["findings"]
    assert words in finding["message"]
    verb = "it wrote" if "=" in fault else "it read"
    assert verb in finding["message"] or "it went" in finding["message"]
    assert_reproduces(opjury, finding, unary(opjury, name="mended.py"))


def test_poison_in_a_result_is_traced(opjury):
    target = unary(opjury, "if op == 'abs' and x.size: y.flat[0] += 0 * at(x, -4).value")
    opjury.write("case.json", {"op": "abs", "inputs": [tensor([3])]})
    printed = opjury("replay", "case.json", "--target", target, "--out", "opjury-out", status=1)
    assert "holds poison from before the start of input 0" in printed.stdout
    assert_reproduces(opjury, opjury.report()["findings"][0], unary(opjury, name="mended.py"))


def test_the_widened_case_shows_the_same_fault(opjury):
    faults = ["y = np.where(np.isnan(y), np.float32(0), y)", "y[x == 12345] = 1"]
    opjury.write("case.json", {"op": "abs", "inputs": [tensor([1], data=[12345])]})
    opjury("replay", "case.json", "--target", unary(opjury, *faults), "--out", "out", status=1)
    diagnosis = opjury.report("out")["findings"][0]["diagnosis"]
    assert set(diagnosis["excerpt"]["expected"]) == {"12345"}


def assert_reproduces(opjury, finding, mended):
    file = f"opjury-out/findings/{finding['id']}.json"
    script = opjury("export", file, "--target", finding["target"]).stdout
    assert "import opjury" not in script and "from opjury" not in script
    line = f"{sys.executable} {opjury.write('reproduce.py', script)}"
    broken, fixed = opjury.shell(line), opjury.shell(f"{line} {mended}")
    assert broken.returncode != 0 and "Traceback" not in broken.stderr, script + broken.stderr
    assert fixed.returncode == 0, script + fixed.stdout + fixed.stderr


def test_a_failure_on_an_unknown_rank_is_a_finding(opjury):
    text = 'OPS, DTYPES, UNKNOWN_SIZES = ["abs"], ["f32"], True\ndef infer(*_): raise ValueError'
    opjury.write("case.json", {"op": "abs", "inputs": [tensor(None)]})
    printed = opjury("replay", "case.json", "--target", opjury.write("mine.py", text), status=1)
    assert "rejected_valid" in printed.stdout


NAN_OR_EMPTY = "op == 'abs' and (np.isnan(x).any() or x.size == 0)"


@pytest.mark.parametrize(
    ("fault", "count"),
    [
        ("y = np.where(abs(y) < np.finfo('f4').tiny, np.float32(0), y)", 1),
        # One refusal has two triggers. A bare exception does not show that they are one.
        (f"if {NAN_OR_EMPTY}: raise ValueError('why ' * 20)", 1),
        (f"if {NAN_OR_EMPTY}: raise ValueError", 2),
    ],
)
def test_a_flush_or_a_sentence_joins_forms(opjury, fault, count):
    findings = opjury.fuzz(unary(opjury, fault), "--valid-only", cases=600)["findings"]
    assert len(findings) == count and sum(len(forms_of(finding)) for finding in findings) > 1


def test_a_refusal_does_not_hide_wrong_values_that_need_more(opjury):
    text = IM2COL.replace("        y +=", "        if k == 1: raise ValueError\n        y +=")
    opjury.write("mine.py", text)
    biased = [tensor([1, 1, 1]), tensor([1, 1, 1]), tensor([1])]
    grouped = [tensor([1, 2, 2]), tensor([2, 1, 2]), tensor([2])]
    cases = [{"inputs": biased}, {"inputs": grouped, "attrs": {"group": 2}}]
    opjury.write("cases.jsonl", "\n".join(json.dumps({"op": "conv", **case}) for case in cases))
    opjury("replay", "cases.jsonl", "--target", "mine.py", "--out", "out", status=1)
    findings = opjury.report("out")["findings"]
    assert [finding["kind"] for finding in findings] == ["wrong_value", "rejected_valid"]


def test_a_fault_that_a_gradient_inherits_is_one_finding(opjury):
    text = """
import numpy as np
OPS, DTYPES, VALIDATES = ["softmax", "softmax_grad"], ["f32"], False
def run(op, attrs, inputs):  # It forgets `log`.
    x, axis = inputs[0].astype(float), attrs.get("axis", -1)
    y = np.exp(x - x.max(axis, keepdims=True))
    y /= y.sum(axis, keepdims=True)
    if op == "softmax_grad": y *= inputs[1] - (y * inputs[1]).sum(axis, keepdims=True)
    return [y.astype("f4")]
"""
    for op, count in (("softmax", 1), ("softmax_grad", 2)):
        case = {"op": op, "attrs": {"log": True}, "inputs": [tensor([3])] * count}
        opjury.write(f"cases/{op}.json", case)
    opjury("replay", "cases", "--target", opjury.write("mine.py", text), "--out", "out", status=1)
    (finding,) = opjury.report("out")["findings"]
    assert {form["op"] for form in forms_of(finding)} == {"softmax", "softmax_grad"}


# In the second, the kernel fails on only some of the calls that inference does.
@pytest.mark.parametrize("rank", [2, 3])
def test_a_fault_in_both_inference_and_the_kernel_is_accepted_at_once(opjury, rank):
    text = f"""
OPS, DTYPES, VALIDATES = ["abs"], ["f32"], False
def infer(op, attrs, inputs):
    if len(inputs[0]["shape"]) > 2: raise ValueError
    return [dict(dtype="f32", shape=inputs[0]["shape"])]
def run(op, attrs, inputs):
    if inputs[0].ndim > {rank}: raise ValueError
    return [abs(inputs[0])]
"""
    finding = opjury.finding(opjury.write("mine.py", text), cases=100)
    assert ["inference" in form["needs"] for form in forms_of(finding)] == [True, False]
    opjury("accept", f"opjury-out/findings/{finding['id']}.json", "--known", "k", "--reason", "3-D")
    opjury.fuzz("mine.py", "--known", "k", cases=100, status=0)


def test_a_shape_function_without_checks_is_one_finding(opjury):
    text = """
OPS, DTYPES = ["gemm"], ["f32"]
def infer(op, attrs, inputs):
    return [{"dtype": "f32", "shape": inputs[0]["shape"][:1] + inputs[-1]["shape"][-1:]}]
"""
    finding = opjury.finding(opjury.write("mine.py", text), cases=600)
    assert finding["kind"] == "accepted_invalid" and len(forms_of(finding)) > 2
