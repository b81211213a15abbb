"""Chooses a stage's kernel and grid for a layout, by the manifest's table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from struct import Struct, calcsize
from typing import TYPE_CHECKING, Any

from kgen import hostexpr
from kgen.dtypes import DTYPES, cpp_type
from kgen.manifest import GROUP, Manifest, Method, Stage, Variant, dense_strides
from kgen.runtime.backends.base import LaunchShape
from kgen.runtime.facts import (
    Operand,
    Space,
    arrange,
    arrange_group,
    facts_of,
    is_indexed,
    position_strides,
)

if TYPE_CHECKING:
    from kgen.runtime.tensor_maps import MapUse

MOST_BLOCKS = 2**31 - 1
_INTEGER_CODES = {1: "b", 2: "h", 4: "i", 8: "q"}


class NoVariant(ValueError):
    """Of a preferred stage, or one that was forced. Any other's table takes every layout."""


@dataclass(frozen=True)
class Launch:
    stage: Stage
    variant: Variant
    space: Space
    values: Mapping[str, Any]  # the facts, the stage's settings and the variant's `let`
    access: Mapping[str, str]  # by tensor
    instantiation: str
    shape: LaunchShape
    tail: tuple[Any, ...]  # what the kernel takes after its pointers, values and error address
    method: Method | None = None  # of an algorithm stage; `variant` then stands for this run of it
    maps: tuple["MapUse", ...] = ()
    scratch_bytes: int = 0


