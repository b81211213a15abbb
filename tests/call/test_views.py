"""Views, workspaces and the positions that the host checks."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from kgen import binding
from kgen.emit.binding import render_binding
from kgen.runtime import op as op_module
from kgen.runtime.arrays import Abstract

X = np.arange(6 * 16, dtype=np.float32).reshape(6, 16)

FLIP = """
    inputs: {x: "T[..., n]"}
    outputs: {y: "T[..., n]"}
    compute: y = x.at(n=size(n) - 1 - n)
"""
GATE = """
    inputs: {x: "T[..., (half, n)]"}
    outputs: {y: "T[..., n]"}
    axes: {half: 2}
    compute: y = x.at(half=0) * x.at(half=1)
"""
SLICE = """
    inputs: {x: "T[..., n]"}
    scalars: {start: int, step: 1}
    outputs: {y: "T[..., m]"}
    axes: {m: 4}
    compute: y = x.at(n=start + m * step)
"""
APPEND = """
    inputs: {row: "T[d]"}
    updates: {cache: "T[t, d]"}
    scalars: {position: int}
    compute: cache.put(row, t=position)
"""
FLIP_IN_PLACE = """
    updates: {x: "T[..., n]"}
    compute: x = x.at(n=size(n) - 1 - n)
"""
PAD = """
    inputs: {x: "T[n]", tail: "T[n]"}
    outputs: {y: "T[m]"}
    axes: {m: 2 * size(n) + 1}
    compute: |
      y = 0
      y.put(x, m=n)
      y.put(tail, m=size(n) + 1 + n)
"""
TRANSPOSE = """
    inputs: {x: "T[..., m, n]"}
    outputs: {y: "T[..., n, m]"}
    compute: y = x
