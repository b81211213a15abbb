"""The docs are true: their specs build, their links lead somewhere, their lists are whole."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import kgen
from kgen import limits, manifest
from kgen.cli import main
from kgen.ir.primitives import CALLABLE
from kgen.runtime import records
from kgen.spec.library import Library
from kgen.spec.reader import KEYS
from kgen.tuned import file

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
# Other pages show fragments.
WHOLE_SPECS = [ROOT / "README.md", DOCS / "language.md", DOCS / "templates.md"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def words_of(name):
    return set(re.findall(r"[\w-]+", (DOCS / name).read_text("utf-8")))


@pytest.mark.parametrize("page", WHOLE_SPECS, ids=lambda page: page.name)
def test_the_specs_on_a_page_build(page, tmp_path):
    for template in DOCS.glob("examples/*.j2"):
        (tmp_path / template.name).write_bytes(template.read_bytes())
    for number, spec in enumerate(blocks(page, "yaml")):
        (tmp_path / f"example{number}.yaml").write_text(spec, encoding="utf-8")
    result = CliRunner().invoke(main, ["build", str(tmp_path), "-o", str(tmp_path / "out")])
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize("name", ["tutorial.md", "pytorch.md"])
def test_the_steps_on_a_page_work(name, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "specs").mkdir()
    page = DOCS / name
    for spec in blocks(page, "yaml"):
        (tmp_path / "specs" / "gated_norm.yaml").write_text(spec, encoding="utf-8")
    for line in "".join(blocks(page, "sh")).splitlines():
        result = CliRunner().invoke(main, shlex.split(line)[1:])
        assert result.exit_code == 0, result.output
    subprocess.run([sys.executable, "-c", "".join(blocks(page, "python"))], check=True)
    for program in blocks(page, "cpp") if shutil.which("c++") else ():
        command = ["c++", "-std=c++17", "-fsyntax-only", "-Igenerated", "-xc++", "-"]
        subprocess.run(command, input=program, text=True, check=True)


def test_the_example_specs_build(tmp_path):
    result = CliRunner().invoke(main, ["build", str(ROOT / "examples"), "-o", str(tmp_path)])
    assert result.exit_code == 0, result.output


def test_the_compatibility_page_has_the_public_names_and_formats():
    page = (DOCS / "compatibility.md").read_text("utf-8")
    assert [name for name in kgen.__all__ if f"`kgen.{name}`" not in page] == []
    formats = {"Binding": manifest.FORMAT, "Tuning file": file.FORMAT, "Recording": records.FORMAT}
    assert all(f"| {name} | {number} |" in page for name, number in formats.items())


def test_the_examples_shown_are_those_in_the_files():
    examples = DOCS / "examples"
    assert (examples / "swiglu.yaml").read_text() in blocks(ROOT / "README.md", "yaml")
    assert (examples / "strided.cu.j2").read_text() in blocks(DOCS / "templates.md", "cuda")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_language_page_has_every_key_and_function():
    assert {*KEYS, *CALLABLE} - words_of("language.md") == set()


def test_the_catalogue_page_has_every_op():
    assert set(Library().catalogue_names()) - words_of("catalogue.md") == set()


def test_the_commands_page_has_every_option():
    commands = [main.get_command(None, name) for name in ("build", "list", "explain", "bench")]
    flags = {flag for command in commands for option in command.params for flag in option.opts}
    assert {flag for flag in flags if flag.startswith("--")} - words_of("commands.md") == set()


def test_the_limits_page_has_every_limit():
    page = (DOCS / "limits.md").read_text("utf-8")
    stated = dict(re.findall(r"\| `(\w+)` \| ([\d,]+) \|", page))
    assert stated == {name: f"{value:,}" for name, value in vars(limits).items() if name.isupper()}