def plan_launch(
    manifest: Manifest,
    stage: Stage,
    dtypes: Mapping[str, str],
    extents: Sequence[int],
    operands: Mapping[str, Operand],
    position_dims: Sequence[int],
    known: Mapping[str, Any] = {},
    group: Sequence[int] = (),
) -> Launch | None:
    """None if there is nothing to write. `known` has the call's host values, and `group` the
    extents of `...` if the stage loops over it.
    """
    if 0 in extents:
        return None
    ordered = [operands[name] for name in stage.tensors]
    space = _space(stage, extents, ordered, position_dims)
    facts = facts_of(stage, space, ordered, known)
    looped = arrange_group(group, ordered) if GROUP in stage.loops else None
    variant, values = choose_variant(manifest.tables[stage.table], {**stage.settings, **facts})
    trailing = [*map(str, facts["extents"]), str(len(looped.extents)) if looped else ""]
    access, instantiation = instantiate(stage, dtypes, variant, values, trailing)

    groups = list(_tail(variant, space, values, _indexed(stage, ordered, looped), looped))
    index = _INTEGER_CODES[values["index_bits"] // 8]
    parameters = [
        *("Q" for _ in stage.tensors),
        *(value_code(type_name, dtypes) for _, type_name in stage.values),
        *("Q" for _ in stage.checks[:1]),
        *(index * len(group) for group in groups),
    ]
    shape = LaunchShape(values["blocks"], values["threads"], *packing_of(parameters))
    tail = tuple(word for group in groups for word in group)
    return Launch(stage, variant, space, values, access, instantiation, shape, tail)


def instantiate(
    stage: Stage,
    dtypes: Mapping[str, str],
    variant: Variant,
    values: Mapping[str, Any],
    trailing: Sequence[str] = (),
) -> tuple[dict[str, str], str]:
    """Each tensor's access, and the kernel's name with its template arguments."""
    if values["blocks"] > MOST_BLOCKS:
        raise ValueError(f"{values['count']:,} elements are more than one launch can cover")

    access = {
        name: _mode(variant.access, values, tensor)
        for name, tensor in zip(stage.tensors, values["tensors"], strict=True)
        if variant.access
    }
    positions = values["positions"] if variant.position_access else []
    modes = [*access.values(), *(_mode(variant.position_access, values, p) for p in positions)]
    arguments = [
        stage.arguments.format_map({name: cpp_type(dtype) for name, dtype in dtypes.items()}),
        variant.arguments.format_map(values),
        *(f"kg::Access::{mode}" for mode in modes),
        *trailing,
    ]
    listed = ", ".join(filter(None, arguments))
    instantiation = f"{stage.prefix}_{variant.kernel}" + (f"<{listed}>" if listed else "")
    return access, instantiation


def _space(
    stage: Stage, extents: Sequence[int], operands: Sequence[Operand], position_dims: Sequence[int]
) -> Space:
    if (layout := stage.layout) is not None:
        left_to_call = prod(extents) // prod(size or 1 for size in layout.shape)
        shape = tuple(size or left_to_call for size in layout.shape)
        return Space(shape, tuple(layout.strides[name] for name in stage.tensors))
    positions = position_strides(len(extents), position_dims)
    strides = (*(operand.strides for operand in operands), *positions)
    return arrange(stage, Space(tuple(extents), strides))


def choose_variant(
    table: Sequence[Variant], facts: Mapping[str, Any]
) -> tuple[Variant, dict[str, Any]]:
    for variant in table:
        values = dict(facts)
        for name, expression in variant.let.items():
            values[name] = hostexpr.evaluate(expression, values)
        if hostexpr.evaluate(variant.guard, values):
            return variant, values
    raise NoVariant(f"none of {', '.join(variant.name for variant in table)} takes this call")


def _mode(modes: Mapping[str, str], values: Mapping[str, Any], facts: object) -> str:
    seen = {**values, "t": facts}
    return next(mode for mode, guard in modes.items() if hostexpr.evaluate(guard, seen))


def _indexed(
    stage: Stage, operands: Sequence[Operand], group: Space | None
) -> Iterator[Sequence[int]]:
    for place, (name, operand) in enumerate(zip(stage.tensors, operands, strict=True)):
        if is_indexed(stage, name):
            in_group = group.strides[place] if group and GROUP in stage.views[name].indexed else ()
            yield (*operand.indexed, *in_group)


def _tail(
    variant: Variant,
    space: Space,
    values: Mapping[str, Any],
    indexed: Iterable[Sequence[int]],
    group: Space | None,
) -> Iterator[Sequence[int]]:
    bits = values["index_bits"]
    for parameter in variant.parameters:
        if parameter == "count":
            yield [values["count"]]
        elif parameter == "dense":
            yield dense_strides(space.extents)
        elif parameter == "strides":
            yield from space.strides
        elif parameter == "indexed":
            yield from indexed
        elif parameter == "group":
            yield from [shape_words(group.extents, group.extents, bits)] if group else []
        else:
            last = [hostexpr.evaluate(radix, values) for radix in variant.radices]
            radices = [*space.extents[: len(space.extents) - len(last)], *last]
            yield shape_words(space.extents, radices, bits)


def shape_words(extents: Sequence[int], radices: Sequence[int], bits: int) -> list[int]:
    divisors = [word for radix in radices for word in divisor(radix or 1, bits)]
    return [prod(extents), extents[-1], extents[-2] if len(extents) > 1 else 1, *divisors]


def divisor(value: int, bits: int) -> tuple[int, int, int]:
    """The fields of a `kg::Divisor`, as signed integers."""
    shift = (value - 1).bit_length()
    multiplier = (((1 << shift) - value) << bits) // value + 1
    return value, multiplier - (multiplier >> (bits - 1) << bits), shift


def value_code(type_name: str, dtypes: Mapping[str, str]) -> str:
    dtype = DTYPES[dtypes.get(type_name, type_name)]
    if dtype.kind != "int":
        return "?" if dtype.kind == "bool" else "d"
    code = _INTEGER_CODES[dtype.size]
    return code if dtype.signed else code.upper()


def packing_of(parameters: Sequence[str]) -> tuple[Struct, tuple[int, ...]]:
    layout, offsets, end = "=", [], 0
    for codes in parameters:
        padding = -end % calcsize("=" + codes[0])
        offsets.append(end + padding)
        layout += "x" * padding + codes
        end += padding + calcsize("=" + codes)
    return Struct(layout), tuple(offsets)
