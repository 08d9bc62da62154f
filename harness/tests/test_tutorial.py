"""The tutorial's examples have the faults that it shows, and its fixes mend them."""

import os
import re
import subprocess

import pytest
from conftest import ROOT

TUTORIAL = (ROOT / "docs/tutorial.md").read_text()


def as_target(opjury, name, source):
    path = opjury.write(name, source)
    if name.endswith(".py"):
        return path
    flags = ["-shared", "-fPIC", f"-I{ROOT}/harness/include", "-o", "libpool.so"]
    subprocess.run([os.environ["CC"], path, *flags], cwd=opjury.folder, check=True)
    return "./libpool.so"


@pytest.mark.parametrize("step, name", enumerate(["leaky_relu.py", "avg_pool_plugin.c"]))
def test_the_fault_is_found_and_the_fix_holds(opjury, step, name):
    source = (ROOT / "examples" / name).read_text()
    finding = opjury.finding(as_target(opjury, name, source), cases=3000)
    assert f"{finding['id']} {finding['kind']}" in TUTORIAL and finding["call"] in TUTORIAL

    old, new = re.findall(r"```diff\n-(.*)\n((?:\+.*\n)+)", TUTORIAL)[step]
    assert old in source
    fixed = source.replace(old + "\n", re.sub(r"(?m)^\+", "", new))
    opjury.fuzz(as_target(opjury, name, fixed), cases=3000, status=0)
