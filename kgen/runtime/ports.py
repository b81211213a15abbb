"""Arranges an algorithm stage's groups, and states what its table of methods may ask about a call.

The facts are part of the manifest's format. `kg/host_ports.h` works them out alike for C. All are
integers; strides are in elements. No group, port or setting may be named as another fact is.

    arch, multiprocessors, shared_limit    of the device: 90, 132 and 232,448 on an H100
    reach           no count, offset or index of the formula is greater
    index_bits      32 if `reach` leaves room for 2**24 more, and otherwise 64
    f16, bf16, ...  each dtype's number, to compare with; `bool` too
    tensors         the operands, in order, for `all`, `any` and `tensors[2]`

Each group, by its name. Its dimensions are slowest first, and it has at least one.

    m.count, m.rank, m.inner (its last extent)
    m.extents[-2]   counted from the end; 1 beyond its rank
    m.vec           the widest legal Vec along it, up to 16

Each operand `t`:

    t.dtype, t.size (in bytes), t.address (modulo 16), t.loaded, t.written
    t.backwards     whether any of its strides is negative
    t.indexed       along how many axes the kernel works out its position
    t.sizes[0], t.steps[0]    its size and its stride along each of those; 1 and 0 beyond them
    t.m.step        its stride along the last dimension of the group m; 0 if that has length 1
    t.m.strides[-2] counted from the end; 0 beyond the group's rank
    t.m.pitch       the greatest common divisor of all its other strides; 0 if there are none
    t.m.moves       whether any of its strides in m is not 0
    t.m.flat        whether its offset in m is `step` times the position among all of m's
    t.m.varies      whether its indexed positions change along the last dimension of m
    t.m.picks       whether they change along any
    t.m.reach       as `kg::Reach`: -1 if it varies; else 0 if step is 0; else the elements of its
                    widest aligned vector, up to 16 bytes, which is 1 unless step is 1

Each port, by its name, has the facts of its main operand: the one that it moves or stores, or else
the first of those with most bytes. With no operand, they are 0. It also has these:

    left.is_move    it hands over one load or `.at` read unchanged, with zero outside
    left.is_plain   it moves or stores its main operand, which is not indexed
    left.tensors    its operands
    left.given[0].dtype, left.handed[0].size    of the values that it takes and hands over
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import gcd, prod
from types import SimpleNamespace
from typing import Any

from kgen import hostexpr
from kgen.dtypes import DTYPES, resolve
from kgen.manifest import DTYPE_NUMBERS, Group, Port, Stage, TypeRule, View, dense_strides
from kgen.runtime.facts import Operand, Space, merge_axes

_MOST_FOR_32_BITS = 2**31 - 2**24


@dataclass(frozen=True)
class PortOperand:
    dtype: str
    operand: Operand  # with a stride for each dimension of `Stage.axes`


class _Padded:
    def __init__(self, items: Sequence[int], beyond: int) -> None:
        self._items, self._beyond = items, beyond

    def __getitem__(self, index: int) -> int:
        return self._items[index] if -len(self._items) <= index < len(self._items) else self._beyond


def arrange_groups(
    stage: Stage, extents: Mapping[str, Sequence[int]], operands: Sequence[Operand]
) -> dict[str, Space]:
    """`extents` has the dimensions of each of the stage's axes."""
    dims = [(axis, extent) for axis in stage.axes for extent in extents[axis]]
    spaces, owned = {}, list(map(stage.groups_of, stage.tensors))
    for group in stage.groups:
        order = [dim for axis in group.axes for dim, (own, _) in enumerate(dims) if own == axis]
        strides = [
            operand.strides if group.name in own else [0] * len(dims)
            for own, operand in zip(owned, operands, strict=True)
        ]
        strides += ([int(own == axis and n > 1) for own, n in dims] for axis in stage.positions)
        if not group.is_apart:
            order = [dim for dim in order if dims[dim][1] != 1]
        leads = [strides[place] for place in stage.leads_of(group)]
        if lead := next((own for own in leads if all(own[dim] for dim in order)), None):
            order.sort(key=[-abs(stride) for stride in lead].__getitem__)
        if leads and leads[0] is not lead:
            order.sort(key=[stride == 1 for stride in leads[0]].__getitem__)
        space = Space(
            tuple(dims[dim][1] for dim in order),
            tuple(tuple(own[dim] for dim in order) for own in strides),
        )
        if 0 in space.extents:
            space = Space((0,), ((0,),) * len(strides))
        spaces[group.name] = space if group.is_apart and order else merge_axes(space)
    return spaces


