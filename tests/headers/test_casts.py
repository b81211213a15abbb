import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from headers.harness import (
    FLOATS,
    SMALL_FLOATS,
    TYPES,
    assert_identical,
    bits,
    boundary_values,
    every_value,
    with_neighbours,
)

from kgen.dtypes import DTYPES


def ties(name):
    """The f64 values halfway between neighbours in a small float, and the one that overflows."""
    values = every_value(name).astype(np.float64)
    values = np.unique(np.abs(values[np.isfinite(values)]))
    values = np.append(values, 2 * values[-1] - values[-2])
    return (values[:-1] + values[1:]) / 2


def rounded(value, name):
    """A Python int or float rounded once. ml_dtypes goes through f32, and so rounds twice."""
    info = ml_dtypes.finfo(TYPES[name])
    if value != value or value == 0:
        return float(value)
    magnitude = math.inf
    if math.isfinite(value):
        exponent = abs(value).bit_length() if isinstance(value, int) else math.frexp(value)[1]
        ulp = Fraction(2) ** (max(exponent - 1, info.minexp) - info.nmant)
        magnitude = round(abs(Fraction(value)) / ulp) * ulp
    if magnitude > float(info.max):
        magnitude = info.max if info.bits == 8 else math.inf
    return math.copysign(float(magnitude), value)


def converted(value, name):
    if name == "bool":
        return value != 0
    if name in FLOATS:
        return rounded(value, name)
    low, high = DTYPES[name].bounds
    if isinstance(value, float):
        return 0 if math.isnan(value) else int(min(max(value, low), high))
    return (value - low) % (high - low + 1) + low


def assert_cast(kg, values, to):
    numbers = values.tolist() if values.dtype.kind in "biu" else values.astype(float).tolist()
    expected = np.array([converted(number, to) for number in numbers], TYPES[to])
    assert_identical(kg.cast(values, to), expected, values)


@pytest.mark.parametrize("name", SMALL_FLOATS)
def test_every_small_float_widens_exactly(kg, name):
    values = every_value(name)
    assert_identical(kg.cast(values, "f32"), values.astype(np.float32), values)


@pytest.mark.parametrize("name", SMALL_FLOATS)
def test_narrowing_agrees_with_ml_dtypes_at_every_value_and_tie(kg, name):
    values = np.concatenate(
        [
            with_neighbours(every_value(name).astype(np.float32)),
            with_neighbours(ties(name).astype(np.float32)),
            np.random.default_rng(0).integers(2**32, size=200_000, dtype="u4").view("f4"),
        ]
    )
    limit = float(ml_dtypes.finfo(TYPES[name]).max) if name.startswith("f8") else np.inf
    expected = np.clip(values, -limit, limit).astype(TYPES[name])
    assert_identical(kg.cast(values, name), expected, values)


@pytest.mark.parametrize("source", TYPES)
def test_every_pair_of_types_on_boundary_values(kg, source):
    for to in TYPES:
        if to != source:
            assert_cast(kg, boundary_values(source), to)


@pytest.mark.parametrize("name", SMALL_FLOATS)
def test_f64_beside_a_tie_is_rounded_once(kg, name):
    halfway = ties(name)
    sample = np.append(halfway[:: 1 if len(halfway) < 256 else 61], halfway[-1])
    assert_cast(kg, with_neighbours(sample), name)


@pytest.mark.parametrize("source", ["i32", "u32", "i64", "u64"])
@pytest.mark.parametrize("to", ["bf16", "f32"])
def test_an_integer_beside_a_tie_is_rounded_once(kg, source, to):
    low, high = DTYPES[source].bounds
    halfway = [(2 ** DTYPES[to].precision + odd) << shift for odd in (1, 3) for shift in range(56)]
    near = [sign * tie + step for tie in halfway for sign in (1, -1) for step in (-1, 0, 1)]
    assert_cast(kg, np.array([n for n in near if low <= n <= high], TYPES[source]), to)


@pytest.mark.parametrize("name", TYPES)
def test_a_cast_to_the_same_type_keeps_every_bit(kg, name):
    values = every_value(name) if name in SMALL_FLOATS else boundary_values(name)
    assert np.array_equal(bits(kg.cast(values, name)), bits(values))


@pytest.mark.parametrize("source", TYPES)
def test_bitcast_keeps_the_bits_and_makes_only_valid_bools(kg, source):
    values = boundary_values(source)
    for to, dtype in TYPES.items():
        if dtype.itemsize == values.itemsize:
            expected = bits(values) != 0 if to == "bool" else values
            assert np.array_equal(bits(kg.cast(values, to, "bitcast")), bits(expected))
