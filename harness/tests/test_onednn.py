"""oneDNN as an oracle and as a target, in whichever version the program was built with."""

import math
import os
import re
import subprocess
from pathlib import Path

import pytest
from conftest import needs_sse4, tensor

# Preloaded, it gives oneDNN the fault that FAULT names.
PLANT = """
#include <dlfcn.h>
dnnl_status_t dnnl_primitive_execute(const_dnnl_primitive_t primitive, dnnl_stream_t stream,
                                     int count, const dnnl_exec_arg_t* args) {
  const std::string fault = getenv("FAULT");
  if (fault == "idle") return dnnl_success;
  auto* real = (decltype(&dnnl_primitive_execute))dlsym(RTLD_NEXT, __func__);
  const dnnl_status_t status = real(primitive, stream, count, args);
  for (int i = 0; i < count; ++i) {
    const dnnl::memory memory(args[i].memory, true);
    auto* data = (volatile float*)memory.get_data_handle();
    if (fault == "value" && args[i].arg == DNNL_ARG_DST) data[0] = -7.5;
    if (fault == "overread" && args[i].arg == DNNL_ARG_SRC) data[memory.get_desc().get_size() / 4];
  }
  return status;
}
"""


def test_it_judges_nine_in_ten_valid_calls_and_agrees(opjury):
    six = "conv,conv_transpose,max_pool,avg_pool,concat,stack"
    opjury("fuzz", "--op", six, "--dtype", "f32", "--seed", 1, "--cases", 5000)
    oracle = opjury.report()["targets"][1]
    assert (oracle["name"], oracle["role"]) == ("onednn", "oracle")
    assert oracle["passed"] + oracle["failed"] > 9 * oracle["unsupported"]
    assert sum(oracle["unsupported_reasons"].values()) == oracle["unsupported"]
    # Only agreement shows that a translation is right. The slack is for oneDNN's own faults.
    assert oracle["failed"] < oracle["passed"] / 100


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
def build(opjury, precompiled):
    def run(source, *flags):
        library = Path(os.environ["DNNL_LIBRARY"])
        # -L is for the libstdc++ beside it.
        linking = [library, f"-L{library.parent}", f"-Wl,-rpath,{library.parent}", *flags]
        command = [*compiler(), "-include", precompiled, opjury.write("a.cpp", source), *linking]
        subprocess.run(command, cwd=opjury.folder, check=True)

    return run


def run_reproducer(opjury, build, case, **environment):
    build(opjury("export", opjury.write("case.json", case), "--target", "onednn").stdout)
    return opjury.shell("./a.out", **environment)


def replay(opjury, case, status, **environment):
    arguments = [opjury.write("case.json", case), "--target", "onednn", "--out", "out"]
    opjury("replay", *arguments, status=status, **environment)
    return opjury.report("out")


@pytest.mark.parametrize(
    "fault, kind, status, said",
    [
        ("value", "wrong_value", 1, "got -7.5"),
        ("idle", "unwritten_output", 1, "1 of 1 elements wrong"),
        ("overread", "crash", -11, ""),
    ],
)
def test_a_fault_is_found_and_its_reproducer_fails(opjury, build, fault, kind, status, said):
    build(PLANT, "-shared", "-fPIC", "-oplant.so")
    planted = {"LD_PRELOAD": str(opjury.folder / "plant.so"), "FAULT": fault}
    (finding,) = replay(opjury, {"op": "abs", "inputs": [tensor([5])]}, 1, **planted)["findings"]
    build(opjury("export", f"out/findings/{finding['id']}.json").stdout)
    result = opjury.shell("exec ./a.out", **planted)
    assert (finding["kind"], result.returncode) == (kind, status) and said in result.stdout
    assert opjury.shell("./a.out").returncode == 0


def log_of(opjury, execution, strides=(144, 9, 3, 1), **more):
    """oneDNN's own log of a replay."""
    inputs = [tensor([1, 16, 5, 5]), tensor([16, 16, 3, 3], strides=strides)]
    case = opjury.write("case.json", {"op": "conv", "inputs": inputs, "execution": execution})
    options = ["--target", "onednn", "--oracle", "naive", "--show-output"]
    return opjury("replay", case, *options, DNNL_VERBOSE="1", **more).stderr


