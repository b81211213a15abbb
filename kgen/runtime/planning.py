"""Checks a call and chooses its launches, from shapes, strides, dtypes and alignment alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import prod
from typing import Any

from kgen import hostexpr
from kgen.dtypes import DTYPES
from kgen.manifest import Form, Manifest, Stage, Value
from kgen.runtime import layouts, overlap
from kgen.runtime.arguments import Options, check_range, convert
from kgen.runtime.arrays import Abstract
from kgen.runtime.backends.base import Source
from kgen.runtime.dispatch import Launch, plan_launch
from kgen.runtime.facts import Operand
from kgen.runtime.shapes import Space, check_rank, solve_space
from kgen.runtime.unit import Unit
from kgen.runtime.variables import resolve, solve_dtypes
from kgen.signature import takes_axis


@dataclass(frozen=True)
class Step:
    stage: Stage
    launch: Launch
    extents: tuple[int, ...]
    operands: Mapping[str, Operand]


@dataclass(frozen=True, eq=False)
class CallPlan:
    unit: Unit
    form: Form
    source: Source  # with the call's constants
    dtypes: Mapping[str, str]  # of each type variable
    sizes: Mapping[str, int]  # of each named axis
    outputs: Mapping[str, Abstract]  # as passed, or as they will be allocated
    steps: tuple[Step, ...]  # without the stages that have nothing to do
    known: Mapping[str, Value]  # constants, sizes and dimensions, for host expressions

    @property
    def launches(self) -> tuple[Launch, ...]:
        return tuple(step.launch for step in self.steps)

    def values(self, scalars: Mapping[str, Value]) -> list[tuple[Any, ...]]:
        """Checks the scalars, and gives what each step's kernel takes after its pointers."""
        known = {**self.known, **_typed(self.unit.manifest, scalars, self.dtypes)}
        _check_values(self.form, self.dtypes, known)
        return [
            tuple(
                known[text] if text in known else hostexpr.evaluate(text, known)
                for text, _ in step.stage.values
            )
            for step in self.steps
        ]

    def hazards(self) -> list[tuple[str, str, bool]]:
        """Each input and written tensor that must not overlap, and whether they may coincide."""
        inputs = {t.name for t in self.unit.manifest.tensors if t.role == "input"}
        pairs = []
        for index, step in enumerate(self.steps):
            later = {name for other in self.steps[index + 1 :] for name in other.stage.loaded}
            for read in sorted(inputs & (later | set(step.stage.loaded))):
                for written in step.stage.written:
                    in_step = read not in later and _same_walk(step, read, written)
                    pairs.append((read, written, in_step))
        return pairs


def _same_walk(step: Step, first: str, second: str) -> bool:
    a, b = step.operands[first], step.operands[second]
    strides = zip(step.extents, a.strides, b.strides, strict=True)
    return a.size == b.size and all(extent == 1 or p == q for extent, p, q in strides)


def plan_call(
    unit: Unit,
    passed: Mapping[str, Abstract],
    scalars: Mapping[str, Value],
    constants: Mapping[str, Value],
    options: Options,
) -> CallPlan:
    manifest = unit.manifest
    dtypes = solve_dtypes(manifest, passed, options)
    constants = _typed(manifest, constants, dtypes)
    values = {**constants, **_typed(manifest, scalars, dtypes)}
    given = {tensor.name for tensor in manifest.tensors if tensor.optional} & set(passed)
    form = unit.form(given, constants, dtypes)

    order = layouts.axis_order(manifest, passed, options.axis)
    views = _as_declared(manifest, passed, order, options)
    space = solve_space(manifest, form, views, values, _asked_shape(manifest, views, options))
    _check_values(form, dtypes, {**values, **space.known})
    _check_bitcasts(form, dtypes)

    outputs = {}
    for tensor in manifest.tensors:
        name = tensor.name
        if tensor.role != "input" and name in passed:
            overlap.refuse_self_overlap(name, passed[name].region)
        if tensor.role != "output":
            continue
        if name in passed:
            outputs[name] = passed[name]
            continue
        shape, dtype = space.shape_of(tensor), dtypes.get(tensor.dtype, tensor.dtype)
        if order and takes_axis(tensor) and len(shape) == len(order):
            outputs[name] = Abstract([shape[order.index(i)] for i in range(len(order))], dtype)
            views[name] = layouts.permuted(outputs[name], order)
        else:
            strides = layouts.output_strides(manifest, tensor, shape, views)
            outputs[name] = views[name] = Abstract(shape, dtype, strides)
        if manifest.layout:
            pinned = layouts.pinned_shape(manifest.layout, views, None)
            layouts.check_pinned(manifest.layout, pinned, tensor, views[name])

    steps = (_step(manifest, stage, dtypes, space, views) for stage in form.stages)
    return CallPlan(
        unit=unit,
        form=form,
        source=unit.source_for(constants),
        dtypes=dtypes,
        sizes=space.sizes,
        outputs=outputs,
        steps=tuple(step for step in steps if step),
        known={**constants, **space.known},
    )


