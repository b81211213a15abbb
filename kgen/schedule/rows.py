"""The ways to run a stage whose threads reduce rows together, in the order of preference.

Each is a `kg::RowPlan`. Its numbers are powers of two, so that a new shape seldom needs a new one.
"""

from collections.abc import Mapping

from kgen.manifest import Variant
from kgen.schedule.passes import passes_of
from kgen.schedule.pointwise import INDEX_BITS, VEC, Schedule
from kgen.schedule.stage import Stage
from kgen.spec.model import Spec

REASONS = {
    "columns_held": "neighbouring threads take neighbouring columns, which fit in their registers",
    "columns_split": "there are too few columns to fill the GPU, so blocks share each one",
    "columns_streamed": "neighbouring threads take neighbouring columns, too long for registers",
    "held_peeled": "a row fits in registers, and its ends are peeled off to align the rest",
    "held": "a row fits in registers, so it is read once",
    "clustered_peeled": "a row fits in the registers of a cluster of blocks, its ends peeled off",
    "clustered": "a row fits in the registers of a cluster of blocks; before sm_90, one streams it",
    "split_peeled": "there are too few rows to fill the GPU, so blocks share each one, ends apart",
    "split": "there are too few rows to fill the GPU, so blocks share each one",
    "streamed_peeled": "a row is too long for registers, and its ends are peeled off",
    "streamed": "a row is too long for registers, so each pass reads it, later ones from the cache",
}
SLOW = frozenset[str]()

_ACROSS = "0 < abs(lead.outer_step) < abs(lead.step)"
_PEELS = "lead.flat and anchor.flat and grain < vec and length >= 16 * vec and inner >= vec"
_ALIGNS = "minimum(16, vec * t.size) == 0"
_UNALIGNED = {"broadcast": "t.step == 0", "shifted": "t.step == 1", "gathered": "True"}
_ACCESS = {
    "aligned": {
        "flat": f"t.flat and t.grain * t.size % {_ALIGNS}",
        "aligned": f"t.step == 1 and t.grain * t.size % {_ALIGNS}",
        **_UNALIGNED,
    },
    "peeled": {"flat": f"t.flat and t.lag * t.size % {_ALIGNS}", **_UNALIGNED},
    "across": {"broadcast": "t.step == 0", "gathered": "True"},
}
_VEC = {"aligned": f"minimum({VEC}, grain)", "peeled": VEC, "across": "1"}
_LIES = {"aligned": "True", "peeled": _PEELS, "across": _ACROSS}


def _variant(name: str, keep: str, lie: str, guard: str, let: Mapping[str, str]) -> Variant:
    """`let` binds lanes, warps and items, and may bind threads and parts."""
    bound = {"vec": _VEC[lie], "slices": "length // vec", **let, "index_bits": INDEX_BITS}
    bound.setdefault("threads", "32 * warps if warps > 1 else 128")
    bound["row_blocks"] = "ceil_divide(rows, (32 if warps > 1 else 128) // lanes)"
    bound["is_split"] = str(keep == "split")
    bound["parts"] = bound.pop("parts", "1")
    bound["blocks"] = "row_blocks * " + ("cluster" if "cluster" in let else "parts")
    plan = f"kg::Keep::{keep}, kg::Lie::{lie}, {{lanes}}, {{warps}}, {{vec}}, {{items}}"
    plan += ", {cluster}" * ("cluster" in let)
    return Variant(
        name=name,
        kernel="by_clusters" if "cluster" in let else "by_rows",
        guard=" and ".join(test for test in (_LIES[lie], guard) if test != "True") or "True",
        let=bound,
        arguments=f"kg::RowPlan<{plan}>, kg::i{{index_bits}}, {{outer_rank}}, {{rank}}",
        access=_ACCESS[lie],
        is_listed=False,
    )


def _held(name: str, lie: str) -> Variant:
    least_lanes = "2 * vec" if lie == "peeled" else "1"
    let = {
        # Short rows take fewer, so that a row's lanes still cover whole sectors of memory.
        "usual": "2 if slices <= 64 and vec * widest >= 16 else 4",
        "wanted": "8 if slices > 2048 and kept < 2 else usual",
        "items": "fixed_items or minimum(wanted, most_items)",
        "lanes": f"clamp(power_of_two(ceil_divide(slices, items)), {least_lanes}, 32)",
        "used_warps": "ceil_divide(slices, 32 * items)",
        "warps": "1 if used_warps <= 1 else maximum(power_of_two(used_warps), 4)",
        "threads": "32 * used_warps if warps > 1 else 128",
    }
    # With one pass there is nothing to keep, and a few threads do as well as many.
    fits = "used_warps <= (16 if reads > 1 else 4) and (slices <= 2048 or rows >= 32)"
    return _variant(name, "held", lie, fits, let)


