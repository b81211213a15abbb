"""How exact each node has to be, worked out backwards from the types that it is stored in."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from kgen.ir.primitives import PRIMITIVES
from kgen.ir.program import Program
from kgen.ir.types import Type

Range = tuple[float, float]  # of a value that is not NaN
_ANY: Range = (-math.inf, math.inf)
_FIXED_RANGES: dict[str, Range] = {
    **dict.fromkeys(("sin", "cos", "tanh", "erf", "sign"), (-1.0, 1.0)),
    **dict.fromkeys(("sqrt", "hypot", "fdim"), (0.0, math.inf)),
    "cosh": (1.0, math.inf),
    "erfc": (0.0, 2.0),
}
_BASES = {"exp": math.e, "exp2": 2.0, "exp10": 10.0}
_TAME = 2.0**100


@dataclass(frozen=True)
class Need:
    """A node ends in these float types; on the way, an error in it may or may not grow."""

    results: frozenset[Type]
    amplified: bool


class Precision:
    def __init__(self, program: Program, order: Sequence[int], roots: Iterable[int]) -> None:
        self._program = program
        self._ranges: dict[int, Range] = {}
        for index in order:
            self._ranges[index] = self._range(index)
        self._needs: dict[int, Need | None] = dict.fromkeys(roots)  # None: as exact as can be
        for index in reversed(order):
            for position, arg in enumerate(program.nodes[index].args):
                need = self._passed_on(index, position)
                self._needs[arg] = _stricter(self._needs.get(arg, need), need)

    def result_types(self, index: int) -> frozenset[Type]:
        """The types whose precision a maths function may settle for; none if it may not."""
        node, need = self._program.nodes[index], self._needs[index]
        fast = PRIMITIVES[node.op].fast
        if need is None or node.uniform or fast == "none" or (fast == "coarse" and need.amplified):
            return frozenset()
        return need.results

    def is_tame(self, index: int) -> bool:
        """Whether the value's reciprocal can neither overflow nor underflow."""
        low, high = self._ranges[index]
        return 1 / _TAME <= low <= high <= _TAME or -_TAME <= low <= high <= -1 / _TAME

    def _passed_on(self, index: int, position: int) -> Need | None:
        node, need = self._program.nodes[index], self._needs[index]
        domain = self._program.domain
        if domain.kinds(node.type) != {"float"}:
            return None
        if node.op == "convert":
            narrows = not domain.options(node.type) <= {"f32", "f64"}
            return Need(frozenset([node.type]), False) if narrows else need
        if node.op == "reduce" and need is not None:
            return need if node.detail.kind in ("max", "min") else Need(need.results, True)
        primitive = PRIMITIVES.get(node.op)
        if need is None or primitive is None or primitive.sensitivity == "jumps":
            return None
        if node.op == "where" and position == 0:
            return None
        harmless = primitive.sensitivity == "keeps" or self._cannot_cancel(index)
        return need if harmless else Need(need.results, True)

    def _cannot_cancel(self, index: int) -> bool:
        node = self._program.nodes[index]
        ranges = [self._ranges[arg] for arg in node.args]
        if node.op == "sub":
            ranges[1] = (-ranges[1][1], -ranges[1][0])
        same_sign = all(low >= 0 for low, _ in ranges) or all(high <= 0 for _, high in ranges)
        return node.op in ("add", "sub", "log1p") and same_sign

    def _range(self, index: int) -> Range:
        node = self._program.nodes[index]
        domain = self._program.domain
        if domain.kinds(node.type) != {"float"} or not domain.options(node.type) <= {"f32", "f64"}:
            return _ANY
        match node.op, [self._ranges[arg] for arg in node.args]:
            case "literal", _ if abs(node.detail) <= _TAME:
                return node.detail, node.detail
            case "neg", [(low, high)]:
                return -high, -low
            case "abs", [(low, high)]:
                return max(low, -high, 0.0), max(-low, high)
            case "exp" | "exp2" | "exp10", [(_, high)]:
                return 0.0, _BASES[node.op] ** high if high <= 30 else math.inf
            case "log1p" | "expm1", [(low, _)] if low >= 0:
                return 0.0, math.inf
            case "add", [(a, b), (c, d)]:
                return _hull([a + c, b + d])
            case "mul", [(low, high), _] if node.args[0] == node.args[1]:
                return 0.0, max(low * low, high * high)
            case "mul", [left, right]:
                return _hull([a * b if a and b else 0.0 for a in left for b in right])
            case "minimum", [(a, b), (c, d)]:
                return min(a, c), min(b, d)
            case "maximum", [(a, b), (c, d)]:
                return max(a, c), max(b, d)
            case "where", [_, yes, no]:
                return _hull([*yes, *no])
        return _FIXED_RANGES.get(node.op, _ANY)


def _hull(ends: list[float]) -> Range:
    return _ANY if any(map(math.isnan, ends)) else (min(ends), max(ends))


def _stricter(a: Need | None, b: Need | None) -> Need | None:
    return a and b and Need(a.results | b.results, a.amplified or b.amplified)
