"""Forks a worker for each socket that the harness sends, and tells it how each one ended."""

from __future__ import annotations

import ctypes
import os
import signal
import socket
import struct

from .channel import SOCKET_FD

PR_SET_PDEATHSIG = 1
NUMBER = struct.Struct("=i")


def _die_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))


def become_worker() -> None:
    """Returns in each new worker, with its own socket in the place of the first one."""
    _die_with_parent()
    # Schedulers send this to every process of a job, and it must not pass for a crash.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    control = socket.socket(fileno=SOCKET_FD)
    control.settimeout(None)
    child = 0
    while sockets := socket.recv_fds(control, 1, 1)[1]:
        # Until now the last child has kept its number, so the harness could kill no stranger.
        if child:
            os.waitpid(child, 0)
        child = os.fork()
        # Both sides set the group, so that it is there whichever runs first.
        os.setpgid(child, 0)
        if child == 0:
            _die_with_parent()
            os.dup2(sockets[0], control.detach())
            os.close(sockets[0])
            return
        os.close(sockets[0])
        control.sendall(NUMBER.pack(child))
        end = os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
        assert end is not None
        control.sendall(NUMBER.pack(end.si_status << (8 if end.si_code == os.CLD_EXITED else 0)))
    raise SystemExit
