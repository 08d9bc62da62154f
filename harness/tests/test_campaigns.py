"""Whole runs on the built-in targets, and what a run leaves behind."""

import json
import os
import pty
import signal
import subprocess
import time

import pytest
from conftest import ROOT, TARGETS, tensor, validate


def test_our_kernels_survive_a_campaign_on_every_instruction_set(opjury):
    report = opjury.fuzz("cpu", cases=40_000, status=0)
    assert report["summary"]["passed"] == 40_000 and report["complete"]
    listed = opjury("bench", "any.json", "--isa", "mmx", status=2).stderr
    assert f"which has {', '.join(report['targets'][0]['variants'])}\n" in listed


@pytest.mark.parametrize("target", ["cpu", "naive"])
def test_the_conformance_suite_passes_whole(opjury, target):
    printed = opjury("conform", "--target", target).stdout
    report = opjury.report("opjury-out/conform")
    assert report["summary"]["passed"] == report["summary"]["cases"] > 4000
    matrix = report["targets"][0]["matrix"]
    assert len(matrix) == 20 and matrix["conv"]["bf16"]["passed"] > 0
    assert "conv_transpose" in printed and "ceil_mode" in printed


def test_the_corpus_follows_the_case_schema():
    for path in (ROOT / "corpus").rglob("*.jsonl"):
        for line in path.read_text().splitlines()[::20]:
            validate(json.loads(line), "case")
    with pytest.raises(Exception, match="f33"):
        validate({"op": "abs", "inputs": [{"dtype": "f33", "shape": []}]}, "case")
    slip = {"op": "stack", "attrs": {"axis": 0, "dim": 0}, "inputs": [tensor([])]}
    validate({**slip, "expect": {"error": True}}, "case")
    with pytest.raises(Exception, match="'dim' was unexpected"):
        validate(slip, "case")


def test_shards_divide_a_run_exactly(opjury):
    def counts(*arguments):
        report = opjury.fuzz(TARGETS / "planted.py", *arguments, cases=200, FAULTS="dilation")
        return [report["summary"][key] for key in ("cases", "passed", "failed", "weak")]

    shards = [counts("--shard", f"{shard}/3") for shard in (1, 2, 3)]
    assert [sum(column) for column in zip(*shards)] == counts()


def test_a_report_gives_the_options_that_regenerate_a_case(opjury):
    planted = TARGETS / "planted.py"
    finding = opjury.finding(planted, "--op", "conv", "--dtype", "f32", FAULTS="dilation")
    replay = ["replay", "--index", finding["index"], "--target", planted, "--out=again", "--report"]
    opjury(*replay, "opjury-out/report.json", status=1, FAULTS="dilation")
    assert opjury.report("again")["findings"][0]["original_case"] == finding["original_case"]

    report = opjury.report()
    report["generator"]["version"] += 1
    assert "generator version" in opjury(*replay, opjury.write("new.json", report), status=2).stderr


def test_a_second_run_keeps_the_first_ones_findings(opjury):
    finding = opjury.finding(TARGETS / "planted.py", "--op", "conv", cases=50, FAULTS="dilation")
    second = opjury("fuzz", "--cases", 10, "--seed", 2, "--oracle", "naive")
    assert "opjury-out/previous/1" in second.stderr
    assert opjury.report("opjury-out/previous/1")["findings"] == [finding]
    assert opjury.report()["findings"] == []


@pytest.mark.parametrize("stop, status", [(signal.SIGINT, 1), (signal.SIGKILL, -9)])
def test_a_stopped_run_leaves_its_findings_and_no_workers(opjury, stop, status):
    target = opjury.write("unique.py", (TARGETS / "planted.py").read_text())
    options = ["--time", "10m", "--seed", 1, "--op", "conv", "--oracle", "naive"]
    words = opjury.words("fuzz", *options, "--target", opjury.folder / target)
    environment = {**os.environ, "FAULTS": "dilation"}
    with subprocess.Popen(words, cwd=opjury.folder, env=environment, start_new_session=True) as run:
        saved = opjury.folder / "opjury-out/report.json"
        while run.poll() is None and not (
            saved.exists() and json.loads(saved.read_text())["findings"]
        ):
            time.sleep(0.02)
        assert "writing to it" in opjury("fuzz", "--cases", 1, status=2).stderr
        os.killpg(run.pid, stop)
    assert run.returncode == status
    report = json.loads(saved.read_text())
    validate(report, "report")
    assert not report["complete"] and [f["kind"] for f in report["findings"]] == ["wrong_value"]

    def workers():
        return opjury.shell(f"grep -l '{opjury.folder}/uniqu[e]' /proc/[0-9]*/cmdline").stdout

    for _ in range(500):
        if workers():
            time.sleep(0.02)
    assert workers() == ""


def test_progress_goes_only_to_a_terminal(opjury):
    words = ["fuzz", "--cases", 5, "--seed", 1]
    assert opjury(*words).stderr == ""

    def on_a_terminal(*more):
        reader, terminal = pty.openpty()
        subprocess.run(opjury.words(*words, *more), cwd=opjury.folder, stderr=terminal, check=True)
        os.write(terminal, b"\0")
        return b"".join(iter(lambda: os.read(reader, 1), b"\0"))

    assert b" 0 of 5 cases " in on_a_terminal()
    assert b" cases " not in on_a_terminal("--show-output")


def test_what_a_release_saved_still_opens(opjury):
    saved = ROOT / "harness/tests/saved/format-1"
    for path in (saved / "report.json", saved / "findings"):
        replay = ["replay", path, "--target", TARGETS / "planted.py", "--out", "out"]
        opjury(*replay, status=1, FAULTS="dilation,nan")
        ids = {finding["id"] for finding in opjury.report("out")["findings"]}
        assert ids == {finding.stem for finding in (saved / "findings").iterdir()}
        opjury(*replay)
