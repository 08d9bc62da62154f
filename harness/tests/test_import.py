"""Imports of benchdnn batch files and oneDNN logs, and fuzzing around what they give."""

import json

import pytest
from conftest import tensor


def imported(opjury, *arguments, status=0):
    """The cases, each of which must be valid, and what was said about them."""
    result = opjury("import", *arguments, status=status)
    cases = [json.loads(line) for line in result.stdout.splitlines()]
    if cases:
        opjury("infer", opjury.write("imported.jsonl", result.stdout))
    return cases, result.stderr


def call(op, *inputs, out=None, **attrs):
    inputs = [given if isinstance(given, dict) else tensor(given) for given in inputs]
    return {"op": op, "attrs": attrs, "inputs": inputs, **({"out": [out]} if out else {})}


def quantised(op, x, w, y="u8", channels=None, bias=None, **attrs):
    """X and W are tensors, and Y is a dtype."""
    each = [channels] if channels else []
    inputs = [x, [], tensor([], x["dtype"]), w, each, tensor(each, w["dtype"]), [], tensor([], y)]
    return call(op, *inputs, *([tensor([bias], "i32")] if bias else []), **attrs)


def calls(cases):
    return [{k: v for k, v in c.items() if k not in ("format", "name", "source")} for c in cases]


