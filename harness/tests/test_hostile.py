"""Faults of state, chance and size, and what a finding's diagnosis says."""

import json

import pytest
from chance import BY_CHANCE
from conftest import ROOT, tensor

PLANTED = ROOT / "tools/detection/target.py"
ABS = """
import time
import numpy as np
OPS, DTYPES, VALIDATES = ["abs"], ["{dtype}"], False
calls = []
def run(op, attrs, inputs):
    (x,) = inputs
    calls.append(x.shape)
    y = np.abs(x)
    {fault}
    return [y]
"""


def abs_target(opjury, fault, dtype="f32"):
    return opjury.write("kernel.py", BY_CHANCE + ABS.format(fault=fault, dtype=dtype))


def planted_finding(opjury, name):
    """The first finding against a planted fault, once its replay command has failed too."""
    kernel = {"OPJURY_KERNEL": f"faults.{name}"}
    finding = opjury.finding(PLANTED, "--fail-fast", cases=20000, **kernel)
    assert opjury.shell(finding["replay"], **kernel).returncode == 1
    assert opjury.shell(finding["replay"], **kernel, OPJURY_UNFAULTED="1").returncode == 0
    return finding


def test_a_stale_plan_is_reported_with_the_one_call_that_it_needs(opjury):
    finding = planted_finding(opjury, "state.ConvPlanKeyOmitsDilations")
    (earlier,) = finding["case"]["execution"]["history"]
    shapes = [[x["shape"] for x in call["inputs"]] for call in (earlier, finding["case"])]
    assert shapes[0] == shapes[1] and max(map(max, shapes[0])) <= 4
    assert finding["needs"] == ["earlier calls"]
    assert finding["diagnosis"]["only_with"] == "an earlier call that differs in dilations"


def test_a_history_is_found_among_the_cases_that_a_worker_has_seen(opjury):
    target = abs_target(opjury, "y = y + ((7,) in calls and (9,) in calls and x.shape == (2,))")
    sizes = [7, *range(10, 50), 9, *range(50, 70), 2]
    lines = [json.dumps({"op": "abs", "inputs": [tensor([size])]}) for size in sizes]
    cases = opjury.write("cases.jsonl", "\n".join(lines))
    opjury("replay", cases, "--target", target, "--jobs", 1, "--out", "opjury-out", status=1)
    (finding,) = opjury.report()["findings"]
    assert finding["earlier_calls"] == ["abs f32[7]", "abs f32[9]"]
    assert opjury.shell(finding["replay"]).returncode == 1


def test_a_failure_from_the_nth_call_on_is_saved_as_that_many_repeats(opjury):
    target = abs_target(opjury, "y = y + (len(calls) >= 100)")
    finding = opjury.finding(target, "--fail-fast", "--jobs", 1)  # each job counts its own calls
    assert (finding["call"], finding["case"]["execution"]["repeats"]) == ("abs f32[1]", 100)
    assert opjury.shell(finding["replay"]).returncode == 1


def test_a_failure_by_chance_is_saved_with_enough_repeats_to_replay(opjury):
    finding = opjury.finding(abs_target(opjury, "y = y + by_chance(0.1)"), "--fail-fast")
    assert finding["needs"] == ["repeated calls"]
    assert [opjury.shell(finding["replay"]).returncode for _ in range(3)] == [1, 1, 1]


@pytest.mark.parametrize(
    "name, where, only_with",
    [
        ("ceil_mode.MaxPoolOverhangIsZero", "the border: the last column", "ceil_mode, a stride"),
        ("edge_values.MaxPoolChannelTailLosesNan", "the last channel", "channels >= 17"),
        ("layout.TransposeBatchStrideFromChannels", "every batch item but the first", "gapped"),
        ("tails.ConvGroupsDropBias", "everywhere", "a bias, group > 1"),
    ],
)
def test_a_diagnosis_says_where_and_only_with_what(opjury, name, where, only_with):
    diagnosis = planted_finding(opjury, name)["diagnosis"]
    assert where in diagnosis["where"] and only_with in diagnosis["only_with"]
    assert "precision" not in diagnosis
    assert max(diagnosis["excerpt"]["heat"]) > 0


