"""The author's own code: references, literal cases, and C that only a reference explains."""

import pytest

from kgen.errors import SpecError
from kgen.runtime.backends import choose
from kgen.verify.case import parse_case
from kgen.verify.check import check

HEAD = "dtypes: {T: [f32]}\ninputs: {x: T}\noutputs: {y: T}\n"
DOUBLE = HEAD + "compute: y = 2 * x\n"
SMOOTH = """
compute: y = smooth(x * 2) + 1
functions:
  smooth: {args: [a], c: "%s", reference: "np.exp(a) - 1"}
"""


@pytest.mark.parametrize("dtype", ["f32", "f64"])
@pytest.mark.parametrize("reference", ["2.00001 * x", "np.where(x > 3, np.nan, 2 * x)"])
def test_a_wrong_reference_fails(subject, first_problem, dtype, reference):
    text = DOUBLE.replace("f32", dtype) + f"reference: y = {reference}"
    assert "differs from the reference at " in first_problem(subject(text), "dense")


def test_a_reference_is_excused_only_what_it_cancels(subject, first_problem):
    text = HEAD + "compute: y = 2 / (1 + exp(-2 * x))\ntest: {ranges: {x: [-30, -20]}}\n"
    assert first_problem(subject(text + "reference: y = 1 + np.tanh(x)"), "dense") is None
    wrong = subject(text + "reference: y = 3 * np.exp(2 * x)")
    assert "differs from the reference at " in first_problem(wrong, "dense")


def test_a_reference_need_not_round_or_saturate(subject, first_problem):
    text = (
        "inputs: {x: f32}\noutputs: {y: f32, code: i8, one: f16}\n"
        "compute: |\n  y = cast(x, f16) - 1\n  code = x * 100\n  one = 1\n"
        "reference: |\n  y, code, one = x - 1, x * 100, 1"
    )
    assert first_problem(subject(text), "dense") is None


def test_tensors_line_up_by_name_over_several_stages(subject, first_problem):
    text = """
        inputs:
          x: f32[b, ..., (g, c)]
          w: f32[g]
        updates:
          count: f32[c]
        outputs:
          y: f32[c, b, ..., g]
        axes: {g: 2}
        compute: |
          y = x * w + count + b
          count = count + size(b)
        reference: |
          rows = np.arange(len(x)).reshape(-1, *[1] * x.ndim)
          y = x.reshape(*x.shape[:-1], 2, len(count)) * w[:, None] + count + rows
          y, count = np.moveaxis(y, -1, 0), count + len(x)
    """
    assert first_problem(subject(text), "high_rank", "broadcast") is None


def test_a_wrong_literal_case_fails(subject, first_problem):
    text = DOUBLE + "test: {cases: [{args: {x: [1, .inf]}, expect: {y: [2, %s]}}]}"
    assert first_problem(subject(text % ".inf"), "literal") is None
    assert "y[1] differs from the case at" in first_problem(subject(text % "7"), "literal")


@pytest.mark.parametrize(
    ("body", "right", "wrong"),
    [
        (SMOOTH, "(expf({a}) - 1.0f)", "(expf({a}) - 1.0001f)"),
        (
            "cuda: '%s'\nreference: y = np.exp(x) - 1",
            "*y = expf(*x) - 1;",
            "*y = expf(*x) - 1.0001;",
        ),
    ],
)
def test_own_c_is_held_to_f32_precision(subject, first_problem, body, right, wrong):
    assert first_problem(subject(HEAD + body % right), "dense") is None
    assert "differs from" in first_problem(subject(HEAD + body % wrong), "dense")


