import mmap

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal

from kgen import ops
from kgen.runtime.arrays import Abstract

BLOCK = np.arange(4 * 6 * 46, dtype=np.float32).reshape(4, 6, 46)
VIEWS = {
    "reversed": BLOCK[::-1, :, ::-1],
    "one value": np.broadcast_to(np.float32(3), (64, 2)),
    "fortran": np.asfortranarray(BLOCK),
    "sliced": BLOCK[:, 1:5, 3:40:3],
    "misaligned": BLOCK.ravel()[1:],
    "0-d": BLOCK[1, 1, 1, ...],
    "scalar": np.float32(4),
    "byte-swapped": BLOCK.astype(">f4"),
    "unaligned": np.frombuffer(b"\0" + BLOCK.tobytes(), "f4", offset=1),
    "rank 16": BLOCK[(None,) * 13],
}
SPLIT = """
    inputs: {x: 'T[..., (g, c)]', scale: 'T[g]'}
    outputs: {y: 'T[..., c, g]'}
    compute: y = x * scale + c
"""
PINNED = """
    inputs: {a: f32, b: f32}
    outputs: {y: f32}
    compute: y = a + b
    layout: {shape: [null, 3, 4], strides: {a: [12, 1, 3], b: [0, 0, 1], y: [24, 8, 2]}}
"""


@pytest.mark.parametrize("name", VIEWS)
def test_any_view_gives_what_its_copy_would(name, make, host_gpu):
    x = VIEWS[name]
    expected = np.asarray(x + x, "f4")
    assert_array_equal(ops.add(x, x), expected, strict=True)
    assert_array_equal(make("add", host_gpu)(x, x), expected, strict=True)
    assert not host_gpu.blocks


@pytest.mark.parametrize("staged", [False, True])
def test_only_the_elements_of_out_are_written(staged, make, host_gpu):
    add, x = make("add", host_gpu if staged else None), BLOCK[0, 0, :16].copy()
    for dtype, index in [("f4", np.s_[1:17]), ("f4", np.s_[31::-2]), (">f4", np.s_[:16])]:
        whole, expected = np.zeros(40, dtype), np.zeros(40, dtype)
        expected[index] = x + x
        out = whole[index]
        assert add(x, x, out=out) is out
        assert_array_equal(whole, expected)


def test_staging_keeps_strides_and_alignment(make, host_gpu):
    add, x = make("add", host_gpu), BLOCK[:, 1:5, 3:40:3]
    add(x, x)
    assert host_gpu.compiled == [[add.plan(x, x).launches[0].instantiation]]
    ((values, _),) = host_gpu.launches
    assert values[0] != x.ctypes.data and values[0] % 16 == x.ctypes.data % 16


@pytest.mark.parametrize("staged", [False, True])
def test_offsets_past_31_bits(staged, make, host_gpu, tmp_path):
    apart = 2**31 + 5
    with open(tmp_path / "sparse", "w+b") as file:
        file.truncate(2 * apart + 64)
        memory = np.frombuffer(mmap.mmap(file.fileno(), 0), np.int8)
    (tmp_path / "sparse").unlink()
    rows = as_strided(memory, (3, 32), (apart, 1))
    rows[:] = values = np.arange(96, dtype=np.int8).reshape(3, 32) // 2
    make("add", host_gpu if staged else None)(rows, rows[::-1], out=rows)
    assert_array_equal(rows, values + values[::-1])
    assert host_gpu.largest < 4096


def test_an_empty_call_compiles_and_launches_nothing(make, recorder):
    result = make(SPLIT, recorder)(np.ones((0, 4096), "f4"), np.ones(2, "f4"))
    assert result.shape == (0, 2048, 2)
    assert not recorder.compiled


def test_outputs_follow_the_order_that_full_inputs_share():
    def strides(*views):
        return ops.add.plan(*(Abstract(shape, "f32", s) for shape, s in views)).outputs["y"].strides

    shape = (2, 3, 4)
    permuted, dense = (shape, (12, 1, 3)), (shape, None)
    assert strides(permuted, (shape, (-24, 2, 6))) == (12, 1, 3)
    assert strides(permuted, ((4,), None)) == (12, 1, 3)
    assert strides(permuted, (shape, (0, 4, 1))) == (12, 1, 3)
    assert strides(permuted, dense) == (12, 4, 1)


