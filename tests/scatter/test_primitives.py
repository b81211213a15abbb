"""The accumulators and the atomics, each in a kernel of its own."""

import itertools
import math
from pathlib import Path
from struct import Struct

import numpy as np
import pytest

from kgen.resources import TEMPLATES, device_headers
from kgen.runtime.backends.base import LaunchShape, Source
from kgen.verify.numbers import numpy_type

TEXT = (Path(__file__).parent / "primitives.cu").read_text("utf-8")
INF, NAN = math.inf, math.nan
FLOATS = ["f32", "f64"]
WIDE = [*FLOATS, "i32", "u32", "i64", "u64"]
ORDERED = [*FLOATS, "bool", "i8", "u64"]
LONG = ["Sum", "Mean", "Var", "LogSumExp"]
REDUCERS = [
    *itertools.product(LONG, FLOATS, ["false", "true"]),
    *itertools.product(["Max", "Min", "ArgMax", "ArgMin"], ORDERED, [None]),
    *itertools.product(["Prod"], ["f32", "i64"], [None]),
    *itertools.product(["Sum"], ["i64", "u64"], ["true"]),
    *itertools.product(["Any", "All"], ["bool"], [None]),
]


def cpp(dtype):
    return dtype if dtype == "bool" else f"kg::{dtype}"


def result_of(kind, dtype):
    return "i64" if kind.startswith("Arg") else dtype


def reducer(kind, dtype, long):
    parameters = "" if kind in ("Any", "All") else f"<{cpp(dtype)}{f', {long}' if long else ''}>"
    return f"reduce<kg::{kind}{parameters}, {cpp(dtype)}, {cpp(result_of(kind, dtype))}>"


KERNELS = [*(reducer(*row) for row in REDUCERS), *(f"combine<{cpp(dtype)}>" for dtype in WIDE)]


@pytest.fixture(scope="module")
def launch(backend):
    source = Source("primitives.cu", TEXT, device_headers(), {})
    kernels = dict(zip(KERNELS, backend.compile(source, KERNELS), strict=True))

    def run(name, blocks, threads, values, written, last):
        launcher = kernels[name].launcher(
            LaunchShape(blocks, threads, Struct("<QQqq"), (0, 8, 16, 24))
        )
        if backend.name == "cpu":
            return launcher((values.ctypes.data, written.ctypes.data, values.size, last), 0)
        addresses = [backend.allocate(array.nbytes + 8, 0) for array in (values, written)]
        for address, array in zip(addresses, (values, written), strict=True):
            if array.size:
                backend.upload(address, array.ctypes.data, array.nbytes, 0)
        launcher((*addresses, values.size, last), 0)
        backend.download(written.ctypes.data, addresses[1], written.nbytes, 0)
        for address in addresses:
            backend.free(address, 0)

    return run


@pytest.fixture
def reduce(launch):
    def run(kind, dtype, values, long=None, repeats=1):
        result = np.zeros(1, numpy_type(result_of(kind, dtype)))
        values = np.array(values, numpy_type(dtype))
        launch(reducer(kind, dtype, long), 1, 1, values, result, repeats)
        return result[0]

    return run


