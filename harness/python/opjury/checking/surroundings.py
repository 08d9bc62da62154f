"""What the pytest plugin tells every check, and learns from it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Surroundings:
    root: Path = Path("opjury-out")
    # They override a check's own options.
    flags: dict[str, Any] = field(default_factory=dict)
    # Of the checks that have run.
    folders: list[Path] = field(default_factory=list)
    uncaptured: Callable[[], contextlib.AbstractContextManager[Any]] = contextlib.nullcontext
    test: str = ""
    checks_in_test: int = 0

    def enter_test(self, test: str) -> None:
        self.test, self.checks_in_test = test, 0


surroundings = Surroundings()
