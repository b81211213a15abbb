"""The workspaces of a loop that the host runs step by step."""

from dataclasses import dataclass, field, replace

from kgen.ir.program import Program
from kgen.schedule.access import Buffer
from kgen.schedule.loop_shapes import results_of
from kgen.schedule.workspaces import Workspaces

_REASON = (
    "the loop's body is more than pointwise work and reductions along two sides,"
    " so each step is launched by itself"
)


@dataclass
class LoopBuffers:
    """A state has two halves, and each step reads one and writes the other."""

    parity: str  # the axis along which they lie
    starts: dict[int, Buffer] = field(default_factory=dict)  # by carried node
    reads: dict[int, Buffer] = field(default_factory=dict)  # by carried, final and history node
    unwritten: list[tuple[Buffer, int]] = field(default_factory=list)  # by a step, so far


def buffers_of(program: Program, loop: int, workspaces: Workspaces) -> LoopBuffers:
    nodes, detail = program.nodes, program.nodes[loop].detail
    step, found = f"size({detail.counter})", LoopBuffers(f"{detail.counter}_parity")
    results = results_of(program, loop)

    def part(whole: Buffer, axis: str, position: str) -> Buffer:
        axes = tuple(own for own in whole.axes if own != axis)
        return replace(whole, axes=axes, fixed=((axis, position),))

    for carried, following in program.states_of(loop):
        axes = (found.parity, *workspaces.ordered(nodes[carried].axes))
        both = workspaces.add(carried, "", _REASON, axes)
        found.starts[carried] = part(both, found.parity, "0")
        found.reads[carried] = part(both, found.parity, f"{step} % 2")
        found.unwritten.append((part(both, found.parity, f"({step} + 1) % 2"), following))
        for final in (i for i in results if nodes[i].op == "final" and nodes[i].args[1] == carried):
            found.reads[final] = part(both, found.parity, f"size({detail.axis}) % 2")
    for history in (index for index in results if nodes[index].op == "history"):
        axes = (detail.axis, *workspaces.ordered(nodes[history].axes - {detail.axis}))
        whole = found.reads[history] = workspaces.add(history, "", _REASON, axes)
        found.unwritten.append((part(whole, detail.axis, step), nodes[history].args[1]))
    return found
