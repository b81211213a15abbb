"""A loop as one kernel, which holds its state: the outline, and the ways to run it."""

import re
from collections.abc import Sequence

from kgen.dtypes import DTYPES
from kgen.ir.primitives import PRIMITIVES
from kgen.ir.program import Program
from kgen.manifest import Listed, Method, Run
from kgen.schedule import sheets
from kgen.schedule.loop_shapes import LoopShape, shape_of
from kgen.schedule.outline import Group, Outline, PortOutline, pointwise_sources
from kgen.schedule.schedule import MethodSchedule
from kgen.schedule.stage import AlgorithmStage
from kgen.spec.model import Spec


def shares(program: Program, members: Sequence[int], other: int) -> bool:
    return program.nodes[members[0]].args[0] == program.nodes[other].args[0]


def outline(spec: Spec, program: Program, members: Sequence[int]) -> Outline:
    """It is that of the whole loop, whichever of its results are asked for."""
    nodes = program.nodes
    shape = shape_of(spec, program, nodes[members[0]].args[0])
    assert shape is not None, "the host runs any other loop"
    ranked = {
        nodes[i].detail.axes
        for i in shape.inner
        if nodes[i].op == "reduce" and nodes[i].detail.kind.startswith("arg")
    }
    groups = tuple(
        Group(name, axes, name == "time" or axes in ranked, name not in (*shape.whole, "time"))
        for name, axes in shape.groups.items()
    )
    ports: dict[str, PortOutline] = {}

    def add(name: str, level: Sequence[str], **nodes: tuple[int, ...]) -> None:
        stem = re.sub(r"[\W_]+", "_", name, flags=re.ASCII).strip("_")
        names = (stem, *(f"{stem}_{number}" for number in range(2, len(ports) + 2)))
        name = next(name for name in names if name not in ports)
        ports[name] = PortOutline(
            name, ("batch", *level), nodes.get("given", ()), nodes.get("hands", ())
        )

    for index in shape.fetched:
        add(f"read_{name_of(program, index)}", shape.level(nodes[index]), hands=(index,))
    for level in dict.fromkeys(shape.level(nodes[index]) for index in shape.results):
        given = tuple(index for index in shape.results if shape.level(nodes[index]) == level)
        add(f"write_{program.names.get(given[0], 'result')}", level, given=given)
    return Outline(groups, tuple(ports.values()), {"shape": shape}, works_in_place=True)


def name_of(program: Program, index: int) -> str:
    """The author's name for a value, or else that of the first tensor or position in it."""
    nodes = (program.nodes[source] for source in pointwise_sources(program, [index]))
    given = (str(node.detail) for node in nodes if node.op in ("load", "position"))
    node = program.nodes[index]
    if node.op in ("at", "convert") and index not in program.names:
        return name_of(program, node.args[0])
    verb = f"{node.op}_" if node.op in PRIMITIVES else ""
    return program.names.get(index) or verb + next(given, "value")


_RUN = Run("steps", sheets.PLAN + ", {ahead}", integers=("kilobytes",))
_SIDES = {
    "slow_whole": "columns_whole if turned else rows_whole",
    "fast_whole": "rows_whole if turned else columns_whole",
}
_TEAMS = (
    "batch.count * (1 if slow_whole else ceil_divide(slow, height * maximum(slow_items, 1)))"
    " * (1 if fast_whole else ceil_divide(fast, width * maximum(fast_items, 1)))"
)
_UNVECTORED = {"turned": "0", "slow_vec": "1", "fast_vec": "1", "exact": "0", "ahead": "1"}


