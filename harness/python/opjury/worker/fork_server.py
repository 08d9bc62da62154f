"""Forks a worker for each socket that the harness sends, and tells it how each one ended."""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import socket
import struct
from typing import NoReturn

from .descendants import end_descendants

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
NUMBER = struct.Struct("=i")


def _prctl(option: int, value: int) -> None:
    ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value))


def _shut_down(*_: object) -> NoReturn:
    end_descendants()
    os._exit(0)


def _wait_status(child: int) -> int:
    """Leaves the child unreaped, and reaps the orphans that end before it."""
    while True:
        end = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
        assert end is not None
        if end.si_pid == child:
            return end.si_status << (8 if end.si_code == os.CLD_EXITED else 0)
        os.waitpid(end.si_pid, 0)


def become_worker(fd: int) -> None:
    """Returns in each new worker, with its own socket in the place of the first one."""
    # The harness sends this when it is done, and the kernel does if the harness dies.
    usual_hangup = signal.signal(signal.SIGHUP, _shut_down)
    _prctl(PR_SET_PDEATHSIG, signal.SIGHUP)
    _prctl(PR_SET_CHILD_SUBREAPER, 1)
    # Schedulers send this to every process of a job, and it must not pass for a crash.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    control = socket.socket(fileno=fd)
    control.settimeout(None)
    with contextlib.suppress(ConnectionError):
        while sockets := socket.recv_fds(control, 1, 1)[1]:
            # Until now the last child has kept its number, so the harness could kill no stranger.
            end_descendants()
            child = os.fork()
            # Both sides set the group, so that it is there whichever runs first.
            os.setpgid(child, 0)
            if child == 0:
                signal.signal(signal.SIGHUP, usual_hangup)
                _prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
                os.dup2(sockets[0], control.detach())
                os.close(sockets[0])
                return
            os.close(sockets[0])
            control.sendall(NUMBER.pack(child))
            control.sendall(NUMBER.pack(_wait_status(child)))
    _shut_down()
