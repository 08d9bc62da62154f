"""A worker runs many variants for one request. Each is still judged, and blamed, on its own."""

from pathlib import Path

import pytest
from conftest import OPJURY, tensor

PLUGIN = Path(OPJURY).parents[1] / "plugins/libvariants_plugin.so"
CASE = {"op": "abs", "inputs": [tensor([5])]}
WITH_OUT = {**CASE, "out": [{"strides": [2]}]}
LARGE = {"op": "abs", "inputs": [tensor([2], strides=[400_000])]}


def replay(opjury, case, *more, **keywords):
    options = ["--target", PLUGIN, "--oracle", "naive", "--out", "out", *more]
    return opjury("replay", opjury.write("case.json", case), *options, **keywords)


@pytest.mark.parametrize("case", [CASE, WITH_OUT, LARGE], ids=["plain", "out", "large"])
@pytest.mark.parametrize("culprit", ["a", "c", "e"])
@pytest.mark.parametrize(
    "fault, kind",
    [
        ("value", "wrong_value"),
        ("idle", "unwritten_output"),
        ("margin", "out_of_bounds"),
        ("input", "input_modified"),
        ("reject", "rejected_valid"),
        ("abort", "crash"),
    ],
)
def test_the_faulty_variant_is_named(opjury, case, culprit, fault, kind):
    replay(opjury, case, status=1, FAULT=fault, CULPRIT=culprit)
    (finding,) = opjury.report("out")["findings"]
    assert (finding["kind"], finding["variant"]) == (kind, culprit)
    assert not finding.get("in_inference")


def test_a_crash_in_inference_is_no_variants(opjury):
    replay(opjury, CASE, status=1, CULPRIT="inference")
    (finding,) = opjury.report("out")["findings"]
    assert finding["in_inference"] and not finding.get("variant")


@pytest.mark.parametrize("fault", ["none", "slow"])
def test_each_variant_runs_once_with_a_timeout_of_its_own(opjury, fault):
    result = replay(opjury, WITH_OUT, "--show-output", "--timeout", "1s", FAULT=fault, CULPRIT="c")
    assert [line[4:] for line in result.stderr.splitlines() if line[:4] == "ran "] == list("abcde")
    assert opjury.report("out")["summary"]["passed"] == 1


def test_a_variant_that_always_declines_is_named_and_the_others_still_run(opjury):
    result = replay(opjury, WITH_OUT, "--show-output", status=2, FAULT="decline", CULPRIT="c")
    ran = [line[4:] for line in result.stderr.splitlines() if line[:4] == "ran "]
    assert ran[:5] == list("abcde") and "the variant 'c'" in result.stderr


def test_comparing_variants_takes_none_of_the_targets_memory(opjury):
    case = {"op": "abs", "inputs": [tensor([100_000], strides=[200])]}
    replay(opjury, case, "--memory-limit", "64M")
    assert opjury.report("out")["summary"]["passed"] == 1


@pytest.mark.parametrize("form, is_absent", [("amx_model", False), ("amx9", True)])
def test_a_replay_warns_of_a_variant_that_this_cpu_lacks(opjury, form, is_absent):
    execution = {"variant": f"flush_to_zero on {form}"}
    case = {"op": "gemm", "inputs": [tensor([2, 2], "bf16")] * 2, "execution": execution}
    result = opjury("replay", opjury.write("case.json", case))
    assert (f"{form}', which did not run here" in result.stderr) == is_absent
