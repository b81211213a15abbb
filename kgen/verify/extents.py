"""The sizes that a case asks of each axis, and how a list's pieces share theirs."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from kgen import hostexpr
from kgen.ir.program import Join, Program
from kgen.manifest import GROUP
from kgen.spec.model import Tensor
from kgen.verify.call import Call, Shape
from kgen.verify.layouts import ALIGNMENT, element_count
from kgen.verify.traits import needed_nodes

_PIECES = 5


def spread(
    tensors: Sequence[Tensor], shape: Shape, stated: Collection[str]
) -> tuple[Shape, dict[str, int]]:
    """The sizes of `...` and of named axes, for the widest result to have about this shape."""
    lead = max((t for t in tensors if t.role != "input"), key=lambda tensor: len(tensor.axes))
    named = [dim for dim in lead.dims if dim != (GROUP,)]
    is_trivial = len(shape) < 2
    missing = range(len(named) - len(shape))
    extents = [1 if is_trivial else 2 + place % 2 for place in missing] + list(shape)
    spare = len(extents) - len(named)
    start = lead.dims.index((GROUP,)) if GROUP in lead.axes else 0
    group = tuple(extents[start : start + spare]) or (() if is_trivial else (3,))
    del extents[start : start + spare]
    wanted: dict[str, int] = {}
    for dim, extent in zip(named, extents, strict=True):
        wanted |= _shared(dim, extent, stated)
    # Other tensors' rows are as aligned as the lead's, but not as long, so that a mix-up shows.
    width = shape[-1] if shape else 1
    width += ALIGNMENT * (bool(named) and width > 1)
    for tensor in tensors:
        if tensor.dims and tensor.dims[-1] != (GROUP,):
            wanted = _shared(tensor.dims[-1], width, stated) | wanted
    others = (axis for tensor in tensors for axis in tensor.axes if axis != GROUP)
    return group, dict.fromkeys(others, 3 if is_trivial else 5) | wanted


def _shared(dim: tuple[str, ...], extent: int, stated: Collection[str]) -> dict[str, int]:
    sizes = dict.fromkeys(dim, 2 if extent % 2 == 0 else 1)
    free = next((axis for axis in dim if axis not in stated), dim[0])
    return sizes | {free: extent // math.prod(sizes[axis] for axis in dim if axis != free)}


def work(call: Call) -> int:
    """The elements of the largest value that evaluating the call makes."""
    nodes, known = call.form.program.nodes, {GROUP, *call.sizes}
    spans = [node.axes for node in needed_nodes(call.form.program)]
    for put in (node for node in nodes if node.op == "put"):
        operands = (nodes[arg].axes for arg in put.args[1:])
        spans.append((put.axes - set(put.detail.axes)).union(*operands))
    counts = (math.prod(call.extents(axes & known)) for axes in set(spans))
    return max(element_count(call), *counts)


def stated_widths(program: Program, join: Join, total: int, known: Mapping[str, Any]) -> Shape:
    """Of pieces that a split cuts, or that are stacked."""
    sizes = hostexpr.evaluate(program.piece_sizes.get(join.own or "", "1"), known)
    if isinstance(sizes, tuple):
        return sizes
    if total == 0 and join.own:
        return (0,)
    if sizes < 1 or total == 0:
        raise ValueError("a list has at least one piece")
    return tuple(min(sizes, total - start) for start in range(0, total, sizes))


def partition(rng: np.random.Generator, total: int, count: int | None) -> tuple[int, ...]:
    """Widths that add up to `total`: one empty, and one of 3 unless all of them are aligned."""
    count = _PIECES if count is None else count
    unit = 8 if total % ALIGNMENT == 0 and count <= _PIECES and rng.random() < 0.7 else 1
    fixed = [0, min(3, total) if unit == 1 else 0][: max(count - 2, 0)]
    rest = (total - sum(fixed)) // unit
    cuts = np.sort(rng.integers(0, rest + 1, count - len(fixed) - 1))
    widths = [*fixed, *(unit * np.diff(cuts, prepend=0, append=rest))]
    return tuple(int(width) for width in rng.permutation(widths))
