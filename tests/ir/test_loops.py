"""What a loop carries, and when a `range` is written out."""

from collections import Counter

import pytest

from kgen.errors import SpecError

SEQUENCE = {"inputs": {"x": "f16[t, d]", "v": "f16[t, e]"}, "outputs": {"y": "f32[t, e]"}}
MATRIX = {"inputs": {"x": "f32[i, j]"}, "outputs": {"y": "f32[i, j]"}}


def needed(program):
    return {index: program.nodes[index] for index in program.needed_by(program.stores.values())}


def ops(form):
    return Counter(node.op for node in needed(form.program).values())


def test_the_state_gains_the_type_and_axes_that_reach_it(lower):
    (form,) = lower(
        **SEQUENCE,
        compute="late = early = 0\n"
        "for t in steps(t):\n"
        "  y = sum(late, over=d)\n"
        "  late = early * v\n"
        "  early = early + x",
    )
    program = form.program
    (loop,) = (index for index, node in needed(program).items() if node.op == "loop")
    states = {
        program.names[carried]: program.nodes[carried] for carried, _ in program.states_of(loop)
    }
    assert {name: node.axes for name, node in states.items()} == {
        "late": {"t", "d", "e"},
        "early": {"t", "d"},
    }
    assert {node.type.resolve({}) for node in states.values()} == {"f32"}
    assert sum(node.op == "carried" for node in program.nodes) == 2
    result = program.nodes[program.stores["y"]]
    assert (result.op, result.axes) == ("history", {"t", "e"})
    assert result.args[1] in program.body_of(loop)


RECURRENT = {"inputs": {"x": "f32[t, n]", "w": "f32[n, j]"}, "outputs": {"y": "f32[n]"}}


@pytest.mark.parametrize(
    "step",
    [
        "y = tanh(dot(y.at(n=j), w, over=j) + x)",
        "y = y + x - mean(y, over=n)",
        "y = x - max(2 * y + 1, over=n)",
        "twice = 2 * y\n  y = twice.at(n=n - 1, outside=0) + x",
        "y = cumsum(y, over=n) + x",
        "y = softmax(y, n=n) + x",
    ],
)
def test_a_step_may_use_the_axis_that_it_gives(lower, step):
    (form,) = lower(**RECURRENT, compute=f"y = 0.0\nfor t in steps(t):\n  {step}")
    result = form.program.nodes[form.program.stores["y"]]
    assert (result.op, result.axes) == ("final", {"n"})


def test_an_axis_that_no_step_gives_is_refused(lower):
    with pytest.raises(SpecError, match="'y' has no axis 'j'"):
        lower(**RECURRENT, compute="y = 0.0\nfor t in steps(t):\n  y = sum(y, over=j) + x")


def test_the_final_state_lacks_the_axis(lower):
    (form,) = lower(
        inputs={"x": "i8[t, d]"},
        outputs={"y": "i8[d]"},
        compute="y = 0\nfor t in steps(t):\n  y = y * 3 + x",
    )
    result = form.program.nodes[form.program.stores["y"]]
    assert (result.op, result.axes) == ("final", {"d"})


def test_a_loop_with_no_state_is_only_its_values(lower):
    (form,) = lower(
        inputs={"x": "f32[t]"},
        outputs={"y": "f32[]"},
        compute="for t in steps(t):\n  x = x * 2\n  one = 1.0\n"
        "y = sum(x, over=t) / sum(one, over=t)",
    )
    assert not ops(form)["loop"]


def test_an_inner_loop_is_in_the_outer_body(lower):
    (form,) = lower(
        inputs={"x": "f32[i, j]"},
        outputs={"y": "f32[]"},
        compute="y = 0.0\nfor i in steps(i):\n  row = 0.0\n"
        "  for j in steps(j):\n    row = row * y + x\n  y = row",
    )
    inner, outer = (i for i, node in needed(form.program).items() if node.op == "loop")
    assert set(form.program.body_of(inner)) < set(form.program.body_of(outer))


@pytest.mark.parametrize(
    ("loop", "turns", "reductions"),
    [
        ("for _ in range(20):\n  y = y / sum(y, over=j)", "20", 1),
        ("for _ in range(20):\n  s = sum(y, over=j)\n  y = y / s", "20", 1),
        ("for _ in range(20):\n  s = sum(y, over=j)\n  y = y / s\ny = y * s", "19", 2),
        ("for _ in range(1000):\n  y = sin(y)", "1000", 0),
        ("for _ in range(20):\n  y = sin(y)", None, 0),
        ("for _ in range(2):\n  y = y / sum(y, over=j)", None, 2),
        ("for k in range(5):\n  y = y / sum(y + k, over=j)", None, 5),
        ("for _ in range(5):\n  y = y.at(j=0) / sum(y + x, over=j) + x", None, 5),
    ],
)
def test_which_ranges_stay_loops(lower, loop, turns, reductions):
    (form,) = lower(**MATRIX, compute=f"y = x\n{loop}")
    assert dict(form.sizes.steps).get("turn") == turns
    assert (ops(form)["loop"], ops(form)["reduce"]) == (bool(turns), reductions)