PROBLEMS = {
    # A lone height is a square, the batch is 2, and the default direction has a bias.
    "ic3ih8oc4kh3": call("conv", [2, 3, 8, 8], [4, 3, 3, 3], [4]),
    "--dir=FWD_I mb1ic1id4oc1kd2": call("conv", [1, 1, 4, 4, 4], [1, 1, 2, 2, 2]),
    # The first pad follows from the output, and the odd one goes to the end.
    "--dir=FWD_D g2mb1_ic4oc6_iw8ow8kw4": call("conv", [1, 4, 8], [6, 2, 4], group=2, pads=[1, 2]),
    # Dilations count from 0. The end pad of 1 that this implies is as good as 2.
    "--dir=FWD_I ic1oc1iw8ow4kw3sw2dw1pw2": call(
        "conv", [2, 1, 8], [1, 1, 3], strides=[2], dilations=[2], pads=[2, 2]
    ),
    "--dir=FWD_I ic1oc1iw8ow4kw1sw2pw0": call("conv", [2, 1, 8], [1, 1, 1], strides=[2]),
    # No window reaches the last five columns.
    "--dir=FWD_I ic1oc1iw9ow2kw3pw0": call("conv", tensor([2, 1, 4], strides=[9, 9, 1]), [1, 1, 3]),
    "--dir=FWD_I --cfg=bf16bf16f32 --stag=axb --wtag=hwio --dtag=nchw --mb=1 ic2ih3oc4kh2": call(
        "conv",
        tensor([1, 2, 3, 3], "bf16", strides=[18, 1, 6, 2]),
        tensor([4, 2, 2, 2], "bf16", strides=[1, 4, 16, 8]),
        out={"strides": [16, 4, 2, 1]},
    ),
    "--deconv --dir=FWD_I --wtag=goiw g2ic2oc6iw4ow8kw3sw2pw1": call(
        "conv_transpose",
        [2, 2, 4],
        [2, 3, 3],
        group=2,
        strides=[2],
        pads=[1, 1],
        output_padding=[1],
    ),
    "--deconv --dir=FWD_I --wtag=oiw ic2oc3iw4kw2": call(
        "conv_transpose", [2, 2, 4], tensor([2, 3, 2], strides=[2, 4, 1])
    ),
    "--dt=s8 ic3iw7kw3sw2": call(
        "max_pool", tensor([2, 3, 7], "i8"), kernel_shape=[3], strides=[2]
    ),
    "--pool --alg=avg_p ic3iw5ow3kw2sw2pw0": call(
        "avg_pool", [2, 3, 5], kernel_shape=[2], strides=[2], pads=[0, 1], count_include_pad=True
    ),
    # A dilation alone gives a pool no axis, so the square takes the height's.
    "--pool mb1ic2_ih9kh2_dh1dw4": call(
        "max_pool", [1, 2, 9, 9], kernel_shape=[2, 2], dilations=[2, 2]
    ),
    "--pool mb1ic2_iw9kw2_dh3": call("max_pool", [1, 2, 9], kernel_shape=[2]),
    "--sdt=s32 --axis=0 --stag=ab:ba --dtag=ab 2x3:4x3": call(
        "concat", tensor([2, 3], "i32"), tensor([4, 3], "i32", strides=[1, 4]), axis=0
    ),
    "--strides=8x1::9x1 2x3:3x4": call(
        "gemm", tensor([2, 3], strides=[8, 1]), [3, 4], out={"strides": [9, 1]}
    ),
    'm2n4k3n"old"': call("gemm", [2, 3], [3, 4]),
    "mb3ic2ih2oc5": call("gemm", [3, 8], tensor([8, 5], strides=[1, 8])),
    "--alg=RELU --alpha=0.25 2x3": call("activation", [2, 3], mode="leaky_relu", alpha=0.25),
    "--eltwise --alg=logistic_dst 7": call("activation", [7], mode="sigmoid"),
    "--reduction --alg=min 2x3:1x1": call("reduce_min", [2, 3]),
    # dY lies as the destination does, and only BWD_WB has a bias.
    "--dir=BWD_D --cfg=f32bf16bf16 --dtag=axb ic2oc3iw5kw2": call(
        "conv_grad",
        tensor([2, 2, 5], "bf16"),
        tensor([3, 2, 2], "bf16"),
        tensor([2, 3, 4], "bf16", strides=[12, 1, 3]),
    ),
    "--deconv --dir=BWD_WB --dt=f32:bf16:f32 --wtag=iow ic2oc3iw4kw2": call(
        "conv_transpose_grad", [2, 2, 4], [2, 3, 2], [3], [2, 3, 5]
    ),
    "--pool --dir=BWD_D --alg=avg_np ic3iw6kw2sw2": call(
        "avg_pool_grad", [2, 3, 6], [2, 3, 3], kernel_shape=[2], strides=[2]
    ),
    "--ip --dir=BWD_W --wtag=io mb3ic2oc5": call("matmul_grad", [3, 2], [2, 5], [3, 5]),
    "--dt=u8:s8:s8 --attr-scales=src:common:2+wei:per_oc g2ic2oc6iw5kw3pw1": quantised(
        "qlinear_conv",
        tensor([2, 2, 5], "u8"),
        tensor([6, 1, 3], "i8"),
        y="i8",
        channels=6,
        bias=6,
        group=2,
        pads=[1, 1],
    ),
    "--ip --cfg=s8s8f32 --wtag=io --attr-oscale=per_oc:2.25 mb3ic2oc5": quantised(
        "qlinear_matmul", tensor([3, 2], "i8"), tensor([2, 5], "i8"), y="i8", channels=5
    ),
    "--dt=u8:s8:u8 --attr-zero-points=src:common:1+wei:common:2 5x2x3:1x3x4": quantised(
        "qlinear_matmul", tensor([5, 2, 3], "u8"), tensor([1, 3, 4], "i8")
    ),
    "--softmax --sdt=f16 2x3x4": call("softmax", tensor([2, 3, 4], "f16"), axis=1),
    "--dir=BWD_D --alg=LOGSOFTMAX --axis=0 --mb=5 --stag=ba 2x3": call(
        "softmax_grad", *[tensor([5, 3], strides=[1, 5])] * 2, axis=0, log=True
    ),
    "--flags=CH --tag=tnc:ntc --eps=0.5 2x3x4": call(
        "layer_norm", [2, 3, 4], [4], [4], epsilon=0.5, out={"strides": [4, 8, 1]}
    ),
    "--lnorm --dir=BWD_DW --flags=CM 3x4": call("rms_norm_grad", [3, 4], [4], [3, 4]),
    "--sdpa --ktag=abdc --mask=causal_bottom_right 1x4x3x8:1x2x8x5:1x2x5x6": call(
        "attention", [1, 4, 3, 8], [1, 2, 5, 8], [1, 2, 5, 6], causal="LOWER_RIGHT"
    ),
    "--sdpa --dir=BWD_D --mask=buffer_2d 2x1x3x8:2x1x8x5:2x1x5x6": call(
        "attention_grad",
        [2, 1, 3, 8],
        tensor([2, 1, 5, 8], strides=[40, 40, 1, 5]),
        [2, 1, 5, 6],
        [1, 1, 3, 5],
        [2, 1, 3, 6],
    ),
}


