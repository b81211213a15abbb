"""A C launcher holds the wgmma product for the usual layouts."""

import numpy as np
from launcher.harness import Launcher

SPEC = """
name: biased
inputs: {a: "f16[m, k]", b: "f16[k, n]", bias: "f16[n]"}
outputs: {y: "f16[m, n]"}
compute: y = dot(a, b, over=k) + bias
"""


def test_large_and_small_products_take_their_own_tilings(tmp_path):
    op, random = Launcher(tmp_path, SPEC).on_cpu(), np.random.default_rng(0)
    for rows, columns, blocks in ((140, 520, 4), (40, 136, 2)):
        shapes = (rows, 72), (72, columns), (columns,), (rows, columns)
        a, b, bias, y = (random.integers(-2, 3, shape).astype("f2") for shape in shapes)
        assert op(a, b, bias, y) == "OK"
        np.testing.assert_array_equal(y, a.astype("f4") @ b + bias)
        name, *grid = op.last_start()
        assert "wgmma" in name
        assert grid == [blocks, 384]
