"""Which kernel a layout gets, and the arithmetic that kernels rely on the host for."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kgen
from kgen.manifest import Stage
from kgen.runtime.arrays import Abstract
from kgen.runtime.dispatch import divisor
from kgen.runtime.facts import Space, arrange

seeded = settings(derandomize=True, max_examples=200, deadline=None)


def launch_of(x, other, **options):
    (launch,) = kgen.ops.add.plan(x, other, **options).launches
    return launch


def f16(*shape, strides=None, address=0):
    return Abstract(shape, "f16", strides, address)


@pytest.mark.parametrize(
    ("other", "variant", "access"),
    [
        (f16(8, 64, 96), "dense", None),
        (f16(96), "rows", "aligned"),
        (f16(64, 1), "rows", "broadcast"),
        (f16(8, 64, 96, strides=(64 * 97, 97, 1), address=2), "rows", "shifted"),
        (f16(8, 64, 96, strides=(64 * 96, 96, -1), address=14), "rows", "reversed"),
        (f16(8, 64, 96, address=2), "flat", "flat_shifted"),
        (f16(8, 64, 96, strides=(64 * 96, 1, 64)), "tiled", "staged"),
        (f16(8, 64, 96, strides=(1, 8 * 96, 8)), "rows", "gathered"),
        (f16(8, 64, 96, strides=(65 * 96, 1, 65)), "tiled_scalar", "staged"),
    ],
)
def test_one_odd_operand_leaves_the_others_their_vectors(other, variant, access):
    launch = launch_of(f16(8, 64, 96), other, out=f16(8, 64, 96))
    assert (launch.variant.name, launch.access.get("other")) == (variant, access)
    assert launch.values["vec"] == (1 if variant == "tiled_scalar" else 8)


def test_tensors_that_share_any_dense_order_are_dense():
    x = f16(5, 6, 7, strides=(1, 35, 5))
    assert launch_of(x, x).variant.name == "dense"


def test_sizes_do_not_choose_the_instantiation():
    dense = {launch_of(f16(n), f16(n)).instantiation for n in (1, 7, 4096, 2**30 + 1)}
    rows = {launch_of(f16(m, n), f16(n)).instantiation for m, n in [(2, 8), (70_000, 4096)]}
    assert len(dense) == len(rows) == 1


@pytest.mark.parametrize(
    ("x", "bits"),
    [
        (f16(2**31 - 2**22), 32),
        (f16(2**31), 64),
        (f16(3, 8, strides=(2**30, 1)), 64),
        (f16(3, 8, strides=(-(2**30), 1)), 64),
    ],
)
def test_indices_widen_when_an_offset_needs_it(x, bits):
    assert launch_of(x, x).values["index_bits"] == bits


@seeded
@given(st.sampled_from([32, 64]), st.data())
def test_a_divisor_divides_every_index(bits, data):
    top = 2 ** (bits - 1) - 1
    value = data.draw(st.integers(1, top) | st.sampled_from([1, 2, 3, top // 2 + 2, top]))
    _, multiplier, shift = divisor(value, bits)
    for n in (0, value - 1, value, top, top - top % value - 1, data.draw(st.integers(0, top))):
        total = (n * (multiplier % 2**bits) >> bits) + n
        assert total % 2**bits >> shift == n // value


def offsets(space):
    points = itertools.product(*map(range, space.extents))
    return sorted(
        tuple(sum(i * step for i, step in zip(point, row, strict=True)) for row in space.strides)
        for point in points
    )


@seeded
@given(st.lists(st.sampled_from([1, 2, 3, 16]), max_size=3), st.data())
def test_arranging_axes_visits_the_same_elements(extents, data):
    steps = st.tuples(*[st.sampled_from([0, 1, -1, 2, 3, 6, 16, 32, 48, 256])] * len(extents))
    space = Space(tuple(extents), (data.draw(steps), data.draw(steps)))
    stage = Stage("op", "", (), ("x", "y"), ("x",), ("y",), "pointwise", {})
    assert offsets(arrange(stage, space)) == offsets(space)
