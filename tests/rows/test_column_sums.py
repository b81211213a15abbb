"""Sums down the columns, made by the kernel that works along the rows."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from kgen import binding
from kgen.api import op_for
from kgen.cli.device_code import representative_launches
from kgen.emit.binding import render_binding
from kgen.ir.gradients.specs import backward_of
from kgen.runtime.arrays import Abstract
from kgen.spec.library import Library
from kgen.verify.layouts import Placement
from kgen.verify.memory import guarded
from kgen.verify.selection import choose_trials
from kgen.verify.subject import Subject

FORMULA = """
peak = max(x, over=n)
y = (x - peak) * w + sum(g, over=n)
tops = peak
totals = sum(g * (x - peak), over=...)
counts = sum(g, over=...) + w
"""
KEYS = {
    "inputs": {"x": "T[..., n]", "g": "T[..., n]", "w": "T[n]"},
    "outputs": {"y": "T[..., n]", "tops": "T[...]", "totals": "f32[n]", "counts": "f32[n]"},
}


def at_any_size(op):
    def edit(manifest, source):
        forms = (replace(f, preferred=replace(f.preferred, when="True")) for f in manifest.forms)
        return replace(manifest, forms=tuple(forms)), source

    return op.edited(edit)


def drawn(shape, dtype="f4"):
    rng = np.random.default_rng(0)
    return [rng.integers(-4, 5, own).astype(dtype) for own in (shape, shape, shape[-1:])]


def check(results, *inputs):
    x, g, w = (own.astype("f8") for own in inputs)
    rows, below = tuple(range(x.ndim - 1)), x - x.max(-1, keepdims=True)
    y = below * w + g.sum(-1, keepdims=True)
    wanted = y, x.max(-1), (g * below).sum(rows), g.sum(rows) + w
    for found, right in zip(results, wanted, strict=True):
        assert_array_equal(found, right.astype(found.dtype))


def is_fused(plan):
    return plan.launches[0].variant.name == "held_summing"


@pytest.fixture(scope="module")
def op(op_of, any_backend):
    return op_of(FORMULA, any_backend, **KEYS)


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((2, 4), "f4"),  # most teams have no row
        ((1001, 36), "f4"),  # teams share a warp, and only some take a last turn
        ((3, 91, 520), "f2"),
        ((259, 1028), "f2"),  # the last warp has a part of its slices
        ((5, 8192), "f4"),
    ],
)
def test_each_size_of_team(op, shape, dtype):
    fused, inputs = at_any_size(op), drawn(shape, dtype)
    assert is_fused(fused.plan(*inputs))
    check(fused(*inputs), *inputs)


def test_a_large_call_reads_each_input_in_one_kernel(op):
    inputs = drawn((520, 1024))
    first, *rest = op.plan(*inputs).steps
    assert {"x", "g"} <= first.buffers(first.stage.loaded)
    assert not any({"x", "g"} & step.buffers(step.stage.loaded) for step in rest)
    check(op(*inputs), *inputs)


@pytest.mark.parametrize(
    ("shape", "strides", "dtype"),
    [
        ((64, 1024), None, "f32"),
        ((0, 1024), None, "f32"),
        ((4096, 16384), None, "f32"),
        ((4096, 1025), None, "f32"),
        ((4096, 1024), (1, 4096), "f32"),
        ((4096, 1024), None, "f64"),
    ],
)
def test_other_calls_take_the_ordinary_stages(op, shape, strides, dtype):
    x = Abstract(shape, dtype, strides)
    plan = op.plan(x, x, Abstract(shape[1:], dtype))
    assert not is_fused(plan)
    assert not any(name.endswith("_sums") for name in plan.workspaces)


def test_views_and_writing_in_place(op):
    fused, (values, g, w) = at_any_size(op), drawn((3, 100, 64))
    x = guarded(Placement(values.shape, (-7300, 72, 1), 0), "f32", against_end=True)
    x.fill(0xFF, values)
    g, w = np.broadcast_to(g[:1, :, :1], g.shape), w[::-1]
    out = (x.view, np.empty((3, 100), "f4"), np.empty(64, "f4"), np.empty(64, "f4"))
    assert is_fused(fused.plan(x.view, g, w, out=out))
    check(fused(x.view, g, w, out=out), values, g, w)
    assert x.stray_write(is_written=True) is None


def test_a_team_with_no_row_adds_nothing(op_of, backend):
    outputs = {"y": "T[..., n]", "totals": "T[n]"}
    compute = "y = x / sum(x, over=n)\ntotals = sum(maximum(y, 1), over=...)"
    op, x = at_any_size(op_of(compute, backend, outputs=outputs)), np.ones((131, 32), "f4")
    assert is_fused(op.plan(x))
    assert_array_equal(op(x)[1], np.full(32, 131))


def test_an_index_outside_is_seen_in_any_turn(op_of, backend):
    keys = {
        "inputs": {"x": "T[..., n]", "target": "i64[...]"},
        "outputs": {"y": "T[..., n]", "totals": "T[n]"},
    }
    compute = "y = x - max(x, over=n) - x.at(n=target)\ntotals = sum(y, over=...)"
    op = at_any_size(op_of(compute, backend, **keys))
    x, target = drawn((300, 32))[0], np.arange(300) % 32
    y = x - x.max(-1, keepdims=True) - x[np.arange(300), target, None]
    assert is_fused(op.plan(x, target))
    assert_array_equal(op(x, target)[1], y.sum(0))
    target[1] = 32
    with pytest.raises(IndexError, match="outside the axis 'n'"):
        op(x, target)


def test_rows_that_need_the_sums_wait_for_them(op_of):
    op = op_of("y = x - max(x, over=n) - sum(x, over=...)")
    assert [form.preferred for form in op.manifest.forms] == [None]


def test_a_binding_keeps_the_stages_and_a_build_compiles_them(op_of, tmp_path):
    manifest = op_of(FORMULA, **KEYS).manifest
    (tmp_path / "op.py").write_text(render_binding(manifest, ""))
    (tmp_path / "op.cu").write_text("")
    assert binding.read(tmp_path / "op.py").manifest.forms == manifest.forms
    assert "held_summing" in {own.variant.name for own in representative_launches(manifest)}


def test_kgen_test_reaches_them_in_each_form():
    library = Library()
    spec = backward_of(library.from_catalogue("rms_norm"))
    subject = Subject(spec, library, op_for(spec, library), seed=0)
    trials = choose_trials(subject, spec.dtypes, full=False, on_cpu=True)
    fused = {trial.plan.form.given for trial in trials if trial.launches and is_fused(trial.plan)}
    assert len(fused) == 3  # with a weight, a bias, and both
