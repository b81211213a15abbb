"""Checks a call and chooses its launches, from shapes, strides, dtypes and alignment alone."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from kgen import hostexpr, limits
from kgen.dtypes import DTYPES
from kgen.manifest import Choice, Form, Manifest, Range, Stage, Value
from kgen.runtime import faults, layouts, overlap
from kgen.runtime.arguments import Options, check_range, convert
from kgen.runtime.arrays import Abstract
from kgen.runtime.axes import AxisChoice
from kgen.runtime.backends.base import Source, Target
from kgen.runtime.choices import narrowed
from kgen.runtime.dispatch import Launch
from kgen.runtime.lists import Lists
from kgen.runtime.relayout import Relayout
from kgen.runtime.repeats import at_counters, in_turn
from kgen.runtime.rows import partial_bytes
from kgen.runtime.shapes import Space, check_new, check_rank, solve_space
from kgen.runtime.steps import (
    PARTIALS,
    Buffer,
    Step,
    as_tensor,
    hazards,
    plan_steps,
    split_steps,
    view_of,
)
from kgen.runtime.unit import Unit
from kgen.runtime.variables import resolve, solve_dtypes

_WORKSPACE_ALIGNMENT = 256


@dataclass(frozen=True, eq=False)
class CallPlan:
    unit: Unit
    form: Form
    source: Source  # with the call's constants
    dtypes: Mapping[str, str]  # of each type variable
    sizes: Mapping[str, int]  # of each named axis
    outputs: Mapping[str, Abstract]  # as passed, or as they will be allocated; lists by piece
    lists: Mapping[str, Sequence[str]]  # the names of each one's pieces
    workspaces: Mapping[str, Abstract]  # each address counts from the start of their one block
    relayouts: Mapping[str, Relayout]  # by tensor
    steps: tuple[Step, ...]  # without the stages that have nothing to do
    known: Mapping[str, Value]  # constants, sizes and dimensions, for host expressions
    choices: tuple[Choice, ...] = ()  # those of a tuning file that it follows

    @property
    def launches(self) -> tuple[Launch, ...]:
        return tuple(step.launch for step in self.steps)

    @cached_property
    def workspace_bytes(self) -> int:
        return max((a.address + a.nbytes for a in self.workspaces.values()), default=0)

    @cached_property
    def checks(self) -> tuple[str, ...]:
        """The axis of each error word."""
        return tuple(axis for checks in self.error_offsets for axis in checks)

    @cached_property
    def error_offsets(self) -> dict[tuple[str, ...], int]:
        """Where a step's words start, in bytes, by its checks. Steps that agree share them."""
        rows = dict.fromkeys(step.stage.checks for step in self.steps)
        return dict(
            zip(rows, accumulate((faults.WORD * len(row) for row in rows), initial=0), strict=False)
        )

    @cached_property
    def assumes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(text for step in self.steps for text in step.assumes))

    @cached_property
    def moving_ranges(self) -> tuple[Range, ...]:
        """Those that other scalars could take outside."""
        ranges = dict.fromkeys(used for step in self.steps for used in step.stage.ranges)
        free = self.unit.free_scalars
        return tuple(used for used in ranges if hostexpr.uses(faults.range_holds(used), free))

    def serves(self, scalars: Mapping[str, Value]) -> bool:
        """Whether its launches suit these, which differ from its own only in free scalars."""
        return all(hostexpr.evaluate(text, self._with(scalars)) for text in self.assumes)

    def check(self, scalars: Mapping[str, Value]) -> dict[str, Value]:
        """Checks the scalars, and gives all that host expressions can look up."""
        known = self._with(scalars)
        _check_values(self.form, self.dtypes, known)
        faults.check_ranges(self.unit.manifest.name, self.moving_ranges, known)
        return known

    def arguments(
        self, known: Mapping[str, Value], addresses: Mapping[str, int], errors: int
    ) -> list[tuple[Any, ...]]:
        """What each step's kernel takes, given the address of each buffer and the error words."""

        def value(item: int | str) -> Any:
            if isinstance(item, int):
                return item
            if item.isdigit():  # a loop's counter
                return int(item)
            return known[item] if item in known else hostexpr.evaluate(item, known)

        found = []
        for step in self.steps:
            words: list[Any] = []
            for operand, (name, offset) in step.pointers.items():
                if operand in step.pieces:
                    words += map(addresses.__getitem__, step.pieces[operand])
                else:
                    words.append(addresses[name] + value(offset))
            words += [value(text) for text, _ in step.stage.values]
            words += [errors + self.error_offsets[step.stage.checks]] if step.stage.checks else []
            found.append((*words, *step.launch.tail))
        return found

    def arrays_of(self, tensor: str) -> Sequence[str]:
        return self.lists.get(tensor, (tensor,))

    def results(self, arrays: Mapping[str, Any]) -> list[Any]:
        """One for each output, picked from the call's arrays; None for one that is not made."""
        return [
            [arrays[name] for name in self.lists[t.name]]
            if t.name in self.lists
            else arrays.get(t.name)
            for t in self.unit.manifest.tensors
            if t.role == "output"
        ]

    def hazards(self) -> list[tuple[str, str, bool]]:
        return hazards(self.unit.manifest, self.steps)

    def _with(self, scalars: Mapping[str, Value]) -> dict[str, Value]:
        return {**self.known, **_typed(self.unit.manifest, scalars, self.dtypes)}


