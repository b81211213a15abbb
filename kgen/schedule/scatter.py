"""Rewrites the puts that one atomic cannot do into several that it can.

A workspace here has the whole tensor's axes, but only a put's targets are ever written or read,
so the work follows the number of updates. Of the puts that one becomes, only one keeps its
`outside`; the others skip.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kgen.dtypes import DTYPES
from kgen.ir.movement import at
from kgen.ir.program import CONTRACTIBLE, Node, Program, Put
from kgen.ir.types import F64, Type
from kgen.schedule.fixed_point import FixedPoint
from kgen.schedule.rewriting import Rewriter


def expand(program: Program) -> Program:
    """A program with the same meaning, whose puts are neither narrow nor deterministic."""
    if not any(node.op == "put" and node.detail.combine for node in program.nodes):
        return program
    return _Expander(program).run()


@dataclass(frozen=True)
class _Scatter:
    """A combining put, less the tensor that it starts from. The numbers are new nodes."""

    name: str
    detail: Put
    axes: frozenset[str]  # the tensor's
    value: int
    positions: tuple[int, ...]


class _Expander(Rewriter):
    def _rewritten(self, index: int) -> int:
        node = self._program.nodes[index]
        args = [self._new[arg] for arg in node.args]
        if self._is_ordered(node):
            return self._combine(args[0], self._scatter(index))
        if node.op == "convert" and (narrowed := self._narrowed(node)) is not None:
            return narrowed
        return self._copy(node, args)

    def _is_ordered(self, node: Node) -> bool:
        """Whether it is a put that must repeat, and that atomics alone would not."""
        is_sum = node.op == "put" and node.detail.deterministic and node.detail.combine == "add"
        return is_sum and self._program.domain.kinds(node.type) == {"float"}

    def _scatter(self, index: int) -> _Scatter:
        node = self._program.nodes[index]
        name = self._name_of(index)
        _, value, *positions = (self._new[arg] for arg in node.args)
        if self._is_ordered(node):
            value = self._settled(value, f"{name}_terms")
        settled = tuple(self._settled(position, f"{name}_targets") for position in positions)
        detail = replace(node.detail, deterministic=self._is_ordered(node))
        return _Scatter(name, detail, node.axes, value, settled)

    def _name_of(self, put: int) -> str:
        """A narrow integer's name is on the conversion that follows the put."""
        nodes = self._program.nodes
        named = (n for i, n in self._program.names.items() if put in (i, *nodes[i].args[:1]))
        return next(named, "scattered")

    def _settled(self, index: int, name: str, axes: frozenset[str] = frozenset()) -> int:
        """The value, stored once if several kernels might not agree on it."""
        build = self._build
        pending, seen = [index], {index}
        while pending:
            node = build.nodes[pending.pop()]
            if node.uniform or node.op == "put":
                continue
            is_float = "float" in build.domain.kinds(node.type)
            if node.op in CONTRACTIBLE and is_float:
                type_, axes = build.type(index), axes | build.nodes[index].axes
                stored = build.varying(
                    "put", Put(()), type_, axes, [self._blank(type_, axes), index]
                )
                return self._named(stored, name)
            pending += set(node.args) - seen
            seen.update(node.args)
        return index

    def _narrowed(self, convert: Node) -> int | None:
        """For a narrow tensor that is widened, combined into and narrowed: only at the targets."""
        build, nodes = self._build, self._program.nodes
        chain, base = list[int](), convert.args[0]
        while nodes[base].op == "put" and nodes[base].detail.combine:
            chain.insert(0, base)
            base = nodes[base].args[0]
        if not chain or nodes[base].op != "convert":
            return None
        tensor = self._new[nodes[base].args[0]]
        if build.type(tensor) != convert.type or not self._is_exact(convert.type, nodes[base].type):
            return None

        scatters = [self._scatter(index) for index in chain]
        if any(self._uses[index] > 1 for index in chain):  # the formula reads all of the wide one
            work = self._new[chain[-1]]
        elif len(scatters) == 1 and scatters[0].detail.deterministic:
            return self._combine(tensor, scatters[0])
        else:
            wide = nodes[base].type
            work = self._blank(wide, scatters[0].axes)
            for scatter in scatters:
                work = self._set(work, build.convert(self._get(tensor, scatter), wide), scatter)
            for scatter in scatters:
                work = self._combine(work, scatter)
            self._named(work, f"{scatters[0].name}_wide")
        for scatter in scatters:
            result = build.convert(self._get(work, scatter), convert.type)
            tensor = self._set(tensor, result, scatter)
        return tensor

    def _is_exact(self, narrow: Type, wide: Type) -> bool:
        """Whether converting there and back is meant to change nothing."""
        domain = self._program.domain
        sizes = [[DTYPES[name].size for name in domain.options(t)] for t in (narrow, wide)]
        is_float = ["float" in domain.kinds(t) for t in (narrow, wide)]
        return max(sizes[0]) < min(sizes[1]) and is_float[0] == is_float[1]

    def _combine(self, tensor: int, scatter: _Scatter) -> int:
        if not scatter.detail.deterministic:
            return self._put(tensor, scatter.value, scatter, scatter.detail)
        build, name = self._build, scatter.name
        tensor = self._settled(tensor, name, scatter.axes)
        arithmetic = build.type(scatter.value)
        fixed = FixedPoint(build, arithmetic, self._colliding(scatter))
        # What the target held is one more term, so that the total is rounded only once.
        old = self._named(build.convert(self._get(tensor, scatter), F64), "old")
        new = self._named(build.convert(scatter.value, F64), "term")

        def gathered(noun: str, first: int, others: int, detail: Put) -> int:
            work = self._set(self._blank(build.type(first), scatter.axes), first, scatter)
            work = self._named(self._put(work, others, scatter, detail), f"{name}_{noun}")
            return self._get(work, scatter)

        highest = replace(scatter.detail, combine="max", deterministic=False)
        rank = self._named(gathered("rank", fixed.rank(old), fixed.rank(new), highest), "rank")
        adding = Put(scatter.detail.axes, "add", "skip")
        limbs = zip(("high", "low"), fixed.limbs(old, rank), fixed.limbs(new, rank), strict=False)
        sums = [gathered(noun, first, others, adding) for noun, first, others in limbs]
        total = build.convert(fixed.total(sums, rank), arithmetic)
        self._names.update(fixed.names)
        return self._set(tensor, build.convert(total, build.type(tensor)), scatter)

    def _colliding(self, scatter: _Scatter) -> Sequence[str]:
        """The axes along which updates may share a target."""
        operands = (self._build.nodes[index] for index in (scatter.value, *scatter.positions))
        lined_up = scatter.axes - set(scatter.detail.axes)
        return sorted({axis for node in operands for axis in node.axes} - lined_up)

    def _get(self, tensor: int, scatter: _Scatter) -> int:
        """What the tensor holds at each update's target."""
        build = self._build
        pairs = zip(scatter.detail.axes, scatter.positions, strict=True)
        positions = {axis: place for axis, place in pairs if axis in build.nodes[tensor].axes}
        if not positions:
            return tensor
        zero = build.convert(build.literal(0), build.type(tensor))
        return at(build, tensor, positions, "value", zero)

    def _set(self, tensor: int, value: int, scatter: _Scatter) -> int:
        """Updates that share a target must agree on the value."""
        return self._put(tensor, value, scatter, Put(scatter.detail.axes, "", "skip"))

    def _put(self, tensor: int, value: int, scatter: _Scatter, detail: Put) -> int:
        args = [tensor, value, *scatter.positions]
        return self._build.varying("put", detail, self._build.type(tensor), scatter.axes, args)

    def _blank(self, type_: Type, axes: frozenset[str]) -> int:
        return self._build.varying("blank", None, type_, axes)

    def _named(self, index: int, name: str) -> int:
        self._names.setdefault(index, name)
        return index
