"""What a plugin gets by name under ABI 2, and what stays as it was for ABI 1."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import OPJURY, ROOT, TARGETS, tensor
from outcomes import essence

PLUGINS = Path(OPJURY).parents[1] / "plugins"
NAMES, QUANTISED = PLUGINS / "libnames_plugin.so", PLUGINS / "libquantised_plugin.so"
HEADERS = {1: ROOT / "harness/tests/saved/abi-1", 2: ROOT / "harness/include"}
RMS_NORM = (ROOT / "examples/rms_norm_plugin.c").read_text()
WINDOW = "auto_pad=notset dilations=[1] group=1 pads=[0,0] strides=[1]"


def compiled(opjury, source, abi=2):
    words = [os.environ.get("CC", "cc"), "-std=gnu99", "-Wall", "-Wshadow", "-Werror", "-shared"]
    words += ["-fPIC", f"-I{HEADERS[abi]}", opjury.write("mine.c", source), "-lm", "-olibmine.so"]
    subprocess.run(words, cwd=opjury.folder, check=True)
    return "./libmine.so"


def reproducer(opjury, file, target, **environment):
    script = opjury("export", file, "--target", target, **environment).stdout
    return f"{sys.executable} {opjury.write('reproduce.py', script)}"


def saved(finding):
    return f"opjury-out/findings/{finding['id']}.json"


def quantised(shape, dtype, parameters=()):
    return [tensor(shape, dtype), tensor(list(parameters)), tensor(list(parameters), dtype)]


@pytest.mark.parametrize(
    "case, told",
    [
        (
            {
                "op": "attention",
                "attrs": {"causal": "Lower_Right", "window": 2},
                "inputs": [*[tensor([1, 1, 3, 4], "bf16")] * 3, tensor([3], "bool")],
            },
            "V:bf16[1,1,3,4] mask:bool8[3] -> Y:bf16[1,1,3,4] causal=lower_right scale=0.50 "
            "window=2 (from the last key).",
        ),
        (
            {
                "op": "conv_grad",
                "inputs": [tensor([2, 5]), tensor([3, 2, 4]), tensor([3]), tensor([3, 2])],
            },
            "X:f32[1,2,5] W:f32[3,2,4] bias:f32[3] dY:f32[1,3,2] -> "
            f"dX:f32[1,2,5] dW:f32[3,2,4] dbias:f32[3] {WINDOW}.",
        ),
        (
            {
                "op": "qlinear_conv",
                "inputs": quantised([2, 5], "u8")
                + quantised([3, 2, 4], "i8", [3])
                + quantised([], "i8")[1:],
            },
            "X:u8[1,2,5] x_scale:f32[] x_zero_point:u8[] W:i8[3,2,4] w_scale:f32[3] "
            f"w_zero_point:i8[3] y_scale:f32[] y_zero_point:i8[] -> Y:i8[1,3,2] {WINDOW}.",
        ),
        (
            {
                "op": "layer_norm_grad",
                "attrs": {"epsilon": 3},
                "inputs": [tensor([2, 5]), tensor([4]), tensor([2, 5])],
                "expect": {"error": True},
            },
            "scale:f32[4] dY:f32[2,5] -> dX:f32[0,0] dscale:f32[0] axis=-1 epsilon=3.0.",
        ),
        (
            {"op": "softmax_grad", "attrs": {"log": 1}, "inputs": [tensor([2, 5])] * 2},
            "X:f32[2,5] dY:f32[2,5] -> dX:f32[2,5] axis=1 log=true.",
        ),
    ],
    ids=lambda value: value["op"] if isinstance(value, dict) else "",
)
def test_a_run_and_a_reproducer_give_the_same_names(opjury, case, told):
    file, ops = opjury.write("case.json", case), {"OPS": case["op"]}
    assert told in opjury("replay", file, "--target", NAMES, status=2, **ops).stderr
    script = opjury.shell(reproducer(opjury, file, NAMES, **ops), **ops)
    assert told in script.stdout + script.stderr


def test_the_example_passes_and_a_wrong_gradient_is_found_and_reproduced(opjury):
    plugin = compiled(opjury, RMS_NORM.replace("sums[i] +=", "sums[i] ="))
    finding = opjury.finding(plugin, "--fail-fast")
    assert finding["call"] == "rms_norm_grad f32[2,1] f32[1] f32[2,1]"
    line = reproducer(opjury, saved(finding), plugin)
    assert "y1: 1 of 1 values are wrong" in opjury.shell(line).stdout
    compiled(opjury, RMS_NORM)
    assert opjury.shell(line).returncode == 0
    assert opjury.fuzz(plugin, cases=150, status=0)["summary"]["passed"] == 150


def test_scales_and_zero_points_arrive(opjury):
    assert opjury.fuzz(QUANTISED, cases=150, status=0)["summary"]["passed"] > 75
    finding = opjury.finding(QUANTISED, "--fail-fast", FAULT="one_zero")
    assert "a scale for each channel" in finding["needs"]
    line = reproducer(opjury, saved(finding), QUANTISED)
    broken = opjury.shell(line, FAULT="one_zero")
    assert (broken.returncode, broken.stderr) == (1, "")
    assert opjury.shell(line).returncode == 0


def test_saturating_pairs_pass_only_with_reduced_range(opjury):
    opjury.finding(QUANTISED, "--fail-fast", FAULT="pairs")
    for declared in {"PRECISION": "reduced_range"}, {"CONTRACT": "precision=reduced_range"}:
        report = opjury.fuzz(QUANTISED, cases=150, status=0, FAULT="pairs", **declared)
        assert report["summary"]["passed"] > 40


def test_a_contract_limits_an_attribute_that_has_no_field(opjury):
    source = RMS_NORM.replace('opjury_real(call, "epsilon")', "1e-5")
    finding = opjury.finding(compiled(opjury, source), "--op", "rms_norm", "--fail-fast")
    assert "epsilon" in finding["needs"]
    source += 'const char* opjury_contract(void) { return "epsilon=1e-5"; }'
    summary = opjury.fuzz(compiled(opjury, source), cases=100, status=0)["summary"]
    assert summary["passed"] > 25 < summary["unsupported"]


def test_an_unbatched_call_is_not_passed_off_as_channels_last(opjury):
    source = (TARGETS / "echo_plugin.c").read_text()
    plugin = compiled(opjury, source.replace(".validates = 1", '.layouts = "channels_last"'))
    for shape, told in ([1, 2, 3, 4], "ranks=4,4"), ([2, 3, 4], "unbatched call is not channels"):
        case = {"op": "max_pool", "attrs": {"kernel_shape": [1, 1]}, "inputs": [tensor(shape)]}
        file = opjury.write("case.json", case)
        assert told in opjury("replay", file, "--target", plugin, status=2).stderr


@pytest.mark.parametrize(
    "source, status", [(ROOT / "examples/avg_pool_plugin.c", 1), (TARGETS / "gemm_plugin.c", 0)]
)
def test_a_source_of_abi_1_does_the_same_with_either_header(opjury, source, status):
    old, new = (
        opjury.fuzz(compiled(opjury, source.read_text(), abi), cases=150, status=status)
        for abi in HEADERS
    )
    assert essence(old) == essence(new) and old["summary"]["passed"] > 100


@pytest.mark.parametrize(
    "abi, ops, attrs, told",
    [
        (1, "softmax", {"axis": -1}, "axis=1 "),
        (1, "softmax", {"log": True}, "'log' reaches only a plugin of ABI 2"),
        (2, "softmax", {"log": True}, "whose ops have softmax+log"),
        (2, "softmax+log", {"log": True}, "axis=1 "),
        (2, "softmax+axis", {}, "which only softmax+log needs"),
        (1, "rms_norm", {"epsilon": 0.5}, "'epsilon' reaches only a plugin of ABI 2"),
    ],
)
def test_a_plugin_gets_no_attribute_that_it_would_ignore(opjury, abi, ops, attrs, told):
    source = re.sub('.ops = ".*"', f'.ops = "{ops}"', (TARGETS / "echo_plugin.c").read_text())
    case = {"op": ops.split("+")[0], "attrs": attrs, "inputs": [tensor([2, 3])]}
    arguments = opjury.write("case.json", case), "--target", compiled(opjury, source, abi)
    assert told in opjury("replay", *arguments, status=2).stderr
    if "reaches" in told:
        assert told in opjury("export", *arguments, status=2).stderr
