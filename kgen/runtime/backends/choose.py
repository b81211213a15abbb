"""Which back end runs a call, and one shared instance of each."""

import os
from collections.abc import Callable
from functools import cache
from threading import RLock
from typing import Literal, cast, overload

from kgen.errors import BackendError, suggest
from kgen.runtime.backends import driver
from kgen.runtime.backends.base import Backend, GpuBackend

NAMES = ("pycuda", "cuda", "cpu")
VARIABLE = "KGEN_BACKEND"

_made: dict[tuple[str, int], Backend] = {}
_making = RLock()


@overload
def get(name: Literal["pycuda", "cuda"], device: int = 0) -> GpuBackend: ...
@overload
def get(name: str, device: int = 0) -> Backend: ...
def get(name: str, device: int = 0) -> Backend:
    """The back end of that name, or a `BackendError` that says how to get what it lacks."""
    key = (name, 0 if name == "cpu" else device)
    if key not in _made:
        with _making:
            if key not in _made:
                _made[key] = _make(*key)
    return _made[key]


def for_host_arrays() -> Backend:
    """For NumPy arrays: a GPU if one can be used, else the CPU."""
    return get(requested() or _default_for_host_arrays())


def for_device_arrays(device: int, pycuda_array: bool = False) -> GpuBackend:
    name = requested() or _default_for_device_arrays(device, pycuda_array)
    if name == "cpu":
        raise BackendError(
            f"{VARIABLE} is 'cpu', which cannot reach arrays on a GPU; "
            "unset it, or pass arrays in host memory"
        )
    return cast(GpuBackend, get(name, device))


def requested() -> str | None:
    """The back end that the environment asks for, if any."""
    name = os.environ.get(VARIABLE)
    if name and name not in NAMES:
        raise BackendError(f"{VARIABLE} is '{name}', which is not a back end; {_fix(name)}")
    return name or None


def has_gpu() -> bool:
    return driver.problem() is None


def device_of(address: int) -> int:
    """The device whose memory this is. An empty array's null address is on the current one."""
    return driver.device_of(address) if address else driver.current_device() or 0


def synchronize_all() -> None:
    """Waits for every GPU that has been used, and raises if a kernel faulted."""
    for (name, _), backend in list(_made.items()):
        if name != "cpu":
            cast(GpuBackend, backend).synchronize()


@cache
def _default_for_host_arrays() -> str:
    for name in ("pycuda", "cuda") if has_gpu() else ():
        if _problem(name, 0) is None:
            return name
    return "cpu"


@cache
def _default_for_device_arrays(device: int, pycuda_array: bool) -> str:
    problems = []
    for name in ("pycuda", "cuda") if pycuda_array else ("cuda", "pycuda"):
        if (problem := _problem(name, device)) is None:
            return name
        problems.append(problem)
    raise BackendError("\n".join(["no back end can run arrays on a GPU:", *problems]))


def _problem(name: str, device: int) -> str | None:
    try:
        get(name, device)
    except BackendError as error:
        return str(error)
    return None


def _make(name: str, device: int) -> Backend:
    if name not in NAMES:
        raise BackendError(f"there is no back end '{name}'; {_fix(name)}")
    if name == "cpu":
        from kgen.runtime.backends.cpu import CpuBackend

        return CpuBackend()
    if problem := driver.problem():
        raise BackendError(f"the {name} back end needs an NVIDIA GPU, but {problem}")
    make: Callable[[int], Backend]
    if name == "cuda":
        from kgen.runtime.backends.cuda import CudaBackend as make
    else:
        from kgen.runtime.backends.pycuda import PycudaBackend as make
    return make(device)


def _fix(name: str) -> str:
    return suggest(name, NAMES, f"choose one of {', '.join(NAMES)}")
