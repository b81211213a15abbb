"""Decides which reductions many threads share, as a row, and which stages can hold them.

Scans and top-k always run along a row. A stage that ranks has the new axis first in its `row`: it
works along the rest, then picks the greatest, and then works along the new axis.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence

from kgen.ir.program import LOOP_PARTS, Node, Program
from kgen.spec.model import Spec

ALONG_ROWS = ("reduce", "scan", "topk")
_OWN_STAGES = ("put", "dot", "attend", "transform", *LOOP_PARTS)


def keeps_order(node: Node) -> bool:
    """Whether it matters in which order its axes are taken."""
    return node.op != "reduce" or bool(node.detail.kind.startswith("arg"))


def spans(node: Node, row: Sequence[str]) -> bool:
    """Whether a reduction, a scan or a top-k is over exactly this row."""
    if keeps_order(node):
        return tuple(node.detail.axes) == tuple(row)
    return set(node.detail.axes) == set(row)


class Reductions:
    """`needed` are the program's live nodes, and `reworked` those that an `.at` reads back."""

    def __init__(
        self, spec: Spec, program: Program, needed: Sequence[int], reworked: Collection[int]
    ) -> None:
        self._nodes, self._reworked = program.nodes, reworked
        self._last_axes = {axis for tensor in spec.tensors for axis in tensor.axes[-1:]}
        found = [index for index in needed if self._nodes[index].op == "reduce"]
        windows = {self._axes(index) for index in found if self._is_window(index)}
        self.of_rows = {index for index in found if self._axes(index) not in windows}
        self.of_rows |= {index for index in needed if self._nodes[index].op in ("scan", "topk")}
        self._topks = [index for index in needed if self._nodes[index].op == "topk"]
        # For each row that ranks, the parts of the one top-k that its stages hold.
        self._ranked: dict[tuple[str, ...], list[int]] = {}
        spanned = {self._axes(index) for index in self.of_rows}
        for index in self._topks:
            if frozenset(row := self.own_row(index)) not in spanned:
                self._ranked.setdefault(row, self.together(index))
        # Work along other axes needs these, so they are in a workspace in any case.
        self.staged = {
            inner
            for outer in self.of_rows.union(found)
            for inner in self._beneath(self._nodes[outer].args)
            if inner in self.of_rows and not self._may_precede(inner, outer)
        }

    def own_row(self, index: int) -> tuple[str, ...]:
        """That of a stage that works out this reduction, scan or top-k; empty for a window."""
        node = self._nodes[index]
        axes = tuple(node.detail.axes) if index in self.of_rows else ()
        return (node.detail.into, *axes) if node.op == "topk" else axes

    def together(self, index: int) -> list[int]:
        """The node, or the parts of its top-k that are used, which one stage had better write."""
        if (node := self._nodes[index]).op != "topk":
            return [index]
        alike = (other for other in self._topks if self._nodes[other].args == node.args)
        return [other for other in alike if self.own_row(other) == self.own_row(index)]

    def ranks(self, row: Sequence[str]) -> bool:
        return tuple(row) in self._ranked

    def may_join(self, row: Sequence[str], other: Sequence[str]) -> bool:
        """Whether a stage that ranks can also write a result that has the other row."""
        return self.ranks(row) and set(other) in (set(row[:1]), set(row[1:]))

    def holds(self, index: int, row: Sequence[str]) -> bool:
        """Whether a stage with this row works the node out itself, at the stage's own position."""
        node = self._nodes[index]
        if index in self.staged:
            return False
        if node.op == "topk":
            return index in self._ranked.get(tuple(row), ())
        if tuple(row) in self._ranked:
            return spans(node, row[:1]) or (spans(node, row[1:]) and row[0] not in node.axes)
        return spans(node, row)

    def _may_precede(self, inner: int, outer: int) -> bool:
        if self._nodes[inner].op != "topk" and self._axes(inner) == self._axes(outer):
            return True
        along_ranks = (row for row in self._ranked if self._axes(outer) == {row[0]})
        return any(self._comes_before_ranks(inner, row) for row in along_ranks)

    def _comes_before_ranks(self, index: int, row: Sequence[str]) -> bool:
        node = self._nodes[index]
        return spans(node, row[1:]) and (node.op == "topk" or row[0] not in node.axes)

    def _axes(self, index: int) -> frozenset[str]:
        return frozenset(self._nodes[index].detail.axes)

    def _beneath(self, roots: Iterable[int]) -> Iterator[int]:
        """These and what they are made of, down to the nearest puts and work along rows."""
        pending = list(roots)
        seen = set(pending)
        while pending:
            yield (index := pending.pop())
            if self._nodes[index].op not in (*ALONG_ROWS, *_OWN_STAGES):
                pending += sorted(set(self._nodes[index].args) - seen)
                seen.update(self._nodes[index].args)

    def _is_window(self, index: int) -> bool:
        """Whether its terms slide with another axis, as in pooling, or are gathered rows."""
        nodes, reduced = self._nodes, self._axes(index)
        for at in (nodes[i] for i in self._beneath(nodes[index].args) if nodes[i].op == "at"):
            for axis, position in zip(at.detail.axes, at.args[1:], strict=False):
                if reduced & nodes[position].axes:
                    sources = [nodes[i] for i in self._beneath([position])]
                    if any(n.op == "position" and n.detail not in reduced for n in sources):
                        return True
                    if axis not in self._last_axes and any(n.op == "load" for n in sources):
                        return True
        return False

    def has_window(self, roots: Iterable[int]) -> bool:
        found = (index for index in self._beneath(roots) if self._nodes[index].op == "reduce")
        return not self.of_rows.issuperset(found)

    def row_for(
        self, axes: Collection[str], roots: Sequence[int], buffered: Collection[int]
    ) -> tuple[str, ...]:
        """The row of a stage that works out these nodes over `axes`; empty if it has none."""
        free = [i for i in self._reached(roots, buffered) if self.holds(i, self.own_row(i))]
        for index in (index for index in free if self._nodes[index].op == "topk"):
            if set(axes) == self._nodes[index].axes:
                return self.own_row(index)
        for index in (index for index in free if self._nodes[index].op != "topk"):
            node = self._nodes[index]
            if set(axes) in (node.axes, node.axes | self._axes(index)):
                ranks = node.op == "scan" or set(axes) != node.axes
                ranked = self.row_for(axes, node.args, buffered) if ranks and self._topks else ()
                fuses = ranked in self._ranked and self.holds(index, ranked)
                return ranked if fuses else self.own_row(index)
        return ()

    def _reached(self, roots: Sequence[int], buffered: Collection[int]) -> Iterator[int]:
        """The nearest work along rows that no `.at` moves, nearest first."""
        pending = [(root, frozenset[str]()) for root in roots]
        seen = set(pending)
        while pending:
            index, moved = pending.pop(0)
            node = self._nodes[index]
            if index in buffered or node.op in (*_OWN_STAGES, "concat", "split"):
                continue
            if node.op in ALONG_ROWS:
                yield from [index] * (index in self.of_rows and not moved & node.axes)
                continue
            args = [(arg, moved) for arg in node.args]
            if node.op == "at":
                value = (node.args[0], moved.union(node.detail.axes))
                args[:1] = [] if node.args[0] in self._reworked else [value]
            pending += (arg for arg in args if arg not in seen)
            seen.update(args)
