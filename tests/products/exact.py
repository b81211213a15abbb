"""Small whole numbers, whose products every kernel must get exactly."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from kgen import api
from kgen.dtypes import DTYPES
from kgen.runtime.tuning import forced
from kgen.spec.library import Library


def numpy_type(name):
    return np.dtype(getattr(ml_dtypes, DTYPES[name].numpy_name, DTYPES[name].numpy_name))


def draw(rng, dtype, *shape, offset=0):
    """`offset` elements past a multiple of 16 bytes."""
    kind, count = numpy_type(dtype), int(np.prod(shape))
    memory = np.zeros((count + offset) * kind.itemsize + 16, np.uint8)
    start = -memory.ctypes.data % 16 + offset * kind.itemsize
    array = memory[start : start + count * kind.itemsize].view(kind).reshape(shape)
    array[...] = rng.integers(0 if kind.kind == "u" else -3, 4, shape)
    return array


def matrices(rng, dtype, layout, count, rows, depth):
    """[count, rows, depth], contiguous along "k" or "own", or along "neither", or "shifted"."""
    if layout == "own":
        return draw(rng, dtype, count, depth, rows).swapaxes(1, 2)
    if layout == "neither":
        return draw(rng, dtype, count, rows, 2 * depth)[:, ::-1, ::2]
    return draw(rng, dtype, count, rows, depth, offset=layout == "shifted")


def op_named(name, backend):
    """From `ops.yaml` here, or else from the catalogue."""
    library = Library()
    own = {spec.name: spec for spec in library.read(Path(__file__).parent / "ops.yaml")}
    return api.op_for(own.get(name) or library.from_catalogue(name), library, backend)


def cases(names, quick, broad=()):
    """Parameters, and a back end: the quick cases run on the CPU, and all of them on a GPU."""
    gpu = [("cuda", *case) for case in (*quick, *broad)] + [("pycuda", *c) for c in quick[1::4]]
    every = [("cpu", *c) for c in quick] + [pytest.param(*c, marks=pytest.mark.gpu) for c in gpu]
    return pytest.mark.parametrize(f"backend, {names}", every, indirect=["backend"], ids=str)


def check(op, method, args, expected, let=None, **keywords):
    """Runs by that method, and returns the values that its first launch was planned with."""
    op = forced(op, method, **(let or {})) if method else op
    launches = [launch for launch in op.plan(*args, **keywords).launches if launch.method]
    result = op(*args, **keywords)
    np.testing.assert_array_equal(result.astype(float), expected.astype(result.dtype).astype(float))
    return launches[0].values if launches else {}
