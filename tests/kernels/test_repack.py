"""Peeled rows of a contiguous output go through shared memory, to be stored in whole sectors."""

import numpy as np
import pytest

import kgen


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float64])
def test_every_width_and_alignment(dtype):
    rng = np.random.default_rng(0)
    for rows, width, offset in zip([1, 2, 37, 90] * 8, range(126, 158), range(32), strict=True):
        x = rng.integers(1, 200, (rows + 1, width)).astype(dtype)
        wanted = np.pad(x, [(1, 0), (2, 1)], mode="reflect")
        block = np.zeros(wanted.size + 64, dtype)
        out = block[offset:][: wanted.size].reshape(wanted.shape)
        call = {"x": x, "left": 2, "right": 1, "top": 1, "bottom": 0, "mode": "reflect", "out": out}
        (launch,) = kgen.ops.pad2d.plan(**call).launches
        assert launch.access["y"] == "repacked" or launch.variant.name == "indexed_rows"
        kgen.ops.pad2d(**call)
        np.testing.assert_array_equal(out, wanted)
        assert np.count_nonzero(block) == wanted.size
