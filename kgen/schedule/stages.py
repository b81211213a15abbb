"""Cuts a program into stages, each of which is one launch."""

from dataclasses import dataclass

from kgen.errors import SpecError
from kgen.ir.program import Program
from kgen.spec.model import Parameter, Spec, Tensor


@dataclass(frozen=True)
class Stage:
    """The tensors that share one set of axes, and the part of the program that they need."""

    program: Program
    axes: tuple[str, ...]
    order: tuple[int, ...]  # its nodes, arguments first
    tensors: tuple[Tensor, ...]  # those that it touches, in the spec's order
    loaded: tuple[str, ...]
    written: tuple[str, ...]
    scalars: tuple[Parameter, ...]
    sizes: tuple[str, ...]  # the axes whose size it uses
    positions: tuple[str, ...]  # and those whose position it uses


def stages_of(spec: Spec, program: Program) -> list[Stage]:
    groups: dict[frozenset[str], list[Tensor]] = {}
    for tensor in spec.with_role("update", "output"):
        groups.setdefault(frozenset(tensor.axes), []).append(tensor)
    # A value reaches only tensors with all of its axes. So with the most axes first, an update is
    # read by every stage before the one that changes it.
    ordered = sorted(groups.items(), key=lambda group: -len(group[0]))
    stages = [_stage(spec, program, written) for _, written in ordered]
    if spec.template is not None and (len(stages) > 1 or stages[0].positions):
        raise SpecError(
            spec.where,
            "a template is one kernel that sees only its tensors' elements",
            "give every written tensor the same axes, and use no axis as a value",
        )
    return stages


def _stage(spec: Spec, program: Program, written: list[Tensor]) -> Stage:
    order = program.needed_by(program.stores[tensor.name] for tensor in written)

    def used(op: str) -> set[str]:
        return {program.nodes[index].detail for index in order if program.nodes[index].op == op}

    loads, scalars, sizes, positions = map(used, ("load", "scalar", "size", "position"))
    return Stage(
        program=program,
        axes=written[0].axes,
        order=tuple(order),
        tensors=tuple(t for t in spec.tensors if t.name in loads or t in written),
        loaded=tuple(tensor.name for tensor in spec.tensors if tensor.name in loads),
        written=tuple(tensor.name for tensor in written),
        scalars=tuple(scalar for scalar in spec.scalars if scalar.name in scalars),
        sizes=tuple(axis for axis in spec.named_axes if axis in sizes),
        positions=tuple(axis for axis in spec.named_axes if axis in positions),
    )
