"""Finds whether a loop's state can be held as a sheet, and which of its values are read in."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from kgen.ir.program import CHANGE_AXES, Node, Program, pointwise_sources
from kgen.schedule import sheets
from kgen.schedule.sheets import Axes
from kgen.spec.model import Spec

_MOST_NODES = 2000  # a longer body would hardly stay in registers


@dataclass(frozen=True)
class LoopShape:
    """Each side is either reduced, so that a sheet has all of it, or cut between sheets."""

    loop: int
    groups: dict[str, Axes]  # batch, rows, columns and time
    whole: tuple[str, ...]  # the sides that are reduced
    results: tuple[int, ...]  # its final and history nodes that are used
    fetched: tuple[int, ...]  # the values that ports hand over
    inner: tuple[int, ...]  # those that the kernel works out itself, arguments first

    def level(self, node: Node) -> tuple[str, ...]:
        """The groups other than the batch along which a value varies."""
        names = ("rows", "columns", "time")
        return tuple(name for name in names if node.axes.intersection(self.groups[name]))


def results_of(program: Program, loop: int) -> tuple[int, ...]:
    needed = program.needed_by(program.stores.values())
    found = (index for index in needed if program.nodes[index].op in ("final", "history"))
    return tuple(index for index in found if program.nodes[index].args[0] == loop)


def shape_of(spec: Spec, program: Program, loop: int) -> LoopShape | None:
    """None if the body does more than pointwise work and reductions along two sides."""
    nodes, axis = program.nodes, program.nodes[loop].detail.axis
    results = results_of(program, loop)
    roots = [*nodes[loop].args, *(nodes[index].args[1] for index in results)]
    body = set(program.body_of(loop)).intersection(program.needed_by(roots))
    own = {carried for carried, _ in program.states_of(loop)}
    if len(body) > _MOST_NODES or any(
        nodes[index].op in CHANGE_AXES and nodes[index].op != "reduce" for index in body - own
    ):
        return None
    reductions = [nodes[index].detail for index in body if nodes[index].op == "reduce"]
    reduced = sheets.sides_of(detail.axes for detail in reductions)
    if reduced is None or any(d.kind.startswith("arg") and d.axes[1:] for d in reductions):
        return None

    axes = frozenset[str]().union(*(nodes[index].axes for index in body)) - {axis}
    free = spec.in_order(axes.difference(*reduced))
    last = spec.in_order(axes)[-1:]
    sides: list[Collection[str]] = [*reduced, last if set(last) <= set(free) else free[-1:]][:2]
    if len(sides) < 2:  # an axis along which an input is repeated, so that a thread reads it once
        sources = (nodes[index] for index in pointwise_sources(program, roots))
        inputs = [n.axes for n in sources if n.op in ("load", "at") and n.axes >= {axis, *last}]
        sides.append([other for other in free if any(other not in own for own in inputs)][-1:])
    batch, rows, columns = sheets.as_rows_and_columns(spec, axes, sides)
    # A result that lacked an axis of the work would have many writers.
    for found in (nodes[index].axes for index in results):
        if not found >= set(free) or any(side & found not in (side, set()) for side in reduced):
            return None
    groups = {"batch": batch, "rows": rows, "columns": columns, "time": (axis,)}
    whole = tuple(name for name in ("rows", "columns") if frozenset(groups[name]) in reduced)
    shape = LoopShape(loop, groups, whole, results, (), ())
    return LoopShape(loop, groups, whole, results, *_divide(program, shape, body, roots))


def _divide(
    program: Program, shape: LoopShape, body: set[int], roots: list[int]
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """A port works out what it can without repeating anything, and the kernel does the rest."""
    nodes = program.nodes
    whole = [set(shape.groups[name]) for name in shape.whole]
    known = {axis for axes in shape.groups.values() for axis in axes}
    inside = set(body)
    for index in (index for index in program.needed_by(roots) if index not in body):
        node = nodes[index]
        if node.op == "reduce":
            is_ranked = node.detail.kind.startswith("arg") and node.detail.axes[1:]
            is_along = set(node.detail.axes) in (*whole, set[str]().union(*whole))
            is_inner = is_along and node.axes <= known and not is_ranked
        else:
            moving = (arg for arg in node.args if not nodes[arg].uniform)
            is_inner = node.op not in CHANGE_AXES and any(
                arg in inside or shape.level(nodes[arg]) != shape.level(node) for arg in moving
            )
        if is_inner:
            inside.add(index)

    while True:
        reached, pending = set(roots), list(roots)
        while pending:
            if (index := pending.pop()) in inside:
                pending += set(nodes[index].args) - reached
                reached.update(nodes[index].args)
        fetched = sorted(index for index in reached - inside if not nodes[index].uniform)
        if (repeating := _last_repeating(program, fetched)) is None:
            return tuple(fetched), tuple(sorted(reached & inside))
        inside.add(repeating)


def _last_repeating(program: Program, fetched: list[int]) -> int | None:
    """The last of these whose port would load or work out something that another's does."""
    nodes = program.nodes
    sources = {
        i: {s for s in pointwise_sources(program, [i]) if not nodes[s].uniform} for i in fetched
    }
    uses = Counter(source for own in sources.values() for source in own)
    formulas = (i for i in reversed(fetched) if nodes[i].args and nodes[i].op not in CHANGE_AXES)
    return next((i for i in formulas if any(uses[source] > 1 for source in sources[i])), None)
