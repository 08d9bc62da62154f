"""A run with a time ends with it. These count what was done, and never time it."""

from conftest import tensor

SLOW_TO_IMPORT = """
import os, sys, threading, time
import numpy as np
with open("imports", "a") as log: log.write("x")
time.sleep(0.3)
if os.environ.get("THREAD"): threading.Thread(target=time.sleep, args=[600], daemon=True).start()
OPS, DTYPES, VALIDATES, calls = ["abs"], ["f32"], False, []
def run(op, attrs, inputs):
    calls.append(op)
    assert threading.active_count() > 2 or not os.environ.get("THREAD")
    if len(calls) > 1 and inputs[0].size > 1: os.abort()
    return [abs(inputs[0])]
"""
# Each of its candidates takes a good part of the run.
SLOW_TO_SHRINK = """
import time
import numpy as np
OPS, DTYPES, VALIDATES = ["gemm"], ["f32"], False
def run(op, attrs, inputs):
    time.sleep(0.6)
    return [np.full((len(inputs[0]), inputs[1].shape[1]), 12345, "f4")]
"""
FUZZ = ["fuzz", "--seed", 1]


def test_workers_fork_after_a_slow_import_unless_it_starts_threads(opjury):
    small = {"op": "abs", "inputs": [tensor([1])]}
    case = {"op": "abs", "inputs": [tensor([2])], "execution": {"history": [small]}}
    words = ["replay", opjury.write("case.json", case), "--oracle", "naive", "--jobs", 1]
    words += ["--target", opjury.write("mine.py", SLOW_TO_IMPORT)]
    assert "calls in a row" in opjury(*words, status=1).stdout
    # One for the job, and one for shrinking.
    assert (opjury.folder / "imports").read_text() == "xx"
    opjury.write("case.json", {**case, "execution": {"history": [{**small, "infer_only": True}]}})
    opjury(*words, THREAD="1")


def test_a_finding_that_time_cuts_short_says_so_and_claims_no_needs(opjury):
    inputs = [tensor([700, 300], strides=[1, 700]), tensor([300, 90], strides=[1, 300])]
    opjury.write("corpus/large.json", {"op": "gemm", "inputs": inputs})
    words = [*FUZZ, "--target", opjury.write("mine.py", SLOW_TO_SHRINK), "--oracle", "naive"]
    printed = opjury(*words, "--corpus", "corpus", "--time", "0.1s", "--jobs", 1, status=1).stdout
    report = opjury.report()
    assert report["complete"] and "not fully shrunk" in printed and "incomplete" not in printed
    for finding in report["findings"]:
        assert finding["partly_shrunk"] and not finding["needs"] and "diagnosis" not in finding


def test_an_accepted_finding_that_is_not_shrunk_does_not_fail_the_next_run(opjury):
    opjury.write("corpus/large.json", {"op": "gemm", "inputs": [tensor([7, 30]), tensor([30, 9])]})
    words = ["--target", opjury.write("mine.py", SLOW_TO_SHRINK), "--oracle", "naive", "--jobs", 1]
    opjury(*FUZZ, *words, "--corpus", "corpus", "--time", "0.1s", status=1)
    files = [f"opjury-out/findings/{finding['id']}.json" for finding in opjury.report()["findings"]]
    assert "not fully shrunk" in opjury("accept", *files, "--known", "k", "--reason", "r").stdout
    opjury.write("mine.py", SLOW_TO_SHRINK.replace("0.6", "0"))
    opjury("replay", *files, *words, "--known", "k")


def test_a_hang_that_outlasts_the_run_is_not_green(opjury):
    hangs = SLOW_TO_SHRINK.replace('["gemm"]', '["abs"]').partition("    time.sleep")[0]
    hangs += "    if inputs[0].size == 77: time.sleep(600)\n    return [abs(inputs[0])]\n"
    for name, size in ("a", 3), ("b", 77):
        opjury.write(f"corpus/{name}.json", {"op": "abs", "inputs": [tensor([size])]})
    words = [*FUZZ, "--target", opjury.write("mine.py", hangs), "--corpus", "corpus", "--jobs", 1]
    result = opjury(*words, "--oracle", "naive", "--time", "4s", "--timeout", "600s", status=2)
    assert "b.json: when the time ran out, mine.py had given no answer" in result.stderr


def test_an_accepted_fault_takes_no_failure_that_lies_outside_it(opjury):
    head = SLOW_TO_SHRINK.replace('["gemm"]', '["abs"]').partition("    time.sleep")[0]
    head += "    n, y = max([0, *inputs[0].shape]), np.array(abs(inputs[0]))\n"
    head += "    if 17 <= n <= 32: y[...] = 0\n"
    finding = opjury.finding(opjury.write("mine.py", head + "    return [y]"))
    opjury("accept", f"opjury-out/findings/{finding['id']}.json", "--known", "k", "--reason", "ok")
    opjury.write("mine.py", head + "    if n > 7000: time.sleep(0.6); y[...] = 0\n    return [y]")
    for name, size in ("a", 20), ("b", 90001):
        opjury.write(f"corpus/{name}.json", {"op": "abs", "inputs": [tensor([size])]})
    words = [*FUZZ, "--target", "mine.py", "--oracle", "naive", "--jobs", 1, "--known", "k"]
    opjury(*words, "--corpus", "corpus", "--time", "4s", status=1)


def test_a_call_that_is_only_large_may_outlast_the_run(opjury):
    slow = SLOW_TO_SHRINK.replace('["gemm"]', '["abs"]').partition("    time.sleep")[0]
    slow += "    time.sleep(inputs[0].size / 1000)\n    return [abs(inputs[0])]\n"
    for name, size in ("a", 3), ("b", 131072):
        opjury.write(f"corpus/{name}.json", {"op": "abs", "inputs": [tensor([size])]})
    words = [*FUZZ, "--target", opjury.write("mine.py", slow), "--corpus", "corpus", "--jobs", 1]
    result = opjury(*words, "--oracle", "naive", "--time", "4s", "--timeout", "600s")
    assert "it is only slow" in result.stderr
