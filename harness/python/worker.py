"""The process that runs a Python target: `python worker.py TARGET.py judged|timed`."""

import sys

from opjury_worker.channel import Channel


def main() -> None:
    channel = Channel()
    try:
        import numpy  # noqa: F401
    except ImportError as error:
        channel.send(
            {
                "error": f"{sys.executable} cannot import NumPy ({error}); install it with "
                f"`{sys.executable} -m pip install numpy`, or name another one with --python"
            }
        )
        return
    from opjury_worker.server import serve

    serve(channel, sys.argv[1], is_timed=sys.argv[2] == "timed")


if __name__ == "__main__":
    main()
