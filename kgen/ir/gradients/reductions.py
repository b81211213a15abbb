"""Gradients of the reductions, the scans and `topk`."""

from dataclasses import replace

from kgen.ir import movement
from kgen.ir.gradients import shifts
from kgen.ir.gradients.backward import Backward, Rule
from kgen.ir.gradients.movement import scattered, settled
from kgen.ir.program import Scan
from kgen.ir.types import I64
from kgen.spec.model import GROUP


def _reduce(back: Backward, index: int, grad: int) -> None:
    build, node = back.build, back.node(index)
    (x,), kind, axes = node.args, node.detail.kind, node.detail.axes
    match kind:
        case "sum":
            share = grad
        case "mean":
            share = back.times(grad, "g / n", n=back.count(axes))
        case "var":
            mean = movement.reduced(build, "mean", x, axes)
            share = back.times(grad, "2 * g / n * (x - m)", x=x, m=mean, n=back.count(axes))
        case "logsumexp":
            share = back.times(grad, "g * exp(x - y)", x=x, y=index)
        case "prod":
            share = back.times(grad, "g * p", p=_conjugate(back, _others(back, x, axes)))
        case _ if shifts.cancels(back, index):
            return
        case _:
            # By position, since another kernel may round the same term differently.
            chosen = back.name(movement.reduced(build, f"arg{kind}", x, axes), "chosen")
            share = back.only(back.formula("p == c", p=_place(back, x, axes), c=chosen), grad)
    back.give(x, share)


def _place(back: Backward, x: int, axes: tuple[str, ...]) -> int:
    if GROUP not in axes:
        return back.position(*axes)
    ones = back.spread(back.build.convert(back.build.literal(1), I64), axes, x)
    return back.formula("n - 1", n=_scanned(back, Scan("sum", axes), ones))


def _conjugate(back: Backward, value: int) -> int:
    if not back.build.is_complex(value):
        return value
    real, imaginary = back.build.parts(value)
    return back.build.complex(real, back.formula("-i", i=imaginary))


def _others(back: Backward, x: int, axes: tuple[str, ...]) -> int:
    """The product of all the other terms, even if some are 0."""
    is_zero = back.formula("x == 0", x=x)
    nonzero = back.formula("where(z, 1, x)", z=is_zero, x=x)
    whole = movement.reduced(back.build, "prod", nonzero, axes)
    zeros = back.name(back.sum(is_zero, axes), "zeros")
    text = "where(n == where(z, 1, 0), p / x, 0)"
    return back.formula(text, n=zeros, z=is_zero, p=whole, x=nonzero)


def _scanned(back: Backward, detail: Scan, terms: int) -> int:
    build = back.build

    def scan(own: int) -> int:
        own = build.convert(own, movement.accumulator(build, detail.kind, own))
        return build.varying("scan", detail, build.type(own), back.axes(own), [own])

    return build.by_parts(terms, scan) if detail.kind == "sum" else scan(terms)


def _sums_from_end(back: Backward, terms: int, axes: tuple[str, ...], like: int) -> int:
    terms = back.spread(terms, axes, like)
    if GROUP in axes:  # which has no positions to read backwards
        before = _scanned(back, Scan("sum", axes), terms)
        return back.formula("s - b + t", s=back.sum(terms, axes), b=before, t=terms)
    mirror = {a: back.formula("n - 1 - p", n=back.size(a), p=back.position(a)) for a in axes}
    mirrored = _scanned(back, Scan("sum", axes), movement.at(back.build, terms, mirror, "error"))
    return movement.at(back.build, mirrored, mirror, "error")


def _scan(back: Backward, index: int, grad: int) -> None:
    node = back.node(index)
    (x,), axes = node.args, node.detail.axes
    if node.detail.kind == "sum":
        back.give(x, _sums_from_end(back, grad, axes, x))
    elif node.detail.kind == "prod":
        # The first 0 counts as 1, for its own gradient. All the terms after it have none.
        is_zero = back.formula("x == 0", x=x)
        zeros = back.name(_scanned(back, Scan("sum", axes), is_zero), "zeros")
        is_first = back.formula("z and n == 1", z=is_zero, n=zeros)
        nonzero = back.formula("where(f, 1, x)", f=is_first, x=x)
        products = _conjugate(back, _scanned(back, node.detail, nonzero))
        terms = back.formula("g * p", g=grad, p=products)
        values = {"n": zeros, "f": is_first, "t": terms, "x": _conjugate(back, nonzero)}
        before = _sums_from_end(back, back.formula("where(n == 0, t, 0)", **values), axes, x)
        after = back.sum(back.formula("where(n == 0, 0, t)", **values), axes)
        text = "where(n == 0, b / x, where(f, a, 0))"
        back.give(x, back.formula(text, b=before, a=after, **values))
    else:
        _need_positions(back, index, f"cum{node.detail.kind}")
        terms = settled(back, x)
        values = {"x": terms, "y": _scanned(back, node.detail, terms), "p": back.position(*axes)}
        marks = back.formula("where(x == y or isnan(x), p, 0)", **values)
        latest = _scanned(back, Scan("max", axes), marks)
        back.give(x, scattered(back, x, grad, back.unravel(latest, axes)))


def _topk(back: Backward, index: int, grad: int) -> None:
    node = back.node(index)
    _need_positions(back, index, "topk")
    ids = back.build.varying("topk", replace(node.detail, part="ids"), I64, node.axes, node.args)
    positions = back.unravel(ids, node.detail.axes)
    back.give(node.args[0], scattered(back, node.args[0], grad, positions, are_distinct=True))


def _need_positions(back: Backward, index: int, name: str) -> None:
    if GROUP in back.node(index).detail.axes:
        raise back.refusal(index, f"{name}() over '...'", "give those axes a name")


RULES: dict[str, Rule] = {"reduce": _reduce, "scan": _scan, "topk": _topk}
