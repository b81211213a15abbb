"""The C launchers of loops, and of reductions over different axes."""

import numpy as np
import pytest
from launcher.harness import Launcher

SUMS = """
inputs: {x: "i32[..., i, j]"}
outputs: {rows: "i64[..., i]", columns: "i64[..., j]"}
compute: |
  rows = sum(x, over=j)
  columns = sum(x, over=i)
"""
RUNNING = """
inputs: {x: "i32[t, i, j]"}
outputs: {y: "i64[t, j]"}
compute: |
  state = 0
  for t in steps(t):
    state = x - state
    y = sum(state, over=i)
"""


def run(op, x, *out):
    room = np.empty(op.workspace_size(x, *out), np.uint8)
    assert op(x, *out, workspace=room) == "OK"


def numbers(*shape):
    return np.random.default_rng(0).integers(-9, 9, shape, np.int32)


def test_sums_of_rows_and_columns(tmp_path):
    op = Launcher(tmp_path, SUMS).on_cpu()
    for x in (numbers(3, 5, 7), numbers(2, 300, 200), numbers(1, 200, 300).swapaxes(1, 2)):
        rows, columns = (np.empty(x.sum(axis).shape, np.int64) for axis in (2, 1))
        run(op, x, rows, columns)
        np.testing.assert_array_equal(rows, x.sum(2))
        np.testing.assert_array_equal(columns, x.sum(1))


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    return Launcher(tmp_path_factory.mktemp("running"), RUNNING).on_cpu()


@pytest.mark.parametrize("shape", [(2, 9, 5), (2, 100, 36), (2, 100, 35), (2, 200, 33)])
def test_each_listed_kernel_of_a_loop(running, shape):
    x, y = numbers(*shape), np.empty(shape[::2], np.int64)
    run(running, x, y)
    np.testing.assert_array_equal(y, [x[0].sum(0), (x[1] - x[0]).sum(0)])
