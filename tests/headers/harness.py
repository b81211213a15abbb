"""The number headers compiled for the host and called on NumPy arrays, and values to try."""

import ctypes
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from kgen.dtypes import DTYPES, GROUPS
from kgen.resources import TEMPLATES

HERE = Path(__file__).parent
INCLUDE = f"-I{TEMPLATES / 'kg'}"

TYPES = {
    name: np.dtype(getattr(ml_dtypes, DTYPES[name].numpy_name, DTYPES[name].numpy_name))
    for name in GROUPS["all"]
}
NAMES = {dtype: name for name, dtype in TYPES.items()}
INTEGERS = GROUPS["ints"]
SMALL_FLOATS = ("f8e4m3", "f8e5m2", "f16", "bf16")
FLOATS = (*SMALL_FLOATS, "f32", "f64")


def compile_for_host(*arguments):
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    if not shutil.which(compiler[0]):
        pytest.skip("needs a C++ compiler")
    qualifiers = ["-D__host__=", "-D__device__=", "-D__global__=", "-D__forceinline__=inline"]
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", INCLUDE, *qualifiers]
    done = subprocess.run([*compiler, *flags, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


class Call(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_char_p) for name in ("function", "type", "other_type")),
        *((name, ctypes.c_void_p) for name in ("a", "b", "out")),
        ("count", ctypes.c_longlong),
    ]


class Headers:
    def __init__(self, folder):
        path = folder / "harness.so"
        compile_for_host(
            *("-O0", "-ffp-contract=off", "-shared", "-fPIC"),
            *("-fsanitize=undefined,float-cast-overflow", "-fsanitize-undefined-trap-on-error"),
            *(HERE / "harness.cpp", "-o", path),
        )
        self.library = ctypes.CDLL(str(path))

    def exact(self, function, a, b=None, out=None):
        """A function of one type that takes no precision argument."""
        return self._apply("apply_exact", function, a, b, NAMES[a.dtype], out or a.dtype)

    def mixed(self, function, a, b, out):
        return self._apply("apply_mixed", function, a, b, NAMES[b.dtype], out)

    def cast(self, a, to, function="cast"):
        return self.mixed(function, a, np.zeros(a.shape, TYPES[to]), TYPES[to])

    def for_result(self, function, result, a, b=None, skew=0):
        """function<result>(a, b), unnarrowed; `skew` pushes ex2 and lg2 to their error bounds."""
        assert a.dtype == (np.float64 if result == "f64" else np.float32)
        self.library.set_skew(skew)
        return self._apply("apply_for_result", function, a, b, result, a.dtype)

    def _apply(self, entry, function, a, b, other_type, out_type):
        a = np.ascontiguousarray(a)
        b = a if b is None else np.ascontiguousarray(b)
        out = np.empty(a.shape, out_type)
        names = (name.encode() for name in (function, NAMES[a.dtype], other_type))
        call = Call(*names, a.ctypes.data, b.ctypes.data, out.ctypes.data, a.size)
        apply = self.library[entry]
        apply.restype = ctypes.c_bool
        assert apply(ctypes.byref(call)), f"harness.cpp has no {function} for {a.dtype}"
        return out


def bits(values):
    return values.view(f"u{values.itemsize}")


def every_value(name):
    size = TYPES[name].itemsize
    return np.arange(256**size, dtype=f"u{size}").view(TYPES[name])


def with_neighbours(values):
    """Each f32 or f64 value, the next on either side, and the negatives of all three."""
    near = np.concatenate([values, np.nextafter(values, np.inf), np.nextafter(values, -np.inf)])
    return np.concatenate([near, -near])


def boundary_values(name):
    """Zeros, limits, and values at and beside the limits of the other types."""
    dtype = TYPES[name]
    if name == "bool":
        return np.array([False, True])
    powers = (0, 1, 2, 3, 4, 5, 6, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64)
    if name in INTEGERS:
        low, high = DTYPES[name].bounds
        near = {sign * 2**p + step for sign in (1, -1) for p in powers for step in (-1, 0, 1)}
        return np.array(sorted(n for n in near if low <= n <= high), dtype)
    if dtype.itemsize == 1:
        return every_value(name)
    info = ml_dtypes.finfo(dtype)
    limits = [info.smallest_subnormal, info.smallest_normal, info.max, np.inf, np.nan]
    others = [0, 0.1, 0.5, 1.5, 2.5, 7, 448, 464, 57344, 61440, 65504, 65520]
    values = np.array([*map(float, limits), *others, *(2.0**p for p in powers)]).astype(dtype)
    near = np.concatenate([bits(values), bits(values) + 1, bits(values) - 1]).view(dtype)
    return np.concatenate([near, -near])


def all_pairs(a, b):
    return np.repeat(a, len(b)), np.tile(b, len(a))


def assert_identical(actual, expected, *inputs):
    """The same bits, except that any NaN is as good as another."""
    assert actual.dtype == expected.dtype
    wrong = (bits(actual) != bits(expected)) & ~((actual != actual) & (expected != expected))
    assert not wrong.any(), [values[wrong][:5] for values in (*inputs, actual, expected)]
