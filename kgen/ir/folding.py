"""Works out a primitive on literals. In plain Python if it can, since NumPy is slow to import."""

import math
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from kgen.dtypes import DTYPES
from kgen.ir.primitives import Primitive

_Functions = dict[str, Callable[..., Any]]

_ARITHMETIC: _Functions = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs")},
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "minimum": min,
    "maximum": max,
}
_QUESTIONS: _Functions = {
    **{name: getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")},
    **{name: getattr(math, name) for name in ("isnan", "isinf", "isfinite")},
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.not_,
}
_INTEGER_BITS = 64
_FOR_INTS: _Functions = {
    **_ARITHMETIC,
    "bit_and": operator.and_,
    "bit_or": operator.or_,
    "bit_xor": operator.xor,
    "invert": operator.invert,
    "pow": lambda base, exponent: pow(base, _natural(exponent), 1 << _INTEGER_BITS),
    "shift_left": lambda a, count: a << min(count, _INTEGER_BITS),
    "shift_right": operator.rshift,
}
_FROM_MATH = "sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan tanh atan erf erfc pow"
_FOR_FLOATS: _Functions = {
    **_ARITHMETIC,
    **{name: getattr(math, name) for name in _FROM_MATH.split()},
    "divide": operator.truediv,
    "rsqrt": lambda x: 1 / math.sqrt(x),
    # NumPy has its own ways with NaN and with zeros of both signs.
    "minimum": lambda a, b: min(_distinct(a, b)),
    "maximum": lambda a, b: max(_distinct(a, b)),
}


def fold(primitive: Primitive, values: Sequence[Any], dtypes: Sequence[str]) -> Any:
    """Each of `dtypes` is bool, i64, u64 or f64."""
    name, dtype = primitive.name, DTYPES[dtypes[0]]
    # Python raises at poles, at overflow and outside a domain, where the device has a value.
    with suppress(ArithmeticError, ValueError):
        if name in _QUESTIONS:
            return _QUESTIONS[name](*values)
        if dtype.kind == "float" and name in _FOR_FLOATS:
            return _FOR_FLOATS[name](*values)
        if dtype.kind == "int" and name in _FOR_INTS:
            low, _ = dtype.bounds
            return (_FOR_INTS[name](*values) - low) % (1 << _INTEGER_BITS) + low
    return fold_with_numpy(primitive, values, dtypes)


def fold_with_numpy(primitive: Primitive, values: Sequence[Any], dtypes: Sequence[str]) -> Any:
    import numpy as np

    arrays = map(np.array, values, (DTYPES[name].numpy_name for name in dtypes))
    with np.errstate(all="ignore"):
        return np.asarray(primitive.numpy(*arrays)).item()


def _natural(exponent: int) -> int:
    if exponent < 0:
        raise ValueError(exponent)
    return exponent


def _distinct(a: float, b: float) -> tuple[float, float]:
    if not (a < b or b < a):
        raise ValueError(a, b)
    return a, b
