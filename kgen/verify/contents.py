"""Draws the arrays of a call."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from kgen import hostexpr
from kgen.dtypes import DTYPES
from kgen.errors import SpecError
from kgen.ir.program import ALGORITHMS
from kgen.spec.model import Tensor
from kgen.verify import authored, draw, indices, traits, values
from kgen.verify.call import Call
from kgen.verify.case import Case
from kgen.verify.layouts import Placement
from kgen.verify.numbers import Array

_SPARSE = 0.03  # of the elements are special, so that some sums have just one
_FEW = 12


def with_arrays(call: Call, placements: Mapping[str, Placement], case: Case, seed: int) -> Call:
    spec, program = call.spec, call.form.program
    rng, sources = draw.generator(seed, spec.name, case, "arrays"), traits.index_sources(program)
    tensors = [tensor for tensor in call.tensors if tensor.role != "output"]
    arrays: dict[str, Array] = {}
    for tensor in tensors:
        shape = call.shape(tensor) if tensor.is_list else placements[tensor.name].shape
        limits = _limits(call, tensor, sources)
        draw_values = {"whole": values.whole, "faint": values.faint}.get(
            case.values, values.ordinary
        )
        arrays[tensor.name] = np.asarray(draw_values(rng, call.dtype(tensor), shape, limits))
    if spec.test.prepare is not None and (case.values != "special" or sources):
        _prepare(call, arrays, rng)
    turn = 0
    for tensor in tensors if case.values == "special" else ():
        name, dtype = tensor.name, call.dtype(tensor)
        if name not in sources:
            special = values.special(rng, dtype, arrays[name].shape, turn)
            share = _SPARSE if case.draw % 2 and traits.accumulates(program) else 1.0
            if case.draw % 2 and traits.has(program, *ALGORITHMS):  # one spoils many results
                share = min(share, _FEW / max(special.size, 1))
            arrays[name] = np.where(rng.random(special.shape) < share, special, arrays[name])
            turn += tensor.dtype != "bool"
    call = replace(call, arrays=arrays)
    if case.values == "outside":
        call = indices.with_wild_element(call, case.draw, rng)
    for tensor in tensors:
        for name, index in call.pieces(tensor).items():
            piece = call.arrays[tensor.name][index]
            piece[...] = _consistent(piece, placements[name])
    return call


def try_drawing(call: Call, placements: Mapping[str, Placement], case: Case, seed: int) -> None:
    """Raises what `with_arrays` would, but spares the drawing if it can."""
    if call.spec.test.prepare is not None:
        with np.errstate(all="ignore"):
            with_arrays(call, placements, case, seed)
    for tensor in (tensor for tensor in call.tensors if tensor.role != "output"):
        _limits(call, tensor, {})


def _limits(call: Call, tensor: Tensor, sources: Mapping[str, str]) -> values.Range:
    name, dtype = tensor.name, call.dtype(tensor)
    if name in call.spec.test.ranges:
        sizes = {hostexpr.size_key(axis): size for axis, size in call.sizes.items()}
        return draw.range_of(call.spec, call.form, name, {**call.parameters, **sizes})
    if name in sources and DTYPES[dtype].kind == "int":
        return 0, call.sizes[sources[name]]
    return values.default_range(dtype)


def _prepare(call: Call, arrays: Mapping[str, Array], rng: np.random.Generator) -> None:
    code = call.spec.test.prepare
    assert code is not None
    absent = dict.fromkeys(tensor.name for tensor in call.spec.with_role("input"))
    shown = dict(arrays)
    for tensor in (tensor for tensor in call.tensors if tensor.is_list and tensor.name in arrays):
        shown[tensor.name] = [arrays[tensor.name][index] for index in call.pieces(tensor).values()]
    left = authored.run(code, "prepare", {"rng": rng, **absent, **shown, **call.parameters})
    for name, array in shown.items():
        if left.get(name) is not array:
            cause = f"prepare gives '{name}' a new value, which the test would not see"
            raise SpecError(code.where, cause, f"edit it in place, as in {name}[...] = ...")


def _consistent(array: Array, placement: Placement) -> Array:
    """Elements that share an address get one value."""
    if array.size < 2 or (array.ndim == 1 and placement.strides[0]):
        return array
    grids = np.indices(array.shape, sparse=True)
    offsets = sum(grid * stride for grid, stride in zip(grids, placement.strides, strict=True))
    _, first, inverse = np.unique(offsets, return_index=True, return_inverse=True)
    return array.ravel()[first][inverse].reshape(array.shape)


def is_consistent(array: Array, placement: Placement) -> bool:
    return bool(_consistent(array, placement).tobytes() == array.tobytes())
