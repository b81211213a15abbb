"""Holds a derived formula to finite differences of its forward, both evaluated by NumPy in f64.

`check` holds the kernels to that formula, so this is what shows it to be the gradient.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kgen.ir.forms import Form
from kgen.ir.primitives import STAIRS
from kgen.ir.types import stored
from kgen.spec.model import Derivation
from kgen.verify import numbers, parts
from kgen.verify.bounds import Bounds, between
from kgen.verify.call import Call
from kgen.verify.nodes import Evaluation
from kgen.verify.numbers import Array

_STEPS = (-1e-6, 0.5e-6, 1e-6)  # their slopes differ at a kink, and at a jump
_LEAST = 1e-100
_NUDGE = 0.05  # of the way to other elements, which parts ties and stays in range
_TOLERANCE = 1e-5  # of the sum of the terms' magnitudes
_NOISE = 1e-8  # of the results' magnitudes: their rounding, divided by the step
_POINTS = 3

Arrays = Mapping[str, Array]


class _Undefined(Exception):
    """The forward raises an error, or several of its writers meet and any may win."""


class Verdict(NamedTuple):
    problem: str | None
    is_complete: bool  # or else the forward was not smooth at any point that was tried


def against_differences(call: Call, forward: Form, rng: np.random.Generator) -> Verdict:
    """Along one random direction for each input. At a kink, it tries another point."""
    derivation = call.spec.derivation
    assert derivation is not None
    present = [tensor for tensor in call.tensors if tensor.role != "output"]
    whole = {t.name: call.from_space(t, call.to_space(t, call.arrays[t.name])) for t in present}
    arrays = {n: numbers.widened(a) if _is_inexact(a) else a for n, a in whole.items()}
    waiting = [name for name in derivation.gradients if name in arrays]
    for _ in range(_POINTS):
        nudged = {
            name: _nudged(arrays[name], rng) for name in derivation.gradients if name in arrays
        }
        try:
            point = _Point(call, derivation, forward, arrays | nudged)
            found = {name: point.slopes(name, rng) for name in waiting}
        except _Undefined:
            break
        for name, (derived, slopes, allowed) in found.items():
            if (spread := np.ptp(slopes)) <= 10 * allowed:
                waiting.remove(name)
                if not abs(derived - slopes.mean()) <= allowed + spread:
                    problem = (
                        f"'{derivation.gradients[name]}' is not the gradient: in one direction it "
                        f"gives a slope of {derived:.9g}, and finite differences {slopes[0]:.9g}"
                    )
                    return Verdict(problem, True)
        if not waiting:
            break
    return Verdict(None, not waiting)


class _Point:
    def __init__(self, call: Call, derivation: Derivation, forward: Form, arrays: Arrays) -> None:
        self._derivation, self._arrays = derivation, arrays
        self._forward = replace(call, spec=derivation.forward, form=forward)
        self._stairs: dict[int, Bounds] = {}
        self._results = _values(self._forward, arrays, self._stairs)
        self._finite = {name: np.isfinite(self._results[name]) for name in derivation.seeds}
        self._seeds = {
            name: np.where(self._finite[name], arrays[seed], 0)
            for name, seed in derivation.seeds.items()
        }
        seeds = {derivation.seeds[name]: seed for name, seed in self._seeds.items()}
        self._gradients = _values(call, {**arrays, **seeds}, {})

    def slopes(self, name: str, rng: np.random.Generator) -> tuple[float, Array, float]:
        """The derived one, those of several differences, and how far rounding may part them."""
        x, gradient = self._arrays[name], self._gradients[self._derivation.gradients[name]]
        direction = rng.standard_normal(x.shape)
        if x.dtype.kind == "c":
            direction = direction + 1j * rng.standard_normal(x.shape)
        moves = np.isfinite(x)
        if not all(finite.all() for finite in self._finite.values()):
            moves &= np.isfinite(gradient)  # since it may be that of a NaN
        # Shorter where the slope is steep, so that no one element hides the others.
        steepness = np.where(np.isfinite(gradient), np.abs(gradient), 0)
        steep = steepness[steepness > _NOISE * steepness.max(initial=_NOISE)]
        typical = np.median(steep) if steep.size else 1
        direction = np.where(moves, direction, 0) / (1 + steepness / typical)
        terms = np.where(moves, (gradient * direction.conj()).real, 0)
        slopes = [self._change({**self._arrays, name: x + h * direction}) / h for h in _STEPS]
        size = sum(np.nansum(np.abs(seed * self._results[n])) for n, seed in self._seeds.items())
        allowed = _TOLERANCE * np.abs(terms[np.isfinite(terms)]).sum() + _NOISE * size
        return float(terms.sum()), np.array(slopes), float(allowed) + _LEAST

    def _change(self, arrays: Arrays) -> float:
        moved = _values(self._forward, arrays, self._stairs)
        changes = (
            np.where(self._finite[name], (moved[name] - self._results[name]) * seed.conj(), 0)
            for name, seed in self._seeds.items()
        )
        return float(sum(change.real.sum() for change in changes))


def _is_inexact(array: Array) -> bool:
    return array.dtype.kind not in "biu"


def _nudged(array: Array, rng: np.random.Generator) -> Array:
    others = rng.permutation(array.ravel()).reshape(array.shape)
    mean = np.mean(array[np.isfinite(array)]) if np.isfinite(array).any() else 0
    nudged = array + _NUDGE * rng.random(array.shape) * ((others + mean) / 2 - array)
    return np.where(np.isfinite(nudged), nudged, array)


class _Middles(Evaluation):
    """Keeps one number in place of each value's bounds."""

    def __init__(self, call: Call, stairs: dict[int, Bounds]) -> None:
        super().__init__(call, casts_may_not_round=False)
        self._stairs = stairs

    def add(self, index: int) -> None:
        super().add(index)
        if self.nodes[index].op in STAIRS:  # which may be finer than any step, and so look smooth
            self.values[index] = self._stairs.setdefault(index, self.values[index])
        if isinstance(value := self.values[index], Bounds):
            is_wide = value.is_float & (value.low != value.high)
            node = self.nodes[index]
            if node.op == "put" and not node.detail.combine and (value.low < value.high).any():
                raise _Undefined
            middle = np.where(is_wide, value.low / 2 + value.high / 2, value.low)
            self.values[index] = between(*[middle if value.is_float else value.low] * 2)


