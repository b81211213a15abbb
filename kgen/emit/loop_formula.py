"""Prints a loop as a C++ functor, which a team of threads calls once for its sheet of the state."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from kgen.emit.expressions import Expression
from kgen.emit.formula import Block, Formula, Functor, lambda_lines
from kgen.emit.names import Names
from kgen.manifest import View
from kgen.schedule.loop_shapes import LoopShape
from kgen.schedule.loops import name_of
from kgen.schedule.stage import AlgorithmStage, Operand, Stage
from kgen.spec.model import Spec

_OWN_NAMES = """
sheet ports at step single rows columns cells each reduce fetch stream carry put put_final for_steps
"""


def body_of(spec: Spec, stage: AlgorithmStage) -> Stage:
    """The kernel's own part of the formula, in which states and what ports hand over are loads."""
    shape: LoopShape = stage.outline.notes["shape"]
    source, nodes = stage.program, list(stage.program.nodes)
    states = source.states_of(shape.loop)
    ends = [end for carried, following in states for end in (nodes[carried].args[0], following)]
    ends += (nodes[index].args[1] for index in shape.results)
    for index in (*shape.fetched, *(carried for carried, _ in states)):
        nodes[index] = replace(nodes[index], op="load", args=(), detail=name_of(source, index))
    stores = {f"#{number}": index for number, index in enumerate(ends)}
    program = replace(source, nodes=tuple(nodes), stores=stores)
    order = program.needed_by([*ends, *(carried for carried, _ in states)])

    def details(op: str) -> set[str]:
        return {nodes[index].detail for index in order if nodes[index].op == op}

    return Stage(
        program=program,
        axes=(),
        order=tuple(order),
        tensors=tuple(Operand(n, "output", nodes[i].type, View(n)) for n, i in stores.items()),
        lead="",
        scalars=tuple(scalar for scalar in spec.scalars if scalar.name in details("scalar")),
        sizes=tuple(sorted(details("size"))),
        positions=(),
    )


def render_loop_formula(
    spec: Spec,
    stage: AlgorithmStage,
    body: Stage,
    name: str,
    names: Names,
    types: Mapping[str, str],
) -> Formula:
    own = names.copy()
    for word in _OWN_NAMES.split():
        own.claim(word)
    return _LoopFunctor(spec, stage, body, own, types).render(name)


