import numpy as np
import pytest
from headers.harness import (
    INTEGERS,
    TYPES,
    all_pairs,
    assert_identical,
    boundary_values,
    every_value,
)

from kgen.dtypes import DTYPES

UFUNCS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "neg": np.negative,
    "abs": np.abs,
    "sign": np.sign,
    "minimum": np.minimum,
    "maximum": np.maximum,
    "floor_divide": np.floor_divide,
    "remainder": np.remainder,
    "fmod": np.fmod,
    "shift_left": np.left_shift,
    "shift_right": np.right_shift,
}


def operands(name):
    values = every_value(name) if TYPES[name].itemsize == 1 else boundary_values(name)
    return all_pairs(values, values)


@pytest.mark.parametrize("name", INTEGERS)
@pytest.mark.parametrize("function", UFUNCS)
def test_agrees_with_numpy(kg, function, name):
    ufunc = UFUNCS[function]
    arguments = operands(name)[: ufunc.nin]
    assert_identical(kg.exact(function, *arguments), ufunc(*arguments), *arguments)


@pytest.mark.parametrize("name", INTEGERS)
def test_pow_wraps_and_truncates_reciprocals(kg, name):
    base, exponent = operands(name)
    reciprocal = np.where(np.abs(base) == 1, base ** (exponent & 1), 0)
    expected = np.where(exponent < 0, reciprocal, base ** np.maximum(exponent, 0))
    assert_identical(kg.exact("pow", base, exponent), expected, base, exponent)


@pytest.mark.parametrize("left", ["bool", *INTEGERS])
def test_compare_is_exact_across_types(kg, left):
    for right in ["bool", *INTEGERS]:
        a, b = all_pairs(boundary_values(left), boundary_values(right))
        expected = [(x > y) - (x < y) for x, y in zip(a.tolist(), b.tolist(), strict=True)]
        assert kg.mixed("compare", a, b, np.int32).tolist() == expected, right


@pytest.mark.parametrize("left", ["bool", *INTEGERS])
def test_promotion_is_numpys(kg, left):
    greatest = {TYPES[name]: DTYPES[name].bounds[1] for name in ["bool", *INTEGERS]}
    for right in greatest:
        promoted = np.promote_types(TYPES[left], right)
        if promoted.kind != "f":
            a, b = np.zeros(1, TYPES[left]), np.zeros(1, right)
            assert kg.mixed("promoted_greatest", a, b, np.uint64)[0] == greatest[promoted], right
