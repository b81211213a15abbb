import inspect
import math
import runpy
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from kgen import binding
from kgen.emit.binding import render_binding
from kgen.emit.unit import render_unit
from kgen.errors import BackendError, KgenError
from kgen.resources import device_headers
from kgen.spec.library import Library

X = np.arange(8, dtype=np.float32)
PLUS = "{inputs: {x: T}, outputs: {y: T}, compute: y = x + 12.5}"
ODD = """
name: float
inputs: {_op: T, binding: 'T?', int: T}
scalars: {low: -.inf, out: .nan, tuple: int, big: 1e300}
outputs: {y: T, z: T}
compute: |
  y = maximum(_op, low) + int + tuple
  z = _op * out
layout: {shape: [null]}
"""


@pytest.fixture
def build(tmp_path):
    def build(text, doc=None):
        library = Library()
        if ":" in text:
            (tmp_path / "mine.yaml").write_text(text)
        (spec,) = library.select([str(tmp_path / "mine.yaml") if ":" in text else text])
        unit, path = render_unit(spec, library), tmp_path / f"{spec.name}.py"
        path.write_text("# a stamp\n" + render_binding(unit.manifest, doc or spec.doc), "utf-8")
        path.with_suffix(".cu").write_text(unit.cuda)
        return path, unit.manifest

    return build


def imported(path):
    return runpy.run_path(str(path))[path.stem]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("name", ["add", "adam", "arange", "bitcast", "bias_activation", ODD])
def test_the_literal_is_the_manifest(build, name):
    path, manifest = build(name)
    assert repr(binding.read(path).manifest) == repr(manifest)


def test_bindings_pass_ruff(build, tmp_path):
    pytest.importorskip("ruff")
    for name in ["add", "adam", "arange", "zeros", "gated_fp8", "hyper_connection_gates"]:
        build(name)
    ruff = [sys.executable, "-m", "ruff"]
    options = ["--isolated", "--no-cache", "--line-length=100", str(tmp_path)]
    for command in (["check", "--select=B,E,F,I,RUF,UP,W"], ["format", "--diff"]):
        done = subprocess.run(ruff + command + options, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout


def test_odd_names_and_defaults(build):
    function = imported(build(ODD)[0])
    parameters = inspect.signature(function).parameters
    assert list(parameters) == ["_op", "binding", "int", "low", "out", "tuple", "big", "out_"]
    assert parameters["low"].default == -math.inf
    y, z = function(X, int=X, tuple=1)
    assert_array_equal(y, 2 * X + 1)
    assert np.isnan(z).all()
    with pytest.raises(TypeError, match="'tuple' is missing"):
        function(X, int=X)


@pytest.mark.parametrize(
    "doc", ['"""; raise SystemExit #', "ends in \\", '""""a"', "{{ x }} $RANK$ \\N \0 \r é \x85 ."]
)
def test_a_doc_stays_text(build, doc):
    assert imported(build(PLUS, doc)[0]).__doc__.split("\n")[0] == doc


def test_a_hand_edit_takes_effect(build):
    path, _ = build(PLUS)
    assert_array_equal(imported(path)(X), X + 12.5)
    edit(path.with_suffix(".cu"), "12.5", "3.25")
    assert_array_equal(imported(path)(X), X + 3.25)
    assert_array_equal(
        binding.read(path).with_source(lambda s: s.replace("3.25", "1.5"))(X), X + 1.5
    )


def test_headers_beside_the_binding_are_used(build, tmp_path):
    path, _ = build(PLUS)
    (tmp_path / "kg").mkdir()
    for name, text in device_headers().items():
        (tmp_path / name).write_text("#error the copy\n" + text)
    with pytest.raises(BackendError, match="the copy"):
        binding.read(path)(X)


def test_a_form_that_was_not_built_is_refused(build):
    with pytest.raises(ValueError, match=r"build: \{activation: \[tanh\]\}.*'kgen build'"):
        imported(build("gated")[0])(X, X, "tanh")


def test_reading_runs_nothing(build):
    path, manifest = build(PLUS)
    edit(path, "# a stamp", "raise SystemExit")
    assert binding.read(path).manifest == manifest


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 2', '"format": 99, "new": 1', "has format 99.*upgrade kgen"),
        ('"forms"', '"froms"', "not a binding that kgen can read"),
        ('"format": 2', '"format": print(1)', "not a binding that kgen can read"),
        ("_MANIFEST = {", "_MANIFEST = ", "not a binding that kgen can read"),
    ],
)
def test_a_binding_that_cannot_be_read_says_why(build, old, new, message):
    path, _ = build(PLUS)
    edit(path, old, new)
    with pytest.raises(KgenError, match=message):
        binding.read(path)


def test_a_missing_source_is_named(build):
    path, _ = build(PLUS)
    path.with_suffix(".cu").unlink()
    with pytest.raises(KgenError, match=r"cannot read .*mine\.cu"):
        imported(path)


def test_a_warm_binding_imports_no_part_of_the_generator(build):
    path, _ = build(PLUS)
    imported(path)(X)
    script = (
        "import sys, numpy, mine; assert mine.mine(numpy.zeros(8, 'f4'))[0] == 12.5;"
        "print(*{'jinja2', 'yaml', 'torch', 'kgen.spec', 'kgen.ir'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=path.parent, capture_output=True)
    assert (done.returncode, done.stdout.strip()) == (0, b""), done.stderr
