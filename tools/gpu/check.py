"""Checks opjury on a GPU, from the folder that `./dev gpu-check --pack` makes.

Exit status: 0 if every step passed, 1 if one failed, 2 if there is no GPU to check.
"""

import argparse
import functools
import importlib.util
import json
import os
import re
import shutil
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import speed
from commands import Deadline, StepFailed
from layers import Layer, read_layers

HERE = Path(__file__).resolve().parent
OPJURY = HERE / "bin/opjury"
GPU_TEST = HERE / "bin/gpu_test"
LAYERS = HERE / "share/opjury/corpus/bench/layers-gpu.jsonl"
# More workers only wait for each other's turns on the one device.
JOBS = ["--jobs", "4"]
ARCHIVE = "gpu-check.tar.gz"


class NotRun(Exception):
    """A step needs something that the check as a whole does not."""


def need_torch() -> None:
    if not importlib.util.find_spec("torch"):
        raise NotRun("this Python has no PyTorch")


class Check:
    def __init__(self, out: Path, layers: list[Layer]) -> None:
        self.out = out
        self.layers = layers
        self.deadline = Deadline(60)
        out.mkdir(parents=True, exist_ok=True)
        (out / "summary.txt").write_text("")

    def say(self, text: str) -> None:
        print(text, flush=True)
        with (self.out / "summary.txt").open("a") as summary:
            summary.write(text + "\n")

    def run(self, name: str, *words: object, passing: tuple[int, ...] = (0,)) -> str:
        return self.deadline.run(words, self.out / f"{name}.log", passing)

    def describe(self, target: str) -> str:
        return self.run(f"target-{target}", OPJURY, "targets", "--target", target).rstrip()

    @functools.cached_property
    def has_cudnn(self) -> bool:
        try:
            self.say(self.describe("cudnn"))
        except StepFailed as error:
            self.say(f"cuDNN cannot start: {error}")
            return False
        return True

    def report_of(self, name: str, *words: object, passing: tuple[int, ...] = (0,)) -> Any:
        self.run(name, OPJURY, *words, *JOBS, "--out", self.out / name, passing=passing)
        return json.loads((self.out / name / "report.json").read_text())

    def judge(self, name: str, *words: object) -> str:
        return outcome_of(self.report_of(name, *words))

    def gpu_test(self, name: str, *words: object) -> str:
        text = self.run(name, *words)
        passed = re.search(r"PASSED +\] ([1-9]\d*) test", text)
        if "SKIPPED" in text or not passed:
            raise StepFailed(f"its tests did not run; see {self.out / name}.log")
        return f"{passed[1]} tests passed"

    def sanitize(self, tool: str, tests: str) -> str:
        sanitizer = shutil.which("compute-sanitizer")
        if not sanitizer:
            raise StepFailed("compute-sanitizer is not on PATH")
        words = [sanitizer, "--tool", tool, "--error-exitcode", 1, GPU_TEST]
        return self.gpu_test(tool, *words, f"--gtest_filter={tests}")

    def defaults(self) -> str:
        report = self.report_of("defaults", "fuzz", "--time", "10s")
        if "cuda" not in [target["name"] for target in report["targets"]]:
            raise StepFailed("cuda is not among the default targets")
        return outcome_of(report)

    def cudnn(self) -> str:
        if not self.has_cudnn:
            raise StepFailed("it cannot start")
        words = ["fuzz", "--target", "cudnn", "--oracle", "naive", "--time", "20s"]
        report = self.report_of("cudnn", *words, passing=(0, 1))
        check_adapter(report)
        return outcome_of(report)

    def python_target(self) -> str:
        need_torch()
        target = ["--target", HERE / "torch_cuda_target.py", "--python", sys.executable]
        return self.judge("python", "fuzz", *target, "--cases", 300)

    def triton(self) -> str:
        need_torch()
        with tempfile.TemporaryDirectory() as packages:
            install = ["-m", "pip", "install", "--no-index", "--no-deps", "--target", packages]
            self.run("wheel", sys.executable, *install, *HERE.glob("*.whl"))
            python = ["env", f"PYTHONPATH={packages}", sys.executable]
            script = [HERE / "triton_checks.py", "cuda", self.out / "triton"]
            return self.run("triton", *python, *script).splitlines()[-1]

    def timing(self) -> str:
        speed.time_library(Path("gpu_timer"), self.layers, self.out / "timing", self.deadline)
        return f"{len(self.layers)} layers"

    def torch_timing(self) -> str:
        need_torch()
        speed.time_torch(self.layers, self.out / "timing", self.deadline)
        return f"{sum(speed.TORCH in layer.seconds for layer in self.layers)} layers"

    def benchmark(self) -> str:
        out = self.out / "bench"
        missing = speed.bench(OPJURY, self.layers, self.has_cudnn, out, self.deadline, self.say)
        if missing:
            raise StepFailed(f"{missing} layers have no figure")
        return f"{sum(speed.JUDGED in layer.seconds for layer in self.layers)} layers are right"


