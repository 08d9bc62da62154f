"""`opjury report`: reading, merging and comparing."""

import json
import shutil

import pytest
from conftest import ROOT, TARGETS, Program, tensor
from outcomes import essence

PLANTED = TARGETS / "planted.py"
FAULTS = "dilation,scribble"
SAVED = ROOT / "harness/tests/saved/format-1"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    opjury = Program(tmp_path_factory.mktemp("runs"))
    run = ["fuzz", "--seed", 1, "--cases", 400, "--oracle", "naive", "--target", PLANTED, "--out"]
    opjury(*run, "whole", status=1, FAULTS=FAULTS)
    for shard in (1, 2, 3):
        opjury(*run, f"shards/{shard}", "--shard", f"{shard}/3", status=1, FAULTS=FAULTS)
    return opjury.folder


@pytest.fixture
def runs(opjury, finished):
    """A whole run and its shards, away from where they were written."""
    shutil.copytree(finished, opjury.folder / "it's here")
    return opjury.folder / "it's here"


def printed(opjury, *arguments, status=1):
    return json.loads(opjury("report", *arguments, "--format", "json", status=status).stdout)


def test_merged_shards_are_the_whole_run(opjury, runs):
    assert opjury("report", runs / "shards", "--out", "a b", "--strict", status=1).stderr == ""
    merged = opjury.report("a b")
    assert essence(merged) == essence(opjury.report(runs / "whole"))
    assert [part["shard"]["index"] for part in merged["parts"]] == [1, 2, 3]
    assert all((opjury.folder / "a b" / name).exists() for name in ("junit.xml", "report.html"))

    opjury("report", runs / "shards/1", runs / "shards/3", "--out", "two", status=1)
    again = printed(opjury, "two", runs / "shards/2", "--strict")
    assert essence(again) == essence(merged)

    in_place = printed(opjury, runs / "shards")["findings"][0]
    assert opjury.shell(in_place["replay"], FAULTS=FAULTS).returncode == 1
    shutil.rmtree(runs)
    for command in ("replay", "regenerate"):
        assert opjury.shell(merged["findings"][0][command], FAULTS=FAULTS).returncode == 1
        assert opjury.shell(merged["findings"][0][command]).returncode == 0


def test_what_is_not_one_whole_run_is_pointed_out(opjury, runs):
    def warning(*paths):
        report = printed(opjury, *paths)
        opjury("report", *paths, "--strict", status=2)
        return report["summary"]["cases"], " ".join(report["warnings"])

    cases, text = warning(runs / "shards/1", runs / "shards/3")
    assert cases == 267 and "missing shard 2/3" in text
    cases, text = warning(runs / "shards", runs / "shards/2")
    assert cases == 400 and "shard 2/3" in text and "twice" in text
    assert warning(runs)[0] == 400
    cases, text = warning(runs / "whole", SAVED)
    assert cases == 800 and "different runs" in text

    opjury.write(runs / "shards/2/report.json", {**opjury.report(runs / "shards/2"), "complete": 0})
    assert "stopped early" in warning(runs / "shards")[1]
    opjury.write(runs / "shards/2/report.json", '{"format": 1, "summ')
    report = printed(opjury, runs / "shards", status=2)
    assert report["summary"]["cases"] == 267 and "2/report.json" in report["errors"][0]


def test_a_merged_report_counts_unless_all_its_parts_are_given_too(opjury, runs):
    opjury("report", runs / "shards", "--out", "all", status=1)
    report = printed(opjury, "all", runs / "shards/1")
    assert report["complete"] and report["summary"]["cases"] == 400

    shard = opjury.report(runs / "shards/2")
    shard["summary"]["passed"] += 5
    opjury.write(runs / "shards/2/report.json", shard)
    assert printed(opjury, "all", runs / "shards")["summary"]["cases"] == 405


def test_equal_findings_keep_the_smallest_case(opjury, runs):
    report = opjury.report(runs / "whole")
    small = report["findings"][0]
    large = {**small, "case": small["original_case"], "index": 0}
    opjury.write("large.json", {**report, "request": None, "findings": [large]})
    for paths in (["large.json", runs / "whole"], [runs / "whole", "large.json"]):
        merged = {f["id"]: f for f in printed(opjury, *paths)["findings"]}[small["id"]]
        assert (merged["case"], merged["count"]) == (small["case"], 2 * small["count"])


