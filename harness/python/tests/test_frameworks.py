"""The ready-made targets and their reproducers, against the real frameworks.

OPJURY names the program, and OPJURY_PYTHON the interpreter that has the frameworks.
"""

import functools
import json
import math
import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PYTHON = os.environ.get("OPJURY_PYTHON") or sys.executable
PACKAGES = {"torch": ["torch"], "onnxruntime": ["onnxruntime", "onnx"], "onnx-reference": ["onnx"]}


@functools.cache
def has(package):
    return python("-c", f"import importlib.metadata as m; m.version({package!r})").returncode == 0


def python(*arguments, stdin=""):
    command = [PYTHON, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)


def require(target):
    for package in PACKAGES[target.partition("@")[0]]:
        if not has(package):
            pytest.skip(f"{PYTHON} has no {package}")


def opjury(*arguments):
    if not os.environ.get("OPJURY"):
        pytest.skip("OPJURY does not name the program")
    command = [os.environ["OPJURY"], *map(str, arguments), "--python", PYTHON]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def judge(target, folder, *arguments):
    require(target)
    options = ["--target", target, "--jobs", 1, "--oracle", "naive", "--out", folder]
    result = opjury(*arguments, *options)
    assert (folder / "report.json").exists(), result.stderr
    report = json.loads((folder / "report.json").read_text())
    reasons = report["targets"][0].get("unsupported_reasons", {})
    assert not [reason for reason in reasons if "the adapter failed" in reason]
    return report


def replay(target, folder, cases):
    (folder / "cases.jsonl").write_text("".join(json.dumps(test) + "\n" for test in cases))
    return judge(target, folder, "replay", folder / "cases.jsonl")


def tensor(shape, dtype="f32", **fields):
    return {"dtype": dtype, "shape": shape, **fields}


def case(op, *inputs, out=None, error=None, **attrs):
    inputs = [x if isinstance(x, dict) else tensor(x) for x in inputs]
    test = {"format": 1, "op": op, "attrs": attrs, "inputs": inputs}
    if out:
        test["out"] = [{"strides": strides} for strides in out]
    if error:
        test["expect"] = {"error": error}
    return test


def calls_of(report):
    return [(finding["kind"], finding["call"]) for finding in report["findings"]]


@pytest.fixture(params=PACKAGES)
def target(request):
    require(request.param)
    return request.param


def quantised(x, w, channels=()):
    """The weights have 7 bits, which every CPU takes."""
    weights = tensor(w, "i8", data=[i % 9 - 4 for i in range(math.prod(w))])
    scale, zero = tensor([]), tensor([], "u8")
    parameters = [tensor(list(channels)), tensor(list(channels), "i8")]
    return [tensor(x, "u8"), scale, zero, weights, *parameters, scale, zero]


