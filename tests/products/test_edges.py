"""Products at the edges: empty, overlapping, huge, and with gathered or packed operands."""

import mmap

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from products.exact import cases, check, draw, op_named

import kgen
from kgen.runtime.arrays import Abstract
from kgen.runtime.backends import nvrtc
from kgen.runtime.backends.base import H100, Target
from kgen.runtime.backends.cpu import CpuBackend
from kgen.runtime.tuning import forced, posing

SMALL_AMPERE = Target(80, 84, 99 << 10)


@cases("dtype, m, n", [("f32", 1, 1), ("f32", 9, 20), ("f16", 20, 20)])
def test_an_empty_sum_is_zero_and_no_rows_are_no_work(backend, dtype, m, n):
    rng, op = np.random.default_rng(0), op_named("linear", backend)
    bias = draw(rng, dtype, n)
    assert_array_equal(op(draw(rng, dtype, m, 0), draw(rng, dtype, n, 0), bias), [bias] * m)
    assert op(draw(rng, dtype, 0, 5), draw(rng, dtype, n, 5)).shape == (0, n)
    assert op(draw(rng, dtype, m, 5), draw(rng, dtype, 0, 5)).shape == (m, 0)


@cases("size", [(72,)])
def test_the_result_may_take_an_operands_place(backend, size):
    rng = np.random.default_rng(1)
    a, b = draw(rng, "f32", size, size), draw(rng, "f32", size, size)
    expected = a @ b
    op_named("matmul", backend)(a, b, out=a)
    assert_array_equal(a, expected)


@cases("method, let", [("thin", {})], [("mma", {}), ("direct", {}), ("mma", {"wanted_parts": 2})])
def test_sums_of_f16_do_not_overflow_on_the_way(backend, method, let):
    a = np.tile(np.repeat(np.float16([32000, -32000]), 128), (16, 1))
    op = op_named("linear", backend)
    check(op, method, (np.ones((2, 256), np.float16), a), np.zeros((2, 16)), let)


@cases("count", [(65_540,)])
def test_a_long_batch_broadcasts(backend, count):
    rng = np.random.default_rng(2)
    a, b = draw(rng, "f32", count, 2, 1, 2), draw(rng, "f32", 2, 2, 1)
    check(op_named("matmul", backend), None, (a, b), a @ b)


@pytest.mark.parametrize("method", ["thin", "direct", "mma"])
def test_rows_further_apart_than_32_bits_reach(method):
    rng = np.random.default_rng(3)
    memory = np.frombuffer(mmap.mmap(-1, 2**33 + 4096), np.float16)
    x = np.lib.stride_tricks.as_strided(memory, (3, 32), (2**32, 2))
    x[...], weight = draw(rng, "f16", 3, 32), draw(rng, "f16", 17, 32)
    values = check(op_named("linear", CpuBackend()), method, (x, weight), x @ weight.T)
    assert values["index_bits"] == 64


@cases("method, rows", [("mma", 20)], [("direct", 2), ("thin", 5)])
def test_an_index_outside_is_an_error(backend, method, rows):
    rng, op = np.random.default_rng(4), op_named("grouped_matmul", backend)
    a, b = draw(rng, "f16", 2, rows, 32), draw(rng, "f16", 3, 24, 32).swapaxes(1, 2)
    check(op, method, (a, b, np.int32([2, 0])), a @ b[[2, 0]])
    with pytest.raises(IndexError):
        check(op, method, (a, b, np.int32([2, 3])), a @ b[[2, 0]])
    kgen.synchronize()


