"""What `kgen explain` says alike of every kind of kernel."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kgen.runtime.dispatch import Launch
    from kgen.runtime.planning import CallPlan
    from kgen.runtime.steps import Step


def grid(launch: "Launch") -> str:
    shape = launch.shape
    shared = f", each with {size(shape.shared_bytes)} of shared memory" * bool(shape.shared_bytes)
    return f"{shape.blocks:,} blocks of {shape.threads} threads{shared}"


def checks(step: "Step") -> str:
    places = {
        "on the host, before any launch": dict.fromkeys(used.axis for used in step.stage.ranges),
        "in the kernel": dict.fromkeys(step.stage.checks),
    }
    return "; ".join(f"{', '.join(axes)} {place}" for place, axes in places.items() if axes)


def repeats(plan: "CallPlan", step: "Step") -> str:
    last = next(own for own in reversed(plan.steps) if own.stage.repeats == step.stage.repeats)
    counts = " x ".join(f"{counter + 1:,}" for counter in last.counters)
    return counts and f"{counts} times, in a loop that the host runs (a slow path)"


def size(count: int) -> str:
    for unit, each in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if count >= each:
            return f"{count / each:,.1f} {unit}"
    return f"{count} B"


def table(rows: Sequence[Sequence[str]], indent: str) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [(indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]