class Laid(NamedTuple):
    """A call that has been checked, with its outputs laid out."""

    manifest: Manifest  # with each list joined
    form: Form
    dtypes: dict[str, str]
    constants: dict[str, Value]
    known: dict[str, Value]
    space: Space
    choice: AxisChoice
    lists: Lists
    views: dict[str, Abstract]  # as they are declared
    arrays: dict[str, Abstract]  # as they are passed, with each list joined
    outputs: dict[str, Abstract]  # as in `CallPlan`


def lay_out(
    unit: Unit,
    passed: Mapping[str, Abstract],
    scalars: Mapping[str, Value],
    constants: Mapping[str, Value],
    options: Options,
) -> Laid:
    """Under torch.compile, sizes, strides and integer scalars may be symbols."""
    manifest = unit.manifest
    lists = Lists(manifest, passed)
    dtypes = solve_dtypes(manifest, lists.samples, options)
    constants = _typed(manifest, constants, dtypes)
    values = {**constants, **_typed(manifest, scalars, dtypes)}
    given = _given(manifest, lists.samples)
    form = unit.form(given, constants, dtypes)
    manifest, passed = lists.join(form, options.axis)
    if any(tensor.needs for tensor in manifest.tensors):
        made = tuple(t for t in manifest.tensors if not t.needs or t.name in given)
        manifest = replace(manifest, tensors=made)

    shapes = {name: view.shape for name, view in passed.items()}
    choice = AxisChoice(manifest, shapes, options.axis, options.keepdims)
    views = _as_declared(manifest, passed, choice, options)
    space = solve_space(manifest, form, views, values, _asked_shape(manifest, views, options))
    known = {**values, **space.known}
    _check_values(form, dtypes, known)
    _check_bitcasts(form, dtypes)

    spreadable = choice.spreadable(form)
    outputs = {}
    for tensor in manifest.tensors:
        name = tensor.name
        if tensor.role != "input" and name in passed:
            overlap.refuse_self_overlap(name, passed[name].region)
        if tensor.role != "output":
            continue
        dtype = dtypes.get(tensor.dtype, tensor.dtype)
        dense = choice.passed(tensor, Abstract(space.shape_of(tensor), dtype))
        check_new(tensor, dense.shape)
        if name in passed:
            if (shape := passed[name].shape) != dense.shape:
                cause = f"has shape {shape}, but must have shape {dense.shape}"
                raise ValueError(f"the output '{name}' {cause}")
            outputs[name] = passed[name]
            continue
        new = Abstract(
            dense.shape, dtype, layouts.output_strides(manifest, form, tensor, dense.shape, passed)
        )
        suits = all(dim[0] in spreadable for dim in choice.broken(tensor, new))
        outputs[name] = views[name] = new if suits else dense
        if manifest.layout:
            pinned = layouts.pinned_shape(manifest.layout, views, None)
            layouts.check_pinned(manifest.layout, pinned, tensor, views[name])

    arrays = {**passed, **outputs}
    outputs = lists.cut(manifest, outputs, space, known)
    return Laid(
        manifest, form, dtypes, constants, known, space, choice, lists, views, arrays, outputs
    )


