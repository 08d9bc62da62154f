"""The folders include each other in one direction only: that of the table in the manual."""

import re

from conftest import ROOT

FLOORS = re.findall(
    r"^\| `(\S+)/` \|", (ROOT / "docs/internals/architecture.md").read_text(), re.MULTILINE
)
PLAIN_TYPES = re.compile(r"ops/(call|dtype|enums|error|layout|tensor|text)\.h")


def floor_of(path):
    """Each folder of the harness is a floor of its own."""
    folder = path.rpartition("/")[0] if path.startswith("harness/") else path.partition("/")[0]
    assert folder in FLOORS, f"docs/internals/architecture.md has no row for {folder}/"
    return FLOORS.index(folder)


def includes():
    for folder in ("ops", "oracles", "reports", "harness", "tools"):
        for path in (ROOT / folder).rglob("*.[ch]*"):
            if path.suffix in (".h", ".cpp", ".cu", ".cuh") and "include" not in path.parts[-3:]:
                for header in re.findall(r'#include "(\S+)"', path.read_text()):
                    yield str(path.relative_to(ROOT)), header.replace("opjury/", "harness/include/")


def test_no_file_includes_a_later_floor():
    assert [edge for edge in includes() if floor_of(edge[1]) > floor_of(edge[0])] == []


def test_oracles_and_reports_use_only_the_plain_types():
    for path, header in includes():
        if (folder := path.partition("/")[0]) in ("oracles", "reports"):
            assert header.startswith(folder) or PLAIN_TYPES.fullmatch(header), (path, header)
