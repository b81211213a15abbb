import os
from pathlib import Path

import pytest

from kgen import limits
from kgen.errors import SpecError
from kgen.spec.reader import read_file

SPEC = "doc: é\noutputs: {y: T}\ncompute: |\n  t = 1\n  y = t\n"
ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 60)
)
ALIAS_TOWER = "a0: &a0 []\n" + "".join(f"a{i}: &a{i} [*a{i - 1}]\n" for i in range(1, 200))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_encodings_and_line_ends(tmp_path, encoding, newline):
    path = tmp_path / "op.yaml"
    path.write_bytes(SPEC.replace("\n", newline).encode(encoding))
    (spec,) = read_file(path)
    assert (spec.doc, spec.compute.text) == ("é", "t = 1\ny = t\n")
    assert str(spec.compute.locate(2, 4)) == f"{path}:5:7"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "holds no spec"),
        (b"- a\n", "expected a spec, found a list"),
        (b"outputs: {y: T}\n", "no body"),
        (b"name: a\ndoc: caf\xe9\n", "op.yaml:2:9: this is not UTF-8"),
        (b"\xef\xbb\xbfdoc: caf\xe9\n", "op.yaml:1:9: this is not UTF-8"),
        (b"\x7fELF\x02\x01\x01\x00", "control character"),
        (b'doc: "\\UFFFFFFFF"', "invalid YAML"),
        (b"#" * (limits.FILE_BYTES + 1), "larger than"),
        (b"[" * 500_000, "nests more than"),
        (b"- " * 400_000, "nests more than"),
        (ALIAS_BOMB.encode(), "aliases expanded"),
        (ALIAS_TOWER.encode(), "nests more than"),
        (b"doc: &a " + b"a" * 100_000 + b"\nrequire: [" + b"*a, " * 20 + b"]", "aliases expanded"),
        (f"{SPEC}---\n{SPEC}".encode(), "already a spec named 'op'"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_bad_files(tmp_path, each_parser, content, words):
    path = tmp_path / "op.yaml"
    path.write_bytes(content)
    with pytest.raises(SpecError, match=words):
        read_file(path)


def test_paths_that_are_not_readable_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("folder")
    os.mkfifo("pipe")
    os.symlink("loop", "loop")
    causes = {"gone": "not exist", "folder": "a folder", "pipe": "a pipe", "loop": "cannot read"}
    for name, words in causes.items():
        with pytest.raises(SpecError, match=f"^{name}:1:1: .*{words}"):
            read_file(Path(name))


def test_a_template_is_placed_in_its_own_file(read, tmp_path):
    (tmp_path / "mine.j2").write_bytes("a\r\n$RANK$\r\n".encode("utf-16"))
    alone, wrapping = read("template: mine.j2"), read("template: mine.j2\ncompute: y = x")
    assert (alone.template.text, alone.compute) == ("a\n$RANK$\n", None)
    assert str(wrapping.template.locate(2, 1)) == f"{tmp_path / 'mine.j2'}:2:2"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("../outer.j2", "outside"),
        ("{outer}", "outside"),
        ("link.j2", "outside"),
        ("gone.j2", "does not exist"),
        ("big.j2", "larger than"),
        (".", "a folder"),
    ],
)
def test_bad_templates(read, tmp_path, name, words):
    outer, folder = tmp_path / "outer.j2", tmp_path / "specs"
    outer.write_text("text")
    folder.mkdir()
    (folder / "link.j2").symlink_to(outer)
    (folder / "big.j2").write_text("a" * (limits.FILE_BYTES + 1))
    with pytest.raises(SpecError, match=f"op.yaml:1:11: .*{words}"):
        read(f"template: {name.format(outer=outer)}", file="specs/op.yaml")