def _values(call: Call, arrays: Arrays, stairs: dict[int, Bounds]) -> dict[str, Array]:
    """What the formula gives if every float is an f64, so that no cast rounds.

    Floors and their like keep the values in `stairs`, which the first evaluation fills.
    """

    def widest(dtype: str) -> str:
        return "c128" if numbers.is_complex(dtype) else "f64" if numbers.is_float(dtype) else dtype

    program = call.form.program
    # Bits mean what they do only in their own type. No gradient passes through them.
    casts = [index for index, node in enumerate(program.nodes) if node.op == "bitcast"]
    kept = {*casts, *(program.nodes[index].args[0] for index in casts)}
    nodes = (
        node
        if index in kept
        else replace(node, type=stored(widest(node.type.resolve(call.dtypes))))
        for index, node in enumerate(program.nodes)
    )
    form = replace(call.form, program=replace(program, nodes=tuple(nodes)))
    call = parts.in_parts(replace(call, form=form, arrays=arrays))
    stores, evaluation = call.form.program.stores, _Middles(call, stairs)
    evaluation.run(call.form.program.needed_by(stores.values()))
    if evaluation.movement.errors:
        raise _Undefined

    def middle(key: str) -> Array:
        return evaluation.values[stores[key]].low

    return {
        tensor.name: call.from_space(
            tensor,
            middle(tensor.name)
            if tensor.name in stores
            else middle(parts.key(tensor.name, 0)) + 1j * middle(parts.key(tensor.name, 1)),
        )
        for tensor in call.written
    }
