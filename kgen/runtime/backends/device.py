"""What the two GPU back ends share: a device, its context, its memory and its streams."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from ctypes import addressof, byref, c_size_t, c_uint32, c_uint64, c_void_p, create_string_buffer
from dataclasses import replace
from functools import cached_property
from struct import Struct

from kgen.errors import BackendError
from kgen.runtime.backends import driver
from kgen.runtime.backends.base import LaunchShape, Target
from kgen.runtime.tensor_maps import MAP_ALIGNMENT, MAP_BYTES, SWIZZLES, MapShape

# CUdevice_attribute
_MULTIPROCESSOR_COUNT = 16
_CAPABILITY_MAJOR = 75
_CAPABILITY_MINOR = 76
_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97
_MEMORY_POOLS_SUPPORTED = 115

MAX_DYNAMIC_SHARED = 8  # CUfunction_attribute
_EVENT_DISABLE_TIMING = 2
_PORTABLE_AND_MAPPED = 1 | 2  # of cuMemHostAlloc
_NAME_BYTES = 256
_MAP_TYPES = {1: 0, 2: 1, 4: 2, 8: 4}  # CUtensorMapDataType: the unsigned integer of each size
_MAP_TF32 = 11
_L2_PROMOTION_128B, _L2_PROMOTION_256B = 2, 3


class Device:
    """Works in the primary context, unless the caller has another current on this device.

    That is the CUDA runtime's rule too, so the caller's arrays and streams are in that context.
    Every method leaves the thread's context as it found it.
    """

    def __init__(self, device: int) -> None:
        count = driver.device_count()
        if not 0 <= device < count:
            raise BackendError(f"there is no GPU {device}; the driver sees {count}, from 0")
        self.device = device
        self._handle = driver.query("cuDeviceGet", device)
        major, minor = self._attribute(_CAPABILITY_MAJOR), self._attribute(_CAPABILITY_MINOR)
        self.arch = "sm_90a" if (major, minor) == (9, 0) else f"sm_{major}{minor}"
        self.target = Target(
            arch=10 * major + minor,
            multiprocessors=self._attribute(_MULTIPROCESSOR_COUNT),
            shared_limit=self._attribute(_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        )
        self._has_pools = bool(self._attribute(_MEMORY_POOLS_SUPPORTED))

    @property
    def card(self) -> str:
        name = create_string_buffer(_NAME_BYTES)
        driver.call("cuDeviceGetName", name, _NAME_BYTES, self._handle)
        return name.value.decode(errors="replace")

    @cached_property
    def primary_context(self) -> c_void_p:
        """Never released: graphs and arrays may use it until the process ends."""
        return driver.create("cuDevicePrimaryCtxRetain", self._handle)

    def context(self) -> c_void_p:
        if driver.current_device() == self.device:
            return driver.create("cuCtxGetCurrent")
        return self.primary_context

    def entered(self) -> AbstractContextManager[None]:
        return driver.pushed(self.context())

    def map_encoder(self, shape: MapShape) -> Callable[[int], bytes]:
        rank = len(shape.dims)
        kind = _MAP_TF32 if shape.rounds else _MAP_TYPES[shape.size], rank
        layout = (
            (c_uint64 * rank)(*shape.dims),
            (c_uint64 * rank)(*shape.strides),
            (c_uint32 * rank)(*shape.box),
            (c_uint32 * rank)(*[1] * rank),
            0,  # not interleaved
            SWIZZLES.index(shape.swizzle),
            # Wide fetches slow the copy engine unless every row starts on one.
            _L2_PROMOTION_128B if sum(shape.strides[:1]) % 256 else _L2_PROMOTION_256B,
            0,  # zero outside
        )

        def encode(address: int) -> bytes:
            room = create_string_buffer(MAP_BYTES + MAP_ALIGNMENT)
            start = -addressof(room) % MAP_ALIGNMENT
            arguments = byref(room, start), *kind, c_void_p(address), *layout
            with nullcontext() if driver.current_device() == self.device else self.entered():
                driver.call("cuTensorMapEncodeTiled", *arguments)
            return room.raw[start : start + MAP_BYTES]

        return encode

    def allocate(self, size: int, stream: int) -> int:
        some = c_size_t(max(size, 1))
        with self.entered():
            if self._has_pools:
                return driver.create("cuMemAllocAsync", some, c_void_p(stream)).value or 0
            return driver.create("cuMemAlloc_v2", some).value or 0

    def free(self, address: int, stream: int) -> None:
        try:
            with self.entered():
                if self._has_pools:
                    driver.call("cuMemFreeAsync", c_void_p(address), c_void_p(stream))
                else:
                    driver.call("cuStreamSynchronize", c_void_p(stream))
                    driver.call("cuMemFree_v2", c_void_p(address))
        except driver.DriverError as error:
            if error.status != driver.DEINITIALIZED:  # at exit, the memory has gone already
                raise

    def allocate_mapped(self, size: int) -> int:
        # With unified addressing, every context reaches pinned memory at the host's address.
        with driver.pushed(self.primary_context), driver.outside_capture():
            return driver.create("cuMemHostAlloc", c_size_t(size), _PORTABLE_AND_MAPPED).value or 0

    def is_capturing(self, stream: int) -> bool:
        with self.entered():
            return driver.is_capturing(stream)

    def upload(self, address: int, host_address: int, size: int, stream: int) -> None:
        self._transfer("cuMemcpyHtoDAsync_v2", address, host_address, size, stream)

    def download(self, host_address: int, address: int, size: int, stream: int) -> None:
        self._transfer("cuMemcpyDtoHAsync_v2", host_address, address, size, stream)
        with self.entered():
            driver.call("cuStreamSynchronize", c_void_p(stream))

    def copy(self, address: int, source_address: int, size: int, stream: int) -> None:
        self._transfer("cuMemcpyDtoDAsync_v2", address, source_address, size, stream)

    def wait(self, stream: int, other_stream: int) -> None:
        if stream == other_stream:
            return
        with self.entered():
            event = driver.create("cuEventCreate", _EVENT_DISABLE_TIMING)
            try:
                driver.call("cuEventRecord", event, c_void_p(other_stream))
                driver.call("cuStreamWaitEvent", c_void_p(stream), event, 0)
            finally:
                driver.call("cuEventDestroy_v2", event)

    def synchronize(self) -> None:
        with self.entered():
            if status := driver.library().cuCtxSynchronize():
                raise driver.DriverError(f"work on GPU {self.device}", status)

    def _transfer(self, function: str, target: int, source: int, size: int, stream: int) -> None:
        if size:
            with self.entered():
                driver.call(
                    function, c_void_p(target), c_void_p(source), c_size_t(size), c_void_p(stream)
                )

    def _attribute(self, attribute: int) -> int:
        return driver.query("cuDeviceGetAttribute", attribute, self._handle)


def fit_parameters(
    source_name: str, kernel_name: str, parameters: Sequence[Sequence[int]], shape: LaunchShape
) -> tuple[LaunchShape, int]:
    """The shape as the kernel takes it, and how much of its buffer; the parameters must match."""
    offsets = [offset for offset, _ in parameters]
    # A tensor map is aligned within constant memory, where the buffer starts at a lesser alignment.
    if gap := min(offsets, default=0):
        packing = Struct(f"={gap}x{shape.packing.format.lstrip('=')}")
        shape = replace(shape, packing=packing, offsets=tuple(gap + n for n in shape.offsets))
    end = sum(parameters[-1]) if parameters else 0
    if offsets != list(shape.offsets) or not end <= shape.packing.size <= end + -end % 8:
        raise BackendError(
            f"{source_name}: the parameters of {kernel_name} take {end} bytes, at offsets "
            f"{offsets}, but the call passes {shape.packing.size}, at {list(shape.offsets)}; "
            "undo the edit to its parameters, or build it again"
        )
    return shape, end
