"""Turns an algorithm's outline into a stage: each port is cut as a stage of its own would be."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from kgen.ir.program import Program
from kgen.schedule.access import Buffer, Pointer
from kgen.schedule.epilogues import made_from
from kgen.schedule.finish import finish
from kgen.schedule.indexing import Indexer
from kgen.schedule.outline import Outline, PortOutline
from kgen.schedule.stage import Port, Stage
from kgen.spec.model import Spec

Targets = Sequence[tuple[Buffer, int]]  # each buffer, and the node that fills it
_NOUNS = {"dot": "sum", "attend": "attended", "transform": "transformed", "final": "state"}


class PortCutter:
    """`indexer` makes one over some axes, and `taken` are the names of all buffers and axes."""

    def __init__(
        self,
        spec: Spec,
        program: Program,
        indexer: Callable[[Sequence[str]], Indexer],
        taken: set[str],
    ) -> None:
        self._spec, self._program, self._indexer, self._taken = spec, program, indexer, taken
        self._operands: set[str] = set()
        self.pointers: list[Pointer] = []

    def cut(self, outline: Outline, targets: Targets, puts: Targets = ()) -> tuple[Port, ...]:
        """`puts` are for an outline with just one result port."""
        groups = {group.name: group for group in outline.groups}
        ports, left = [], list(targets)
        for port in outline.ports:
            axes = [axis for name in port.groups for axis in groups[name].axes]
            own = [t for t in left if not port.hands and self._writes(port, axes, *t)]
            left = [target for target in left if target not in own]
            optional = (groups[name] for name in port.groups if not groups[name].is_needed)
            own_puts = () if port.hands else puts
            if port.hands or own or own_puts:
                unneeded = [axis for group in optional for axis in group.axes]
                ports.append(self._port(port, axes, own, own_puts, unneeded))
        assert not left, "a result port has the axes of each member"
        return tuple(ports)

    def _writes(self, port: PortOutline, axes: Sequence[str], buffer: Buffer, index: int) -> bool:
        return set(buffer.axes) == set(axes) and index in made_from(
            self._program, port.given, [index]
        )

    def _port(
        self,
        outline: PortOutline,
        axes: Sequence[str],
        targets: Targets,
        puts: Targets,
        optional: Sequence[str],
    ) -> Port:
        program, indexer = self._program, self._indexer(axes)
        roots = [*outline.hands, *(index for _, index in targets)]
        operands = [program.nodes[put].args[1:] for _, put in puts]
        passed: list[Buffer] = []
        for index in outline.given:
            node = program.nodes[index]
            noun = node.detail.kind if node.op == "reduce" else _NOUNS.get(node.op, "given")
            passed.append(self._passed(index, program.names.get(index, noun), axes, passed))
        given = passed[:]
        inner = made_from(program, outline.given, [*roots, *(i for own in operands for i in own)])
        indexer.as_port(dict(zip(outline.given, given, strict=True)), inner)
        self._taken.update(buffer.name for buffer in given)  # while workspaces may be added
        values = [indexer.copy(index) for index in roots]
        copies = [[indexer.copy(index) for index in own] for own in operands]
        self._taken.difference_update(buffer.name for buffer in given)
        for index in outline.hands:
            name = program.names.get(index, "") if len(outline.hands) > 1 else ""
            passed.append(
                self._passed(index, name or outline.name.removeprefix("read_"), axes, passed)
            )
        handed = passed[len(given) :]

        buffers = [*handed, *(buffer for buffer, _ in targets)]
        stores = {indexer.accesses.store(b, {}): v for b, v in zip(buffers, values, strict=True)}
        for (buffer, put), (value, *positions) in zip(puts, copies, strict=True):
            stores.update(
                [indexer.accesses.put(buffer, program.nodes[put].detail, value, positions)]
            )
        reserved = {*self._taken, *(buffer.name for buffer in passed)}
        stage, pointers = finish(
            self._spec, program, indexer, stores, None, self._operands, reserved
        )
        self.pointers += (pointer for pointer in pointers if pointer.buffer not in passed)
        port = Port(
            outline,
            _unless_empty(stage, optional),
            tuple((buffer.name, buffer.type) for buffer in given),
            tuple((buffer.name, buffer.type) for buffer in handed),
        )
        self._operands.update(operand.name for operand in port.tensors)
        return replace(port, moved=_moved(port))

    def _passed(
        self, index: int, preferred: str, axes: Sequence[str], others: Sequence[Buffer]
    ) -> Buffer:
        """Stands for the registers in which a value passes between a port and the kernel."""
        taken = {*self._taken, *self._operands, *(other.name for other in others)}
        numbered = (f"{preferred}{number}" for number in itertools.count(2))
        name = next(name for name in itertools.chain([preferred], numbered) if name not in taken)
        node = self._program.nodes[index]
        own = tuple(axis for axis in axes if axis in node.axes)
        return Buffer(name, replace(node.type, weak=False), own)


def _unless_empty(stage: Stage, axes: Sequence[str]) -> Stage:
    """A stage still runs when these are empty, but then this port uses no position."""
    tests = [f"size({axis}) > 0" for axis in axes]
    ranges = (replace(r, when=" and ".join([*tests, r.when])) for r in stage.ranges)
    return replace(stage, ranges=tuple(ranges))


def _moved(port: Port) -> str:
    if port.given or len(port.handed) != 1:
        return ""
    program = port.stage.program
    node = program.nodes[program.stores[port.handed[0][0]]]
    if node.op == "load" or (node.op == "read" and _is_zero(program, node.args[1])):
        reads: Mapping[int, str] = {
            index: program.nodes[index].detail
            for index in port.stage.order
            if program.nodes[index].op in ("load", "read")
        }
        return str(node.detail) if list(reads.values()).count(node.detail) == 1 else ""
    return ""


def _is_zero(program: Program, index: int) -> bool:
    while (node := program.nodes[index]).op == "convert":
        index = node.args[0]
    return node.op == "literal" and repr(node.detail) in ("0", "0.0", "False")
