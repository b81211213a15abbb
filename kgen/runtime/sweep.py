"""Finds which of many arrays overlap, without comparing each with every other."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from kgen.runtime.arrays import Region
from kgen.runtime.overlap import overlaps


def overlapping(
    regions: Mapping[str, Region], written: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Each array that overlaps a written one, and that one. Two written ones come both ways."""
    filled = [name for name, region in regions.items() if 0 not in region.shape]
    for crowd in _runs({name: regions[name].bounds() for name in filled}):
        if any(name in written for name in crowd):
            for group in _untangled(crowd, regions):
                for target in (name for name in group if name in written):
                    for name in group:
                        if name != target and overlaps(regions[name], regions[target]):
                            yield name, target


def refuse_shared(written: Mapping[str, Region]) -> None:
    for pair in overlapping(written, written) if len(written) > 1 else ():
        first, second = (name for name in written if name in pair)
        raise ValueError(f"'{first}' and '{second}' are both written, but they overlap")


def _runs(bounds: Mapping[str, tuple[int, int]]) -> list[list[str]]:
    """The groups of several whose intervals meet, directly or through others."""
    runs: list[list[str]] = []
    end = 0
    for name in sorted(bounds, key=bounds.__getitem__):
        low, high = bounds[name]
        if not runs or low >= end:
            runs.append([])
        runs[-1].append(name)
        end = max(end, high)
    return [run for run in runs if len(run) > 1]


def _untangled(crowd: list[str], regions: Mapping[str, Region]) -> list[list[str]]:
    """Columns of one array interleave, but they come apart when addresses are taken modulo one of
    its strides.
    """
    first, groups = regions[crowd[0]], [crowd]
    periods = {abs(step) for size, step in zip(first.shape, first.strides, strict=True) if size > 1}
    for period in sorted(periods - {0}, reverse=True):
        groups = [part for group in groups for part in _folded(group, regions, period)]
    return groups


def _folded(group: Sequence[str], regions: Mapping[str, Region], period: int) -> list[list[str]]:
    origin = min(regions[name].bounds()[0] for name in group)
    bounds = {}
    for name in group:
        region = regions[name]
        strides = tuple(step if step % period else 0 for step in region.strides)
        low, high = region._replace(strides=strides).bounds()
        start = (low - origin) % period
        if start + high - low > period:
            return [list(group)]
        bounds[name] = start, start + high - low
    return _runs(bounds)
