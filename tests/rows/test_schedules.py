"""Every way to run a row stage."""

import numpy as np
import pytest
from rows.calls import CALLS, FORMULA, KEYS, draw

from kgen.runtime.backends import choose
from kgen.schedule.rows import TABLE
from kgen.verify.layouts import Placement
from kgen.verify.memory import guarded

NEED_HUGE_CALLS = ("streamed", "streamed_peeled", "split", "split_peeled", "held_staged")


@pytest.fixture(scope="module")
def ops(op_of, any_backend):
    """The op for each call."""
    backend = any_backend
    usual = op_of(FORMULA, backend, **KEYS)
    forced = {name: op_of(FORMULA, backend, name, **KEYS) for name in NEED_HUGE_CALLS}
    calls = [draw(number) for number, call in enumerate(CALLS) if call[0] not in forced]
    usual.precompile([usual.plan(b[0].view, b[1].view, out=out) for b, out, _ in calls])
    return [forced.get(name, usual) for name, *_ in CALLS]


def test_the_calls_cover_the_table():
    assert {"columns_staged", "split_lines", *(call[0] for call in CALLS)} == {
        variant.name for variant in TABLE
    }


@pytest.mark.parametrize("number", range(len(CALLS)), ids=lambda n: f"{CALLS[n][0]}-{n}")
def test_each_schedule(ops, number):
    op = ops[number]
    (x, w, y), out, wanted = draw(number)
    plan = op.plan(x.view, w.view, out=out)
    assert {launch.variant.name for launch in plan.launches} == {CALLS[number][0]}
    assert len(plan.launches) == (3 if "split" in CALLS[number][0] else 1)
    op(x.view, w.view, out=out)
    for found, right in zip(out, wanted, strict=True):
        np.testing.assert_allclose(found, right, rtol=3e-6, atol=3e-6)
    assert y.stray_write(is_written=True) is None


@pytest.mark.parametrize(("shape", "length"), [((136,), 300), ((2, 128), 257)])
def test_narrow_columns_are_staged(op_of, any_backend, shape, length):
    op = op_of("y = x - max(x, over=n)", any_backend, "columns_staged")
    values = np.random.default_rng(0).integers(-99, 99, (*shape, length)).astype("f2")
    strides = (128 * length + 64, 1, 128) if len(shape) > 1 else (1, 144)
    x = guarded(Placement(values.shape, strides, 0), "f16", against_end=True)
    x.fill(0xFF, values)
    assert [set(own.access.values()) for own in op.plan(x.view, out=x.view).launches] == [
        {"staged"}
    ] * 2
    op(x.view, out=x.view)
    assert (x.view == values - values.max(-1, keepdims=True)).all()
    assert x.stray_write(is_written=True) is None


def test_rows_of_several_unaligned_lines_keep_their_vectors(op_of, backend):
    keys = {"inputs": {"x": "T[b, c, n]", "w": "T[c]"}, "outputs": {"y": "T[b, c, n]"}}
    scaled = op_of("y = (x - max(x, over=(c, n))) * w", backend, **keys)
    centred = op_of("y = x - sum(x * w, over=(b, n))", backend, "split_lines", **keys)
    rng = np.random.default_rng(0)
    x, w = rng.integers(-9, 9, (19, 5, 515)).astype("f4"), np.arange(1, 6, dtype="f4")
    assert [op.plan(x, w).launches[0].values["vec"] for op in (scaled, centred)] == [4, 4]
    assert (scaled(x, w) == (x - x.max((1, 2), keepdims=True)) * w[:, None]).all()
    assert (centred(x, w) == x - (x.sum((0, 2)) * w)[:, None]).all()


def test_a_cluster_that_writes_only_results_has_all_its_blocks(op_of, backend):
    op = op_of("y = sum(abs(x - max(x, over=n)), over=n)", backend, outputs={"y": "T[...]"})
    x = np.random.default_rng(0).integers(0, 9, (3, 16400)).astype("f4")
    assert op.plan(x).launches[0].variant.name == "clustered"
    assert (op(x) == (8 - x).sum(-1)).all()


def test_results_do_not_depend_on_the_order_of_threads(ops, any_backend, monkeypatch):
    backend = any_backend
    last = {name: number for number, (name, *_) in enumerate(CALLS)}
    for number in (last[name] for name in ("held", "clustered_peeled", "split", "columns_split")):
        op = ops[number]
        (x, w, _), out, _ = draw(number)
        first = [result.copy() for result in op(x.view, w.view, out=out)]
        if backend.name == "cpu":
            monkeypatch.setattr(backend, "reverse", not backend.reverse)
        for found, before in zip(op(x.view, w.view, out=out), first, strict=True):
            assert found.tobytes() == before.tobytes()


def test_a_removed_barrier_fails(op_of):
    op = op_of("y = x - sum(x, over=n)", choose.get("cpu"))
    x = np.ones((2, 2048), "f4")
    broken = op.with_source(lambda text: "#undef __syncthreads\n#define __syncthreads()\n" + text)
    assert (op(x) == -2047).all()
    assert not (broken(x) == -2047).all()
