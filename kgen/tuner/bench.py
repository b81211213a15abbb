"""Runs one call with any choice of kernels: to compare its results, and to time it."""

import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from math import prod
from typing import Any, cast

import numpy as np

from kgen.bench.arrays import draw, range_of
from kgen.bench.measure import time_call
from kgen.dtypes import SPELLINGS
from kgen.errors import KgenError
from kgen.runtime import faults
from kgen.runtime.arrays import Abstract
from kgen.runtime.backends.base import Backend, GpuBackend
from kgen.runtime.op import Op
from kgen.runtime.planning import CallPlan
from kgen.spec.model import Spec
from kgen.verify import memory, numbers
from kgen.verify.layouts import Placement
from kgen.verify.numbers import Array

_POISON = 0xFF  # a NaN, in every float type
_DRAWN = 1 << 20  # elements, which the rest of an array repeats
# Another order of summation may move a result by this many roundings, of it and a typical one.
_ROUNDINGS = 4
_SUMMED_ROUNDINGS = 256  # of f32 or f64, in which sums are kept


class Wrong(Exception):
    """How a candidate's results differ from the default's."""


class Bench:
    """`call` has the keyword arguments, with an `Abstract` for each array, the outputs too."""

    def __init__(self, backend: Backend, spec: Spec, op: Op, call: Mapping[str, Any]) -> None:
        self._backend, self._spec, self._call = backend, spec, call
        self._is_cpu = backend.name == "cpu"
        self._plan = op.plan(**call)
        self._out = op.signature.options.get("out")
        try:
            self._expected, self.once = self._results(op)
        except IndexError as error:
            raise KgenError(f"{error}; give the spec test.ranges that keep it inside") from None

    def check(self, op: Op) -> float:
        """Raises `Wrong`, or else gives the seconds that one call took."""
        found, seconds = self._results(op)
        for name, expected in self._expected.items():
            if not _is_close(found[name], expected):
                raise Wrong(f"'{name}' differs from the default kernel's")
        return seconds

    def seconds(self, op: Op) -> float:
        if self._is_cpu:
            return min(self._results(op)[1] for _ in range(3))
        call = {name: value for name, value in self._call.items() if name != self._out}
        return time_call(
            cast(GpuBackend, self._backend), self._spec, op, call, op.plan(**self._call)
        )

    def _results(self, op: Op) -> tuple[dict[str, Array], float]:
        op.precompile([op.plan(**self._call)])
        with self._buffers(self._plan) as (keywords, buffers):
            start = time.perf_counter()
            op(**keywords)
            if not self._is_cpu:
                cast(GpuBackend, self._backend).synchronize()
                faults.check_devices()
            seconds = time.perf_counter() - start
            found = {name: buffer.collect() for name, buffer in buffers.items()}
            inputs = {
                name for t in self._spec.with_role("input") for name in self._plan.arrays_of(t.name)
            }
            for name, buffer in buffers.items():
                if buffer.stray_write(name not in inputs) is not None:
                    raise Wrong(f"it wrote where it should not, in or near '{name}'")
        return {name: array for name, array in found.items() if name not in inputs}, seconds

    @contextmanager
    def _buffers(self, plan: CallPlan) -> Iterator[tuple[dict[str, Any], dict[str, memory.Buffer]]]:
        buffers: dict[str, memory.Buffer] = {}
        known = {**{p.name: p.default for p in self._spec.scalars}, **self._call, **plan.known}

        def placed(name: str, like: Any, is_output: bool) -> Any:
            if isinstance(like, list):
                return [
                    placed(own, a, is_output) for own, a in zip(plan.lists[name], like, strict=True)
                ]
            if not isinstance(like, Abstract):
                return like
            placement = Placement(like.shape, like.strides, like.address // like.itemsize)
            if self._is_cpu:
                buffer = memory.guarded(placement, like.dtype_name, against_end=True)
            else:
                gpu = cast(GpuBackend, self._backend)
                buffer = memory.DeviceBuffer(gpu, placement, like.dtype_name, padded=True)
            stack.callback(buffer.release)
            within = range_of(self._spec, name.partition("[")[0], known)
            drawn = draw(like.dtype_name, min(prod(like.shape), _DRAWN), within, len(buffers))
            buffer.fill(_POISON, None if is_output else np.resize(drawn, like.shape))
            buffers[name] = buffer
            return buffer.argument

        with ExitStack() as stack:
            keywords = {n: placed(n, v, False) for n, v in self._call.items() if n != self._out}
            if self._out:
                outputs = zip(self._spec.with_role("output"), self._call[self._out], strict=True)
                keywords[self._out] = tuple(placed(t.name, like, True) for t, like in outputs)
            yield keywords, buffers


def _is_close(found: Array, expected: Array) -> bool:
    if found.tobytes() == expected.tobytes():
        return True
    if expected.dtype.kind in "biu":
        return False
    own = float(numbers.float_info(numbers.part_type(SPELLINGS[expected.dtype.name])).eps)
    share = max(_ROUNDINGS * own, _SUMMED_ROUNDINGS * min(own, float(np.finfo(np.float32).eps)))
    found, expected = numbers.widened(found), numbers.widened(expected)
    finite = np.abs(expected[np.isfinite(expected)])
    typical = np.sqrt(np.mean(finite**2)) if finite.size else 0
    return bool(np.allclose(found, expected, rtol=share, atol=share * typical, equal_nan=True))
