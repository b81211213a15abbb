# kgen:99014674a7f8a987 (a checksum: kgen build will not overwrite edits without --force)
"""Calls the kernels in the .cu file beside this one, compiling each when it is first needed."""

from __future__ import annotations

from kgen import binding

# What a call checks, and how it chooses a kernel.
_MANIFEST = {
    "format": 2,
    "name": "rfft",
    "dtypes": {"T": ["f16", "bf16", "f32", "f64"], "C": ["c64", "c128"]},
    "tensors": [
        {"name": "x", "role": "input", "dtype": "T", "dims": [["..."], ["t"]]},
        {"name": "y", "role": "output", "dtype": "C", "dims": [["..."], ["f"]]},
    ],
    "forms": [
        {
            "dtypes": {"T": ["f16", "bf16", "f32", "f64"], "C": ["c64", "c128"]},
            "stages": [
                {
                    "prefix": "rfft",
                    "arguments": "{T}, {C}",
                    "axes": ["...", "s", "f"],
                    "tensors": ["x", "y"],
                    "loaded": ["x"],
                    "written": ["y"],
                    "table": "transforms",
                    "settings": {},
                    "values": [["size(t)", "i64"]],
                    "positions": ["s"],
                    "views": {"x": {"buffer": "x", "indexed": ["t"], "depends": ["s"]}},
                    "magnitudes": ["size(s)", "size(t)"],
                    "groups": [
                        {"name": "batch", "axes": ["..."]},
                        {"name": "source", "axes": ["s"], "is_ordered": True},
                        {"name": "target", "axes": ["f"], "is_ordered": True},
                    ],
                    "ports": [
                        {
                            "name": "input",
                            "groups": ["batch", "source"],
                            "tensors": ["x"],
                            "handed": [["real", "T"]],
                        },
                        {
                            "name": "result",
                            "groups": ["batch", "target"],
                            "tensors": ["y"],
                            "stored": "y",
                            "given": [["complex", "T"]],
                        },
                    ],
                    "bundle": "rfft_backward_ports",
                },
            ],
            "constants": {"norm": "backward"},
            "sizes": [
                ["t", "dim(x, -1)"],
                ["s", "n if n != 0 else size(t)"],
                ["f", "size(s) // 2 + 1"],
            ],
            "conditions": ["n >= 1 or (n == 0 and size(t) >= 1)", "size(s) >= 1"],
        },
        {
            "dtypes": {"T": ["f16", "bf16", "f32", "f64"], "C": ["c64", "c128"]},
            "stages": [
                {
                    "prefix": "rfft",
                    "arguments": "{T}, {C}",
                    "axes": ["...", "s", "f"],
                    "tensors": ["x", "y"],
                    "loaded": ["x"],
                    "written": ["y"],
                    "table": "transforms",
                    "settings": {},
                    "values": [["size(t)", "i64"], ["size(s)", "i64"]],
                    "positions": ["s"],
                    "views": {"x": {"buffer": "x", "indexed": ["t"], "depends": ["s"]}},
                    "magnitudes": ["size(s)", "size(t)"],
                    "groups": [
                        {"name": "batch", "axes": ["..."]},
                        {"name": "source", "axes": ["s"], "is_ordered": True},
                        {"name": "target", "axes": ["f"], "is_ordered": True},
                    ],
                    "ports": [
                        {
                            "name": "input",
                            "groups": ["batch", "source"],
                            "tensors": ["x"],
                            "handed": [["real", "T"]],
                        },
                        {
                            "name": "result",
                            "groups": ["batch", "target"],
                            "tensors": ["y"],
                            "stored": "y",
                            "given": [["complex", "T"]],
                        },
                    ],
                    "bundle": "rfft_ortho_ports",
                },
            ],
            "constants": {"norm": "ortho"},
            "sizes": [
                ["t", "dim(x, -1)"],
                ["s", "n if n != 0 else size(t)"],
                ["f", "size(s) // 2 + 1"],
            ],
            "conditions": ["n >= 1 or (n == 0 and size(t) >= 1)", "size(s) >= 1"],
        },
        {
            "dtypes": {"T": ["f16", "bf16", "f32", "f64"], "C": ["c64", "c128"]},
            "stages": [
                {
                    "prefix": "rfft",
                    "arguments": "{T}, {C}",
                    "axes": ["...", "s", "f"],
                    "tensors": ["x", "y"],
                    "loaded": ["x"],
                    "written": ["y"],
                    "table": "transforms",
                    "settings": {},
                    "values": [["size(t)", "i64"], ["size(s)", "i64"]],
                    "positions": ["s"],
                    "views": {"x": {"buffer": "x", "indexed": ["t"], "depends": ["s"]}},
                    "magnitudes": ["size(s)", "size(t)"],
                    "groups": [
                        {"name": "batch", "axes": ["..."]},
                        {"name": "source", "axes": ["s"], "is_ordered": True},
                        {"name": "target", "axes": ["f"], "is_ordered": True},
                    ],
                    "ports": [
                        {
                            "name": "input",
                            "groups": ["batch", "source"],
                            "tensors": ["x"],
                            "handed": [["real", "T"]],
                        },
                        {
                            "name": "result",
                            "groups": ["batch", "target"],
                            "tensors": ["y"],
                            "stored": "y",
                            "given": [["complex", "T"]],
                        },
                    ],
                    "bundle": "rfft_forward_ports",
                },
            ],
            "constants": {"norm": "forward"},
            "sizes": [
                ["t", "dim(x, -1)"],
                ["s", "n if n != 0 else size(t)"],
                ["f", "size(s) // 2 + 1"],
            ],
            "conditions": ["n >= 1 or (n == 0 and size(t) >= 1)", "size(s) >= 1"],
        },
    ],
    "tables": {},
    "scalars": [{"name": "n", "type": "int", "default": 0}],
    "constants": [{"name": "norm", "type": "word", "default": "backward"}],
    "methods": {
        "transforms": [
            {
                "name": "registers",
                "guard": "padded * bytes <= 128 << 10 and shared <= shared_limit",
                "let": {
                    "n": "source.count",
                    "bytes": "result.given[0].size",
                    "packed": "n % 2 == 0",
                    "points": "n // 2 if packed else n",
                    "chirped": "largest_prime_factor(points) > 13 or points >= 1 << 31",
                    "padded": "power_of_two(2 * points - 1) if chirped else points",
                    "flops": "5 * batch.count * points * bit_length(points - 1)",
                    "length": "minimum(padded, 1 << 15)",
                    "sides": (
                        "(abs(input.batch.step) != 0 and abs(input.batch.step) < "
                        "abs(input.source.step)) + 2 * (abs(result.batch.step) != 0 and "
                        "abs(result.batch.step) < abs(result.target.step))"
                    ),
                    "widest": "256 // bytes",
                    "is_large": "length > 4096 or sides != 0 and length * bytes > 8192",
                    "larger": "length // largest_divisor(length, floor(sqrt(length)))",
                    "usual": "widest if is_large else 8 if length == 512 else 16",
                    "most_radix": "larger if larger <= widest else usual",
                    "radix_0": "largest_divisor(length, most_radix)",
                    "radix_1": "largest_divisor(length // radix_0, most_radix)",
                    "radix_2": "largest_divisor(length // radix_0 // radix_1, most_radix)",
                    "radix_3": (
                        "largest_divisor(length // radix_0 // radix_1 // radix_2, most_radix)"
                    ),
                    "radix_4": (
                        "largest_divisor(length // radix_0 // radix_1 // radix_2 // radix_3, "
                        "most_radix)"
                    ),
                    "radix_5": (
                        "largest_divisor(length // radix_0 // radix_1 // radix_2 // radix_3 // "
                        "radix_4, most_radix)"
                    ),
                    "team": (
                        "minimum(length // (radix_1 if 3 * radix_1 > 2 * radix_0 else radix_0), "
                        "512)"
                    ),
                    "pitch": "length + length // radix_0 + 1",
                    "wanted": (
                        "maximum(power_of_two(ceil_divide(128, team)), 128 // bytes if sides else "
                        "1)"
                    ),
                    "most_shared": "minimum(144 << 10 if is_large else 72 << 10, shared_limit)",
                    "room": "minimum(512 // team, most_shared // (pitch * bytes))",
                    "rows": "minimum(wanted, power_of_two(room // 2 + 1))",
                    "threads": "rows * team",
                    "resident": "clamp((768 if radix_0 * bytes <= 128 else 512) // threads, 1, 16)",
                    "shared": "rows * pitch * bytes",
                    "blocks": "ceil_divide(batch.count, rows)",
                    "own_length": "0 if chirped else length",
                },
                "runs": [
                    {
                        "kernel": "filter",
                        "arguments": (
                            "kg::fft::Known<{rows}, {team}, {resident}, {sides}, {radix_0}, "
                            "{radix_1}, {radix_2}, {radix_3}, {radix_4}, {radix_5}>"
                        ),
                        "blocks": "1",
                        "shared": "shared",
                        "integers": ["length", "rows", "sides"],
                        "times": "chirped",
                    },
                    {
                        "kernel": "whole",
                        "arguments": (
                            "kg::fft::Known<{rows}, {team}, {resident}, {sides}, {radix_0}, "
                            "{radix_1}, {radix_2}, {radix_3}, {radix_4}, {radix_5}>, {packed}, "
                            "{chirped}, {own_length}"
                        ),
                        "shared": "shared",
                        "integers": ["length", "rows", "sides"],
                    },
                ],
                "suits": "batch.count * n >= 1 << 15",
                "scratch": "padded * bytes if chirped else 0",
                "vectors": ["source", "target"],
                "example": {"batch": 256, "source": 128},
                "reason": "a row fits a block, and its length is compiled in",
            },
            {
                "name": "shared",
                "guard": "padded * bytes <= 128 << 10 and shared <= shared_limit",
                "let": {
                    "n": "source.count",
                    "bytes": "result.given[0].size",
                    "packed": "n % 2 == 0",
                    "points": "n // 2 if packed else n",
                    "chirped": "largest_prime_factor(points) > 7 or points >= 1 << 31",
                    "padded": "power_of_two(2 * points - 1) if chirped else points",
                    "flops": "5 * batch.count * points * bit_length(points - 1)",
                    "length": "minimum(padded, 1 << 15)",
                    "sides": (
                        "(abs(input.batch.step) != 0 and abs(input.batch.step) < "
                        "abs(input.source.step)) + 2 * (abs(result.batch.step) != 0 and "
                        "abs(result.batch.step) < abs(result.target.step))"
                    ),
                    "rows": (
                        "clamp((8192 if sides == 0 else 16384) // (length * bytes), 1, batch.count)"
                    ),
                    "threads": "clamp(power_of_two(rows * length // 8), 32, 512)",
                    "shared": "2 * rows * (length + 1) * bytes",
                    "blocks": "ceil_divide(batch.count, rows)",
                    "own_length": "0 if chirped else length",
                },
                "runs": [
                    {
                        "kernel": "filter",
                        "arguments": "kg::fft::AnyLength",
                        "blocks": "1",
                        "shared": "shared",
                        "integers": ["length", "rows", "sides"],
                        "times": "chirped",
                    },
                    {
                        "kernel": "whole",
                        "arguments": "kg::fft::AnyLength, kg::fft::either, kg::fft::either, 0",
                        "shared": "shared",
                        "integers": ["length", "rows", "sides"],
                    },
                ],
                "scratch": "padded * bytes if chirped else 0",
                "vectors": ["none"],
                "listed": [{"ranks": {"batch": 2, "source": 1, "target": 1}, "index_bits": 32}, {}],
                "example": {"batch": 3, "source": 12},
                "reason": (
                    "a row fits a block, and there is too little work to compile its length in"
                ),
            },
            {
                "name": "passes",
                "guard": "True",
                "let": {
                    "n": "source.count",
                    "bytes": "result.given[0].size",
                    "packed": "n % 2 == 0",
                    "points": "n // 2 if packed else n",
                    "chirped": "largest_prime_factor(points) > 13 or points >= 1 << 31",
                    "padded": "power_of_two(2 * points - 1) if chirped else points",
                    "flops": "5 * batch.count * points * bit_length(points - 1)",
                    "halved": (
                        "padded // largest_divisor(padded, 1 << (bit_length(padded) - 1) // 2)"
                    ),
                    "most_factor": "halved if halved * bytes <= 16384 else 256",
                    "factor_0": "largest_divisor(padded, most_factor)",
                    "factor_1": "largest_divisor(padded // factor_0, most_factor)",
                    "factor_2": "largest_divisor(padded // factor_0 // factor_1, most_factor)",
                    "factor_3": (
                        "largest_divisor(padded // factor_0 // factor_1 // factor_2, most_factor)"
                    ),
                    "factor_4": (
                        "largest_divisor(padded // factor_0 // factor_1 // factor_2 // factor_3, "
                        "most_factor)"
                    ),
                    "factor_5": (
                        "largest_divisor(padded // factor_0 // factor_1 // factor_2 // factor_3 // "
                        "factor_4, most_factor)"
                    ),
                    "steps": (
                        "1 + (factor_1 > 1) + (factor_2 > 1) + (factor_3 > 1) + (factor_4 > 1) + "
                        "(factor_5 > 1)"
                    ),
                    "turns": "steps * (1 + chirped)",
                    "splits": "packed",
                    "elements": "(batch.count + chirped) * padded",
                    "index_bits": (
                        "64 if 4 * (batch.count + 1) * maximum(source.count, target.count) >= 1 << "
                        "30 else index_bits"
                    ),
                },
                "runs": [
                    {
                        "kernel": "pass",
                        "arguments": (
                            "kg::fft::Known<{rows}, {team}, {resident}, {sides}, {radix_0}, "
                            "{radix_1}, {radix_2}, {radix_3}, {radix_4}, {radix_5}>, {packed}, "
                            "{chirped}, {reads}, {is_final}"
                        ),
                        "shared": "shared",
                        "integers": [
                            "length",
                            "rows",
                            "sides",
                            "padded",
                            "done",
                            "all_rows",
                            "turn",
                            "reads",
                            "is_final",
                        ],
                        "times": "turns",
                        "let": {
                            "step": "turn % steps",
                            "length": (
                                "factor_0 if step == 0 else factor_1 if step == 1 else factor_2 if "
                                "step == 2 else factor_3 if step == 3 else factor_4 if step == 4 "
                                "else factor_5 if step == 5 else 1"
                            ),
                            "done": (
                                "(factor_0 if step > 0 else 1) * (factor_1 if step > 1 else 1) * "
                                "(factor_2 if step > 2 else 1) * (factor_3 if step > 3 else 1) * "
                                "(factor_4 if step > 4 else 1)"
                            ),
                            "all_rows": "batch.count + (chirped and turn < steps)",
                            "reads": "1 if step > 0 else 2 if turn > 0 else 0",
                            "is_final": "turn == turns - 1",
                            "sides": "3 if step > 0 else 1",
                            "widest": "256 // bytes",
                            "is_large": "length > 4096 or sides != 0 and length * bytes > 8192",
                            "larger": "length // largest_divisor(length, floor(sqrt(length)))",
                            "usual": "widest if is_large else 8 if length == 512 else 16",
                            "most_radix": "larger if larger <= widest else usual",
                            "radix_0": "largest_divisor(length, most_radix)",
                            "radix_1": "largest_divisor(length // radix_0, most_radix)",
                            "radix_2": "largest_divisor(length // radix_0 // radix_1, most_radix)",
                            "radix_3": (
                                "largest_divisor(length // radix_0 // radix_1 // radix_2, "
                                "most_radix)"
                            ),
                            "radix_4": (
                                "largest_divisor(length // radix_0 // radix_1 // radix_2 // "
                                "radix_3, most_radix)"
                            ),
                            "radix_5": (
                                "largest_divisor(length // radix_0 // radix_1 // radix_2 // radix_3"
                                " // radix_4, most_radix)"
                            ),
                            "team": (
                                "minimum(length // (radix_1 if 3 * radix_1 > 2 * radix_0 else "
                                "radix_0), 512)"
                            ),
                            "pitch": "length + length // radix_0 + 1",
                            "wanted": (
                                "maximum(power_of_two(ceil_divide(128, team)), 128 // bytes if "
                                "sides else 1)"
                            ),
                            "most_shared": (
                                "minimum(144 << 10 if is_large else 72 << 10, shared_limit)"
                            ),
                            "room": "minimum(512 // team, most_shared // (pitch * bytes))",
                            "rows": "minimum(wanted, power_of_two(room // 2 + 1))",
                            "threads": "rows * team",
                            "resident": (
                                "clamp((768 if radix_0 * bytes <= 128 else 512) // threads, 1, 16)"
                            ),
                            "shared": "rows * pitch * bytes",
                            "blocks": "ceil_divide(all_rows * (padded // length), rows)",
                        },
                    },
                    {
                        "kernel": "split",
                        "arguments": "",
                        "blocks": "ceil_divide(batch.count * (points // 2 + 1), 256)",
                        "threads": "256",
                        "integers": ["padded", "turns - 1"],
                        "times": "splits",
                    },
                ],
                "suits": "batch.count * n >= 1 << 15",
                "scratch": "minimum(turns - 1 + splits, 2) * elements * bytes",
                "vectors": ["source", "target"],
                "example": {"batch": 1, "source": 40000},
                "reason": (
                    "a row is too long for a block, so each factor of its length is a pass over "
                    "memory"
                ),
            },
            {
                "name": "any_passes",
                "guard": "True",
                "let": {
                    "n": "source.count",
                    "bytes": "result.given[0].size",
                    "packed": "n % 2 == 0",
                    "points": "n // 2 if packed else n",
                    "chirped": "largest_prime_factor(points) > 7 or points >= 1 << 31",
                    "padded": "power_of_two(2 * points - 1) if chirped else points",
                    "flops": "5 * batch.count * points * bit_length(points - 1)",
                    "halved": (
                        "padded // largest_divisor(padded, 1 << (bit_length(padded) - 1) // 2)"
                    ),
                    "most_factor": "halved if halved * bytes <= 16384 else 256",
                    "factor_0": "largest_divisor(padded, most_factor)",
                    "factor_1": "largest_divisor(padded // factor_0, most_factor)",
                    "factor_2": "largest_divisor(padded // factor_0 // factor_1, most_factor)",
                    "factor_3": (
                        "largest_divisor(padded // factor_0 // factor_1 // factor_2, most_factor)"
                    ),
                    "factor_4": (
                        "largest_divisor(padded // factor_0 // factor_1 // factor_2 // factor_3, "
                        "most_factor)"
                    ),
                    "factor_5": (
                        "largest_divisor(padded // factor_0 // factor_1 // factor_2 // factor_3 // "
                        "factor_4, most_factor)"
                    ),
                    "steps": (
                        "1 + (factor_1 > 1) + (factor_2 > 1) + (factor_3 > 1) + (factor_4 > 1) + "
                        "(factor_5 > 1)"
                    ),
                    "turns": "steps * (1 + chirped)",
                    "splits": "packed",
                    "elements": "(batch.count + chirped) * padded",
                    "index_bits": (
                        "64 if 4 * (batch.count + 1) * maximum(source.count, target.count) >= 1 << "
                        "30 else index_bits"
                    ),
                },
                "runs": [
                    {
                        "kernel": "pass",
                        "arguments": (
                            "kg::fft::AnyLength, kg::fft::either, kg::fft::either, kg::fft::either,"
                            " kg::fft::either"
                        ),
                        "shared": "shared",
                        "integers": [
                            "length",
                            "rows",
                            "sides",
                            "padded",
                            "done",
                            "all_rows",
                            "turn",
                            "reads",
                            "is_final",
                        ],
                        "times": "turns",
                        "let": {
                            "step": "turn % steps",
                            "length": (
                                "factor_0 if step == 0 else factor_1 if step == 1 else factor_2 if "
                                "step == 2 else factor_3 if step == 3 else factor_4 if step == 4 "
                                "else factor_5 if step == 5 else 1"
                            ),
                            "done": (
                                "(factor_0 if step > 0 else 1) * (factor_1 if step > 1 else 1) * "
                                "(factor_2 if step > 2 else 1) * (factor_3 if step > 3 else 1) * "
                                "(factor_4 if step > 4 else 1)"
                            ),
                            "all_rows": "batch.count + (chirped and turn < steps)",
                            "reads": "1 if step > 0 else 2 if turn > 0 else 0",
                            "is_final": "turn == turns - 1",
                            "sides": "3 if step > 0 else 1",
                            "rows": (
                                "clamp((8192 if sides == 0 else 16384) // (length * bytes), 1, "
                                "all_rows * (padded // length))"
                            ),
                            "threads": "clamp(power_of_two(rows * length // 8), 32, 512)",
                            "shared": "2 * rows * (length + 1) * bytes",
                            "blocks": "ceil_divide(all_rows * (padded // length), rows)",
                        },
                    },
                    {
                        "kernel": "split",
                        "arguments": "",
                        "blocks": "ceil_divide(batch.count * (points // 2 + 1), 256)",
                        "threads": "256",
                        "integers": ["padded", "turns - 1"],
                        "times": "splits",
                    },
                ],
                "scratch": "minimum(turns - 1 + splits, 2) * elements * bytes",
                "vectors": ["none"],
                "listed": [{"ranks": {"batch": 2, "source": 1, "target": 1}, "index_bits": 32}, {}],
                "example": {"batch": 1, "source": 8209},
                "reason": (
                    "a row is too long for a block, so each factor of its length is a pass over "
                    "memory"
                ),
            },
        ],
    },
}
_op = binding.load(__file__, _MANIFEST)


def rfft(
    x: binding.Array,
    n: int = 0,
    norm: str = "backward",
    *,
    out: binding.Array | None = None,
    dtype: binding.DType | None = None,
    axis: int | tuple[int, ...] | None = -1,
) -> binding.Array:
    """The Fourier transform of a real signal, up to half its sampling rate.

    Args:
        x: T[..., t]
        n: int
        norm: word, compiled in

    Returns:
        y: C[..., f]

    Types:
        T: f16, bf16, f32, f64
        C: c64, c128
    """
    return _op(x, n, norm, out=out, dtype=dtype, axis=axis)
