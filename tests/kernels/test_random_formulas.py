"""Random formulas, on random sizes and layouts, are held to their evaluation by NumPy.

KGEN_TEST_SEEDS=100:400 runs those seeds in place of the first few.
"""

import os
import random

import numpy as np
import pytest

import kgen
from kernels.random_formulas import GIVEN, Formula, LoopFormula, ProductFormula, RowFormula
from kgen.api import op_for
from kgen.runtime.backends import choose
from kgen.spec.library import Library
from kgen.verify import extents
from kgen.verify.case import Case
from kgen.verify.check import check
from kgen.verify.layouts import FAR, LAYOUTS
from kgen.verify.subject import Refused, Subject

ASKED = os.environ.get("KGEN_TEST_SEEDS")
ONCE_FAILED = {ProductFormula: [5107], LoopFormula: [5356, 5481]}
DRAWS = [
    pytest.param(kind, seed, id=f"{kind.__name__}-{seed}")
    for kind, few in {Formula: 14, RowFormula: 8, ProductFormula: 5, LoopFormula: 3}.items()
    for seed in (
        range(*map(int, ASKED.split(":"))) if ASKED else [*range(few), *ONCE_FAILED.get(kind, ())]
    )
]
SIZES = (0, 1, 2, 3, 3, 4, 4, 5, 7, 8, 8, 9, 16, 16, 17, 32, 35)
CASES, MOST_KERNELS, MOST_WORK = 40, 9, 20_000


def trials_of(subject, rng, layouts):
    """Many cases for few kernels, since compiling is the cost."""
    dtypes = tuple((name, options[0]) for name, options in subject.spec.dtypes.items())
    constants = tuple((name, str(v)) for name, v in subject.forms[0].constants.items())
    trials, kernels = [], set()
    for draw in range(CASES):
        sizes = {axis: rng.choice(SIZES[3:] if draw < 4 else SIZES) for axis in GIVEN}
        if draw % 8 == 1:
            sizes = {axis: rng.choice((3, 4)) for axis in GIVEN} | {"c": rng.choice((528, 1031))}
        layout = rng.choice(layouts) if draw > 1 and draw % 3 else "dense"
        shape = tuple(rng.choice((1, 2, 3, 4)) for _ in range(rng.randint(2, 6)))
        values = rng.choice(("ordinary", "ordinary", "ordinary", "special", "outside"))
        pins = tuple((axis, str(size)) for axis, size in sizes.items())
        try:
            trial = subject.trial(Case(layout, shape, values, draw, dtypes + constants + pins))
        except Refused:
            continue
        needed = kernels | {launch.instantiation for launch in trial.launches}
        is_affordable = needed == kernels or len(kernels) < MOST_KERNELS
        if is_affordable and extents.work(trial.call) <= MOST_WORK:
            trials.append(trial)
            kernels = needed
    return trials


def hold_to_evaluation(text, seed, backend, folder, derive=lambda spec: spec):
    path = folder / "drawn.yaml"
    path.write_text(text, encoding="utf-8")
    library = Library()
    (spec,) = map(derive, library.read(path))
    subject = Subject(spec, library, op_for(spec, library, backend), seed)
    layouts = [name for name in LAYOUTS if name != FAR or backend.name == "cpu"]
    trials = trials_of(subject, random.Random(seed), layouts)
    assert trials, text
    subject.op.precompile(trial.plan for trial in trials if trial.plan)
    for trial in trials:
        problem = check(subject, trial, backend)
        assert problem is None, f"{problem}\n--seed {seed} --case {trial.case}\n{text}"


@pytest.mark.parametrize(("kind", "seed"), DRAWS)
def test_a_random_formula(kind, seed, tmp_path):
    hold_to_evaluation(kind(seed).text(), seed, choose.get("cpu"), tmp_path)


@pytest.mark.gpu
@pytest.mark.parametrize(("kind", "seed"), DRAWS)
def test_a_random_formula_on_the_gpu(kind, seed, tmp_path):
    hold_to_evaluation(kind(seed).text(), seed, choose.get("cuda"), tmp_path)


def loaded(folder, *lines):
    (folder / "op.yaml").write_text("\n".join(lines), encoding="utf-8")
    return kgen.load(folder / "op.yaml")


def test_an_empty_axis_that_a_padded_read_never_reaches_is_no_error(tmp_path):
    op = loaded(
        tmp_path,
        'inputs: {x: "T[n]"}',
        'outputs: {y: "T[m]"}',
        "axes: {m: 3}",
        "compute: y = x.at(n=n - 1, outside=reflect).at(n=m, outside=7)",
    )
    assert op(np.float32([])).tolist() == [7, 7, 7]
    assert op(np.float32([1, 2])).tolist() == [2, 1, 7]
