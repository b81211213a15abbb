"""The products that sm_90a runs by wgmma: which calls, and how their tensors are reached.

Feeds and exits go by their numbers in `kg::hopper::Feed` and `kg::hopper::Exit`.
"""

from collections.abc import Sequence

from kgen.manifest import Listed, Method, Run, TensorMap
from kgen.schedule import hopper_tiles
from kgen.schedule.product_common import MERGE, SCRATCH, Product, fixed
from kgen.schedule.stage import AlgorithmStage, Port
from kgen.spec.model import Spec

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
_SHARED_BYTES = 227 << 10
_BARRIER_BYTES = 1024
_PLAIN_FINISH = 6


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

    pitch = either(f"{port}.{own}.step", f"{port}.k.step")
    return TensorMap(
        port,
        dims=(either("k.count", f"{own}.count"), either(f"{own}.count", "k.count"), "matrices"),
        strides=(f"0 if {feed} >= {BY_ROWS} else {pitch}", "16 // element"),
        box=("tile_k", f"({either(f'tile_{own}', 'tile_k')}) // {sharers}", "1"),
        swizzle="128",
    )


_LEFT_MAP = _operand_map("left", "m", "left_feed", "cluster_n")
_RESULT_MAP = TensorMap(
    "result",
    dims=("n.count", "m.count", "matrices"),
    strides=(f"result.m.step if exit == {BOXES} else 0", "16 // stored_size"),
    box=("box_columns", "16", "1"),
    swizzle="box_columns * stored_size",
    size="stored_size",
    offset="-result.address",
)

_EXIT = {
    "has_boxes": f"has_pairs and result.is_plain and {_is_boxed('result', 'n', 'm')}"
    " and n.count * result.size % 16 == 0",
    "exit": f"{PARTS} if parts > 1 else {BOXES} if has_boxes"
    f" else {PAIRS} if has_pairs else {SINGLES}",
    "stored_size": f"result.size if exit == {BOXES} else element",
    # Narrower boxes leave room for the scales.
    "box_bytes": f"128 if exit == {BOXES} and not is_scaled else 64",
    "box_columns": "gcd(tile_n, minimum(64, box_bytes // stored_size))",
    "stage_bytes": "128 * (tile_m + dots * tile_n) + 4 * tile_m * is_scaled",
    "outbox_bytes": "16 * round_up(16 * box_columns * stored_size, 1024)",
    "other_bytes": f"{_BARRIER_BYTES} + (outbox_bytes if exit == {BOXES} else 0)",
    "stages": f"minimum(({_SHARED_BYTES} - other_bytes) // stage_bytes, 12)",
}

_PLAN = "tile_m tile_n turns cluster_m cluster_n stages left_feed right_feed exit box_columns"


def _facts(product: Product, has_right_scale: bool, finish_weight: int) -> dict[str, str]:
    gathered = (
        "-1 if left.k.reach * element != 16 or k.inner * element % 16 != 0"
        f" else {BY_ROWS} if k.rank == 1 or k.inner % tile_k == 0 else {BY_CHUNKS}"
    )
    return {
        "results": "batch.count * m.count * n.count",
        "flops": "2 * dots * results * k.count",
        "is_scaled": str(int(product.is_scaled)),
        "element": "left.handed[0].size",
        "tile_k": "128 // element",
        "matrices": "reach * maximum(element, result.size) // 16 + 1",
        "left_feed": _feed(("left",), "m", gathered),
        "right_feed": _feed(product.rights, "n", "-1"),
        "gathers": f"left_feed >= {BY_ROWS}",
        "gathers_chunks": f"left_feed == {BY_CHUNKS}",
        "adds_steps": "is_scaled or left.dtype == f8e4m3 or left.dtype == f8e5m2",
        "has_pairs": "n.inner % 2 == 0",
        "finish_weight": str(finish_weight),
        "column_unit": f"64 if right_feed == {ACROSS_K} else 32",
        # The kernel takes one right scale for all of a tile's columns.
        "scale_run": "n.inner if n.rank > 1 else 0" if has_right_scale else "0",
    }


