"""Every way to run a row stage."""

import numpy as np
import pytest
from rows.calls import CALLS, FORMULA, KEYS, draw

from kgen.runtime.backends import choose
from kgen.schedule.rows import TABLE

NEED_HUGE_CALLS = ("streamed", "streamed_peeled", "split", "split_peeled")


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
    assert {call[0] for call in CALLS} == {variant.name for variant in TABLE}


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


def test_results_do_not_depend_on_the_order_of_threads(ops, any_backend, monkeypatch):
    backend = any_backend
    for number in (2, 8, 12, 16):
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