@pytest.fixture
def combine(launch):
    def run(dtype, old, values):
        """Each row of `values` goes into `old`. Gives the sums, the maxima and the minima."""
        targets = np.array([old] * 3)
        launch(f"combine<{cpp(dtype)}>", -(-values.size // 256), 256, values, targets, old.size)
        return targets

    return run


def sequences(pool):
    return [list(s) for length in (1, 2, 3) for s in itertools.product(pool, repeat=length)]


@pytest.mark.parametrize("dtype", ORDERED)
@pytest.mark.parametrize("kind", ["Max", "Min", "ArgMax", "ArgMin"])
def test_extremes_with_ties_limits_and_nan(reduce, kind, dtype):
    pools = {"bool": [False, True], "i8": [-128, 0, 127], "u64": [0, 2**63, 2**64 - 1]}
    for values in sequences(pools.get(dtype, [-INF, -1, 4, INF, NAN])):
        expected = getattr(np, kind.lower())(np.array(values, numpy_type(dtype)))
        np.testing.assert_equal(reduce(kind, dtype, values), expected, str(values))


@pytest.mark.parametrize("long", ["false", "true"])
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("kind", LONG)
def test_floating_reductions_with_special_values(reduce, kind, dtype, long):
    function = np.logaddexp.reduce if kind == "LogSumExp" else getattr(np, kind.lower())
    for values in sequences([-INF, -1.5, 200, INF, NAN]):
        found, rtol = reduce(kind, dtype, values, long), 4 * np.finfo(numpy_type(dtype)).eps
        np.testing.assert_allclose(found, function(values), rtol, err_msg=str(values))
    empty = {"Sum": 0, "Mean": NAN, "Var": NAN, "LogSumExp": -INF}[kind]
    np.testing.assert_equal(float(reduce(kind, dtype, [], long)), float(empty))


def test_integers_wrap(reduce):
    assert reduce("Sum", "i64", [2**63 - 1, 2], "true") == -(2**63) + 1
    assert reduce("Sum", "u64", [2**64 - 1, 2], "true") == 1
    assert reduce("Prod", "i64", [2**62 + 1, -4]) == -4


def test_products_and_logic(reduce):
    assert [reduce("Prod", "f32", values) for values in ([], [1.5, -4])] == [1, -6]
    for values in [[], *sequences([False, True])]:
        assert reduce("Any", "bool", values) == any(values)
        assert reduce("All", "bool", values) == all(values)


def test_long_sums_stay_accurate(reduce):
    values = np.random.default_rng(0).random(2**12)
    singles = values.astype(np.float32)
    exact = math.fsum(singles) * 2**16
    assert abs(float(reduce("Sum", "f32", singles, "true", 2**16)) - exact) <= exact * 2**-23
    assert reduce("Sum", "f64", values, "true", 2**8) == math.fsum(values) * 2**8
    assert reduce("Mean", "f32", [3e38] * 3, "true") == np.float32(3e38)


@pytest.mark.parametrize("long", ["false", "true"])
def test_variance_does_not_cancel(reduce, long):
    values = (100 + 0.001 * np.arange(16)).astype(np.float32)
    np.testing.assert_allclose(reduce("Var", "f32", values, long), values.var(dtype=float), 1e-6)
    assert reduce("Var", "f32", [1e30] * 5, long) == 0


def test_logsumexp_keeps_its_digits(reduce):
    assert reduce("LogSumExp", "f32", [-INF] * 4096 + [0], "true") == 0
    np.testing.assert_allclose(reduce("LogSumExp", "f32", [0, -30], "false"), math.exp(-30), 1e-6)
    rising = np.linspace(0, 1, 2**18, dtype=np.float32)
    exact = math.log(np.exp(rising, dtype=float).sum())
    np.testing.assert_allclose(reduce("LogSumExp", "f32", rising, "true"), exact, 2e-7)


@pytest.mark.parametrize("dtype", WIDE)
def test_atomics_under_contention(combine, backend, dtype):
    rng, type_ = np.random.default_rng(1), numpy_type(dtype)
    bound = 64 if dtype in FLOATS else 2**63  # so that a float sum is exact in any order
    values = rng.integers(-bound, bound, (100 if backend.name == "cpu" else 100_000, 5))
    values = values.astype(type_)
    expected = [values.sum(0, type_), values.max(0), values.min(0)]
    np.testing.assert_array_equal(combine(dtype, values[0], values[1:]), expected)


@pytest.mark.parametrize("dtype", FLOATS)
def test_float_atomics_with_special_values(combine, dtype):
    type_ = numpy_type(dtype)
    pool = np.array([-NAN, -INF, -2, -0.0, 0.0, 3, INF, NAN], type_)
    triples = np.array(list(itertools.product(pool, repeat=3))).T.copy()
    sums, maxima, minima = combine(dtype, triples[0], triples[1:])
    np.testing.assert_array_equal(sums, triples.sum(0))
    np.testing.assert_array_equal(maxima, triples.max(0))
    np.testing.assert_array_equal(minima, triples.min(0))
    zeros = (triples == 0).all(0)
    signs = np.signbit(triples[:, zeros])
    found = np.signbit([sums[zeros], maxima[zeros], minima[zeros]])
    np.testing.assert_array_equal(found, [signs.all(0), signs.all(0), signs.any(0)])


def test_an_atomic_add_keeps_subnormals(combine):
    rng = np.random.default_rng(2)
    powers = np.ldexp(1.0, np.arange(-149, -95)).astype(np.float32)
    pool = np.concatenate([powers, np.nextafter(powers, 0), np.nextafter(powers, 1)])
    old, values = np.array(list(itertools.product(pool, [*pool, *-pool]))).T.copy()
    np.testing.assert_array_equal(combine("f32", old, values)[0], old + values)
    tiny = rng.integers(-9, 10, (2000, 3)).astype(np.float32) * powers[0]
    np.testing.assert_array_equal(combine("f32", tiny[0], tiny[1:])[0], tiny.sum(0))


@pytest.mark.parametrize("architecture", ["compute_75", "compute_90"])
def test_nvrtc_has_no_warning(nvrtc_log, architecture):
    uses = "".join(f"__device__ auto use{i} = {name};\n" for i, name in enumerate(KERNELS))
    assert nvrtc_log(TEXT + uses, "-std=c++17", f"-arch={architecture}", f"-I{TEMPLATES}") == ""
