# kgen:123e7f7c74f3c5f4 (a checksum: kgen build will not overwrite edits without --force)
"""Calls the kernels in the .cu file beside this one, compiling each when it is first needed."""

from __future__ import annotations

from kgen import binding

# What a call checks, and how it chooses a kernel.
_MANIFEST = {
    "format": 2,
    "name": "scaled_gate",
    "dtypes": {"T": ["bf16"]},
    "tensors": [
        {"name": "x", "role": "input", "dtype": "T", "dims": [["m"], ["k"]]},
        {"name": "weight", "role": "input", "dtype": "T", "dims": [["n"], ["k"]]},
        {"name": "bias", "role": "input", "dtype": "T", "dims": [["n"]], "optional": True},
        {"name": "y", "role": "output", "dtype": "T", "dims": [["m"], ["n"]]},
        {"name": "centre", "role": "output", "dtype": "f32", "dims": [["m"]]},
    ],
    "forms": [
        {
            "dtypes": {"T": ["bf16"]},
            "stages": [
                {
                    "prefix": "scaled_gate",
                    "arguments": "{T}",
                    "axes": ["m", "n", "k"],
                    "tensors": ["x", "weight", "y"],
                    "loaded": ["x", "weight"],
                    "written": ["y"],
                    "table": "products",
                    "settings": {"dots": 1, "tf32": 0, "block_depth": 0},
                    "values": [["scale", "f64"]],
                    "groups": [
                        {"name": "batch", "axes": []},
                        {"name": "m", "axes": ["m"], "leads": ["left", "result"]},
                        {"name": "n", "axes": ["n"], "leads": ["right", "result"]},
                        {
                            "name": "k",
                            "axes": ["k"],
                            "is_needed": False,
                            "leads": ["left", "right"],
                        },
                    ],
                    "ports": [
                        {
                            "name": "left",
                            "groups": ["batch", "m", "k"],
                            "tensors": ["x"],
                            "moved": "x",
                            "handed": [["stored", "T"]],
                        },
                        {
                            "name": "right",
                            "groups": ["batch", "n", "k"],
                            "tensors": ["weight"],
                            "moved": "weight",
                            "handed": [["stored", "T"]],
                        },
                        {
                            "name": "result",
                            "groups": ["batch", "m", "n"],
                            "tensors": ["y"],
                            "stored": "y",
                            "given": [["stored", "f32"]],
                        },
                    ],
                    "bundle": "scaled_gate_y_ports",
                },
                {
                    "prefix": "scaled_gate",
                    "arguments": "scaled_gate_centre_formula, {T}",
                    "axes": ["m", "k"],
                    "tensors": ["x", "centre"],
                    "loaded": ["x"],
                    "written": ["centre"],
                    "table": "rows_read_once",
                    "settings": {
                        "block_warps": 0,
                        "fixed_items": 0,
                        "most_items": 8,
                        "most_lanes": 16,
                        "kept": 1,
                        "passes": 1,
                        "reads": 1,
                        "keeps_order": 0,
                        "writes_rows": 0,
                        "accumulators": 1,
                    },
                    "leader": "x",
                    "row": ["k"],
                    "per_row": ["centre"],
                },
            ],
            "sizes": [["m", "dim(x, 0)"], ["k", "dim(x, 1)"], ["n", "dim(weight, 0)"]],
        },
        {
            "dtypes": {"T": ["bf16"]},
            "stages": [
                {
                    "prefix": "scaled_gate",
                    "arguments": "{T}",
                    "axes": ["m", "n", "k"],
                    "tensors": ["x", "weight", "bias", "y"],
                    "loaded": ["x", "weight", "bias"],
                    "written": ["y"],
                    "table": "products2",
                    "settings": {"dots": 1, "tf32": 0, "block_depth": 0},
                    "values": [["scale", "f64"]],
                    "groups": [
                        {"name": "batch", "axes": []},
                        {"name": "m", "axes": ["m"], "leads": ["left", "result"]},
                        {"name": "n", "axes": ["n"], "leads": ["right", "result"]},
                        {
                            "name": "k",
                            "axes": ["k"],
                            "is_needed": False,
                            "leads": ["left", "right"],
                        },
                    ],
                    "ports": [
                        {
                            "name": "left",
                            "groups": ["batch", "m", "k"],
                            "tensors": ["x"],
                            "moved": "x",
                            "handed": [["stored", "T"]],
                        },
                        {
                            "name": "right",
                            "groups": ["batch", "n", "k"],
                            "tensors": ["weight"],
                            "moved": "weight",
                            "handed": [["stored", "T"]],
                        },
                        {
                            "name": "result",
                            "groups": ["batch", "m", "n"],
                            "tensors": ["bias", "y"],
                            "stored": "y",
                            "given": [["stored", "f32"]],
                        },
                    ],
                    "bundle": "scaled_gate_with_bias_y_ports",
                },
                {
                    "prefix": "scaled_gate",
                    "arguments": "scaled_gate_with_bias_centre_formula, {T}",
                    "axes": ["m", "k"],
                    "tensors": ["x", "centre"],
                    "loaded": ["x"],
                    "written": ["centre"],
                    "table": "rows_read_once",
                    "settings": {
                        "block_warps": 0,
                        "fixed_items": 0,
                        "most_items": 8,
                        "most_lanes": 16,
                        "kept": 1,
                        "passes": 1,
                        "reads": 1,
                        "keeps_order": 0,
                        "writes_rows": 0,
                        "accumulators": 1,
                    },
                    "leader": "x",
                    "row": ["k"],
                    "per_row": ["centre"],
                },
            ],
            "given": ["bias"],
            "sizes": [["m", "dim(x, 0)"], ["k", "dim(x, 1)"], ["n", "dim(weight, 0)"]],
        },
    ],
    "tables": {
        "rows_read_once": [
            {
                "name": "columns_held",
                "kernel": "by_rows",
                "guard": "0 < abs(lead.outer_step) < abs(lead.step) and used_warps <= 8",
                "let": {
                    "vec": "1",
                    "slices": "length // vec",
                    "index_bits": "32 if reach < 2**31 - 2**21 else 64",
                    "most": "minimum(round_up(fixed_items, 4), 32) or minimum(32, 4 * most_items)",
                    "used_warps": "ceil_divide(length, most) or 1",
                    "items": "round_up(ceil_divide(length, used_warps), 4) or 4",
                    "lanes": "1",
                    "warps": "1 if used_warps <= 1 else 8",
                    "threads": "32 * used_warps if warps > 1 else 128",
                    "row_blocks": "ceil_divide(rows, (32 if warps > 1 else 128) // lanes)",
                    "is_split": "False",
                    "parts": "1",
                    "blocks": "row_blocks * parts",
                },
                "arguments": (
                    "kg::Filled<kg::RowPlan<kg::Keep::held, kg::Lie::across, {lanes}, {warps}, "
                    "{vec}, {items}>>, kg::i{index_bits}, {outer_rank}, {rank}"
                ),
                "access": {"broadcast": "t.step == 0", "gathered": "True"},
                "is_listed": False,
            },
            {
                "name": "columns_staged",
                "kernel": "by_rows",
                "guard": (
                    "0 < abs(lead.outer_step) < abs(lead.step) and passes > 0 and length >= 1024 "
                    "and rows >= 1024 and lead.moves and lead.size < 4 and lead.outer_step == 1 and"
                    " rank == 1 and lead.cross_grain * lead.size % 16 == 0 and outer_inner * "
                    "lead.size % 16 == 0 and (outer_rank == 1 or outer_inner % 128 == 0)"
                ),
                "let": {
                    "vec": "1",
                    "slices": "length // vec",
                    "index_bits": "32 if reach < 2**31 - 2**21 else 64",
                    "items": "fixed_items or minimum(32, 4 * most_items)",
                    "lanes": "1",
                    "warps": "1",
                    "threads": "32 * warps if warps > 1 else 128",
                    "row_blocks": "ceil_divide(rows, (32 if warps > 1 else 128) // lanes)",
                    "is_split": "True",
                    "parts": "clamp(minimum(1024 // row_blocks, length // (4 * items)), 1, 128)",
                    "blocks": "row_blocks * parts",
                    "scratch": "40 * accumulators * parts * rows",
                },
                "arguments": (
                    "kg::RowPlan<kg::Keep::split, kg::Lie::across, {lanes}, {warps}, {vec}, "
                    "{items}>, kg::i{index_bits}, {outer_rank}, {rank}"
                ),
                "access": {
                    "staged": (
                        "t.moves and t.size < 4 and t.outer_step == 1 and rank == 1 and "
                        "t.cross_grain * t.size % 16 == 0 and outer_inner * t.size % 16 == 0 and "
                        "(outer_rank == 1 or outer_inner % 128 == 0)"
                    ),
                    "broadcast": "t.step == 0",
                    "gathered": "True",
                },
                "is_listed": False,
            },
            {
                "name": "columns_split",
                "kernel": "by_rows",
                "guard": (
                    "0 < abs(lead.outer_step) < abs(lead.step) and passes > 0 and parts > 1 and "
                    "row_blocks < 1024"
                ),
                "let": {
                    "vec": "1",
                    "slices": "length // vec",
                    "index_bits": "32 if reach < 2**31 - 2**21 else 64",
                    "wanted": "32 if widest < 4 and reads == 1 and kept == 1 else 16",
                    "items": "fixed_items or minimum(wanted, 4 * most_items)",
                    "lanes": "1 if outer_inner > 8 else 8",
                    "warps": "1 if rows * lanes >= 2**17 else 8",
                    "threads": "32 * warps if warps > 1 else 128",
                    "row_blocks": "ceil_divide(rows, (32 if warps > 1 else 128) // lanes)",
                    "is_split": "True",
                    "rounds": "length // (lanes * warps * items)",
                    "parts": "minimum(minimum(8192 // row_blocks, rounds // 4), 256 * lanes)",
                    "blocks": "row_blocks * parts",
                    "scratch": "40 * accumulators * parts * rows",
                },
                "arguments": (
                    "kg::RowPlan<kg::Keep::split, kg::Lie::across, {lanes}, {warps}, {vec}, "
                    "{items}>, kg::i{index_bits}, {outer_rank}, {rank}"
                ),
                "access": {"broadcast": "t.step == 0", "gathered": "True"},
                "is_listed": False,
            },
            {
                "name": "columns_streamed",
                "kernel": "by_rows",
                "guard": "0 < abs(lead.outer_step) < abs(lead.step)",
                "let": {
                    "vec": "1",
                    "slices": "length // vec",
                    "index_bits": "32 if reach < 2**31 - 2**21 else 64",
                    "wanted": "32 if widest < 4 and reads == 1 and kept == 1 else 16",
                    "items": "fixed_items or minimum(wanted, 4 * most_items)",
                    "lanes": "1 if outer_inner > 8 else 8",
                    "warps": "1 if rows * lanes >= 2**17 else 8",
                    "threads": "32 * warps if warps > 1 else 128",
                    "row_blocks": "ceil_divide(rows, (32 if warps > 1 else 128) // lanes)",
                    "is_split": "False",
                    "parts": "1",
                    "blocks": "row_blocks * parts",
                },
                "arguments": (
                    "kg::RowPlan<kg::Keep::streamed, kg::Lie::across, {lanes}, {warps}, {vec}, "
                    "{items}>, kg::i{index_bits}, {outer_rank}, {rank}"
                ),
                "access": {"broadcast": "t.step == 0", "gathered": "True"},
                "is_listed": False,
            },
            {
                "name": "held_staged",
                "kernel": "by_rows",
                "guard": (
                    "writes_rows and count >= 2**19 and grain * widest < 8 and length > 4 and "
                    "length < 120 and lanes <= 8 and anchor.flat and rank == 1 and outer_rank == 1 "
                    "and anchor.outer_step == length and anchor.start == 0 and 32 // lanes * length"
                    " * anchor.size % 16 == 0"
                ),
                "let": {
                    "vec": "1",
                    "slices": "length // vec",
                    "index_bits": "32 if reach < 2**31 - 2**21 else 64",
                    "lanes": "power_of_two(ceil_divide(length, minimum(32, 4 * most_items)))",
                    "items": "round_up(ceil_divide(length, lanes), 4) or 4",
                    "warps": "1",
                    "threads": "32 * warps if warps > 1 else 128",
                    "row_blocks": "ceil_divide(rows, (32 if warps > 1 else 128) // lanes)",
                    "is_split": "False",
                    "parts": "1",
                    "blocks": "row_blocks * parts",
                },
                "arguments": (
                    "kg::Filled<kg::RowPlan<kg::Keep::held, kg::Lie::aligned, {lanes}, {warps}, "
                    "{vec}, {items}>>, kg::i{index_bits}, {outer_rank}, {rank}"
                ),
                "access": {
                    "staged": (
                        "t.flat and rank == 1 and outer_rank == 1 and t.outer_step == length and "
                        "t.start == 0 and 32 // lanes * length * t.size % 16 == 0"
                    ),
                    "flat": "t.flat and t.grain * t.size % minimum(16, vec * t.size) == 0",
                    "aligned": "t.step == 1 and t.grain * t.size % minimum(16, vec * t.size) == 0",
                    "broadcast": "t.step == 0",
                    "shifted": "t.step == 1",
                    "gathered": "True",
                },
                "is_listed": False,
            },
            {
                "name": "held_small",
                "kernel": "by_rows",
                "guard": (
                    "grain * widest < 16 and length > 256 and length <= 1024 and count <= 2**16 and"
                    " used_warps <= 16"
                ),
                "let": {
                    "vec": "minimum(minimum(16 // widest, most_lanes), grain)",
                    "slices": "length // vec",
                    "index_bits": "32 if reach < 2**31 - 2**21 else 64",
                    "usual": "2 if slices <= 64 and vec * widest >= 16 else 4",
                    "is_hasty": "1 if count <= 2**22 and slices <= 2048 else 0",
                    "most_threads": "32 if slices <= 64 else 256 if reads > 1 else 128",
                    "least": "power_of_two(ceil_divide(slices, most_threads))",
                    "few": "minimum(least, usual) if rows * slices <= 2**16 else usual",
                    "wanted": "8 if slices > 2048 and kept < 2 else few",
                    "items": "fixed_items or minimum(wanted, most_items)",
                    "lanes": "clamp(power_of_two(ceil_divide(slices, items)), 1, 32)",
                    "used_warps": "ceil_divide(slices, 32 * items)",
                    "warps": "1 if used_warps <= 1 else maximum(power_of_two(used_warps), 4)",
                    "threads": "32 * used_warps if warps > 1 else 128",
                    "row_blocks": "ceil_divide(rows, (32 if warps > 1 else 128) // lanes)",
                    "is_split": "False",
                    "parts": "1",
                    "blocks": "row_blocks * parts",
                },
                "arguments": (
                    "kg::Haste<kg::RowPlan<kg::Keep::held, kg::Lie::aligned, {lanes}, {warps}, "
                    "{vec}, {items}>, {is_hasty}>, kg::i{index_bits}, {outer_rank}, {rank}"
                ),
                "access": {
                    "flat": "t.flat and t.grain * t.size % minimum(16, vec * t.size) == 0",
                    "aligned": "t.step == 1 and t.grain * t.size % minimum(16, vec * t.size) == 0",
                    "broadcast": "t.step == 0",
                    "shifted": "t.step == 1 and not (is_hasty and vec > 1)",
                    "gathered": "True",
                },
                "is_listed": False,
            },
            {
                "name": "held_peeled",
                "kernel": "by_rows",
                "guard": (
                    "lead.flat and anchor.flat and grain < vec and length >= 12 * vec and inner >= "
                    "vec and used_warps <= (16 if reads > 1 else 4) and (slices <= 2048 or rows >= "
                    "32)"
                ),
                "let": {
                    "vec": "minimum(16 // widest, most_lanes)",
                    "slices": "length // vec",
                    "index_bits": "32 if reach < 2**31 - 2**21 else 64",
                    "usual": "2 if slices <= 64 and vec * widest >= 16 else 4",
                    "is_hasty": "1 if count <= 2**22 and slices <= 2048 else 0",
                    "most_threads": "32 if slices <= 64 else 256 if reads > 1 else 128",
                    "least": "power_of_two(ceil_divide(slices, most_threads))",
                    "few": "minimum(least, usual) if rows * slices <= 2**16 else usual",
                    "wanted": "8 if slices > 2048 and kept < 2 else few",
                    "items": "fixed_items or minimum(wanted, most_items)",
                    "lanes": "clamp(power_of_two(ceil_divide(slices, items)), 2 * vec, 32)",
                    "used_warps": "ceil_divide(slices, 32 * items)",
                    "warps": "1 if used_warps <= 1 else maximum(power_of_two(used_warps), 4)",
                    "threads": "32 * used_warps if warps > 1 else 128",
                    "row_blocks": "ceil_divide(rows, (32 if warps > 1 else 128) // lanes)",
                    "is_split": "False",
                    "parts": "1",
                    "blocks": "row_blocks * parts",
                },
                "arguments": (
                    "kg::Haste<kg::RowPlan<kg::Keep::held, kg::Lie::peeled, {lanes}, {warps}, "
                    "{vec}, {items}>, {is_hasty}>, kg::i{index_bits}, {outer_rank}, {rank}"
                ),
                "access": {
                    "flat": "t.flat and t.lag * t.size % minimum(16, vec * t.size) == 0",
                    "broadcast": "t.step == 0",
                    "shifted": "t.step == 1 and not (is_hasty and vec > 1)",
                    "gathered": "True",
                },
                "is_listed": False,
            },
            {
                "name": "split_peeled",
                "kernel": "by_rows",
                "guard": (
                    "lead.flat and anchor.flat and grain < vec and length >= 12 * vec and inner >= "
                    "vec and passes > 0 and (slices > 4096 and rows < 64 or slices > 32768 and rows"
                    " < 1024)"
                ),
                "let": {
                    "vec": "minimum(16 // widest, most_lanes)",
                    "slices": "length // vec",
                    "index_bits": "32 if reach < 2**31 - 2**21 else 64",
                    "items": (
                        "fixed_items or minimum(clamp(32 // (vec * widest), 4, 16), 2 * most_items)"
                    ),
                    "lanes": "32",
                    "warps": "block_warps or 8",
                    "threads": "32 * warps if warps > 1 else 128",
                    "row_blocks": "ceil_divide(rows, (32 if warps > 1 else 128) // lanes)",
                    "is_split": "True",
                    "rounds": "ceil_divide(slices, 32 * warps * items)",
                    "parts": (
                        "clamp(ceil_divide(4096, rows), 1, minimum(rounds, 4096 if reads == 1 else "
                        "1024))"
                    ),
                    "blocks": "row_blocks * parts",
                    "scratch": "40 * accumulators * parts * rows",
                },
                "arguments": (
                    "kg::RowPlan<kg::Keep::split, kg::Lie::peeled, {lanes}, {warps}, {vec}, "
                    "{items}>, kg::i{index_bits}, {outer_rank}, {rank}"
                ),
                "access": {
                    "flat": "t.flat and t.lag * t.size % minimum(16, vec * t.size) == 0",
                    "broadcast": "t.step == 0",
                    "shifted": "t.step == 1",
                    "gathered": "True",
                },
                "is_listed": False,
            },
            {
                "name": "streamed_peeled",
                "kernel": "by_rows",
                "guard": (
                    "lead.flat and anchor.flat and grain < vec and length >= 12 * vec and inner >= "
                    "vec"
                ),
                "let": {
                    "vec": "minimum(16 // widest, most_lanes)",
                    "slices": "length // vec",
                    "index_bits": "32 if reach < 2**31 - 2**21 else 64",
                    "items": (
                        "fixed_items or minimum(clamp(32 // (vec * widest), 4, 16), 2 * most_items)"
                    ),
                    "lanes": "32",
                    "warps": (
                        "block_warps or (32 if slices > 8192 and (reads > 1 or rows < 512) else 16 "
                        "if reads > 1 else 8)"
                    ),
                    "threads": "32 * warps if warps > 1 else 128",
                    "row_blocks": "ceil_divide(rows, (32 if warps > 1 else 128) // lanes)",
                    "is_split": "False",
                    "parts": "1",
                    "blocks": "row_blocks * parts",
                },
                "arguments": (
                    "kg::RowPlan<kg::Keep::streamed, kg::Lie::peeled, {lanes}, {warps}, {vec}, "
                    "{items}>, kg::i{index_bits}, {outer_rank}, {rank}"
                ),
                "access": {
                    "flat": "t.flat and t.lag * t.size % minimum(16, vec * t.size) == 0",
                    "broadcast": "t.step == 0",
                    "shifted": "t.step == 1",
                    "gathered": "True",
                },
                "is_listed": False,
            },
            {
                "name": "split_lines",
                "kernel": "by_rows",
                "guard": (
                    "not lead.flat and lead.step == 1 and anchor.step == 1 and inner >= 32 * vec "
                    "and passes > 0 and grain * widest < 8 and length > 8192 and lines >= 8 and "
                    "rows * lines >= 512"
                ),
                "let": {
                    "vec": "minimum(16 // widest, most_lanes)",
                    "slices": "length // vec",
                    "index_bits": "32 if reach < 2**31 - 2**21 else 64",
                    "items": "minimum(4, most_items)",
                    "lanes": "32",
                    "warps": "8",
                    "threads": "32 * warps if warps > 1 else 128",
                    "row_blocks": "ceil_divide(rows, (32 if warps > 1 else 128) // lanes)",
                    "is_split": "True",
                    "lines": "length // (inner or 1)",
                    "parts": (
                        "clamp(ceil_divide(4096, rows), 1, minimum(ceil_divide(lines, warps), "
                        "1024))"
                    ),
                    "blocks": "row_blocks * parts",
                    "scratch": "40 * accumulators * parts * rows",
                },
                "arguments": (
                    "kg::RowPlan<kg::Keep::split, kg::Lie::lines, {lanes}, {warps}, {vec}, "
                    "{items}>, kg::i{index_bits}, {outer_rank}, {rank}"
                ),
                "access": {
                    "aligned": "t.step == 1 and t.lag * t.size % minimum(16, vec * t.size) == 0",
                    "broadcast": "t.step == 0",
                    "shifted": "t.step == 1",
                    "gathered": "True",
                },
                "is_listed": False,
            },
            {
                "name": "held",
                "kernel": "by_rows",
                "guard": (
                    "used_warps <= (16 if reads > 1 else 4) and (slices <= 2048 or rows >= 32)"
                ),
                "let": {
                    "vec": "minimum(minimum(16 // widest, most_lanes), grain)",
                    "slices": "length // vec",
                    "index_bits": "32 if reach < 2**31 - 2**21 else 64",
                    "usual": "2 if slices <= 64 and vec * widest >= 16 else 4",
                    "is_hasty": "1 if count <= 2**22 and slices <= 2048 else 0",
                    "most_threads": "32 if slices <= 64 else 256 if reads > 1 else 128",
                    "least": "power_of_two(ceil_divide(slices, most_threads))",
                    "few": "minimum(least, usual) if rows * slices <= 2**16 else usual",
                    "wanted": "8 if slices > 2048 and kept < 2 else few",
                    "items": "fixed_items or minimum(wanted, most_items)",
                    "lanes": "clamp(power_of_two(ceil_divide(slices, items)), 1, 32)",
                    "used_warps": "ceil_divide(slices, 32 * items)",
                    "warps": "1 if used_warps <= 1 else maximum(power_of_two(used_warps), 4)",
                    "threads": "32 * used_warps if warps > 1 else 128",
                    "row_blocks": "ceil_divide(rows, (32 if warps > 1 else 128) // lanes)",
                    "is_split": "False",
                    "parts": "1",
                    "blocks": "row_blocks * parts",
                },
                "arguments": (
                    "kg::Haste<kg::RowPlan<kg::Keep::held, kg::Lie::aligned, {lanes}, {warps}, "
                    "{vec}, {items}>, {is_hasty}>, kg::i{index_bits}, {outer_rank}, {rank}"
                ),
                "access": {
                    "flat": "t.flat and t.grain * t.size % minimum(16, vec * t.size) == 0",
                    "aligned": "t.step == 1 and t.grain * t.size % minimum(16, vec * t.size) == 0",
                    "broadcast": "t.step == 0",
                    "shifted": "t.step == 1 and not (is_hasty and vec > 1)",
                    "gathered": "True",
                },
                "is_listed": False,
            },
            {
                "name": "split",
                "kernel": "by_rows",
                "guard": (
                    "passes > 0 and (slices > 4096 and rows < 64 or slices > 32768 and rows < 1024)"
                ),
                "let": {
                    "vec": "minimum(minimum(16 // widest, most_lanes), grain)",
                    "slices": "length // vec",
                    "index_bits": "32 if reach < 2**31 - 2**21 else 64",
                    "items": (
                        "fixed_items or minimum(clamp(32 // (vec * widest), 4, 16), 2 * most_items)"
                    ),
                    "lanes": "32",
                    "warps": "block_warps or 8",
                    "threads": "32 * warps if warps > 1 else 128",
                    "row_blocks": "ceil_divide(rows, (32 if warps > 1 else 128) // lanes)",
                    "is_split": "True",
                    "rounds": "ceil_divide(slices, 32 * warps * items)",
                    "parts": (
                        "clamp(ceil_divide(4096, rows), 1, minimum(rounds, 4096 if reads == 1 else "
                        "1024))"
                    ),
                    "blocks": "row_blocks * parts",
                    "scratch": "40 * accumulators * parts * rows",
                },
                "arguments": (
                    "kg::RowPlan<kg::Keep::split, kg::Lie::aligned, {lanes}, {warps}, {vec}, "
                    "{items}>, kg::i{index_bits}, {outer_rank}, {rank}"
                ),
                "access": {
                    "flat": "t.flat and t.grain * t.size % minimum(16, vec * t.size) == 0",
                    "aligned": "t.step == 1 and t.grain * t.size % minimum(16, vec * t.size) == 0",
                    "broadcast": "t.step == 0",
                    "shifted": "t.step == 1",
                    "gathered": "True",
                },
                "is_listed": False,
            },
            {
                "name": "streamed",
                "kernel": "by_rows",
                "guard": "True",
                "let": {
                    "vec": "minimum(minimum(16 // widest, most_lanes), grain)",
                    "slices": "length // vec",
                    "index_bits": "32 if reach < 2**31 - 2**21 else 64",
                    "items": (
                        "fixed_items or minimum(clamp(32 // (vec * widest), 4, 16), 2 * most_items)"
                    ),
                    "lanes": "32",
                    "warps": (
                        "block_warps or (32 if slices > 8192 and (reads > 1 or rows < 512) else 16 "
                        "if reads > 1 else 8)"
                    ),
                    "threads": "32 * warps if warps > 1 else 128",
                    "row_blocks": "ceil_divide(rows, (32 if warps > 1 else 128) // lanes)",
                    "is_split": "False",
                    "parts": "1",
                    "blocks": "row_blocks * parts",
                },
                "arguments": (
                    "kg::RowPlan<kg::Keep::streamed, kg::Lie::aligned, {lanes}, {warps}, {vec}, "
                    "{items}>, kg::i{index_bits}, {outer_rank}, {rank}"
                ),
                "access": {
                    "flat": "t.flat and t.grain * t.size % minimum(16, vec * t.size) == 0",
                    "aligned": "t.step == 1 and t.grain * t.size % minimum(16, vec * t.size) == 0",
                    "broadcast": "t.step == 0",
                    "shifted": "t.step == 1",
                    "gathered": "True",
                },
                "is_listed": False,
            },
        ],
    },
    "scalars": [{"name": "scale", "type": "float", "default": 1.0}],
    "methods": {
        "products": [
            {
                "name": "wgmma",
                "guard": (
                    "(arch == 90 and depth > 0 and block_depth % tile_k == 0) and "
                    "(maximum(maximum(m.count, n.count), maximum(depth, matrices)) < 1 << 30) and "
                    "(left.handed[0].dtype == bf16 and right.handed[0].dtype == bf16) and (tile_n %"
                    " column_unit == 0 and scale_run % tile_n == 0 and (parts == 1 or has_pairs)) "
                    "and ((cluster_n == 1 or not left_clocks) and (cluster_m == 1 or not "
                    "right_clocks))"
                ),
                "let": {
                    "depth": "k.count",
                    "depth_inner": "k.inner",
                    "flops": "2 * dots * batch.count * m.count * n.count * depth",
                    "sum_size": "result.given[0].size",
                    "few": "minimum(m.count, n.count)",
                    "results": "batch.count * m.count * n.count",
                    "is_scaled": "0",
                    "element": "left.handed[0].size",
                    "tile_k": "128 // element",
                    "left_feed": (
                        "(4 if element != 2 or (abs(left.k.step) == 1 or not left.m.varies and "
                        "(abs(left.m.step) == 0 or abs(left.k.step) <= abs(left.m.step))) else 5) "
                        "if not (left.size == element) else 0 if left.k.reach * left.size == 16 and"
                        " not left.backwards and left.k.flat and left.m.flat and not left.k.picks "
                        "and not left.m.picks and (left.m.step > 0 or m.count == 1) or "
                        "(left.is_plain and left.k.step == 1 and left.k.flat and left.m.flat and "
                        "left.batch.flat and gcd(gcd(gcd(left.m.step, left.batch.step), gcd(depth, "
                        "block_depth)) * left.size, left.address) % 16 == 0) and not left.backwards"
                        " and (left.m.step > 0 or m.count == 1) else 1 if element == 2 and "
                        "left.m.reach * left.size == 16 and not left.backwards and left.m.flat and "
                        "left.k.flat and not left.m.picks and not left.k.picks and (left.k.step > 0"
                        " or k.count == 1) else (2 if k.rank == 1 or k.inner % tile_k == 0 else 3) "
                        "if left.k.reach * element == 16 and k.inner * element % 16 == 0 and "
                        "element < 4 else 4 if element != 2 or (abs(left.k.step) == 1 or not "
                        "left.m.varies and (abs(left.m.step) == 0 or abs(left.k.step) <= "
                        "abs(left.m.step))) else 5"
                    ),
                    "left_vec": (
                        "gcd(gcd(maximum(left.k.reach, 0), depth_inner) if left_feed == 4 else "
                        "gcd(maximum(left.m.reach, 0), m.inner), 16 // element) if left_feed >= 4 "
                        "else 0"
                    ),
                    "left_clocks": (
                        "0 if left_feed <= 1 else 2 if left_feed <= 3 else 6 + 16 // left_vec"
                    ),
                    "right_feed": (
                        "(4 if element != 2 or (abs(right.k.step) == 1 or not right.n.varies and "
                        "(abs(right.n.step) == 0 or abs(right.k.step) <= abs(right.n.step))) else "
                        "5) if not (right.size == element) else 0 if right.k.reach * right.size == "
                        "16 and not right.backwards and right.k.flat and right.n.flat and not "
                        "right.k.picks and not right.n.picks and (right.n.step > 0 or n.count == 1)"
                        " or (right.is_plain and right.k.step == 1 and right.k.flat and "
                        "right.n.flat and right.batch.flat and gcd(gcd(gcd(right.n.step, "
                        "right.batch.step), gcd(depth, block_depth)) * right.size, right.address) %"
                        " 16 == 0) and not right.backwards and (right.n.step > 0 or n.count == 1) "
                        "else 1 if element == 2 and right.n.reach * right.size == 16 and not "
                        "right.backwards and right.n.flat and right.k.flat and not right.n.picks "
                        "and not right.k.picks and (right.k.step > 0 or k.count == 1) else (2 if "
                        "k.rank == 1 or k.inner % tile_k == 0 else 3) if right.k.reach * element =="
                        " 16 and k.inner * element % 16 == 0 and element < 4 else 4 if element != 2"
                        " or (abs(right.k.step) == 1 or not right.n.varies and (abs(right.n.step) "
                        "== 0 or abs(right.k.step) <= abs(right.n.step))) else 5"
                    ),
                    "right_vec": (
                        "gcd(gcd(maximum(right.k.reach, 0), depth_inner) if right_feed == 4 else "
                        "gcd(maximum(right.n.reach, 0), n.inner), 16 // element) if right_feed >= 4"
                        " else 0"
                    ),
                    "right_clocks": (
                        "0 if right_feed <= 1 else 2 if right_feed <= 3 else 6 + 16 // right_vec"
                    ),
                    "computes": "maximum(left_feed, right_feed) >= 4",
                    "is_boxed": "maximum(left_feed, right_feed) <= 1",
                    "bunch": "minimum(128 // (element * maximum(left_vec, right_vec)), 32)",
                    "matrices": "reach * maximum(element, result.size) // 16 + 1",
                    "adds_steps": (
                        "is_scaled or left.handed[0].dtype == f8e4m3 or left.handed[0].dtype == "
                        "f8e5m2"
                    ),
                    "has_checks": "0",
                    "straddles": (
                        "is_boxed and gcd(gcd(left.m.step, right.n.step) * element, 32) == 16"
                    ),
                    "has_pairs": "n.inner % 2 == 0",
                    "finish_weight": "17",
                    "column_unit": "64 if right_feed == 1 or right_feed == 5 else 32",
                    "scale_run": "0",
                    "steps": "ceil_divide(depth, tile_k)",
                    "best_0": "1 << 60",
                    "read_clocks": (
                        "batch.count * (m.count + dots * n.count) * depth * element // 1700"
                    ),
                    "feed_latency": "0 if is_boxed else 250",
                    "allows_0": (
                        "256 % column_unit == 0 and scale_run % 256 == 0 and not adds_steps and "
                        "(is_boxed or not adds_steps) and finish_weight <= 62"
                    ),
                    "best_1": (
                        "minimum(best_0, (ceil_divide(batch.count * ceil_divide(m.count, 128) * "
                        "ceil_divide(n.count, 256), multiprocessors) * (steps * maximum(1024, "
                        "feed_latency + 128 * left_clocks + 256 * right_clocks + straddles * 1152) "
                        "+ 256 * finish_weight)) * 14 + 0) if allows_0 else best_0"
                    ),
                    "allows_1": (
                        "128 % column_unit == 0 and scale_run % 128 == 0 and (is_boxed or not "
                        "adds_steps) and finish_weight <= 62"
                    ),
                    "best_2": (
                        "minimum(best_1, (ceil_divide(batch.count * ceil_divide(m.count, 256) * "
                        "round_up(ceil_divide(n.count, 128), 1 + straddles), multiprocessors) * "
                        "(steps * maximum(1152, feed_latency + 256 * left_clocks + 128 * "
                        "right_clocks + straddles * 1152) + 256 * finish_weight)) * 14 + 1) if "
                        "allows_1 else best_1"
                    ),
                    "allows_2": (
                        "224 % column_unit == 0 and scale_run % 224 == 0 and not adds_steps and "
                        "(is_boxed or not adds_steps) and not computes and finish_weight <= 71"
                    ),
                    "best_3": (
                        "minimum(best_2, (ceil_divide(batch.count * ceil_divide(m.count, 128) * "
                        "ceil_divide(n.count, 224), multiprocessors) * (steps * maximum(928, "
                        "feed_latency + 128 * left_clocks + 224 * right_clocks + straddles * 1080) "
                        "+ 224 * finish_weight)) * 14 + 2) if allows_2 else best_2"
                    ),
                    "allows_3": (
                        "192 % column_unit == 0 and scale_run % 192 == 0 and not adds_steps and "
                        "is_boxed and finish_weight <= 41"
                    ),
                    "best_4": (
                        "minimum(best_3, (ceil_divide(batch.count * ceil_divide(m.count, 128) * "
                        "ceil_divide(n.count, 192), multiprocessors) * maximum(steps * maximum(832,"
                        " feed_latency + 128 * left_clocks + 192 * right_clocks + straddles * "
                        "1008), 192 * finish_weight) + 192 * finish_weight * 3 // 2) * 14 + 3) if "
                        "allows_3 else best_3"
                    ),
                    "allows_4": (
                        "192 % column_unit == 0 and scale_run % 192 == 0 and (is_boxed or not "
                        "adds_steps) and finish_weight <= 83"
                    ),
                    "best_5": (
                        "minimum(best_4, (ceil_divide(batch.count * ceil_divide(m.count, 128) * "
                        "ceil_divide(n.count, 192), multiprocessors) * (steps * maximum(832, "
                        "feed_latency + 128 * left_clocks + 192 * right_clocks + straddles * 1008) "
                        "+ 192 * finish_weight)) * 14 + 4) if allows_4 else best_4"
                    ),
                    "allows_5": (
                        "128 % column_unit == 0 and scale_run % 128 == 0 and not adds_steps and "
                        "(is_boxed or not adds_steps) and finish_weight <= 62"
                    ),
                    "best_6": (
                        "minimum(best_5, (ceil_divide(batch.count * ceil_divide(m.count, 128) * "
                        "ceil_divide(n.count, 128), multiprocessors) * maximum(steps * maximum(640,"
                        " feed_latency + 128 * left_clocks + 128 * right_clocks + straddles * 864),"
                        " 128 * finish_weight) + 128 * finish_weight * 3 // 2) * 14 + 5) if "
                        "allows_5 else best_5"
                    ),
                    "allows_6": "128 % column_unit == 0 and scale_run % 128 == 0",
                    "best_7": (
                        "minimum(best_6, (ceil_divide(batch.count * ceil_divide(m.count, 128) * "
                        "ceil_divide(n.count, 128), multiprocessors) * (steps * maximum(640, "
                        "feed_latency + 128 * left_clocks + 128 * right_clocks + straddles * 864) +"
                        " 128 * finish_weight)) * 14 + 6) if allows_6 else best_6"
                    ),
                    "allows_7": "64 % column_unit == 0 and scale_run % 64 == 0",
                    "best_8": (
                        "minimum(best_7, (ceil_divide(batch.count * ceil_divide(m.count, 128) * "
                        "round_up(ceil_divide(n.count, 64), 1 + straddles), multiprocessors) * "
                        "(steps * maximum(448, feed_latency + 128 * left_clocks + 64 * right_clocks"
                        " + straddles * 576) + 64 * finish_weight)) * 14 + 7) if allows_7 else "
                        "best_7"
                    ),
                    "allows_8": "128 % column_unit == 0 and scale_run % 128 == 0",
                    "best_9": (
                        "minimum(best_8, (ceil_divide(batch.count * ceil_divide(m.count, 64) * "
                        "ceil_divide(n.count, 128), multiprocessors) * maximum(steps * maximum(384,"
                        " feed_latency + 64 * left_clocks + 128 * right_clocks + straddles * 576), "
                        "64 * finish_weight) + 64 * finish_weight * 3 // 2) * 14 + 8) if allows_8 "
                        "else best_8"
                    ),
                    "allows_9": "64 % column_unit == 0 and scale_run % 64 == 0",
                    "best_10": (
                        "minimum(best_9, (ceil_divide(batch.count * ceil_divide(m.count, 64) * "
                        "ceil_divide(n.count, 64), multiprocessors) * maximum(steps * maximum(256, "
                        "feed_latency + 64 * left_clocks + 64 * right_clocks + straddles * 432), 32"
                        " * finish_weight) + 32 * finish_weight * 3 // 2) * 14 + 9) if allows_9 "
                        "else best_9"
                    ),
                    "allows_10": "32 % column_unit == 0 and scale_run % 32 == 0",
                    "best_11": (
                        "minimum(best_10, (ceil_divide(batch.count * ceil_divide(m.count, 64) * "
                        "round_up(ceil_divide(n.count, 32), 1 + straddles), multiprocessors) * "
                        "maximum(steps * maximum(192, feed_latency + 64 * left_clocks + 32 * "
                        "right_clocks + straddles * 288), 16 * finish_weight) + 16 * finish_weight "
                        "* 3 // 2) * 14 + 10) if allows_10 else best_10"
                    ),
                    "parts_11": (
                        "minimum(multiprocessors // (batch.count * ceil_divide(m.count, 128) * "
                        "ceil_divide(n.count, 256)), steps // 8)"
                    ),
                    "allows_11": (
                        "256 % column_unit == 0 and scale_run % 256 == 0 and not adds_steps and "
                        "(is_boxed or not adds_steps) and finish_weight <= 62 and has_pairs"
                    ),
                    "best_12": (
                        "minimum(best_11, (maximum(ceil_divide(steps, parts_11) * maximum(1024, "
                        "feed_latency + 128 * left_clocks + 256 * right_clocks + straddles * 1152),"
                        " read_clocks) + 256 * finish_weight + parts_11 * 4 * results // 1200 + "
                        "5000) * 14 + 11) if parts_11 > 1 and allows_11 else best_11"
                    ),
                    "parts_12": (
                        "minimum(multiprocessors // (batch.count * ceil_divide(m.count, 128) * "
                        "ceil_divide(n.count, 128)), steps // 8)"
                    ),
                    "allows_12": "128 % column_unit == 0 and scale_run % 128 == 0 and has_pairs",
                    "best_13": (
                        "minimum(best_12, (maximum(ceil_divide(steps, parts_12) * maximum(640, "
                        "feed_latency + 128 * left_clocks + 128 * right_clocks + straddles * 864), "
                        "read_clocks) + 128 * finish_weight + parts_12 * 4 * results // 1200 + "
                        "5000) * 14 + 12) if parts_12 > 1 and allows_12 else best_12"
                    ),
                    "parts_13": (
                        "minimum(multiprocessors // (batch.count * ceil_divide(m.count, 64) * "
                        "ceil_divide(n.count, 64)), steps // 8)"
                    ),
                    "allows_13": "64 % column_unit == 0 and scale_run % 64 == 0 and has_pairs",
                    "best_14": (
                        "minimum(best_13, (maximum(ceil_divide(steps, parts_13) * maximum(256, "
                        "feed_latency + 64 * left_clocks + 64 * right_clocks + straddles * 432), "
                        "read_clocks) + 32 * finish_weight + parts_13 * 4 * results // 1200 + 5000)"
                        " * 14 + 13) if parts_13 > 1 and allows_13 else best_13"
                    ),
                    "tiling": "best_14 % 14",
                    "tile_m": (
                        "256 if tiling == 1 else 64 if tiling == 8 else 64 if tiling == 9 else 64 "
                        "if tiling == 10 else 64 if tiling == 13 else 128"
                    ),
                    "tile_n": (
                        "256 if tiling == 0 else 224 if tiling == 2 else 192 if tiling == 3 else "
                        "192 if tiling == 4 else 64 if tiling == 7 else 64 if tiling == 9 else 32 "
                        "if tiling == 10 else 256 if tiling == 11 else 64 if tiling == 13 else 128"
                    ),
                    "turns": (
                        "1 if tiling == 3 else 1 if tiling == 5 else 1 if tiling == 8 else 1 if "
                        "tiling == 9 else 1 if tiling == 10 else 1 if tiling == 13 else 0"
                    ),
                    "wanted_parts": (
                        "parts_11 if tiling == 11 else parts_12 if tiling == 12 else parts_13 if "
                        "tiling == 13 else 1"
                    ),
                    "part_depth": "ceil_divide(steps, wanted_parts) * tile_k",
                    "parts": "maximum(ceil_divide(depth, part_depth), 1)",
                    "producers": (
                        "2 if computes or not is_boxed and tile_m * dots * tile_n <= 128 * 64 else "
                        "1"
                    ),
                    "down": "ceil_divide(m.count, tile_m)",
                    "across": "ceil_divide(n.count, tile_n)",
                    "shares_right": (
                        "not right_clocks and n.count > tile_n - 16 and down > 1 and "
                        "ceil_divide(parts * batch.count * round_up(down, 2) * across, "
                        "multiprocessors // 2 * 2) == ceil_divide(parts * batch.count * down * "
                        "across, multiprocessors // 2 * 2)"
                    ),
                    "shares_left": (
                        "not left_clocks and tile_m > 64 and m.count > tile_m - 16 and across > 1 "
                        "and ceil_divide(parts * batch.count * round_up(across, 2) * down, "
                        "multiprocessors // 2 * 2) == ceil_divide(parts * batch.count * across * "
                        "down, multiprocessors // 2 * 2)"
                    ),
                    "cluster_m": (
                        "2 if shares_right and not (shares_left and tile_m > dots * tile_n) else 1"
                    ),
                    "cluster_n": "2 if shares_left and cluster_m == 1 else 1",
                    "cluster": "cluster_m * cluster_n",
                    "cluster_tiles": (
                        "parts * batch.count * ceil_divide(down, cluster_m) * ceil_divide(across, "
                        "cluster_n)"
                    ),
                    "blocks": "minimum(cluster_tiles, multiprocessors // cluster) * cluster",
                    "band": "(512 if down == 1 else 2048) // (tile_m * cluster_m)",
                    "has_boxes": (
                        "has_pairs and result.is_plain and result.size <= 4 and not has_checks and "
                        "result.n.reach * result.size == 16 and not result.backwards and "
                        "result.n.flat and result.m.flat and not result.n.picks and not "
                        "result.m.picks and (result.m.step > 0 or m.count == 1) and n.count * "
                        "result.size % 16 == 0"
                    ),
                    "exit": "3 if parts > 1 else 0 if has_boxes else 1 if has_pairs else 2",
                    "stored_size": "result.size if exit == 0 else element",
                    "box_bytes": "128 if exit == 0 and not is_scaled else 64",
                    "box_columns": "gcd(tile_n, minimum(64, box_bytes // stored_size))",
                    "stage_bytes": "128 * (tile_m + dots * tile_n) + 4 * tile_m * is_scaled",
                    "outbox_bytes": "16 * round_up(16 * box_columns * stored_size, 1024)",
                    "other_bytes": "1024 + (outbox_bytes if exit == 0 else 0)",
                    "most_stages": "minimum((232448 - other_bytes) // stage_bytes, 12)",
                    "stages": "most_stages // producers * producers",
                },
                "runs": [
                    {
                        "kernel": "wgmma",
                        "arguments": (
                            "kg::hopper::Plan<{tile_m}, {tile_n}, {turns}, {cluster_m}, "
                            "{cluster_n}, {producers}, {stages}, {left_feed}, {right_feed}, "
                            "{left_vec}, {right_vec}, {bunch}, {exit}, {box_columns}>"
                        ),
                        "threads": "128 * (2 + producers)",
                        "shared": "stages * stage_bytes + other_bytes",
                        "integers": ["parts", "part_depth", "band"],
                        "maps": [
                            {
                                "source": "left",
                                "dims": [
                                    "(m.count if left_feed == 1 else depth)",
                                    "(depth if left_feed == 1 else m.count)",
                                    "matrices",
                                ],
                                "strides": [
                                    (
                                        "0 if left_feed > 1 else (left.k.step if left_feed == 1 "
                                        "else left.m.step)"
                                    ),
                                    "16 // element",
                                ],
                                "box": [
                                    "tile_k",
                                    (
                                        "(tile_k if left_feed == 1 else (minimum(tile_m, m.count) "
                                        "if cluster_n == 1 else tile_m)) // cluster_n"
                                    ),
                                    "1",
                                ],
                                "swizzle": "128",
                                "size": "element",
                                "offset": "-left.address",
                                "used": "left_feed <= 1",
                                "rounds": "element == 4",
                            },
                            {
                                "source": "right",
                                "dims": [
                                    "(n.count if right_feed == 1 else depth)",
                                    "(depth if right_feed == 1 else n.count)",
                                    "matrices",
                                ],
                                "strides": [
                                    (
                                        "0 if right_feed > 1 else (right.k.step if right_feed == 1 "
                                        "else right.n.step)"
                                    ),
                                    "16 // element",
                                ],
                                "box": [
                                    "tile_k",
                                    (
                                        "(tile_k if right_feed == 1 else (minimum(tile_n, n.count) "
                                        "if cluster_m == 1 else tile_n)) // cluster_m"
                                    ),
                                    "1",
                                ],
                                "swizzle": "128",
                                "size": "element",
                                "offset": "-right.address",
                                "used": "right_feed <= 1",
                                "rounds": "element == 4",
                            },
                            {
                                "source": "result",
                                "dims": ["n.count", "m.count", "matrices"],
                                "strides": [
                                    "result.m.step if exit == 0 else 0",
                                    "16 // stored_size",
                                ],
                                "box": ["box_columns", "16", "1"],
                                "swizzle": "box_columns * stored_size",
                                "size": "stored_size",
                                "offset": "-result.address",
                                "used": "exit == 0",
                            },
                        ],
                    },
                    {
                        "kernel": "merge",
                        "arguments": "{merge_vec}",
                        "blocks": "ceil_divide(batch.count * m.count * n.count, 128 * merge_vec)",
                        "threads": "128",
                        "integers": ["parts", "part_depth"],
                        "times": "parts > 1",
                        "let": {
                            "merge_vec": (
                                "4 if n.inner % 4 == 0 and batch.count * m.count * n.count >= 2**15"
                                " else 1"
                            ),
                        },
                    },
                ],
                "suits": (
                    "few > 16 and depth >= tile_k and (left_feed < 4 or dots * n.count > 64) and "
                    "(left_feed != 5 or left_vec > 1)"
                ),
                "scratch": (
                    "parts * dots * batch.count * m.count * n.count * result.given[0].size if parts"
                    " > 1 else 0"
                ),
                "listed": [
                    {
                        "let": {
                            "merge_vec": "1",
                            "tile_m": "128",
                            "tile_n": "(128 if adds_steps else 256) // 1",
                            "turns": "0",
                            "cluster_m": "2",
                            "wanted_parts": "1",
                            "parts": "1",
                            "cluster_n": "1",
                            "producers": "1",
                        },
                        "guard": (
                            "True and m.count > 64 and 2 * down * across * batch.count > "
                            "multiprocessors"
                        ),
                        "expects": {"left_feed": "0", "right_feed": "0", "exit": "0"},
                        "index_bits": 32,
                    },
                    {
                        "let": {
                            "merge_vec": "1",
                            "tile_m": "64",
                            "tile_n": "128",
                            "turns": "1",
                            "cluster_m": "1",
                            "wanted_parts": "1",
                            "parts": "1",
                            "cluster_n": "1",
                            "producers": "1",
                        },
                        "guard": "True and True",
                        "expects": {"left_feed": "0", "right_feed": "0", "exit": "0"},
                        "index_bits": 32,
                    },
                    {
                        "let": {
                            "merge_vec": "1",
                            "tile_m": "128",
                            "tile_n": "(128 if adds_steps else 256) // 1",
                            "turns": "0",
                            "cluster_m": "2",
                            "wanted_parts": "1",
                            "parts": "1",
                            "cluster_n": "1",
                            "producers": "1",
                        },
                        "guard": (
                            "element == 2 and m.count > 64 and 2 * down * across * batch.count > "
                            "multiprocessors"
                        ),
                        "expects": {"left_feed": "0", "right_feed": "1", "exit": "0"},
                        "index_bits": 32,
                        "is_extra": True,
                    },
                    {
                        "let": {
                            "merge_vec": "1",
                            "tile_m": "64",
                            "tile_n": "128",
                            "turns": "1",
                            "cluster_m": "1",
                            "wanted_parts": "1",
                            "parts": "1",
                            "cluster_n": "1",
                            "producers": "1",
                        },
                        "guard": "element == 2 and True",
                        "expects": {"left_feed": "0", "right_feed": "1", "exit": "0"},
                        "index_bits": 32,
                        "is_extra": True,
                    },
                    {
                        "let": {
                            "merge_vec": "1",
                            "tile_m": "128",
                            "tile_n": "(128 if adds_steps else 256) // 1",
                            "turns": "0",
                            "cluster_m": "2",
                            "wanted_parts": "1",
                            "parts": "1",
                            "cluster_n": "1",
                            "producers": "1",
                        },
                        "guard": (
                            "element == 2 and m.count > 64 and 2 * down * across * batch.count > "
                            "multiprocessors"
                        ),
                        "expects": {"left_feed": "1", "right_feed": "0", "exit": "0"},
                        "index_bits": 32,
                        "is_extra": True,
                    },
                    {
                        "let": {
                            "merge_vec": "1",
                            "tile_m": "64",
                            "tile_n": "128",
                            "turns": "1",
                            "cluster_m": "1",
                            "wanted_parts": "1",
                            "parts": "1",
                            "cluster_n": "1",
                            "producers": "1",
                        },
                        "guard": "element == 2 and True",
                        "expects": {"left_feed": "1", "right_feed": "0", "exit": "0"},
                        "index_bits": 32,
                        "is_extra": True,
                    },
                    {
                        "let": {
                            "merge_vec": "1",
                            "tile_m": "128",
                            "tile_n": "(128 if adds_steps else 256) // 1",
                            "turns": "0",
                            "cluster_m": "2",
                            "wanted_parts": "1",
                            "parts": "1",
                            "cluster_n": "1",
                            "producers": "1",
                        },
                        "guard": (
                            "element == 2 and m.count > 64 and 2 * down * across * batch.count > "
                            "multiprocessors"
                        ),
                        "expects": {"left_feed": "1", "right_feed": "1", "exit": "0"},
                        "index_bits": 32,
                        "is_extra": True,
                    },
                    {
                        "let": {
                            "merge_vec": "1",
                            "tile_m": "64",
                            "tile_n": "128",
                            "turns": "1",
                            "cluster_m": "1",
                            "wanted_parts": "1",
                            "parts": "1",
                            "cluster_n": "1",
                            "producers": "1",
                        },
                        "guard": "element == 2 and True",
                        "expects": {"left_feed": "1", "right_feed": "1", "exit": "0"},
                        "index_bits": 32,
                        "is_extra": True,
                    },
                ],
                "example": {"m": 24, "n": 24, "k": 128},
                "reason": "producers bring tiles to shared memory, and wgmma multiplies them",
            },
            {
                "name": "thin",
                "guard": (
                    "(left.handed[0].size == 1 or (left.handed[0].dtype == f16 or "
                    "left.handed[0].dtype == bf16) or tf32 and (left.handed[0].dtype == f32)) and "
                    "(right.handed[0].size == 1 or (right.handed[0].dtype == f16 or "
                    "right.handed[0].dtype == bf16) or tf32 and (right.handed[0].dtype == f32)) and"
                    " narrow <= 16 and vec * element >= 8 and (block_depth == 0 or block_depth == "
                    "tile_k)"
                ),
                "let": {
                    "depth": "k.count",
                    "depth_inner": "k.inner",
                    "flops": "2 * dots * batch.count * m.count * n.count * depth",
                    "sum_size": "result.given[0].size",
                    "few": "minimum(m.count, n.count)",
                    "both_sizes": "left.handed[0].size + right.handed[0].size",
                    "element": (
                        "left.handed[0].size if left.handed[0].dtype == right.handed[0].dtype or "
                        "both_sizes == 2 and (left.handed[0].dtype == i8 or left.handed[0].dtype =="
                        " u8) == (right.handed[0].dtype == i8 or right.handed[0].dtype == u8) else "
                        "2 if both_sizes <= 3 else 4"
                    ),
                    "wide": "2 if dots == 2 or m.count <= n.count else 1",
                    "narrow": "m.count if wide == 2 else n.count",
                    "broad": "n.count if wide == 2 else m.count",
                    "vec": (
                        "gcd(maximum((right.k.reach if wide == 2 else left.k.reach), 1), "
                        "depth_inner)"
                    ),
                    "left_whole": (
                        "(left.is_plain and left.k.step == 1 and left.k.flat and left.m.flat and "
                        "left.batch.flat and gcd(gcd(gcd(left.m.step, left.batch.step), gcd(depth, "
                        "block_depth)) * left.size, left.address) % 16 == 0)"
                    ),
                    "right_whole": (
                        "(right.is_plain and right.k.step == 1 and right.k.flat and right.n.flat "
                        "and right.batch.flat and gcd(gcd(gcd(right.n.step, right.batch.step), "
                        "gcd(depth, block_depth)) * right.size, right.address) % 16 == 0)"
                    ),
                    "bunches": "1 if narrow <= 8 else 2",
                    "items": (
                        "clamp(block_depth // (4 * vec), 1, 4) if block_depth else 4 // dots if vec"
                        " * element <= 16 else maximum(2 // (dots * bunches), 1)"
                    ),
                    "tile_k": "4 * vec * items",
                    "tiles": "batch.count * ceil_divide(broad, 16)",
                    "warps": (
                        "4 if depth < 8 * tile_k or vec * element > 16 and tiles > 4 * "
                        "multiprocessors else 8"
                    ),
                    "threads": "32 * warps",
                    "wanted_parts": (
                        "clamp(minimum((1) * multiprocessors // tiles, depth // (2 * warps * "
                        "tile_k)), 1, 128)"
                    ),
                    "part_depth": (
                        "round_up(ceil_divide(depth, wanted_parts), block_depth or tile_k)"
                    ),
                    "parts": "maximum(ceil_divide(depth, part_depth), 1)",
                    "blocks": "tiles * parts",
                    "is_even": "gcd(depth, part_depth) % tile_k == 0",
                },
                "runs": [
                    {
                        "kernel": "thin",
                        "arguments": (
                            "{wide}, {bunches}, {warps}, {vec}, {items}, {is_even}, {left_whole}, "
                            "{right_whole}"
                        ),
                        "shared": "warps * dots * 8 * bunches * 20 * sum_size",
                        "integers": ["parts", "part_depth"],
                    },
                    {
                        "kernel": "merge",
                        "arguments": "{merge_vec}",
                        "blocks": "ceil_divide(batch.count * m.count * n.count, 128 * merge_vec)",
                        "threads": "128",
                        "integers": ["parts", "part_depth"],
                        "times": "parts > 1",
                        "let": {
                            "merge_vec": (
                                "4 if n.inner % 4 == 0 and batch.count * m.count * n.count >= 2**15"
                                " else 1"
                            ),
                        },
                    },
                ],
                "suits": (
                    "broad >= 16 and depth >= 128 and (narrow > 1 or element < 2 or block_depth > 0"
                    " or not left_whole or not right_whole or left.size != right.size)"
                ),
                "scratch": (
                    "parts * dots * batch.count * m.count * n.count * result.given[0].size if parts"
                    " > 1 else 0"
                ),
                "listed": [
                    {
                        "let": {"merge_vec": "1", "bunches": "2", "warps": "8", "is_even": "0"},
                        "expects": {
                            "wide": "2",
                            "vec": "16 // element",
                            "left_whole": "1",
                            "right_whole": "1",
                        },
                        "ranks": {"batch": 1, "m": 1, "n": 1, "k": 1},
                        "index_bits": 32,
                    },
                ],
                "example": {"m": 3, "n": 16, "k": 128},
                "reason": (
                    "one side has few rows, so the other goes from memory straight to tensor cores"
                ),
            },
            {
                "name": "direct",
                "guard": "True",
                "let": {
                    "depth": "k.count",
                    "depth_inner": "k.inner",
                    "flops": "2 * dots * batch.count * m.count * n.count * depth",
                    "sum_size": "result.given[0].size",
                    "few": "minimum(m.count, n.count)",
                    "many": "maximum(m.count, n.count)",
                    "wide": "2 if m.count <= n.count else 1",
                    "along": (
                        "0 if (right.batch.step if wide == 2 else left.batch.step) == 1 else 3 if "
                        "((abs(right.k.step) == 1 or not right.n.varies and (abs(right.n.step) == 0"
                        " or abs(right.k.step) <= abs(right.n.step))) if wide == 2 else "
                        "(abs(left.k.step) == 1 or not left.m.varies and (abs(left.m.step) == 0 or "
                        "abs(left.k.step) <= abs(left.m.step)))) else wide"
                    ),
                    "vec": (
                        "minimum(((gcd(right.batch.reach if right.batch.reach > 0 else 4, "
                        "batch.inner) if along == 0 else gcd(right.k.reach if right.k.reach > 0 "
                        "else 4, depth_inner) if along == 3 else gcd(right.n.reach if right.n.reach"
                        " > 0 else 8, n.inner)) if wide == 2 else (gcd(left.batch.reach if "
                        "left.batch.reach > 0 else 4, batch.inner) if along == 0 else "
                        "gcd(left.k.reach if left.k.reach > 0 else 4, depth_inner) if along == 3 "
                        "else gcd(left.m.reach if left.m.reach > 0 else 8, m.inner))), 16)"
                    ),
                    "fastest": "wide if along == 3 else along",
                    "narrow_runs": "1 if few == 1 else 2 if few == 2 or dots * vec > 8 else 4",
                    "wide_runs": (
                        "1 if many < 4 else (2 if depth < 64 and dots * narrow_runs == 1 else 1) if"
                        " along == wide else 1 if along == 0 and narrow_runs > 1 else 2 if along =="
                        " 3 and few == 1 else 4 // dots"
                    ),
                    "rows": "narrow_runs if wide == 2 else wide_runs",
                    "columns": "wide_runs if wide == 2 else narrow_runs",
                    "cells": (
                        "batch.count // (vec if along == 0 else 1) * ceil_divide(few, narrow_runs) "
                        "* ceil_divide(many, wide_runs * (vec if along == wide else 1))"
                    ),
                    "k_vec": "vec if along == 3 else 1",
                    "items": "1 if depth < 64 * k_vec else 8 // (dots * wide_runs)",
                    "team": (
                        "clamp(power_of_two(depth // (2 * items * vec)), 1, 256) if along == 3 else"
                        " 16 if depth >= 128 and cells < 512 * multiprocessors else 1"
                    ),
                    "threads": "256",
                    "tiles": "ceil_divide(cells * team, threads)",
                    "tile_k": "team * items * k_vec",
                    "wanted_parts": (
                        "clamp(minimum((4) * multiprocessors // tiles, depth // (2 * tile_k)), 1, "
                        "128)"
                    ),
                    "part_depth": (
                        "round_up(ceil_divide(depth, wanted_parts), block_depth or tile_k)"
                    ),
                    "parts": "maximum(ceil_divide(depth, part_depth), 1)",
                    "blocks": "tiles * parts",
                },
                "runs": [
                    {
                        "kernel": "direct",
                        "arguments": (
                            "{along}, {vec}, {fastest}, {rows}, {columns}, {team}, {items}, "
                            "{threads}"
                        ),
                        "shared": (
                            "dots * rows * columns * (vec // k_vec) * threads * sum_size if team > "
                            "1 else 0"
                        ),
                        "integers": ["parts", "part_depth"],
                    },
                    {
                        "kernel": "merge",
                        "arguments": "{merge_vec}",
                        "blocks": "ceil_divide(batch.count * m.count * n.count, 128 * merge_vec)",
                        "threads": "128",
                        "integers": ["parts", "part_depth"],
                        "times": "parts > 1",
                        "let": {
                            "merge_vec": (
                                "4 if n.inner % 4 == 0 and batch.count * m.count * n.count >= 2**15"
                                " else 1"
                            ),
                        },
                    },
                ],
                "suits": "few <= 4 or m.count * n.count <= (256 if depth <= 64 else 64)",
                "scratch": (
                    "parts * dots * batch.count * m.count * n.count * result.given[0].size if parts"
                    " > 1 else 0"
                ),
                "example": {"m": 1, "n": 9, "k": 20},
                "reason": (
                    "there is too little to reuse for tiles, so threads read straight from memory"
                ),
            },
            {
                "name": "mma",
                "guard": (
                    "(left.handed[0].size == 1 or (left.handed[0].dtype == f16 or "
                    "left.handed[0].dtype == bf16) or tf32 and (left.handed[0].dtype == f32)) and "
                    "(right.handed[0].size == 1 or (right.handed[0].dtype == f16 or "
                    "right.handed[0].dtype == bf16) or tf32 and (right.handed[0].dtype == f32))"
                ),
                "let": {
                    "depth": "k.count",
                    "depth_inner": "k.inner",
                    "flops": "2 * dots * batch.count * m.count * n.count * depth",
                    "sum_size": "result.given[0].size",
                    "few": "minimum(m.count, n.count)",
                    "both_sizes": "left.handed[0].size + right.handed[0].size",
                    "element": (
                        "left.handed[0].size if left.handed[0].dtype == right.handed[0].dtype or "
                        "both_sizes == 2 and (left.handed[0].dtype == i8 or left.handed[0].dtype =="
                        " u8) == (right.handed[0].dtype == i8 or right.handed[0].dtype == u8) else "
                        "2 if both_sizes <= 3 else 4"
                    ),
                    "left_dense": (
                        "(left.is_plain and left.k.step == 1 and left.k.flat and left.m.flat and "
                        "left.batch.flat and gcd(gcd(gcd(left.m.step, left.batch.step), gcd(depth, "
                        "block_depth)) * left.size, left.address) % 16 == 0) and left.size == "
                        "element"
                    ),
                    "left_along": (
                        "3 if left_dense or (abs(left.k.step) == 1 or not left.m.varies and "
                        "(abs(left.m.step) == 0 or abs(left.k.step) <= abs(left.m.step))) else 1"
                    ),
                    "left_vec": (
                        "minimum(16, 16 // element if left_dense else gcd(gcd(left.k.reach if "
                        "left.k.reach > 0 else 4, depth_inner), block_depth) if left_along == 3 "
                        "else gcd(left.m.reach if left.m.reach > 0 else 4, m.inner))"
                    ),
                    "left_whole": (
                        "left.is_move and left.size == element and left_vec * element >= 4 and "
                        "(left_vec == 1 or ((left.k.reach >= left_vec or (left.is_plain and "
                        "left.k.step == 1 and left.k.flat and left.m.flat and left.batch.flat and "
                        "gcd(gcd(gcd(left.m.step, left.batch.step), gcd(depth, block_depth)) * "
                        "left.size, left.address) % 16 == 0)) if left_along == 3 else (left.m.reach"
                        " >= left_vec)))"
                    ),
                    "right_dense": (
                        "(right.is_plain and right.k.step == 1 and right.k.flat and right.n.flat "
                        "and right.batch.flat and gcd(gcd(gcd(right.n.step, right.batch.step), "
                        "gcd(depth, block_depth)) * right.size, right.address) % 16 == 0) and "
                        "right.size == element"
                    ),
                    "right_along": (
                        "3 if right_dense or (abs(right.k.step) == 1 or not right.n.varies and "
                        "(abs(right.n.step) == 0 or abs(right.k.step) <= abs(right.n.step))) else 2"
                    ),
                    "right_vec": (
                        "minimum(16, 16 // element if right_dense else gcd(gcd(right.k.reach if "
                        "right.k.reach > 0 else 4, depth_inner), block_depth) if right_along == 3 "
                        "else gcd(right.n.reach if right.n.reach > 0 else 4, n.inner))"
                    ),
                    "right_whole": (
                        "right.is_move and right.size == element and right_vec * element >= 4 and "
                        "(right_vec == 1 or ((right.k.reach >= right_vec or (right.is_plain and "
                        "right.k.step == 1 and right.k.flat and right.n.flat and right.batch.flat "
                        "and gcd(gcd(gcd(right.n.step, right.batch.step), gcd(depth, block_depth)) "
                        "* right.size, right.address) % 16 == 0)) if right_along == 3 else "
                        "(right.n.reach >= right_vec)))"
                    ),
                    "is_smooth": "left_vec * element >= 16 and right_vec * element >= 16",
                    "is_copied": "left_whole and right_whole and is_smooth",
                    "large": (
                        "2 * batch.count * ceil_divide(m.count, 128) * ceil_divide(n.count, 128) >="
                        " multiprocessors"
                    ),
                    "is_single": "dots == 1 and block_depth == 0",
                    "is_long": "large and is_single and left_whole != right_whole",
                    "is_tall": "is_long and left_whole and (m.count % 256 == 0 or m.count > 1024)",
                    "is_wide": "is_long and right_whole and (n.count % 256 == 0 or n.count > 1024)",
                    "tile_m": (
                        "16 if m.count <= 16 else 256 if is_tall else 128 if large and m.count > 64"
                        " and not is_wide else 64"
                    ),
                    "tile_n": (
                        "16 if n.count <= 16 and tile_m > 16 else 256 if is_wide and tile_m == 64 "
                        "else 128 if large and is_single and n.count > 64 and tile_m < 256 else 64"
                    ),
                    "tile_k": "(128 if is_smooth and tile_m + tile_n < 256 else 64) // element",
                    "down": "1 if tile_m == 16 else 4 if tile_m > tile_n else 2",
                    "across": (
                        "1 if tile_n == 16 or tile_m == 256 else 4 if tile_m == 16 or tile_n >= 128"
                        " and not is_copied else 2"
                    ),
                    "stages": "4 if (tile_m + dots * tile_n) * tile_k * element <= 2**14 else 3",
                    "threads": "32 * down * across",
                    "resident": "2",
                    "tiles": (
                        "batch.count * ceil_divide(m.count, tile_m) * ceil_divide(n.count, tile_n)"
                    ),
                    "wanted_parts": (
                        "clamp(minimum((2) * multiprocessors // tiles, depth // (4 * tile_k)), 1, "
                        "128)"
                    ),
                    "part_depth": (
                        "round_up(ceil_divide(depth, wanted_parts), block_depth or tile_k)"
                    ),
                    "parts": "maximum(ceil_divide(depth, part_depth), 1)",
                    "blocks": "tiles * parts",
                    "result_along": (
                        "1 if parts == 1 and abs(result.m.step) == 1 != result.n.step else 2"
                    ),
                    "result_vec": (
                        "1 if parts > 1 else gcd(maximum(result.m.reach, 1), m.inner) if "
                        "result_along == 1 else gcd(maximum(result.n.reach, 1), n.inner)"
                    ),
                },
                "runs": [
                    {
                        "kernel": "mma",
                        "arguments": (
                            "{tile_m}, {tile_n}, {tile_k}, {down}, {across}, {stages}, {resident}, "
                            "kg::product::Runs<{left_along}, {left_vec}, {left_whole}>, "
                            "kg::product::Runs<{right_along}, {right_vec}, {right_whole}>, "
                            "kg::product::Runs<{result_along}, {result_vec}>"
                        ),
                        "shared": (
                            "maximum(stages * (tile_m + dots * tile_n) * tile_k * element, dots * "
                            "sum_size * maximum(tile_m * (tile_n + 8), tile_n * (tile_m + 4)))"
                        ),
                        "integers": ["parts", "part_depth", "block_depth"],
                    },
                    {
                        "kernel": "merge",
                        "arguments": "{merge_vec}",
                        "blocks": "ceil_divide(batch.count * m.count * n.count, 128 * merge_vec)",
                        "threads": "128",
                        "integers": ["parts", "part_depth"],
                        "times": "parts > 1",
                        "let": {
                            "merge_vec": (
                                "4 if n.inner % 4 == 0 and batch.count * m.count * n.count >= 2**15"
                                " else 1"
                            ),
                        },
                    },
                ],
                "scratch": (
                    "parts * dots * batch.count * m.count * n.count * result.given[0].size if parts"
                    " > 1 else 0"
                ),
                "listed": [
                    {
                        "let": {
                            "merge_vec": "1",
                            "result_along": "2",
                            "result_vec": "4",
                            "tile_m": "128",
                            "tile_n": "128",
                        },
                        "guard": "n.count % 4 == 0 and m.count > 64 and n.count > 64",
                        "expects": {
                            "left_along": "3",
                            "left_vec": "16 // element",
                            "left_whole": "1",
                            "right_along": "3",
                            "right_vec": "16 // element",
                            "right_whole": "1",
                        },
                        "ranks": {"batch": 1, "m": 1, "n": 1, "k": 1},
                        "index_bits": 32,
                    },
                    {
                        "let": {
                            "merge_vec": "1",
                            "result_along": "2",
                            "result_vec": "1",
                            "tile_m": "64",
                            "tile_n": "64",
                            "left_along": "3",
                            "left_vec": "1",
                            "left_whole": "0",
                            "right_along": "3",
                            "right_vec": "1",
                            "right_whole": "0",
                        },
                    },
                ],
                "example": {"m": 17, "n": 17, "k": 24},
                "reason": "tensor cores take tiles from shared memory, by mma.sync",
            },
        ],
        "products2": [
            {"like": ["products", 0], "let": {"finish_weight": "20"}},
            {"like": ["products", 1], "let": {}},
            {"like": ["products", 2], "let": {}},
            {"like": ["products", 3], "let": {}},
        ],
    },
    "tuned": [
        {
            "arch": "cpu",
            "call": "1d961c3fbcb4da67",
            "choices": [{"stage": 0, "way": "wgmma", "let": {"tiling": 9}, "holds": "(allows_9)"}],
        },
    ],
}
_op = binding.load(__file__, _MANIFEST, has_backward=True)


def scaled_gate(
    x: binding.Array,
    weight: binding.Array,
    bias: binding.Array | None = None,
    scale: float = 1.0,
    *,
    out: tuple[binding.Array, binding.Array] | None = None,
) -> tuple[binding.Array, binding.Array]:
    """A product with an optional bias, through SiLU, and the mean of each of its rows.

    Args:
        x: T[m, k]
        weight: T[n, k]
        bias: T[n], optional
        scale: float

    Returns:
        y: T[m, n]
        centre: f32[m]

    Types:
        T: bf16
    """
    return _op(x, weight, bias, scale, out=out)
