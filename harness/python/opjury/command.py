"""The `opjury` command of an installed wheel."""

import os
import sys

from .native import PROGRAM


def main() -> None:
    # Python targets then get this environment's interpreter, whether or not it is activated.
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    os.execv(PROGRAM, sys.argv)
