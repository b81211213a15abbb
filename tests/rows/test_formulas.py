"""What fuses into a row stage, what does not, and that either is right."""

from itertools import product

import numpy as np
import pytest
from click.testing import CliRunner

from kgen.cli import main
from kgen.runtime.arrays import Abstract

CUBE = "T[a, b, c]"


def numbers(*shape):
    return np.random.default_rng(0).integers(-9, 9, shape).astype("f4")


def stages_of(op):
    return [(stage.row, stage.settings.get("passes")) for stage in op.manifest.forms[0].stages]


@pytest.mark.parametrize(
    ("compute", "stages"),
    [
        ("e = exp(x - max(x, over=n))\ny = e / sum(e, over=n)", [(("n",), 1)]),
        ("y = (x - mean(x, over=n)) / var(x, over=n)", [(("n",), 1)]),
        ("d = x - mean(x, over=n)\ny = d / mean(d * d, over=n)", [(("n",), 2)]),
        ("y = x.at(n=n // 2) - sum(x.at(n=size(n) - 1 - n), over=n)", [(("n",), 1)]),
        ("y = x - sum(x, over=(..., n))", [(("...", "n"), 1)]),
        ("y = x - max(sum(x, over=n), over=...)", [(("n",), 1), (("...",), 1), ((), None)]),
    ],
)
def test_stages_and_passes(op_of, compute, stages):
    assert stages_of(op_of(compute)) == stages


def test_a_sliding_window_stays_in_its_thread(op_of):
    op = op_of("y = sum(x.at(n=n + r, outside=0), over=r)", axes={"r": 3})
    assert [(stage.row, stage.loops) for stage in op.manifest.forms[0].stages] == [((), ("r",))]


def test_several_axes_with_positions_and_weights(op_of, backend):
    compute = "y = x * w - sum(x * c + a, over=(a, c)) + b\nplace = argmin(x, over=(a, c))"
    keys = {"inputs": {"x": CUBE, "w": "T[a]"}, "outputs": {"y": CUBE, "place": "i64[b]"}}
    op = op_of(compute, backend, **keys)
    assert len(stages_of(op)) == 1
    a, b, c = np.ogrid[:5, :3, :8]
    for x in (numbers(5, 3, 8), numbers(8, 3, 5).T):  # a position counts in the declared order
        y, place = op(x, w := numbers(5))
        total = (x * c + a).sum((0, 2), keepdims=True)
        np.testing.assert_array_equal(y, x * w[:, None, None] - total + b)
        np.testing.assert_array_equal(place, x.transpose(1, 0, 2).reshape(3, -1).argmin(1))


def test_a_peeled_row_runs_on_across_the_ends_of_its_lines(op_of, backend):
    inputs = {"x": CUBE, "w": "T[b]", "v": "T[c]"}
    op = op_of(
        "y = x * w + v * c - sum(x * w, over=(b, c))", backend, inputs=inputs, outputs={"y": CUBE}
    )
    x, w, v = numbers(3, 7, 23), numbers(7), numbers(23)
    assert op.plan(x, w, v).launches[0].variant.name == "held_peeled"
    scaled = x * w[:, None]
    wanted = scaled + v * np.arange(23) - scaled.sum((1, 2), keepdims=True)
    np.testing.assert_array_equal(op(x, w, v), wanted)


def test_rows_and_then_columns(op_of, backend):
    compute = "z = x - max(x, over=c)\ny = z - min(z, over=b)"
    x = numbers(2, 5, 7)
    z = x - x.max(2, keepdims=True)
    y = op_of(compute, backend, inputs={"x": CUBE}, outputs={"y": CUBE})(x)
    np.testing.assert_array_equal(y, z - z.min(1, keepdims=True))


@pytest.mark.parametrize("first", [None, "split"])
def test_an_index_from_a_whole_row_is_checked_and_no_other(op_of, backend, first):
    compute = "y = x.at(n=sum(x > 0, over=n) - 1)"
    op = op_of(compute, backend, first, outputs={"y": "T[...]"})
    x = np.zeros((2, 9000), "f4")
    x[:, -1], x[1, 0], x[:, 1] = 1, 5, -3  # most blocks of a split row count nothing
    assert op(x).tolist() == [0, -3]
    with pytest.raises(IndexError):
        op(x * 0)


def test_a_row_may_use_the_old_value_of_its_own_result(op_of, backend):
    compute = "y = x + level\nlevel = level + sum(x, over=n)"
    op = op_of(compute, backend, "split", updates={"level": "T[...]"})
    x, level = np.ones((2, 9000), "f4"), np.array([1, 2], "f4")
    assert (op(x, level) == [[2], [3]]).all() and level.tolist() == [9001, 9002]


def test_empty_rows(op_of):
    outputs = {"y": "T[..., n]", "total": "T[...]", "average": "T[...]"}
    op = op_of("total = sum(x, over=n)\naverage = mean(x, over=n)\ny = x", outputs=outputs)
    _, total, average = op(np.zeros((3, 0), "f4"))
    assert total.tolist() == [0] * 3 and np.isnan(average).all()
    assert op_of("y = x - max(x, over=n)")(np.zeros((3, 0), "f4")).shape == (3, 0)


def test_names_that_the_skeleton_uses(op_of):
    inputs = {"row": "T[..., at]", "split": "T[at]", "outer": "T[...]"}
    compute = "Element = row * split\npartials = Element / sum(Element + at, over=at) + outer"
    op = op_of(compute, inputs=inputs, outputs={"partials": "T[..., at]"})
    found = op(np.array([[1, 2]], "f4"), np.array([1, 1], "f4"), np.ones(1, "f4"))
    assert found.tolist() == [[1.25, 1.5]]


def test_a_new_shape_seldom_needs_a_new_kernel(op_of):
    op = op_of("y = x - max(x, over=n)")
    plans = (op.plan(Abstract((4096, width), "f16")) for width in range(8, 65536, 88))
    assert len({plan.launches[0].instantiation for plan in plans}) <= 14


def test_odd_rows_keep_whole_vectors(op_of):
    ops = op_of("y = x - max(x, over=n)"), op_of("y = sum(x, over=n)", outputs={"y": "T[...]"})
    for op, rows, width in product(ops, (1, 100, 4096), (129, 5001, 50257, 1000001)):
        assert op.plan(Abstract((rows, width), "f16")).launches[0].values["vec"] == 8


def test_explain_names_the_schedule_and_what_did_not_fuse(tmp_path):
    path = tmp_path / "op.yaml"
    compute = "y = x - max(sum(x, over=n), over=m)"
    path.write_text(f'inputs: {{x: "T[m, n]"}}\noutputs: {{y: "T[m, n]"}}\ncompute: {compute}\n')
    text = CliRunner().invoke(main, ["explain", str(path), "--shape", "4,1000000"]).output
    for words in ("Kernel 1 of 4: split", "too few rows", "sum over n is used", "block's part"):
        assert words in text
