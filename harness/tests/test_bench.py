"""What bench measures beside the medians, and how it sums them up."""

from conftest import needs_sse4, tensor

CONV = {"op": "conv", "inputs": [tensor([1, 32, 12, 12]), tensor([32, 32, 3, 3])]}
CONCAT = {"op": "concat", "attrs": {"axis": 0}, "inputs": [tensor([2, 300]), tensor([3, 300])]}
QUICKLY = ["--time", "1ms", "--threads", 1, "--out", "out"]


def test_each_case_has_its_peak_and_each_target_its_first_call(opjury):
    opjury("bench", opjury.write("cases.json", [CONV, CONCAT]), *QUICKLY)
    benchmarks = opjury.report("out")["benchmarks"]
    assert [entry["peak"] for entry in benchmarks] == ["fma", "copy"]
    for entry in benchmarks:
        assert entry["peak_seconds"] > 0
        assert sorted(entry["first_call_seconds"]) == ["cpu", "onednn"]


def test_a_report_warns_where_onednn_has_no_instructions_for_bf16(opjury):
    def warns(dtype, *more):
        case = {**CONCAT, "inputs": [tensor([2, 300], dtype)] * 2}
        opjury("bench", opjury.write("cases.json", case), *QUICKLY, *more)
        opjury("report", "out", "--strict")
        return "lacks AVX-512 BF16" in (opjury.folder / "out/summary.md").read_text()

    execution = {"variant": "flush_to_zero on avx512_bf16"}
    case = {"op": "gemm", "inputs": [tensor([2, 2], "bf16")] * 2, "execution": execution}
    is_absent = "did not run here" in opjury("replay", opjury.write("case.json", case)).stderr
    assert warns("bf16") == is_absent
    assert not warns("f32") and not warns("bf16", "--target", "cpu")


def test_each_dtype_has_its_own_rows_and_means(opjury):
    cases = [{**CONCAT, "name": "n", "inputs": [tensor([9], dtype)] * 2} for dtype in ("f32", "i8")]
    opjury("bench", opjury.write("cases.json", cases), *QUICKLY)
    assert [entry["dtype"] for entry in opjury.report("out")["benchmarks"]] == ["f32", "i8"]
    printed = " ".join(opjury("report", "out").stdout.split())
    for dtype in "f32", "i8":
        assert f" n in {dtype} " in printed and f"concat and stack in {dtype} 1 " in printed


def test_means_are_geometric_and_by_family(opjury):
    opjury("bench", opjury.write("cases.json", [CONCAT]), *QUICKLY)
    report = opjury.report("out")

    def timed(op, onednn):
        first_calls = {"cpu": 2, "onednn": 20 * onednn}
        figures = {"first_call_seconds": first_calls, "peak": "fma", "peak_seconds": 0.4}
        return {"name": op, "op": op, "seconds": {"cpu": 1, "onednn": onednn}, **figures}

    report["benchmarks"] = [timed("conv", 8), timed("conv_transpose", 0.5), timed("stack", 3)]
    printed = opjury("report", opjury.write("edited.json", report)).stdout
    lines = [" ".join(line.split()) for line in printed.splitlines()]
    assert "convolutions 2 2.00x (0.50x) 20.00x (5.00x) 40% (40%) 20% (5%)" in lines
    assert "concat and stack 1 3.00x (3.00x) 30.00x (30.00x) 40% (40%) 13% (13%)" in lines


@needs_sse4
def test_a_cap_reaches_both_sides(opjury, uncapped):
    cases = opjury.write("cases.json", [CONV])
    result = opjury("bench", cases, "--isa", "SSE4", "--show-output", *QUICKLY, ONEDNN_VERBOSE="1")
    assert opjury.report("out")["benchmarks"][0]["variants"]["cpu"] == "sse4"
    assert "isa:Intel SSE4.1" in result.stderr and "AVX" not in result.stderr


def test_winograd_is_timed_only_when_asked_for(opjury):
    cases = opjury.write("cases.json", [CONV, CONCAT])
    options = ["--target", "cpu", "--isa", "scalar", *QUICKLY]
    assert "fastest variant of cpu: scalar (2 cases)" in opjury("bench", cases, *options).stdout
    assert [b["variants"]["cpu"] for b in opjury.report("out")["benchmarks"]] == ["scalar"] * 2
    assert "--winograd" in opjury("bench", cases, "--winograd", *options).stdout
    conv, concat = (b["variants"]["cpu"] for b in opjury.report("out")["benchmarks"])
    assert conv in ("scalar", "winograd on scalar") and concat == "scalar"


def test_a_target_that_cannot_be_capped_is_not_timed(opjury, uncapped):
    opjury("bench", opjury.write("cases.json", [CONV]), "--isa", "scalar", *QUICKLY)
    assert opjury.report("out")["benchmarks"][0]["variants"] == {"cpu": "scalar"}


def test_min_judged_holds_for_the_default_targets(opjury, uncapped):
    cases = opjury.write("cases.json", [CONV])
    result = opjury("bench", cases, "--isa", "scalar", "--min-judged", "90%", *QUICKLY, status=2)
    assert "onednn" in result.stderr


def test_an_unknown_instruction_set_is_refused_with_those_that_there_are(opjury):
    result = opjury("bench", opjury.write("cases.json", [CONV]), "--isa", "mmx", status=2)
    assert "--isa: 'mmx'" in result.stderr and "scalar" in result.stderr
