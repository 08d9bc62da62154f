"""The two ways in which a check does not pass."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any


class Divergence(AssertionError):
    """The kernel is wrong. `findings` are as in `report.json`."""

    __module__ = "opjury"

    def __init__(self, message: str, findings: Sequence[dict[str, Any]] = ()) -> None:
        super().__init__(message)
        self.findings = list(findings)


class Error(Exception):
    """opjury could not do its job, so this says nothing about the kernel."""

    __module__ = "opjury"
