"""replay, infer, bench and targets, and the files that they read."""

import json

import pytest
from conftest import tensor

POOL = {
    "format": 1,
    "op": "max_pool",
    "attrs": {"kernel_shape": [2], "return_indices": True},
    "inputs": [tensor([1, 3], data=[1, 4, 4])],
    "expect": {"outputs": [tensor([1, 2], data=[4, 4]), tensor([1, 2], "i64", data=[1, 2])]},
}
CONV = {
    "op": "conv",
    "inputs": [tensor([1, 4, 5, 5], strides=[100, 1, 20, 4]), tensor([6, 4, 3, 3])],
}
SLIP = {**CONV, "attrs": {"stride": [2, 2]}}


@pytest.mark.parametrize("target", ["cpu", "naive"])
@pytest.mark.parametrize(
    "expect, kind",
    [
        ({"outputs": [tensor([1, 2], data=[4, 4.001]), tensor([1, 2], "i64")]}, "wrong_value"),
        ({"outputs": [tensor([1, 2]), tensor([1, 2], "i64", data=[0, 2])]}, "wrong_value"),
        ({"outputs": [tensor([1, 3]), tensor([1, 3], "i64")]}, "wrong_shape"),
        ({"error": True}, "accepted_invalid"),
    ],
)
def test_a_changed_expectation_fails(opjury, target, expect, kind):
    opjury("replay", opjury.write("right.json", POOL), "--target", target)
    changed = opjury.write("it's wrong.json", {**POOL, "expect": expect})
    printed = opjury("replay", changed, "--target", target, status=1).stdout
    assert f"{kind} in max_pool" in printed and "expect stands alone" in printed
    command = next(line for line in printed.splitlines() if line.startswith("  replay"))
    assert opjury.shell(command.removeprefix("  replay")).returncode == 1


def test_replay_takes_findings_reports_and_folders(opjury):
    opjury(
        "replay",
        opjury.write("a.json", {**POOL, "expect": {"error": True}}),
        "--out",
        "run",
        status=1,
    )
    (finding,) = opjury.report("run")["findings"]
    for path in (f"run/findings/{finding['id']}.json", "run/report.json", "run"):
        assert "1 case in" in opjury("replay", path, status=1).stdout


def test_files_as_people_save_them_work(opjury):
    line = json.dumps(POOL)
    opjury.write("cases é/windows.JSONL", f"\ufeff{line}\r\n\r\n  \r\n{line}")
    opjury.write("cases é/list.json", "\ufeff" + json.dumps([POOL, CONV], indent=2))
    opjury.write("cases é/._list.json", "\0\5")
    assert "4 passed" in opjury("replay", "cases é").stdout


def test_a_bad_line_is_named_and_hides_no_other(opjury):
    lines = [json.dumps(POOL), "{oops", json.dumps(SLIP), json.dumps(CONV)]
    result = opjury("replay", opjury.write("cases.jsonl", "\n".join(lines)), status=2)
    assert "2 passed" in result.stdout
    assert "cases.jsonl:2: parse error" in result.stderr
    assert "cases.jsonl:3" in result.stderr and "did you mean 'strides'?" in result.stderr


@pytest.mark.parametrize(
    "arguments, said",
    [
        (["replay", "absent.json"], "absent.json: No such file"),
        (["replay", "empty.jsonl"], "no case to judge in empty.jsonl"),
        (["fuzz", "--seeed=1"], "unknown option '--seeed'; did you mean '--seed'?"),
        (["report", "a", "--basline", "b"], "did you mean '--baseline'?"),
        (["replay", "deep.json"], "nested too deeply"),
        (["replay", "--seed", "1"], "--index"),
        (["fuzz", "--op", "cnov"], "did you mean 'conv'?"),
        (["fuzz", "--op", "eigh", "--dtype", "i8"], "none of these operators"),
        (["fuzz", "--target", "cup"], "unknown target 'cup'"),
        (["fuzz", "--time", "soon"], "--time: expected a time"),
        (["fuzz", "--cases", "-5"], "--cases: expected a whole number"),
        (["fuzz", "--seed", "1", "--shard", "0/2"], "--shard: expected at least 1"),
        (["fuzz", "--cases", "1", "--out", "empty.jsonl/out"], "cannot create the folder"),
        (["fuz"], "did you mean 'fuzz'?"),
    ],
)
def test_what_cannot_be_done_is_status_2_with_the_cause(opjury, arguments, said):
    opjury.write("empty.jsonl", "")
    opjury.write("deep.json", "[" * 100_000 + "]" * 100_000)
    assert said in opjury(*arguments, status=2).stderr


def test_names_may_have_spaces_and_a_run_may_be_named_by_its_folder(opjury):
    opjury("fuzz", "--op", "abs, dot", "--seed", 3, "--cases", 4, "--out", "run")
    opjury("fuzz", "--op", "abs, dot", "--resume", "--cases", 6, "--out", "run")
    opjury("replay", "--report", "run", "--index", 1, "--out", "one")
    generator = opjury.report("one")["generator"]
    assert (generator["seed"], set(generator["ops"])) == (3, {"abs", "dot"})


def test_infer_prints_shapes_and_strides_or_the_rule(opjury):
    answer = json.loads(opjury("infer", opjury.write("conv.json", CONV)).stdout)
    assert answer == {"outputs": [tensor([1, 6, 3, 3], strides=[54, 1, 18, 6])]}
    answer = json.loads(opjury("infer", opjury.write("slip.json", SLIP), status=2).stdout)
    assert answer["rule"] == "attributes are known"


def test_bench_times_only_what_a_target_supports_and_gets_right(opjury):
    cases = opjury.write("cases.json", [CONV, POOL, {**CONV, "expect": {"outputs": []}}])
    printed = opjury("bench", cases, "--time", "10ms", "--out", "out", status=1).stdout
    benchmarks = opjury.report("out")["benchmarks"]
    assert [sorted(entry["seconds"]) for entry in benchmarks] == [["cpu", "onednn"], ["cpu"]]
    assert all(seconds > 0 for entry in benchmarks for seconds in entry["seconds"].values())
    assert "geometric mean" in printed


def test_targets_lists_variants_and_what_is_unavailable(opjury):
    printed = opjury("targets", "--python", "./absent").stdout
    assert "variants:" in printed and "onednn" in printed and "unavailable:" in printed
