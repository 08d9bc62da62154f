"""The set of planted faults, and a sample of it. `./dev detection` runs all of it."""

import importlib
import json
import os
import subprocess
import sys

import pytest
from conftest import OPJURY, ROOT, SCHEMAS, tensor

DETECTION = ROOT / "tools/detection"
sys.path.insert(0, str(DETECTION))
catalogue, trials = map(importlib.import_module, ["catalogue", "trials"])
FAULTS, CORRECT = map(catalogue.members, ["faults", "correct"])
CLASSES = """attributes ceil_mode edge_values geometry inference layout memory precision size_limits
    state tails threads validation zero_sizes""".split()
FAMILIES = "attention attention_gradient matmul norms quantised softmax spatial_gradients".split()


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
    assert sorted(set(classes)) == sorted(CLASSES + FAMILIES)
    assert min(map(classes.count, CLASSES)) >= 5
    assert sum(fault.HARD for fault in FAULTS.values()) >= len(FAULTS) / 3
    operators = set(SCHEMAS["case.schema.json"]["else"]["properties"]["op"]["enum"])
    assert {fault.OP for fault in FAULTS.values()} == operators
    kinds = set(SCHEMAS["finding.schema.json"]["properties"]["kind"]["enum"])
    assert {fault.KIND for fault in FAULTS.values()} == kinds

    unusual = {name: kernel for name, kernel in CORRECT.items() if ".plain." not in name}
    assert len(unusual) >= 30
    assert {CORRECT[name].OP for name in CORRECT.keys() - unusual} == operators
    for op in {fault.OP for name, fault in FAULTS.items() if name.split(".")[1] in FAMILIES}:
        assert sum(op == fault.OP for fault in FAULTS.values()) >= 3, op
        assert any(op == kernel.OP for kernel in unusual.values()), op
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
        "faults.matmul.MatmulTf32PastOneBlock",
        "faults.quantised.QlinearConvBiasOf24Bits",
        "faults.quantised.QlinearConvPackWraps",
        "faults.quantised.QlinearMatmulAddsHalfAndTruncates",  # some wrong bytes equal the poison
        "faults.spatial_gradients.AvgPoolGradWindowsPast32",
    ],
)
def test_a_fault_is_caught_as_its_kind(examiner, name):
    trial = examiner.hunt(name, 1, ["--cases", 5000])
    assert (trial.outcome, trial.kind) == ("caught", FAULTS[name].KIND)


@pytest.mark.parametrize(
    "name, call, needs",
    [
        (
            "faults.attention.AttentionKeyTailUnmasked",
            "attention f32[1,1,1,1] f32[1,1,129,1] f32[1,1,129,1]",
            "S >= 129",
        ),
        (
            "faults.quantised.QlinearMatmulLastStepPast4096",
            "qlinear_matmul i8[1,4097] i8[4097,1] to i8",
            "K >= 4097",
        ),
    ],
)
def test_a_finding_names_the_length_that_it_needs_and_no_more(examiner, name, call, needs):
    trial, finding = examiner.campaign(name, 1, ["--cases", 5000])
    assert trial.call == call
    assert json.loads(finding.read_text())["diagnosis"]["only_with"] == needs


def heads(dtype, depth, *tensors):
    return [tensor([1, 1, len(data) // depth, depth], dtype, data=data) for data in tensors]


def rows(dtype, *tensors):
    return [tensor([len(data)], dtype, data=data) for data in tensors]


# Each kernel is sound, and on this call comes far from the plainest formula's own rounding.
HARD_CALLS = [
    (
        "attention.AttentionScalesQueries",
        heads("f16", 2, [136, 208], [1, 0, 0, 0.65625], [1, 0, 0, 1]),
    ),
    ("attention.AttentionFlash", heads("f32", 1, [12345], [0] * 64 + [-7654321], [1] * 65)),
    (
        "attention.AttentionGradTf32",
        heads("f32", 1, [-0.068359375], [-0.265625, 0.46875], [0, 0.1875], [1.546875]),
    ),
    (
        "attention.AttentionGradUnfused",
        heads(
            "f64",
            2,
            [1, -1.58416158764798e-309],
            [0, -1, 16 / 3, -1, 32 / 3, 1],
            [1, -1, -1, 1, -1, 1],
            [0.24717809686290104, -0.659794079473028],
        ),
    ),
    ("attention.AttentionGradTf32", heads("f32", 1, [8.6e-40], [1, 1], [-1, 1], [-1])),
    (
        "plain.ConvGrad",
        [
            tensor([1, 1, 2], data=[0, 4]),
            tensor([2, 1, 1], data=[2, 1]),
            tensor([1, 2, 2], strides=[0, 1, 0], data=[-1, -1, "-inf", "-inf"]),
        ],
    ),
    ("rows.SoftmaxClampedExp", rows("f32", [1, "-inf"])),
    ("rows.SoftmaxGradClampedExp", rows("f32", [1, "-inf"], [1, 3])),
    ("rows.SoftmaxRoundsEachStep", rows("f16", [4.00390625, 0.0019, -5.3])),
    ("rows.LayerNormAffine", rows("f32", [1, 2], ["inf", 1])),
    (
        "attention.AttentionClampedExp",
        [*heads("f32", 1, [1], [1, 1], [0, 9]), tensor([2], "bool", data=[1, 0])],
    ),
    ("rows.RmsNormScaleFirst", rows("f32", [2e-34], [4e-9])),
    ("rows.LayerNormGradTimesLength", rows("f32", [-1, 1, -1, -1, -1], [1, -1, -1, -1, -8.5e37])),
    (
        "rows.RmsNormGradFromOutput",
        rows(
            "f16",
            [1, 1, -1, 1, -1, -1, 0.546875, -1.390625, -1.375],
            [0.453125, -0.875, -0.046875, 1, -1, 1, 1, 1, 0],
        ),
    ),
]


@pytest.mark.parametrize("name, inputs", HARD_CALLS)
def test_a_correct_kernel_passes_its_hardest_call(examiner, opjury, name, inputs):
    case = {"op": CORRECT[f"correct.{name}"].OP, "inputs": inputs}
    path = opjury.folder / opjury.write("case.json", case)
    assert not examiner.diverges(f"correct.{name}", ["replay", path, "--oracle", "naive"])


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
