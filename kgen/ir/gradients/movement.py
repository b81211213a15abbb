"""Gradients of `.at`, `.put`, `concat` and `split`."""

from collections.abc import Mapping
from dataclasses import replace

from kgen.ir.gradients import windows
from kgen.ir.gradients.backward import Backward, Rule
from kgen.ir.program import CONTRACTIBLE, Put
from kgen.ir.types import I64, stored

_FOLDED = {
    "clamp": "minimum(maximum(p, 0), n - 1)",
    "wrap": "p % n",
    "reflect": "minimum(p % (2 * n - 2), -p % (2 * n - 2))",
}


def scattered(
    back: Backward, like: int, grad: int, positions: Mapping[str, int], are_distinct: bool = False
) -> int:
    """Zeros with the axes of `like`, to which `grad` is added at the positions that are inside."""
    build, axes = back.build, back.axes(like)
    is_ordered = back.is_deterministic and not are_distinct
    detail = Put(tuple(positions), "" if are_distinct else "add", "skip", is_ordered)
    narrow = build.type(build.unwidened(like))

    def put(value: int) -> int:
        wide = build.domain.real([build.type(like)])
        if is_ordered:
            build.domain.holds(wide, lambda name: name == "f64")  # which needs more stages
        # Zeros that start narrow are widened only at the targets, if they end narrow too.
        zeros = build.convert(build.literal(0), wide if build.is_complex(like) else narrow)
        args = [build.add("convert", [zeros], wide) if build.type(zeros) != wide else zeros]
        args += [build.convert(value, wide), *positions.values()]
        return build.varying("put", detail, wide, axes, args)

    return build.by_parts(grad, put)


def settled(back: Backward, value: int) -> int:
    """Stored once if it is to be compared exactly, but two kernels may round it differently."""
    build, node = back.build, back.node(value)
    sources = (back.node(index) for index in back.program.needed_by([value]))
    if not any(
        own.op in CONTRACTIBLE and "float" in build.domain.kinds(own.type) for own in sources
    ):
        return value
    zeros = build.convert(build.literal(0), node.type)
    return build.varying("put", Put(()), node.type, node.axes, [zeros, value])


def _at(back: Backward, index: int, grad: int) -> None:
    node = back.node(index)
    x, policy = node.args[0], node.detail.outside
    positions = dict(zip(node.detail.axes, node.args[1:], strict=False))
    for axis, position in positions.items():
        positions[axis] = position = back.build.convert(position, I64)
        if policy in _FOLDED:
            positions[axis] = back.formula(_FOLDED[policy], p=position, n=back.size(axis))
    if policy == "value":
        is_outside = back.formula("not i", i=windows.inside(back, positions))
        back.give(node.args[-1], back.only(is_outside, grad), node.axes)
    if not back.wants(x):
        return
    # Only an outside value has these, so every position along them reads the same element.
    idle = node.axes - back.axes(*positions.values()) - (back.axes(x) - set(positions))
    grad = back.sum(grad, back.spec.in_order(idle))
    share = windows.gathered(back, x, grad, positions)
    back.give(x, scattered(back, x, grad, positions) if share is None else share)


def _put(back: Backward, index: int, grad: int) -> None:
    """Writers that tie for a maximum, or that meet with no `combine`, share the gradient."""
    build, node = back.build, back.node(index)
    (base, value), put = node.args[:2], node.detail
    positions = dict(zip(put.axes, node.args[2:], strict=True))
    writers = (node.axes - set(put.axes)) | back.axes(*node.args[1:])

    def written(whole: int) -> int:
        return windows.read(back, whole, positions)

    kept = grad
    if put.combine in ("max", "min"):
        old, new = settled(back, base), settled(back, value)
        result = build.varying("put", put, node.type, node.axes, [old, new, *node.args[2:]])
        wins = back.formula("v == y", v=new, y=written(result))
        stays = back.formula("b == y", b=old, y=result)
        counted = [build.convert(flags, node.type) for flags in (stays, wins)]
        adding = replace(put, combine="add", outside="skip", deterministic=False)
        ties = build.varying("put", adding, node.type, node.axes, [*counted, *node.args[2:]])
        grad = back.formula("g / maximum(n, 1)", g=grad, n=back.name(ties, "ties"))
        kept = back.only(stays, grad)
        back.give(value, back.only(wins, written(grad)), writers)
    elif put.combine:
        back.give(value, written(grad), writers)
    else:
        count = _writers(back, index, positions)
        back.give(value, back.times(written(grad), "g / n", n=count), writers)
        kept = _cleared(back, index, grad, positions)
    back.give(base, kept, node.axes)


def _writers(back: Backward, put: int, positions: Mapping[str, int]) -> int:
    """For each writer, how many have its target."""
    build, node = back.build, back.node(put)
    lined_up, placed = node.axes - set(positions), back.axes(*positions.values())
    count = back.count(sorted(back.axes(node.args[1]) - placed - lined_up))
    if windows.are_distinct(back, positions, placed - lined_up):
        return count
    detail, axes = Put(tuple(positions), "add", "skip"), placed & lined_up | set(positions)
    ends = (build.convert(build.literal(n), stored("i32")) for n in (0, 1))
    counts = build.varying("put", detail, stored("i32"), axes, [*ends, *positions.values()])
    own = windows.read(back, back.name(counts, "writers"), positions)
    return back.formula("maximum(own, 1) * n", own=own, n=count)


def _cleared(back: Backward, put: int, grad: int, positions: Mapping[str, int]) -> int:
    build, node = back.build, back.node(put)
    if back.axes(*node.args[1:]) <= node.axes - set(positions):
        return back.only(back.formula("not h", h=windows.hits(back, positions)), grad)
    type_ = replace(build.type(grad), weak=False)
    # With the value's axes, so that nothing is cleared if it has no elements.
    own = back.axes(node.args[1]) - back.axes(*positions.values()) - (node.axes - set(positions))
    zero = back.spread(build.convert(build.literal(0), type_), sorted(own), node.args[1])
    args = [build.convert(grad, type_), zero, *positions.values()]
    return build.varying("put", replace(node.detail, outside="skip"), type_, node.axes, args)


def _rejoin(back: Backward, index: int, grad: int) -> None:
    """The gradient of a concat is a split, and that of a split a concat."""
    node = back.node(index)
    inverse = "split" if node.op == "concat" else "concat"
    back.give(node.args[0], back.rejoined(inverse, node.detail, grad))


RULES: dict[str, Rule] = {"at": _at, "put": _put, "concat": _rejoin, "split": _rejoin}