def test_split_dimensions_and_named_axes(make):
    op, scale = make(SPLIT), np.array([2, 3], "f4")
    expected = BLOCK.reshape(4, 6, 2, 23) * scale[:, None] + np.arange(23)
    assert_array_equal(op(BLOCK, scale), expected.swapaxes(2, 3))
    with pytest.raises(ValueError, match=r"46 does not split into \(g, c\) with g = 3"):
        op(BLOCK, np.ones(3, "f4"))
    with pytest.raises(ValueError, match=r"'scale' has shape \(\), but is declared T\[g\]"):
        op(BLOCK, np.float32(1))
    with pytest.raises(ValueError, match=r"'bias' .* 'n' is 1 there and 46 in 'x'"):
        ops.bias_activation(BLOCK, np.ones(1, "f4"))


def test_sizes_come_from_scalars(make):
    assert ops.arange(1, 8, 3, dtype="i32").tolist() == [1, 4, 7]
    assert ops.arange(1, 11, 3, dtype="i32").tolist() == [1, 4, 7, 10]
    op = make("{scalars: {k: float}, outputs: {y: 'T[n]'}, axes: {n: k}, compute: y = n}")
    with pytest.raises(ValueError, match=r"size of 'n' must be an integer .* k is 2\.5"):
        op(2.5)
    with pytest.raises(ValueError, match="n is -1"):
        ops.eye(-1)


def test_axis_says_which_dimension_is_the_named_one():
    bias = np.arange(6, dtype="f4") * -99
    result = ops.bias_activation(BLOCK, bias, activation="relu", axis=1)
    assert_array_equal(result, np.maximum(BLOCK + bias[:, None], 0))
    assert result.flags.c_contiguous
    out = np.empty_like(BLOCK)
    assert_array_equal(ops.bias_activation(BLOCK, bias, "relu", axis=-2, out=out), result)
    with pytest.raises(ValueError, match="axis is 3"):
        ops.bias_activation(BLOCK, bias, axis=3)


def test_an_update_is_changed_in_place_and_never_broadcast(make):
    op = make("{inputs: {x: T}, updates: {total: T}, compute: total = total + x}")
    total = BLOCK.copy()
    assert op(BLOCK[0], total) is None
    assert_array_equal(total, BLOCK + BLOCK[0])
    with pytest.raises(ValueError, match=r"update 'total' has shape \(6, 46\), but must"):
        op(BLOCK, total[0])


@pytest.mark.parametrize("staged", [False, True])
def test_a_pinned_layout(staged, make, host_gpu):
    op = make(PINNED, host_gpu if staged else None)
    a, b = np.arange(60, dtype="f4").reshape(5, 4, 3).swapaxes(1, 2), np.arange(4, dtype="f4")
    result = op(a, b)
    assert_array_equal(result, a + b)
    assert result.strides == (96, 32, 8)
    assert_array_equal(op(a[:1], np.broadcast_to(b, (1, 3, 4))), a[:1] + b)
    assert op(a[:0], b).shape == (0, 3, 4)
    with pytest.raises(ValueError, match=r"strides \(12, 4, 1\) .* pins \(12, 1, 3\)"):
        op(a.copy(), b)
    with pytest.raises(ValueError, match=r"'a' has shape \(5, 2, 4\), .* pins \(5, 3, 4\)"):
        op(a[:, :2], b)
    with pytest.raises(ValueError, match="'y' has strides"):
        op(a, b, out=a.copy())


def test_a_pinned_layout_gives_the_shape_of_an_op_without_inputs(make):
    op = make("{outputs: {y: T}, compute: y = 1, layout: {shape: [2, 3]}}")
    assert op.plan().outputs["y"].shape == (2, 3)
    with pytest.raises(ValueError, match=r"pins \(2, 3\)"):
        op.plan(shape=(3, 2))
