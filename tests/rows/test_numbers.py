"""Inputs that have broken other libraries' reductions, on every way of keeping a row."""

import mmap

import ml_dtypes
import numpy as np
import pytest

from kgen.runtime.backends import choose

WAYS = ("held_peeled", "streamed_peeled", "split_peeled", "columns_split")
LENGTH = 8201  # two rounds of a streamed row
INF, NAN = np.inf, np.nan
FORMULA = """
shifted = x * s - max(x * s, over=n)
y = exp(shifted) / sum(exp(shifted), over=n)
found = logsumexp(x, over=n)
total = sum(x, over=n)
spread = var(x, over=n)
place = argmax(x, over=n)
"""
OUTPUTS = {
    "y": "f32[..., n]",
    **dict.fromkeys(("found", "total", "spread"), "f32[...]"),
    "place": "i64[...]",
}


@pytest.fixture(scope="module", params=WAYS)
def run(request, op_of, backend):
    op = op_of(FORMULA, backend, request.param, outputs=OUTPUTS, scalars={"s": 1.0})

    def call(row, **options):
        rows = np.tile(np.asarray(row, "f4"), (2, 1))
        # Two copies, at different alignments; columns are split in any case.
        results = op(np.asfortranarray(rows) if "columns" in request.param else rows, **options)
        assert op.plan(rows).launches[0].variant.name == request.param
        return dict(zip(OUTPUTS, results, strict=True))

    return call


def row_of(fill, **values):
    row = np.full(LENGTH, fill, "f4")
    for place, value in values.items():
        row[int(place[2:])] = value
    return row


@pytest.mark.parametrize("place", [0, 4096, LENGTH - 1])
def test_minus_infinity_adds_nothing(run, place):
    row = row_of(-INF, **{f"at{place}": 0})
    results = run(row)
    assert (results["y"] == (row == 0)).all() and (results["found"] == 0).all()


def test_a_row_with_no_finite_peak(run):
    for row, found in ((row_of(-INF), -INF), (row_of(1, at77=INF), INF), (row_of(1, at9=NAN), NAN)):
        results = run(row)
        assert np.isnan(results["y"]).all()
        np.testing.assert_array_equal(results["found"], [found] * 2)


def test_a_product_is_not_contracted_into_its_own_subtraction(run):
    row = row_of(2.3, at5=1.1)
    assert (run(row, s=-1.7e14)["y"] == (row < 2)).all()


@pytest.mark.parametrize("value", [1e10, float(ml_dtypes.finfo(ml_dtypes.bfloat16).min)])
def test_huge_logits_are_uniform(run, value):
    assert (run(row_of(value))["y"] == np.float32(1) / LENGTH).all()


def test_variance_does_not_cancel(run):
    row = (100 + 0.001 * (np.arange(LENGTH) % 16)).astype("f4")
    np.testing.assert_allclose(run(row)["spread"], row.astype(float).var(), rtol=1e-5)


def test_ties_and_nan(run):
    assert (run(row_of(2, at1=4, at3=4, at8200=4))["place"] == 1).all()
    assert (run(row_of(2, at8199=4, at8200=4))["place"] == 8199).all()
    assert (run(row_of(1, at2=5, at5000=NAN, at8200=NAN))["place"] == 5000).all()
    assert (run(row_of(-INF))["place"] == 0).all()


@pytest.mark.parametrize("way", WAYS)
def test_narrow_floats_add_up_in_wide_ones(op_of, backend, way):
    op = op_of("y = sum(x, over=n)", backend, way, outputs={"y": "T[...]"})
    x = np.repeat(np.array([[32000, -32000]] * 2, "f2"), 4104, -1)
    assert op(np.asfortranarray(x) if "columns" in way else x).tolist() == [0, 0]


def test_dividing_by_a_rows_value_rounds_as_division_does(op_of, backend):
    op = op_of("y = x / max(d, over=n)", backend, inputs={"x": "T[..., n]", "d": "T[..., n]"})
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2**32, (512, 512), "u4").view("f4")
    d = x[::-1, :1].copy()
    x[:400], d[:400] = rng.normal(size=(400, 512)), rng.normal(size=(400, 1))
    x[:, :4], d[:4, 0] = [0, -0.0, INF, 1e-45], [0, INF, 1e-45, 2 - 2**-23]
    with np.errstate(all="ignore"):
        wanted = x / d
    found = op(x, np.broadcast_to(d, x.shape))
    np.testing.assert_array_equal(found, wanted)
    assert (np.signbit(found) == np.signbit(wanted))[~np.isnan(wanted)].all()


def test_a_narrow_quotient_survives_an_extreme_divisor(op_of, backend):
    op = op_of("y = x / max(x, over=n)", backend, outputs={"y": "f16[..., n]"})
    x = np.array([[2**-140, 2**-141], [2**127, 2**126]], "f4")
    assert op(x).tolist() == [[1, 0.5]] * 2


def test_rows_that_lie_far_apart(op_of):
    pitch = 2**31 + 64
    memory = np.frombuffer(mmap.mmap(-1, 2 * (pitch + 256), flags=mmap.MAP_PRIVATE), "f2")
    x = np.lib.stride_tricks.as_strided(memory, (2, 256), (2 * pitch, 2))
    x[1] = 3
    op = op_of("x = x / sum(x, over=n)", choose.get("cpu"), **UPDATE)
    op(x)
    assert np.isnan(x[0]).all() and (x[1] == 1 / 256).all()


UPDATE = {"inputs": None, "outputs": None, "updates": {"x": "T[..., n]"}}


@pytest.mark.gpu
def test_offsets_past_32_bits(op_of):
    import torch

    x = torch.zeros(2**23 + 16, 256, dtype=torch.bfloat16, device="cuda")
    x[-1] = 3
    op_of("x = x * rsqrt(mean(x * x, over=n) + 1e-6)", **UPDATE)(x)
    assert (x[-1] == 1).all() and not x[-17:-1].any() and not x[:16].any()


@pytest.mark.gpu
def test_split_rows_in_a_graph(op_of):
    import torch

    op, x = op_of("y = x - mean(x, over=n)"), torch.zeros(2, 1 << 20, device="cuda")
    assert len(op.plan(x).launches) == 2
    op(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = op(x)
    for value in (2, 4):
        x[:, ::2] = value
        graph.replay()
        assert (y.abs() == value / 2).all()


@pytest.mark.parametrize("way", ["held_peeled", "split_peeled"])
def test_a_constant_row_is_its_own_mean(op_of, backend, way):
    op = op_of("y = (x - mean(x, over=n)) * rsqrt(var(x, over=n) + 1e-5)", backend, way)
    x = np.repeat(np.array([[1000.1], [123456.7], [-3e-7]], "f4"), LENGTH, -1)
    assert not op(x).any()
