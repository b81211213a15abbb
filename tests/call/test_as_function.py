"""An op can go wherever a function can."""

import inspect
import pickle

import pytest

import kgen

SPEC = """
inputs: {x: T, bias: 'T?'}
scalars: {gain: float, shift: 0.5}
outputs: {y: T}
compute: y = x * gain + (bias if given(bias) else shift)
"""


@pytest.fixture
def op(tmp_path, monkeypatch):
    (tmp_path / "mine.yaml").write_text(SPEC)
    monkeypatch.chdir(tmp_path)
    return kgen.load("mine.yaml")


def test_it_is_pickled_by_where_it_is_found(op, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path.parent)
    assert pickle.loads(pickle.dumps(op)).manifest == op.manifest
    assert pickle.loads(pickle.dumps(kgen.ops.relu)) is kgen.ops.relu
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(op.with_source(str))


def test_it_has_a_signature(op):
    assert str(inspect.signature(op)) == "(x, bias=None, gain=None, shift=0.5, *, out=None)"


def test_a_number_for_an_array_is_named(op):
    with pytest.raises(TypeError, match="not an int;"):
        op(1, gain=1)
