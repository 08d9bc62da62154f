"""Known findings, a corpus, and runs that are stopped and resumed."""

import json
import os
import resource
import signal
import subprocess
import time

import pytest
from conftest import TARGETS, validate
from outcomes import essence

PLANTED = TARGETS / "planted.py"
CONV = ["--op", "conv", "--dtype", "f32"]


def accept_dilation(opjury):
    finding = opjury.finding(PLANTED, *CONV, cases=60, FAULTS="dilation")
    path = f"opjury-out/findings/{finding['id']}.json"
    opjury("accept", path, "--known", "known.json", "--reason", "no dilation yet")
    return finding


def test_a_known_finding_passes_and_another_fault_of_its_operator_fails(opjury):
    known = accept_dilation(opjury)
    entries = json.loads((opjury.folder / "known.json").read_text())["findings"]
    validate(entries[0], "known-finding")
    options = [*CONV, "--known", "known.json", "--fail-fast"]

    report = opjury.fuzz(PLANTED, *options, cases=200, status=0, FAULTS="dilation")
    assert report["complete"] and report["summary"]["failed"] > 1
    assert [(f["id"], f["known"]) for f in report["findings"]] == [(known["id"], "no dilation yet")]

    for fault, need in [("group_bias", "group"), ("same_lower", "auto_pad"), ("batch", "batch")]:
        report = opjury.fuzz(PLANTED, *options, cases=2000, FAULTS=f"dilation,{fault}")
        (new,) = [finding for finding in report["findings"] if "known" not in finding]
        assert need in " ".join(new["needs"]) and not report["complete"]


def test_a_known_finding_is_replayed_to_see_whether_it_still_fails(opjury):
    known = accept_dilation(opjury)
    elsewhere = [PLANTED, "--op", "concat", "--known", "known.json"]
    assert "no_longer_failing" not in opjury.fuzz(*elsewhere, cases=5, status=0, FAULTS="dilation")
    (fixed,) = opjury.fuzz(*elsewhere, cases=5, status=0)["no_longer_failing"]
    assert fixed["id"] == known["id"]
    assert "no longer failing" in opjury("report", "opjury-out").stdout
    # Its case now fails in a way that nobody has accepted.
    (changed,) = opjury.fuzz(*elsewhere, cases=5, FAULTS="dtype")["findings"]
    assert changed["kind"] == "wrong_shape" and "known.json" in changed["source"]
    assert "no_longer_failing" not in opjury.fuzz("cpu", "--known", "known.json", status=0)


def test_accepting_keeps_the_rest_of_the_file_and_wants_a_reason(opjury):
    path = f"opjury-out/findings/{accept_dilation(opjury)['id']}.json"
    file = json.loads((opjury.folder / "known.json").read_text())
    file["findings"][0]["ticket"] = "K-12"
    opjury.write("known.json", "\ufeff" + json.dumps(file, indent=4).replace("\n", "\r\n"))
    opjury("accept", path, "--known", "known.json", "--reason", "später")
    (entry,) = json.loads((opjury.folder / "known.json").read_text())["findings"]
    assert entry == {**file["findings"][0], "reason": "später"}

    assert "say why" in opjury("accept", path, "--known", "k", "--reason", " ", status=2).stderr
    for field, value, cause in [("reason", "", "findings[0].reason"), ("case", {}, "case: ")]:
        opjury.write("bad.json", {"findings": [{**entry, field: value}]})
        message = opjury("fuzz", "--known", "bad.json", status=2).stderr
        assert "bad.json" in message and cause in message


# From the first finding on it waits for the test, so that no machine ends the run first.
WAITS = """
import glob, time
planted = run
def run(op, attrs, inputs):
    while os.path.exists("wait") and glob.glob("opjury-out/findings/*.json"):
        time.sleep(0.002)
    return planted(op, attrs, inputs)
"""


def start(opjury, *arguments, **environment):
    """A run that has saved its first finding."""
    words = opjury.words("fuzz", "--oracle", "naive", *arguments)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    run = subprocess.Popen(words, cwd=opjury.folder, env={**os.environ, **environment}, **pipes)
    saved = opjury.folder / "opjury-out/report.json"
    while run.poll() is None and not (saved.exists() and json.loads(saved.read_text())["findings"]):
        time.sleep(0.002)
    return run


