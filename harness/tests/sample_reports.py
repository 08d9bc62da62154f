"""Reports for the tests of their rendered forms."""

import json
import os
import subprocess
from pathlib import Path

FORMAT_1 = Path(__file__).with_name("saved") / "format-1"
FIRST = json.loads((FORMAT_1 / "report.json").read_text())["findings"][0]

# Markup of every form, and how it reads once its control characters are spelled out.
AWKWARD = (
    "</script><img src=x onerror=\"document.title='run'\"> ]]> &amp; --> </details> "
    "| \\| `` ``` @octocat #1 [link](https://example.invalid) **b** é {} "
)
AWKWARD_BYTES = AWKWARD + "\x00\x1b\r\uffff"
AWKWARD_SHOWN = AWKWARD + "\\x00\\x1b\\x0d\ufffd"


def tally(passed=0, failed=0, unsupported=0):
    return {"passed": passed, "failed": failed, "unsupported": unsupported}


def target(name, **more):
    return {"name": name, "role": "target", "precision": "strict", **tally(9, 1), **more}


def finding(number, **more):
    return {**FIRST, "id": f"{number:08x}", "count": 1, **more}


def report(findings=(), **more):
    return {
        "format": 1,
        "summary": tally(9, len(findings)),
        "complete": True,
        "command": "opjury fuzz",
        "findings": list(findings),
        "targets": [target("planted.py")],
        **more,
    }


def report_saying(text, number=1):
    """A report with `text` wherever a user or a target can put some."""
    excerpt = {"shape": [1], "origin": [0], "extent": [1], "heat": [1]}
    diagnosis = {
        **dict.fromkeys(["where", "only_with", "precision", "call"], text),
        "excerpt": {**excerpt, "expected": ["<b>1</b>"], "actual": ["<img src=x>"]},
    }
    names = ["target", "variant", "setup", "call", "message", "source", "replay", "stands_alone"]
    fields = {**dict.fromkeys(names, text), "oracles": {text: text}, "earlier_calls": [text]}
    matrix = {text: {"f32": tally(1, 1), text: tally(1)}}
    return report(
        [finding(i, **fields, diagnosis=diagnosis) for i in range(number)],
        command=text,
        errors=[text] * number,
        warnings=[text] * number,
        no_longer_failing=[
            {**finding(number + i, **fields), "reason": text} for i in range(number)
        ],
        targets=[target(text, version=text, unsupported_reasons={text: 1}, matrix=matrix)],
        benchmarks=[{"name": text, "op": "conv", "seconds": {text: 0.1}}] * number,
        coverage={text: {"features": [text, text], "counts": [[1], [0, 1]]}},
        stage_seconds={text: 1},
    )


def render(opjury, document, *arguments, status):
    """The folder that holds the three forms of a report."""
    path = document if isinstance(document, Path) else opjury.write("given.json", document)
    opjury("report", path, "--out", "forms", *arguments, status=status)
    return opjury.folder / "forms"


def run_with_broken_utf8(opjury):
    """The folder of a real run. No JSON file can bring such bytes, but a file's name can."""
    name = os.fsdecode(b"k\xff<i>.py")
    opjury.write(name, 'OPS = ["conv"]\nDTYPES = ["f32"]\ndef run(*_):\n    raise ValueError\n')
    words = opjury.words("fuzz", "--target", name, "--oracle", "naive", "--seed", 1, "--cases", 5)
    assert subprocess.run(words, cwd=opjury.folder, capture_output=True).returncode == 1
    return opjury.folder / "opjury-out"
