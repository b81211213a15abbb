"""Sums floats as integers, whose sum does not depend on the order of its terms.

The greatest `rank` among a sum's terms gives a power of two above them all. Scaled by that, each
term becomes one or two integer limbs, each as wide as the number of terms leaves room for.
"""

import math
from collections.abc import Sequence

from kgen.ir.builder import Builder
from kgen.ir.types import F64, I64, WEAK_INT, Type, stored
from kgen.manifest import GROUP

_I32 = stored("i32")
# A finite term's rank is its exponent field as an f64, so it is below 2 ** (rank - _BIAS).
_BIAS = 1022
_MINUS_ZERO, _MINUS_INF, _PLUS_INF, _NAN = -1, 2047, 2048, 2049
# A kernel is not told the size of `...`. One address takes minutes to do this many atomics.
_MOST_TERMS = 2.0**36 - 1


class FixedPoint:
    """Builds the arithmetic. Terms are f64 nodes, and a sum has one more than `axes` span."""

    def __init__(self, build: Builder, result: Type, axes: Sequence[str]) -> None:
        self._build = build
        self.names: dict[int, str] = {}
        self._has_two_limbs = "f64" in build.domain.options(result)
        if GROUP in axes:
            self._has_two_limbs = True  # one this narrow would hold little more than an f32
            self._width = self._integer(63 - math.frexp(_MOST_TERMS)[1])
            return
        count = self._real(1)
        for axis in axes:
            size = build.add("size", (), WEAK_INT, axis)
            count = self._apply("mul", count, build.convert(size, F64))
        count = self._named(self._apply("add", count, self._real(1)), "most_terms")
        exponent = self._named(self._exponent(count), "count_rank")
        width = self._apply("sub", self._integer(63 + _BIAS), exponent)
        self._width = self._named(width, "limb_bits")

    def rank(self, term: int) -> int:
        is_minus_zero = self._apply(
            "and", self._apply("eq", term, self._real(0)), self._apply("signbit", term)
        )
        rank = self._named(self._exponent(term), "exponent")  # which is already right for -inf
        for condition, special in (
            (is_minus_zero, _MINUS_ZERO),
            (self._apply("eq", term, self._real(math.inf)), _PLUS_INF),
            (self._apply("isnan", term), _NAN),
        ):
            rank = self._apply("where", condition, self._integer(special), rank)
        return rank

    def limbs(self, term: int, rank: int) -> list[int]:
        """`rank` is the whole sum's. If that is not finite, the first limb counts each -inf."""
        build = self._build
        scaled = self._named(self._apply("ldexp", term, self._shift(rank)), "scaled")
        whole = self._apply("rint", scaled)
        counted = build.convert(self._apply("eq", term, self._real(-math.inf)), I64)
        limbs = [self._apply("where", self._is_finite(rank), build.convert(whole, I64), counted)]
        if self._has_two_limbs:
            rest = self._apply("ldexp", self._apply("sub", scaled, whole), self._width)
            limbs.append(build.convert(self._apply("rint", rest), I64))
        return limbs

    def total(self, sums: Sequence[int], rank: int) -> int:
        """The f64 that the sums of the limbs stand for."""
        build, high = self._build, self._named(sums[0], "high")
        scaled = build.convert(high, F64)
        if self._has_two_limbs:
            dropped = build.convert(self._apply("sub", high, build.convert(scaled, I64)), F64)
            low = self._apply("ldexp", build.convert(sums[1], F64), self._apply("neg", self._width))
            scaled = self._apply("add", scaled, self._apply("add", dropped, low))
        total = self._apply("ldexp", scaled, self._apply("neg", self._shift(rank)))
        self._named(total, "finite_total")

        def ranks(special: int) -> int:
            return self._apply("eq", rank, self._integer(special))

        total = self._apply("where", self._is_finite(rank), total, self._real(math.nan))
        is_unopposed = self._apply("eq", high, build.literal(0))
        for condition, value in (
            (self._apply("and", ranks(_PLUS_INF), is_unopposed), math.inf),
            (ranks(_MINUS_INF), -math.inf),
            (ranks(_MINUS_ZERO), -0.0),
        ):
            total = self._apply("where", condition, self._real(value), total)
        return self._named(total, "total")

    def _shift(self, rank: int) -> int:
        unscaled = self._apply("add", self._width, self._integer(_BIAS))
        return self._named(self._apply("sub", self._named(unscaled, "unit_rank"), rank), "shift")

    def _is_finite(self, rank: int) -> int:
        return self._apply("lt", rank, self._integer(_MINUS_INF))

    def _exponent(self, value: int) -> int:
        build = self._build
        field = self._apply("shift_right", build.add("bitcast", [value], I64), build.literal(52))
        return self._apply("bit_and", build.convert(field, _I32), self._integer(2047))

    def _apply(self, name: str, *args: int) -> int:
        return self._build.apply(name, args)

    def _integer(self, value: int) -> int:
        return self._build.convert(self._build.literal(value), _I32)

    def _real(self, value: float) -> int:
        return self._build.convert(self._build.literal(float(value)), F64)

    def _named(self, index: int, name: str) -> int:
        self.names[index] = name
        return index
