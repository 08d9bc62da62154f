"""Targets that hide a broken kernel behind declines and rejections. None gets a green run."""

from xml.etree import ElementTree

import pytest
from conftest import tensor

HEAD = """
import numpy as np
OPS, DTYPES, VALIDATES = ["gemm", "abs"], ["f32"], False
def right(op, inputs):
    a, b = inputs[0], inputs[-1]
    return [np.abs(a) if op == "abs" else np.asarray(a @ b)]
def decline():
    raise NotImplementedError("extension <not> built")
"""
RUN = "def run(op, attrs, inputs):\n    "
VARIANTS = "VARIANTS = ['plain', 'fast']\ndef run(op, attrs, inputs, variant):\n    "
INFER = """
OPS = ["abs"]
def infer(op, attrs, inputs):
    return [{"dtype": "f32", "shape": inputs[0]["shape"]}]
"""
MOSTLY_DECLINES = RUN + "return right(op, inputs) if inputs[0].size < 4 else decline()"

NOTHING_JUDGED = {
    "always declines": RUN + "decline()",
    "only empty outputs": RUN + "return decline() if inputs[0].size else right(op, inputs)",
    "only inference": RUN + "decline()" + INFER,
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
    options = ["--op", "abs", "--oracle", "naive", "--out", "out"]
    result = opjury(*command, *targets, *options, status=2)
    assert "mine.py" in result.stderr and "extension <not> built" in result.stderr
    assert opjury.report("out")["findings"] == []
    assert "mine.py" in opjury("report", "out", status=2).stderr


def test_a_variant_that_suits_other_calls_is_no_error(opjury):
    body = VARIANTS + "return decline() if variant == 'fast' and op == 'abs' else right(op, inputs)"
    report = opjury.fuzz(target(opjury, body), "--op", "abs", status=0)
    assert report["targets"][0]["idle_variants"] == ["fast"]
    assert "'fast'" in report["not_judged"][0]
    runs = counts_of(report, "abs")["runs"]
    assert runs["plain"]["passed"] > 300 and list(runs["fast"]["skipped"]) == ["declined"]


def test_a_saved_case_that_is_declined_is_not_green(opjury):
    case = opjury.write("case.json", {"op": "abs", "inputs": [tensor([8])]})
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


@pytest.mark.parametrize(
    ("declined", "notice"),
    [("inputs[0].size > 2", "was judged on only"), ("op == 'gemm'", "took no call of gemm")],
)
def test_a_variant_that_mostly_declines_is_no_plain_pass(opjury, declined, notice):
    body = f"return decline() if variant == 'fast' and {declined} else right(op, inputs)"
    mine = target(opjury, VARIANTS + body)
    assert f"'fast' of mine.py {notice}" in "".join(opjury.fuzz(mine, status=0)["not_judged"])
    opjury.fuzz(mine, "--min-judged", "0.9", status=2)


def test_a_kernel_under_another_name_is_no_plain_pass(opjury):
    report = opjury.fuzz(target(opjury, INFER + "def forward(x): return x"), status=0)
    assert "only its shapes were judged" in report["not_judged"][0]


def test_an_operator_that_is_always_declined_is_named(opjury):
    body = RUN + "return decline() if op == 'gemm' else right(op, inputs)"
    report = opjury.fuzz(target(opjury, body), status=0)
    assert any("declares gemm" in notice for notice in report["not_judged"])


def test_counts_tell_inference_from_runs_and_add_up_over_shards(opjury):
    mine = target(opjury, MOSTLY_DECLINES + INFER)
    whole = counts_of(opjury.fuzz(mine, status=0), "abs")
    (runs,) = whole["runs"].values()
    assert whole["inference"]["passed"] > runs["passed"] == whole["judged"] > 0
    assert runs["skipped"]["declined"] > 0 and runs["weak"] > 0
    assert runs["passed"] <= runs["judged_elements"] <= 3 * runs["passed"]
    for shard in (1, 2):
        options = ["--seed", 1, "--cases", 600, "--shard", f"{shard}/2", "--out", f"in/{shard}"]
        opjury("fuzz", "--target", mine, "--oracle", "naive", *options)
    opjury("report", "in", "--out", "merged")
    assert counts_of(opjury.report("merged"), "abs") == whole


def test_a_decline_does_not_hide_a_write_to_an_input(opjury):
    body = RUN + (
        "if inputs[0].size < 4: return right(op, inputs)\n    inputs[0][...] = 7\n    decline()"
    )
    assert opjury.finding(target(opjury, body), "--op", "abs")["kind"] == "input_modified"


VALIDATING = (
    "OPS, VALIDATES = ['gemm'], True\n"
    + RUN
    + """ranks = [x.ndim for x in inputs]
    if attrs or ranks != [2, 2] or inputs[0].dtype != inputs[1].dtype: raise TypeError()
    if inputs[0].shape[1] != inputs[1].shape[0]: raise %s("K differs")
    from opjury_worker.rewriting import note_rewriting
    if not inputs[0].flags.c_contiguous: note_rewriting("a dense copy")
    return right(op, inputs)
"""
)


def test_a_slip_is_no_rejection(opjury):
    finding = opjury.finding(target(opjury, VALIDATING % "ValueEror"))
    assert finding["kind"] == "crash" and "NameError" in finding["message"]


def test_exceptions_and_rewritten_calls_are_counted(opjury):
    report = opjury.fuzz(target(opjury, VALIDATING % "ValueError"), status=0)
    mine = report["targets"][0]
    (runs,) = mine["operators"]["gemm"]["runs"].values()
    assert set(mine["exceptions"]) == {"TypeError", "ValueError"}
    assert sum(mine["exceptions"].values()) == runs["rejected"]
    assert mine["rewritings"] == {"a dense copy": runs["rewritten"]}


def test_a_declined_operator_is_not_a_fixed_one(opjury):
    body = RUN + "return right(op, inputs) if op == 'gemm' else "
    wrong = opjury.finding(target(opjury, body + "[np.array(inputs[0])]"))
    (opjury.folder / "opjury-out").rename(opjury.folder / "before")
    opjury.fuzz(target(opjury, body + "decline()"), status=0)
    opjury("report", "opjury-out", "--baseline", "before", "--out", "compared")
    (untried,) = opjury.report("compared")["comparison"]["not_retried"]
    assert untried["id"] == wrong["id"]
