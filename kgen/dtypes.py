"""The element types, by their names in a spec."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal

Kind = Literal["bool", "int", "float", "complex"]


@dataclass(frozen=True)
class DType:
    name: str
    numpy_name: str
    kind: Kind
    size: int  # in bytes
    signed: bool = True
    precision: int = 0  # significant bits of a float, the implied one included

    @property
    def bounds(self) -> tuple[int, int]:
        """The least and the greatest value of an integer or bool type."""
        bits = 1 if self.kind == "bool" else 8 * self.size
        return (-(1 << bits - 1), (1 << bits - 1) - 1) if self.signed else (0, (1 << bits) - 1)


_TABLE = (
    DType("bool", "bool", "bool", 1, signed=False),
    *(DType(f"i{8 * size}", f"int{8 * size}", "int", size) for size in (1, 2, 4, 8)),
    *(DType(f"u{8 * size}", f"uint{8 * size}", "int", size, False) for size in (1, 2, 4, 8)),
    DType("f8e4m3", "float8_e4m3fn", "float", 1, precision=4),
    DType("f8e5m2", "float8_e5m2", "float", 1, precision=3),
    DType("f16", "float16", "float", 2, precision=11),
    DType("bf16", "bfloat16", "float", 2, precision=8),
    DType("f32", "float32", "float", 4, precision=24),
    DType("f64", "float64", "float", 8, precision=53),
    DType("c64", "complex64", "complex", 8, precision=24),
    DType("c128", "complex128", "complex", 16, precision=53),
)

DTYPES = {dtype.name: dtype for dtype in _TABLE}

# Every accepted spelling, to the type's own name.
SPELLINGS = {text: dtype.name for dtype in _TABLE for text in (dtype.name, dtype.numpy_name)}

_FLOATS = ("f16", "bf16", "f32", "f64")
_INTS = tuple(dtype.name for dtype in _TABLE if dtype.kind == "int")
GROUPS = {
    "floats": _FLOATS,
    "ints": _INTS,
    "numbers": _INTS + _FLOATS,
    "all": tuple(dtype.name for dtype in _TABLE if dtype.kind != "complex"),
}


def cpp_type(name: str) -> str:
    """A dtype as generated C++ spells it."""
    return {"bool": "bool", "f32": "float", "f64": "double"}.get(name, f"kg::{name}")


def promote(first: str, second: str) -> str:
    """NumPy's common type of two integers or bools, other than u64 with a signed one."""
    a, b = DTYPES[first], DTYPES[second]
    if a.kind == "bool" or b.kind == "bool":
        return second if a.kind == "bool" else first
    if a.signed == b.signed:
        return first if a.size >= b.size else second
    signed, unsigned = (a, b) if a.signed else (b, a)
    return f"i{8 * max(signed.size, 2 * unsigned.size)}"


def resolve(rule: Sequence[str], dtypes: Mapping[str, str]) -> str:
    """The dtype of a `manifest.TypeRule`, given one for each type variable."""
    kind, *members = rule
    names = [dtypes.get(member, member) for member in members]
    is_double = "f64" in names or "c128" in names
    if kind == "real":
        return "f64" if is_double else "f32"
    if kind == "complex":
        return "c128" if is_double else "c64"
    return reduce(promote, names)
