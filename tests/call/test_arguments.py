import copy
import math
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kgen
from kgen import ops
from kgen.runtime import op as op_module
from kgen.runtime.arrays import Abstract

X = np.arange(12, dtype=np.float32).reshape(3, 4)
SCALED = """
    inputs: {x: T, bias: 'T?'}
    scalars: {alpha: 2.0, shift: int}
    constants: {gain: 1.0}
    outputs: {y: T}
    compute: y = (x * alpha + shift + (bias if given(bias) else 0)) * gain
"""


def test_arguments_go_by_position_or_keyword(make):
    op = make(SCALED)
    assert_array_equal(op(X, None, 3, 1), X * 3 + 1)
    assert_array_equal(op(shift=1, x=X, bias=X[0]), X * 2 + 1 + X[0])


@pytest.mark.parametrize(
    "five", [5, 5.0, np.float64(5), np.int8(5), ml_dtypes.bfloat16(5), np.array(5.0)]
)
def test_a_float_scalar_takes_any_real_number(make, five):
    assert_array_equal(make(SCALED)(X, alpha=five, shift=0), X * 5)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({}, TypeError, "'shift' is missing"),
        ({"shift": 1.0}, TypeError, "'shift' must be an integer, not 1.0"),
        ({"shift": 2**63}, ValueError, "'shift' is 9223372036854775808, outside .* i64"),
        ({"shift": 1, "alpha": "2"}, TypeError, "'alpha' must be a real number, not '2'"),
        ({"shift": 1, "alpha": 1j}, TypeError, "'alpha' must be a real number"),
        ({"shift": 1, "alpha": X}, TypeError, "'alpha' must be a real number"),
        ({"shift": 1, "alpha": 10**400}, ValueError, "'alpha' is too large"),
        ({"shift": 1, "alpah": 1}, TypeError, "did you mean 'alpha'"),
        ({"shift": 1, "keepdims": True}, TypeError, "takes no keepdims="),
        ({"shift": 1, "x": X}, TypeError, "'x' is passed both"),
        ({"shift": 1, "bias": [1.0]}, TypeError, "'bias' must be an array, not a list"),
        ({"shift": 1, "bias": X.astype("f2")}, TypeError, "'bias' is f16, but 'x' is f32"),
        ({"shift": 1, "bias": X.astype("U1")}, TypeError, "'bias' has dtype <U1"),
        ({"shift": 1, "bias": X.T}, ValueError, r"\(3, 4\) and 'bias' of shape \(4, 3\)"),
        ({"shift": 1, "bias": np.ma.array(X)}, TypeError, "'bias' is a masked array"),
        ({"shift": 1, "bias": X[(None,) * 15]}, ValueError, "rank 17, but the most is 16"),
    ],
)
def test_a_bad_call_is_refused_before_anything_is_written(make, keywords, error, message):
    out = np.zeros_like(X)
    with pytest.raises(error, match=message):
        make(SCALED)(X, out=out, **keywords)
    assert not out.any()


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.zeros((1, 3, 4), "f4"), ValueError, r"\(1, 3, 4\), but must have shape \(3, 4\)"),
        (np.zeros((3, 4), "f8"), TypeError, "'y' is f64, but 'x' is f32"),
        ((X.copy(), X.copy()), TypeError, "takes 1 array.*given 2"),
        (np.frombuffer(bytes(48), "f4").reshape(3, 4), ValueError, "'y' .* read-only"),
    ],
)
def test_out_must_match_exactly(out, error, message):
    with pytest.raises(error, match=message):
        ops.add(X, X, out=out)


def test_a_scalar_typed_by_a_variable_must_fit_it():
    codes = np.array([1, 250], np.uint8)
    assert ops.scalar_add(codes, 10).tolist() == [11, 4]
    with pytest.raises(ValueError, match="'alpha' is 256, outside the range of u8, 0 to 255"):
        ops.scalar_add(codes, 256)
    with pytest.raises(TypeError, match=r"'alpha' must be an integer, not 0\.5"):
        ops.scalar_add(codes, 0.5)


def test_an_integer_scalar_must_fit_the_tensor_that_it_meets(make):
    op = make(
        "{dtypes: {T: ints}, inputs: {x: T}, scalars: {k: 1}, outputs: {y: T}, compute: y = x + k}"
    )
    op.plan(Abstract([4], "i8"), 127)
    with pytest.raises(ValueError, match="'k' is 128, outside the range of i8"):
        op.plan(Abstract([4], "i8"), 128)


def test_conditions_are_checked_on_every_call():
    arrays = [Abstract([4], "f32")] * 4
    ops.adam.plan(*arrays, 1)
    with pytest.raises(ValueError, match="requires step >= 1, but step = 0"):
        ops.adam.plan(*arrays, 0)


