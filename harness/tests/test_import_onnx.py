"""Imports of ONNX models, which are written here field by field, as onnx.proto numbers them."""

import struct
from pathlib import Path

import pytest
from conftest import OPJURY, tensor
from test_import import call, calls, imported

pytestmark = pytest.mark.skipif(
    not Path(OPJURY).with_name("opjury-onnx").exists(), reason="built without the ONNX library"
)
FLOAT, INT64, BOOL = 1, 7, 9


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
    ]
    assert "dropped 1 duplicate; skipped 5 calls" in said and "1 Softmax: no counterpart" in said
    assert ("took 1 for 'batch'" in said) == (not flags)
    assert "5 passed" in opjury("replay", "imported.jsonl").stdout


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
    assert calls(imported(opjury, model(opjury, body))[0]) == list(expected.values())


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
        (["model.onnx", "--dim", "batch=99999999"], "--max-elements raises it"),
        ([model(opjury, body, functions=[endless], name="endless.onnx")], "nest over 64 deep"),
    ]:
        assert said in opjury("import", *arguments, status=2).stderr
