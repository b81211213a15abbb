"""Each mistake in a formula is reported with its place, its cause and a fix."""

import sys

import pytest

from kgen import limits

HEAD = """\
inputs:
  x: T[..., n]
  bias: T[n]?
scalars:
  alpha: 1.0
constants:
  mode: fast
outputs:
  y: T[..., n]
compute: |
"""


def spec(formula):
    return HEAD + "".join(f"  {line}\n" for line in formula.split("\n"))


def pointed_at(error):
    return error.where.source_line[error.where.column - 1 :]


@pytest.mark.parametrize(
    ("formula", "place", "cause", "fix"),
    [
        ("y = x * alpah", "alpah", "unknown name 'alpah'", "did you mean 'alpha'?"),
        ("y = 1 + sigmod(x)", "sigmod", "unknown function 'sigmod'", "'sigmoid'"),
        ("y = float(x)", "float", "unknown function 'float'", "cast(x, f32)"),
        ("y = clamp(x, min=0)", "0)", "takes no 'min'", "3 argument(s) by position"),
        ("y = mode(x)", "mode", "mode is 'fast', which is not a function", ""),
        ("y = y + x", "y + x", "read before it is assigned", "updates"),
        ("z = x", "y: T", "the output 'y' is never assigned", "y = ..."),
        ("y = x + bias", "bias", "used when it is not given", "given(bias)"),
        ("y = x if given(x) else 0", "x) else", "takes an optional input", "question mark"),
        ("y = x + mode", "mode", "is a word, not a number", "compare"),
        ("y = x if mode < 1 else 0", "mode", "compared with another word", "=="),
        ("y = x & 1", "x & 1", "bit operators take integers", "bitcast"),
        ("y = ldexp(x, x)", "ldexp", "integer exponent", "cast"),
        ("y = exp(x, 2)", "exp", "takes 1 argument(s), but is given 2", "exactly 1"),
        ("y = exp(x, base=2)", "2)", "takes no 'base'", "remove"),
        ("y = max(x, 0)", "max", "reduces over an axis", "maximum(a, b)"),
        ("y = cast(x, f17)", "f17", "'f17' is not a type", "'f16'"),
        ("y = bitcast(x * 2, i8)", "x * 2", "types of one size", "cast the value"),
        ("y = x / size(m)", "m)", "'m' is not an axis", "n"),
        ("n = x\ny = x", "n = x", "'n' is an axis", "another name"),
        ("y = x[0]", "x[0]", "not part of the language", "leave the index out"),
        ("y = np.exp(x)", "np.exp", "no module", "exp(...)"),
        ("y = np.pi", "np.pi", "not part of the language", "bare names"),
        ("if alpha:\n  y = x", "if alpha", "not part of the language", "where("),
        ("y = x @ x", "x @ x", "not part of the language", "arithmetic"),
        ("exp(x)", "exp", "not used", "assign"),
        ("y, z = x", "y, z", "1 value(s) are assigned to 2", "one name"),
        ("y = (x, x) + 1", "(x, x)", "gives 2 values", "a, b ="),
        ("y = x + -18446744073709551615", "-1844", "does not fit in 64 bits", "float"),
        ("for _ in range(alpha):\n  y = x", "alpha", "known when compiling", "constants"),
        ("for _ in [1, 2]:\n  y = x", "[1, 2]", "runs over range", "range(4)"),
        ("y = elu(x, alhpa=2)", "2)", "takes no 'alhpa'", "'alpha'"),
        ("y = elu(x, 1, alpha=2)", "2)", "'alpha' is given twice", "elu(x, alpha"),
        ("y = add(x)", "add", "'other' is missing", "add(x, other)"),
        ("y = scalar_mul(x)", "scalar_mul", "needs a value for 'alpha'", "scalar_mul(x, alpha)"),
        ("y = celu(x, alpha=0)", "celu", "requires alpha != 0", "arguments"),
        ("y = bitwise_not(x)", "x)", "but this is a float", "cast"),
        ("y = adam(x)", "adam", "updates a tensor", "formula"),
        ("y = tril(x)", "tril", "does not say which axis", "pass j="),
        ("y = op(x)", "op(x)", "calls itself", "formula"),
        ("y = cumsum(x)", "cumsum", "needs over=", "cumsum(x, over=n)"),
        ("y = cumsum(x, over=m)", "m)", "has no axis 'm'", "'n'"),
        ("y = dot(x, over=n)", "dot", "takes 2 value(s)", "dot(a, b, over=k)"),
        ("y = dot(x, x, over=n, precison=tf32)", "tf32", "takes no 'precison'", "'precision'"),
        ("y = dot(x, x, over=n, precision=half)", "half", "not a choice", "full or tf32"),
        ("_, _ = topk(x, over=n, into=k)\ny = x", "k)", "nothing gives the size", "k: 8"),
        ("y, _ = topk(x, over=n, into=n)", "n)", "already has the axis", "another name"),
        ("y = attend(x, x, over=n, mask=x + 1)", "x + 1", "true or false", "compare it"),
        ("y = attend(x, x, over=n, sink=x + 1)", "x + 1", "varies along", "the score"),
        ("y = rfft(x * 1j, over=n, into=f)", "x * 1j", "takes real values", "fft()"),
        ("_ = irfft(x, over=n, into=m)\ny = x", "m)", "nothing gives the size", "m: 8"),
        ("y = x * 1j", "y =", "cannot become a real", "real()"),
        ("y = x * 1j < 1", "x * 1j <", "does not take complex", "abs()"),
        ("y = erf(x * 1j)", "erf", "erf() does not take complex", "real()"),
        ("y = max(x * 1j, over=n)", "max", "max() does not take complex", "real()"),
        ("y = x.at(n=1j)", "x.at", "a position does not take complex", "real()"),
        ("for i in steps(n):\n  y = x", "i in", "is its axis", "for n in steps(n)"),
        ("for n in steps(m):\n  y = x", "m)", "not an axis", "n"),
        ("y = x\nfor n in steps(n):\n  y = y + 1", "y = x", "cannot start with", "y.at(n=0)"),
        ("s = 0.0\nfor n in steps(n):\n  s = sum(s, over=n)", "steps", "is fixed", "after"),
        ("s = 0.0\nfor n in steps(n):\n  s = s + z", "z", "unknown name", ""),
        ("y = x\nfor n in steps(n):\n  y.put(1, n=0)", "y.put", "inside steps", "after"),
        ("for n in steps(n):\n  for n in steps(n):\n    y = x", "n):", "already inside", "merge"),
    ],
)
def test_mistake(refusal, formula, place, cause, fix):
    error = refusal(spec(formula))
    assert error.where.file.endswith("op.yaml")
    assert pointed_at(error).startswith(place)
    assert cause in error.cause
    assert error.fix and fix in error.fix


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"inputs": {"x": "T[m, n]"}, "outputs": {"y": "T[m]"}}, "the axis 'n', which 'y' lacks"),
        ({"outputs": {"y": "T[..., n]"}}, "nothing gives the size of the axis 'n'"),
        ({"require": ["x > 0"]}, "'x' is not a scalar"),
        ({"require": ["sin(1) > 0"]}, "'sin' cannot be used before the kernel runs"),
        (
            {"outputs": {"y": "T[..., a, b]"}, "axes": {"a": "size(b)", "b": "size(a)"}},
            "nothing gives the size",
        ),
    ],
)
def test_sizes_that_cannot_be_worked_out(refusal, keys, cause):
    assert cause in refusal(compute="y = x", **keys).cause


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ({"op": "add", "inputs": ["x"]}, "'add' takes 2 input(s), but 'other' is missing"),
        ({"op": "elu", "inputs": ["x", "x"]}, "'elu' takes 1 input(s), but is given 2"),
        ({"op": "exp", "inputs": ["x", "x"]}, "'exp' takes 1 argument(s), but is given 2"),
        ({"op": "relu", "inputs": ["later"]}, "unknown name 'later'"),
    ],
)
def test_a_graph_node_with_the_wrong_inputs(refusal, node, cause):
    assert refusal(graph=[node | {"output": "y"}]).cause == cause


