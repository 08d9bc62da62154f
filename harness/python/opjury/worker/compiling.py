"""Tells the harness while a target compiles, so that this time does not count as a hang."""

from __future__ import annotations

import re
import sys
import threading
import time
from types import FrameType

from .channel import Channel

PERIOD_SECONDS = 0.05
# A compiler's own code, or an import. What runs compiled code is not here.
_COMPILERS = re.compile(
    r"""torch\._dynamo\.convert_frame | torch\._inductor\.(compile_fx|async_compile|codecache)
    | torch\._functorch\._aot_autograd\.(graph_compile|jit_compile_runtime_wrappers)
    | torch\.utils\.cpp_extension | triton\.(compiler|backends|runtime\.(build|autotuner\._bench))
    | jax\._src\.compiler | numba\.core\.compiler | cupy\.cuda\.compiler
    | importlib\._bootstrap""",
    re.VERBOSE,
)


def _is_compiling(frame: FrameType | None, counts_subprocesses: bool) -> bool:
    while frame is not None:
        name = f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}"
        if _COMPILERS.match(name) or (counts_subprocesses and name.startswith("subprocess.")):
            return True
        frame = frame.f_back
    return False


def report_compiling(channel: Channel, counts_subprocesses: bool) -> None:
    """Watches the calling thread from now on. A target's subprocess may be its kernel."""
    watched = threading.get_ident()

    def watch() -> None:
        while True:
            time.sleep(PERIOD_SECONDS)
            # Under the lock, the note cannot follow the reply.
            with channel.lock:
                if _is_compiling(sys._current_frames().get(watched), counts_subprocesses):
                    channel.send({"status": "compiling"})

    threading.Thread(target=watch, daemon=True).start()
