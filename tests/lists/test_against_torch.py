"""The four ops against PyTorch's, and repeated calls on its tensors."""

import numpy as np
import pytest

import kgen
from kgen.api import op_for
from kgen.runtime.backends import choose
from kgen.runtime.op import Op
from kgen.spec.library import Library

torch = pytest.importorskip("torch")

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def same(found, wanted):
    return all(torch.equal(a, b) for a, b in zip(found, wanted, strict=True))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_like_torch(device, axis):
    x = torch.randn(8, 8, 8, device=device, generator=torch.Generator(device).manual_seed(0))
    parts = [x, x.flip(0), -x]
    assert torch.equal(kgen.ops.concat(parts, axis=axis), torch.cat(parts, axis))
    assert torch.equal(kgen.ops.stack(parts, axis=axis), torch.stack(parts, axis))
    assert same(kgen.ops.split(x, [4, 0, 4], axis=axis), x.split([4, 0, 4], axis))
    for chunks in (1, 3, 5, 20):
        assert same(kgen.ops.chunk(x, chunks, axis=axis), x.chunk(chunks, axis))


def test_results_keep_channels_last():
    x = torch.randn(2, 8, 3, 3).contiguous(memory_format=torch.channels_last)
    joined = kgen.ops.concat([x, x], axis=1)
    assert joined.stride() == torch.cat([x, x], 1).stride()
    assert [part.stride() for part in kgen.ops.chunk(joined, 2, axis=1)] == [x.stride()] * 2


@pytest.mark.parametrize("device", DEVICES)
def test_a_repeated_call_is_not_planned_again(device, monkeypatch):
    def fresh():
        return [torch.randn(4, 8, device=device) for _ in range(50)] * 2

    out = torch.empty(4, 800, device=device)
    for _ in range(2):
        parts, version = fresh(), out._version
        joined = kgen.ops.concat(parts)
        assert torch.equal(joined, torch.cat(parts, 1))
        assert kgen.ops.concat(parts, out=out) is out
        assert same(kgen.ops.chunk(out, 100), parts)
        assert out._version > version
        monkeypatch.setattr(Op, "_prepare", None)


@pytest.mark.parametrize("plain_guards", [False, True])
def test_a_call_that_differs_is_not_taken_for_a_repeat(plain_guards, monkeypatch):
    if plain_guards:
        monkeypatch.setattr("kgen.runtime.list_shortcut.INTERNALS", None)
    monkeypatch.setattr(kgen.ops.concat, "_list_shortcuts", None)
    x = torch.arange(32.0).reshape(2, 4, 4)
    kgen.ops.concat([x[0], x[1]])
    for parts in ([x[0], x[1].T], [x[0], x[1].reshape(4, 4)._neg_view()]):
        assert torch.equal(kgen.ops.concat(parts), torch.cat(parts, 1))
    with pytest.raises(ValueError, match=r"'parts\[1\]' has shape"):
        kgen.ops.concat([x[0], x[1].reshape(2, 8)])
    assert kgen.ops.concat([x[0], x[1].clone().requires_grad_()]).requires_grad
    with pytest.raises(TypeError, match=r"'parts\[1\]' is a numpy.ndarray"):
        kgen.ops.concat([x[0], x[1].numpy()])
    for out in (torch.empty_like(x), x):
        wanted = x.flip(0)
        assert torch.equal(kgen.ops.stack([x[1], x[0]], axis=0, out=out), wanted)


@pytest.mark.gpu
@pytest.mark.parametrize("count", [3, 5000])
def test_a_graph_replays_with_new_values(count):
    sizes = [number % 5 for number in range(count)]
    x = torch.zeros(33, sum(sizes), device="cuda")
    kgen.ops.concat(kgen.ops.split(x, sizes)[::-1])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = kgen.ops.concat(kgen.ops.split(x, sizes)[::-1])
    x.normal_()
    graph.replay()
    assert torch.equal(y, torch.cat(x.split(sizes, 1)[::-1], 1))


@pytest.mark.gpu
@pytest.mark.parametrize("backend", ["cuda", "pycuda"])
def test_back_ends_take_large_parameters(backend):
    if backend == "pycuda":
        pytest.importorskip("pycuda")
    library = Library()
    concat, split = (
        op_for(library.from_catalogue(name), library, choose.get(backend))
        for name in ("concat", "split")
    )
    parts = [np.full((2, number % 3), number, np.int32) for number in range(5000)]
    assert concat.plan(parts).launches[0].shape.packing.size > 4096
    whole = concat(parts)
    assert np.array_equal(whole, np.hstack(parts))
    assert all(map(np.array_equal, split(whole, [part.shape[1] for part in parts]), parts))
