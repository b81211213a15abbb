"""The bounds of a loop's state, from step to step.

Bounds forget that the two uses of z in `z - logsumexp(z)` err together, so they would double at
each step and soon permit anything. Beside them go several walks, each of which takes one end of
each step's own bounds. How far the walks drift apart shows how the loop itself amplifies rounding,
and the state's bounds are cut back to a multiple of that.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kgen.ir.program import Node
from kgen.verify.bounds import Bounds, anything
from kgen.verify.call import Call
from kgen.verify.numbers import Array

# Along a last dimension: the bounds, a walk at the low end, one at the high end, then random ones.
_LANES = 6

_MARGIN = 4
_CALMEST = 8  # the random walks take at least 1 / this of a step's bounds
_MEMORY = 0.9  # walks that happen to meet for a step have not shown that the error is gone


class Stepping:
    """`call` is the space of one step: the loop's axis has length 1, and the lanes come last."""

    def __init__(self, outer: Call, axis: str, body: Sequence[Node]) -> None:
        self.call = replace(outer, sizes={**outer.sizes, axis: 1, f"lanes of {axis}": _LANES})
        self._outer, (self._place,) = outer, outer.places([axis])
        combining = (node for node in body if node.op in ("reduce", "scan", "dot", "attend"))
        self._mixed = outer.places({axis for node in combining for axis in node.detail.axes})

    def take(self, array: Array, turn: int = 0) -> Array:
        array = self._outer.padded(array)
        if array.shape[self._place] != 1:
            array = array[(slice(None),) * self._place + (slice(turn, turn + 1),)]
        return array[..., None]

    def state(self, initial: Bounds, failed: Array) -> "State":
        return State(self.call, initial.map(self.take), self.take(failed), self._mixed)

    def history(self, steps: Sequence[tuple[Bounds, Array]], dtype: str) -> tuple[Bounds, Array]:
        if not steps:
            return anything(dtype), np.asarray(False)
        joined = []
        for parts in zip(*((*value.arrays, failed) for value, failed in steps), strict=True):
            alike = np.broadcast_arrays(*(self.call.padded(part)[..., 0] for part in parts))
            joined.append(np.concatenate(alike, self._place))
        return Bounds(*joined[:-1]), joined[-1]


class State:
    """`mixed` are the dimensions along which a step combines elements, and so their errors."""

    def __init__(self, call: Call, initial: Bounds, failed: Array, mixed: Sequence[int]) -> None:
        self.value, self.failed = initial, failed
        self._call, self._mixed, self._drift = call, tuple(mixed), np.zeros(())
        self._rng = np.random.default_rng(0)

    def final(self) -> tuple[Bounds, Array]:
        def bounds_lane(array: Array) -> Array:
            return self._call.padded(array)[..., 0]

        return self.value.map(bounds_lane), bounds_lane(self.failed)

    def advance(self, value: Bounds, failed: Array) -> None:
        self.value, self.failed = value, failed
        if not value.is_float:
            return
        low, high, _ = np.broadcast_arrays(self._call.padded(value.low), value.high, range(_LANES))
        least, most = low[..., 1:].min(-1, keepdims=True), high[..., 1:].max(-1, keepdims=True)
        width = np.where(np.isnan(most - least), 0.0, most - least)
        width = width.max(self._mixed, keepdims=True, initial=0.0)
        self._drift = np.maximum(width, _MEMORY * self._drift)
        floor, ceiling = least - _MARGIN * self._drift, most + _MARGIN * self._drift

        rises = self._rng.random(low.shape) < 0.5
        rises[..., 1:3] = False, True
        is_walk = (np.arange(_LANES) > 0) & np.isfinite(high - low)
        # A step that combines many elements is far from its worst case in any one of them.
        count = math.prod(low.shape[place] for place in self._mixed)
        share = np.where(np.arange(_LANES) > 2, 1 / min(max(math.sqrt(count), 1), _CALMEST), 1)
        inward = (high - low) * (1 - share) / 2
        point = np.where(rises, high - inward, low + inward)
        self.value = replace(
            value,
            low=np.where(is_walk, point, _cut(low, floor, (low < floor) & (floor <= high))),
            high=np.where(is_walk, point, _cut(high, ceiling, (high > ceiling) & (ceiling >= low))),
        )


def _cut(end: Array, limit: Array, is_past: Array) -> Array:
    return np.where(is_past & np.isfinite(limit), limit, end)
