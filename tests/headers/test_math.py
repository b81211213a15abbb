"""The functions that are chosen by the precision of their result, against f64."""

import functools
import math

import ml_dtypes
import numpy as np
import pytest
from headers.harness import TYPES, all_pairs, boundary_values, every_value, with_neighbours


def elementwise(function):
    return lambda x: np.fromiter(map(function, x.tolist()), np.float64, len(x))


FINE = {"sqrt": np.sqrt, "rsqrt": lambda x: 1 / np.sqrt(x), "exp": np.exp, "exp2": np.exp2}
COARSE = {
    **{
        name: getattr(np, name)
        for name in (
            *("expm1", "log", "log2", "log10", "log1p", "sin", "cos"),
            *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
        )
    },
    "erf": elementwise(math.erf),
    "erfc": elementwise(math.erfc),
}
FAST = FINE | COARSE
LIBRARY_ONLY = {
    **{name: getattr(np, name) for name in ("cbrt", "tan", "asin", "acos", "atan")},
    "exp10": lambda x: 10**x,
    "lgamma": elementwise(math.lgamma),
    "tgamma": elementwise(math.gamma),
}
BINARY = {
    **{name: getattr(np, name) for name in ("divide", "logaddexp", "atan2", "hypot", "pow")},
    "divide_tame": np.divide,
}
F32_EPSILON = 2.0**-23


@functools.cache
def f32_samples():
    """Any bits; the range where formulas bend; where they change form; and the sinusoids' zeros."""
    rng = np.random.default_rng(0)
    seams = [1 / 32, 1 / 16, 1 / 8, 1 - 1 / 32, 1 + 1 / 32, math.hypot(1, 1 / 16), 2.0**64]
    parts = [
        rng.integers(2**32, size=50_000, dtype="u4").view("f4"),
        rng.uniform(-11, 11, 100_000),
        rng.uniform(-110, 110, 20_000),
        *(rng.normal(centre, 0.1, 10_000) for centre in (-1, 0, 1)),
        with_neighbours(np.float32(seams)),
        np.arange(50_000) * (np.pi / 2),
        boundary_values("f32"),
    ]
    return np.concatenate([part.astype(np.float32) for part in parts])


@functools.cache
def exact_on_samples(function):
    return FAST[function](f32_samples().astype(np.float64))


def assert_within(actual, exact, bound, *inputs):
    """NaN and the sign of zero must match; infinity passes for what would overflow."""
    info = ml_dtypes.finfo(actual.dtype)
    actual = actual.astype(np.float64)
    bound = np.where(np.isfinite(exact), bound + float(info.smallest_subnormal), 0)
    overflows = np.isinf(actual) & (np.abs(exact) + bound > float(info.max))
    close = (actual == exact) | (np.abs(actual - exact) <= bound) | overflows
    right = np.where(np.isnan(exact), np.isnan(actual), close)
    right &= np.isnan(exact) | (np.signbit(actual) == np.signbit(exact))
    assert right.all(), [values[~right][:5] for values in (*inputs, actual, exact)]


@pytest.mark.parametrize("result", ["f16", "bf16"])
@pytest.mark.parametrize("function", FAST)
def test_within_an_ulp_on_every_16_bit_input(kg, function, result):
    x = every_value(result).astype(np.float32)
    exact = FAST[function](x.astype(np.float64))
    actual = kg.cast(kg.for_result(function, result, x), result)
    info = ml_dtypes.finfo(TYPES[result])
    ulp = np.exp2(np.floor(np.log2(np.abs(exact))) - info.nmant)
    assert_within(actual, exact, np.maximum(ulp - float(info.smallest_subnormal), 0), x)


@pytest.mark.parametrize("skew", [-1, 0, 1])
@pytest.mark.parametrize("function", COARSE)
def test_coarse_forms_keep_an_eighth_of_an_f16_ulp_at_the_hardwares_worst(kg, function, skew):
    x, exact = f32_samples(), exact_on_samples(function)
    assert_within(kg.for_result(function, "f16", x, skew=skew), exact, 2.0**-14 * np.abs(exact), x)


def test_erfc_keeps_its_bound_where_its_polynomial_rounds_worst(kg):
    x = np.arange(8, 10.1, 2.0**-20).astype(np.float32)
    exact = FAST["erfc"](x.astype(np.float64))
    assert_within(kg.for_result("erfc", "f16", x), exact, 2.0**-14 * exact, x)


@pytest.mark.parametrize("function", FINE)
def test_fine_forms_keep_a_few_f32_ulps(kg, function):
    x, exact = f32_samples(), exact_on_samples(function)
    ulps = 2 + np.minimum(np.abs(x), 104) * (function == "exp")
    assert_within(kg.for_result(function, "bf16", x), exact, ulps * F32_EPSILON * np.abs(exact), x)


@pytest.mark.parametrize("function", ["divide", "divide_tame"])
def test_fast_division_keeps_a_few_f32_ulps(kg, function):
    a, b = all_pairs(boundary_values("f32"), boundary_values("f32"))
    if function == "divide_tame":
        b = np.copysign(np.abs(b).clip(2.0**-100, 2.0**100), b)
    exact = a.astype(np.float64) / b
    actual = kg.for_result(function, "f16", a, b)
    assert_within(actual, exact, 2 * F32_EPSILON * np.abs(exact), a, b)


@pytest.mark.parametrize("result", ["f16", "f32"])
def test_logaddexp_is_accurate_relative_to_its_two_terms(kg, result):
    edges = all_pairs(boundary_values("f32"), boundary_values("f32"))
    a = np.concatenate([edges[0], f32_samples(), f32_samples()])
    b = np.concatenate([edges[1], np.zeros_like(f32_samples()), np.roll(f32_samples(), 1)])
    exact = np.logaddexp(a.astype(np.float64), b)
    # Rounding a - b costs the second term an ulp for each unit of their distance.
    second = (exact - np.maximum(a, b)) * (4 + np.fmin(np.abs(a - b), 104))
    actual = kg.for_result("logaddexp", result, a, b)
    assert_within(actual, exact, F32_EPSILON * (np.abs(exact) + second), a, b)


@pytest.mark.parametrize("result", ["f32", "f64"])
@pytest.mark.parametrize("function", FAST | LIBRARY_ONLY | BINARY)
def test_wide_results_get_full_precision(kg, function, result):
    x = np.linspace(0.03, 0.97, 200).astype(TYPES[result]) + (function == "acosh")
    arguments = (x, x[::-1]) if function in BINARY else (x,)
    reference = (FAST | LIBRARY_ONLY | BINARY)[function]
    exact = reference(*(values.astype(np.float64) for values in arguments))
    # Python's own lgamma is accurate only absolutely beside its zero at 1.
    scale = np.maximum(np.abs(exact), function == "lgamma")
    bound = 4 * np.finfo(x.dtype).eps * scale
    assert_within(kg.for_result(function, result, *arguments), exact, bound, *arguments)
