"""Starts a check's host: as a fork of the caller, or from a fresh interpreter.

A fork has the kernel just as the caller has it, whatever it is made of. But CUDA and some
libraries' threads do not survive a fork, and there the functions go by pickle.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import socket
import subprocess
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import torch

from ..errors import Error
from ..native import PACKAGE
from .declaration import Declared
from .fresh_host import PRELOADED
from .host import Roles, in_child, serve_as_host
from .kernel_worker import kernel_worker
from .pickling import pickled
from .reference_worker import ReferenceWorker

_THREADED_LIBRARIES = ("jax", "tensorflow", "mlx.core", "cupy", "onnxruntime", "numba")
_lock = threading.Lock()
# By the process that started it, so that a fork starts its own.
_interpreters: dict[int, tuple[subprocess.Popen[bytes], socket.socket]] = {}


def _fork_host(declared: Declared, requests: socket.socket, other_end: socket.socket) -> int:
    roles: Roles = {
        b"k": lambda arena: kernel_worker(declared.kernel, declared.choices, arena),
        b"r": lambda arena: ReferenceWorker(
            declared.reference, declared.where, declared.choices, arena
        ),
    }

    def host() -> None:
        other_end.close()
        serve_as_host(requests, roles)

    # A child forked from a thread that has used OpenMP hangs when it does too. A new one has not.
    with warnings.catch_warnings(), ThreadPoolExecutor(1) as thread:
        warnings.filterwarnings("ignore", ".*fork.*")
        return thread.submit(in_child, host).result()


def _fresh_interpreter() -> socket.socket:
    """It lasts, so that only the first check waits for PyTorch's import."""
    process, ours = _interpreters.get(os.getpid(), (None, None))
    if process is None or ours is None or process.poll() is not None:
        ours, theirs = socket.socketpair()
        with theirs:
            words = [sys.executable, str(PACKAGE / "launch.py"), "checking.fresh_host"]
            environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
            process = subprocess.Popen(
                words, stdin=theirs.fileno(), env=environment, start_new_session=True
            )
        _interpreters[os.getpid()] = process, ours
    return ours


def _send_to_fresh_host(declared: Declared, requests: socket.socket) -> None:
    kernel = pickled((declared.kernel, declared.choices))
    reference = pickled((declared.reference, declared.where, declared.choices), to_cpu=True)
    with _lock, tempfile.TemporaryFile() as file:
        pickle.dump((os.getcwd(), dict(os.environ), kernel, reference), file)
        file.seek(0)
        imported = sum(1 << i for i, name in enumerate(PRELOADED) if name in sys.modules)
        socket.send_fds(
            _fresh_interpreter(), [bytes([imported])], [requests.fileno(), file.fileno()]
        )


def _is_sent(declared: Declared, requests: socket.socket) -> bool:
    if torch.cuda.device_count() == 0 and not any(m in sys.modules for m in _THREADED_LIBRARIES):
        return False
    try:
        _send_to_fresh_host(declared, requests)
    except pickle.PicklingError as error:
        if declared.check["device"] == "cpu":
            return False
        raise Error(
            f"on a GPU the kernel and the reference go to another process, and {error}; define "
            "them at the top of a module"
        ) from error
    return True


@contextlib.contextmanager
def hosting(declared: Declared) -> Iterator[int]:
    """Gives the socket on which the program asks for workers."""
    ours, requests = socket.socketpair()
    with ours:
        with requests:
            pid = 0 if _is_sent(declared, requests) else _fork_host(declared, requests, ours)
        try:
            yield ours.fileno()
        finally:
            ours.shutdown(socket.SHUT_RDWR)
            with contextlib.suppress(ChildProcessError):
                if pid:
                    os.waitpid(pid, 0)
