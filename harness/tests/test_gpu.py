"""The code for GPUs on a machine without one: its absence, and the kernels in the emulation."""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from conftest import OPJURY, ROOT, Program, tensor

EMULATED = Path(OPJURY).with_name("opjury_emulated")
PLUGINS = EMULATED.parents[1] / "plugins"
STAND_INS = {"LD_LIBRARY_PATH": str(PLUGINS)}
KERNELS = ROOT / "corpus/gpu/kernels.jsonl"

has_gpu = (
    subprocess.run([OPJURY, "targets", "--target", "cuda"], capture_output=True).returncode == 0
)
without_gpu = pytest.mark.skipif(has_gpu, reason="there is a GPU")
with_cudnn = pytest.mark.skipif(
    not (PLUGINS / "libcudnn.so.9").exists(), reason="built without cuDNN"
)


def conv(batch):
    return {
        "op": "conv",
        "inputs": [tensor([batch, 1, 1]), tensor([1, 1, 1])],
        "fill": {"kind": "real"},
    }


class Emulated(Program):
    def words(self, command, *arguments):
        return [EMULATED, *super().words(command, *arguments)[1:]]


@pytest.fixture
def emulated(tmp_path):
    if not EMULATED.exists():
        pytest.skip("built without CUDA")
    return Emulated(tmp_path)


@without_gpu
@pytest.mark.parametrize("choice", ["--target=cuda", "--target=cudnn", "--oracle=cudnn"])
def test_asking_for_a_gpu_that_is_not_there_says_why(opjury, choice):
    message = opjury("fuzz", "--cases", 1, choice, status=2).stderr
    assert "cuda" in message.partition("cannot start: ")[2].lower()


@without_gpu
def test_without_a_gpu_the_default_is_the_cpu(opjury):
    opjury("fuzz", "--cases", 20, "--seed", 1)
    assert [entry["name"] for entry in opjury.report()["targets"]] == ["cpu", "onednn"]


@pytest.mark.skipif(not has_gpu, reason="there is no GPU")
def test_the_kernels_on_a_gpu(opjury):
    assert opjury.fuzz("cuda", cases=2000, status=0)["summary"]["passed"] > 1500


def test_the_kernels_in_the_emulation(emulated):
    assert emulated.fuzz("emulation", cases=1500, status=0)["summary"]["passed"] > 1400
    emulated("replay", KERNELS, "--target", "emulation", "--oracle", "naive")


def test_the_cuda_target_mirrors_tensors_and_workspaces(emulated):
    assert emulated.fuzz("cuda", cases=500, status=0, **STAND_INS)["summary"]["passed"] > 400


def test_the_plugin_of_the_gpu_check(emulated):
    emulated.fuzz(PLUGINS / "libcuda_abs_plugin.so", cases=50, status=0, **STAND_INS)


@with_cudnn
def test_calls_are_translated_for_cudnn(emulated):
    assert emulated.fuzz("cudnn", cases=500, status=0, **STAND_INS)["summary"]["passed"] > 200
    emulated("fuzz", "--cases", 500, "--seed", 1, "--oracle", "cudnn", **STAND_INS)
    assert emulated.report()["findings"] == []


@with_cudnn
@pytest.mark.parametrize(
    ("fault", "message"), [("workspace", "outside a workspace"), ("sticky", "EXECUTION_FAILED")]
)
def test_a_fault_on_the_device_is_a_finding_and_the_run_goes_on(emulated, fault, message):
    cases = emulated.write("cases.json", [conv(2), conv(1), conv(1)])
    options = ["--target", "cudnn", "--jobs", 1, "--out", "opjury-out"]
    emulated("replay", cases, *options, status=1, FAULT=fault, **STAND_INS)
    report = emulated.report()
    assert report["summary"]["passed"] == 2
    [finding] = report["findings"]
    assert (finding["kind"], finding["variant"]) == ("crash", "gemm")
    assert message in finding["message"]


@with_cudnn
def test_a_transposed_convolution_is_not_timed_with_16_bit_atomics(emulated):
    inputs = [{"dtype": "f16", "shape": [1, 1, 2]}] * 2
    case = {"op": "conv_transpose", "inputs": inputs}
    cases = emulated.write("cases.jsonl", json.dumps(case))
    options = ["--target", "cudnn", "--time", "0.01s", "--out", "opjury-out"]
    emulated("bench", cases, *options, **STAND_INS)
    assert emulated.report()["benchmarks"][0]["variants"] == {"cudnn": "precomputed_gemm"}


