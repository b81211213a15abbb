"""Top-k, on every schedule and with the work around it."""

import numpy as np
import pytest
from rows.calls import TOPK, TOPK_CALLS, TOPK_KEYS, place, ranked

from kgen.runtime.backends import choose
from kgen.schedule.ranks import TABLE

PLAIN = "values, ids = topk(x, over=n, into=k)"
NAN, INF = np.nan, np.inf


@pytest.fixture(scope="module")
def fused(op_of, any_backend):
    op = op_of(TOPK, any_backend, **TOPK_KEYS)
    views = [(place(np.zeros(shape, "f4"), *at, False), k) for _, shape, *at, k in TOPK_CALLS]
    op.precompile([op.plan(x.view, count) for x, count in views])
    return op


@pytest.fixture(scope="module")
def plain(op_of, backend):
    return op_of(PLAIN, backend, dtypes={"T": "numbers"}, **TOPK_KEYS)


def assert_ranked(op, x, count):
    keys = (
        np.where(np.isnan(x), -INF, -np.minimum(x.astype("f8"), 1e308))
        if x.dtype.kind == "f"
        else ~x
    )
    wanted = np.argsort(keys, -1, kind="stable")[..., :count]
    values, ids = op(x, count)
    np.testing.assert_array_equal(ids, wanted)
    np.testing.assert_array_equal(values, right := np.take_along_axis(x, wanted, -1))
    assert (np.signbit(values) == np.signbit(right))[right == right].all()


def test_the_calls_cover_the_table():
    assert {"sorted_in_workspace", *(call[0] for call in TOPK_CALLS)} == {
        variant.name for variant in TABLE
    }


@pytest.mark.parametrize("number", range(len(TOPK_CALLS)), ids=lambda n: f"{TOPK_CALLS[n][0]}-{n}")
def test_each_schedule(fused, number):
    name, shape, strides, skew, count = TOPK_CALLS[number]
    values = np.random.default_rng(number).integers(-200, 200, shape).astype("f4")
    x = place(values, strides, skew, number % 2)
    launches = fused.plan(x.view, count).launches
    assert [launch.variant.name for launch in launches] == [name] * len(launches)
    assert len(launches) == (5 if name == "merged" else 3 if "split" in name else 1)
    for found, right in zip(fused(x.view, count), ranked(values, count), strict=True):
        np.testing.assert_array_equal(found, right)


def test_many_of_a_scans_values_are_sorted_in_a_workspace(op_of, any_backend):
    op = op_of("values, ids = topk(cumsum(x, over=n), over=n, into=k)", any_backend, **TOPK_KEYS)
    x = np.random.default_rng(0).integers(-9, 10, (2, 5000)).astype("f4")
    for count in (2100, 5000):
        assert [own.variant.name for own in op.plan(x, count).launches] == ["sorted_in_workspace"]
        assert (op(x, count)[1] == np.argsort(-x.cumsum(-1), kind="stable")[:, :count]).all()


