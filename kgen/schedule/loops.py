"""A loop as one kernel, which holds its state: its outline and its settings."""

import re
from collections.abc import Sequence

from kgen.dtypes import DTYPES
from kgen.ir.primitives import PRIMITIVES
from kgen.ir.program import Program, pointwise_sources
from kgen.schedule import loop_methods
from kgen.schedule.loop_shapes import LoopShape, shape_of
from kgen.schedule.outline import Group, Outline, PortOutline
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

    def add(
        name: str, level: Sequence[str], given: tuple[int, ...] = (), hands: tuple[int, ...] = ()
    ) -> None:
        stem = re.sub(r"[\W_]+", "_", name, flags=re.ASCII).strip("_")
        names = (stem, *(f"{stem}_{number}" for number in range(2, len(ports) + 2)))
        name = next(name for name in names if name not in ports)
        ports[name] = PortOutline(name, ("batch", *level), given, hands)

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
    first = loop_methods.held(next(both, ""))
    table = (first, loop_methods.SPILLED) if shape.whole else (first,)
    return MethodSchedule(
        "loop", table, ("loop.cu.j2",), ("loops.cuh",), settings, {"whole": whole}
    )
