"""Draws the elements of a case: ordinary ones from a range, or the awkward ones of a dtype."""

import math
from functools import cache

import numpy as np

from kgen.dtypes import DTYPES
from kgen.verify import numbers
from kgen.verify.call import Shape
from kgen.verify.numbers import Array

Range = tuple[float, float]  # [low, high)

_TIES = 1 / 8  # of the elements are multiples of a half, so that some are equal


def default_range(dtype: str) -> Range:
    return (-4, 4) if numbers.is_float(numbers.part_type(dtype)) else (-100, 100)


def ordinary(rng: np.random.Generator, dtype: str, shape: Shape, limits: Range) -> Array:
    """A range that reaches past the dtype's is clipped to it."""
    if numbers.is_complex(dtype):
        return numbers.from_parts(ordinary(rng, numbers.part_type(dtype), (*shape, 2), limits))
    low, high = limits
    if not numbers.is_float(dtype):
        least, greatest = DTYPES[dtype].bounds
        first = math.ceil(min(max(low, least), greatest))
        last = max(math.ceil(min(max(high, least), greatest + 1)) - 1, first)
        return rng.integers(first, last, shape, numbers.numpy_type(dtype), endpoint=True)
    top = float(numbers.float_info(dtype).max)
    low, high = (min(max(end, -top), top) for end in limits)
    share = rng.random(shape)
    drawn = (1 - share) * low + share * high
    tied = np.rint(2 * drawn) / 2 + 0.0
    drawn = np.where((rng.random(shape) < _TIES) & (low <= tied) & (tied < high), tied, drawn)
    nearest = numbers.rounded(drawn, dtype)
    inside = (low <= nearest) & (nearest < high)
    if inside.any():
        nearest = np.where(inside, nearest, nearest[inside][0])
    return nearest.astype(numbers.numpy_type(dtype))


def whole(rng: np.random.Generator, dtype: str, shape: Shape, limits: Range) -> Array:
    """As `ordinary`, unless the range has enough whole numbers."""
    drawn = ordinary(rng, dtype, shape, limits)
    if not numbers.is_float(dtype) or limits[1] - limits[0] < 3:
        return drawn
    nearest = np.rint(numbers.widened(drawn)) + 0.0
    return numbers.stored(np.clip(nearest, np.ceil(limits[0]), np.ceil(limits[1]) - 1), dtype)


def faint(rng: np.random.Generator, dtype: str, shape: Shape, limits: Range) -> Array:
    """From the eighth of the range that is around 0, if the range is."""
    if numbers.is_float(dtype) and limits[0] < 0 < limits[1]:
        limits = limits[0] / 8, limits[1] / 8
    return ordinary(rng, dtype, shape, limits)


@cache
def special_values(dtype: str) -> Array:
    kind = numbers.numpy_type(dtype)
    if not numbers.is_float(dtype):
        low, high = DTYPES[dtype].bounds
        width = 8 * DTYPES[dtype].size
        near = (
            low,
            low + 1,
            -7,
            -2,
            -1,
            0,
            1,
            2,
            3,
            width - 1,
            width,
            high // 2 + 1,
            high - 1,
            high,
        )
        # The last is a tie in f64, and just over one in f32.
        wanted = {*near, 2**24 + 1, 2**53 + 1, 2**60 + 2**36 + 1}
        return np.array(sorted(value for value in wanted if low <= value <= high), kind)
    info = numbers.float_info(dtype)
    limits = (info.smallest_subnormal, info.smallest_normal, info.max, np.inf)
    sizes = np.array([0, 0.5, 1, 2, 2.5, 100, 1 + float(info.eps), *map(float, limits)])
    values = numbers.rounded(np.concatenate([sizes, -sizes]), dtype)
    if dtype == "f8e5m2":  # it has infinities, which rounding never gives
        values = np.append(values, [np.inf, -np.inf])
    nans = np.array([np.nan, -np.nan]).astype(kind)
    numbers.bits_of(nans)[1] |= 1  # a payload, which a move must keep
    return np.concatenate([values.astype(kind), nans])


def special(rng: np.random.Generator, dtype: str, shape: Shape, turn: int) -> Array:
    """Special values, ordinary ones and random bits. Those of two `turn`s meet in every pair."""
    if numbers.is_complex(dtype):
        parts = [special(rng, numbers.part_type(dtype), shape, turn + part) for part in (0, 1)]
        return numbers.from_parts(np.stack(parts, -1))
    count, table = math.prod(shape), special_values(dtype)
    source = rng.integers(0, 3, count)
    drawn = np.where(
        source == 0, rng.choice(table, count), ordinary(rng, dtype, (count,), default_range(dtype))
    )
    if dtype != "bool":
        bits = np.frombuffer(rng.bytes(count * table.itemsize), table.dtype)
        drawn = np.where((source == 1) & np.isfinite(numbers.widened(bits)), bits, drawn)
    side = len(special_values("f8e5m2"))  # no type has more
    if turn < 2 and count >= side * side:
        drawn[-side * side :] = table[np.arange(side * side) // side**turn % side % len(table)]
    return drawn.reshape(shape)
