"""The methods for a product that reads its larger operand just once, straight from memory."""

from collections.abc import Callable

from kgen.manifest import Listed, Method, Run
from kgen.schedule.product_common import (
    BATCH,
    ELEMENT,
    MERGE,
    ON_TENSOR_CORES,
    PARTS,
    SCRATCH,
    K,
    M,
    N,
    Product,
    Side,
    arguments,
    fixed,
    split,
)


def _of_wide(product: Product, fact: Callable[[Side], str]) -> str:
    (left,), (right, *_) = product.sides
    return f"({fact(right)} if wide == {N} else {fact(left)})"


def thin(product: Product) -> Method:
    lefts, rights = product.sides
    let = {
        **product.sizes,
        **ELEMENT,
        "wide": f"{N} if dots == 2 or m.count <= n.count else {M}",
        "narrow": f"m.count if wide == {N} else n.count",
        "broad": f"n.count if wide == {N} else m.count",
        "vec": f"gcd(maximum({_of_wide(product, lambda side: side.reach('k'))}, 1), depth_inner)",
        "left_whole": lefts[0].is_dense,
        "right_whole": " and ".join(side.is_dense for side in rights),
        "bunches": "1 if narrow <= 8 else 2",
        "items": "clamp(block_depth // (4 * vec), 1, 4) if block_depth"
        " else 4 // dots if vec * element <= 16 else maximum(2 // (dots * bunches), 1)",
        "tile_k": "4 * vec * items",
        "tiles": "batch.count * ceil_divide(broad, 16)",
        "warps": "4 if depth < 8 * tile_k or vec * element > 16 and tiles > 4 * multiprocessors"
        " else 8",
        "threads": "32 * warps",
        **split("1", "2 * warps * tile_k"),
        "is_even": "gcd(depth, part_depth) % tile_k == 0",
    }
    run = Run(
        "thin",
        arguments("wide bunches warps vec items is_even left_whole right_whole"),
        shared="warps * dots * 8 * bunches * 20 * sum_size",
        integers=PARTS,
    )
    listed = Listed(
        fixed(bunches=2, warps=8, is_even=0),
        expects={"wide": str(N), "vec": "16 // element", "left_whole": "1", "right_whole": "1"},
        ranks={"batch": 1, "m": 1, "n": 1, "k": 1},
        index_bits=32,
    )
    return Method(
        "thin",
        guard=f"{ON_TENSOR_CORES} and narrow <= 16 and vec * element >= 8"
        " and (block_depth == 0 or block_depth == tile_k)",
        # For a single row, `direct` reads whole lines of memory at once, which is a little faster.
        suits="broad >= 16 and depth >= 128 and (narrow > 1 or element < 2 or block_depth > 0"
        " or not left_whole or not right_whole or left.size != right.size)",
        let=let,
        runs=(run, MERGE),
        scratch=SCRATCH,
        listed=() if product.is_scaled else (listed,),
        reason="one side has few rows, so the other goes from memory straight to tensor cores",
        example={"m": 3, "n": 16, "k": 128},
    )


def direct(product: Product) -> Method:
    def vec(side: Side) -> str:
        return (
            f"({side.vec('batch')} if along == {BATCH} else {side.vec('k')} if along == {K}"
            f" else {side.vec(side.own, 8)})"
        )

    let = {
        **product.sizes,
        "many": "maximum(m.count, n.count)",
        "wide": f"{N} if m.count <= n.count else {M}",
        "along": f"{BATCH} if {_of_wide(product, lambda side: f'{side.port}.batch.step')} == 1"
        f" else {K} if {_of_wide(product, lambda side: side.lies_along_k)} else wide",
        "vec": f"minimum({_of_wide(product, vec)}, 16)",
        "fastest": f"wide if along == {K} else along",
        "narrow_runs": "1 if few == 1 else 2 if few == 2 or dots * vec > 8 else 4",
        "wide_runs": f"1 if many < 4 else (2 if depth < 64 and dots * narrow_runs == 1 else 1)"
        f" if along == wide else 1 if along == {BATCH} and narrow_runs > 1"
        f" else 2 if along == {K} and few == 1 else 4 // dots",
        "rows": f"narrow_runs if wide == {N} else wide_runs",
        "columns": f"wide_runs if wide == {N} else narrow_runs",
        "cells": f"batch.count // (vec if along == {BATCH} else 1) * ceil_divide(few, narrow_runs)"
        " * ceil_divide(many, wide_runs * (vec if along == wide else 1))",
        "k_vec": f"vec if along == {K} else 1",
        "items": "1 if depth < 64 * k_vec else 8 // (dots * wide_runs)",
        "team": f"clamp(power_of_two(depth // (2 * items * vec)), 1, 256) if along == {K}"
        " else 16 if depth >= 128 and cells < 512 * multiprocessors else 1",
        "threads": "256",
        "tiles": "ceil_divide(cells * team, threads)",
        "tile_k": "team * items * k_vec",
        **split("4", "2 * tile_k"),
    }
    run = Run(
        "direct",
        arguments("along vec fastest rows columns team items threads"),
        shared="dots * rows * columns * (vec // k_vec) * threads * sum_size if team > 1 else 0",
        integers=PARTS,
    )
    return Method(
        "direct",
        guard="True",
        suits="few <= 4 or m.count * n.count <= (256 if depth <= 64 else 64)",
        let=let,
        runs=(run, MERGE),
        scratch=SCRATCH,
        reason="there is too little to reuse for tiles, so threads read straight from memory",
        example={"m": 1, "n": 9, "k": 20},
    )
