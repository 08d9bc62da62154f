"""Imports of ONNX models, which are written here field by field, as onnx.proto numbers them."""

import struct
from pathlib import Path

import pytest
from conftest import OPJURY, tensor
from test_import import call, calls, imported, quantised

pytestmark = pytest.mark.skipif(
    not Path(OPJURY).with_name("opjury-onnx").exists(), reason="built without the ONNX library"
)
FLOAT, UINT8, INT8, INT32, INT64, BOOL = 1, 2, 3, 6, 7, 9


def varint(number):
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, list):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def attribute(name, value):
    if isinstance(value, str) and value.startswith("@"):
        return field(1, name) + field(21, value[1:])
    number, kind = {float: (2, 1), int: (3, 2), str: (4, 3), bytes: (6, 5), list: (8, 7)}[
        type(value)
    ]
    return field(1, name) + field(number, value) + field(20, kind)


def node(op, inputs, outputs, domain="", **attrs):
    attributes = [attribute(*item) for item in attrs.items()]
    names = field(1, inputs.split(",") if inputs else []) + field(2, outputs.split(","))
    return names + field(4, op) + field(5, attributes) + field(7, domain)


def info(name, shape, dtype=FLOAT):
    sizes = [field(2 if isinstance(size, str) else 1, size) for size in shape]
    return field(1, name) + field(2, field(1, field(1, dtype) + field(2, field(1, sizes))))


def integers(name, values):
    raw = struct.pack(f"<{len(values)}q", *values)
    return field(1, len(values)) + field(2, INT64) + field(8, name) + field(9, raw)


def weights(name, shape):
    """In an external file that is not there."""
    location = field(13, field(1, "location") + field(2, "absent.data")) + field(14, 1)
    return field(1, shape) + field(2, FLOAT) + field(8, name) + location


def graph(nodes, inputs=(), initializers=(), outputs=(), declared=()):
    lists = {1: nodes, 5: initializers, 11: inputs, 12: outputs, 13: declared}
    return b"".join(field(number, list(items)) for number, items in lists.items())


def model(opjury, body, opset=22, functions=(), name="model.onnx"):
    data = field(1, 10) + field(7, body) + field(8, field(2, opset)) + field(25, list(functions))
    (opjury.folder / name).write_bytes(data)
    return name


def function(name, nodes, defaults=()):
    signature = field(1, name) + field(4, "in") + field(5, "out") + field(10, "local")
    return signature + field(7, nodes) + field(9, field(2, 22)) + field(11, list(defaults))


NETWORK = graph(
    [
        node("Conv", "x,w", "a", kernel_shape=[3, 3], pads=[1] * 4, strides=[1, 1], group=2),
        node("Relu", "a", "b"),
        node("Relu", "b", "c"),
        node("Gelu", "c", "d"),
        node("MaxPool", "d", "e,indices", kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1),
        node("Shape", "e", "shape"),
        node("Constant", "", "zero", value_ints=[0]),
        node("Gather", "shape,zero", "n"),
        node("Concat", "n,rest", "flat", axis=0),
        node("Reshape", "e,flat", "f"),
        node("Gemm", "f,v", "g", transB=1),
        node("Softmax", "g", "y"),
    ],
    [info("x", ["batch", 4, 5, 5])],
    [weights("w", [6, 2, 3, 3]), weights("v", [10, 54]), integers("rest", [-1])],
)


@pytest.mark.parametrize(
    "flags, n",
    [([], 1), (["--dim", "Batch=3"], 3), (["--dim", "4"], 4), (["--shape", "x=2x4x5x5"], 2)],
)
def test_a_network_gives_its_distinct_calls(opjury, flags, n):
    cases, said = imported(opjury, model(opjury, NETWORK, name="no extension é"), *flags)
    pool = {"kernel_shape": [2, 2], "strides": [2, 2], "ceil_mode": True, "return_indices": True}
    assert calls(cases) == [
        call("conv", [n, 4, 5, 5], [6, 2, 3, 3], group=2, pads=[1] * 4),
        call("activation", [n, 6, 5, 5], mode="relu"),
        call("max_pool", [n, 6, 5, 5], **pool),
        call("reshape", [n, 6, 3, 3], shape=[n, -1]),
        call("gemm", [n, 54], tensor([54, 10], strides=[1, 54])),
        call("softmax", [n, 10]),
    ]
    assert "dropped 1 duplicate; skipped 4 calls" in said and "1 Gelu: no counterpart" in said
    assert ("took 1 for 'batch'" in said) == (not flags)
    assert "5 passed, 0 failed, 1 unsupported" in opjury("replay", "imported.jsonl").stdout


