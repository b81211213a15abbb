"""Puts a launch's axes in the order that suits it, and states what dispatch may ask about it.

The facts are part of the manifest's format. `kg/launch.h` works them out alike for C callers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import gcd, prod
from typing import Any

from kgen.manifest import Stage, dense_strides

_LEAST_TILE_EXTENT = 16


@dataclass(frozen=True)
class Operand:
    size: int  # of an element, in bytes
    address: int  # modulo 16
    strides: tuple[int, ...]  # in elements, one for each axis of the stage
    indexed: tuple[int, ...] = ()  # its stride along each named axis in `View.indexed`
    span: int = 0  # the greatest offset, in either direction, that its indexed axes can add
    group: tuple[int, ...] = ()  # its strides along `...`, if `View.indexed` has that


@dataclass(frozen=True)
class Space:
    """At least one axis, the fastest last, with strides for each tensor and then each position."""

    extents: tuple[int, ...]
    strides: tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class TensorFacts:
    size: int
    address: int
    loaded: bool
    written: bool
    flat: bool  # its elements lie one after another, in the order of the work
    step: int  # its stride along the last axis
    cross_step: int  # and along the one before; 0 if there is none
    pitch: int  # the greatest common divisor of its strides but `step`; 0 if there are none
    cross_pitch: int  # and of those but `cross_step`


def arrange(stage: Stage, given: Space) -> Space:
    """Drops axes of length 1, follows the lead's memory order, and merges what can be merged."""
    lead = stage.tensors.index(stage.written[0])
    axes = [
        (extent, tuple(strides[axis] for strides in given.strides))
        for axis, extent in enumerate(given.extents)
        if extent != 1
    ]
    axes.sort(key=lambda axis: -abs(axis[1][lead]))
    merged: list[tuple[int, tuple[int, ...]]] = []
    for extent, steps in axes:
        if merged and merged[-1][1] == tuple(step * extent for step in steps):
            extent *= merged.pop()[0]
        merged.append((extent, steps))
    if not merged:
        return Space((1,), ((1,),) * len(given.strides))

    # A tile spans the last two axes, so the fastest axis of an input that disagrees goes there.
    inner, inner_steps = merged[-1]
    crossings = (
        axis
        for operand, name in enumerate(stage.tensors)
        if name in stage.loaded and abs(inner_steps[operand]) > 1
        for axis, (extent, steps) in enumerate(merged)
        if steps[operand] == 1 and min(extent, inner) >= _LEAST_TILE_EXTENT
    )
    if (cross := next(crossings, None)) is not None:
        merged.insert(len(merged) - 2, merged.pop(cross))
    extents, steps_by_axis = zip(*merged, strict=True)
    return Space(extents, tuple(zip(*steps_by_axis, strict=True)))


def facts_of(stage: Stage, space: Space, operands: Sequence[Operand]) -> dict[str, Any]:
    extents = space.extents
    dense = dense_strides(extents)
    tensors = [
        TensorFacts(
            size=operand.size,
            address=operand.address,
            loaded=name in stage.loaded,
            written=name in stage.written,
            flat=all(n == 1 or a == b for n, a, b in zip(extents, strides, dense, strict=True)),
            step=strides[-1],
            cross_step=strides[-2] if len(strides) > 1 else 0,
            pitch=gcd(*strides[:-1]),
            cross_pitch=gcd(*strides[:-2], strides[-1]),
        )
        for name, operand, strides in zip(stage.tensors, operands, space.strides, strict=False)
    ]
    spans = (
        sum(max(extent - 1, 1) * abs(step) for extent, step in zip(extents, strides, strict=True))
        for strides in space.strides
    )
    return {
        "rank": len(extents),
        "count": prod(extents),
        "inner": extents[-1],
        "cross": extents[-2] if len(extents) > 1 else 1,
        "reach": max(prod(extents), *spans),  # no index or offset is greater
        "widest": max(tensor.size for tensor in tensors),
        "loaded_bytes": sum(tensor.size for tensor in tensors if tensor.loaded),
        "tensors": tensors,
        "lead": tensors[stage.tensors.index(stage.written[0])],
    }
