"""A callee's axis may stand for several of its caller's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kgen

X = np.random.default_rng(0).standard_normal((2, 3, 4, 5), np.float32)
NAMED = {"inputs": {"x": "T[b, h, w]"}, "outputs": {"y": "T[b, h, w]"}}
GROUPED = {"inputs": {"x": "T[b, ...]"}, "outputs": {"y": "T[b, ...]"}}


@pytest.fixture
def call(tmp_path):
    def run(axes, result, formula):
        path = tmp_path / "op.yaml"
        path.write_text(f"inputs:\n  x: T[{axes}]\noutputs:\n  y: T[{result}]\ncompute: {formula}")
        return kgen.load(path)(X)

    return run


@pytest.mark.parametrize(
    ("axes", "over", "axis"),
    [
        ("..., h, w", "(h, w)", (2, 3)),
        ("b, ..., n", "...", (1, 2)),
        ("b, c, ...", "(b, ...)", (0, 2, 3)),
    ],
)
def test_softmax_over_several(call, axes, over, axis):
    y = call(axes, axes, f"y = softmax(x, over={over})")
    assert_allclose(y, np.exp(X) / np.exp(X).sum(axis, keepdims=True), rtol=1e-5)


def test_the_size_is_their_product(call):
    assert_allclose(
        call("b, c, h, w", "c, h", "y = std(x, over=(b, w))"), X.std((0, 3), ddof=1), 1e-5
    )


def test_positions_have_the_last_one_varying_fastest(call):
    y = call("..., h, w", "..., h, w", "y = roll(x, 3, over=(w, h))")
    wanted = np.roll(X.swapaxes(2, 3).reshape(2, 3, 20), 3, -1).reshape(2, 3, 5, 4)
    assert_array_equal(y, wanted.swapaxes(2, 3))


@pytest.mark.parametrize(
    ("tensors", "formula", "message"),
    [
        (NAMED, "y = softmax(x, over=(h, h))", "'h' is named twice"),
        (NAMED, "y = softmax(x, over=(h, z))", "'z' is not an axis"),
        (NAMED, "y = softmax(x, over=())", "has no axis for '()'"),
        (NAMED, "y = softmax(x, over=...)", "has no axis '...'"),
        (NAMED, "y = softmax(x.at(h=0), over=(h, w))", "lacks 'h'"),
        (GROUPED, "y = flip(x, over=...)", "stands for '...' here"),
    ],
)
def test_refusals(refusal, tensors, formula, message):
    assert message in refusal(**tensors, compute=formula).cause