def test_each_operator_becomes_its_counterpart(opjury):
    x = [2, 4, 5, 6]
    expected = {
        node("ConvTranspose", "x,w", "a", strides=[2, 2], auto_pad="SAME_UPPER"): call(
            "conv_transpose", x, [4, 3, 3, 3], strides=[2, 2], auto_pad="SAME_UPPER"
        ),
        node("AveragePool", "x", "b", kernel_shape=[2, 2], dilations=[2, 1]): call(
            "avg_pool", x, kernel_shape=[2, 2], dilations=[2, 1]
        ),
        node("GlobalMaxPool", "b", "c"): call("max_pool", [2, 4, 3, 5], kernel_shape=[3, 5]),
        node("ReduceMean", "x,plane", "d"): call("adaptive_avg_pool", x, output_size=[1, 1]),
        node("Flatten", "d", "e"): call("reshape", [2, 4, 1, 1], shape=[2, 4]),
        node("ReduceMin", "e", "f"): call("reduce_min", [2, 4]),
        node("MatMul", "x,m", "g"): call("gemm", [40, 6], [6, 7]),
        node("LeakyRelu", "g", "h", alpha=0.2): call(
            "activation", [2, 4, 5, 7], mode="leaky_relu", alpha=0.2
        ),
        node("Pad", "x,pads,,plane", "i", mode="reflect"): call(
            "reflection_pad", x, pads=[1, 2, 3, 0]
        ),
        node("Abs", "i", "j"): call("abs", [2, 4, 9, 8]),
        node("Gather", "m,ids", "k"): call("index_select", [6, 7], tensor([6], "i64"), axis=0),
        node("Concat", "left,right", "l", axis=-1): call("concat", [6, 4], [6, 3], axis=-1),
    }
    nodes = [node("Split", "m", "left,right", axis=1, num_outputs=2), *expected]
    constants = [weights("w", [4, 3, 3, 3]), weights("m", [6, 7])]
    constants += [integers("plane", [2, -1]), integers("pads", [1, 2, 3, 0])]
    body = graph(nodes, [info("x", x), info("ids", [2, 3], INT64)], constants)
    cases = calls(imported(opjury, model(opjury, body))[0])
    assert cases.pop(7) == call("matmul", x, [6, 7])
    assert cases == list(expected.values())


def test_subgraphs_functions_and_declared_shapes_count(opjury):
    def branch(op):
        return graph([node(op, "x", "inner")], outputs=[field(1, "inner")])

    leaky = function("Leaky", [node("Elu", "in", "out", alpha="@slope")], [attribute("slope", 0.5)])
    nodes = [
        node("If", "flag", "a", then_branch=branch("Tanh"), else_branch=branch("Sigmoid")),
        node("Leaky", "a", "b", "local", slope=2.0),
        node("Leaky", "b", "c", "local"),
        node("Mystery", "c", "d,e", "vendor"),
        node("Abs", "d", "f"),
        node("Abs", "e", "g"),
    ]
    body = graph(nodes, [info("x", ["n"]), info("flag", [], BOOL)], declared=[info("d", ["n", 2])])
    cases, said = imported(opjury, model(opjury, body, functions=[leaky]), "--dim", "n=3")
    assert calls(cases) == [
        call("activation", [3], mode="tanh"),
        call("activation", [3], mode="sigmoid"),
        call("activation", [3], mode="elu", alpha=2),
        call("activation", [3], mode="elu", alpha=0.5),
        call("abs", [3, 2]),
    ]
    assert "vendor.Mystery: no counterpart" in said and "Abs: an input's shape is unknown" in said
    assert "lost 1 of 6 calls" in said and "--shape 'e=SHAPE'" in said


