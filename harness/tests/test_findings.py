"""The real faults that corpus/findings keeps."""

import json
import re
from pathlib import Path

import pytest
from conftest import ROOT, tensor

FINDINGS = ROOT / "corpus/findings"
# The CPU flag behind each cap that a kept case runs under.
FLAGS = {"sse41": "sse4_1", "avx512_core": "avx512bw", "avx512_core_bf16": "avx512_bf16"}


def cases_in(*paths):
    return [json.loads(line) for path in paths for line in path.read_text().splitlines()]


def test_opjurys_own_kernels_pass_them_all(opjury):
    opjury("replay", FINDINGS, "--target", "cpu", "--oracle", "naive", "--out", "out")
    assert opjury.report("out")["summary"]["passed"] == len(cases_in(*FINDINGS.iterdir()))


def test_the_manual_lists_exactly_these():
    labels = {case["name"].partition(":")[0] for case in cases_in(*FINDINGS.iterdir())}
    page = (ROOT / "docs/findings.md").read_text()
    assert set(re.findall(r"^\| ([A-Z]\d+) \|", page, re.MULTILINE)) == labels


def test_onednn_still_fails_those_of_its_version(opjury):
    sound = opjury.write("sound.json", {"op": "abs", "inputs": [tensor([1])]})
    opjury("replay", sound, "--target", "onednn", "--out", "out")
    version = opjury.report("out")["targets"][0]["version"]
    flags = Path("/proc/cpuinfo").read_text().split()
    cases = [
        case
        for case in cases_in(*FINDINGS.glob("onednn-*"))
        if case["source"].endswith(f"oneDNN {version}")
        and FLAGS.get(cap := case["execution"]["setup"], cap) in flags
    ]
    if not cases:
        pytest.skip(f"no faults are kept for oneDNN {version} on this CPU")
    kept = opjury.write("kept.jsonl", "".join(json.dumps(case) + "\n" for case in cases))
    opjury("replay", kept, "--target", "onednn", "--out", "out", status=1)
    assert opjury.report("out")["summary"]["failed"] == len(cases)
