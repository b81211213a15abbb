"""The table of pointwise primitives: one row holds all that kgen knows about each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from kgen.ir import numpy_maths

# How operands are brought to one type, and what the result is:
#   real     floating, whatever they are      number   their common type
#   bits     their common type, never a float compare  their common type, giving bool
#   logic    bool                             test     a question about a float
#   stored   a float as it is stored          other    a rule of its own in the builder
Rule = Literal["real", "number", "bits", "compare", "logic", "test", "stored", "other"]

# What a relative error in an operand does to the result.
Sensitivity = Literal["keeps", "amplifies", "jumps"]


@dataclass(frozen=True)
class Primitive:
    name: str
    arity: int
    rule: Rule
    numpy: Callable[..., Any]
    floats: str = ""  # the C++ operator or function for floats
    ints: str = ""  # and for integers; with none, the primitive leaves an integer as it is
    bools: str = ""  # the primitive that does its job on bools; with none, they become i8
    ulps: float = 0  # the most that the device's own rounding adds
    sensitivity: Sensitivity = "amplifies"
    # The form for narrow results: `close` is within a few f32 ulps, `coarse` suits the result only.
    fast: Literal["none", "close", "coarse"] = "none"
    wraps: bool = False  # right modulo the integer's width, so any literal may be reduced to it


def _real(name: str, numpy: Callable[..., Any], ulps: float, **row: Any) -> Primitive:
    row = {"arity": 1, "fast": "coarse", **row}
    return Primitive(name, rule="real", numpy=numpy, floats=f"kg::{name}", ulps=ulps, **row)


def _number(name: str, arity: int, numpy: Callable[..., Any], **row: Any) -> Primitive:
    row = {"floats": f"kg::{name}", "ints": f"kg::{name}", **row}
    return Primitive(name, arity, "number", numpy, **row)


def _rounding(name: str, numpy: Callable[..., Any]) -> Primitive:
    return _number(name, 1, numpy, ints="", sensitivity="jumps")


def _discrete(name: str, arity: int, rule: Rule, numpy: Any, c: str, **row: Any) -> Primitive:
    return Primitive(name, arity, rule, numpy, floats=c, ints=c, sensitivity="jumps", **row)


# The ulps are the larger of the f32 and f64 figures in the CUDA Programming Guide's tables.
_TABLE = (
    _number("add", 2, np.add, floats="+", bools="or", ulps=0.5, wraps=True),
    _number("sub", 2, np.subtract, floats="-", ulps=0.5, wraps=True),
    _number(
        "mul", 2, np.multiply, floats="*", bools="and", ulps=0.5, sensitivity="keeps", wraps=True
    ),
    _number("neg", 1, np.negative, floats="-", sensitivity="keeps"),
    _number("abs", 1, np.abs, sensitivity="keeps"),
    _number("sign", 1, np.sign, sensitivity="jumps"),
    _number("minimum", 2, np.minimum, bools="and", sensitivity="keeps"),
    _number("maximum", 2, np.maximum, bools="or", sensitivity="keeps"),
    _number("fmin", 2, np.fmin, ints="kg::minimum", bools="and", sensitivity="keeps"),
    _number("fmax", 2, np.fmax, ints="kg::maximum", bools="or", sensitivity="keeps"),
    _number("floor_divide", 2, np.floor_divide, ulps=1, sensitivity="jumps"),
    _number("remainder", 2, np.remainder, ulps=0.5, sensitivity="jumps"),
    _number("fmod", 2, np.fmod, sensitivity="jumps"),
    _number("pow", 2, numpy_maths.power, ulps=4, fast="coarse"),
    _rounding("floor", np.floor),
    _rounding("ceil", np.ceil),
    _rounding("trunc", np.trunc),
    _rounding("rint", np.rint),
    _real("divide", np.divide, 0.5, arity=2, sensitivity="keeps", fast="close"),
    _real("sqrt", np.sqrt, 0.5, sensitivity="keeps", fast="close"),
    _real("rsqrt", lambda x: 1 / np.sqrt(x), 2, sensitivity="keeps", fast="close"),
    _real("cbrt", np.cbrt, 1, sensitivity="keeps"),
    _real("exp", np.exp, 2, fast="close"),
    _real("exp2", np.exp2, 2, fast="close"),
    _real("exp10", lambda x: np.power(x.dtype.type(10), x), 2, fast="close"),
    _real("expm1", np.expm1, 1),
    _real("log", np.log, 1),
    _real("log2", np.log2, 1),
    _real("log10", np.log10, 2),
    _real("log1p", np.log1p, 1),
    _real("sin", np.sin, 2),
    _real("cos", np.cos, 2),
    _real("tan", np.tan, 4),
    _real("asin", np.arcsin, 2),
    _real("acos", np.arccos, 2),
    _real("atan", np.arctan, 2, sensitivity="keeps"),
    _real("sinh", np.sinh, 3),
    _real("cosh", np.cosh, 2),
    _real("tanh", np.tanh, 2, sensitivity="keeps"),
    _real("asinh", np.arcsinh, 3, sensitivity="keeps"),
    _real("acosh", np.arccosh, 4),
    _real("atanh", np.arctanh, 3),
    _real("erf", numpy_maths.erf, 2, sensitivity="keeps"),
    _real("erfc", numpy_maths.erfc, 5),
    _real("lgamma", numpy_maths.lgamma, 6),
    _real("tgamma", numpy_maths.tgamma, 10),
    _real("atan2", np.arctan2, 3, arity=2),
    _real("hypot", np.hypot, 3, arity=2, sensitivity="keeps"),
    _real("logaddexp", np.logaddexp, 2, arity=2),
    _real("copysign", np.copysign, 0, arity=2, sensitivity="jumps", fast="none"),
    _real("fdim", numpy_maths.fdim, 0.5, arity=2, fast="none"),
    _real("fma", numpy_maths.fma, 0.5, arity=3, fast="none"),
    Primitive("ldexp", 2, "other", numpy_maths.ldexp, "kg::ldexp", ulps=0.5, sensitivity="keeps"),
    Primitive("where", 3, "other", np.where, "?", "?", sensitivity="keeps"),
    _discrete("lt", 2, "compare", np.less, "<"),
    _discrete("le", 2, "compare", np.less_equal, "<="),
    _discrete("gt", 2, "compare", np.greater, ">"),
    _discrete("ge", 2, "compare", np.greater_equal, ">="),
    _discrete("eq", 2, "compare", np.equal, "=="),
    _discrete("ne", 2, "compare", np.not_equal, "!="),
    _discrete("and", 2, "logic", np.logical_and, "&&"),
    _discrete("or", 2, "logic", np.logical_or, "||"),
    _discrete("not", 1, "logic", np.logical_not, "!"),
    _discrete("bit_and", 2, "bits", np.bitwise_and, "&", bools="and", wraps=True),
    _discrete("bit_or", 2, "bits", np.bitwise_or, "|", bools="or", wraps=True),
    _discrete("bit_xor", 2, "bits", np.bitwise_xor, "^", bools="ne", wraps=True),
    _discrete("invert", 1, "bits", np.invert, "~", bools="not"),
    _discrete("shift_left", 2, "bits", np.left_shift, "kg::shift_left"),
    _discrete("shift_right", 2, "bits", np.right_shift, "kg::shift_right"),
    _discrete("isnan", 1, "test", np.isnan, "kg::isnan"),
    _discrete("isinf", 1, "test", np.isinf, "kg::isinf"),
    _discrete("isfinite", 1, "test", np.isfinite, "kg::isfinite"),
    _discrete("signbit", 1, "test", np.signbit, "kg::signbit"),
    _discrete("isnormal", 1, "stored", numpy_maths.isnormal, "kg::isnormal"),
    _discrete("nextafter", 2, "stored", np.nextafter, "kg::nextafter"),
)

PRIMITIVES = {primitive.name: primitive for primitive in _TABLE}

_OPERATORS_ONLY = {"add", "sub", "mul", "neg", "and", "or", "not", "bit_and", "bit_or", "bit_xor"}

# What a formula may call, to the primitive that it means.
CALLABLE = {
    **{p.name: p.name for p in _TABLE if p.name not in _OPERATORS_ONLY and p.rule != "compare"},
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    "absolute": "abs",
    "fabs": "abs",
    "mod": "remainder",
    "nearbyint": "rint",
    "negative": "neg",
    "power": "pow",
    "round": "rint",
}