def _clustered(name: str, lie: str) -> Variant:
    let = {
        "wanted": "8 if slices > 16384 else 2 if slices <= 4096 and rows < 32 else 4",
        "items": "fixed_items or minimum(wanted, most_items)",
        "lanes": "32",
        "warps": "8 if slices <= 2048 * items else 16",
        "cluster": "maximum(power_of_two(ceil_divide(slices, 32 * warps * items)), 2)",
        "threads": "32 * ceil_divide(slices, 32 * items * cluster)",
    }
    return _variant(name, "held", lie, "cluster <= 8", let)


def _streamed(name: str, lie: str) -> Variant:
    # Rows that are read again are taken few at a time, so that they stay in the cache.
    warps = "32 if slices > 8192 and (reads > 1 or rows < 512) else 16 if reads > 1 else 8"
    let = {"items": _STREAMED_ITEMS, "lanes": "32", "warps": f"block_warps or ({warps})"}
    return _variant(name, "streamed", lie, "True", let)


def _split(name: str, lie: str) -> Variant:
    let = {
        "items": _STREAMED_ITEMS,
        "lanes": "32",
        "warps": "block_warps or 8",
        "rounds": "ceil_divide(slices, 32 * warps * items)",
        "parts": "clamp(ceil_divide(4096, rows), 1, minimum(rounds, 4096 if reads == 1 else 1024))",
    }
    few = "(slices > 4096 and rows < 64 or slices > 32768 and rows < 1024)"
    return _variant(name, "split", lie, f"passes > 0 and {few}", let)


_STREAMED_ITEMS = "fixed_items or minimum(clamp(32 // (vec * widest), 4, 16), 2 * most_items)"
# Lanes that would find no neighbouring column go down the column instead.
_DOWN_COLUMNS = {
    "wanted": "32 if widest < 4 and reads == 1 and kept == 1 else 16",
    "items": "fixed_items or minimum(wanted, 4 * most_items)",
    "lanes": "1 if outer_inner > 8 else 8",
    "warps": "1 if rows * lanes >= 2**17 else 8",
}

TABLE = (
    _variant(
        "columns_held",
        "held",
        "across",
        "used_warps <= 8",
        {
            "items": "fixed_items or minimum(8 if length <= 8 else 32, 4 * most_items)",
            "lanes": "1",
            "used_warps": "ceil_divide(length, items)",
            "warps": "1 if used_warps <= 1 else 8",
            "threads": "32 * used_warps if warps > 1 else 128",
        },
    ),
    _variant(
        "columns_split",
        "split",
        "across",
        "passes > 0 and parts > 1 and row_blocks < 1024",
        {
            **_DOWN_COLUMNS,
            "rounds": "length // (lanes * warps * items)",
            "parts": "minimum(minimum(8192 // row_blocks, rounds // 4), 256 * lanes)",
        },
    ),
    _variant("columns_streamed", "streamed", "across", "True", _DOWN_COLUMNS),
    # Whatever can be peeled is, since it would otherwise take narrower slices.
    _held("held_peeled", "peeled"),
    _clustered("clustered_peeled", "peeled"),
    _split("split_peeled", "peeled"),
    _streamed("streamed_peeled", "peeled"),
    _held("held", "aligned"),
    _clustered("clustered", "aligned"),
    _split("split", "aligned"),
    _streamed("streamed", "aligned"),
)


def schedule_of(spec: Spec, stage: Stage) -> Schedule:
    passes = passes_of(stage)
    plain = [t.name for t in stage.tensors if not t.view.indexed and t.name not in stage.per_row]
    writes_rows = any(name in stage.written for name in plain)
    # Each element that a thread takes is a copy of the formula, and holds registers.
    copies = len(stage.order) * max(len(passes), 2) // 2  # a pass repeats what came before it
    weight = max(copies // 128, sum(name in stage.loaded for name in plain) // 4)
    terms = [accumulator.term for found in passes for accumulator in found]
    reduced = [stage.program.nodes[i] for i in stage.program.needed_by(terms)] if terms else []
    threads = spec.schedule.threads_per_block or 0
    settings = {
        "block_warps": 1 << max(threads // 32, 1).bit_length() - 1 if threads else 0,
        "fixed_items": spec.schedule.items_per_thread or 0,
        "most_items": max(8 >> weight.bit_length(), 1),
        "most_lanes": max(16 >> (weight // 4).bit_length(), 1),
        # The tensors that its reductions read, and a held row keeps in registers.
        "kept": sum(node.op == "load" and node.detail in plain for node in reduced),
        "passes": len(passes),
        "reads": max(len(passes) + writes_rows, 1),
        "keeps_order": int(any(a.kind.startswith("arg") for found in passes for a in found)),
        "accumulators": sum(map(len, passes)),
    }
    if settings["reads"] > 1 and passes:
        return Schedule("rows", TABLE, settings)
    return Schedule("rows_read_once", tuple(v for v in TABLE if v.kernel == "by_rows"), settings)
