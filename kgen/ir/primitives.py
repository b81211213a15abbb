"""The table of pointwise primitives: one row holds all that kgen knows about each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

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
    numpy_name: str  # of its function, in kgen.ir.numpy_maths or else in NumPy
    floats: str = ""  # the C++ operator or function for floats
    ints: str = ""  # and for integers; with none, the primitive leaves an integer as it is
    bools: str = ""  # the primitive that does its job on bools; with none, they become i8
    ulps: float = 0  # the most that the device's own rounding adds
    sensitivity: Sensitivity = "amplifies"
    # The form for narrow results: `close` is within a few f32 ulps, `coarse` suits the result only.
    fast: Literal["none", "close", "coarse"] = "none"
    wraps: bool = False  # right modulo the integer's width, so any literal may be reduced to it

    @property
    def numpy(self) -> Callable[..., Any]:
        """Found only when wanted, since NumPy takes as long to import as a spec to build."""
        import numpy as np

        from kgen.ir import numpy_maths

        home = numpy_maths if hasattr(numpy_maths, self.numpy_name) else np
        function: Callable[..., Any] = getattr(home, self.numpy_name)
        return function


def _real(name: str, numpy: str, ulps: float, **row: Any) -> Primitive:
    row = {"arity": 1, "fast": "coarse", **row}
    return Primitive(name, rule="real", numpy_name=numpy, floats=f"kg::{name}", ulps=ulps, **row)


def _number(name: str, arity: int, numpy: str, **row: Any) -> Primitive:
    row = {"floats": f"kg::{name}", "ints": f"kg::{name}", **row}
    return Primitive(name, arity, "number", numpy, **row)


def _rounding(name: str, numpy: str) -> Primitive:
    return _number(name, 1, numpy, ints="", sensitivity="jumps")


def _discrete(name: str, arity: int, rule: Rule, numpy: str, c: str, **row: Any) -> Primitive:
    return Primitive(name, arity, rule, numpy, floats=c, ints=c, sensitivity="jumps", **row)


# The ulps are the larger of the f32 and f64 figures in the CUDA Programming Guide's tables.
_TABLE = (
    _number("add", 2, "add", floats="+", bools="or", ulps=0.5, wraps=True),
    _number("sub", 2, "subtract", floats="-", ulps=0.5, wraps=True),
    _number(
        "mul", 2, "multiply", floats="*", bools="and", ulps=0.5, sensitivity="keeps", wraps=True
    ),
    _number("neg", 1, "negative", floats="-", sensitivity="keeps"),
    _number("abs", 1, "abs", sensitivity="keeps"),
    _number("sign", 1, "sign", sensitivity="jumps"),
    _number("minimum", 2, "minimum", bools="and", sensitivity="keeps"),
    _number("maximum", 2, "maximum", bools="or", sensitivity="keeps"),
    _number("fmin", 2, "fmin", ints="kg::minimum", bools="and", sensitivity="keeps"),
    _number("fmax", 2, "fmax", ints="kg::maximum", bools="or", sensitivity="keeps"),
    _number("floor_divide", 2, "floor_divide", ulps=1, sensitivity="jumps"),
    _number("remainder", 2, "remainder", ulps=0.5, sensitivity="jumps"),
    _number("fmod", 2, "fmod", sensitivity="jumps"),
    _number("pow", 2, "power", ulps=4, fast="coarse"),
    _rounding("floor", "floor"),
    _rounding("ceil", "ceil"),
    _rounding("trunc", "trunc"),
    _rounding("rint", "rint"),
    _real("divide", "divide", 0.5, arity=2, sensitivity="keeps", fast="close"),
    _real("sqrt", "sqrt", 0.5, sensitivity="keeps", fast="close"),
    _real("rsqrt", "rsqrt", 2, sensitivity="keeps", fast="close"),
    _real("cbrt", "cbrt", 1, sensitivity="keeps"),
    _real("exp", "exp", 2, fast="close"),
    _real("exp2", "exp2", 2, fast="close"),
    _real("exp10", "exp10", 2, fast="close"),
    _real("expm1", "expm1", 1),
    _real("log", "log", 1),
    _real("log2", "log2", 1),
    _real("log10", "log10", 2),
    _real("log1p", "log1p", 1),
    _real("sin", "sin", 2),
    _real("cos", "cos", 2),
    _real("tan", "tan", 4),
    _real("asin", "arcsin", 2),
    _real("acos", "arccos", 2),
    _real("atan", "arctan", 2, sensitivity="keeps"),
    _real("sinh", "sinh", 3),
    _real("cosh", "cosh", 2),
    _real("tanh", "tanh", 2, sensitivity="keeps"),
    _real("asinh", "arcsinh", 3, sensitivity="keeps"),
    _real("acosh", "arccosh", 4),
    _real("atanh", "arctanh", 3),
    _real("erf", "erf", 2, sensitivity="keeps"),
    _real("erfc", "erfc", 5),
    _real("lgamma", "lgamma", 6),
    _real("tgamma", "tgamma", 10),
    _real("atan2", "arctan2", 3, arity=2),
    _real("hypot", "hypot", 3, arity=2, sensitivity="keeps"),
    _real("logaddexp", "logaddexp", 2, arity=2),
    _real("copysign", "copysign", 0, arity=2, sensitivity="jumps", fast="none"),
    _real("fdim", "fdim", 0.5, arity=2, fast="none"),
    _real("fma", "fma", 0.5, arity=3, fast="none"),
    Primitive("ldexp", 2, "other", "ldexp", "kg::ldexp", ulps=0.5, sensitivity="keeps"),
    Primitive("where", 3, "other", "where", "?", "?", sensitivity="keeps"),
    _discrete("lt", 2, "compare", "less", "<"),
    _discrete("le", 2, "compare", "less_equal", "<="),
    _discrete("gt", 2, "compare", "greater", ">"),
    _discrete("ge", 2, "compare", "greater_equal", ">="),
    _discrete("eq", 2, "compare", "equal", "=="),
    _discrete("ne", 2, "compare", "not_equal", "!="),
    _discrete("and", 2, "logic", "logical_and", "&&"),
    _discrete("or", 2, "logic", "logical_or", "||"),
    _discrete("not", 1, "logic", "logical_not", "!"),
    _discrete("bit_and", 2, "bits", "bitwise_and", "&", bools="and", wraps=True),
    _discrete("bit_or", 2, "bits", "bitwise_or", "|", bools="or", wraps=True),
    _discrete("bit_xor", 2, "bits", "bitwise_xor", "^", bools="ne", wraps=True),
    _discrete("invert", 1, "bits", "invert", "~", bools="not"),
    _discrete("shift_left", 2, "bits", "left_shift", "kg::shift_left"),
    _discrete("shift_right", 2, "bits", "right_shift", "kg::shift_right"),
    _discrete("isnan", 1, "test", "isnan", "kg::isnan"),
    _discrete("isinf", 1, "test", "isinf", "kg::isinf"),
    _discrete("isfinite", 1, "test", "isfinite", "kg::isfinite"),
    _discrete("signbit", 1, "test", "signbit", "kg::signbit"),
    _discrete("isnormal", 1, "stored", "isnormal", "kg::isnormal"),
    _discrete("nextafter", 2, "stored", "nextafter", "kg::nextafter"),
)

PRIMITIVES = {primitive.name: primitive for primitive in _TABLE}

STAIRS = ("floor", "ceil", "trunc", "rint", "sign", "floor_divide")  # floats with a slope of 0

_OPERATORS_ONLY = {"add", "sub", "mul", "neg", "and", "or", "not", "bit_and", "bit_or", "bit_xor"}

# What a formula may call, to the primitive that it means.
CALLABLE = {
    **{p.name: p.name for p in _TABLE if p.name not in _OPERATORS_ONLY and p.rule != "compare"},
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")},
    "absolute": "abs",
    "fabs": "abs",
    "left_shift": "shift_left",
    "mod": "remainder",
    "multiply": "mul",
    "nearbyint": "rint",
    "negative": "neg",
    "power": "pow",
    "right_shift": "shift_right",
    "round": "rint",
    "subtract": "sub",
    "true_divide": "divide",
}
