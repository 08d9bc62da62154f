"""libFuzzer on a user's plugin, and the replay of its files."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import OPJURY, ROOT, TARGETS, tensor

pytestmark = pytest.mark.skipif(not shutil.which("clang"), reason="libFuzzer needs clang")

LIBRARIES = Path(OPJURY).parents[1] / "lib"
AS_FUZZER = ["-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all", "-ofuzzer"]
AS_FUZZER += [f"-L{LIBRARIES}", f"-Wl,-rpath,{LIBRARIES}", "-lopjury_libfuzzer"]
SHA1 = "0123456789abcdef0123456789abcdef01234567"
SOURCE = """
#include <math.h>
#include <opjury/plugin.h>
#include <stdlib.h>
#include <string.h>

static int planted(const char* name) { return getenv("FAULT") && !strcmp(getenv("FAULT"), name); }

static OpjuryStatus run(const OpjuryCall* call, const OpjuryTensor* outputs) {
  const float* x = call->inputs[0].data;
  float* y = outputs[0].data;
  const int64_t rows = outputs[0].shape[0], count = rows * outputs[0].shape[1];
  for (int64_t i = 0; i < count; ++i) y[i] = fabsf(x[i]);
  if (count == 0 || rows != 3) return OPJURY_OK;
  volatile int large = 1 << 30;
  if (planted("value")) y[0] = -1;
  if (planted("overread")) (void)*(const volatile float*)(x + count);
  if (planted("underread")) (void)*(const volatile float*)(x - 2);
  if (planted("overflow")) large = large * (int)rows;
  return OPJURY_OK;
}

const OpjuryPlugin* opjury_plugin(void) {
  static OpjuryPlugin plugin = {OPJURY_ABI_VERSION, "1", "abs", "f32", "2", "row_major"};
  plugin.run = run;
  if (planted("abi")) plugin.abi_version = 99;
  return &plugin;
}
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The fuzzer and the plugins, made as described in docs/guides/c-library.md."""
    folder = tmp_path_factory.mktemp("libfuzzer")
    (folder / "mine.c").write_text(SOURCE)
    trapping = ["-fsanitize=undefined", "-fsanitize-trap=undefined"]
    for flags in (
        AS_FUZZER,
        ["-shared", "-fPIC", "-oplain.so"],
        ["-shared", "-fPIC", *trapping, "-otrapping.so"],
    ):
        command = ["clang", "-O1", f"-I{ROOT}/harness/include", "mine.c", *flags]
        subprocess.run(command, cwd=folder, check=True)
    return folder


def fuzz(opjury, built, *arguments, fault=""):
    return subprocess.run(
        [built / "fuzzer", "-seed=1", "-print_funcs=0", *arguments],
        cwd=opjury.folder,
        env={**os.environ, "FAULT": fault, "ASAN_OPTIONS": "symbolize=0:detect_leaks=0"},
        capture_output=True,
        text=True,
        timeout=600,
    )


def replay(opjury, plugin, path, status, fault=""):
    options = ["--target", plugin, "--oracle", "naive", "--out", "opjury-out"]
    return opjury("replay", path, *options, status=status, FAULT=fault)


def test_a_correct_plugin_passes_and_its_corpus_replays(opjury, built):
    corpus = opjury.folder / "corpus"
    corpus.mkdir()
    result = fuzz(opjury, built, "-runs=300", "corpus")
    assert result.returncode == 0 and "skipped" not in result.stderr, result.stderr
    cases = [json.loads(path.read_text()) for path in corpus.iterdir()]
    assert len(cases) > 2
    assert {(case["op"], len(case["inputs"][0]["shape"])) for case in cases} == {("abs", 2)}
    assert not replay(opjury, built / "plain.so", "corpus", 0).stderr
    assert opjury.report()["summary"]["passed"] == len(cases)


def test_a_divergence_crashes_and_replays_as_a_shrunk_finding(opjury, built):
    printed = fuzz(opjury, built, "-runs=5000", fault="value").stderr
    (crash,) = opjury.folder.glob("crash-*")
    assert "wrong_value in abs on the plugin" in printed and crash.read_text() in printed
    replay(opjury, built / "plain.so", crash.name, 1, "value")
    assert [finding["call"] for finding in opjury.report()["findings"]] == ["abs f32[3,1]"]
    replay(opjury, built / "plain.so", crash.name, 0)


@pytest.mark.parametrize(
    "fault, guard, said",
    [("overread", "start", "past the end"), ("underread", "end", "before the start")],
)
def test_a_read_far_from_the_guard_page_is_seen_and_replays(opjury, built, fault, guard, said):
    case = {"op": "abs", "inputs": [tensor([3, 4])], "execution": {"guard": guard}}
    replay(opjury, built / "plain.so", opjury.write("case.json", case), 0, fault)
    assert "use-after-poison" in fuzz(opjury, built, "case.json", fault=fault).stderr
    opjury.write(f"crashes/crash-{SHA1}", case)
    replay(opjury, built / "plain.so", "crashes", 1, fault)
    (finding,) = opjury.report()["findings"]
    assert finding["call"] == "abs f32[3,1]" and said in finding["message"]


def test_undefined_behaviour_replays_only_under_a_sanitizer(opjury, built):
    assert "integer overflow" in fuzz(opjury, built, "-runs=5000", fault="overflow").stderr
    (crash,) = opjury.folder.glob("crash-*")
    assert "sanitizer" in replay(opjury, built / "plain.so", crash.name, 0, "overflow").stderr
    replay(opjury, built / "trapping.so", crash.name, 1, "overflow")
    (finding,) = opjury.report()["findings"]
    assert (finding["kind"], finding["call"]) == ("crash", "abs f32[3,1]")


def test_operators_without_a_kernel_are_fuzzed_by_name(opjury):
    sources = [f"-I{ROOT}/harness/include", TARGETS / "quantised_plugin.c"]
    subprocess.run(["clang", *sources, *AS_FUZZER], cwd=opjury.folder, check=True)
    result = fuzz(opjury, opjury.folder, "-runs=100")
    assert result.returncode == 0 and "skipped" not in result.stderr, result.stderr
    printed = fuzz(opjury, opjury.folder, "-runs=5000", fault="one_zero").stderr
    assert "wrong_value in qlinear_matmul on the plugin" in printed


def test_a_plugin_that_cannot_start_says_why(opjury, built):
    result = fuzz(opjury, built, fault="abi")
    assert result.returncode == 2 and "abi_version is 99" in result.stderr