def test_what_cannot_be_imported_is_status_2_with_the_cause(opjury):
    whole = opjury.folder / model(opjury, NETWORK)
    (opjury.folder / "cut.onnx").write_bytes(whole.read_bytes()[:200])
    endless = function("Again", [node("Again", "in", "out", "local")])
    body = graph([node("Again", "x", "y", "local")], [info("x", [1])])
    for arguments, said in [
        (["cut.onnx"], "cut.onnx: the file is no ONNX model"),
        (["absent.onnx"], "absent.onnx: No such file"),
        (["model.onnx", "--dim", "bacth=2"], "did you mean 'batch'?"),
        (["model.onnx", "--dim", "batch=two"], "--dim: expected a whole number"),
        (["model.onnx", "--shape", "z=2"], "--shape: the model has no 'z'"),
        (["model.onnx", "--value", "x"], "--value: expected INPUT="),
        (["model.onnx", "--value", "x=1,2"], "2 numbers do not suit 'x'"),
        (["model.onnx", "--value", "x=1", "--dim", "9"], "at most 256 elements"),
        ([model(opjury, body, functions=[endless], name="endless.onnx")], "nest over 64 deep"),
    ]:
        assert said in opjury("import", *arguments, status=2).stderr


def test_a_model_past_the_limits_gets_a_smaller_batch(opjury):
    flags = ["--dim", "batch=64", "--max-elements", 2000]
    cases, said = imported(opjury, model(opjury, NETWORK), *flags)
    assert cases[0]["inputs"][0]["shape"] == [4, 4, 5, 5] and "cut the batch of" in said


def test_a_default_size_that_loses_the_work_is_status_2_and_names_the_flag(opjury):
    nodes = [node("Conv", "x,w", "a"), node("Relu", "a", "b"), node("Conv", "b,v", "c")]
    constants = [weights("w", [4, 1, 16]), weights("v", [2, 4, 3])]
    for size, advice, flags in [
        ("samples", "--dim 'samples=N'", ["--dim", "samples=40"]),
        (-1, "--shape 'x=1x1xN'", ["--shape", "x=1x1x40"]),
    ]:
        path = model(opjury, graph(nodes, [info("x", [1, 1, size])], constants))
        _, said = imported(opjury, path, status=2)
        assert "lost 3 of 3 calls" in said and advice in said
        assert "Conv 'a' cannot take inputs of [1,1,1] [4,1,16]" in said
        cases, said = imported(opjury, path, *flags)
        assert calls(cases)[2] == call("conv", [1, 4, 25], [2, 4, 3]) and "lost" not in said


def test_a_lost_product_counts_among_many_light_calls_and_its_shape_can_be_given(opjury):
    nodes = [node("Relu", "x", f"r{i}") for i in range(9)]
    nodes += [node("Mystery", "x", "a", "vendor"), node("MatMul", "a,w", "b")]
    path = model(opjury, graph(nodes, [info("x", [2, 3])], [weights("w", [5, 7])]))
    cases, said = imported(opjury, path, status=2)
    assert len(cases) == 1 and "Mystery 'a' gives is unknown; --shape 'a=SHAPE'" in said
    assert calls(imported(opjury, path, "--shape", "a=2x5")[0])[1] == call("gemm", [2, 5], [5, 7])


def test_a_size_that_the_data_decide_is_chosen_like_a_symbol(opjury):
    nodes = [
        node("Constant", "", "one", value_int=1),
        node("ReduceSum", "durations", "total", keepdims=0),
        node("Range", "one,total,one", "frames"),
        node("Gather", "table,frames", "a"),
        node("Tanh", "a", "b"),
    ]
    path = model(opjury, graph(nodes, [info("durations", [3], INT64)], [weights("table", [9, 4])]))
    for flags, frames in [
        ([], 1),
        (["--dim", "frames=70"], 70),
        (["--dim", "5"], 5),
        (["--value", "durations=2,3,4"], 8),
    ]:
        cases, said = imported(opjury, path, *flags)
        assert calls(cases)[-1] == call("activation", [frames, 4], mode="tanh")
        assert ("Range works out at run time, in 'frames'" in said) == (not flags)


