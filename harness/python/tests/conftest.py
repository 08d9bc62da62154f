import json
import os
import subprocess
import sys
import textwrap

import pytest


class Folder:
    """A user's working directory."""

    def __init__(self, path):
        self.path = path

    def write(self, name, text):
        (self.path / name).write_text(textwrap.dedent(text))

    def run(self, *words, status=0, **options):
        result = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def python(self, *words, **options):
        return self.run(sys.executable, *words, **options)

    def opjury(self, *words, **options):
        return self.run(os.environ["OPJURY"], *words, **options)

    def json(self, name):
        return json.loads((self.path / name).read_text())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Folder(tmp_path)
