"""Reductions over different axes of the same tensor, which one kernel finds in one reading."""

from collections.abc import Collection, Sequence

from kgen.ir.program import CHANGE_AXES, Node, Program, pointwise_sources
from kgen.manifest import Listed, Method, Run
from kgen.schedule import sheets
from kgen.schedule.outline import Group, Outline, PortOutline
from kgen.schedule.schedule import MethodSchedule
from kgen.schedule.stage import AlgorithmStage
from kgen.spec.model import Spec

_MOST_MEMBERS = 8
_KEPT = {"per_row": ("rows",), "per_column": ("columns",), "whole": ()}


def candidates(program: Program, needed: Sequence[int]) -> set[int]:
    """The reductions of whole tensors, but for those whose rows are needed again afterwards."""
    nodes = program.nodes
    found = [index for index in needed if nodes[index].op == "reduce"]
    if len({frozenset(nodes[index].detail.axes) for index in found}) < 2:
        return set()
    reads = {index: _whole_loads(program, index) for index in found}
    chosen = {
        i for i in found if reads[i] and not (_is_ranked(nodes[i]) and nodes[i].detail.axes[1:])
    }
    near: dict[int, set[int]] = {}  # the loads and reductions that each node is a formula of
    for index in needed:
        near[index] = {index} if nodes[index].op in ("load", "reduce") else set()
        if nodes[index].op not in CHANGE_AXES:
            near[index] = near[index].union(*(near[arg] for arg in nodes[index].args))
            chosen -= {own for own in near[index] & chosen if reads[own] & near[index]}
    return chosen


def _is_ranked(node: Node) -> bool:
    return bool(node.detail.kind.startswith("arg"))


def _whole_loads(program: Program, reduction: int) -> set[int]:
    nodes, (term,) = program.nodes, program.nodes[reduction].args
    sources = pointwise_sources(program, [term])
    return {i for i in sources if nodes[i].op == "load" and nodes[i].axes == nodes[term].axes}


def is_crossed(program: Program, members: Collection[int]) -> bool:
    return len({frozenset(program.nodes[index].detail.axes) for index in members}) > 1


def shares(program: Program, members: Sequence[int], other: int) -> bool:
    nodes = [program.nodes[index] for index in (*members, other)]
    sides = sheets.sides_of(node.detail.axes for node in nodes)
    reads = _whole_loads(program, other)
    return (
        len(members) < _MOST_MEMBERS
        and sides is not None
        and any(reads & _whole_loads(program, member) for member in members)
    )


def outline(spec: Spec, program: Program, members: Sequence[int]) -> Outline:
    nodes = [program.nodes[index] for index in members]
    sides = sheets.sides_of(node.detail.axes for node in nodes) or []
    axes = program.nodes[nodes[0].args[0]].axes
    batch, rows, columns = sheets.as_rows_and_columns(spec, axes, [*sides, ()][:2])
    ranked = {node.detail.axes for node in nodes if _is_ranked(node)}
    groups = (
        Group("batch", batch, leads=("terms",)),
        Group("rows", rows, is_ordered=rows in ranked, is_needed=False, leads=("terms",)),
        Group("columns", columns, is_ordered=columns in ranked, is_needed=False, leads=("terms",)),
    )
    terms = tuple(node.args[0] for node in nodes)
    ports = [PortOutline("terms", ("batch", "rows", "columns"), hands=terms)]
    for name, kept in _KEPT.items():
        own = {axis for group in groups if group.name in ("batch", *kept) for axis in group.axes}
        if given := tuple(index for index in members if program.nodes[index].axes == own):
            ports.append(PortOutline(name, ("batch", *kept), given))
    return Outline(groups, tuple(ports))


_PARTS = ("along_rows", "along_columns")
# The results that have several parts, each kind by the bytes of its accumulators.
_PARTIALS = {
    "per_row": ("batch.count * rows.count", "along_columns"),
    "per_column": ("batch.count * columns.count", "along_rows"),
    "whole": ("batch.count", "along_rows * along_columns"),
}
_SCRATCH = " + ".join(
    f"({results} * {parts} * {name}_bytes if {parts} > 1 else 0)"
    for name, (results, parts) in _PARTIALS.items()
)
# As `Tally::merge_parts` counts them.
_MERGING_THREADS = " + ".join(
    f"(round_up({results} * (32 if {parts} > 32 and {results} < 2048"
    f" else 4 if {parts} > 4 else 1), 32) if {name}_bytes and {parts} > 1 else 0)"
    for name, (results, parts) in _PARTIALS.items()
)

TABLE = (
    Method(
        name="strips",
        guard="True",
        let={
            **sheets.turning("terms"),
            "fast_items": "4 if fast <= 4 or distinct > 4 else 8",
            "slow_items": "4",
            "fast_vec": "minimum(fast_run, fast_items)",
            "slow_vec": "minimum(slow_run, 4)",
            "width": "1 if fast <= fast_items else 4 if fast <= 4 * fast_items"
            " else 16 if fast <= 16 * fast_items else 32",
            "height": "1 if slow <= 8 else (32 if slow * width <= 512 else 256) // width",
            **sheets.GEOMETRY,
            "across": "maximum(ceil_divide(fast, width * fast_items), 1)",
            "sheets_down": "maximum(ceil_divide(slow, height * slow_items), 1)",
            "all_sheets": "batch.count * across * sheets_down * height * width // 256",
            "most_blocks": "32 * multiprocessors",
            # Enough blocks to fill the GPU, and no sum of so many terms that its rounding shows.
            "sheets": "minimum(sheets_down, clamp(power_of_two(all_sheets // most_blocks), 4, 64))",
            "down": "ceil_divide(sheets_down, sheets)",
            "exact": "sheets_down % sheets == 0 and slow * fast > 0"
            " and slow % (height * slow_items) == 0 and fast % (width * fast_items) == 0",
            "along_rows": "across if turned else down",
            "along_columns": "down if turned else across",
            "teams": "batch.count * across * down",
            "blocks": sheets.BLOCKS,
        },
        runs=(
            Run("strips", sheets.PLAN, integers=(*_PARTS, "sheets")),
            Run("merge", "", f"ceil_divide({_MERGING_THREADS}, 128)", "128", integers=_PARTS),
        ),
        scratch=_SCRATCH,
        listed=tuple(
            Listed(
                {
                    "turned": "0",
                    "fast_items": "4",
                    "fast_vec": "1",
                    "slow_vec": "1",
                    "exact": "0",
                    **threads,
                },
                guard,
            )
            for threads, guard in (
                ({"width": "4", "height": "8"}, "fast <= 32"),
                ({"width": "32", "height": "8"}, "True"),
            )
        ),
        reason="its reductions are over different axes of one tensor, which it reads once",
    ),
)


def schedule_of(spec: Spec, stage: AlgorithmStage) -> MethodSchedule:
    nodes = stage.program.nodes
    tallies: dict[str, list[str]] = {}
    settings: dict[str, int | str] = {"distinct": len({nodes[i].args for i in stage.members})}
    for name in _KEPT:
        given = port.outline.given if (port := stage.port(name)) else ()
        kinds = {stage.members.index(index): nodes[index].detail.kind for index in given}
        tallies[name] = [f"Of<{term}, Kind::{kind}>" for term, kind in kinds.items()]
        settings[f"{name}_bytes"] = sum(32 if kind == "var" else 16 for kind in kinds.values())
    return MethodSchedule(
        "crossed", TABLE, ("crossed.cu.j2",), ("crossed.cuh",), settings, {"tallies": tallies}
    )
