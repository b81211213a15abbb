"""What compiled formulas compute: the rules of "Numbers", awkward names, and the author's C."""

import random

import ml_dtypes
import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose, assert_array_equal

import kgen


@pytest.fixture
def op(tmp_path):
    def load(**keys):
        path = tmp_path / "op.yaml"
        keys = {"inputs": {"x": "T"}, "outputs": {"y": "T"}} | keys
        path.write_text(yaml.safe_dump(keys, sort_keys=False, width=1e6))
        return kgen.load(path)

    return load


def f32(*values):
    return np.array(values, np.float32)


def test_mixed_kinds(op):
    mixed = op(
        inputs={"count": "u8", "half": "f16"},
        outputs={"scaled": "f32", "nudged": "f32"},
        compute="scaled = count * 0.5\nnudged = half + 1e-8",
    )
    scaled, nudged = mixed(np.array([3], np.uint8), np.zeros(1, np.float16))
    assert_array_equal([scaled, nudged], [f32(1.5), f32(1e-8)])


def test_a_narrowing_is_not_dropped(op):
    there_and_back = op(compute="y = cast(cast(x, f16), f32)")
    assert_array_equal(there_and_back(f32(70000, 1 + 2**-12)), f32(np.inf, 1))


def test_an_output_read_again_is_unrounded(op):
    twice = op(outputs={"y": "T", "z": "T"}, compute="y = x + 0.0001\nz = (y - x) * 10000")
    y, z = twice(np.ones(1, np.float16))
    assert (y[0], z[0]) == (1, 1)


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.uint32])
def test_integer_operators_are_numpy_s(op, dtype):
    formulas = ["a // b", "a % b", "a << b", "a >> b", "a * b - b", "~a & b ^ 5", "-a + abs(b)"]
    arithmetic = op(
        dtypes={"T": "ints"},
        inputs={"a": "T", "b": "T"},
        outputs={f"y{i}": "T" for i in range(len(formulas))},
        compute="\n".join(f"y{i} = {formula}" for i, formula in enumerate(formulas)),
    )
    limits = np.iinfo(dtype)
    values = np.array([limits.min, -7, -2, -1, 0, 1, 2, 7, limits.bits, 100, limits.max])
    a, b = np.meshgrid(*[values.astype(dtype)] * 2)
    for formula, result in zip(formulas, arithmetic(a, b), strict=True):
        with np.errstate(all="ignore"):
            assert_array_equal(result, eval(formula), formula, strict=True)


def test_integers_of_different_types_compare_exactly(op):
    compare = op(
        inputs={"a": "i64", "b": "u64", "c": "u8", "d": "u32"},
        outputs={"less": "bool", "wraps": "bool", "negative": "bool", "masked": "u32"},
        compute="less = a < b\nwraps = c == 256\nnegative = d < -1\nmasked = (d & 4294967295) + 1",
    )
    a, b = np.array([-1, 2**62]), np.array([0, 2**62 + 1], np.uint64)
    results = compare(a, b, np.zeros(2, np.uint8), np.array([0, 2**32 - 1], np.uint32))
    assert [result.tolist() for result in results] == [[1, 1], [0, 0], [0, 0], [1, 0]]


def test_an_integer_scalar_out_of_range_is_refused(op):
    divide = op(dtypes={"T": "ints"}, scalars={"k": "int"}, compute="y = x // k")
    assert divide(np.array([200], np.uint8), 100).tolist() == [2]
    with pytest.raises(ValueError, match="300"):
        divide(np.array([200], np.uint8), 300)


def test_float_to_unsigned():
    result = kgen.ops.cast(f32(-1, np.nan, 5e9, 2.9), dtype=np.uint32)
    assert result.tolist() == [0, 0, 2**32 - 1, 2]


def test_fp8_saturates():
    result = kgen.ops.cast(f32(1000, 448, 464, 465, -1000), dtype=ml_dtypes.float8_e4m3fn)
    assert result.astype(np.float32).tolist() == [448, 448, 448, 448, -448]


def test_a_value_that_is_only_moved_keeps_its_bits(op):
    bits = np.array([0x7C01, 0xFE55, 0x8000, 0x0001], np.uint16)
    moved = op(compute="y = 2 * x if x > 1 else x")(bits.view(np.float16))
    assert_array_equal(moved.view(np.uint16), bits)


def test_a_literal_has_the_precision_of_what_it_meets(op):
    tenth = op(compute="y = x * 0.1")
    assert tenth(np.ones(1))[0] == 0.1
    assert tenth(f32(9))[0] == np.float32(9) * np.float32(0.1)


def test_a_product_less_itself_is_zero(op):
    shifted = op(scalars={"s": -1.7e14}, compute="z = x * s\ny = z - maximum(z, -inf)")
    assert_array_equal(shifted(f32(1.1, 2.3)), 0)


def test_a_scalar_s_whole_power(op):
    power = op(scalars={"base": "float", "step": "int"}, compute="y = x * base ** step")
    bases = [0.0, -0.0, 0.9, 0.999, 1 - 1e-10, -1.00001, 3.0, -1e200, 1e-160, np.inf, np.nan]
    for base in bases:
        for step in (-3, 0, 1, 2, 3, 7, 1000, 2**20 - 1, 2**20, 2**40):
            with np.errstate(all="ignore"):
                expected = np.power(base, float(step))
            assert_allclose(power(np.ones(1), base, step), expected, rtol=5e-16, atol=1e-323)


def test_updates_are_all_read_before_any_is_written(op):
    a, b = f32(1), f32(2)
    op(inputs={}, outputs={}, updates={"a": "f32", "b": "f32"}, compute="a, b = b, a")(a, b)
    assert (a[0], b[0]) == (2, 1)


