"""The methods in which a block takes a tile of a product: by mma.sync, or in registers."""

from kgen.manifest import Listed, Method, Run
from kgen.schedule.product_common import (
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

_TILES = "batch.count * ceil_divide(m.count, tile_m) * ceil_divide(n.count, tile_n)"
_LARGE_TILES = "batch.count * ceil_divide(m.count, 128) * ceil_divide(n.count, 128)"
_SHARED_SUMS = "dots * sum_size * maximum(tile_m * (tile_n + 8), tile_n * (tile_m + 4))"
_RESULT_RUNS = {
    "result_along": f"{M} if parts == 1 and abs(result.m.step) == 1 != result.n.step else {N}",
    "result_vec": "1 if parts > 1 else gcd(maximum(result.m.reach, 1), m.inner)"
    f" if result_along == {M} else gcd(maximum(result.n.reach, 1), n.inner)",
}
_RUNS = ", ".join(
    f"kg::product::Runs<{arguments(names)}>"
    for names in (
        "left_along left_vec left_whole",
        "right_along right_vec right_whole",
        "result_along result_vec",
    )
)


def _runs(sides: list[Side], most: str, can_be_whole: str) -> dict[str, str]:
    """How threads read a tile of an operand. `can_be_whole` is about a `{port}` and its `{vec}`."""
    first = sides[0]
    along, vec, dense = (f"{first.port}_{name}" for name in ("along", "vec", "dense"))
    able = [can_be_whole.format(port=side.port, vec=vec) for side in sides]
    are_dense = [f"{side.is_dense} and {side.port}.size == element" for side in sides]
    have_runs = [
        f"({vec} == 1 or ({side.has_runs('k', vec)} if {along} == {K} "
        f"else {side.has_runs(side.own, vec)}))"
        for side in sides
    ]
    return {
        dense: " and ".join(are_dense),
        along: f"{K} if {dense} or {first.lies_along_k} else {M if first.own == 'm' else N}",
        vec: f"minimum({most}, 16 // element if {dense} else gcd({first.vec('k')}, block_depth)"
        f" if {along} == {K} else {first.vec(first.own)})",
        f"{first.port}_whole": " and ".join(able + have_runs),
    }


def _by_elements(**let: int) -> Listed:
    runs = fixed(result_along=N, result_vec=1, **let)
    for port in ("left", "right"):
        runs |= {f"{port}_along": str(K), f"{port}_vec": "1", f"{port}_whole": "0"}
    return Listed(runs)


def _along_k(vec: str, **let: int | str) -> Listed:
    """For the layout of a linear layer."""
    expects: dict[str, str] = {}
    for port in ("left", "right"):
        expects |= {f"{port}_along": str(K), f"{port}_vec": vec, f"{port}_whole": "1"}
    return Listed(
        fixed(result_along=N, result_vec=4, **let),
        guard="n.count % 4 == 0 and m.count > 64 and n.count > 64",
        expects=expects,
        ranks={"batch": 1, "m": 1, "n": 1, "k": 1},
        index_bits=32,
    )


def mma(product: Product) -> Method:
    lefts, rights = product.sides
    is_copied = "{port}.is_move and {port}.size == element and {vec} * element >= 4"
    let = {
        **product.sizes,
        **ELEMENT,
        **_runs(lefts, "16", is_copied),
        **_runs(rights, "16", is_copied),
        "is_smooth": "left_vec * element >= 16 and right_vec * element >= 16",
        "is_copied": "left_whole and right_whole and is_smooth",
        "large": f"2 * {_LARGE_TILES} >= multiprocessors",
        "is_single": "dots == 1 and block_depth == 0",  # each result has one sum
        # An operand that threads work out is worth using for more results.
        "is_long": "large and is_single and left_whole != right_whole",
        "is_tall": "is_long and left_whole and (m.count % 256 == 0 or m.count > 1024)",
        "is_wide": "is_long and right_whole and (n.count % 256 == 0 or n.count > 1024)",
        "tile_m": "16 if m.count <= 16 else 256 if is_tall else 128 if large and m.count > 64"
        " and not is_wide else 64",
        "tile_n": "16 if n.count <= 16 and tile_m > 16 else 256 if is_wide and tile_m == 64"
        " else 128 if large and is_single and n.count > 64 and tile_m < 256 else 64",
        "tile_k": "(128 if is_smooth and tile_m + tile_n < 256 else 64) // element",
        "down": "1 if tile_m == 16 else 4 if tile_m > tile_n else 2",
        "across": "1 if tile_n == 16 or tile_m == 256 else 4 if tile_m == 16 or tile_n >= 128"
        " and not is_copied else 2",
        "stages": "4 if (tile_m + dots * tile_n) * tile_k * element <= 2**14 else 3",
        "threads": "32 * down * across",
        "resident": "2",
        "tiles": _TILES,
        **split("2", "4 * tile_k"),
        **_RESULT_RUNS,
    }
    ring = "stages * (tile_m + dots * tile_n) * tile_k * element"
    run = Run(
        "mma",
        f"{arguments('tile_m tile_n tile_k down across stages resident')}, {_RUNS}",
        shared=f"maximum({ring}, {_SHARED_SUMS})",
        integers=(*PARTS, "block_depth"),
    )
    tile_n = 64 if product.dots == 2 or product.is_scaled else 128
    return Method(
        "mma",
        guard=ON_TENSOR_CORES,
        let=let,
        runs=(run, MERGE),
        scratch=SCRATCH,
        listed=(
            _along_k("16 // element", tile_m=128, tile_n=tile_n),
            _by_elements(tile_m=64, tile_n=64),
        ),
        reason="tensor cores take tiles from shared memory, by mma.sync",
        example={"m": 17, "n": 17, "k": 24},
    )


def registers(product: Product) -> Method:
    lefts, rights = product.sides
    let = {
        **product.sizes,
        "element": "sum_size",
        **_runs(lefts, "4", "{port}.is_plain"),
        **_runs(rights, "4", "{port}.is_plain"),
        "large": f"few > 64 and (sum_size == 4 or shared_limit > 150 << 10)"
        f" and {_LARGE_TILES} * ceil_divide(depth, 256) >= multiprocessors",
        "tile_m": "128 if large else 16 if m.count <= 16 else 64",
        "tile_n": "128 // dots if large else 128 if tile_m == 16 else 64",
        "tile_k": "8 if large or left_vec == 1 or right_vec == 1 or sum_size > 4 else 16",
        "own_rows": "8 if large else 4",
        "own_columns": "8 // dots if large else 4",
        "threads": "tile_m // own_rows * (tile_n // own_columns)",
        "resident": "1 if large and sum_size > 4 else 2",
        "tiles": _TILES,
        **split("resident if large else 4", "128"),
        **_RESULT_RUNS,
    }
    operands = "2 * tile_k * (tile_m + 4 + dots * (tile_n + 4)) * sum_size"
    run = Run(
        "registers",
        f"{arguments('tile_m tile_n tile_k own_rows own_columns resident')}, {_RUNS}",
        shared=f"maximum({operands}, {_SHARED_SUMS})",
        integers=PARTS,
    )
    return Method(
        "registers",
        guard=f"not ({ON_TENSOR_CORES})",
        let=let,
        runs=(run, MERGE),
        scratch=SCRATCH,
        listed=(
            _along_k("16 // element", large="sum_size == 4", tile_m="128 if large else 64"),
            _by_elements(large=0, tile_m=64),
        ),
        reason="tensor cores do not take these types, so each thread sums a tile in its registers",
        example={"m": 17, "n": 17, "k": 9},
    )