def plan_call(
    unit: Unit,
    passed: Mapping[str, Abstract],
    scalars: Mapping[str, Value],
    constants: Mapping[str, Value],
    options: Options,
    target: Target | None = None,
    choices: Sequence[Choice] = (),
) -> CallPlan:
    """An op that has an algorithm stage needs a `target`."""
    laid = lay_out(unit, passed, scalars, constants, options)
    manifest, form, dtypes, constants, known, space, choice, lists, views, arrays, outputs = laid
    stages = _stages_to_run(manifest, form, space, known)
    copies: dict[str, Abstract] = {}
    if not choice.is_default:
        spread, views, copies = choice.arrange(arrays, choice.spreadable(form))
        space = replace(space, spread=spread)
    workspaces = _lay_out_workspaces(form, stages, dtypes, space)
    buffers = {t.name: Buffer(t, views[t.name]) for t in manifest.tensors if t.name in views}
    buffers |= workspaces
    steps: list[Step] = []
    chosen = {id(form.stages[own.stage]): own for own in choices}
    for stage, counters in in_turn(stages, known):
        seen = known | counters
        faults.check_ranges(manifest.name, stage.ranges if counters else (), seen)
        if stage.joined:
            own = list(lists.steps(manifest, stage, dtypes, space, buffers))
        else:
            tables = (
                narrowed(manifest, stage, chosen[id(stage)]) if id(stage) in chosen else manifest
            )
            own = plan_steps(tables, stage, dtypes, space, buffers, seen, unit.free_scalars, target)
        steps += (at_counters(step, counters) for step in own)
    scratch = {name: buffer.array for name, buffer in workspaces.items()}
    relayouts = {}
    for name, copy in copies.items() if steps else ():
        relayouts[name] = Relayout(f"copy of {name}", arrays[name], copy.strides)
        end = max((array.address + array.nbytes for array in scratch.values()), default=0)
        scratch[relayouts[name].workspace] = copy.at(end + -end % _WORKSPACE_ALIGNMENT)
    if room := max((s.launch.scratch_bytes or partial_bytes(s.launch) for s in steps), default=0):
        end = max((array.address + array.nbytes for array in scratch.values()), default=0)
        scratch[PARTIALS] = Abstract([room], "u8", address=end + -end % _WORKSPACE_ALIGNMENT)
        steps = [own for step in steps for own in split_steps(step)]
    return CallPlan(
        unit=unit,
        form=form,
        source=unit.source_for(constants),
        dtypes=dtypes,
        sizes=space.sizes,
        outputs=outputs,
        lists=lists.names,
        workspaces=scratch,
        relayouts=relayouts,
        steps=tuple(steps),
        known={**constants, **space.known},
        choices=tuple(choices),
    )


def _given(manifest: Manifest, passed: Collection[str]) -> set[str]:
    """The optional tensors of a call."""
    for tensor in manifest.tensors:
        if tensor.needs and tensor.name in passed and tensor.needs not in passed:
            cause = f"'{tensor.needs}' is not passed, so there is no '{tensor.name}'"
            raise TypeError(f"{cause}; pass None in its place among the outputs")
    return {t.name for t in manifest.tensors if t.optional and (t.needs or t.name) in passed}


def _as_declared(
    manifest: Manifest, passed: Mapping[str, Abstract], choice: AxisChoice, options: Options
) -> dict[str, Abstract]:
    """The views with their dimensions as the spec declares them."""
    views = {}
    for tensor in manifest.tensors:
        if (view := passed.get(tensor.name)) is None:
            continue
        if manifest.layout:
            pinned = layouts.pinned_shape(manifest.layout, passed, options.shape)
            view = layouts.check_pinned(manifest.layout, pinned, tensor, view)
        if choice.is_default or len(view.shape) > limits.RANK:
            check_rank(tensor, view)
        if choice.is_default or tensor.role != "output":  # whose shape is checked as it is passed
            views[tensor.name] = choice.declared(tensor, view, {})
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
            raise faults.refusal(form, text, known)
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


def _stages_to_run(
    manifest: Manifest, form: Form, space: Space, known: Mapping[str, Value]
) -> list[Stage]:
    """Those with work to do, once it is seen that they can do it."""
    stages = [stage for stage in form.stages if 0 not in space.extents(stage.needed_axes)]
    stages = [stage for stage in stages if not stage.when or hostexpr.evaluate(stage.when, known)]
    stages = [s for s in stages if all(hostexpr.evaluate(n, known) > 0 for _, n in s.repeats)]
    written = {view_of(stage, name).buffer for stage in stages for name in stage.written}
    if not any(tensor.name in written for tensor in manifest.tensors):
        return []
    results = (space.shape_of(tensor) for tensor in manifest.tensors if tensor.role != "input")
    # A scatter into an empty tensor writes nothing, but may still have indices to check.
    for reduction, axes in form.nonempty if any(0 not in shape for shape in results) else ():
        for axis in axes:
            if 0 in space.extents([axis]):
                cause = f"{reduction} needs an element, but the axis '{axis}' is empty"
                raise ValueError(f"{manifest.name}: {cause}")
    faults.check_ranges(
        manifest.name, (r for s in stages if not s.repeats for r in s.ranges), known
    )
    return stages


def _lay_out_workspaces(
    form: Form, stages: Sequence[Stage], dtypes: Mapping[str, str], space: Space
) -> dict[str, Buffer]:
    used = {view_of(stage, name).buffer for stage in stages for name in stage.tensors}
    buffers, start = {}, 0
    for workspace in form.workspaces:
        if workspace.name in used:
            tensor = as_tensor(workspace, dtypes)
            array = Abstract(space.shape_of(tensor), tensor.dtype, address=start)
            check_new(tensor, array.shape)
            buffers[workspace.name] = Buffer(tensor, array)
            start += array.nbytes + -array.nbytes % _WORKSPACE_ALIGNMENT
    return buffers
