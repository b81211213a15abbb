"""The cuda and pycuda back ends, on a hand-written kernel."""

import ctypes
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from struct import Struct

import numpy as np
import pytest

from kgen.errors import BackendError
from kgen.resources import device_headers
from kgen.runtime.backends import choose, driver
from kgen.runtime.backends.base import LaunchShape, Source

pytestmark = pytest.mark.gpu

TEXT = """\
#include "kg/math.cuh"
template <typename T, int Scale>
__global__ void axpy(const T* x, T* y, double offset, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] = Scale * x[i] + T(offset) + EXTRA;
}
"""
SOURCE = Source("axpy.cu", TEXT, device_headers(), {"EXTRA": "(0, 1)"})
SHAPE = LaunchShape(4, 256, Struct("<QQdi4x"), (0, 8, 16, 24))
X = np.arange(1000, dtype=np.float32)


@pytest.fixture(params=["cuda", "pycuda"])
def backend(request):
    if request.param == "pycuda":
        pytest.importorskip("pycuda")
    return choose.get(request.param)


def axpy(backend, scale=2, source=SOURCE):
    return backend.compile(source, [f"axpy<float, {scale}>"])[0].launcher(SHAPE)


def run(backend, launch, offset=0.5, stream=0):
    x, y = (backend.allocate(X.nbytes, stream) for _ in range(2))
    result = np.full_like(X, np.nan)
    backend.upload(y, X.ctypes.data, X.nbytes, stream)
    backend.copy(x, y, X.nbytes, stream)
    launch((x, y, offset, X.size), stream)
    backend.download(result.ctypes.data, y, X.nbytes, stream)
    backend.free(x, stream)
    backend.free(y, stream)
    return result


def current_context():
    return driver.create("cuCtxGetCurrent").value


def in_new_process(backend, script, **environment):
    """It must end well and print nothing, at exit too."""
    finished = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script), backend.name],
        env=os.environ
        | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path])}
        | environment,
        capture_output=True,
        text=True,
    )
    assert (finished.returncode, finished.stderr) == (0, "")


def test_each_instantiation_is_its_own_kernel(backend):
    kernels = backend.compile(SOURCE, ["axpy<float, 3>", "axpy<float, 2>", "axpy<float, 1 + 2>"])
    for scale, kernel in zip((3, 2, 3), kernels, strict=True):
        np.testing.assert_array_equal(run(backend, kernel.launcher(SHAPE)), scale * X + 1.5)


def test_a_changed_macro_is_compiled_again(backend):
    launch = axpy(backend, source=replace(SOURCE, defines={"EXTRA": "-7.0f"}))
    np.testing.assert_array_equal(run(backend, launch), 2 * X - 6.5)


def test_a_compile_error_names_the_file_and_line(backend):
    with pytest.raises(BackendError, match=r"axpy\.cu\(5\).*nowhere"):
        axpy(backend, source=replace(SOURCE, text=TEXT.replace("EXTRA", "nowhere")))


def test_edited_parameters_are_refused(backend):
    with pytest.raises(BackendError, match="undo the edit"):
        axpy(backend, source=replace(SOURCE, text=TEXT.replace("double", "float")))


def test_a_refused_launch_is_an_error(backend):
    (kernel,) = backend.compile(SOURCE, ["axpy<float, 2>"])
    with pytest.raises(BackendError, match="launching axpy"):
        run(backend, kernel.launcher(replace(SHAPE, threads=2048)))


def test_worker_threads_share_a_launcher_and_keep_no_context(backend):
    launch = axpy(backend)

    def work(offset):
        for _ in range(50):
            np.testing.assert_array_equal(run(backend, launch, offset), 2 * X + offset + 1)
        np.testing.assert_array_equal(run(backend, axpy(backend)), 2 * X + 1.5)
        return current_context()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [None] * 8


def test_an_address_tells_its_device(backend):
    address = backend.allocate(64, 0)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(choose.device_of, address + 8).result() == 0
    backend.free(address, 0)
    with pytest.raises(BackendError, match="no GPU's memory"):
        choose.device_of(ctypes.addressof(ctypes.c_int()))
    with pytest.raises(BackendError, match="no GPU 999"):
        choose.get(backend.name, 999)


