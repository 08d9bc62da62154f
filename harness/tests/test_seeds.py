"""A saved seed gives its case after an upgrade of the program, or a change to the target."""

import json
import re
import shlex
import shutil
import subprocess

import pytest
from conftest import OPJURY, ROOT, tensor
from outcomes import essence

# As version 0.1.0 wrote it.
FIRST_RELEASE = ROOT / "harness/tests/saved/generator-3/report.json"
FAR_CENTRE = {
    "op": "eigh",
    "inputs": [tensor([1, 2, 2], "c128")],
    "out": [{"strides": [5, 2]}, {"strides": [2**33, 1, 2]}],
}
# Of seed 1: generator 3 gives this neighbour buffers past the limits.
FAR_INDEX = 0


def broken_target(opjury, name="it's broken.py", **declared):
    declared = {"OPS": ["abs"], "DTYPES": ["f32"], **declared}
    lines = [f"{key} = {value!r}" for key, value in declared.items()]
    return opjury.write(name, "\n".join([*lines, "def run(op, attrs, inputs): return []"]))


def regenerated(opjury, finding):
    result = opjury.shell(finding["regenerate"] + " --out again")
    assert result.returncode == 1, result.stdout + result.stderr
    return opjury.report("again")["findings"][0]


def option(finding, name):
    words = shlex.split(finding["regenerate"])
    return words[words.index(name) + 1]


@pytest.mark.parametrize("chosen, version", [([], 6), (["--generator", 3], 3)])
def test_a_run_and_its_replay_keep_their_generator(opjury, chosen, version):
    target = broken_target(opjury)
    report = opjury.fuzz(target, *chosen, cases=5)
    finding = report["findings"][0]
    assert report["generator"]["version"] == int(option(finding, "--generator")) == version

    opjury("fuzz", "--resume", "--cases", 8, status=1)
    assert opjury.report()["generator"] == report["generator"]
    replay = ["--report", "opjury-out", "--index", finding["index"], "--target", target]
    assert opjury("replay", *replay, status=1).stdout.startswith(f"generator {version}: abs")


@pytest.mark.parametrize("version", [2, 9])
def test_an_unknown_generator_is_refused(opjury, version):
    report = json.loads(FIRST_RELEASE.read_text())
    report["generator"]["version"] = version
    opjury.write("run/report.json", report)
    for words in (
        ["fuzz", "--generator", version],
        ["replay", "--seed", 1, "--index", 0, "--generator", version],
        ["replay", "--report", "run", "--index", 0],
        ["fuzz", "--resume", "--out", "run"],
    ):
        assert f"generator versions 3 to 6, and not {version}" in opjury(*words, status=2).stderr


def test_a_run_of_the_first_release_is_resumed(opjury):
    opjury.write("opjury-out/report.json", FIRST_RELEASE.read_text())
    assert "--generator 3" in opjury("fuzz", "--resume", "--generator", 4, status=2).stderr
    assert "after 40 cases" in opjury("fuzz", "--resume", "--cases", 60).stderr
    assert "after 60 cases" in opjury("fuzz", "--resume", "--cases", 80, "--generator", 3).stderr
    resumed = opjury.report()
    whole = opjury.fuzz("cpu", "--op", "abs,dot", "--generator", 3, cases=80, status=0)
    assert resumed["generator"] == whole["generator"]
    assert essence(resumed)["summary"] == essence(whole)["summary"]
    assert resumed["versions"]["opjury"] == "0.1.0, then " + whole["versions"]["opjury"]


def test_another_version_of_a_users_target_is_not_resumed(opjury):
    opjury.fuzz(broken_target(opjury, VERSION="0.1.0"), cases=2)
    broken_target(opjury, VERSION=re.search(r"[\d.]+", opjury("--version").stdout)[0])
    assert "the run had" in opjury("fuzz", "--resume", status=2).stderr


@pytest.mark.parametrize("tier", [[], ["--huge"]])
@pytest.mark.parametrize(
    "declared",
    [{}, {"RANKS": [2, 4], "LAYOUTS": ["channels_last", "strided"], "VALIDATES": False}],
)
def test_a_command_keeps_its_case_when_the_target_declares_more(opjury, declared, tier):
    finding = opjury.fuzz(broken_target(opjury, **declared), *tier, cases=5)["findings"][0]
    broken_target(opjury, OPS=["conv", "abs", "softmax"], DTYPES=["f64", "f32"])
    again = regenerated(opjury, finding)
    assert again["original_case"] == finding["original_case"]
    assert again["regenerate"] == finding["regenerate"]

    opjury("report", "opjury-out", "--out", "moved", status=1)
    assert opjury.report("moved")["findings"][0]["regenerate"] == finding["regenerate"]


