"""The bounds hold every value that honest arithmetic can give, and little else."""

from dataclasses import replace

import numpy as np
import pytest

from kgen.ir.primitives import PRIMITIVES
from kgen.verify import numbers, operations
from kgen.verify.bounds import between
from kgen.verify.case import Case
from kgen.verify.compare import accepts
from kgen.verify.evaluate import evaluate
from kgen.verify.subject import choices_of

INF, NAN = np.inf, np.nan


@pytest.fixture
def passes(subject):
    """Whether each of `got` is accepted for the formula, with `x` and `z` as its inputs."""

    def run(formula, x, got, z=0, dtype="f32", result=None):
        result = result or dtype
        made = subject(
            f"inputs: {{x: {dtype}, z: {dtype}}}\noutputs: {{y: {result}}}\n"
            f"compute: |\n  y = {formula}\n"
        )
        dtypes = {variable: names[0] for variable, names in made.spec.dtypes.items()}
        case = Case("dense", (len(got),), choices=choices_of(made.forms[0], dtypes))
        given = {"x": x, "z": z}
        arrays = {k: np.full(len(got), v, numbers.numpy_type(dtype)) for k, v in given.items()}
        bounds = evaluate(replace(made.trial(case).call, arrays=arrays))["y"]
        return accepts(bounds.permitted, np.array(got, numbers.numpy_type(result))).tolist()

    return run


def neighbours(value, dtype, steps):
    kind = numbers.numpy_type(dtype)
    bits = int(numbers.bits_of(np.array(value, kind)))
    return np.array([bits + step for step in steps], f"u{kind.itemsize}").view(kind)


@pytest.mark.parametrize("dtype", ["f8e4m3", "f16", "bf16", "f32", "f64"])
@pytest.mark.parametrize("x", [0.09375, 3.0, 96.0])
def test_one_ulp_passes_and_three_do_not(passes, dtype, x):
    got = neighbours(x * 1.75 / 2, dtype, [-3, 0, 3])
    assert passes("x * z", x, got, z=0.875, dtype=dtype) == [False, True, False]
    assert passes("x + z", x, neighbours(2 * x, dtype, [-1, 1]), z=x, dtype=dtype) == [True, True]


def test_there_is_no_absolute_tolerance(passes):
    assert passes("x * z", 1e-20, [1e-30, 0, 1.001e-30], z=1e-10) == [True, False, False]


def test_nan_and_numbers_never_pass_for_each_other(passes):
    assert passes("x + z", 1, [1, NAN, INF]) == [True, False, False]
    assert passes("sqrt(x)", -1, [NAN, 0, INF]) == [True, False, False]
    assert passes("1 / x", 0, [INF, -INF, 3.4028235e38, NAN]) == [True, False, False, False]


def test_moves_and_casts_are_exact(passes):
    assert passes("x", 1.5, neighbours(1.5, "f32", [0, 1])) == [True, False]
    assert passes("x", -0.0, [-0.0, 0.0]) == [True, False]
    nans = neighbours(NAN, "f32", [5, 0])
    assert passes("x if z == 0 else z", nans[0], nans) == [True, False]
    assert passes("x", 2051, [2052, 2050], result="f16") == [True, False]
    assert passes("x", INF, [INF, 57344], dtype="f8e5m2") == [True, False]
    assert passes("x", INF, [INF, 57344], result="f8e5m2") == [False, True]
    assert passes("x + z", 127, [-128, 127], z=1, dtype="i8") == [True, False]


def test_a_narrowing_is_not_dropped(passes):
    assert passes("cast(x, f16) * 1.5", 70000, [INF, 105000]) == [True, False]


def test_cancellation_widens_the_bound(passes):
    honest = np.exp(np.float32(1e-4)) - np.float32(1)
    assert passes("exp(x) - 1", 1e-4, [honest, 1.02e-4]) == [True, False]
    assert passes("expm1(x)", 1e-4, [np.expm1(1e-4), honest]) == [True, False]


