"""The ways to run a stage that has lists, fastest first, and the layouts that each one takes.

`kgen.runtime.pieces` has the facts that this table sees, and the layout of the parameters.
"""

from kgen.manifest import Variant
from kgen.schedule.schedule import ROWS_ALIGNED, UNALIGNED, VEC, Schedule, lane_settings
from kgen.schedule.stage import Stage
from kgen.spec.model import Spec

REASONS = {
    "pieces_by_element": "the pieces are narrow and not aligned, so each thread takes one column",
    "pieces": "the joined tensor's rows are aligned, and hold a whole number of vectors",
    "pieces_peeled": "the joined tensor's rows are not aligned, so their ends are peeled off",
    "pieces_narrow": "the joined tensor's rows are too short or too scattered for whole vectors",
}
SLOW = frozenset({"pieces_narrow"})

_UNALIGNED = {"any": "t.is_list", **UNALIGNED}
_ALIGNED = {"aligned": ROWS_ALIGNED, **_UNALIGNED}

# CUDA allows 32,764 bytes of parameters. A launch copies them all, so short lists get less room.
_ROOM = {
    "index_bits": "32 if reach < 2**30 - 2**21 else 64",
    "spare_bytes": "32764 - 8 * ((others + 3) * (rank + 2) + 8)",
    "piece_bytes": "8 * lists + index_bits // 8 * (lists * rank + 1)",
    "room": "minimum(1 << floor(log2(spare_bytes // piece_bytes)), 1024)",
    "capacity": "minimum(8 if pieces <= 8 else 128 if pieces <= 128 else room, room)",
}


def _variant(
    name: str, guard: str, vec: dict[str, str], cut: str, access: dict[str, str], rows: str = ""
) -> Variant:
    is_peeled = cut == "peeled"
    per_row = "ceil_divide(inner + vec - 1, vec)" if is_peeled else "inner // vec"
    # Peeled rows are cut alike only if they are a multiple of `vec` apart.
    band = "ceil_divide(threads, maximum(per_outer, 1))"
    # Lanes that are loaded one by one each hold a register.
    is_whole = "False" if is_peeled else f"all({ROWS_ALIGNED} for t in tensors if t.is_list)"
    # Wide pieces that are stored off their alignment need no more than one look-up for each pack.
    is_shifted = "writes_list and inner >= 32 * pieces * vec"
    by_lane = f"clamp({16 if is_peeled else 8} // vec, 2, 8)"
    rows = rows or f"4 if {is_whole} else 1 if {is_shifted} else {by_lane}"
    let = {
        "threads": "block_size",
        **_ROOM,
        **vec,
        "per_row": per_row,
        "per_outer": "count // inner * per_row // outer",
        "band": f"round_up({band}, vec)" if is_peeled else band,
        "wanted": f"fixed_items or ({rows})",
        "items": "wanted if axis > 0 and outer >= wanted * band else 1",
        "height": "band if items > 1 else 1",
        "working": "ceil_divide(outer, height * items) * height * per_outer"
        " if items > 1 else count // inner * per_row",
        "blocks": "ceil_divide(working, threads)",
    }
    return Variant(
        name=name,
        kernel="pieces",
        guard=guard,
        let=let,
        arguments="{threads}, {vec}, {items}, kg::i{index_bits}, {rank}, {axis}, {capacity}, "
        f"kg::Cut::{cut}",
        access=access,
        parameters=("shape", "bands", "seams", "strides", "origins"),
        radices=("per_row",) * is_peeled,
    )


# Most vectors of narrow elements would straddle two pieces, or sit astride an alignment.
_IS_RAGGED = (
    "widest < 4 and axis > 0 and axis == rank - 1 and inner < 32 * pieces * (16 // widest)"
    " and (pieces > 8 or inner * widest % 16 != 0)"
    " and any(t.is_list and (t.pitch * t.size | t.address) % 16 != 0 for t in tensors)"
)

TABLE: tuple[Variant, ...] = (
    _variant("pieces_by_element", _IS_RAGGED, {"vec": "1"}, "rows", _ALIGNED, "8"),
    _variant(
        "pieces",
        f"inner % vec == 0 and (lead.is_list or {ROWS_ALIGNED.replace('t.', 'lead.')})",
        {"vec": VEC},
        "rows",
        _ALIGNED,
    ),
    _variant(
        "pieces_peeled",
        "lead.step == 1 and inner >= 4 * vec",
        {"vec": VEC},
        "peeled",
        _UNALIGNED,
    ),
    _variant(
        "pieces_narrow",
        "True",
        {
            "multiples": f"inner | lead.pitch | lead.address // lead.size | {VEC}",
            "vec": "multiples & -multiples if lead.step == 1 else 1",
        },
        "rows",
        _ALIGNED,
    ),
)


def schedule_of(spec: Spec, stage: Stage) -> Schedule:
    settings = {
        **lane_settings(spec, stage, copies=4),
        "writes_list": int(any(t.is_list and t.role != "input" for t in stage.tensors)),
        # The parameters that are not per piece number no more than this.
        "others": sum(map(len, (stage.tensors, stage.scalars, stage.sizes, stage.positions))),
    }
    return Schedule("pieces", TABLE, settings)
