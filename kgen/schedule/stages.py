"""Cuts a program into stages, each of which is one launch, and puts them in order."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from kgen import limits
from kgen.errors import SpecError
from kgen.ir.movement import NEED_AN_ELEMENT
from kgen.ir.program import CHANGE_AXES, Program
from kgen.manifest import Workspace
from kgen.schedule.column_sums import REASON, ColumnSums, column_sums_of
from kgen.schedule.cutter import Cutter
from kgen.schedule.dots import simplify_dots
from kgen.schedule.order import Overwritten, in_order
from kgen.schedule.repeats import repeat_loops, sheets_are_small
from kgen.schedule.scatter import expand
from kgen.schedule.stage import AlgorithmStage, Stage
from kgen.spec.model import Spec


@dataclass(frozen=True)
class Plan:
    stages: tuple[Stage | AlgorithmStage, ...]
    workspaces: tuple[Workspace, ...]
    nonempty: tuple[tuple[str, tuple[str, ...]], ...]  # as in the manifest
    sizes: tuple[tuple[str, str], ...] = ()  # of the axes that only its workspaces have
    preferred: "Plan | None" = None  # as in the manifest
    when: str = ""  # of one that is preferred


def plan_stages(spec: Spec, program: Program) -> Plan:
    _check_length(spec, program)
    program = simplify_dots(program)
    plan = _plan(spec, repeat_loops(spec, program))
    if small := sheets_are_small(spec, program):
        names = [*(own.name for own in plan.workspaces), *(axis for axis, _ in plan.sizes)]
        large = _plan(spec, repeat_loops(spec, program, True, names), names)
        plan = _either(small, plan, large)
    if spec.template is not None and (len(plan.stages) > 1 or not _is_plain(plan.stages[0])):
        raise SpecError(
            spec.where,
            "a template is one kernel that sees only its tensors' elements",
            "give every written tensor the same axes, and keep the formula pointwise",
        )
    return replace(plan, preferred=_summing_columns(spec, program, plan))


def _summing_columns(spec: Spec, program: Program, ordinary: Plan) -> Plan | None:
    names = [own.name for own in ordinary.workspaces]
    if not ordinary.stages[1:] or (sums := column_sums_of(spec, program, names)) is None:
        return None
    plan = _plan(spec, sums.program, [*names, *sums.buffers], sums)
    if not (stages := tuple(sums.marked(plan.stages))):
        return None
    parts = (
        Workspace(own.name, (own.type.rule, *own.type.members), own.axes, REASON)
        for own in sums.buffers.values()
    )
    sizes = ((sums.parts, sums.size),)
    return Plan(stages, (*plan.workspaces, *parts), plan.nonempty, sizes, when=sums.when)


def _plan(
    spec: Spec, program: Program, taken: Collection[str] = (), sums: ColumnSums | None = None
) -> Plan:
    """`taken` are names that its workspaces must not have."""
    program = expand(program)
    copied: set[str] = set()
    while True:
        cutter = Cutter(spec, program, copied, taken, sums)
        try:
            stages = in_order(cutter.drafts)
            break
        except Overwritten as conflict:
            copied.add(conflict.update)
    reductions = (node.detail for node in cutter.needed_nodes if node.op == "reduce")
    nonempty = dict.fromkeys((r.kind, r.axes) for r in reductions if r.kind in NEED_AN_ELEMENT)
    sizes = tuple((loop.parity, "2") for loop in cutter.loops.values())
    return Plan(tuple(stages), tuple(cutter.workspaces.described), tuple(nonempty), sizes)


def _either(test: str, first: Plan, second: Plan) -> Plan:
    """The call's sizes choose between two plans. The other's states then take no room."""
    sides = ((test, first), (f"not ({test})", second))
    return Plan(
        tuple(replace(stage, when=when) for when, plan in sides for stage in plan.stages),
        first.workspaces + second.workspaces,
        first.nonempty,
        tuple((axis, f"{size} if {when} else 0") for when, p in sides for axis, size in p.sizes),
    )


def _check_length(spec: Spec, program: Program) -> None:
    depths: list[int] = []
    for node in program.nodes:
        depths.append(max((depths[arg] for arg in node.args), default=0) + (node.op in CHANGE_AXES))
    if max(depths) > limits.MOVEMENT_DEPTH:
        raise SpecError(
            spec.where,
            f"more than {limits.MOVEMENT_DEPTH} reductions, .at, .put, concat or split each use "
            "the result of the one before",
            "split it into several ops",
        )


def _is_plain(stage: Stage | AlgorithmStage) -> bool:
    if isinstance(stage, AlgorithmStage):
        return False
    is_moved = any(operand.view.mapped or operand.is_list for operand in stage.tensors)
    return not (is_moved or stage.positions or stage.is_indexed)
