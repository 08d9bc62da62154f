"""oneDNN as an oracle and as a target, in whichever version the program was built with."""

import os
import subprocess
from pathlib import Path

import pytest
from conftest import tensor

needs_avx2 = pytest.mark.skipif(
    " avx2" not in Path("/proc/cpuinfo").read_text(), reason="it names x86 implementations"
)


def test_it_judges_nine_in_ten_valid_calls_and_agrees(opjury):
    six = "conv,conv_transpose,max_pool,avg_pool,concat,stack"
    opjury("fuzz", "--op", six, "--dtype", "f32", "--seed", 1, "--cases", 5000)
    oracle = opjury.report()["targets"][1]
    assert (oracle["name"], oracle["role"]) == ("onednn", "oracle")
    assert oracle["passed"] > 9 * (oracle["unsupported"] + oracle["failed"])
    assert oracle["failed"] < oracle["passed"] / 100
    assert sum(oracle["unsupported_reasons"].values()) == oracle["unsupported"]


@pytest.fixture(scope="module")
def precompiled(tmp_path_factory):
    """oneDNN's header, which is most of a reproducer's build."""
    header = tmp_path_factory.mktemp("precompiled") / "library.h"
    header.write_text("#include <oneapi/dnnl/dnnl.hpp>\n")
    subprocess.run([*compiler(), "-x", "c++-header", header, "-o", f"{header}.gch"], check=True)
    return header


def compiler():
    return [os.environ["CXX"], "-std=c++17", f"-I{os.environ['DNNL_INCLUDE']}"]


@pytest.fixture
def run_reproducer(opjury, precompiled):
    def run(*arguments, **environment):
        source = opjury.write("reproduce.cpp", opjury("export", *arguments).stdout)
        library = Path(os.environ["DNNL_LIBRARY"])
        # -L is for the libstdc++ beside it.
        linking = [library, f"-L{library.parent}", f"-Wl,-rpath,{library.parent}"]
        command = [*compiler(), "-include", precompiled, source, *linking]
        subprocess.run(command, cwd=opjury.folder, check=True)
        return opjury.shell("./a.out", **environment)

    return run


def replay(opjury, case, status):
    opjury(
        "replay",
        opjury.write("case.json", case),
        "--target",
        "onednn",
        "--out",
        "out",
        status=status,
    )
    return opjury.report("out")


def test_a_real_fault_is_found_and_its_reproducer_fails(opjury, run_reproducer):
    inputs = [tensor([1, 1], data=["-inf"])]
    case = {"op": "max_pool", "attrs": {"kernel_shape": [1]}, "inputs": inputs}
    (finding,) = replay(opjury, case, 1)["findings"]
    result = run_reproducer(f"out/findings/{finding['id']}.json")
    assert result.returncode == 1 and "expected -inf, got -3.4" in result.stdout


def executed(opjury, execution, **more):
    """What oneDNN's own log says of each convolution that a replay runs."""
    inputs = [tensor([1, 16, 5, 5]), tensor([16, 16, 3, 3], strides=[1, 16, 768, 256])]
    case = opjury.write("case.json", {"op": "conv", "inputs": inputs, "execution": execution})
    result = opjury("replay", case, "--target", "onednn", "--show-output", DNNL_VERBOSE="1", **more)
    lines = [line.partition("exec,cpu,convolution,")[2] for line in result.stderr.splitlines()]
    return [line for line in lines if line]


def implementations(lines):
    return {line.split(",")[0] for line in lines}


@needs_avx2
def test_it_gets_the_cases_weights_a_scratchpad_and_every_implementation(opjury):
    picked = executed(opjury, {})
    assert "blocked:cdba" in picked[0] and all("scratchpad:user" in line for line in picked)
    offered = implementations(executed(opjury, {"exhaustive": True}))
    assert offered > implementations(picked) and offered >= {"jit:avx2", "jit:sse41", "ref:any"}


