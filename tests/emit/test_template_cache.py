import sys

import jinja2
import pytest

from kgen.emit.template_cache import TemplateCache


@pytest.fixture
def render(tmp_path, monkeypatch):
    """As a new process would. Also says whether the template had to be compiled."""
    monkeypatch.setattr(sys, "dont_write_bytecode", False)

    def run(text="{{ n + 1 }}", compiler=b""):
        cache = TemplateCache(tmp_path / "cache", compiler)
        environment = jinja2.Environment(
            loader=jinja2.DictLoader({"t": text}), bytecode_cache=cache
        )
        compiled, compile_ = [], environment.compile
        environment.compile = lambda *args: compiled.append(args) or compile_(*args)
        return environment.get_template("t").render(n=1), bool(compiled)

    return run


def test_a_template_is_compiled_again_only_after_a_change(render):
    assert render() == ("2", True)
    assert render() == ("2", False)
    assert render("{{ n + 2 }}") == ("3", True)
    assert render("{{ n + 2 }}", compiler=b"new") == ("3", True)


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:-1] + b"?"])
def test_a_damaged_file_is_replaced(render, tmp_path, damage):
    render()
    (file,) = (tmp_path / "cache").iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert render() == ("2", True)
    assert render() == ("2", False)


def test_a_folder_that_cannot_be_written(render, tmp_path):
    (tmp_path / "cache").write_text("")
    assert render() == render() == ("2", True)


def test_a_failed_write_leaves_nothing_behind(render, tmp_path):
    render()
    (file,) = (tmp_path / "cache").iterdir()
    file.unlink()
    file.mkdir()
    assert render() == ("2", True)
    assert list(file.parent.iterdir()) == [file]


def test_nothing_is_written_when_python_writes_no_bytecode(render, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    assert render() == ("2", True)
    assert not (tmp_path / "cache").exists()