def test_limits_of_a_type(op):
    limits = op(
        dtypes={"T": "all"},
        outputs={"low": "T", "high": "T"},
        compute="low, high = where(x == x, lowest(T), x), where(x == x, highest(T), x)",
    )
    for dtype, expected in [(np.int8, [-128, 127]), (ml_dtypes.float8_e4m3fn, [-448, 448])]:
        assert [float(result[0]) for result in limits(np.zeros(1, dtype))] == expected


def test_constants(op):
    scaled = op(constants={"k": "int", "gain": 0.5, "on": True}, compute="y = x * gain + k * on")
    assert scaled(f32(4), k=3)[0] == 5
    assert scaled(f32(4), k=-3, gain=np.inf, on=False)[0] == np.inf


def test_any_name_works(op):
    tensors = ["i", "n", "int", "threadIdx", "max", "Real", "kg", "x", "x_in", "NULL", "_a", "a"]
    total = op(
        name="double",
        dtypes={"class_": "floats"},
        inputs=dict.fromkeys(tensors, "class_"),
        outputs={"this": "class_"},
        scalars={"float": 2.0, "double_formula": 1.0, "this_out": 0.0},
        constants={"const": 1},
        compute=f"new = {' + '.join(tensors)}\nvoid = float * double_formula\n"
        "this = new * void + void * const + this_out",
    )
    assert total(*[np.ones(1, np.float16)] * len(tensors))[0] == 2 * len(tensors) + 2


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_raw_c(op, dtype):
    raw = op(
        inputs={"x": "T", "bias": "T?"},
        updates={"count": "i32"},
        scalars={"gain": 2.0, "unused": 1},
        constants={"step": 3},
        cuda="*count += step;\nif (*x < -5) return;\n"
        "*y = (*x > 0 ? *x : 0) * gain + (bias ? *bias : 0); // $RANK$ {{ \\",
    )
    x, count = np.array([-9, -1, 2], dtype), np.ones(3, np.int32)
    assert raw(x, count=count).tolist() == [0, 0, 4]
    assert raw(x, x, count).tolist() == [0, -1, 6]
    assert count.tolist() == [7, 7, 7]


def test_a_function_s_arguments_are_whole_values(op):
    functions = {
        "ratio": {"args": ["int", "fabsf"], "c": "{int} * {int} / fabsf({fabsf}) // a remark"},
        "steps": {"args": ["a"], "c": "auto twice = 2 * {a};\nreturn twice + 1;"},
    }
    called = op(functions=functions, compute="y = ratio(x + 1, -2) + steps(x)")
    assert called(np.array([3], np.float16))[0] == 15


def test_a_function_is_not_called_where_its_guard_fails(op):
    functions = {"quotient": {"args": ["a"], "c": "12 / {a}"}}
    guarded = op(dtypes={"T": "ints"}, functions=functions, compute="y = quotient(x) if x else 0")
    assert guarded(np.array([0, 4], np.int32)).tolist() == [0, 3]


def random_formula(rng, depth, shapes):
    if depth == 0:
        return rng.choice(["a", "b", "c"])
    shape = rng.choice(shapes)
    return shape.format(*(random_formula(rng, rng.randrange(depth), shapes) for _ in range(4)))


@pytest.mark.parametrize(
    ("dtypes", "extra"),
    [
        (["f8"] * 3, ["({} / 4)", "(-0.5 - {})", "floor({} / 3)"]),
        (["i1", "u1", "i4"], ["({} & {})", "({} | {})", "({} ^ 9)", "(~{})", "({} // {})"]),
    ],
    ids=["floats", "mixed integers"],
)
def test_random_formulas_agree_with_numpy(op, dtypes, extra):
    shapes = ["({} + {})", "({} - {})", "({} * {})", "(-{})", "maximum({}, {})", *extra]
    shapes += ["where({} < {}, {}, {})", "where(({} >= 0) == ({} != 1), {}, {})"]
    rng = random.Random(0)
    formulas = [random_formula(rng, 5, shapes) for _ in range(40)]
    values = np.random.default_rng(0).integers(-4, 5, (3, 200))
    arrays = {name: v.astype(dtype) for name, v, dtype in zip("abc", values, dtypes, strict=True)}
    many = op(
        inputs={name: array.dtype.name for name, array in arrays.items()},
        outputs={f"y{i}": "f64" for i in range(len(formulas))},
        compute="\n".join(f"y{i} = {formula}" for i, formula in enumerate(formulas)),
    )
    for formula, result in zip(formulas, many(**arrays), strict=True):
        with np.errstate(all="ignore"):
            assert_array_equal(result, eval(formula, vars(np) | arrays), formula)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32])
def test_the_sign_of_a_nan_is_read_as_it_is_stored(tmp_path, dtype):
    path = tmp_path / "signs.yaml"
    path.write_text(
        "inputs: {x: T}\noutputs: {negative: bool, y: T}\n"
        "compute: |\n  negative = signbit(x)\n  y = copysign(2, x)\n"
    )
    negative, y = kgen.load(path)(np.array([np.nan, -np.nan, -0.0, 3]).astype(dtype))
    assert negative.tolist() == [False, True, True, False]
    assert y.tolist() == [2, -2, -2, 2]


@pytest.mark.parametrize(
    ("base", "exponent"), [(0.9, 7000), (0.9, 7461), (0.5, 1074), (0.999, 700_000), (1.5, -2000)]
)
def test_a_scalar_power_underflows_only_where_it_should(op, base, exponent):
    power = op(scalars={"base": "float", "step": "int"}, compute="y = x * base ** step")
    (found,) = power(np.ones(1), base, exponent)
    assert found == pytest.approx(base**exponent, rel=1e-15, abs=2e-322)