def _guard(types: Sequence[tuple[str, str]], has_right_scale: bool) -> str:
    conditions = [
        "arch == 90 and k.count > 0",
        "maximum(maximum(m.count, n.count), maximum(k.count, matrices)) < 1 << 30",
        " or ".join(f"left.dtype == {left} and right.dtype == {right}" for left, right in types),
        "left_feed >= 0 and right_feed >= 0 and block_depth % tile_k == 0",
        # What follows holds of any tiling that is chosen, if there is one.
        "tile_n % column_unit == 0 and scale_run % tile_n == 0",
        "(parts == 1 or has_pairs) and (cluster_n == 1 or not gathers)",
    ]
    if has_right_scale:
        conditions.append("all(t.n.step == 0 and not t.n.varies for t in right_scale.tensors)")
    return " and ".join(f"({condition})" for condition in conditions)


def _finish_weight(result: Port | None) -> int:
    """Roughly, the clocks in which a block takes 128 results through the port."""
    if result is None:
        return _PLAIN_FINISH
    nodes = [result.stage.program.nodes[index] for index in result.stage.order]
    return _PLAIN_FINISH + sum(len(node.args) > 0 for node in nodes) + len(result.tensors) - 1


def _usual_feeds(spec: Spec, stage: AlgorithmStage) -> dict[str, str]:
    """Those of tensors that lie as they are declared, or with channels last if they are indexed."""
    groups = {group.name: group.axes for group in stage.outline.groups}
    declared = {tensor.name: tensor.axes for tensor in spec.tensors}
    feeds = {}
    for port in stage.ports:
        for view in (own.view for own in port.tensors if own.name == port.moved):
            last = declared.get(view.buffer, ())[-1:]
            is_across = any(axis in groups["m"] + groups["n"] for axis in last)
            feed = ACROSS_K if is_across else ALONG_K
            feeds[f"{port.name}_feed"] = BY_ROWS if port.name == "left" and view.indexed else feed
    return {name: str(feeds.get(name)) for name in ("left_feed", "right_feed")}


def _listed(feeds: dict[str, str], dots: int) -> tuple[Listed, ...]:
    """For a C launcher: one tiling for products that fill the GPU, and one for the rest."""
    common = {"wanted_parts": 1, "parts": 1, "cluster_n": 1}
    width = f"(128 if adds_steps else 256) // {dots}"
    large = fixed(tile_m=128, tile_n=width, turns=0, cluster_m=2, **common)
    small = fixed(tile_m=64, tile_n=128 // dots, turns=1, cluster_m=1, **common)
    expects = {**feeds, "exit": str(BOXES)}
    fills = "m.count > 64 and 2 * down * across * batch.count > multiprocessors"
    return tuple(
        Listed(let, guard, expects=expects, index_bits=32)
        for let, guard in ((large, fills), (small, "True"))
    )


def methods(product: Product, spec: Spec, stage: AlgorithmStage) -> tuple[Method, ...]:
    """None if no call could reach the kernel."""
    pairs = (*_PAIRS_OF_TYPES, *[("f32", "f32")] * product.is_tf32)
    types = [pair for pair in pairs if pair[0] in product.types[0] and pair[1] in product.types[1]]
    moves = all(port.moved for port in stage.ports if port.name in ("left", *product.rights))
    right_scale, feeds = stage.port("right_scale"), _usual_feeds(spec, stage)
    # No fact says along what a scale varies if it is worked out from positions.
    if not types or not moves or (right_scale and right_scale.stage.positions):
        return ()
    rights = [_operand_map(port, "n", "right_feed", "cluster_m") for port in product.rights]
    plan = ", ".join(f"{{{name}}}" for name in _PLAN.split())
    run = Run(
        "wgmma",
        f"kg::hopper::Plan<{plan}>",
        threads="384",
        shared="stages * stage_bytes + other_bytes",
        integers=("parts", "part_depth", "band"),
        maps=(_LEFT_MAP, *rights, _RESULT_MAP),
    )
    facts = _facts(product, bool(right_scale), _finish_weight(stage.port("result")))
    method = Method(
        "wgmma",
        guard=_guard(types, bool(right_scale)),
        suits="m.count > 16 and n.count > 16 and k.count >= tile_k",
        let={**facts, **hopper_tiles.choice(product.dots), **_EXIT},
        runs=(run, MERGE),
        scratch=SCRATCH,
        listed=_listed(feeds, product.dots),
        reason="the copy engine brings tiles to shared memory, and wgmma multiplies them",
        example={"m": 24, "n": 24, "k": 128},
    )
    return (method,)
