"""Checks opjury on a GPU, from the folder that `./dev gpu-check --pack` makes.

Exit status: 0 if every step passed, 1 if one failed, 2 if there is no GPU to check.
"""

import argparse
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import speed

HERE = Path(__file__).resolve().parent
OPJURY = HERE / "bin/opjury"
GPU_TEST = HERE / "bin/gpu_test"
# More workers only wait for each other's turns on the one device.
JOBS = ["--jobs", "4"]


class StepFailed(Exception):
    pass


class Check:
    def __init__(self, out: Path) -> None:
        self.out = out

    def run(self, name: str, *words: object, passing: tuple[int, ...] = (0,)) -> str:
        """Runs a command, and keeps what it prints in NAME.log."""
        log = self.out / f"{name}.log"
        with log.open("w") as file:
            try:
                status = subprocess.run(
                    [str(word) for word in words], stdout=file, stderr=file, timeout=150
                ).returncode
            except subprocess.TimeoutExpired as error:
                raise StepFailed(f"no end in {error.timeout:.0f} s; see {log}") from error
        text = log.read_text(errors="replace")
        if status not in passing:
            raise StepFailed("\n".join([f"status {status}; see {log}", *text.splitlines()[-30:]]))
        return text

    def judge(self, name: str, *words: object, passing: tuple[int, ...] = (0,)) -> str:
        self.run(name, OPJURY, *words, *JOBS, "--out", self.out / name, passing=passing)
        report = json.loads((self.out / name / "report.json").read_text())
        passed, findings = report["summary"]["passed"], len(report["findings"])
        if passed == 0:
            raise StepFailed(f"no case passed; see {self.out / name}")
        return f"{passed:,} cases passed, {findings} findings"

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

    def python_target(self) -> str:
        if not importlib.util.find_spec("torch"):
            return "not run: this Python has no PyTorch"
        target = ["--target", HERE / "torch_cuda_target.py", "--python", sys.executable]
        return self.judge("python", "fuzz", *target, "--cases", 300)

    def benchmark(self) -> str:
        layers = HERE / "share/opjury/corpus/bench/layers-gpu.jsonl"
        table, is_whole = speed.measure(OPJURY, layers, self.out / "bench")
        if not is_whole:
            raise StepFailed(table)
        return table

    def steps(self) -> dict[str, Callable[[], str]]:
        cuda = ["--target", "cuda"]
        plugin = ["--target", HERE / "bin/libcuda_abs_plugin.so"]
        return {
            "library": lambda: self.gpu_test("library", GPU_TEST),
            "conformance": lambda: self.judge("conformance", "conform", *cuda),
            "fuzzing": lambda: self.judge("fuzzing", "fuzz", *cuda, "--time", "40s"),
            # Its findings are cuDNN's faults, or the adapter's, and not those of the kernels.
            "cuDNN": lambda: self.judge(
                "cudnn", "fuzz", "--target", "cudnn", "--time", "15s", passing=(0, 1)
            ),
            "memcheck": lambda: self.sanitize("memcheck", "*IsRight:*Generated*"),
            "racecheck": lambda: self.sanitize("racecheck", "*EachTunedKernel*"),
            "CUDA plugin": lambda: self.judge("plugin", "fuzz", *plugin, "--cases", 300),
            "Python target": self.python_target,
            "benchmark": self.benchmark,
        }


def set_library_path(unpacked: str) -> None:
    """Adds the libraries that were packed, and the cuDNN and cuBLAS of Python's packages."""
    with tarfile.open(HERE / "libraries.tar.gz") as archive:
        for member in archive:
            with archive.extractfile(member) as file:  # type: ignore[union-attr]
                Path(unpacked, member.name).write_bytes(file.read())
    wheels = [str(folder) for root in sys.path for folder in Path(root).glob("nvidia/*/lib")]
    folders = [os.environ.get("LD_LIBRARY_PATH"), unpacked, *wheels]
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("opjury-out/gpu-check"), metavar="DIR")
    check = Check(parser.parse_args().out)
    check.out.mkdir(parents=True, exist_ok=True)
    start = time.monotonic()
    lines: list[str] = []

    def say(text: str) -> None:
        print(text, flush=True)
        lines.append(text)
        (check.out / "summary.txt").write_text("\n".join(lines) + "\n")

    with tempfile.TemporaryDirectory() as unpacked:
        set_library_path(unpacked)
        try:
            say(check.run("targets", OPJURY, "targets", "--target", "cuda", "--target", "cudnn"))
        except StepFailed as error:
            say(f"gpu-check cannot run here: {error}")
            return 2
        failed = []
        for name, step in check.steps().items():
            try:
                result = step()
            except StepFailed as error:
                failed.append(name)
                result = f"FAILED: {error}"
            say(f"{time.monotonic() - start:4.0f} s  {name}: {result}")
    say(f"gpu-check failed: {', '.join(failed)}" if failed else "gpu-check passed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
