"""The process that writes a reproducer: `python export.py TARGET < FINDING`."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).with_name("targets")))
    from reproduce import main

    sys.exit(main())
