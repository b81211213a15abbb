"""Cuts a program into stages, each of which is one launch, and puts them in order."""

import itertools
import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from kgen import limits
from kgen.errors import SpecError
from kgen.ir.movement import NEED_AN_ELEMENT
from kgen.ir.program import Program
from kgen.ir.types import stored
from kgen.manifest import Workspace
from kgen.schedule.access import Buffer
from kgen.schedule.finish import finish
from kgen.schedule.indexing import Indexer
from kgen.schedule.order import Draft, Overwritten, in_order
from kgen.schedule.stage import Stage
from kgen.spec.model import Spec, Tensor

# Copying takes up to five Python frames for each operation in a chain.
_FRAMES = 6 * limits.INLINED_OPERATIONS
_CHANGE_AXES = ("at", "reduce", "put", "concat", "split")


@dataclass(frozen=True)
class Plan:
    stages: tuple[Stage, ...]
    workspaces: tuple[Workspace, ...]
    nonempty: tuple[tuple[str, tuple[str, ...]], ...]  # as in the manifest


def plan_stages(spec: Spec, program: Program) -> Plan:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES))
    copied: set[str] = set()
    while True:
        cutter = _Cutter(spec, program, copied)
        try:
            stages = in_order(cutter.drafts)
            break
        except Overwritten as conflict:
            copied.add(conflict.update)
    if spec.template is not None and (len(stages) > 1 or not _is_plain(stages[0])):
        raise SpecError(
            spec.where,
            "a template is one kernel that sees only its tensors' elements",
            "give every written tensor the same axes, and keep the formula pointwise",
        )
    reductions = (node.detail for node in cutter.needed_nodes if node.op == "reduce")
    nonempty = dict.fromkeys((r.kind, r.axes) for r in reductions if r.kind in NEED_AN_ELEMENT)
    return Plan(tuple(stages), tuple(cutter.workspaces), tuple(nonempty))


def _is_plain(stage: Stage) -> bool:
    is_moved = any(operand.view.mapped or operand.is_list for operand in stage.tensors)
    return not (is_moved or stage.positions or stage.is_indexed)


