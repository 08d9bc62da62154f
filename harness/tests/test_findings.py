"""The real faults that corpus/findings keeps."""

import json
import re

from conftest import ROOT

FINDINGS = ROOT / "corpus/findings"


def cases_in(*paths):
    return [json.loads(line) for path in paths for line in path.read_text().splitlines()]


def test_opjurys_own_kernels_pass_them_all(opjury):
    opjury("replay", FINDINGS, "--target", "cpu", "--oracle", "naive", "--out", "out")
    assert opjury.report("out")["summary"]["passed"] == len(cases_in(*FINDINGS.iterdir()))


def test_the_manual_lists_exactly_these():
    labels = {case["name"].partition(":")[0] for case in cases_in(*FINDINGS.iterdir())}
    page = (ROOT / "docs/findings.md").read_text()
    assert set(re.findall(r"^\| ([A-Z]\d+) \|", page, re.MULTILINE)) == labels


def test_onednns_cases_reach_it_and_have_reproducers(opjury, uncapped):
    """Which of them fail depends on the CPU and on oneDNN's version."""
    paths = list(FINDINGS.glob("onednn-*"))
    opjury("replay", *paths, "--target", "onednn", "--out", "out", status=None)
    report = opjury.report("out")
    assert report["complete"] and report["summary"]["cases"] == len(cases_in(*paths))
    assert report["summary"]["passed"] + report["summary"]["failed"] > 0
    assert all("could not" in reason for reason in report["targets"][0]["unsupported_reasons"])
    for case in cases_in(*paths):
        source = opjury("export", opjury.write("case.json", case), "--target", "onednn").stdout
        assert "run(pd);" in source