QKV = [[2, 4, 3, 2], [2, 2, 5, 2], [2, 2, 5, 2]]
TRANSLATED = [
    case("conv", [1, 2, 6, 5], [3, 2, 3, 2], [3], pads=[2, 0, 1, 3], strides=[2, 1]),
    case("conv", [2, 7], [4, 1, 2], group=2, dilations=[2]),
    case("conv", [1, 1, 12], [1, 1, 2], strides=[6], auto_pad="same_upper"),
    case("conv_transpose", [1, 2, 3, 4], [2, 1, 3, 3], pads=[0, 2, 1, 1], strides=[2, 2]),
    case("conv_transpose", [1, 1, 3], [1, 1, 2], [1], strides=[4], auto_pad="SAME_LOWER"),
    case("conv_transpose", [1, 1, 3], [1, 1, 3], strides=[2], output_shape=[8]),
    case("max_pool", [1, 1, 12], kernel_shape=[2], strides=[6], auto_pad="SAME_UPPER"),
    case("max_pool", [2, 3, 5, 4], kernel_shape=[2, 2], strides=[2, 2], return_indices=True),
    case("avg_pool", [1, 1, 5], kernel_shape=[2], strides=[2], auto_pad="VALID", ceil_mode=1),
    case("avg_pool", [2, 4, 4], kernel_shape=[3, 3], pads=[1] * 4),
    case("adaptive_avg_pool", [1, 2, 6, 4], output_size=[2, 1]),
    case("stack", [], [], axis=-1),
    case("concat", tensor([2, 1], "bf16"), tensor([2, 3], "bf16", strides=[1, 2]), axis=1),
    case("gemm", tensor([3, 4], strides=[1, 3]), tensor([4, 2], strides=[1, 4]), out=[[1, 5]]),
    case("activation", [7], mode="ELU", alpha=0.5),
    case("reshape", [3, 2, 4], shape=[0, -1, 2]),
    case("index_select", [3, 4], tensor([], "i32"), axis=-1),
    case("reflection_pad", [1, 2, 4, 5], pads=[1, 2, 3, 0]),
    case("concat", [2, 3], [3, 3], axis=1, error=True),
    case("index_select", [3], tensor([1], "i64", data=[3]), axis=0, error="run"),
    case("matmul", [2, 1, 3, 4], [5, 4, 2]),
    case("softmax", tensor([2, 2, 1], data=[1, 2, 3, 5]), axis=1, log=True),
    case("layer_norm", [2, 3, 4], axis=-2, epsilon=0.5),
    case("rms_norm", tensor([2], data=[0.001, 0.002]), [2]),
    case("attention", *QKV, causal="upper_left", scale=0.25),
    case("attention", *QKV, causal="LOWER_RIGHT"),
    case("attention", *QKV, tensor([3, 1], "bool", data=[1, 1, 1])),
    case("attention", *QKV, tensor([5], "bool"), causal="LOWER_RIGHT", window=3),
    case("attention", *QKV, [4, 1, 5], causal="UPPER_LEFT", window=2),
    case("attention", [1, 1, 4, 2], [1, 1, 3, 2], [1, 1, 3, 1], causal="LOWER_RIGHT"),
]
ONNX_TRANSLATED = [
    case("attention", *QKV, softcap=1.5),
    case(
        "qlinear_conv", *quantised([2, 5, 4], [3, 2, 2, 2]), tensor([3], "i32"), pads=[1, 0, 0, 2]
    ),
    case("qlinear_matmul", *quantised([2, 3, 4], [2, 4, 5], channels=[5])),
]
OWN_TRANSLATED = {
    "torch": [
        case("conv_grad", [1, 2, 5], [3, 2, 2], [3], [1, 3, 6], pads=[2, 0]),
        case("conv_transpose_grad", [1, 2, 3], [2, 1, 2], [1, 1, 3], pads=[0, 1]),
        case("max_pool_grad", tensor([1, 3], data=[2, 2, 2]), [1, 2], kernel_shape=[2]),
        case("avg_pool_grad", [1, 1, 4], [1, 1, 4], kernel_shape=[3], pads=[1, 1]),
        case("adaptive_avg_pool_grad", [1, 1, 5], [1, 1, 3], output_size=[3]),
        {**case("matmul_grad", [2, 2], [2, 2], [2, 2]), "execution": {"same_buffer": [0, 1]}},
        case("softmax_grad", [2, 3], [2, 3], axis=0),
        case("layer_norm_grad", [2, 3], [3], [3], [2, 3]),
        case("rms_norm_grad", [2, 3], [2, 3]),
        {**case("attention", [2, 4, 2**50, 2], *QKV[1:], causal="LOWER_RIGHT"), "infer_only": True},
        case("attention_grad", *QKV, [3, 5], QKV[0], causal="LOWER_RIGHT"),
    ],
    "onnxruntime": ONNX_TRANSLATED,
    "onnx-reference": ONNX_TRANSLATED,
}


