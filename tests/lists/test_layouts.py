"""concat, split and stack against NumPy, over pieces, layouts, axes and dtypes."""

import mmap

import numpy as np
import pytest

import kgen
from kgen.dtypes import DTYPES
from kgen.runtime.arrays import Abstract
from kgen.runtime.arrays.view import numpy_dtype
from kgen.schedule.pieces import TABLE

MOVED = [name for name, dtype in DTYPES.items() if dtype.kind != "complex"]
GUARD = 0xA5


def drawn(rng, shape, dtype):
    """Random bits, so NaNs of every payload are among them."""
    dtype = numpy_dtype(dtype)
    high = 2 if dtype.kind == "b" else 256
    return rng.integers(0, high, (*shape, dtype.itemsize), np.uint8).view(dtype)[..., 0]


def laid_out(values, layout, offset=0):
    """A copy in the middle of a guarded block, `offset` elements past a 16-byte boundary."""
    pads = {"gaps": 16, "odd gaps": 3}.get(layout, 0)
    order = slice(None, None, -1 if layout == "transposed" else 1)
    *outer, inner = values.shape[order]
    step = 2 if layout == "stepped" else 1
    shape = (*outer, inner * step + pads)
    size = int(np.prod(shape)) * values.itemsize
    block = np.full(size + 256, GUARD, np.uint8)
    start = 64 + -block.ctypes.data % 16 + offset * values.itemsize
    view = block[start : start + size].view(values.dtype).reshape(shape)[..., : inner * step : step]
    view = view.T if layout == "transposed" else view
    view = np.flip(view) if layout == "reversed" else view
    view[...] = values
    return view, block


def same(found, wanted):
    return found.shape == wanted.shape and found.tobytes() == wanted.tobytes()


def only_view_changed(view, block):
    view[...] = np.full(view.itemsize, GUARD, np.uint8).view(view.dtype)[0]
    return (block == GUARD).all()


def cases():
    """The shape with None at the axis, the widths, a dtype, and the layouts of pieces and whole."""
    yield (None, 16), (3, 0, 5), "f16", "dense", "dense"
    yield (1030, None), (3, 5, 24), "f32", "dense", "dense"
    yield (203, None), (8,) * 9 + (0, 8), "f16", "dense", "gaps"
    yield (133, None), (19, 1, 44, 3), "f16", "odd gaps", "dense"
    yield (1100, None), (2, 1, 1, 3), "u8", "dense", "dense"
    yield (133, None), (19, 1, 44, 3), "f32", "odd gaps", "dense"
    yield (40, None), (1027, 1, 600, 1100), "f16", "dense", "dense"
    yield (3, None), (2055, 777), "u8", "odd gaps", "odd gaps"
    yield (2, None), (3, 2), "f16", "dense", "dense"
    yield (700, None), (3, 3, 2), "f64", "transposed", "dense"
    yield (None,), (100, 1, 0, 37, 64), "i8", "dense", "dense"
    yield (70, None, 24), (2, 1, 4), "f32", "gaps", "dense"
    yield (70, None, 21), (1, 1), "f32", "odd gaps", "odd gaps"
    yield (2, 1) * 7 + (None, 3), (1, 2), "i16", "transposed", "dense"
    rng = np.random.default_rng(5)
    layouts = ("dense", "dense", "gaps", "odd gaps", "stepped", "reversed", "transposed")
    for _ in range(24):
        shape = [int(size) for size in rng.choice([1, 2, 5, 8, 33], rng.integers(1, 4))]
        shape[rng.integers(len(shape))] = None
        widths = tuple(int(width) for width in rng.choice([0, 1, 3, 8, 16, 41], rng.integers(1, 8)))
        yield tuple(shape), widths, str(rng.choice(["u8", "f16", "f32"])), *rng.choice(layouts, 2)


def prepared(number, shape, widths, dtype, piece_layout, whole_layout):
    rng, axis = np.random.default_rng(number), shape.index(None)
    values = drawn(rng, [sum(widths) if size is None else size for size in shape], dtype)
    offsets = rng.integers(0, 4, len(widths) + 1) * (number % 4 == 3)
    cut = np.split(values, np.cumsum(widths)[:-1], axis)
    pieces = [laid_out(piece, piece_layout, offsets[n]) for n, piece in enumerate(cut)]
    return axis, values, cut, pieces, laid_out(values, whole_layout, offsets[-1])


def covers_every_kernel(plans):
    launches = [launch for plan in plans for launch in plan.launches]
    found = {(launch.variant.name, launch.values["items"] > 1) for launch in launches}
    assert found == {(variant.name, several) for variant in TABLE for several in (False, True)}
    assert {launch.access["parts"] for launch in launches} == {"aligned", "any"}
    ranks = {(launch.values["axis"], launch.values["rank"]) for launch in launches}
    assert ranks >= {(0, 1), (0, 2), (1, 2), (1, 3)}


