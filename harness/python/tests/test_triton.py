"""Checks of Triton kernels under the interpreter, which must get neither its blame nor its pace."""

import os

os.environ["TRITON_INTERPRET"] = "1"

import re
import sys
import time

import opjury
import pytest
import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton.language.extra.libdevice import rsqrt

pytestmark = pytest.mark.usefixtures("folder")
ROWS = {"inputs": {"x": "N D"}, "layouts": "row_major", "sizes": {"D": range(1, 65)}, "out": "out"}


@triton.autotune([triton.Config({"BLOCK": size}) for size in (16, 32)], key=["width"])
@triton.jit
def sum_columns(x_ptr, y_ptr, width, scale, most_rows, BLOCK: tl.constexpr):
    """It has one of each thing that the interpreter gets wrong by itself."""
    row = tl.program_id(0)
    for start in range(0, width, BLOCK):
        columns = start.to(tl.int64) + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + row * width + columns, mask=columns < width, other=0)
        h = (x + x).to(tl.float32) * scale.to(tl.float32)
        y = libdevice.tanh(h) * rsqrt(h * h + 1)
        tl.atomic_add(y_ptr + columns, y, mask=(columns < width) & (row < most_rows))


def column_sums(x, most_rows=1 << 30):
    y = x.new_zeros(x.shape[1])
    sum_columns[(len(x),)](x, y, x.shape[1], 0.25, most_rows)
    return y


def sums_of_64_rows(x):
    return column_sums(x, 64)


def reference(x):
    h = (x + x).float() * 0.25
    terms = (h.tanh() * (h * h + 1).rsqrt()).to(x.dtype)
    return x.new_zeros(1, x.shape[1]).index_put([torch.zeros(len(x)).long()], terms, True)[0]


def test_a_right_kernel_is_judged_on_every_case():
    report = opjury.check(column_sums, reference, dtypes=["f32", "f16", "bf16"], cases=60, **ROWS)
    assert report["summary"]["passed"] == 60 > 2 * report["summary"]["weak"]


@triton.jit
def add_up(x_ptr, y_ptr, width):
    x = tl.load(x_ptr + tl.arange(0, 4), mask=tl.arange(0, 4) < width, other=0)
    tl.store(y_ptr, tl.sum(x))
    tl.atomic_add(y_ptr + 1 + tl.zeros([4], tl.int32), x)
    rows = x[None, :] + tl.zeros([4, 4], x.dtype)
    tl.store(y_ptr + 2, tl.max(tl.dot(rows, tl.full([4, 4], 1, x.dtype))))


def test_bf16_is_summed_as_numbers():
    def kernel(x):
        y = x.new_zeros(3)
        add_up[(1,)](x, y, len(x))
        return y

    def stepwise(x):
        return torch.stack([x.sum(), sum(x), x.sum()])

    options = {
        "dtypes": "bf16",
        "sizes": {"D": [3, 4]},
        "layouts": "row_major",
        "cases": 20,
        "out": "out",
    }
    assert opjury.check(kernel, stepwise, {"x": "D"}, **options)["summary"]["passed"] == 20


@pytest.mark.parametrize("kernel", [sums_of_64_rows, lambda x: sums_of_64_rows(x)])
def test_a_fault_in_a_large_grid_replays_and_exports_in_a_plain_shell(folder, kernel):
    with pytest.raises(opjury.Divergence, match="fails at N = 65, passes at N = 64") as caught:
        opjury.check(kernel, reference, **ROWS)
    plain = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    [finding] = caught.value.findings
    line = re.search("  replay +(.*)", str(caught.value))[1]
    replayed = folder.run("bash", "-c", line, status=1, env=plain).stdout
    assert "wrong_value" in replayed
    file = f"out/findings/{finding['id']}.json"
    folder.write(
        "bug.py", folder.opjury("export", file, "--python", sys.executable, env=plain).stdout
    )
    assert "expected" in folder.python("bug.py", status=1, env=plain).stdout


def test_long_grids_come_seldom():
    def kernel(x):
        if len(x) > 512:
            raise NotImplementedError
        return column_sums(x)

    # A kernel that is not interpreted gets one such call in ten.
    assert opjury.check(kernel, reference, cases=100, **ROWS)["summary"]["unsupported"] <= 1


@triton.jit
def wait(x_ptr):
    time.sleep(0.2)


def test_a_slow_grid_is_no_hang():
    def kernel(x):
        wait[(1 if len(x) == 1 else 1000,)](x)
        return x.clone()

    with pytest.warns(match="declined"):
        options = {"sizes": {"D": [1, 2]}, "timeout": 1.5, "cases": 3}
        report = opjury.check(kernel, torch.clone, {"x": "D"}, **options)
    assert "longer timeout" in str(report["targets"][0]["unsupported_reasons"])


@triton.jit
def misspelt(x_ptr):
    tl.stor(x_ptr, 0)


def test_an_error_shows_the_kernels_line():
    with pytest.raises(opjury.Divergence, match=r"tl\.stor\(x_ptr, 0\)"):
        opjury.check(lambda x: misspelt[(1,)](x), torch.clone, {"x": "D"})
