"""The real faults that corpus/findings keeps."""

import json
import re

from conftest import ROOT, needs_sse4

FINDINGS = ROOT / "corpus/findings"
PAGE = (ROOT / "docs/findings.md").read_text()


def cases_in(*paths):
    return [json.loads(line) for path in paths for line in path.read_text().splitlines()]


def labelled_rows(text):
    lines = re.findall(r"^\| ([A-Z]\d+\b.*)\|$", text, re.MULTILINE)
    return [[cell.strip() for cell in line.split("|")] for line in lines]


def faults_and_reported(text):
    rows = labelled_rows(text)
    return len(rows), sum(bool(row[-1]) for row in rows)


def test_opjurys_own_code_passes_them_all(opjury):
    paths = list(FINDINGS.glob("*.jsonl"))
    cases = cases_in(*paths)
    for target in ("cpu", "naive"):
        opjury("replay", *paths, "--target", target, "--oracle", "naive", "--out", "out")
        (judged,) = opjury.report("out")["targets"]
        # Only the core operators have kernels.
        lacking = [
            case for case in cases if f"it has no {case['op']}" in judged["unsupported_reasons"]
        ]
        assert judged["passed"] == len(cases) - len(lacking) > 0 and (
            target == "cpu" or not lacking
        )


def test_the_manual_lists_each_of_these_once():
    labels = {case["name"].partition(":")[0] for case in cases_in(*FINDINGS.rglob("*.json*"))}
    listed = [label for row in labelled_rows(PAGE) for label in row[0].split(", ")]
    listed += re.findall(r"[A-Z]\d+", PAGE.split("## Only in older releases")[1].split("##")[0])
    assert sorted(listed) == sorted(labels)


def test_the_headlines_count_the_rows_of_current_faults():
    current = PAGE.split("\n## Faults in current releases\n")[1].split("\n## ")[0]
    for section in current.split("\n### ")[1:]:
        library = section.partition("\n")[0]
        counts = re.search(rf"^\| \[{library}\].* (\d+) \| (\d+) \|$", PAGE, re.MULTILINE)
        assert counts and tuple(map(int, counts.groups())) == faults_and_reported(section)
    for text in (PAGE, (ROOT / "README.md").read_text()):
        counts = re.search(r"(\d+) distinct faults.* (\d+) \D*already", text)
        assert counts and tuple(map(int, counts.groups())) == faults_and_reported(current)


def test_onednns_cases_reach_it_and_have_reproducers(opjury, uncapped):
    """Which of them fail depends on the CPU and on oneDNN's version."""
    paths = list(FINDINGS.glob("onednn-*"))
    opjury("replay", *paths, "--target", "onednn", "--out", "out", status=None)
    report = opjury.report("out")
    assert report["complete"] and report["summary"]["cases"] == len(cases_in(*paths))
    assert report["summary"]["passed"] + report["summary"]["failed"] > 0
    reasons = report["targets"][0]["unsupported_reasons"]
    assert all("could not" in reason or "no rms_norm" in reason for reason in reasons)
    for case in cases_in(*paths):
        if f"it has no {case['op']}" not in reasons:
            result = opjury(
                "export", opjury.write("case.json", case), "--target", "onednn", status=None
            )
            assert "  run(pd" in result.stdout, result.stderr


@needs_sse4
def test_a_listed_fault_is_named_and_can_be_accepted(opjury):
    case = next(c for c in cases_in(*FINDINGS.glob("onednn-*")) if c["name"].startswith("D11:"))
    words = ["replay", opjury.write("case.json", case), "--target", "onednn", "--out", "out"]
    opjury(*words, status=1)
    assert opjury.report("out")["findings"][0]["listed_as"] == case["name"]
    opjury(*words, "--known", "shipped")
    assert {finding["known"] for finding in opjury.report("out")["findings"]} == {case["name"]}
