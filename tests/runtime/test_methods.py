from dataclasses import replace

import numpy as np
import pytest
from runtime.sums import CUDA, MANIFEST, MAPPED, sums

from kgen import binding
from kgen.emit.binding import render_binding
from kgen.errors import BackendError
from kgen.runtime.arrays import Abstract
from kgen.runtime.backends import choose
from kgen.runtime.backends.base import A100, H100
from kgen.runtime.tuning import forced, posing

BACKENDS = ["cpu", *(pytest.param(name, marks=pytest.mark.gpu) for name in ("cuda", "pycuda"))]


def numbers(*shape):
    return np.random.default_rng(0).integers(-9, 9, shape).astype(np.float32)


def chosen(op, *arguments):
    return [launch.variant.name for launch in op.plan(*arguments).launches]


def facts(x):
    return posing(sums(), H100).plan(x).launches[0].values


@pytest.mark.parametrize("backend", BACKENDS)
def test_each_method_runs(backend):
    op = sums(choose.get(backend))
    whole = numbers(6, 5, 40)
    for x in whole, whole[:, :3], whole[..., 1:], whole[:, :, :0], whole[:0]:
        np.testing.assert_array_equal(op(x, 2.0), 2 * x.sum(-1))
    np.testing.assert_array_equal(forced(op, "split", index_bits=64)(whole), whole.sum(-1))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("width", [40, 39])
def test_a_repeated_torch_call_follows_its_tensors(device, width):
    torch = pytest.importorskip("torch")
    op = sums(choose.get("cpu") if device == "cpu" else None)
    tensors = [torch.tensor(numbers(30, width) + n, device=device) for n in range(3)]
    for scale, x in enumerate(tensors * 2):
        assert torch.equal(op(x, float(scale)), scale * x.sum(-1))


@pytest.mark.gpu
@pytest.mark.parametrize("width", [40, 39])
def test_a_graph_keeps_its_own_maps_and_scratch(width):
    torch = pytest.importorskip("torch")
    op, x = sums(), torch.tensor(numbers(30, width), device="cuda")
    op(x)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        y = op(x)
    others = [torch.ones_like(x) for _ in range(300)]
    assert all(op(other)[0] == width for other in others)
    x += 1
    graph.replay()
    assert torch.equal(y, x.sum(-1))


def test_the_choice_follows_the_device():
    x = Abstract((6, 40), "f32")
    assert chosen(posing(sums(), H100), x) == ["mapped"]
    assert chosen(posing(sums(), A100), x) == ["split"] * 6  # "roomy" does not fit
    assert chosen(posing(sums(), H100), Abstract((2, 16), "f32")) == ["roomy"] * 3


def test_forcing_overrules_only_what_suits():
    op = posing(sums(), H100)
    assert chosen(forced(op, "mapped"), Abstract((2, 16), "f32")) == ["mapped"]
    assert chosen(forced(op, "split", parts=1), Abstract((2, 64), "f32")) == ["split"] * 2
    with pytest.raises(ValueError, match=r"none of its kernels \(mapped\) takes this call"):
        forced(op, "mapped").plan(Abstract((2, 17), "f32"))
    with pytest.raises(ValueError, match="nothing in mapped binds parts"):
        forced(op, "mapped", parts=2)


def test_a_map_that_the_driver_would_refuse_is_refused_anywhere():
    op = posing(sums(methods=(replace(MAPPED, guard="True"),)), H100)
    with pytest.raises(BackendError, match="the driver would refuse the strides"):
        op.plan(Abstract((6, 39), "f32"))


def test_groups_are_merged_in_memory_order():
    found = facts(Abstract((3, 1, 5, 8), "f32", (8, 0, 24, 1)))
    assert (found["m"].count, found["m"].rank, found["m"].extents[-2]) == (15, 2, 3)
    assert (found["left"].m.step, found["left"].m.strides[-2], found["result"].m.flat) == (24, 8, 1)
    assert facts(Abstract((3, 1, 5, 8), "f32"))["m"].rank == 1


@pytest.mark.parametrize(
    ("strides", "address", "reach"),
    [((8, 1), 0, 4), ((6, 1), 0, 2), ((8, 1), 4, 1), ((16, 2), 0, 1), ((1, 0), 0, 0)],
)
def test_reach_is_the_widest_aligned_vector(strides, address, reach):
    assert facts(Abstract((3, 5), "f32", strides, address))["left"].k.reach == reach


def test_far_offsets_widen_the_index():
    assert facts(Abstract((3, 5), "f32", (2**29, 1)))["index_bits"] == 32
    assert facts(Abstract((3, 5), "f32", (2**30, 1)))["index_bits"] == 64


def test_a_binding_holds_its_methods(tmp_path):
    (tmp_path / "sums.py").write_text(render_binding(MANIFEST, ""))
    (tmp_path / "sums.cu").write_text(CUDA)
    assert binding.read(tmp_path / "sums.py").manifest == MANIFEST
