"""What each primitive does to bounds: its range over the operands, widened by its own rounding."""

import itertools
import math
import sys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kgen.dtypes import DTYPES
from kgen.ir.primitives import Primitive
from kgen.verify import numbers
from kgen.verify.bounds import Bounds, anything, between, choose, exactly, is_wide, may_wrap, union
from kgen.verify.numbers import Array

# Between these points nearly every function is monotonic. `_between_samples` covers the rest.
_TURNING_POINTS = (-sys.float_info.max, -1.0, -0.0, 0.0, 1.0, sys.float_info.max)
_MONOTONIC_INTEGERS = {"minimum", "maximum", "fmin", "fmax", "sign", "invert"}
_WRAPPING_INTEGERS = {"add", "sub", "mul", "neg"}
_CHOOSERS = {"minimum", "maximum", "fmin", "fmax"}
_CLOSE_ULPS = 3  # of the `close` forms in kg/math.cuh


def apply(
    primitive: Primitive, args: Sequence[Bounds], types: Sequence[str], dtype: str, fast: bool
) -> Bounds:
    """`types` are those of the operands. With `fast`, the forms for narrow results may run."""
    name = primitive.name
    if name == "where":
        condition, yes, no = args
        return choose(condition.uncertain, union([yes, no]), choose(condition.low, yes, no))
    ulps = primitive.ulps
    if fast and primitive.fast == "close" and dtype == "f32":
        ulps = max(ulps, _CLOSE_ULPS)
        if name == "exp":  # 2 ** (x * log2(e)), whose constant and product are both rounded
            args = [union(_rounding(end, 2, dtype, True) for end in args[0].samples())]

    parts = []
    for operands in _combinations(name, args):
        if primitive.rule == "stored":
            operands = tuple(map(_as_stored, operands, types))
        parts += _outcomes(primitive, operands, ulps, dtype)
    result = union(parts)
    if any(arg.uncertain.any() for arg in args):
        result = _between_samples(primitive, args, result, dtype)
    if not result.is_float:
        return result
    inexact = np.asarray(ulps > 0)
    for arg in args:
        inexact = inexact | arg.inexact
    return replace(result, inexact=inexact)


def _as_stored(values: Array, dtype: str) -> Array:
    """Bounds of a narrow type are values of it already, so an infinity must not saturate."""
    return np.asarray(values).astype(numbers.numpy_type(dtype))


def _combinations(name: str, args: Sequence[Bounds]) -> list[tuple[Array, ...]]:
    distinct = list({id(arg): arg for arg in args}.values())  # x * x is never negative
    choices = []
    for arg in distinct:
        landmarks: list[Array] = list(_TURNING_POINTS) if arg.is_float else []
        if name in ("eq", "ne"):
            landmarks = [other.low.astype(arg.low.dtype) for other in args]
        if name == "pow" and arg.is_float and arg is args[1]:  # for a negative base
            landmarks += [np.ceil(arg.low) + step for step in (0, 0.5, 1)]
            landmarks += [np.floor(arg.high) - step for step in (0, 1)]
        choices.append(arg.samples(landmarks))
    places = [[id(other) for other in distinct].index(id(arg)) for arg in args]
    return [tuple(picked[place] for place in places) for picked in itertools.product(*choices)]


def _outcomes(
    primitive: Primitive, operands: Sequence[Array], ulps: float, dtype: str
) -> list[Bounds]:
    name = primitive.name
    value = numbers.widened(np.asarray(primitive.numpy(*operands)))
    others = []
    if name in ("signbit", "copysign"):  # a conversion may change the sign of a NaN
        flipped = np.where(np.isnan(operands[-1]), -operands[-1], operands[-1])
        others.append(primitive.numpy(*operands[:-1], flipped))
    if value.dtype.kind != "f":
        return [between(end, end) for end in (value, *others)]
    if name in _CHOOSERS:  # either of two zeros
        others += [np.where(operands[0] == operands[1], side, value) for side in operands]
    if name == "nextafter":
        start, towards = map(numbers.widened, operands)
        value = _next_after(start, towards, value, dtype)
    if name == "mul" and dtype == "f64":  # inside an fma, a product does not overflow
        overflows = np.isinf(value) & np.isfinite(operands[0]) & np.isfinite(operands[1])
        others.append(np.where(overflows, np.copysign(sys.float_info.max, value), value))
    if name in ("lgamma", "logaddexp", "floor_divide"):
        error = _inner_error(name, operands, value, dtype)
        others += [np.where(error > 0, value + side * error, value) for side in (-1, 1)]
    if ulps == 0:
        return [between(end, end) for end in (value, *others)]
    true_zero = np.asarray(dtype != "f64" or name in ("add", "sub"))
    for operand in operands:
        true_zero = true_zero | (operand == 0) | np.isinf(operand)
    return [_rounding(end, ulps, dtype, true_zero) for end in (value, *others)]


