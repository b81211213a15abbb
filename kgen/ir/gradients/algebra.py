"""Arithmetic for derivatives, which simplifies as it goes."""

from collections.abc import Sequence

from kgen.ir import movement
from kgen.ir.builder import Builder
from kgen.ir.types import WEAK_INT


class Algebra:
    def __init__(self, build: Builder) -> None:
        self.build = build

    def axes(self, value: int) -> frozenset[str]:
        return self.build.nodes[value].axes

    def add(self, a: int, b: int) -> int:
        return self.build.apply("add", [a, b])

    def sub(self, a: int, b: int) -> int:
        return self.build.apply("sub", [a, b])

    def neg(self, a: int) -> int:
        return self.build.apply("neg", [a])

    def mul(self, a: int, b: int) -> int:
        return self.build.apply("mul", [a, b])

    def divide(self, a: int, b: int) -> int:
        return self.build.apply("divide", [a, b])

    def only(self, condition: int, value: int) -> int:
        """`value` where the condition holds, and elsewhere 0, whatever it is multiplied by."""
        return self.build.apply("where", [condition, value, self.build.literal(0)])

    def count(self, axes: Sequence[str]) -> int:
        total = self.build.literal(1)
        for axis in axes:
            total = self.build.apply("mul", [total, self.build.add("size", (), WEAK_INT, axis)])
        return total

    def sum(self, value: int, axes: Sequence[str]) -> int:
        """A value counts once for each position along an axis that it lacks."""
        if own := tuple(axis for axis in axes if axis in self.axes(value)):
            value = movement.reduced(self.build, "sum", value, own)
        lacking = [axis for axis in axes if axis not in own]
        return self.mul(value, self.count(lacking)) if lacking else value