@pytest.mark.parametrize("dtype", ["bf16", "bfloat16", ml_dtypes.bfloat16, np.dtype("bfloat16")])
def test_dtype_fixes_a_free_variable(dtype):
    assert ops.cast.plan(X, dtype=dtype).dtypes == {"T": "f32", "U": "bf16"}


def test_a_free_variable_comes_from_a_dict_or_out_or_is_f32():
    assert ops.cast.plan(X, dtype={"U": "i8"}).dtypes["U"] == "i8"
    assert ops.cast.plan(X, out=Abstract((3, 4), "u16")).dtypes["U"] == "u16"
    assert_array_equal(ops.full(2.5, shape=(2, 3)), np.full((2, 3), 2.5, "f4"), strict=True)
    assert ops.full(7, out=np.zeros(3, "f4")).tolist() == [7, 7, 7]
    for call, message in [
        (lambda: ops.cast(X), "no input fixes U"),
        (lambda: ops.cast(X, dtype="half"), "not one of kgen's dtypes"),
        (lambda: ops.cast(X, dtype={"V": "i8"}), "names 'V'"),
        (lambda: ops.cast(X, dtype="i8", out=X.copy()), "'y' is f32, but dtype= is i8"),
        (lambda: ops.bitcast(X, dtype="i8"), "4 and 1 bytes|1 and 4 bytes"),
        (lambda: ops.full(1.0), "pass shape="),
        (lambda: ops.full(1.0, shape=2.0), "a shape is a tuple of integers"),
    ]:
        with pytest.raises(TypeError, match=message):
            call()


def test_an_option_gives_way_to_the_specs_own_name(make):
    op = make("{inputs: {out: T, self: T}, outputs: {y: T}, compute: y = out - self}")
    result = np.empty_like(X)
    assert op(out=X, self=X[0], out_=result) is result
    assert_array_equal(result, X - X[0])


def test_only_a_new_constant_compiles_again(make, recorder):
    op = make(SCALED, recorder)
    for count in range(8, 40, 4):
        assert op(np.ones(count, "f4"), alpha=count, shift=count)[-1] == 2 * count
    assert len(recorder.compiled) == 1
    for _ in range(2):
        assert op(X, shift=1, gain=-math.inf)[0, 0] == -math.inf
    assert len(recorder.compiled) == 2
    assert not np.signbit(op(X, shift=1, gain=0.0)).any()
    assert np.signbit(op(X, shift=1, gain=-0.0)).all()
    assert np.isnan(op(X, shift=1, gain=math.nan)).all()


def test_integer_constants_reach_their_limits(make):
    op = make("{constants: {k: 1}, outputs: {y: 'i64[]'}, compute: y = k}")
    assert op(-(2**63)) == -(2**63)


def test_a_form_that_no_build_emits_is_rendered_on_demand():
    assert_array_equal(ops.gated(X, X, activation="square"), X**3)
    with pytest.raises(ValueError, match="single word"):
        ops.gated(X, X, activation="a + b")
    with pytest.raises(ValueError, match="no_such_op"):
        ops.gated(X, X, activation="no_such_op")


def test_precompile_runs_the_compiler_once(make, recorder):
    op = make("add", recorder)
    calls = [(X, X), (X, X[0]), (X.astype("i2"),) * 2]
    plans = [op.plan(*call) for call in calls]
    assert not recorder.compiled
    op.precompile(plans)
    for a, b in calls:
        assert_array_equal(op(a, b), a + b)
    assert [len(names) for names in recorder.compiled] == [3]


def test_threads_share_an_op_whose_plans_are_being_dropped(make, monkeypatch):
    monkeypatch.setattr(op_module, "MOST_PLANS", 4)
    op = make("add")
    op(X, X)

    def total(count):
        x = np.ones(count, "f4")
        return op(x, x).sum()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, range(100))) == list(range(0, 200, 2))
    assert len(op._plans) <= 4 + 4


def test_load_picks_a_spec_by_name(tmp_path):
    path = tmp_path / "two.yaml"
    spec = "{name: %s, inputs: {x: T}, outputs: {y: T}, compute: y = x}"
    path.write_text(f"{spec % 'first'}\n---\n{spec % 'second'}")
    assert repr(kgen.load(path, "second")) == "<kgen op second(x, *, out=None)>"
    for name in (None, "third"):
        with pytest.raises(ValueError, match="first, second"):
            kgen.load(path, name)


def test_the_catalogue_is_a_namespace():
    assert "gelu" in dir(ops)
    assert ops.gelu is ops.gelu is copy.deepcopy(ops.gelu)
    with pytest.raises(AttributeError, match="did you mean 'sigmoid'"):
        _ = ops.sigmiod
