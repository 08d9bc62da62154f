"""The set of planted faults, and a sample of it. `./dev detection` runs all of it."""

import importlib
import os
import subprocess
import sys

import pytest
from conftest import OPJURY, ROOT, SCHEMAS

DETECTION = ROOT / "tools/detection"
sys.path.insert(0, str(DETECTION))
catalogue, trials = map(importlib.import_module, ["catalogue", "trials"])
FAULTS, CORRECT = map(catalogue.members, ["faults", "correct"])
CLASSES = """attributes ceil_mode edge_values geometry inference layout memory precision size_limits
    state tails threads validation zero_sizes""".split()


@pytest.fixture
def examiner(tmp_path):
    return trials.Examiner(OPJURY, tmp_path, jobs=1)


def detection(tmp_path, *arguments):
    words = [DETECTION / "run", "--opjury", OPJURY, "--out", tmp_path, "--jobs", "1", *arguments]
    environment = {**os.environ, "OPJURY_PYTHON": sys.executable}
    return subprocess.run(words, env=environment, capture_output=True, text=True, timeout=600)


def test_the_set_has_its_size_and_covers_every_class_operator_and_kind():
    classes = [name.split(".")[1] for name in FAULTS]
    assert len(FAULTS) >= 200
    assert sorted(set(classes)) == CLASSES
    assert min(map(classes.count, CLASSES)) >= 5
    assert sum(fault.HARD for fault in FAULTS.values()) >= len(FAULTS) / 3
    operators = set(SCHEMAS["case.schema.json"]["else"]["properties"]["op"]["enum"][:20])  # core
    assert {fault.OP for fault in FAULTS.values()} == operators
    kinds = set(SCHEMAS["finding.schema.json"]["properties"]["kind"]["enum"])
    assert {fault.KIND for fault in FAULTS.values()} == kinds

    unusual = {name: kernel for name, kernel in CORRECT.items() if ".plain." not in name}
    assert len(unusual) >= 30
    assert {CORRECT[name].OP for name in CORRECT.keys() - unusual} == operators
    assert [name for name, kernel in (FAULTS | unusual).items() if not kernel.__doc__] == []


@pytest.mark.parametrize(
    "name",
    [
        "faults.geometry.ConvSameLowerAsUpper",
        "faults.validation.StackAxisOneBelow",
        "faults.ceil_mode.MaxPoolKeepsWindowInPad",
        "faults.layout.AvgPoolOutTakenForDense",
        "faults.precision.GemmTf32",
        "faults.zero_sizes.GemmEmptySumUnwritten",
        "faults.memory.ConvFlipsWeightsInPlace",
        "faults.inference.GemmRefusesUnknownDepth",
    ],
)
def test_a_fault_is_caught_as_its_kind(examiner, name):
    trial = examiner.hunt(name, 1, ["--cases", 5000])
    assert (trial.outcome, trial.kind) == ("caught", FAULTS[name].KIND)


def test_a_fault_among_the_correct_kernels_is_an_alarm(examiner):
    assert examiner.clear("faults.precision.GemmTf32", 1, 1000).outcome == "ALARM"


def test_the_command_prints_each_kernel_and_the_totals(tmp_path):
    result = detection(tmp_path, "DotConjugates|DotKahan|PoolByReciprocal", "--cases", "200")
    assert result.returncode == 0, result.stdout + result.stderr
    rows = [line.split()[:4] for line in result.stdout.splitlines()]
    assert ["attributes", "DotConjugates", "1", "caught"] in rows
    assert ["orders", "DotKahan", "1", "passed"] in rows
    assert ["all", "correct", "2", "2"] in rows


def test_a_miss_fails_the_command(tmp_path):
    result = detection(tmp_path, "ConvPlanKeyOmitsPads", "--fault-cases", "1")
    assert result.returncode == 1, result.stderr
    assert "MISSED: faults.state.ConvPlanKeyOmitsPads, seed 1" in result.stdout


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["NoSuchKernel"], "no name matches 'NoSuchKernel'"),
        (["("], "no regular expression"),
        (["DotConjugates", "--time", "soon"], "soon"),
    ],
)
def test_bad_options_are_errors_and_not_misses(tmp_path, arguments, message):
    result = detection(tmp_path, *arguments)
    assert result.returncode == 2
    assert message in result.stderr
