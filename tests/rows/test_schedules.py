"""Every way to run a row stage, on views that lie against pages that fault."""

import numpy as np
import pytest

from kgen.runtime.backends import choose
from kgen.schedule.rows import TABLE
from kgen.verify.layouts import Placement
from kgen.verify.memory import guarded

# The variant, and the shape, strides and first element's misalignment of the rows that it takes.
CALLS = [
    ("held", (37, 4), (4, 1), 0),
    ("held", (70, 7), (9, 1), 1),
    ("held", (3, 1300), (1304, 1), 0),
    ("held", (2, 3, 50), (-400, 120, -2), 0),
    ("held_peeled", (9, 67), (67, 1), 0),
    ("held_peeled", (4, 2501), (2503, 1), 3),
    ("streamed", (65, 16400), (16400, 1), 0),
    ("streamed_peeled", (65, 16399), (16399, 1), 1),
    ("split", (2, 20000), (20000, 1), 0),
    ("split_peeled", (3, 20001), (20001, 1), 2),
    ("columns_held", (3, 50, 5), (250, 1, 50), 0),
    ("columns_held", (45, 75), (1, 47), 1),
    ("columns_streamed", (35, 300), (1, 35), 0),
    ("columns_split", (33, 2100), (1, 33), 0),
    ("columns_split", (3, 17000), (1, 3), 0),
]
# Two passes that reduce, with every kind of accumulator, and results at both levels.
FORMULA = """
e = exp(x - max(x, over=n))
centred = (x - mean(x, over=n)) * rsqrt(var(x, over=n) + 1)
y = e / sum(e, over=n) + centred * w
total = sum(abs(centred), over=n) + min(x, over=n)
place = argmax(x, over=n)
"""
KEYS = {
    "inputs": {"x": "T[..., n]", "w": "T[n]"},
    "outputs": {"y": "T[..., n]", "total": "T[...]", "place": "i64[...]"},
}


def expected(x, w):
    x = x.astype(float)
    e = np.exp(x - x.max(-1, keepdims=True))
    centred = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1)
    y = e / e.sum(-1, keepdims=True) + centred * w
    return y, np.abs(centred).sum(-1) + x.min(-1), x.argmax(-1)


def place(values, strides, skew, against_end):
    buffer = guarded(Placement(values.shape, strides, skew), "f32", against_end=against_end)
    buffer.fill(0xFF, values)
    return buffer


def draw(number):
    _, shape, strides, skew = CALLS[number]
    rng = np.random.default_rng(number)
    x, w = (rng.integers(-40, 40, own).astype("f4") / 8 for own in (shape, shape[-1:]))
    buffers = [place(x, strides, skew, number % 2), place(w, (1,), 0, number % 2 == 0)]
    buffers.append(place(x * 0, strides, skew, number % 2 == 0))
    results = buffers[2].view, np.empty(shape[:-1], "f4"), np.empty(shape[:-1], "i8")
    return buffers, results, expected(x, w)


@pytest.fixture(scope="module")
def op(op_of, backend):
    made = op_of(FORMULA, backend, **KEYS)
    calls = map(draw, range(len(CALLS)))
    made.precompile([made.plan(b[0].view, b[1].view, out=out) for b, out, _ in calls])
    return made


def test_the_calls_cover_the_table():
    assert {call[0] for call in CALLS} == {variant.name for variant in TABLE}


@pytest.mark.parametrize("number", range(len(CALLS)), ids=lambda n: f"{CALLS[n][0]}-{n}")
def test_each_schedule(op, number):
    (x, w, y), out, wanted = draw(number)
    plan = op.plan(x.view, w.view, out=out)
    assert {launch.variant.name for launch in plan.launches} == {CALLS[number][0]}
    assert len(plan.launches) == (3 if "split" in CALLS[number][0] else 1)
    op(x.view, w.view, out=out)
    for found, right in zip(out, wanted, strict=True):
        np.testing.assert_allclose(found, right, rtol=3e-6, atol=3e-6)
    assert y.stray_write(is_written=True) is None


def test_results_do_not_depend_on_the_order_of_threads(op, backend, monkeypatch):
    for number in (2, 9, 13):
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
