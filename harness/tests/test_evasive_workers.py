"""Targets that would slip past a worker, by declarations, memory, output, children or time."""

import os
import subprocess
import time
from pathlib import Path

import pytest
from conftest import OPJURY, tensor

HEADER = """
import functools, os, time
import numpy as np
OPS, DTYPES = ["abs"], ["f32"]
"""
RUN = """
VALIDATES = False
def run(op, attrs, inputs):
    (x,) = inputs
    {}
    return [np.abs(x)]
"""
ANY_ARGUMENTS = "def run(*arguments, **keywords):\n    return [np.abs(arguments[2][0])]\n"
DECORATED = """
def with_library(function):
    return functools.wraps(function)(lambda *arguments: function(np, *arguments))
@with_library
def run(library, op, attrs, inputs):
    return [library.abs(inputs[0])]
"""
ABS = {"op": "abs", "inputs": [tensor([1024])]}


def replay(opjury, source, *options, case=ABS, status=0):
    target = opjury.write("kernel.py", HEADER + source)
    options = ["--target", target, "--oracle", "naive", "--out", "opjury-out", *options]
    return opjury("replay", opjury.write("case.json", case), *options, status=status)


@pytest.mark.parametrize(
    "source, hint",
    [
        ("def run(inputs): ...", "def run(op, attrs, inputs)"),
        ("def infer(op, inputs): ...", "def infer(op, attrs, inputs)"),
        ("def set_threads(): ...", "def set_threads(count)"),
        ("def run(op, attrs, inputs, variant): ...", "set VARIANTS"),
        ("VARIANTS = ['a']\ndef run(op, attrs, inputs): ...", "inputs, variant)"),
        ("TAKES_OUT = True\ndef infer(op, attrs, inputs): ...", "infer(op, attrs, inputs, out)"),
        ("VALIDATE = False", "did you mean VALIDATES?"),
        ("Validates = False", "did you mean VALIDATES?"),
        ("LAYOUT = 'row_major'", "did you mean LAYOUTS?"),
        ("VARAINTS = ['a']", "did you mean VARIANTS?"),
        ("takesOut = True", "did you mean TAKES_OUT?"),
        ("def Infer(op, attrs, inputs): ...", "did you mean infer?"),
        ("DTYPES = ['f32', 'bf16']", "add BF16"),
    ],
)
def test_a_mistake_in_the_file_keeps_it_from_starting(opjury, source, hint):
    assert hint in replay(opjury, ANY_ARGUMENTS + source, status=2).stderr


@pytest.mark.parametrize(
    "source",
    [
        "FP16, F16, DTYPE, VARIANCE, version, _LAYOUT = 1, 2, 'f32', 3, '1.0', 'nchw'",
        "RANK, device = 0, 'cpu'\nprint(RANK, device)",
        "from numpy import *\ndef validate(x): ...",
        "VARIANTS, TAKES_OUT = ['a', 'b'], True",
        "def run(op, attrs, inputs, scale=1):\n    return [np.abs(inputs[0])]",
        "del run\nDTYPES = ['f32', 'bf16']\ndef infer(op, attrs, inputs):\n    return inputs",
        DECORATED,
    ],
)
def test_an_innocent_file_starts(opjury, source):
    replay(opjury, ANY_ARGUMENTS + source)
    assert opjury.report()["summary"]["passed"] == 1


def test_an_answer_that_cannot_be_read_is_no_rejection(opjury):
    source = """
class Unreadable:
    def __array__(self, *arguments, **keywords):
        raise ValueError
def run(op, attrs, inputs):
    return [Unreadable()]
"""
    case = {"op": "abs", "inputs": [tensor([1])] * 2, "expect": {"error": True}}
    replay(opjury, source, case=case, status=1)
    assert [finding["kind"] for finding in opjury.report()["findings"]] == ["accepted_invalid"]


def test_a_write_to_a_widened_input_is_seen_after_a_rejection(opjury):
    source = """
DTYPES, BF16 = ["bf16"], "float32"
def run(op, attrs, inputs):
    inputs[0][...] = 12345
    raise ValueError
"""
    case = {"op": "abs", "inputs": [tensor([1], "bf16")] * 2, "expect": {"error": True}}
    replay(opjury, source, case=case, status=1)
    assert [finding["kind"] for finding in opjury.report()["findings"]] == ["input_modified"]


@pytest.mark.parametrize("kibibytes", [100, 1024])
def test_a_leak_in_quick_calls_is_held_to_the_limit_and_reported(opjury, kibibytes):
    leak = f"kept.append(b'x' * ({kibibytes} << 10)); assert len(kept) * {kibibytes} < 160 << 10"
    target = opjury.write("leaks.py", HEADER + "kept = []" + RUN.format(leak))
    options = ["--memory-limit", "80M", "--jobs", 1, "--fail-fast"]
    finding = opjury.finding(target, *options, cases=3000)
    assert finding["kind"] == "crash" and "over 80 MiB" in finding["message"]
    assert opjury.shell(finding["replay"]).returncode == 1