def unpicked(opjury):
    """The implementations that only an exhaustive case runs."""
    logs = (log_of(opjury, {"setup": "sse41", "exhaustive": flag}) for flag in (False, True))
    picked, offered = (set(re.findall("exec,cpu,convolution,([^,]*)", log)) for log in logs)
    assert picked <= offered
    return offered - picked


def test_it_gets_the_cases_weights_a_scratchpad_and_every_implementation(opjury):
    runs = re.findall("exec,cpu,convolution,.*", log_of(opjury, {}, [1, 16, 768, 256]))
    assert "blocked:cdba" in runs[0] and all("scratchpad:user" in line for line in runs)
    assert unpicked(opjury)


@needs_sse4
def test_a_set_up_caps_the_instruction_set_unless_the_user_has(opjury, uncapped):
    assert "isa:Intel SSE4.1" in log_of(opjury, {"setup": "sse41"})
    assert "isa:Intel SSE4.1" in log_of(opjury, {"setup": "avx2"}, ONEDNN_MAX_CPU_ISA="SSE41")


@needs_sse4
def test_a_reproducer_repeats_how_the_case_ran(opjury, build, uncapped):
    name = min(unpicked(opjury))
    inputs = [tensor([1, 16, 6], strides=[0, 1, 16]), tensor([8, 16, 2])]
    execution = {"setup": "sse41", "variant": f"{name} on plain", "guard": "start", "threads": 2}
    case = {"op": "conv", "inputs": inputs, "execution": execution}
    result = run_reproducer(opjury, build, case, DNNL_VERBOSE="1")
    assert result.returncode == 0 and "0 of 40 elements wrong" in result.stdout
    for fact in ("isa:Intel SSE4.1", "nthr:2", f"convolution,{name},", "acb", "scratchpad:user"):
        assert fact in result.stdout


def test_a_reproducer_shares_a_buffer_as_its_case_does(opjury, build):
    inputs = [tensor([2, 3]), tensor([3, 2], strides=[1, 3])]
    case = {"op": "gemm", "inputs": inputs, "execution": {"same_buffer": [0, 1]}}
    source = opjury("export", opjury.write("case.json", case), "--target", "onednn").stdout
    assert "[DNNL_ARG_WEIGHTS].data.set_data_handle(operands[DNNL_ARG_SRC]" in source
    build(source)
    assert "0 of 4 elements wrong" in opjury.shell("./a.out").stdout


def test_a_variants_name_stays_text_in_a_reproducer(opjury, build):
    execution = {"variant": '"); puts("\\\n on plain', "setup": "avx2); abort("}
    case = {"op": "abs", "inputs": [tensor([2])], "execution": execution}
    result = run_reproducer(opjury, build, case)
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


CHANNELS_LAST = tensor([2, 4, 5], strides=[20, 1, 4])
DILATED = {"dilations": [3], "output_padding": [2]}


@pytest.mark.parametrize(
    "op, attrs, inputs",
    [
        ("conv", {"group": 2, "pads": [1, 0]}, [CHANNELS_LAST, tensor([6, 2, 3]), tensor([6])]),
        ("conv_transpose", DILATED, [tensor([2, 3]), tensor([2, 1, 2])]),
        ("avg_pool", {"kernel_shape": [2], "divisor_override": 5}, [tensor([2, 4])]),
        ("adaptive_avg_pool", {"output_size": [1, 2]}, [tensor([2, 3, 4], strides=[30, 9, 2])]),
        ("stack", {"axis": 1}, [tensor([3], "bf16"), tensor([3], "bf16")]),
        ("gemm", {}, [tensor([2, 3], strides=[1, 2]), tensor([3, 4])]),
        ("activation", {"mode": "elu", "alpha": 2}, [tensor([9])]),
        ("reduce_min", {}, [tensor([2, 3], "i8")]),
    ],
)
def test_the_reproducer_of_a_right_answer_passes(opjury, build, op, attrs, inputs):
    case = {"op": op, "attrs": attrs, "inputs": inputs, "fill": {"kind": "real"}}
    result = run_reproducer(opjury, build, case)
    assert result.returncode == 0 and "0 of " in result.stdout and "0 of 0" not in result.stdout


