"""The process that runs a Python target: `launch.py worker.process TARGET judged|timed`."""

import contextlib
import importlib
import sys

from . import rewriting
from .channel import Channel
from .fork_server import become_worker

# Where the harness puts them.
SOCKET_FD, ARENA_FD = 3, 4


def main() -> None:
    try:
        import numpy.random
    except ImportError as error:
        become_worker(SOCKET_FD)
        Channel(SOCKET_FD).send(
            {
                "error": f"{sys.executable} cannot import NumPy ({error}); install it with "
                f"`{sys.executable} -m pip install numpy`, or name another one with --python"
            }
        )
        return
    from .arena import Arena
    from .declaration import load_module
    from .numpy_tensors import poison_empty_arrays
    from .server import Answerer, Server, serve
    from .template import load_once

    # Targets may import it under its first name.
    sys.modules["opjury_worker"] = sys.modules["opjury.worker"]
    sys.modules["opjury_worker.rewriting"] = rewriting
    target, is_timed = sys.argv[1], sys.argv[2] == "timed"

    is_kernel = not target.lower().endswith(".py")
    if is_kernel:
        # Each worker then starts with PyTorch. Without it, `load` fails and says so.
        with contextlib.suppress(ImportError):
            importlib.import_module("opjury.checking.saved_kernel")

    def load() -> Answerer:
        if is_kernel:
            from ..checking.saved_kernel import load_saved_kernel

            return load_saved_kernel(target, Arena(ARENA_FD))
        if not is_timed:
            poison_empty_arrays()
        return Server(load_once(lambda: load_module(target), leave_template), Arena(ARENA_FD))

    # The target is imported after the fork, so that a crash or a hang there is a worker's.
    leave_template = become_worker(SOCKET_FD)
    numpy.random.seed()
    serve(Channel(SOCKET_FD), load, is_timed)
