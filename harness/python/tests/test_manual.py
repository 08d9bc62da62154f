"""Does what the README and the guides tell a reader to do, in a copy of their part of a checkout.

A Python block is saved under the name in its first line, and a diff mends the file that has its old
line. Each line that a console block shows must be printed, where `...` stands for any text. The
commands of a shell block must succeed.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", ROOT / "docs/bounds.md", *sorted(ROOT.glob("docs/guides/*.md"))]
# These install or build, so the named script of CI runs their like.
RUN_BY_CI = {
    "pip install": ("wheel", 'bin/pip" install'),
    "./dev fuzz": ("run", "./dev fuzz"),
    "./dev test": ("run", "./dev test"),
    "./dev libfuzzer": ("run", "./dev libfuzzer"),
}


def shell(script):
    folders = [Path(os.environ["OPJURY"]).parent, Path(sys.executable).parent, os.environ["PATH"]]
    environment = os.environ | {
        "PATH": ":".join(map(str, folders)),
        "GITHUB_STEP_SUMMARY": "job.md",
    }
    environment.pop("TRITON_INTERPRET", None)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(["bash", "-ec", script], env=environment, **streams)


def save(block):
    Path(re.match(r"# (\S+\.py)\n", block)[1]).write_text(block)


def mend(block):
    old, new = ("".join(re.findall(rf"(?m)^\{sign}(.*\n)", block)) for sign in "-+")
    [path] = [
        path
        for path in [*Path().glob("*.py"), *Path().glob("*.c"), *Path().glob("examples/*.py")]
        if old in path.read_text()
    ]
    path.write_text(path.read_text().replace(old, new))


def run_script(block):
    for start, (script, its_like) in RUN_BY_CI.items():
        block, count = re.subn(rf"(?m)^{start}.*", "", block)
        assert not count or its_like in (ROOT / ".ci" / script).read_text()
    result = shell(block)
    assert result.returncode == 0, block + result.stdout


def run_console(block):
    for step in re.split(r"(?m)^\$ ", block)[1:]:
        command, *shown = step.splitlines()
        result = shell(command)
        assert shown or result.returncode == 0, command + "\n" + result.stdout
        for line in shown:
            pattern = ".*".join(
                " +".join(map(re.escape, part.split())) for part in line.split("...")
            )
            assert re.search(pattern, result.stdout), f"{command}\n{result.stdout}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_reader_gets_what_the_page_shows(folder, page):
    for part in ("examples", "harness/include"):
        shutil.copytree(ROOT / part, folder.path / part)
    actions = {"python": save, "diff": mend, "sh": run_script, "console": run_console}
    blocks = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text())
    assert blocks
    for language, block in blocks:
        actions[language](block)


def test_every_link_leads_somewhere():
    def anchors(page):
        titles = re.findall(r"(?m)^#+ (.*)", page.read_text())
        return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]

    for page in [ROOT / "README.md", ROOT / "corpus/README.md", *ROOT.glob("docs/**/*.md")]:
        prose = re.sub(r"(?s)```.*?```|`.*?`", "", page.read_text())
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            assert target.exists(), f"{page} links to {file}"
            assert not anchor or anchor in anchors(target), f"{page} links to {file}#{anchor}"