def facts_of(
    stage: Stage,
    dtypes: Mapping[str, str],
    spaces: Mapping[str, Space],
    operands: Sequence[PortOperand],
    known: Mapping[str, Any],
) -> dict[str, Any]:
    """All but the device's. `known` has the call's host values."""
    tensors = [
        _operand_facts(stage, spaces, place, own, known) for place, own in enumerate(operands)
    ]
    spans = [
        sum(
            max(extent - 1, 1) * abs(stride)
            for space in spaces.values()
            for extent, stride in zip(space.extents, space.strides[place], strict=True)
        )
        + max([own.operand.span, *map(abs, own.operand.indexed)])
        for place, own in enumerate(operands)
    ]
    counts = (prod(space.extents) for space in spaces.values())
    magnitudes = (hostexpr.evaluate(text, known) for text in stage.magnitudes)
    reach = max([*counts, *spans, *magnitudes])
    return {
        **DTYPE_NUMBERS,
        "reach": reach,
        "index_bits": 32 if reach <= _MOST_FOR_32_BITS else 64,
        "tensors": tensors,
        **{name: _group_facts(space.extents) for name, space in spaces.items()},
        **{port.name: _port_facts(stage, port, dtypes, tensors) for port in stage.ports},
    }


def _group_facts(extents: Sequence[int]) -> SimpleNamespace:
    return SimpleNamespace(
        count=prod(extents),
        rank=len(extents),
        inner=extents[-1],
        extents=_Padded(extents, 1),
        vec=gcd(16, extents[-1]) if extents[1:] else 16,
    )


def _operand_facts(
    stage: Stage,
    spaces: Mapping[str, Space],
    place: int,
    own: PortOperand,
    known: Mapping[str, Any],
) -> SimpleNamespace:
    name, operand = stage.tensors[place], own.operand
    view = stage.views.get(name) or View(name)
    strides = {group: space.strides[place] for group, space in spaces.items()}
    sizes = [known[hostexpr.size_key(axis)] for axis in view.indexed]
    along = {}
    for group, space in spaces.items():
        *outer, step = strides[group]
        others = (stride for key, row in strides.items() if key != group for stride in row)
        pitch = gcd(*outer, *others, *operand.indexed)
        varies = _is_steered(stage, space, view, [-1])
        vector = gcd(16 // operand.size, operand.address // operand.size, pitch) if step == 1 else 1
        in_order = zip(space.extents, strides[group], dense_strides(space.extents), strict=True)
        along[group] = SimpleNamespace(
            step=step,
            strides=_Padded(strides[group], 0),
            pitch=pitch,
            moves=any(strides[group]),
            flat=all(n == 1 or stride == step * dense for n, stride, dense in in_order),
            varies=varies,
            picks=_is_steered(stage, space, view, range(len(space.extents))),
            reach=-1 if varies else vector if step else 0,
        )
    moving = (
        extent
        for group, space in spaces.items()
        for extent, stride in zip(space.extents, strides[group], strict=True)
        if stride
    )
    return SimpleNamespace(
        place=place,
        bytes=operand.size * prod(moving) * prod(sizes),
        dtype=DTYPE_NUMBERS[own.dtype],
        size=operand.size,
        address=operand.address,
        loaded=name in stage.loaded,
        written=name in stage.written,
        backwards=any(s < 0 for row in (*strides.values(), operand.indexed) for s in row),
        indexed=len(view.indexed),
        sizes=_Padded(sizes, 1),
        steps=_Padded(operand.indexed, 0),
        **along,
    )


def _is_steered(stage: Stage, space: Space, view: View, dims: Collection[int]) -> bool:
    """Whether its indexed positions change along any of these dimensions."""
    if not view.depends:
        return False
    names = (*stage.tensors, *stage.positions)
    return any(
        any(space.strides[names.index(source)][dim] for dim in dims)
        or (source in stage.views and _is_steered(stage, space, stage.views[source], dims))
        for source in view.depends
    )


def _port_facts(
    stage: Stage, port: Port, dtypes: Mapping[str, str], tensors: Sequence[SimpleNamespace]
) -> SimpleNamespace:
    def values(rules: Iterable[TypeRule]) -> list[SimpleNamespace]:
        names = (resolve(rule, dtypes) for rule in rules)
        return [SimpleNamespace(dtype=DTYPE_NUMBERS[n], size=DTYPES[n].size) for n in names]

    own = [tensors[stage.tensors.index(name)] for name in port.tensors]
    if whole := port.moved or port.stored:
        main = tensors[stage.tensors.index(whole)]
    else:
        main = max(own, key=lambda t: t.bytes) if own else _blank(stage.groups)
    return SimpleNamespace(
        **vars(main),
        is_move=bool(port.moved),
        is_plain=bool(whole) and not main.indexed,
        tensors=own,
        given=values(port.given),
        handed=values(port.handed),
    )


@lru_cache
def _blank(groups: tuple[Group, ...]) -> SimpleNamespace:
    """The facts of an operand that is not there."""
    nothing = _Padded((), 0)
    along = dict.fromkeys(("step", "pitch", "moves", "flat", "varies", "picks", "reach"), 0)
    whole = ("dtype", "size", "address", "loaded", "written", "backwards", "indexed")
    return SimpleNamespace(
        **dict.fromkeys(whole, 0),
        sizes=nothing,
        steps=nothing,
        **{group.name: SimpleNamespace(**along, strides=nothing) for group in groups},
    )
