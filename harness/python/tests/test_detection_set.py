"""A sample of tools/references. `./dev references` runs it all."""

import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[3] / "tools/references"))

from catalogue import ENTRIES  # noqa: E402
from measure import outcome_of  # noqa: E402

BY_NAME = {entry.name: entry for entry in ENTRIES}


@pytest.mark.parametrize(
    "name",
    [
        "layer_norm_one_pass_variance",
        "softmax_masked_first_block",
        "attention_half_log_sum_exp",
        "int4_linear_minus_eight",
        "segment_sum_empty_segment_unwritten",
    ],
)
def test_a_fault_is_found(name):
    assert outcome_of(BY_NAME[name], {"cases": 200})[0] == "found"


@pytest.mark.parametrize(
    "name", ["layer_norm_welford", "attention_causal_rounded", "gated_linear_attention"]
)
def test_a_correct_kernel_passes(name):
    outcome, text = outcome_of(BY_NAME[name], {"cases": 60})
    assert outcome == "passed", text
