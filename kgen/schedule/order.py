"""Orders stages so that every read of an update sees it as it was before the call."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from kgen.schedule.access import Pointer
from kgen.schedule.reductions import ALONG_ROWS
from kgen.schedule.stage import AlgorithmStage, Stage


@dataclass(frozen=True, eq=False)
class Draft:
    stage: Stage | AlgorithmStage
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
        for pointer in draft.pointers:
            # Only the thread that will write an element may read it in the same stage.
            if (
                pointer.buffer.is_old
                and not pointer.is_written
                and pointer.buffer.name in draft.writes
            ):
                raise Overwritten(pointer.buffer.name)
        if isinstance(draft.stage, Stage):
            _check_row(draft.stage)
    waiting, stages = list(drafts), []
    while waiting:
        draft = _next(waiting)
        waiting.remove(draft)
        stages.append(draft.stage)
    return stages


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