def test_a_comparison_gives_new_fixed_and_unchanged(opjury, runs):
    def compared(*options, status, **environment):
        opjury.fuzz(PLANTED, *options, cases=400, **environment)
        report = printed(opjury, "opjury-out", "--baseline", runs / "whole", status=status)
        ops = {finding["id"]: finding["op"] for finding in report["findings"]}
        return {
            key: {ops[entry] if isinstance(entry, str) else entry["op"] for entry in entries}
            for key, entries in report["comparison"].items()
            if key != "baseline" and entries
        }

    windows = {"conv", "max_pool", "avg_pool"}
    changes = {"new": {"avg_pool"}, "fixed": windows, "unchanged": {"concat"}}
    assert compared(status=1, FAULTS="scribble,overhang") == changes
    changes = {"not_retried": windows, "unchanged": {"concat"}}
    assert compared("--op", "concat", status=0, FAULTS="scribble") == changes


def test_known_findings_apply_to_a_finished_run(opjury, runs):
    first, *others = sorted((runs / "whole/findings").iterdir())
    opjury("accept", *others, "--known", "known.json", "--reason", "seen")
    report = printed(opjury, runs / "shards", "--known", "known.json")
    assert [f["id"] for f in report["findings"] if "known" not in f] == [first.stem]
    opjury("accept", first, "--known", "known.json", "--reason", "seen")
    opjury("report", runs / "shards", "--known", "known.json")


def test_names_in_known_findings_may_be_in_any_letter_case(opjury):
    case = {"op": "abs", "inputs": [tensor([2])], "expect": {"outputs": [tensor([3])]}}
    opjury("replay", opjury.write("case.json", case), "--target", "cpu", "--out", "run", status=1)
    entry = {**opjury.report("run")["findings"][0], "op": "Abs", "target": "CPU", "reason": "seen"}
    opjury.write("known.json", {"findings": [entry]})
    opjury("replay", "case.json", "--target", "cpu", "--known", "known.json")


def test_a_report_is_read_whole(opjury, runs):
    opjury("conform", "--op", "abs", "--out", "suite")
    layer = {"op": "abs", "inputs": [{"dtype": "f32", "shape": [8]}]}
    opjury("bench", opjury.write("layer.json", layer), "--time", "1ms", "--out", "times")
    for folder, status in [(SAVED, 1), (runs / "whole", 1), ("suite", 0), ("times", 0)]:
        reports = printed(opjury, folder, status=status), opjury.report(folder)
        for finding in reports[0]["findings"] + reports[1]["findings"]:
            del finding["replay"], finding["regenerate"]
        assert reports[0] == reports[1]


def test_the_least_report_opens_and_a_broken_one_says_where(opjury):
    finding = {"id": "5c1f09ab", "kind": "crash", "op": "conv", "target": "cpu", "case": {}}
    summary = {"cases": 9, "passed": 6, "failed": 3, "unsupported": 0, "weak": 1, "seconds": 6.0}
    times = [{"name": "layer", "op": "conv", "seconds": {"cpu": 0.0021, "onednn": 0.0024}}]
    least = {"format": 1, "summary": summary, "findings": [finding], "benchmarks": times}
    opjury("report", opjury.write("least.json", least), "--out", "out", status=1)
    assert printed(opjury, "out")["summary"] == summary
    assert "2.40 ms" in (opjury.folder / "out/summary.md").read_text()
    assert "<span>onednn</span>" in (opjury.folder / "out/report.html").read_text()

    for change, cause in [
        ({"format": 2}, "needs a newer opjury"),
        ({"summary": {**summary, "passed": -1}}, "summary: a count is negative"),
        ({"findings": [{**finding, "id": "../x"}]}, "findings[0].id"),
        ({"findings": [{**finding, "kind": "crsh"}]}, "crash"),
        ({"coverage": {"conv": {"features": ["a"], "counts": []}}}, "coverage.conv.counts"),
    ]:
        message = opjury("report", opjury.write("bad.json", {**least, **change}), status=2).stderr
        assert "bad.json:1: " in message and cause in message
