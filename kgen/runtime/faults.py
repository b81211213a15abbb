"""Unmet conditions, and positions outside a tensor, whether the host or a kernel finds them."""

import ctypes
from collections.abc import Iterable, Mapping, Sequence
from threading import Lock

from kgen import hostexpr
from kgen.manifest import Form, Range, Value
from kgen.runtime.backends.base import GpuBackend
from kgen.runtime.shapes import carrier

WORD = 4  # the bytes of an error word


def range_holds(used: Range) -> str:
    """An expression for whether `check_ranges` would pass."""
    inside = f"0 <= ({used.low}) and ({used.high}) < size({used.axis})"
    return inside if used.when == "True" else f"not ({used.when}) or {inside}"


def check_ranges(op: str, ranges: Iterable[Range], known: Mapping[str, Value]) -> None:
    for used in ranges:
        if hostexpr.evaluate(range_holds(used), known):
            continue
        text = used.low if hostexpr.evaluate(used.low, known) < 0 else used.high
        cause = f" ({hostexpr.describe(text, known)})" if hostexpr.free_names(text) else ""
        raise IndexError(
            f"{op}: position {hostexpr.evaluate(text, known)} is outside the axis '{used.axis}', "
            f"whose size is {known[hostexpr.size_key(used.axis)]}{cause}"
        )


def refusal(form: Form, condition: str, known: Mapping[str, Value]) -> ValueError:
    """For a condition that does not hold: its values, and the arguments that they come from."""
    names = hostexpr.free_names(condition)
    if not names:
        return ValueError("the spec has a condition under require that this call cannot meet")
    axes = (name.split()[1] for name in names if name.startswith("size "))
    origins = [f"{axis} is an axis of '{name}'" for axis in axes if (name := carrier(form, axis))]
    cause = f"the spec requires {condition}, but {hostexpr.describe(condition, known)}"
    return ValueError(f"{cause}; {', '.join(origins)}" if origins else cause)


class ErrorWords:
    """One word for each check of a call's stages, which a kernel sets if that check fails."""

    def __init__(self, op: str, axes: Sequence[str], address: int | None = None) -> None:
        self._op, self._axes = op, axes
        self.clear = bytes(WORD * len(axes))
        layout = ctypes.c_char * len(self.clear)
        self.memory = layout() if address is None else layout.from_address(address)
        self.memory.raw = self.clear
        self.address = ctypes.addressof(self.memory)

    def take(self) -> list[str]:
        """Describes the failures, and clears their words."""
        words = memoryview(self.memory).cast("B").cast("I")
        failed = [index for index, word in enumerate(words) if word]
        for index in failed:
            words[index] = 0
        axes = dict.fromkeys(self._axes[index] for index in failed)
        return [f"{self._op}: an index is outside the axis '{axis}'" for axis in axes]

    def check(self, sizes: Mapping[str, int]) -> None:
        """Follows a call whose kernels have finished."""
        if self.memory.raw != self.clear:
            shown = (f"size({axis}) = {sizes[axis]}" for axis in dict.fromkeys(self._axes))
            raise IndexError(f"{'; '.join(self.take())} ({', '.join(shown)})")


class DeviceWords(ErrorWords):
    """Shared by an op's calls on one GPU, and never freed, since a graph may still set them."""

    def __init__(self, backend: GpuBackend, op: str, axes: Sequence[str]) -> None:
        super().__init__(op, axes, backend.allocate_mapped(WORD * len(axes)))
        self.backend = backend

    def check_earlier(self, stream: int) -> None:
        """Precedes a call. A capture must not wait for the device, so it leaves them for later."""
        if self.memory.raw != self.clear and not self.backend.is_capturing(stream):
            _report([self])


_on_devices: dict[tuple[GpuBackend, str, tuple[str, ...]], DeviceWords] = {}
_lock = Lock()


def device_words(backend: GpuBackend, op: str, axes: tuple[str, ...]) -> DeviceWords:
    key = backend, op, axes
    if key not in _on_devices:
        with _lock:
            if key not in _on_devices:
                _on_devices[key] = DeviceWords(*key)
    return _on_devices[key]


def check_devices() -> None:
    """Raises for every failure that a GPU has recorded, and that has not been raised yet."""
    _report([words for words in list(_on_devices.values()) if words.memory.raw != words.clear])


def _report(failed: Sequence[DeviceWords]) -> None:
    for words in failed:
        words.backend.synchronize()  # or a kernel still at work would set the word again
    with _lock:
        found = [message for words in failed for message in words.take()]
    if found:
        raise IndexError(f"{'; '.join(found)}, in an earlier call on the GPU")
