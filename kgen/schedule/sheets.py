"""What the stages share whose threads hold a sheet of rows and columns: see `kg/sheet.cuh`."""

from collections.abc import Collection, Iterable

from kgen.spec.model import Spec

Axes = tuple[str, ...]


def sides_of(reduced: Iterable[Collection[str]]) -> list[frozenset[str]] | None:
    """At most two sets of axes, such that each reduction is over one or both; None if none do."""
    distinct = sorted({frozenset(axes) for axes in reduced}, key=lambda a: (len(a), sorted(a)))
    if len(distinct) < 2:
        return distinct
    first, second = distinct[0], distinct[1] - distinct[0]
    return [first, second] if set(distinct) <= {first, second, first | second} else None


def as_rows_and_columns(
    spec: Spec, axes: Collection[str], sides: Iterable[Collection[str]]
) -> tuple[Axes, Axes, Axes]:
    """The batch, the rows and the columns, which have the axis that is declared later."""
    order = spec.in_order(axes)
    found = [tuple(axis for axis in order if axis in side) for side in sides]
    rows, columns = sorted(found, key=lambda side: order.index(side[-1]) if side else -1)
    return tuple(axis for axis in order if axis not in rows + columns), rows, columns


def turning(port: str) -> dict[str, str]:
    """Names the sides by how the port's main operand lies; with no port, columns are fast."""
    steps = f"0 < abs({port}.rows.step) < abs({port}.columns.step)"
    return {
        # Teams are counted in an index, and may be as many as the elements.
        "index_bits": "64 if batch.count * rows.count * columns.count > 127 << 24 else index_bits",
        "turned": f"{steps} or columns.count == 1 and rows.count > 1" if port else "0",
        "slow": "columns.count if turned else rows.count",
        "fast": "rows.count if turned else columns.count",
        "slow_run": "gcd(columns.vec if turned else rows.vec, slow)",
        "fast_run": "gcd(rows.vec if turned else columns.vec, fast)",
    }


# Given `height` and `width` in threads, and each side's `items`.
GEOMETRY = {
    "tile_rows": "width * fast_items if turned else height * slow_items",
    "tile_columns": "height * slow_items if turned else width * fast_items",
    "threads": "height * width if height * width > 32 else 128",
}
BLOCKS = "ceil_divide(teams * height * width, threads)"
PLAN = (
    "kg::sheet::Plan<kg::sheet::Spread<{height}, {slow_items}, {slow_vec}>,"
    " kg::sheet::Spread<{width}, {fast_items}, {fast_vec}>, {turned}, {exact}>"
)
