"""Times one call of any op, with no array library."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from kgen.bench import timing
from kgen.bench.arrays import random_array, range_of
from kgen.bench.ceiling import copy_speed
from kgen.bench.traffic import bytes_moved, flops
from kgen.errors import KgenError
from kgen.runtime import faults
from kgen.runtime.arrays import Abstract, DeviceArray
from kgen.runtime.backends import driver
from kgen.runtime.backends.base import GpuBackend
from kgen.runtime.op import Op
from kgen.runtime.planning import CallPlan
from kgen.signature import options_of
from kgen.spec.model import Spec

_L2_CACHE_SIZE = 38  # CUdevice_attribute


@dataclass(frozen=True)
class Measurement:
    seconds: float
    bytes_moved: int
    copy_speed: float  # in bytes per second
    fits_in_cache: bool
    in_graph: bool
    flops: int = 0  # of its products, attention and transforms

    @property
    def speed(self) -> float:
        return self.bytes_moved / self.seconds


def measure(backend: GpuBackend, spec: Spec, op: Op, call: Mapping[str, Any]) -> Measurement:
    """`call` has the keyword arguments, with an `Abstract` for each array."""
    plan = op.plan(**call)
    if not plan.launches:
        raise KgenError("this call has nothing to write, so nothing to time; give another --shape")
    try:
        seconds = time_call(backend, spec, op, call, plan)
        faults.check_devices()
    except IndexError as error:
        raise KgenError(f"{error}; give the spec test.ranges that keep it inside") from None
    moved = bytes_moved(call, plan)
    cache_bytes = driver.query("cuDeviceGetAttribute", _L2_CACHE_SIZE, backend.device)
    fits, in_graph = moved < 2 * cache_bytes, timing.can_capture(backend)
    return Measurement(seconds, moved, copy_speed(backend), fits, in_graph, flops(plan))


def time_call(
    backend: GpuBackend, spec: Spec, op: Op, call: Mapping[str, Any], plan: CallPlan
) -> float:
    with timing.own_stream(backend) as stream:
        arguments = dict(call)
        defaults = {p.name: p.default for p in spec.scalars}
        known = {**defaults, **call, **plan.known}
        for seed, (name, like) in enumerate(call.items()):
            if name in plan.lists:
                within = range_of(spec, name, known)
                arguments[name] = [random_array(backend, stream, a, within, seed) for a in like]
            elif isinstance(like, Abstract):
                within = range_of(spec, name, known)
                arguments[name] = random_array(backend, stream, like, within, seed)
        made = {name: DeviceArray.empty(backend, a, stream) for name, a in plan.outputs.items()}
        if outputs := tuple(plan.results(made)):
            arguments[options_of(op.manifest)["out"]] = outputs
        return timing.seconds_per_call(backend, stream, lambda: op(**arguments))