def test_translated_forms_are_judged_and_pass(target, tmp_path):
    cases = TRANSLATED + OWN_TRANSLATED[target]
    report = replay(target, tmp_path, cases)
    assert calls_of(report) == []
    assert report["summary"]["passed"] == len(cases)


UNSEEN_RULES = [
    case("abs", [2], stride=1, error=True),
    case("abs", [2], [2], error=True),
    case("activation", [2], mode="relu", alpha=1, error=True),
    case("max_pool", [1, 0, 4], kernel_shape=[2], error=True),
    case("reflection_pad", [1, 1, 4], pads=[-1, 0], error=True),
    case("matmul", [2], [2, 2], error=True),
    case("layer_norm", [2, 0], error=True),
    case("rms_norm", [2], epsilon=0, error=True),
    case("rms_norm", tensor([2], "f16"), [2], error=True),
    case("attention", *(tensor(shape, "f16") for shape in QKV), [3, 5], error=True),
]
ONNX_READINGS = [
    case("index_select", [3], tensor([1], "i64", data=[-1]), axis=0, error="run"),
    case("reduce_max", [0], error=True),
    case("reflection_pad", [1, 1, 2], pads=[2, 0], error=True),
    case("activation", tensor([4], "f64"), mode="leaky_relu"),
    case("layer_norm", [2, 3], [1], error=True),
    case("attention", *QKV, [3, 4], error=True),
    case("attention", *QKV, scale=-1),
    case("qlinear_matmul", *quantised([2, 3], [3, 2], channels=[1]), error=True),
]
OTHER_READINGS = {
    "torch": [
        case("concat", [2], tensor([2], "f64"), axis=0, error=True),
        case("concat", [2, 2], [0], axis=0, error=True),
        case("adaptive_avg_pool", [1, 1, 4], output_size=[0], error=True),
        case("max_pool", [1, 1, 4], kernel_shape=[3], pads=[2, 2]),
        case("abs", [2, 2], out=[[1, 1]], error=True),
        case("softmax", [], error=True),
        case("layer_norm", tensor([2], "f16"), [2], error=True),
        case("attention", QKV[0], [1, 2, 5, 2], [1, 2, 5, 2], error=True),
        case("attention", *QKV, softcap=2),
        case("softmax_grad", [2], tensor([2], "f64"), error=True),
    ],
    "onnxruntime": ONNX_READINGS,
    "onnx-reference": ONNX_READINGS,
}


def test_differences_of_reading_are_unsupported(target, tmp_path):
    cases = UNSEEN_RULES + OTHER_READINGS[target]
    report = replay(target, tmp_path, cases)
    assert calls_of(report) == []
    assert report["summary"]["unsupported"] == len(cases)


# Operators in which a framework has no known fault.
SOUND_OPS = {
    "torch": "abs,activation,concat,stack,reshape,inverse,bernoulli",
    "onnxruntime": "abs,concat,stack,gemm,dot,index_select",
    "onnx-reference": "abs,gemm,dot,reduce_max,reduce_min",
}


def test_fuzzing_sound_operators_finds_nothing(target, tmp_path):
    arguments = ["--op", SOUND_OPS[target], "--dtype", "f32,f64,i32", "--seed", 1, "--cases", 600]
    report = judge(target, tmp_path, "fuzz", *arguments)
    assert calls_of(report) == []
    assert report["summary"]["passed"] > 400


@pytest.mark.parametrize("name", ["onnxruntime", "onnx-reference"])
def test_the_opset_is_part_of_the_target(name, tmp_path):
    cases = [
        case("max_pool", [1, 1, 2], kernel_shape=[1], strides=[2], ceil_mode=True),
        case("avg_pool", [1, 1, 5], kernel_shape=[2], dilations=[2]),
        case("stack", [2], [2], axis=1),
        case("softmax", [2, 3], axis=0),
        case("rms_norm", [2]),
    ]
    report = replay(f"{name}@11", tmp_path, cases)
    assert "opset 11" in report["targets"][0]["version"]
    assert (report["summary"]["passed"], report["summary"]["unsupported"]) == (1, 4)

    refused = opjury("replay", tmp_path / "cases.jsonl", "--target", f"{name}@x", "--out", tmp_path)
    assert refused.returncode == 2
    assert "the opset must be a number" in refused.stderr


