"""Rewrites products so that more can fuse with them.

A slice of a product is the product of slices, which is how a packed gate becomes two products in
one stage. And a product with no rows or no columns reuses nothing, so it is a reduction.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping

from kgen.ir.program import CHANGE_AXES, At, Node, Program, Reduce, pointwise_sources
from kgen.ir.types import I64
from kgen.schedule.algorithms import is_claimed
from kgen.schedule.rewriting import Rewriter

_MOST_SLICES = 4  # of one product; they may overlap, and then each repeats some of its work
_MOST_JOINED = 2  # that are used together; a stage holds no more, so the rest would be stored
_MOST_DEPTH = 64  # of the pointwise work that a slice is moved through
_LINEAR = ("position", "add", "sub", "mul", "neg", "convert")


def simplify_dots(program: Program) -> Program:
    if not any(node.op == "dot" for node in program.nodes):
        return program
    return _Thinner(_Slicer(program).run()).run()


class _Slicer(Rewriter):
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._users: dict[int, set[int]] = defaultdict(set)
        for index in self._needed:
            for arg in program.nodes[index].args:
                self._users[arg].add(index)
        self._passed: set[int] = set()  # the products that are only sliced, and what lies between
        for index in self._needed:
            if program.nodes[index].op == "dot":
                self._passed |= self._only_sliced(index)
        self._slices: dict[tuple[int, int], int] = {}

    def _only_sliced(self, dot: int) -> set[int]:
        nodes, between, pending = self._program.nodes, {dot}, [dot]
        slices: dict[int, object] = {}
        while pending:
            for user in self._users[index := pending.pop()] - between:
                if nodes[user].op not in (*CHANGE_AXES, "code"):
                    between.add(user)
                    pending.append(user)
                elif self._is_slice(nodes[user], nodes[dot]) and nodes[user].args[0] == index:
                    slices[user] = nodes[user].detail, nodes[user].args[1:]
                else:
                    return set()
        is_stored = not between.isdisjoint(self._program.stores.values())
        most = _MOST_JOINED if self._meet(slices) else _MOST_SLICES
        fits = len(set(slices.values())) <= most and len(between) <= _MOST_DEPTH
        return between if fits and not is_stored else set()

    def _meet(self, slices: Mapping[int, object]) -> bool:
        """Whether a pointwise formula uses two different slices."""
        near: dict[int, set[object]] = {index: {own} for index, own in slices.items()}
        for index in self._needed:
            if (node := self._program.nodes[index]).op not in CHANGE_AXES:
                near[index] = set().union(*(near.get(arg, ()) for arg in node.args))
        return any(len(found) > 1 for found in near.values())

    def _is_slice(self, node: Node, dot: Node) -> bool:
        nodes = self._program.nodes
        if node.op != "at" or node.detail.outside != "error":
            return False
        sources = (nodes[index] for index in pointwise_sources(self._program, node.args[1:]))
        moving = [nodes[position].axes for position in node.args[1:]]
        return (
            all(source.uniform or source.op in _LINEAR for source in sources)
            and all(len(axes) <= 1 and axes.isdisjoint(dot.detail.axes) for axes in moving)
            and dot.axes.issuperset(node.detail.axes)
        )

    def _rewritten(self, index: int) -> int:
        node = self._program.nodes[index]
        if node.op == "at" and node.args[0] in self._passed:
            return self._sliced(node.args[0], index)
        return super()._rewritten(index)

    def _sliced(self, index: int, at: int) -> int:
        if (index, at) not in self._slices:
            build, node = self._build, self._program.nodes[index]
            if index not in self._passed:
                result = self._moved(index, at)
            elif node.op == "dot":
                args = [self._moved(arg, at) for arg in node.args]
                axes = set().union(*(build.nodes[arg].axes for arg in args)) - set(node.detail.axes)
                result = build.varying("dot", node.detail, node.type, axes, args)
            else:
                args = [self._sliced(arg, at) for arg in node.args]
                result = build.add(node.op, args, node.type, node.detail)
            self._slices[index, at] = result
        return self._slices[index, at]

    def _moved(self, index: int, at: int) -> int:
        """The node, read at those of the positions whose axes it has."""
        nodes, node = self._program.nodes, self._program.nodes[index]
        pairs = zip(nodes[at].detail.axes, nodes[at].args[1:], strict=True)
        positions = {axis: position for axis, position in pairs if axis in node.axes}
        if not positions:
            return self._new[index]
        axes = (node.axes - set(positions)).union(*(nodes[p].axes for p in positions.values()))
        args = [self._new[arg] for arg in (index, *positions.values())]
        return self._build.varying("at", At(tuple(positions), "error"), node.type, axes, args)


class _Thinner(Rewriter):
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._kept: set[int] = set()  # those that another node's kernel works out
        for index in self._needed:
            node = program.nodes[index]
            if node.op == "attend":
                self._kept.update(pointwise_sources(program, node.args[::2]))
            elif is_claimed(program, index):
                self._kept.update(pointwise_sources(program, node.args))

    def _rewritten(self, index: int) -> int:
        build, nodes = self._build, self._program.nodes
        node = nodes[index]
        is_thin = node.op == "dot" and _is_nested(*(nodes[arg].axes for arg in node.args))
        if not is_thin or index in self._kept:
            return super()._rewritten(index)
        term = build.add(
            "mul", [build.convert(self._new[a], node.type) for a in node.args], node.type
        )
        if self._program.domain.options(node.type) == {"i32"}:  # integers are summed in 64 bits
            term = build.convert(term, I64)
        summed = Reduce("sum", node.detail.axes)
        total = build.varying("reduce", summed, build.type(term), node.axes, [term])
        return build.convert(total, node.type)


def _is_nested(left: Collection[str], right: Collection[str]) -> bool:
    return set(left) <= set(right) or set(right) <= set(left)
