"""The type that each operation is done in, and what is folded away."""

import itertools

import numpy as np
import pytest

from kgen.dtypes import DTYPES, GROUPS, SPELLINGS
from kgen.ir.precision import Precision

FIXED = {name: name for name in ("bool", "i8", "u8", "i32", "u64", "f8e4m3", "f16", "bf16", "f32")}
INPUTS = {f"{name}_": dtype for name, dtype in FIXED.items()}
SCALARS = {"alpha": 0.5, "count": 3}


def named(program, name):
    (index,) = (index for index, given in program.names.items() if given == name)
    return index


def operations(program):
    order = program.needed_by(program.stores.values())
    return [program.nodes[index].op for index in order]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("f16_ + bf16_", "f32"),
        ("f8e4m3_ * f8e4m3_", "f32"),
        ("f16_ + cast(f32_, f64)", "f64"),
        ("f16_ + 1e-8", "f32"),
        ("f16_ * alpha", "f32"),
        ("u8_ * 0.5", "f32"),
        ("i32_ * alpha", "f32"),
        ("i32_ / i32_", "f32"),
        ("i32_ + f16_", "f32"),
        ("sqrt(i32_)", "f32"),
        ("floor(i8_)", "i8"),
        ("i8_ + 1", "i8"),
        ("i8_ * count", "i8"),
        ("i8_ + u8_", "i16"),
        ("u64_ + i8_", "f64"),
        ("bool_ + bool_", "bool"),
        ("bool_ + 1", "i64"),
        ("bool_ + u8_", "u8"),
        ("u64_ < i8_", "bool"),
        ("alpha * count", "f64"),
        ("count / 7", "f64"),
        ("count * count", "i64"),
        ("where(bool_, f16_, f16_)", "f16"),
        ("where(bool_, 1, 0.5)", "f32"),
        ("nextafter(f16_, 0)", "f16"),
    ],
)
def test_type_of(lower, expression, expected):
    compute = f"value = {expression}\ny = value"
    (form,) = lower(inputs=INPUTS, scalars=SCALARS, outputs={"y": "f32"}, compute=compute)
    program = form.program
    assert program.nodes[named(program, "value")].type.resolve({}) == expected


def test_an_integer_quotient_is_f64_if_the_call_has_an_f64_tensor(lower):
    (form,) = lower(inputs={"x": "i32"}, compute="ratio = x / 3\ny = ratio")
    ratio = form.program.nodes[named(form.program, "ratio")].type
    assert [ratio.resolve({"T": name}) for name in GROUPS["floats"]] == ["f32"] * 3 + ["f64"]


def test_integers_promote_as_in_numpy_in_exactly_one_form(lower):
    forms = lower(
        dtypes={"A": "ints", "B": "ints"},
        inputs={"a": "A", "b": "B"},
        outputs={"y": "f64"},
        compute="total = a + b\ny = total",
    )
    for a, b in itertools.product(GROUPS["ints"], repeat=2):
        programs = [(form.program, form.program.domain.variables) for form in forms]
        (program,) = (p for p, allowed in programs if a in allowed["A"] and b in allowed["B"])
        total = program.nodes[named(program, "total")].type.resolve({"A": a, "B": b})
        assert total == SPELLINGS[np.promote_types(DTYPES[a].numpy_name, DTYPES[b].numpy_name).name]


@pytest.mark.parametrize(
    ("compute", "expected"),
    [
        ("y = x * 1 + 0", ["load"]),
        ("y = x if 2 > 1 else exp(x)", ["load"]),
        ("unused = exp(x)\ny = x", ["load"]),
        ("y = exp(x) * exp(x)", ["load", "exp", "mul"]),
        ("y = x ** 2", ["load", "mul"]),
        ("y = x / 4", ["load", "literal", "mul"]),
        ("y = x / 3", ["load", "literal", "divide"]),
        ("y = x * (2 + 3)", ["load", "literal", "mul"]),
        ("y = cast(cast(x, f16), f32)", ["load", "convert", "convert"]),
        ("y = x\nfor _ in range(3):\n  y = sin(y)", ["load", "sin", "sin", "sin"]),
    ],
)
def test_what_is_left_to_compute(lower, compute, expected):
    (form,) = lower(inputs={"x": "f32"}, outputs={"y": "f32"}, compute=compute)
    assert operations(form.program) == expected


def test_a_value_that_is_only_chosen_is_not_converted(lower):
    (form,) = lower(compute="y = x if x > 0 else x * 2")
    program = form.program
    choice = program.nodes[program.stores["y"]]
    assert (choice.op, program.nodes[choice.args[1]].op) == ("where", "load")


def test_an_integer_scalar_must_fit_what_it_meets(lower):
    (form,) = lower(dtypes={"T": "ints"}, scalars={"k": 1}, compute="y = x // (k + 1) + 1000")
    assert [(text, type_.members) for text, type_ in form.program.fits] == [("k + 1", ("T",))]


@pytest.mark.parametrize(
    ("compute", "function", "may_be_fast"),
    [
        ("y = 2 * log(x)", "log", True),
        ("y = log(x) - 1", "log", False),
        ("y = exp(x) - 1", "exp", True),
        ("y = maximum(x, 0) + log1p(abs(x))", "log1p", True),
        ("y = floor(exp(x))", "exp", False),
        ("y = x if exp(x) > 2 else 0", "exp", False),
    ],
)
def test_coarse_maths_only_where_its_error_cannot_grow(lower, compute, function, may_be_fast):
    (form,) = lower(compute=compute)
    program, roots = form.program, list(form.program.stores.values())
    order = program.needed_by(roots)
    (index,) = (index for index in order if program.nodes[index].op == function)
    assert bool(Precision(program, order, roots).result_types(index)) == may_be_fast