# Gives a framework's abs a fault for each of a few shapes. 4 is "not implemented", in all wordings.
PLANT = """
import os, {0}
def spoil(y):
    if getattr(y, "is_meta", False): return y.contiguous() if y.shape == (2, 2) else y
    if y.shape == (2,) and hasattr(y, "stride") and y.stride(0) > 1: y.as_strided([2], [1])[1] = 0
    if y.shape == (4,): raise RuntimeError(
        "not implemented for, NOT_IMPLEMENTED, ceil_mode is not supported with auto_pad")
    if y.shape == (5,): raise RuntimeError("planted")
    if y.shape == (6,): y += 1
    if y.shape == (99,): os.abort()
    return y[1:] if y.shape == (7,) else y
def planted(*arguments, real={0}.{1}, **keywords):
    y = real(*arguments, **keywords)
    return [spoil(y[0])] if isinstance(y, list) else spoil(y)
{0}.{1} = planted
"""
PLANT_AT = {
    "torch": ("torch", "abs"),
    "onnxruntime": ("onnxruntime", "InferenceSession.run"),
    "onnx-reference": ("onnx.reference", "ReferenceEvaluator.run"),
}


def test_faults_are_found_and_their_reproducers_fail(target, tmp_path, monkeypatch):
    plant = PLANT.format(*PLANT_AT[target])
    cases = [case("abs", [size], out=[[2]]) for size in range(4, 8)]
    kinds = ["wrong_value", "wrong_shape", "rejected_valid"]
    if target == "torch":
        plant += "torch.dot = lambda x, y: x.sum()\n"
        cases[:0] = [case("abs", [2], out=[[2]]), case("abs", tensor([2, 2], strides=[1, 2]))]
        cases.append(case("dot", [2], [3], error=True))
        kinds = ["out_of_bounds", kinds[0], "wrong_shape", *kinds[1:], "accepted_invalid"]
    elif target == "onnxruntime":  # a crash costs several starts, and this one starts quickly
        cases, kinds = [*cases, case("abs", [99])], ["crash", *kinds]
    (tmp_path / "sitecustomize.py").write_text(plant)
    with monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", str(tmp_path))
        report = replay(target, tmp_path, cases)
    assert [kind for kind, _ in calls_of(report)] == kinds
    assert report["summary"]["unsupported"] == 1
    for finding in report["findings"]:
        exported = opjury("export", tmp_path / "findings" / f"{finding['id']}.json")
        assert exported.returncode == 0, exported.stderr
        result = python("-I", "-", stdin=plant + exported.stdout)
        if finding["kind"] == "crash":
            assert result.returncode < 0
        elif finding["kind"] == "rejected_valid":
            assert result.stderr.splitlines()[-1] == finding["message"].splitlines()[-1]
        else:
            assert (result.returncode, "Traceback" in result.stderr) == (1, False)
            assert "expected" in result.stdout


# Importing a framework takes seconds, so one process runs many scripts.
RUN_REPRODUCERS = """
import contextlib, json, sys
sys.path.insert(0, sys.argv[1])
from opjury.targets.finding import Finding
from opjury.targets.reproduce import script_for
for finding in json.load(sys.stdin):
    try:
        with contextlib.redirect_stdout(sys.stderr):
            exec(script_for(sys.argv[2], Finding(finding)).encode(), {})
    except SystemExit as stop:
        print(stop.code)
"""


