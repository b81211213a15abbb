"""A deterministic sum repeats bit for bit, and is as accurate as a serial one."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

from kgen.verify import numbers

FLOATS = ["f16", "f32", "f64"]
ADD = "table.put(rows, v=ids, combine=add, deterministic={})"


def added(op, rows, ids, table):
    table = table.copy()
    op(rows, ids, table)
    return table


@pytest.mark.parametrize("dtype", ["f32", "f64"])
@pytest.mark.parametrize("deterministic", [False, True])
def test_only_the_deterministic_form_repeats(make_op, backend, monkeypatch, dtype, deterministic):
    rng, type_ = np.random.default_rng(0), numbers.numpy_type(dtype)
    count = 500 if backend.name == "cpu" else 500_000
    rows = (rng.normal(size=(count, 4)) * 10 ** rng.uniform(-4, 4, (count, 4))).astype(type_)
    ids, table = rng.integers(0, 3, count), rng.normal(size=(4, 4)).astype(type_)
    op = make_op(ADD.format(deterministic), FLOATS)

    def differs(order):
        return added(op, rows[order], ids[order], table).tobytes() != first

    first = added(op, rows, ids, table).tobytes()
    assert differs(rng.permutation(count)) != deterministic
    if backend.name == "cpu":
        monkeypatch.setattr(backend, "reverse", True)
        assert differs(slice(None)) != deterministic
    elif deterministic:
        assert not any(differs(slice(None)) for _ in range(10))


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_accuracy_at_every_magnitude(make_op, dtype):
    rng, type_ = np.random.default_rng(1), numbers.numpy_type(dtype)
    info = np.finfo(type_)
    exponents = np.array([info.minexp - info.nmant + 4, info.minexp, -20, 0, 20, info.maxexp - 8])
    terms = np.ldexp(rng.uniform(-1, 1, (304, 6)), exponents - rng.integers(0, 6, (304, 6)))
    table, rows = np.split(terms.astype(type_), [4])
    ids = np.array([0, 1, 1] + [2] * 297)
    found = added(make_op(ADD.format(True), FLOATS), rows, ids, table)
    for target, column in np.ndindex(table.shape):
        own = [table[target, column], *rows[ids == target, column]]
        exact = sum(Fraction(float(term)) for term in own)
        assert found[target, column] == type_.type(float(exact))


@pytest.mark.parametrize("dtype", FLOATS)
def test_special_values(make_op, dtype):
    type_ = numbers.numpy_type(dtype)
    top = np.finfo(type_).max
    pool = [-np.inf, -top, -0.0, 0.0, top, np.inf, np.nan]
    terms = np.array(list(itertools.product(pool, repeat=3)), type_).T.copy()
    found = added(make_op(ADD.format(True), FLOATS), terms[1:], np.zeros(2, np.int64), terms[:1])[0]
    quarters = terms / 4  # whose partial sums cannot overflow
    expected = (quarters[0].astype(float) + quarters[1] + quarters[2]) * 4
    np.testing.assert_array_equal(found, expected.astype(type_))
    np.testing.assert_array_equal(np.signbit(found[found == 0]), np.signbit(expected[found == 0]))


@pytest.mark.parametrize("count", [1, 2, 254, 255, 256, 4094])
def test_the_greatest_terms_do_not_overflow(make_op, count):
    rows = np.full((count, 2), np.nextafter(2.0, 0)) * [1, -1]
    found = added(make_op(ADD.format(True), FLOATS), rows, np.zeros(count, np.int64), rows[:1])
    np.testing.assert_array_equal(found, rows[:1] * (count + 1))


@pytest.mark.parametrize("axes", ["n", "..."])
def test_small_terms_outlast_large_ones_that_cancel(make_op, axes):
    op = make_op(
        "bins = 0\nbins.put(x, v=0, combine=add, deterministic=True)",
        inputs={"x": f"T[{axes}]"},
        updates=None,
        outputs={"bins": "T[v]"},
        axes={"v": 1},
    )
    x = np.array([1024, -1024] + [2.0**-30] * 512, np.float32)
    assert op(x) == [2.0**-21]


def test_a_histogram_of_any_shape_with_computed_terms(make_op):
    op = make_op(
        "bins = 0\nbins.put(x * x + 1, v=cast(x * 0.5 + 1, i32), combine=add, deterministic=True)",
        inputs={"x": "T[...]"},
        updates=None,
        outputs={"bins": "T[v]"},
        axes={"v": 6},
    )
    x = np.random.default_rng(2).integers(0, 8, (3, 50)).astype(np.float32)
    expected = np.bincount((x.ravel() // 2 + 1).astype(int), x.ravel() ** 2 + 1, 6)
    np.testing.assert_array_equal(op(x), expected)
