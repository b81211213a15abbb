"""The `cuda` back end: compiles with NVRTC, and launches on the caller's own stream."""

import ctypes
from collections.abc import Sequence
from ctypes import addressof, byref, c_size_t, c_uint, c_uint64, c_void_p
from dataclasses import dataclass
from threading import Lock
from typing import Any

from kgen.runtime.backends import driver, nvrtc
from kgen.runtime.backends.base import Kernel, Launcher, LaunchShape, Source
from kgen.runtime.backends.device import Device, parameter_bytes

# The keys of cuLaunchKernel's `extra` list.
_END, _BUFFER_POINTER, _BUFFER_SIZE = 0, 1, 2


class _Config(ctypes.Structure):
    """CUlaunchConfig."""

    _fields_ = (
        ("grid", c_uint * 3),
        ("block", c_uint * 3),
        ("shared_bytes", c_uint),
        ("stream", c_void_p),
        ("attributes", c_void_p),
        ("attribute_count", c_uint),
    )


class _Module:
    """A cubin, loaded where it is needed. It is never unloaded: a graph may still run it."""

    def __init__(self, image: bytes) -> None:
        self._image = image
        self._by_context: dict[int, c_void_p] = {}
        self._loading = Lock()

    def function(self, symbol: str) -> c_void_p:
        """In the current context."""
        context = c_uint64()  # unlike a handle, an id is never used again
        driver.call("cuCtxGetId", None, byref(context))
        with self._loading, driver.outside_capture():
            if context.value not in self._by_context:
                self._by_context[context.value] = driver.create("cuModuleLoadData", self._image)
            module = self._by_context[context.value]
            return driver.create("cuModuleGetFunction", module, symbol.encode())


@dataclass(frozen=True)
class CudaKernel:
    name: str
    source_name: str
    device: Device
    module: _Module
    symbol: str

    def launcher(self, shape: LaunchShape) -> Launcher:
        with driver.pushed(self.device.primary_context):
            function = self.module.function(self.symbol)
            parameters = driver.parameters_of(function)
        size = parameter_bytes(self.source_name, self.name, parameters, shape)
        start, pack_into = driver.library().cuLaunchKernelEx, shape.packing.pack_into
        # The driver reads a slot with the GIL released, so each launch borrows one of its own.
        idle: list[tuple[Any, ...]] = []

        def launch(values: Sequence[int | float], stream: int) -> None:
            try:
                slot = idle.pop()
            except IndexError:
                slot = _new_slot(shape, size)
            config, config_pointer, buffer, extra, _ = slot
            config.stream = stream
            pack_into(buffer, 0, *values)
            if status := start(config_pointer, function, None, extra):
                self._launch_again(status, config_pointer, extra)
            idle.append(slot)

        return launch

    def _launch_again(self, status: int, config_pointer: object, extra: object) -> None:
        """The driver refuses a launch from a thread whose context is not the function's."""
        if driver.create("cuCtxGetCurrent").value != self.device.primary_context.value:
            with self.device.entered():
                function = self.module.function(self.symbol)
                status = driver.library().cuLaunchKernelEx(config_pointer, function, None, extra)
        if status:
            raise driver.DriverError(f"launching {self.name}", status)


def _new_slot(shape: LaunchShape, parameter_size: int) -> tuple[Any, ...]:
    """Everything that a launch passes by address, made once since ctypes objects are slow."""
    config = _Config((shape.blocks, 1, 1), (shape.threads, 1, 1))
    buffer = (c_uint64 * (shape.packing.size // 8 + 1))()
    size = c_size_t(parameter_size)
    extra = (c_void_p * 5)(_BUFFER_POINTER, addressof(buffer), _BUFFER_SIZE, addressof(size), _END)
    return config, byref(config), memoryview(buffer).cast("B"), byref(extra), size


class CudaBackend(Device):
    name = "cuda"

    def __init__(self, device: int) -> None:
        self._version = nvrtc.version()
        super().__init__(device)

    def describe(self) -> str:
        return f"{self.card} ({self.arch}), NVRTC {self._version}"

    def compile(self, source: Source, instantiations: Sequence[str]) -> list[Kernel]:
        cubin = nvrtc.compile_cubin(source, instantiations, self.arch)
        module = _Module(cubin.image)
        return [
            CudaKernel(name, source.name, self, module, symbol)
            for name, symbol in zip(instantiations, cubin.symbols, strict=True)
        ]
