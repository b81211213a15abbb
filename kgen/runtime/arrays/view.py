"""Where an array's elements are, whichever library owns them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from math import prod
from types import SimpleNamespace
from typing import Any, NamedTuple

from kgen.dtypes import DTYPES
from kgen.manifest import dense_strides


class Region(NamedTuple):
    """Counted in bytes."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    itemsize: int

    def bounds(self) -> tuple[int, int]:
        """The address of its lowest byte, and the one after its highest."""
        if 0 in self.shape:
            return self.address, self.address
        low, high = self.address, self.address + self.itemsize
        for size, stride in zip(self.shape, self.strides, strict=True):
            if stride < 0:
                low += stride * (size - 1)
            else:
                high += stride * (size - 1)
        return low, high

    def as_numpy(self) -> Any:
        """Its elements as raw bits. Nothing keeps the memory alive."""
        import numpy as np

        interface = {
            "version": 3,
            "data": (self.address, False),
            "shape": self.shape,
            "strides": self.strides,
            "typestr": f"|{'u' if self.itemsize <= 8 else 'V'}{self.itemsize}",
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface))


@dataclass(init=False, unsafe_hash=True)
class Abstract:
    """An array without its contents. Strides count elements, and default to C order."""

    shape: tuple[int, ...]
    dtype_name: str
    strides: tuple[int, ...]
    address: int

    def __init__(
        self,
        shape: Sequence[int],
        dtype_name: str,
        strides: Sequence[int] | None = None,
        address: int = 0,
    ) -> None:
        self.shape, self.dtype_name, self.address = tuple(shape), dtype_name, address
        self.strides = dense_strides(shape) if strides is None else tuple(strides)

    @property
    def itemsize(self) -> int:
        return DTYPES[self.dtype_name].size

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * self.itemsize

    @property
    def region(self) -> Region:
        size = self.itemsize
        return Region(self.address, self.shape, tuple(s * size for s in self.strides), size)

    @property
    def span(self) -> int:
        """The bytes from its lowest to its highest, gaps included."""
        low, high = self.region.bounds()
        return high - low

    def at(self, address: int) -> "Abstract":
        return Abstract(self.shape, self.dtype_name, self.strides, address)

    def within(self, block: int) -> "Abstract":
        """The same view, as aligned as before, inside `span + 15` bytes that start at `block`."""
        low, _ = self.region.bounds()
        return self.at(block + (low - block) % 16 + self.address - low)

    def key(self) -> Hashable:
        """All that a plan depends on."""
        return self.shape, self.strides, self.dtype_name, self.address % 16


@cache
def numpy_dtype(name: str) -> Any:
    import numpy as np

    if name in ("bf16", "f8e4m3", "f8e5m2"):
        import ml_dtypes

        return np.dtype(getattr(ml_dtypes, DTYPES[name].numpy_name))
    return np.dtype(DTYPES[name].numpy_name)
