"""What can be known of a position before the kernel runs: its slope, and its least and greatest."""

from collections.abc import Collection

from kgen.ir.builder import Builder
from kgen.ir.types import I64, WEAK_INT
from kgen.ir.uniform import host_text
from kgen.manifest import Line

_MOST_NODES = 64  # in a position that is looked into


class Ranges:
    """Answers are uniform nodes, added to the same program."""

    def __init__(self, build: Builder) -> None:
        self._build = build
        self._weights: list[int] = []

    def size(self, axis: str) -> int:
        return self._build.add("size", (), WEAK_INT, axis)

    def text(self, index: int) -> str | None:
        return host_text(self._build.nodes, index)

    def _is_exact(self, index: int) -> bool:
        """Whether this is a short expression in 64 bits, which cannot have wrapped unseen."""
        nodes = self._build.nodes
        for node in nodes[len(self._weights) :]:
            weight = 1 + sum(self._weights[arg] for arg in node.args)
            self._weights.append(min(weight, _MOST_NODES + 1))
        return nodes[index].type in (I64, WEAK_INT) and self._weights[index] <= _MOST_NODES

    def bare(self, index: int) -> int:
        """The same integer without its widening to 64 bits."""
        node = self._build.nodes[index]
        if node.op == "literal" and node.type == I64:
            return self._build.literal(node.detail)
        if node.op == "convert" and node.type == I64 and self._build.type(node.args[0]) == WEAK_INT:
            return node.args[0]
        return index

    def _apply(self, op: str, *args: int) -> int:
        operands = [self.bare(arg) for arg in args]
        if op == "mul" and any(self._build.value(operand) == 0 for operand in operands):
            return self._build.literal(0)
        if op == "sub" and self._build.value(operands[0]) == 0:
            return self._build.apply("neg", operands[1:])
        return self._build.apply(op, operands)

    def slope(self, index: int, axis: str) -> tuple[int, int] | None:
        """`step` and `rest` such that this is `step * axis + rest`, and neither has the axis."""
        build = self._build
        node = build.nodes[index]
        if axis not in node.axes:
            return build.literal(0), self.bare(index)
        if node.op == "position":
            return build.literal(1), build.literal(0)
        if node.op not in ("add", "sub", "neg", "mul") or not self._is_exact(index):
            return None
        found = [self.slope(arg, axis) for arg in node.args]
        parts = [part for part in found if part is not None]
        if len(parts) < len(found):
            return None
        steps, rests = zip(*parts, strict=True)
        if node.op != "mul":
            return self._apply(node.op, *steps), self._apply(node.op, *rests)
        for moving, factor in ((0, 1), (1, 0)):
            if build.nodes[node.args[factor]].uniform:
                return self._apply("mul", steps[moving], rests[factor]), self._apply("mul", *rests)
        return None

    def line(self, index: int, axes: Collection[str]) -> Line | None:
        """The position as the host can fold it into strides, if it moves only along `axes`."""
        steps = {}
        for axis in (axis for axis in axes if axis in self._build.nodes[index].axes):
            if (found := self.slope(index, axis)) is None or not (step := self.text(found[0])):
                return None
            steps[axis], index = step, found[1]
        start = self.text(index) if self._is_exact(index) else None
        return None if start is None else Line(start, steps)

    def extremes(self, index: int) -> tuple[str, str] | None:
        """The least and the greatest value that this really takes, over all of its axes."""
        found = self._extremes(index)
        low, high = map(self.text, found) if found else (None, None)
        return (low, high) if low and high else None

    def _extremes(self, index: int) -> tuple[int, int] | None:
        build = self._build
        node = build.nodes[index]
        if not self._is_exact(index):
            return None
        if node.uniform:
            return index, index
        if node.op == "position":
            return build.literal(0), self._apply("sub", self.size(node.detail), build.literal(1))
        # The operands reach their ends together only if no axis moves both.
        if sum(len(build.nodes[arg].axes) for arg in node.args) > len(node.axes):
            return None
        match node.op, [self._extremes(arg) for arg in node.args]:
            case "neg", [(low, high)]:
                return self._apply("neg", high), self._apply("neg", low)
            case "add" | "minimum" | "maximum", [(a, b), (c, d)]:
                return self._apply(node.op, a, c), self._apply(node.op, b, d)
            case "sub", [(a, b), (c, d)]:
                return self._apply("sub", a, d), self._apply("sub", b, c)
            case "mul" | "floor_divide", [(low, high), (factor, same)] if factor == same:
                return self._scaled(node.op, low, high, factor)
            case "mul", [(factor, same), (low, high)] if factor == same:
                return self._scaled("mul", low, high, factor)
        return None

    def _scaled(self, op: str, low: int, high: int, factor: int) -> tuple[int, int]:
        first, last = self._apply(op, low, factor), self._apply(op, high, factor)
        value = self._build.value(factor)
        if value is not None or self._build.nodes[self.bare(factor)].op == "size":
            return (last, first) if value is not None and value < 0 else (first, last)
        return self._apply("minimum", first, last), self._apply("maximum", first, last)

    def stays_inside(self, index: int, axis: str) -> bool:
        """Whether, by its very form, this is a position along the axis if that has any."""
        return self._sides(index, self.size(axis)) == (True, True)

    def _sides(self, index: int, size: int) -> tuple[bool, bool]:
        """Whether it is surely at least 0, and surely less than a size of at least 1."""
        build = self._build
        node = build.nodes[self.bare(index)]
        if node.type not in (I64, WEAK_INT):
            return False, False
        match node.op, [self.bare(arg) for arg in node.args]:
            case "literal", _:
                return node.detail >= 0, node.detail <= 0
            case "position", _:
                return True, self.size(node.detail) == size
            case "remainder" | "bound", [_, divisor] if divisor == size:
                return True, True
            case "sub", [whole, one] if whole == size and build.value(one) == 1:
                return True, True
            case "minimum" | "maximum", args if self._is_exact(index):
                lows, highs = zip(*(self._sides(arg, size) for arg in args), strict=True)
                return (all(lows), any(highs)) if node.op == "minimum" else (any(lows), all(highs))
        return False, False
