"""Runs the NumPy code in a spec: `reference`, `prepare`, and the references of `functions`."""

import traceback
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache
from types import CodeType
from typing import Any

import numpy as np

from kgen.errors import SpecError
from kgen.spec.model import Text
from kgen.verify import numbers
from kgen.verify.bounds import Bounds, between, union
from kgen.verify.call import Shape
from kgen.verify.numbers import Array
from kgen.verify.operations import overflowing

_FILE = "<spec>"
# The author's C is held to a few f32 ulps in each operand, and in the result.
_ULPS = 4
# Points near the operands, at which the reference is run in both f32 and f64.
_NEARBY = (1.0, 1 + 2**-9, 1 - 2**-8, 1 + 3 * 2**-8, 1 - 5 * 2**-8)

Function = Callable[[Mapping[str, Any]], Mapping[str, Array]]


class OneUlpOff:
    """NumPy, with the last bit changed in the functions that round to 1 over a whole range.

    A reference that takes the 1 away again, as `1 + np.tanh(z)` does, moves by as much as it lost.
    """

    def __getattr__(self, name: str) -> Any:
        found = getattr(np, name)
        if name not in ("tanh", "exp", "exp2", "expm1", "cos", "cosh"):
            return found
        return lambda *args, **options: found(*args, **options) * (1 - 2.0**-52)


@lru_cache(maxsize=64)
def _compiled(text: str, mode: str) -> CodeType:
    code: CodeType = compile(text, _FILE, mode, dont_inherit=True)
    return code


def run(code: Text, what: str, names: Mapping[str, Any], mode: str = "exec") -> Any:
    """The names that statements leave, or with the mode `eval`, an expression's value."""
    scope = {"np": np, **names}
    try:
        value = eval(_compiled(code.text, mode), scope)
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == _FILE]
        where = code.locate(frames[-1].lineno or 1, frames[-1].colno or 0) if frames else code.where
        arrays = {name: a for name, a in names.items() if isinstance(a, np.ndarray)}
        seen = ", ".join(f"{name} as {a.dtype}{list(a.shape)}" for name, a in arrays.items())
        fix = f"it was given {seen}" if seen else "put this line right"
        raise SpecError(where, f"{what} raised {type(error).__name__}: {error}", fix) from None
    return value if mode == "eval" else scope


def as_result(value: Any, name: str, shape: tuple[int, ...], code: Text) -> Array:
    """Widened, and broadcast to `shape`."""
    try:
        array = np.asarray(value)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind not in "biufc" and not array.dtype.name.startswith(("bfloat", "float8")):
        cause = f"the reference gives '{name}' a value that is not an array of numbers"
        raise SpecError(code.where, cause, "assign it a NumPy array")
    try:
        return np.broadcast_to(numbers.widened(array), shape)
    except ValueError:
        cause = f"the reference gives '{name}' the shape {array.shape}, but it has {shape}"
        raise SpecError(code.where, cause, "give it the shape that is declared") from None


def run_reference(
    code: Text, arguments: Mapping[str, Any], shapes: Mapping[str, Shape | list[Shape]]
) -> dict[str, Array]:
    copies = {k: v.copy() if isinstance(v, np.ndarray) else v for k, v in arguments.items()}
    scope = run(code, "the reference", copies)
    for name in shapes:
        if name not in scope:
            cause = f"the reference never assigns '{name}'"
            raise SpecError(code.where, cause, f"add a line such as {name} = ...")
    return {
        name: _as_pieces(scope[name], name, shape, code)
        if isinstance(shape, list)
        else as_result(scope[name], name, shape, code)
        for name, shape in shapes.items()
    }


def _as_pieces(value: Any, name: str, shapes: list[Shape], code: Text) -> list[Array]:
    if not isinstance(value, list | tuple) or len(value) != len(shapes):
        cause = f"the reference does not give '{name}' its {len(shapes)} piece(s)"
        raise SpecError(code.where, cause, "assign it a list of arrays")
    return [as_result(value[k], f"{name}[{k}]", shape, code) for k, shape in enumerate(shapes)]


def estimate(function: Function, arguments: Mapping[str, Any]) -> dict[str, Bounds]:
    """Bounds for C that kgen cannot see into, from a reference that does the same job.

    An argument that is `Bounds` is moved to each end and a little past; the rest are fixed.
    """
    varying = {name: value for name, value in arguments.items() if isinstance(value, Bounds)}
    middle = {**arguments, **{name: _middle(value) for name, value in varying.items()}}
    centre = function(middle)
    radius = dict.fromkeys(centre, 0.0)
    found = {name: [between(value, value)] for name, value in centre.items()}
    for name, value in varying.items():
        runs = [function({**middle, name: end}) for end in _ends(value)]
        for key, wanted in centre.items():
            found[key] += [between(run[key], run[key]) for run in runs]
            radius[key] += np.maximum(*(distance(run[key], wanted) for run in runs))
    noise = _f32_noise(function, middle, [name for name, v in varying.items() if v.is_float])

    results = {}
    for key, wanted in centre.items():
        results[key] = union(found[key])
        if wanted.dtype.kind == "f":
            error = radius[key] + _ULPS * (noise[key] + numbers.ulp(wanted, "f32"))
            around = union([results[key], between(wanted - error, wanted + error)])
            results[key] = replace(overflowing(around, "f32"), inexact=np.asarray(True))
    return results


def _middle(value: Bounds) -> Array:
    halfway = value.low + (value.high - value.low) / 2 if value.is_float else value.low
    return np.where(np.isfinite(halfway) & value.uncertain, halfway, value.low)


def _ends(value: Bounds) -> tuple[Array, Array]:
    if not value.is_float:
        return value.low, value.high
    margin = _ULPS * 2.0**-23
    low, high = value.low - np.abs(value.low) * margin, value.high + np.abs(value.high) * margin
    return np.where(np.isnan(low), value.low, low), np.where(np.isnan(high), value.high, high)


def distance(a: Array, b: Array) -> Array:
    gap = np.abs(a.astype(float) - b.astype(float))
    return np.where(np.isfinite(gap), gap, 0.0)


def _f32_noise(
    function: Function, middle: Mapping[str, Any], floats: list[str]
) -> dict[str, Array]:
    """What the reference's own steps lose in f32, as `exp(x) - 1` does near 0."""
    noise: dict[str, Array] = {}
    for factor in _NEARBY:
        narrow = {name: np.asarray(middle[name] * factor, np.float32) for name in floats}
        coarse = function({**middle, **narrow})
        fine = function({**middle, **{name: a.astype(float) for name, a in narrow.items()}})
        for key in fine:
            noise[key] = np.maximum(noise.get(key, 0.0), distance(coarse[key], fine[key]))
    return noise