@cases(
    "method, dtype, rows, group, offset",
    [("thin", "bf16", 3, 64, 0), ("mma", "f16", 20, 32, 0), ("direct", "f32", 1, 6, 1)],
    [("thin", "f16", 16, 24, 1), ("mma", "bf16", 70, 10, 1), ("registers", "f32", 20, 16, 0)],
)
def test_int4_weights_expand_as_they_load(backend, method, dtype, rows, group, offset):
    rng = np.random.default_rng(5)
    x, scale = draw(rng, dtype, rows, 5 * group, offset=offset), draw(rng, dtype, 21, 5)
    codes = rng.integers(-8, 8, (21, 5 * group))
    packed = draw(rng, "u8", 21, 5 * group // 2)
    packed[...] = codes[:, ::2] % 16 + codes[:, 1::2] % 16 * 16
    expected = x.astype(float) @ (codes * scale.astype(float).repeat(group, 1)).T
    check(op_named("linear_int4", backend), method, (x, packed, scale), expected)


@cases(
    "method, dtype, channels, filters, groups, is_channels_last",
    [("mma", "f16", 8, 20, 2, False), ("direct", "f16", 1, 1, 8, True)],
    [
        ("mma", "f16", 8, 20, 2, True),
        ("direct", "f32", 1, 2, 3, False),
        ("registers", "f32", 3, 20, 1, False),
        ("registers", "f32", 4, 20, 1, True),
    ],
)
def test_windows_are_zero_outside(
    backend, method, dtype, channels, filters, groups, is_channels_last
):
    rng = np.random.default_rng(6)
    x = draw(rng, dtype, 2, groups * channels, 5, 8)
    weight = draw(rng, dtype, groups * filters, channels, 3, 3)
    padded = np.pad(x.astype(float), [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))
    windows = windows.reshape(2, groups, channels, 5, 8, 3, 3)
    expected = np.einsum(
        "bgcijrs,gfcrs->bgfij", windows, weight.reshape(groups, -1, channels, 3, 3)
    )
    if is_channels_last:
        x, weight = (np.moveaxis(np.moveaxis(t, 1, 3).copy(), 3, 1) for t in (x, weight))
    op = op_named("conv2d", backend)
    check(op, method, (x, weight), expected.reshape(2, -1, 5, 8), padding=1, groups=groups)


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("conv2d", {"stride_h": -7}),
        ("conv3d", {"padding_d": -2}),
        ("conv_transpose2d", {"stride": 2, "output_padding_h": 2}),
        ("conv_transpose3d", {"stride": 3, "output_padding": 2, "stride_d": 1}),
    ],
)
def test_every_axis_of_a_convolution_is_checked(name, keywords):
    x = Abstract((3,) * (2 + int(name[-2])), "f32")
    with pytest.raises(ValueError, match=list(keywords)[-1]):
        getattr(kgen.ops, name).plan(x, x, **keywords)


@cases("rows", [(1,)], [(9,), (40,), (300,)])
def test_split_sums_repeat_bit_for_bit(backend, rows):
    rng, op = np.random.default_rng(7), op_named("linear", backend)
    x, weight = (rng.standard_normal((count, 30_000), np.float32) for count in (rows, 7))
    assert op.plan(x, weight).launches[0].values["parts"] > 1
    first = op(x, weight)
    np.testing.assert_allclose(first, x.astype(float) @ weight.T, atol=0.01)
    assert first.tobytes() == op(x, weight).tobytes()


@pytest.mark.parametrize(
    ("dtype", "rows", "arch", "method"),
    [
        ("bf16", 1, 90, "direct"),
        ("bf16", 16, 90, "thin"),
        ("bf16", 17, 90, "wgmma"),
        ("bf16", 4096, 80, "mma"),
        ("f32", 4096, 90, "registers"),
    ],
)
def test_which_method_a_linear_layer_takes(dtype, rows, arch, method):
    op = posing(kgen.ops.linear, H100 if arch == 90 else SMALL_AMPERE)
    plan = op.plan(Abstract((rows, 4096), dtype), Abstract((4096, 4096), dtype))
    assert plan.launches[0].variant.name == method


@pytest.mark.parametrize("arch", ["sm_80", "sm_100"])
def test_fp8_compiles_with_and_without_its_instruction(arch, nvrtc_log):
    op = posing(op_named("mixed", None), SMALL_AMPERE)
    plan = op.plan(Abstract((1, 20, 64), "f8e4m3"), Abstract((1, 20, 64), "f8e5m2"))
    assert nvrtc.compile_cubin(plan.source, [plan.launches[0].instantiation], arch).symbols


@cases("method, rows", [("wgmma", 70), ("mma", 70), ("thin", 3), ("direct", 3)])
def test_a_product_fills_a_cache_with_no_workspace(backend, method, rows):
    rng, op = np.random.default_rng(2), forced(op_named("fill_cache", backend), method)
    x, weight, cache = (draw(rng, "f16", *shape) for shape in ((rows, 128), (40, 128), (90, 40)))
    slots, expected = rng.permutation(90)[:rows].astype(np.int32), cache.copy()
    expected[slots] = x.astype(float) @ weight.astype(float).T
    assert not op.plan(x, weight, slots, cache).form.workspaces
    op(x, weight, slots, cache)
    assert_array_equal(cache, expected)
    slots[-1] = 90
    with pytest.raises(IndexError, match="outside the axis 's'"):
        op(x, weight, slots, cache)