def test_each_problem_becomes_its_call(opjury):
    for problem, expected in PROBLEMS.items():
        cases, _ = imported(opjury, opjury.write("a.batch", problem))
        assert calls(cases) == [expected], problem


def test_a_batched_product_gives_a_gemm_and_a_matmul(opjury):
    lines = "--dt=f16:f16:f32 --wtag=aby 5x2x3:1x3x4 --reset --dtag=acb 5x2x3:5x3x4 5x2x3:5x3x4"
    cases, said = imported(opjury, opjury.write("a.batch", lines))
    assert calls(cases) == [
        call("gemm", tensor([10, 3], "f16"), tensor([3, 4], "f16", strides=[1, 3])),
        call("matmul", tensor([5, 2, 3], "f16"), tensor([1, 3, 4], "f16", strides=[12, 1, 3])),
        call("gemm", [2, 3], [3, 4]),
        call("matmul", [5, 2, 3], [5, 3, 4], out={"strides": [8, 1, 2]}),
    ]
    assert "imported 4 cases; dropped 1 duplicate;" in said


def test_the_parts_that_no_case_holds_are_counted(opjury):
    lines = [
        "--conv --attr-post-ops=,relu,sum+tanh --dt=f32,u8:s8:f32 ic1oc1iw3kw2",
        "--matmul --bia-dt=f32 --attr-scales=,src:common:2 2x3:3x4",
        "--matmul 2x9:9x4 9x30x1:9x1x9",
    ]
    cases, said = imported(opjury, opjury.write("a.batch", "\n".join(lines)), "--max-elements", 320)
    assert [case["op"] for case in cases] == ["conv", "qlinear_conv", *["gemm"] * 3, "matmul"]
    assert [line.strip() for line in said.split("opjury: left out ")[1].splitlines()[:-1]] == [
        "parts of 7 calls",
        "4 conv: post-ops",
        "3 conv: the result's own type",
        "2 matmul: the bias",
        "1 matmul: scales and zero points",
    ]
    cases, said = imported(opjury, opjury.write("b.batch", "1x9x4x4:1x9x4x4"), "--max-elements", 99)
    assert len(cases) == 1 and "1 matmul: its matmul, since it is past the limits" in said


def test_options_hold_multiply_and_reach_into_nested_files(opjury):
    opjury.write("net é/shapes", 'ic2iw5oc2kw1n"net:first*3"  # a comment\n')
    lines = [
        "\ufeff# --dt=f64",
        "--dir=FWD_I,BWD_D --dt=f16,\\",
        "    f32:s8:f32 --attr-post-ops=relu --batch=shapes",
        "",
        "--reset --mb=1,3 --batch=shapes --mb=3 --batch=shapes",
        "--match=other --batch=shapes",
    ]
    cases, said = imported(opjury, opjury.write("net é/all", "\r\n".join(lines)))
    assert [case["inputs"][0] for case in cases] == [
        tensor([2, 2, 5], "f16"),
        tensor([2, 2, 5], "f16"),
        tensor([1, 2, 5]),
        tensor([3, 2, 5]),
    ]
    assert (cases[0]["name"], cases[0]["source"]) == ("net:first", "net é/shapes:1")
    assert "imported 4 cases; dropped 1 duplicate; skipped 3 calls" in said
    assert "2 conv: the source and the weights differ" in said and "2 conv: post-ops" in said


def test_the_driver_comes_from_the_flag_or_the_files_name(opjury):
    for arguments in (["test_deconv_all"], ["shapes", "--driver", "DECONV"]):
        opjury.write(arguments[0], "ic1oc1iw3kw2")
        assert imported(opjury, *arguments)[0][0]["op"] == "conv_transpose"


