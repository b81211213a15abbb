"""What a call needs from the library that owns its arrays."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any, Self, cast

from kgen.dtypes import DTYPES
from kgen.runtime import overlap
from kgen.runtime.arguments import dtype_name
from kgen.runtime.arrays.staging import Staging, copy_on_host, host_block
from kgen.runtime.arrays.view import Abstract, Region
from kgen.runtime.backends import choose
from kgen.runtime.backends.base import Backend, GpuBackend
from kgen.signature import owner

_cached_name = lru_cache(maxsize=256)(dtype_name)


class Adapter(ABC):
    """The arrays of one call, which are of one kind. Leaving its context frees what it borrowed."""

    has_shortcuts = False  # whether kgen.runtime.shortcut serves this kind
    stream = 0
    device: int | None = None  # None: the host's memory

    def __init__(
        self, arrays: Mapping[str, Any], written: Collection[str], host_backend: Backend | None
    ) -> None:
        self.arrays = arrays
        self.written = dict.fromkeys(name for name in arrays if owner(name) in written)
        self.host_backend = host_backend
        self.held: list[Any] = []  # what must live until the kernels are launched
        # Where a written array really is, if the kernel writes to a copy in its place.
        self.replaced: dict[str, Region] = {}
        self._writes = written
        self._borrowed: list[int] = []
        self._staging: Staging | None = None
        self.views = {name: self.view(name, array) for name, array in arrays.items()}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._borrowed:
            self.gpu().free(self._borrowed.pop(), self.stream)

    @abstractmethod
    def view(self, name: str, array: Any) -> Abstract:
        """Checks that the array can be used, and says where it is."""

    @abstractmethod
    def empty(self, like: Abstract) -> tuple[Any, Abstract]:
        """A new array, with these strides if the library allows."""

    def backend(self) -> Backend:
        if self.device is None:
            return self.host_backend or choose.for_host_arrays()
        return choose.for_device_arrays(self.device)

    def gpu(self) -> GpuBackend:
        return cast(GpuBackend, self.backend())

    def scratch(self, size: int) -> int:
        """The address of device memory for this call alone."""
        self._borrowed.append(self.gpu().allocate(size, self.stream))
        return self._borrowed[-1]

    def written_regions(self) -> dict[str, Region]:
        for name, region in self.replaced.items():
            overlap.refuse_self_overlap(name, region)
        return {name: self.replaced.get(name) or self.views[name].region for name in self.written}

    def place(
        self, views: Mapping[str, Abstract], endangered: Collection[str], pinned: bool
    ) -> dict[str, Abstract]:
        """Copies what the kernels cannot use where it is, and says where those copies are."""
        if self.device is not None:
            return {name: self._copy_on_device(views[name]) for name in endangered}
        if hasattr(self.backend(), "upload"):
            self._staging = staging = Staging(self.gpu(), self.scratch, pinned)
            return {
                name: staging.add(
                    view, upload=name in self.arrays, download=owner(name) in self._writes
                )
                for name, view in views.items()
            }
        return {name: copy_on_host(views[name], pinned, self.held) for name in endangered}

    def workspace(self, size: int) -> int:
        """Follows `place`. The address, a multiple of 16, of memory for this call's kernels."""
        if self.device is None and not self._staging:
            return host_block(Abstract([size], "u8"), self.held).address
        start = self.scratch(size + 15)
        return start + -start % 16

    def share(self, address: int, size: int) -> int:
        """Follows `place`. Where kernels reach these bytes of the host's, until `finish`."""
        if not self._staging:
            return address
        view = Abstract([size], "u8", address=address)
        return self._staging.add(view, upload=True, download=True).address

    def finish(self) -> None:
        """Follows the last launch."""
        if self._staging:
            self._staging.download()

    def _copy_on_device(self, view: Abstract) -> Abstract:
        copy = view.within(self.scratch(view.span + 15))
        self.gpu().copy(copy.region.bounds()[0], view.region.bounds()[0], view.span, self.stream)
        return copy

    def on_device(self, name: str, device: int | None) -> None:
        """Records where an array is, which must be where the first one is."""
        first = next(iter(self.arrays))
        if name == first:
            self.device = device
        elif device != self.device:
            here, there = ("the CPU" if d is None else f"GPU {d}" for d in (device, self.device))
            raise ValueError(f"'{name}' is on {here}, but '{first}' is on {there}; move one")

    def refuse_read_only(self, name: str) -> None:
        if name in self.written:
            raise ValueError(f"'{name}' is written, but the array is read-only; pass a copy")


def element_type(name: str, dtype: Any) -> str:
    if (found := _cached_name(dtype)) is None:
        raise TypeError(f"'{name}' has dtype {dtype}, which is none of {', '.join(DTYPES)}")
    return found


def view_in_bytes(
    name: str, address: int, shape: Sequence[int], strides: Sequence[int] | None, dtype: str
) -> Abstract:
    size = DTYPES[dtype].size
    if 0 in shape:
        return Abstract(shape, dtype)
    steps = zip(shape, strides, strict=True) if strides is not None else ()
    if address % size or any(length > 1 and stride % size for length, stride in steps):
        raise ValueError(f"the elements of '{name}' are not aligned to their {size} bytes; copy it")
    return Abstract(
        shape, dtype, None if strides is None else [s // size for s in strides], address
    )
