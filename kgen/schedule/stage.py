"""One launch: a program in which no value is left that changes the axes, but a reduction.

A stage's program has no at, put, concat or split. Its `load`s name operands, a `position` may be
along a loop's axis (`...` is then one flat axis), and it has these nodes too:

    inside  (position, size)                  whether 0 <= position < size, for any integer type
    check   (guard, inside)                   both; a failure is recorded if only the guard holds.
                                              The detail is its number among `Stage.checks`
    bound   (position, size)                  brought inside by the detail: clamp, wrap or reflect
    read    (guard, fill, *positions)         of the operand that the detail names, one position for
                                              each indexed axis; `fill` where the guard is false
    window  (guard, fill, *positions, size,   a `Window`; the last position is `first`, which
             stride, dilation)                the guard does not cover. The last two are each a
                                              literal or a constant, of any sign
    tap     (window, position?)               its element at a position along `Window.taps`
    write   (guard, value, *positions)        a `Write`, of an indexed operand; it has no value
    reduce  (value)                           a loop for each axis of its `Reduce`, outermost first;
                                              in a stage that has a `row`, a pass over that

A fill is uniform. A guard is a bool, often the literal True; where it is false, positions may be
anything.
"""

from dataclasses import dataclass
from typing import Literal

from kgen.ir.program import Program
from kgen.ir.types import Type, stored
from kgen.manifest import Range, Role, View
from kgen.schedule.outline import Outline, PortOutline
from kgen.spec.model import Parameter

# The kernel's own index type, as a type variable that no spec can declare. The host makes it wide
# enough for every value of this type, so arithmetic in it never wraps.
INDEX = stored("@index")
Repeats = tuple[tuple[str, str], ...]  # as in the manifest


@dataclass(frozen=True)
class Window:
    """Reads along an axis at `first + dilation * tap`. From one position along the operand's
    `View.slides` to the next, `first` grows by `stride`.
    """

    operand: str
    taps: str | None  # a loop's axis; None if there is only tap 0
    outside: Literal["fill", "clamp", "wrap", "reflect"]


@dataclass(frozen=True)
class Write:
    operand: str
    combine: Literal["", "add", "max", "min"]


@dataclass(frozen=True)
class Operand:
    """One of a kernel's pointers. Its role is what this stage does with it."""

    name: str
    role: Role
    type: Type
    view: View
    is_list: bool = False  # if so, the stage's `joined` axis runs through all of its pieces


@dataclass(frozen=True, eq=False)
class Stage:
    program: Program  # `stores` has each written operand's value, or else its `write`
    axes: tuple[str, ...]
    order: tuple[int, ...]  # its nodes, arguments first
    tensors: tuple[Operand, ...]
    lead: str  # the operand whose memory order the work follows; no order, if that is indexed
    scalars: tuple[Parameter, ...]
    sizes: tuple[str, ...]  # the axes whose size it uses, named loops included
    positions: tuple[str, ...]  # those of `axes` whose position it uses
    loops: tuple[str, ...] = ()  # the axes that each thread reduces by itself
    row: tuple[str, ...] = ()  # the last of `axes`, if threads reduce them together; then no loops
    per_row: tuple[str, ...] = ()  # the plain operands that have one element for each row
    ranked: tuple[str, ...] = ()  # the operands that move along `row[0]`, if that is a top-k's
    summed: tuple[str, ...] = ()  # the operands that take each team's sums down the row's columns
    joined: str | None = None  # the axis along which its lists are laid end to end
    ranges: tuple[Range, ...] = ()
    checks: tuple[str, ...] = ()
    magnitudes: tuple[str, ...] = ()
    repeats: Repeats = ()
    when: str = ""  # as in the manifest

    @property
    def loaded(self) -> tuple[str, ...]:
        return tuple(operand.name for operand in self.tensors if operand.role != "output")

    @property
    def written(self) -> tuple[str, ...]:
        return tuple(operand.name for operand in self.tensors if operand.role != "input")

    @property
    def is_indexed(self) -> bool:
        """Whether the formula itself reads, writes, checks or loops. No such stage has a list."""
        return bool(self.loops or self.row or self.checks) or any(
            self.program.nodes[index].op in ("read", "window", "write", "inside", "bound")
            for index in self.order
        )


@dataclass(frozen=True, eq=False)
class Port:
    """In its stage, each value that passes to or from the kernel is an operand like any other."""

    outline: PortOutline
    stage: Stage
    given: tuple[tuple[str, Type], ...]  # an operand's name, which the stage lacks if it is unused
    handed: tuple[tuple[str, Type], ...]
    moved: str = ""  # the operand that it hands over as it is, with zeros outside, if that is all

    @property
    def name(self) -> str:
        return self.outline.name

    @property
    def tensors(self) -> tuple[Operand, ...]:
        passed = dict(self.given + self.handed)
        return tuple(operand for operand in self.stage.tensors if operand.name not in passed)

    @property
    def stored(self) -> str:
        """The operand that it writes, if there is just one."""
        written = [operand.name for operand in self.tensors if operand.role != "input"]
        return written[0] if len(written) == 1 else ""


@dataclass(frozen=True, eq=False)
class AlgorithmStage:
    op: str  # which `kgen.schedule.algorithms` knows it by
    program: Program  # the one that was outlined
    members: tuple[int, ...]
    outline: Outline
    ports: tuple[Port, ...]  # without the result ports that have nothing to write
    repeats: Repeats = ()
    when: str = ""  # as in the manifest

    @property
    def tensors(self) -> tuple[Operand, ...]:
        return tuple(operand for port in self.ports for operand in port.tensors)

    @property
    def loaded(self) -> tuple[str, ...]:
        return tuple(operand.name for operand in self.tensors if operand.role != "output")

    @property
    def written(self) -> tuple[str, ...]:
        return tuple(operand.name for operand in self.tensors if operand.role != "input")

    def port(self, name: str) -> Port | None:
        return next((port for port in self.ports if port.name == name), None)
