"""Loops whose bodies the host launches step by step."""

import numpy as np
import pytest


def normal(*shape):
    return np.random.default_rng(len(shape)).standard_normal(shape, np.float32)


@pytest.mark.parametrize("steps", [0, 1, 4])
def test_a_product_in_the_body(op_of, any_backend, steps):
    op = op_of(
        "h = start\nfor t in steps(t):\n"
        "  h = tanh(dot(h.at(n=k), w, over=k) + dot(x, u, over=e))\n  y = h",
        any_backend,
        inputs={"x": "f32[t, b, e]", "start": "f32[b, n]", "w": "f32[n, k]", "u": "f32[n, e]"},
        outputs={"y": "f32[t, b, n]", "h": "f32[b, n]"},
    )
    x, h, w, u = args = normal(steps, 3, 2), normal(3, 5), normal(5, 5) / 2, normal(5, 2)
    y, last = op(*args)
    for step, now in enumerate(x):
        h = np.tanh(h @ w.T + now @ u.T)
        np.testing.assert_allclose(y[step], h, atol=1e-5)
    np.testing.assert_allclose(last, h, atol=1e-5)
    # The inputs' product is worked out once, and the state's stage writes the step's results.
    repeated = [stage for stage in op.manifest.forms[0].stages if stage.repeats]
    assert [stage.loaded.count("u") for stage in repeated] == [0]


def test_reads_elsewhere_and_scans_in_the_body(op_of, backend):
    op = op_of(
        "s = 0\nplace = 0\nfor t in steps(t):\n"
        "  s = cumsum((s + x).at(n=n - 1, outside=wrap), over=n) + x.at(t=place % size(t))\n"
        "  place = place + t + max(s, over=n) % 2\n",
        backend,
        inputs={"x": "i64[t, n]"},
        outputs={"s": "i64[n]", "place": "i64[]"},
    )
    x = np.random.default_rng(0).integers(0, 9, (5, 6))
    s, place = 0, 0
    for step, now in enumerate(x):
        s = np.roll(s + now, 1).cumsum() + x[place % 5]
        place += step + s.max() % 2
    found = op(x)
    np.testing.assert_array_equal(found[0], s)
    assert found[1] == place


@pytest.mark.parametrize("inner", ["a * 2 + x + s", "a.at(n=n + 1, outside=1) + x + s"])
def test_a_loop_inside_a_loop(op_of, backend, inner):
    op = op_of(
        f"s = start\nfor t in steps(t):\n  a = start\n  for u in steps(u):\n    a = {inner}\n"
        "    y = a\n  s = s - a",
        backend,
        inputs={"x": "i64[t, u, n]", "start": "i64[n]"},
        outputs={"y": "i64[t, u, n]", "s": "i64[n]"},
    )
    x, start = np.random.default_rng(0).integers(0, 9, (3, 3, 4)), np.arange(4)
    s, y = start, np.zeros_like(x)
    for step in range(3):
        a = start
        for turn in range(3):
            moved = np.append(a[1:], 1) if ".at" in inner else a * 2
            y[step, turn] = a = moved + x[step, turn] + s
        s = s - a
    for found, wanted in zip(op(x, start), (y, s), strict=True):
        np.testing.assert_array_equal(found, wanted)


def test_reductions_along_three_axes(op_of, backend):
    op = op_of(
        "y = x\nfor _ in range(5):\n  y = y - max(y, over=i) + min(y, over=j) - sum(y, over=k) % 3",
        backend,
        inputs={"x": "i64[i, j, k]"},
        outputs={"y": "i64[i, j, k]"},
    )
    y = x = np.random.default_rng(0).integers(0, 9, (2, 3, 4))
    for _ in range(5):
        y = y - y.max(0) + y.min(1, keepdims=True) - y.sum(2, keepdims=True) % 3
    np.testing.assert_array_equal(op(x), y)


def test_an_inner_loop_whose_state_ignores_the_outer_one(op_of):
    op = op_of(
        "s = 1\nfor t in steps(t):\n  a = 0\n  for u in steps(u):\n    a = a * 2 + x\n"
        "    both = a * s\n  s = sum(both, over=u)\n  y = a",
        inputs={"x": "i64[t, u]"},
        outputs={"s": "i64[]", "y": "i64[t]"},
    )
    s, y = op(np.array([[1, 2], [3, 4]]))
    assert (s, y.tolist()) == ((1 + 4) * (3 + 10), [4, 10])


def test_a_state_that_starts_as_a_number(op_of, backend):
    op = op_of(
        "h = 0.0\nfor t in steps(t):\n  h = tanh(dot(h.at(n=j), w, over=j) + x) - mean(h, over=n)",
        backend,
        inputs={"x": "f32[t, n]", "w": "f32[n, j]"},
        outputs={"h": "f32[n]"},
    )
    x, w, h = normal(4, 5), normal(5, 5) / 2, np.zeros(5)
    for now in x:
        h = np.tanh(w @ h + now) - h.mean()
    np.testing.assert_allclose(op(x, w), h, atol=1e-5)
