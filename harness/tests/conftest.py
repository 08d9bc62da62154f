import json
import os
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

ROOT = Path(__file__).resolve().parents[2]
OPJURY = os.environ.get("OPJURY", str(ROOT / "build/release/bin/opjury"))
TARGETS = Path(__file__).with_name("targets")
SCHEMA_FOLDER = Path(OPJURY).parent / "../share/opjury/schemas"
SCHEMAS = {p.name: json.loads(p.read_text()) for p in SCHEMA_FOLDER.iterdir()}
# So oneDNN runs the same code on every x86 CPU. A test of opjury's own caps takes `uncapped`.
os.environ["ONEDNN_MAX_CPU_ISA"] = "SSE41"
needs_sse4 = pytest.mark.skipif(
    " sse4_2" not in Path("/proc/cpuinfo").read_text(), reason="only x86 has caps"
)


def validate(document, kind):
    """Checks a document against its schema, with references to the others written out."""

    def inline(node, root):
        if isinstance(node, list):
            return [inline(item, root) for item in node]
        if not isinstance(node, dict):
            return node
        rest = {key: inline(value, root) for key, value in node.items() if key[0] != "$"}
        if "$ref" not in node:
            return rest
        name = node["$ref"].split("/")[-1]
        target = SCHEMAS.get(name) or root["$defs"][name]
        return {"allOf": [inline(target, SCHEMAS.get(name, root))], **rest}

    schema = SCHEMAS[f"{kind}.schema.json"]
    jsonschema.Draft202012Validator(inline(schema, schema)).validate(document)


def tensor(shape, dtype="f32", **more):
    return {"dtype": dtype, "shape": shape, **more}


class Program:
    """Runs opjury in a folder of its own. Every report that it reads is checked by the schemas."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, status=0, **environment):
        options = {"cwd": self.folder, "env": {**os.environ, **environment}, "timeout": 600}
        result = subprocess.run(self.words(*arguments), capture_output=True, text=True, **options)
        assert status in (result.returncode, None), result.stdout + result.stderr
        return result

    def words(self, command, *arguments):
        python = ["--python", sys.executable] if "--target" in arguments else []
        return [OPJURY, command, *python, *map(str, arguments)]

    def shell(self, line, **environment):
        environment = {**os.environ, **environment}
        return subprocess.run(
            line, shell=True, cwd=self.folder, env=environment, capture_output=True, text=True
        )

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content)
        path.write_bytes(text.encode())
        return name

    def report(self, out="opjury-out"):
        folder = self.folder / out
        report = json.loads((folder / "report.json").read_text())
        validate(report, "report")
        files = {p.stem: json.loads(p.read_text()) for p in (folder / "findings").iterdir()}
        assert files == {finding["id"]: finding for finding in report["findings"]}
        return report

    def fuzz(self, target, *arguments, cases=600, status=1, **environment):
        options = ["--seed", 1, "--cases", cases, "--oracle", "naive", "--target", target]
        self("fuzz", *options, *arguments, status=status, **environment)
        return self.report()

    def finding(self, target, *arguments, **keywords):
        findings = self.fuzz(target, *arguments, **keywords)["findings"]
        assert len(findings) == 1, [finding["call"] for finding in findings]
        return findings[0]


@pytest.fixture
def opjury(tmp_path):
    return Program(tmp_path)


@pytest.fixture
def uncapped(monkeypatch):
    monkeypatch.delenv("ONEDNN_MAX_CPU_ISA")
