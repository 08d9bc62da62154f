"""Checks of Triton kernels under the interpreter, which must get neither its blame nor its pace."""

import os

os.environ["TRITON_INTERPRET"] = "1"

import itertools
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
def of_one_block(x_ptr, y_ptr, FUNCTION: tl.constexpr):
    places = tl.arange(0, 16)
    y = FUNCTION(tl.load(x_ptr + places), places)
    tl.store(y_ptr + places, y + tl.zeros([16], tl.float32))


@triton.jit
def narrow_sum(x, places):
    return tl.sum(x)


@triton.jit
def wide_sum(x, places):
    return tl.sum(x.to(tl.float32))


@triton.jit
def product(x, places):
    ones = tl.full([16, 16], 1, x.dtype)
    return tl.max(tl.dot(x[None, :] * ones, ones))


@triton.jit
def lowest(x, places):
    return tl.min(x, 0, return_indices=True)[0]


@triton.jit
def running_sum(x, places):
    return tl.cumsum(x, 0)


@triton.jit
def through_fp8(x, places):
    return x.to(tl.float8e4nv).to(tl.float32)


@triton.jit
def halvings(x, places):
    return x * libdevice.pow(0.5, places)


@triton.jit
def wide_loop(x, places):
    last = tl.zeros([], tl.int64)
    for i in range(tl.full([], 3, tl.int64)):
        last = i * 2_000_000_000
    return x.to(tl.float32) * last.to(tl.float32)


def check_block(function, reference):
    def kernel(x):
        y = torch.empty(16)
        of_one_block[(1,)](x, y, function)
        return y

    inputs = {"x": opjury.tensor("16", low=-400, high=400)}
    options = {"dtypes": ["f16", "bf16"], "layouts": "row_major", "cases": 20, "out": "out"}
    return opjury.check(kernel, lambda x: reference(x).float().expand(16), inputs, **options)


@pytest.mark.parametrize(
    "function, reference",
    [
        (wide_sum, lambda x: x.float().sum()),
        (narrow_sum, lambda x: sum(sum(sum(sum(x.view(2, 2, 2, 2)))))),
        (product, lambda x: x.float().sum()),
        (lowest, torch.min),
        (running_sum, lambda x: torch.stack(list(itertools.accumulate(x)))),
        (through_fp8, lambda x: x.to(torch.float8_e4m3fn)),
        (halvings, lambda x: x * 0.5 ** torch.arange(16)),
        (wide_loop, lambda x: x.float() * 4e9),
    ],
)
def test_numbers_are_as_on_a_gpu(function, reference):
    assert check_block(function, reference)["summary"]["passed"] == 20


def test_a_sum_in_16_bits_is_a_finding():
    with pytest.raises(opjury.Divergence, match="wrong_value"):
        check_block(narrow_sum, lambda x: x.float().sum().to(x.dtype))


@pytest.mark.parametrize("kernel", [sums_of_64_rows, lambda x: sums_of_64_rows(x)])
def test_a_fault_in_a_large_grid_replays_and_exports_in_a_plain_shell(folder, kernel):
    with pytest.raises(opjury.Divergence, match="fails at N = 65, passes at N = 64") as caught:
        opjury.check(kernel, reference, **ROWS)
    plain = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    [finding] = caught.value.findings
    replayed = folder.run("bash", "-c", finding["replay"], status=1, env=plain).stdout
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
    with pytest.raises(opjury.Error, match="needs a longer timeout"):
        opjury.check(lambda x: wait[(1000,)](x), torch.clone, {"x": "1"}, timeout=2, cases=1)


@triton.jit
def misspelt(x_ptr):
    tl.stor(x_ptr, 0)


def test_an_error_shows_the_kernels_line():
    with pytest.raises(opjury.Divergence, match=r"tl\.stor\(x_ptr, 0\)"):
        opjury.check(lambda x: misspelt[(1,)](x), torch.clone, {"x": "D"})


def test_a_forgotten_switch_is_an_error_and_no_finding(folder):
    source = """
        import opjury, torch, triton

        @triton.jit
        def idle(x_ptr):
            pass

        opjury.check(lambda x: idle[(1,)](x), torch.clone, {"x": "D"}, cases=3)
    """
    folder.write("script.py", source)
    plain = os.environ | {"TRITON_INTERPRET": "0", "CUDA_VISIBLE_DEVICES": ""}
    printed = folder.python("script.py", status=1, env=plain).stderr
    assert "opjury.Error" in printed and "set TRITON_INTERPRET=1" in printed
