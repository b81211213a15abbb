"""Puts among other statements, against the same steps in NumPy."""

import numpy as np
import pytest

V, N, D = 6, 9, 3


def put(table, value, ids, ufunc=None):
    result = table.copy()
    if ufunc is None:
        result[ids] = value
    else:
        ufunc.at(result, ids, value)
    return result


def add(table, value, ids):
    return put(table, value, ids, np.add)


# Each formula assigns `y` and changes `table`; its function takes (table, rows, ids).
CASES = {
    "an output is filled first": (
        "y = 1\ny.put(rows, v=ids, combine=add)\ntable = table + y",
        lambda t, r, i: (y := add(t * 0 + 1, r, i), t + y),
    ),
    "an output starts as the old update": (
        "y = table\ny.put(rows, v=ids, combine=max)\ntable.put(7, v=ids)",
        lambda t, r, i: (put(t, r, i, np.maximum), put(t, 7, i)),
    ),
    "the result is read again": (
        "table.put(rows, v=ids, combine=add)\ny = table.at(v=size(v) - 1 - v) * 2",
        lambda t, r, i: (add(t, r, i)[::-1] * 2, add(t, r, i)),
    ),
    "a chain is read halfway": (
        "table.put(rows, v=ids, combine=add)\ny = table\ntable.put(2, v=ids // 2, combine=min)",
        lambda t, r, i: (y := add(t, r, i), put(y, 2, i // 2, np.minimum)),
    ),
    "a chain of combining puts": (
        "y = table\ntable.put(rows, v=ids, combine=add)\n"
        "table.put(rows, v=ids // 2, combine=add, deterministic=True)",
        lambda t, r, i: (t, add(add(t, r, i), r, i // 2)),
    ),
    "the value reads its own tensor": (
        "y = 0\ntable.put(table, v=(v + 1) % size(v))\n"
        "table.put(table.at(v=ids), v=ids // 2, combine=add)",
        lambda t, r, i: (t * 0, add(s := np.roll(t, 1, 0), s[i], i // 2)),
    ),
    "the position reads its own tensor": (
        "old = table\ntable.put(1, v=ids)\ny = table\n"
        "table.put(old, v=cast(abs(table.at(d=0)), i64), combine=add)",
        lambda t, r, i: (y := put(t, 1, i), add(y, t, abs(y[:, 0]).astype(int))),
    ),
    "the value has extra axes": (
        "y = table\ny.put(rows, v=2, combine=add)\ntable.put(rows, v=ids, d=0, combine=add)",
        lambda t, r, i: (add(t, r, i * 0 + 2), add(t, r.sum(1), (i, 0))),
    ),
    "a called spec puts": (
        "y = added(rows, ids, table)\ntable.put(y.at(v=ids), v=ids)",
        lambda t, r, i: (add(t, r, i), add(t, r, i)),
    ),
}
ADDED = {
    "name": "added",
    "dtypes": {"T": "numbers"},
    "inputs": {"rows": "T[n, d]", "ids": "i64[n]", "start": "T[v, d]"},
    "outputs": {"z": "T[v, d]"},
    "compute": "z = start\nz.put(rows, v=ids, combine=add)",
}


def arguments(type_):
    rng = np.random.default_rng(0)
    table, rows = (rng.integers(1 - V, V, (size, D)).astype(type_) for size in (V, N))
    return table, rows, rng.integers(0, V - 1, N)


@pytest.mark.parametrize("type_", [np.float16, np.float32])
@pytest.mark.parametrize("case", CASES)
def test_formula(make_op, case, type_):
    compute, function = CASES[case]
    table, rows, ids = arguments(type_)
    expected = function(table.copy(), rows, ids)
    op = make_op(compute, ["f16", "f32"], [ADDED], outputs={"y": "T[v, d]"})
    np.testing.assert_array_equal([op(rows, ids, table), table], expected)


def test_a_narrow_integer_has_wrapped_when_it_is_read_again(make_op):
    op = make_op(
        "table.put(rows, v=ids, combine=add)\ny = table", ["i8"], outputs={"y": "i32[v, d]"}
    )
    table = np.int8([[100]])
    assert op(np.int8([[100]]), np.array([0]), table).tolist() == table.tolist() == [[-56]]


def test_a_result_may_be_broadcast_into_an_earlier_tensor(make_op):
    op = make_op("y = 0\ny.put(1, v=ids, combine=add)\ntable = y", outputs={"y": "T[v]"})
    table, rows, ids = arguments(np.float32)
    counts = np.bincount(ids, minlength=V)
    np.testing.assert_array_equal(op(rows, ids, table), counts)
    np.testing.assert_array_equal(table.T, [counts] * D)