def test_logaddexp_may_lose_what_its_terms_cancel(passes):
    x, z = np.float32([-0.54765695, -0.9780637])
    honest = x + np.log1p(np.exp(z - x))
    assert passes("logaddexp(x, z)", x, [honest, honest + 1e-6], z=z) == [True, False]


def test_a_product_may_be_contracted_or_not(passes):
    assert passes("x * x - z", 4097, [0, 1, 5], z=16785408) == [True, True, False]


def test_an_intermediate_may_overflow(passes):
    assert passes("x * x / z", 1e30, [INF, 1e30, 1e20], z=1e30) == [True, True, False]


def test_a_discrete_result_may_fall_either_way_only_at_a_jump(passes):
    near = passes("x / 3 * 3", 7, [5, 6, 7, 8], result="i32")
    assert near == [False, True, True, False]
    assert passes("x / 3 * 3", 7.5, [6, 7, 8], result="i32") == [False, True, False]
    assert passes("x > z", 1, [False, True], z=1, result="bool") == [True, False]


def test_a_bool_is_zero_or_one():
    got = np.array([1, 0xFF], np.uint8).view(bool)
    assert accepts(between(False, True), got).tolist() == [True, False]


@pytest.mark.parametrize("dtype", ["f16", "bf16", "f8e4m3", "f8e5m2"])
def test_rounding_agrees_with_ml_dtypes(dtype):
    values = np.random.default_rng(0).integers(0, 2**32, 50_000, np.uint32)
    values = np.concatenate([values, values & 0xFFFF8000]).view(np.float32)  # with ties
    top = float(numbers.float_info(dtype).max) if dtype.startswith("f8") else INF
    wanted = np.clip(values, -top, top).astype(numbers.numpy_type(dtype)).astype(float)
    np.testing.assert_array_equal(numbers.rounded(values.astype(float), dtype), wanted)


def test_conversions_round_once_and_saturate():
    assert numbers.converted(np.array([2**60 + 2**36 + 1]), "f32") == 2.0**60 + 2.0**37
    floats = np.array([NAN, -1, 1e30, 2.9, -INF])
    assert numbers.converted(floats, "u64").tolist() == [0, 0, 2**64 - 1, 2, 0]
    assert numbers.converted(floats, "i8").tolist() == [0, -1, 127, 2, -128]


ON_FLOATS = [
    p for p in PRIMITIVES.values() if p.rule in ("real", "number", "compare", "test") and p.floats
]


@pytest.mark.parametrize("primitive", ON_FLOATS, ids=lambda primitive: primitive.name)
def test_a_primitive_over_a_range_holds_its_value_at_each_point(primitive):
    rng = np.random.default_rng(1)
    points = rng.normal(0, 3, (primitive.arity, 3000)).astype(np.float32).astype(float)
    points[:, ::3] = np.rint(points[:, ::3]) + 0.0
    below, above = rng.random((2, *points.shape)) * rng.choice([0, 1e-6, 1e-4], points.shape)
    if primitive.name not in ("lgamma", "tgamma"):  # whose minima matter only over long ranges
        below, above = (side * rng.choice([1, 4e4], points.shape) for side in (below, above))
    args = [between(*ends) for ends in zip(points - below, points + above, strict=True)]
    dtype = "bool" if primitive.rule in ("compare", "test") else "f32"
    bounds = operations.apply(primitive, args, ["f32"] * len(args), dtype, fast=False)
    missed = ~bounds.holds(np.asarray(primitive.numpy(*points)))
    assert not missed.any(), points[:, missed][:, 0]


@pytest.mark.parametrize("name", ["add", "mul", "abs", "bit_xor", "floor_divide", "maximum"])
def test_uncertain_integers_may_wrap(name):
    primitive, rng = PRIMITIVES[name], np.random.default_rng(2)
    low, point, high = np.sort(rng.integers(-128, 128, (3, primitive.arity, 2000), np.int8), 0)
    args = [between(*ends) for ends in zip(low, high, strict=True)]
    bounds = operations.apply(primitive, args, ["i8"] * len(args), "i8", fast=False)
    assert bounds.holds(primitive.numpy(*point)).all()
