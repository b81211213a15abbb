"""Device time: the median over replays of a CUDA graph of ten calls."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from ctypes import byref, c_float, c_ulonglong, c_void_p
from statistics import median

from kgen.runtime.backends import driver
from kgen.runtime.backends.base import GpuBackend
from kgen.runtime.backends.device import Device

CALLS = 10
_REPLAYS = 25
_WARM_UP_REPLAYS = 3
_CAPTURE_THREAD_LOCAL = 1  # CUstreamCaptureMode


@contextmanager
def own_stream(backend: GpuBackend) -> Iterator[int]:
    """A stream to time on, with its context current. Everything here needs both."""
    assert isinstance(backend, Device)
    with backend.entered():
        if not can_capture(backend):
            yield 0
            return
        stream = driver.create("cuStreamCreate", 0)
        try:
            yield stream.value or 0
        finally:
            driver.library().cuStreamDestroy_v2(stream)


def can_capture(backend: GpuBackend) -> bool:
    return backend.name != "pycuda"


def seconds_per_call(backend: GpuBackend, stream: int, call: Callable[[], object]) -> float:
    """`call` puts its work on `stream`. With no graph, a short one is timed at the host's pace."""

    def batch() -> None:
        for _ in range(CALLS):
            call()

    call()  # compiles
    if not can_capture(backend):
        return median_seconds(stream, batch) / CALLS
    with _captured(stream, batch) as replay:
        return median_seconds(stream, replay) / CALLS


def median_seconds(stream: int, replay: Callable[[], object]) -> float:
    """Replays are queued back to back, so that the device never waits for the host."""
    with ExitStack() as cleanup:
        events = []
        for _ in range(_REPLAYS + 1):
            events.append(driver.create("cuEventCreate", 0))
            cleanup.callback(driver.library().cuEventDestroy_v2, events[-1])
        for _ in range(_WARM_UP_REPLAYS):
            replay()
        for event in events:
            replay()
            driver.call("cuEventRecord", event, c_void_p(stream))
        driver.call("cuEventSynchronize", events[-1])
        return median(map(_seconds_between, events, events[1:]))


def _seconds_between(start: c_void_p, end: c_void_p) -> float:
    milliseconds = c_float()
    driver.call("cuEventElapsedTime", byref(milliseconds), start, end)
    return milliseconds.value / 1e3


@contextmanager
def _captured(stream: int, work: Callable[[], None]) -> Iterator[Callable[[], None]]:
    handle, graph = c_void_p(stream), c_void_p()
    driver.call("cuStreamBeginCapture_v2", handle, _CAPTURE_THREAD_LOCAL)
    try:
        work()
    finally:
        status = driver.library().cuStreamEndCapture(handle, byref(graph))
    if status:
        raise driver.DriverError("capturing a graph", status)
    with ExitStack() as cleanup:
        cleanup.callback(driver.library().cuGraphDestroy, graph)
        runnable = driver.create("cuGraphInstantiateWithFlags", graph, c_ulonglong(0))
        cleanup.callback(driver.library().cuGraphExecDestroy, runnable)
        yield lambda: driver.call("cuGraphLaunch", runnable, handle)
