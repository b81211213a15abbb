"""Types that may still depend on a spec's type variables.

A formula is typed once for as many dtypes as possible. Where the answer to a question differs
between them, `Domain` raises `Split`, and each part is typed again as a form of its own.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from kgen.dtypes import DTYPES, Kind, promote, resolve

_PRECISIONS = {"real": ("f32", "f64"), "complex": ("c64", "c128")}
_DOUBLE = frozenset(("f64", "c128"))


@dataclass(frozen=True)
class Type:
    """`stored`: its one member. `real`: f64 if a member is f64 or c128, else f32. `complex`: two of
    those. `promoted`: as NumPy.

    Members are type variables or dtype names. A weak type is that of a literal or a scalar, which
    takes the width of what it meets.
    """

    members: tuple[str, ...]
    rule: Literal["stored", "real", "complex", "promoted"] = "stored"
    weak: bool = False

    def resolve(self, chosen: Mapping[str, str]) -> str:
        """The dtype, given one for each type variable."""
        return resolve((self.rule, *self.members), chosen)


def stored(name: str) -> Type:
    return Type((name,))


BOOL, I8, I64, U64, F64 = map(stored, ("bool", "i8", "i64", "u64", "f64"))
WEAK_INT = Type(("i64",), weak=True)
WEAK_FLOAT = Type(("f64",), weak=True)
WEAK_COMPLEX = Type(("c128",), weak=True)


class Split(Exception):
    """Typing needs to tell these parts of a variable's dtypes apart."""

    def __init__(self, variable: str, parts: list[tuple[str, ...]]) -> None:
        self.variable = variable
        self.parts = parts


class Domain:
    """The dtypes that each type variable may take in one form."""

    def __init__(self, variables: Mapping[str, tuple[str, ...]]) -> None:
        self.variables = variables

    def _choices(self, member: str) -> tuple[str, ...]:
        return self.variables.get(member, (member,))

    def _agree(self, member: str, question: Callable[[str], Hashable]) -> None:
        parts: dict[Hashable, list[str]] = {}
        for name in self._choices(member):
            parts.setdefault(question(name), []).append(name)
        if len(parts) > 1:
            raise Split(member, [tuple(part) for part in parts.values()])

    def options(self, type_: Type) -> set[str]:
        """Every dtype that `type_` may turn out to be."""
        if type_.rule in _PRECISIONS:
            return set(_PRECISIONS[type_.rule])
        first, *others = (set(self._choices(member)) for member in type_.members)
        for choices in others:
            first = {promote(a, b) for a in first for b in choices}
        return first

    def kinds(self, type_: Type) -> set[Kind]:
        return {DTYPES[name].kind for name in self.options(type_)}

    def kind(self, type_: Type) -> Kind:
        if type_.rule == "stored":
            self._agree(type_.members[0], lambda name: DTYPES[name].kind)
        (kind,) = self.kinds(type_)
        return kind

    def holds(self, type_: Type, question: Callable[[str], bool]) -> bool:
        """The answer for `type_`, which is made the same for all of this form's dtypes."""
        for member in type_.members:
            self._agree(member, question)
        return all(map(question, self.options(type_)))

    def is_u64(self, type_: Type) -> bool:
        return self.holds(type_, lambda name: name == "u64")

    def real(self, types: Iterable[Type]) -> Type:
        """The type in which floating arithmetic on `types` is done."""
        return self._as_precise("real", types)

    def complex(self, types: Iterable[Type]) -> Type:
        """The complex type whose parts are that."""
        return self._as_precise("complex", types)

    def _as_precise(self, rule: Literal["real", "complex"], types: Iterable[Type]) -> Type:
        single, double = _PRECISIONS[rule]
        members = sorted({m for t in types for m in t.members if _DOUBLE & {*self._choices(m)}})
        if not members:
            return stored(single)
        if any(_DOUBLE.issuperset(self._choices(member)) for member in members):
            return stored(double)
        if len(members) == 1 and set(self._choices(members[0])) == {single, double}:
            return stored(members[0])
        return Type(tuple(members), rule)

    def widens(self, source: Type, target: Type) -> bool:
        """Whether `target` is the type of the arithmetic on a stored float `source`."""
        return self.kinds(source) == {"float"} and target == self.real([source])

    def promoted(self, types: Iterable[Type]) -> Type:
        """NumPy's common type of integers, which is f64 for u64 with a signed one."""
        members = sorted({member for type_ in types for member in type_.members})
        if len(members) == 1:
            return stored(members[0])
        for wide in (member for member in members if "u64" in self._choices(member)):
            for other in members:
                if other != wide and any(DTYPES[n].signed for n in self._choices(other)):
                    self._agree(wide, lambda name: name == "u64")
                    self._agree(other, lambda name: DTYPES[name].signed)
                    return F64
        result = Type(tuple(members), "promoted")
        options = self.options(result)
        return stored(options.pop()) if len(options) == 1 else result
