import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kgen
from kgen import ops

pytestmark = pytest.mark.gpu

X = np.arange(70 * 70, dtype=np.float32).reshape(70, 70)
SLOW_CYCLES = 200_000_000  # long enough that work on the wrong stream would overtake it


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def run(script):
    """In a process of its own, which must also end cleanly."""
    start = "import kgen, numpy as np; X = np.arange(4900, dtype='f4').reshape(70, 70)\n"
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    command = [sys.executable, "-c", start + script]
    done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=120)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr


def test_torch_work_goes_on_the_current_stream(torch, make):
    add, x = make("add"), torch.zeros(1024, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for value in range(1, 5):
            torch.cuda._sleep(SLOW_CYCLES)
            assert (add(x.fill_(value), x) == 2 * value).all()


@pytest.mark.parametrize("warm_calls", [1, 3])
def test_a_captured_graph_replays_calls_and_their_copies(torch, make, warm_calls):
    add, x = make("add"), torch.zeros(70, 70, device="cuda")

    def work():
        doubled = add(x, x)
        return add(doubled, doubled.T, out=doubled)

    for _ in range(warm_calls):
        work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = work()
    x.copy_(torch.from_numpy(X))
    graph.replay()
    assert_array_equal(result.cpu().numpy(), 2 * (X + X.T))


def test_cpu_and_gpu_tensors_do_not_mix(torch):
    with pytest.raises(ValueError, match="'other' is on the CPU, but 'x' is on GPU 0"):
        ops.add(torch.ones(4, device="cuda"), torch.ones(4))


def test_worker_threads(torch, make):
    add, x = make("add"), torch.from_numpy(X).cuda()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: (add(x, x), add(X, X)), range(32)))
    kgen.synchronize()
    for on_device, on_host in results:
        assert_array_equal(on_device.cpu().numpy(), 2 * X)
        assert_array_equal(on_host, 2 * X)


def test_more_elements_than_32_bits_can_count(torch):
    rows, columns = 29, 150_000_001
    if torch.cuda.mem_get_info()[0] < 3 * rows * columns:
        pytest.skip("needs 13 GB of device memory")
    x = torch.ones(rows, columns, dtype=torch.uint8, device="cuda")
    steps = torch.arange(rows, dtype=torch.uint8, device="cuda")
    ops.add(x, x, out=x)
    ops.add(x, steps[:, None], out=x)
    assert torch.equal(x.amin(1), steps + 2) and torch.equal(x.amax(1), steps + 2)
    del x
    torch.cuda.empty_cache()


def test_cupy():
    cupy = pytest.importorskip("cupy")
    x = cupy.asarray(X)
    result = ops.add(x.T[::-1], x[0])
    assert isinstance(result, cupy.ndarray)
    assert_array_equal(result.get(), X.T[::-1] + X[0])
    assert ops.add(x[:0], x[:0]).shape == (0, 70)
    assert ops.add(x[1, 1], x[1, 1]).get() == 142
    with cupy.cuda.Stream(non_blocking=True) as stream:
        ops.add(x, x.T, out=x)
        x.set(X)
        stream.begin_capture()
        ops.add(x, x.T, out=x)
        graph = stream.end_capture()
        assert_array_equal(x.get(), X)
        graph.launch(stream)
        assert_array_equal(x.get(), X + X.T)


def test_the_cuda_array_interface_waits_for_its_stream(torch):
    class Foreign:
        def __init__(self, tensor, stream):
            changes = {"version": 3, "stream": stream.cuda_stream}
            self.__cuda_array_interface__ = tensor.__cuda_array_interface__ | changes

    a, b = torch.zeros(2, 1024, device="cuda")
    first, second = torch.cuda.Stream(), torch.cuda.Stream()
    ops.add(Foreign(a, first), Foreign(b, second))
    kgen.synchronize()
    with torch.cuda.stream(second):
        torch.cuda._sleep(SLOW_CYCLES)
        b.fill_(3)
    result = ops.add(Foreign(a, first), Foreign(b, second))
    kgen.synchronize()
    assert (torch.as_tensor(result, device="cuda") == 3).all()


@pytest.mark.parametrize("context", ["autoinit", "autoprimaryctx"])
def test_pycuda(context):
    pytest.importorskip("pycuda")
    run(f"""
import pycuda.{context}
from pycuda import gpuarray
x = gpuarray.to_gpu(X)
y = kgen.ops.add(x[1:, 3::2], x[:-1, 2::2])
assert isinstance(y, gpuarray.GPUArray) and (y.get() == X[1:, 3::2] + X[:-1, 2::2]).all()
kgen.ops.add(x, x.T, out=x)
assert (x.get() == X + X.T).all()
empty = gpuarray.empty((0, 3), 'f4')
assert kgen.ops.add(empty, empty).shape == (0, 3)
""")


def test_jax():
    pytest.importorskip("jax")
    run("""
import jax, jax.numpy as jnp
x = jnp.asarray(X)
y, z = kgen.ops.add(x * 2, x[0]), kgen.ops.cast(x[1], dtype='bf16')
assert isinstance(y, jax.Array) and y.device == x.device and (y == X * 2 + X[0]).all()
assert z.dtype == jnp.bfloat16 and (z == X[1]).all()
first, second = kgen.ops.add(x[0, 1], x[0, 1]), kgen.ops.add(x[0, 2], x[0, 2])
assert (first, second) == (2, 4)
try:
    kgen.ops.add(x, x, out=y)
except ValueError as error:
    assert 'read-only' in str(error)
else:
    raise AssertionError('an immutable array was written')
""")


def test_numba():
    pytest.importorskip("numba.cuda")
    run("""
from numba import cuda
x = cuda.to_device(X, stream=cuda.stream())
y = kgen.ops.add(x, x[1])
kgen.synchronize()
assert (y.copy_to_host() == X + X[1]).all()
""")


@pytest.mark.parametrize("first", ["kgen.ops.add(X, X)", "import torch; torch.ones(1).cuda()"])
def test_kgen_and_torch_start_in_either_order_and_exit_cleanly(torch, first):
    run(f"""
{first}
import atexit, torch
x = torch.from_numpy(X).cuda()
assert torch.equal(kgen.ops.add(x, x), x + x) and (kgen.ops.add(X, X) == X + X).all()
atexit.register(lambda: kgen.ops.add(x, x))
""")
