"""Overrules an op's choice of kernels, for kgen's own tests and tuning runs. Not a public API."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from kgen.manifest import Manifest, Method
from kgen.runtime.backends.base import Source, Target
from kgen.runtime.choices import Way, overruled
from kgen.runtime.op import Op


def forced(op: Op, name: str | None = None, /, **let: int | str) -> Op:
    """The same op with only that method or variant, in each table that has it.

    A method runs whether or not it suits, but its guard must hold, as must a variant's. Each value
    or expression in `let` takes the place of what they bind to its name.
    """
    texts = {key: str(value) for key, value in let.items()}
    unused = set(texts)

    def chosen(way: Way) -> Way:
        lets = [way.let, *(run.let for run in getattr(way, "runs", ()))]
        unused.difference_update(["index_bits"] * isinstance(way, Method), *lets)
        return overruled(way, texts, always_suits=name is not None)

    def narrowed(tables: Mapping[str, Sequence[Way]]) -> dict[str, tuple[Way, ...]]:
        return {
            key: tuple([chosen(way) for way in table if name in (None, way.name)] or table)
            for key, table in tables.items()
        }

    def edit(manifest: Manifest, source: Source) -> tuple[Manifest, Source]:
        tables, methods = narrowed(manifest.tables), narrowed(manifest.methods)
        return replace(manifest, tables=tables, methods=methods), source

    names = {way.name for table in op.manifest.methods.values() for way in table}
    names |= {way.name for table in op.manifest.tables.values() for way in table}
    if name is not None and name not in names:
        raise ValueError(f"{op.__name__} has no {name!r} among {', '.join(sorted(names))}")
    edited = op.edited(edit)
    if unused:
        raise ValueError(f"nothing in {name or op.__name__} binds {', '.join(sorted(unused))}")
    return edited


def posing(op: Op, target: Target) -> Op:
    """The same op, which chooses its kernels as though for that device."""
    posed = op.copy()
    posed._target = target
    return posed
