"""NumPy forms of the primitives that NumPy lacks, or defines for fewer arguments than kgen."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

Array = Any


def _from_math(function: Callable[[float], float], pole: Callable[[float], float]) -> Any:
    def one(x: float) -> float:
        try:
            return function(x)
        except (ValueError, OverflowError):
            return pole(x)

    def many(x: Array) -> Array:
        return np.vectorize(one, otypes=[np.float64])(x).astype(x.dtype)

    return many


erf = _from_math(math.erf, float)
erfc = _from_math(math.erfc, float)
lgamma = _from_math(math.lgamma, lambda x: math.inf)
tgamma = _from_math(math.gamma, lambda x: math.nan if x <= -1 else math.copysign(math.inf, x))


def rsqrt(x: Array) -> Array:
    return 1 / np.sqrt(x)


def exp10(x: Array) -> Array:
    return np.power(x.dtype.type(10), x)


def power(base: Array, exponent: Array) -> Array:
    if base.dtype.kind == "f":
        # NumPy swaps in sqrt for a lone 0.5, which differs at -0 and -inf.
        differs = (exponent == 0.5) & ((base == 0) | np.isinf(base))
        return np.power(np.where(differs, np.abs(base), base), exponent)
    negative = exponent < 0
    result = np.power(base, np.where(negative, exponent & 1, exponent))
    return np.where(negative & (np.abs(base) != 1), np.zeros_like(result), result)


def fma(a: Array, b: Array, c: Array) -> Array:
    return (a.astype(np.longdouble) * b + c).astype(a.dtype)


def fdim(a: Array, b: Array) -> Array:
    return np.where(a <= b, np.zeros_like(a), a - b)


def ldexp(x: Array, exponent: Array) -> Array:
    return np.ldexp(x, np.clip(exponent, -10_000, 10_000).astype(np.int32))


def isnormal(x: Array) -> Array:
    import ml_dtypes

    finfo: Any = ml_dtypes.finfo
    magnitude = np.abs(x.astype(np.float64))
    return np.isfinite(magnitude) & (magnitude >= float(finfo(x.dtype).smallest_normal))
