"""Chooses an algorithm stage's method, and plans its launches.

Each kernel takes the stage as one struct, whose type is

    BUNDLE<TYPES..., kg::Space<Index, RANKS...>, each tensor's kg::Reach, each position's int>

A position's int says which it is of all the groups' dimensions laid end to end; it is -1 if it is
always 0, and -2 if it is several. The struct holds the pointers, the values, the address of the
error words if there are checks, a `kg::Shape` for each group, a `kg::Strides` over all those
dimensions for each tensor and position, and the indexed strides.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from operator import itemgetter
from struct import Struct, calcsize, pack
from typing import Any

from kgen import hostexpr
from kgen.dtypes import cpp_type
from kgen.manifest import UNKNOWN, Manifest, Method, Run, Stage, TensorMap, Variant
from kgen.runtime.backends.base import Backend, Launcher, LaunchShape, Target
from kgen.runtime.dispatch import MOST_BLOCKS, Launch, packing_of, shape_words, value_code
from kgen.runtime.facts import Space, is_indexed
from kgen.runtime.ports import PortOperand, arrange_groups, facts_of
from kgen.runtime.tensor_maps import MAP_BYTES, MapShape, MapUse

_MOST_MAPS = 256  # that a launch keeps for each of its arrays: more than a model has layers


def plan_method(
    manifest: Manifest,
    stage: Stage,
    dtypes: Mapping[str, str],
    extents: Mapping[str, Sequence[int]],
    operands: Sequence[PortOperand],
    known: Mapping[str, Any],
    target: Target,
) -> list[Launch]:
    """`extents` has the dimensions of each axis, and `known` the call's host values."""
    spaces = arrange_groups(stage, extents, [own.operand for own in operands])
    settings = {
        name: hostexpr.evaluate(value, known) if isinstance(value, str) else value
        for name, value in stage.settings.items()
    }
    facts = facts_of(stage, dtypes, spaces, operands, known) | vars(target) | settings
    method, turns = _choose(manifest, stage, facts)

    space = Space(
        tuple(extent for own in spaces.values() for extent in own.extents),
        tuple(sum(rows, ()) for rows in zip(*(s.strides for s in spaces.values()), strict=True)),
    )
    named = zip(stage.tensors, operands, strict=True)
    indexed = [n for name, own in named if is_indexed(stage, name) for n in own.operand.indexed]
    launches = []
    for run, values in turns:
        bits = values["index_bits"]
        words = [w for own in spaces.values() for w in shape_words(own.extents, own.extents, bits)]
        words += [*(stride for row in space.strides for stride in row), *indexed]
        arguments = [_bundle_type(stage, dtypes, method, space, values)]
        arguments += [run.arguments.format_map(values)] * bool(run.arguments)
        shape, packed = _parameters(stage, dtypes, method, run, values, words)
        scratch = hostexpr.evaluate(method.scratch or "0", values)
        null = [0] if method.scratch and not scratch else []
        integers = (int(hostexpr.evaluate(text, values)) for text in run.integers)
        launch = Launch(
            stage=stage,
            variant=Variant(method.name, run.kernel, method.guard, method.let, run.arguments),
            space=space,
            values=values,
            access={},
            instantiation=f"{stage.prefix}_{run.kernel}<{', '.join(arguments)}>",
            shape=shape,
            tail=(packed, *null, *integers),
            method=method,
            maps=tuple(_map_use(stage, own, values) for own in run.maps),
            scratch_bytes=scratch,
        )
        launches.append(launch)
    return launches


def adapted(launcher: Launcher, launch: Launch, backend: Backend) -> Launcher:
    """Takes values as any step gives them: with no maps, and scratch as one more pointer.

    A map goes by value, so a captured graph holds its own copy.
    """
    stage = launch.stage
    pointers = len(stage.tensors)
    order = list(range(pointers + len(stage.values) + bool(stage.checks) + len(launch.tail)))
    if launch.scratch_bytes:
        order = [place + (place >= pointers) for place in order]
        order.insert(len(order) - len(launch.tail) + 1, pointers)
    pick = itemgetter(*order)
    if not launch.maps:
        return lambda values, stream: launcher(pick(values), stream)

    def encode(encoder: Callable[[int], bytes], offset: int, address: int) -> bytes:
        return encoder(address + offset)

    makers = [
        (
            use.place,
            lru_cache(_MOST_MAPS)(partial(encode, backend.map_encoder(use.shape), use.offset)),
        )
        for use in launch.maps
    ]

    def run(values: Sequence[Any], stream: int) -> None:
        launcher((*[make(values[place]) for place, make in makers], *pick(values)), stream)

    return run


def _bound(let: Mapping[str, str], outer: Mapping[str, Any]) -> dict[str, Any]:
    values = dict(outer)
    for name, text in let.items():
        value = hostexpr.evaluate(text, values)
        values[name] = int(value) if isinstance(value, bool) else value
    return values


