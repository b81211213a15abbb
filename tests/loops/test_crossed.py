"""Reductions over different axes of one tensor, in one reading."""

import ml_dtypes
import numpy as np
import pytest

from kgen.runtime.tuning import forced

MATRIX = {"x": "T[..., i, j]"}
SUMS = "rows = sum(x, over=j)\ncolumns = sum(x, over=i)\ntotal = sum(x * x, over=(i, j))"
RESULTS = {"rows": "f32[..., i]", "columns": "f32[..., j]", "total": "f32[...]"}


def whole_numbers(shape, dtype=np.float32):
    return np.random.default_rng(0).integers(-3, 4, shape).astype(dtype)


def kernels(op, *args):
    return [launch.variant.kernel for launch in op.plan(*args).launches]


def check_sums(op, x):
    wide = x.astype(np.float64)
    expected = wide.sum(-1), wide.sum(-2), np.square(wide).sum((-2, -1))
    for found, wanted in zip(op(x), expected, strict=True):
        np.testing.assert_array_equal(found, wanted)


@pytest.fixture(scope="module")
def sums(op_of, any_backend):
    return op_of(SUMS, any_backend, inputs=MATRIX, outputs=RESULTS)


def test_small_matrices_take_one_kernel_that_reads_them_once(sums):
    x = whole_numbers((37, 3, 4))
    (launch,) = sums.plan(x).launches
    assert launch.stage.loaded == ("x",)
    check_sums(sums, x)


def test_large_matrices_merge_their_strips(sums):
    x = whole_numbers((2, 300, 1301))
    assert kernels(sums, x) == ["strips", "merge"]
    check_sums(sums, x)
    check_sums(sums, whole_numbers((2, 1301, 300)).swapaxes(1, 2))


@pytest.mark.parametrize("shape", [(2, 0, 3), (2, 3, 0), (0, 3, 3)])
def test_an_empty_side_sums_to_zero(op_of, backend, shape):
    check_sums(op_of(SUMS, backend, inputs=MATRIX, outputs=RESULTS), whole_numbers(shape))


@pytest.mark.parametrize(
    "shape", [(1, 1), (5000, 3), (3, 70_000), (65, 33), (9, 40, 128), (4097, 512), (600, 9, 9)]
)
def test_sizes_and_layouts(op_of, gpu, shape):
    op = op_of(SUMS, gpu, inputs=MATRIX, outputs=RESULTS)
    x = whole_numbers(shape, ml_dtypes.bfloat16)
    check_sums(op, x)
    check_sums(op, x.swapaxes(-1, -2)[..., ::-1, :])


def test_every_kind_of_reduction(op_of, backend):
    op = op_of(
        """
        spread = sqrt(var(x, over=j)) + mean(x, over=j)
        best = argmax(x, over=i)
        least = argmin(x, over=j)
        soft = logsumexp(x, over=i) - max(x, over=i)
        positive = all(x > -9, over=(i, j)) and any(x > 2, over=(i, j))
        """.replace("        ", ""),
        backend,
        inputs={"x": "f32[i, j]"},
        outputs={
            "spread": "f32[i]",
            "best": "i64[j]",
            "least": "i64[i]",
            "soft": "f32[j]",
            "positive": "bool[]",
        },
    )
    x = whole_numbers((150, 300))
    assert kernels(op, x) == ["strips", "merge"]
    spread, best, least, soft, positive = op(x)
    np.testing.assert_allclose(spread, x.std(1) + x.mean(1), rtol=1e-5)
    np.testing.assert_array_equal(best, x.argmax(0))
    np.testing.assert_array_equal(least, x.argmin(1))
    np.testing.assert_allclose(soft, np.log(np.exp(x - x.max(0)).sum(0)), rtol=1e-5)
    assert positive


def test_results_repeat_bit_for_bit_and_round_little(op_of, backend):
    op = forced(op_of(SUMS, backend, inputs=MATRIX, outputs=RESULTS), sheets=64)
    x = np.random.default_rng(1).random((2, 2100, 1301), np.float32)[:1]
    first = op(x)
    np.testing.assert_allclose(first[1], x.sum(1, np.float64), rtol=1e-6)
    np.testing.assert_allclose(first[2], np.square(x, dtype=np.float64).sum(), rtol=1e-6)
    assert all(a.tobytes() == b.tobytes() for a, b in zip(first, op(x), strict=True))


def test_rows_that_are_needed_again_stay_in_a_row_kernel(op_of):
    op = op_of(
        "y = x / sum(x, over=j)\ncolumns = sum(x, over=i)",
        inputs=MATRIX,
        outputs={"y": "T[..., i, j]", "columns": "T[..., j]"},
    )
    assert "strips" not in kernels(op, whole_numbers((8, 8)))