def statuses_of(target, findings, plant=""):
    result = python("-c", plant + RUN_REPRODUCERS, HERE.parent, target, stdin=json.dumps(findings))
    assert result.returncode == 0, result.stderr
    return [int(status) for status in result.stdout.split()]


def finding(kind, test, outputs=(), bounds=None, **fields):
    test = {"expect": {"outputs": list(outputs)}, **test}
    return {"id": "0", "kind": kind, "message": "", "case": test, "bounds": bounds, **fields}


def abs_finding(kind, shape=(2, 2), data=(1, 2, "inf", "nan"), bound=0, **fields):
    x = tensor([2, 2], strides=[1, 5], data=[-1, 2, "-inf", "nan"])
    y = tensor(list(shape), data=list(data))
    return finding(kind, case("abs", x, out=[[4, 2]]), [y], [[bound] * 4], **fields)


def masked_finding(mask):
    """It expects that only the first key takes part."""
    q, k = tensor([1, 1, 1, 1], data=[1]), tensor([1, 1, 2, 1], data=[3, 5])
    test = case("attention", q, k, k, tensor([1, 2], "bool", strides=[4, 2], data=mask))
    return finding("wrong_value", test, [tensor([1, 1, 1, 1], data=[3])], [[0]])


def gradient_finding(db):
    a, b = tensor([1, 2], data=[1, 2]), tensor([2, 1], data=[3, 4])
    test = case("matmul_grad", a, b, tensor([1, 1], data=[1]))
    outputs = [tensor([1, 2], data=[3, 4]), tensor([2, 1], data=db)]
    return finding("wrong_value", test, outputs, [[0, 0], [0, 0]])


def test_a_reproducer_fails_only_while_there_is_a_fault(target):
    pair = tensor([2], data=[1, 2])
    kinds = ["crash", "out_of_bounds", "rejected_valid", "wrong_shape", "input_modified"]
    kinds += ["unwritten_output", "wrong_value", "nondeterministic", "timeout"]
    faulty = [
        abs_finding("wrong_shape", shape=[4, 1]),
        abs_finding("wrong_value", data=[1, 2.5, "inf", "nan"], bound=0.25),
        abs_finding("wrong_value", data=[1, 2, "inf", 0]),
        abs_finding("wrong_value", shape=[4, 1], id=""),
        finding("accepted_invalid", case("concat", pair, pair, axis=0, error=True)),
    ]
    sound = [
        abs_finding("wrong_value", data=[1, 2.5, "inf", "nan"], bound=0.5),
        abs_finding("wrong_value", data=[9, 9, 9, 9], bound=None),
        abs_finding("crash", message="it died of signal 11"),
        finding("accepted_invalid", case("concat", pair, pair, axis=1, error=True)),
        *map(abs_finding, kinds),
    ]
    faulty.append(masked_finding([0, 1]))
    sound.append(masked_finding([1, 0]))
    if target == "torch":
        faulty.append(gradient_finding([2, 1]))
        sound.append(gradient_finding([1, 2]))
    if target != "onnxruntime":
        faulty.append(abs_finding("wrong_shape", shape=[4, 1], in_inference=True))
        sound.insert(0, abs_finding("wrong_shape", in_inference=True))
        bare = finding("wrong_value", case("abs", [2]), [tensor([3])], id="", in_inference=True)
        faulty.append(bare)
    assert statuses_of(target, faulty + sound) == [1] * len(faulty) + [0] * len(sound)


# Other strides than eager mode gives, and an answer to an invalid call.
META_FAULTS = """
import torch
def plant(name, on_meta):
    real = getattr(torch, name)
    setattr(torch, name, lambda x, *a, **k: on_meta(x) if x.is_meta else real(x, *a, **k))
plant("abs", torch.Tensor.contiguous)
plant("dot", torch.sum)
"""


