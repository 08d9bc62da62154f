"""junit.xml by an XML parser, and summary.md by the Markdown parser that GitHub uses."""

import html
import re
from xml.etree import ElementTree

import cmarkgfm
import pytest
from sample_reports import (
    AWKWARD,
    AWKWARD_BYTES,
    AWKWARD_SHOWN,
    FORMAT_1,
    finding,
    render,
    report,
    report_saying,
    run_with_broken_utf8,
    tally,
    target,
)


def junit_outcomes(folder):
    """Each test's outcome by its class and name, once the counts are seen to add up."""
    root = ElementTree.parse(folder / "junit.xml").getroot()
    elements = {"tests": "testcase", "failures": "failure", "errors": "error"}
    for node in [root, *root]:
        for count, element in elements.items():
            assert int(node.get(count)) == len(node.findall(f".//{element}"))
    for suite in root:
        assert int(suite.get("skipped")) == len(suite.findall(".//skipped"))
    tests = root.findall("testsuite/testcase")
    outcomes = {
        f"{t.get('classname')} {t.get('name')}": t[0].tag if len(t) else "pass" for t in tests
    }
    assert len(outcomes) == len(tests), "GitLab would drop a test whose name repeats"
    return outcomes


def summary(folder):
    return (folder / "summary.md").read_text()


def summary_as_html(folder):
    keep_html = cmarkgfm.cmark.Options.CMARK_OPT_UNSAFE
    return cmarkgfm.github_flavored_markdown_to_html(summary(folder), options=keep_html)


def test_only_a_new_finding_fails(opjury):
    findings = [
        finding(1, known="the driver's fault"),
        finding(2, target="onednn", against_oracle=True),
        finding(3),
    ]
    cured = {**finding(4), "reason": "old"}
    folder = render(opjury, report(findings, no_longer_failing=[cured]), status=1)
    assert junit_outcomes(folder) == {
        "planted.py.cases cases without a finding": "pass",
        "planted.py.conv wrong_value 00000001": "skipped",
        "onednn.conv wrong_value 00000002": "skipped",
        "planted.py.conv wrong_value 00000003": "failure",
        "planted.py.conv wrong_value 00000004": "pass",
    }
    junit = ElementTree.parse(folder / "junit.xml")
    assert (
        "replay forms/findings/00000003.json --target planted.py" in junit.find(".//failure").text
    )
    assert "known: the driver's fault" in [s.get("message") for s in junit.iter("skipped")]
    text = summary(folder)
    assert text.startswith("## ❌ Failed: 1 new finding, 1 known, 1 against an oracle\n")
    assert text.index("00000003") < text.index("00000001") < text.index("no longer failing")


@pytest.mark.parametrize(
    ("document", "status", "headline"),
    [
        (report(), 0, "Passed: no new findings"),
        (report([finding(1, known="accepted")]), 0, "Passed: no new findings, 1 known"),
        (report(errors=["a.json:1: bad", "a.json:1: bad"]), 2, "2 errors; no new findings"),
        (report(summary=tally(1, 2)), 1, "Failed: 2 failing cases without a finding"),
        (report(summary=tally(unsupported=5)), 2, "Error: no case was judged"),
    ],
)
def test_the_verdict_agrees_with_the_exit_status(opjury, document, status, headline):
    folder = render(opjury, document, status=status)
    assert summary(folder).splitlines()[0].endswith(headline)
    outcomes = set(junit_outcomes(folder).values())
    assert outcomes - {"pass", "skipped"} == [set(), {"failure"}, {"error"}][status]


def test_the_matrix_has_a_test_for_each_cell_that_no_finding_stands_for(opjury):
    matrix = {
        "conv": {"f32": tally(3, 1), "f64": tally(4), "f16": tally(0, 0, 2), "bias": tally(1)}
    }
    folder = render(
        opjury, report([finding(1)], targets=[target("planted.py", matrix=matrix)]), status=1
    )
    assert junit_outcomes(folder) == {
        "planted.py.conv f64": "pass",
        "planted.py.conv f16": "skipped",
        "planted.py.conv wrong_value 00000001": "failure",
    }
    assert "| `conv` | ✓ 4 | **✗ 1/4** | – |" in summary(folder)


def test_users_text_stays_text_in_junit(opjury):
    folder = render(opjury, report_saying(AWKWARD_BYTES), status=2)
    assert f"{AWKWARD_SHOWN}.conv wrong_value 00000000" in junit_outcomes(folder)
    assert ElementTree.parse(folder / "junit.xml").find(".//error").text == AWKWARD_SHOWN


@pytest.mark.parametrize("text", [AWKWARD_BYTES, "a\n\n```\n# @b <i>\n| c |", "`", "\\", "\\|"])
def test_users_text_stays_code_in_markdown(opjury, text):
    def outside_code(words):
        page = summary_as_html(render(opjury, report_saying(words), status=2))
        return re.sub(r"<code.*?</code>", "CODE", page, flags=re.DOTALL), page

    plain, _ = outside_code("word")
    awkward, page = outside_code(text)
    assert awkward == plain
    if text == AWKWARD_BYTES:
        assert f"<td><code>{AWKWARD}" in html.unescape(page)


@pytest.mark.parametrize(
    ("text", "number"),
    [("word", 1000), ("`" * 3000, 12), ("é\n" * 2000, 12)],
    ids=["many", "fences", "lines"],
)
def test_markdown_fits_a_comment_and_says_what_it_left_out(opjury, text, number):
    folder = render(opjury, report_saying(text, number), status=2)
    assert len((folder / "summary.md").read_bytes()) < 64000
    page = summary_as_html(folder)
    rows = page.count("<strong>new</strong>")
    left_out = re.search(r"Left out: ([\d,]+) more finding", page.split("<h3>Known")[0])
    assert 0 < rows == number - (int(left_out[1].replace(",", "")) if left_out else 0)
    assert page.count("<details>") == page.count("</details>")
    assert "<summary>This run</summary>" in page


def test_a_run_writes_valid_utf8_whatever_a_target_is_called(opjury):
    folder = run_with_broken_utf8(opjury)
    assert any(name.startswith("k\ufffd<i>.py.conv") for name in junit_outcomes(folder))
    assert "`k\ufffd<i>.py`" in summary(folder)
    assert "k\ufffd&lt;i&gt;.py" in (folder / "report.html").read_text()


def test_a_report_of_format_1_renders(opjury):
    folder = render(opjury, FORMAT_1 / "report.json", status=1)
    assert list(junit_outcomes(folder).values()).count("failure") == 4
    assert all(path.stem in summary(folder) for path in (FORMAT_1 / "findings").iterdir())
