"""The C plugin ABI, and the faults that only native code can have."""

import ctypes
import sys
from pathlib import Path

import pytest
from conftest import OPJURY, tensor

PLUGINS = Path(OPJURY).parents[1] / "plugins"
GEMM = PLUGINS / "libgemm_plugin.so"
DEEP = "gemm f32[1,41] f32[41,1]"


def test_a_correct_plugin_passes_and_is_described(opjury):
    report = opjury.fuzz(GEMM, cases=3000, status=0)
    assert report["summary"]["passed"] > 2500
    assert (report["targets"][0]["version"], report["targets"][0]["variants"]) == (
        "1.2",
        ["plain", "blocked"],
    )


@pytest.mark.parametrize(
    "fault, kind, call, said",
    [
        ("missing_check", "accepted_invalid", "gemm f32[1,1] f32[2,1]", "A and B share K"),
        ("narrow_size", "wrong_shape", "gemm f32[2147483648,1] f32[1,1]", "got f32[-2147483648"),
        ("abort", "crash", DEEP, "signal 6"),
        ("overrun", "crash", DEEP, "past the end of output 0"),
        ("hang", "timeout", DEEP, "no answer in 0.3 s"),
        ("memory", "crash", DEEP, "over 64 MiB of memory"),
        ("gap", "out_of_bounds", "gemm f32[1,1] f32[1,2] out{3,2}", "into a gap of output 0"),
    ],
)
@pytest.mark.parametrize("jobs", [1, 3])
def test_a_native_fault_is_found_and_the_run_goes_on(opjury, fault, kind, call, said, jobs):
    cases = 60 if fault in ("hang", "memory") else 1000
    timeout = "0.3s" if fault == "hang" else "10s"
    limits = ["--timeout", timeout, "--memory-limit", "64M", "--jobs", jobs]
    finding = opjury.finding(GEMM, *limits, cases=cases, FAULT=fault)
    assert (finding["kind"], finding["call"]) == (kind, call)
    assert said in finding["message"]
    assert opjury.report()["summary"]["cases"] == cases
    for command in (finding["replay"], finding["regenerate"]):
        assert finding["id"] in opjury.shell(command, FAULT=fault).stdout
        assert opjury.shell(command).returncode == 0


@pytest.mark.parametrize(
    "fault, execution",
    [("variant", {"variant": "blocked"}), ("threads", {"variant": "plain", "threads": 3})],
)
def test_a_finding_keeps_how_it_was_run(opjury, fault, execution):
    assert opjury.finding(GEMM, FAULT=fault)["case"]["execution"] == execution


@pytest.mark.parametrize(
    "op, attrs, shapes, told",
    [
        ("conv", {}, [[2, 5], [3, 2, 4]], "ranks=3,3 kernel=4 stride=1 dilation=1 pads=0,0"),
        ("conv", {"auto_pad": "same_lower"}, [[1, 2, 5], [3, 2, 4]], "pads=2,1"),
        ("conv", {"group": 3, "strides": [0]}, [[1, 2, 5], [3, 2, 4]], "stride=0"),
        ("conv", {"stride": [2]}, [[1, 2, 5], [3, 2, 4]], "too broken to resolve"),
        ("conv", {"auto_pad": "SAME_UPPER", "group": 0}, [[1, 2, 5], [3, 2, 4]], "too broken"),
        (
            "conv_transpose",
            {"strides": [3], "output_shape": [6]},
            [[1, 2], [1, 1, 1]],
            "0,0 output_padding=2",
        ),
        (
            "max_pool",
            {"kernel_shape": [2], "auto_pad": "VALID", "ceil_mode": 1},
            [[1, 3]],
            "ceil=0",
        ),
        ("stack", {"axis": -1}, [[2, 3]], "axis=2"),
        ("reshape", {"shape": [-1, 0]}, [[4, 3]], "list=2:4"),
        ("activation", {"mode": "LEAKY_RELU"}, [[2]], "mode=leaky_relu alpha=0.01"),
        ("var_mean", {}, [[2, 3]], "list=2:0 mode= alpha=0 correction=1 outputs=2"),
    ],
)
def test_attributes_arrive_resolved(opjury, op, attrs, shapes, told):
    case = {"op": op, "attrs": attrs, "inputs": [tensor(shape) for shape in shapes]}
    if "group" in attrs or "stride" in attrs:
        case["expect"] = {"error": True}
    echo = PLUGINS / "libecho_plugin.so"
    assert (
        told in opjury("replay", opjury.write("case.json", case), "--target", echo, status=2).stderr
    )


def test_cuda_tensors_go_through_the_driver_and_come_back(opjury):
    driver = {"ON_CUDA": "1", "LD_LIBRARY_PATH": str(PLUGINS)}
    assert opjury.fuzz(GEMM, status=0, **driver)["summary"]["passed"] > 500
    assert opjury.finding(GEMM, FAULT="gap", cases=1000, **driver)["kind"] == "out_of_bounds"
    assert "outside a tensor" in opjury.finding(GEMM, FAULT="overrun", **driver)["message"]


def has_cuda_driver():
    try:
        return bool(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False


@pytest.mark.skipif(has_cuda_driver(), reason="there is a CUDA driver")
def test_a_cuda_plugin_without_a_driver_cannot_start(opjury):
    assert "no CUDA driver" in opjury("fuzz", "--target", GEMM, status=2, ON_CUDA="1").stderr


def test_what_is_no_plugin_is_refused_with_what_to_do(opjury):
    def refusal(target, **environment):
        return opjury("fuzz", "--target", target, status=2, **environment).stderr

    assert "there is no file './absent.so'" in refusal("./absent.so")
    assert "cc -shared" in refusal(opjury.write("text.so", "not a library"))
    assert "no opjury_plugin()" in refusal(PLUGINS / "libcuda.so.1")
    assert "abi_version is 99, and this opjury takes 1 to 2; use a newer" in refusal(
        GEMM, FAULT="abi"
    )
    assert "did you mean 'gemm'?" in refusal(GEMM, FAULT="names")
    assert not (opjury.folder / "opjury-out").exists()


@pytest.mark.parametrize("fault", ["missing_check", "narrow_size", "overrun", "gap"])
def test_a_reproducer_calls_the_plugin_and_fails_until_it_is_mended(opjury, fault):
    finding = opjury.finding(GEMM, "--fail-fast", cases=1000, FAULT=fault)
    file = f"opjury-out/findings/{finding['id']}.json"
    script = opjury("export", file, "--target", GEMM).stdout
    line = f"{sys.executable} {opjury.write('reproduce.py', script)}"
    broken, mended = opjury.shell(line, FAULT=fault), opjury.shell(line)
    assert broken.returncode != 0 and "Traceback" not in broken.stderr, script + broken.stderr
    assert mended.returncode == 0, script + mended.stdout + mended.stderr
