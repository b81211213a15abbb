"""What `kgen explain` says of an algorithm stage."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from kgen.bench.traffic import by_buffer
from kgen.cli.explain_text import checks, grid, repeats, size, table
from kgen.manifest import Port
from kgen.runtime.arrays import Abstract
from kgen.runtime.backends import choose
from kgen.runtime.backends.base import H100, Target
from kgen.runtime.backends.device import Device
from kgen.runtime.planning import CallPlan
from kgen.runtime.steps import Step


def device_of(matters: bool) -> tuple[str, Target]:
    """The card for which methods are chosen: this machine's first, if it has one."""
    if matters and choose.has_gpu():
        device = Device(0)
        return device.card, device.target
    return "an H100, since there is no GPU here", H100


def describe_method(
    plan: CallPlan, steps: Sequence[Step], buffers: Mapping[str, Abstract], title: str, card: str
) -> Iterator[str]:
    """`steps` are the launches of one stage."""
    first = steps[0]
    stage, method, values = first.stage, first.launch.method, first.launch.values
    assert method is not None
    yield f"{title}: {method.name}" + " (a slow path)" * method.is_slow

    def moved(*operands: str) -> int:
        return sum(by_buffer(plan, first, operands, buffers).values())

    groups = (
        f"{group.name} = {values[group.name].count:,}"
        + f" ({', '.join(group.axes)})" * (group.axes != (group.name,))
        for group in stage.groups
        if group.axes
    )
    total = size(moved(*stage.loaded) + moved(*stage.written))
    lines = [
        ("why", method.reason),
        ("device", card),
        (
            "work",
            ", ".join(groups) + f"; {values.get('flops', 0):,} operations" * ("flops" in values),
        ),
        ("repeats", repeats(plan, first)),
    ]
    for step in steps:
        lines += [("code", step.launch.instantiation), ("grid", grid(step.launch))]
    lines += [("checks", checks(first)), ("memory", f"{total} moved, if each element moves once")]
    yield from table([line for line in lines if line[1]], "  ")

    mapped = {use.place for step in steps for use in step.launch.maps if use.is_used}
    rows = []
    for port in stage.ports:
        for name in port.tensors:
            place, view = stage.tensors.index(name), stage.view_of(name)
            verbs = ["reads"] * (name in stage.loaded) + ["writes"] * (name in stage.written)
            notes = [
                "by the copy engine" if place in mapped else _lie(values["tensors"][place], port),
                "through a fused formula" * (name in stage.loaded and not port.moved),
                f"a view of {view.buffer} along {', '.join(view.mapped)}" * bool(view.mapped),
                f"indexed along {', '.join(view.indexed)}" * bool(view.indexed),
            ]
            amounts = ", ".join(f"{verb} {size(moved(name))}" for verb in verbs)
            rows.append((view.buffer, f"in {port.name}", amounts, "; ".join(filter(None, notes))))
    yield from table(rows, "    ")


def _lie(facts: Any, port: Port) -> str:
    group = max(port.groups, key=lambda name: getattr(facts, name).reach)
    if (reach := getattr(facts, group).reach) > 1:
        return f"aligned runs of {reach * facts.size} bytes along {group}"
    if contiguous := [name for name in port.groups if getattr(facts, name).step == 1]:
        return f"contiguous along {contiguous[0]}"
    moves = any(getattr(facts, name).moves for name in port.groups) or facts.indexed
    return "not contiguous" if moves else "one element for all"
