"""Bounds on what many values combine to, in any order: reductions, scans, colliding puts."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from kgen.dtypes import DTYPES
from kgen.verify import numbers
from kgen.verify.bounds import NAN, Bounds, anything, between, choose, may_wrap
from kgen.verify.numbers import Array
from kgen.verify.operations import overflowing

# Combines each group of terms with a ufunc, starting from a value that changes nothing.
Fold = Callable[[np.ufunc, Array, Any], Array]


def along_rows(ufunc: np.ufunc, terms: Array, start: Any) -> Array:
    return np.asarray(ufunc.reduce(terms, axis=-1, dtype=terms.dtype, initial=start))


def _running(ufunc: np.ufunc, terms: Array, start: Any) -> Array:
    return np.asarray(ufunc.accumulate(terms, axis=-1, dtype=terms.dtype))


def _any(fold: Fold, flags: Array) -> Array:
    return fold(np.logical_or, flags, False)


def _count(fold: Fold, flags: Array) -> Array:
    return fold(np.add, flags.astype(float), 0.0)


def _epsilon(dtype: str) -> float:
    return float(numbers.float_info(dtype).eps)


def _top(dtype: str) -> float:
    return float(numbers.float_info(dtype).max)


def _tiny(dtype: str) -> float:
    return float(numbers.float_info(dtype).smallest_subnormal)


def _with_nans(result: Bounds, terms: Bounds, fold: Fold) -> Bounds:
    result = replace(result, nan=result.nan | _any(fold, terms.nan))
    return choose(_any(fold, np.isnan(terms.low)), NAN, result)


def _span(terms: Bounds, fold: Fold, for_low: np.ufunc, for_high: np.ufunc) -> Bounds:
    """Each end is folded by fmin or fmax. Of two zeros, either may be chosen."""
    ends = []
    for end, ufunc, zero in ((terms.low, for_low, -0.0), (terms.high, for_high, 0.0)):
        if terms.is_float:
            found = fold(ufunc, end, np.nan)
            has_zero = _any(fold, (end == 0) & (np.signbit(end) == np.signbit(zero)))
            ends.append(np.where(found == 0, np.where(has_zero, zero, -zero), found))
        else:
            limits = (
                (0, 1) if end.dtype == bool else (np.iinfo(end.dtype).min, np.iinfo(end.dtype).max)
            )
            ends.append(fold(ufunc, end, limits[ufunc is np.fmin]))
    return between(ends[0], ends[1], _any(fold, terms.inexact))


def any_one(terms: Bounds, fold: Fold) -> Bounds:
    least = fold(np.minimum, terms.nan_bits, 2**64 - 1)
    bits = np.where(least == fold(np.maximum, terms.nan_bits, 0), least, np.uint64(0))
    return replace(_span(terms, fold, np.fmin, np.fmax), nan=_any(fold, terms.nan), nan_bits=bits)


def extreme(kind: str, terms: Bounds, fold: Fold) -> Bounds:
    """`kind` is max or min, which for bools are any and all."""
    ufunc = np.fmax if kind == "max" else np.fmin
    result = _span(terms, fold, ufunc, ufunc)
    return _with_nans(result, terms, fold) if terms.is_float else result


def total(terms: Bounds, fold: Fold, dtype: str) -> Bounds:
    if not terms.is_float:
        low, high = (fold(np.add, end.astype(float), 0.0) for end in (terms.low, terms.high))
        wraps = _any(fold, terms.uncertain) & may_wrap(low, high, dtype)
        exact = between(fold(np.add, terms.low, 0), fold(np.add, terms.high, 0))
        return choose(wraps, anything(dtype), exact)
    # Rounding keeps the order of sums, so each end comes from that end of every term.
    low, high = -_greatest_sum(-terms.low, fold, dtype), _greatest_sum(terms.high, fold, dtype)
    opposed = (low == -np.inf) & (high == np.inf)
    low = np.where(_any(fold, terms.low == np.inf), np.inf, np.where(low == 0, -0.0, low))
    high = np.where(_any(fold, terms.high == -np.inf), -np.inf, np.where(high == 0, 0.0, high))
    result = replace(between(low, high, True), nan=opposed)
    return _with_nans(choose(low > high, NAN, result), terms, fold)


def _greatest_sum(terms: Array, fold: Fold, dtype: str) -> Array:
    """Each addition loses half an ulp of a partial sum, which is at most all terms of one sign."""
    finite = np.where(np.isfinite(terms), terms, 0.0)
    gains, losses = (fold(np.add, np.maximum(side, 0.0), 0.0) for side in (finite, -finite))
    steps = np.maximum(_count(fold, finite != 0) - 1, 0)
    # Small whole numbers add up exactly, so that one term shows among any number of them.
    is_small = np.maximum(gains, losses) < 2.0 ** DTYPES[dtype].precision
    steps = np.where(is_small & ~_any(fold, finite != np.rint(finite)), 0.0, steps)
    growth = 1 + steps * _epsilon(dtype)
    spacing = numbers.ulp(np.minimum(np.maximum(gains, losses) * growth, _top("f64")), dtype)
    own_error = 3 if dtype == "f64" else 1 + 2.0**-20  # these sums are rounded too
    greatest = gains - np.minimum(losses, _top("f64")) + own_error * steps * spacing / 2
    greatest = np.where(gains == 0, np.minimum(greatest, 0.0), greatest)
    return np.where(_any(fold, terms == np.inf) | (gains * growth > _top(dtype)), np.inf, greatest)


def _loosened(low: Array, high: Array, ulps: float, dtype: str) -> Bounds:
    low = numbers.shifted(low, -ulps * numbers.ulp(low, dtype))
    high = numbers.shifted(high, ulps * numbers.ulp(high, dtype))
    return overflowing(between(low, high, True), dtype)


def _mean(terms: Bounds, dtype: str) -> Bounds:
    whole, count = total(terms, along_rows, dtype), terms.low.shape[-1]
    result = _loosened(whole.low / count, whole.high / count, 2, dtype)
    return replace(result, nan=result.nan | whole.nan)


def _product(terms: Bounds, dtype: str, fold: Fold = along_rows) -> Bounds:
    if not terms.is_float:
        exact = fold(np.multiply, terms.low, 1)
        return choose(_any(fold, terms.uncertain), anything(dtype), between(exact, exact))
    straddles = np.signbit(terms.low) != np.signbit(terms.high)
    least = np.where(straddles, 0.0, np.minimum(np.abs(terms.low), np.abs(terms.high)))
    most = np.maximum(np.abs(terms.low), np.abs(terms.high))
    count = _count(fold, np.ones(most.shape, bool))
    growth = (1 + 2 * _epsilon(dtype)) ** count
    # In some order, a partial product is as large as this, or one that underflowed is scaled by it.
    peak = fold(np.multiply, np.maximum(most, 1.0), 1.0) * growth
    underflows = fold(np.multiply, np.minimum(least, 1.0), 1.0) * _epsilon(dtype) < 2 * _tiny(dtype)
    lost = np.where(underflows, 2 * count * _tiny(dtype) * peak, 0.0)
    overflows = peak > _top(dtype)
    small = np.maximum(fold(np.multiply, least, 1.0) / growth - lost, 0.0)
    small = np.where(overflows, 0.0, small)
    large = np.where(overflows, np.inf, fold(np.multiply, most, 1.0) * growth + lost)
    negative, either = fold(np.logical_xor, np.signbit(terms.low), False), _any(fold, straddles)
    low, high = (
        np.where(negative | either, -large, small),
        np.where(negative & ~either, -small, large),
    )
    return _with_nans(replace(between(low, high, True), nan=overflows & underflows), terms, fold)


def _variance(terms: Bounds, dtype: str) -> Bounds:
    """Allows for two passes or a running update, but not for mean(x * x) - mean(x) ** 2."""
    fold, count, epsilon = along_rows, terms.low.shape[-1], _epsilon(dtype)
    if count == 0:
        return NAN
    radius = (terms.high - terms.low) / 2
    middle = terms.low + radius
    largest = np.maximum(np.abs(terms.low), np.abs(terms.high)).max(-1)
    spread = terms.high.max(-1) - terms.low.min(-1)
    deviation = np.sqrt(np.var(middle - middle[..., :1], axis=-1))
    error = np.sqrt(np.mean(radius * radius, axis=-1)) + (count + 4) * epsilon * spread
    floor = (count + 4) * _tiny(dtype)
    low = np.maximum(np.maximum(deviation - error, 0.0) ** 2 - floor, 0.0)
    high = (deviation + error) ** 2 + (count * epsilon * largest) ** 2 + floor
    is_safe = (4 * count * spread * spread < _top(dtype)) & (count * largest < _top(dtype))
    result = choose(is_safe, overflowing(between(low, high, True), dtype), anything(dtype))
    is_infinite = _any(fold, np.isinf(terms.low) & (terms.low == terms.high))
    return _with_nans(choose(is_infinite, NAN, result), terms, fold)


def _logsumexp(terms: Bounds, dtype: str) -> Bounds:
    ends = []
    for end, side in ((terms.low, -1), (terms.high, 1)):
        peak = along_rows(np.fmax, end, -np.inf)
        value = peak + np.log(np.exp(end - peak[..., None]).sum(-1))
        # The sum's relative error, which a running maximum adds to each time that it rescales.
        error = 2 * (end.shape[-1] + 8) * _epsilon(dtype) + 2 * numbers.ulp(value, dtype)
        ends.append(np.where(np.isfinite(peak), value + side * error, peak))
    return _with_nans(between(ends[0], ends[1], True), terms, along_rows)


def keys(terms: Bounds, descending: bool = True) -> tuple[Array, Array]:
    """The worst and the best that each term may rank, as integers. NaN is best; zeros are equal."""
    worst, best = (numbers.rank(e + 0.0 if terms.is_float else e) for e in (terms.low, terms.high))
    if not descending:
        worst, best = ~best, ~worst
    if terms.is_float:
        top = np.iinfo(np.int64).max
        worst, best = np.where(np.isnan(terms.low), top, worst), np.where(terms.nan, top, best)
    return worst, best


def _position_of(kind: str, terms: Bounds) -> Bounds:
    """From the first to the last that may beat all before it, and equal all after it."""
    worst, best = keys(terms, descending=kind == "argmax")
    rising = np.maximum.accumulate(worst, axis=-1)
    may_win = best >= rising[..., -1:]
    may_win[..., 1:] &= best[..., 1:] > rising[..., :-1]
    return between(may_win.argmax(-1), may_win.shape[-1] - 1 - may_win[..., ::-1].argmax(-1))


def reduction(kind: str, terms: Bounds, dtype: str) -> Bounds:
    """Over the last dimension of arrays that have one shape."""
    if kind in ("argmax", "argmin"):
        return _position_of(kind, terms)
    if kind in ("max", "any", "min", "all"):
        return extreme("max" if kind in ("max", "any") else "min", terms, along_rows)
    if kind == "sum":
        return total(terms, along_rows, dtype)
    if kind == "prod":
        return _product(terms, dtype)
    rules = {"mean": _mean, "var": _variance, "logsumexp": _logsumexp}
    return rules[kind](terms, dtype)


def scan(kind: str, terms: Bounds, dtype: str) -> Bounds:
    """Each element is the reduction of its own prefix, so nothing may be added and taken away."""
    if kind == "sum":
        return total(terms, _running, dtype)
    return _product(terms, dtype, _running) if kind == "prod" else extreme(kind, terms, _running)
