"""The wgmma product, with each of its feeds, exits and tilings. Small whole numbers sum exactly."""

from functools import cache

import ml_dtypes
import numpy as np
import pytest

from kgen import api
from kgen.runtime import tuning
from kgen.runtime.backends import choose
from kgen.schedule import hopper_products as hopper
from kgen.spec.library import Library

bf16, e4m3, e5m2 = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2
GPU_ONLY = pytest.mark.gpu


@cache
def op_on(backend, name):
    library = Library()
    return api.op_for(library.from_catalogue(name), library, backend)


@pytest.fixture(
    params=["cpu", *(pytest.param(name, marks=GPU_ONLY) for name in ("cuda", "pycuda"))]
)
def run(request):
    """Calls an op under these lets, and checks that its kernel was planned as `expect` says."""
    backend = choose.get(request.param)
    if backend.target.arch != 90:
        pytest.skip("needs sm_90")

    def call(name, *arrays, let=None, expect=None, **keywords):
        op = tuning.forced(op_on(backend, name), None, **(let or {}))
        launches = op.plan(*arrays, **keywords).launches
        launch = next(own for own in launches if own.variant.name.startswith("wgmma"))
        assert {key: launch.values[key] for key in expect or {}} == (expect or {})
        result = op(*arrays, **keywords).copy()
        if backend.name == "cpu":
            backend.reverse = True
            try:
                assert op(*arrays, **keywords).tobytes() == result.tobytes()
            finally:
                backend.reverse = False
        return result

    return call


def whole(dtype, *shape, most=2):
    return np.random.default_rng(shape).integers(-most, most + 1, shape).astype(dtype)


def turned(array):
    return np.ascontiguousarray(array.swapaxes(-1, -2)).swapaxes(-1, -2)


def wide(array):
    return array.astype("f8")


def assert_rounds_to(result, exact):
    np.testing.assert_array_equal(wide(result), wide(exact.astype("f4").astype(result.dtype)))


def tiles(tile_m, tile_n, turns=0, cluster_m=1, cluster_n=1, parts=1):
    let = {"tile_m": tile_m, "tile_n": tile_n, "turns": turns, "wanted_parts": parts}
    return let | {"cluster_m": cluster_m, "cluster_n": cluster_n}


@pytest.mark.parametrize(
    "let",
    [
        tiles(128, 256, cluster_m=2),
        tiles(128, 64, turns=1, cluster_n=2),
        tiles(64, 64, turns=1, parts=3),
    ],
    ids=lambda let: "-".join(map(str, let.values())),
)
def test_tilings_cover_ragged_edges(run, let):
    x, weight, bias = whole(bf16, 301, 328), whole(bf16, 296, 328), whole(bf16, 296)
    y = run("linear", x, weight, bias, activation="relu", let=let | {"band": 2})
    assert_rounds_to(y, np.maximum(wide(x) @ wide(weight).T + wide(bias), 0))


def test_transposed_operands_broadcast_over_batches(run):
    a, b = turned(whole("f2", 2, 1, 136, 75)), whole("f2", 3, 75, 72)
    expect = {"left_feed": hopper.ACROSS_K, "right_feed": hopper.ACROSS_K, "exit": hopper.BOXES}
    y = run("matmul", a, b, let=tiles(128, 128, cluster_m=2), expect=expect)
    assert_rounds_to(y, wide(a) @ wide(b))


@pytest.mark.parametrize(("columns", "exit_"), [(37, hopper.SINGLES), (38, hopper.PAIRS)])
def test_results_that_no_box_fits_are_stored_directly(run, columns, exit_):
    a, b, c = whole("f2", 70, 64), turned(whole("f2", 64, columns)), whole("f2", 70, columns)
    y = run("addmm", c, a, b, beta=2, alpha=0.5, expect={"exit": exit_})
    assert_rounds_to(y, 2 * wide(c) + wide(a) @ wide(b) / 2)


def test_a_gate_multiplies_both_halves_at_once(run):
    x, weight = whole(bf16, 150, 72), whole(bf16, 2 * 88, 72)
    y = run("gated_linear", x, weight, activation="relu", expect={"dots": 2})
    gate, up = np.split(wide(x) @ wide(weight).T, 2, axis=1)
    assert_rounds_to(y, np.maximum(gate, 0) * up)


def test_experts_are_picked_and_tokens_gathered(run):
    x, weight = whole(bf16, 50, 136), whole(bf16, 3, 40, 136)
    experts = np.array([2, -1, 0], "i4")
    tokens = np.random.default_rng(0).integers(-1, 50, 3 * 128).astype("i4")
    y = run("moe_matmul", x, weight, experts, tokens, expect={"left_feed": hopper.BY_ROWS})
    rows = (wide(x)[tokens] * (tokens >= 0)[:, None]).reshape(3, 128, -1)
    exact = rows @ wide(weight)[experts].swapaxes(1, 2) * (experts >= 0)[:, None, None]
    assert_rounds_to(y, exact.reshape(y.shape))


