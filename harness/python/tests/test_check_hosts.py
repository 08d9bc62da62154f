"""Where the kernel runs: after OpenMP, in a fresh interpreter, and while it compiles."""

import ctypes
import functools
import subprocess
import sys
import time

import opjury
import pytest
import torch
from kernels import RMS_INPUTS, double, rms_norm, rms_norm_of_one_block

pytestmark = pytest.mark.usefixtures("folder")


def test_after_the_caller_has_used_threads():
    torch.set_num_threads(2)
    torch.ones(1 << 20).exp().sum()

    def kernel(x):
        torch.set_num_threads(2)
        torch.ones(1 << 18).exp()
        return x * 2

    assert opjury.check(kernel, double, {"x": "D"}, cases=10)["summary"]["passed"] == 10


def test_where_a_fork_is_unsafe_the_functions_go_to_a_fresh_interpreter(monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", sys)
    factor, library = torch.tensor(2.0), ctypes.CDLL("libm.so.6")
    library.fabs.argtypes, library.fabs.restype = [ctypes.c_double], ctypes.c_double

    def kernel(x):
        assert "jax" not in sys.modules and library.fabs(-1.5) == 1.5
        return x * factor

    assert opjury.check(kernel, double, {"x": "D"}, cases=20)["summary"]["passed"] == 20
    with pytest.raises(opjury.Divergence, match="D = 1025"):
        opjury.check(rms_norm_of_one_block, rms_norm, RMS_INPUTS)


def test_a_compiler_is_no_hang():
    compile_once = functools.cache(lambda: subprocess.run(["sleep", "1"], check=True))

    def kernel(x):
        compile_once()
        return x * 2

    report = opjury.check(kernel, double, {"x": "D"}, cases=5, timeout=0.4, jobs=1)
    assert report["summary"]["passed"] == 5


def test_a_reply_may_follow_straight_on_a_note_of_compiling():
    def kernel(x):
        subprocess.run(["true"], check=True)
        return x * 2

    assert opjury.check(kernel, double, {"x": "3"}, cases=400)["summary"]["passed"] == 400


def test_a_kernel_that_compiles_for_each_shape_gets_few(folder):
    @functools.cache
    def compile_for(shape):
        time.sleep(0.15)
        with open("shapes", "a") as file:
            print(shape, file=file)

    def kernel(x):
        compile_for(x.shape)
        return x * 2

    assert opjury.check(kernel, double, {"x": "A B"}, cases=128)["summary"]["passed"] == 128
    assert len((folder.path / "shapes").read_text().splitlines()) < 8