"""
HALVE = """
    inputs: {x: "T[..., h, w]"}
    outputs: {y: "T[..., i, j]"}
    axes: {i: size(h) // 2, j: size(w) // 2}
    compute: y = x.at(h=2 * i, w=2 * j)
"""


@pytest.fixture(params=["recorder", "host_gpu"])
def backend(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("x", [X, X[::-1, ::-1], np.asfortranarray(X), X[:, 1:7], X[:0], X[:, :0]])
def test_views_follow_the_arrays_own_strides(make, backend, x):
    assert_array_equal(make(GATE, backend)(x), np.multiply(*np.split(x, 2, axis=-1)))


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_axis_moves_split_and_mapped_dimensions(make, axis):
    x = X.reshape(4, 6, 4)
    assert_array_equal(make(FLIP)(x, axis=axis), np.flip(x, axis))
    assert_array_equal(make(GATE)(x, axis=axis), np.multiply(*np.split(x, 2, axis=axis)))


def test_scalars_move_and_stretch_a_view(make):
    op = make(SLICE)
    for start, step in [(0, 1), (4, 1), (1, 1), (0, 1), (15, -5), (3, 0), (8, 2), (12, 1)]:
        assert_array_equal(op(X, start, step), X[:, start + step * np.arange(4)])


@pytest.mark.parametrize(("start", "step", "position"), [(13, 1, 16), (-4, 1, -4), (2, -1, -1)])
def test_a_position_outside_is_refused_before_any_launch(make, recorder, start, step, position):
    op = make(SLICE, recorder)
    op(X, 0), op(X, 1)
    recorder.launches.clear()
    message = f"mine: position {position} is outside the axis 'n', whose size is 16"
    with pytest.raises(IndexError, match=message):
        op(X, start, step)
    assert not recorder.launches
    assert op(X[:0], start, step).shape == (0, 4)


def test_a_decode_loop_plans_once_and_keeps_the_other_rows(make, backend, monkeypatch):
    plans, plan_call = [], op_module.plan_call
    monkeypatch.setattr(op_module, "plan_call", lambda *a: plans.append(a) or plan_call(*a))
    op, cache = make(APPEND, backend), np.zeros_like(X)
    for position, row in enumerate(X):
        op(row, cache, position)
        assert_array_equal(cache, X * (np.arange(6) <= position)[:, None])
    assert len(plans) == len(backend.compiled) == 1


def test_out_may_be_the_array_that_a_view_reads(make, backend):
    x = X.copy()
    assert_array_equal(make(FLIP, backend)(x, out=x), X[:, ::-1])
    x = X.copy()
    assert_array_equal(make(GATE, backend)(x, out=x[:, 8:]), X[:, :8] * X[:, 8:])


def test_an_input_outlasts_the_stages_that_write_over_it(make, backend):
    y = np.arange(1.0, 10.0)
    make(PAD, backend)(y[:4], y[2:6], out=y)
    assert_array_equal(y, [1, 2, 3, 4, 0, 3, 4, 5, 6])


def test_each_call_gets_a_workspace_and_gives_it_back(make, host_gpu):
    op, x = make(FLIP_IN_PLACE, host_gpu), X[:, 1:].copy()
    assert op.plan(x).workspace_bytes == x.nbytes
    for expected in (X[:, :0:-1], X[:, 1:]):
        op(x)
        assert_array_equal(x, expected)
        assert not host_gpu.blocks
    (_, workspace, *_), _ = host_gpu.launches[0]
    assert workspace % 16 == 0


def test_a_new_output_keeps_the_memory_order_unless_the_spec_changes_it(make):
    channels_last = Abstract((2, 3, 8, 4), "f32", (96, 1, 12, 3))
    assert make(HALVE).plan(channels_last).outputs["y"].strides == (24, 1, 6, 3)
    assert make(FLIP).plan(channels_last, axis=2).outputs["y"].strides == (96, 1, 12, 3)
    for x in (channels_last, Abstract((2, 3, 8, 4), "f32")):
        assert make(TRANSPOSE).plan(x).outputs["y"].strides == (96, 32, 8, 1)


@pytest.mark.parametrize("spec", [SLICE, FLIP_IN_PLACE, PAD], ids=["view", "copy", "puts"])
def test_a_binding_holds_the_whole_manifest(make, tmp_path, spec):
    manifest = make(spec).manifest
    (tmp_path / "mine.py").write_text(render_binding(manifest, ""))
    (tmp_path / "mine.cu").touch()
    assert binding.read(tmp_path / "mine.py").manifest == manifest


def test_torch_keeps_its_shortcut_as_a_position_changes(make, device, general_calls):
    torch = pytest.importorskip("torch")
    x = torch.from_numpy(X).to(device)
    append, take, flip, cache = make(APPEND), make(SLICE), make(FLIP_IN_PLACE), torch.zeros_like(x)
    for position in [0, 1, 2, 3] * 2:
        append(x[0], cache, position), take(x, position), flip(cache)
    general_calls.clear()
    for position in range(6):
        append(x[position], cache, position)
        assert torch.equal(take(x, position + 4), x[:, position + 4 :][:, :4])
    flip(cache)
    assert_array_equal(cache.cpu().numpy(), X[:, ::-1])
    assert not general_calls
    with pytest.raises(IndexError, match="position 6 is outside the axis 't'"):
        append(x[0], cache, 6)


def test_a_shortcut_sees_that_a_view_is_not_where_it_is_written(make, device):
    torch = pytest.importorskip("torch")
    flip, x = make(FLIP), torch.arange(8192.0, device=device)
    for _ in range(3):
        flip(x, out=torch.empty_like(x))
    assert_array_equal(flip(x, out=x).cpu().numpy(), np.arange(8192)[::-1])


@pytest.mark.gpu
def test_a_torch_graph_replays_a_call_with_a_workspace(make):
    torch = pytest.importorskip("torch")
    flip, x, graph = make(FLIP_IN_PLACE), torch.zeros(6, 16, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(3):  # by the general path, then by the shortcut
            flip(x)
    x.copy_(torch.from_numpy(X))
    graph.replay()
    assert_array_equal(x.cpu().numpy(), X[:, ::-1])


@pytest.mark.gpu
def test_a_cupy_graph_has_a_workspace_of_its_own(make):
    cupy = pytest.importorskip("cupy")
    flip = make(FLIP_IN_PLACE)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = cupy.asarray(X)
        flip(x)
        stream.begin_capture()
        flip(x)
        graph = stream.end_capture()
        others = [cupy.ones_like(x) for _ in range(4)]
        graph.launch(stream)
        assert_array_equal(x.get(), X)
        assert all((other == 1).all() for other in others)