def test_a_tensor_with_nothing_to_pick_is_zeros(run):
    x, weight = whole(bf16, 0, 136), whole(bf16, 0, 72, 136)
    assert not run("moe_matmul", x, weight, np.full(3, -1, "i4"), np.full(384, -1, "i4")).any()


@pytest.mark.parametrize(("channels", "feed"), [(24, hopper.BY_CHUNKS), (64, hopper.BY_ROWS)])
def test_a_convolution_gathers_its_patches(run, channels, feed):
    x, weight = whole("f2", 3, 13, 11, channels), whole("f2", 40, 3, 3, channels)
    y = np.empty((3, 7, 6, 40), "f2")
    first = (array.transpose(0, 3, 1, 2) for array in (x, weight, y))
    expect = {"left_feed": feed, "exit": hopper.BOXES}
    run("conv2d", next(first), next(first), stride=2, padding=1, out=next(first), expect=expect)
    padded = np.pad(wide(x), [(0, 0), (1, 1), (1, 1), (0, 0)])
    patches = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(1, 2))[:, ::2, ::2]
    assert_rounds_to(y, np.einsum("bijcrs,frsc->bijf", patches, wide(weight)))


@pytest.mark.parametrize(("skip", "feed"), [(0, hopper.ALONG_K), (1, hopper.FORMULA_ALONG_K)])
def test_tf32_is_rounded_and_keeps_every_nan(run, skip, feed):
    a = np.full((40, 68), 1 + 2**-10 - 2**-20, "f4")[:, skip : 64 + skip]
    a.view("u4")[0, 0] = 0x7F800001
    b = np.full((72, 64), 1 + 2**-12, "f4").T
    y = run("matmul", a, b, precision="tf32", expect={"left_feed": feed})
    assert np.isnan(y[0]).all()
    assert (y[1:] == 64 * (1 + 2**-10)).all()


def test_integers_are_exact(run):
    a, b = whole("u1", 70, 272, most=128), turned(whole("i1", 272, 44, most=127))
    y = run("int_matmul", a, b, expect={"exit": hopper.BOXES})
    np.testing.assert_array_equal(y, a.astype("i8") @ b.astype("i8"))


def test_long_sums_of_fp8_keep_their_low_bits(run):
    x, weight = abs(whole(e4m3, 20, 4096, most=7)), abs(whole(e4m3, 24, 4096, most=7))
    scales = np.ones(20, "f4"), np.ones(24, "f4")
    y = run("scaled_linear", x, weight, *scales, dtype="f32", let={"wanted_parts": 1})
    np.testing.assert_array_equal(y, wide(x) @ wide(weight).T)


def test_blocks_of_k_take_their_own_scales(run):
    x, weight = whole(e4m3, 140, 384), whole(e4m3, 256, 384)
    x_scale, weight_scale = 2 ** whole("f4", 140, 3), 2 ** whole("f4", 2, 3)
    y = run("block_scaled_linear", x, weight, x_scale, weight_scale, dtype="bf16")
    scaled = wide(weight) * np.kron(weight_scale, np.ones((128, 128)))
    assert_rounds_to(y, (wide(x) * x_scale.repeat(128, 1)) @ scaled.T)


def test_codes_are_expanded_as_they_load(run):
    x, codes, scale = whole(bf16, 70, 160), whole("i1", 200, 160, most=9), whole(bf16, 200, 5)
    y = run(
        "linear_int8",
        x,
        codes,
        scale,
        expect={"right_feed": hopper.FORMULA_ALONG_K, "right_vec": 8},
    )
    assert_rounds_to(y, wide(x) @ (wide(codes) * wide(scale).repeat(32, 1)).T)


def test_nibbles_meet_an_operand_that_is_loaded_in_boxes(run):
    x, scale = whole("f2", 40, 192), whole("f2", 72, 3)
    codes = whole("u1", 72, 96, most=128)
    expect = {"left_feed": hopper.ALONG_K, "right_feed": hopper.FORMULA_ALONG_K}
    y = run("linear_int4", x, codes, scale, expect=expect)
    levels = (np.stack([codes & 15, codes >> 4], -1).reshape(72, -1) ^ 8) - 8.0
    assert_rounds_to(y, wide(x) @ (levels * wide(scale).repeat(64, 1)).T)


def test_a_convolution_with_channels_first_reads_runs_of_pixels(run):
    x, weight = whole("f2", 2, 8, 9, 10), whole("f2", 72, 8, 3, 3)
    expect = {"left_feed": hopper.FORMULA_ACROSS_K, "right_feed": hopper.ALONG_K, "left_vec": 2}
    y = run("conv2d", x, weight, padding=1, expect=expect)
    padded = np.pad(wide(x), [(0, 0), (0, 0), (1, 1), (1, 1)])
    patches = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(2, 3))
    assert_rounds_to(y, np.einsum("bcijrs,fcrs->bfij", patches, wide(weight)))