# A target that takes 1 MiB less stands for a process that happens to start smaller.
SMALLER = "kept = [b'x' * (0 if 'SMALLER' in os.environ else 1 << 20)]"


def test_a_saved_leak_fails_in_a_smaller_process_too(opjury):
    target = opjury.write("leaks.py", HEADER + SMALLER + RUN.format("kept.append(b'x' * 2**19)"))
    options = ["--memory-limit", "80M", "--jobs", 1, "--fail-fast"]
    finding = opjury.finding(target, *options)
    replay_saved = ["replay", opjury.write("finding.json", finding), "--target", target]
    opjury(*replay_saved, *options, status=1, SMALLER="1")
    assert f"--memory-limit {80 << 20}" in finding["replay"]
    assert "may pass without it" in opjury(*replay_saved).stderr


def test_a_call_that_only_just_exceeds_the_limit_replays_in_a_smaller_process(opjury):
    hoard = "del kept[1:]; kept.append(b'x' * (x.size << 19))"
    replay(opjury, SMALLER + RUN.format(hoard), "--memory-limit=80M", status=1)
    (finding,) = opjury.report()["findings"]
    assert opjury.shell(finding["replay"], SMALLER="1").returncode == 1


def test_only_the_end_of_a_calls_output_is_kept(opjury):
    flood = """for _ in range(32): os.write(1, b"x" * 2**20)
    print("stored", os.fstat(1).st_size >> 20, "MiB")
    os.abort()"""
    replay(opjury, RUN.format(flood), case={"op": "abs", "inputs": [tensor([])]}, status=1)
    (finding,) = opjury.report()["findings"]
    assert "stored 0 MiB" in finding["message"] and len(finding["message"]) < 5000


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


@pytest.mark.parametrize("is_native", [False, True])
@pytest.mark.parametrize("is_killed", [False, True])
def test_a_targets_daemon_ends_with_the_run(opjury, is_native, is_killed):
    body = """os.system("setsid sleep 300 & echo $! >> daemons")
    while "HANGS" in os.environ: time.sleep(1)"""
    target = opjury.write("forks.py", HEADER + RUN.format(body))
    if is_native:
        target = Path(OPJURY).parents[1] / "plugins/libforking_plugin.so"
    words = opjury.words("replay", opjury.write("case.json", ABS), "--target", target)
    environment = {**os.environ, **({"HANGS": "1"} if is_killed else {})}
    daemons = opjury.folder / opjury.write("daemons", "")
    with subprocess.Popen(words, cwd=opjury.folder, env=environment) as run:
        assert eventually(daemons.read_text)
        if is_killed:
            run.kill()
    folders = [Path("/proc", pid) for pid in daemons.read_text().split()]
    assert eventually(lambda: not any(folder.exists() for folder in folders))


def times_out(opjury, source, case):
    replay(opjury, source, "--timeout=3s", case=case, status=None)
    summary = opjury.report()["summary"]
    assert summary["passed"] == 0
    return summary["failed"] == 1


@pytest.mark.parametrize(
    "seconds, is_finding",
    [
        ("0.15 + 99 * (x.size >= 256)", True),
        ("x.size / 2000 + 99 * (x.size == 1024)", True),
        ("min(x.size, 32) / 150 + 99 * (x.size == 1024)", True),
        ("0.15 + x.size / 50", False),
        ("(x.size / 100) ** 2", False),
    ],
)
def test_a_timeout_is_excused_only_by_growth_that_reaches_it(opjury, seconds, is_finding):
    assert times_out(opjury, RUN.format(f"time.sleep({seconds})"), ABS) == is_finding


def test_one_stall_is_no_growth(opjury):
    body = """time.sleep(min(x.size, 64) / 1000 + 99 * (x.size == 1024))
    if x.size == 64 and not os.path.exists("stalled"): os.mkdir("stalled"); time.sleep(0.17)"""
    assert times_out(opjury, RUN.format(body), ABS) and (opjury.folder / "stalled").exists()


@pytest.mark.parametrize("seconds, is_finding", [("99 * (d > 2**20)", True), ("d / 2**20", False)])
def test_time_may_grow_with_an_attribute(opjury, seconds, is_finding):
    source = f"""
OPS, VALIDATES = ["max_pool"], False
def run(op, attrs, inputs):
    (d,) = attrs.get("dilations", [1])
    time.sleep({seconds})
    if any(attrs.get("pads", [])) or attrs["kernel_shape"] != [1] or "strides" in attrs:
        raise NotImplementedError
    return inputs
"""
    attrs = {"kernel_shape": [1], "dilations": [2**30]}
    case = {"op": "max_pool", "attrs": attrs, "inputs": [tensor([1, 1, 2])]}
    assert times_out(opjury, source, case) == is_finding
