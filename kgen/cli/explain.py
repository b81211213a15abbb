"""`kgen explain`: which kernels a call would run, and why."""

from collections.abc import Iterator, Mapping, Sequence
from math import prod
from typing import TYPE_CHECKING, Any

import click

from kgen.cli import options
from kgen.cli.shapes import abstract_call, call_options
from kgen.errors import KgenError
from kgen.spec.library import Library

if TYPE_CHECKING:
    from kgen.runtime.dispatch import Launch

_ACCESS = {
    "flat": "contiguous vectors",
    "flat_shifted": "contiguous vectors, shifted into line",
    "aligned": "whole vectors along each row",
    "shifted": "vectors along each row, shifted into line",
    "reversed": "vectors along each row, backwards",
    "broadcast": "one element for a whole vector",
    "staged": "turned in shared memory",
    "gathered": "one element at a time",
}


@click.command("explain")
@click.argument("target", metavar="SPEC")
@click.option("--name", help="Which spec, in a file of several.")
@call_options
def command(
    target: str,
    name: str | None,
    shapes: tuple[str, ...],
    strides: tuple[str, ...],
    dtypes: tuple[str, ...],
    settings: tuple[str, ...],
) -> None:
    """Show the kernels that a call would run, and why.

    SPEC is a file or an op in the catalogue. Nothing is compiled or run.
    """
    from kgen.api import op_for
    from kgen.runtime.arrays import Abstract

    library = Library()
    spec = options.select_one(library, target, name)
    call = abstract_call(spec, shapes, dtypes, settings, strides)
    try:
        plan = op_for(spec, library).plan(**call)
    except (TypeError, ValueError) as error:
        raise KgenError(f"this call would be refused: {error}") from None

    arrays = {name: value for name, value in call.items() if isinstance(value, Abstract)}
    arrays |= plan.outputs
    rows = [
        (
            tensor.name,
            tensor.role,
            f"{array.dtype_name}{[*array.shape]}",
            f"strides {[*array.strides]}",
        )
        for tensor in spec.tensors
        if (array := arrays.get(tensor.name)) is not None
    ]
    lines = [spec.name, *_table(rows, "  ")]
    for number, launch in enumerate(plan.launches, 1):
        lines += ["", *_describe(launch, f"Kernel {number} of {len(plan.launches)}")]
    if not plan.launches:
        lines += ["", "There is nothing to write, so no kernel runs."]
    click.echo("\n".join(lines))


def _describe(launch: "Launch", title: str) -> Iterator[str]:
    from kgen.schedule.pointwise import REASONS, SLOW

    variant, values = launch.variant.name, launch.values
    yield f"{title}: {variant}" + (" (a slow path)" if variant in SLOW else "")
    read, written = _traffic(launch)
    rows = [
        ("why", REASONS[variant]),
        ("code", launch.instantiation),
        ("work", f"{values['count']:,} elements, as {list(launch.space.extents)}"),
        ("grid", f"{launch.shape.blocks:,} blocks of {launch.shape.threads} threads"),
        ("thread", _per_thread(values)),
        ("memory", f"{_bytes(sum(read.values()) + sum(written.values()))} moved"),
    ]
    yield from _table(rows, "  ")
    tensors = []
    for name in launch.stage.tensors:
        moved = [
            f"{verb} {_bytes(sizes[name])}"
            for verb, sizes in (("reads", read), ("writes", written))
            if name in sizes
        ]
        access = launch.access.get(name, "flat" if variant == "dense" else None)
        how = f"{access}: {_ACCESS.get(access, '')}" if access else ""
        tensors.append((name, ", ".join(moved) or "unused", how))
    yield from _table(tensors, "    ")


def _per_thread(values: Mapping[str, Any]) -> str:
    lanes = values.get("vec", 1)
    if "edge" in values:
        share = f"vectors of {lanes} in a {values['edge']} x {values['edge']} tile"
    else:
        share = f"{values['items']} x {lanes} elements"
    return f"{share}, with {values['index_bits']}-bit indices"


def _traffic(launch: "Launch") -> tuple[dict[str, int], dict[str, int]]:
    """The bytes read and written, by tensor. An element that is broadcast counts once."""
    stage, space = launch.stage, launch.space
    sizes = {
        name: facts.size * prod(n for n, step in zip(space.extents, steps, strict=True) if step)
        for name, facts, steps in zip(
            stage.tensors, launch.values["tensors"], space.strides, strict=False
        )
    }
    return {name: sizes[name] for name in stage.loaded}, {n: sizes[n] for n in stage.written}


def _bytes(count: int) -> str:
    for unit, size in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if count >= size:
            return f"{count / size:,.1f} {unit}"
    return f"{count} B"


def _table(rows: Sequence[Sequence[str]], indent: str) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [(indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]
