from pathlib import Path

import pytest

from kgen import resources
from kgen.errors import KgenError, SpecError
from kgen.spec import library as library_module
from kgen.spec.library import Library
from kgen.spec.reader import read_file

BODY = "outputs: {y: T}\ncompute: y = helper(1)\n"


def write(file, *names, text=None):
    path = Path(file)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text or "---\n".join(f"name: {name}\n{BODY}" for name in names) or BODY)
    return path


@pytest.fixture
def library(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(resources, "CATALOGUE", tmp_path / "catalogue")
    write("catalogue/activation/gelu.yaml")
    write("catalogue/elementwise/add.yaml")
    return Library()


def test_the_catalogue(library):
    assert library.catalogue_names() == ["add", "gelu"]
    gelu = library.from_catalogue("gelu")
    assert gelu.family == "activation"
    assert library.from_catalogue("../activation/gelu") is None
    assert library.callee("add", gelu) is library.from_catalogue("add")
    assert library.callee("gelu", gelu) is None
    assert library.callable_names(gelu) == {"add"}


def test_callees_come_from_the_file_then_the_folder_then_the_catalogue(library):
    write("ops/near.yaml")
    write("ops/add.yml")
    write("ops/my-op.yaml")
    write("ops/several.yaml", "one", "two")
    caller = library.read(write("ops/main.yaml", "main", "near"))[0]
    found = {
        name: library.callee(name, caller).path.name
        for name in library.callable_names(caller) - {"several"}
    }
    assert found == {
        "near": "main.yaml",
        "add": "add.yml",
        "my_op": "my-op.yaml",
        "one": "several.yaml",
        "two": "several.yaml",
        "gelu": "gelu.yaml",
    }
    assert library.callee("several", caller) is None
    assert library.callee("main", caller) is None


def test_a_spec_may_call_its_namesake_in_the_catalogue(library):
    (mine,) = read_file(write("gelu.yaml", "gelu"))
    assert library.callee("gelu", mine) is library.from_catalogue("gelu")


@pytest.mark.parametrize(
    "entry", ["name: 'f'", '"name" : f', "name: # why\n  f", "name: >-\n  f", "doc: &a f\nname: *a"]
)
def test_a_sibling_is_found_however_its_name_is_written(library, entry):
    write("other.yaml", text=f"{entry}\n{BODY}")
    assert library.callee("f", *library.read(write("main.yaml"))).path.name == "other.yaml"


def test_only_a_broken_sibling_that_defines_the_callee_matters(library):
    write("broken.yaml", text="name: add\ncompute: [y = gelu(x)")
    Path("binary.yaml").write_bytes(b"\xff gelu")
    Path("gelu.yaml").mkdir()
    (caller,) = library.read(write("main.yaml"))
    assert library.callee("gelu", caller).family == "activation"
    with pytest.raises(SpecError, match=r"^broken\.yaml:2"):
        library.callee("add", caller)


def test_two_siblings_of_one_name_are_ambiguous(library):
    write("a.yaml", "f")
    write("b.yaml", "f")
    with pytest.raises(SpecError, match="already a spec named 'f'"):
        library.callee("f", *library.read(write("main.yaml")))


def test_siblings_that_only_call_a_name_are_not_parsed(library, monkeypatch):
    for index in range(20):
        write(f"op{index}.yaml", f"op{index}")
    write("tools.yaml", "helper")
    parsed = []
    monkeypatch.setattr(
        library_module, "read_file", lambda path: parsed.append(path.name) or read_file(path)
    )
    (caller,) = library.read(Path("op0.yaml"))
    assert library.callee("helper", caller) is library.callee("helper", caller)
    assert "op19" in library.callable_names(caller)
    assert parsed == ["op0.yaml", "tools.yaml"]


def test_select_takes_files_folders_and_names_once_each(library, tmp_path):
    write("ops/b.yaml", "b1", "b2")
    write("ops/deep/a.yml")
    for ignored in ("ops/.hidden.yaml", "ops/.git/x.yaml", "ops/notes.txt", "gelu"):
        write(ignored, text="[")
    targets = ["gelu", "ops", str(tmp_path / "ops/b.yaml"), "catalogue"]
    assert [spec.name for spec in library.select(targets)] == ["gelu", "b1", "b2", "a", "add"]


@pytest.mark.parametrize(("name", "words"), [("add", "already a spec"), ("Add", "only by case")])
def test_select_refuses_two_specs_of_one_name(library, name, words):
    write("mine.yaml", name)
    with pytest.raises(SpecError, match=words):
        library.select(["add", "mine.yaml"])


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("gleu", "did you mean 'gelu'"),
        ("ops/mine.yml", "did you mean 'ops/mine.yaml'"),
        ("empty", "holds no .yaml"),
        ("", "kgen list"),
    ],
)
def test_select_explains_an_unknown_target(library, target, words):
    write("ops/mine.yaml")
    Path("empty").mkdir()
    with pytest.raises(KgenError, match=words):
        library.select([target])
