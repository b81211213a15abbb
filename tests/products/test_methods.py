"""Each method, on sizes around its tiles and on every layout."""

import numpy as np
from products.exact import cases, check, draw, matrices, op_named

LAYOUTS = ("k", "own", "neither", "shifted")
SPLIT = {"wanted_parts": 3}
LARGE = {"large": 1}


def product(a, b):
    return a.astype(float) @ b.astype(float).swapaxes(-1, -2)


@cases(
    "method, types, layouts, shape, let",
    [
        ("registers", "f32 f32", "k k", (2, 130, 132, 36), LARGE),
        ("registers", "f64 f32", "own neither", (1, 66, 13, 41), SPLIT),
        ("registers", "i64 i16", "shifted own", (2, 7, 132, 9), {}),
        ("mma", "bf16 bf16", "k own", (2, 130, 136, 200), LARGE),
        ("mma", "f16 f16", "own k", (1, 72, 9, 328), SPLIT),
        ("mma", "f16 i8", "shifted k", (1, 7, 67, 48), {}),
        ("mma", "u8 i8", "own own", (1, 80, 48, 131), {}),
        ("mma", "f16 bf16", "own own", (1, 24, 40, 33), {}),
        ("mma", "f8e5m2 f8e4m3", "k neither", (1, 17, 19, 36), {}),
        ("thin", "bf16 bf16", "neither k", (2, 5, 35, 648), {}),
        ("thin", "i8 f16", "k k", (1, 70, 16, 2064), SPLIT),
        ("direct", "f32 f32", "k k", (2, 3, 11, 1100), {}),
        ("direct", "f16 f16", "own k", (1, 72, 1, 700), SPLIT),
        ("direct", "i8 i8", "neither shifted", (70, 3, 3, 5), {}),
    ],
    [
        *(
            (method, types, f"{left} {right}", shape, let)
            for method, types, shape, let in [
                ("registers", "f32 f32", (2, 260, 132, 76), LARGE),
                ("mma", "bf16 bf16", (2, 264, 136, 456), LARGE),
                ("mma", "i8 u8", (2, 80, 144, 912), SPLIT),
                ("direct", "f32 f16", (3, 2, 264, 520), {}),
            ]
            for left, right in zip(LAYOUTS * 2, (*LAYOUTS, "own", "k", "k", "own"), strict=True)
        ),
        *(
            (method, types, "k k", (2, 13, 83, 1040), {})
            for method in ("mma", "thin")
            for types in ("f8e4m3 f8e4m3", "f8e4m3 f8e5m2", "f8e5m2 f8e5m2", "i8 i8", "u8 u8")
        ),
        ("mma", "bf16 i8", "k k", (1, 512, 70, 80), LARGE),
        ("mma", "f16 f16", "shifted own", (1, 70, 512, 80), LARGE),
        ("registers", "f64 i64", "k own", (1, 130, 132, 20), LARGE),
        ("mma", "i8 f8e4m3", "k own", (1, 33, 48, 64), {}),
        ("thin", "bf16 f16", "k k", (1, 9, 40, 256), {}),
        ("direct", "f64 f64", "k k", (1, 1, 1, 100_003), {}),
    ],
)
def test_sums_are_exact(backend, method, types, layouts, shape, let):
    rng, (count, m, n, k) = np.random.default_rng(0), shape
    sides = zip(types.split(), layouts.split(), (m, n), strict=True)
    a, b = (matrices(rng, dtype, layout, count, rows, k) for dtype, layout, rows in sides)
    values = check(op_named("mixed", backend), method, (a, b), product(a, b), let)
    assert values["parts"] > 1 or let is not SPLIT


METHODS = [("registers", "f32", 21), ("mma", "f16", 21), ("thin", "bf16", 9), ("direct", "f32", 2)]


@cases("method, dtype, m, let", [(*case, {}) for case in METHODS], [(*c, SPLIT) for c in METHODS])
def test_two_dots_share_an_operand(backend, method, dtype, m, let):
    rng = np.random.default_rng(1)
    a, b, c = (draw(rng, dtype, 2, rows, 328) for rows in (m, 70, 70))
    expected = product(a, b) - 1024 * product(a, c) + np.arange(m)[:, None]
    op = op_named("two_dots", backend)
    assert check(op, method, (a, b, c), expected, let)["dots"] == 2


@cases("method, dtype, m", METHODS)
def test_formulas_on_operands_count_for_nothing_past_the_end(backend, method, dtype, m):
    rng = np.random.default_rng(2)
    a, b = draw(rng, dtype, 1, m, 264), draw(rng, dtype, 1, 19, 264)
    b[0, 3, -1], a[0, :, -1] = np.inf, 1  # the last run is read again in place of those past it
    expected = product(a.astype(float) + 1, b.astype(float) - np.arange(264) % 3)
    check(op_named("shifted", backend), method, (a, b), expected)


@cases(
    "method, dtype, shape, let",
    [("mma", "f8e4m3", (20, 70, 3, 144), SPLIT), ("thin", "i8", (3, 20, 5, 128), {})],
    [
        ("mma", "i8", (130, 70, 5, 7), {}),
        ("mma", "bf16", (130, 200, 4, 128), LARGE),
        ("thin", "f8e4m3", (40, 11, 9, 128), SPLIT),
    ],
)
def test_each_block_of_k_has_its_own_scales(backend, method, dtype, shape, let):
    rng, (m, n, blocks, depth) = np.random.default_rng(3), shape
    a, b = draw(rng, dtype, m, blocks * depth), draw(rng, dtype, n, blocks * depth)
    p, q = draw(rng, "f32", m, blocks), draw(rng, "f32", n, blocks)
    expected = product(a.astype(float) * p.repeat(depth, 1), b.astype(float) * q.repeat(depth, 1))
    op = op_named("scaled", backend)
    assert check(op, method, (a, b, p, q), expected, let)["block_depth"] == depth


@cases("method, layout", [("mma", "own")], [("mma", "k"), ("mma", "shifted"), ("thin", "k")])
def test_tf32_rounds_to_nearest_and_only_on_request(backend, method, layout):
    rng = np.random.default_rng(4)
    a, b = (matrices(rng, "f32", layout, 1, rows, 44) for rows in (12, 20))
    a[np.abs(a) == 3] = 0
    rounded = a * (1 + 2**-10)
    a *= 1 + 3 * 2**-12
    op = op_named("mixed", backend)
    check(op, method, (a, b), product(rounded, b), precision="tf32")
    check(op, None, (a, b), product(a, b))
