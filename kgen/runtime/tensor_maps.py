"""Tensor maps: the driver's rules for them, and what stands for one on the CPU."""

from dataclasses import dataclass
from struct import Struct

from kgen.errors import BackendError

MAP_BYTES = 128
MAP_ALIGNMENT = 64
SWIZZLES = (0, 32, 64, 128)  # in the order of CUtensorMapSwizzle
_MOST_RANK = 5
_ON_CPU = Struct("=Q5Q4Q5H12x5B4B17x")  # as `kg::TensorMap` is there


@dataclass(frozen=True)
class MapShape:
    """All of a map but its address, with the fastest dimension first."""

    size: int  # of an element, in bytes
    dims: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes, of each dimension but the first
    box: tuple[int, ...]
    swizzle: int
    rounds: bool = False  # f32 to tf32, as it loads

    def check(self, address: int) -> None:
        """On every back end, so that a guard which lets too much through fails with no GPU."""
        rank, row = len(self.dims), self.box[0] * self.size
        rules = {
            "rank": 1 <= rank <= _MOST_RANK and rank == len(self.box) == len(self.strides) + 1,
            "element size": self.size in (1, 2, 4, 8),
            "address": address % 16 == 0,
            "dims": all(1 <= dim <= 2**32 for dim in self.dims),
            "strides": all(0 <= stride < 2**40 and stride % 16 == 0 for stride in self.strides),
            "box": all(1 <= edge <= 256 for edge in self.box) and row % 16 == 0,
            "swizzle": self.swizzle in SWIZZLES and row <= (self.swizzle or row),
        }
        if broken := [rule for rule, holds in rules.items() if not holds]:
            raise BackendError(f"the driver would refuse the {' and '.join(broken)} of {self}")


@dataclass(frozen=True)
class MapUse:
    place: int  # of the pointer that it starts from, among the launch's
    offset: int
    shape: MapShape
    is_used: bool


def encode_for_cpu(shape: MapShape, address: int) -> bytes:
    rank = len(shape.dims)
    unused = [0] * (_MOST_RANK - rank)
    rows = (shape.dims, shape.strides, shape.box, [1] * rank)
    words = [word for row in rows for word in (*row, *unused)]
    return _ON_CPU.pack(address, *words, rank, shape.size, shape.swizzle, shape.rounds)
