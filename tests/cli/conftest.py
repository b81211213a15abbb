import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from kgen.cli import main


@pytest.fixture
def kgen(tmp_path, monkeypatch):
    """Runs the command in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        assert "bug in kgen" not in result.output
        return result

    return run


@pytest.fixture
def write_spec(tmp_path):
    def write(name, compute="y = x + 1", more=""):
        path = tmp_path / "specs" / f"{name}.yaml"
        path.parent.mkdir(exist_ok=True)
        text = f"inputs: {{x: T}}\noutputs: {{y: T}}\ncompute: {compute}\n{more}"
        path.write_text(text, encoding="utf-8")
        return path

    return write


@pytest.fixture
def process(tmp_path):
    """Runs the command as a shell would, with these environment variables."""

    def run(*arguments, stdout=subprocess.PIPE, **variables):
        return subprocess.run(
            [sys.executable, "-m", "kgen", *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | variables,
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
        )

    return run
