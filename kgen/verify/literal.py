"""The cases that a spec writes out under `test.cases`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kgen.dtypes import DTYPES
from kgen.errors import SpecError
from kgen.spec.model import LiteralCase, Spec
from kgen.verify import numbers
from kgen.verify.axes import Axes
from kgen.verify.call import Call
from kgen.verify.numbers import Array

_PREFERRED = ("f32", "f64", "f16", "bf16", "i32", "i64", "u32", "u64", "i16", "u16", "i8", "u8")


def _elements(value: object) -> list[Any]:
    return [x for item in value for x in _elements(item)] if isinstance(value, list) else [value]


def _holds(dtype: str, value: object) -> bool:
    if any(isinstance(x, complex) for x in _elements(value)):
        return numbers.is_complex(dtype)
    if numbers.is_float(numbers.part_type(dtype)):
        return True
    low, high = DTYPES[dtype].bounds
    return all(low <= x <= high and x == int(x) for x in _elements(value))


def dtypes_of(spec: Spec, case: LiteralCase) -> dict[str, str]:
    """For each type variable, f32 if it may be, or else the first that holds the case's numbers."""
    declared = {t.name: t.dtype for t in spec.tensors}
    declared |= {p.name: p.type for p in spec.scalars + spec.constants}
    passed = {declared[t.name] for t in spec.with_role("input", "update") if t.name in case.args}
    written = [
        (name, v) for name, v in (*case.args.items(), *case.expect.items()) if name in declared
    ]
    chosen = {}
    for variable, names in spec.dtypes.items():
        asked = None if "dtype" in declared else case.args.get("dtype")
        if asked is not None and (variable not in passed or passed >= spec.dtypes.keys()):
            if asked not in names:
                cause = f"this case asks for {asked}, which {variable} cannot be"
                raise SpecError(case.where, cause, f"choose from {', '.join(names)}")
            names = (str(asked),)
        order = sorted(names, key=lambda n: _PREFERRED.index(n) if n in _PREFERRED else len(DTYPES))
        values = [value for name, value in written if declared[name] == variable]
        chosen[variable] = next((n for n in order if _holds(n, values)), order[0])
    for name, value in written:
        dtype = chosen.get(declared[name], declared[name])
        if dtype in DTYPES and not _holds(dtype, value):
            cause = f"this case gives '{name}' a number that {dtype} cannot hold"
            raise SpecError(case.where, cause, "write whole numbers in its range")
    return chosen


def _widened(value: object, dtype: str) -> Array:
    wide = {"float": np.float64, "complex": np.complex128}.get(DTYPES[dtype].kind)
    return np.array(value, wide or numbers.numpy_type(dtype))


def arrays_of(spec: Spec, case: LiteralCase, dtypes: Mapping[str, str]) -> dict[str, Array]:
    arrays = {}
    for tensor in spec.with_role("input", "update"):
        if tensor.name in case.args:
            dtype = dtypes.get(tensor.dtype, tensor.dtype)
            written: Any = case.args[tensor.name]
            pieces = [
                np.asarray(numbers.stored(_widened(piece, dtype), dtype))
                for piece in (written if tensor.is_list else [written])
            ]
            arrays[tensor.name] = pieces if tensor.is_list else pieces[0]
    return arrays


def expected(call: Call, case: LiteralCase) -> dict[str, Array]:
    wanted, axes = {}, Axes.of_case(call.spec, case)
    for tensor in (tensor for tensor in call.written if tensor.name in case.expect):
        shapes, written = call.piece_shapes(tensor), case.expect[tensor.name]
        given = written if tensor.is_list and isinstance(written, list) else [written]
        if len(given) != len(shapes):
            cause = f"this case expects {len(given)} piece(s) of '{tensor.name}', not {len(shapes)}"
            raise SpecError(case.where, cause, "write a list of arrays")
        pieces = []
        for (name, declared), piece in zip(shapes.items(), given, strict=True):
            array = _widened(piece, call.dtype(tensor))
            shape = axes.passed_shape(name, declared)
            if array.shape != shape and not (array.size == 0 and 0 in shape):
                cause = f"this case expects '{name}' of shape {array.shape}, but it has {shape}"
                raise SpecError(case.where, cause, "write a value for each of its elements")
            pieces.append(axes.declared(name, array.reshape(shape)))
        wanted[tensor.name] = call.join(tensor, pieces)
    return wanted
