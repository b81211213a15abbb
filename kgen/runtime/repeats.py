"""Loops that the host runs, by planning their stages again for each step."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, replace
from itertools import groupby

from kgen import hostexpr
from kgen.manifest import Range, Stage, Value
from kgen.runtime.steps import Pointer, Step


def in_turn(
    stages: Sequence[Stage], known: Mapping[str, Value], counters: Mapping[str, int] = {}
) -> Iterator[tuple[Stage, dict[str, int]]]:
    """Each time that a stage runs, with its loops' counters as expressions look them up."""
    depth = len(counters)
    for loop, members in groupby(stages, lambda stage: stage.repeats[depth : depth + 1]):
        body = list(members)
        if not loop:
            yield from ((stage, dict(counters)) for stage in body)
        for counter, count in loop:
            for step in range(hostexpr.evaluate(count, known)):
                yield from in_turn(body, known, {**counters, hostexpr.size_key(counter): step})


def at_counters(step: Step, counters: Mapping[str, int]) -> Step:
    """With numbers in place of counters, in all that a later call works out for itself."""
    if not counters:
        return step
    stage = step.stage

    def fixed(text: str) -> str:
        for (counter, _), number in zip(stage.repeats, counters.values(), strict=True):
            text = text.replace(f"size({counter})", str(number))
        return text

    values = tuple((fixed(text), type_name) for text, type_name in stage.values)
    ranges = tuple(Range(used.axis, *map(fixed, astuple(used)[1:])) for used in stage.ranges)
    return replace(
        step,
        stage=replace(stage, values=values, ranges=ranges),
        pointers={
            name: Pointer(buffer, fixed(offset) if isinstance(offset, str) else offset)
            for name, (buffer, offset) in step.pointers.items()
        },
        assumes=tuple(map(fixed, step.assumes)),
        counters=tuple(counters.values()),
    )
