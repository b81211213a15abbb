"""Sorts an indexed stage's values into nested loops, and each loop's body into phases.

A phase is a loop over the lanes, and then what acts on a whole slice: reads, writes and reductions.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal

from kgen.emit.expressions import Printer
from kgen.ir.program import Node
from kgen.ir.types import WEAK_INT
from kgen.manifest import GROUP
from kgen.schedule.stage import INDEX, Stage

# scalar: the same in every lane. lane: worked out in a loop over lanes. slice: for all at once.
Kind = Literal["scalar", "lane", "slice"]
_ON_SLICES = ("read", "window", "tap", "write")


@dataclass(eq=False)
class Step:
    """A node, in one scope. A reduction has two: its loops, and then its result in each lane."""

    index: int
    kind: Kind
    scope: "Scope"
    sources: list["Step"]
    body: "Scope | None" = None  # of a reduction's outermost loop
    users: list["Step"] = field(default_factory=list)
    phase: int = 0

    def seen_from(self, scope: "Scope") -> "Step":
        """The step of an enclosing scope within which this one runs."""
        step = self
        while step.scope is not scope:
            assert step.scope.owner is not None
            step = step.scope.owner
        return step

    @property
    def is_kept(self) -> bool:
        """Whether it is used outside its own loop over lanes."""
        here = ("lane", self.scope, self.phase)
        return any((user.kind, user.scope, user.phase) != here for user in self.users)


@dataclass(eq=False)
class Scope:
    axis: str = ""
    owner: Step | None = None  # the loop whose body this is
    steps: list[Step] = field(default_factory=list)
    found: dict[int, Step] = field(default_factory=dict)
    # What its last loop over lanes ends with: outputs to assign, or a value to accumulate.
    ends: list[Step] = field(default_factory=list)


def with_loop_sizes(stage: Stage) -> Stage:
    """Gives each reduction the sizes of its named axes as further arguments."""
    nodes = list(stage.program.nodes)
    numbers = {nodes[index]: index for index in stage.order if nodes[index].uniform}
    first = []

    def add(node: Node) -> int:
        if node not in numbers:
            numbers[node] = len(nodes)
            nodes.append(node)
        first.append(numbers[node])
        return numbers[node]

    for index in stage.order:
        if (node := nodes[index]).op == "reduce":
            named = (axis for axis in node.detail.axes if axis != GROUP)
            sizes = (add(Node("size", (), WEAK_INT, frozenset(), True, axis)) for axis in named)
            ends = [add(Node("convert", (size,), INDEX, frozenset(), True)) for size in sizes]
            nodes[index] = replace(node, args=(*node.args, *ends))
    order = tuple(dict.fromkeys([*first, *stage.order]))
    return replace(stage, program=replace(stage.program, nodes=tuple(nodes)), order=order)


class Scopes:
    """`given` are the nodes that need no step: uniform values, loads and positions."""

    def __init__(self, stage: Stage, printer: Printer, given: Collection[int]) -> None:
        self._program, self._printer, self._given = stage.program, printer, given
        self._uses = stage.program.use_counts(stage.order)
        self._uses.update(stage.program.stores.values())
        self.in_lanes: set[int] = set()  # the nodes that may differ between lanes
        for index in stage.order:
            node = stage.program.nodes[index]
            is_own = node.op == "position" and node.detail in stage.axes
            is_source = is_own or node.op in ("load", "reduce", *_ON_SLICES)
            if is_source or self.in_lanes.intersection(node.args):
                self.in_lanes.add(index)

        self.root = Scope()
        for name in stage.written:
            store = stage.program.stores[name]
            if stage.program.nodes[store].op == "write":
                self._place(store, self.root)
            else:
                self._end(store, self.root)
        self._set_phases(self.root)

    def _end(self, index: int, scope: Scope) -> None:
        scope.ends.append(self._step(index, "lane", scope, [index]))

    def _step(self, index: int, kind: Kind, scope: Scope, args: Collection[int]) -> Step:
        sources = [self._place(arg, scope) for arg in args if arg not in self._given]
        step = Step(index, kind, scope, sources)
        for source in sources:
            source.users.append(step)
        return step

    def _is_trivial(self, index: int) -> bool:
        """Whether it reads better where it is used; the compiler will hoist it anyway."""
        node = self._program.nodes[index]
        is_cheap = node.op == "convert" or (node.type == INDEX and node.op in ("add", "sub", "mul"))
        return is_cheap and self._uses[index] == 1 and index not in self._program.names

    def _place(self, index: int, scope: Scope) -> Step:
        node = self._program.nodes[index]
        while scope.owner and scope.axis not in node.axes and not self._is_trivial(index):
            scope = scope.owner.scope
        if index not in scope.found:
            if node.op == "reduce":
                loop = self._loop(index, node.detail.axes, scope)
                step = Step(index, "lane", scope, [loop])
                loop.users.append(step)
            else:
                plain: Kind = "lane" if index in self.in_lanes else "scalar"
                kind: Kind = "slice" if node.op in _ON_SLICES else plain
                step = self._step(index, kind, scope, self._printer.operands(index))
            scope.found[index] = step
            scope.steps.append(step)
        return scope.found[index]

    def _loop(self, index: int, axes: tuple[str, ...], scope: Scope) -> Step:
        loop = Step(index, "slice", scope, [])
        loop.body = Scope(axes[0], loop)
        if axes[1:]:
            self._loop(index, axes[1:], loop.body)
        else:
            self._end(self._program.nodes[index].args[0], loop.body)
        scope.steps.append(loop)
        return loop

    def _set_phases(self, scope: Scope) -> None:
        """Reads come as early as they can, to be in flight together; lanes as late as they can."""
        last = 0
        for step in scope.steps:
            for user in (user.seen_from(scope) for user in step.users):
                waits = step.kind == "slice" and user.kind == "lane"
                user.phase = max(user.phase, step.phase + waits)
            last = max(last, step.phase + 1)
            if step.body:
                self._set_phases(step.body)
        last = max((end.phase for end in scope.ends), default=last)
        for end in scope.ends:
            end.phase = last
        lanes = [step for step in scope.steps if step.kind == "lane"]
        for step in reversed(lanes):
            step.phase = min(user.seen_from(scope).phase for user in step.users)
        for step in lanes:
            if self._program.nodes[step.index].op == "result":
                step.phase = step.sources[0].phase
