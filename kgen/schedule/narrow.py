"""Does a stage's index arithmetic in the kernel's own index type, and bounds it for the host."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from kgen.ir.builder import Builder
from kgen.ir.program import Node
from kgen.ir.types import BOOL, I64, WEAK_INT, Domain
from kgen.ir.uniform import host_text
from kgen.schedule.stage import INDEX

# For each operation, a bound on its operands and result, from bounds on its operands.
_BOUNDS = {
    **dict.fromkeys(("add", "sub"), "{0} + {1}"),
    **dict.fromkeys(("neg", "abs"), "{0}"),
    **dict.fromkeys(("minimum", "maximum", "floor_divide", "remainder", "where"), "{0} + {1}"),
    **dict.fromkeys(("bit_and", "bit_or", "bit_xor"), "2 * ({0} + {1}) + 1"),
    "mul": "({0} + 1) * ({1} + 1)",
}
_COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
# Where each operation's positions and sizes start and end among its arguments.
_TAKE_POSITIONS = {
    "inside": slice(0, 2),
    "bound": slice(0, 2),
    "read": slice(2, None),
    "write": slice(2, None),
    "window": slice(2, -2),
    "tap": slice(1, None),
}
_LONGEST_BOUND = 400  # characters; anything more involved stays in 64 bits


class Narrowing:
    def __init__(self, domain: Domain, nodes: Mapping[int, Node]) -> None:
        """`nodes` are by their old numbers, arguments first."""
        self.build = Builder(Domain({**domain.variables, INDEX.members[0]: ("i32", "i64")}), [])
        self.copies: dict[int, int] = {}
        self._nodes = nodes
        self._bounds: dict[int, str] = {}
        self._covered: set[int] = set()  # by the bound of a later node
        for index, node in nodes.items():
            self.copies[index] = self._copy(node)

    @property
    def magnitudes(self) -> tuple[str, ...]:
        bounds = (bound for index, bound in self._bounds.items() if index not in self._covered)
        return tuple(bound for bound in dict.fromkeys(bounds) if not bound.isdigit())

    def as_before(self, index: int) -> int:
        """The node's copy, in the type that it had."""
        return self.build.convert(self.copies[index], self._nodes[index].type)

    def _copy(self, node: Node) -> int:
        build = self.build
        if node.op == "position":
            return self._bounded(replace(node, type=INDEX), [], f"size({node.detail})")
        if node.op == "convert":
            return build.convert(self.copies[node.args[0]], node.type)
        is_choice = node.op == "where"
        numbers = node.args[is_choice:]
        is_integer = node.type == I64 and node.op in _BOUNDS
        is_comparison = node.type == BOOL and node.op in _COMPARISONS
        if (is_integer or is_comparison) and not node.uniform and (args := self._all(numbers)):
            if is_comparison:
                return self._add(node, args)
            bound = _BOUNDS[node.op].format(*(self._bounds[arg] for arg in args))
            if len(bound) <= _LONGEST_BOUND:
                self._covered.update(args)
                condition = [self.copies[arg] for arg in node.args[:is_choice]]
                return self._bounded(replace(node, type=INDEX), [*condition, *args], bound)

        places = range(len(node.args))[_TAKE_POSITIONS.get(node.op, slice(0))]
        args = [
            narrow
            if place in places and (narrow := self._narrow(arg)) is not None
            else self.as_before(arg)
            for place, arg in enumerate(node.args)
        ]
        if node.op == "window":
            return self._window(node, args)
        if node.op == "bound":  # a reflection's period is twice the size
            return self._bounded(replace(node, type=INDEX), args, f"2 * {self._bounds[args[1]]}")
        return self._add(node, args)

    def _window(self, node: Node, args: Sequence[int]) -> int:
        """Its last tap lies past `first`, and a reflection's period is twice the size."""
        first, size, _, dilation = args[-4:]
        terms = [self._bounds.get(first, "0"), f"2 * {self._bounds[size]}"]
        if node.detail.taps:
            terms.append(f"abs({host_text(self.build.nodes, dilation)}) * size({node.detail.taps})")
        self._covered.update((first, size))
        return self._bounded(node, args, " + ".join(terms))

    def _add(self, node: Node, args: Sequence[int]) -> int:
        if node.uniform:
            return self.build.add(node.op, args, node.type, node.detail)
        return self.build.varying(node.op, node.detail, node.type, node.axes, args)

    def _bounded(self, node: Node, args: Sequence[int], bound: str) -> int:
        index = self._add(node, args)
        self._bounds[index] = bound
        return index

    def _all(self, indices: Sequence[int]) -> list[int] | None:
        if not all(self._can_narrow(self.copies[index]) for index in indices):
            return None
        return [narrow for index in indices if (narrow := self._narrow(index)) is not None]

    def _can_narrow(self, copy: int) -> bool:
        node = self.build.nodes[copy]
        if node.op == "literal":
            return node.type in (I64, WEAK_INT) and abs(node.detail) < 2**31
        is_known = node.type in (I64, WEAK_INT) and host_text(self.build.nodes, copy) is not None
        return node.type == INDEX or is_known

    def _narrow(self, index: int) -> int | None:
        """The node's copy as an index, if the host can bound it."""
        build, copy = self.build, self.copies[index]
        node = build.nodes[copy]
        if not self._can_narrow(copy):
            return None
        if node.type == INDEX:
            return copy
        if node.op == "literal":
            return self._bounded(replace(node, type=INDEX), [], str(abs(node.detail)))
        if node.op == "convert" and build.type(node.args[0]) == WEAK_INT:
            copy = node.args[0]
        text = host_text(build.nodes, copy)
        narrow = build.convert(copy, INDEX)
        self._bounds[narrow] = f"{text}" if build.nodes[copy].op == "size" else f"abs({text})"
        return narrow
