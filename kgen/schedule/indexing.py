"""Copies the part of a program that one stage needs, moving each `.at` down to the loads."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence

from kgen.dtypes import DTYPES
from kgen.ir.builder import Builder
from kgen.ir.program import CHANGE_AXES, Node, Program
from kgen.ir.types import I64, Type
from kgen.schedule.access import Accesses, Buffer, Place
from kgen.schedule.reductions import ALONG_ROWS, Reductions

Places = tuple[tuple[str, Place], ...]
# Gives the buffer that holds a node. Unless told that one is needed, None if there is none yet.
Buffers = Callable[[int, bool], Buffer | None]

_EXACT_IN_EVERY_FLOAT = (0, 1, -1)


class Indexer:
    """`joins` are the concat and split nodes that the stage runs through piece by piece."""

    def __init__(
        self,
        program: Program,
        axes: Sequence[str],
        buffers: Buffers,
        reworked: Collection[int],
        joins: Sequence[int],
        reductions: Reductions,
        row: Sequence[str],
    ) -> None:
        self._program, self._buffers = program, buffers
        self._reworked, self._joins = reworked, joins
        self.build = Builder(program.domain, [])
        self.accesses = Accesses(self.build, axes, row)
        self.reductions = reductions
        self.names: dict[int, str] = {}
        self.hints: dict[int, str] = {}
        self._copies: dict[tuple[int, Places, str | None], int] = {}
        self.is_port = False
        self._given: Mapping[int, Buffer] = {}
        self._inner: Collection[int] = ()

    def as_port(self, given: Mapping[int, Buffer], inner: Collection[int]) -> None:
        """`inner` are the values made from those given, which no other stage's copy stands for."""
        self.is_port, self._given, self._inner = True, given, inner
        self.accesses.has_windows = False

    def copy(self, index: int, places: Places = (), loop: str | None = None) -> int:
        """The node's value at `places`, and elsewhere at the stage's or a loop's own position."""
        wanted = self._key(index, places, loop)
        pending = [wanted]  # a stack of its own, since a formula may be one very long chain
        while pending:
            index, places, loop = key = pending.pop()
            if key in self._copies:
                continue
            node = self._program.nodes[index]
            if (buffer := self._buffer(index, places)) is not None:
                self._copies[key] = self.accesses.load(buffer, dict(places), loop)
                continue
            args = () if node.op in CHANGE_AXES else node.args
            keys = (self._key(arg, places, loop) for arg in reversed(args))
            if missing := [other for other in keys if other not in self._copies]:
                pending += [key, *missing]
            else:
                self._copies[key] = self.compute(index, places, loop)
        return self._copies[wanted]

    def _key(self, index: int, places: Places, loop: str | None) -> tuple[int, Places, str | None]:
        axes = self._program.nodes[index].axes
        places = tuple(item for item in places if item[0] in axes)
        return index, places, loop if places or loop in axes else None

    def _buffer(self, index: int, places: Places) -> Buffer | None:
        if index in self._inner and not places:
            return self._given.get(index)
        return self._buffers(index, self._needs_buffer(index, places))

    def _needs_buffer(self, index: int, places: Places) -> bool:
        node = self._program.nodes[index]
        if node.op == "at":
            return bool(self._joins)
        row = self.accesses.row
        if node.op in ALONG_ROWS and (row or self.is_port or index in self.reductions.of_rows):
            return bool(self._joins or places) or not self.reductions.holds(index, row)
        if node.op == "reduce":
            # A thread reduces for itself only what no other thread of the stage would repeat.
            return bool(self._joins or places) or not node.axes >= set(self.accesses.axes)
        return node.op in CHANGE_AXES and index not in self._joins

    def compute(self, index: int, places: Places = (), loop: str | None = None) -> int:
        """As `copy`, but never from the node's own buffer."""
        build, node = self.build, self._program.nodes[index]
        match node.op:
            case "position":
                place = dict(places).get(node.detail)
                return (
                    build.convert(place.position, I64)
                    if place
                    else self.accesses.position(node.detail)
                )
            case "at":
                result = self._at(node, places, loop)
            case "reduce":
                value = self.copy(
                    node.args[0], (), None if self.accesses.row else node.detail.axes[-1]
                )
                axes = build.nodes[value].axes - set(node.detail.axes)
                result = build.varying("reduce", node.detail, node.type, axes, [value])
            case "scan" | "topk":
                value = self.copy(node.args[0])
                axes = build.nodes[value].axes | set(node.detail.axes)
                if node.op == "topk":
                    axes = axes - set(node.detail.axes) | {node.detail.into}
                result = build.varying(node.op, node.detail, node.type, axes, [value])
            case "concat" | "split":
                result = self.copy(node.args[0])
            case _:
                args = [self.copy(arg, places, loop) for arg in node.args]
                result = build.add(node.op, args, node.type, node.detail)
        for known, kept in ((self._program.names, self.names), (self._program.hints, self.hints)):
            if index in known:
                kept.setdefault(result, known[index])
        return result

    def _at(self, node: Node, outer: Places, loop: str | None) -> int:
        build, at = self.build, node.detail
        value, *rest = node.args
        conditions = (c for _, place in outer for c in (*place.wanted, place.inside))
        wanted = tuple(dict.fromkeys(c for c in conditions if c is not None))
        own = {
            axis: self.accesses.place(axis, self.copy(position, outer, loop), at.outside, wanted)
            for axis, position in zip(at.axes, rest, strict=False)
        }
        places = {**dict(outer), **own}
        inside = self.accesses.all_of(place.inside for place in own.values())
        fill = self.copy(rest[-1], outer, loop) if at.outside == "value" else None

        # What is costly, or unsafe at a made-up position, is worked out once and then read.
        buffer = self._buffers(value, value in self._reworked)
        source = self._program.nodes[value]
        if buffer is None and source.op == "convert" and self._is_widened(source):
            buffer = self._buffers(source.args[0], False)
        if buffer is not None and (fill is None or self._survives(fill, buffer.type)):
            stored = None if fill is None else build.convert(fill, buffer.type)
            return build.convert(self.accesses.load(buffer, places, loop, stored), node.type)
        result = self.copy(value, tuple(sorted(places.items())), loop)
        if build.value(inside):
            return result
        if fill is None:  # the choice keeps the check alive even if nothing is loaded
            fill = build.convert(build.literal(0), node.type)
        return build.add("where", [inside, result, fill], node.type)

    def _is_widened(self, node: Node) -> bool:
        return self._program.domain.widens(self._program.nodes[node.args[0]].type, node.type)

    def _survives(self, fill: int, type_: Type) -> bool:
        """Whether a load can supply this value itself, in the type that it loads."""
        node = self.build.nodes[fill]
        if node.type == type_ or node.op in ("lowest", "highest"):
            return node.uniform and type_ in (node.type, node.detail)
        if node.op != "literal":
            return False
        is_fp8 = any(DTYPES[name].size == 1 for name in self._program.domain.options(type_))
        return node.detail in _EXACT_IN_EVERY_FLOAT or (math.isinf(node.detail) and not is_fp8)
