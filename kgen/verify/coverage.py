"""The cases that an op which moves or reduces data gets, besides one for each layout and dtype."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol, TypeVar

from kgen.manifest import GROUP
from kgen.verify import traits
from kgen.verify.case import Case
from kgen.verify.draw import derived_axes
from kgen.verify.indices import WILD_KINDS, wild_sources
from kgen.verify.subject import Subject, Trial

Item = TypeVar("Item")

_SMALL = (3, 5)
_LONG = 300  # a loop this long has a kernel of its own
_PIECE_COUNTS = (1, 2, 9, 130, 700)  # around each size of a launch's table of pieces
_OTHER_CONSTANTS = 2
_KERNELS = 10  # for each of: listed sizes, other constants, and extremes
# Around a vector and a block of each element size. Only wide rows slide without taps.
_WIDTHS = (64, 33, 4160, 2, 7, 16, 17, 34, 35, 36, 31, 1031, 256)
_SWEPT_LAYOUTS = ("dense", "ragged", "spaced")
_PROMISING_ACCESS = ("aligned", "sliding", "sliding_aligned")


class Selection(Protocol):
    subject: Subject
    full: bool
    quick: bool
    on_cpu: bool
    chosen: dict[Case, Trial]

    @property
    def has_room(self) -> bool: ...

    def allow(self, kernels: int) -> None: ...

    def some(self, items: Sequence[Item]) -> list[Item]: ...

    def trial(self, case: Case) -> Trial | None: ...

    def add(self, case: Case, may_compile: bool = True) -> Trial | None: ...


def add_movement(selection: Selection, bases: Sequence[Case]) -> None:
    spec = selection.subject.spec
    by_form = {id(selection.chosen[base].call.form): base for base in bases}
    selection.allow(_KERNELS)
    for turn, base in enumerate(bases):
        selection.add(replace(base, values="special", draw=turn % 2))
    for base in bases if selection.full else by_form.values():
        for draw in range(1, 1 + max(map(len, spec.test.sizes.values()), default=1)):
            selection.add(replace(base, draw=draw), selection.has_room)
        for draw in range(2):
            selection.add(replace(base, values="special", draw=draw), may_compile=False)
        for draw in range(WILD_KINDS * len(wild_sources(selection.chosen[base].call))):
            selection.add(replace(base, values="outside", draw=draw))
    selection.allow(_KERNELS)
    if any(p.default is not None for p in spec.scalars + spec.constants if p.type != "word"):
        selection.add(replace(bases[0], values="defaults"))
    if any(constant.name in spec.test.ranges for constant in spec.constants):
        for draw in range(1, 1 + _OTHER_CONSTANTS * (len(bases) if selection.full else 1)):
            selection.add(
                replace(bases[draw % len(bases)], values="other", draw=draw), selection.has_room
            )
    if spec.layout is None:
        _add_extremes(selection, bases)
        _add_widths(selection, bases)


def pinned(case: Case, sizes: dict[str, int]) -> Case:
    pins = tuple((name, str(size)) for name, size in sizes.items())
    return replace(case, choices=case.choices + pins)


def free_axes(trial: Trial) -> list[str]:
    call = trial.call
    axes = dict.fromkeys(axis for tensor in call.tensors for axis in tensor.axes)
    fixed = {GROUP, *call.spec.axes, *derived_axes(call.spec, call.form)}
    return [axis for axis in axes if axis not in fixed]


def _add_extremes(selection: Selection, bases: Sequence[Case]) -> None:
    """Each axis empty, each reduction long, and each list short and long."""
    trial = selection.chosen[bases[-1]]
    program, spec = trial.call.form.program, selection.subject.spec
    base = replace(trial.case, shape=_SMALL, draw=1)
    selection.allow(_KERNELS)
    along = (n for n in traits.needed_nodes(program) if n.op in ("reduce", "scan", "topk"))
    reduced = {axis for node in along for axis in node.detail.axes}
    for axis in free_axes(trial):
        for size in (0, _LONG) if axis in reduced else (0,):
            selection.add(pinned(base, {axis: size}), selection.has_room)
    counted = [*program.lists, *(p.name for p in spec.scalars if p.type == "list[int]")]
    for count in _PIECE_COUNTS if counted else ():
        selection.add(pinned(replace(base, shape=(3, 4 * count)), dict.fromkeys(counted, count)))


def _features(trial: Trial) -> Iterator[tuple[str, ...]]:
    for launch in trial.launches:
        yield launch.stage.table, launch.variant.name
        for mode in launch.access.values():
            if mode in _PROMISING_ACCESS:
                yield launch.stage.table, launch.variant.name, mode


def _add_widths(selection: Selection, bases: Sequence[Case]) -> None:
    """Rows of many widths, whatever `test.sizes` says. A new kernel must reach something new."""
    reached = {feature for trial in selection.chosen.values() for feature in _features(trial)}
    selection.allow(3 * _KERNELS)
    sweep = list(itertools.product(_SWEPT_LAYOUTS, _WIDTHS))
    if selection.quick:
        sweep = selection.some(sweep) + selection.some(sweep)
    order = bases if selection.full else [bases[turn % len(bases)] for turn in range(len(sweep))]
    pairs = itertools.product(order, sweep) if selection.full else zip(order, sweep, strict=True)
    for turn, (base, (layout, width)) in enumerate(pairs):
        first = selection.chosen[base]
        last_dims = (tensor.dims[-1] for tensor in first.call.tensors if tensor.dims)
        fastest = {axis: width for dim in last_dims for axis in dim if axis in free_axes(first)}
        case = pinned(replace(base, layout=layout, shape=(3, width), draw=turn % 5), fastest)
        if trial := selection.trial(case):
            features = set(_features(trial))
            is_new = selection.full or (selection.has_room and not features <= reached)
            if (is_new or layout == "dense") and selection.add(case, may_compile=is_new):
                reached |= features
