"""Bounds on `dot`, from matrix products of middles and radii. No term is ever stored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from kgen.dtypes import DTYPES
from kgen.verify import numbers
from kgen.verify.bounds import NAN, Bounds, anything, between, choose
from kgen.verify.numbers import Array

# The sum of the products of two arrays, over the axes that are reduced.
Contract = Callable[[Array, Array], Array]

_TF32_BITS = 11
# Hopper sums fp8 products to this many bits, so a kernel adds each run of them into an f32.
_FP8_BITS, _FP8_RUN = 14, 128


def contraction(left: Sequence[int], right: Sequence[int], places: Sequence[int]) -> Contract:
    """For arrays that broadcast to these shapes, of one rank. `places` are left at length 1."""
    others = [place for place in range(len(left)) if place not in places]
    batch = [place for place in others if left[place] == right[place]]
    rows = [place for place in others if place not in batch and right[place] == 1]
    columns = [place for place in others if place not in batch + rows]
    shape = np.broadcast_shapes(left, right)

    def stacked(array: Array, own: Sequence[int], *groups: Sequence[int]) -> Array:
        order = [place for group in groups for place in group]
        whole = [shape[place] if place in order else 1 for place in range(len(own))]
        order += [place for place in range(len(own)) if place not in order]
        array = np.broadcast_to(array, whole).transpose(order)
        array = array.astype(np.float32) if array.dtype == bool else array
        return array.reshape([prod(shape[place] for place in group) for group in groups])

    def contract(a: Array, b: Array) -> Array:
        found = stacked(a, left, batch, rows, places) @ stacked(b, right, batch, places, columns)
        order = batch + rows + columns
        found = found.reshape([shape[place] for place in order] + [1] * len(places))
        return found.transpose(np.argsort([*order, *places]))

    return contract


@dataclass(frozen=True)
class Ball:
    """Bounds as a middle and a radius, both 0 where an end is not finite."""

    middle: Array
    radius: Array

    @classmethod
    def of(cls, value: Bounds) -> "Ball":
        low, high = value.low.astype(float), value.high.astype(float)
        is_finite = np.isfinite(low) & np.isfinite(high)
        low, high = np.where(is_finite, low, 0.0), np.where(is_finite, high, 0.0)
        radius = np.where(low == high, 0.0, high / 2 - low / 2 + numbers.ulp(high, "f64"))
        return cls(np.where(low == high, low, low / 2 + high / 2), radius)

    @property
    def reach(self) -> Array:
        return np.abs(self.middle) + self.radius

    @property
    def is_whole(self) -> bool:
        return not self.radius.any() and bool((self.middle == np.rint(self.middle)).all())


def _spread(a: Ball, b: Ball, contract: Contract) -> Array:
    """How far the operands' own radii may move the sum."""
    if not (a.radius.any() or b.radius.any()):
        return np.zeros(())
    return contract(a.radius, b.reach) + contract(np.abs(a.middle), b.radius)


def integer_dot(a: Bounds, b: Bounds, contract: Contract, dtype: str) -> Bounds:
    left, right = Ball.of(a), Ball.of(b)
    middle, reach = contract(left.middle, right.middle), contract(left.reach, right.reach)
    if (reach < 2.0**53).all():
        exact = middle.astype(np.int64)
    else:  # slow, but it wraps as the kernel does
        exact = contract(a.low.astype(np.uint64), b.low.astype(np.uint64))
    exact = exact.astype(numbers.numpy_type(dtype))
    spread = _spread(left, right, contract)
    is_unsure = (contract(a.uncertain, np.True_) if a.uncertain.any() else 0) != 0
    is_unsure |= (contract(np.True_, b.uncertain) if b.uncertain.any() else 0) != 0
    ends = (numbers.converted(np.rint(middle + side * spread), dtype) for side in (-1, 1))
    wraps = reach >= min(DTYPES[dtype].bounds[1], 2**53)
    return choose(is_unsure, choose(wraps, anything(dtype), between(*ends)), between(exact, exact))


