"""Gives every `check` of a pytest run the same options, and merges their reports into one."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from .checking.surroundings import surroundings
from .native import PROGRAM

_OPTIONS = {
    "time": ("TIME", "how long each check runs, such as 90s or 10m"),
    "cases": ("N", "how many cases each check runs"),
    "seed": ("N", "the seed of each check"),
    "shard": ("I/N", "take part I of N of each check's cases, counting from 1"),
    "known": ("FILE", "accepted findings, which fail no test; see `opjury accept`"),
    "out": ("DIR", "where the reports go (default: opjury-out)"),
}
_SUMMARY = pytest.StashKey[str]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("opjury")
    for name, (metavar, text) in _OPTIONS.items():
        group.addoption(f"--opjury-{name}", metavar=metavar, help=text)
    text = "go on after a check's first finding, and report all that it has"
    group.addoption("--opjury-keep-going", action="store_true", default=None, help=text)


def pytest_configure(config: pytest.Config) -> None:
    flags = {name: config.getoption(f"--opjury-{name}") for name in [*_OPTIONS, "keep-going"]}
    # A test may change the working directory.
    start = config.invocation_params.dir
    surroundings.root = start / (flags.pop("out") or "opjury-out")
    flags["known"] = flags["known"] and start / flags["known"]
    surroundings.flags = {name: value for name, value in flags.items() if value is not None}
    surroundings.folders = []
    capture: Any = config.pluginmanager.getplugin("capturemanager")
    if capture is not None and not hasattr(config, "workerinput"):
        surroundings.uncaptured = capture.global_and_fixture_disabled


@pytest.hookimpl(hookwrapper=True)  # type: ignore[misc]
def pytest_runtest_protocol(item: pytest.Item) -> Iterator[None]:
    surroundings.enter_test(item.nodeid)
    yield
    surroundings.enter_test("")


@pytest.hookimpl(optionalhook=True)  # type: ignore[misc]
def pytest_testnodedown(node: Any) -> None:
    surroundings.folders += map(Path, getattr(node, "workeroutput", {}).get("opjury", []))


def _summary(root: Path) -> str:
    findings = json.loads((root / "report.json").read_bytes())["findings"]
    known = [f"known: {f['id']} in {f['op']}: {f['known']}" for f in findings if "known" in f]
    return "\n".join([*known, f"report: {root / 'report.html'}"])


def pytest_sessionfinish(session: pytest.Session) -> None:
    config: Any = session.config
    folders = sorted({str(folder) for folder in surroundings.folders})
    if hasattr(config, "workeroutput"):
        config.workeroutput["opjury"] = folders
    elif folders:
        root = surroundings.root
        words = [str(PROGRAM), "report", *folders, "--out", str(root)]
        result = subprocess.run(words, capture_output=True, text=True, errors="replace")
        is_written = result.stdout.rstrip().endswith("report.json")
        config.stash[_SUMMARY] = _summary(root) if is_written else result.stderr


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    if _SUMMARY in config.stash:
        terminalreporter.write_sep("-", "opjury")
        terminalreporter.write_line(config.stash[_SUMMARY])
