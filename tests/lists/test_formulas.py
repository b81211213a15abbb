"""Formulas around concat and split, and those that are refused."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kgen


def pieces(*widths, rows=3, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.standard_normal((rows, width)).astype(np.float32) for width in widths]


def test_work_before_and_after_a_concat_fuses(load):
    op = load("""
        inputs: {a: "list[T[..., n]]", b: "list[T[..., n]]", gain: "T[...]", bias: "T[m]"}
        scalars: {alpha: 2.0}
        outputs: {y: "T[..., m]"}
        compute: y = concat(relu(a * gain) + alpha * b, over=n, into=m) + bias + m / size(m)
    """)
    a, b = pieces(3, 0, 9), pieces(3, 0, 9, seed=1)
    gain, bias = np.float32([1, -2, 3]), np.arange(12, dtype=np.float32)
    wanted = np.maximum(np.hstack(a) * gain[:, None], 0) + 2 * np.hstack(b) + bias + bias / 12
    assert len(op.plan(a, b, gain, bias).launches) == 1
    assert_allclose(op(a, b, gain, bias), wanted, rtol=1e-6)
    with pytest.raises(ValueError, match="differ at piece 1: 'n' is 1 in 'b' and 0 in 'a'"):
        op(a, pieces(3, 1, 8), gain, bias)
    with pytest.raises(ValueError, match=r"'b' has 2 piece\(s\), but 'a' has 3"):
        op(a, pieces(3, 9), gain, bias)


def test_positions_and_tensors_carry_on_from_launch_to_launch(load):
    op = load("""
        dtypes: {T: i64}
        inputs: {parts: "list[T[]]", step: "T[m]"}
        outputs: {y: "T[m]"}
        compute: y = concat(parts, into=m) + m * step
    """)
    values = np.arange(2500)
    assert len(op.plan(list(values), values).launches) == 3
    assert_array_equal(op(list(values), values), values + values**2)


def test_two_splits_share_a_launch(load):
    op = load("""
        inputs: {x: "T[b, m]", shifts: "list[T[n]]"}
        scalars: {sizes: "list[int]"}
        outputs: {low: "list[T[b, n]]", high: "list[T[b, n]]"}
        compute: |
          low = split(x * 2, over=m, into=n, sizes=sizes) + shifts
          high = split(x, over=m, into=n) - low
    """)
    (x,), shifts = pieces(7), [np.float32([1, 2]), np.ones(5, np.float32)]
    low, high = op(x, shifts, [2, 5])
    assert len(op.plan(x, shifts, [2, 5]).launches) == 1
    assert_allclose(np.hstack(low), 2 * x + np.hstack(shifts), rtol=1e-6)
    assert_allclose(np.hstack(high), x - np.hstack(low), atol=1e-6)
    given = [np.empty_like(piece) for piece in high]
    assert op(x, shifts, [2, 5], out=(None, given))[1][1] is given[1]
    with pytest.raises(ValueError, match="'n' is 3 in 'sizes' and 2 in 'shifts'"):
        op(x, shifts, [3, 4])


def test_reductions_and_reads_of_the_joined_value(load):
    op = load("""
        inputs: {parts: "list[T[..., n]]"}
        outputs: {shares: "list[T[..., n]]", last: T}
        compute: |
          whole = concat(parts * parts, over=n, into=k)
          shares = split(whole / sum(whole, over=k), over=k, into=n)
          last = whole.at(k=size(k) - 1)
    """)
    parts = pieces(2, 5, 0)
    shares, last = op(parts)
    squares = np.hstack(parts) ** 2
    assert [share.shape for share in shares] == [part.shape for part in parts]
    assert_allclose(np.hstack(shares), squares / squares.sum(1, keepdims=True), rtol=1e-5)
    assert_allclose(last, squares[:, -1], rtol=1e-6)


def test_lists_that_are_cut_differently(load):
    op = load("""
        inputs: {a: "list[T[..., n]]", b: "list[T[..., k]]"}
        outputs: {columns: "list[T]"}
        compute: columns = split(concat(a, over=n, into=m) - concat(b, over=k, into=m), over=m)
    """)
    a, b = pieces(1, 4), pieces(2, 2, 1, seed=1)
    assert_array_equal(op(a, b), (np.hstack(a) - np.hstack(b)).T)
    with pytest.raises(ValueError, match="'m' is 4 there and 5 in 'a'"):
        op(a, b[:2])


def test_a_list_needs_no_join(load):
    op = load("""
        inputs: {gradients: "list[T[..., n]]"}
        updates: {weights: "list[T[..., n]]"}
        outputs: {old: "list[T[..., n]]"}
        compute: |
          old = weights
          weights = weights - gradients / 2
    """)
    gradients, weights = pieces(5, 0, 30), pieces(5, 0, 30, seed=1)
    before = np.hstack(weights)
    assert len(op.plan(gradients, weights).launches) == 1
    assert_array_equal(np.hstack(op(gradients, weights)), before)
    assert_array_equal(np.hstack(weights), before - np.hstack(gradients) / 2)


def test_an_updated_list_is_read_as_it_was(load):
    op = load("""
        updates: {parts: "list[T[b, n]]"}
        compute: |
          whole = concat(parts, over=n, into=m)
          parts = parts + split(whole.at(m=size(m) - 1 - m), over=m, into=n)
    """)
    parts = pieces(2, 7)
    before = np.hstack(parts)
    op(parts)
    assert_array_equal(np.hstack(parts), before + before[:, ::-1])


def test_names_that_the_kernel_uses(load):
    op = load("""
        dtypes: {Column: f32}
        inputs: {seams: "list[Column[bands, n]]", thread: "Column[bands]?"}
        outputs: {column: "Column[Axis, bands]"}
        graph:
          - {op: concat, inputs: [seams], output: column, over: n, into: Axis}
    """)
    parts = pieces(2, 3)
    assert_array_equal(op(parts), np.hstack(parts).T)


DECLARED = """
inputs: {parts: "list[T[b, n]]", x: "T[b, m]"%s}
scalars: {sizes: "list[int]", alpha: 1.0}
outputs: {y: "%s"}
compute: |
  %s
