"""Autograd, which saves values, gives what the backward op does, which works them out again."""

import os

import numpy as np
import pytest
from gradients.test_autograd import torch
from gradients.test_formulas import LIBRARY, WITH_LOOPS, has_floats

from kgen.api import op_for
from kgen.ir.gradients.specs import backward_of
from kgen.runtime.backends import choose
from kgen.verify import contents
from kgen.verify.case import Case
from kgen.verify.subject import Subject, choices_of

NAMES = ["gated_linear", "stft", "moe_route"]
if os.environ.get("KGEN_TEST_ALL"):
    NAMES = sorted(set(filter(has_floats, LIBRARY.catalogue_names())) - WITH_LOOPS - {"bitcast"})


def as_tensor(array):
    dtype = getattr(torch, array.dtype.name)
    return torch.from_numpy(array.copy().reshape(-1).view(np.uint8)).view(dtype).view(array.shape)


@pytest.mark.parametrize("name", NAMES)
def test_op(name):
    spec = LIBRARY.from_catalogue(name)
    derived = backward_of(spec)
    subject = Subject(derived, LIBRARY, op_for(derived, LIBRARY, choose.get("cpu")), seed=0)
    form = subject.forms[-1]
    dtypes = {variable: own[-1] for variable, own in form.program.domain.variables.items()}
    trial = subject.trial(
        case := Case("dense", (3, 4, 5), draw=1, choices=choices_of(form, dtypes))
    )
    with np.errstate(all="ignore"):
        call = contents.with_arrays(trial.call, trial.placements, case, 0)
    pieces = {
        t.name: [as_tensor(call.arrays[t.name][at]) for at in call.pieces(t).values()]
        for t in call.tensors
        if t.role == "input"
    }

    def passed(tensors, change=lambda own: own):
        found = {t: [*map(change, pieces[t.name])] for t in tensors if t.name in pieces}
        return {t.name: own if t.is_list else own[0] for t, own in found.items()}

    def flat(values):
        return [piece for own in values for piece in (own if isinstance(own, list) else [own])]

    def listed(op, results):
        names = [tensor.name for tensor in op.manifest.tensors if tensor.role == "output"]
        return dict(zip(names, [results] if len(names) == 1 else results or (), strict=True))

    def options(op):
        return call.parameters | ({"dtype": dtypes} if "dtype" in op.signature.options else {})

    seeds, gradients = derived.derivation.seeds, derived.derivation.gradients
    wanted = listed(subject.op, subject.op(**passed(derived.tensors), **options(subject.op)))
    leaves = [own.requires_grad_() for x in gradients if x in pieces for own in pieces[x]]
    op, arguments = op_for(spec, LIBRARY), passed(spec.tensors, torch.clone)
    results = arguments | listed(op, op(**arguments, **options(op)))
    given = [own for y in seeds for own in pieces[seeds[y]]]
    found = torch.autograd.grad(flat(results[y] for y in seeds), leaves, given)
    for ours, theirs in zip(
        found, flat(wanted[gradients[x]] for x in gradients if x in pieces), strict=True
    ):
        ulp = torch.finfo(ours.dtype).eps
        floor = 4 * ulp * float(theirs.abs().nan_to_num(0, 0, 0).max()) if theirs.numel() else 0
        torch.testing.assert_close(ours, theirs, rtol=4 * ulp, atol=floor, equal_nan=True)
