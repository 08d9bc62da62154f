"""Keeps a copy of a worker that has just imported its target, so that later ones need not."""

from __future__ import annotations

import os
import random
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy.random

Loaded = TypeVar("Loaded")

# A quicker import is simply repeated, which also renews any random state that it draws.
SLOW_IMPORT_SECONDS = 0.25


def _open_files() -> list[str]:
    return sorted(os.listdir("/proc/self/fd"))


def _has_threads_or_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        return True
    except ChildProcessError:
        pass
    # Pools that expect forks, such as OpenBLAS's, stop their threads for one.
    if (child := os.fork()) == 0:
        os._exit(0)
    os.waitpid(child, 0)
    return len(list(Path("/proc/self/task").iterdir())) > 1


def _random_states() -> tuple[object, str]:
    return random.getstate(), repr(numpy.random.get_state()[1:3])


def load_once(load: Callable[[], Loaded], leave_template: Callable[[], None]) -> Loaded:
    """Threads, child processes and open devices do not survive a fork, so they rule it out."""
    files, states, start = _open_files(), _random_states(), time.monotonic()
    loaded = load()
    if time.monotonic() - start < SLOW_IMPORT_SECONDS or _open_files() != files:
        return loaded
    if _has_threads_or_children():
        return loaded
    imported = random.getstate()
    has_seeded = [before != now for before, now in zip(states, _random_states())]
    leave_template()
    # Each worker draws as it would after an import of its own. A fork reseeds only `random`.
    if has_seeded[0]:
        random.setstate(imported)
    if not has_seeded[1]:
        numpy.random.seed()
    return loaded
