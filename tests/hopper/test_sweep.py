"""Random products on every tiling, and the tilings that are chosen for an H100."""

from pathlib import Path

import numpy as np
import pytest
from products.exact import draw, matrices

import kgen
from kgen import api
from kgen.runtime import tuning
from kgen.runtime.arrays.view import Abstract
from kgen.runtime.backends import choose
from kgen.runtime.backends.base import H100
from kgen.schedule.hopper_tiles import TILINGS
from kgen.spec.library import Library

TYPES = [
    *[("f16", "f16"), ("bf16", "bf16")] * 3,
    ("bf16", "i8"),
    ("f16", "f8e4m3"),
    ("f8e5m2", "f8e4m3"),
    ("i8", "i8"),
    ("f32", "f32"),
]
LAYOUTS = ["k", "k", "k", "own", "own", "shifted", "neither"]


def op_named(name, backend_name):
    backend, library = choose.get(backend_name), Library()
    if backend.target.arch != 90:
        pytest.skip("needs sm_90")
    specs = {spec.name: spec for spec in library.read(Path(__file__).with_name("ops.yaml"))}
    return api.op_for(specs[name], library, backend)


def on_gpu(*values):
    return pytest.param("cuda", *values, marks=pytest.mark.gpu)


@pytest.mark.parametrize(
    ("backend", "seed"), [("cpu", 8), *(on_gpu(seed) for seed in range(3 * len(TILINGS)))]
)
def test_a_random_product_is_exact_in_place(backend, seed):
    rng, tiling = np.random.default_rng(seed), seed % len(TILINGS)
    most = 200 if backend == "cpu" else 1500
    count, unit = (
        int(rng.integers(1, 4)),
        int(rng.choice([1 + TILINGS[tiling].splits, 2, 16, 16, 16])),
    )
    if TILINGS[tiling].registers > 128 or 192 < TILINGS[tiling].width < 256:
        unit = 16  # it takes only operands that are copied, whose rows are aligned
    m, n, k = (int(rng.integers(17, most) // unit + 1) * unit for _ in range(3))
    for _ in range(100):  # until the tiling can take the draw
        left, right = TYPES[rng.integers(len(TYPES))]
        stored, dots = rng.choice(["bf16", "f32", "f64", "i8"]), int(rng.choice([1, 1, 2]))
        a = matrices(rng, left, rng.choice(LAYOUTS), count, m, k)
        layout = rng.choice(LAYOUTS)
        b, second = (matrices(rng, right, layout, count, n, k) for _ in range(2))
        y = draw(rng, stored, count, m, n)
        arguments = {"a": a, "b": b, "second": second if dots == 2 else None, "residual": y}
        op = tuning.forced(op_named("any_types", backend), "wgmma")
        launch = next(own for own in op.plan(**arguments, out=y).launches if own.method)
        if launch.values[f"allows_{tiling}"]:
            break
    else:
        pytest.fail("no draw suits the tiling")
    op = tuning.forced(op, tiling=tiling, wanted_parts=3 if TILINGS[tiling].splits else 1)
    weights = b.astype("f8") - 2 * (dots - 1) * second.astype("f8")
    exact = a.astype("f8") @ weights.swapaxes(1, 2) + y.astype("f8")
    op(**arguments, out=y)
    expected = (exact.clip(-128, 127) if stored == "i8" else exact).astype("f4").astype(y.dtype)
    np.testing.assert_array_equal(y.astype("f8"), expected.astype("f8"))


@pytest.mark.parametrize("backend", ["cpu", on_gpu()])
def test_both_operands_are_gathered_and_scaled(backend):
    rng, op = np.random.default_rng(0), tuning.forced(op_named("picked", backend), "wgmma")
    a, b, scale = draw(rng, "i8", 9, 512), draw(rng, "i8", 11, 512), draw(rng, "f32", 150, 2)
    rows, columns = rng.integers(-1, 9, 150, "i4"), rng.integers(-1, 11, 70, "i4")
    left = a[rows] * (rows >= 0)[:, None] * scale.repeat(256, 1)
    expected = left @ (b[columns] * (columns >= 0)[:, None]).T
    np.testing.assert_array_equal(op(a, b, rows, columns, scale), expected)


@pytest.mark.parametrize("backend", ["cpu", on_gpu()])
def test_results_past_the_edges_are_not_checked(backend):
    op, ones = tuning.forced(op_named("looked_up", backend), "wgmma"), np.ones((20, 128), "i1")
    np.testing.assert_array_equal(op(ones, ones, np.array([7, 8], "f4")), np.full((20, 20), 7))


@pytest.mark.parametrize("rows", [32, 128, 500, 2048, 9000])
@pytest.mark.parametrize(("columns", "depth"), [(4096, 4096), (6144, 4096), (1000, 50000)])
def test_the_tiles_keep_most_of_an_h100_busy(rows, columns, depth):
    operands = Abstract((rows, depth), "bf16"), Abstract((columns, depth), "bf16")
    launch = tuning.posing(kgen.ops.linear, H100).plan(*operands).launches[0]
    tiles = launch.values["cluster_tiles"] * launch.values["cluster"]
    waves = -(-tiles // launch.shape.blocks)
    assert launch.variant.name == "wgmma"
    assert tiles > 0.7 * waves * H100.multiprocessors
