"""What may be tuned in each kind of kernel. Stored choices are held to this, as they are read."""

from collections.abc import Mapping

from kgen.manifest import Choice, Manifest, Method, Stage, Variant
from kgen.runtime.choices import ways_of
from kgen.schedule.hopper_tiles import TILINGS

# For each name, its values, and what each needs beyond the guard.
Knobs = Mapping[str, Mapping[int, str]]


def _powers(least: int, most: int, holds: str = "True") -> dict[int, str]:
    return {1 << n: holds for n in range(least.bit_length() - 1, most.bit_length())}


# These are what a spec's own `schedule` sets.
_BY_ELEMENTS = {"block_size": _powers(64, 1024), "fixed_items": _powers(1, 8)}
_BY_ROWS = {"fixed_items": _powers(1, 16), "block_warps": _powers(2, 32)}
_OF_KERNELS: dict[str, Knobs] = {
    **dict.fromkeys(("dense", "strided", "pinned", "indexed"), _BY_ELEMENTS),
    **dict.fromkeys(("by_rows", "by_clusters"), _BY_ROWS),
    "tiled": {"tile_block_size": _powers(128, 1024)},
}
# A method has the first of these that it binds.
_OF_METHODS: Knobs = {
    "tiling": {
        number: f"allows_{number}" + f" and parts_{number} > 1" * tiling.splits
        for number, tiling in enumerate(TILINGS)
    },
    "wanted_parts": _powers(1, 64, "wanted_parts == 1 or depth // wanted_parts >= 2 * tile_k"),
    "paired_keys": dict.fromkeys((48, 64, 80, 96), "True"),
    "splits": _powers(1, 128, "splits == 1 or keys.count // splits >= 128"),
}


def knobs_of(way: Method | Variant, stage: Stage) -> Knobs:
    if isinstance(way, Variant):
        return _OF_KERNELS.get(way.kernel, {})
    is_split_by_keys = any(group.name == "keys" for group in stage.groups)
    names = (n for n in _OF_METHODS if n in way.let and (n != "splits" or is_split_by_keys))
    return {name: _OF_METHODS[name] for name in list(names)[:1]}


def choice_for(
    manifest: Manifest, stages: tuple[Stage, ...], place: int, way: str, let: Mapping[str, int]
) -> Choice | None:
    """None if this release has no such stage, way or values."""
    if not 0 <= place < len(stages) or stages[place].joined:
        return None
    found = next((own for own in ways_of(manifest, stages[place]) if own.name == way), None)
    knobs = knobs_of(found, stages[place]) if found else {}
    if found is None or any(value not in knobs.get(name, ()) for name, value in let.items()):
        return None
    tests = [f"({test})" for name in let if (test := knobs[name][let[name]]) != "True"]
    return Choice(place, way, dict(let), " and ".join(tests) or "True")
