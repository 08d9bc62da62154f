"""Ends the processes that a target has started, in whatever group or session they are."""

from __future__ import annotations

import contextlib
import os
import signal
from pathlib import Path


def _kill_children(spared: int) -> bool:
    """False if there is none that this process may kill. Not every kernel lists the children."""
    has_killed = False
    for pid in filter(str.isdecimal, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError):
            parent = Path("/proc", pid, "stat").read_bytes().rpartition(b")")[2].split()[1]
            if int(parent) == os.getpid() and int(pid) != spared:
                os.kill(int(pid), signal.SIGKILL)
                has_killed = True
    return has_killed


def end_descendants(spared: int = 0) -> None:
    """For a subreaper, to which the children of each one that dies pass."""
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                if not _kill_children(spared):
                    return
                os.wait()