def outcome_of(report: Any) -> str:
    names = ", ".join(target["name"] for target in report["targets"])
    passed, findings = report["summary"]["passed"], len(report["findings"])
    return f"{passed:,} cases passed on {names}, {findings} findings"


def check_adapter(report: Any) -> None:
    """cuDNN has faults of its own, so findings fail nothing unless they point at the adapter."""
    for finding in report["findings"]:
        if "BAD_PARAM" in finding["message"]:
            raise StepFailed(f"{finding['id']}: {finding['message']}")
    for op, counts in report["targets"][0]["operators"].items():
        runs = counts.get("runs", {}).values()
        passed, failed = (sum(run.get(key, 0) for run in runs) for key in ("passed", "failed"))
        if passed <= failed:
            raise StepFailed(f"{op} passed {passed} runs and failed {failed}")


CUDA = ["--target", "cuda", "--oracle", "naive"]
PLUGIN = ["--target", HERE / "bin/libcuda_abs_plugin.so"]
# Each step, in order, with its limit in seconds.
STEPS: dict[str, tuple[int, Callable[[Check], str]]] = {
    "library": (90, lambda check: check.gpu_test("library", GPU_TEST)),
    "conformance": (90, lambda check: check.judge("conformance", "conform", *CUDA)),
    "timing": (90, Check.timing),
    "torch-timing": (180, Check.torch_timing),
    "fuzzing": (90, lambda check: check.judge("fuzzing", "fuzz", *CUDA, "--time", "30s")),
    "defaults": (90, Check.defaults),
    "cudnn": (120, Check.cudnn),
    "memcheck": (120, lambda check: check.sanitize("memcheck", "*IsRight:*Generated*")),
    "racecheck": (120, lambda check: check.sanitize("racecheck", "*EachTunedKernel*")),
    "plugin": (60, lambda check: check.judge("plugin", "fuzz", *PLUGIN, "--cases", 300)),
    "python": (90, Check.python_target),
    "triton": (180, Check.triton),
    "benchmark": (600, Check.benchmark),
}


def run_steps(check: Check, names: list[str]) -> list[str]:
    """Gives the names of those that failed."""
    failed = []
    for name in names:
        limit, step = STEPS[name]
        start, check.deadline = time.monotonic(), Deadline(limit)
        try:
            result = step(check)
        except NotRun as reason:
            result = f"not run: {reason}"
        except (StepFailed, OSError, ValueError, KeyError) as error:
            failed.append(name)
            result = f"FAILED: {error}"
        check.say(f"{name} ({time.monotonic() - start:.0f} s): {result}")
        # A borrowed machine may end the check at any moment.
        (check.out / "table.txt").write_text(speed.table(check.layers))
        write_archive(check.out)
    return failed


def unpack(unpacked: str) -> None:
    """Adds the packed timer and libraries, and the cuDNN and cuBLAS of Python's packages."""
    with tarfile.open(HERE / "libraries.tar.xz") as archive:
        for member in archive:
            with archive.extractfile(member) as file:  # type: ignore[union-attr]
                Path(unpacked, member.name).write_bytes(file.read())
            Path(unpacked, member.name).chmod(member.mode)
    os.environ["PATH"] = f"{unpacked}:{os.environ['PATH']}"
    wheels = [str(folder) for root in sys.path for folder in Path(root).glob("nvidia/*/lib")]
    folders = [os.environ.get("LD_LIBRARY_PATH"), unpacked, *wheels]
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))


def write_archive(out: Path) -> None:
    contents = [path for path in sorted(out.iterdir()) if not path.name.startswith(ARCHIVE)]
    unfinished = out / f"{ARCHIVE}.part"
    with tarfile.open(unfinished, "w:gz") as archive:
        for path in contents:
            archive.add(path, path.name)
    unfinished.replace(out / ARCHIVE)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--out", type=Path, default=Path("opjury-out/gpu-check"), metavar="DIR")
    add("--step", action="append", choices=STEPS, help="run only this step; repeatable")
    add("--layers", default="", metavar="REGEX", help="time only the layers whose names match")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    check = Check(arguments.out, read_layers(LAYERS, arguments.layers))
    with tempfile.TemporaryDirectory() as unpacked:
        unpack(unpacked)
        try:
            check.say(check.describe("cuda"))
        except StepFailed as error:
            check.say(f"gpu-check cannot run here: {error}")
            return 2
        try:
            failed = run_steps(check, arguments.step or list(STEPS))
            if table := speed.table(check.layers):
                check.say(table)
            check.say(f"gpu-check failed: {', '.join(failed)}" if failed else "gpu-check passed")
        finally:
            write_archive(check.out)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
