"""A check's finding replays without its reference, and exports a script."""

import shlex
import shutil
import sys
from pathlib import Path

import opjury
import pytest
import torch
from kernels import RMS_INPUTS, rms_norm, rms_norm_of_one_block

HERE = Path(__file__).parent
SAVED = HERE.parents[1] / "tests/saved/check/finding.json"


def finding_of(*arguments, **options):
    with pytest.raises(opjury.Divergence) as caught:
        opjury.check(*arguments, **options)
    return caught.value.findings[0]


def test_replay_judges_the_kernel_as_it_now_is(folder):
    finding = finding_of(rms_norm_of_one_block, rms_norm, RMS_INPUTS, grad=True, out="out")
    words = shlex.split(finding["replay"])
    assert finding["id"] in folder.run(*words, status=1).stdout
    mended = [
        word.replace("rms_norm_of_one_block", "rms_norm") if ":" in word else word for word in words
    ]
    assert "1 passed" in folder.run(*mended).stdout
    assert "--target" in folder.opjury("replay", words[2], status=2).stderr


def test_a_script_needs_only_pytorch_and_the_kernel(folder):
    def reference(cache, table, scale):
        return cache[table].sum(0) * scale

    def kernel(cache, table, scale):
        return (torch.zeros(len(cache), 1).index_fill(0, table, 1) * cache).sum(0) * scale

    inputs = {"cache": "P D", "table": opjury.distinct("N", "P"), "scale": [0.5]}
    finding = finding_of(kernel, reference, inputs, grad=True, out="out")
    file = f"out/findings/{finding['id']}.json"
    script = folder.opjury("export", file, "--python", sys.executable).stdout
    assert "import opjury" not in script
    folder.write("script.py", script)
    assert "got nan" in folder.python("script.py", status=1).stdout
    mended = script.replace("tensors = [", "kernel = lambda c, t, s: c[t].sum(0) * s\ntensors = [")
    folder.write("script.py", mended)
    assert "right" in folder.python("script.py").stdout


def test_saved_findings_come_first_even_with_another_reference(folder):
    finding_of(rms_norm_of_one_block, rms_norm, RMS_INPUTS, out="out")
    [saved] = (folder.path / "out/corpus").iterdir()
    shutil.copy(SAVED, saved.with_name("of-another-check.json"))
    with pytest.raises(opjury.Divergence, match=saved.name):
        opjury.check(rms_norm_of_one_block, rms_norm, RMS_INPUTS, cases=1, out="out")


def test_a_finding_of_an_earlier_release_replays(folder):
    def replay(kernel, status):
        target = f"{HERE / 'kernels.py'}:{kernel}"
        options = ["--target", target, "--python", sys.executable, "--oracle", "naive"]
        return folder.opjury("replay", SAVED, *options, status=status).stdout

    assert "at D = 1025" in replay("rms_norm_of_one_block", 1)
