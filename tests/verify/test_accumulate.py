"""The bounds of a reduction hold every order of f32 evaluation, and little else."""

import numpy as np
import pytest

from kgen.verify import values
from kgen.verify.accumulate import reduction, scan
from kgen.verify.bounds import Bounds, between, exactly


def in_turn(ufunc):
    return lambda x: ufunc.accumulate(x, -1)[..., -1]


def two_passes(x):
    mean = in_turn(np.add)(x) / np.float32(x.shape[-1])
    return in_turn(np.add)((x - mean[..., None]) ** 2) / np.float32(x.shape[-1])


IN_F32 = {
    "sum": in_turn(np.add),
    "prod": in_turn(np.multiply),
    "max": in_turn(np.maximum),
    "min": in_turn(np.minimum),
    "mean": lambda x: in_turn(np.add)(x) / np.float32(x.shape[-1]),
    "var": two_passes,
    "logsumexp": in_turn(np.logaddexp),
}


@pytest.mark.parametrize("kind", IN_F32)
@pytest.mark.parametrize("count", [1, 2, 5, 40])
def test_any_order_is_within_bounds(kind, count):
    rng = np.random.default_rng(count)
    shape = (2000, count)
    special = values.special(rng, "f32", shape, 2)
    for x in (values.ordinary(rng, "f32", shape, (-4, 4)), special):
        permitted = reduction(kind, between(x.astype(float), x.astype(float)), "f32")
        rising = np.sort(x, kind="stable")  # the default may change the sign of a zero
        for order in (x, rng.permuted(x, axis=-1), rising, rising[:, ::-1]):
            assert permitted.holds(IN_F32[kind](order).astype(float)).all()


@pytest.mark.parametrize("kind", ["sum", "prod", "mean", "var", "logsumexp"])
def test_a_dropped_term_is_not(kind):
    x = np.random.default_rng(0).uniform(0.5, 1.5, (200, 100)).astype(np.float32)
    permitted = reduction(kind, exactly(x), "f32")
    assert permitted.holds(IN_F32[kind](x[:, 1:]).astype(float)).mean() < 0.1


def test_a_variance_that_cancels_is_not():
    x = (100 + 0.001 * np.arange(16)).astype(np.float32)
    permitted = reduction("var", exactly(x), "f32")
    assert permitted.holds(np.asarray(two_passes(x), float))
    assert not permitted.holds(np.asarray((x * x).mean() - x.mean() ** 2, float))


@pytest.mark.parametrize(
    ("kind", "low", "high", "wanted"),
    [
        ("argmax", [2, 4, 3, 4], [2, 4, 3, 4], (1, 1)),
        ("argmax", [-0.0, 0.0], [-0.0, 0.0], (0, 0)),
        ("argmin", [1, np.nan, 0, np.nan], [1, np.nan, 0, np.nan], (1, 1)),
        ("argmax", [0, 3.9, 3.8, 1], [0, 4.1, 4.0, 3], (1, 2)),
    ],
)
def test_an_argmax_is_any_that_the_bounds_permit(kind, low, high, wanted):
    found = reduction(kind, between(np.array(low, float), np.array(high, float)), "i64")
    assert (found.low, found.high) == wanted


UFUNCS = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}


def whole(x):
    return Bounds(*np.broadcast_arrays(*exactly(x).arrays))


def by_doubling(ufunc, x):
    x, step = x.copy(), 1
    while step < x.shape[-1]:
        x[..., step:] = ufunc(x[..., :-step], x[..., step:])
        step *= 2
    return x


@pytest.mark.parametrize("kind", UFUNCS)
def test_a_scan_may_combine_in_any_order_but_must_be_inclusive(kind):
    rng, ufunc = np.random.default_rng(0), UFUNCS[kind]
    for x in (values.special(rng, "f32", (500, 9), 2), rng.standard_normal((500, 40), "f4")):
        permitted = scan(kind, whole(x), "f32")
        for found in (ufunc.accumulate(x, -1), by_doubling(ufunc, x)):
            assert permitted.holds(found.astype(float)).all()
    assert not permitted.holds(np.roll(found, 1, -1).astype(float))[:, 1:].all()


def test_a_scan_may_not_take_a_later_term_away_again():
    x = np.float32([1, 1, 1e9])
    backwards = x.sum() - np.cumsum(x[::-1])[::-1] + x
    assert not scan("sum", whole(x), "f32").holds(backwards.astype(float))[1]


def test_one_whole_number_shows_among_a_million():
    x = np.random.default_rng(0).integers(-4, 4, 10**6).astype(np.float32)
    permitted = reduction("sum", exactly(x), "f32")
    assert permitted.low == permitted.high == x.sum()


def test_an_uncertain_i64_sum_that_just_wraps_may_be_anything():
    limits = np.iinfo(np.int64)
    terms = between(np.array([limits.min, -96]), np.array([0, -96]))
    total = reduction("sum", terms, "i64")
    assert (total.low, total.high) == (limits.min, limits.max)