"""
JOINED = "concat(parts, over=n, into=m)"


@pytest.mark.parametrize(
    ("more", "output", "formula", "message"),
    [
        ("", "T[b, m]", "y = concat(parts * n, over=n, into=m)", "its position cannot be used"),
        ("", "T[b, m]", f"y = {JOINED} * size(n)", "its size cannot be used"),
        (', w: "T[n]"', "T[b, m]", f"y = {JOINED}", "'w' cannot lie along it"),
        ("", "T[b, m]", "y = parts", "this value is a list, but 'y' is one tensor"),
        ("", "list[T[b, n]]", "y = x", "'y' is a list, but this value is one tensor"),
        ("", "T[b, m]", "y = concat(x, over=b, into=k)", "this value is not a list"),
        ("", "T[b, m]", "y = split(parts, over=n, into=k)", "this value is already a list"),
        ("", "T[b, m]", "y = concat(parts, over=n)", "takes one value and into="),
        ("", "T[b, m]", "y = concat(parts, into=m, sizes=sizes)", "takes no 'sizes'"),
        ("", "T[b, m]", "y = concat(parts, over=m, into=k)", "has no axis 'm'; its axes are b, n"),
        ("", "T[b, m]", "y = concat(parts, over=n, into=b)", "already has the axis 'b'"),
        ("", "T[b, m]", "y = concat(parts, over=n, into=alpha)", "'alpha' is not an axis"),
        ("", "T[b, m]", f"y = {JOINED} + concat(parts, over=n, into=k)", "already make up"),
        ("", "T[b, m]", f"y = {JOINED} + concat(parts, into=k)", "pieces of 'parts' are not"),
        ("", "T[b]", "y = sum(parts, over=n)", "can only be worked on pointwise"),
        ("", "T[b, m]", "y = x * sizes", "a list of integers, not a number"),
        ("", "list[T[b, k]]", "y = split(x, over=m, into=k)", "nothing gives the sizes along 'k'"),
        ("", "list[T[b, k]]", "y = split(x, over=m, into=k, sizes=alpha)", "or one integer"),
        ("", "list[T[b]]", "y = split(x, over=m, sizes=2)", "each piece is one position"),
        ("", "list[T[(b, k)]]", "y = split(x, over=m, into=k, sizes=2)", "as a whole dimension"),
        ("", "list[T[b, k]]", "y = chunk(x, 2)", "takes or gives a list"),
        ("", "T[b, m]", f"y = {JOINED}\naxes: {{n: 2}}", "it has no one size"),
        ("", "T[b, m]", f"y = {JOINED}\nrequire: sum(alpha) > 0", r"takes one list\[int\] scalar"),
        ("", "T[b, m]", f"y = {JOINED}\nrequire: sizes > 0", r"write sum\(sizes\)"),
        ("", "T[b, m]", f"y = {JOINED}\nconstants: {{c: 'list[int]'}}", "cannot be compiled in"),
    ],
)
def test_refused(load, more, output, formula, message):
    with pytest.raises(kgen.SpecError, match=message):
        load(DECLARED % (more, output, formula))
