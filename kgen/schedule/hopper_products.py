"""The products that sm_90a runs by wgmma: which calls, and how their tensors are reached.

Feeds and exits go by their numbers in `kg::hopper::Feed` and `kg::hopper::Exit`.
"""

import itertools
from collections.abc import Sequence

from kgen.manifest import Listed, Method, Run, TensorMap
from kgen.schedule import hopper_tiles
from kgen.schedule.product_common import MERGE, SCRATCH, Product, Side, arguments, fixed
from kgen.schedule.stage import AlgorithmStage, Port
from kgen.spec.model import Spec

ALONG_K, ACROSS_K, BY_ROWS, BY_CHUNKS, FORMULA_ALONG_K, FORMULA_ACROSS_K = range(6)
BOXES, PAIRS, SINGLES, PARTS = range(4)

_BYTES = ("i8", "u8", "f8e4m3", "f8e5m2")
_PAIRS_OF_TYPES = (
    ("i8", "i8"),
    ("u8", "i8"),
    ("f8e4m3", "f8e4m3"),
    ("f8e5m2", "f8e4m3"),
    *((wide, other) for wide in ("f16", "bf16") for other in (wide, *_BYTES)),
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


def _feed(sides: Sequence[Side], are_moves: bool) -> str:
    """The first of the ways that can feed these ports."""
    formula = (
        f"{FORMULA_ALONG_K} if element != 2 or {sides[0].lies_along_k} else {FORMULA_ACROSS_K}"
    )
    if not are_moves:
        return formula

    def each(test: str) -> str:
        return " and ".join(test.format(port=side.port) for side in sides)

    own, as_it_is = sides[0].own, each("{port}.size == element")
    is_forwards = f"not {{port}}.backwards and ({{port}}.{own}.step > 0 or {own}.count == 1)"
    is_dense = " and ".join([*(side.is_dense for side in sides), each(is_forwards)])
    if sides[0].is_paired:
        return f"{ALONG_K} if {as_it_is} and {is_dense} else {formula}"
    return (
        f"({formula}) if not ({as_it_is})"
        f" else {ALONG_K} if {each(_is_boxed('{port}', 'k', own))} or {is_dense}"
        f" else {ACROSS_K} if element == 2 and {each(_is_boxed('{port}', own, 'k'))}"
        f" else ({BY_ROWS} if k.rank == 1 or k.inner % tile_k == 0 else {BY_CHUNKS})"
        f" if {each('{port}.k.reach * element == 16')} and k.inner * element % 16 == 0"
        " and element < 4"  # a copy cannot round to tf32
        f" else {formula}"
    )


# The kernel takes every map, even one that it has no use for. That need only be valid.
def _operand_map(side: Side, feed: str, sharers: str) -> TensorMap:
    def either(along: str, across: str) -> str:
        return f"({across} if {feed} == {ACROSS_K} else {along})"

    port, own = side.port, side.own
    pitch = either(f"{port}.{own}.step", f"{port}.k.step")
    rows = f"(minimum(tile_{own}, {own}.count) if {sharers} == 1 else tile_{own})"
    return TensorMap(
        port,
        dims=(either("depth", f"{own}.count"), either(f"{own}.count", "depth"), "matrices"),
        strides=(f"0 if {feed} > {ACROSS_K} else {pitch}", "16 // element"),
        box=("tile_k", f"{either(rows, 'tile_k')} // {sharers}", "1"),
        swizzle="128",
        size="element",
        offset=f"-{port}.address",
        used=f"{feed} <= {ACROSS_K}",
        rounds="element == 4",
    )


_RESULT_MAP = TensorMap(
    "result",
    dims=("n.count", "m.count", "matrices"),
    strides=(f"result.m.step if exit == {BOXES} else 0", "16 // stored_size"),
    box=("box_columns", "16", "1"),
    swizzle="box_columns * stored_size",
    size="stored_size",
    offset="-result.address",
    used=f"exit == {BOXES}",
)

_EXIT_AND_MEMORY = {
    "has_boxes": "has_pairs and result.is_plain and result.size <= 4 and not has_checks"
    f" and {_is_boxed('result', 'n', 'm')} and n.count * result.size % 16 == 0",
    "exit": f"{PARTS} if parts > 1 else {BOXES} if has_boxes"
    f" else {PAIRS} if has_pairs else {SINGLES}",
    "stored_size": f"result.size if exit == {BOXES} else element",
    # Narrower boxes leave room for the scales.
    "box_bytes": f"128 if exit == {BOXES} and not is_scaled else 64",
    "box_columns": "gcd(tile_n, minimum(64, box_bytes // stored_size))",
    "stage_bytes": "128 * (tile_m + dots * tile_n) + 4 * tile_m * is_scaled",
    "outbox_bytes": "16 * round_up(16 * box_columns * stored_size, 1024)",
    "other_bytes": f"{_BARRIER_BYTES} + (outbox_bytes if exit == {BOXES} else 0)",
    "most_stages": f"minimum(({_SHARED_BYTES} - other_bytes) // stage_bytes, 12)",
    "stages": "most_stages // producers * producers",
}

_PLAN = (
    "tile_m tile_n turns cluster_m cluster_n producers stages"
    " left_feed right_feed left_vec right_vec bunch exit box_columns"
)


def _weight(port: Port) -> int:
    """Roughly, the instructions that it takes for each element."""
    nodes = [port.stage.program.nodes[index] for index in port.stage.order]
    return sum(len(node.args) > 0 for node in nodes) + len(port.tensors) - 1


def _facts(product: Product, stage: AlgorithmStage) -> dict[str, str]:
    ports = {port.name: port for port in stage.ports}
    feeds = {}
    for sides in product.sides:
        first, name = sides[0], sides[0].port
        feed, vec = f"{name}_feed", f"{name}_vec"
        feeds[feed] = _feed(sides, all(ports[side.port].moved for side in sides))
        along = f"gcd(maximum({first.reach('k')}, 0), depth_inner)"
        across = f"gcd(maximum({first.reach(first.own)}, 0), {first.own}.inner)"
        run = f"{along} if {feed} == {FORMULA_ALONG_K} else {across}"
        feeds[vec] = f"gcd({run}, 16 // element) if {feed} >= {FORMULA_ALONG_K} else 0"
        # Of the producers' clocks, for each row of a step.
        feeds[f"{name}_clocks"] = (
            f"0 if {feed} <= {ACROSS_K} else 2 if {feed} <= {BY_CHUNKS}"
            f" else {6 + _weight(ports[name]) // 4} + 16 // {vec}"
        )
    operands = (ports[name] for name in ("left", *product.rights))
    return {
        **product.sizes,
        "results": "batch.count * m.count * n.count",
        "is_scaled": str(int(product.is_scaled)),
        "element": "left.handed[0].size",
        "tile_k": "128 // element",
        **feeds,
        "computes": f"maximum(left_feed, right_feed) >= {FORMULA_ALONG_K}",
        "is_boxed": f"maximum(left_feed, right_feed) <= {ACROSS_K}",
        "bunch": f"minimum({128 if max(len(port.tensors) for port in operands) <= 2 else 64}"
        " // (element * maximum(left_vec, right_vec)), 32)",
        "matrices": "reach * maximum(element, result.size) // 16 + 1",
        "adds_steps": "is_scaled or left.handed[0].dtype == f8e4m3"
        " or left.handed[0].dtype == f8e5m2",
        # Boxes are filled past the edges too, with results whose checks would mean nothing.
        "has_checks": str(int(bool(ports["result"].stage.checks))),
        "straddles": "is_boxed and gcd(gcd(left.m.step, right.n.step) * element, 32) == 16",
        "has_pairs": "n.inner % 2 == 0",
        "finish_weight": str(_PLAIN_FINISH + _weight(ports["result"])),
        "column_unit": f"64 if right_feed == {ACROSS_K} or right_feed == {FORMULA_ACROSS_K}"
        " else 32",
        # The kernel takes one right scale for all of a tile's columns.
        "scale_run": "n.inner if n.rank > 1 else 0" if "right_scale" in ports else "0",
    }


def _guard(types: Sequence[tuple[str, str]], has_right_scale: bool) -> str:
    pair = "left.handed[0].dtype == {} and right.handed[0].dtype == {}"
    conditions = [
        "arch == 90 and depth > 0 and block_depth % tile_k == 0",
        "maximum(maximum(m.count, n.count), maximum(depth, matrices)) < 1 << 30",
        " or ".join(pair.format(*own) for own in types),
        # What follows holds of any tiling that is chosen, if there is one.
        "tile_n % column_unit == 0 and scale_run % tile_n == 0 and (parts == 1 or has_pairs)",
        "(cluster_n == 1 or not left_clocks) and (cluster_m == 1 or not right_clocks)",
    ]
    if has_right_scale:
        conditions.append("all(t.n.step == 0 and not t.n.varies for t in right_scale.tensors)")
    return " and ".join(f"({condition})" for condition in conditions)


def _usual_feeds(spec: Spec, stage: AlgorithmStage) -> dict[str, int]:
    """Those of moved tensors that lie as declared, or with k contiguous if the left is indexed."""
    groups = {group.name: group.axes for group in stage.outline.groups}
    declared = {tensor.name: tensor.axes for tensor in spec.tensors}
    feeds = {}
    for port in stage.ports:
        for view in (own.view for own in port.tensors if own.name == port.moved):
            last = declared.get(view.buffer, ())[-1:]
            is_across = any(axis in groups["m"] + groups["n"] for axis in last)
            feed = ACROSS_K if is_across else ALONG_K
            feeds[port.name] = BY_ROWS if port.name == "left" and view.indexed else feed
    return feeds


def _listed(product: Product, feeds: dict[str, int]) -> tuple[Listed, ...]:
    """For a C launcher: one tiling for products that fill the GPU, and one for the rest."""
    if not feeds.keys() >= {"left", *product.rights}:
        return ()
    common = {"wanted_parts": 1, "parts": 1, "cluster_n": 1, "producers": 1}
    width = f"(128 if adds_steps else 256) // {product.dots}"
    large = fixed(tile_m=128, tile_n=width, turns=0, cluster_m=2, **common)
    small = fixed(tile_m=64, tile_n=128 // product.dots, turns=1, cluster_m=1, **common)
    fills = "m.count > 64 and 2 * down * across * batch.count > multiprocessors"
    usual = feeds["left"], feeds["right"]
    turned = () if usual[0] == BY_ROWS else itertools.product((ALONG_K, ACROSS_K), repeat=2)
    listed = []
    for left, right in dict.fromkeys([usual, *turned]):
        expects = {"left_feed": str(left), "right_feed": str(right), "exit": str(BOXES)}
        is_extra = (left, right) != usual
        can_lie_so = "element == 2" if ACROSS_K in (left, right) else "True"
        for let, fits in ((large, fills), (small, "True")):
            guard = f"{can_lie_so} and {fits}"
            listed.append(Listed(let, guard, expects=expects, index_bits=32, is_extra=is_extra))
    return tuple(listed)


def methods(product: Product, spec: Spec, stage: AlgorithmStage) -> tuple[Method, ...]:
    """None if no call could reach the kernel."""
    pairs = (*_PAIRS_OF_TYPES, *[("f32", "f32")] * product.is_tf32)
    types = [pair for pair in pairs if pair[0] in product.types[0] and pair[1] in product.types[1]]
    right_scale = stage.port("right_scale")
    # No fact says along what a scale varies if it is worked out from positions.
    is_known = not (right_scale and right_scale.stage.positions)
    can_be_mapped = stage.port("result") and all(port.tensors for port in stage.ports)
    if not (types and is_known and can_be_mapped):
        return ()
    (left,), rights = product.sides
    run = Run(
        "wgmma",
        f"kg::hopper::Plan<{arguments(_PLAN)}>",
        threads="128 * (2 + producers)",
        shared="stages * stage_bytes + other_bytes",
        integers=("parts", "part_depth", "band"),
        maps=(
            _operand_map(left, "left_feed", "cluster_n"),
            *(_operand_map(right, "right_feed", "cluster_m") for right in rights),
            _RESULT_MAP,
        ),
    )
    method = Method(
        "wgmma",
        guard=_guard(types, bool(right_scale)),
        suits="few > 16 and depth >= tile_k"
        f" and (left_feed < {FORMULA_ALONG_K} or dots * n.count > 64)"
        f" and (left_feed != {FORMULA_ACROSS_K} or left_vec > 1)",
        let={**_facts(product, stage), **hopper_tiles.choice(product.dots), **_EXIT_AND_MEMORY},
        runs=(run, MERGE),
        scratch=SCRATCH,
        listed=_listed(product, _usual_feeds(spec, stage)),
        reason="producers bring tiles to shared memory, and wgmma multiplies them",
        example={"m": 24, "n": 24, "k": 128},
    )
    return (method,)
