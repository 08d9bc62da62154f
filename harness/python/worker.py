"""The process that runs a Python target: `python worker.py TARGET.py judged|timed`."""

import sys

from opjury_worker.channel import Channel
from opjury_worker.fork_server import become_worker


def main() -> None:
    try:
        import numpy.random
    except ImportError as error:
        become_worker()
        Channel().send(
            {
                "error": f"{sys.executable} cannot import NumPy ({error}); install it with "
                f"`{sys.executable} -m pip install numpy`, or name another one with --python"
            }
        )
        return
    from opjury_worker.server import serve

    # The target is imported after the fork, so each worker has its own state and threads.
    become_worker()
    numpy.random.seed()
    serve(Channel(), sys.argv[1], is_timed=sys.argv[2] == "timed")


if __name__ == "__main__":
    main()