@pytest.mark.parametrize(
    "name, precision",
    [
        ("GemmTf32", "tf32 inputs"),
        ("TransposeTruncatesToTf32", "tf32 inputs"),
        ("ConvWeightsRoundedToBf16", "bf16 inputs"),
        ("GemmHalfAccumulator", "an f16 accumulator"),
        ("ConcatDoubleThroughFloat", "f32 inputs"),
    ],
)
def test_a_finding_names_the_precision_that_its_errors_fit(opjury, name, precision):
    assert planted_finding(opjury, f"precision.{name}")["diagnosis"]["precision"] == precision


def test_f16_is_told_from_tf32_by_its_range(opjury):
    target = abs_target(opjury, "y = y.astype('f2').astype('f4')")
    assert opjury.finding(target, "--fail-fast")["diagnosis"]["precision"] == "f16 inputs"


@pytest.mark.parametrize(
    "seconds, status, verdict",
    [("x.size / 50", 2, "unsupported"), ("99 * (x.size == 1000)", 1, "failed")],
)
def test_a_slow_kernel_is_told_from_one_that_hangs(opjury, seconds, status, verdict):
    case = opjury.write("case.json", {"op": "abs", "inputs": [tensor([1000])]})
    target = abs_target(opjury, f"time.sleep({seconds})")
    # opjury probes with 1/32 of the timeout, which must dwarf a call's own cost on any machine.
    opjury("replay", case, "--target", target, "--timeout=8s", "--out=opjury-out", status=status)
    assert opjury.report()["summary"][verdict] == 1


def test_the_huge_tier_finds_an_offset_that_is_cut_to_32_bits(opjury):
    fault = "y = y + (sum((n - 1) * s for n, s in zip(x.shape, x.strides)) >= 4 * 2**31)"
    target = abs_target(opjury, fault)
    opjury.fuzz(target, cases=300, status=0)
    finding = opjury.finding(target, "--huge", "--fail-fast", "--op", "abs")
    ((size,), (stride,)) = (finding["case"]["inputs"][0][key] for key in ("shape", "strides"))
    assert 2**31 <= (size - 1) * stride < 2**31 + size
    assert opjury.shell(finding["replay"]).returncode == 1


@pytest.mark.parametrize("fault, status", [("pass", 0), ("y[2**16 :] = 0", 1)])
def test_a_spread_batch_is_judged_on_its_own_items(opjury, fault, status):
    case = {"op": "abs", "inputs": [tensor([3, 4099], "i8")], "execution": {"spread": 40000}}
    target = abs_target(opjury, f"assert x.shape == (80001, 4099); {fault}", "i8")
    arguments = [opjury.write("case.json", case), "--target", target, "--target", "cpu"]
    printed = opjury("replay", *arguments, status=status).stdout
    assert ("at [2,0]" in printed) == (status == 1)


def test_a_report_counts_feature_pairs_and_splits_its_time(opjury):
    opjury("fuzz", "--op", "conv", "--dtype", "f32", "--cases", 500, "--seed", 1)
    report = opjury.report()
    features, counts = (report["coverage"]["conv"][key] for key in ("features", "counts"))

    def count(*pair):
        row, column = sorted(map(features.index, pair), reverse=True)
        return counts[row][column]

    assert 0 < count("group", "dilations") < count("group", "group") < count("f32", "f32")
    assert count("f64", "group") == 0
    assert set(report["stage_seconds"]) == {"generate", "naive oracle", "compare"}
    assert all(target["seconds"] > 0 for target in report["targets"])


def test_what_numpys_einsum_does_with_a_stride_of_0_is_no_alarm(opjury):
    empty = [tensor([2, 0], strides=[0, 0]), tensor([0, 1])]
    factored = [tensor([1, 2], strides=[0, 0], data=[0.25] * 2), tensor([2, 1], data=[3e38] * 2)]
    cases = opjury.write("cases.json", [{"op": "gemm", "inputs": x} for x in (empty, factored)])
    opjury("replay", cases, "--target", PLANTED, OPJURY_KERNEL="correct.plain.Gemm")


def test_the_other_items_of_a_slightly_spread_batch_are_no_gaps(opjury):
    case = {"op": "abs", "inputs": [tensor([3, 5])], "execution": {"spread": 4}}
    opjury("replay", opjury.write("case.json", case), "--oracle", "naive", "--out", "out")
    assert opjury.report("out")["summary"]["passed"] == 1