def test_a_command_leaves_out_what_is_the_default(opjury):
    usual = opjury.fuzz("naive", cases=20, status=0)["generator"]
    opjury("replay", "--seed", 1, "--index", 0, "--generator", 6, "--scope", "core", "--out", "one")
    assert opjury.report("one")["generator"] == usual

    target = broken_target(opjury, OPS=[*usual["ops"], "softmax"], DTYPES=["f32"])
    finding = opjury.fuzz(target, "--fail-fast")["findings"][0]
    assert option(finding, "--scope") == "core,softmax,f32,no-shape-only,no-unknown,no-out"


def test_another_case_than_the_commands_is_refused(opjury):
    finding = opjury.fuzz(broken_target(opjury), cases=5)["findings"][0]
    result = opjury.shell(finding["regenerate"].replace("--seed 1", "--seed 2"))
    assert (result.returncode, result.stdout) == (2, "")
    assert "now gives another case" in result.stderr


@pytest.mark.parametrize(
    "words, said",
    [
        (["--scope", "abs,f33"], "unknown word 'f33'"),
        (["--scope", "rankx"], "a rank"),
        (["--scope", "abs", "--op", "dot"], "excludes"),
        (["--hash", ""], "another case"),
    ],
)
def test_a_faulty_command_is_refused(opjury, words, said):
    assert said in opjury("replay", "--seed", 1, "--index", 0, *words, status=2).stderr


def test_a_bare_replay_judges_a_shared_case_once(opjury):
    result = opjury("replay", "--seed", 1, "--index", 3, "--op", "abs", "--out", "one")
    assert result.stdout.startswith("generators 3, 4, 5, 6: abs")
    assert opjury.report("one")["summary"]["cases"] == 1


def test_an_earlier_generator_takes_only_core_operators_from_a_ready_made_target(opjury):
    def ops(*words):
        return set(opjury.fuzz("onednn", *words, cases=1, status=None)["generator"]["ops"])

    core = set(opjury.fuzz("naive", cases=20, status=0)["generator"]["ops"])
    assert ops("--generator", 3) == ops("--generator", 5) == ops() & core < ops()
    assert ops("--generator", 5, "--op", "matmul") == {"matmul"}

    replay = ["replay", "--seed", 1, "--index", 70, "--target", "onednn"]
    third = opjury(*replay, "--generator", 3, status=None).stdout
    call = re.search("generator 3: (.*)", third)[1]
    assert re.search("generators? 3.*?: (.*)", opjury(*replay, status=None).stdout)[1] == call


def test_a_bare_replay_judges_the_case_of_each_generator(opjury):
    target = broken_target(opjury, OPS=["eigh"], DTYPES=["c128"])
    words = ["--seed", 1, "--index", FAR_INDEX, "--around", opjury.write("far.json", FAR_CENTRE)]
    words += ["--target", target, "--scope", "eigh,c128", "--out", "both"]
    third, fourth, fifth = opjury("replay", *words, status=1).stdout.splitlines()[:3]
    assert third.startswith("generator 3: eigh") and " out" in third
    assert fourth.startswith("generator 4: eigh") and " out" not in fourth
    assert fifth.startswith("generators 5, 6: eigh")

    report = opjury.report("both")
    assert report["summary"]["cases"] == 3 and report["findings"]
    for finding in report["findings"]:
        assert option(finding, "--generator") in (
            "3" if "out" in finding["original_case"] else "456"
        )
        assert regenerated(opjury, finding)["original_case"] == finding["original_case"]


def test_reports_name_the_build(opjury):
    name = subprocess.check_output([OPJURY, "--version"], text=True).split()[1]
    assert re.fullmatch(r"\d+\.\d+\.\d+(\+[0-9a-f]{10}(\.dirty)?)?", name)
    report = opjury.fuzz("cpu", "--op", "abs", cases=20, status=0)
    assert report["versions"]["opjury"] == name
    # Shards from two commits are still one run.
    assert report["targets"][0]["version"] == name.partition("+")[0]


@pytest.mark.skipif(not (shutil.which("git") and shutil.which("cmake")), reason="needs both")
def test_the_commit_is_known_in_a_checkout_and_in_its_archive(opjury):
    def shell(line):
        result = opjury.shell(line)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def commit_of(source):
        shell(f'cmake -Dsource="$PWD/{source}" -Doutput=commit.h -P {source}/cmake/commit.cmake')
        return re.search('"(.*)"', (opjury.folder / "commit.h").read_text())[1]

    for name in (".gitattributes", "cmake/commit.cmake", "harness/support/commit.h.in"):
        # This tree may be an archive itself.
        text = re.sub('"[0-9a-f]{40,}"', '"$Format:%H$"', (ROOT / name).read_text())
        for copy in (opjury.folder / "own" / name, opjury.folder / "own/vendored" / name):
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text(text)
    assert commit_of("own") == ""
    shell("cd own && git init && git add . && git -c user.name=a -c user.email=a commit -m first")
    head = shell("git -C own rev-parse HEAD")[:10]
    shell("git -C own archive --prefix=archive/ HEAD | tar x")
    assert (commit_of("own"), commit_of("archive"), commit_of("own/vendored")) == (head, head, "")
    shell("echo >> own/.gitattributes")
    assert commit_of("own") == head + ".dirty"
