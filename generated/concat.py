# kgen:095b2937e3348750 (a checksum: kgen build will not overwrite edits without --force)
"""Calls the kernels in the .cu file beside this one, compiling each when it is first needed."""

from __future__ import annotations

from kgen import binding

# What a call checks, and how it chooses a kernel.
_MANIFEST = {
    "format": 2,
    "name": "concat",
    "dtypes": {
        "T": [
            "bool",
            "i8",
            "i16",
            "i32",
            "i64",
            "u8",
            "u16",
            "u32",
            "u64",
            "f8e4m3",
            "f8e5m2",
            "f16",
            "bf16",
            "f32",
            "f64",
        ],
    },
    "tensors": [
        {"name": "parts", "role": "input", "dtype": "T", "dims": [["..."], ["n"]], "is_list": True},
        {"name": "y", "role": "output", "dtype": "T", "dims": [["..."], ["m"]]},
    ],
    "forms": [
        {
            "dtypes": {
                "T": [
                    "bool",
                    "i8",
                    "i16",
                    "i32",
                    "i64",
                    "u8",
                    "u16",
                    "u32",
                    "u64",
                    "f8e4m3",
                    "f8e5m2",
                    "f16",
                    "bf16",
                    "f32",
                    "f64",
                ],
            },
            "stages": [
                {
                    "prefix": "concat",
                    "arguments": "{T}",
                    "axes": ["...", "m"],
                    "tensors": ["parts", "y"],
                    "loaded": ["parts"],
                    "written": ["y"],
                    "table": "pieces",
                    "settings": {
                        "block_size": 256,
                        "fixed_items": 0,
                        "most_lanes": 16,
                        "writes_list": 0,
                        "others": 2,
                    },
                    "joined": "m",
                },
            ],
            "sizes": [["m", "dim(parts, -1)"]],
            "lists": {"parts": {"joined": "m", "own": "n"}},
        },
    ],
    "tables": {
        "pieces": [
            {
                "name": "pieces_by_element",
                "kernel": "pieces",
                "guard": (
                    "widest < 4 and axis > 0 and axis == rank - 1 and inner < 32 * pieces * (16 // "
                    "widest) and (pieces > 8 or inner * widest % 16 != 0) and any(t.is_list and "
                    "(t.pitch * t.size | t.address) % 16 != 0 for t in tensors)"
                ),
                "let": {
                    "threads": "block_size",
                    "index_bits": "32 if reach < 2**30 - 2**21 else 64",
                    "spare_bytes": "32764 - 8 * ((others + 3) * (rank + 2) + 8)",
                    "piece_bytes": "8 * lists + index_bits // 8 * (lists * rank + 1)",
                    "room": "minimum(1 << floor(log2(spare_bytes // piece_bytes)), 1024)",
                    "capacity": (
                        "minimum(8 if pieces <= 8 else 128 if pieces <= 128 else room, room)"
                    ),
                    "vec": "1",
                    "per_row": "inner // vec",
                    "per_outer": "count // inner * per_row // outer",
                    "band": "ceil_divide(threads, maximum(per_outer, 1))",
                    "wanted": "fixed_items or (8)",
                    "items": "wanted if axis > 0 and outer >= wanted * band else 1",
                    "height": "band if items > 1 else 1",
                    "working": (
                        "ceil_divide(outer, height * items) * height * per_outer if items > 1 else "
                        "count // inner * per_row"
                    ),
                    "blocks": "ceil_divide(working, threads)",
                },
                "arguments": (
                    "{threads}, {vec}, {items}, kg::i{index_bits}, {rank}, {axis}, {capacity}, "
                    "kg::Cut::rows"
                ),
                "access": {
                    "aligned": (
                        "t.step == 1 and t.pitch % vec == 0 and t.address % (vec * t.size) == 0"
                    ),
                    "any": "t.is_list",
                    "broadcast": "t.step == 0",
                    "shifted": "t.step == 1",
                    "reversed": "t.step == -1",
                    "every_second": "t.step == 2 and vec > 3 and inner >= 64 * vec",
                    "every_third": "t.step == 3 and vec > 4 and inner >= 64 * vec",
                    "every_fourth": "t.step == 4 and vec > 5 and inner >= 64 * vec",
                    "gathered": "True",
                },
                "parameters": ["shape", "bands", "seams", "strides", "origins"],
            },
            {
                "name": "pieces",
                "kernel": "pieces",
                "guard": (
                    "inner % vec == 0 and (lead.is_list or lead.step == 1 and lead.pitch % vec == 0"
                    " and lead.address % (vec * lead.size) == 0)"
                ),
                "let": {
                    "threads": "block_size",
                    "index_bits": "32 if reach < 2**30 - 2**21 else 64",
                    "spare_bytes": "32764 - 8 * ((others + 3) * (rank + 2) + 8)",
                    "piece_bytes": "8 * lists + index_bits // 8 * (lists * rank + 1)",
                    "room": "minimum(1 << floor(log2(spare_bytes // piece_bytes)), 1024)",
                    "capacity": (
                        "minimum(8 if pieces <= 8 else 128 if pieces <= 128 else room, room)"
                    ),
                    "vec": "minimum(16 // widest, most_lanes)",
                    "per_row": "inner // vec",
                    "per_outer": "count // inner * per_row // outer",
                    "band": "ceil_divide(threads, maximum(per_outer, 1))",
                    "wanted": (
                        "fixed_items or (4 if all(t.step == 1 and t.pitch % vec == 0 and t.address "
                        "% (vec * t.size) == 0 for t in tensors if t.is_list) else 1 if writes_list"
                        " and inner >= 32 * pieces * vec else clamp(8 // vec, 2, 8))"
                    ),
                    "items": "wanted if axis > 0 and outer >= wanted * band else 1",
                    "height": "band if items > 1 else 1",
                    "working": (
                        "ceil_divide(outer, height * items) * height * per_outer if items > 1 else "
                        "count // inner * per_row"
                    ),
                    "blocks": "ceil_divide(working, threads)",
                },
                "arguments": (
                    "{threads}, {vec}, {items}, kg::i{index_bits}, {rank}, {axis}, {capacity}, "
                    "kg::Cut::rows"
                ),
                "access": {
                    "aligned": (
                        "t.step == 1 and t.pitch % vec == 0 and t.address % (vec * t.size) == 0"
                    ),
                    "any": "t.is_list",
                    "broadcast": "t.step == 0",
                    "shifted": "t.step == 1",
                    "reversed": "t.step == -1",
                    "every_second": "t.step == 2 and vec > 3 and inner >= 64 * vec",
                    "every_third": "t.step == 3 and vec > 4 and inner >= 64 * vec",
                    "every_fourth": "t.step == 4 and vec > 5 and inner >= 64 * vec",
                    "gathered": "True",
                },
                "parameters": ["shape", "bands", "seams", "strides", "origins"],
            },
            {
                "name": "pieces_peeled",
                "kernel": "pieces",
                "guard": "lead.step == 1 and inner >= 4 * vec",
                "let": {
                    "threads": "block_size",
                    "index_bits": "32 if reach < 2**30 - 2**21 else 64",
                    "spare_bytes": "32764 - 8 * ((others + 3) * (rank + 2) + 8)",
                    "piece_bytes": "8 * lists + index_bits // 8 * (lists * rank + 1)",
                    "room": "minimum(1 << floor(log2(spare_bytes // piece_bytes)), 1024)",
                    "capacity": (
                        "minimum(8 if pieces <= 8 else 128 if pieces <= 128 else room, room)"
                    ),
                    "vec": "minimum(16 // widest, most_lanes)",
                    "per_row": "ceil_divide(inner + vec - 1, vec)",
                    "per_outer": "count // inner * per_row // outer",
                    "band": "round_up(ceil_divide(threads, maximum(per_outer, 1)), vec)",
                    "wanted": (
                        "fixed_items or (4 if False else 1 if writes_list and inner >= 32 * pieces "
                        "* vec else clamp(16 // vec, 2, 8))"
                    ),
                    "items": "wanted if axis > 0 and outer >= wanted * band else 1",
                    "height": "band if items > 1 else 1",
                    "working": (
                        "ceil_divide(outer, height * items) * height * per_outer if items > 1 else "
                        "count // inner * per_row"
                    ),
                    "blocks": "ceil_divide(working, threads)",
                },
                "arguments": (
                    "{threads}, {vec}, {items}, kg::i{index_bits}, {rank}, {axis}, {capacity}, "
                    "kg::Cut::peeled"
                ),
                "access": {
                    "any": "t.is_list",
                    "broadcast": "t.step == 0",
                    "shifted": "t.step == 1",
                    "reversed": "t.step == -1",
                    "every_second": "t.step == 2 and vec > 3 and inner >= 64 * vec",
                    "every_third": "t.step == 3 and vec > 4 and inner >= 64 * vec",
                    "every_fourth": "t.step == 4 and vec > 5 and inner >= 64 * vec",
                    "gathered": "True",
                },
                "parameters": ["shape", "bands", "seams", "strides", "origins"],
                "radices": ["per_row"],
            },
            {
                "name": "pieces_narrow",
                "kernel": "pieces",
                "guard": "True",
                "let": {
                    "threads": "block_size",
                    "index_bits": "32 if reach < 2**30 - 2**21 else 64",
                    "spare_bytes": "32764 - 8 * ((others + 3) * (rank + 2) + 8)",
                    "piece_bytes": "8 * lists + index_bits // 8 * (lists * rank + 1)",
                    "room": "minimum(1 << floor(log2(spare_bytes // piece_bytes)), 1024)",
                    "capacity": (
                        "minimum(8 if pieces <= 8 else 128 if pieces <= 128 else room, room)"
                    ),
                    "multiples": (
                        "inner | lead.pitch | lead.address // lead.size | minimum(16 // widest, "
                        "most_lanes)"
                    ),
                    "vec": "multiples & -multiples if lead.step == 1 else 1",
                    "per_row": "inner // vec",
                    "per_outer": "count // inner * per_row // outer",
                    "band": "ceil_divide(threads, maximum(per_outer, 1))",
                    "wanted": (
                        "fixed_items or (4 if all(t.step == 1 and t.pitch % vec == 0 and t.address "
                        "% (vec * t.size) == 0 for t in tensors if t.is_list) else 1 if writes_list"
                        " and inner >= 32 * pieces * vec else clamp(8 // vec, 2, 8))"
                    ),
                    "items": "wanted if axis > 0 and outer >= wanted * band else 1",
                    "height": "band if items > 1 else 1",
                    "working": (
                        "ceil_divide(outer, height * items) * height * per_outer if items > 1 else "
                        "count // inner * per_row"
                    ),
                    "blocks": "ceil_divide(working, threads)",
                },
                "arguments": (
                    "{threads}, {vec}, {items}, kg::i{index_bits}, {rank}, {axis}, {capacity}, "
                    "kg::Cut::rows"
                ),
                "access": {
                    "aligned": (
                        "t.step == 1 and t.pitch % vec == 0 and t.address % (vec * t.size) == 0"
                    ),
                    "any": "t.is_list",
                    "broadcast": "t.step == 0",
                    "shifted": "t.step == 1",
                    "reversed": "t.step == -1",
                    "every_second": "t.step == 2 and vec > 3 and inner >= 64 * vec",
                    "every_third": "t.step == 3 and vec > 4 and inner >= 64 * vec",
                    "every_fourth": "t.step == 4 and vec > 5 and inner >= 64 * vec",
                    "gathered": "True",
                },
                "parameters": ["shape", "bands", "seams", "strides", "origins"],
            },
        ],
    },
}
_op = binding.load(__file__, _MANIFEST)


def concat(
    parts: binding.Arrays,
    *,
    out: binding.Array | None = None,
    axis: int | tuple[int, ...] | None = -1,
) -> binding.Array:
    """Join any number of tensors along one axis.

    Args:
        parts: list[T[..., n]]

    Returns:
        y: T[..., m]

    Types:
        T: bool, i8, i16, i32, i64, u8, u16, u32, u64, f8e4m3, f8e5m2, f16, bf16, f32, f64
    """
    return _op(parts, out=out, axis=axis)
