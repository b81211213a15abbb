"""Algorithm stages from C: the same facts and choices as from Python, and the same results."""

import random
from dataclasses import replace

import numpy as np
import pytest
from launcher.harness import Arena, Launcher
from runtime import sums

from kgen.manifest import Listed, Method, Run

KINDS = ["dense", "transposed", "fortran", "padded", "sliced", "reversed", "stepped"]

SUMS = """
name: sums
inputs: {x: "f32[..., k]"}
outputs: {y: "f32[...]"}
scalars: {scale: 1.0}
compute: y = sum(x, over=k) * scale
"""

GATHERING = """
name: gathering
inputs:
  x: f32[..., t, c]
  rows: i32[m]
  w: f32[n, c, tap]
  scale: i16[n]
outputs:
  y: f32[..., m, n]
compute: |
  left = x.at(t=rows + tap, outside=0)
  y = dot(left, w * scale, over=(c, tap)) + n
"""


def every_fact(stage):
    yield from ("arch", "multiprocessors", "shared_limit", "reach")
    for g in (group.name for group in stage.groups):
        yield from (f"{g}.{fact}" for fact in ("count", "inner", "extents[-2]", "extents[-3]"))
    ports = [port.name for port in stage.ports]
    for t in [*ports, *(f"tensors[{place}]" for place in range(len(stage.tensors)))]:
        facts = "dtype size address loaded written backwards indexed sizes[0] steps[0] steps[1]"
        yield from (f"{t}.{fact}" for fact in facts.split())
        along = "step strides[-2] pitch moves flat varies picks reach"
        yield from (f"{t}.{g.name}.{fact}" for g in stage.groups for fact in along.split())
    yield from (f"{port}.{fact}" for port in ports for fact in ("is_move", "is_plain"))
    yield from ("left.handed[0].dtype", "result.given[0].size", "sum(t.size for t in tensors)")
    yield "all(t.k.reach > 1 for t in right.tensors if t.k.moves)"
    for function in ("power_of_two", "bit_length", "largest_prime_factor"):
        yield f"{function}(m.count * k.count)"
    for function in ("round_up", "gcd", "largest_divisor"):
        yield f"{function}(k.count * 6, m.count)"
    rng = random.Random(0)
    yield from (expression(rng, 3) for _ in range(300))


def expression(rng, depth):
    """A launcher works out the parts that it can before it prints the rest."""
    if depth == 0 or rng.random() < 0.15:
        known = ("0", "1", "2", "7", "-3", "True", "left.size", "left.is_move")
        at_call = ("m.count", "n.count - 3", "right.k.step", "left.backwards", "k.count > 9")
        return f"({rng.choice(rng.choice([known, at_call, at_call]))})"
    shapes = [
        *(
            f"{{}} {op} {{}}"
            for op in ["+", "-", "*", "//", "%", "==", "!=", "<", ">=", "and", "or", "and", "or"]
        ),
        *(f"{name}({{}}, {{}})" for name in ["minimum", "maximum", "gcd", "ceil_divide"]),
        *("not {}", "-{}", "abs({})", "{} if {} else {}", "{} and {} and {}", "{} or {} or {}"),
        *("({} if {} else 2) == 2", "(1 if {} else {}) == 1", "0 if {} else {}", "{} < {} <= {}"),
    ]
    return f"({rng.choice(shapes).format(*(expression(rng, depth - 1) for _ in range(3)))})"


def probing(manifest, source):
    """Its one kernel does nothing, but takes every fact."""
    (stage,) = manifest.forms[0].stages
    facts = tuple(every_fact(stage))
    run = Run("probe", "", "1", "1", integers=facts)
    table = (Method("probe", "True", {}, (run,), listed=(Listed(),)),)
    kernel = (
        f"\ntemplate <typename Ports> void {stage.prefix}_probe(Ports{', kg::i64' * len(facts)})"
    )
    return replace(manifest, methods={stage.table: table}), replace(
        source, text=source.text + kernel + " {}"
    )