def _inner_error(name: str, operands: Sequence[Array], value: Array, dtype: str) -> Array:
    """For functions that are made of several steps: what those lose, beyond the result's ulps."""
    if name == "lgamma":  # near its zeros the error is absolute
        return 24 * numbers.ulp(np.asarray(1.0), dtype) * (operands[0] < 8)
    if name == "floor_divide":  # its last step mends a quotient only while ulps are fractions
        spacing = numbers.ulp(value, dtype)
        return np.where(spacing >= 1 / 8, np.ceil(2 * spacing), 0.0)
    # max(a, b) + log1p(exp(-gap)), whose terms cancel where the result is near 0.
    gap = np.minimum(np.abs(operands[0] - operands[1]), 1000)
    return (6 + gap) * numbers.ulp(np.log1p(np.exp(-gap)), dtype)


def _next_after(start: Array, towards: Array, value: Array, dtype: str) -> Array:
    saturates = DTYPES[dtype].size == 1
    stays = saturates & np.isfinite(start) & ~np.isfinite(value) & ~np.isnan(towards)
    return np.where(stays, start, np.where(start == towards, towards, value))


def _rounding(value: Array, ulps: float, dtype: str, true_zero: Array) -> Bounds:
    """The exact value stays inside, since a product that is contracted is never rounded."""
    exact = true_zero & (value == 0)
    if dtype == "f64":
        own_error = 2 if ulps > 0.5 else 0  # of NumPy's functions
        steps = np.where(exact, 0, math.ceil(ulps) + own_error)
        return between(numbers.stepped(value, -steps), numbers.stepped(value, steps))
    if ulps <= 0.5:
        exact = numbers.rounded(value, dtype) == value
    error = ulps * numbers.ulp(value, dtype)
    ends = (np.where(exact, value, numbers.shifted(value, side * error)) for side in (-1, 1))
    return overflowing(between(*ends), dtype)


def overflowing(value: Bounds, dtype: str) -> Bounds:
    """Adds the infinity that an end too large for `dtype` becomes."""
    low = np.where(numbers.rounded(value.low, dtype) == -np.inf, -np.inf, value.low)
    high = np.where(numbers.rounded(value.high, dtype) == np.inf, np.inf, value.high)
    return replace(value, low=low, high=high)


def _between_samples(
    primitive: Primitive, args: Sequence[Bounds], result: Bounds, dtype: str
) -> Bounds:
    """Adds the peaks, poles and wraps that may lie between the points that were tried."""
    name, first = primitive.name, args[0]
    if not first.is_float:
        return _between_integers(primitive, args, result, dtype)
    low, high = first.low, first.high
    long = high - low >= 3
    if name in ("sin", "cos"):
        before, after = (np.cos(end) if name == "sin" else -np.sin(end) for end in (low, high))
        for peak in (-1.0, 1.0):
            passed = long | ((before * peak > 0) & (after * peak < 0))
            result = choose(passed, union([result, between(peak, peak)]), result)
    elif name == "tan":
        result = choose(long | (np.tan(low) > np.tan(high)), anything(dtype), result)
    elif name in ("lgamma", "tgamma"):
        pole = (low < high) & (np.ceil(low) <= np.minimum(high, 0))
        result = choose(pole, anything(dtype), result)
    elif name == "isnormal":
        result = choose(np.isinf(high - low), anything(dtype), result)
    elif name in ("fmod", "remainder"):
        divisor = args[1]
        whole = np.trunc if name == "fmod" else np.floor
        quotients = [a / b for a in (low, high) for b in (divisor.low, divisor.high)]
        span = union(between(numbers.stepped(q, -1), numbers.stepped(q, 1)) for q in quotients)
        wraps = (whole(span.low) < whole(span.high)) | np.isinf(span.low) | np.isinf(span.high)
        wraps = wraps | ((divisor.low <= 0) & (divisor.high >= 0))
        wraps = wraps & (first.uncertain | divisor.uncertain)
        reach = np.maximum(np.abs(divisor.low), np.abs(divisor.high))
        result = choose(wraps, union([result, between(-reach, reach)]), result)
    return result


def _between_integers(
    primitive: Primitive, args: Sequence[Bounds], result: Bounds, dtype: str
) -> Bounds:
    if dtype == "bool" or primitive.name in _MONOTONIC_INTEGERS:
        return result
    unknown = np.asarray(False)
    for arg in args:
        unknown = unknown | is_wide(arg)
    if primitive.name in _WRAPPING_INTEGERS:
        ends = itertools.product(*((a.low.astype(float), a.high.astype(float)) for a in args))
        unwrapped = union(between(end, end) for end in itertools.starmap(primitive.numpy, ends))
        unknown = unknown & may_wrap(unwrapped.low, unwrapped.high, dtype)
    return choose(unknown, anything(dtype), result)


def bitcast(value: Bounds, source: str, dtype: str) -> Bounds:
    ends = []
    for end in (value.low, value.high):
        bits = numbers.bits_of(_as_stored(end, source))
        bits = np.where(value.nan_bits != 0, value.nan_bits.astype(bits.dtype), bits)
        ends.append(exactly(bits.view(numbers.numpy_type(dtype))))
    result = union(ends)
    # Bits are in the order of their values only on one side of zero.
    in_order = (numbers.rank(value.low) < 0) == (numbers.rank(value.high) < 0)
    in_order = in_order & ((numbers.rank(result.low) < 0) == (numbers.rank(result.high) < 0))
    unknown = (value.nan & (value.nan_bits == 0)) | (value.uncertain & (result.nan | ~in_order))
    return choose(unknown, anything(dtype), result)
