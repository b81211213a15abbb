import ml_dtypes
import numpy as np
import pytest
from headers.harness import FLOATS, TYPES, all_pairs, assert_identical, bits, boundary_values

UFUNCS = [
    *("abs", "sign", "floor", "ceil", "trunc", "rint", "signbit", "isnan", "isinf", "isfinite"),
    *("copysign", "fmod", "remainder", "floor_divide"),
]
OTHERS = {
    "rounded_product": np.multiply,
    "fdim": lambda a, b: np.where(a <= b, 0, a - b),
    "ldexp": lambda a, b: np.ldexp(a, np.nan_to_num(b).clip(-1e6, 1e6).astype(np.int32)),
}


def operands(name):
    return all_pairs(boundary_values(name), boundary_values(name))


@pytest.mark.parametrize("name", ["f32", "f64"])
@pytest.mark.parametrize("function", [*UFUNCS, *OTHERS])
def test_agrees_with_numpy(kg, function, name):
    reference = OTHERS.get(function) or getattr(np, function)
    arguments = operands(name)[: getattr(reference, "nin", 2)]
    expected = reference(*arguments)
    assert_identical(kg.exact(function, *arguments, out=expected.dtype), expected, *arguments)


@pytest.mark.parametrize("name", ["f32", "f64"])
@pytest.mark.parametrize("function", ["minimum", "maximum", "fmin", "fmax"])
def test_extremes_treat_nan_as_numpy_does_and_order_the_zeros(kg, function, name):
    # NumPy's answer for a signalling NaN or for two zeros depends on the processor.
    a, b = operands(name)
    expected = getattr(np, function)(*(np.where(np.isnan(x), np.nan, x) for x in (a, b)))
    takes_a = np.signbit(a) == ("min" in function)
    expected = np.where((a == 0) & (b == 0), np.where(takes_a, a, b), expected)
    assert_identical(kg.exact(function, a, b), expected, a, b)


@pytest.mark.parametrize("name", FLOATS)
def test_isnormal_goes_by_the_stored_format(kg, name):
    values = boundary_values(name)
    magnitude = np.abs(values.astype(np.float64))
    least = float(ml_dtypes.finfo(TYPES[name]).smallest_normal)
    expected = np.isfinite(magnitude) & (magnitude >= least)
    assert_identical(kg.exact("isnormal", values, out=bool), expected, values)


@pytest.mark.parametrize("name", FLOATS)
def test_nextafter_steps_in_the_stored_format(kg, name):
    x, towards = operands(name)
    expected = np.where(x == towards, towards, np.nextafter(x, towards))
    if name == "f8e5m2":
        saturates = np.isinf(expected) & np.isfinite(x)
        bits(expected)[saturates] = bits(x)[saturates]
    assert_identical(kg.exact("nextafter", x, towards), expected, x, towards)
