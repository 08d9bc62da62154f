"""The saved findings of the checks in examples/real_kernels still suit their kernels."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
CASES = sorted(ROOT.glob("corpus/findings/checks/*.json"))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_a_case_is_judged_whether_or_not_its_fault_has_been_fixed(monkeypatch, path):
    monkeypatch.delenv("TRITON_INTERPRET", raising=False)
    kind, *_, kernel = json.loads(path.read_text())["source"].split()
    words = [os.environ["OPJURY"], "replay", path, "--target", ROOT / kernel, "--jobs", "1"]
    words += ["--python", sys.executable, "--format", "json"]
    report = json.loads(subprocess.run(words, capture_output=True).stdout)
    assert report["summary"]["passed"] + report["summary"]["failed"] == 1
    assert {finding["kind"] for finding in report["findings"]} <= {kind, "wrong_value"}
