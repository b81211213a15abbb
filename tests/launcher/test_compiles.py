"""The emitted files are clean C and CUDA, whatever words a spec holds."""

import contextlib
import ctypes
import re
import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from launcher.harness import MIX, Arena, Launcher, Scalar, draw_mix, needs_nvcc, run, tensor
from launcher.movement import CASES, draw_call

from kgen.cli import main
from kgen.resources import CATALOGUE
from kgen.runtime.backends import choose

ROOT = CATALOGUE.parent
STRICT = ("-Wall", "-Wextra", "-Werror")

AWKWARD = r'''
name: double
doc: 'Ends */ a comment, """ $RANK$ {{ x }} ??/ and a line \'
dtypes: {vec: [i32], Call: [i32]}
inputs:
  int: vec[..., switch]
  stream: Call[switch]?
  args: vec[]
outputs:
  workspace: vec[..., switch]
scalars: {threadIdx: 1, errno: 2.0, int64_t: 3, NULL_: true, tensor: vec}
constants: {restrict: work}
require: ["size(switch) > threadIdx"]
compute: |
  workspace = int + args + threadIdx + cast(errno, vec) + int64_t + NULL_ + tensor
'''

TOO_WIDE_FOR_TILES = """
name: double
inputs: {a: f64, b: f64, c: f64, d: f64, e: f64, f: f64, g: f64}
outputs: {y: f64}
compute: y = a + b + c + d + e + f + g
"""

MOVING = """
name: double
inputs: {stage: "list[i64[n]]", errors: "i64[..., switch]", stage_count: "i64[k]"}
outputs: {work: "i64[m]", launch: "i64[k]"}
scalars: {size_t: "list[int]"}
require: sum(size_t) > 0
compute: |
  work = concat(stage, over=n, into=m)
  launch = sum(errors.at(switch=stage_count), over=...)
"""

C_PROGRAM = """
#include <string.h>
#include "double.h"
#include "double.h"
#include "gather.h"
#include "mix.h"
#include "split.h"
unsigned errors[KGEN_gather_ERROR_WORDS];
int main(void) {
  for (kgen_status a = KGEN_OK; a <= KGEN_BAD_INDEX; ++a) {
    for (kgen_status b = a + 1; b <= KGEN_BAD_INDEX + 1; ++b) {
      if (strcmp(kgen_status_text(a), kgen_status_text(b)) == 0) return 1;
    }
  }
  return kgen_int(-3).as.i64 != -3 || kgen_uint(3).dtype != KGEN_U64 || kgen_float(.5).as.f64 != .5;
}
"""

CAPTURE = """
extern "C" cudaStream_t begin_capture() {
  cudaStream_t stream;
  if (cudaStreamCreate(&stream)) return nullptr;
  return cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) ? nullptr : stream;
}
extern "C" cudaGraph_t end_capture(cudaStream_t stream) {
  cudaGraph_t graph;
  return cudaStreamEndCapture(stream, &graph) ? nullptr : graph;
}
extern "C" int replay(cudaGraph_t graph) {
  cudaGraphExec_t ready;
  return cudaGraphInstantiateWithFlags(&ready, graph, 0) || cudaGraphLaunch(ready, nullptr);
}
"""


def test_awkward_names_work(tmp_path):
    op = Launcher(tmp_path, AWKWARD).on_cpu()
    x, y = np.arange(6, dtype=np.int32).reshape(2, 3), np.zeros((2, 3), np.int32)
    assert op(x, None, np.array(100, np.int32), y, 1, 2.0, 3, True, Scalar.of(10), "work") == "OK"
    assert np.array_equal(y, x + 117)
    assert '*/ a comment, """ $RANK$ {{ x }}' in op.files["double.h"]


@pytest.mark.parametrize("compiler", ["cc -std=c99", "c++ -std=c++11 -xc++"])
def test_headers_are_plain_c_and_can_be_included_together(tmp_path, compiler):
    if not shutil.which(compiler.split()[0]):
        pytest.skip(f"needs {compiler}")
    for spec in (AWKWARD, MIX, CASES["gather"].spec, CASES["split"].spec):
        Launcher(tmp_path, spec).write()
    (tmp_path / "main.c").write_text(C_PROGRAM)
    run(*compiler.split(), *STRICT, "-pedantic", "-Wno-trigraphs", "main.c", "-omain", cwd=tmp_path)
    run(tmp_path / "main")


@needs_nvcc
@pytest.mark.parametrize(
    "spec",
    [AWKWARD, TOO_WIDE_FOR_TILES, MOVING, CASES["reductions"].spec.replace("reductions", "double")],
    ids=["awkward", "wide", "moving", "several row stages"],
)
def test_nvcc_has_no_warning(tmp_path, spec):
    Launcher(tmp_path, spec).write()
    flags = ["-std=c++17", "-O2", "-arch=compute_80", "-Xcompiler", ",".join(STRICT)]
    run("nvcc", *flags, "-c", "double_launch.cu", cwd=tmp_path)