@pytest.mark.parametrize(
    "line, said",
    [
        ("ic3ih8oc4kh3sx2", "unknown key 'sx'"),
        ("ic3ih8oc4kw3", "needs 'kh'"),
        ("g2ic3ih8oc4kh3", "'g' does not divide its 'ic'"),
        ("ic3ih8oc4kh99999999999", "gives 'oh' a size of"),
        ("ic3ih8oc4kh99999999999999999999", "kh: expected a whole number"),
        ("ic3ih8oc4kh3dw2", "needs 'iw'"),
        ("--dt=s8 ic3ih8oc4kw3", "needs 'kh'"),
        ("--dir=BWD_D ic3ih8oc4kh3sx2", "unknown key 'sx'"),
        ("--eltwise --alg=exp 2xx3 --conv", "expected a whole number"),
        ("--stg=abx", "did you mean 'stag'?"),
        ("--dir=FWD_X", "unknown direction"),
        ("--dt=fp32 2x3", "did you mean 'f32'?"),
        ("2x3:4x5", "A and B share K"),
        ("2x3x4:5x4x6", "the leading axes broadcast"),
        ("--softmax --alg=softmin 2x3 --conv", "did you mean 'softmax'?"),
        ("--lnorm --flags=CX 2x3 --conv", "unknown flags 'cx'"),
        ("--sdpa 1x1x2x3:1x1x3x2 --conv", "three shapes"),
        ("--batch=a.batch", "includes itself"),
        ("--batch=absent", "no file 'absent'"),
        ("--mb={0} --alpha={0} --axis={0} 2x3".format(",".join("1" * 99)), "combinations"),
    ],
)
def test_a_bad_problem_is_named_and_hides_no_other(opjury, line, said):
    batch = opjury.write("a.batch", f"ic1oc1iw3kw2\n{line}\n--reset ic1oc1iw4kw2\n")
    cases, message = imported(opjury, batch, status=2)
    assert len(cases) == 2 and "a.batch:2: " in message and said in message


@pytest.mark.parametrize(
    "line, reason",
    [
        ("--conv --dt=s8:s8:s8 --attr-zero-points=src:per_dim_1 ic1oc1ih2kh1", "vary by more"),
        ("--matmul --dt=u8:s8:u8 --attr-scales=wei:per_ocic:f16:2x1 2x4:4x3", "vary by more"),
        ("--matmul --dt=u8:s8:u8 --attr-scales=wei:2 2x2x4:2x4x3", "vary by more"),
        ("--conv --dt=s8:s8:s8 --dir=BWD_D ic1oc1ih2kh1", "a backward pass"),
        ("--eltwise --dir=BWD_D 2x3", "a backward pass"),
        ("--lnorm --flags=GCH 2x3", "given its mean and variance"),
        ("--softmax --axis=2 2x3", "no such axis"),
        ("--deconv --cfg=u8u8u8 --dtag=axb ic1oc1iw2kw1", "conv_transpose takes no u8"),
        ("--pool --dt=s8 --alg=avg_np ic1iw2kw1", "avg_pool takes no i8"),
        ("--conv mb4ic1oc1iw5000000000kw3", "past the limits"),
        ("--deconv ic1oc1iw4000000000000kw3sw4000000000000", "past the limits"),
        ("--pool ic4000000000id4000000kd1", "past the limits"),
        ("--matmul 2x99999:99999x99999", "past the limits"),
    ],
)
def test_a_file_of_which_all_is_skipped_says_so_with_status_0(opjury, line, reason):
    cases, said = imported(opjury, opjury.write("a.batch", line))
    assert not cases and "no case came out" in said
    assert "skipped 1 call" in said and reason in said


def test_a_file_may_have_only_options_but_not_nothing(opjury):
    assert "no operator call" in imported(opjury, opjury.write("set", "# types\n--dt=f16"))[1]
    assert "blank: the file is empty" in imported(opjury, opjury.write("blank", "\n"), status=2)[1]
    log = opjury.write("quiet.log", "onednn_verbose,info,cpu,runtime:OpenMP")
    assert "the log has no call" in imported(opjury, log, status=2)[1]


def test_a_batch_is_halved_until_its_case_fits_the_limits(opjury):
    lines = [
        "--conv --dir=FWD_I --stag=cba --dtag=acb mb100ic2oc3iw5kw1",
        "--concat 100x5:100x7",
        "--matmul 10x10x4:1x4x8",
        "--eltwise --alg=abs 5000000000x100",
        "--eltwise --alg=abs 3x5",
        "--conv --dir=BWD_D mb100ic2oc3iw5kw1",
    ]
    batch = opjury.write("a.batch", "\n".join(lines))
    cases, said = imported(opjury, batch, "--max-elements", 400)
    x = tensor([12, 2, 5], strides=[1, 12, 24])
    assert calls(cases) == [
        call("conv", x, [3, 2, 1], out={"strides": [15, 1, 3]}),
        call("concat", [12, 5], [12, 7], axis=1),
        call("gemm", [25, 4], [4, 8]),
        call("matmul", [2, 10, 4], [1, 4, 8]),
        call("abs", [2, 100]),
        call("abs", [3, 5]),
        call("conv_grad", [6, 2, 5], [3, 2, 1], [6, 3, 5]),
    ]
    assert cases[0]["source"] == "a.batch:1, with its batch cut from 100"
    assert "cut the batch of 6 cases" in said
    opjury("replay", "imported.jsonl", "--max-elements", 400, "--target", "naive", "--jobs", 1)


