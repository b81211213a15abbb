"""A callee's axis may stand for several of its caller's, as after `softmax(x, over=(h, w))`.

They count as one, the last varying fastest.
"""

from collections.abc import Sequence
from functools import reduce

from kgen.errors import Location, SpecError
from kgen.ir.builder import Builder
from kgen.ir.scope import Scope
from kgen.ir.types import I64, WEAK_INT
from kgen.spec.model import GROUP


def size_of(build: Builder, scope: Scope, name: str, where: Location) -> int:
    sizes = [_size(build, axis) for axis in _named(scope, name, "its size", where)]
    return reduce(lambda total, size: build.apply("mul", [total, size]), sizes)


def position_along(build: Builder, scope: Scope, name: str, where: Location) -> int:
    first, *rest = _named(scope, name, "the position along it", where)
    position = build.varying("position", first, I64, [first])
    for axis in rest:
        passed = build.apply("mul", [position, _size(build, axis)])
        position = build.apply("add", [passed, build.varying("position", axis, I64, [axis])])
    return position


def unravel(
    build: Builder, scope: Scope, name: str, position: int, outside: str, where: Location
) -> dict[str, int]:
    """A position along each axis. Only the first can be outside, and is so if `position` is."""
    first, *rest = _named(scope, name, "a position along it", where)
    if rest and outside in ("clamp", "reflect"):
        cause = f"outside={outside} needs one axis, but '{name}' stands for {len(rest) + 1}"
        raise SpecError(where, cause, "pass one axis in the call")
    positions = {}
    for axis in reversed(rest):
        positions[axis] = build.apply("remainder", [position, _size(build, axis)])
        position = build.apply("floor_divide", [position, _size(build, axis)])
    return {first: position, **dict(reversed(positions.items()))}


def _size(build: Builder, axis: str) -> int:
    return build.add("size", (), WEAK_INT, axis)


def _named(scope: Scope, name: str, use: str, where: Location) -> Sequence[str]:
    axes = scope.bundle(name, where)
    if GROUP in axes:
        cause = f"'{name}' stands for '...' here, so the formula cannot use {use}"
        raise SpecError(where, cause, "give those axes names, and pass them")
    return axes
