"""The bytes that a call reads and writes. An element that is used again counts once."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import groupby
from math import prod
from typing import Any

from kgen import hostexpr
from kgen.manifest import GROUP
from kgen.runtime.arrays import Abstract
from kgen.runtime.planning import CallPlan
from kgen.runtime.steps import Step


def buffers_of(call: Mapping[str, Any], plan: CallPlan) -> dict[str, Abstract]:
    """A list counts as one row of all its elements."""
    arrays = arrays_of(call, plan)
    for name, names in plan.lists.items():
        if pieces := [arrays.pop(piece) for piece in names]:
            count = sum(_held(piece) // piece.itemsize for piece in pieces)
            arrays[name] = Abstract([count], pieces[0].dtype_name)
    return {**arrays, **plan.workspaces}


def arrays_of(call: Mapping[str, Any], plan: CallPlan) -> dict[str, Abstract]:
    """Those that are passed, then the outputs, with lists piece by piece."""
    passed = {name: value for name, value in call.items() if isinstance(value, Abstract)}
    for name in plan.lists.keys() & call.keys():
        passed |= zip(plan.lists[name], call[name], strict=True)
    return {**passed, **plan.outputs}


def bytes_moved(call: Mapping[str, Any], plan: CallPlan) -> int:
    """What any kernels would have to move, so without workspaces and second passes."""
    buffers = buffers_of(call, plan)
    read, written = Counter[str](), Counter[str]()
    for step, *_ in by_stage(plan):
        read.update(by_buffer(plan, step, step.stage.loaded, buffers))
        written.update(by_buffer(plan, step, step.stage.written, buffers))
    return sum(
        min(counts[tensor.name], _held(buffers[tensor.name]))
        for tensor in plan.unit.manifest.tensors
        for counts in ([written] if tensor.role == "output" else [read, written])
        if tensor.name in counts
    )


def by_stage(plan: CallPlan) -> list[list[Step]]:
    """The steps, with those together that are one run of an algorithm."""

    def run_of(step: Step) -> object:
        return id(step.operands) if step.launch.method else id(step)

    return [list(steps) for _, steps in groupby(plan.steps, run_of)]


def flops(plan: CallPlan) -> int:
    """As each algorithm's method counts them; the pointwise work around it is left out."""
    return sum(int(first.launch.values.get("flops", 0)) for first, *_ in by_stage(plan))


def by_buffer(
    plan: CallPlan, step: Step, operands: Iterable[str], buffers: Mapping[str, Abstract]
) -> dict[str, int]:
    """Where indices decide, this is the most: that of indices which are all different."""
    totals = Counter[str]()
    for name in operands:
        totals[step.pointers[name].buffer] += step.operands[name].size * _elements(plan, step, name)
    return {name: min(total, _held(buffers[name])) for name, total in totals.items()}


def _held(array: Abstract) -> int:
    return min(array.nbytes, array.span)


def _elements(plan: CallPlan, step: Step, name: str) -> int:
    def size(axes: Iterable[str]) -> int:
        return prod(int(plan.known[hostexpr.size_key(axis)]) for axis in axes)

    strides = step.operands[name].strides
    own = prod(extent for extent, stride in zip(step.extents, strides, strict=True) if stride)
    if step.stage.tensors.index(name) in step.stage.settings.get("summed", ()):
        return own * int(step.launch.values["teams"])
    if not (indexed := step.stage.view_of(name).indexed):
        return own
    places = prod(step.extents[dim] for dim in _moving(step, name))
    return min(own * size(indexed), places * size(step.stage.loops))


def _moving(step: Step, name: str) -> set[int]:
    """The dimensions of the work along which an operand, or a position, changes."""
    if name not in step.operands:
        axes = step.stage.axes
        after_group = GROUP in axes[: axes.index(name)]
        return {axes.index(name) + (len(step.extents) - len(axes)) * after_group}
    view = step.stage.view_of(name)
    own = {dim for dim, stride in enumerate(step.operands[name].strides) if stride}
    sources = {*view.depends, view.slides} - {name, "", GROUP}
    return own.union(*(_moving(step, source) for source in sources))
