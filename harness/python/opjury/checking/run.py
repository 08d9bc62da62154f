"""Runs the program on a check, and turns its report into a result or an exception."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

from ..errors import REFERENCE_FAILS_TOO, Divergence, Error
from ..native import PROGRAM
from .declaration import Declared
from .hosting import hosting
from .pickling import pickled
from .saved_kernel import shortest_path, target_for
from .surroundings import surroundings

PROGRESS_SECONDS = 10
WORKER_BYTES = 4 << 30
# Of a check that takes seconds. More would spend those on starting.
MOST_QUICK_JOBS = 4


# After a crash, Python lists the worker's own frames too, and every extension module.
_OWN_FRAMES = re.compile(r'\n {11,}File ".*/opjury/checking/.*(\n {11}.*)*')
# Notes on what was judged, which say little of a run that stopped early, and the known findings.
_BEFORE_FINDINGS = re.compile(r"\A(.*\n)*?(?=[0-9a-f]{8} )")


def _memory_limit() -> int:
    """A fork starts with all the caller's memory. Whole GiB keep the replay command readable."""
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return WORKER_BYTES + (pages * os.sysconf("SC_PAGE_SIZE") >> 30 << 30)


def _flag_words(declared: Declared, own: dict[str, Any]) -> list[str]:
    flags = {name: value for name, value in own.items() if value is not None}
    if surroundings.flags.keys() & {"time", "cases"}:
        flags = {name: value for name, value in flags.items() if name not in ("time", "cases")}
    flags.update(surroundings.flags)
    words = [] if flags.pop("keep-going") else ["--fail-fast"]
    # More workers only wait for each other's turns on the one device.
    if declared.check["device"] != "cpu":
        flags.setdefault("jobs", 1)
    if "time" not in flags:
        flags.setdefault("jobs", min(len(os.sched_getaffinity(0)), MOST_QUICK_JOBS))
    return words + [f"--{name}={value}" for name, value in flags.items()]


def _show_progress(name: str, report: Path, start: float) -> None:
    counts = "starting"
    with contextlib.suppress(FileNotFoundError):
        if report.stat().st_mtime >= start:
            counts = "{cases:,} cases, {failed:,} failed".format(**_read(report)["summary"])
    with surroundings.uncaptured():
        line = f"opjury: {name.rpartition('.')[0]}: {time.time() - start:.0f} s, {counts}"
        print(line, file=sys.stderr, flush=True)


def _read(report: Path) -> dict[str, Any]:
    document: dict[str, Any] = json.loads(report.read_bytes())
    return document


def _run_program(
    declared: Declared, words: list[str], report: Path
) -> subprocess.CompletedProcess[str]:
    start = time.time()
    with hosting(declared) as host, tempfile.TemporaryFile("w+") as request:
        json.dump({key: getattr(declared, key) for key in ("name", "check", "search")}, request)
        request.flush()
        with subprocess.Popen(
            [str(PROGRAM), "check", f"--host={host}", *words],
            stdin=request,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[host],
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                while True:
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        texts = process.communicate(timeout=PROGRESS_SECONDS)
                        return subprocess.CompletedProcess(words, process.returncode, *texts)
                    _show_progress(declared.name, report, start)
            except BaseException:
                # It saves what it has.
                process.send_signal(signal.SIGINT)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.communicate(timeout=5)
                process.kill()
                raise


def _save_kernel(declared: Declared, file: Path) -> str:
    """Gives a note if it cannot be saved."""
    try:
        file.write_bytes(pickled((declared.kernel, declared.choices)))
    except pickle.PicklingError as error:
        return f"\nTo replay it, run the check again, or name another --target: {error}"
    return ""


def _reference_fails_too(declared: Declared, finding: dict[str, Any]) -> bool:
    """Judges the reference, as a kernel, on the finding's case."""
    can_be_tried = declared.reference is not None and declared.check["device"] == "cpu"
    if not can_be_tried or finding["kind"] not in ("wrong_value", "rejected_valid"):
        return False
    itself = dataclasses.replace(declared, kernel=declared.reference)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "case.json").write_text(json.dumps(finding["case"]))
        words = ["--target=reference", f"--corpus={folder}", "--only-saved", "--format=json"]
        result = _run_program(
            itself, [*words, f"--memory-limit={_memory_limit()}"], Path(folder, "none")
        )
    kinds = (
        [f["kind"] for f in json.loads(result.stdout)["findings"]] if result.returncode == 1 else []
    )
    return finding["kind"] in kinds


def run_check(
    declared: Declared, flags: dict[str, Any], out: str | os.PathLike[str] | None
) -> dict[str, Any]:
    __tracebackhide__ = True
    folder = shortest_path(Path(out) if out else surroundings.root / "checks" / declared.name)
    report_file, pickle_file = folder / "report.json", folder / f"{declared.name}.pkl"
    target = target_for(declared.kernel, pickle_file)
    words = [f"--target={target}", f"--python={sys.executable}"]
    words += [f"--out={folder}", f"--corpus={folder / 'corpus'}"]
    words += [f"--memory-limit={_memory_limit()}", *_flag_words(declared, flags)]
    words += ["--operator"] if declared.reference is None else []
    result = _run_program(declared, words, report_file)
    is_reported = result.stdout.rstrip().endswith(report_file.name)
    report = _read(report_file) if is_reported else {"findings": []}
    if is_reported and surroundings.test:
        surroundings.folders.append(folder.absolute())
    note = ""
    if report["findings"] and target == str(pickle_file):
        note = _save_kernel(declared, pickle_file)
    if new := [finding for finding in report["findings"] if "known" not in finding]:
        # The summary of the run follows the last blank line.
        findings_text = _BEFORE_FINDINGS.sub("", result.stdout.rpartition("\n\n")[0])
        findings_text = _OWN_FRAMES.sub("", findings_text).replace(f" on {pickle_file},", ",")
        if _reference_fails_too(declared, new[0]):
            raise Error(f"{REFERENCE_FAILS_TOO}:\n{findings_text}")
        raise Divergence(f"{findings_text}\n  report   {report_file}{note}", report["findings"])
    if result.returncode != 0:
        message = result.stderr.replace("opjury: ", "").strip()
        raise Error(message or f"the program ended with status {result.returncode}")
    if notice := re.match(r"  NOTE +(.*)", result.stdout):
        text = notice[1].replace(str(pickle_file), "the kernel")
        warnings.warn(f"opjury: {text}; see {report_file}", stacklevel=3)
    return report
