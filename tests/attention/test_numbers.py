"""The inputs that break attention kernels, on every method."""

import ml_dtypes
import numpy as np
import pytest
from attention.reference import (
    METHODS,
    assert_close,
    attend,
    bf16,
    cases,
    normal,
    op_named,
    products,
    steps_back,
    torch,
    wide,
)

each_method = cases("method", METHODS)


def full(tokens, value, heads=2, dtype=bf16, depth=32):
    return np.full((2, heads, tokens, depth), value, dtype)


def run(backend, method, q, k, v, **keywords):
    return op_named("attention", backend, method)(q, k, v, causal=True, **keywords).astype(float)


@cases("method", ["decode"], ["prefill", "plain"])
def test_a_very_low_score_is_not_a_mask(backend, method):
    arrays = (full(1, value, 2, np.float16, 64) for value in (32, -32, 1))
    assert (op_named("attention", backend, method)(*arrays) == 1).all()


@each_method
def test_rows_with_no_key_are_zero(backend, method):
    for queries in (4, 200):
        y = run(backend, method, full(queries, 1, 4), full(2, 1), full(2, 3))
        assert (y[:, :, :-2] == 0).all() and (y[:, :, -2:] == 3).all()


@each_method
@pytest.mark.parametrize("scale", [0.0, 0.3, -1.7e14])
def test_a_huge_score_less_itself_is_zero(backend, method, scale):
    y = run(backend, method, full(5, 133120, 4), full(150, 133120), full(150, 133120), scale=scale)
    assert (y == 133120).all()


@each_method
def test_the_lowest_finite_scores_are_all_alike(backend, method):
    q, k = full(2, 0, 4), full(150, 0)
    q[..., 0], k[..., 0] = 1, ml_dtypes.finfo(bf16).min
    (v,) = normal(np.random.default_rng(0), bf16, k.shape)
    expected, _ = attend(torch.zeros(2, 4, 2, 150).double(), *wide(v), steps_back(2, 150) >= 0)
    assert_close(run(backend, method, q, k, v, scale=1.0).astype(bf16), expected)


@each_method
def test_scores_of_minus_infinity_count_for_nothing(backend, method):
    k, v = full(300, -np.inf), full(300, 7)
    k[:, :, -1], v[:, :, -1] = 0, 2
    y = run(backend, method, full(2, 1, 4), k, v)
    assert (y[:, :, 0] == 0).all() and (y[:, :, 1] == 2).all()


@each_method
def test_nan_reaches_only_the_rows_that_see_it(backend, method):
    q, k, v = normal(np.random.default_rng(0), bf16, (2, 4, 90, 32), *[(2, 2, 200, 32)] * 2)
    k[0, 0, 170, 3] = v[0, 1, 131, 5] = v[1, 0, 199] = q[1, 3, 7, 0] = np.nan
    expected, _ = attend(products(*wide(q, k)), *wide(v), steps_back(90, 200) >= 0)
    assert 0 < expected.isnan().double().mean() < 0.2
    assert_close(run(backend, method, q, k, v).astype(bf16), expected)


@cases("method", ["mapped"], ["gathered"])
def test_repaired_rows_are_written_once(backend, method):
    q, k, v, y = normal(np.random.default_rng(0), bf16, *[(2, 2, 200, 32)] * 4)
    v[0, 0, 150] = v[1, 1, 30] = np.nan
    expected = attend(products(*wide(q, k)), *wide(v), steps_back(200, 200) >= 0)[0] + wide(y)[0]
    op_named("accumulated", backend, method)(q, k, v, y)
    assert_close(y, expected)


@cases("keys, depth, width", [(0, 8, 8), (5, 0, 8), (5, 8, 0)])
def test_empty_axes(backend, keys, depth, width):
    shapes = (1, 1, 3, depth), (1, 1, keys, depth), (1, 1, keys, width)
    q, k, v = arrays = normal(np.random.default_rng(0), np.float32, *shapes)
    y, lse = op_named("attention_lse", backend)(*arrays, scale=1.0)
    expected, expected_lse = attend(wide(q)[0] @ wide(k)[0].mT, *wide(v))
    assert_close(y, expected)
    assert_close(lse, expected_lse)


@cases("method", [], ["mapped", "decode", "plain"])
def test_more_batch_items_than_a_grid_has_rows(backend, method):
    arrays = normal(np.random.default_rng(0), bf16, *[(70_000, 1, 3, 8)] * 3)
    q, k, v = wide(*arrays)
    expected, _ = attend(products(q, k), v, steps_back(3, 3) >= 0)
    assert_close(run(backend, method, *arrays).astype(bf16), expected)


@cases("temperature", [1e-39])
def test_a_divisor_whose_reciprocal_overflows(backend, temperature):
    q, k = np.float32([[1e-19]]), np.float32([[1e-18], [-1e-18]])
    y = op_named("tempered", backend)(q, k, np.float32([[2], [4]]), temperature)
    assert y.tolist() == [[2]]


@pytest.mark.gpu
@pytest.mark.parametrize("queries", [1, 200])
def test_offsets_past_32_bits(queries):
    from kgen import ops

    cache = torch.empty(2**31 + 2**16, dtype=torch.bfloat16, device="cuda")
    k = cache.as_strided((2, 1, 300, 64), (2**31, 0, 64, 1)).normal_()
    q = torch.randn(2, 1, queries, 64, dtype=torch.bfloat16, device="cuda")
    expected, _ = attend(products(q.cpu().double(), k.cpu().double()), k.cpu().double())
    assert_close(ops.attention(q, k, k).cpu().float().numpy().astype(bf16), expected)
