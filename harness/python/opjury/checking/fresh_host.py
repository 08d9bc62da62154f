"""An interpreter that has imported PyTorch and run nothing, and forks a host for each check."""

from __future__ import annotations

import functools
import importlib
import os
import pickle
import signal
import socket

from .host import Roles, in_child, serve_as_host
from .kernel_worker import kernel_worker
from .pickling import unpickled
from .reference_worker import ReferenceWorker

# They take long to import, and start nothing. A request has a bit for each that the caller has.
PRELOADED = ("pytest", "triton", "torch._dynamo")


def _host(requests: int, message: int) -> None:
    with open(message, "rb") as file:
        folder, environment, kernel, reference = pickle.load(file)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    # Unpickling imports the caller's modules, which may start CUDA, so each worker does its own.
    roles: Roles = {
        b"k": lambda arena: kernel_worker(*unpickled(kernel), arena=arena),  # type: ignore[misc]
        b"r": lambda arena: ReferenceWorker(*unpickled(reference), arena=arena),  # type: ignore[misc]
    }
    serve_as_host(socket.socket(fileno=requests), roles)


def main() -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    caller = socket.socket(fileno=os.dup(0))
    while True:
        imported, files, _, _ = socket.recv_fds(caller, 1, 2)
        if not files:
            return
        for bit, name in enumerate(PRELOADED):
            if imported[0] >> bit & 1:
                importlib.import_module(name)
        in_child(functools.partial(_host, *files))
        for file in files:
            os.close(file)
