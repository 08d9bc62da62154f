"""What a Python file can declare, and how its mistakes are reported."""

import os
import subprocess
import sys

import pytest
from conftest import OPJURY, tensor

ABS = 'import numpy as np\nOPS = ["abs"]\nDTYPES = ["f32"]\nVALIDATES = False\n'


def target(opjury, source):
    return opjury.write("my target é.py", ABS + source)


def test_declared_limits_get_a_whole_campaign(opjury):
    source = """
DTYPES, RANKS, LAYOUTS = ["f16"], [4], ["channels_last"]
def run(op, attrs, inputs):
    (x,) = inputs
    assert x.dtype == np.float16 and x.transpose(0, 2, 3, 1).flags.c_contiguous
    return [np.abs(x)]
"""
    assert opjury.fuzz(target(opjury, source), status=0)["summary"]["passed"] == 600
    opjury("conform", "--op", "abs", "--target", target(opjury, source))
    cells = opjury.report("opjury-out/conform")["targets"][0]["matrix"]["abs"]
    for column in ("f32", "gapped input", "out", "invalid"):
        assert cells[column]["passed"] == 0 < cells[column]["unsupported"]


def test_the_conformance_table_leaves_out_undeclared_operators(opjury):
    source = "def run(op, attrs, inputs):\n    return [np.abs(inputs[0])]"
    printed = opjury("conform", "--op", "abs,dot,stack", "--target", target(opjury, source)).stdout
    rows = {line.partition(" ")[0] for line in printed.splitlines()}
    assert rows & {"abs", "dot", "stack"} == {"abs"} and "Left out: 2 operators" in printed
    assert set(opjury.report("opjury-out/conform")["targets"][0]["matrix"]) == {
        "abs",
        "dot",
        "stack",
    }


def test_output_buffers_are_given_to_a_target_that_asks(opjury):
    source = "TAKES_OUT = True\ndef run(op, attrs, inputs, out):\n    return [np.abs(inputs[0]{})]"
    opjury.fuzz(target(opjury, source.format(", out=out[0] if out else None")), status=0)
    finding = opjury.finding(target(opjury, source.format("")))
    assert (finding["kind"], finding["needs"]) == ("unwritten_output", ["out"])


@pytest.mark.parametrize(
    "carrier, kernel", [("float32", "np.abs(x)"), ("uint16", "x & np.uint16(0x7FFF)")]
)
def test_bf16_comes_as_declared(opjury, carrier, kernel):
    source = (
        f'DTYPES, BF16 = ["bf16"], "{carrier}"\ndef run(op, attrs, inputs):\n    x = inputs[0]\n'
    )
    report = opjury.fuzz(target(opjury, f"{source}    return [{kernel}]"), status=0)
    assert report["summary"]["passed"] == 600
    assert opjury.finding(target(opjury, f"{source}    return [x]"))["kind"] == "wrong_value"


def test_unknown_sizes_need_only_be_sound(opjury):
    source = """
def infer(op, attrs, inputs):
    shape = inputs[0]["shape"]
    return [{{"dtype": "f32", "shape": {}}}]
"""
    guessing = source.format("shape and [1 if size is None else size for size in shape]")
    silent = source.format("None if shape is None or None in shape else shape")
    opjury.fuzz(target(opjury, guessing), status=0)
    opjury.fuzz(target(opjury, silent + "UNKNOWN_SIZES = True"), status=0)
    finding = opjury.finding(target(opjury, guessing + "UNKNOWN_SIZES = True"))
    assert finding["call"] == "abs f32[?]" and finding["case"]["inputs"][0]["actual_shape"] == [2]


def test_inferred_strides_must_be_those_of_the_run(opjury):
    source = """
def infer(op, attrs, inputs):
    return inputs
def run(op, attrs, inputs):
    return [np.abs(inputs[0], order="C")]
"""
    assert (
        "inference gave output 0 the strides" in opjury.finding(target(opjury, source))["message"]
    )


