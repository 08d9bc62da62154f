"""The process that forks a check's workers when the program asks for them."""

from __future__ import annotations

import ctypes
import gc
import os
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from typing import NoReturn

from ..worker.arena import Arena
from ..worker.channel import Channel
from ..worker.fork_server import NUMBER, become_worker
from ..worker.server import Answerer, serve

# By the first letter of "kernel" or "reference".
Roles = dict[bytes, Callable[[Arena], Answerer]]

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_PERTURB = -1, -3, -6


def in_child(work: Callable[[], object]) -> int:
    """Does the work in a fork, which never returns to the caller's code. Gives its process id."""
    if pid := os.fork():
        return pid
    try:
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def _keep_workers(load: Callable[[Arena], Answerer], output: int, control: int, arena: int) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setpgid(0, 0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(output, 1)
    os.dup2(output, 2)
    # Those of a notebook or of pytest lead elsewhere.
    sys.stdout = sys.stderr = open(2, "w", buffering=1, errors="replace", closefd=False)
    os.write(control, NUMBER.pack(os.getpid()))
    become_worker(control)
    # Fresh zero pages would hide an output that is never written. This has glibc fill them.
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(M_PERTURB, 128)
    # Mapping each large tensor afresh costs more than most kernels do.
    mallopt(M_MMAP_THRESHOLD, 32 << 20)
    mallopt(M_TRIM_THRESHOLD, 256 << 20)
    serve(Channel(control), lambda: load(Arena(arena)))


def serve_as_host(requests: socket.socket, roles: Roles) -> NoReturn:
    # Ctrl-C must not reach a worker, and look like a crash.
    os.setpgid(0, 0)
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    # A collection would copy every page of the caller's objects.
    gc.freeze()
    requests.settimeout(None)
    while True:
        role, files, _, _ = socket.recv_fds(requests, 1, 3)
        if not files:
            os._exit(0)
        in_child(lambda: _keep_workers(roles[role], *files))  # noqa: B023
        for file in files:
            os.close(file)