def _choose(
    manifest: Manifest, stage: Stage, facts: Mapping[str, Any]
) -> tuple[Method, list[tuple[Run, dict[str, Any]]]]:
    """With each launch's run, and what its expressions see."""
    table = manifest.methods[stage.table]
    facts = {name: int(fact) if isinstance(fact, bool) else fact for name, fact in facts.items()}
    for method in table:
        values = _bound(method.let, facts)
        if hostexpr.evaluate(method.guard, values) and hostexpr.evaluate(method.suits, values):
            turns = list(_turns(method, values))
            shared = (hostexpr.evaluate(run.shared, seen) for run, seen in turns)
            if max(shared, default=0) <= facts["shared_limit"]:
                return method, turns
    counts = ", ".join(f"{group.name} = {facts[group.name].count}" for group in stage.groups)
    names = ", ".join(dict.fromkeys(method.name for method in table))
    raise ValueError(f"{manifest.name}: none of its kernels ({names}) takes this call: {counts}")


def _turns(method: Method, values: Mapping[str, Any]) -> Iterator[tuple[Run, dict[str, Any]]]:
    for run in method.runs:
        for turn in range(hostexpr.evaluate(run.times, values)):
            seen = _bound(run.let, {**values, "turn": turn})
            if (blocks := hostexpr.evaluate(run.blocks, seen)) > MOST_BLOCKS:
                raise ValueError(f"{blocks:,} blocks are more than one launch can have")
            if blocks:
                yield run, seen


def _bundle_type(
    stage: Stage, dtypes: Mapping[str, str], method: Method, space: Space, values: Mapping[str, Any]
) -> str:
    groups = [group.name for group in stage.groups]
    ranks = ", ".join(str(values[group].rank) for group in groups)
    arguments = [
        stage.arguments.format_map({name: cpp_type(dtype) for name, dtype in dtypes.items()}),
        f"kg::Space<kg::i{values['index_bits']}, {ranks}>",
    ]
    for tensor in values["tensors"]:
        reaches = (
            getattr(tensor, group).reach if group in (method.vectors or groups) else UNKNOWN
            for group in groups
        )
        arguments.append(f"kg::Reach<{', '.join(map(str, reaches))}>")
    positions = space.strides[len(stage.tensors) :]
    arguments += (
        str(row.index(1) if sum(row) == 1 else UNKNOWN if any(row) else -1) for row in positions
    )
    return f"{stage.bundle}<{', '.join(filter(None, arguments))}>"


def _parameters(
    stage: Stage,
    dtypes: Mapping[str, str],
    method: Method,
    run: Run,
    values: Mapping[str, Any],
    words: Sequence[int],
) -> tuple[LaunchShape, bytes]:
    """The launch's shape, and the rest of the struct, packed once and for all."""
    index = "i" if values["index_bits"] == 32 else "q"
    members = [
        *("Q" for _ in stage.tensors),
        *(value_code(type_name, dtypes) for _, type_name in stage.values),
        *("Q" for _ in stage.checks[:1]),
    ]
    head, _ = packing_of(members)
    packed = bytes(-head.size % calcsize(index)) + pack(f"={len(words)}{index}", *words)
    packed += bytes(-(head.size + len(packed)) % 8)
    bundle = f"{head.format[1:]}{len(packed)}s"
    codes = [f"{MAP_BYTES}s"] * len(run.maps) + [bundle] + ["Q"] * bool(method.scratch)
    codes += index * len(run.integers)
    shape = LaunchShape(
        blocks=hostexpr.evaluate(run.blocks, values),
        threads=hostexpr.evaluate(run.threads, values),
        packing=Struct("=" + "".join(codes)),
        offsets=tuple(calcsize("=" + "".join(codes[:place])) for place in range(len(codes))),
        shared_bytes=hostexpr.evaluate(run.shared, values),
    )
    return shape, packed


def _map_use(stage: Stage, described: TensorMap, values: Mapping[str, Any]) -> MapUse:
    def each(*texts: str) -> tuple[int, ...]:
        return tuple(int(hostexpr.evaluate(text, values)) for text in texts)

    if described.source == "scratch":
        place, address, size = len(stage.tensors), 0, 1
    else:
        source = hostexpr.evaluate(described.source, values)
        place, address, size = source.place, source.address, source.size
    size, swizzle, offset = each(described.size or str(size), described.swizzle, described.offset)
    strides = tuple(stride * size for stride in each(*described.strides))
    rounds = bool(hostexpr.evaluate(described.rounds, values))
    shape = MapShape(size, each(*described.dims), strides, each(*described.box), swizzle, rounds)
    shape.check(address + offset)
    return MapUse(place, offset, shape, bool(hostexpr.evaluate(described.used, values)))
