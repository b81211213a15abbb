"""Attention in f64 PyTorch, and the means to hold one of kgen's methods to it."""

from functools import cache
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from kgen.api import op_for
from kgen.runtime.tuning import forced
from kgen.spec.library import Library

torch = pytest.importorskip("torch")

bf16, fp8 = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn
METHODS = ("mapped", "gathered", "decode", "prefill", "plain")
HOPPER = METHODS[:2]


def cases(names, quick, broad=(), pycuda=0, again=True):
    """The quick ones run on the CPU, and `again` on a GPU. The first few go through nvcc too."""
    rows = [(row if isinstance(row, tuple) else (row,)) for row in (*quick, *broad)]
    on = {"cuda": rows[0 if again else len(quick) :], "pycuda": rows[:pycuda]}
    params = [pytest.param("cpu", *row) for row in rows[: len(quick)]]
    params += [pytest.param(name, *row, marks=pytest.mark.gpu) for name in on for row in on[name]]
    return pytest.mark.parametrize(f"backend, {names}", params, indirect=["backend"], ids=str)


@cache
def op_named(name, backend, method=None, **let):
    """From ops.yaml, or else the catalogue."""
    if method in HOPPER and backend.target.arch != 90:
        pytest.skip("needs sm_90")
    if method or let:
        return forced(op_named(name, backend), method, **let)
    library = Library()
    own = {spec.name: spec for spec in library.read(Path(__file__).with_name("ops.yaml"))}
    return op_for(own.get(name) or library.from_catalogue(name), library, backend)


def normal(rng, dtype, *shapes):
    return [rng.standard_normal(shape).astype(dtype) for shape in shapes]


def wide(*arrays):
    return [torch.from_numpy(np.array(array, np.float64)) for array in arrays]


def steps_back(queries, keys):
    """From each query to each key, with the last of each lined up."""
    return torch.arange(-queries, 0)[:, None] - torch.arange(-keys, 0)


def products(q, k):
    return q @ k.repeat_interleave(q.shape[1] // k.shape[1], 1).mT / q.shape[-1] ** 0.5


def attend(score, v, mask=True, sink=None):
    """The result and the log-sum-exp. A NaN among the values reaches only the rows that see it."""
    mask = torch.as_tensor(mask).expand_as(score)
    if v.dim() == 4:
        v = v.repeat_interleave(score.shape[1] // v.shape[1], 1)
    score = score.masked_fill(~mask, -torch.inf)
    lse = score.logsumexp(-1)
    lse = lse if sink is None else torch.logaddexp(lse, sink)
    weights = torch.where(score == -torch.inf, 0, (score - lse[..., None]).exp())
    y = weights @ v.nan_to_num(0)
    return y.masked_fill(mask.double() @ v.isnan().double() > 0, torch.nan), lse


def assert_close(result, expected, dtype=None):
    """Weights and results each round to `dtype`, and no value here is far from 1."""
    step = float(ml_dtypes.finfo(dtype or result.dtype).eps) * (1 if result.itemsize < 4 else 32)
    assert result.shape == tuple(expected.shape)
    np.testing.assert_allclose(result.astype(np.float64), expected.numpy(), rtol=step, atol=step)
