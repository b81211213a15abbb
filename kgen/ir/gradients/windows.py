"""Turns an `.at` inside out: each element finds the results that read it, so nothing is scattered.

That works for slices, windows, convolutions, and one pick from each row.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from kgen import hostexpr
from kgen.ir import movement
from kgen.ir.gradients.backward import Backward
from kgen.ir.types import I64, WEAK_INT
from kgen.ir.uniform import host_text
from kgen.spec.model import GROUP

_DEEPEST = 32  # of the arithmetic in a position


class _Line(NamedTuple):
    """A position: `start`, plus each uniform step times the position along its axis."""

    steps: dict[str, int]
    start: int


def inside(back: Backward, positions: Mapping[str, int]) -> int:
    tests = [back.formula("p >= 0 and p < n", p=p, n=back.size(a)) for a, p in positions.items()]
    return back.all(tests)


def hits(back: Backward, positions: Mapping[str, int]) -> int:
    tests = [back.formula("a == p", a=back.position(a), p=p) for a, p in positions.items()]
    return back.all(tests)


def read(back: Backward, value: int, positions: Mapping[str, int]) -> int:
    """The value at these positions, and 0 outside. It may lack some of their axes."""
    build, node = back.build, back.node(value)
    own = {axis: position for axis, position in positions.items() if axis in node.axes}
    others = inside(back, {axis: p for axis, p in positions.items() if axis not in own})
    is_moved = node.op == "dot" and back.axes(*own.values()).isdisjoint(node.detail.axes)
    if own and is_moved:  # so that a convolution's gradient is a convolution, with no buffer
        args = [
            read(back, arg, {axis: p for axis, p in own.items() if axis in back.axes(arg)})
            for arg in node.args
        ]
        axes = back.axes(*args) - set(node.detail.axes)
        value = build.varying("dot", node.detail, node.type, axes, args)
    elif own:
        value = movement.at(build, value, own, "value", build.convert(build.literal(0), node.type))
    return back.only(others, value)


def _line(back: Backward, index: int, free: Collection[str], depth: int = _DEEPEST) -> _Line | None:
    build, node = back.build, back.node(index)
    if node.axes.isdisjoint(free):
        return _Line({}, index)
    if node.op == "position":
        return _Line({node.detail: build.literal(1)}, build.literal(0))
    if node.op not in ("add", "sub", "neg", "mul") or node.type != I64 or not depth:
        return None
    lines = [line for arg in node.args if (line := _line(back, arg, free, depth - 1))]
    if len(lines) < len(node.args):
        return None
    if node.op in ("add", "sub"):
        first, second = lines
        zero, text = build.literal(0), "a + b" if node.op == "add" else "a - b"
        steps = {
            axis: back.formula(text, a=first.steps.get(axis, zero), b=second.steps.get(axis, zero))
            for axis in first.steps | second.steps
        }
        return _Line(steps, back.formula(text, a=first.start, b=second.start))
    line, *others = sorted(lines, key=lambda own: not own.steps)
    if others and (others[0].steps or not back.node(others[0].start).uniform):
        return None
    factor = _weak(back, others[0].start) if others else build.literal(-1)
    start = line.start
    if build.value(start) != 0:
        start = back.formula("a * f", a=start, f=factor)
    return _Line({a: back.formula("s * f", s=s, f=factor) for a, s in line.steps.items()}, start)


def are_distinct(back: Backward, positions: Mapping[str, int], free: Collection[str]) -> bool:
    """Whether the positions surely tell apart all the points of the `free` axes."""
    lines = (_line(back, position, free) for position in positions.values())
    steps = (step for line in lines if line and len(line.steps) == 1 for step in line.steps.items())
    return {axis for axis, step in steps if back.build.value(step)} == set(free)


def _weak(back: Backward, index: int) -> int:
    """A uniform integer as it was before it met a position."""
    node = back.node(index)
    is_widened = node.op == "convert" and back.node(node.args[0]).type == WEAK_INT
    return node.args[0] if is_widened else index


def _longest(back: Backward, axis: str, candidates: Collection[str]) -> str:
    """The likeliest to be long: it grows with the axis that is read, or else is a result's."""

    def grows(own: str) -> bool:
        return own == axis or hostexpr.size_key(axis) in hostexpr.free_names(back.sizes[own])

    results = back.axes(*back.program.stores.values())
    return max(candidates, key=lambda own: (grows(own), own in results))


def gathered(back: Backward, x: int, grad: int, positions: Mapping[str, int]) -> int | None:
    """The gradient of x, from that of x at these positions; None if it takes a scatter."""
    free = back.axes(*positions.values()) - (back.axes(x) - set(positions))
    if GROUP in free:
        return None
    lines: dict[str, _Line] = {}
    for axis, position in positions.items():
        if (line := _line(back, position, free)) is None:
            return None
        if any(line.steps.keys() & other.steps.keys() for other in lines.values()):
            return None
        if not all(host_text(back.build.nodes, step) for step in line.steps.values()):
            return None
        if any(back.build.value(step) == 0 for step in line.steps.values()):
            return None
        lines[axis] = line
    solved = {axis: _longest(back, axis, line.steps) for axis, line in lines.items() if line.steps}
    if not (free - set(solved.values())).isdisjoint(positions):
        return None

    sources: dict[str, int] = {}
    summed: list[str] = []
    is_product = back.node(grad).op == "dot"
    for axis, long in solved.items():
        own, taps = _solve(back, axis, long, lines[axis], is_product)
        sources |= own
        summed += taps
    share = back.sum(read(back, grad, sources), summed)
    return back.only(hits(back, {a: p for a, p in positions.items() if a not in solved}), share)


def _solve(
    back: Backward, axis: str, long: str, line: _Line, is_product: bool
) -> tuple[dict[str, int], list[str]]:
    """Where along the line's axes an element was read, and the axes that list those places."""
    build, step = back.build, line.steps[long]
    taps = {own: tap_step for own, tap_step in line.steps.items() if own != long}
    distance = back.formula("p - s", p=back.position(axis), s=line.start)
    stride = host_text(build.nodes, step)
    if build.value(step) is None:
        back.conditions[f"({stride}) != 0"] = None

    if build.value(step) not in (1, -1) and [*map(build.value, taps.values())] == [1]:
        # Only one tap in each stride meets an element. A product's weights need them all in line.
        (tap,) = taps
        if stride in (f"size({tap})", back.sizes[tap]):
            values = {"d": distance, "s": step}
            return {
                long: back.formula("d // s", **values),
                tap: back.formula("d % s", **values),
            }, []
        if not is_product:
            turns = f"ceil_divide(size({tap}), maximum(abs({stride}), 1))"
            turn = back.new_axis(f"{tap}_turn", turns)
            met = back.formula("d % abs(s) + t * abs(s)", d=distance, s=step, t=back.position(turn))
            return {long: back.formula("(d - m) // s", d=distance, m=met, s=step), tap: met}, [turn]

    for tap, tap_step in taps.items():
        distance = back.formula("d - p * s", d=distance, p=back.position(tap), s=tap_step)
    text = {1: "d", -1: "-d"}.get(build.value(step), "where(d % s == 0, d // s, -1)")
    return {long: back.formula(text, d=distance, s=step)}, list(taps)
