"""oneDNN as an oracle and as a target, in whichever version the program was built with."""

import os
import subprocess
from pathlib import Path

import pytest
from conftest import tensor


def test_it_judges_nine_in_ten_valid_calls_and_agrees(opjury):
    six = "conv,conv_transpose,max_pool,avg_pool,concat,stack"
    opjury("fuzz", "--op", six, "--dtype", "f32", "--seed", 1, "--cases", 5000)
    oracle = opjury.report()["targets"][1]
    assert (oracle["name"], oracle["role"]) == ("onednn", "oracle")
    assert oracle["passed"] > 9 * (oracle["unsupported"] + oracle["failed"])
    assert oracle["failed"] < oracle["passed"] / 100
    assert sum(oracle["unsupported_reasons"].values()) == oracle["unsupported"]


def run_reproducer(opjury, *arguments):
    source = opjury.write("reproduce.cpp", opjury("export", *arguments).stdout)
    library = Path(os.environ["DNNL_LIBRARY"])
    flags = [
        "-std=c++17",
        f"-I{os.environ['DNNL_INCLUDE']}",
        library,
        f"-L{library.parent}",  # for the libstdc++ beside it
        f"-Wl,-rpath,{library.parent}",
    ]
    subprocess.run([os.environ["CXX"], source, *flags], cwd=opjury.folder, check=True)
    return opjury.shell("./a.out")


def test_a_real_fault_is_found_and_its_reproducer_fails(opjury):
    case = {
        "op": "max_pool",
        "attrs": {"kernel_shape": [1]},
        "inputs": [tensor([1, 1], data=["-inf"])],
    }
    opjury(
        "replay", opjury.write("case.json", case), "--target", "onednn", "--out", "out", status=1
    )
    (finding,) = opjury.report("out")["findings"]
    result = run_reproducer(opjury, f"out/findings/{finding['id']}.json")
    assert result.returncode == 1 and "expected -inf, got -3.4" in result.stdout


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
        ("stack", {"axis": 1}, [tensor([3], "bf16"), tensor([3], "bf16")]),
        ("gemm", {}, [tensor([2, 3], strides=[1, 2]), tensor([3, 4])]),
        ("activation", {"mode": "elu", "alpha": 2}, [tensor([9])]),
        ("reduce_min", {}, [tensor([2, 3], "i8")]),
    ],
)
def test_the_reproducer_of_a_right_answer_passes(opjury, op, attrs, inputs):
    case = opjury.write(
        "case.json", {"op": op, "attrs": attrs, "inputs": inputs, "fill": {"kind": "real"}}
    )
    result = run_reproducer(opjury, case, "--target", "onednn")
    assert result.returncode == 0 and "0 of " in result.stdout and "0 of 0" not in result.stdout
