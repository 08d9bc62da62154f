"""The two ways in which a check does not pass."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

REFERENCE_FAILS_TOO = (
    "the reference itself fails on this call in the same way, so the kernel cannot be judged on "
    "it. Either PyTorch is less accurate here than the reference says, which `.float()` "
    "mends for 16-bit data, or the reference depends on something that opjury does not record"
)


class Divergence(AssertionError):
    """The kernel is wrong. `findings` are as in `report.json`."""

    __module__ = "opjury"

    def __init__(self, message: str, findings: Sequence[dict[str, Any]] = ()) -> None:
        super().__init__(message)
        self.findings = list(findings)


class Error(Exception):
    """opjury could not do its job, so this says nothing about the kernel."""

    __module__ = "opjury"