@needs_avx2
def test_a_set_up_caps_the_instruction_set_unless_the_user_has(opjury):
    assert "jit:sse41" in implementations(executed(opjury, {"setup": "sse41"}))
    lines = executed(opjury, {"setup": "avx2"}, ONEDNN_MAX_CPU_ISA="SSE41")
    assert "jit:sse41" in implementations(lines)


@needs_avx2
def test_a_reproducer_repeats_the_strides_the_implementation_and_the_cap(opjury, run_reproducer):
    inputs = [tensor([1, 16, 6], strides=[0, 1, 16]), tensor([8, 16, 2])]
    execution = {"setup": "avx2", "variant": "jit:sse41 on plain", "guard": "start", "threads": 2}
    case = opjury.write("case.json", {"op": "conv", "inputs": inputs, "execution": execution})
    result = run_reproducer(case, "--target", "onednn", DNNL_VERBOSE="1")
    assert result.returncode == 0 and "0 of 40 elements wrong" in result.stdout
    for fact in ("isa:Intel AVX2", "nthr:2", "convolution,jit:sse41", "acb", "scratchpad:user"):
        assert fact in result.stdout


def test_a_variants_name_stays_text_in_a_reproducer(opjury, run_reproducer):
    execution = {"variant": '"); puts("\\\n on plain', "setup": "avx2); abort("}
    case = opjury.write("case.json", {"op": "abs", "inputs": [tensor([2])], "execution": execution})
    result = run_reproducer(case, "--target", "onednn")
    assert result.stdout.startswith('"); puts("\\\n is not offered')


def test_a_case_that_needs_more_than_one_call_has_no_reproducer(opjury):
    case = {"op": "abs", "inputs": [tensor([2])], "execution": {"repeats": 3}}
    result = opjury("export", opjury.write("case.json", case), "--target", "onednn", status=2)
    assert "case.json: the case needs repeated calls" in result.stderr


@pytest.mark.parametrize(
    "case, reason",
    [
        ({"op": "dot", "inputs": [tensor([1], data=["nan"])] * 2}, "NaN"),
        ({"op": "reduce_max", "inputs": [tensor([2], "i32", data=[1, 2**24 + 1])]}, "through f32"),
        ({"op": "conv_transpose", "inputs": [tensor([1, 1, 2]), tensor([1, 1, 65537])]}, "time"),
    ],
)
def test_what_it_does_not_promise_or_is_only_slow_on_is_unsupported(opjury, case, reason):
    (given,) = replay(opjury, case, 2)["targets"][0]["unsupported_reasons"]
    assert reason in given


@pytest.mark.parametrize(
    "op, attrs, inputs",
    [
        (
            "conv",
            {"group": 2, "pads": [1, 0]},
            [tensor([2, 4, 5], strides=[20, 1, 4]), tensor([6, 2, 3]), tensor([6])],
        ),
        (
            "conv_transpose",
            {"dilations": [3], "output_padding": [2]},
            [tensor([2, 3]), tensor([2, 1, 2])],
        ),
        ("avg_pool", {"kernel_shape": [2], "divisor_override": 5}, [tensor([2, 4])]),
        ("adaptive_avg_pool", {"output_size": [1, 2]}, [tensor([2, 3, 4], strides=[30, 9, 2])]),
        ("stack", {"axis": 1}, [tensor([3], "bf16"), tensor([3], "bf16")]),
        ("gemm", {}, [tensor([2, 3], strides=[1, 2]), tensor([3, 4])]),
        ("activation", {"mode": "elu", "alpha": 2}, [tensor([9])]),
        ("reduce_min", {}, [tensor([2, 3], "i8")]),
    ],
)
def test_the_reproducer_of_a_right_answer_passes(opjury, run_reproducer, op, attrs, inputs):
    case = opjury.write(
        "case.json", {"op": op, "attrs": attrs, "inputs": inputs, "fill": {"kind": "real"}}
    )
    result = run_reproducer(case, "--target", "onednn")
    assert result.returncode == 0 and "0 of " in result.stdout and "0 of 0" not in result.stdout
