"""Scans, on every schedule and among reductions."""

import numpy as np
import pytest
from rows.calls import SCAN_CALLS, SCANS, place, scanned

from kgen.runtime.backends import choose
from kgen.runtime.tuning import forced
from kgen.schedule.rows import SCANNING_TABLE

UPDATE = {"inputs": None, "outputs": None, "updates": {"x": "T[..., n]"}}


@pytest.fixture(scope="module")
def ops(op_of, any_backend):
    """Those that only huge calls get are forced, and with small tiles."""
    usual = op_of(SCANS, any_backend)
    own = {name for name, *_ in SCAN_CALLS if name.startswith(("streamed", "chained"))}
    made = {name: forced(op_of(SCANS, any_backend, name), items=1) for name in own}
    made["held_staged"] = op_of(SCANS, any_backend, "held_staged")
    calls = [call for call in SCAN_CALLS if call[0] not in made]
    views = [place(np.zeros(shape, "f4"), *rest, False) for _, shape, *rest in calls]
    usual.precompile([usual.plan(x.view, out=x.view) for x in views])
    return [made.get(name, usual) for name, *_ in SCAN_CALLS]


def test_the_calls_cover_the_table():
    assert {call[0] for call in SCAN_CALLS} == {variant.name for variant in SCANNING_TABLE}


@pytest.mark.parametrize("number", range(len(SCAN_CALLS)), ids=lambda n: f"{SCAN_CALLS[n][0]}-{n}")
def test_each_schedule(ops, number):
    name, shape, strides, skew = SCAN_CALLS[number]
    values = np.random.default_rng(number).integers(-8, 9, shape).astype("f4")
    x, y = (place(values, strides, skew, (number + end) % 2) for end in (0, 1))
    plan = ops[number].plan(x.view, out=y.view)
    assert {launch.variant.name for launch in plan.launches} == {name}
    assert len(plan.launches) == (3 if "chained" in name else 1)
    ops[number](x.view, out=y.view)
    np.testing.assert_array_equal(y.view, scanned(values))
    assert y.stray_write(is_written=True) is None


@pytest.mark.parametrize("shape", [(1, 1_200_001), (3, 70_000)], ids=["row", "columns"])
def test_a_chain_of_three_levels_in_place_gives_the_same_bits(op_of, backend, monkeypatch, shape):
    op = forced(op_of("x = cumsum(x, over=n)", backend, **UPDATE), items="1 if vec > 1 else 4")
    values = np.asfortranarray(np.random.default_rng(0).random(shape, "f4"))
    (clearing, last), x, again = op.plan(values).launches, values.copy("F"), values.copy("F")
    assert last.values["tiles"] > (1024 if shape[0] == 1 else 64) and clearing.tail != last.tail
    op(x)
    if backend.name == "cpu":
        monkeypatch.setattr(backend, "reverse", not backend.reverse)
    op(again)
    np.testing.assert_allclose(x, values.cumsum(-1, "f8"), rtol=1e-6)
    assert x.tobytes() == again.tobytes()


def test_a_chain_with_more_warps_than_levels(op_of, backend):
    op = forced(op_of("y = cumsum(x, over=n)", backend), "chained", warps=16, items=1)
    x = np.ones(2**17, "f4")
    assert (op(x) == x.cumsum()).all()


@pytest.mark.parametrize(("way", "length"), [(None, 70), ("streamed_peeled", 9001)])
def test_reductions_of_scans_are_one_kernel(op_of, backend, way, length):
    compute = "c = cumsum(x, over=n)\ny = cummin(c - max(c, over=n), over=n)\nt = sum(y, over=n)"
    keys = {"inputs": {"x": "i32[..., n]"}, "outputs": {"y": "i64[..., n]", "t": "i64[...]"}}
    op = op_of(compute, backend, way, **keys)
    x = np.random.default_rng(0).integers(-(2**31), 2**31, (3, length), "i4")
    c = x.cumsum(-1, "i8")
    wanted = np.minimum.accumulate(c - c.max(-1, keepdims=True), -1)
    assert len(op.plan(x).launches) == 1
    y, t = op(x)
    assert (y == wanted).all() and (t == wanted.sum(-1)).all()


def test_several_axes_count_in_their_own_order_whatever_the_memorys(op_of, backend):
    keys = {"inputs": {"x": "T[b, h, w]"}, "outputs": {"y": "T[b, h, w]"}}
    x = np.arange(2 * 5 * 7, dtype="f4").reshape(2, 5, 7)[:, ::-1]
    wanted = x.transpose(0, 2, 1).reshape(2, -1).cumsum(-1).reshape(2, 7, 5).transpose(0, 2, 1)
    assert (op_of("y = cumsum(x, over=(w, h))", backend, **keys)(x) == wanted).all()


@pytest.mark.parametrize("length", [2048, 2**18 + 4])
def test_an_infinity_or_a_nan_reaches_only_what_follows_it(op_of, backend, length):
    x = np.ones((1, length), "f4")
    x[0, length // 2], x[0, -9] = np.inf, np.nan
    np.testing.assert_array_equal(op_of("y = cumsum(x, over=n)", backend)(x), x.cumsum(-1))


def test_a_removed_barrier_fails(op_of):
    op, x = op_of("y = cumsum(x, over=n)", choose.get("cpu")), np.ones((2, 2048), "f4")
    broken = op.with_source(lambda text: "#undef __syncthreads\n#define __syncthreads()\n" + text)
    backend = choose.get("cpu")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backend, "reverse", True)  # so that a warp runs before those that it needs
        assert (op(x) == x.cumsum(-1)).all()
        assert not (broken(x) == x.cumsum(-1)).all()


@pytest.mark.gpu
def test_counts_past_32_bits(op_of):
    import torch

    x = torch.ones(29, 150_000_000, dtype=torch.int32, device="cuda")
    keys = UPDATE | {"updates": {"x": "i32[..., n]"}}
    op_of("x = cast(cumsum(x, over=n), i32)", **keys)(x)
    counts = torch.arange(1, x.shape[1] + 1, dtype=torch.int32, device="cuda")
    assert all(torch.equal(row, counts) for row in x)


@pytest.mark.gpu
def test_a_chain_in_a_graph(op_of):
    import torch

    op, x = op_of("y = cumsum(x, over=n)"), torch.zeros(2, 1 << 22, device="cuda")
    assert op.plan(x).launches[-1].variant.name == "chained"
    op(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = op(x)
    for value in (1, 2, 3):
        x.fill_(value)
        graph.replay()
        assert torch.equal(y, x.cumsum(-1))