@pytest.mark.parametrize("stop", ["SIGKILL", "SIGTERM", "no room"])
def test_a_resumed_run_ends_as_an_unbroken_one(opjury, stop):
    target = opjury.write("waits.py", PLANTED.read_text() + WAITS)
    faults = {"FAULTS": "dilation,overhang,scribble"}
    options = ["--seed", 1, "--cases", 600, "--shard", "2/2", "--jobs", 2]
    unbroken = opjury.fuzz(target, *options[4:], cases=600, **faults)
    opjury.shell("rm -r opjury-out; touch wait")

    with start(opjury, "--target", target, *options, "--corpus", "corpus", **faults) as run:
        if stop == "no room":
            resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (100, 100))
        else:
            run.send_signal(getattr(signal, stop))
        (opjury.folder / "wait").unlink()
        printed = run.communicate()[0]
    assert run.returncode == {"SIGKILL": -9, "SIGTERM": 1, "no room": 2}[stop], printed
    assert stop != "no room" or ("File too large" in printed and "--resume" in printed)
    stopped = json.loads((opjury.folder / "opjury-out/report.json").read_text())
    assert stopped["findings"] and not stopped["complete"]

    assert "going on after" in opjury("fuzz", "--resume", status=1, **faults).stderr
    assert essence(opjury.report()) == essence(unbroken)
    assert not (opjury.folder / "opjury-out/previous").exists()


STOPS_THE_RUN = """
import signal, time
planted = run
def run(op, attrs, inputs):
    if os.path.exists("pid") and str([list(x.shape) for x in inputs]) == os.environ["STOP_AT"]:
        pid = int(open("pid").read())
        os.remove("pid")
        os.kill(pid, signal.SIGTERM)
        time.sleep(1)
    return planted(op, attrs, inputs)
"""


def test_a_finding_that_was_half_shrunk_is_finished_on_resuming(opjury):
    target = opjury.write("stops.py", PLANTED.read_text() + STOPS_THE_RUN)
    environment = {"FAULTS": "dilation"}
    whole = opjury.finding(target, *CONV, cases=30, **environment)
    command = opjury.report()["command"] + " --out stopped --corpus corpus"
    shapes = str([tensor["shape"] for tensor in whole["case"]["inputs"]])
    opjury.shell(f"echo $$ > pid; exec {command}", STOP_AT=shapes, **environment)
    (half,) = opjury.report("stopped")["findings"]
    assert "being shrunk" in half["message"] and half["case"] != whole["case"]

    opjury("fuzz", "--resume", "--out", "stopped", status=1, **environment)
    (resumed,) = opjury.report("stopped")["findings"]
    assert {**resumed, "replay": ""} == {**whole, "replay": ""}
    assert os.listdir(opjury.folder / "corpus") == [f"conv-{whole['id']}.json"]


def test_resuming_takes_a_new_budget_and_refuses_another_request(opjury):
    assert "there is no" in opjury("fuzz", "--resume", status=2).stderr
    opjury("fuzz", "--op", "abs", "--cases", 50)
    first = opjury.report()
    others = {"--op": "dot", "--seed": 1, "--shard": "1/2", "--target": "naive"}
    for option, value in others.items():
        assert option in opjury("fuzz", "--resume", option, value, status=2).stderr
    assert "conform" in opjury("conform", "--resume", "--out", "opjury-out", status=2).stderr
    assert opjury.report() == first

    opjury("fuzz", "--resume", "--cases", 120)
    seed = first["generator"]["seed"]
    opjury("fuzz", "--op", "abs", "--cases", 120, "--seed", seed, "--out", "whole", "--resume")
    assert essence(opjury.report()) == essence(opjury.report("whole"))

    report = opjury.report()
    report["summary"]["seconds"] = 3600
    opjury.write("opjury-out/report.json", report)
    assert "had ended after 120" in opjury("fuzz", "--resume", "--time", "1h").stderr
    report["generator"]["version"] += 1
    opjury.write("opjury-out/report.json", report)
    assert "generator version" in opjury("fuzz", "--resume", status=2).stderr


def test_a_corpus_is_shared_replayed_first_and_divided_among_shards(opjury):
    def fuzz(fault, op):
        options = ["--seed", 1, "--cases", 80, "--op", op, "--corpus", "a corpus", "--out", fault]
        words = opjury.words("fuzz", "--oracle", "naive", "--target", PLANTED, *options)
        return subprocess.Popen(words, cwd=opjury.folder, env={**os.environ, "FAULTS": fault})

    runs = [fuzz("dilation", "conv"), fuzz("scribble", "concat")]
    assert [run.wait() for run in runs] == [1, 1]
    files = sorted((opjury.folder / "a corpus").iterdir())
    assert [file.name.split("-")[0] for file in files] == ["concat", "conv"]
    validate(json.loads(files[0].read_text()), "case")

    options = [PLANTED, "--op", "avg_pool", "--corpus", "a corpus"]
    shards = [opjury.fuzz(*options, "--shard", f"{i}/3", cases=30, status=0) for i in (1, 2, 3)]
    assert sum(shard["summary"]["cases"] for shard in shards) == 32

    alone = opjury.finding(*options[:3], cases=200, FAULTS="overhang")
    generated, saved = opjury.fuzz(*options, cases=200, FAULTS="scribble,overhang")["findings"]
    assert saved["source"].startswith("a corpus/concat-")
    assert (generated["index"], generated["count"]) == (alone["index"], alone["count"])
    assert len(list((opjury.folder / "a corpus").iterdir())) == 3
