"""The cpu back end runs CUDA text as a GPU would, and shows the faults that a GPU might hide."""

import ctypes
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from struct import Struct

import numpy as np
import pytest

from kgen.errors import BackendError
from kgen.runtime.backends import host_compiler
from kgen.runtime.backends.base import LaunchShape, Source
from kgen.runtime.backends.cpu import CpuBackend

KERNELS = Path(__file__).with_name("cpu_kernels.cu")
SOURCE = Source("my kernels.cu", KERNELS.read_text(), {}, {})
DIVERGENT = ["two_barriers", "barrier_and_shuffle", "masks_differ", "outside_own_mask"]
NAMES = [
    *["coordinates", "arrival_order", "parameters<double, 2>", "no_parameters"],
    *["mirror<true>", "mirror<false>", "broadcast<true>", "broadcast<false>"],
    *["block_sum", "large_locals", "shuffles", "votes", *DIVERGENT],
]
STORE = Source("store.cu", "__global__ void store(int* out) { *out = VALUE; }", {}, {"VALUE": "1"})


class Device:
    def __init__(self):
        self.backend = CpuBackend()
        self.kernels = dict(zip(NAMES, self.backend.compile(SOURCE, NAMES), strict=True))

    def run(self, name, data, blocks, threads):
        return run(self.kernels[name], data, blocks, threads)


def run(kernel, data, blocks=1, threads=1):
    data = np.array(data, np.int32)
    kernel.launcher(LaunchShape(blocks, threads, Struct("P"), (0,)))([data.ctypes.data], 0)
    return data.tolist()


def stored_by(source):
    (kernel,) = CpuBackend().compile(source, ["store"])
    return run(kernel, [0])[0]


def compiler_with(*flags):
    return shlex.join([*host_compiler.find_compiler().command, *flags])


