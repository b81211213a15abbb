"""Plans the launches of a stage that has lists. Like `kgen.runtime.facts`, this is part of the
manifest's format.

Empty pieces are dropped. The rest are taken in order, `capacity` at a time, and each such range of
the joined axis is one launch, for which the other tensors' pointers move to the range's start.

The table sees the usual facts of that range, and these:

    axis     the place of the joined axis. Faster axes may have been merged into it
    outer    the extent of the first axis
    pieces   how many there are in the range
    lists    how many operands are lists

A list's facts hold for all of its pieces: `address` is their bitwise or, `step` is 1 only if all
of theirs are, and `pitch` also divides each start if the joined axis is the last.

In place of a list's pointer, the kernel takes `capacity` of them. Its other parameters are integers
of `index_bits`, and entries past the last piece are never read:

    shape    as for any variant
    bands    `working`, `height`, then a kg::Divisor of `height * per_outer`, or of 1 for one item
    seams    a kg::Divisor of the width that all pieces but a shorter last one share, or zeros; the
             greatest power of two below `pieces`, or zero; then `capacity + 1` starts, of which
             those past the last piece are the axis's extent
    strides  a kg::Strides for each tensor, and `capacity` for a list; then one for each position
    origins  for each position, its value at the range's start
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from math import gcd, prod
from operator import or_
from struct import calcsize
from typing import Any, NamedTuple

from kgen import hostexpr
from kgen.manifest import Manifest, Stage, Variant
from kgen.runtime import dispatch
from kgen.runtime.backends.base import LaunchShape
from kgen.runtime.dispatch import Launch, divisor
from kgen.runtime.facts import Operand, Space, position_strides

Strides = tuple[int, ...]


class Stretch(NamedTuple):
    """One launch, and the part of the joined axis that it covers."""

    launch: Launch
    pieces: Sequence[int]  # by their numbers in the lists
    start: int
    length: int


@dataclass(frozen=True)
class _TensorFacts:
    is_list: bool
    size: int
    address: int
    step: int
    pitch: int


@dataclass(frozen=True)
class _Walk:
    """A range's axes, the fastest last, and how everything moves along them."""

    extents: tuple[int, ...]
    axis: int
    widths: Sequence[int]
    strides: Sequence[Sequence[Strides]]  # for each tensor and position: its own, or its pieces'


def plan_stretches(
    manifest: Manifest,
    stage: Stage,
    dtypes: Mapping[str, str],
    extents: Sequence[int],
    joined: int,
    widths: Sequence[int],
    operands: Mapping[str, Operand | Sequence[Operand]],
    position_dims: Sequence[int],
) -> Iterator[Stretch]:
    """`joined` is a place in `extents`, none of which is zero. A list has an operand per piece."""
    table = manifest.tables[stage.table]
    is_list = [not isinstance(operands[name], Operand) for name in stage.tensors]
    positions = [[own] for own in position_strides(len(extents), position_dims)]

    def choose(numbers: Sequence[int], start: int) -> tuple[_Walk, Variant, dict[str, Any]]:
        seen = [_in_range(operands[name], numbers, joined, start) for name in stage.tensors]
        strides = [[operand.strides for operand in own] for own in seen] + positions
        given = _Walk(tuple(extents), joined, [widths[number] for number in numbers], strides)
        lead = stage.tensors.index(stage.lead)
        walk = _arranged(given, is_list + [False] * len(positions), lead)
        facts = _facts(walk, seen, is_list, lead)
        return walk, *dispatch.choose_variant(table, {**stage.settings, **facts})

    filled = [number for number, width in enumerate(widths) if width]
    whole = choose(filled, 0)
    capacity, start = whole[2]["capacity"], 0
    waiting = [filled[first : first + capacity] for first in range(0, len(filled), capacity)]
    while waiting:
        numbers = waiting.pop(0)
        walk, variant, values = whole if len(numbers) == len(filled) else choose(numbers, start)
        if len(numbers) > values["capacity"]:
            waiting[:0] = numbers[: values["capacity"]], numbers[values["capacity"] :]
            continue
        origins = [start * (dim == joined) for dim in position_dims]
        length = sum(widths[number] for number in numbers)
        launch = _launch(stage, dtypes, variant, values, walk, origins)
        yield Stretch(launch, numbers, start, length)
        start += length


def _in_range(
    operand: Operand | Sequence[Operand], numbers: Sequence[int], joined: int, start: int
) -> list[Operand]:
    if not isinstance(operand, Operand):
        return [operand[number] for number in numbers]
    address = operand.address + start * operand.strides[joined] * operand.size
    return [Operand(operand.size, address % 16, operand.strides)]


