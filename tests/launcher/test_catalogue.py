"""The cases of `kgen test`, run through the C launchers of catalogue ops.

KGEN_TEST_OPS=matmul,fft:c64 runs those ops, each in one dtype, in place of the usual few.
"""

import ctypes
import os
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from launcher.harness import ABI, Launcher, Scalar, Tensor, int64s, needs_nvcc, run

from kgen.api import op_for
from kgen.cli import options
from kgen.emit.launcher_api import arguments_of, error_words
from kgen.ir.gradients.specs import backward_of
from kgen.runtime.backends import choose
from kgen.runtime.backends.cpu import CpuBackend
from kgen.signature import BACKWARD, options_of
from kgen.spec.library import Library
from kgen.verify.case import LITERAL
from kgen.verify.check import check
from kgen.verify.layouts import axis_of
from kgen.verify.selection import choose_trials
from kgen.verify.subject import Subject

ASKED = [name for name in os.environ.get("KGEN_TEST_OPS", "").split(",") if name]
ON_CPU = ASKED or ["matmul:bf16", "alibi_attention:bf16", "clamp_backward:f32"]
ON_GPU = ASKED or ["matmul:bf16", "alibi_attention:bf16", "group_norm_backward:bf16"]


class FromC:
    """Stands in for the op in a trial."""

    lend_workspace = None

    def __init__(self, launcher, backend):
        self.launcher, self.manifest, self.backend = launcher, launcher.manifest, backend
        words = len(error_words(self.manifest))
        self.errors = np.zeros(words, np.uint32)
        if words and backend.name != "cpu":
            memory = (ctypes.c_uint32 * words).from_address(backend.allocate_mapped(4 * words))
            self.errors = np.ctypeslib.as_array(memory)

    def __call__(self, **keywords):
        manifest, options = self.manifest, options_of(self.manifest)
        outputs = (tensor.name for tensor in manifest.tensors if tensor.role == "output")
        keywords |= zip(outputs, keywords.get(options.get("out"), ()), strict=True)
        for variable, dtype in keywords.get(options.get("dtype"), {}).items():
            keywords[variable] = ctypes.c_int32(ABI[dtype.upper()])
        defaults = {p.name: p.default for p in manifest.scalars + manifest.constants}
        arguments = [
            as_c(argument.type, keywords.get(name, defaults.get(name)))
            for name, argument in arguments_of(manifest).items()
        ]
        more = {"errors": self.errors.ctypes.data} if self.errors.size else {}
        if size := self.launcher.workspace_size(*arguments):
            more |= {"workspace": self.lend_workspace(size), "workspace_size": size}
        self.errors[:] = 0
        assert self.launcher(*arguments, **more) == "OK"
        if self.backend.name != "cpu":
            self.backend.synchronize()
        if self.errors.any():
            raise IndexError


def as_c(type_, value):
    if isinstance(value, list | tuple):
        return [as_c(type_, item) for item in value]
    if hasattr(value, "address"):
        code, shape = ABI[value.dtype_name.upper()], value.shape
        return Tensor(value.address, code, len(shape), int64s(shape), int64s(value.strides))
    convert = {"kgen_scalar": Scalar.of, "double": float, "int64_t": int, "bool": bool}
    return convert.get(type_, lambda same: same)(value)


def hold_to_the_formula(folder, asked, backend, build):
    name, _, dtype = asked.partition(":")
    library = Library()
    forward = library.from_catalogue(name.removesuffix(BACKWARD))
    (spec,) = options.choose([forward], (), [dtype] if dtype else (), None)
    spec = backward_of(spec) if name.endswith(BACKWARD) else spec
    subject = Subject(spec, library, op_for(spec, library, backend), 0)
    trials = [
        trial
        for trial in choose_trials(subject, spec.dtypes, False, backend.name == "cpu")
        if trial.plan and trial.plan.unit.manifest is subject.op.manifest and is_for_c(trial)
    ]
    ((source, _),) = Counter(trial.plan.source for trial in trials).most_common(1)
    launcher = Launcher(folder, spec)
    build(launcher, source.defines)
    op = FromC(launcher, backend)
    for trial in (trial for trial in trials if trial.plan.source is source):
        problem = check(subject, replace(trial, op=op), backend)
        assert problem is None, f"{problem}\n--case {trial.case}"


def is_for_c(trial):
    return trial.case.layout != LITERAL and axis_of(trial.call, trial.case.layout) < 0


@pytest.mark.parametrize("asked", ON_CPU)
def test_on_the_cpu(tmp_path, asked):
    def build(launcher, defines):
        launcher.on_cpu(**defines)

    hold_to_the_formula(tmp_path, asked, CpuBackend(), build)


@needs_nvcc
@pytest.mark.gpu
@pytest.mark.parametrize("asked", ON_GPU)
def test_on_the_gpu(tmp_path, asked):
    backend = choose.get("cuda")

    def build(launcher, defines):
        target = f"-gencode=arch={backend.arch.replace('sm', 'compute')},code={backend.arch}"
        flags = ["-std=c++17", target, "-shared", "-Xcompiler", "-fPIC"]
        flags += [f"-D{macro}={value}" for macro, value in defines.items()]
        run("nvcc", *flags, f"{launcher.name}_launch.cu", "-o", "op.so", cwd=launcher.write())
        launcher.library = ctypes.CDLL(str(tmp_path / "op.so"))

    hold_to_the_formula(tmp_path, asked, backend, build)
