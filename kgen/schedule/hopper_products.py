"""The products that sm_90a runs by wgmma: which calls, and in what tiles.

Feeds and exits go by their numbers in `kg::hopper::Feed` and `kg::hopper::Exit`.
"""

from kgen.manifest import Method, Run, TensorMap
from kgen.schedule.product_methods import MERGE, SCRATCH, Product
from kgen.schedule.stage import Port

ALONG_K, ACROSS_K, BY_ROWS, BY_CHUNKS = range(4)
BOXES, PAIRS, SINGLES, PARTS = range(4)

_PAIRS_OF_TYPES = (
    ("f16", "f16"),
    ("bf16", "bf16"),
    ("i8", "i8"),
    ("u8", "i8"),
    ("f8e4m3", "f8e4m3"),
    ("f8e5m2", "f8e4m3"),
)
_BARRIER_BYTES = 1024


def _is_boxed(port: str, inner: str, outer: str) -> str:
    """Whether a tensor map can describe each matrix, with `inner` contiguous."""
    return (
        f"{port}.{inner}.reach * {port}.size == 16 and not {port}.backwards"
        f" and {port}.{inner}.flat and {port}.{outer}.flat"
        f" and not {port}.{inner}.picks and not {port}.{outer}.picks"
        f" and ({port}.{outer}.step > 0 or {outer}.count == 1)"
    )


def _feed(ports: tuple[str, ...], own: str, otherwise: str) -> str:
    along = " and ".join(_is_boxed(port, "k", own) for port in ports)
    across = " and ".join(_is_boxed(port, own, "k") for port in ports)
    return f"{ALONG_K} if {along} else {ACROSS_K} if element == 2 and {across} else {otherwise}"


def _operand_map(port: str, own: str, feed: str, sharers: str) -> TensorMap:
    def either(along: str, across: str) -> str:
        return f"{along} if {feed} == {ALONG_K} else {across}"

    return TensorMap(
        port,
        dims=(either("k.count", f"{own}.count"), either(f"{own}.count", "k.count"), "matrices"),
        strides=(either(f"{port}.{own}.step", f"{port}.k.step"), "16 // element"),
        box=("tile_k", f"({either(f'tile_{own}', 'tile_k')}) // {sharers}", "1"),
        swizzle="128",
    )


# The kernel takes a result's map even if it has no use for one, and is then given one of `right`.
_RESULT_MAP = TensorMap(
    f"result if exit == {BOXES} else right",
    dims=("n.count", "m.count", "matrices"),
    strides=(f"result.m.step if exit == {BOXES} else 0", "16 // stored_size"),
    box=("box_columns", "16", "1"),
    swizzle="box_columns * stored_size",
)

_TILES = {
    "turns": "0",
    "tile_m": "128",
    "tile_n": "(128 if adds_steps else 256) // dots",
    "cluster_m": "2 if m.count > tile_m else 1",
    "cluster_n": "1",
    "wanted_parts": "1",
}

_GRID = {
    "part_depth": "round_up(ceil_divide(k.count, wanted_parts), tile_k)",
    "parts": "maximum(ceil_divide(k.count, part_depth), 1)",
    "cluster": "cluster_m * cluster_n",
    "cluster_tiles": "parts * batch.count * ceil_divide(m.count, tile_m * cluster_m)"
    " * ceil_divide(n.count, tile_n * cluster_n)",
    "blocks": "minimum(cluster_tiles, multiprocessors // cluster) * cluster",
    "threads": "384",
    "band": "2048 // (tile_m * cluster_m)",
}

_EXIT = {
    "has_pairs": "n.inner % 2 == 0",
    "has_boxes": f"has_pairs and result.is_plain and {_is_boxed('result', 'n', 'm')}"
    " and n.count * result.size % 16 == 0 and tile_n * result.size % 32 == 0",
    "exit": f"{PARTS} if parts > 1 else {BOXES} if has_boxes else {PAIRS} if has_pairs else {SINGLES}",
    "stored_size": f"result.size if exit == {BOXES} else element",
    "box_columns": "gcd(tile_n, minimum(64, 128 // stored_size))"
    f" if exit == {BOXES} else 64 // stored_size",
}