class _Cutter:
    """`copied` are the updates whose old values are read from a copy."""

    def __init__(self, spec: Spec, program: Program, copied: Collection[str]) -> None:
        self._spec, self._program = spec, program
        self.drafts: list[Draft] = []
        self.workspaces: list[Workspace] = []
        self._needed = program.needed_by(program.stores.values())
        self.needed_nodes = [program.nodes[index] for index in self._needed]
        self._uses = program.use_counts(self._needed)
        self._uses.update(program.stores.values())
        self._reworked = self._find_reworked()
        self._tensors = {tensor.name: tensor for tensor in spec.tensors}
        self._taken = {*self._tensors, *spec.named_axes}
        self._taken.update(parameter.name for parameter in spec.scalars + spec.constants)
        self._buffers: dict[int, Buffer] = {}
        self._homes: dict[int, Tensor] = {}  # the puts that are done in the tensor itself

        for index, node in zip(self._needed, self.needed_nodes, strict=True):
            if node.op == "load":
                self._buffers[index] = self._buffer_of(self._tensors[node.detail], True)
                if node.detail in copied:
                    copy = self._workspace(index, f"old_{node.detail}")
                    self._write(copy.axes, [(copy, index)])
                    self._buffers[index] = copy
        groups: dict[frozenset[str], list[Tensor]] = {}
        for tensor in spec.with_role("update", "output"):
            store = program.stores[tensor.name]
            if program.nodes[store].op == "put" and store not in self._homes:
                self._homes[store] = tensor
            else:
                own = [tensor.name] * tensor.is_list
                groups.setdefault(frozenset([*tensor.axes, *own]), []).append(tensor)
        for _, written in sorted(groups.items(), key=lambda group: -len(group[0])):
            targets = [(self._buffer_of(t, False), program.stores[t.name]) for t in written]
            self._write(written[0].axes, targets)
        for store in self._homes:
            self.buffer(store, True)

    def _find_reworked(self) -> set[int]:
        """The values that an `.at` had better not work out afresh for each place it reads."""
        depths: dict[int, int] = {}
        reworked = set()
        for index, node in zip(self._needed, self.needed_nodes, strict=True):
            below = [depths[arg] for arg in node.args]
            if node.op == "at" and below[0] >= 2:
                reworked.add(node.args[0])
                below[0] = 0
            depth = max(below, default=0) + (node.op == "at")
            depths[index] = 2 if node.op == "code" else depth
            if node.op in ("reduce", "put", "concat"):  # which get a buffer of their own
                depths[index] = 0
        return reworked

    def _buffer_of(self, tensor: Tensor, is_read: bool) -> Buffer:
        axes = tensor.axes
        if tensor.is_list:
            joins = (node.detail for node in self.needed_nodes if node.op in ("concat", "split"))
            own = {join.own for join in joins}
            axes = tuple(axis for axis in axes if axis not in own)
        is_old = is_read and tensor.role == "update"
        return Buffer(tensor.name, stored(tensor.dtype), axes, tensor.is_list, is_old)

    def _ordered(self, axes: Collection[str]) -> tuple[str, ...]:
        """As a tensor that has them all declares them; failing that, the widest tensors first."""
        declared = [tensor.axes for tensor in reversed(self._spec.tensors)]
        declared.sort(key=lambda own: -len(set(own) & set(axes)))
        known = [axis for axis in declared[0] if axis in axes]
        others = dict.fromkeys([*(axis for own in declared for axis in own), *sorted(axes)])
        return (*(axis for axis in others if axis in axes and axis not in known), *known)

    def _workspace(self, index: int, preferred: str = "") -> Buffer:
        program, node = self._program, self._program.nodes[index]
        noun = node.detail.kind if node.op == "reduce" else "staged"
        name = stem = preferred or program.names.get(index) or f"{noun}_values"
        if name in self._tensors:
            name = stem = f"{stem}_work"
        numbered = (f"{stem}{number}" for number in itertools.count(2))
        while name in self._taken:
            name = next(numbered)
        self._taken.add(name)
        type_, axes = replace(node.type, weak=False), self._ordered(node.axes)
        self.workspaces.append(Workspace(name, (type_.rule, *type_.members), axes))
        return Buffer(name, type_, axes)

    def buffer(self, index: int, needed: bool) -> Buffer | None:
        if needed and index not in self._buffers:
            if self._program.nodes[index].op == "put":
                home = self._homes.get(index)
                buffer = self._buffer_of(home, False) if home else self._workspace(index)
                self._put_chain(index, buffer)
            else:
                buffer = self._workspace(index)
                self._write(buffer.axes, [(buffer, index)], is_own=True)
            self._buffers[index] = buffer
        return self._buffers.get(index)

    def _indexer(self, axes: Sequence[str], joins: Sequence[int] = ()) -> Indexer:
        return Indexer(self._program, axes, self.buffer, self._reworked, joins)

    def _write(
        self, axes: Sequence[str], targets: Sequence[tuple[Buffer, int]], is_own: bool = False
    ) -> None:
        """Adds a stage that fills buffers with nodes. `is_own`: to be read from there later."""
        nodes = self._program.nodes
        joins = self._joins([index for _, index in targets], targets[0][0].is_list)
        join = nodes[joins[0]].detail if joins else None
        if join and targets[0][0].is_list:
            axes = [join.joined if axis == join.own else axis for axis in axes]
            axes += [join.joined] * (join.own is None)
        indexer = self._indexer(axes, joins)
        values = [(indexer.compute if is_own else indexer.copy)(index) for _, index in targets]
        stores = {
            indexer.accesses.store(buffer, {}): value
            for (buffer, _), value in zip(targets, values, strict=True)
        }
        joined = join.joined if join else None
        self.drafts.append(Draft(*finish(self._spec, self._program, indexer, stores, joined)))

    def _joins(self, roots: Iterable[int], writes_list: bool) -> list[int]:
        """The concats or splits that the roots use pointwise, and that cut at the same places."""
        nodes, found = self._program.nodes, []
        pending, seen = list(roots), set(roots)
        while pending:
            index = pending.pop()
            if nodes[index].op == ("split" if writes_list else "concat"):
                found += [index] * (index not in self._buffers)
            elif nodes[index].op not in _CHANGE_AXES and index not in self._buffers:
                pending += set(nodes[index].args) - seen
                seen.update(nodes[index].args)
        return [index for index in sorted(found) if nodes[index].detail == nodes[min(found)].detail]

    def _put_chain(self, last: int, buffer: Buffer) -> None:
        """Adds the stages of a put, and of those before it whose results nothing else uses."""
        nodes = self._program.nodes
        chain = [last]
        while nodes[base := nodes[chain[-1]].args[0]].op == "put" and self._uses[base] == 1:
            chain.append(base)
        is_in_place = nodes[base].op == "load" and nodes[base].detail == buffer.name
        if not is_in_place and nodes[base].op != "blank":
            self._write(buffer.axes, [(buffer, base)])
        for index in reversed(chain):
            put, (_, *operands) = nodes[index].detail, nodes[index].args
            for operand in operands:
                # What is moved within a tensor is smaller than a copy of the tensor.
                sources = (nodes[source] for source in self._program.needed_by([operand]))
                if any(node.op == "load" and node.detail == buffer.name for node in sources):
                    self.buffer(operand, True)
            axes = (set(buffer.axes) - set(put.axes)).union(*(nodes[i].axes for i in operands))
            indexer = self._indexer(self._ordered(axes))
            value, *positions = (indexer.copy(operand) for operand in operands)
            pointer, store = indexer.accesses.put(buffer, put, value, positions)
            stage = finish(self._spec, self._program, indexer, {pointer: store}, None)
            self.drafts.append(Draft(*stage))
