"""Files of cases as people set them out, break them and overfill them."""

import json

import pytest
from conftest import tensor

ABS = {"op": "abs", "inputs": [tensor([2, 3])]}
POOL = {"op": "max_pool", "attrs": {"kernel_shape": [2]}, "inputs": [tensor([1, 2, 5])]}
LINE = json.dumps(ABS)


def pretty(document):
    return json.dumps(document, indent=2)


@pytest.mark.parametrize("name", ["cases.json", "cases.jsonl"])
@pytest.mark.parametrize(
    "text",
    [
        pretty([ABS, POOL]),
        json.dumps([ABS, POOL]),
        f"{LINE}\n{json.dumps(POOL)}\n",
        f"{pretty(ABS)}\r\n\r\n{pretty(POOL)}",
        f"\ufeff{LINE},\n\ufeff{json.dumps(POOL)},\n",
        f"[{LINE}]\n[{json.dumps(POOL)}]",
        LINE + json.dumps(POOL).upper().replace("F32", "Float32").replace("2", "2.0", 1),
    ],
)
def test_every_way_to_set_cases_out_gives_the_same(opjury, name, text):
    answers = opjury("infer", opjury.write(name, text)).stdout.splitlines()
    assert [json.loads(line)["outputs"][0]["shape"] for line in answers] == [[2, 3], [1, 2, 4]]


@pytest.mark.parametrize(
    "old, new, said",
    [
        ('"max_pool"', '"maxpool"', "op: unknown name 'maxpool'; did you mean 'max_pool'?"),
        ('"attrs"', '"atrs"', "atrs: unknown field; did you mean 'attrs'?"),
        ('"kernel_shape"', '"kernel_shap"', "did you mean 'kernel_shape'?"),
        ('"kernel_shape"', '"auto_pad": "same_uper", "kernel_shape"', "did you mean 'same_upper'?"),
        ('"f32"', '"flaot32"', "inputs[0].dtype: unknown dtype 'flaot32'; did you mean 'float32'?"),
        ('"f32"', '"f32", "dtype": "f16"', "inputs[0].dtype: given twice"),
        ('"kernel_shape"', '"Pads": [0, 0], "pads": [1, 1], "kernel_shape"', "pads: given twice"),
        ("5", "5.5", "inputs[0].shape[2]: expected a whole number"),
        ("5", "NaN", 'are written "nan" and "inf"'),
        ('"f32"', "f32", "parse error"),
    ],
)
@pytest.mark.parametrize("document", [POOL, [ABS, POOL, ABS]])
def test_a_slip_is_named_with_its_line(opjury, document, old, new, said):
    text = pretty(document)
    at = text.index(old, text.index('"max_pool"'))
    opjury.write("a.json", text[:at] + new + text[at + len(old) :])
    result = opjury("replay", "a.json", "--oracle", "naive", "--jobs", 1, status=2)
    line = text[:at].count("\n") + 1
    assert result.stderr.startswith(f"opjury: a.json:{line}") and said in result.stderr
    assert result.stderr.count("a.json") == 1
    assert document == POOL or "2 passed" in result.stdout


@pytest.mark.parametrize(
    "bad", [LINE[:-3], LINE[:20], LINE[:5], "oops", "7", "[1,", "[" * 999, '{"a":' * 999, "\0\0"]
)
def test_a_broken_line_hides_no_other(opjury, bad):
    result = opjury("infer", opjury.write("a.jsonl", f"{LINE}\n{bad}\n{LINE}\n {LINE}"), status=2)
    assert len(result.stdout.splitlines()) == 3
    assert {line.split(":")[2] for line in result.stderr.splitlines()} == {"2"}


def test_another_kind_of_file_is_one_error_that_points_to_import(opjury):
    batch = opjury.write("a.batch", "ic1oc1iw3kw2\n" * 9)
    (said,) = opjury("fuzz", "--around", batch, status=2).stderr.splitlines()
    assert "opjury import" in said


def test_a_list_that_is_cut_short_is_an_error(opjury):
    assert "has no ']'" in opjury("infer", opjury.write("a.json", f"[{LINE},"), status=2).stderr


@pytest.mark.parametrize(
    "shape, strides, flags, said",
    [
        ([1] * 33, None, [], "the rank is 33, and the limit is 32"),
        ([1 << 20, 1 << 20], None, [], "--max-elements raises it"),
        ([2], [1 << 50], [], "--max-bytes raises it"),
        ([1 << 24], [1 << 10], [], "--max-bytes raises it"),
        ([600], None, ["--max-elements", 1000], "--max-elements raises it"),
        ([600], None, ["--max-work", 1000], "--max-work raises it"),
    ],
)
def test_a_case_past_a_limit_is_refused(opjury, shape, strides, flags, said):
    case = opjury.write("a.json", {"op": "abs", "inputs": [tensor(shape, strides=strides)]})
    refusal = opjury("replay", case, *flags, status=2).stderr
    assert "a.json:1: " in refusal and said in refusal


@pytest.mark.parametrize(
    "op, shapes",
    [("attention", [[1, 1, 20000, 1]] * 3), ("matmul", [[64, 1, 1, 2048], [2, 2048, 4096]])],
)
def test_the_memory_of_a_reference_counts_against_the_limit(opjury, op, shapes):
    case = opjury.write("a.json", {"op": op, "inputs": [tensor(shape) for shape in shapes]})
    assert "--max-elements raises it" in opjury("replay", case, status=2).stderr


def test_a_few_elements_may_lie_far_apart(opjury):
    far = {"op": "abs", "inputs": [tensor([2, 3], strides=[1 << 33, 1])]}
    assert "1 passed" in opjury("replay", opjury.write("a.json", far), "--oracle", "naive").stdout


def test_a_file_past_the_limit_is_refused_unless_it_is_raised(opjury):
    with (opjury.folder / "sparse.jsonl").open("w") as file:
        file.truncate(1 << 33)
    for command in ("replay", "import"):
        assert "--max-file-size raises it" in opjury(command, "sparse.jsonl", status=2).stderr
    padded = opjury.write("padded.json", LINE + " " * (1 << 20))
    opjury("replay", padded, "--max-file-size", "1M", status=2)
    opjury("replay", padded, "--max-file-size", "2M")


def test_a_case_that_no_memory_can_hold_is_named_and_the_others_are_judged(opjury):
    vast = {"op": "abs", "inputs": [tensor([2**47], strides=[0])]}
    cases = opjury.write("cases.json", [vast, {"op": "abs", "inputs": [tensor([2])]}])
    flags = [f"--max-{limit}={2**50}" for limit in ("elements", "work", "bytes")]
    result = opjury("replay", cases, *flags, status=2)
    assert "cases.json" in result.stderr and "not enough memory" in result.stderr
    assert "1 passed" in result.stdout