@pytest.mark.parametrize(
    "body, kind, said",
    [
        ("return 1 / 0", "rejected_valid", 'é.py", line 6, in run'),
        ("return None", "wrong_shape", "NoneType"),
        ("return [inputs[0] > 0]", "wrong_shape", "got bool[1]"),
        ("return [inputs[0].view('uint32')]", "wrong_shape", "dtype uint32"),
        ("return [inputs[0], inputs[0]]", "wrong_shape", "expected f32[1], got f32[1] f32[1]"),
        ("raise SystemExit(3)", "crash", "exited with status 3"),
        ("raise ValueError('\\x1b[2J\\udc80')", "rejected_valid", "\x1b[2J"),
    ],
)
def test_a_bad_answer_is_a_finding(opjury, body, kind, said):
    finding = opjury.finding(
        target(opjury, f"def run(op, attrs, inputs):\n    {body}"), "--fail-fast"
    )
    assert finding["kind"] == kind and said in finding["message"]
    assert "\x1b" not in opjury.shell(finding["replay"]).stdout


def test_a_draw_must_repeat(opjury):
    source = """
OPS = ["bernoulli"]
def run(op, attrs, inputs):
    return [np.asarray(np.random.default_rng({}).random(inputs[0].shape) < inputs[0], np.float32)]
"""
    opjury.fuzz(target(opjury, source.format('abs(attrs.get("seed", 0))')), status=0)
    assert (
        opjury.finding(target(opjury, source.format("")), "--fail-fast")["kind"]
        == "nondeterministic"
    )


def test_an_edit_is_judged_though_the_file_keeps_its_size_and_time(opjury):
    case = opjury.write("case.json", {"op": "abs", "inputs": [tensor([3])]})
    for error, status in (9, 1), (0, 0), (9, 1):
        path = target(opjury, f"def run(op, attrs, inputs): return [abs(inputs[0]) + {error}]")
        os.utime(opjury.folder / path, (1, 1))
        opjury("replay", case, "--target", path, status=status, PYTHONDONTWRITEBYTECODE="")


def test_siblings_can_be_imported_and_prints_shown(opjury):
    opjury.write("kernels/server.py", "import numpy\nkernel = numpy.abs")
    source = """import server
def run(op, attrs, inputs):
    print("hello")
    return [server.kernel(inputs[0])]
"""
    path = opjury.write("kernels/mine.py", ABS + source)
    words = ["fuzz", "--cases", 5, "--seed", 1, "--target", path]
    assert "hello" not in opjury(*words).stderr
    assert "hello" in opjury(*words, "--show-output").stderr


@pytest.mark.parametrize(
    "source, said",
    [
        ("import absent_module", "line 5, in <module>"),
        ("def run(:", "SyntaxError"),
        ("del OPS", "it has no OPS"),
        ("", "neither run nor infer"),
        ("run = print\nDTYPES = ['fp32']", "did you mean 'f32'?"),
        ("run = print\nRANKS = '4'", "write it like RANKS = [4]"),
        ("run = print\nBF16 = True", "it must be one of 'float32'"),
        ("def run(*_):\n    raise NotImplementedError('later')", "no case was judged"),
    ],
)
def test_a_file_that_cannot_be_judged_is_status_2(opjury, source, said):
    words = ["fuzz", "--cases", 5, "--seed", 1, "--target", target(opjury, source)]
    assert said in opjury(*words, status=2).stderr


def test_a_missing_interpreter_or_numpy_says_what_to_do(opjury):
    bare = opjury.write("bare", f'#!/bin/sh\nexec {sys.executable} -S -E "$@"\n')
    (opjury.folder / bare).chmod(0o755)
    for python, said in (("./absent", "name one with --python"), ("./bare", "pip install numpy")):
        words = [OPJURY, "fuzz", "--target", target(opjury, ""), "--python", python]
        result = subprocess.run(words, cwd=opjury.folder, capture_output=True, text=True)
        assert result.returncode == 2 and said in result.stderr


def test_a_fault_on_scalars_hides_no_other(opjury):
    source = """
def run(op, attrs, inputs):
    (x,) = inputs
    return [x if x.ndim == 0 or x.size > 40 else np.abs(x)]
"""
    findings = opjury.fuzz(target(opjury, source))["findings"]
    assert {finding["call"] for finding in findings} == {"abs f32[]", "abs f32[41]"}


def test_a_wrong_byte_that_happens_to_be_the_poison_is_not_called_unwritten(opjury):
    source = """import numpy as np
OPS, DTYPES = ["abs"], ["u8"]
def run(op, attrs, inputs):
    return [np.arange(inputs[0].size, dtype=np.uint8)]
"""
    case = opjury.write("case.json", {"op": "abs", "inputs": [tensor([256], "u8", data=[0] * 256)]})
    printed = opjury("replay", case, "--target", opjury.write("mine.py", source), status=1).stdout
    assert "wrong_value in abs" in printed and "unwritten" not in printed
