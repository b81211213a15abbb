"""Orders stages so that every read of an update sees it as it was before the call."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from kgen.manifest import View
from kgen.schedule.access import Pointer
from kgen.schedule.reductions import ALONG_ROWS
from kgen.schedule.stage import AlgorithmStage, Stage


@dataclass(frozen=True, eq=False)
class Draft:
    """A stage; or, while they are put in order, all those of one loop."""

    stages: Sequence[Stage | AlgorithmStage]
    pointers: Sequence[Pointer]

    @cached_property
    def writes(self) -> set[str]:
        return {pointer.buffer.name for pointer in self.pointers if pointer.is_written}

    @cached_property
    def reads_old(self) -> set[str]:
        return {pointer.buffer.name for pointer in self.pointers if pointer.buffer.is_old}

    @cached_property
    def builds_on(self) -> set[str]:
        """The buffers that it must find as earlier stages leave them."""
        return self.writes | {p.buffer.name for p in self.pointers if not p.buffer.is_old}


class Overwritten(Exception):
    """No order will do, unless this update is first copied."""

    def __init__(self, update: str) -> None:
        self.update = update


def in_order(drafts: Sequence[Draft]) -> list[Stage | AlgorithmStage]:
    """`drafts` come with each one after those whose results it uses."""
    for draft in drafts:
        (stage,) = draft.stages
        for pointer in draft.pointers:
            # Only the thread that will write an element may read it in the same stage.
            is_lost = pointer.buffer.is_old and pointer.buffer.name in draft.writes
            if is_lost and not pointer.is_written and not _is_in_place(stage, pointer):
                raise Overwritten(pointer.buffer.name)
        if isinstance(stage, Stage):
            _check_row(stage)
    waiting, stages = _with_loops_whole(drafts, 0), list[Stage | AlgorithmStage]()
    while waiting:
        draft = _next(waiting)
        waiting.remove(draft)
        stages += draft.stages
    return stages


def _is_in_place(stage: Stage | AlgorithmStage, pointer: Pointer) -> bool:
    if isinstance(stage, Stage) or not stage.outline.works_in_place:
        return False
    axes = {axis for group in stage.outline.groups if group.name != "time" for axis in group.axes}
    is_whole = pointer.view == View(pointer.buffer.name) and axes.issubset(pointer.buffer.axes)
    return is_whole and not any(port.stage.checks for port in stage.ports)


def _with_loops_whole(drafts: Sequence[Draft], depth: int) -> list[Draft]:
    """A loop takes the place of its last stage, which all that it needs comes before."""
    loops: dict[tuple[tuple[str, str], ...] | Draft, list[Draft]] = {}
    for draft in drafts:
        key = draft.stages[0].repeats[depth : depth + 1] or draft
        loops[key] = [*loops.pop(key, []), draft]
    found = []
    for key, body in loops.items():
        inner = body if isinstance(key, Draft) else _with_loops_whole(body, depth + 1)
        stages = [stage for draft in inner for stage in draft.stages]
        found.append(Draft(stages, [pointer for draft in inner for pointer in draft.pointers]))
    return found


def _check_row(stage: Stage) -> None:
    """One thread writes a row's own element, so the row's other threads must not need it."""
    program = stage.program
    updated = set(stage.per_row) & set(stage.loaded) & set(stage.written)
    shared = [index for index in stage.order if program.nodes[index].op in (*ALONG_ROWS, "check")]
    shared += (program.stores[name] for name in stage.written if name not in stage.per_row)
    for index in program.needed_by(shared) if updated and shared else ():
        if (node := program.nodes[index]).op == "load" and node.detail in updated:
            raise Overwritten(next(t.view.buffer for t in stage.tensors if t.name == node.detail))


def _next(waiting: Sequence[Draft]) -> Draft:
    unwritten: set[str] = set()
    conflicts: list[str] = []
    for draft in waiting:
        if not draft.builds_on & unwritten:
            lost = [
                name
                for other in waiting
                if other is not draft
                for name in other.reads_old & draft.writes
            ]
            if not lost:
                return draft
            conflicts += sorted(lost)
        unwritten |= draft.writes
    raise Overwritten(conflicts[0])
