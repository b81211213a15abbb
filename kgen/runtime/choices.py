"""Overrules the choice of one stage's kernels, as a tuning file asks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from kgen.manifest import Choice, Manifest, Method, Stage, Variant

Way = TypeVar("Way", Method, Variant)


def ways_of(manifest: Manifest, stage: Stage) -> Sequence[Method | Variant]:
    return manifest.methods[stage.table] if stage.groups else manifest.tables[stage.table]


def narrowed(manifest: Manifest, stage: Stage, choice: Choice) -> Manifest:
    """With only that way in the stage's table. It runs if its guard holds, suitable or not."""
    texts = {name: str(value) for name, value in choice.let.items()}
    settings = {name: text for name, text in texts.items() if name in stage.settings}

    def only(table: Sequence[Way]) -> dict[str, tuple[Way, ...]]:
        ways = (overruled(way, texts) for way in table if way.name == choice.way)
        guarded = (replace(way, guard=f"({way.guard}) and ({choice.holds})") for way in ways)
        return {stage.table: tuple(replace(way, let={**settings, **way.let}) for way in guarded)}

    if stage.groups:
        return replace(manifest, methods=only(manifest.methods[stage.table]))
    return replace(manifest, tables=only(manifest.tables[stage.table]))


def overruled(way: Way, texts: Mapping[str, str], always_suits: bool = True) -> Way:
    """With these expressions in place of what it binds to their names."""

    def rebound(own: Mapping[str, str]) -> dict[str, str]:
        return {name: texts.get(name, text) for name, text in own.items()}

    if isinstance(way, Variant):
        return replace(way, let=rebound(way.let))
    return replace(
        way,
        let=rebound({"index_bits": "index_bits", **way.let}),
        runs=tuple(replace(run, let=rebound(run.let)) for run in way.runs),
        suits="True" if always_suits else way.suits,
    )