_MEMORY = {
    "stage_bytes": "128 * (tile_m + dots * tile_n)",
    "other_bytes": f"{_BARRIER_BYTES} + (16 * round_up(16 * box_columns * stored_size, 1024)"
    f" if exit == {BOXES} else 0)",
    "stages": "minimum((shared_limit - other_bytes) // stage_bytes, 12)",
}

_PLAN = "tile_m tile_n turns cluster_m cluster_n stages left_feed right_feed exit"


def _method(product: Product, has_right_scale: bool, is_gathered: bool) -> Method:
    gathered = (
        f"-1 if left.k.reach * element != 16 or k.inner * element % 16 != 0"
        f" else {BY_ROWS} if k.rank == 1 or k.inner % tile_k == 0 else {BY_CHUNKS}"
    )
    let = {
        "flops": "2 * dots * batch.count * m.count * n.count * k.count",
        "element": "left.handed[0].size",
        "tile_k": "128 // element",
        "adds_steps": "block_depth > 0 or left.dtype == f8e4m3 or left.dtype == f8e5m2",
        "left_feed": _feed(("left",), "m", gathered),
        "right_feed": _feed(product.rights, "n", "-1"),
        "matrices": "reach * maximum(element, result.size) // 16 + 1",
        **_TILES,
        **_GRID,
        **_EXIT,
        **_MEMORY,
    }
    types = (f"left.dtype == {left} and right.dtype == {right}" for left, right in _PAIRS_OF_TYPES)
    conditions = [
        "arch == 90 and k.count > 0",
        "maximum(maximum(m.count, n.count), maximum(k.count, matrices)) < 1 << 30",
        *(f"{port}.is_move" for port in ("left", *product.rights)),
        f"({' or '.join(types)})",
        f"left_feed >= {BY_ROWS}" if is_gathered else f"0 <= left_feed <= {ACROSS_K}",
        f"right_feed == {ALONG_K} or right_feed == {ACROSS_K} and tile_n % 64 == 0",
        "parts == 1 or has_pairs",
        "block_depth % tile_k == 0",
    ]
    if has_right_scale:  # the kernel takes one for all of a tile's columns
        is_same = "all(t.n.step == 0 and not t.n.varies for t in right_scale.tensors)"
        conditions += [is_same, "n.rank == 1 or n.inner % tile_n == 0"]
    right_maps = [_operand_map(port, "n", "right_feed", "cluster_m") for port in product.rights]
    left_map = right_maps[0] if is_gathered else _operand_map("left", "m", "left_feed", "cluster_n")
    plan = ", ".join(f"{{{name}}}" for name in _PLAN.split())
    run = Run(
        "wgmma",
        f"kg::hopper::Plan<{plan}>",
        shared="stages * stage_bytes + other_bytes",
        integers=("parts", "part_depth", "band"),
        maps=(left_map, *right_maps, _RESULT_MAP),
    )
    source = "threads gather" if is_gathered else "the copy engine loads"
    return Method(
        "wgmma_gathered" if is_gathered else "wgmma",
        guard=" and ".join(f"({condition})" for condition in conditions),
        suits="m.count > 16 and n.count > 16 and k.count >= tile_k",
        let=let,
        runs=(run, MERGE),
        scratch=SCRATCH,
        reason=f"wgmma multiplies tiles that {source}",
        example={"m": 24, "n": 24, "k": 128},
    )


def methods(product: Product, right_scale: Port | None = None) -> tuple[Method, ...]:
    """None if no choice of dtypes could reach them."""
    lefts, rights = product.types
    if not any(left in lefts and right in rights for left, right in _PAIRS_OF_TYPES):
        return ()
    if right_scale and right_scale.stage.positions:  # no fact says how it then varies
        return ()
    return tuple(_method(product, bool(right_scale), gathers) for gathers in (False, True))
