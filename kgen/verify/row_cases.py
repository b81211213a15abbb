"""Cases that take each row stage through the schedules that only long rows or columns get."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from kgen.manifest import GROUP, Stage
from kgen.verify import traits
from kgen.verify.case import Case
from kgen.verify.coverage import Selection, free_axes, pinned
from kgen.verify.layouts import element_count
from kgen.verify.subject import Trial

# A layout, a number of rows and their length; the shortest that reaches a schedule comes first.
_ROWS = (
    ("dense", 5, 48),
    ("dense", 3, 601),
    ("dense", 3, 1031),
    ("transposed", 11, 40),
    ("transposed", 11, 300),
    ("transposed", 9, 2100),
    ("reversed", 2, 2100),
    ("reversed", 2, 33000),
    *(("dense", 1, length) for length in (5001, 9001, 17001, 35001, 70001, 140001, 270001)),
    ("dense", 8400, 63),
    ("transposed", 1024, 1024),
)
# And for a topk whose count is a scalar, with that count.
_RANKED_ROWS = (
    ("dense", 5, 48, 3),
    *(("dense", 3, length, 40) for length in (1032, 1031)),
    *(("dense", 1, length, 40) for length in (35000, 35001, 70001)),
    ("dense", 1, 5001, 2100),
)
_SUMMED_ROWS = 515, 1028  # enough for a form's preferred stages
_WIDEST_HEAD = 1100  # for the gradient of attention, whose work goes as its square
_MOST_STAGES = 8  # each of which every case would compile anew
_MOST_ELEMENTS = 600_000
_MOST_FULL_ELEMENTS = 1 << 20
_MOST_QUICK_ELEMENTS = 40_000
_MOST_SPECIAL_ELEMENTS = 20_000


def add_schedules(selection: Selection, bases: Sequence[Case]) -> None:
    """Each in one dtype, which the seed chooses; if full, in all."""
    reached = {key for trial in selection.chosen.values() for key in _schedules(selection, trial)}
    nodes = traits.needed_nodes(selection.chosen[bases[0]].call.form.program)
    ranks = {node.detail.into for node in nodes if node.op == "topk"}
    wanted = [*_RANKED_ROWS[: len(_RANKED_ROWS) * bool(ranks)], *((*row, 3) for row in _ROWS)]
    most = _MOST_FULL_ELEMENTS if selection.full else _MOST_ELEMENTS
    if any(node.op == "attend" and node.detail.part == "sum" for node in nodes):
        wanted = [row for row in wanted if row[2] <= _WIDEST_HEAD]
    if selection.quick:
        wanted = selection.some([row for row in wanted if row[1] * row[2] <= _MOST_QUICK_ELEMENTS])
    for turn, (layout, rows, length, count) in enumerate(wanted, selection.subject.seed):
        for base in bases if selection.full else [bases[turn % len(bases)]]:
            first = selection.chosen[base]
            if len(first.launches) > _MOST_STAGES and not selection.full:
                continue
            for stage in (launch.stage for launch in first.launches if launch.stage.row):
                case = _sized(replace(base, layout=layout), first, stage, rows, length)
                case = pinned(case, dict.fromkeys(ranks & first.call.sizes.keys(), count))
                if traits.has(first.call.form.program, "scan"):  # or a long one's bounds are wide
                    case = replace(case, values="whole")
                trial = selection.trial(case)
                if trial is None or element_count(trial.call) > most:
                    continue
                if not reached.issuperset(_schedules(selection, trial)):
                    reached.update(_schedules(selection, trial))
                    selection.add(case)
                    if element_count(trial.call) <= _MOST_SPECIAL_ELEMENTS:
                        selection.add(replace(case, values="special"), may_compile=False)


def add_preferred(selection: Selection, bases: Sequence[Case]) -> None:
    """For each form that has such stages: the first dtypes that they take; if full, all."""
    variables, reached = selection.subject.spec.dtypes, set[int]()
    typings = dict.fromkeys(tuple(c for c in base.choices if c[0] in variables) for base in bases)
    for base, typing in () if selection.quick else product(bases, typings):
        first = selection.chosen[base]
        if not first.plan or not (preferred := first.plan.form.preferred):
            continue
        if id(preferred) in reached and not selection.full:
            continue
        stage = next(stage for stage in preferred.stages if "summed" in stage.settings)
        choices = tuple((dict(base.choices) | dict(typing)).items())
        case = _sized(replace(base, choices=choices), first, stage, *_SUMMED_ROWS)
        if (trial := selection.trial(case)) and any(own.stage is stage for own in trial.launches):
            reached.add(id(preferred))
            selection.add(case)


def _schedules(selection: Selection, trial: Trial) -> Iterator[tuple[str, ...]]:
    for launch in (launch for launch in trial.launches if launch.stage.row):
        kernel = launch.instantiation.partition("kg::RowPlan")[0]  # its formula and dtypes
        yield launch.stage.table, launch.variant.name, kernel * selection.full


def _sized(case: Case, trial: Trial, stage: Stage, rows: int, length: int) -> Case:
    """One axis of the row is long, one other counts the rows, and the rest are single."""
    axes = [axis for axis in stage.axes if axis == GROUP or axis in free_axes(trial)]
    sizes = dict.fromkeys(axes, 1)
    sizes |= dict.fromkeys([axis for axis in axes if axis not in stage.row][-1:], rows)
    sizes |= dict.fromkeys([axis for axis in axes if axis in stage.row][-1:], length)
    written = (tensor for tensor in trial.call.tensors if tensor.role != "input")
    widest = max(written, key=lambda tensor: len(tensor.axes))  # whose shape a case's is
    shape = tuple(sizes.get(dim[-1], 1) for dim in widest.dims)
    if GROUP in sizes and GROUP not in widest.axes:
        shape = (sizes[GROUP], *shape)
    sizes.pop(GROUP, None)
    return pinned(replace(case, shape=shape), sizes)