def test_concat():
    op, calls = kgen.ops.concat, [prepared(n, *case) for n, case in enumerate(cases())]
    plans = [op.plan([p for p, _ in ps], axis=a, out=out) for a, _, _, ps, (out, _) in calls]
    covers_every_kernel(plans)
    op.precompile(plans)
    for number, (axis, values, _, pieces, (out, block)) in enumerate(calls):
        out[...] = 0
        assert op([piece for piece, _ in pieces], axis=axis, out=out) is out
        assert same(out, values), number
        assert only_view_changed(out, block), number


def test_split():
    op, calls = kgen.ops.split, []
    for number, case in enumerate(cases()):
        axis, _, cut, pieces, (x, _) = prepared(number, *case)
        call = {"x": x, "sizes": case[1], "axis": axis, "out": [piece for piece, _ in pieces]}
        calls.append((call, cut, pieces))
    plans = [op.plan(**call) for call, _, _ in calls]
    covers_every_kernel(plans)
    op.precompile(plans)
    for number, (call, cut, pieces) in enumerate(calls):
        for piece, _ in pieces:
            piece[...] = 0
        op(**call)
        for wanted, (piece, block) in zip(cut, pieces, strict=True):
            assert same(piece, wanted), number
            assert only_view_changed(piece, block), number


def test_every_dtype_keeps_its_bits():
    rng, op = np.random.default_rng(0), kgen.ops.concat
    calls = [[drawn(rng, (3, width), dtype) for width in (7, 0, 25)] for dtype in MOVED]
    assert len(calls) == 15
    op.precompile(map(op.plan, calls))
    for parts in calls:
        assert same(op(parts), np.concatenate(parts, -1))


@pytest.mark.parametrize("count", [512, 5000])
def test_many_operands(count):
    parts = [
        np.arange(number, number + (number % 7 > 0), dtype=np.int32) for number in range(count)
    ]
    whole = np.concatenate(parts)
    assert len(kgen.ops.concat.plan(parts).launches) == (1 if count == 512 else 5)
    assert same(kgen.ops.concat(parts), whole)
    found = kgen.ops.split(whole, [len(part) for part in parts])
    assert all(same(a, b) for a, b in zip(found, parts, strict=True))


def test_parameters_fit_whatever_the_rank():
    piece = Abstract((2,) * 16, "f32", [3**axis << 20 for axis in range(16)])
    launches = kgen.ops.concat.plan([piece] * 300, axis=7).launches
    assert [launch.values["pieces"] for launch in launches] == [128, 128, 44]
    assert {(launch.values["rank"], launch.values["index_bits"]) for launch in launches} == {
        (16, 64)
    }
    assert max(launch.shape.packing.size for launch in launches) <= 32764
    (short,) = kgen.ops.concat.plan([Abstract((64, 64), "f32")] * 3).launches
    assert short.shape.packing.size < 512


def test_the_joined_axis_merges_only_if_every_piece_allows():
    dense, gaps = Abstract((4, 8, 32), "f32"), Abstract((4, 8, 32), "f32", (512, 64, 1))
    row = Abstract((4, 1, 32), "f32", (32, 999, 1))
    assert kgen.ops.concat.plan([dense, row], axis=1).launches[0].space.extents == (4, 288)
    assert kgen.ops.concat.plan([dense, gaps], axis=1).launches[0].space.extents == (4, 16, 32)


def test_offsets_past_32_bits():
    memory = np.frombuffer(mmap.mmap(-1, (1 << 32) + 64, flags=mmap.MAP_PRIVATE), np.uint8)
    far = np.lib.stride_tricks.as_strided(memory, (3, 16), (1 << 31, 1))
    values = np.arange(3 * 21, dtype=np.uint8).reshape(3, 21)
    near = np.zeros((3, 5), np.uint8)
    assert kgen.ops.concat.plan([near, far]).launches[0].values["index_bits"] == 64
    kgen.ops.split(values, [5, 16], out=[near, far])
    assert same(far, values[:, 5:])
    assert same(kgen.ops.concat([near, far]), values)


def test_nothing_to_write():
    assert kgen.ops.concat([np.ones((0, 3)), np.ones((0, 4))]).shape == (0, 7)
    assert not kgen.ops.concat.plan([np.ones((2, 0))] * 2).launches
    assert [p.shape for p in kgen.ops.split(np.ones((0, 5)), [2, 3])] == [(0, 2), (0, 3)]
    assert [p.shape for p in kgen.ops.chunk(np.ones((2, 0)), 3)] == [(2, 0)]
