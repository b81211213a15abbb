"""The element types in NumPy, and the language's conversions, written apart from the kernels'."""

from functools import cache
from typing import Any

import ml_dtypes
import numpy as np

from kgen.dtypes import DTYPES

Array = Any

_MAGNITUDE = np.int64(2**63 - 1)
_INFINITY_BITS = np.int64(0x7FF << 52)


@cache
def numpy_type(dtype: str) -> np.dtype[Any]:
    name = DTYPES[dtype].numpy_name
    return np.dtype(getattr(ml_dtypes, name, name))


def is_float(dtype: str) -> bool:
    return DTYPES[dtype].kind == "float"


def is_complex(dtype: str) -> bool:
    return DTYPES[dtype].kind == "complex"


def part_type(dtype: str) -> str:
    return {"c64": "f32", "c128": "f64"}.get(dtype, dtype)


def as_parts(array: Array) -> Array:
    """A complex array as a real one with a last dimension of 2. Any other stays as it is."""
    return np.stack([array.real, array.imag], -1) if array.dtype.kind == "c" else array


def from_parts(parts: Array) -> Array:
    return np.ascontiguousarray(parts).view(f"c{2 * parts.dtype.itemsize}")[..., 0]


def is_narrow(dtype: str) -> bool:
    return is_float(dtype) and DTYPES[dtype].size <= 2


@cache
def float_info(dtype: str) -> Any:
    finfo: Any = ml_dtypes.finfo
    return finfo(numpy_type(dtype))


def bits_of(array: Array) -> Array:
    return array.view(f"u{array.dtype.itemsize}" if array.dtype.itemsize <= 8 else "V16")


def widened(array: Array) -> Array:
    """A copy: floats as f64, complex numbers as c128, integers and bools as they are."""
    if array.dtype.kind == "c":
        return np.array(array, np.complex128)
    return np.array(array, array.dtype if array.dtype.kind in "biu" else np.float64)


def ulp(values: Array, dtype: str) -> Array:
    """The spacing of `dtype` at each f64 value, as though it never overflowed; 0 if not finite."""
    least = float(float_info(dtype).smallest_normal)
    _, exponent = np.frexp(np.maximum(np.abs(values), least))
    return np.where(np.isfinite(values), np.ldexp(1.0, exponent - DTYPES[dtype].precision), 0.0)


def rounded(values: Array, dtype: str) -> Array:
    """The nearest values of a float type, as f64. One rounding, ties to even; fp8 saturates."""
    spacing = np.where(np.isfinite(values), ulp(values, dtype), 1.0)
    nearest = np.rint(values / spacing) * spacing
    top = float(float_info(dtype).max)
    beyond = top if DTYPES[dtype].size == 1 else np.inf
    return np.where(np.abs(nearest) > top, np.copysign(beyond, values), nearest)


def converted(values: Array, dtype: str) -> Array:
    """What `cast` makes of widened values, itself widened."""
    if dtype == "bool":
        return np.asarray(values != 0)
    if is_float(dtype):
        if values.dtype.kind in "iu" and dtype != "f64":
            values = _with_sticky_bit(values)
        return rounded(values.astype(np.float64), dtype)
    if values.dtype.kind != "f":
        return values.astype(numpy_type(dtype))
    low, high = (np.array(end, numpy_type(dtype)) for end in DTYPES[dtype].bounds)
    inside = np.where((values > float(low)) & (values < float(high)), values, 0).astype(low.dtype)
    return np.where(values >= float(high), high, np.where(values <= float(low), low, inside))


def stored(values: Array, dtype: str) -> Array:
    if is_complex(dtype):
        return np.asarray(values).astype(numpy_type(dtype))
    return converted(widened(np.asarray(values)), dtype).astype(numpy_type(dtype))


def _with_sticky_bit(integers: Array) -> Array:
    """As f64, keeping a trace of the bits that it cannot hold, so as not to round twice."""
    magnitude = np.where(integers < 0, -integers.astype(np.uint64), integers.astype(np.uint64))
    dropped = magnitude & np.uint64(0x7FF)
    sticky = magnitude - dropped | np.where(dropped != 0, np.uint64(0x800), np.uint64(0))
    exact = np.where(magnitude >> np.uint64(53) != 0, sticky, magnitude).astype(np.float64)
    return np.where(integers < 0, -exact, exact)


def rank(values: Array) -> Array:
    """Keys in the order of the widened values, in which -0 is less than +0."""
    if values.dtype.kind != "f":
        return values
    bits = np.asarray(values).view(np.int64)
    return bits ^ (bits >> 63 & _MAGNITUDE)


def stepped(values: Array, count: Array) -> Array:
    """`count` f64 values further up, or down if negative, stopping at zero and at infinity."""
    magnitude = np.asarray(np.abs(values)).view(np.int64)
    moved = np.clip(magnitude + np.where(np.signbit(values), -count, count), 0, _INFINITY_BITS)
    result = np.copysign(np.asarray(moved).view(np.float64), values)
    return np.where(np.isfinite(values), result, values)


def shifted(values: Array, change: Array) -> Array:
    """`values + change`, stopping at zero: an error never changes a sign."""
    moved = values + change
    return np.where(np.signbit(moved) == np.signbit(values), moved, np.copysign(0.0, values))
