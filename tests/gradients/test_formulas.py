"""Derived formulas agree with finite differences in f64. Nothing here is compiled."""

import random

import numpy as np
import pytest
from kernels.random_formulas import Formula, ProductFormula, RowFormula
from kernels.test_random_formulas import ASKED, hold_to_evaluation, trials_of

from kgen.api import op_for
from kgen.errors import GradientError
from kgen.ir.forms import forms_of
from kgen.ir.gradients import pointwise
from kgen.ir.gradients.specs import backward_of
from kgen.ir.primitives import PRIMITIVES
from kgen.runtime.backends import choose
from kgen.spec.library import Library
from kgen.verify import contents, draw, layouts
from kgen.verify.case import Case
from kgen.verify.differences import against_differences
from kgen.verify.evaluate import predict
from kgen.verify.subject import Subject, choices_of

LIBRARY = Library()
WITH_LOOPS = {"linear_scan", "selective_scan", "sinkhorn", "hyper_connection_mix"}
WITH_LOOPS |= {"hyper_connection_read", *(f"gated_delta_{n}" for n in ("chunked", "rule", "step"))}


def verdicts(spec):
    """For the last form of each kind, which has every optional input."""
    backward = backward_of(spec)
    subject = Subject(backward, LIBRARY, op_for(backward, LIBRARY, choose.get("cpu")), seed=0)
    for form in {str(form.constants): form for form in subject.forms}.values():
        dtypes = {name: options[-1] for name, options in form.program.domain.variables.items()}
        case = Case("dense", (3, 4, 5), draw=1, choices=choices_of(form, dtypes))
        call = subject.trial(case).call
        with np.errstate(all="ignore"):
            call = contents.with_arrays(call, layouts.place(call, "dense"), case, 0)
            yield against_differences(call, subject.forward_of(call), draw.generator(0))


def has_floats(name):
    try:
        return bool(backward_of(LIBRARY.from_catalogue(name)))
    except GradientError:
        return False


@pytest.mark.parametrize("name", [*filter(has_floats, LIBRARY.catalogue_names())])
def test_a_catalogue_op(name):
    spec = LIBRARY.from_catalogue(name)
    if name in {*WITH_LOOPS, "bitcast"}:
        with pytest.raises(GradientError, match="has no gradient"):
            forms_of(backward_of(spec), LIBRARY)
        return
    found = list(verdicts(spec))
    assert [own.problem for own in found] == [None] * len(found)
    assert all(own.is_complete for own in found)


def call_of(primitive):
    name = {"add": "a + b", "sub": "a - b", "mul": "a * b", "neg": "-a"}.get(primitive.name)
    arguments = ", ".join("abc"[: primitive.arity]) if primitive.name != "ldexp" else "a, 3"
    return name or f"{primitive.name}({arguments})"


@pytest.mark.parametrize("name", [*pointwise._SHARES, *pointwise._CHOICES, "abs"])
def test_a_primitive_and_that_a_wrong_rule_is_caught(name, write, monkeypatch):
    low, high = {"acosh": (1.1, 4), "lgamma": (-3.9, 4), "tgamma": (-0.9, 4)}.get(name, (0.1, 0.9))
    text = f"""
        inputs: {{a: T, b: T, c: T}}
        outputs: {{y: T}}
        compute: y = {call_of(PRIMITIVES[name])}
        test: {{ranges: {{a: [{low}, {high}], b: [0.1, 0.9]}}}}
        """
    (spec,) = Library().read(write(text))
    assert [tuple(own) for own in verdicts(spec)] == [(None, True)]
    for place, share in enumerate(shares := pointwise._SHARES.get(name, ())):
        wrong = (*shares[:place], f"1.1 * ({share or 'g'})", *shares[place + 1 :])
        monkeypatch.setitem(pointwise._SHARES, name, wrong)
        if share:
            assert "is not the gradient" in next(verdicts(spec)).problem


def drawn(kind, seed):
    formula = kind(seed)
    formula.dtype = formula.dtype if formula.dtype in ("f16", "bf16", "f32", "f64") else "f32"
    return formula.text()


def seeds(few):
    return range(*map(int, ASKED.split(":"))) if ASKED else range(few)


@pytest.mark.parametrize("kind", [Formula, RowFormula, ProductFormula])
@pytest.mark.parametrize("seed", seeds(12))
def test_a_random_formula(kind, seed, write):
    (spec,) = Library().read(write(text := drawn(kind, seed)))
    try:
        backward = backward_of(spec)
        op = op_for(backward, LIBRARY, choose.get("cpu"))
    except GradientError as error:
        assert "over '...' has no gradient" in error.cause
        return
    subject = Subject(backward, LIBRARY, op, seed)
    for trial in trials_of(subject, random.Random(seed), ["dense"])[:3]:
        with np.errstate(all="ignore"):
            case = Case("dense", draw=trial.case.draw)
            call = contents.with_arrays(trial.call, trial.placements, case, seed)
            if trial.plan and not predict(call).errors:
                found = against_differences(call, subject.forward_of(call), draw.generator(seed))
                assert found.problem is None, f"{trial.case}\n{text}"


@pytest.mark.parametrize("kind", [Formula, RowFormula, ProductFormula])
@pytest.mark.parametrize("seed", seeds(1))
def test_the_kernels_of_a_random_backward(kind, seed, tmp_path, device):
    try:
        hold_to_evaluation(drawn(kind, seed), seed, choose.get(device), tmp_path, backward_of)
    except GradientError as error:
        assert "over '...' has no gradient" in error.cause
