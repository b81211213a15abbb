"""Copies of host arrays, on the host or on a GPU, that keep their strides and alignment."""

from collections.abc import Callable
from typing import Any

from kgen.runtime.arrays.view import Abstract
from kgen.runtime.backends.base import GpuBackend

# A copy keeps the gaps between its elements, unless they take more bytes than this.
_MOST_GAP_BYTES = 1 << 24


def copy_on_host(view: Abstract, pinned: bool, held: list[Any]) -> Abstract:
    """`held` gains the copy's owner."""
    copy = host_block(_closed_up(view, pinned), held)
    _assign(copy, view)
    return copy


class Staging:
    """Host arrays on their way through a GPU."""

    def __init__(self, backend: GpuBackend, allocate: Callable[[int], int], pinned: bool) -> None:
        self._backend, self._allocate, self._pinned = backend, allocate, pinned
        self._held: list[Any] = []
        self._written: list[tuple[Abstract, Abstract]] = []

    def add(self, view: Abstract, *, upload: bool, download: bool) -> Abstract:
        closed = _closed_up(view, self._pinned)
        on_device = closed.within(self._allocate(closed.span + 15))
        if upload:
            source = view if closed is view else copy_on_host(view, self._pinned, self._held)
            self._backend.upload(_low(on_device), _low(source), closed.span, 0)
        if download:
            self._written.append((view, on_device))
        return on_device

    def download(self) -> None:
        for view, on_device in self._written:
            # The gaps in a view may be another's elements.
            target = view if view.span == view.nbytes else host_block(on_device, self._held)
            self._backend.download(_low(target), _low(on_device), on_device.span, 0)
            if target is not view:
                _assign(view, target)


def _low(view: Abstract) -> int:
    return view.region.bounds()[0]


def host_block(like: Abstract, held: list[Any]) -> Abstract:
    import numpy as np

    held.append(np.empty(like.span + 15, np.uint8))
    return like.within(held[-1].ctypes.data)


def _assign(target: Abstract, source: Abstract) -> None:
    # One copy of a broadcast element is enough.
    once = (*(slice(None if stride else 1) for stride in source.strides), ...)
    target.region.as_numpy()[once] = source.region.as_numpy()[once]


def _closed_up(view: Abstract, pinned: bool) -> Abstract:
    """With large gaps shrunk. Strides keep their order, signs and remainders modulo 16."""
    if pinned or view.span - view.nbytes <= _MOST_GAP_BYTES:
        return view
    strides, covered = list(view.strides), 1
    for index in sorted(range(len(strides)), key=lambda index: abs(strides[index])):
        if strides[index] and view.shape[index] > 1:
            step = covered + (abs(strides[index]) - covered) % 16
            strides[index] = step if strides[index] > 0 else -step
            covered += step * (view.shape[index] - 1)
    closed = Abstract(view.shape, view.dtype_name, strides, view.address)
    return closed if closed.span < view.span else view
