"""The speed of a plain copy, which a kernel that memory holds back can hardly pass."""

from struct import Struct

from kgen.bench import timing
from kgen.bench.arrays import random_array
from kgen.resources import TEMPLATES
from kgen.runtime.arrays import Abstract, DeviceArray
from kgen.runtime.backends.base import GpuBackend, LaunchShape, Source

_BYTES = 1 << 29  # of each array: many times any card's cache
_THREADS = 256
_BYTES_PER_THREAD = 16


def copy_speed(backend: GpuBackend) -> float:
    """Bytes read and written, per second."""
    text = (TEMPLATES / "bench" / "copy.cu").read_text("utf-8")
    (kernel,) = backend.compile(Source("copy.cu", text, {}, {}), ["plain_copy"])
    blocks = _BYTES // _BYTES_PER_THREAD // _THREADS
    launch = kernel.launcher(LaunchShape(blocks, _THREADS, Struct("=QQ"), (0, 8)))
    like = Abstract([_BYTES // 4], "f32")
    with timing.own_stream(backend) as stream:
        source = random_array(backend, stream, like)
        target = DeviceArray.empty(backend, like, stream)
        seconds = timing.seconds_per_call(
            backend, stream, lambda: launch((source.address, target.address), stream)
        )
    return 2 * _BYTES / seconds
