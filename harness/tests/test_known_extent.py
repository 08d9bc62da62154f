"""A known finding accepts its own fault on every seed, and none of its neighbours."""

import json
import re

import pytest
from chance import BY_CHANCE

HEAD = """
import ctypes, os
import numpy as np
OPS, DTYPES, VALIDATES, VARIANTS = ["gemm"], ["f32"], False, ["plain", "fast"]
def crash(): ctypes.string_at(0)
def run(op, attrs, inputs, variant):
    a, b = inputs
    (m, k), n = a.shape, b.shape[1]
    with np.errstate(all="ignore"):
        y = a @ b
"""
# The newest generator's longest calls would take most of the time here.
QUICK = ["--generator", 4]
AT_17 = "if k == 17: y += 1000"
# The accepted fault, and one that comes later.
PAIRS = {
    "larger sizes": (AT_17, "if k >= 32: y += 1000"),
    "smaller sizes": (AT_17, "if 2 <= k <= 16: y += 1000"),
    "the next size, as zeros": (AT_17, "if k >= 18: y[...] = 0"),
    "smaller and wider": (AT_17, "if 5 <= k <= 16 and n > 1: y += 1000"),
    "below a threshold": ("if k >= 17: y += 1000", "if 5 <= k <= 16 and n > 1: y += 1000"),
    "errors beside zeros": ("if k >= 17: y[...] = 0", "if k >= 40: y = a @ b * np.float32(1.1)"),
    "two related sizes": ("if m > k >= 3: y += 1000", "if k == 2: y += 1000"),
    "a far size": (AT_17, "if k > 200: y += 1000"),
    "another symptom": ("if k >= 17: y += 1000", "if k >= 40: y[...] = np.nan"),
    "a gross error": ("if k >= 17: y *= np.float32(1.001)", "if k >= 40: y = -y"),
    "another signal": ("if k == 17 and m > 8: crash()", "if k == 17 and m > 16: os.abort()"),
    "a signal below": ("if k > 2000: crash()", "if k == 9: os.abort()"),
    "an earlier variant": ("if variant == 'fast': y += 1000", "if variant == 'plain': y += 1000"),
    "another rate": ("if by_chance(0.002): y += 1000", "y += 1000"),
}
# An entry's case alone cannot tell these from a fault that always reached so far.
MEASURED_PAIRS = {
    "the next size": (AT_17, "if k == 18: y += 1000"),
    "between periods": ("if k % 8 == 3: y += 1000", "if k % 8 == 4: y += 1000"),
    "other words": ("assert k != 1, 'too short'", "assert k != 9, 'out of scratch'"),
    "a later variant": ("if variant == 'plain': y += 1000", "if variant == 'fast': y += 1000"),
}


def plant(opjury, *faults):
    lines = [*faults, "return [y]"]
    body = "".join(f"        {line}\n" for line in lines)
    return opjury.write("mine.py", BY_CHANCE + HEAD + body)


def accept_all(opjury, report):
    files = [f"opjury-out/findings/{finding['id']}.json" for finding in report["findings"]]
    return opjury("accept", *files, "--known", "known.json", "--reason", "accepted").stdout


def fuzz_known(opjury, seed, status):
    options = ["--seed", seed, "--cases", 700, "--oracle", "naive", "--known", "known.json"]
    opjury("fuzz", "--target", "mine.py", *options, *QUICK, status=status)
    return [finding for finding in opjury.report()["findings"] if "known" not in finding]


def forget_extents(opjury):
    """Makes the file one that a release without extents saved."""
    known = json.loads((opjury.folder / "known.json").read_text())
    for entry in known["findings"]:
        del entry["extent"]
    opjury.write("known.json", known)


@pytest.mark.parametrize(
    ("name", "is_old_file"),
    [(name, False) for name in PAIRS | MEASURED_PAIRS] + [(name, True) for name in PAIRS],
)
def test_an_entry_accepts_its_fault_and_not_a_second(opjury, name, is_old_file):
    first, second = faults = (PAIRS | MEASURED_PAIRS)[name]
    accept_all(opjury, opjury.fuzz(plant(opjury, first), *QUICK, cases=1500))
    if is_old_file:
        forget_extents(opjury)
    fuzz_known(opjury, 2, status=0)
    plant(opjury, *((second, first) if "crash" in first else faults))
    assert fuzz_known(opjury, 4, status=1)


def test_both_faults_can_be_accepted_under_their_own_ids(opjury):
    accept_all(opjury, opjury.fuzz(plant(opjury, AT_17)))
    plant(opjury, AT_17, "if k >= 32: y[...] = 0")
    accept_all(opjury, {"findings": fuzz_known(opjury, 2, status=1)})
    entries = json.loads((opjury.folder / "known.json").read_text())["findings"]
    assert len({entry["id"] for entry in entries}) == len(entries) == 2
    fuzz_known(opjury, 3, status=0)


def test_a_size_that_passed_is_tried_again_in_a_run_that_would_not_draw_it(opjury):
    accept_all(opjury, opjury.fuzz(plant(opjury, AT_17)))
    plant(opjury, AT_17, "if k == 18: y += 1000")
    report = opjury.fuzz("mine.py", "--known", "known.json", cases=1)
    (new,) = (finding for finding in report["findings"] if "known" not in finding)
    assert new["source"].startswith("near known.json") and "18" in new["call"]


@pytest.mark.parametrize("option", ["--known", "--baseline"])
def test_a_finished_run_is_held_to_the_extent_too(opjury, option):
    accept_all(opjury, opjury.fuzz(plant(opjury, AT_17)))
    (opjury.folder / "opjury-out").rename(opjury.folder / "before")
    earlier = "known.json" if option == "--known" else "before"
    opjury("report", "before", option, earlier)
    opjury.fuzz(plant(opjury, "if k >= 40: y[...] = 0"))
    opjury("report", "opjury-out", option, earlier, status=1)


def test_accept_says_how_much_an_entry_covers(opjury):
    def share(fault):
        printed = accept_all(opjury, opjury.fuzz(plant(opjury, fault)))
        return float(re.search(r"covers about ([\d.]+)% of a campaign's gemm", printed)[1])

    assert 0 < share(AT_17) < 15 and share("y += 1000") > 70
