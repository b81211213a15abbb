"""Buffers that give away a kernel which strays from its tensors."""

import ctypes
import mmap
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from kgen.errors import BackendError
from kgen.hostexpr import round_up
from kgen.runtime.arrays import DeviceArray
from kgen.runtime.backends.base import GpuBackend
from kgen.verify import numbers
from kgen.verify.layouts import ALIGNMENT, Placement
from kgen.verify.numbers import Array

_PAGE = mmap.PAGESIZE
_GUARD = 64 * _PAGE  # further than a block's overrun can step
_CANARY = 4096
_SPARSE = 1 << 28  # bytes, past which only the pages that hold elements are mapped


@dataclass(frozen=True)
class _Extent:
    """A tensor's bytes, from the aligned address at or before the lowest of them."""

    first: int  # where its first element is
    size: int


def _extent(placement: Placement, item: int) -> _Extent:
    if 0 in placement.shape:
        return _Extent(0, 0)
    steps = zip(placement.shape, placement.strides, strict=True)
    reaches = [(size - 1) * stride * item for size, stride in steps]
    below = -sum(reach for reach in reaches if reach < 0)
    lowest = (placement.skew * item - below) % ALIGNMENT
    return _Extent(lowest + below, lowest + sum(map(abs, reaches)) + item)


class Buffer:
    """One tensor, amid poison. `view` is its elements in host memory; `argument` is for the op."""

    def __init__(
        self, raw: Array, first: int, windows: list[Array], placement: Placement, dtype: str
    ) -> None:
        kind = numbers.numpy_type(dtype)
        strides = [stride * kind.itemsize for stride in placement.strides]
        self.view: Array = np.ndarray(placement.shape, kind, raw, first, strides)
        shape, steps = placement.passed
        self.argument: Any = np.ndarray(shape, kind, raw, first, [s * kind.itemsize for s in steps])
        self.address: int = raw.ctypes.data + first
        self._first = first
        self._windows = windows

    def fill(self, poison: int, values: Array | None) -> None:
        for window in self._windows:
            window[:] = poison
        if values is not None:
            numbers.bits_of(self.view)[...] = numbers.bits_of(values)
        self._elements = self.view.copy()
        self._before = [window.copy() for window in self._windows]

    def collect(self) -> Array:
        """The elements after the call."""
        return self.view.copy()

    def stray_write(self, is_written: bool) -> int | None:
        """After `collect`: the first byte that should not have changed, from the first element."""
        if is_written:
            numbers.bits_of(self.view)[...] = numbers.bits_of(self._elements)
        for window, before in zip(self._windows, self._before, strict=True):
            if not np.array_equal(window, before):
                changed = int(np.argmax(window != before))
                return int(window.ctypes.data + changed - self.view.ctypes.data)
        return None

    def release(self) -> None:
        """Host memory goes with the last view of it."""


@cache
def _mprotect() -> Any:
    function = ctypes.CDLL(None).mprotect
    function.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
    return function


def guarded(placement: Placement, dtype: str, against_end: bool) -> Buffer:
    """Between pages that fault, and as close to those behind, or before, as alignment allows."""
    item = numbers.numpy_type(dtype).itemsize
    extent = _extent(placement, item)
    size = round_up(extent.size, _PAGE)
    start = _GUARD + (size - round_up(extent.size, ALIGNMENT) if against_end else 0)
    spans = [(_GUARD, _GUARD + size)]
    if size > _SPARSE:
        grids = np.indices(placement.shape, sparse=True)
        offsets = sum(g * stride * item for g, stride in zip(grids, placement.strides, strict=True))
        pages = np.unique((start + extent.first + offsets) // _PAGE)
        spans = [(int(page) * _PAGE, int(page + 1) * _PAGE) for page in pages]
    # Mapped read-only and then closed, so that the system sets no memory aside for it.
    mapping = mmap.mmap(-1, size + 2 * _GUARD, mmap.MAP_PRIVATE, mmap.PROT_READ)
    address = np.frombuffer(mapping, np.uint8).ctypes.data
    changes = [(0, len(mapping), 0)]
    changes += [(low, high - low, mmap.PROT_READ | mmap.PROT_WRITE) for low, high in spans]
    if any(_mprotect()(address + offset, length, mode) for offset, length, mode in changes):
        raise BackendError("the system would not map memory with guard pages")
    raw = np.asarray(_Mapped(mapping, address))
    windows = [raw[low:high] for low, high in spans]
    return Buffer(raw, start + extent.first, windows, placement, dtype)


class _Mapped:
    """Shows NumPy a mapping as writable, and keeps it alive."""

    def __init__(self, mapping: mmap.mmap, address: int) -> None:
        self._mapping = mapping
        self.__array_interface__ = {
            "version": 3,
            "shape": (len(mapping),),
            "typestr": "|u1",
            "data": (address, False),
        }


class DeviceBuffer(Buffer):
    """With canaries on both sides; or of just the tensor's size, for `compute-sanitizer`."""

    def __init__(self, backend: GpuBackend, placement: Placement, dtype: str, padded: bool) -> None:
        extent = _extent(placement, numbers.numpy_type(dtype).itemsize)
        margin = _CANARY if padded else 0
        self._backend = backend
        self._raw = np.empty(max(extent.size + 2 * margin, 1), np.uint8)
        super().__init__(self._raw, margin + extent.first, [self._raw], placement, dtype)
        self._address = backend.allocate(self._raw.size, 0)
        self.address = self._address + self._first
        self.argument = DeviceArray(backend, self.address, *placement.passed, dtype)

    def fill(self, poison: int, values: Array | None) -> None:
        super().fill(poison, values)
        self._backend.upload(self._address, self._raw.ctypes.data, self._raw.size, 0)

    def collect(self) -> Array:
        self._backend.download(self._raw.ctypes.data, self._address, self._raw.size, 0)
        return super().collect()

    def release(self) -> None:
        with suppress(BackendError):  # it would hide the fault that caused it
            self._backend.free(self._address, 0)