@pytest.mark.parametrize(
    ("rest", "line", "message"),
    [
        ("reference: |\n  z = x\n  y = z + w", 7, "the reference raised NameError"),
        ("reference: raise SystemExit", 5, "raised SystemExit"),
        ("reference: z = x", 5, "never assigns 'y'"),
        ("reference: y = np.zeros(7)", 5, "the shape (7,)"),
        ("reference: y = 'two'", 5, "not an array of numbers"),
        ("test:\n  prepare: x[...] = 1 // 0", 6, "prepare raised ZeroDivisionError"),
        ("test:\n  prepare: x = x + 1", 6, "edit it in place"),
        ("test:\n  ranges: {x: [2, 1]}", 6, "2 is not less than 1"),
        ("test:\n  ranges: {x: [nan, 1]}", 6, "is empty"),
        ("test:\n  cases: [{args: {x: [1]}, expect: {y: [2, 2]}}]", 6, "of shape (2,)"),
        ("scalars: {k: 1}\nrequire: k != k", 1, "refuses every case"),
    ],
)
def test_a_mistake_is_an_error_at_its_line(subject, first_problem, rest, line, message):
    with pytest.raises(SpecError) as caught:
        first_problem(subject(DOUBLE + rest), "dense")
    assert message in str(caught.value)
    assert caught.value.where.line == line


@pytest.mark.parametrize(
    ("args", "message"),
    [("{x: [1, 300], z: [1, 2]}", "i8 cannot hold"), ("{x: [1, 2], z: [1, 2, 3]}", "broadcast")],
)
def test_a_literal_case_must_be_a_call(subject, trials, args, message):
    text = "inputs: {x: i8, z: i8}\noutputs: {y: i8}\ncompute: y = x + z\n"
    with pytest.raises(SpecError, match=message):
        trials(subject(text + f"test: {{cases: [{{args: {args}, expect: {{y: [2, 4]}}}}]}}"))


@pytest.mark.parametrize(
    ("constant", "formula"),
    [
        ("false", "-x if c else x"),
        ("1", "x * c"),
        ("0.0", "x + c"),
    ],
)
def test_a_constant_is_tried_away_from_its_default(subject, first_problem, constant, formula):
    text = HEAD + f"constants: {{c: {constant}}}\ncompute: y = %s\nreference: y = {formula}"
    assert first_problem(subject(text % formula), "dense") is None
    assert "differs from the reference" in first_problem(subject(text % "x"), "dense")


@pytest.mark.parametrize(
    ("spec", "args", "right", "wrong"),
    [
        (
            ("{x: 'T[..., n]', w: 'T[n]'}", "T[...]", "sum(x * w, over=n)"),
            "{x: [[[1], [2]], [[3], [4]]], w: [[1], [10]], axis: [0, 2], keepdims: true}",
            "[[[31], [42]]]",
            "[[[21], [43]]]",
        ),
        (
            ("{x: 'list[T[..., n]]'}", "T[..., m]", "concat(x, over=n, into=m)"),
            "{x: [[[1, 2]], [[3, 4]]], axis: 0}",
            "[[1, 2], [3, 4]]",
            "[[1, 3], [2, 4]]",
        ),
        (
            ("{x: 'list[T]'}", "T[..., m]", "concat(x, into=m)"),
            "{x: [[1, 2], [3, 4]], axis: 0}",
            "[[1, 2], [3, 4]]",
            "[[1, 3], [2, 4]]",
        ),
    ],
)
def test_a_literal_case_may_choose_its_axes(subject, spec, args, right, wrong):
    head = "inputs: {}\noutputs:\n  y: {}\ncompute: y = {}".format(*spec)

    def problem(expected):
        made = subject(f"{head}\ntest:\n  cases: [{{args: {args}, expect: {{y: {expected}}}}}]")
        return check(made, made.trial(parse_case("literal:1")), choose.get("cpu"))

    assert problem(right) is None
    assert "differs from the case at" in problem(wrong)


def test_a_reference_sees_the_type_variables(subject, first_problem):
    text = DOUBLE + "reference: y = x * dict(f32=2)[T]"
    assert first_problem(subject(text), "dense") is None
