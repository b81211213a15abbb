"""The ops that reduce, normalise or quantise agree with PyTorch, and hold at their edges."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from kgen import ops

torch = pytest.importorskip("torch")

from catalogue.rows_table import CALLS  # noqa: E402 (they import torch)
from catalogue.test_against_torch import assert_agrees  # noqa: E402
from catalogue.test_movement import listed  # noqa: E402

BF16 = ml_dtypes.bfloat16


@pytest.mark.parametrize("call", CALLS, ids=str)
def test_op(call):
    results = getattr(ops, call.name)(*call.arrays, **call.keywords)
    expected = call.peer(*map(torch.tensor, call.arrays))
    for ours, theirs in zip(listed(results), listed(expected), strict=True):
        if theirs.dtype == torch.float8_e4m3fn:
            assert ours.dtype == ml_dtypes.float8_e4m3fn
            ours, theirs = ours.astype(np.float32), theirs.float()
        assert_agrees(ours, theirs, call.atol)


def test_an_empty_axis():
    x = np.zeros((3, 0), np.float32)
    assert ops.sum(x).tolist() == [0, 0, 0]
    assert ops.softmax(x).shape == (3, 0)
    with pytest.raises(ValueError, match="max needs an element"):
        ops.max(x)


def test_minus_infinity_before_the_first_finite_logit():
    x = np.full((2, 4097), -np.inf, np.float32)
    x[0, -1] = 0
    assert_array_equal(ops.log_softmax(x), [x[0], np.full(4097, np.nan)])
    assert ops.logsumexp(x).tolist() == [0, -np.inf]
    np.testing.assert_allclose(ops.log_softmax(np.zeros(2, "f4")), [-np.log(2)] * 2, rtol=2e-7)


def test_a_scale_is_not_contracted_into_the_subtraction():
    x = np.float32([1.1, 2.3])
    assert ops.masked_softmax(x, scale=-1.7e14).tolist() == [1, 0]
    assert ops.softmax_lse(x, scale=-1.7e14)[0].tolist() == [1, 0]


@pytest.mark.parametrize("logit", [1e10, ml_dtypes.finfo(BF16).min])
def test_huge_equal_logits_are_uniform(logit):
    assert_array_equal(ops.softmax(np.full((2, 64), logit, BF16)).astype(np.float32), 1 / 64)


@pytest.mark.parametrize("repeats", [1, 512])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_sum_of_f16_does_not_overflow_on_the_way(axis, repeats):
    row = np.repeat(np.float16([32000, -32000]), 4 * repeats)
    x = np.stack([row] * 8, 1 - axis)
    assert_array_equal(ops.sum(x, axis=axis), np.zeros(8, np.float16), strict=True)


def test_a_small_variance_beside_a_large_mean():
    x = (100 + 0.001 * np.arange(16)).astype(np.float32)
    wanted = (x - x.mean(dtype=float)) / np.sqrt(x.var(dtype=float) + 1e-5)
    # The mean itself is rounded, by up to a thousandth of the deviation for each ulp.
    assert_allclose(ops.layer_norm(x), wanted, atol=3e-3)
    assert wanted[0] == pytest.approx(-1.34, abs=0.01)


@pytest.mark.parametrize("power_of_two", [False, True])
def test_a_group_of_zeros_has_a_scale(power_of_two):
    x = np.zeros(128, BF16)
    codes, scale = ops.quantize_groups(x, power_of_two=power_of_two, dtype="f8e4m3")
    assert_array_equal(codes.astype(np.float32), 0)
    assert 0 < scale[0] < np.inf


def test_ties_and_nan_go_to_the_first():
    x = np.float32([[2, 4, 3, 4], [1, np.nan, 5, np.nan]])
    assert ops.argmax(x).tolist() == [1, 1]
    assert ops.topk(np.full(8, np.nan, np.float32), 4)[1].tolist() == [0, 1, 2, 3]


def test_more_than_there_are_is_refused():
    with pytest.raises(ValueError, match="k = 4"):
        ops.topk(np.zeros(3, np.float32), 4)


@pytest.mark.parametrize("target", [-1, 40])
def test_a_target_outside_the_classes_is_an_error(target):
    with pytest.raises(IndexError, match=r"cross_entropy.*'n'"):
        ops.cross_entropy(np.zeros((3, 40), np.float32), np.array([0, target, -100]))


def test_channels_must_fall_into_whole_groups():
    with pytest.raises(ValueError, match="6 does not split"):
        ops.group_norm(np.zeros((2, 6, 5), np.float32), num_groups=4)


@pytest.mark.gpu
def test_the_last_row_past_two_to_the_31():
    x = torch.zeros(2**23 + 16, 256, dtype=torch.bfloat16, device="cuda")
    x[-1] = 3
    y = ops.rms_norm(x)
    assert y[-1].eq(1).all()
    assert not y[:-1].any()


@pytest.mark.gpu
def test_a_scan_in_place_past_two_to_the_32():
    if torch.cuda.mem_get_info()[0] < 20e9:
        pytest.skip("needs 20 GB on the GPU")
    x = torch.ones(29, 150_000_000, dtype=torch.int32, device="cuda")
    ops.cumsum(x, out=x)
    counting = torch.arange(1, x.shape[1] + 1, dtype=torch.int32, device="cuda")
    assert all(row.equal(counting) for row in x)


@pytest.mark.gpu
def test_routing_and_grouping_never_wait_for_the_device():
    def grouped():
        return ops.moe_group(ops.moe_route(logits, top_k=2)[1], num_experts=8)

    logits, graph = torch.zeros(300, 8, device="cuda"), torch.cuda.CUDAGraph()
    grouped()
    with torch.cuda.graph(graph):
        *_, counts = grouped()
    logits[:, 5] = 1
    graph.replay()
    assert counts.tolist() == [300, 0, 0, 0, 0, 300, 0, 0]
