"""The ways to run a matrix product, in the order of preference.

Groups go by their numbers in `kg::product::Group`.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from kgen.dtypes import DTYPES
from kgen.manifest import Listed, Method, Run

BATCH, M, N, K = range(4)


@dataclass(frozen=True)
class Product:
    dots: int  # 2 if there is a port right_2
    is_tf32: bool
    is_scaled: bool  # by blocks of k, through a port left_scale, right_scale or both
    types: tuple[frozenset[str], ...]  # what the left and the right operand may be

    @property
    def rights(self) -> tuple[str, ...]:
        return ("right", "right_2")[: self.dots]

    def suits_tensor_cores(self, dtype: str) -> bool:
        narrow = DTYPES[dtype].size == 1 or dtype in ("f16", "bf16")
        return narrow or (self.is_tf32 and dtype == "f32")


_RESULTS = "batch.count * m.count * n.count"
_PARTS = ("parts", "part_depth")
SCRATCH = f"parts * dots * {_RESULTS} * result.given[0].size if parts > 1 else 0"
MERGE = Run(
    "merge",
    "{merge_vec}",
    blocks=f"ceil_divide({_RESULTS}, 128 * merge_vec)",
    threads="128",
    integers=_PARTS,
    times="parts > 1",
    let={"merge_vec": f"4 if n.inner % 4 == 0 and {_RESULTS} >= 2**15 else 1"},
)

_COMMON = {
    "flops": f"2 * dots * {_RESULTS} * k.count",
    "sum_size": "result.given[0].size",
    "few": "minimum(m.count, n.count)",
    "many": "maximum(m.count, n.count)",
}


def _takes(side: str) -> str:
    dtype = f"{side}.handed[0].dtype"
    return f"({side}.handed[0].size == 1 or {dtype} == f16 or {dtype} == bf16 or tf32 and {dtype} == f32)"


def _is_integer(side: str) -> str:
    return f"({side}.handed[0].dtype == i8 or {side}.handed[0].dtype == u8)"


_ON_TENSOR_CORES = f"{_takes('left')} and {_takes('right')}"
# That of kg::product::element_t.
_SIZE = {
    "sizes": "left.handed[0].size + right.handed[0].size",
    "element": "left.handed[0].size if left.handed[0].dtype == right.handed[0].dtype"
    f" or sizes == 2 and {_is_integer('left')} == {_is_integer('right')} else 2 if sizes <= 3 else 4",
}


def _lies_along_k(side: str, own: str) -> str:
    step, other = f"abs({side}.k.step)", f"abs({side}.{own}.step)"
    return f"({step} == 1 or not {side}.{own}.varies and ({other} == 0 or {step} <= {other}))"


def _vec(side: str, group: str) -> str:
    """A run is one aligned load. Lanes with positions of their own still share some arithmetic."""
    reach = f"{side}.{group}.reach"
    return f"gcd({reach} if {reach} > 0 else 4, {group}.inner)"


def _runs(sides: tuple[str, ...], own: str, most: str) -> dict[str, str]:
    """How a tile of an operand is read."""
    side = sides[0]
    on_k = f"{side}_along == {K}"
    return {
        f"{side}_along": f"{K} if {_lies_along_k(side, own)} else {M if own == 'm' else N}",
        f"{side}_vec": f"minimum(gcd({_vec(side, 'k')}, block_depth) if {on_k} else {_vec(side, own)}, {most})",
    }


def _copied(sides: tuple[str, ...], own: str) -> str:
    vec, on_k = f"{sides[0]}_vec", f"{sides[0]}_along == {K}"
    each = (
        f"{side}.is_move and {side}.size == element"
        f" and ({vec} == 1 or ({side}.k.reach if {on_k} else {side}.{own}.reach) >= {vec})"
        for side in sides
    )
    return " and ".join((f"{vec} * element >= 4", *each))


_RESULT_RUNS = {
    "result_along": f"{M} if parts == 1 and abs(result.m.step) == 1 and result.n.step != 1 else {N}",
    "result_vec": "1 if parts > 1 else gcd(maximum(result.m.reach, 1), m.inner)"
    f" if result_along == {M} else gcd(maximum(result.n.reach, 1), n.inner)",
}
_TILES = "batch.count * ceil_divide(m.count, tile_m) * ceil_divide(n.count, tile_n)"
_SHARED_SUMS = "dots * sum_size * maximum(tile_m * (tile_n + 8), tile_n * (tile_m + 4))"


def _split(resident: str, least_depth: str, unit: str) -> dict[str, str]:
    """Cuts k into parts, each a multiple of `unit`, until the GPU has its fill of `tiles`."""
    return {
        "wanted_parts": f"clamp(minimum(({resident}) * multiprocessors // tiles, k.count // ({least_depth})), 1, 128)",
        "part_depth": f"round_up(ceil_divide(k.count, wanted_parts), block_depth or {unit})",
        "parts": "maximum(ceil_divide(k.count, part_depth), 1)",
        "blocks": "tiles * parts",
    }


def _tile_arguments(numbers: str, is_copied: bool) -> str:
    runs = [
        f"kg::product::Runs<{{{side}_along}}, {{{side}_vec}}"
        + (f", {{{side}_copied}}>" if is_copied and side != "result" else ">")
        for side in ("left", "right", "result")
    ]
    return ", ".join([*(f"{{{name}}}" for name in numbers.split()), *runs])


def _fixed(**let: int | str) -> Mapping[str, str]:
    return {name: str(value) for name, value in let.items()}


_ANY_RUNS = _fixed(
    left_along=K, left_vec=1, right_along=K, right_vec=1, result_along=N, result_vec=1
)


def _thin(product: Product) -> Method:
    let = {
        **_COMMON,
        **_SIZE,
        "wide": f"{N} if dots == 2 or m.count <= n.count else {M}",
        "narrow": f"m.count if wide == {N} else n.count",
        "broad": f"n.count if wide == {N} else m.count",
        "vec": f"gcd(right.k.reach if wide == {N} else left.k.reach, k.inner)",
        "bunches": "1 if narrow <= 8 else 2",
        "strips": "2 if dots == 1 and narrow > 4 and batch.count * broad >= 30 * multiprocessors else 1",
        "items": "4 // (strips * dots)",
        "tile_k": "4 * vec * items",
        "tiles": "batch.count * ceil_divide(broad, 16 * strips)",
        "warps": "clamp(power_of_two(minimum(16 * multiprocessors // tiles, k.count // tile_k)), 4, 16)",
        "threads": "32 * warps",
        **_split("1", "2 * warps * tile_k", "tile_k"),
    }
    reach = f"(right.k.reach if wide == {N} else left.k.reach)"
    return Method(
        "thin",
        guard=f"{_ON_TENSOR_CORES} and narrow <= 16 and {reach} > 1 and vec * element >= 8"
        " and block_depth % (4 * vec) == 0",
        suits="broad >= 16 and k.count >= 128",
        let=let,
        runs=(
            Run(
                "thin",
                "{wide}, {strips}, {bunches}, {warps}, {vec}, {items}",
                shared="warps * dots * 8 * bunches * (16 * strips + 4) * sum_size",
                integers=_PARTS,
            ),
            MERGE,
        ),
        scratch=SCRATCH,
        reason="one side has few rows, so the other goes from memory straight to tensor cores",
        example={"m": 3, "n": 16, "k": 128},
    )


def _direct(product: Product) -> Method:
    def of_wide(text: str) -> str:
        right, left = text.format(side="right", own="n"), text.format(side="left", own="m")
        return f"({right} if wide == {N} else {left})"

    let = {
        **_COMMON,
        "wide": f"{N} if m.count <= n.count else {M}",
        "along": f"{BATCH} if {of_wide('{side}.batch.step')} == 1"
        f" else {K} if {of_wide(_lies_along_k('{side}', '{own}'))} else wide",
        "vec": f"{of_wide(_vec('{side}', 'batch'))} if along == {BATCH}"
        f" else {of_wide(_vec('{side}', 'k'))} if along == {K} else {of_wide(_vec('{side}', '{own}'))}",
        "fastest": f"wide if along == {K} else along",
        "narrow_runs": "1 if few == 1 else 2 if few == 2 or dots * vec > 8 else 4",
        "wide_runs": f"1 if along == wide or many < 4 or along == {BATCH} and narrow_runs > 1 else 2 if dots == 2 else 4",
        "rows": f"narrow_runs if wide == {N} else wide_runs",
        "columns": f"wide_runs if wide == {N} else narrow_runs",
        "cells": "batch.count * ceil_divide(m.count, rows) * ceil_divide(n.count, columns)",
        "run_cells": f"cells if along == {K} else batch.count // vec * (cells // batch.count) if along == {BATCH}"
        f" else batch.count * ceil_divide(few, narrow_runs) * ceil_divide(many, wide_runs * vec)",
        "k_runs": f"k.count // vec if along == {K} else k.count",
        "items": "1 if k_runs < 64 else 8 // (dots * wide_runs)",
        "team": f"clamp(power_of_two(k_runs // (2 * items)), 1, 256) if along == {K}"
        " else 16 if k_runs >= 128 and run_cells < 512 * multiprocessors else 1",
        "threads": "256",
        "tiles": "ceil_divide(run_cells * team, threads)",
        "tile_k": f"team * items * (vec if along == {K} else 1)",
        **_split("4", "2 * tile_k", "tile_k"),
    }
    sums = f"dots * rows * columns * (1 if along == {K} else vec)"
    return Method(
        "direct",
        guard="True",
        suits="few <= 4 or m.count * n.count <= 64",
        let=let,
        runs=(
            Run(
                "direct",
                "{along}, {vec}, {fastest}, {rows}, {columns}, {team}, {items}, {threads}",
                shared=f"{sums} * threads * sum_size if team > 1 else 0",
                integers=_PARTS,
            ),
            MERGE,
        ),
        scratch=SCRATCH,
        reason="there is too little to reuse for tiles, so threads read straight from memory",
        example={"m": 1, "n": 9, "k": 20},
    )


def _mma(product: Product) -> Method:
    let = {
        **_COMMON,
        **_SIZE,
        **_runs(("left",), "m", "16"),
        **_runs(product.rights, "n", "16"),
        "left_copied": _copied(("left",), "m"),
        "right_copied": _copied(product.rights, "n"),
        "is_smooth": "left_vec * element >= 16 and right_vec * element >= 16",
        "large": "batch.count * ceil_divide(m.count, 128) * ceil_divide(n.count, 128) >= multiprocessors // 2",
        "tile_m": "16 if m.count <= 16 else 128 if large and m.count > 64 else 64",
        "tile_n": "16 if n.count <= 16 and tile_m > 16 else 128 if large and n.count > 64"
        " and dots == 1 and block_depth == 0 else 64",
        "tile_k": "(128 if is_smooth else 64 if element > 1 else 32) // element",
        "down": "1 if tile_m == 16 else 4 if tile_n == 16 or tile_m > tile_n else 2",
        "across": "1 if tile_n == 16 else 4 if tile_m == 16 or tile_n == 128 else 2",
        "stages": "4 if tile_m + dots * tile_n <= 128 else 3",
        "threads": "32 * down * across",
        "resident": "2 if is_smooth else 1",
        "tiles": _TILES,
        **_split("2", "4 * tile_k", "tile_k"),
        **_RESULT_RUNS,
    }
    ring = "stages * (tile_m + dots * tile_n) * tile_k * element"
    any_layout = _fixed(left_copied=0, right_copied=0, is_smooth=0, tile_m=64, tile_n=64)
    return Method(
        "mma",
        guard=_ON_TENSOR_CORES,
        let=let,
        runs=(
            Run(
                "mma",
                _tile_arguments("tile_m tile_n tile_k down across stages resident", True),
                shared=f"maximum({ring}, {_SHARED_SUMS})",
                integers=(*_PARTS, "block_depth"),
            ),
            MERGE,
        ),
        scratch=SCRATCH,
        listed=(Listed({**_ANY_RUNS, **any_layout}),),
        reason="tensor cores take tiles from shared memory, by mma.sync",
        example={"m": 17, "n": 17, "k": 24},
    )


def _registers(product: Product) -> Method:
    let = {
        **_COMMON,
        **_runs(("left",), "m", "4"),
        **_runs(product.rights, "n", "4"),
        "large": "sum_size == 4 and few > 64 and 2 * batch.count * ceil_divide(m.count, 128)"
        " * ceil_divide(n.count, 128) >= multiprocessors",
        "tile_m": "128 if large else 16 if m.count <= 16 else 64",
        "tile_n": "128 // dots if large else 128 if tile_m == 16 else 64",
        "tile_k": "16 if left_vec > 1 and right_vec > 1 and sum_size == 4 else 8",
        "own_rows": "8 if large else 4",
        "own_columns": "8 // dots if large else 4",
        "threads": "tile_m // own_rows * (tile_n // own_columns)",
        "resident": "2",
        "tiles": _TILES,
        **_split("2 if large else 4", "128", "tile_k"),
        **_RESULT_RUNS,
    }
    operands = "2 * tile_k * (tile_m + 4 + dots * (tile_n + 4)) * sum_size"
    return Method(
        "registers",
        guard=f"not ({_ON_TENSOR_CORES})",
        let=let,
        runs=(
            Run(
                "registers",
                _tile_arguments("tile_m tile_n tile_k own_rows own_columns resident", False),
                shared=f"maximum({operands}, {_SHARED_SUMS})",
                integers=_PARTS,
            ),
            MERGE,
        ),
        scratch=SCRATCH,
        listed=(Listed({**_ANY_RUNS, **_fixed(large=0, tile_m=64)}),),
        reason="tensor cores do not take these types, so each thread sums a tile in its registers",
        example={"m": 17, "n": 17, "k": 9},
    )


def table(product: Product) -> tuple[Method, ...]:
    """Without the methods that no choice of dtypes could reach."""
    taken = [[product.suits_tensor_cores(dtype) for dtype in side] for side in product.types]
    sometimes, always = all(map(any, taken)), all(map(all, taken))
    methods = [
        (_thin, sometimes),
        (_direct, not product.is_scaled),
        (_mma, sometimes),
        (_registers, not always),
    ]
    return tuple(method(product) for method, is_reached in methods if is_reached)
