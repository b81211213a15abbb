import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal

from kgen import ops
from kgen.runtime.arrays import DeviceArray, Region
from kgen.runtime.overlap import overlaps, overlaps_itself

BOTH = "{inputs: {x: T}, outputs: {p: T, q: T}, compute: 'p = x + 1; q = x + 2'}"


def square():
    return np.arange(70 * 70, dtype=np.float32).reshape(70, 70)


@st.composite
def regions(draw):
    dims = draw(st.lists(st.tuples(st.integers(0, 4), st.integers(-14, 14)), max_size=3))
    shape, strides = zip(*dims, strict=True) if dims else ((), ())
    return Region(draw(st.integers(0, 24)), shape, strides, draw(st.sampled_from([1, 2, 4])))


def bytes_of(region):
    return [
        region.address + sum(np.multiply(index, region.strides)) + byte
        for index in itertools.product(*map(range, region.shape))
        for byte in range(region.itemsize)
    ]


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(regions(), regions())
def test_overlap_is_decided_exactly(a, b):
    assert overlaps(a, b) == bool(set(bytes_of(a)) & set(bytes_of(b)))
    assert overlaps_itself(a) == (len(set(bytes_of(a))) < len(bytes_of(a)))


@pytest.mark.parametrize(
    "views",
    [
        lambda x: (x, x.T, x),
        lambda x: (x, x[0], x),
        lambda x: (x[:-1], x[:-1], x[1:]),
        lambda x: (x, x[::-1], x),
    ],
)
def test_out_that_overlaps_an_input_acts_as_though_separate(views):
    a, b, out = views(square())
    expected = a + b
    assert_array_equal(ops.add(a, b, out=out), expected)


def test_a_call_in_place_copies_nothing_and_a_shifted_one_does(make, recorder):
    add, x = make("add", recorder), square().ravel()
    for out, copied in [(x[:64], False), (x[4:68], True), (x[64:128], False)]:
        add(x[:64], x[:64], out=out)
        assert (recorder.launches[-1][0][0] != x.ctypes.data) == copied


def test_the_same_view_is_copied_when_its_axes_differ(make):
    op = make("{inputs: {x: 'T[i, j]'}, outputs: {y: 'T[j, i]'}, compute: y = x}")
    x = square()
    assert_array_equal(op(x, out=x), square().T)


def test_the_same_view_is_copied_when_a_later_stage_reads_it(make):
    op = make("""
        inputs: {x: 'T[n]'}
        axes: {one: 1}
        outputs: {wide: 'T[one, n]', narrow: 'T[n]'}
        compute: |
          wide = x + 1
          narrow = x * 2
    """)
    x = np.arange(8, dtype="f4")
    wide, narrow = op(x, out=(x[None], None))
    assert (wide.tolist(), narrow.tolist()) == ([list(range(1, 9))], list(range(0, 16, 2)))


def test_a_wider_output_at_the_same_address():
    wide = np.zeros(5000, "f4")
    narrow = wide.view("i1")[:5000]
    narrow[:] = values = np.arange(5000) % 100
    assert_array_equal(ops.cast(narrow, out=wide), values)


def test_written_views_may_interleave_but_not_overlap(make):
    op, x, whole = make(BOTH), np.ones((4, 3), "f4"), np.zeros((4, 6), "f4")
    op(x, out=(whole[:, ::2], whole[:, 1::2]))
    assert whole.tolist() == [[2, 3] * 3] * 4
    op(x, out=(whole[:, :3], whole[:, 3:]))
    assert whole.tolist() == [[2, 2, 2, 3, 3, 3]] * 4
    swapped = whole.view(">f4")
    for out in [(whole[:, :3], whole[:, 2:5]), (swapped[:, :3], whole[:, 2:5])]:
        with pytest.raises(ValueError, match="'p' and 'q' are both written, but they overlap"):
            op(x, out=out)
    assert whole.tolist() == [[2, 2, 2, 3, 3, 3]] * 4


@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
@pytest.mark.parametrize("strides", [(0, 4), (8, 4)])
def test_out_that_overlaps_itself_is_refused(strides, dtype):
    x = np.ones((4, 3), "f4")
    with pytest.raises(ValueError, match="'y' is written, but it is broadcast or overlaps itself"):
        ops.add(x, x, out=as_strided(np.zeros(12, dtype), (4, 3), strides))


def test_device_arrays_are_copied_on_their_stream_and_the_copy_is_freed(host_gpu):
    x = square()
    plain, transposed = (
        DeviceArray(host_gpu, x.ctypes.data, x.shape, strides, "f32", stream=7)
        for strides in [(70, 1), (1, 70)]
    )
    ops.add(plain, transposed, out=plain)
    assert_array_equal(x, square() + square().T)
    assert host_gpu.launches[0][1] == 7
    assert not host_gpu.blocks