def _as_declared(
    manifest: Manifest, passed: Mapping[str, Abstract], order: list[int] | None, options: Options
) -> dict[str, Abstract]:
    """The views with their dimensions as the spec declares them."""
    views = {}
    if manifest.layout and order and order != sorted(order):
        raise ValueError(f"axis is {options.axis}, but the spec's layout pins the last")
    for tensor in manifest.tensors:
        if (view := passed.get(tensor.name)) is None:
            continue
        if manifest.layout:
            pinned = layouts.pinned_shape(manifest.layout, passed, options.shape)
            view = layouts.check_pinned(manifest.layout, pinned, tensor, view)
        check_rank(tensor, view)
        if order and takes_axis(tensor):
            if tensor.role != "input" and len(view.shape) != len(order):
                cause = f"has shape {view.shape}, but must have rank {len(order)}"
                raise ValueError(f"the {tensor.role} '{tensor.name}' {cause}")
            view = layouts.permuted(view, order)
        views[tensor.name] = view
    return views


def _asked_shape(
    manifest: Manifest, views: Mapping[str, Abstract], options: Options
) -> tuple[int, ...] | None:
    layout = manifest.layout
    if layout and options.shape is None and not views and None not in layout.shape:
        dims = manifest.tensors[0].dims
        if ("...",) in dims:
            first = dims.index(("...",))
            shape = layouts.pinned_shape(layout, views, None)
            return shape[first : first + len(shape) - len(dims) + 1]
    return options.shape


def _typed(
    manifest: Manifest, values: Mapping[str, Value], dtypes: Mapping[str, str]
) -> dict[str, Value]:
    typed = dict(values)
    for p in manifest.scalars + manifest.constants:
        if p.type in dtypes and p.name in values:
            typed[p.name] = convert(p.name, values[p.name], dtypes[p.type])
    return typed


def _check_values(form: Form, dtypes: Mapping[str, str], known: Mapping[str, Value]) -> None:
    for text in form.conditions:
        if not hostexpr.evaluate(text, known):
            raise ValueError(f"the spec requires {text}, but {hostexpr.describe(text, known)}")
    for text, rule in form.fits:
        if DTYPES[dtype := resolve(rule, dtypes)].kind == "int":
            check_range(f"'{text}'", hostexpr.evaluate(text, known), dtype)


def _check_bitcasts(form: Form, dtypes: Mapping[str, str]) -> None:
    for sides in form.same_size:
        source, target = (DTYPES[resolve(rule, dtypes)] for rule in sides)
        if source.size != target.size:
            raise TypeError(
                f"the formula bitcasts between {source.name} and {target.name}, which take "
                f"{source.size} and {target.size} bytes"
            )


def _step(
    manifest: Manifest,
    stage: Stage,
    dtypes: Mapping[str, str],
    space: Space,
    views: Mapping[str, Abstract],
) -> Step | None:
    extents = space.extents(stage.axes)
    if prod(extents) == 0:
        return None
    tensors = {tensor.name: tensor for tensor in manifest.tensors}
    operands = {
        name: Operand(
            views[name].itemsize,
            views[name].address % 16,
            space.strides(tensors[name], views[name], stage.axes),
        )
        for name in stage.tensors
    }
    dims = tuple(len(space.extents(stage.axes[: stage.axes.index(a)])) for a in stage.positions)
    launch = plan_launch(manifest, stage, dtypes, extents, operands, dims)
    return Step(stage, launch, extents, operands) if launch else None
