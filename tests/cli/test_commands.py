import json
import os
import re
from pathlib import Path

import pytest

from kgen.spec.library import Library


def test_list_shows_the_catalogue(kgen):
    rows = kgen("list").stdout.splitlines()[1:]
    assert sorted(row.split()[0] for row in rows) == Library().catalogue_names()
    (row,) = kgen("list", "leaky_relu").stdout.splitlines()[1:]
    assert re.fullmatch(r"leaky_relu +activation +\(x: T, \w+=0.01\) -> y: T +T: floats", row)


def test_list_as_json(kgen, write_spec):
    path = write_spec("op", more="scalars: {top: inf}\nconstants: {mode: fast}")
    listed = json.loads(kgen("list", "--json", "add", "adam", "tril", "ones", path).stdout)
    facts = {op["name"]: (op["arity"], op["elementwise"]) for op in listed}
    expected = {"add": (2, True), "adam": (4, True), "tril": (1, False), "ones": (0, False)}
    assert facts == {**expected, "op": (1, True)}
    assert listed[0]["scalars"] == [{"name": "top", "type": "float", "default": "inf"}]
    assert listed[0]["constants"] == [{"name": "mode", "type": "word", "default": "fast"}]


def test_dtype_can_name_one_variable(kgen):
    (cast,) = json.loads(kgen("list", "--json", "cast", "add", "--dtype", "i8,U=float16").stdout)
    assert cast["dtypes"] == {"T": ["i8"], "U": ["f16"]}


@pytest.mark.parametrize(
    ("name", "path"),
    [("null", "specs/null.yaml"), ("my-op.yml", "my-op.yml"), ("ops/sigmoid", "ops/sigmoid.yaml")],
)
def test_new_writes_a_spec_that_builds(kgen, name, path):
    assert path in kgen("new", name).stdout
    kgen("build", path)


def test_new_overwrites_nothing(kgen, write_spec):
    path = write_spec("op")
    before = path.read_bytes()
    assert "already exists" in kgen("new", "op", status=2).stderr
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["", "2fast", "class", "größe", "x" * 300])
def test_new_refuses_a_bad_name(kgen, name):
    kgen("new", name, status=2)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("add --shape 1024,1024 --dtype f16", [": dense", "6.0 MiB moved"]),
        ("add --shape 1024,1024 --shape other=1024", [": rows", "reads 4.0 KiB"]),
        ("add --shape 512x512 --strides x=1,512", [": tiled", "staged"]),
        ("adam --shape 99 --strides param=2 --set step=1", ["a slow path"]),
        ("add --shape 0,4", ["no kernel runs"]),
        ("bias_activation --shape 8,64 --set activation=silu", ["f32[64]", "silu"]),
        ("bias_activation --shape x=64,8 --shape bias=64 --set axis=0", ["f32[64, 8]"]),
        ("cast --dtype T=i8,U=bf16 --shape 5", ["i8[5]", "bf16[5]"]),
        ("clamp --shape 7 --shape max=", ["f32[]"]),
        ("ones --shape 2,3 --dtype u8", ["u8[2, 3]"]),
        ("eye --set n=3", ["f32[3, 3]"]),
        ("swiglu --shape 8,64", ["f32[8, 32]", "a view of x along half", "3.0 KiB moved"]),
        ("embedding --shape weight=1000,64 --shape ids=4", ["v in the kernel", "reads 1.0 KiB"]),
        ("max_pool1d --shape 3,8 --set kernel_size=2 --set stride=2", ["f32[3, 4]", "reads 96 B"]),
        (
            "matmul --set m=300 --set k=64 --set n=200",
            ["f32[300, 64]", "f32[300, 200]", "m = 300, n = 200", "7,680,000 operations"],
        ),
        (
            "linear --dtype f16 --shape x=1,65536 --shape weight=32,65536",
            ["Kernels 1 to 2 of 2", "leaves for the next", "aligned runs of 16 bytes along k"],
        ),
        ("attention --shape 2,4,96,16 --set g=2", ["f32[2, 2, 96, 16]", "keys = 96"]),
        ("topk --shape 4,900 --set k=5", ["4 of 900 along n,", "the greatest 5 go along"]),
        ("sum --shape 2,5000000", ["Kernel 2 of 2", "memory  8 B moved"]),
        ("rms_norm_linear --shape 8,64", ["workspace", "through a fused formula"]),
    ],
)
def test_explain(kgen, arguments, expected):
    report = kgen("explain", *arguments.split()).stdout
    assert [words for words in expected if words not in report] == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("add --shape x=3 --shape other=4", "would be refused"),
        ("add --shape others=3", "did you mean 'other'"),
        ("add --shape 3.5", "whole numbers"),
        ("add --shape -3", "negative"),
        ("add --strides x=1", "takes 2 strides"),
        ("elu --dtype i8", "it takes f16"),
        ("elu --set alpha=big", "write a number"),
        ("elu --set alpah=1", "did you mean 'alpha'"),
        ("matmul --set k=-1", "write the size of the axis"),
        ("eye", "--set n=VALUE"),
        ("tril --shape 3", "at least 2 dimensions"),
    ],
)
def test_explain_refuses(kgen, arguments, words):
    assert words in kgen("explain", *arguments.split(), status=2).stderr


def test_a_reduction_is_explained_and_is_not_elementwise(kgen):
    path = Path("centre.yaml")
    path.write_text("inputs: {x: T}\noutputs: {y: T}\ncompute: y = x - mean(x, over=...)")
    report = kgen("explain", path).stdout
    assert re.search(r"workspace .* holds each block's part of a row", report)
    assert "Kernel 2 of 2: split" in report
    assert json.loads(kgen("list", "--json", path).stdout)[0]["elementwise"] is False


def test_a_closed_pipe_ends_the_command_quietly(process):
    reader, writer = os.pipe()
    os.close(reader)
    finished = process("list", "add", stdout=writer)
    os.close(writer)
    assert (finished.returncode, finished.stderr) == (141, "")


def test_a_terminal_that_lacks_a_character_gets_an_escape(process):
    finished = process("new", "操作/op", PYTHONIOENCODING="latin-1")
    assert (finished.returncode, finished.stderr) == (0, "")
    assert "\\u64cd" in finished.stdout


def test_ctrl_c_leaves_no_traceback_and_no_files(kgen, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupt)
    assert kgen("build", "elu", status=130).stderr.strip() == "interrupted"
    assert not [path for path in Path().rglob("*") if path.is_file()]


def test_help_describes_every_command(kgen):
    commands = re.findall(r"^  (\w+)  +\w", kgen("--help").stdout, re.MULTILINE)
    assert commands == ["new", "build", "test", "list", "explain", "bench", "tune", "doctor"]
