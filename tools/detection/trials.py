"""One campaign against one kernel, and the checks on what it found."""

import json
import math
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from catalogue import load

TARGET = Path(__file__).resolve().with_name("target.py")
CAUGHT, PASSED = "caught", "passed"


class OpjuryError(Exception):
    """opjury could not do its job, which is neither a detection nor a miss."""


@dataclass
class Trial:
    name: str
    seed: int
    outcome: str
    cases: int
    seconds: float
    kind: str = ""
    elements: int | None = None
    call: str = ""

    @property
    def is_good(self) -> bool:
        return self.outcome in (CAUGHT, PASSED)


@dataclass
class Examiner:
    opjury: Path
    out: Path
    jobs: int | None = None

    def diverges(self, name: str, arguments: list[Any], unfaulted: bool = False) -> bool:
        jobs = ["--jobs", self.jobs] if self.jobs else []
        words = [self.opjury, *arguments, *jobs, "--target", TARGET, "--python", sys.executable]
        choice = {"OPJURY_KERNEL": name, "OPJURY_UNFAULTED": "1" if unfaulted else ""}
        result = subprocess.run(
            list(map(str, words)), env={**os.environ, **choice}, capture_output=True, text=True
        )
        if result.returncode not in (0, 1):
            raise OpjuryError(f"{name}: status {result.returncode}: {result.stderr.strip()}")
        return result.returncode == 1

    def campaign(self, name: str, seed: int, limit: list[Any]) -> tuple[Trial, Path | None]:
        """The trial, and the file of its first finding against the kernel."""
        out = self.out / f"{name}-{seed}"
        diverged = self.diverges(
            name, ["fuzz", "--fail-fast", "--seed", seed, *limit, "--out", out]
        )
        report = json.loads((out / "report.json").read_text())
        trial = Trial(name, seed, PASSED, report["summary"]["cases"], report["summary"]["seconds"])
        if not diverged:
            return trial, None
        finding = next(found for found in report["findings"] if not found["against_oracle"])
        shapes = [tensor["shape"] or [] for tensor in finding["case"]["inputs"]]
        trial.elements = sum(math.prod(size for size in s if size is not None) for s in shapes)
        trial.cases, trial.kind, trial.call = finding["index"] + 1, finding["kind"], finding["call"]
        return trial, out / "findings" / f"{finding['id']}.json"

    def hunt(self, name: str, seed: int, limit: list[Any]) -> Trial:
        trial, finding = self.campaign(name, seed, limit)
        if finding is None:
            trial.outcome = "MISSED"
        elif self.diverges(name, ["replay", finding], unfaulted=True):
            trial.outcome = "PLAIN FAILS"
        elif not load(name).BY_CHANCE and not self.diverges(name, ["replay", finding]):
            trial.outcome = "NO REPLAY"
        else:
            trial.outcome = CAUGHT
        return trial

    def clear(self, name: str, seed: int, cases: int) -> Trial:
        trial, finding = self.campaign(name, seed, ["--cases", cases])
        if finding is not None:
            trial.outcome = "ALARM"
        return trial