def build_example(folder, arch):
    """By the commands in the docs."""
    (commands,) = re.findall(r"^```sh\n(.*?)^```", (ROOT / "docs/cpp.md").read_text(), re.S | re.M)
    build, compile_, program = map(str.split, commands.replace("native", arch).splitlines())
    shutil.copytree(ROOT / "docs/examples", folder / "docs/examples")
    with contextlib.chdir(folder):
        assert CliRunner().invoke(main, build[1:]).exit_code == 0
    run(*compile_, cwd=folder)
    return folder / program[0]


@needs_nvcc
def test_the_example_links(tmp_path):
    assert b"kgen_elu_launch" in build_example(tmp_path, "compute_80").read_bytes()


@needs_nvcc
@pytest.mark.gpu
def test_the_example_runs(tmp_path):
    assert "all 60000 elements are right" in run(build_example(tmp_path, "native"))


class OnGpu:
    """A launcher built by nvcc, and device memory that mirrors an arena."""

    def __init__(self, folder, spec=MIX, constants=()):
        self.op = Launcher(folder, spec)
        source = f'#include "{self.op.name}_launch.cu"{CAPTURE}'
        (self.op.write() / "capture.cu").write_text(source)
        flags = ["-std=c++17", "-arch=native", "-shared", "-Xcompiler", "-fPIC"]
        flags += [f"-D{p.macro}={constants[p.name]}" for p in self.op.manifest.constants]
        run("nvcc", *flags, "capture.cu", "-o", "op.so", cwd=folder)
        self.op.library = library = ctypes.CDLL(str(folder / "op.so"))
        library.begin_capture.restype = library.end_capture.restype = ctypes.c_void_p
        self.backend = choose.for_device_arrays(0)
        self.address = self.backend.allocate(1 << 22, 0)

    def upload(self, memory, views):
        self.backend.upload(self.address, memory.ctypes.data, memory.nbytes, 0)
        self.backend.synchronize()
        return self._moved(views, self.address - memory.ctypes.data)

    def _moved(self, value, offset):
        if isinstance(value, list):
            return [self._moved(item, offset) for item in value]
        return tensor(value, offset) if isinstance(value, np.ndarray) else value

    def download(self, memory):
        self.backend.synchronize()
        self.backend.download(memory.ctypes.data, self.address, memory.nbytes, 0)


@pytest.fixture(scope="module")
def gpu(tmp_path_factory):
    return OnGpu(tmp_path_factory.mktemp("gpu"))


@needs_nvcc
@pytest.mark.gpu
def test_random_layouts_on_the_gpu(gpu):
    rng = np.random.default_rng(3)
    for _ in range(400):
        arena, views, wanted = draw_mix(rng)
        assert gpu.op(*gpu.upload(arena.bytes, views)) == "OK"
        gpu.download(arena.bytes)
        assert np.array_equal(arena.bytes, wanted), [(v.shape, v.strides) for v in views]


@needs_nvcc
@pytest.mark.gpu
def test_a_call_with_a_workspace_replays_from_a_graph(gpu):
    library = gpu.op.library
    memory = np.zeros((3, 200, 200), np.int32)
    y, total, b = memory[0], memory[1], memory[2, 0].view(np.int16)[:200]
    tensors = gpu.upload(memory, [y.T, b, total, y])
    size = gpu.op.workspace_size(*tensors)
    workspace = {"workspace": gpu.address + memory.nbytes, "workspace_size": size}
    assert gpu.op(*tensors, **workspace) == "OK"
    gpu.backend.synchronize()

    stream = library.begin_capture()
    assert stream and gpu.op(*tensors, **workspace, stream=stream) == "OK"
    graph = library.end_capture(ctypes.c_void_p(stream))
    y[...] = original = np.arange(y.size).reshape(y.shape)
    gpu.upload(memory, [])
    assert graph and library.replay(ctypes.c_void_p(graph)) == 0
    gpu.download(memory)
    assert np.array_equal(y, original.T * 3) and np.array_equal(total, -original.T)


@needs_nvcc
@pytest.mark.gpu
@pytest.mark.parametrize("name", ["gather", "pool", "reductions", "scatter", "concat", "split"])
def test_movement_replays_from_a_graph(tmp_path, name):
    gpu, rng = OnGpu(tmp_path, CASES[name].spec, CASES[name].constants), np.random.default_rng(1)
    op, library = gpu.op, gpu.op.library
    for _ in range(40):
        arena = Arena(rng, 1 << 20)
        arena.bytes[-4:] = 0  # the error word
        arguments, wanted = draw_call(name, rng, arena)
        arguments, end = gpu.upload(arena.bytes, arguments), gpu.address + arena.bytes.nbytes
        more = {"workspace": end, "workspace_size": op.workspace_size(*arguments)}
        if "unsigned* errors" in op.files[f"{name}.h"]:
            more["errors"] = end - 4
        stream = library.begin_capture()
        assert stream and op(*arguments, **more, stream=stream) == "OK"
        graph = library.end_capture(ctypes.c_void_p(stream))
        assert graph and library.replay(ctypes.c_void_p(graph)) == 0
        gpu.download(arena.bytes)
        assert np.array_equal(arena.bytes, wanted)
