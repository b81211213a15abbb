"""Sorts a row stage's reductions into as few passes over the row as it can."""

from dataclasses import dataclass

from kgen.ir.program import Program
from kgen.schedule.stage import Stage


@dataclass(frozen=True)
class Accumulator:
    """What takes one term from each element, and the `reduce` nodes that it gives."""

    kind: str  # a reduction's name, or "exponentials" or "moments", which give several
    term: int
    results: list[int]


def passes_of(stage: Stage) -> list[list[Accumulator]]:
    program = stage.program
    reductions = [index for index in stage.order if program.nodes[index].op == "reduce"]
    wanted = {index: _accumulator(program, index) for index in reductions}
    combined = set(wanted.values())
    accumulators: dict[tuple[str, int], Accumulator] = {}
    for index, (kind, term) in wanted.items():
        wider = {"max": "exponentials", "mean": "moments"}.get(kind, kind)
        key = (wider if (wider, term) in combined else kind), term
        accumulators.setdefault(key, Accumulator(*key, [])).results.append(index)

    waits = waits_of(stage, {index: term for index, (_, term) in wanted.items()})
    count = max((waits[index] for index in reductions), default=0)
    return [[a for a in accumulators.values() if waits[a.term] == n] for n in range(count)]


def waits_of(stage: Stage, terms: dict[int, int]) -> dict[int, int]:
    """How many passes come before each node has a value, given each reduction's term."""
    waits: dict[int, int] = {}
    for index in stage.order:
        args = stage.program.nodes[index].args
        own = max((waits[arg] for arg in args), default=0)
        waits[index] = waits[terms[index]] + 1 if index in terms else own
    return waits


def _accumulator(program: Program, index: int) -> tuple[str, int]:
    nodes = program.nodes
    kind, (term,) = nodes[index].detail.kind, nodes[index].args
    if kind == "sum" and nodes[term].op == "exp" and nodes[nodes[term].args[0]].op == "sub":
        value, peak = nodes[nodes[term].args[0]].args
        is_reduced = nodes[peak].op == "reduce" and nodes[peak].args == (value,)
        if is_reduced and nodes[peak].detail.kind == "max":
            return "exponentials", value
    return {"logsumexp": "exponentials", "var": "moments"}.get(kind, kind), term