def test_the_oracle_judges_most_calls_on_the_cpus_best_instructions(opjury, uncapped):
    opjury("fuzz", "--op", "conv,max_pool", "--dtype", "f32,bf16", "--seed", 1, "--cases", 500)
    oracle = opjury.report()["targets"][1]
    assert oracle["passed"] > oracle["unsupported"] + oracle["failed"]


def quantised(op, x, w, dtypes, *bias, lists=(), zeros=(3, -2, 100), **attrs):
    """`dtypes` are those of X, W and Y, and `lists` is the shape of W's scale and zero point."""
    x_zero, w_zero, y_zero = (
        tensor(list(shape), dtype, data=[zero] * math.prod(shape))
        for shape, dtype, zero in zip(((), lists, ()), dtypes, zeros)
    )
    w_scale = tensor(list(lists), data=[1 / (8 + i) for i in range(math.prod(lists))])
    x, w = (
        tensor(shape, dtype, data=[(i * i + 5 * i) % 23 for i in range(math.prod(shape))])
        for shape, dtype in zip((x, w), dtypes)
    )
    scale, y_scale = tensor([], data=[0.5]), tensor([], data=[1.25])
    inputs = [x, scale, x_zero, w, w_scale, w_zero, y_scale, y_zero, *bias]
    return {"op": op, "attrs": attrs, "inputs": inputs}


def dense(op, *shapes, **attrs):
    inputs = [tensor(shape) for shape in shapes]
    return {"op": op, "attrs": attrs, "inputs": inputs, "fill": {"kind": "real"}}


BIAS = tensor([4], "i32", data=[-300, 7, 0, 150])
# One for each way in which these operators reach a primitive. Both versions get them right.
TRAINING_AND_8_BITS = [
    dense("matmul", [2, 1, 3, 4], [5, 4, 2]),
    dense("matmul_grad", [2, 1, 3, 4], [5, 4, 2], [2, 5, 3, 2]),
    dense("softmax", [2, 5, 3], axis=-2),
    dense("softmax_grad", [2, 5], [2, 5]),
    dense("layer_norm", [2, 3, 4], [3, 4], [3, 4], axis=1),
    # Real rows can lie so far from 0 that some are not judged.
    dense("layer_norm_grad", [2, 3, 4], [4], [4], [2, 3, 4])
    | {"fill": {"kind": "exact", "seed": 1}},
    dense("conv_grad", [2, 4, 5], [6, 2, 3], [6], [2, 6, 4], group=2, pads=[1, 0]),
    dense("conv_transpose_grad", [1, 4, 3], [4, 3, 2], [1, 6, 6], group=2, strides=[2]),
    dense("max_pool_grad", [1, 3, 6], [1, 3, 3], kernel_shape=[3], strides=[2], ceil_mode=True),
    dense("avg_pool_grad", [3, 5], [3, 4], kernel_shape=[2], divisor_override=5),
    dense("adaptive_avg_pool_grad", [1, 2, 6], [1, 2, 2], output_size=[2]),
    quantised("qlinear_conv", [1, 4, 5], [4, 4, 2], ["i8", "i8", "u8"], BIAS, lists=[4]),
    quantised("qlinear_matmul", [3, 4], [4, 5], ["u8", "i8", "u8"], lists=[5]),
]


def runs_of(report, op):
    return report["targets"][0]["operators"][op]["runs"]


def test_it_agrees_on_training_and_8_bits_as_an_oracle(opjury, uncapped):
    ops = [case["op"] for case in TRAINING_AND_8_BITS]
    options = ["--dtype", "f32,bf16,i8,u8", "--valid-only", "--seed", 1, "--cases", 400]
    opjury("fuzz", "--target", "naive", "--op", ",".join(ops), *options)
    oracle = opjury.report()["targets"][1]
    assert oracle["failed"] == 0 and oracle["passed"] > 3 * oracle["unsupported"]
    assert all(oracle["operators"][op]["judged"] > 0 for op in ops)