@pytest.fixture(scope="module", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KGEN_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module", params=["assembly", "ucontext"])
def any_order(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "ucontext":
            patch.setenv("KGEN_CXX", compiler_with("-DKG_HOST_UCONTEXT"))
        return Device()


@pytest.fixture(params=[False, True], ids=["forward", "reverse"])
def device(any_order, request):
    any_order.backend.reverse = request.param
    return any_order


def test_built_in_variables(device):
    expected = [v for b in range(3) for t in range(37) for v in (t, b, 37, 3, 1)]
    assert device.run("coordinates", [0] * len(expected), 3, 37) == expected


def test_order_of_blocks_and_threads(device):
    order = device.run("arrival_order", [0] * 121, 3, 40)[1:]
    assert order == sorted(range(120), reverse=device.backend.reverse)


def test_parameters_of_mixed_alignment(device):
    out = np.zeros(6)
    shape = LaunchShape(1, 6, Struct("?Ph6xbd3h2xf"), (0, 8, 16, 24, 48))
    launch = device.kernels["parameters<double, 2>"].launcher(shape)
    launch([True, out.ctypes.data, -3, -4, 0.25, 0, 0, 9, 1.5], 0)
    assert out.tolist() == [2, -6, -8, 0.5, 18, 3]
    device.kernels["no_parameters"].launcher(LaunchShape(1, 1, Struct(""), ()))([], 0)


@pytest.mark.parametrize(
    ("packing", "offsets"), [("", ()), ("Pi", (0, 8)), ("i", (0,)), ("PP", (0,)), ("iP", (8,))]
)
def test_parameters_that_do_not_match_are_refused(any_order, packing, offsets):
    with pytest.raises(BackendError, match=r"my kernels.cu: the parameters of votes take 8 bytes"):
        any_order.kernels["votes"].launcher(LaunchShape(1, 1, Struct(packing), offsets))


@pytest.mark.parametrize(("blocks", "threads"), [(0, 1), (1, 0), (1, 1025), (2**32 + 1, 1)])
def test_grid_that_cuda_refuses(any_order, blocks, threads):
    with pytest.raises(BackendError, match=f"cannot launch {blocks} blocks of {threads} threads"):
        any_order.run("votes", [0], blocks, threads)


@pytest.mark.parametrize("threads", [1, 31, 33, 1024])
def test_barrier(device, threads):
    data = np.arange(4 * threads).reshape(4, threads)
    assert device.run("mirror<true>", data, 4, threads) == data[:, ::-1].tolist()


def test_removed_barrier_shows_in_reverse(any_order):
    any_order.backend.reverse = False
    assert any_order.run("broadcast<false>", [0] * 64, 1, 64) == [7] * 64
    any_order.backend.reverse = True
    assert any_order.run("broadcast<true>", [0] * 64, 1, 64) == [7] * 64
    assert any_order.run("mirror<false>", range(64), 1, 64) != list(range(63, -1, -1))


@pytest.mark.skipif(sys.platform != "linux", reason="shared memory is poisoned only on Linux")
def test_stale_shared_memory_hides_nothing(any_order):
    for any_order.backend.reverse in (False, True):
        blocks = np.array(any_order.run("broadcast<false>", np.zeros((6, 64)), 6, 64))
    assert (blocks[:, 0] == 7).all()
    assert (blocks[:, 1:] != 7).all()


def test_reduction_by_shuffles_and_a_barrier(device):
    data = np.arange(3 * 256).reshape(3, 256)
    assert device.run("block_sum", data, 3, 256) == [[total] * 256 for total in data.sum(1)]


def test_each_thread_has_its_own_locals(device):
    assert device.run("large_locals", [0] * 1024, 1, 1024) == [4096 * t for t in range(1024)]


def test_shuffles(device):
    assert device.run("shuffles", np.zeros((5, 32)), 1, 32) == [
        [lane // 8 * 8 + 3 for lane in range(32)],
        [lane - 3 if lane % 16 >= 3 else lane for lane in range(32)],
        [lane + 3 if lane % 16 < 13 else lane for lane in range(32)],
        [lane % 16 for lane in range(32)],
        [2] * 8 + [20] * 24,
    ]


def test_threads_that_have_returned_are_not_waited_for(device):
    assert device.run("votes", np.zeros((20, 6)), 1, 64) == [[0xAAAAA, 1, 0, 5, 0, 1]] * 20


@pytest.mark.parametrize("name", DIVERGENT)
def test_divergence_is_an_error_that_names_the_line(device, name):
    line = SOURCE.text.partition(f"// {name} fails here")[0].count("\n") + 1
    with pytest.raises(BackendError, match=rf"^{name}: .* at my kernels.cu:{line}\b"):
        device.run(name, [0], 2, 64)
    assert device.run("mirror<true>", [1, 2, 3], 1, 3) == [3, 2, 1]


def test_launches_from_several_threads(any_order):
    def total(value):
        return set(any_order.run("block_sum", [value] * 1024, 8, 128))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, range(24))) == [{128 * value} for value in range(24)]


FAULT = """
import ctypes, resource, struct, sys
from kgen.runtime.backends.base import LaunchShape, Source
from kgen.runtime.backends.cpu import CpuBackend

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
path, name, *indices = sys.argv[1:]
(kernel,) = CpuBackend().compile(Source("k.cu", open(path).read(), {}, {}), [name])
data = (ctypes.c_int * 256)()
for index in indices:
    data[0] = int(index)
    kernel.launcher(LaunchShape(1, 1, struct.Struct("P"), (0,)))([ctypes.addressof(data)], 0)
    print(index, flush=True)
"""


@pytest.mark.parametrize(("name", "good", "bad"), [("copy_vector", 8, 9), ("index_tile", 3, 4)])
def test_misaligned_or_out_of_bounds_access_traps(name, good, bad):
    command = [sys.executable, "-c", FAULT, KERNELS, name, str(good), str(bad)]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.stdout == f"{good}\n"
    # Clang leaves a struct's copy unchecked, and the processor's aligned move faults instead.
    assert -finished.returncode in (signal.SIGILL, signal.SIGTRAP, signal.SIGSEGV)


def test_library_launches_kernels(capfd):
    backend = CpuBackend()
    library = backend.library(SOURCE)
    data = (ctypes.c_int * 6)(*range(6))
    assert library.launch_mirror(data, 2, 3) == 0
    assert list(data) == [2, 1, 0, 5, 4, 3]
    assert library.launch_mirror(data, 1, 2000) != 0
    assert "2000 threads" in capfd.readouterr().err
    backend.reverse = True
    order = (ctypes.c_int * 5)()
    assert library.launch_arrival_order(order) == 0
    assert list(order) == [4, 3, 2, 1, 0]


def test_every_input_of_a_build_is_in_its_key(monkeypatch):
    assert stored_by(STORE) == 1
    assert stored_by(replace(STORE, defines={"VALUE": "2"})) == 2
    assert stored_by(replace(STORE, text=STORE.text.replace("VALUE", "3"))) == 3
    including = replace(STORE, text=f'#include "kg/outer.cuh"\n{STORE.text}', defines={})
    for value in (4, 5):
        headers = {"kg/outer.cuh": '#include "inner.cuh"', "kg/inner.cuh": f"#define VALUE {value}"}
        assert stored_by(replace(including, headers=headers)) == value
    for value, command in [(v, compiler_with(f"-DVALUE={v}")) for v in (6, 7)]:
        monkeypatch.setenv("KGEN_CXX", command)
        assert stored_by(replace(STORE, defines={})) == value


def test_truncated_objects_are_rebuilt_and_no_files_are_left(tmp_path, monkeypatch):
    monkeypatch.setenv("KGEN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (loaded,) = CpuBackend().compile(STORE, ["store"])
    entries = set((tmp_path / "cache").iterdir())
    for entry in entries:
        os.truncate(entry, 1000)
    assert run(loaded, [0]) == [1]
    assert stored_by(STORE) == 1
    assert set(tmp_path.rglob("*")) == {tmp_path / "cache", *entries}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("__global__ void store(int* out) {\n  *out = typo;\n}", r"\nstore.cu:2:10: error: .*typo"),
        ("__global__ void renamed(int* out) {}", r"error: .*'store'"),
        ("int elsewhere(); __global__ void store(int* out) { *out = elsewhere(); }", "elsewhere"),
    ],
)
def test_code_that_does_not_build(text, expected):
    with pytest.raises(BackendError, match=rf"(?s)^store.cu.*{expected}"):
        stored_by(replace(STORE, text=text))


@pytest.mark.parametrize("setting", ["no-such-compiler", "false", "'unclosed"])
def test_named_compiler_that_does_not_run(monkeypatch, setting):
    monkeypatch.setenv("KGEN_CXX", setting)
    with pytest.raises(BackendError, match=f"KGEN_CXX is '{setting}', which does not run"):
        CpuBackend()


def test_no_compiler(tmp_path, monkeypatch):
    monkeypatch.delenv("KGEN_CXX", raising=False)
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(host_compiler, "find_spec", lambda name: None)
    with pytest.raises(BackendError, match="pip install ziglang"):
        CpuBackend()