LOG_FORMS = [
    ("dnnl_verbose,", "src_f32::blocked:acb:f0 wei_f32:p:blocked:Acb16a:f0 bia_undef::undef::f0"),
    (
        "onednn_verbose,1693533460193.346924,",
        "src_f32::blocked:acb::f0 wei_f32:ap:blocked:Acb16a::f0 bia_undef::undef:::",
    ),
    (
        "[worker 1] onednn_verbose,v1,1693533460193.346924,primitive,",
        "src:f32::blocked:acb::f0 wei:f32:ap:blocked:Acb16a::f0 bia:undef::undef:::",
    ),
]


@pytest.mark.parametrize("prefix, memories", LOG_FORMS)
def test_every_form_of_log_gives_the_same_case(opjury, prefix, memories):
    conv = f"cpu,convolution,jit,forward_inference,{memories},,alg:convolution_direct,"
    conv += "mb1_ic2oc3_iw5ow5kw3sw1dw0pw1"
    lines = [
        f"{prefix}info,template:operation,engine,primitive",
        "epoch 1, loss 0.3",
        f"{prefix}create:dispatch,convolution,cpu,jit,unsupported isa,file.cpp:1",
        f"{prefix}create:cache_miss,{conv},0.3",
        f"{prefix}exec,{conv},0.1\r{prefix}exec,{conv},0.2",
        f"{prefix}exec,cpu,shuffle,jit,forward_inference,,,axis:1,2x3,0.1",
    ]
    cases, said = imported(opjury, opjury.write("output.txt", "\r\n".join(lines)))
    x = tensor([1, 2, 5], strides=[10, 1, 2])
    assert calls(cases) == [call("conv", x, [3, 2, 3], pads=[1, 1])]
    assert "dropped 1 duplicate; skipped 1 call" in said and "1 shuffle: no counterpart" in said

    cut = opjury.write("cut.log", "\n".join([*lines, f"{prefix}exec,{conv}"]))
    cases, said = imported(opjury, cut, status=2)
    assert len(cases) == 1 and "cut.log:8: the line is cut short" in said


def logged(version, kind, direction, memories, attributes, settings, problem):
    """A line of oneDNN 2 or 3. Each memory is written as name:type:tag."""
    form = {2: "{}_{}::blocked:{}:f0", 3: "{}:{}::blocked:{}::f0"}[version]
    memories = " ".join(form.format(*memory.split(":")) for memory in memories.split())
    fields = [kind, "jit", direction, memories, attributes, settings, problem, "0.1"]
    return "onednn_verbose,exec,cpu," + ",".join(fields)


