"""How types and numbers are written in generated C++."""

import math
import struct
from collections.abc import Mapping

from kgen.dtypes import cpp_type
from kgen.emit.names import Names
from kgen.ir.types import Type

_LARGEST_F32 = (2 - 2.0**-23) * 2.0**127
_LEAST_NORMAL_F32 = 2.0**-126
_TRAITS = {
    "real": ("kg::real_t", "Real"),
    "complex": ("kg::complex_t", "Complex"),
    "promoted": ("kg::promote_t", "Common"),
}


class TypeNames:
    """Spells types, and gives an alias to each that is worked out from type variables."""

    def __init__(self, variables: Mapping[str, str], names: Names) -> None:
        self.aliases: dict[str, str] = {}  # by what they stand for
        self._variables = variables
        self._names = names

    def member(self, name: str) -> str:
        return self._variables.get(name) or cpp_type(name)

    def __call__(self, type_: Type) -> str:
        meaning = spelled(type_, self._variables)
        if type_.rule != "stored" and meaning not in self.aliases:
            alias = _TRAITS[type_.rule][1]
            if alias in self._names:
                alias += "Of" + "".join(name[0].upper() + name[1:] for name in type_.members)
            self.aliases[meaning] = self._names.claim(alias)
        return self.aliases.get(meaning, meaning)


def spelled(type_: Type, variables: Mapping[str, str]) -> str:
    """The type in full, given each type variable's name in C++."""
    members = ", ".join(variables.get(name) or cpp_type(name) for name in type_.members)
    return members if type_.rule == "stored" else f"{_TRAITS[type_.rule][0]}<{members}>"


def integer_literal(value: int) -> str:
    """With whatever type C++ gives it."""
    if value == -(2**63):
        return "kg::least<kg::i64>"
    return f"{value}ull" if value >= 2**63 else str(value)


def is_small_whole(value: float) -> bool:
    """Whether an int literal beside a float or a double would convert to exactly this."""
    return abs(value) <= 2**24 and value == int(value) and str(value) != "-0.0"


def float_literal(value: float, type_name: str) -> str:
    """`value` rounded once to `type_name`, which is float, double, or may be either."""
    sign = "-" if value < 0 else ""
    if math.isnan(value):
        return f"kg::nan<{type_name}>"
    if math.isinf(value):
        return f"{sign}kg::inf<{type_name}>"
    if type_name == "double":
        return repr(value)
    if value and not _LEAST_NORMAL_F32 <= abs(value) <= _LARGEST_F32:
        return f"kg::cast<{type_name}>({value!r})"  # compilers warn of such a constant
    if type_name == "float":
        return f"{_shortest_f32(value)!r}f"
    return f"{type_name}({int(value) if is_small_whole(value) else value!r})"


def _shortest_f32(value: float) -> float:
    bits = struct.pack("f", value)
    (rounded,) = struct.unpack("f", bits)
    candidates = (float(f"{rounded:.{digits}g}") for digits in range(1, 9))
    # A decimal exactly between two floats reads as either, so each must be safe with a margin.
    for short in candidates:
        margins = (math.nextafter(short, 0), short, math.nextafter(short, 2 * short))
        if abs(short) < _LARGEST_F32 and all(struct.pack("f", m) == bits for m in margins):
            return short
    return float(f"{rounded:.9g}")


def number_literal(value: bool | int | float) -> str:
    """A Python number as the nearest plain C++ literal."""
    if isinstance(value, bool):
        return str(value).lower()
    return integer_literal(value) if isinstance(value, int) else float_literal(value, "double")
