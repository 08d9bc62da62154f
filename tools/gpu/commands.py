"""Runs the commands of a step, within its time limit."""

import subprocess
import time
from collections.abc import Sequence
from pathlib import Path


class StepFailed(Exception):
    pass


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.end = time.monotonic() + seconds

    def run(self, words: Sequence[object], log: Path, passing: Sequence[int] = (0,)) -> str:
        """Gives what the command prints, and keeps that in the log."""
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("w") as file:
            left = self.end - time.monotonic()
            try:
                if left <= 0:
                    raise subprocess.TimeoutExpired(str(words[0]), 0)
                command = [str(word) for word in words]
                status = subprocess.run(command, stdout=file, stderr=file, timeout=left).returncode
            except subprocess.TimeoutExpired as error:
                raise StepFailed(f"no end in {self.seconds:.0f} s; see {log}") from error
            except OSError as error:
                raise StepFailed(str(error)) from error
        text = log.read_text(errors="replace")
        if status not in passing:
            raise StepFailed("\n".join([f"status {status}; see {log}", *text.splitlines()[-30:]]))
        return text
