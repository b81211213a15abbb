"""Overrules an op's choice of kernels, for kgen's own tests and tuning runs. Not a public API."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from kgen.manifest import Manifest, Method, Variant
from kgen.runtime.backends.base import Source, Target
from kgen.runtime.op import Op

Way = TypeVar("Way", Method, Variant)


def forced(op: Op, name: str | None = None, /, **let: int | str) -> Op:
    """The same op with only that method or variant, in each table that has it.

    A method runs whether or not it suits, but its guard must hold, as must a variant's. Each value
    or expression in `let` takes the place of what they bind to its name.
    """
    texts = {key: str(value) for key, value in let.items()}
    unused = set(texts)

    def rebound(own: Mapping[str, str]) -> dict[str, str]:
        unused.difference_update(own)
        return {key: texts.get(key, text) for key, text in own.items()}

    def overruled(way: Way) -> Way:
        if isinstance(way, Variant):
            return replace(way, let=rebound(way.let))
        return replace(
            way,
            let=rebound({"index_bits": "index_bits", **way.let}),
            runs=tuple(replace(run, let=rebound(run.let)) for run in way.runs),
            suits="True" if name else way.suits,
        )

    def narrowed(tables: Mapping[str, Sequence[Way]]) -> dict[str, tuple[Way, ...]]:
        return {
            key: tuple([overruled(way) for way in table if name in (None, way.name)] or table)
            for key, table in tables.items()
        }

    def edit(manifest: Manifest, source: Source) -> tuple[Manifest, Source]:
        tables, methods = narrowed(manifest.tables), narrowed(manifest.methods)
        return replace(manifest, tables=tables, methods=methods), source

    names = {way.name for table in op.manifest.methods.values() for way in table}
    names |= {way.name for table in op.manifest.tables.values() for way in table}
    if name is not None and name not in names:
        raise ValueError(f"{op.__name__} has no {name!r} among {', '.join(sorted(names))}")
    edited = op._edited(edit)
    if unused:
        raise ValueError(f"nothing in {name or op.__name__} binds {', '.join(sorted(unused))}")
    return edited


def posing(op: Op, target: Target) -> Op:
    """The same op, which chooses its kernels as though for that device."""
    posed = op.copy()
    posed._target = target
    return posed
