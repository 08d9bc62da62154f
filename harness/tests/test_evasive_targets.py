"""Targets that hide a broken kernel behind declines and rejections. None gets a green run."""

from xml.etree import ElementTree

import pytest
from conftest import tensor

HEAD = """
import numpy as np
OPS, DTYPES, VALIDATES = ["relu", "abs"], ["f32"], False
def right(op, inputs):
    return [np.maximum(inputs[0], np.float32(0)) if op == "relu" else np.abs(inputs[0])]
def decline():
    raise NotImplementedError("extension <not> built")
"""
RUN = "def run(op, attrs, inputs):\n    "
VARIANTS = "VARIANTS = ['plain', 'fast']\ndef run(op, attrs, inputs, variant):\n    "
MOSTLY_DECLINES = RUN + "return right(op, inputs) if inputs[0].size < 4 else decline()"

NOTHING_JUDGED = {
    "always declines": RUN + "decline()",
    "only empty outputs": RUN + "return decline() if inputs[0].size else right(op, inputs)",
    "only inference": RUN + "decline()\ndef infer(op, attrs, inputs):\n    return [inputs[0]]",
    "only rejections": (
        "VALIDATES = True\n" + RUN + "if len(inputs) != 1 or attrs: raise ValueError('no')\n"
        "    decline()"
    ),
    "a variant declines": VARIANTS + "return decline() if variant == 'fast' else right(op, inputs)",
    "a variant takes only empty inputs": (
        VARIANTS + "return decline() if variant == 'fast' and inputs[0].size else right(op, inputs)"
    ),
}


def target(opjury, body, name="mine.py"):
    return opjury.write(name, HEAD + body)


def counts_of(report, op):
    return report["targets"][0]["operators"][op]


@pytest.mark.parametrize("body", NOTHING_JUDGED.values(), ids=NOTHING_JUDGED)
@pytest.mark.parametrize("command", [["fuzz", "--seed", 1, "--cases", 400], ["conform"]])
def test_a_target_or_variant_without_substance_is_an_error_beside_a_sound_target(
    opjury, body, command
):
    targets = ["--target", "cpu", "--target", target(opjury, body)]
    options = ["--op", "relu", "--oracle", "naive", "--out", "out"]
    result = opjury(*command, *targets, *options, status=2)
    assert "mine.py" in result.stderr and "extension <not> built" in result.stderr
    assert opjury.report("out")["findings"] == []
    assert "mine.py" in opjury("report", "out", status=2).stderr


def test_a_variant_that_suits_other_calls_is_no_error(opjury):
    body = VARIANTS + "return decline() if variant == 'fast' and op == 'relu' else right(op, inputs)"
    report = opjury.fuzz(target(opjury, body), "--op", "relu", status=0)
    assert report["targets"][0]["idle_variants"] == ["fast"]
    assert "'fast'" in report["not_judged"][0]
    runs = counts_of(report, "relu")["runs"]
    assert runs["plain"]["passed"] > 300 and list(runs["fast"]["skipped"]) == ["declined"]


def test_a_saved_case_that_is_declined_is_not_green(opjury):
    case = opjury.write("case.json", {"op": "relu", "inputs": [tensor([8])]})
    body = NOTHING_JUDGED["only inference"]
    opjury("replay", case, "--target", "cpu", "--target", target(opjury, body), status=2)


def test_every_form_starts_with_what_was_declined(opjury):
    mine = target(opjury, MOSTLY_DECLINES)
    result = opjury("conform", "--target", mine, "--oracle", "naive", "--out", "out")
    assert "mine.py was judged on only" in result.stdout.splitlines()[0]
    assert "extension <not> built" in opjury.report("out")["not_judged"][0]
    folder = opjury.folder / "out"
    markdown = (folder / "summary.md").read_text()
    assert "much was not judged" in markdown.splitlines()[0]
    assert "extension <not> built" in markdown
    page = (folder / "report.html").read_text()
    assert "much was not judged" in page and "<not>" not in page
    assert page.index("extension &lt;not&gt; built") < page.index('id="conformance"')
    first = ElementTree.parse(folder / "junit.xml").find(".//testcase")
    assert "judged on only" in first.find("skipped").get("message")


def test_min_judged_makes_declines_a_failure(opjury):
    mine = target(opjury, MOSTLY_DECLINES)
    report = opjury.fuzz(mine, "--min-judged", "0.9", status=2)
    assert "--min-judged asks for 90%" in report["not_judged"][0]
    opjury("report", "opjury-out", status=2)
    opjury.fuzz(mine, "--min-judged", "1%", status=0)
    opjury.fuzz(target(opjury, RUN + "return right(op, inputs)"), "--min-judged", "1", status=0)
    assert "--min-judged" in opjury("fuzz", "--min-judged", "90", status=2).stderr


def test_an_operator_that_is_always_declined_is_named(opjury):
    body = RUN + "return decline() if op == 'abs' else right(op, inputs)"
    report = opjury.fuzz(target(opjury, body), status=0)
    assert any("declares abs" in notice for notice in report["not_judged"])


def test_counts_tell_inference_from_runs_and_add_up_over_shards(opjury):
    mine = target(opjury, MOSTLY_DECLINES + "\ndef infer(op, attrs, inputs): return [inputs[0]]")
    whole = counts_of(opjury.fuzz(mine, status=0), "relu")
    (runs,) = whole["runs"].values()
    assert whole["inference"]["passed"] > runs["passed"] == whole["judged"] > 0
    assert runs["skipped"]["declined"] > 0 and runs["empty"] > 0
    assert runs["passed"] <= runs["judged_elements"] <= 3 * runs["passed"]
    for shard in (1, 2):
        options = ["--seed", 1, "--cases", 600, "--shard", f"{shard}/2", "--out", f"in/{shard}"]
        opjury("fuzz", "--target", mine, "--oracle", "naive", *options)
    opjury("report", "in", "--out", "merged")
    assert counts_of(opjury.report("merged"), "relu") == whole


def test_a_decline_does_not_hide_a_write_to_an_input(opjury):
    body = RUN + (
        "if inputs[0].size < 4: return right(op, inputs)\n"
        "    inputs[0][...] = 7\n"
        "    decline()"
    )
    assert opjury.finding(target(opjury, body), "--op", "abs")["kind"] == "input_modified"
