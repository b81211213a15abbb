"""Chooses an op's cases. Compiling is the cost, so by default each kernel is put to many uses."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import inf, prod

import numpy as np

from kgen.errors import SpecError
from kgen.ir.forms import Form
from kgen.runtime.dispatch import Launch
from kgen.verify import (
    contents,
    coverage,
    extents,
    literal,
    method_cases,
    numbers,
    row_cases,
    traits,
)
from kgen.verify.call import Shape
from kgen.verify.case import LITERAL, Case
from kgen.verify.draw import changeable
from kgen.verify.evaluate import has_own_c, predict
from kgen.verify.layouts import FAR, LAYOUTS, element_count
from kgen.verify.subject import Refused, Subject, Trial, choices_of

_DENSE_SHAPE = LAYOUTS["dense"].shapes[0]
_TRIVIAL_SHAPES: tuple[Shape, ...] = ((), (1,), (0, 5), (3, 0))
_PINNED_FIRST_SIZES = (0, 1, 2, 7, 33, 300)
_SPECIAL_SCALAR_DRAWS = 3
_MOST_FORESEEN = 6
_LAYOUT_KERNELS = 11
_QUICK_SHARE = 5
_QUICK_LAYOUTS = 8
_MOST_QUICK_WORK = 200_000
_MOST_COMBINATIONS = 256  # of dtypes, for one form
_MOST_BOUNDARY_ELEMENTS = 1 << 17


def choose_trials(
    subject: Subject,
    dtypes: Mapping[str, Sequence[str]],
    full: bool,
    on_cpu: bool,
    quick: bool = False,
) -> list[Trial]:
    """The smallest first. `dtypes` are those of each type variable that are to be tested."""
    selection = _Selection(subject, full, quick, on_cpu)
    bases = [case for form in subject.forms for case in selection.bases(form, dtypes)]
    if not bases:
        fix = "give test.sizes, or test.ranges for its scalars, that it accepts"
        cause = f"'{subject.spec.name}' refuses every case that was drawn: {selection.refusal}"
        raise SpecError(subject.spec.where, cause, fix)
    _refuse_if_all_raise(subject, [selection.chosen[base] for base in bases])
    if quick and subject.op.manifest.methods:  # whose kernels are the slowest to compile
        bases = selection.keep_only([bases[0], *selection.some(bases[1:])])
    for base in () if selection.moves else bases:
        selection.add_values(base)
    by_form = {id(selection.chosen[base].call.form): base for base in bases}
    for base in bases[-1:] if selection.moves and not full else by_form.values():
        changed = list(changeable(subject.spec, selection.chosen[base].call.form))
        for number in selection.some(changed) if quick else changed:
            selection.add(replace(base, values="constant", draw=number))
    if subject.spec.layout is None:
        selection.add_layouts(bases)
        if not selection.moves:
            selection.add_boundaries()
    else:
        for base, first in itertools.product(bases, _PINNED_FIRST_SIZES):
            if None in subject.spec.layout.shape:
                selection.add(replace(base, shape=(first,)))
    if selection.moves:
        coverage.add_movement(selection, bases)
    if subject.spec.layout is None:
        row_cases.add_schedules(selection, bases)
        row_cases.add_preferred(selection, bases)
        method_cases.add_methods(selection, bases)
    for case in [case for case in subject.foreseen if case.values == "ordinary"][:_MOST_FORESEEN]:
        selection.add(replace(case, values="foreseen"), may_compile=False)
    for number, written in enumerate(subject.spec.test.cases, 1):
        if all(name in dtypes[v] for v, name in literal.dtypes_of(subject.spec, written).items()):
            selection.add(Case(LITERAL, draw=number))
    return sorted(selection.chosen.values(), key=lambda trial: element_count(trial.call))


def _refuse_if_all_raise(subject: Subject, bases: Sequence[Trial]) -> None:
    """Raising the right error is a pass, but an op that does nothing else has not been tested."""
    causes: list[str] = []
    for trial in bases:
        if not (trial.plan and trial.plan.checks):
            return
        with np.errstate(all="ignore"):
            call = contents.with_arrays(trial.call, trial.placements, trial.case, subject.seed)
            prediction = predict(call)
        if not prediction.must_raise:
            return
        causes += prediction.errors
    cause = f"'{subject.spec.name}' cannot be tested: with the values that are drawn, {causes[0]}"
    raise SpecError(subject.spec.where, cause, "give test.ranges, as in ids: [0, size(v)]")


def _variants(trial: Trial) -> set[tuple[str, str]]:
    return {(launch.stage.table, launch.variant.name) for launch in trial.launches}


def _kernels(trial: Trial) -> set[tuple[object, str]]:
    return {(trial.plan and trial.plan.source, launch.instantiation) for launch in trial.launches}


class _Selection:
    def __init__(self, subject: Subject, full: bool, quick: bool, on_cpu: bool) -> None:
        self.subject, self.full, self.quick, self.on_cpu = subject, full, quick, on_cpu
        self.chosen: dict[Case, Trial] = {}
        self._tried: dict[Case, Trial | None] = {}
        self.moves = any(
            traits.moves(form.program) and not has_own_c(subject.spec, form.program)
            for form in subject.forms
        )
        self._most_kernels = inf
        self._seen: set[tuple[str, str]] = set()  # each type variable's dtypes, in any form
        self.refusal = "it has no form for these dtypes"
        self._kernels: set[tuple[object, str]] = set()
        self._rng = np.random.default_rng([subject.seed, *subject.spec.name.encode()])

    def trial(self, case: Case) -> Trial | None:
        if case not in self._tried:
            try:
                self._tried[case] = self.subject.trial(case)
            except Refused as refusal:
                self._tried[case], self.refusal = None, str(refusal)
        return self._tried[case]

    def _keep(self, trial: Trial) -> None:
        self.chosen[trial.case] = trial
        self._kernels |= _kernels(trial)

    def add(self, case: Case, may_compile: bool = True) -> Trial | None:
        trial = self.trial(case)
        if trial is None or not (may_compile or _kernels(trial) <= self._kernels):
            return None
        if self.quick and case.values == "defaults" and extents.work(trial.call) > _MOST_QUICK_WORK:
            return None
        self._keep(trial)
        return trial

    def keep_only(self, cases: list[Case]) -> list[Case]:
        self.chosen, self._kernels = {}, set()
        return [case for case in cases if self.add(case)]

    def allow(self, kernels: int) -> None:
        """That many more. An op of several stages would otherwise compile each for every case."""
        if (self.moves or self.quick) and not self.full:
            stages = [stage for form in self.subject.op.manifest.forms for stage in form.stages]
            has_rows = any(stage.row or stage.groups for stage in stages)
            # Nearly every size of row has a kernel of its own, and their schedules come later.
            share = kernels // (8 if has_rows else 1) // (_QUICK_SHARE if self.quick else 1)
            self._most_kernels = len(self._kernels) + share

    def some(self, items: Sequence[coverage.Item]) -> list[coverage.Item]:
        """A quick run's share, which the seed and the op's name choose."""
        return [items[int(self._rng.integers(len(items)))]] if items else []

    @property
    def has_room(self) -> bool:
        return len(self._kernels) < self._most_kernels

    def bases(self, form: Form, dtypes: Mapping[str, Sequence[str]]) -> list[Case]:
        """Dense cases in which each variable takes each of its dtypes; if full, in every way."""
        variables = form.program.domain.variables
        options = {v: [name for name in variables[v] if name in dtypes[v]] for v in dtypes}
        unseen = {(variable, name) for variable, names in options.items() for name in names}
        unseen -= self._seen if self.moves else set()
        found: list[Case] = []
        for combination in self._combinations(list(options.values())):
            chosen = dict(zip(options, combination, strict=True))
            if self.full or not found or unseen & chosen.items():
                case = Case("dense", _DENSE_SHAPE, choices=choices_of(form, chosen))
                if self.add(case):
                    unseen -= chosen.items()
                    self._seen |= chosen.items()
                    found.append(case)
        return found

    def _combinations(self, options: list[list[str]]) -> Iterable[tuple[str, ...]]:
        if not all(options):
            return []
        shuffled = [[names[i] for i in self._rng.permutation(len(names))] for names in options]
        longest = max(map(len, options), default=1)
        covering = [tuple(names[i % len(names)] for names in shuffled) for i in range(longest)]
        rest = itertools.islice(itertools.product(*shuffled), _MOST_COMBINATIONS)
        has_methods = bool(self.subject.op.manifest.methods)
        # The fastest methods need operands of one 16-bit type, which chance seldom gives.
        alike = [t for t in shuffled[0] if numbers.is_narrow(t)] if shuffled and has_methods else []
        covering[:0] = [
            tuple(name if name in names else names[0] for names in shuffled) for name in alike[:1]
        ]
        return dict.fromkeys([*covering, *rest])

    def add_values(self, base: Case) -> None:
        spec, call = self.subject.spec, self.chosen[base].call
        if any(p.default is not None for p in spec.scalars + spec.constants if p.type != "word"):
            self.add(replace(base, values="defaults"))
        for draw in range(1, max(map(len, spec.test.sizes.values()), default=0)):
            self.add(replace(base, draw=draw))
        if not has_own_c(spec, call.form.program):  # whose NaNs and infinities are its own affair
            for draw in range(
                1 + (1 if self.quick else _SPECIAL_SCALAR_DRAWS) * bool(spec.scalars)
            ):
                self.add(replace(base, values="special", draw=draw))

    def add_layouts(self, bases: Sequence[Case]) -> None:
        wanted = [
            (name, shape)
            for name, layout in LAYOUTS.items()
            for shape in layout.shapes
            if name != "dense" and (name != FAR or self.on_cpu)
        ]
        wanted += [("dense", shape) for shape in _TRIVIAL_SHAPES]
        order = [bases[index] for index in self._rng.permutation(len(bases))]
        self.allow(_LAYOUT_KERNELS)
        if self.quick:
            wanted = [wanted[i] for i in self._rng.permutation(len(wanted))[:_QUICK_LAYOUTS]]
        elif self.moves:  # so that each seed spends them on other layouts
            wanted = [wanted[index] for index in self._rng.permutation(len(wanted))]
            wanted.sort(key=lambda item: item[0] != FAR and LAYOUTS[item[0]].axis < 0)
        for turn, (name, shape) in enumerate(wanted):
            rotated = order[turn % len(order) :] + order[: turn % len(order)]
            for base in rotated:
                draw = turn if self.subject.spec.test.sizes else 0
                trial = self.trial(replace(base, layout=name, shape=shape, draw=draw))
                if trial and not (self.has_room or _kernels(trial) <= self._kernels):
                    break
                if trial and (trial.aliases or not LAYOUTS[name].in_place):
                    self._keep(trial)
                    if not self.full:
                        break

        if self.quick:
            return
        # A variant's guard may hold only for some element sizes, so try the others.
        reached = set().union(*map(_variants, self.chosen.values()))
        tables = self.subject.op.manifest.tables
        missing = {(table, v.name) for table in tables for v in tables[table]} - reached
        by_sizes = {self._element_sizes(base): base for base in ([] if self.moves else order)}
        for base, (name, shape) in itertools.product(by_sizes.values(), wanted):
            trial = self.trial(replace(base, layout=name, shape=shape)) if missing else None
            if trial and missing & _variants(trial):
                self._keep(trial)
                missing -= _variants(trial)

    def _element_sizes(self, base: Case) -> tuple[object, ...]:
        steps = plan.steps if (plan := self.chosen[base].plan) else ()
        return tuple((s.stage.table, *(o.size for o in s.operands.values())) for s in steps)

    def add_boundaries(self) -> None:
        seen: set[object] = set()
        for trial in list(self.chosen.values()):
            if trial.case.layout == FAR or trial.case.values != "ordinary":
                continue
            for launch in trial.launches:
                key = launch.instantiation if self.full else launch.variant.name
                if key not in seen:
                    seen.add(key)
                    for shape in dict.fromkeys(_boundaries(launch, trial.case.shape)):
                        if min(shape) > 0 and prod(shape) <= _MOST_BOUNDARY_ELEMENTS:
                            self.add(replace(trial.case, shape=shape), may_compile=False)


def _boundaries(launch: Launch, shape: Shape) -> Iterator[Shape]:
    """Shapes one under, at and over each size at which this kernel's work is cut."""
    values = launch.values
    vec = values.get("vec", 1)
    stride = values["threads"] * vec
    block = stride * values.get("items", 1)
    *outer, rows, width = (1, 1, *shape)[-max(len(shape), 2) :]
    for step in (-1, 0, 1):
        if values["rank"] == 1:
            yield from ((edge + step,) for edge in (vec, stride, block, 2 * block + vec))
        elif edge := values.get("edge"):
            # A kernel that needs whole vectors never sees a size that is off by one.
            yield from ((*outer, edge + step * vec, edge + turn * vec) for turn in (-1, 0, 1))
        else:
            yield (*outer, rows, 2 * vec + step)
            yield (*outer, rows, vec + step)
            yield (*outer, block // (width * prod(outer)) + 1 + step, width)
            yield from ((*outer, 2, block + step * unit) for unit in (1, vec))
