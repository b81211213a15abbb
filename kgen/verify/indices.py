"""Sends one source of positions out of its range, on purpose."""

from dataclasses import replace

import numpy as np

from kgen import hostexpr
from kgen.dtypes import DTYPES
from kgen.verify import numbers
from kgen.verify.call import Call
from kgen.verify.traits import index_sources

WILD_KINDS = 4  # just too large, just negative, right in its low 32 bits, and a dtype's limit

_FAR_SCALAR = 2**40


def wild_sources(call: Call) -> list[tuple[str, str]]:
    """Each with its axis. A scalar that gives a size would only make the call huge."""
    sizing = {name for _, text in call.form.sizes.steps for name in hostexpr.free_names(text)}
    scalars = {p.name for p in call.spec.scalars if p.type == "int"} - sizing
    names = scalars | {
        t.name for t in call.tensors if DTYPES[call.dtype(t)].kind in ("int", "float")
    }
    return [source for source in index_sources(call.form.program).items() if source[0] in names]


def _chosen(call: Call, draw: int) -> tuple[str, int]:
    sources = wild_sources(call) or [("", "")]
    name, axis = sources[draw // WILD_KINDS % len(sources)]
    return name, call.sizes.get(axis, 0)


def with_wild_scalar(call: Call, draw: int) -> Call:
    name, size = _chosen(call, draw)
    if name not in call.parameters:
        return call
    value = (size, -1, 2**32 + call.parameters[name], -_FAR_SCALAR)[draw % WILD_KINDS]
    return replace(call, parameters={**call.parameters, name: value})


def with_wild_element(call: Call, draw: int, rng: np.random.Generator) -> Call:
    """Only one element, so that no other can raise the error in its place."""
    name, size = _chosen(call, draw)
    if name not in call.arrays or call.arrays[name].size == 0:
        return call
    array = call.arrays[name].copy()
    dtype = next(call.dtype(tensor) for tensor in call.tensors if tensor.name == name)
    place = rng.integers(array.size)
    if numbers.is_float(dtype):
        value = np.array((size, -1, 2.0**32, np.nan)[draw % WILD_KINDS], float)
    else:
        least, greatest = DTYPES[dtype].bounds
        far = min(2**32 + int(array.flat[place]), greatest)
        wanted = (min(size, greatest), -1 if least else greatest, far, least or greatest // 2 + 1)
        value = np.array(wanted[draw % WILD_KINDS], array.dtype)
    array.flat[place] = numbers.stored(value, dtype)
    return replace(call, arrays={**call.arrays, name: array})
