"""Rewrites the loops that no one kernel can hold, so that the host runs their bodies step by step.

In such a loop no value has the loop's axis. Whatever had it is read at `size(counter)`, which the
host sets, and the loop's nodes have a `Repeat` as their detail.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

from kgen.ir.program import LOOP_PARTS, At, Loop, Program
from kgen.ir.types import I64, WEAK_INT
from kgen.schedule.loop_shapes import LoopShape, shape_of
from kgen.schedule.rewriting import Rewriter
from kgen.schedule.stage import Repeats
from kgen.spec.model import Spec

_MOST_CELLS = 1 << 15


@dataclass(frozen=True)
class Repeat:
    axis: str
    counter: str
    slot: int = 0


def repeat_loops(
    spec: Spec, program: Program, has_large_sheets: bool = False, names: Collection[str] = ()
) -> Program:
    """`has_large_sheets`: those that are reduced along both sides are too large for one block.
    `names` are those that a new axis must not have.
    """
    taken = {*names, *spec.named_axes, *(axis for node in program.nodes for axis in node.axes)}
    while (loop := _outermost(spec, program, has_large_sheets)) is not None:
        counter = f"{program.nodes[loop].detail.axis}_step"
        while {counter, f"{counter}_parity"} & taken:
            counter += "x"
        taken.update((counter, f"{counter}_parity"))
        program = _Repeater(program, loop, counter).run()
    return program


def _outermost(spec: Spec, program: Program, has_large_sheets: bool) -> int | None:
    for index, shape in reversed(_shapes(spec, program).items()):
        if shape is None or (has_large_sheets and len(shape.whole) == 2):
            return index
    return None


def _shapes(spec: Spec, program: Program) -> dict[int, LoopShape | None]:
    loops = {
        i for i, n in enumerate(program.nodes) if n.op == "loop" and isinstance(n.detail, Loop)
    }
    needed = program.needed_by(program.stores.values()) if loops else ()
    return {index: shape_of(spec, program, index) for index in needed if index in loops}


def sheets_are_small(spec: Spec, program: Program) -> str:
    """An expression of whether one block suits each state that is reduced along both sides; empty
    if there is none. With a larger one, most of the GPU would idle.
    """
    tests = []
    for shape in _shapes(spec, program).values():
        if shape is not None and len(shape.whole) == 2:
            sizes = (f"size({axis})" for side in shape.whole for axis in shape.groups[side])
            tests.append(f"{' * '.join(sizes)} <= {_MOST_CELLS}")
    return " and ".join(dict.fromkeys(tests))


def _body_of(program: Program, loop: int) -> set[int]:
    """With the whole of each loop of which any part uses the state."""
    nodes = program.nodes
    body = {carried for carried, _ in program.states_of(loop)}
    first, count = min(body), 0
    while count < (count := len(body)):
        for index in range(first, loop):
            if body.intersection(nodes[index].args):
                body.add(index)
                if nodes[index].op in ("loop", "history"):
                    inner = index if nodes[index].op == "loop" else nodes[index].args[0]
                    body.update(carried for carried, _ in program.states_of(inner))
    return body


class _Repeater(Rewriter):
    """What is in the body only as a part of an inner loop stays outside too, for any other use."""

    def __init__(self, program: Program, loop: int, counter: str) -> None:
        super().__init__(program)
        self._loop, self._body = loop, _body_of(program, loop)
        self._only_inside = {loop, *program.body_of(loop)}
        self._own = {loop, *(carried for carried, _ in program.states_of(loop))}
        self._axis: str = program.nodes[loop].detail.axis
        self._counter = counter
        self._stepped: dict[int, int] = {}

    def _rewritten(self, index: int) -> int:
        node = self._program.nodes[index]
        is_result = node.op in ("final", "history") and node.args[0] == self._loop
        if not (is_result or index == self._loop or index in self._body):
            return super()._rewritten(index)
        detail = node.detail
        if is_result or index in self._own:
            detail = Repeat(self._axis, self._counter, detail.slot)
        elif isinstance(detail, Loop):  # which must not be taken for its twin outside
            detail = replace(detail, number=len(self._program.nodes) + detail.number)
        args = [self._at_step(arg) for arg in node.args]
        if node.op == "at" and self._axis in detail.axes:
            args[0] = self._new[node.args[0]]
        axes = node.axes if is_result else node.axes - {self._axis}
        new = self._stepped[index] = self._build.varying(node.op, detail, node.type, axes, args)
        return new if is_result or index in self._only_inside else super()._rewritten(index)

    def _at_step(self, index: int) -> int:
        build, new = self._build, self._stepped.get(index, self._new[index])
        node = build.nodes[new]
        if self._axis not in node.axes:
            return new
        step = build.convert(build.add("size", (), WEAK_INT, self._counter), I64)
        at = At((self._axis,), "error")
        return build.varying("at", at, node.type, node.axes - {self._axis}, [new, step])


class Nesting:
    """Which loops each node is inside, outermost first, as `manifest.Stage.repeats` has them."""

    def __init__(self, program: Program) -> None:
        nodes = program.nodes
        loops = [i for i, n in enumerate(nodes) if n.op == "loop" and isinstance(n.detail, Repeat)]
        self._of: list[Repeats] = [()] * len(nodes)
        self.inside: dict[int, Repeats] = {}  # by each such loop's node
        for loop in reversed(loops):  # an outer loop ends after those inside it
            detail = nodes[loop].detail
            chain = self.inside[loop] = (*self._of[loop], (detail.counter, f"size({detail.axis})"))
            inside = _body_of(program, loop) | _steered(program, detail.counter, loop)
            for index in inside:
                self._of[index] = chain

    def of(self, indices: Collection[int]) -> Repeats:
        return max((self._of[index] for index in indices), key=len, default=())


def _steered(program: Program, counter: str, loop: int) -> set[int]:
    """The values that the step alone makes differ."""
    found: set[int] = set()
    for index, node in enumerate(program.nodes[:loop]):
        is_counter = node.op == "size" and node.detail == counter
        if is_counter or (node.op not in LOOP_PARTS and found.intersection(node.args)):
            found.add(index)
    return found
