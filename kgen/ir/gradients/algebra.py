"""Arithmetic for derivatives, which simplifies as it goes."""

import ast
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, reduce

from kgen.dtypes import DTYPES
from kgen.hostexpr import CONSTANTS, parse
from kgen.ir import movement
from kgen.ir.algorithms import product
from kgen.ir.builder import Builder
from kgen.ir.lower import OPERATORS
from kgen.ir.program import Dot, Node
from kgen.ir.types import I64, WEAK_INT, Type, stored
from kgen.spec.model import GROUP

_MOST_FACTORS = 16  # that are taken out of one sum
_parsed = cache(parse)


class Algebra:
    def __init__(self, build: Builder) -> None:
        self.build = build

    def node(self, index: int) -> Node:
        return self.build.nodes[index]

    def axes(self, *values: int) -> frozenset[str]:
        return frozenset[str]().union(*(self.node(value).axes for value in values))

    def formula(self, text: str, **values: int) -> int:
        """Of operators and primitives, as a spec would write it."""
        return self._expression(_parsed(text), values)

    def _expression(self, node: ast.expr, values: Mapping[str, int]) -> int:
        build = self.build
        operands: Sequence[ast.expr]
        match node:
            case ast.Constant(value=int() | float() as number):
                return build.literal(number)
            case ast.Name(id=name) if name in CONSTANTS:
                return build.literal(CONSTANTS[name])
            case ast.Name(id=name):
                # A literal that has been given a type would no longer fold.
                known = build.value(values[name])
                return values[name] if known is None else build.literal(known)
            case ast.UnaryOp(op=unary, operand=operand):
                name, operands = OPERATORS[type(unary)], [operand]
            case ast.BinOp(op=binary, left=left, right=right):
                name, operands = OPERATORS[type(binary)], [left, right]
            case ast.BoolOp(op=logic, values=operands):
                name = OPERATORS[type(logic)]
            case ast.Compare(ops=[comparison], left=left, comparators=[right]):
                name, operands = OPERATORS[type(comparison)], [left, right]
            case ast.Call(func=ast.Name(id=name), args=operands):
                pass
        return self._apply(name, [self._expression(operand, values) for operand in operands])

    def _apply(self, name: str, args: Sequence[int]) -> int:
        if name == "neg" and self.node(args[0]).op == "neg":
            return self.node(args[0]).args[0]
        if name == "add" and self.node(args[1]).op == "neg":
            return self.build.apply("sub", [args[0], *self.node(args[1]).args])
        return self.build.apply(name, args)

    def only(self, condition: int, value: int) -> int:
        """`value` where the condition holds, and elsewhere 0."""
        inner, value = self.unmasked(value)
        both = self.all([*self._tests(inner), *self._tests(condition)])
        if self.build.value(both) is True:
            return value
        return self.build.apply("where", [both, value, self.build.literal(0)])

    def all(self, tests: Iterable[int]) -> int:
        every = self.build.literal(True)
        return reduce(lambda a, b: self._apply("and", [a, b]), dict.fromkeys(tests), every)

    def _tests(self, condition: int) -> list[int]:
        """The arguments of `all` that give it."""
        tests = []
        while (node := self.node(condition)).op == "and":
            condition, last = node.args
            tests.append(last)
        return [condition, *reversed(tests)]

    def unmasked(self, value: int) -> tuple[int, int]:
        """The arguments of `only` that give this value."""
        node = self.node(value)
        if node.op == "where" and self.build.value(node.args[2]) == 0:
            return node.args[0], node.args[1]
        return self.build.literal(True), value

    def times(self, grad: int, text: str, **values: int) -> int:
        """A formula that is linear in `g`. Where a mask has made that 0, it stays 0, so that the
        NaN of a branch that was not chosen goes nowhere.
        """
        condition, grad = self.unmasked(grad)
        return self.only(condition, self.formula(text, g=grad, **values))

    def total(self, shares: Iterable[int]) -> int:
        """What all their masks have in common is the sum's."""
        pairs = [(self._tests(condition), own) for condition, own in map(self.unmasked, shares)]
        common = [test for test in pairs[0][0] if all(test in tests for tests, _ in pairs)]
        by_mask: dict[int, list[int]] = {}
        for tests, share in pairs:
            by_mask.setdefault(self.all(t for t in tests if t not in common), []).append(share)
        sums = {condition: reduce(self._add, own) for condition, own in by_mask.items()}
        terms = []
        while sums:
            value = sums.pop(condition := next(iter(sums)))
            opposite = self.formula("not c", c=condition)
            if self.node(condition).op == "not":
                opposite = self.node(condition).args[0]
            if opposite in sums:
                terms.append(self.build.apply("where", [condition, value, sums.pop(opposite)]))
            else:
                terms.append(self.only(condition, value))
        return self.only(self.all(common), reduce(self._add, terms))

    def _add(self, a: int, b: int) -> int:
        return self._apply("add", [b, a] if self.node(a).op == "neg" else [a, b])

    def size(self, axis: str) -> int:
        return self.build.add("size", (), WEAK_INT, axis)

    def count(self, axes: Iterable[str]) -> int:
        sizes = map(self.size, axes)
        return reduce(lambda a, b: self._apply("mul", [a, b]), sizes, self.build.literal(1))

    def position(self, *axes: str) -> int:
        """Along named axes that count as one."""
        position = self.build.literal(0)
        for place, axis in enumerate(axes):
            own = self.build.varying("position", axis, I64, [axis])
            passed = self._apply("mul", [position, self.size(axis)]) if place else position
            position = self._apply("add", [passed, own])
        return position

    def unravel(self, position: int, axes: Sequence[str]) -> dict[str, int]:
        positions = {}
        for axis in reversed(axes[1:]):
            positions[axis] = self._apply("remainder", [position, self.size(axis)])
            position = self._apply("floor_divide", [position, self.size(axis)])
        return {axes[0]: position, **dict(reversed(positions.items()))}

    def spread(self, value: int, axes: Iterable[str], like: int) -> int:
        """The same value, but with these axes of `like`, for work that runs along them."""
        for axis in (axis for axis in axes if axis not in self.axes(value)):
            source = self.build.parts(like)[0] if axis == GROUP else self.position(axis)
            either = self.formula("s == 0", s=source)
            value = self.build.add("where", [either, value, value], self.node(value).type)
        return value

    def sum(self, value: int, axes: Sequence[str], depth: int = _MOST_FACTORS) -> int:
        """A value counts once for each position along an axis that it lacks."""
        if lacking := [axis for axis in axes if axis not in self.axes(value)]:
            own = self.sum(value, [axis for axis in axes if axis not in lacking])
            return self.times(own, "g * n", n=self.count(lacking))
        if not axes:
            return value
        node = self.node(value)
        if node.op == "dot" and set(axes) <= self.axes(node.args[0]) & self.axes(node.args[1]):
            detail = replace(node.detail, axes=(*node.detail.axes, *axes))
            return self.build.varying("dot", detail, node.type, node.axes - set(axes), node.args)
        varying = [place for place, arg in enumerate(node.args) if self.axes(arg) & set(axes)]
        is_linear = node.op in ("neg", "mul") or (node.op, varying) == ("divide", [0])
        is_linear |= self.unmasked(value)[1] != value and varying == [1]
        if is_linear and len(varying) == 1 and depth and not self.build.is_complex(value):
            args = list(node.args)
            args[varying[0]] = self.sum(args[varying[0]], axes, depth - 1)
            return self._apply(node.op, args)
        return movement.reduced(self.build, "sum", value, tuple(axes))

    def contract(self, a: int, b: int, axes: Sequence[str], detail: Dot | None = None) -> int:
        """The sum of a * b over these axes, as a `dot` like that one if they share any."""
        shared = tuple(axis for axis in axes if axis in self.axes(a) & self.axes(b))
        if shared:
            total = product(self.build, a, b, replace(detail or Dot(()), axes=shared))
        else:
            total = self._apply("mul", [a, b])
        return self.sum(total, [axis for axis in axes if axis not in shared])

    def as_operand(self, grad: int, beside: Collection[int]) -> int:
        """Rounded so that it can meet those operands on tensor cores, if they met there."""
        domain = self.build.domain
        floats = [self.node(i).type for i in beside if self.build.kind(i) == "float"]
        wide = {type_ for type_ in floats if not domain.holds(type_, _is_one_byte)}
        if len(wide) > 1 or any(type_.weak for type_ in wide):
            return grad
        target: Type = wide.pop() if wide else stored("bf16")
        return self.build.convert(grad, target)


def _is_one_byte(dtype: str) -> bool:
    return DTYPES[dtype].size == 1
