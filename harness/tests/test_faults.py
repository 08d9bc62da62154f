"""Planted faults are found, shrunk, reported once and reproduced."""

import pytest
from conftest import TARGETS

PLANTED = TARGETS / "planted.py"


@pytest.mark.parametrize(
    "fault, kind, call",
    [
        ("dilation", "wrong_value", "conv[dilations=2] f32[1,1,3] f32[1,1,2]"),
        ("same_lower", "wrong_value", "conv[auto_pad=SAME_LOWER] f32[1,1,1] f32[1,1,2]"),
        ("channel_tail", "wrong_value", "conv f32[1,9,1] f32[1,9,1]"),
        ("group_bias", "wrong_value", "conv[group=2] f32[1,2,1] f32[2,1,1] f32[2]"),
        ("tf32", "wrong_value", "conv f32[1,1,1] f32[1,1,1]"),
        ("dtype", "wrong_shape", "conv f32[1,1,1] f32[1,1,1]"),
        (
            "last_window",
            "wrong_shape",
            "max_pool[ceil_mode=true kernel_shape=1 pads=0,1] f32[1,1,1]",
        ),
        ("zero_padding", "wrong_value", "max_pool[kernel_shape=2 pads=0,1] f32[1,1,1]"),
        ("nan", "wrong_value", "max_pool[kernel_shape=2] f32[1,1,2]"),
        ("narrow_sum", "wrong_value", "avg_pool[kernel_shape=3] f16[1,1,3]"),
        (
            "overhang",
            "wrong_value",
            "avg_pool[ceil_mode=true count_include_pad=true kernel_shape=2 strides=2] f32[1,1,1]",
        ),
        ("negative_axis", "rejected_valid", "concat[axis=-1] f32[1]"),
        ("unwritten", "unwritten_output", "concat[axis=0] f32[21]"),
        ("scribble", "input_modified", "concat[axis=0] f32[1] f32[1]"),
    ],
)
def test_one_fault_is_one_small_finding(opjury, fault, kind, call):
    op = call.replace("[", " ").split()[0]
    finding = opjury.finding(PLANTED, "--op", op, FAULTS=fault)
    assert (finding["kind"], finding["call"]) == (kind, call)
    assert finding["count"] == opjury.report()["summary"]["failed"] > 1
    for command in (finding["replay"], finding["regenerate"]):
        replayed = opjury.shell(command, FAULTS=fault)
        assert replayed.returncode == 1 and f"{kind} in {op}" in replayed.stdout
        assert opjury.shell(command).returncode == 0


def test_correct_kernels_give_no_finding_however_they_print(opjury):
    summary = opjury.fuzz(PLANTED, cases=2500, status=0, FAULTS="print")["summary"]
    assert summary["passed"] > 2000


def test_several_faults_in_one_operator_are_told_apart(opjury):
    report = opjury.fuzz(PLANTED, "--op", "conv", FAULTS="dilation,group_bias,channel_tail,batch")
    assert {", ".join(finding["needs"]) for finding in report["findings"]} == {
        "dilations, kernel > 1",
        "bias, group",
        "channels > 1",
        "batch > 1",
    }


def test_findings_do_not_depend_on_the_jobs_and_ids_not_on_the_seed(opjury):
    def findings(*arguments):
        faults = "dilation,nan,negative_axis"
        options = ["--cases", 1300, "--oracle", "naive", "--target", PLANTED]
        opjury("fuzz", *options, *arguments, status=1, FAULTS=faults)
        return opjury.report()["findings"]

    alone = findings("--seed", 1, "--jobs", 1)
    assert findings("--seed", 1, "--jobs", 5) == alone
    assert {f["id"] for f in findings("--seed", 2)} == {f["id"] for f in alone}


def test_a_finding_says_where_by_how_much_and_who_stands_alone(opjury):
    arguments = ["--target", PLANTED, "--op", "conv", "--seed", 1, "--fail-fast"]
    printed = opjury("fuzz", *arguments, status=1, FAULTS="dilation").stdout
    (finding,) = opjury.report()["findings"]
    x, w = (operand["data"] for operand in finding["case"]["inputs"])
    expected, actual = x[0] * w[0] + x[2] * w[1], x[0] * w[0] + x[1] * w[1]
    assert f"output 0 at [0,0,0]: expected {expected}, got {actual}" in printed
    assert f"  inputs   {x}; {w}\n" in printed
    assert finding["call"] in printed and finding["replay"] in printed
    assert finding["case"]["expect"]["outputs"][0]["data"] == [expected]
    assert finding["oracles"]["onednn"] == "agrees with naive"
    assert finding["stands_alone"] == str(PLANTED)
    assert opjury.report()["summary"]["failed"] == 1


def test_two_targets_that_agree_outvote_the_naive_oracle(opjury):
    twin = opjury.write("twin/planted.py", PLANTED.read_text())
    report = opjury.fuzz(PLANTED, "--target", twin, "--op", "conv", cases=30, FAULTS="dilation")
    assert [finding["stands_alone"] for finding in report["findings"]] == ["naive", "naive"]
    assert len({finding["id"] for finding in report["findings"]}) == 2


def test_a_crash_in_python_names_its_line(opjury):
    finding = opjury.finding(PLANTED, "--op", "concat", "--fail-fast", FAULTS="crash")
    assert (finding["kind"], finding["call"]) == ("crash", "concat[axis=0]" + 3 * " f32[1]")
    assert "planted.py" in finding["message"]


def test_a_layout_fault_is_one_finding_whichever_axis_shows_it(opjury):
    finding = opjury.finding(PLANTED, "--op", "conv", FAULTS="weight_strides")
    assert "strided input" in finding["needs"]