@with_cudnn
@pytest.mark.parametrize("fault", ["sticky", "refusal"])
def test_one_failing_algorithm_leaves_the_others_to_be_timed(emulated, fault):
    options = ["--target", "cudnn", "--time", "0.01s", "--out", "opjury-out"]
    cases = emulated.write("cases.json", conv(2))
    emulated("bench", cases, *options, status=1, FAULT=fault, **STAND_INS)
    report = emulated.report()
    assert [finding["variant"] for finding in report["findings"]] == ["gemm"]
    assert report["benchmarks"][0]["variants"]["cudnn"] != "gemm"


def test_a_lack_of_device_memory_is_no_finding(emulated):
    cases = emulated.write("cases.json", [conv(2), conv(5000), conv(3)])
    options = ["--target", "cuda", "--oracle", "naive", "--out", "opjury-out"]
    emulated("replay", cases, *options, DEVICE_BYTES="10000", **STAND_INS)
    [target] = emulated.report()["targets"]
    assert (target["passed"], target["failed"], target["unsupported"]) == (2, 0, 1)
    assert "cuMemAlloc" in str(target["unsupported_reasons"])


@pytest.fixture
def gpu_check(emulated):
    """Runs check.py from a folder like the packed one, whose programs are the emulation's."""
    folder = emulated.folder / "gpu-check"
    shutil.copytree(ROOT / "tools/gpu", folder)
    timer = folder / "timer"
    timer.write_text(f'#!/bin/sh\nexec "{EMULATED.with_name("emulated_gpu_timer")}" "$@"\n')
    timer.chmod(0o755)
    with tarfile.open(folder / "libraries.tar.xz", "w:xz") as archive:
        archive.add(timer, "gpu_timer")
    (folder / "bin").mkdir()
    (folder / "bin/opjury").symlink_to(EMULATED)
    pool = {"op": "max_pool", "attrs": {"kernel_shape": [2]}, "inputs": [tensor([1, 1, 4])]}
    layers = [
        {"name": "a", "op": "conv", "inputs": [tensor([2, 2, 4]), tensor([4, 2, 1]), tensor([4])]},
        {"name": "b", **pool},
        {"name": "c", "op": "stack", "attrs": {"axis": 0}, "inputs": [tensor([4]), tensor([4])]},
    ]
    file = folder / "share/opjury/corpus/bench/layers-gpu.jsonl"
    file.parent.mkdir(parents=True)
    file.write_text("\n".join(map(json.dumps, layers)))

    def run(*steps, **environment):
        options = " ".join(f"--step {step}" for step in steps)
        line = f"{sys.executable} gpu-check/check.py --out out {options}"
        return emulated.shell(line, **{**STAND_INS, **environment})

    return run


@with_cudnn
def test_the_check_times_each_layer_against_its_rival(gpu_check):
    result = gpu_check("timing", "benchmark", FAULT="sticky")
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("the goal of") == 5
    assert result.stdout.count("unplanned") == 5


def test_the_check_goes_on_past_a_failed_step_and_leaves_an_archive(gpu_check, tmp_path):
    result = gpu_check("library", "timing")  # the folder has no gpu_test
    assert result.returncode == 1
    with tarfile.open(tmp_path / "out/gpu-check.tar.gz") as archive:
        summary = archive.extractfile("summary.txt").read().decode()
    assert "s): 5 layers" in summary and summary.endswith("gpu-check failed: library\n")


def test_a_check_that_is_killed_leaves_its_table_in_the_archive(gpu_check, tmp_path):
    killer = tmp_path / "gpu-check/bin/gpu_test"
    killer.write_text("#!/bin/sh\nkill -9 $PPID\n")
    killer.chmod(0o755)
    assert "library (" not in gpu_check("timing", "library").stdout
    with tarfile.open(tmp_path / "out/gpu-check.tar.gz") as archive:
        assert "unplanned" in archive.extractfile("table.txt").read().decode()


def test_the_check_times_our_kernels_where_cudnn_cannot_start(gpu_check, tmp_path):
    (tmp_path / "libcudnn.so.9").write_text("no library")
    result = gpu_check("cudnn", "benchmark", LD_LIBRARY_PATH=f"{tmp_path}:{PLUGINS}")
    assert "5 layers are right" in result.stdout
    assert result.stdout.endswith("gpu-check failed: cudnn\n")


@with_cudnn
def test_the_check_fails_an_adapter_whose_calls_cudnn_refuses(emulated, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools/gpu")
    import check

    options = ["--target", "cudnn", "--out", "opjury-out"]
    cases = emulated.write("cases.json", [conv(1), conv(2)])
    emulated("replay", cases, *options, **STAND_INS)
    check.check_adapter(emulated.report())
    emulated("replay", cases, *options, status=1, FAULT="refusal", **STAND_INS)
    with pytest.raises(check.StepFailed, match="BAD_PARAM"):
        check.check_adapter(emulated.report())
