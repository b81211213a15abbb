"""Chooses a call's launches, from shapes, strides, dtypes and alignment alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

from kgen import hostexpr
from kgen.manifest import Choice, Form, Manifest, Range, Stage, Value
from kgen.runtime import faults
from kgen.runtime.arguments import Options
from kgen.runtime.arrays import Abstract
from kgen.runtime.backends.base import Source, Target
from kgen.runtime.choices import narrowed
from kgen.runtime.dispatch import Launch, NoVariant
from kgen.runtime.outputs import check_values, lay_out, results_of, typed
from kgen.runtime.relayout import Relayout
from kgen.runtime.repeats import at_counters, in_turn
from kgen.runtime.rows import partial_bytes
from kgen.runtime.shapes import Space, check_new
from kgen.runtime.steps import (
    PARTIALS,
    Buffer,
    Step,
    as_tensor,
    hazards,
    plan_steps,
    split_steps,
)
from kgen.runtime.unit import Unit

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
        check_values(self.form, self.dtypes, known)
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
        return results_of(self.unit.manifest, self.lists, arrays)

    def hazards(self) -> list[tuple[str, str, bool]]:
        return hazards(self.unit.manifest, self.steps)

    def _with(self, scalars: Mapping[str, Value]) -> dict[str, Value]:
        return {**self.known, **typed(self.unit.manifest, scalars, self.dtypes)}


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
    buffers = {t.name: Buffer(t, views[t.name]) for t in manifest.tensors if t.name in views}
    if found := _preferred(manifest, form, dtypes, space, buffers, known):
        form, space = found
        stages, known = list(form.stages), {**known, **space.known}
    workspaces = _lay_out_workspaces(form, stages, dtypes, space)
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


def _stages_to_run(
    manifest: Manifest, form: Form, space: Space, known: Mapping[str, Value]
) -> list[Stage]:
    """Those with work to do, once it is seen that they can do it."""
    stages = [stage for stage in form.stages if 0 not in space.extents(stage.needed_axes)]
    stages = [stage for stage in stages if not stage.when or hostexpr.evaluate(stage.when, known)]
    stages = [s for s in stages if all(hostexpr.evaluate(n, known) > 0 for _, n in s.repeats)]
    written = {stage.view_of(name).buffer for stage in stages for name in stage.written}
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


def _preferred(
    manifest: Manifest,
    form: Form,
    dtypes: Mapping[str, str],
    space: Space,
    buffers: Mapping[str, Buffer],
    known: Mapping[str, Value],
) -> tuple[Form, Space] | None:
    """The form with its preferred stages, and their sizes, if they take this call."""
    own = form.preferred
    if own is None or space.spread or not hostexpr.evaluate(own.when, known):
        return None
    sizes = {axis: hostexpr.evaluate(text, known) for axis, text in own.sizes}
    looked_up = {hostexpr.size_key(axis): size for axis, size in sizes.items()}
    space = replace(space, sizes={**space.sizes, **sizes}, known={**space.known, **looked_up})
    if any(0 in space.extents(stage.axes) for stage in own.stages):
        return None
    form = form.preferring(own)
    buffers = {**buffers, **_lay_out_workspaces(form, own.stages, dtypes, space)}
    try:
        for stage in own.stages:
            plan_steps(manifest, stage, dtypes, space, buffers, {**known, **looked_up}, (), None)
    except NoVariant:
        return None
    return form, space


def _lay_out_workspaces(
    form: Form, stages: Sequence[Stage], dtypes: Mapping[str, str], space: Space
) -> dict[str, Buffer]:
    used = {stage.view_of(name).buffer for stage in stages for name in stage.tensors}
    buffers, start = {}, 0
    for workspace in form.workspaces:
        if workspace.name in used:
            tensor = as_tensor(workspace, dtypes)
            array = Abstract(space.shape_of(tensor), tensor.dtype, address=start)
            check_new(tensor, array.shape)
            buffers[workspace.name] = Buffer(tensor, array)
            start += array.nbytes + -array.nbytes % _WORKSPACE_ALIGNMENT
    return buffers
