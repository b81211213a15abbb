"""Policies that a constant chooses, and what a bad size or a failed condition says."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kgen

X = np.arange(1, 5, dtype=np.float32)
SHIFT = """
    inputs: {x: "T[n]"}
    scalars: {flag: true}
    constants: {circular: true}
    outputs: {y: "T[n]"}
    compute: y = x.at(n=n + 1, outside=%s)
"""
WINDOW = """
    inputs: {x: "T[n]"}
    scalars: {width: int}
    axes: {r: %s}
    outputs: {y: "T[n]"}
    compute: y = sum(x.at(n=n + r, outside=0), over=r)
"""


@pytest.mark.parametrize(
    ("outside", "circular", "last"),
    [
        ("wrap if circular else 9", True, 1),
        ("wrap if circular else 9", False, 9),
        ("(8 if flag else 9) if circular else clamp", True, 8),
        ("(8 if flag else 9) if circular else clamp", False, 4),
    ],
)
def test_a_constant_chooses_a_policy_or_a_value(make, outside, circular, last):
    assert_array_equal(make(SHIFT % outside)(X, circular=circular), [2, 3, 4, last])


def test_a_scalar_cannot_choose_a_policy(make):
    with pytest.raises(kgen.SpecError, match="outside must be known when compiling"):
        make(SHIFT % "wrap if flag else 0")


@pytest.mark.parametrize(
    ("size", "width", "cause"),
    [
        ("width * 4", 2**61, rf"width \* 4 is {2**63} for width = {2**61}$"),
        ("width", -1, "but width is -1$"),
        ("-1", 0, "but it is -1$"),
    ],
)
def test_a_size_that_no_axis_can_have(make, size, width, cause):
    with pytest.raises(ValueError, match=f"the size of 'r' .*{cause}"):
        make(WINDOW % size)(X, width)


def test_a_failed_condition_names_the_argument_and_stays_short():
    with pytest.raises(ValueError, match=r"size\(m\) = 4, .* 1, \.\.\.\); m is an axis of 'x'$"):
        kgen.ops.split(X, [1] * 5000)


def test_a_dimension_that_does_not_split_shows_only_the_known_sizes():
    with pytest.raises(ValueError, match=r"3 does not split into \(half, \w+\) with half = 2$"):
        kgen.ops.swiglu(X[:3])
