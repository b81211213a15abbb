"""Finds the maxima that only keep exponentials in range, as a softmax's does.

No result changes if such a value moves by t, so its gradient is 0 and need not be summed up.
"""

from typing import NamedTuple

from kgen.ir.gradients.backward import Backward

# A sum of products: a number for each tuple of factors. A divisor is the complement of its place.
_Rate = dict[tuple[int, ...], int]


class _Change(NamedTuple):
    """A value gains rate * t, or is multiplied by the exponential of that."""

    rate: _Rate
    is_scaled: bool = False


_NONE = _Change({})


def cancels(back: Backward, shift: int) -> bool:
    changes: dict[int, _Change] = {shift: _Change({(): 1})}
    for index in (index for index in back.live if index > shift):
        node = back.node(index)
        if changes.keys().isdisjoint(node.args) or not back.wants(index):
            continue
        change = _change(back, shift, index, [changes.get(arg, _NONE) for arg in node.args])
        if change is None:
            return False
        if change.rate:
            changes[index] = change
    return changes.keys().isdisjoint(back.program.stores.values())


def _combined(first: _Rate, second: _Rate, sign: int) -> _Rate:
    total = {key: first.get(key, 0) + sign * second.get(key, 0) for key in first | second}
    return {key: number for key, number in total.items() if number}


def _change(back: Backward, shift: int, index: int, args: list[_Change]) -> _Change | None:
    """None if it is neither of the two kinds."""
    node, a, b = back.node(index), args[0], args[-1]
    sign = -1 if node.op in ("sub", "divide") else 1
    match node.op:
        case "convert":
            return a
        case "neg":
            return a if a.is_scaled else _Change(_combined({}, a.rate, -1))
        case "exp" | "log" if a.is_scaled == (node.op == "log"):
            return _Change(a.rate, not a.is_scaled)
        case "add" | "sub" if not (a.is_scaled or b.is_scaled):
            return _Change(_combined(a.rate, b.rate, sign))
        case "add" | "sub" if a == b:
            return a
        case "mul" | "divide" if all(own.is_scaled or not own.rate for own in args):
            return _Change(_combined(a.rate, b.rate, sign), True)
        case "mul" | "divide" if not b.rate or (node.op == "mul" and not a.rate):
            factor = node.args[0] if b.rate else node.args[1] if sign > 0 else ~node.args[1]
            rate = a.rate or b.rate
            return _Change({tuple(sorted((*key, factor))): n for key, n in rate.items()})
        case "where":
            pairs = zip(node.args[1:], args[1:], strict=True)
            kept = [own for arg, own in pairs if back.build.value(arg) != 0]
            is_alike = args[1] == args[2] or (len(kept) == 1 and kept[0].is_scaled)
            return kept[0] if is_alike else None
        case "reduce" if node.detail.kind in ("sum", "mean") and a.is_scaled:
            factors = (max(factor, ~factor) for key in a.rate for factor in key)
            return a if back.axes(shift, *factors).isdisjoint(node.detail.axes) else None
    return None
