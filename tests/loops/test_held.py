"""Loops whose state one kernel holds."""

import numpy as np
import pytest

from kgen.runtime.tuning import forced


def normal(*shape):
    return np.random.default_rng(len(shape)).standard_normal(shape, np.float32)


def only_launch(op, *args):
    (launch,) = op.plan(*args).launches
    return launch


def sinkhorn(logits, iterations=20):
    y = np.exp(logits.astype(np.float64))
    for axis in [-1, -2] * iterations:
        y /= y.sum(axis, keepdims=True)
    return y


@pytest.mark.parametrize(
    ("shape", "method"), [((70, 4, 4), "held"), ((2, 37, 21), "held"), ((2, 130, 129), "spilled")]
)
def test_a_state_of_any_size_reduced_along_both_sides(from_catalogue, any_backend, shape, method):
    op, logits = from_catalogue("sinkhorn", any_backend), normal(*shape)
    assert op.plan(logits, iterations=4).launches[0].variant.name == method
    np.testing.assert_allclose(op(logits, iterations=4), sinkhorn(logits, 4), rtol=2e-5)


def test_a_large_matrix_is_spread_over_the_gpu(from_catalogue, backend):
    op, logits = from_catalogue("sinkhorn", backend), normal(150, 300)
    assert "steps" not in {launch.variant.kernel for launch in op.plan(logits).launches}
    np.testing.assert_allclose(op(logits, iterations=5), sinkhorn(logits, 5), rtol=2e-5)


@pytest.mark.parametrize(
    "shape", [(1, 1), (1, 200), (200, 1), (9, 8, 8), (3, 5, 130), (64, 64), (128, 128), (5, 3000)]
)
def test_sizes_and_layouts(from_catalogue, gpu, shape):
    op, logits = from_catalogue("sinkhorn", gpu), normal(*shape)
    for view in (logits, logits.swapaxes(-1, -2)):
        np.testing.assert_allclose(op(view), sinkhorn(view), rtol=5e-5)


STATISTICS = """\
a = 0.0
b = start
count = 0
for t in steps(t):
    a, b = b, a + x * (n == argmax(b, over=n)) / (1 + var(b, over=n))
    count = count + 1
    peak = max(a, over=n) + mean(b, over=n) / count
"""


def statistics(x, start):
    a, b, peaks = np.zeros_like(start), start, []
    for count, now in enumerate(x.astype(np.float64), 1):
        is_best = np.arange(b.shape[-1]) == b.argmax(-1)[:, None]
        a, b = b, a + now * is_best / (1 + b.var(-1, keepdims=True))
        peaks.append(a.max(-1) + b.mean(-1) / count)
    return np.reshape(peaks, x.shape[:2]), b


@pytest.mark.parametrize(("steps", "method"), [(0, "held"), (19, "held"), (5, "spilled")])
def test_states_that_swap_and_every_kind_of_value(op_of, backend, steps, method):
    op = op_of(
        STATISTICS + "last = b",
        backend,
        inputs={"x": "f32[t, m, n]", "start": "f32[m, n]"},
        outputs={"peak": "f32[t, m]", "last": "f32[m, n]"},
    )
    x, start = normal(steps, 11, 45), normal(11, 45)
    assert only_launch(op, x, start).variant.name == "held"
    for found, wanted in zip(forced(op, method)(x, start), statistics(x, start), strict=True):
        np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-5)


def test_an_update_is_advanced_in_place(op_of, backend):
    op = op_of(
        "for t in steps(t):\n  state = state * 2 + x.at(v=ids)",
        backend,
        inputs={"x": "i32[v, n]", "ids": "i32[t]"},
        updates={"state": "i32[n]"},
    )
    x, state = np.arange(15, dtype=np.int32).reshape(3, 5), np.ones(5, np.int32)
    op(x, np.array([2, 0], np.int32), state)
    np.testing.assert_array_equal(state, (2 + x[2]) * 2 + x[0])


def test_a_sum_over_nothing_is_zero_at_every_step(op_of, backend):
    op = op_of(
        "s = 0.0\nfor t in steps(t):\n  s = s + x\n  y = sum(s, over=n) + 1",
        backend,
        inputs={"x": "f32[t, m, n]"},
        outputs={"y": "f32[t, m]"},
    )
    np.testing.assert_array_equal(op(normal(3, 2, 0)), np.ones((3, 2)))


def test_names_that_the_kernel_uses_stay_the_authors(op_of):
    op = op_of(
        "sheet = at\nfor step in steps(step):\n"
        "  sheet = sheet * cells + sum(sheet * ports, over=rows)",
        inputs={"at": "f32[rows]", "ports": "f32[step, rows]"},
        scalars={"cells": 0.5},
        outputs={"sheet": "f32[rows]"},
    )
    at, ports = normal(3), normal(1, 3)
    np.testing.assert_allclose(op(at, ports), at / 2 + at @ ports[0], rtol=1e-5)
