"""The CPU kernels' 5x5 rolling windows need long rows, which a campaign of a few seconds may not draw."""

import pytest
from conftest import tensor

FIRST = tensor([1, 3, 17, 35])
LAST = tensor([1, 19, 7, 17], strides=[2261, 1, 323, 19])


@pytest.mark.parametrize("pads", [[0, 0, 0, 0], [2, 2, 2, 2], [1, 6, 3, 0]])
def test_they_agree_with_the_naive_loops(opjury, pads):
    cases = [
        {"op": op, "attrs": {"kernel_shape": [5, 5], "pads": pads}, "inputs": [LAST]}
        for op in ("max_pool", "avg_pool")
    ]
    for x in (FIRST, LAST):
        group = x["shape"][1]
        inputs = [x, tensor([group, 1, 5, 5]), tensor([group])]
        cases.append({"op": "conv", "attrs": {"group": group, "pads": pads}, "inputs": inputs})
    opjury("replay", opjury.write("cases.json", cases), "--oracle", "naive", "--out", "out")
    assert opjury.report("out")["summary"]["passed"] == len(cases)
