"""Faults that need the smallest or longest calls, structured values, or buffers that are shared."""

import math
import sys
from pathlib import Path

import pytest
from conftest import OPJURY, TARGETS, tensor

CORNERS = TARGETS / "corners.py"
PLUGINS = Path(OPJURY).parents[1] / "plugins"
BUFFERS = PLUGINS / "libbuffers_plugin.so"
ON_CUDA = {"ON_CUDA": "1", "LD_LIBRARY_PATH": str(PLUGINS)}
WAYS = {"same_buffer", "in_place", "reversed_axes"}


def first_finding(opjury, target, fault, cases=3000, **environment):
    return opjury.finding(target, "--fail-fast", cases=cases, FAULT=fault, **environment)


def ways_of(finding):
    execution = finding["case"].get("execution", {})
    return {name: execution[name] for name in WAYS & execution.keys()}


def test_the_smallest_call_comes_first(opjury):
    assert first_finding(opjury, CORNERS, "smallest", cases=1)["call"] == "gemm f32[1,1] f32[1,1]"


@pytest.mark.parametrize(
    "fault, most_elements",
    [
        ("tile_count", 449 + 33),
        ("threads", 2),
        ("zero_times_nan", 2),
        ("repeated_rows", 24),
        ("scaled_identity", 6),
        ("complex_symmetric", 4),
        ("triangular", 9),
        ("tiny_determinant", 36),
        ("tiny_argument", 1),
        ("small_spread", 8),
    ],
)
def test_a_fault_in_a_corner_is_found_and_shrunk(opjury, fault, most_elements):
    finding = first_finding(opjury, CORNERS, fault)
    inputs = finding["case"]["inputs"]
    assert sum(math.prod(x["shape"]) for x in inputs) <= most_elements, finding["call"]
    assert ways_of(finding) == {}
    if fault == "threads":
        assert finding["case"]["execution"]["threads"] == 6


def test_a_long_axis_comes_beside_others(opjury):
    finding = first_finding(opjury, CORNERS, "long_rows", cases=500)
    assert finding["call"] == "gemm f32[524289,2] f32[2,1]"


@pytest.mark.parametrize(
    "target, fault, call, ways, need",
    [
        (CORNERS, "same_matrix", "gemm f32[2,2] f32[2,2]", {"same_buffer": [0, 1]}, "same buffer"),
        (
            CORNERS,
            "own_transpose",
            "gemm f32[2,1] f32[1,2]",
            {"same_buffer": [0, 1]},
            "same buffer",
        ),
        (
            CORNERS,
            "joined_twice",
            "concat[axis=0] bf16[2] bf16[2]",
            {"same_buffer": [0, 1]},
            "same buffer",
        ),
        (CORNERS, "in_place", "activation[mode=relu] bf16[1]", {"in_place": True}, "in place"),
        (
            CORNERS,
            "negative_stride",
            "gemm f32[1,1] f32[1,2]",
            {"reversed_axes": [[], [1]]},
            "reversed axes",
        ),
        (BUFFERS, "same_buffer", "dot f32[1] f32[1]", {"same_buffer": [0, 1]}, "same buffer"),
        (BUFFERS, "in_place", "abs f32[1]", {"in_place": True}, "in place"),
        (
            BUFFERS,
            "negative_strides",
            "dot f32[2] f32[2]",
            {"reversed_axes": [[], [0]]},
            "reversed axes",
        ),
    ],
)
def test_a_way_of_lying_in_memory_is_a_need(opjury, target, fault, call, ways, need):
    finding = first_finding(opjury, target, fault)
    assert (finding["call"], ways_of(finding)) == (call, ways)
    assert need in finding["needs"]
    replay = ["replay", f"opjury-out/findings/{finding['id']}.json", "--target", target]
    opjury(*replay, "--out", "again", status=1, FAULT=fault)
    script = opjury.write("script.py", opjury("export", *replay[1:], FAULT=fault).stdout)
    shown = opjury.shell(f"{sys.executable} {script}", FAULT=fault)
    assert shown.returncode == 1 and "expected" in shown.stdout, shown.stdout + shown.stderr
    assert opjury.shell(f"{sys.executable} {script}", FAULT=fault, MENDED="1").returncode == 0
    if "same_buffer" not in ways:
        opjury(*replay, "--out", "again", FAULT=fault, UNDECLARED="1")


@pytest.mark.parametrize("environment", [{}, ON_CUDA])
def test_a_right_plugin_passes_in_every_way(opjury, environment):
    assert opjury.fuzz(BUFFERS, status=0, **environment)["summary"]["passed"] == 600


def test_tensors_in_one_buffer_have_one_address_on_a_device(opjury):
    assert "same buffer" in first_finding(opjury, BUFFERS, "same_buffer", **ON_CUDA)["needs"]


@pytest.mark.parametrize(
    "op, inputs, execution, said",
    [
        ("dot", [tensor([2])] * 2, {"same_buffer": [0, 2]}, "same_buffer must"),
        ("dot", [tensor([2]), tensor([2], strides=[2])], {"same_buffer": [0, 1]}, "and strides"),
        ("dot", [tensor([1], data=[1]), tensor([1], data=[2])], {"same_buffer": [0, 1]}, "values"),
        ("dot", [tensor([2])] * 2, {"in_place": True}, "an operator that can run in place"),
        ("abs", [tensor([2], "c64")], {"in_place": True}, "the output's dtype"),
        ("abs", [tensor([2])], {"reversed_axes": [[1]]}, "reversed_axes must"),
        ("abs", [tensor([2])], {"reversed_axes": [[0]], "in_place": True}, "at most one"),
    ],
)
def test_a_way_that_does_not_suit_its_case_is_refused(opjury, op, inputs, execution, said):
    case = opjury.write("case.json", {"op": op, "inputs": inputs, "execution": execution})
    error = opjury("replay", case, status=2).stderr
    assert "case.json:1: execution: " in error and said in error


@pytest.mark.parametrize(
    "line, said",
    [
        ("CONTRACT = 'buffers=in_place'", "in_place needs TAKES_OUT"),
        ("CONTRACT, LAYOUTS = 'buffers=negative_strides', ['row_major']", 'needs "strided"'),
        ("CONTRACT = 'buffers=negative_stride'", "negative_strides"),
    ],
)
def test_a_declaration_that_cannot_hold_is_refused(opjury, line, said):
    source = f"OPS, DTYPES = ['abs'], ['f32']\n{line}\ndef run(op, attrs, inputs): return []"
    assert said in opjury("fuzz", "--target", opjury.write("t.py", source), status=2).stderr


def test_a_pass_that_zeros_would_get_is_weak(opjury):
    cases = [
        {"op": "var_mean", "inputs": [tensor([40], data=[mean + i % 3 for i in range(40)])]}
        for mean in (2**18, 2**8)
    ]
    opjury("replay", opjury.write("cases.json", cases), "--target", "naive", "--out", "opjury-out")
    summary = opjury.report()["summary"]
    assert (summary["passed"], summary["weak"]) == (2, 1)