def chain(count, formula):
    """Specs that each call the next one as `formula` says; the last is the identity."""
    bodies = [formula.format(f"f{i + 1}") for i in range(count)] + ["x"]
    head = "inputs: {x: T}\noutputs: {y: T}"
    return "\n---\n".join(f"name: f{i}\n{head}\ncompute: y = {b}" for i, b in enumerate(bodies))


def test_specs_that_call_each_other(refusal):
    assert "f0 -> f1 -> f0" in refusal(chain(2, "{}(x)").replace("f2(x)", "f0(x)")).cause


def test_calls_nested_too_deeply(refusal):
    assert "nested more than" in refusal(chain(limits.CALL_DEPTH + 1, "{}(x)")).cause


def test_the_deepest_formula_in_the_deepest_calls_is_lowered(lower):
    before = sys.getrecursionlimit()
    (form,) = lower(chain(limits.CALL_DEPTH, "{}(x)" + " * x" * (limits.FORMULA_DEPTH - 5)))
    assert len(form.program.nodes) > limits.CALL_DEPTH * (limits.FORMULA_DEPTH - 5)
    assert sys.getrecursionlimit() == before


@pytest.mark.parametrize(
    "text",
    [
        chain(30, "{0}(x) + {0}(x + 1)"),
        spec("y = x\nfor _ in range(1000000000000):\n  y = y + 1"),
        spec("y = x\nfor i in range(9999):\n  for _ in range(9999 + i):\n    y = x"),
    ],
    ids=["doubling calls", "long loop", "nested loops"],
)
def test_too_many_operations(refusal, text):
    assert "more than 100,000 operations" in refusal(text).cause


def test_too_many_forms(refusal):
    inputs = {"x": "T"} | {f"extra{i}": "T?" for i in range(60)}
    assert f"more than {limits.FORMS} ways" in refusal(inputs=inputs, compute="y = x").cause