def test_logs_give_backward_passes_bytes_and_transformers_layers(opjury):
    window = "g2mb1_ic2oc4_iw5ow3kw3sw1dw0pw0"
    floats = "src:f32:abc wei:f32:abcd bia:f32:a dst:f32:abc"
    conv = ["convolution", "forward_inference", "src:u8:abc wei:s8:abcd dst:s8:abc"]
    product = ["matmul", "undef", "src:u8:abc wei:s8:abc dst:u8:abc"]
    rows = "src:bf16:ab dst:bf16:ab diff_dst:bf16:ab"
    heads = ["sdpa", "undef", "query:f32:abcd key:f32:abdc val:f32:abcd dst:f32:abcd", ""]
    x, w, half = tensor([1, 2, 5], "u8"), tensor([4, 1, 3], "i8"), tensor([2, 3], "bf16")
    of_bytes = quantised("qlinear_conv", x, w, y="i8", channels=4, group=2)
    batched = quantised("qlinear_matmul", x, tensor([1, 5, 3], "i8"), channels=3)
    qkv = [[1, 1, 3, 2], [1, 1, 4, 2], [1, 1, 4, 2]]
    expected = {
        logged(2, *conv, "oscale:2;post_ops:'eltwise_relu;';", "", window): of_bytes,
        logged(2, *conv, "attr-oscale:2 attr-post-ops:sum ", "", window): of_bytes,
        logged(
            3, *conv, "attr-scales:src0:0:f32+wei:3:f32 attr-post-ops:sum", "", window
        ): of_bytes,
        logged(2, *product, "attr-oscale:4 ", "", "1x2x5:1x5x3:1x2x3"): batched,
        logged(3, *product, "attr-scales:wei:4:f32", "", "1x2x5:1x5x3"): batched,
        logged(3, "convolution", "backward_weights", floats, "", "", window): call(
            "conv_grad", [1, 2, 5], [4, 1, 3], [4], [1, 4, 3], group=2
        ),
        logged(2, "softmax_v2", "backward_data", rows, "", "alg:softmax_log axis:0", "2x3"): call(
            "softmax_grad", half, half, axis=0, log=True
        ),
        logged(2, "layer_normalization", "backward", "data:f32:ab", "", "flags:S", "2x3"): call(
            "layer_norm_grad", [2, 3], [3], [3], [2, 3]
        ),
        logged(3, "layer_normalization", "forward_training", rows, "", "flags:M", "2x3"): call(
            "rms_norm", half
        ),
        logged(3, *heads, "msk:causal:top_left", "1x1x3x2:1x1x2x4:1x1x4x2"): call(
            "attention", *qkv, causal="UPPER_LEFT"
        ),
    }
    for line, case in expected.items():
        cases, said = imported(opjury, opjury.write("a.log", line))
        assert calls(cases) == [case], line
        assert ("1 convolution: post-ops" in said) == ("post" in line)


def test_the_installed_onednns_own_log_gives_back_its_calls(opjury):
    run = [
        call("conv", [2, 4, 7, 5], [6, 2, 3, 2], [6], group=2, strides=[2, 1], dilations=[1, 2]),
        call("conv_transpose", [1, 2, 4], [2, 3, 3], strides=[2], pads=[1, 1], output_padding=[1]),
        call("avg_pool", [1, 3, 6, 6], kernel_shape=[3, 3], pads=[1] * 4, count_include_pad=True),
        call("concat", [2, 3], [2, 5], axis=1),
        call("gemm", [2, 3], tensor([3, 4], strides=[1, 3])),
        call("activation", [18], mode="leaky_relu", alpha=0.25),
    ]
    replay = ["replay", opjury.write("run.json", run), "--target", "onednn", "--oracle", "naive"]
    log = opjury(*replay, "--show-output", "--jobs", 1, ONEDNN_VERBOSE="2").stderr
    cases, _ = imported(opjury, opjury.write("run.log", log))

    def outline(case):
        return case["op"], case["attrs"], [given["shape"] for given in case["inputs"]]

    for case in run:
        assert outline(case) in map(outline, cases), log


def test_a_binary_file_is_refused_in_one_line(opjury):
    cases, said = imported(opjury, opjury.write("weights.bin", "PK\x03\x04\0 3 \0x"), status=2)
    assert (cases, said) == (
        [],
        "opjury: weights.bin: the file is neither text nor an ONNX model\n",
    )


def test_a_run_around_cases_is_regenerated_until_they_change(opjury):
    layer = call("activation", [64, 32, 56, 56], mode="leaky_relu")
    opjury.write("my layers.json", layer)
    target = opjury.write(
        "tail.py",
        "import numpy\n"
        "OPS, DTYPES = ['activation'], ['f32']\n"
        "def run(op, attrs, inputs):\n"
        "    x = inputs[0]\n"
        "    return [numpy.where(x < 0, x * (0.02 if x.shape[1:2] == (33,) else 0.01), x)]\n",
    )
    finding = opjury.finding(target, "--around", "my layers.json", "--fail-fast", cases=300)
    assert finding["original_case"]["inputs"][0]["shape"][1] == 33
    assert finding["original_case"]["source"] == "around my layers.json"
    assert opjury.shell(finding["regenerate"]).returncode == 1

    replay = ["replay", "--report", "opjury-out/report.json", "--index", finding["index"]]
    opjury(*replay, "--target", target, status=1)
    opjury.write("my layers.json", call("abs", [3]))
    assert "have changed since the run" in opjury(*replay, status=2).stderr
    refusal = opjury("fuzz", "--around", "my layers.json", "--op", "conv", status=2)
    assert "none of the cases" in refusal.stderr
