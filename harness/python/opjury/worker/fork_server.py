"""Forks a worker for each socket that the harness sends, and tells it how each one ended."""

from __future__ import annotations

import contextlib
import ctypes
import os
import select
import signal
import socket
import struct
from collections.abc import Callable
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


def _announced_template(link: socket.socket) -> int:
    """Its process id, or 0 if no worker has left one."""
    with contextlib.suppress(OSError, struct.error):
        return int(NUMBER.unpack(link.recv(NUMBER.size, socket.MSG_DONTWAIT))[0])
    return 0


def _leave_template(fd: int, link: socket.socket) -> None:
    """Returns at once, and again in each worker that the copy of this process goes on to fork."""
    if middle := os.fork():
        os.waitpid(middle, 0)
        return
    # As an orphan in a group of its own, it passes to the server and outlives this worker.
    os.setpgid(0, 0)
    if template := os.fork():
        link.sendall(NUMBER.pack(template))
        os._exit(0)
    os.dup2(link.fileno(), fd)
    link.close()
    select.select([fd], [], [])
    become_worker(fd)


def _pass_to_template(control: socket.socket, link: socket.socket, worker_socket: int) -> None:
    socket.send_fds(link, [b"w"], [worker_socket])
    os.close(worker_socket)
    # The worker's process id, and then how it ended.
    for _ in range(2):
        number = link.recv(NUMBER.size)
        if not number:
            _shut_down()
        control.sendall(number)


def become_worker(fd: int) -> Callable[[], None]:
    """Returns in each new worker, with its own socket in the place of the first one.

    A worker may call the result, and later workers then start from where it was at that moment.
    """
    # The harness sends this when it is done, and the kernel does if the harness dies.
    usual_hangup = signal.signal(signal.SIGHUP, _shut_down)
    _prctl(PR_SET_PDEATHSIG, signal.SIGHUP)
    _prctl(PR_SET_CHILD_SUBREAPER, 1)
    # Schedulers send this to every process of a job, and it must not pass for a crash.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    control = socket.socket(fileno=fd)
    control.settimeout(None)
    link, template_link = socket.socketpair()
    link.settimeout(None)
    template = 0
    with contextlib.suppress(ConnectionError):
        while sockets := socket.recv_fds(control, 1, 1)[1]:
            if not template:
                template = _announced_template(link)
                # Until now the last child has kept its number, so the harness kills no stranger.
                end_descendants(spared=template)
            if template:
                template_link.close()
                _pass_to_template(control, link, sockets[0])
                continue
            child = os.fork()
            # Both sides set the group, so that it is there whichever runs first.
            os.setpgid(child, 0)
            if child == 0:
                signal.signal(signal.SIGHUP, usual_hangup)
                _prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
                os.dup2(sockets[0], control.detach(), inheritable=False)
                os.close(sockets[0])
                link.close()
                return lambda: _leave_template(fd, template_link)
            os.close(sockets[0])
            control.sendall(NUMBER.pack(child))
            control.sendall(NUMBER.pack(_wait_status(child)))
    _shut_down()