@needs_sse4
def test_it_is_judged_on_each_implementation_of_each_backward_primitive(opjury):
    cases = [{**case, "execution": {"exhaustive": True}} for case in TRAINING_AND_8_BITS]
    report = replay(opjury, cases, 0)
    assert report["summary"]["passed"] == len(cases)
    for op in ("conv_grad", "matmul_grad", "max_pool_grad", "layer_norm_grad"):
        codes = {variant.partition(" on ")[0] for variant in runs_of(report, op)}
        for_weights = {code for code in codes if code.endswith(" for weights")}
        assert len(codes - for_weights) > 1, codes
        assert (len(for_weights) > 1) == (op in ("conv_grad", "matmul_grad")), codes


def test_a_strided_factor_is_copied_before_it_is_packed(opjury, uncapped):
    inputs = [tensor([2, 3]), tensor([3, 4], strides=[9, 2])]
    replay(opjury, {"op": "matmul", "inputs": inputs, "execution": {"exhaustive": True}}, 0)


def test_one_sum_over_a_broadcast_axis_may_overflow_where_the_shares_do_not(opjury):
    a = tensor([2, 2, 1], data=[3e38, 0, 1e38, -1e38])
    inputs = [a, tensor([1, 1], data=[1]), tensor([2, 2, 1], data=[1] * 4)]
    replay(opjury, {"op": "matmul_grad", "inputs": inputs, "execution": {"exhaustive": True}}, 0)


def test_a_bf16_gradient_of_softmax_may_be_flushed_to_zero(opjury, uncapped):
    inputs = [tensor([2], "bf16", data=[1, 87]), tensor([2], "bf16", data=[1.0625, 1])]
    case = {"op": "softmax_grad", "inputs": inputs, "execution": {"exhaustive": True}}
    assert not replay(opjury, case, None)["findings"]


def test_their_reproducers_check_every_output(opjury, build):
    """One program holds them all, since a build takes a second."""
    prelude, parts, calls = "", "", ""
    for number, case in enumerate(TRAINING_AND_8_BITS):
        source = opjury("export", opjury.write("case.json", case), "--target", "onednn").stdout
        prelude, start, rest = source.partition("\nvoid call() {")
        parts += f"namespace case{number} {{{start}{rest}}}\n"
        calls += f"case{number}::main();"
    build(f"{prelude}{parts}{PLANT}int main() {{ {calls} return has_failed; }}")
    for fault, status in (("none", 0), ("idle", 1)):
        result = opjury.shell("./a.out", FAULT=fault)
        wrong = re.findall(r": (\d+) of [1-9]\d* elements wrong", result.stdout)
        # The gradients have six outputs beyond their first.
        assert result.returncode == status and len(wrong) == len(TRAINING_AND_8_BITS) + 6
        assert {count != "0" for count in wrong} == {bool(status)}, result.stdout


@needs_sse4
@pytest.mark.parametrize("weight, outcome", [(63, "passed"), (127, "skipped")])
def test_code_that_saturates_is_held_only_to_weights_of_7_bits(opjury, weight, outcome):
    case = quantised("qlinear_conv", [1, 8, 1], [8, 8, 1], ["u8", "i8", "u8"], zeros=(0, 0, 0))
    case["inputs"][0]["data"], case["inputs"][3]["data"] = [255] * 8, [weight] * 64
    case["inputs"][6]["data"] = [100]
    report = replay(opjury, {**case, "execution": {"exhaustive": True}}, 0)
    runs = runs_of(report, "qlinear_conv")
    saturating = [run for name, run in runs.items() if name.startswith("saturating ")]
    assert saturating and len(saturating) < len(runs)
    for run in saturating:
        assert run[outcome] == (1 if outcome == "passed" else {"precision_class": 1})
    opjury("replay", "case.json", "--target", "naive", "--out", "out")
    assert opjury.report("out")["targets"][1]["passed"] == 1


def test_rms_norm_is_judged_where_the_version_has_it(opjury):
    case = opjury.write("case.json", dense("rms_norm", [3, 5], [5]))
    opjury("replay", case, "--target", "naive", "--out", "out")
    oracle = opjury.report("out")["targets"][1]
    has_it = tuple(map(int, oracle["version"].split("."))) >= (3, 9)
    assert (oracle["passed"], oracle["failed"]) == (has_it, 0)