def test_a_case_without_a_finding_is_tried_on_the_meta_device_too():
    require("torch")
    pair = tensor([2], data=[1, 2])
    valid = abs_finding("wrong_value", id="")
    dense = {**valid, "case": {**valid["case"], "out": None}}
    invalid = finding("wrong_value", case("dot", pair, tensor([1], data=[1]), error=True), id="")
    assert statuses_of("torch", [valid, dense, invalid]) == [0, 0, 0]
    assert statuses_of("torch", [valid, dense, invalid], META_FAULTS) == [0, 1, 1]


def test_a_reproducer_shares_a_buffer_as_its_case_does(target):
    # Only a view of A's own memory has the values that give this product.
    a, b = tensor([1, 2], data=[1, 2]), tensor([2, 1], strides=[1, 2], data=[0, 0])
    test = case("gemm", a, b)
    shared = {**test, "execution": {"same_buffer": [0, 1]}}
    findings = [
        finding("wrong_value", c, [tensor([1, 1], data=[5])], [[0]]) for c in (shared, test)
    ]
    assert statuses_of(target, findings) == [0, 1]


def test_outputs_with_several_right_answers_are_held_to_their_property():
    require("torch")
    unjudged = [None] * 4
    tied = case("max_pool", tensor([1, 1, 2], data=[5, 5]), kernel_shape=[2], return_indices=True)
    pooled = [tensor([1, 1, 1], data=[5]), tensor([1, 1, 1], "i64", data=[1])]
    matrix = tensor([2, 2], data=[2, 99, 1, 2])
    spectrum = [tensor([2], data=[1, 3]), tensor([2, 2], data=[0] * 4)]
    inverse = [tensor([2, 2], data=[entry / -95 for entry in (2, -99, -1, 2)])]
    chances = tensor([400], data=[0.25] * 400)
    findings = [
        finding("wrong_value", tied, pooled, [[0], [None]]),
        finding("wrong_value", case("eigh", matrix), spectrum, [[1e-5] * 2, unjudged]),
        finding("wrong_value", case("inverse", matrix), inverse, [[1e-4] * 4]),
        finding("wrong_value", case("bernoulli", chances), [chances], [[None] * 400]),
        # The eigenvalues are exact, and no f32 vectors have so small a residual.
        finding("wrong_value", case("eigh", matrix), spectrum, [[1e-12] * 2, unjudged]),
    ]
    assert statuses_of("torch", findings) == [0, 0, 0, 0, 1]


def test_a_reproducer_allows_what_the_frameworks_contract_does(tmp_path):
    require("onnxruntime")
    # In f16, the two scores round to one.
    q, k, v = (tensor([1, 1, len(x), 1], "f16", data=x) for x in ([0.2705], [508.5, 509], [1, -3]))
    assert replay("onnxruntime", tmp_path, [case("attention", q, k, v)])["summary"]["passed"] == 1
    script = opjury("export", tmp_path / "cases.jsonl", "--target", "onnxruntime").stdout
    assert "y: 0 of 1 values are wrong" in python("-I", "-", stdin=script).stdout


def test_free_text_stays_text(target):
    text = "coding: utf-7\rraise SystemExit(7)\n\0'''\"\"\"\u2028raise SystemExit(7) +AAo-"
    quoting = abs_finding("wrong_value", id=text, message=text)
    quoting["case"]["name"] = text
    x = tensor([1, 1, 1], data=[1])
    if target == "torch":
        enum = case("eigh", x, uplo=text, error=True)
    else:
        enum = case("conv", x, tensor([1, 2, 1], data=[1, 1]), auto_pad=text[:40], error=True)
    assert statuses_of(target, [quoting, finding("accepted_invalid", enum)]) == [0, 0]


@pytest.mark.parametrize("text", ["", "[]", '{"kind": "crash"}'])
def test_a_malformed_finding_is_refused_with_a_message(text):
    require("torch")
    result = python(HERE.parent / "opjury/launch.py", "targets.reproduce", "torch", stdin=text)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("the finding cannot be read")