def test_a_size_that_the_model_fixes_is_not_made_up(opjury):
    nodes = [node("ConstantOfShape", "size", "a"), node("Tanh", "a", "b")]
    absent = field(1, 1) + field(2, INT64) + field(8, "size") + field(14, 1)
    cases, said = imported(opjury, model(opjury, graph(nodes, [], [absent])), status=2)
    assert not cases and "--shape 'a=SHAPE'" in said


def test_an_inputs_value_picks_a_branch(opjury):
    def branch(name):
        return graph([node("MatMul", f"x,{name}", "inner")], outputs=[field(1, "inner")])

    nodes = [
        node("Constant", "", "usual", value_int=16000),
        node("Equal", "rate,usual", "is_usual"),
        node("If", "is_usual", "a", then_branch=branch("wide"), else_branch=branch("narrow")),
        node("MatMul", "left,a", "b"),
    ]
    constants = [weights("wide", [3, 8]), weights("narrow", [3, 4]), weights("left", [5, 2])]
    path = model(opjury, graph(nodes, [info("x", [2, 3]), info("rate", [], INT64)], constants))
    assert "unknown; --value 'rate=N' or --shape 'a=SHAPE'" in imported(opjury, path, status=2)[1]
    cases, _ = imported(opjury, path, "--value", "rate=8000")
    assert calls(cases) == [call("gemm", [2, 3], [3, 4]), call("gemm", [5, 2], [2, 4])]


def test_a_symbol_that_is_a_sum_follows_its_terms(opjury):
    inputs = [info("mask", ["past + new"]), info("cache", ["past"]), info("x", ["new"])]
    path = model(opjury, graph([node("Abs", "mask", "a")], inputs))
    assert calls(imported(opjury, path, "--dim", "past=7,new=2")[0]) == [call("abs", [9])]


def scalar(name, value):
    return node("Constant", "", name, value_int=value)


def body_of(inputs, outputs):
    names = [[field(1, name) for name in names.split(",")] for names in (inputs, outputs)]
    return graph([node("Neg", "item", "next")], names[0], outputs=names[1])


# Each gives y from x[2,6,8] and w[8,5].
CHAINS = {
    "einsum": ([node("Einsum", "x,w", "y", equation="...ij, jk -> ...ki")], [2, 5, 6]),
    "implicit einsum": ([node("Einsum", "x,w", "y", equation="cbd,da")], [5, 6, 2]),
    "comparison": ([node("LessOrEqual", "x,x", "m"), node("Where", "m,w0,w0", "y")], [2, 6, 8]),
    "stft": ([scalar("hop", 4), scalar("n", 16), node("STFT", "wave,hop,,n", "y")], [1, 7, 9, 2]),
    "dft": ([node("DFT", "wave", "y", onesided=1)], [1, 21, 2]),
    "squeeze": ([node("Squeeze", "wave", "y")], [40]),
    "one hot": ([scalar("n", 3), node("OneHot", "w,n,pair", "y", axis=1)], [8, 3, 5]),
    "lstm": ([node("LSTM", "x,w,w", "y", hidden_size=3, direction="bidirectional")], [2, 2, 6, 3]),
    "attention": ([node("Attention", "x,x,x", "y", q_num_heads=2, kv_num_heads=2)], [2, 6, 8]),
    "packed attention": (
        [node("GroupQueryAttention", "x", "y", "com.microsoft", num_heads=2, kv_num_heads=1)],
        [2, 6, 4],
    ),
    "fused product": ([node("FusedMatMul", "x,x", "y", "com.microsoft", transB=1)], [2, 6, 6]),
    "4-bit product": ([node("MatMulNBits", "x,w,w", "y", "com.microsoft", N=7)], [2, 6, 7]),
    "4-bit product, transposed": (
        [node("MatMulBnb4", "x,w,w", "y", "com.microsoft", N=8, K=3, transB=0)],
        [2, 6, 3],
    ),
    "sequence": (
        [
            scalar("n", 3),
            scalar("last", -1),
            node("SplitToSequence", "x,n", "parts", axis=2),
            node("SequenceAt", "parts,last", "tail"),
            node("SequenceInsert", "parts,tail", "more"),
            node("ConcatFromSequence", "more", "y", axis=-1),
        ],
        [2, 6, 10],
    ),
    "loop": (
        [scalar("n", 4), node("Loop", "n,,w", "z,y", body=body_of("i,go,item", "go,next,next"))],
        [4, 8, 5],
    ),
    "scan": (
        [node("Scan", "x", "y", body=body_of("item", "next"), num_scan_inputs=1)],
        [2, 6, 8],
    ),
    "computed shape": (
        [
            scalar("axis", 0),
            scalar("most", 10),
            node("Shape", "x", "shape"),
            node("CumSum", "shape,axis", "sums"),
            node("Clip", "sums,,most", "clipped"),
            node("ReduceMax", "shape", "largest"),
            node("Constant", "", "first", value_ints=[0]),
            node("ScatterElements", "clipped,first,largest", "size"),
            node("Expand", "w0,size", "y"),
        ],
        [8, 8, 10],
    ),
}


