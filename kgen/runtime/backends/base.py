"""What every back end is given, and what it gives back."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from posixpath import basename
from struct import Struct
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from kgen.runtime.tensor_maps import MapShape

_INCLUDE = re.compile(r'#[ \t]*include\b[ \t]*(?:["<]([^">\n]+))?')

# Runs a kernel with these parameter values on this stream (a raw handle; 0 on the CPU).
Launcher = Callable[[Sequence[Any], int], None]


@dataclass(frozen=True, eq=False)
class Source:
    """One translation unit: a `.cu` file's text, and the headers that it can include."""

    name: str  # the file's name, for the compiler's messages
    text: str
    headers: Mapping[str, str]  # by include path, such as "kg/types.cuh"
    defines: Mapping[str, str]  # macros set before the text

    @cached_property
    def included(self) -> Mapping[str, str]:
        """The headers that it may reach, so that no other need be read, or be in a cache key."""
        found: dict[str, str] = {}
        unread = [self.text]
        while unread:
            for path in _INCLUDE.findall(unread.pop()):
                if not path:  # it is named by a macro
                    return self.headers
                for name, text in self.headers.items():
                    if name not in found and basename(name) == basename(path):
                        found[name] = text
                        unread.append(text)
        return found


@dataclass(frozen=True)
class LaunchShape:
    """A one-dimensional grid, and how the kernel's parameters lie in one buffer."""

    blocks: int
    threads: int
    packing: Struct  # turns the values into the buffer, padding included
    offsets: tuple[int, ...]  # of each parameter, naturally aligned and in order
    shared_bytes: int = 0  # of dynamic shared memory


@dataclass(frozen=True)
class Target:
    """What dispatch knows of a device."""

    arch: int  # its compute capability, as 80 or 90
    multiprocessors: int
    shared_limit: int  # the most bytes of shared memory that a block can have
    is_cpu: bool = False

    @property
    def name(self) -> str:
        return "cpu" if self.is_cpu else f"sm_{self.arch}"


H100 = Target(90, 132, 227 << 10)
A100 = Target(80, 108, 163 << 10)


def card_like(arch: int) -> Target:
    """What stands for a device of this compute capability when there is none to ask."""
    return replace(H100 if arch >= H100.arch else A100, arch=arch)


def capability_of(architecture: str) -> int:
    """90, for `sm_90a`."""
    return int(architecture.removeprefix("sm_").rstrip("af"))


class Kernel(Protocol):
    def launcher(self, shape: LaunchShape) -> Launcher:
        """A function that launches this kernel; any thread may call it, any number of times."""


class Backend(Protocol):
    name: str

    @property
    def target(self) -> Target: ...

    def describe(self) -> str:
        """The device and the compiler, in a few words."""

    def compile(self, source: Source, instantiations: Sequence[str]) -> list[Kernel]:
        """Kernels such as `add_dense<kg::f16, 8>`, from one run of the compiler or the cache."""

    def map_encoder(self, shape: "MapShape") -> Callable[[int], bytes]:
        """A function from an address to the tensor map of that shape there."""


class GpuBackend(Backend, Protocol):
    """One device's primary context. Any thread may call, whatever context it has current."""

    device: int

    def allocate(self, size: int, stream: int) -> int:
        """The address of `size` new bytes, usable in order on `stream`."""

    def free(self, address: int, stream: int) -> None:
        """Gives them back once the work now on `stream` is done."""

    def allocate_mapped(self, size: int) -> int:
        """Bytes that the host and the device reach at one address, and that are never freed.

        A graph may be being captured.
        """

    def is_capturing(self, stream: int) -> bool: ...

    def upload(self, address: int, host_address: int, size: int, stream: int) -> None: ...

    def download(self, host_address: int, address: int, size: int, stream: int) -> None:
        """Returns when the bytes have arrived."""

    def copy(self, address: int, source_address: int, size: int, stream: int) -> None:
        """Within the device, in order on `stream`."""

    def wait(self, stream: int, other_stream: int) -> None:
        """Makes later work on `stream` follow what is now on `other_stream`."""

    def synchronize(self) -> None:
        """Waits for all streams, and raises a `BackendError` if a kernel faulted."""
