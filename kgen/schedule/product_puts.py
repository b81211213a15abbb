"""Finds the puts that a product's kernel can make itself, as it does when it fills a cache."""

from collections import Counter
from collections.abc import Collection
from itertools import combinations

from kgen.ir.program import Program
from kgen.spec.model import Tensor


def unordered_puts(program: Program, tensor: Tensor, uses: Counter[int]) -> list[int]:
    """All the puts into an update, if they may be made in any order while nothing reads it."""
    nodes, index, puts = program.nodes, program.stores[tensor.name], list[int]()
    while nodes[index].op == "put" and not nodes[index].detail.combine and uses[index] == 1:
        puts.insert(0, index)
        index = nodes[index].args[0]
    is_in_place = (nodes[index].op, nodes[index].detail) == ("load", tensor.name)
    if not is_in_place or uses[index] > 1:
        return []
    return puts if all(_are_apart(program, *pair) for pair in combinations(puts, 2)) else []


def spans(program: Program, put: int, axes: Collection[str]) -> bool:
    """Whether the put writes once for each point of these axes."""
    node = program.nodes[put]
    own = (program.nodes[arg].axes for arg in node.args[1:])
    return (node.axes - set(node.detail.axes)).union(*own) == set(axes)


def _are_apart(program: Program, first: int, second: int) -> bool:
    one, other = _fixed_positions(program, first), _fixed_positions(program, second)
    return any(one[axis] != other[axis] for axis in one.keys() & other.keys())


def _fixed_positions(program: Program, put: int) -> dict[str, int]:
    node = program.nodes[put]
    positions = zip(node.detail.axes, (program.nodes[arg] for arg in node.args[2:]), strict=True)
    return {axis: at.detail for axis, at in positions if at.op == "literal"}