@pytest.mark.parametrize("name", CHAINS)
def test_shapes_pass_through_operators_without_a_counterpart(opjury, name):
    nodes, shape = CHAINS[name]
    inputs = [info("x", [2, 6, 8]), info("wave", [1, 40, 1])]
    constants = [weights("w", [8, 5]), weights("w0", []), weights("pair", [2])]
    body = graph([*nodes, node("Abs", "y", "z0")], inputs, constants)
    assert calls(imported(opjury, model(opjury, body))[0])[-1] == call("abs", shape)


MULTI_HEAD = {"op": "MultiHeadAttention", "domain": "com.microsoft", "num_heads": 2}
GROUPED = {**MULTI_HEAD, "op": "GroupQueryAttention", "kv_num_heads": 1}
STANDARD = {"op": "Attention", "q_num_heads": 2, "kv_num_heads": 2}
ATTENTION_INPUTS = {
    "q": [1, 3, 8],
    "k": [1, 5, 8],
    "v": [1, 5, 12],
    "heads": [1, 2, 5, 4],
    "past": [1, 2, 9, 4],
    "group": [1, 3, 4],
    "old": [1, 1, 9, 4],
    "packed": [1, 3, 16],
}


@pytest.mark.parametrize(
    ("form", "inputs", "result", "values", "attended"),
    [
        (MULTI_HEAD, "q,k,v", [1, 3, 12], [1, 2, 5, 6], 5),
        (MULTI_HEAD, "q,heads,heads", [1, 3, 8], [1, 2, 5, 4], 5),
        (MULTI_HEAD, "q,k,k,,,,past,past", [1, 3, 8], [1, 2, 14, 4], 14),
        (MULTI_HEAD, "q,k,k,,,,past,past,3", [1, 3, 8], [1, 2, 9, 4], 8),
        (GROUPED, "q,group,group,,,3,3", [1, 3, 8], [1, 1, 3, 4], 3),
        (GROUPED, "packed,,,old,old,3,12", [1, 3, 8], [1, 1, 12, 4], 12),
        (GROUPED, "q,group,group,old,old,3,3", [1, 3, 8], [1, 1, 9, 4], 3),
        (STANDARD, "q,k,k,,past,past", [1, 3, 8], [1, 2, 14, 4], 14),
    ],
)
def test_attention_gives_its_caches_and_scores(opjury, form, inputs, result, values, attended):
    nodes = [node(inputs=inputs, outputs="y,keys,values,scores", **form)]
    nodes += [node("Abs", "y", "a"), node("Relu", "keys", "b")]
    nodes += [node("Tanh", "values", "c"), node("Sigmoid", "scores", "d")]
    given = [info(*item) for item in ATTENTION_INPUTS.items()]
    body = graph(nodes, given, [integers("3", [3]), integers("12", [12])])
    attention, *others = imported(opjury, model(opjury, body))[0]
    shapes = [test["inputs"][0]["shape"] for test in others]
    assert shapes == [result, [*values[:3], 4], values, [1, 2, 3, attended]]
    assert attention["inputs"][2]["shape"] == [*values[:2], attended, values[3]]


