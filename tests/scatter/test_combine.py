"""Puts that combine, against NumPy's `ufunc.at`."""

import numpy as np
import pytest

from kgen.dtypes import DTYPES
from kgen.ir.forms import forms_of
from kgen.schedule.stages import plan_stages
from kgen.verify import numbers

UFUNCS = {"add": np.add, "max": np.maximum, "min": np.minimum}
NAMES = [name for name, dtype in DTYPES.items() if dtype.kind in ("bool", "int", "float")]
# One op for all three, so that each dtype is compiled once.
THREE = "\n".join(f"by_{name}.put(rows, v=ids, combine={name}, outside=skip)" for name in UFUNCS)
TABLES = {f"by_{name}": "T[v, d]" for name in UFUNCS}


def draw(rng, shape, dtype):
    """Floats are small whole numbers, whose sum in f32 is exact in any order."""
    low, high = (0, 2) if dtype == "bool" else (-8, 9) if numbers.is_float(dtype) else (0, 2**63)
    values = rng.integers(low, high, shape)
    return (values * 2 + 1 if high > 9 else values).astype(numbers.numpy_type(dtype))


def combined(name, table, ids, rows, dtype):
    keep = (ids >= 0) & (ids < len(table))
    result, rows = (a.astype(float) if numbers.is_float(dtype) else a.copy() for a in (table, rows))
    UFUNCS[name].at(result, ids[keep], rows[keep])
    return numbers.stored(result, dtype) if numbers.is_float(dtype) else result


@pytest.mark.parametrize("dtype", NAMES)
def test_every_dtype_with_duplicates(make_op, backend, dtype):
    rng, count = np.random.default_rng(0), 200 if backend.name == "cpu" else 100_000
    rows, ids = draw(rng, (count, 5), dtype), rng.choice([-1, 0, 0, 0, 2, 3, 6, 7, 2**40], count)
    tables = {name: draw(rng, (7, 5), dtype) for name in UFUNCS}
    expected = {name: combined(name, tables[name], ids, rows, dtype) for name in UFUNCS}
    make_op(THREE, NAMES, updates=TABLES)(rows, ids, *tables.values())
    for name in UFUNCS:
        np.testing.assert_array_equal(tables[name], expected[name], name)


@pytest.mark.parametrize("dtype", ["f16", "f32"])
def test_views_and_nan(make_op, dtype):
    rng = np.random.default_rng(1)
    rows, ids = draw(rng, (6, 40), dtype).T[::-1], rng.integers(0, 9, 80)[::2]
    rows[3, 1], rows[5, 2], rows[7, 2] = np.nan, np.inf, -np.inf
    buffers = {name: draw(rng, (13, 10), dtype) for name in UFUNCS}
    expected = {}
    for name, buffer in buffers.items():
        buffer[1, ::2] = -np.nan
        expected[name] = buffer.copy()
        view = expected[name][1::2, :0:-1].T
        view[...] = combined(name, view, ids, rows, dtype)
    make_op(THREE, NAMES, updates=TABLES)(rows, ids, *(b[1::2, :0:-1].T for b in buffers.values()))
    for name in UFUNCS:
        np.testing.assert_array_equal(buffers[name], expected[name], name)


@pytest.mark.parametrize("dtype", ["f8e4m3", "f8e5m2", "f16", "bf16"])
def test_untouched_elements_keep_their_bits(make_op, dtype):
    type_ = numbers.numpy_type(dtype)
    patterns = np.arange(256**type_.itemsize).astype(f"u{type_.itemsize}")
    bits = np.stack([patterns, patterns * 0]).reshape(-1, 4)
    tables = [bits.copy() for _ in UFUNCS]
    rows, ids = np.ones((2, 4), type_), np.full(2, len(bits) - 1)
    make_op(THREE, NAMES, updates=TABLES)(rows, ids, *(table.view(type_) for table in tables))
    for table, last in zip(tables, (2, 1, 0), strict=True):
        np.testing.assert_array_equal(table[:-1], bits[:-1])
        assert table[-1].view(type_).tolist() == [last] * 4


@pytest.mark.parametrize("deterministic", [False, True])
class TestNarrowSum:
    @pytest.fixture
    def op(self, make_op, deterministic):
        return make_op(f"table.put(rows, v=ids, combine=add, {deterministic=})", ["f16"])

    def test_it_is_not_rounded_on_the_way(self, op):
        table = np.zeros((2, 1), np.float16)
        op(np.float16([[32000]] * 4 + [[-32000]] * 4), np.zeros(8, np.int64), table)
        op(np.ones((5000, 1), np.float16), np.ones(5000, np.int64), table)
        assert table.tolist() == [[0], [5000]]

    @pytest.mark.parametrize("bad", [-1, 2, 2**32])
    def test_a_position_outside_is_an_error(self, op, bad):
        buffer = np.zeros((4, 1), np.float16)
        with pytest.raises(IndexError):
            op(np.ones((2, 1), np.float16), np.array([0, bad]), buffer[1:3])
        assert not buffer[[0, 2, 3]].any()

    def test_no_updates(self, op):
        table = np.ones((2, 1), np.float16)
        op(np.ones((0, 1), np.float16), np.zeros(0, np.int64), table)
        assert table.tolist() == [[1], [1]]


@pytest.mark.parametrize(
    ("compute", "dtype", "stages"),
    [
        ("table.put(rows, v=ids, combine=add)", "f32", 1),
        ("table.put(rows, v=ids, combine=add)", "bf16", 3),
        ("table.put(rows, v=ids, combine=max, deterministic=True)", "f32", 1),
        ("table.put(rows, v=ids, combine=add, deterministic=True)", "i8", 3),
        ("table.put(rows, v=ids, combine=add, deterministic=True)", "f16", 5),
        ("table.put(rows, v=ids, combine=add, deterministic=True)", "f32", 5),
        ("table.put(rows, v=ids, combine=add, deterministic=True)", "f64", 7),
        ("table.put(rows, v=ids)\ntable.put(rows, v=ids // 2, combine=add)", "f16", 4),
        ("table.put(rows, v=ids)\ntable.put(table.at(v=ids) * 2, v=ids // 2)", "f32", 3),
    ],
)
def test_no_stage_goes_over_the_whole_tensor(read_spec, compute, dtype, stages):
    spec, library = read_spec(compute, [dtype])
    plan = plan_stages(spec, forms_of(spec, library)[0].program)
    assert [stage.axes for stage in plan.stages] == [("n", "d")] * stages
