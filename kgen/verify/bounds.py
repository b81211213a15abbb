"""The set of values that a correct kernel may hold for each element."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from kgen.dtypes import DTYPES
from kgen.verify import numbers
from kgen.verify.numbers import Array, rank

_UNKNOWN_BITS = np.zeros((), np.uint64)


@dataclass(frozen=True)
class Bounds:
    """Anything from `low` to `high`, and NaN where `nan` says so. The arrays broadcast together.

    Floats are held as f64, with -0 below +0. Where only NaN will do, both ends are NaN.
    """

    low: Array
    high: Array
    nan: Array
    nan_bits: Array  # of a NaN that has only been moved; elsewhere 0, which no NaN is
    inexact: Array  # whether arithmetic that rounds led to the value

    @property
    def is_float(self) -> bool:
        return bool(self.low.dtype.kind == "f")

    @property
    def arrays(self) -> tuple[Array, ...]:
        return self.low, self.high, self.nan, self.nan_bits, self.inexact

    def map(self, move: Callable[[Array], Array]) -> "Bounds":
        """With the elements of every array moved alike."""
        return Bounds(*map(move, self.arrays))

    @property
    def uncertain(self) -> Array:
        if not self.is_float:
            return self.low != self.high
        return ~np.isnan(self.low) & (self.nan | (rank(self.low) != rank(self.high)))

    def holds(self, values: Array) -> Array:
        """For widened values. The bits of a NaN are not looked at."""
        between = (rank(self.low) <= rank(values)) & (rank(values) <= rank(self.high))
        return np.where(values != values, self.nan, between & (self.low == self.low))

    def samples(self, landmarks: Iterable[Array] = ()) -> Iterator[Array]:
        """The ends, and those of the landmarks that lie between them."""
        yield self.low
        if self.uncertain.any():
            yield self.high
            for landmark in map(np.asarray, landmarks):
                inside = (rank(self.low) < rank(landmark)) & (rank(landmark) < rank(self.high))
                if inside.any():
                    yield np.where(inside, landmark, self.low)
            if (self.nan & self.uncertain).any():
                yield np.where(self.nan, np.nan, self.low)


def between(low: Array, high: Array, inexact: Array = False) -> Bounds:
    low, high = np.asarray(low), np.asarray(high)
    return Bounds(low, high, np.asarray(low != low), _UNKNOWN_BITS, np.asarray(inexact))


NAN = between(np.nan, np.nan)


def exactly(array: Array) -> Bounds:
    """An array in its own dtype."""
    values = numbers.widened(array)
    bits = np.where(values != values, numbers.bits_of(array), 0).astype(np.uint64)
    return replace(between(values, values), nan_bits=bits)


def anything(dtype: str) -> Bounds:
    if numbers.is_float(dtype):
        return replace(between(-np.inf, np.inf), nan=np.asarray(True))
    return between(*(np.array(end, numbers.numpy_type(dtype)) for end in DTYPES[dtype].bounds))


def may_wrap(low: Array, high: Array, dtype: str) -> Array:
    """For ends that were worked out in f64, which rounds one just past 64 bits onto the limit."""
    least, greatest = (end * (1 - 2.0**-40 * (abs(end) > 2**53)) for end in DTYPES[dtype].bounds)
    return np.asarray((low < least) | (high > greatest))


def choose(condition: Array, yes: Bounds, no: Bounds) -> Bounds:
    return Bounds(*(np.where(condition, a, b) for a, b in zip(yes.arrays, no.arrays, strict=True)))


def union(parts: Iterable[Bounds]) -> Bounds:
    return reduce(_join, parts)


def _join(a: Bounds, b: Bounds) -> Bounds:
    only_a, only_b = b.low != b.low, a.low != a.low
    return Bounds(
        np.where(only_a | (~only_b & (rank(a.low) <= rank(b.low))), a.low, b.low),
        np.where(only_a | (~only_b & (rank(a.high) >= rank(b.high))), a.high, b.high),
        np.asarray(a.nan | b.nan),
        np.where(a.nan_bits == b.nan_bits, a.nan_bits, _UNKNOWN_BITS),
        np.asarray(a.inexact | b.inexact),
    )


def convert(value: Bounds, dtype: str) -> Bounds:
    """The bounds after a `cast`."""
    landmarks = [np.zeros((), value.low.dtype)] if dtype == "bool" else []
    results = (numbers.converted(sample, dtype) for sample in value.samples(landmarks))
    result = union(between(end, end) for end in results)
    if numbers.is_float(dtype):
        return replace(result, inexact=value.inexact)
    if dtype == "bool" or value.is_float:
        return result
    least, greatest = DTYPES[dtype].bounds
    wraps = (value.low.astype(float) < least) | (value.high.astype(float) > greatest)
    return choose(wraps & is_wide(value), anything(dtype), result)


def is_wide(value: Bounds) -> Array:
    """For integers: whether there are values besides the two ends."""
    return value.high.astype(np.uint64) - value.low.astype(np.uint64) > 1


def store(value: Bounds, dtype: str) -> Bounds:
    """As `convert`, but a float that arithmetic made may be up to one ulp of `dtype` further."""
    nearest = convert(value, dtype)
    if not (value.is_float and numbers.is_float(dtype)):
        return nearest
    low, high = (
        numbers.shifted(end, sign * numbers.ulp(end, dtype))
        for end, sign in ((value.low, -1), (value.high, 1))
    )
    loose = between(_inwards(low, dtype, 1), _inwards(high, dtype, -1))
    return choose(value.inexact, union([nearest, loose]), nearest)


def _inwards(end: Array, dtype: str, direction: int) -> Array:
    """The first value of `dtype` at or past `end`, in this direction."""
    spacing = numbers.ulp(end, dtype)
    whole = direction * np.ceil(direction * end / spacing) * spacing
    return numbers.rounded(np.where(spacing > 0, whole, end), dtype)