@pytest.mark.parametrize(("length", "count"), [(128, 5), (9000, 40), (40000, 70), (4500, 2500)])
def test_orders_and_ties_that_fill_the_sieve(plain, length, count):
    rng, rising = np.random.default_rng(0), np.arange(length)
    specials = rng.choice([NAN, -NAN, INF, -INF, 0.0, -0.0, 1e-45, -1e-45], length)
    rows = [rising, -rising, rising * 0, rising // 100, specials, rising * 0 - INF, rising * NAN]
    rows += [rng.choice([0.0, -0.0, -1.0], length), rng.normal(size=length)]
    assert_ranked(plain, np.array(rows, "f4"), count)


@pytest.mark.parametrize("dtype", ["f2", "f8", "i1", "u8"])
def test_every_bit_of_a_dtype_counts(plain, dtype):
    data = np.random.default_rng(0).bytes(3 * 2400 * np.dtype(dtype).itemsize)
    x = np.frombuffer(data, dtype).reshape(3, -1)
    with np.errstate(invalid="ignore"):
        assert_ranked(plain, x[:, :32], 4)
        assert_ranked(plain, x, 300)


def test_eight_nans(plain):
    assert plain(np.full(8, NAN, "f4"), 4)[1].tolist() == [0, 1, 2, 3]


def test_none_may_be_wanted_but_not_too_many(plain):
    assert plain(np.ones((3, 8), "f4"), 0)[0].shape == (3, 0)
    with pytest.raises(ValueError, match="size"):
        plain(np.ones((3, 8), "f4"), 9)


def test_a_router_is_one_kernel(op_of, backend):
    compute = "top, ids = topk(softmax(x), over=n, into=k)\nvalues = top / sum(top, over=k)"
    op = op_of(compute, backend, **TOPK_KEYS)
    x = np.random.default_rng(0).permuted(np.tile(np.arange(64, dtype="f4") / 8, (9, 1)), axis=1)
    assert len(op.plan(x, 4).launches) == 1
    values, ids = op(x, 4)
    assert (ids == np.argsort(-x)[:, :4]).all()
    weights = np.exp(np.arange(0, -4, -1) / 8)
    np.testing.assert_allclose(values, np.tile(weights / weights.sum(), (9, 1)), rtol=1e-6)


@pytest.mark.parametrize(
    ("compute", "reference"),
    [
        ("values = top - top.at(k=0)", lambda x, top: top - top[:, :1]),
        ("values = sum(x > top, over=n) + top", lambda x, top: np.arange(3) + top),
        (
            "values = top / sum(top, over=k) * max(x * sum(top, over=k), over=n)",
            lambda x, top: top * x.max(-1, keepdims=True),
        ),
        (
            "low, _ = topk(-x, over=n, into=k)\nvalues = top + low",
            lambda x, top: top - np.sort(x)[:, :3],
        ),
    ],
)
def test_what_cannot_share_its_kernel(op_of, compute, reference):
    op = op_of(f"top, ids = topk(x, over=n, into=k)\n{compute}", choose.get("cpu"), **TOPK_KEYS)
    x = np.random.default_rng(0).permutation(40).astype("f4").reshape(5, 8)
    values, ids = op(x, 3)
    assert (ids == np.argsort(-x)[:, :3]).all()
    np.testing.assert_allclose(values, reference(x, -np.sort(-x)[:, :3]), rtol=1e-6)


@pytest.mark.parametrize(("barrier", "length"), [("__syncwarp()", 128), ("__syncthreads()", 3000)])
def test_a_removed_barrier_fails(op_of, barrier, length):
    op = op_of(PLAIN, choose.get("cpu"), **TOPK_KEYS)
    x = np.random.default_rng(0).permutation(length).astype("f4")
    removal = f"#undef {barrier[:-2]}\n#define {barrier}\n"
    assert_ranked(op, x, 8)
    with pytest.raises((AssertionError, RuntimeError)):
        assert_ranked(op.with_source(lambda text: removal + text), x, 8)


@pytest.mark.parametrize(("length", "count"), [(40, 3), (40, 0), (40000, 3), (40000, 0)])
def test_a_rows_own_results_share_its_kernel(op_of, backend, length, count):
    compute = "peak = max(x, over=n)\nvalues, _ = topk(x - peak, over=n, into=k)\n"
    outputs = {"values": "T[..., k]", "peak": "T[...]", "total": "T[...]"}
    keys = TOPK_KEYS | {"outputs": outputs}
    op = op_of(compute + "total = sum(values, over=k)", backend, **keys)
    x = np.random.default_rng(0).permutation(2 * length).astype("f4").reshape(2, -1)
    top = -np.sort(x.max(-1, keepdims=True) - x)[:, :count]
    assert len(op.manifest.forms[0].stages) == 1
    for found, right in zip(op(x, count), (top, x.max(-1), top.sum(-1)), strict=True):
        np.testing.assert_array_equal(found, right)
