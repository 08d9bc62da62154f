"""Follows the progress of a call under Triton's interpreter."""

from __future__ import annotations

import math
import time
from typing import Any

from .triton_interpreter import mend_interpreter
from .triton_numbers import around

# Up to about this many elements, an operation on a block takes as long as one on a scalar.
LANES_PER_STEP = 2048
SHARE_OF_TIMEOUT = 0.7


class Steps:
    """Counts programs, loads and stores. Unlike a time, that is the same in every run."""

    def __init__(self) -> None:
        self.count, self._deadline = 0, math.inf
        if interpreter := mend_interpreter():
            around(interpreter.InterpreterBuilder, "set_grid_idx", self._start_program)
            for name in ("create_masked_load", "create_masked_store"):
                around(interpreter.InterpreterBuilder, name, self._access)

    def start_call(self, timeout: float) -> None:
        self.count, self._deadline = 0, time.monotonic() + SHARE_OF_TIMEOUT * timeout

    def _start_program(self, original: Any, *args: Any) -> Any:
        # A kernel that gets from one program to the next does not hang.
        if time.monotonic() > self._deadline:
            raise NotImplementedError("Triton's interpreter needs a longer timeout for it")
        self.count += 1
        return original(*args)

    def _access(self, original: Any, builder: Any, pointers: Any, *args: Any) -> Any:
        self.count += 1 + pointers.data.size // LANES_PER_STEP
        return original(builder, pointers, *args)