def dot(
    a: Bounds, b: Bounds, types: Sequence[str], contract: Contract, dtype: str, tf32: bool
) -> Bounds:
    """`types` are the operands' own. Terms may be added in any order, and each sum truncated."""
    if tf32:
        a, b = _as_tf32(a), _as_tf32(b)
    left, right = Ball.of(a), Ball.of(b)
    middle, reach = contract(left.middle, right.middle), contract(left.reach, right.reach)
    count = contract(left.reach > 0, right.reach > 0).astype(float)
    info, bits = numbers.float_info(dtype), DTYPES[dtype].precision
    # No partial sum is more than all the terms of one sign. NumPy's own sums are rounded too.
    partial = (reach + np.abs(middle)) / 2 + (spread := _spread(left, right, contract))
    error = (count + 1) * (2 if dtype == "f64" else 1) * float(info.eps) * partial
    error += 2 * count * float(info.smallest_subnormal)
    if all(numbers.is_float(name) and DTYPES[name].size == 1 for name in types):
        bits = _FP8_BITS
        error += np.minimum(count, _FP8_RUN) * 2.0 ** (1 - bits) * reach
    is_exact = (left.is_whole and right.is_whole) & (partial < 2.0**bits)
    error = spread + np.where(is_exact, 0.0, error)
    low, high = middle - error, middle + error
    inexact = ~is_exact | a.inexact.any() | b.inexact.any()
    result = between(np.where(low == 0, -0.0, low), np.where(high == 0, 0.0, high), inexact)
    overflows = ~(reach + error <= float(info.max))
    return _with_specials(choose(overflows, anything(dtype), result), a, b, contract, dtype)


def _as_tf32(value: Bounds) -> Bounds:
    """Rounded or truncated."""
    ends = []
    for end, whole in ((value.low.astype(float), np.floor), (value.high.astype(float), np.ceil)):
        spacing = numbers.ulp(end, "f32") * 2.0 ** (DTYPES["f32"].precision - _TF32_BITS)
        ends.append(
            numbers.rounded(np.where(spacing > 0, whole(end / spacing) * spacing, end), "f32")
        )
    return replace(value, low=ends[0], high=ends[1])


def _with_specials(result: Bounds, a: Bounds, b: Bounds, contract: Contract, dtype: str) -> Bounds:
    """What NaNs and infinities among the operands make of it."""
    if not any((v.nan | np.isinf(v.low) | np.isinf(v.high)).any() for v in (a, b)):
        return result
    is_nan = may_be_nan = is_unknown = rises = falls = np.asarray(False)
    for one, other, meets in ((a, b, contract), (b, a, lambda x, y: contract(y, x))):
        up, down = one.low == np.inf, one.high == -np.inf
        positive, negative = other.low > 0, other.high < 0
        zero = (other.low == 0) & (other.high == 0)
        every = np.ones((), bool)
        is_nan = is_nan | (meets(np.isnan(one.low), every) + meets(up | down, zero) > 0)
        may_be_nan = may_be_nan | (meets(one.nan, every) > 0)
        rises = rises | (meets(up, positive) + meets(down, negative) > 0)
        falls = falls | (meets(up, negative) + meets(down, positive) > 0)
        is_open = (np.isinf(one.low) | np.isinf(one.high)) & ~(up | down)
        unsigned = meets(up | down, ~(positive | negative))
        is_unknown = is_unknown | (meets(is_open, every) + unsigned > 0)
    infinite = np.where(rises, np.inf, -np.inf)
    result = choose(rises | falls, replace(between(infinite, infinite), nan=result.nan), result)
    result = choose(is_unknown, anything(dtype), replace(result, nan=result.nan | may_be_nan))
    return choose(is_nan | (rises & falls), NAN, result)