class _LoopFunctor(Functor):
    """A block's `wholes` name the values that are held, and its `values` give one cell of each."""

    def __init__(
        self, spec: Spec, outer: AlgorithmStage, body: Stage, names: Names, types: Mapping[str, str]
    ) -> None:
        super().__init__(spec, body, names, types)
        self._outer = outer
        self._shape: LoopShape = outer.outline.notes["shape"]
        self._states = outer.program.states_of(self._shape.loop)
        self._uses = Counter(self.placement.element_uses)

    def _sides(self, index: int) -> str:
        sides = [name for name in self._shape.level(self.nodes[index]) if name != "time"]
        return {0: "single", 1: "".join(sides), 2: "cells"}[len(sides)]

    def _is_in_steps(self, index: int) -> bool:
        return "time" in self._shape.level(self.nodes[index])

    def _write_element(self, block: Block) -> None:
        block.template += ["typename Sheet", "typename Ports"]
        block.parameters += ["Sheet& sheet", "const Ports& ports"]
        block.lines.append("using namespace kg::sheet;")
        held = self._find_held()
        readers = {p.outline.hands[0]: p.name for p in self._outer.ports if p.outline.hands}
        for index in (index for index in readers if not self._is_in_steps(index)):
            declared = self._hold(block, index)
            block.lines.append(f"{declared} = fetch(sheet, ports.{readers[index]}());")
        self._write_held(block, (index for index in held if not self._is_in_steps(index)))
        for carried, _ in self._states:
            self._write_each(block, carried, self._outer.program.nodes[carried].args[0], "auto")
        streams = {index: name for index, name in readers.items() if self._is_in_steps(index)}
        self._write_steps(block, streams, [index for index in held if self._is_in_steps(index)])

    def _write_steps(self, block: Block, readers: Mapping[int, str], held: Sequence[int]) -> None:
        source = self._outer.program
        streams = {i: block.names.claim(f"{name_of(source, i)}_steps") for i in readers}
        block.lines += (
            f"auto {streams[i]} = stream(sheet, ports.{readers[i]}());" for i in readers
        )
        writers = {
            block.local("auto", port.name, Expression(f"ports.{port.name}()")).text: port.outline
            for port in self._outer.ports
            if not port.outline.hands
        }

        inner = Block(block.names.copy(), dict(block.values), wholes=dict(block.wholes))
        for index, stream in streams.items():
            inner.lines.append(f"{self._hold(inner, index)} = {stream}.at(step);")
        self._write_held(inner, held)
        after = []
        for name, port in writers.items():
            values = ", ".join(inner.wholes[source.nodes[index].args[1]] for index in port.given)
            if "time" in port.groups:
                inner.lines.append(f"put(sheet, {name}, step, {values});")
            else:
                after.append(f"put_final(sheet, {name}, {values});")
        self._write_carries(inner)
        block.lines += lambda_lines("for_steps(sheet, [&](typename Sheet::Step step)", inner.lines)
        block.lines += after

    def _find_held(self) -> list[int]:
        """What is shared, crosses to other sides or into the loop, or outlives its statement."""
        source, nodes = self._outer.program, self.nodes
        inner = [index for index in self.placement.per_element if nodes[index].op != "load"]
        held = {source.nodes[index].args[1] for index in self._shape.results}
        held.update(following for _, following in self._states)
        for index in inner:
            is_shared = self._uses[index] > 1 or index in self.program.names
            held.update([index] * (is_shared or nodes[index].op == "reduce"))
            if nodes[index].op != "reduce":
                level = self._shape.level(nodes[index])
                held.update(a for a in nodes[index].args if self._shape.level(nodes[a]) != level)
        # A `cuda` body is written as statements, wherever one of its results is.
        return [
            i for i in inner if i in held and (nodes[i].op != "code" or nodes[i].detail.is_function)
        ]

    def _hold(self, block: Block, index: int, kind: str = "const auto") -> str:
        """Gives its declaration."""
        name = block.wholes[index] = block.names.claim(self._name(index))
        block.values[index] = Expression(f"{name}[at]")
        return f"{kind} {name}"

    def _cell(self, block: Block, root: int) -> tuple[str, list[str]]:
        """The head and the body of a lambda that gives a value in one cell."""
        needed = {root} - set(block.values)
        for index in reversed(self.stage.order):
            if index in needed:
                needed.update(a for a in self.printer.operands(index) if a not in block.values)
        order = sorted(needed)
        uses = Counter(arg for index in order for arg in self.printer.operands(index))
        cell = Block(block.names.copy(), dict(block.values))
        self._write_values(cell, order, uses, {root})
        lines = [*cell.lines, f"return {cell.values[root].text};"]
        parameter = "Cell at" if "[at]" in "".join(lines) else "Cell"
        return f"[&]({parameter}) -> {self._type(root)}", lines

    def _write_each(self, block: Block, index: int, value: int, kind: str = "const auto") -> None:
        head, lines = self._cell(block, value)
        declared = self._hold(block, index, kind)
        block.lines += lambda_lines(f"{declared} = each<{self._sides(index)}>(sheet, {head}", lines)

    def _write_held(self, block: Block, indices: Iterable[int]) -> None:
        for index in indices:
            node = self.nodes[index]
            if node.op != "reduce":
                self._write_each(block, index, index)
                continue
            groups = self._shape.groups
            over = [
                side for side in ("rows", "columns") if set(groups[side]) & set(node.detail.axes)
            ]
            sides = "cells" if over[1:] else over[0]
            shape = f"Kind::{node.detail.kind}, {sides}, {self._sides(index)}"
            head, lines = self._cell(block, node.args[0])
            block.lines += lambda_lines(
                f"{self._hold(block, index)} = reduce<{shape}>(sheet, {head}", lines
            )

    def _write_carries(self, block: Block) -> None:
        """All states change at once, so one that takes another's place is first copied."""
        states = {carried: block.wholes[carried] for carried, _ in self._states}
        changes = [
            (carried, following) for carried, following in self._states if carried != following
        ]
        for _, following in changes:
            if following not in block.wholes or block.wholes[following] in states.values():
                self._write_each(block, following, following)
        for carried, following in changes:
            block.lines.append(f"carry(sheet, {states[carried]}, {block.wholes[following]});")

    def _name(self, index: int) -> str:
        node = self.nodes[index]
        name = self.placement.name(index)
        if node.op == "reduce" and index not in self.program.names:
            return f"{node.detail.kind}_over_{'_'.join(node.detail.axes)}"
        if any(self._outer.program.nodes[own].args == (index,) for own, _ in self._states):
            return f"initial_{name.removeprefix('initial').lstrip('_')}"
        carried = {self.placement.name(own) for own, _ in self._states if own != index}
        is_next = any(index == following for _, following in self._states)
        return f"next_{name}" if name in carried and is_next else name