def draw_gathering(rng):
    arena = Arena(rng)
    batch = tuple(rng.choice([1, 2, 3], rng.integers(3)))
    t, c, m, n, tap = (int(rng.choice([1, 3, 4, 8])) for _ in range(5))
    shapes = [(*batch, t, c), (m,), (n, c, tap), (n,), (*batch, m, n)]
    arrays = [
        arena.view(shape, dtype, rng.choice(KINDS), int(rng.choice([0, 0, 1, 2])))
        for shape, dtype in zip(shapes, ["f4", "i4", "f4", "i2", "f4"], strict=True)
    ]
    for array in arrays:
        array[...] = rng.integers(-2, 5, array.shape)
    return arrays


def with_workspace(op, *arguments):
    return op(*arguments, workspace=np.empty(op.workspace_size(*arguments), np.uint8))


def test_the_facts_are_those_of_python(tmp_path):
    op, rng = Launcher(tmp_path, GATHERING, probing).on_cpu(), np.random.default_rng(0)
    facts = list(every_fact(op.manifest.forms[0].stages[0]))
    for _ in range(60):
        *inputs, y = draw_gathering(rng)
        assert op(*inputs, y) == "OK"
        (launch,) = op.python.plan(*inputs, out=y).launches
        found = op.starts()[0][3]
        assert {fact: found[str(place)] for place, fact in enumerate(facts)} == dict(
            zip(facts, launch.tail[1:], strict=True)
        )


def test_a_product_with_indexed_ports_is_right(tmp_path):
    op, rng = Launcher(tmp_path, GATHERING).on_cpu(), np.random.default_rng(1)
    for _ in range(20):
        x, rows, w, scale, y = draw_gathering(rng)
        assert with_workspace(op, x, rows, w, scale, y) == "OK"
        places = rows[:, None] + np.arange(w.shape[2])
        inside = (places >= 0) & (places < x.shape[-2])
        left = x[..., places * inside, :] * inside[..., None]
        wanted = np.einsum("...mtc,nct,n->...mn", left, w, scale) + np.arange(len(w))
        np.testing.assert_array_equal(y, wanted)


@pytest.fixture(scope="module")
def summer(tmp_path_factory):
    def by_hand(_, source):
        return sums.MANIFEST, replace(source, text=sums.CUDA)

    return Launcher(tmp_path_factory.mktemp("sums"), SUMS, by_hand).on_cpu()


def test_the_launches_are_those_of_python(summer):
    rng, names = np.random.default_rng(2), set()
    for _ in range(60):
        arena, shape = Arena(rng), (rng.choice([1, 2]), rng.choice([1, 5]), rng.choice([7, 16, 72]))
        x = arena.view(shape, "f4", rng.choice(["dense", "padded", *KINDS]))
        y = arena.view(shape[:-1], "f4")
        x[...] = rng.integers(-9, 9, shape)
        assert with_workspace(summer, x, y, 2.0) == "OK"
        np.testing.assert_array_equal(y, 2 * x.sum(-1))
        found = [
            (name.removeprefix("try_"), b, t, said["shared"])
            for name, b, t, said in summer.starts()
        ]
        assert found == [
            (own.variant.name, own.shape.blocks, own.shape.threads, own.shape.shared_bytes)
            for own in summer.python.plan(x, out=y).launches
        ]
        names.add(found[0][0])
    assert names == {"mapped", "roomy"}


def test_scratch_is_asked_for_before_anything_is_written(summer):
    x, y = np.ones((3, 33), np.float32), np.zeros(3, np.float32)
    size = summer.workspace_size(x, y, 1.0)
    assert size >= 3 * 4 * 4
    assert summer(x, y, 1.0) == "SMALL_WORKSPACE"
    assert summer(x, y, 1.0, workspace=np.empty(size - 1, np.uint8)) == "SMALL_WORKSPACE"
    assert not y.any()
    assert summer.workspace_size(x[:0], y[:0], 1.0) == 0


def test_an_output_may_lie_over_an_operand(summer):
    x = np.arange(64, dtype=np.float32).reshape(8, 8)
    wanted = x.sum(-1)
    assert with_workspace(summer, x, x[-1], 1.0) == "OK"
    np.testing.assert_array_equal(x[-1], wanted)
