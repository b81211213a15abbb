"""Moves an array to and from a workspace, where the dimensions in `axis=` can be walked as one."""

from math import prod
from struct import Struct
from typing import NamedTuple

from kgen.resources import TEMPLATES, device_headers
from kgen.runtime.arrays import Abstract
from kgen.runtime.backends.base import Backend, Kernel, Launcher, LaunchShape, Source
from kgen.runtime.dispatch import shape_words

_THREADS = 256
_kernels: dict[tuple[Backend, str], Kernel] = {}


class Relayout(NamedTuple):
    """The kernels see the workspace in place of the array."""

    workspace: str
    array: Abstract
    strides: tuple[int, ...]  # of the array's dimensions, in the workspace

    def run(self, backend: Backend, array: int, workspace: int, back: bool, stream: int) -> None:
        ends = [(array, self.array.strides), (workspace, self.strides)]
        (source, source_strides), (target, target_strides) = ends[::-1] if back else ends
        shape = self.array.shape
        order = sorted(range(len(shape)), key=lambda index: -abs(target_strides[index]))
        extents = [shape[index] for index in order]
        strides = [own[index] for own in (source_strides, target_strides) for index in order]
        launch = _launcher(backend, self.array.itemsize, len(shape), prod(shape))
        launch((source, target, *shape_words(extents, extents, 64), *strides), stream)


def _launcher(backend: Backend, itemsize: int, rank: int, count: int) -> Launcher:
    words = 3 + 3 * rank  # of a kg::Shape
    packing = Struct(f"=2Q{words + 2 * rank}q")
    offsets = tuple(8 * word for word in (0, 1, 2, 2 + words, 2 + words + rank))
    shape = LaunchShape(-(-count // _THREADS), _THREADS, packing, offsets)
    name = f"relayout<kg::u{8 * itemsize}, {rank}>"
    if (backend, name) not in _kernels:
        (_kernels[backend, name],) = backend.compile(source(), [name])
    return _kernels[backend, name].launcher(shape)


def source() -> Source:
    text = (TEMPLATES / "kernels" / "relayout.cu").read_text("utf-8")
    return Source("relayout.cu", text, device_headers(), {})