def _held(lead: str) -> Method:
    """A short loop is bound by memory, and wants wide sheets. A long one is bound by the latency
    of a step, and wants its reductions within a warp.
    """
    let = {
        **sheets.turning(lead),
        **_SIDES,
        "is_long": "time.count >= 16 and streams > 0",
        "most_cells": "maximum(64 // power_of_two(states), 4)",
        # The cells that each thread can have, and still leave enough threads to fill the GPU.
        "plenty": "power_of_two(batch.count * slow * fast // (256 * multiprocessors) + 1)",
        "slow_span": "power_of_two(slow)",
        "fast_span": "power_of_two(fast)",
        "slow_whole_items": "minimum(slow_span, maximum(4 if fast_whole else 8,"
        " slow_span // (32 if is_long and slow_span <= 512 else 64)))",
        "fast_items": "minimum(fast_span, maximum(8 if fast_span > 16 and not slow_whole else 4,"
        " fast_span // 32) if fast_whole"
        " else clamp(plenty // (slow_whole_items if slow_whole else 1), 1, 4))",
        "slow_items": "minimum(slow_span, clamp(plenty // fast_items, 1, maximum(minimum("
        "most_cells, 32) // fast_items, 1))) if not slow_whole"
        " else maximum(slow_whole_items, slow_span * fast_span // fast_items // 512)"
        " if fast_whole else slow_whole_items",
        "whole_height": "slow_span // slow_items",
        "width": "fast_span // fast_items if fast_whole else minimum(fast_span // fast_items,"
        " maximum(32 // whole_height, 1 if is_long else 8) if slow_whole else 32)",
        "height": "whole_height if slow_whole else minimum(whole_height, 32 // width)",
        "slow_vec": "minimum(slow_run, slow_items)",
        "fast_vec": "minimum(fast_run, fast_items)",
        "exact": "slow % (height * slow_items) == 0 and fast % (width * fast_items) == 0",
        "loaded_ahead": "row_streams * (fast_items if turned else slow_items)"
        " + column_streams * (slow_items if turned else fast_items)"
        " + cell_streams * slow_items * fast_items + streams",
        "ahead": "1 if not is_long or loaded_ahead > 48 or weight > 256"
        " else 2 if loaded_ahead > 24 else 4 if loaded_ahead > 6 else 8",
        "kilobytes": "0",
        **sheets.GEOMETRY,
        "teams": _TEAMS,
        "blocks": sheets.BLOCKS,
    }
    return Method(
        name="held",
        guard="slow > 0 and fast > 0 and slow_items * fast_items <= most_cells and threads <= 512"
        " and (not slow_whole or slow <= height * slow_items)"
        " and (not fast_whole or fast <= width * fast_items)",
        let=let,
        runs=(_RUN,),
        scratch="0",
        listed=tuple(
            Listed(
                _UNVECTORED
                | dict(zip(("height", "slow_items", "width", "fast_items"), sizes, strict=True))
            )
            for sizes in (
                (
                    "4 if rows_whole else 1",
                    "4 if rows_whole else 1",
                    "4 if columns_whole else 8",
                    "4 if columns_whole else 1",
                ),
                (
                    "16",
                    "8 if rows_whole else 1",
                    "32 if columns_whole else 8",
                    "4 if columns_whole else 1",
                ),
            )
        ),
        reason="the loop's state stays in registers from its first step to its last",
    )


_SPILLED = Method(
    name="spilled",
    guard="True",
    let={
        **sheets.turning(""),
        **_SIDES,
        **_UNVECTORED,
        "height": "8",
        "width": "32",
        "slow_items": "0",
        "fast_items": "0",
        "threads": "256",
        "down": "ceil_divide(slow, height) if slow_whole else 1",
        "across": "ceil_divide(fast, width) if fast_whole else 1",
        "kilobytes": "ceil_divide("
        "threads * (row_bytes * down + column_bytes * across + cell_bytes * down * across), 1024)",
        "teams": _TEAMS,
        # No more than a gigabyte of scratch memory, unless one block needs it.
        "most_blocks": "clamp((1 << 20) // maximum(kilobytes, 1), 1, 4 * multiprocessors)",
        "blocks": "minimum(teams, most_blocks)",
    },
    runs=(_RUN,),
    scratch="blocks * kilobytes << 10",
    listed=(Listed(),),
    reason="the loop's state is too large for a block's registers, so it waits in memory",
    is_slow=True,
)


def schedule_of(spec: Spec, stage: AlgorithmStage) -> MethodSchedule:
    program, nodes = stage.program, stage.program.nodes
    shape: LoopShape = stage.outline.notes["shape"]
    levels = {"row": ("rows",), "column": ("columns",), "cell": ("rows", "columns")}

    def sides(index: int) -> tuple[str, ...]:
        return tuple(name for name in shape.level(nodes[index]) if name != "time")

    def size(index: int) -> int:
        return max(DTYPES[name].size for name in program.domain.options(nodes[index].type))

    streams = [index for index in shape.fetched if "time" in shape.level(nodes[index])]
    states = [carried for carried, _ in program.states_of(shape.loop)]
    settings: dict[str, int | str] = {
        "rows_whole": int("rows" in shape.whole),
        "columns_whole": int("columns" in shape.whole),
        "states": sum(max(size(index) // 4, 1) for index in states if len(sides(index)) == 2),
        "streams": len(streams),
        "weight": len(shape.inner),
    }
    for name, level in levels.items():
        settings[f"{name}_streams"] = sum(sides(index) == level for index in streams)
        # A state may be held a second time, when another takes its place.
        held = (*shape.fetched, *shape.inner, *states)
        settings[f"{name}_bytes"] = sum(size(index) for index in held if sides(index) == level)
    both = (p.name for p in stage.ports if p.tensors and {"rows", "columns"} <= {*p.outline.groups})
    whole = {0: "single", 1: "".join(shape.whole), 2: "cells"}[len(shape.whole)]
    held = _held(next(both, ""))
    table = (held, _SPILLED) if shape.whole else (held,)
    return MethodSchedule(
        "loop", table, ("loop.cu.j2",), ("loops.cuh",), settings, {"whole": whole}
    )
