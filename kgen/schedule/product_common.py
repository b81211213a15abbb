"""What the methods of a matrix product share: expressions about its operands, and the split of k.

Groups go by their numbers in `kg::product::Group`.
"""

from dataclasses import dataclass

from kgen.dtypes import DTYPES
from kgen.manifest import Run

BATCH, M, N, K = range(4)


def is_narrow(dtype: str) -> bool:
    return DTYPES[dtype].size == 1 or dtype in ("f16", "bf16")


@dataclass(frozen=True)
class Side:
    """Expressions about one operand."""

    port: str
    own: str  # the group that the other operand lacks
    is_paired: bool

    @property
    def lies_along_k(self) -> str:
        step, other = f"abs({self.port}.k.step)", f"abs({self.port}.{self.own}.step)"
        varies = f"{self.port}.{self.own}.varies"
        return f"({step} == 1 or not {varies} and ({other} == 0 or {step} <= {other}))"

    def reach(self, group: str) -> str:
        reach = f"{self.port}.{group}.reach"
        return f"(2 * {reach})" if group == "k" and self.is_paired else reach

    def vec(self, group: str, by_lane: int = 4) -> str:
        """One aligned load. Lanes with positions of their own still share some arithmetic."""
        reach, inner = self.reach(group), "depth_inner" if group == "k" else f"{group}.inner"
        return f"gcd({reach} if {reach} > 0 else {by_lane}, {inner})"

    @property
    def is_dense(self) -> str:
        """Whether it is aligned runs of 16 bytes along k, which may cross k's dimensions."""
        port = self.port
        steps = f"{port}.k.step == 2 and {port}.pair.step" if self.is_paired else f"{port}.k.step"
        flat = " and ".join(f"{port}.{group}.flat" for group in ("k", self.own, "batch"))
        apart = f"gcd(gcd({port}.{self.own}.step, {port}.batch.step), gcd(depth, block_depth))"
        aligned = f"gcd({apart} * {port}.size, {port}.address) % 16 == 0"
        return f"({port}.is_plain and {steps} == 1 and {flat} and {aligned})"

    def has_runs(self, group: str, vec: str) -> str:
        """Whether each run of `vec` along the group is a piece of its tensor, and aligned."""
        if group != "k":
            return f"({self.port}.{group}.reach >= {vec})"
        if self.is_paired:
            return self.is_dense
        return f"({self.port}.k.reach >= {vec} or {self.is_dense})"


@dataclass(frozen=True)
class Product:
    dots: int  # 2 if there is a port right_2
    is_tf32: bool
    is_scaled: bool  # by blocks of k, through a port left_scale, right_scale or both
    is_paired: bool  # the group `pair`, of 2, continues k
    types: tuple[frozenset[str], ...]  # what the left and the right operand may be

    @property
    def rights(self) -> tuple[str, ...]:
        return ("right", "right_2")[: self.dots]

    @property
    def sides(self) -> tuple[list[Side], list[Side]]:
        left = Side("left", "m", self.is_paired)
        return [left], [Side(port, "n", self.is_paired) for port in self.rights]

    def suits_tensor_cores(self, dtype: str) -> bool:
        return is_narrow(dtype) or (self.is_tf32 and dtype == "f32")

    @property
    def sizes(self) -> dict[str, str]:
        """What each method binds first."""
        twice = "2 * " * self.is_paired
        wider = {"index_bits": "64 if k.count >= 2**29 else index_bits"} if self.is_paired else {}
        return wider | {
            "depth": f"{twice}k.count",
            "depth_inner": f"{twice}k.inner",
            "flops": f"2 * dots * {_RESULTS} * depth",
            "sum_size": "result.given[0].size",
            "few": "minimum(m.count, n.count)",
        }


def _is(port: str, *dtypes: str) -> str:
    return "(" + " or ".join(f"{port}.handed[0].dtype == {dtype}" for dtype in dtypes) + ")"


ON_TENSOR_CORES = " and ".join(
    f"({port}.handed[0].size == 1 or {_is(port, 'f16', 'bf16')} or tf32 and {_is(port, 'f32')})"
    for port in ("left", "right")
)
# The size of kg::product::element_t.
ELEMENT = {
    "both_sizes": "left.handed[0].size + right.handed[0].size",
    "element": "left.handed[0].size if left.handed[0].dtype == right.handed[0].dtype"
    f" or both_sizes == 2 and {_is('left', 'i8', 'u8')} == {_is('right', 'i8', 'u8')}"
    " else 2 if both_sizes <= 3 else 4",
}

_RESULTS = "batch.count * m.count * n.count"
PARTS = ("parts", "part_depth")
SCRATCH = f"parts * dots * {_RESULTS} * result.given[0].size if parts > 1 else 0"
MERGE = Run(
    "merge",
    "{merge_vec}",
    blocks=f"ceil_divide({_RESULTS}, 128 * merge_vec)",
    threads="128",
    integers=PARTS,
    times="parts > 1",
    let={"merge_vec": f"4 if n.inner % 4 == 0 and {_RESULTS} >= 2**15 else 1"},
)


def split(resident: str, least_depth: str) -> dict[str, str]:
    """Cuts k into parts until each multiprocessor has `resident` blocks, of which `tiles` are one
    part.
    """
    wanted = f"minimum(({resident}) * multiprocessors // tiles, depth // ({least_depth}))"
    return {
        "wanted_parts": f"clamp({wanted}, 1, 128)",
        "part_depth": "round_up(ceil_divide(depth, wanted_parts), block_depth or tile_k)",
        "parts": "maximum(ceil_divide(depth, part_depth), 1)",
        "blocks": "tiles * parts",
    }


def fixed(**let: int | str) -> dict[str, str]:
    """For a `Listed`, whose merge takes one result at a time."""
    return {"merge_vec": "1"} | {name: str(value) for name, value in let.items()}


def arguments(names: str) -> str:
    return ", ".join(f"{{{name}}}" for name in names.split())
