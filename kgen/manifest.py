"""What a call needs to know of an op, as plain data: its arguments, forms and dispatch.

A generated binding stores this as one literal, so a field's meaning is fixed once it is released.
A string described as an expression is in the language of `kgen.hostexpr`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Literal

FORMAT = 1
GROUP = "..."  # the unnamed axes that broadcast as in NumPy

Value = bool | int | float | str
Role = Literal["input", "update", "output"]
# The members of an `ir.types.Type`, after its rule: ("stored", "T") or ("promoted", "A", "B").
TypeRule = tuple[str, ...]


@dataclass(frozen=True)
class Tensor:
    name: str
    role: Role
    dtype: str  # a type variable, or a name in `DTYPES`
    dims: tuple[tuple[str, ...], ...]  # each dimension's axes: ("n",), ("g", "c") or (GROUP,)
    optional: bool = False


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str  # "float", "int", "bool", "word", or a type variable
    default: Value | None = None  # None: required
    macro: str = ""  # through which a numeric constant reaches the source


@dataclass(frozen=True)
class Layout:
    """A shape, whose first size may be left to the call, and each tensor's strides."""

    shape: tuple[int | None, ...]
    strides: Mapping[str, tuple[int, ...]]


@dataclass(frozen=True)
class Variant:
    """One way to run a stage. Its expressions see the facts in `kgen.runtime.facts`, the stage's
    `settings`, and the names in `let`, which are bound first and in order.
    """

    name: str
    kernel: str  # the kernel's name, after the stage's prefix and an underscore
    guard: str  # an expression; the first variant for which it holds is run
    let: Mapping[str, str]  # binds at least threads, index_bits and blocks
    arguments: str  # template arguments after the stage's own, with {name} for a fact or a `let`
    # One more template argument for each tensor `t`: the first kg::Access whose expression holds.
    access: Mapping[str, str] = field(default_factory=dict)
    # What the kernel takes after its pointers and values, all as integers of `index_bits`:
    #   count    the number of elements
    #   shape    a kg::Shape: count, inner, cross, then a kg::Divisor for each axis
    #   dense    a kg::Strides of the shape in C order
    #   strides  a kg::Strides for each tensor, then for each position
    parameters: tuple[str, ...] = ()
    radices: tuple[str, ...] = ()  # expressions that replace the last extents in those divisors


@dataclass(frozen=True)
class Stage:
    """One launch over every combination of `axes`."""

    prefix: str  # of its kernels' names
    arguments: str  # the first template arguments, with {T} for a type variable's C++ type
    axes: tuple[str, ...]
    tensors: tuple[str, ...]  # the kernel's pointers, in order
    loaded: tuple[str, ...]
    written: tuple[str, ...]  # the first leads: its memory order is the order of the work
    table: str  # in `Manifest.tables`
    settings: Mapping[str, int]
    # The kernel's next parameters: an expression, and "f64", "i64", "bool" or a type variable.
    # A type variable means f64 if it is a float, and otherwise itself.
    values: tuple[tuple[str, str], ...] = ()
    positions: tuple[str, ...] = ()  # the axes whose positions the formula uses
    layout: Layout | None = None  # compiled in, so its axes are neither merged nor reordered


@dataclass(frozen=True)
class Form:
    """The first form that matches a call's optional inputs, constants and dtypes runs it."""

    dtypes: Mapping[str, tuple[str, ...]]
    stages: tuple[Stage, ...]  # in order; a later one reads nothing that an earlier one changed
    given: tuple[str, ...] = ()  # exactly the optional inputs that are passed
    constants: Mapping[str, Value] = field(default_factory=dict)  # those that it was made for
    sizes: tuple[tuple[str, str], ...] = ()  # an axis and its expression, each after what it uses
    conditions: tuple[str, ...] = ()  # expressions that must hold
    fits: tuple[tuple[str, TypeRule], ...] = ()  # integers that must be in a type's range
    same_size: tuple[tuple[TypeRule, TypeRule], ...] = ()  # the two sides of each bitcast


@dataclass(frozen=True)
class Manifest:
    name: str
    dtypes: Mapping[str, tuple[str, ...]]
    tensors: tuple[Tensor, ...]  # inputs, then updates, then outputs
    forms: tuple[Form, ...]
    tables: Mapping[str, tuple[Variant, ...]]
    scalars: tuple[Parameter, ...] = ()
    constants: tuple[Parameter, ...] = ()
    layout: Layout | None = None  # a call with another is refused


def dense_strides(extents: Sequence[int]) -> tuple[int, ...]:
    return tuple(prod(extents[axis + 1 :]) for axis in range(len(extents)))
