"""Where the compiled parts are: inside a wheel's package, or else around an installed one."""

from pathlib import Path

PACKAGE = Path(__file__).absolute().parent
# Outside a wheel, the package is PREFIX/share/opjury/python/opjury.
_PREFIX = PACKAGE / "_native" if (PACKAGE / "_native").is_dir() else PACKAGE.parents[3]

PROGRAM = _PREFIX / "bin/opjury"
JUDGE_LIBRARY = _PREFIX / "lib/opjury/libopjury_judge.so"
CASE_SCHEMA = _PREFIX / "share/opjury/schemas/case.schema.json"
FAULT_LIBRARY = _PREFIX / "lib/opjury/libopjury_faults.so"