MICROSOFT = "com.microsoft"
TENSORS = [
    *(info(*item) for item in ATTENTION_INPUTS.items()),
    info("x", [2, 3, 4]),
    info("row", [1, 4]),
    info("plane", [3, 4]),
    info("qkv", [1, 3, 2, 3, 4]),
    info("projection", [4, 18]),
    info("flags", [3, 4], BOOL),
    info("bias", [1, 2, 3, 5]),
    info("padding", [1, 5], INT32),
    info("lengths", [2], INT32),
    info("total", [], INT32),
    info("u", [2, 3, 4], UINT8),
    info("filters", [5, 3, 2], INT8),
    info("matrix", [4, 5], INT8),
    info("sums", [5], INT32),
    info("s", [1]),
    info("s3", [3]),
    info("s5", [5]),
    info("zu", [], UINT8),
    info("zi", [], INT8),
    info("zi5", [5], INT8),
]
X, U, HEADS = [2, 3, 4], tensor([2, 3, 4], "u8"), [1, 2, 5, 4]
FILTERS, MATRIX = tensor([5, 3, 2], "i8"), tensor([4, 5], "i8")
QUERIES = tensor([1, 2, 3, 4], strides=[24, 4, 8, 1])
KEYS = tensor(HEADS, strides=[40, 4, 8, 1])


def translated(opjury, *nodes, opset=23):
    cases, said = imported(opjury, model(opjury, graph(nodes, TENSORS), opset))
    return calls(cases), said


def test_transformers_and_quantised_nodes_become_their_counterparts(opjury):
    packed = {"strides": [48, 4, 16, 1]}
    expected = {
        node("LogSoftmax", "x", "a", axis=0): call("softmax", X, axis=0, log=True),
        node("LayerNormalization", "x,plane,plane", "b", axis=1, epsilon=0.001): call(
            "layer_norm", X, [3, 4], [3, 4], axis=1, epsilon=0.001
        ),
        node("RMSNormalization", "x,row", "c"): call("rms_norm", X, [4]),
        node("SimplifiedLayerNormalization", "plane,row", "d"): call("rms_norm", [3, 4], [4]),
        node("SkipLayerNormalization", "x,x,row,row", "e", MICROSOFT): call(
            "layer_norm", X, [4], [4], epsilon=1e-12
        ),
        node("SkipSimplifiedLayerNormalization", "x,x,row,row", "f", MICROSOFT): call(
            "rms_norm", X, [4], epsilon=1e-12
        ),
        node("Attention", "past,heads,heads", "g", is_causal=1, softcap=30.0, scale=0.1): call(
            "attention", [1, 2, 9, 4], HEADS, HEADS, causal="UPPER_LEFT", softcap=30, scale=0.1
        ),
        # ONNX pads a short mask.
        node(inputs="q,k,k,flags", outputs="h", **STANDARD): call(
            "attention", QUERIES, KEYS, KEYS, tensor([3, 5], "bool")
        ),
        node(inputs="q,q,q,,past,past", outputs="i", is_causal=1, **STANDARD): call(
            "attention", QUERIES, [1, 2, 12, 4], [1, 2, 12, 4], causal="LOWER_RIGHT"
        ),
        node(inputs="q,k,k,,padding", outputs="j", **MULTI_HEAD): call(
            "attention", QUERIES, KEYS, KEYS, tensor([1, 1, 1, 5], "bool")
        ),
        node(inputs="q,heads,heads,,padding,bias", outputs="l", **MULTI_HEAD): call(
            "attention", QUERIES, HEADS, HEADS, [1, 2, 3, 5]
        ),
        node(inputs="qkv", outputs="m", unidirectional=1, **MULTI_HEAD): call(
            "attention", *[tensor([1, 2, 3, 4], strides=[72, 12, 24, 1])] * 3, causal="UPPER_LEFT"
        ),
        node(inputs="packed", outputs="n", local_window_size=2, **GROUPED): call(
            "attention",
            tensor([1, 2, 3, 4], **packed),
            *[tensor([1, 1, 3, 4], **packed)] * 2,
            causal="UPPER_LEFT",
            window=2,
        ),
        # The caches count as full where only a run tells their length.
        node(inputs="q,group,group,old,old,total,total", outputs="o", **GROUPED): call(
            "attention", QUERIES, [1, 1, 12, 4], [1, 1, 12, 4], causal="LOWER_RIGHT"
        ),
        node("Attention", "x,projection,,lengths", "p", MICROSOFT, num_heads=3): call(
            "attention", *[[2, 3, 3, 2]] * 3, tensor([2, 1, 1, 3], "bool")
        ),
        node("QLinearConv", "u,s,zu,filters,s5,zi,s,zi,sums", "r", strides=[2]): quantised(
            "qlinear_conv", U, FILTERS, y="i8", channels=5, bias=5, strides=[2]
        ),
        node("ConvInteger", "u,filters,zu", "t"): quantised("qlinear_conv", U, FILTERS),
        node("QLinearAdd", "u,s,zu,zu,s,zu,s,zu", "sum", MICROSOFT): None,
        node("QLinearMatMul", "sum,s,zu,matrix,s,zi,s,zu", "w"): quantised(
            "qlinear_matmul", U, MATRIX
        ),
        node("MatMulInteger", "u,matrix,zu,zi5", "y"): quantised(
            "qlinear_matmul", U, MATRIX, channels=5
        ),
    }
    cases, said = translated(opjury, *expected)
    assert cases == [case for case in expected.values() if case]
    for part in ["Attention: the projection", "1 ConvInteger: the result's own type"]:
        assert part in said
    opjury("replay", "imported.jsonl", "--target", "naive", "--jobs", 1)


