"""Bounds on `attend`: a weighted mean, whose weights are uncertain and may be rounded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kgen.dtypes import DTYPES
from kgen.verify import bounds, numbers, products
from kgen.verify.bounds import NAN, Bounds, anything, between, choose, union
from kgen.verify.numbers import Array
from kgen.verify.products import Ball, Contract

_HEADROOM = 256  # a kernel may let a score pass its running maximum before it rescales
_ZERO = between(0.0, 0.0)


@dataclass(frozen=True)
class Weights:
    """exp(score - peak) at each end, for each key; then for the sink. All keep their dimensions."""

    low: Array
    high: Array
    sink: tuple[Array, Array]
    peak: Array
    must_count: Array  # the keys that are open, and whose score is not -inf
    may_count: Array
    places: tuple[int, ...]  # of the keys' axes
    is_nan: Array
    may_be_nan: Array
    is_unknown: Array

    def total(self, side: int) -> Array:
        return (self.low, self.high)[side].sum(self.places, keepdims=True) + self.sink[side]


def weights(
    score: Bounds, mask: Bounds, sink: Bounds, shape: Sequence[int], over: Sequence[int], dtype: str
) -> Weights:
    """`shape` has every axis of the three. An absent sink is -inf."""
    places, epsilon = tuple(over), float(numbers.float_info(dtype).eps)
    is_open, may_be_open = (np.broadcast_to(end, shape) for end in (mask.low, mask.high))

    def some(flags: Array) -> Array:
        return flags.any(places, keepdims=True)

    def peak_of(end: Array) -> Array:
        return np.where(np.isfinite(end), end, -np.inf)

    peak = np.where(may_be_open, peak_of(score.high), -np.inf)
    peak = np.maximum(peak.max(places, keepdims=True, initial=-np.inf), peak_of(sink.high))
    peak = np.where(np.isfinite(peak), peak, 0.0)
    # Each key may bring a rescaling and an addition, to the sum and to the total.
    drift = (3 * may_be_open.sum(places, keepdims=True) + 16) * epsilon

    def weight(value: Bounds, end: Array, side: int) -> Array:
        # A scale may be folded into the exponent, which then is rounded at the score's own size.
        slack = 2 * epsilon * (np.abs(end - peak) + np.abs(end) * value.inexact) + drift
        return np.where(np.isfinite(end), np.exp(end - peak + side * slack), 0.0)

    return Weights(
        low=np.where(is_open, weight(score, score.low, -1), 0.0),
        high=np.where(may_be_open, weight(score, score.high, 1), 0.0),
        sink=(weight(sink, sink.low, -1), weight(sink, sink.high, 1)),
        peak=peak,
        must_count=is_open & (score.low > -np.inf),
        may_count=may_be_open,
        places=places,
        is_nan=some(is_open & np.isnan(score.low)),
        may_be_nan=some(may_be_open & score.nan) | sink.nan,
        is_unknown=some(may_be_open & (score.high == np.inf)) | ~(sink.high < np.inf),
    )


def _finish(result: Bounds, found: Weights, dtype: str) -> Bounds:
    result = replace(result, nan=result.nan | found.may_be_nan)
    is_unknown = found.is_unknown | ~np.isfinite(found.total(1))
    return choose(found.is_nan, NAN, choose(is_unknown, anything(dtype), result))


def log_sum_exp(found: Weights, dtype: str) -> Bounds:
    ends = []
    for side in (0, 1):
        logarithm = np.log(found.total(side))
        error = 4 * (numbers.ulp(logarithm, dtype) + numbers.ulp(found.peak, dtype))
        ends.append(found.peak + logarithm + (2 * side - 1) * error)
    return _finish(between(ends[0], ends[1], True), found, dtype)


def weighted_mean(
    found: Weights, v: Bounds, narrow: Sequence[str], contract: Contract, dtype: str
) -> Bounds:
    """`narrow` are the types that the weights may be rounded to."""
    info, values = numbers.float_info(dtype), Ball.of(v)
    middle = (found.low + found.high) / 2
    relative, absolute = _rounding([dtype, *narrow])
    radius = (found.high - middle) + relative * found.high + absolute * (found.high > 0)
    least, most = found.total(0), found.total(1)
    mean = np.where(most > 0, contract(middle, values.middle) / ((least + most) / 2), 0.0)
    # Weights that move by `radius` move the mean by at most sum(radius * |v - mean|) / total.
    moved = radius.sum(found.places, keepdims=True) + (found.sink[1] - found.sink[0]) / 2
    error = contract(radius, values.reach) + np.abs(mean) * moved
    if values.radius.any():
        error = error + contract(found.high, values.radius)
    count = found.may_count.sum(found.places, keepdims=True)
    error = np.where(most > 0, (error + 4 * count * float(info.smallest_subnormal)) / least, 0.0)
    low, high = mean - error, mean + error
    result = between(np.where(low == 0, -0.0, low), np.where(high == 0, 0.0, high), most > 0)
    is_safe = np.isfinite(error) & (values.reach.max(initial=0) * _HEADROOM * count < info.max)
    if not is_safe.all():
        reach = contract(found.may_count, values.reach)
        is_safe = np.isfinite(error) & (reach * _HEADROOM < info.max)
    result = choose(is_safe, result, anything(dtype))
    if (is_special := v.nan | np.isinf(v.low) | np.isinf(v.high)).any():
        result = choose(contract(found.may_count, is_special) > 0, anything(dtype), result)
        result = choose(contract(found.must_count, np.isnan(v.low)) > 0, NAN, result)
    return _finish(result, found, dtype)


def weighted_sum(
    weight: Bounds, mask: Bounds, v: Bounds, narrow: Sequence[str], contract: Contract, dtype: str
) -> Bounds:
    """As a product, in which a masked key counts for nothing whatever its value."""
    rounded = union([weight, *(bounds.store(weight, name) for name in narrow)])
    masked = choose(mask.low, rounded, choose(mask.high, union([rounded, _ZERO]), _ZERO))
    is_special = v.nan | np.isinf(v.low) | np.isinf(v.high)
    finite = choose(is_special, _ZERO, v)
    result = products.dot(masked, finite, [dtype] * 2, contract, dtype, tf32=False)
    return choose(contract(mask.high, is_special) > 0, anything(dtype), result)


def _rounding(types: Sequence[str]) -> tuple[float, float]:
    """What a weight of at most 1 may lose: a part of itself, and an amount near underflow."""
    flushed = float(numbers.float_info(types[0]).smallest_normal)
    least = max(float(numbers.float_info(name).smallest_subnormal) for name in types)
    return max(2.0 ** -DTYPES[name].precision for name in types), max(least, flushed)