def _arranged(given: _Walk, is_list: Sequence[bool], lead: int) -> _Walk:
    """Drops axes of length 1, follows the lead's memory order, and merges what every piece can."""
    joined, widths = given.axis, given.widths
    extents = [*given.extents[:joined], sum(widths), *given.extents[joined + 1 :]]
    guide = given.strides[lead][widths.index(max(widths)) if is_list[lead] else 0]
    axes = [axis for axis, extent in enumerate(extents) if extent != 1 or axis == joined]
    # An axis along which the lead does not move goes first.
    axes.sort(key=lambda axis: (bool(guide[axis]) and extents[axis] > 1, -abs(guide[axis])))

    # Each distinct row of strides, and whether it has just one position along the joined axis.
    rows = {
        (strides, width == 1)
        for own, listed in zip(given.strides, is_list, strict=True)
        for strides, width in zip(own, widths if listed else [extents[joined]], strict=True)
    }
    runs = [[axes[0]]]
    for axis in axes[1:]:
        outer = runs[-1][-1]
        if axis != joined and all(
            row[outer] == row[axis] * extents[axis] or (outer == joined and is_single)
            for row, is_single in rows
        ):
            runs[-1].append(axis)
        else:
            runs.append([axis])

    place = next(place for place, run in enumerate(runs) if run[0] == joined)
    scale = prod(extents[axis] for axis in runs[place][1:])
    kept = {row: tuple(row[run[-1]] for run in runs) for row, _ in rows}
    return _Walk(
        extents=tuple(prod(extents[axis] for axis in run) for run in runs),
        axis=place,
        widths=[width * scale for width in widths],
        strides=[[kept[row] for row in own] for own in given.strides],
    )


def _facts(
    walk: _Walk, operands: Sequence[Sequence[Operand]], is_list: Sequence[bool], lead: int
) -> dict[str, Any]:
    extents, joins_lanes = walk.extents, walk.axis == len(walk.extents) - 1
    tensors = []
    for own, strides, listed in zip(operands, walk.strides, is_list, strict=False):
        rows = set(strides)
        steps = {row[-1] for row in rows}
        seams = walk.widths if listed and joins_lanes else ()
        tensors.append(
            _TensorFacts(
                is_list=listed,
                size=own[0].size,
                address=reduce(or_, (operand.address for operand in own)),
                step=steps.pop() if len(steps) == 1 else 0,
                pitch=gcd(*(stride for row in rows for stride in row[:-1]), *seams),
            )
        )
    # A piece is taken to be as wide as the whole, which bounds the offsets that the kernel forms.
    spans = (
        sum(max(extent - 1, 1) * abs(step) for extent, step in zip(extents, row, strict=True))
        for strides in walk.strides
        for row in set(strides)
    )
    return {
        "rank": len(extents),
        "count": prod(extents),
        "inner": extents[-1],
        "cross": extents[-2] if len(extents) > 1 else 1,
        "reach": max(prod(extents), *spans),
        "widest": max(tensor.size for tensor in tensors),
        "tensors": tensors,
        "lead": tensors[lead],
        "axis": walk.axis,
        "outer": extents[0],
        "pieces": len(walk.widths),
        "lists": sum(is_list),
    }


def _seams(widths: Sequence[int], capacity: int, bits: int) -> list[int]:
    is_even = set(widths[:-1]) <= {widths[0]} and widths[-1] <= widths[0]
    starts = [0, *accumulate(widths)]
    return [
        *(divisor(widths[0], bits) if is_even else (0, 0, 0)),
        1 << (len(widths) - 1).bit_length() >> 1,
        *starts,
        *starts[-1:] * (capacity - len(widths)),
    ]


def _launch(
    stage: Stage,
    dtypes: Mapping[str, str],
    variant: Variant,
    values: Mapping[str, Any],
    walk: _Walk,
    origins: Sequence[int],
) -> Launch:
    bits, capacity, count = values["index_bits"], values["capacity"], len(walk.widths)
    space = Space(walk.extents, tuple(own[0] for own in walk.strides))
    last = [hostexpr.evaluate(radix, values) for radix in variant.radices]
    radices = [*walk.extents[: len(walk.extents) - len(last)], *last]
    band = values["height"] * values["per_outer"] if values["items"] > 1 else 1
    # Each parameter's integers, and how many more it has room for.
    groups: list[tuple[Sequence[int], int]] = [
        (dispatch.shape_words(walk.extents, radices, bits), 0),
        ([values["working"], values["height"], *divisor(band, bits)], 0),
        (_seams(walk.widths, capacity, bits), 0),
    ]
    is_list = [tensor.is_list for tensor in values["tensors"]]
    for own, listed in zip(walk.strides, is_list + [False] * len(origins), strict=True):
        unused = (capacity - count) * len(walk.extents) * listed
        groups.append(([stride for row in own for stride in row], unused))
    groups += [([origin], 0) for origin in origins]

    parameters = [("Q", count, capacity - count) if listed else ("Q", 1, 0) for listed in is_list]
    parameters += [(dispatch.value_code(name, dtypes), 1, 0) for _, name in stage.values]
    parameters += [("i" if bits == 32 else "q", len(words), unused) for words, unused in groups]
    access, instantiation = dispatch.instantiate(stage, dtypes, variant, values)
    codes = [f"{code * used}{unused * calcsize(code)}x" for code, used, unused in parameters]
    shape = LaunchShape(values["blocks"], values["threads"], *dispatch.packing_of(codes))
    tail = tuple(word for words, _ in groups for word in words)
    return Launch(stage, variant, space, values, access, instantiation, shape, tail)
