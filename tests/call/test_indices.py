"""Indices that only a kernel can check, and axes that are empty."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kgen
from kgen.runtime.arrays import DeviceArray

X = np.arange(6 * 16, dtype=np.float32).reshape(6, 16)
GOOD, BAD = np.array([5, 0, 2, 2]), np.array([5, 16, 2, -1])
OUTSIDE = "mine: an index is outside the axis 'n'"

SELECT = """
    inputs: {x: "T[..., n]", index: "i64[m]"}
    outputs: {y: "T[..., m]"}
    compute: y = x.at(n=index)
"""
SCATTER = """
    inputs: {source: "T[..., m]", index: "i64[..., m]"}
    updates: {y: "T[..., n]"}
    compute: y.put(source, n=index)
"""
TWO_CHECKS = """
    inputs: {x: "T[n]", first: "i64[m]", second: "i64[m]"}
    outputs: {y: "T[k]"}
    axes: {k: size(n)}
    compute: |
      y = x.at(n=first.at(m=0))
      y.put(1, k=second)
"""
REDUCE = """
    inputs: {x: "T[m, ...]"}
    outputs: {y: "T[m]"}
    compute: y = %s(x, over=...)
"""


@pytest.fixture
def select_on_device(make, host_gpu):
    op, x = make(SELECT), DeviceArray(host_gpu, X.ctypes.data, X.shape, None, "f32")
    yield lambda index: op(x, DeviceArray(host_gpu, index.ctypes.data, index.shape, None, "i64"))
    kgen.synchronize()


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_axis_chooses_what_is_indexed(make, axis):
    x, index = X.reshape(4, 6, 4), np.array([3, 0, 1])
    assert_array_equal(make(SELECT)(x, index, axis=axis), np.take(x, index, axis))
    order, y = np.argsort(np.sin(x), axis), np.zeros_like(x)
    make(SCATTER)(np.take_along_axis(x, order, axis), order, y, axis=axis)
    assert_array_equal(y, x)


@pytest.mark.parametrize("backend", ["recorder", "host_gpu"])
def test_a_call_on_host_arrays_raises_for_its_own_indices(make, request, backend):
    op = make(SELECT, request.getfixturevalue(backend))
    with pytest.raises(IndexError, match=OUTSIDE + r" \(size\(n\) = 16\)"):
        op(X, BAD)
    assert_array_equal(op(X, GOOD), X[:, GOOD])
    with pytest.raises(IndexError, match=OUTSIDE):
        op(X[:, :0], GOOD)
    kgen.synchronize()


def test_each_stage_reports_its_own_axis(make):
    op, x = make(TWO_CHECKS), X[0]
    for first, second, axis in [(BAD[1:], GOOD[1:], "n"), (GOOD, BAD, "k")]:
        with pytest.raises(IndexError, match=f"^mine: an index is outside the axis '{axis}' "):
            op(x, first, second)


def test_threads_see_only_their_own_errors(make):
    op = make(SELECT)
    op(X, GOOD)
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(op, X, index) for index in [GOOD, BAD] * 20]
    assert [type(call.exception()) for call in calls] == [type(None), IndexError] * 20


def test_a_device_reports_once_at_synchronize_or_at_the_next_call(select_on_device, host_gpu):
    select_on_device(GOOD)
    for later in (kgen.synchronize, lambda: select_on_device(GOOD)):
        host_gpu.synchronized = 0
        select_on_device(BAD)
        assert host_gpu.synchronized == 0
        with pytest.raises(IndexError, match=OUTSIDE + ", in an earlier call"):
            later()
        later()


def test_a_capture_leaves_an_earlier_error_for_later(select_on_device, host_gpu):
    select_on_device(BAD)
    host_gpu.capturing = True
    select_on_device(GOOD)
    assert host_gpu.synchronized == 0
    host_gpu.capturing = False
    with pytest.raises(IndexError, match=OUTSIDE):
        select_on_device(GOOD)


def test_an_index_may_lie_under_the_output(make):
    op = make("    dtypes: {T: [i64]}" + SELECT)
    x, index = np.arange(3000)[::-1].copy(), np.arange(3000)[::-1].copy()
    assert_array_equal(op(x, index, out=x), np.arange(3000))
    assert_array_equal(op(x[::-1], index, out=index), np.arange(3000))


@pytest.mark.parametrize("backend", ["recorder", "host_gpu"])
def test_an_empty_loop_still_writes_unless_it_needs_an_element(make, request, backend):
    total, greatest = (make(REDUCE % f, request.getfixturevalue(backend)) for f in ("sum", "max"))
    x = X.reshape(6, 4, 4)[:, ::-1, 1:]
    assert_array_equal(total(x), x.sum((1, 2)))
    assert_array_equal(total(x[:, :0]), np.zeros(6))
    with pytest.raises(ValueError, match=r"mine: max needs an element, but the axis '\.\.\.' is"):
        greatest(x[:, :0])
    assert greatest(x[:0, :0]).shape == (0,)


def test_torch_keeps_its_shortcut_and_its_errors(make, device, general_calls):
    torch = pytest.importorskip("torch")
    op, (x, good, bad) = make(SELECT), (torch.tensor(a, device=device) for a in (X, GOOD, BAD))
    op(x, good), op(x, good)
    general_calls.clear()
    with pytest.raises(IndexError, match=OUTSIDE):
        op(x, bad)
        assert device == "cuda"
        torch.cuda.synchronize()
        op(x, good)
    assert torch.equal(op(x, good), x[:, good])
    assert not general_calls
    kgen.synchronize()


@pytest.mark.gpu
@pytest.mark.parametrize("warm_calls", [0, 3])
def test_each_replay_of_a_graph_checks_its_indices(make, warm_calls):
    torch = pytest.importorskip("torch")
    op = make(f"    name: after_{warm_calls}{SELECT}")  # whose error words are new
    x, index, graph = torch.tensor(X).cuda(), torch.tensor(GOOD).cuda(), torch.cuda.CUDAGraph()
    for _ in range(warm_calls):
        op(x, index)
    with torch.cuda.graph(graph):
        y = op(x, index)
    for _ in range(2):
        index.copy_(torch.tensor(BAD))
        graph.replay()
        with pytest.raises(IndexError, match="outside the axis 'n'"):
            kgen.synchronize()
        index.copy_(torch.tensor(GOOD))
        graph.replay()
        kgen.synchronize()
        assert_array_equal(y.cpu().numpy(), X[:, GOOD])


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["cuda", "pycuda"])
def test_one_of_several_threads_hears_of_an_error(make, monkeypatch, name):
    torch = pytest.importorskip("torch")
    if name == "pycuda":
        pytest.importorskip("pycuda")
    monkeypatch.setenv("KGEN_BACKEND", name)
    op, x = make(SELECT), torch.tensor(X).cuda()
    op(x, torch.tensor(BAD).repeat(1 << 18).cuda())
    with ThreadPoolExecutor(4) as pool:
        waits = [pool.submit(kgen.synchronize) for _ in range(8)]
    assert [type(wait.exception()) for wait in waits if wait.exception()] == [IndexError]
    with pytest.raises(IndexError, match=OUTSIDE):
        op(X, BAD)
