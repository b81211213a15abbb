"""A typed graph over named axes: one form of a spec, with every call inlined."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from kgen.errors import Location
from kgen.ir.types import Domain, Type
from kgen.spec.model import Text


@dataclass(frozen=True)
class Node:
    """One value. `op` is a primitive's name, or one of these, with its `detail`:

    load (a tensor), scalar, constant (their names), size, position (an axis), literal (a number),
    highest, lowest (the `Type` whose limit it is), convert, bitcast, code (a `Code`), and result
    (the name of something that its argument, a `code`, writes). Or one that changes the axes:

    at (an `At`), reduce (a `Reduce`), put (a `Put`), concat and split (a `Join`), and blank (a
    tensor that holds nothing yet, for a put to start from).
    """

    op: str
    args: tuple[int, ...]  # earlier nodes, by their place in the program
    type: Type
    axes: frozenset[str]
    uniform: bool  # depends on no tensor and no position
    detail: Any = None


# Among a value's axes, this one says that it is a list of tensors.
PIECE = "[]"

CHANGE_AXES = ("at", "reduce", "put", "concat", "split")
Outside = Literal["error", "value", "clamp", "wrap", "reflect"]


@dataclass(frozen=True)
class At:
    """The arguments are a value, an integer position for each axis, and then any outside value."""

    axes: tuple[str, ...]
    outside: Outside


@dataclass(frozen=True)
class Reduce:
    """The one argument is already of the result's type, except for argmax and argmin."""

    kind: str  # the function's name
    axes: tuple[str, ...]  # the last varies fastest


@dataclass(frozen=True)
class Put:
    """The arguments are the whole tensor as it was, a value of its type, and a position for each
    axis. The result is the whole tensor afterwards. With `combine`, the type has 32 or 64 bits.
    """

    axes: tuple[str, ...]
    combine: Literal["", "add", "max", "min"] = ""
    outside: Literal["error", "skip"] = "error"
    deterministic: bool = False


@dataclass(frozen=True)
class Join:
    """concat turns its argument's PIECE and `own` into `joined`, and split turns them back."""

    own: str | None  # the axis whose size differs between pieces; None if each counts as one
    joined: str


@dataclass(frozen=True)
class CodeParameter:
    name: str
    role: Literal["input", "update", "output", "absent", "value"]
    type: str  # a type variable of the code's own, or a dtype


@dataclass(frozen=True)
class Code:
    """The author's own C: a spec's `cuda` body, or one of its `functions`.

    A node's arguments go to the parameters that take one: all but outputs and absent inputs.
    """

    name: str
    is_function: bool
    text: str
    parameters: tuple[CodeParameter, ...]
    types: tuple[tuple[str, Type], ...]  # what each of its type variables is here
    reference: Text | None
    owner: str  # the spec that it is written in
    where: Location

    @property
    def passed(self) -> tuple[CodeParameter, ...]:
        return tuple(p for p in self.parameters if p.role not in ("output", "absent"))


@dataclass(frozen=True)
class Program:
    domain: Domain
    nodes: tuple[Node, ...]
    names: Mapping[int, str]  # what the author called a node
    hints: Mapping[int, str]  # what a callee calls it, for when it needs a name and has none
    stores: Mapping[str, int]  # each output and update, in its declared type
    # Checked at the call. Host expressions that must hold, and that must fit an integer type.
    conditions: tuple[str, ...]
    fits: tuple[tuple[str, Type], ...]
    same_size: tuple[tuple[Type, Type], ...]  # the two sides of each bitcast
    lists: Mapping[str, Join] = field(default_factory=dict)  # how each list's pieces are joined
    # What `split` was given as sizes, by own axis: a list[int] scalar's name, or a host expression
    # for the size of each piece but a shorter last one. An empty axis is then one empty piece.
    piece_sizes: Mapping[str, str] = field(default_factory=dict)

    def needed_by(self, roots: Iterable[int]) -> list[int]:
        """`roots` and all that they depend on, arguments first."""
        needed = set(roots)
        for index in range(max(needed), -1, -1):
            if index in needed:
                needed.update(self.nodes[index].args)
        return sorted(needed)

    def use_counts(self, indices: Iterable[int]) -> Counter[int]:
        return Counter(arg for index in indices for arg in self.nodes[index].args)
