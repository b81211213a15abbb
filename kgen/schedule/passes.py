"""Sorts a row stage's reductions into as few passes over the row as it can.

A scan is no pass of its own: each pass that uses it works it out. A top-k is the last pass along
the row, and any that follow are along its ranks.
"""

from dataclasses import dataclass

from kgen.ir.program import Program
from kgen.schedule.stage import Stage


@dataclass(frozen=True)
class Accumulator:
    """What takes one term from each element, and the `reduce` or `topk` nodes that it gives."""

    kind: str  # a reduction's name, or "exponentials", "moments" or "greatest", which give several
    term: int
    is_along_ranks: bool
    results: list[int]


def passes_of(stage: Stage) -> list[list[Accumulator]]:
    nodes = stage.program.nodes
    reductions = [index for index in stage.order if nodes[index].op in ("reduce", "topk")]
    wanted = {i: (*_accumulator(stage.program, i), is_along_ranks(stage, i)) for i in reductions}
    combined = set(wanted.values())
    accumulators: dict[tuple[str, int, bool], Accumulator] = {}
    for index, (kind, term, level) in wanted.items():
        wider = {"max": "exponentials", "mean": "moments"}.get(kind, kind)
        key = (wider if (wider, term, level) in combined else kind), term, level
        accumulators.setdefault(key, Accumulator(*key, [])).results.append(index)

    waits = waits_of(stage, {index: term for index, (_, term, _) in wanted.items()})
    count = max((waits[index] for index in reductions), default=0)
    found = accumulators.values()
    return [[a for a in found if waits[a.results[0]] == n + 1] for n in range(count)]


def is_along_ranks(stage: Stage, index: int) -> bool:
    """Whether a reduction or a scan is over the axis that a top-k makes."""
    return bool(stage.ranked) and stage.program.nodes[index].detail.axes == stage.row[:1]


def waits_of(stage: Stage, terms: dict[int, int]) -> dict[int, int]:
    """How many passes come before each node has a value, given each reduction's term."""
    nodes = stage.program.nodes

    def waiting(least: dict[int, int]) -> dict[int, int]:
        waits: dict[int, int] = {}
        for index in stage.order:
            own = max((waits[arg] for arg in nodes[index].args), default=0)
            if index in terms:
                own = max(waits[terms[index]], least.get(index, 0)) + 1
            waits[index] = own
        return waits

    waits = waiting({})
    topks = [index for index in terms if nodes[index].op == "topk"]
    later = [index for index in terms if is_along_ranks(stage, index)]
    earlier = max((waits[index] for index in terms if index not in topks + later), default=0)
    return waiting(dict.fromkeys(topks, earlier) | dict.fromkeys(later, earlier + bool(topks)))


def _accumulator(program: Program, index: int) -> tuple[str, int]:
    nodes = program.nodes
    node, (term,) = nodes[index], nodes[index].args
    if node.op == "topk":
        return "greatest", term
    kind = node.detail.kind
    if kind == "sum" and nodes[term].op == "exp" and nodes[nodes[term].args[0]].op == "sub":
        value, peak = nodes[nodes[term].args[0]].args
        is_reduced = nodes[peak].op == "reduce" and nodes[peak].args == (value,)
        is_alike = is_reduced and set(nodes[peak].detail.axes) == set(node.detail.axes)
        if is_alike and nodes[peak].detail.kind == "max":
            return "exponentials", value
    return {"logsumexp": "exponentials", "var": "moments"}.get(kind, kind), term
