"""Cases that take each algorithm stage through its methods, and around the edges of their tiles."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import prod

from kgen import hostexpr
from kgen.ir.program import ALGORITHMS
from kgen.manifest import GROUP, Group, Method, Stage
from kgen.runtime.dispatch import Launch
from kgen.verify import extents, traits
from kgen.verify.call import Call
from kgen.verify.case import Case
from kgen.verify.coverage import Selection, free_axes, pinned
from kgen.verify.subject import Trial

_LAYOUTS = ("dense", "channels_last", "transposed", "others_transposed", "misaligned")
_STEPS = (1, 8, 16)  # from an edge; a kernel that needs whole vectors never sees the first
# For one case, on the cpu back end and on a GPU: the elements of a value, and the products.
_BUDGETS = {True: (1 << 16, 1 << 24), False: (1 << 19, 1 << 28)}
_LARGE = (624, 400, 176)
_MOST_STAGES = 8  # each of which every case may compile anew

Counts = Mapping[str, int]  # by group


def add_methods(selection: Selection, bases: Sequence[Case]) -> None:
    """Each method in one form, dtype and layout, which the seed chooses; if full, in all."""
    manifest = selection.subject.op.manifest
    stages = (stage for form in manifest.forms for stage in form.stages if stage.groups)
    wanted = list({_key(s, method): None for s in stages for method in manifest.methods[s.table]})
    wanted = selection.some(wanted) if selection.quick else wanted
    for turn, key in enumerate(wanted, selection.subject.seed):
        start = turn % len(bases)
        reached = _reaching(selection, [*bases[start:], *bases[:start]], key)
        for sizing, trial, method in reached if selection.full else itertools.islice(reached, 1):
            selection.add(trial.case)
            _add_edges(selection, sizing, trial, method)


def _key(stage: Stage, method: Method) -> tuple[str, ...]:
    """Each form may have a table of its own, but a method is much the same in all of them."""
    return method.name, *(group.name for group in stage.groups)


def _launch_of(trial: Trial | None, stage: Stage, method: Method) -> Launch | None:
    own = (launch for launch in trial.launches if launch.stage == stage) if trial else ()
    return next((each for each in own if each.method and each.method.name == method.name), None)


class _Sizing:
    """Makes cases like a trial, with other counts for the groups of one of its stages."""

    def __init__(self, trial: Trial, stage: Stage, layout: str) -> None:
        self.stage, self._call = stage, trial.call
        self._case = replace(trial.case, layout=layout)
        call = trial.call
        self._sizes = {axis: call.sizes[axis] for axis in free_axes(trial)}
        self._sizes |= {GROUP: 1} if any(GROUP in t.axes for t in call.tensors) else {}
        self._fastest = {tensor.axes[-1] for tensor in call.tensors if tensor.axes}
        # A window's taps, say: making one long would only leave another axis empty.
        used = {name for _, text in call.form.sizes.steps for name in hostexpr.free_names(text)}
        self._sizing = {axis for axis in self._sizes if hostexpr.size_key(axis) in used}

    def case(self, counts: Counts) -> Case:
        sizes = dict(self._sizes)
        for group in sorted(self.stage.groups, key=lambda group: group.name in counts):
            small = 16 if self._fastest.intersection(group.axes) else 2
            sizes |= self._shares(group, counts.get(group.name, small))
        return pinned(self._case, sizes)

    def _shares(self, group: Group, count: int) -> dict[str, int]:
        """One axis is long. Another is 2 if it can be, so that a group has several dimensions."""
        free = [axis for axis in group.axes if axis in self._sizes]
        free = [axis for axis in free if axis not in self._sizing] or free[-1:]
        if not free:
            return self._by_scalar(group, count)
        fixed = (self._call.sizes.get(axis, 1) for axis in group.axes if axis not in free)
        count = -(-count // max(prod(fixed), 1))
        sizes = dict.fromkeys(free, 1)
        if len(free) > 1 and count % 32 == 0:
            sizes[free[-2]], count = 2, count // 2
        return sizes | {free[-1]: count}

    def _by_scalar(self, group: Group, count: int) -> dict[str, int]:
        """Such as the length of a frame, which the signal must then be long enough for."""
        steps, scalars = dict(self._call.form.sizes.steps), self._call.spec.scalars
        names = {name for axis in group.axes for name in hostexpr.free_names(steps.get(axis, "0"))}
        name = next((p.name for p in scalars if p.type == "int" and p.name in names), None)
        if name is None or count <= prod(self._call.sizes.get(axis, 1) for axis in group.axes):
            return {}
        return {name: count} | {axis: max(self._sizes[axis], count) for axis in self._sizing}


def _reaching(
    selection: Selection, bases: Sequence[Case], key: tuple[str, ...]
) -> Iterator[tuple[_Sizing, Trial, Method]]:
    tables = selection.subject.op.manifest.methods
    for layout, base in itertools.product(_LAYOUTS, bases):
        first = selection.chosen[base]
        stages = first.plan.form.stages if first.plan else ()
        if len(stages) > _MOST_STAGES and not selection.full:
            continue
        own = (
            (stage, method) for stage in stages if stage.groups for method in tables[stage.table]
        )
        for stage, method in (pair for pair in own if _key(*pair) == key):
            sizing = _Sizing(first, stage, layout)
            trial = selection.trial(sizing.case(method.example))
            if trial and _launch_of(trial, stage, method):
                yield sizing, trial, method


def _add_edges(selection: Selection, sizing: _Sizing, example: Trial, method: Method) -> None:
    launch = _launch_of(example, sizing.stage, method)
    assert launch is not None
    program = example.call.form.program
    sharp = "faint" if traits.has(program, "attend") else "whole"
    kinds = itertools.cycle((sharp, "ordinary"))

    def add(counts: Counts, values: str, draw: int = 0, may_compile: bool = False) -> bool:
        case = replace(sizing.case({**method.example, **counts}), values=values, draw=draw)
        trial = selection.trial(case)
        if not (trial and _launch_of(trial, sizing.stage, method)):
            return False
        cost = extents.work(trial.call), _products(trial.call)
        if counts and any(a > b for a, b in zip(cost, _BUDGETS[selection.on_cpu], strict=True)):
            return False
        return bool(selection.add(case, may_compile or selection.full))

    tiles = {g.name: launch.values.get(f"tile_{g.name}", 0) for g in sizing.stage.groups}
    edges = {g: hostexpr.round_up(method.example.get(g, 1), n) for g, n in tiles.items() if n}
    # One more kernel may be compiled for the case that is past every edge, and then used again.
    past = ({group: edge + step for group, edge in edges.items()} for step in reversed(_STEPS))
    over = next((counts for counts in past if add(counts, "ordinary", may_compile=True)), {})
    for group, edge in edges.items():
        for start, side in ((edge, 0), (edge, -1), (edge, 1), (edge + 2 * tiles[group], 1)):
            values, counts = next(kinds), {start + side * step: None for step in _STEPS}
            tries = ({**others, group: n} for n in counts for others in ({}, over) if n > 0)
            any(add(each, values) for each in tries)
    add(over, sharp)
    add(over, "special", draw=1)
    # A method's tiles may grow with the call. Take the largest that is within the budget.
    for count in () if selection.quick else _LARGE:
        larger = {group: max(count, method.example.get(group, 0)) for group in edges}
        if add(larger, sharp, may_compile=True):
            break


def _products(call: Call) -> int:
    nodes, known = call.form.program.nodes, {GROUP, *call.sizes}
    own = (node for node in traits.needed_nodes(call.form.program) if node.op in ALGORITHMS)
    spans = (known & set().union(*(nodes[arg].axes for arg in node.args)) for node in own)
    return sum(prod(call.extents(axes)) for axes in spans)