def test_launches_keep_the_order_of_the_callers_stream(backend):
    torch = pytest.importorskip("torch")
    launch, stream = axpy(backend), torch.cuda.Stream()
    x, y = torch.zeros(2, 1000, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(50_000_000)
        x.fill_(3)
        launch((x.data_ptr(), y.data_ptr(), 0.5, 1000), stream.cuda_stream)
        assert y.tolist() == [7.5] * 1000


def test_a_first_compile_and_launch_can_be_captured():
    torch = pytest.importorskip("torch")
    graph = torch.cuda.CUDAGraph()
    x, y = torch.zeros(2, 1000, device="cuda")
    with torch.cuda.graph(graph):
        launch = axpy(choose.get("cuda"), scale=11)
        launch((x.data_ptr(), y.data_ptr(), 0.5, 1000), torch.cuda.current_stream().cuda_stream)
    del launch
    x.fill_(2)
    graph.replay()
    assert y.tolist() == [23.5] * 1000


def test_pycuda_refuses_to_vanish_from_a_graph():
    torch = pytest.importorskip("torch")
    pytest.importorskip("pycuda")
    launch, x = axpy(choose.get("pycuda")), torch.zeros(1000, device="cuda")
    with torch.cuda.graph(torch.cuda.CUDAGraph()), pytest.raises(BackendError, match="captured"):
        x += 1
        launch((x.data_ptr(), x.data_ptr(), 0.5, 1000), torch.cuda.current_stream().cuda_stream)


@pytest.mark.parametrize("torch_first", [True, False])
def test_either_order_with_torch_exits_cleanly(backend, torch_first):
    pytest.importorskip("torch")
    steps = [
        "import torch; assert torch.ones(4, device='cuda').sum().item() == 4",
        "b = choose.get(sys.argv[1]); assert (run(b, axpy(b)) == 2 * X + 1.5).all()",
    ]
    ordered = steps if torch_first else steps[::-1]
    in_new_process(backend, "\n".join(["from test_gpu_backends import *", *ordered * 2]))


def test_a_context_that_the_user_made_is_used_and_left_current(backend):
    pytest.importorskip("pycuda")
    script = """
        import pycuda.autoinit, pycuda.gpuarray
        from test_gpu_backends import *
        backend = choose.get(sys.argv[1])
        x, y = pycuda.gpuarray.to_gpu(X), pycuda.gpuarray.to_gpu(X)
        launch = axpy(backend)
        launch((x.ptr, y.ptr, 0.5, X.size), 0)
        assert (y.get() == 2 * X + 1.5).all()
        assert (run(backend, launch) == 2 * X + 1.5).all()
        with ThreadPoolExecutor(1) as pool:
            assert (pool.submit(run, backend, launch).result() == 2 * X + 1.5).all()
        assert current_context() == pycuda.autoinit.context.handle
    """
    in_new_process(backend, script)


def test_a_warm_run_starts_no_compiler(backend):
    axpy(backend)
    script = """
        from test_gpu_backends import *
        from kgen.runtime.backends import nvrtc
        subprocess.Popen = nvrtc._compile = None
        backend = choose.get(sys.argv[1])
        assert (run(backend, axpy(backend)) == 2 * X + 1.5).all() and backend.describe()
    """
    in_new_process(backend, script)


def test_a_first_use_in_a_thread_exits_cleanly(backend):
    script = """
        from test_gpu_backends import *
        def work():
            backend = choose.get(sys.argv[1])
            return run(backend, axpy(backend, scale=5))
        with ThreadPoolExecutor(1) as pool:
            assert (pool.submit(work).result() == 5 * X + 1.5).all()
    """
    in_new_process(backend, script, PYCUDA_DISABLE_CACHE="1")


def test_a_fault_is_reported_when_waiting(backend):
    script = """
        from test_gpu_backends import *
        axpy(choose.get(sys.argv[1]))((0, 0, 0.5, 1000), 0)
        with pytest.raises(BackendError, match="faulted"):
            choose.synchronize_all()
    """
    in_new_process(backend, script)
