"""What the names of one spec mean while its formula is lowered."""

import ast
from collections.abc import Collection
from dataclasses import dataclass, field

from kgen.dtypes import SPELLINGS
from kgen.errors import Location, SpecError, suggest
from kgen.ir.types import Type, stored
from kgen.spec.model import GROUP, Spec


@dataclass(frozen=True)
class Word:
    text: str


@dataclass(frozen=True)
class Absent:
    """An optional input that this form is not given."""

    name: str


@dataclass(frozen=True)
class Integers:
    """A `list[int]` scalar."""

    name: str


# A node of the program, the nodes that a call returns, or something that is not a number.
Meaning = int | tuple[int, ...] | Word | Absent | Integers


@dataclass
class Scope:
    spec: Spec
    callers: tuple[Spec, ...] = ()
    values: dict[str, Meaning] = field(default_factory=dict)
    # The outermost spec's axes that each of this one's stands for.
    axes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    types: dict[str, Type] = field(default_factory=dict)
    assigned: dict[str, Location] = field(default_factory=dict)
    # In a trial step of a loop, whose state may yet gain the axes that it is used along.
    is_trial: bool = False

    def find_type(self, name: str) -> Type | None:
        return stored(SPELLINGS[name]) if name in SPELLINGS else self.types.get(name)

    def declared_type(self, name: str, where: Location) -> Type:
        if (found := self.find_type(name)) is None:
            raise SpecError(
                where,
                f"no argument of '{self.spec.name}' gives its type {name}",
                "pass it in the call, as in dtype=f32",
            )
        return found

    def axis_named(self, node: ast.expr, where: Location) -> str:
        name, axes = ast.unparse(node)[:40], self.spec.named_axes
        if name not in axes:
            listed = f"the axes are {', '.join(axes)}" if axes else "name one, as in T[..., n]"
            raise SpecError(where, f"'{name}' is not an axis", suggest(name, axes, listed))
        return name

    def others(self, axes: Collection[str]) -> list[str]:
        """Those of `axes` that this spec has no name for, and so sees as `...`."""
        if not self.callers:
            return [GROUP] * (GROUP in axes)
        declared = [axis for tensor in self.callers[0].tensors for axis in tensor.axes]
        unnamed = set(axes).difference(*self.axes.values())
        return [axis for axis in dict.fromkeys([*declared, *sorted(axes)]) if axis in unnamed]

    def bundle(self, name: str, where: Location) -> tuple[str, ...]:
        if name not in self.axes:
            raise SpecError(
                where,
                f"the caller of '{self.spec.name}' does not say which axis its '{name}' is",
                f"pass {name}=<one of the caller's axes> in the call",
            )
        return self.axes[name]