def test_an_early_softmax_joins_the_axes_from_its_own(opjury):
    nodes = [node("Softmax", "x", "a"), node("Softmax", "x", "b", axis=2)]
    assert translated(opjury, *nodes, opset=11)[0] == [call("softmax", [2, 12]), call("softmax", X)]


def test_a_product_between_dequantisers_and_a_quantiser_is_also_one_of_bytes(opjury):
    cases, said = translated(
        opjury,
        node("DequantizeLinear", "u,s,zu", "data"),
        node("DequantizeLinear", "filters,s5,zi5", "w", axis=0),
        node("Conv", "data,w", "a"),
        node("Relu", "a", "b"),
        node("QuantizeLinear", "b,s,zi", "c"),
        # These scales lie along the sums, so no product of bytes has them.
        node("DequantizeLinear", "filters,s3", "other", axis=1),
        node("Conv", "data,other", "d", strides=[2]),
        node("QuantizeLinear", "d,s,zi", "e"),
    )
    assert [case["op"] for case in cases] == ["conv", "activation", "qlinear_conv", "conv"]
    assert cases[2] == quantised("qlinear_conv", U, FILTERS, y="i8", channels=5)
    assert "1 QuantizeLinear: post-ops" in said


def test_a_form_that_no_case_can_say_is_skipped_with_its_reason(opjury):
    reasons = {
        node("LayerNormalization", "x,row", "a", axis=1): "another shape than the normalised axes",
        node("RMSNormalization", "x,row", "b", epsilon=0.0): "its epsilon is 0",
        node(inputs="q,k,k,,past,past", outputs="c", is_causal=1, **STANDARD): "at neither corner",
        node(inputs="packed", outputs="d", smooth_softmax=1, **GROUPED): "has a further term",
        node("QLinearMatMul", "u,s3,zu,matrix,s,zi,s,zu", "e"): "vary by more than",
    }
    cases, said = translated(
        opjury, *reasons, node("FusedConv", "x,x", "f", MICROSOFT, activation="Relu")
    )
    assert cases == [call("conv", X, X)] and "1 Conv: post-ops" in said
    assert "skipped 5 calls" in said and all(reason in said for reason in reasons.values())
