"""Fast paths of the CPU kernels that a campaign of a few seconds may not draw."""

import pytest
from conftest import tensor

FIRST = tensor([1, 3, 17, 35])
LAST = tensor([1, 19, 7, 17], strides=[2261, 1, 323, 19])


def assert_all_pass(opjury, cases):
    opjury("replay", opjury.write("cases.json", cases), "--oracle", "naive", "--out", "out")
    assert opjury.report("out")["summary"]["passed"] == len(cases)


def in_both_layouts(shape, dtype):
    _, channels, height, width = shape
    strides = [height * width * channels, 1, width * channels, channels]
    return [tensor(shape, dtype), tensor(shape, dtype, strides=strides)]


@pytest.mark.parametrize("pads", [[0, 0, 0, 0], [2, 2, 2, 2], [1, 6, 3, 0]])
def test_rolling_5x5_windows(opjury, pads):
    cases = [
        {"op": op, "attrs": {"kernel_shape": [5, 5], "pads": pads}, "inputs": [LAST]}
        for op in ("max_pool", "avg_pool")
    ]
    for x in (FIRST, LAST):
        group = x["shape"][1]
        inputs = [x, tensor([group, 1, 5, 5]), tensor([group])]
        cases.append({"op": "conv", "attrs": {"group": group, "pads": pads}, "inputs": inputs})
    assert_all_pass(opjury, cases)


# Whole pairs of vectors, along the channels or a row, and then a single one and a remainder.
@pytest.mark.parametrize("shape", [[1, 32, 10, 34], [1, 85, 4, 7], [1, 53, 10, 55]])
def test_depthwise_windows_on_neighbouring_vectors(opjury, shape):
    group = shape[1]
    cases = [
        {
            "op": "conv",
            "attrs": {"group": group, "pads": [side // 2] * 4, "strides": [stride] * 2},
            "inputs": [x, tensor([group, 1, side, side], dtype), tensor([group], dtype)],
        }
        for dtype in ("f32", "f64", "bf16")
        for x in in_both_layouts(shape, dtype)
        for side, stride in [(2, 1), (3, 1), (3, 2), (4, 1), (5, 1), (7, 1)]
    ]
    assert_all_pass(opjury, cases)


@pytest.mark.parametrize("op", ["conv", "conv_transpose"])
@pytest.mark.parametrize("size", [2, 4, 8])
def test_small_groups_that_keep_their_channels(opjury, op, size):
    attrs = {"group": 48 // size, "strides": [1, 2], "pads": [1, 4, 2, 0]}
    cases = [
        {
            "op": op,
            "attrs": attrs,
            "inputs": [x, tensor([48, size, 3, 3], dtype), tensor([48], dtype)],
            "execution": execution,
        }
        for dtype in ("f32", "f64", "bf16")
        for x in in_both_layouts([2, 48, 7, 9], dtype)
        for execution in ({}, {"threads": 3, "split_finely": True})
    ]
    assert_all_pass(opjury, cases)


# Squares of 2, of 4, more of them along a row than a block holds, and blocks of several images.
@pytest.mark.parametrize("shape", [[1, 17, 5, 6], [1, 17, 14, 15], [1, 3, 6, 113], [15, 3, 4, 7]])
def test_winograd(opjury, shape):
    cases = [
        {
            "op": "conv",
            "attrs": {"pads": pads},
            "inputs": [x, tensor([70, shape[1], 3, 3], dtype), tensor([70], dtype)],
            "fill": {"kind": "real"},
            "execution": {"threads": 2},
        }
        for dtype in ("f32", "f64", "f16")
        for x in in_both_layouts(shape, dtype)
        for pads in ([1, 1, 1, 1], [0, 9, 7, 0])
    ]
    assert_all_pass(opjury, cases)


def assert_all_pass_in_pairs(opjury, cases):
    assert_all_pass(opjury, cases)
    for counts in opjury.report("out")["targets"][0]["operators"].values():
        for model in ("amx_model", "avx512_bf16_model"):
            assert counts["runs"][f"flush_to_zero on {model}"]["passed"] == len(cases)


# Seed 0 plants one NaN, which a zero that fills a block must never spread.
FILLS = [{"kind": "exact"}, {"kind": "real"}, {"kind": "special", "seed": 0}]


# B at its whole depth, in several blocks; in parts of the depth; and with an odd last part.
# The last has so few rows that it takes dot products, or sums of columns.
@pytest.mark.parametrize(
    "sizes", [(300, 70, 90), (260, 900, 530), (20, 700, 1100), (37, 4999, 40), (3, 77, 4500)]
)
def test_bf16_gemm_in_pairs(opjury, sizes):
    rows, depth, columns = sizes

    def both_orders(height, width):
        return [tensor([height, width], "bf16", strides=s) for s in ([width, 1], [1, height])]

    pairs = [(a, b) for a in both_orders(rows, depth) for b in both_orders(depth, columns)]
    cases = [
        {"op": "gemm", "inputs": list(inputs), "fill": FILLS[i % 3]}
        for i, inputs in enumerate(pairs)
    ]
    assert_all_pass_in_pairs(opjury, cases)


# Joined taps, skipped inputs, stored and skipped padding, groups, and weights beyond the cache.
@pytest.mark.parametrize(
    "op, shape, weights, attrs",
    [
        ("conv", [1, 3, 33, 41], [40, 3, 7, 7], {"strides": [2, 2], "pads": [3, 3, 3, 3]}),
        ("conv", [2, 70, 15, 14], [50, 70, 1, 1], {"strides": [2, 2]}),
        ("conv", [1, 33, 19, 37], [17, 33, 3, 3], {"dilations": [5, 4], "pads": [5, 4, 5, 4]}),
        ("conv", [3, 72, 6, 7], [48, 24, 3, 3], {"group": 3, "pads": [1, 1, 1, 1]}),
        ("conv", [1, 256, 3, 3], [200, 256, 3, 3], {"pads": [1, 1, 1, 1]}),
        ("conv_transpose", [1, 34, 9, 10], [34, 35, 4, 4], {"strides": [2, 2], "pads": [1] * 4}),
        ("conv_transpose", [1, 40, 7, 8], [40, 33, 1, 2], {"strides": [3, 3]}),
    ],
)
def test_bf16_convolutions_in_pairs(opjury, op, shape, weights, attrs):
    cases = [
        {
            "op": op,
            "attrs": attrs,
            "inputs": [x, tensor(weights, "bf16")],
            "fill": fill,
            "execution": execution,
        }
        for x in in_both_layouts(shape, "bf16")
        for fill in FILLS
        # Splitting finely takes the pairs whatever their estimate is.
        for execution in ({}, {"threads": 2, "split_finely": True})
    ]
    assert_all_pass_in_pairs(opjury, cases)


def test_a_global_average_of_many_channels(opjury):
    images = in_both_layouts([2, 403, 3, 5], "f32")
    attrs = {"output_size": [1, 1]}
    assert_all_pass(
        opjury, [{"op": "adaptive_avg_pool", "attrs": attrs, "inputs": [x]} for x in images]
    )
