"""Decides which reductions many threads share, as a row, and which stages can hold them."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from kgen.ir.program import Node, Program
from kgen.spec.model import Spec


def spans(node: Node, row: Sequence[str]) -> bool:
    """Whether a reduction is over exactly this row. A position counts along it in order."""
    if node.detail.kind.startswith("arg"):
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
        # A reduction over other axes needs these, so they are in a workspace in any case.
        self.staged = {
            inner
            for outer in found
            for inner in self._beneath(self._nodes[outer].args)
            if inner in self.of_rows and self._axes(inner) != self._axes(outer)
        }

    def _axes(self, index: int) -> frozenset[str]:
        return frozenset(self._nodes[index].detail.axes)

    def _beneath(self, roots: Iterable[int]) -> Iterator[int]:
        """These and what they are made of, down to the nearest reductions and puts."""
        pending = list(roots)
        seen = set(pending)
        while pending:
            yield (index := pending.pop())
            if self._nodes[index].op not in ("reduce", "put"):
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
        pending = [(root, frozenset[str]()) for root in roots]
        seen = set(pending)
        while pending:
            index, moved = pending.pop(0)
            node = self._nodes[index]
            if index in buffered or node.op in ("put", "concat", "split"):
                continue
            if node.op == "reduce":
                is_free = index in self.of_rows - self.staged and not moved & node.axes
                if is_free and set(axes) in (node.axes, node.axes | self._axes(index)):
                    return tuple(node.detail.axes)
                continue
            args = [(arg, moved) for arg in node.args]
            if node.op == "at":
                value = (node.args[0], moved.union(node.detail.axes))
                args[:1] = [] if node.args[0] in self._reworked else [value]
            pending += (arg for arg in args if arg not in seen)
            seen.update(args)
        return ()
